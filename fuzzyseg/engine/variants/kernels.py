"""One fused kernel for the variants that change FCM's cost, or the pull on its centres.

Row k of `terms` holds the numbers that the rule needs for class k. With d = |x − v|², and u from
the cost D as in FCM:

    rule            terms         D                     pull
    NOISE           δ²            d; δ² for the last    u^m
    POSSIBILISTIC   g, a, b, η    d                     a u^m + b t^η
    GAUSSIAN        γ             1 − exp(−γ d)         u^m exp(−γ d)
    INTUITIONISTIC  α             d                     (1 − (1 − u^α)^(1/α))^m
    ELLIPTIC        A, by rows    |A (x − v)|²          u^m
    MANHATTAN                     Σ_j |x_j − v_j|       u^m
    GIVEN                         x_k                   u^m

A is lower triangular. The banks are those of `engine.kernels`.
"""

import math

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
    has_moved,
    load_block,
    load_weights,
    squared_distance,
)
from fuzzyseg.engine.lanes import LANES, Lanes, add_to, get, load, put, spread, store, where
from fuzzyseg.engine.rules import ONE, ZERO, exp2, log2, power

NOISE, POSSIBILISTIC, GAUSSIAN, INTUITIONISTIC, ELLIPTIC, MANHATTAN, GIVEN = range(7)
_LOG2_E, _LARGEST_EXPONENT = np.float32(math.log2(math.e)), np.float32(100)
_MEDIAN_STRIDE = 64


@inline
def _load_gaps(values: Array, at: int, centres: Array, k: int, x: Array) -> None:
    for j in range(values.shape[0]):
        put(x, j, load(values, j, at) - centres[k, j])


@inline
def _fill_costs(
    rule: int, values: Array, at: int, centres: Array, terms: Array, x: Array, cost: Array
) -> Lanes:
    """Set cost[k] = D_k, and return min_k D_k. ELLIPTIC overwrites `x`."""
    channels, least = values.shape[0], spread(np.inf)
    for k in range(cost.shape[0]):
        total = spread(ZERO)
        if rule == ELLIPTIC:
            _load_gaps(values, at, centres, k, x)
            for row in range(channels):
                along = spread(ZERO)
                for j in range(row + 1):
                    along += get(x, j) * terms[k, row * channels + j]
                total += along * along
        elif rule == MANHATTAN:
            for j in range(channels):
                total += abs(get(x, j) - centres[k, j])
        elif rule == GIVEN:
            total = get(x, k)
        elif rule == NOISE and k == cost.shape[0] - 1:
            total = spread(terms[k, 0])
        else:
            total = squared_distance(x, centres, k, total)
            if rule == GAUSSIAN:
                total = ONE - exp2(total * (-terms[k, 0] * _LOG2_E))
        put(cost, k, total)
        least = min(least, total)
    return least


@inline
def _typicality(distance: Lanes, terms: Array, k: int) -> Lanes:
    """t = 1 / (1 + (b d / g)^(1/(η−1)))."""
    ratio, eta = distance * (terms[k, 2] / terms[k, 0]), terms[k, 3]
    if eta != TWO:
        raised = exp2(min(log2(ratio) * (ONE / (eta - ONE)), _LARGEST_EXPONENT))
        ratio = where(ratio > ZERO, raised, ZERO)
    return ONE / (ONE + ratio)


