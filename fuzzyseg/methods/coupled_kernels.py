"""Kernels for costs that depend on the neighbours' memberships, on a `Lattice`.

The cost is D_ik = |x_i − v_k|² + Σ_r w_r g_rk, where g is the penalty that a pixel puts on its
neighbours. `inside` is 1 at a pixel, and 0 in the padding and outside the mask. `starts` lists the
blocks to visit.
"""

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.kernels import (
    TWO,
    add_pull,
    fill_shares,
    flush,
    gain_of,
    load_block,
    squared_distance,
)
from fuzzyseg.engine.lanes import Lanes, add_to, any_lane, get, load, put, spread, store
from fuzzyseg.engine.rules import ZERO, power


@inline
def _to_the(x: Lanes, m: np.float32) -> Lanes:
    return x * x if m == TWO else power(x, m)


@kernel
def flicm_penalties(
    values: Array,
    inside: Array,
    centres: Array,
    m: np.float32,
    starts: Array,
    memberships: Array,
    x: Array,
    penalties: Array,
) -> None:
    """g_ik = (1 − u_ik)^m |x_i − v_k|²."""
    for at in starts:
        whole = load_block(values, inside, at, x)
        for k in range(len(centres)):
            doubt = _to_the(whole - load(memberships, k, at), m)
            store(penalties, k, at, doubt * squared_distance(x, centres, k, spread(ZERO)))


@kernel
def rfcm_penalties(
    m: np.float32, starts: Array, memberships: Array, own: Array, penalties: Array
) -> None:
    """g_ik = Σ_{l≠k} u_il^m."""
    for at in starts:
        total = spread(ZERO)
        for k in range(len(memberships)):
            put(own, k, _to_the(load(memberships, k, at), m))
            total += get(own, k)
        for k in range(len(memberships)):
            store(penalties, k, at, total - get(own, k))


@kernel
def update_memberships(
    values: Array,
    inside: Array,
    no_weights: Array,
    centres: Array,
    m: np.float32,
    tol: np.float32,
    starts: Array,
    offsets: Array,
    weights: Array,
    penalties: Array,
    memberships: Array,
    first: int,
    last: int,
    x: Array,
    cost: Array,
    share: Array,
    spare: Array,
    running: Array,
    totals: Array,
) -> bool:
    """Replace the memberships and sum them as `sweep_chunks` does, for `Rows.sum_chunks`.

    A chunk is an equal share of `starts`. Returns whether no membership moved by `tol` or more.
    """
    change = spread(ZERO)
    for chunk in range(first, last):
        for at in starts[
            len(starts) * chunk // len(totals) : len(starts) * (chunk + 1) // len(totals)
        ]:
            weight, least = load_block(values, inside, at, x), spread(np.inf)
            for k in range(len(centres)):
                own = squared_distance(x, centres, k, spread(ZERO))
                for n in range(len(offsets)):
                    own += weights[n] * load(penalties, k, at + offsets[n])
                put(cost, k, own)
                least = min(least, own)
            total = fill_shares(cost, least, m, share)
            gain, scale = gain_of(total, m) * weight, weight / total
            add_to(running, running.shape[0] - 1, least * total, gain)
            for k in range(len(centres)):
                add_pull(x, centres, k, get(cost, k) * gain, running)
                membership = get(share, k) * scale
                change = max(change, abs(membership - load(memberships, k, at)))
                store(memberships, k, at, membership)
        flush(running, totals, chunk)
    return not any_lane(change >= tol)
