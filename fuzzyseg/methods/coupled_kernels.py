"""Kernels for costs that depend on the neighbours' memberships, on a coloured `Lattice`.

The cost is D_ik = |x_i − v_k|² + Σ_r w_r g_rk, where g is the penalty that a pixel puts on its
neighbours:

    FLICM: g_rk = (1 − u_rk)^m |x_r − v_k|²        RFCM: g_rk = Σ_{l≠k} u_rl^m

`inside` is 1 at a pixel, and 0 in the padding and outside the mask. `blocks` has a row (start,
colour) for each run of lanes to visit.
"""

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.kernels import (
    CHUNK,
    TWO,
    add_pull,
    fill_shares,
    flush,
    gain_of,
    load_block,
    squared_distance,
)
from fuzzyseg.engine.lanes import (
    LANES,
    Lanes,
    add_to,
    any_lane,
    get,
    load,
    peek,
    put,
    spread,
    store,
)
from fuzzyseg.engine.rules import ZERO, power

BLOCKS_PER_SUM = CHUNK // LANES


@inline
def _to_the(x: Lanes, m: np.float32) -> Lanes:
    return x * x if m == TWO else power(x, m)


@inline
def _store_penalties(
    is_flicm: bool, m: np.float32, inside: Lanes, distance: Array, u: Array, at: int, out: Array
) -> None:
    """Write one block's g from the banks of its distances and memberships."""
    total = spread(ZERO)
    for k in range(len(u)):
        put(u, k, _to_the(inside - get(u, k) if is_flicm else get(u, k), m))
        total += get(u, k)
    for k in range(len(u)):
        store(out, k, at, get(u, k) * get(distance, k) if is_flicm else total - get(u, k))


@kernel
def first_penalties(
    values: Array,
    inside: Array,
    centres: Array,
    m: np.float32,
    is_flicm: bool,
    blocks: Array,
    memberships: Array,
    penalties: Array,
    x: Array,
    distance: Array,
    share: Array,
) -> None:
    """Write the penalties of the starting memberships."""
    for block in range(len(blocks)):
        at = blocks[block, 0]
        weight = load_block(values, inside, at, x)
        for k in range(len(centres)):
            put(distance, k, squared_distance(x, centres, k, spread(ZERO)))
            put(share, k, load(memberships, k, at))
        _store_penalties(is_flicm, m, weight, distance, share, at, penalties)


@kernel
def renew_blocks(
    values: Array,
    inside: Array,
    centres: Array,
    m: np.float32,
    is_flicm: bool,
    blocks: Array,
    memberships: Array,
    penalties: Array,
    offsets: Array,
    weights: Array,
    ahead: int,
    tol: np.float32,
    restless: np.float32,
    overshoot: np.float32,
    x: Array,
    cost: Array,
    share: Array,
    distance: Array,
    queue: Array,
    running: Array,
    totals: Array,
) -> tuple[bool, int]:
    """Renew each block's memberships and penalties in turn, summing as `sweep_chunks` does.

    Each membership goes past its new value by `overshoot` times its move. Blocks that moved by
    `restless` or more are visited again, without sums, while `queue` has room.

    Returns whether no membership moved by `tol`, and the number of restless blocks.
    """
    count, settled, n_restless, visit, queued = len(blocks), True, 0, 0, 0
    while visit < count + queued:
        block = visit if visit < count else queue[visit - count]
        at, colour = blocks[block, 0], blocks[block, 1]
        weight, least = load_block(values, inside, at, x), spread(np.inf)
        for k in range(len(centres)):
            own = squared_distance(x, centres, k, spread(ZERO))
            put(distance, k, own)
            load(penalties, k, at + ahead)  # Only for its prefetch.
            for n in range(len(weights) // 2):  # Opposite neighbours weigh the same.
                before, after = offsets[colour, n], offsets[colour, len(weights) - 1 - n]
                own += weights[n] * (
                    peek(penalties, k, at + before) + peek(penalties, k, at + after)
                )
            put(cost, k, own)
            least = min(least, own)
        total = fill_shares(cost, least, m, share)
        scale, change = weight / total, spread(ZERO)
        for k in range(len(centres)):
            membership = get(share, k) * scale
            move = membership - load(memberships, k, at)
            change = max(change, abs(move))
            membership = max(membership + overshoot * move, ZERO)
            put(share, k, membership)
            store(memberships, k, at, membership)
        _store_penalties(is_flicm, m, weight, distance, share, at, penalties)
        if any_lane(change >= restless) and queued < len(queue):
            queue[queued] = block
            queued += 1
        visit += 1
        if visit <= count:
            settled, n_restless = settled and not any_lane(change >= tol), queued
            gain = gain_of(total, m) * weight
            add_to(running, len(running) - 1, least * total, gain)
            for k in range(len(centres)):
                add_pull(x, centres, k, get(cost, k) * gain, running)
            if visit % BLOCKS_PER_SUM == 0 or visit == count:
                flush(running, totals, (visit - 1) // BLOCKS_PER_SUM)
    return settled, n_restless