@inline
def _add_moments(x: Array, k: int, pull: Lanes, running: Array) -> None:
    """As `add_pull` for the gaps in `x`, with their products, a lower triangle, before the mass."""
    channels = x.shape[0]
    first = k * (channels * (channels + 3) // 2 + 1)
    place = first + channels
    for row in range(channels):
        add_to(running, first + row, pull, get(x, row))
        pulled = pull * get(x, row)
        for j in range(row + 1):
            add_to(running, place + j, pulled, get(x, j))
        place += row + 1
    add_to(running, place, pull, spread(ONE))


@kernel
def sweep_chunks(
    values: Array,
    offsets: Array,
    weights: Array,
    rule: int,
    centres: Array,
    terms: Array,
    previous: Array,
    previous_terms: Array,
    m: np.float32,
    tol: np.float32,
    members: Array,
    pulls: Array,
    first: int,
    last: int,
    x: Array,
    cost: Array,
    share: Array,
    spare: Array,
    running: Array,
    totals: Array,
) -> bool:
    """One iteration, as `engine.kernels.sweep_chunks` makes for FCM.

    If `members` or `pulls` is not empty, it is filled and no move is summed. For POSSIBILISTIC,
    typicalities stand in for memberships, there and in the comparison with `previous`.
    """
    length, settled = values.shape[1], bool(tol > ZERO)
    for chunk in range(first, last):
        for at in range(chunk * CHUNK, min((chunk + 1) * CHUNK, length), LANES):
            load_block(values, offsets, at, x)
            least = _fill_costs(rule, values, at, centres, terms, x, cost)
            for k in range(cost.shape[0]):
                put(spare, k, get(cost, k))
            total = fill_shares(spare, least, m, share)
            weight, gain, scale = load_weights(weights, at, length), gain_of(total, m), ONE / total
            for k in range(cost.shape[0]):
                member, pull = get(share, k) * scale, get(spare, k) * gain
                charge = pull  # The objective is Σ charge · D.
                if rule == POSSIBILISTIC:
                    # b t^η d + g (1 − t)^η comes to b t^(η−1) d.
                    member, eta = _typicality(get(cost, k), terms, k), terms[k, 3]
                    part = terms[k, 2] * (member if eta == TWO else power(member, eta - ONE))
                    charge, pull = terms[k, 1] * pull + part, terms[k, 1] * pull + part * member
                elif rule == GAUSSIAN:
                    pull *= ONE - get(cost, k)
                elif rule == INTUITIONISTIC:
                    pull = ONE - power(ONE - power(member, terms[k, 0]), ONE / terms[k, 0])
                    charge = pull = pull * pull if m == TWO else power(pull, m)
                put(share, k, member)
                add_to(running, running.shape[0] - 1, charge * weight, get(cost, k))
                if members.size:
                    store(members, k, at, member)
                elif pulls.size:
                    store(pulls, k, at, pull * weight)
                elif rule == ELLIPTIC:
                    _load_gaps(values, at, centres, k, x)
                    _add_moments(x, k, pull * weight, running)
                else:
                    add_pull(x, centres, k, pull * weight, running)
            if settled:
                least = _fill_costs(rule, values, at, previous, previous_terms, x, cost)
                total = spread(ONE)
                if rule == POSSIBILISTIC:
                    for k in range(cost.shape[0]):
                        put(spare, k, _typicality(get(cost, k), terms, k))
                else:
                    total = fill_shares(cost, least, m, spare)
                limit = where(weight > ZERO, tol, TWO)
                settled = not has_moved(share, spread(ONE), spare, total, limit)
        flush(running, totals, chunk)
    return bool(settled)


@kernel
def weighted_medians(values: Array, order: Array, pull: Array, out: Array) -> None:
    """out[j] = the first of values[j], taken in order[j], at which half of Σ pull is reached."""
    length, half = values.shape[1], 0.0
    for i in range(length):
        half += 0.5 * pull[i]
    for j in range(values.shape[0] if half else 0):
        ranks, below, rank = order[j], 0.0, 0
        while rank + _MEDIAN_STRIDE < length:
            part, at = ZERO, np.uint64(rank)
            for i in range(np.uint64(_MEDIAN_STRIDE)):
                part += pull[ranks[at + i]]
            if below + part >= half:
                break
            below, rank = below + float(part), rank + _MEDIAN_STRIDE
        while rank < length - 1 and below + pull[ranks[rank]] < half:
            below, rank = below + pull[ranks[rank]], rank + 1
        out[j] = values[j, ranks[rank]]
