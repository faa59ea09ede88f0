"""The fused FCM kernels.

Samples are the columns of `values`, (channels, n) float32, taken `LANES` at a time. `offsets` and
`weights` are (1, n), or empty for none. The banks `x`, `cost`, `share` and `old` hold one block's
lanes by channel or by class.

With q_k = min_j D_j / D_k, r_k = q_k^(1/(m−1)) and T = Σ_k r_k:

    u_k = r_k / T,    u_k^m = r_k q_k T^−m,    Σ_k u_k^m D_k = min_j D_j · T^(1−m)
"""

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.lanes import (
    FOLDED,
    LANES,
    Lanes,
    add_to,
    any_lane,
    first_lanes,
    get,
    load,
    put,
    spread,
    store,
    where,
)
from fuzzyseg.engine.rules import ONE, ZERO, closeness, exp2, log2, power

# Sums are kept per chunk and added in order, so the thread count cannot change a bit.
CHUNK = 256 * LANES
TWO = np.float32(2)


@inline
def load_block(values: Array, offsets: Array, at: int, x: Array) -> Lanes:
    """Put the block that starts at sample `at` into `x`, and return its offsets."""
    for j in range(values.shape[0]):
        put(x, j, load(values, j, at))
    return load(offsets, 0, at) if offsets.size else spread(ZERO)


@inline
def load_weights(weights: Array, at: int, length: int) -> Lanes:
    """Return the block's weights, which are 0 past the last of the `length` samples."""
    if weights.size:
        return load(weights, 0, at)
    return where(first_lanes(min(length - at, LANES)), ONE, ZERO)


@inline
def squared_distance(x: Array, centres: Array, k: int, offset: Lanes) -> Lanes:
    """|x − v_k|² + s."""
    for j in range(centres.shape[1]):
        gap = get(x, j) - centres[k, j]
        offset += gap * gap
    return offset


@inline
def fill_costs(x: Array, centres: Array, offset: Lanes, cost: Array) -> Lanes:
    """Set cost[k] = D_k, and return min_k D_k."""
    least = spread(np.inf)
    for k in range(centres.shape[0]):
        distance = squared_distance(x, centres, k, offset)
        put(cost, k, distance)
        least = min(least, distance)
    return least


@inline
def fill_shares(cost: Array, least: Lanes, m: np.float32, share: Array) -> Lanes:
    """Turn cost[k] from D_k into r_k q_k, set share[k] = r_k, and return T."""
    total = spread(ZERO)
    if m != TWO:  # Short loops let the processor overlap one class's long chain with the next.
        for k in range(cost.shape[0]):
            put(cost, k, closeness(least, get(cost, k)))
        for k in range(cost.shape[0]):
            put(share, k, log2(get(cost, k)) * (ONE / (m - ONE)))
    for k in range(cost.shape[0]):
        if m == TWO:
            r = q = closeness(least, get(cost, k))
        else:
            q = get(cost, k)
            r = where(q > ZERO, exp2(get(share, k)), ZERO)
        put(cost, k, r * q)
        put(share, k, r)
        total += r
    return total


@inline
def gain_of(total: Lanes, m: np.float32) -> Lanes:
    """T^−m, which turns r_k q_k into u_k^m."""
    return ONE / (total * total) if m == TWO else power(total, -m)


@inline
def has_moved(share: Array, total: Lanes, old: Array, old_total: Lanes, tol: Lanes) -> bool:
    """Whether any membership differs from its old value by `tol` or more."""
    gap = spread(ZERO)
    for k in range(share.shape[0]):
        gap = max(gap, abs(get(share, k) * old_total - get(old, k) * total))
    return bool(any_lane(gap >= tol * total * old_total))


@inline
def add_pull(x: Array, centres: Array, k: int, pull: Lanes, running: Array) -> None:
    """Add pull · (x − v_k), then pull, to class k's rows of `running`.

    Summing differences keeps float32 exact near the solution.
    """
    channels = centres.shape[1]
    for j in range(channels):
        add_to(running, k * (channels + 1) + j, pull, get(x, j) - centres[k, j])
    add_to(running, k * (channels + 1) + channels, pull, spread(ONE))


@inline
def flush(running: Array, totals: Array, chunk: int) -> None:
    """Move the float32 running sums into a chunk's float64 totals."""
    for row in range(running.shape[0]):
        total = 0.0
        for lane in range(FOLDED):
            total += running[row, lane]
            running[row, lane] = ZERO
        totals[chunk, row] = total


@kernel
def sweep_chunks(
    values: Array,
    offsets: Array,
    weights: Array,
    centres: Array,
    previous: Array,
    m: np.float32,
    tol: np.float32,
    first: int,
    last: int,
    x: Array,
    cost: Array,
    share: Array,
    old: Array,
    running: Array,
    totals: Array,
) -> bool:
    """One FCM iteration over chunks `first` to `last`: `add_pull`'s sums, then the objective.

    Returns whether every membership is within `tol` of that under the `previous` centres. The
    comparison ends at the first one that is not, so only the last iteration pays for it.
    """
    length, settled = values.shape[1], bool(tol > ZERO)
    for chunk in range(first, last):
        for at in range(chunk * CHUNK, min((chunk + 1) * CHUNK, length), LANES):
            offset, weight = load_block(values, offsets, at, x), load_weights(weights, at, length)
            least = fill_costs(x, centres, offset, cost)
            total = fill_shares(cost, least, m, share)
            gain = gain_of(total, m) * weight
            add_to(running, running.shape[0] - 1, least * total, gain)
            for k in range(centres.shape[0]):
                add_pull(x, centres, k, get(cost, k) * gain, running)
            if settled:
                old_total = fill_shares(cost, fill_costs(x, previous, offset, cost), m, old)
                settled = not has_moved(share, total, old, old_total, where(weight > 0, tol, TWO))
        flush(running, totals, chunk)
    return settled


@kernel
def write_memberships(
    values: Array,
    offsets: Array,
    centres: Array,
    m: np.float32,
    first: int,
    last: int,
    x: Array,
    cost: Array,
    share: Array,
    out: Array,
) -> None:
    """out[k, i] = u_ik for chunks `first` to `last`."""
    for at in range(first * CHUNK, min(last * CHUNK, values.shape[1]), LANES):
        least = fill_costs(x, centres, load_block(values, offsets, at, x), cost)
        scale = ONE / fill_shares(cost, least, m, share)
        for k in range(centres.shape[0]):
            store(out, k, at, get(share, k) * scale)


@kernel
def write_labels(
    values: Array, centres: Array, first: int, last: int, x: Array, out: Array
) -> None:
    """out[0, i] = 1 + the index of the nearest centre, for chunks `first` to `last`."""
    for at in range(first * CHUNK, min(last * CHUNK, values.shape[1]), LANES):
        for j in range(values.shape[0]):
            put(x, j, load(values, j, at))
        least, label = spread(np.inf), spread(ONE)
        for k in range(centres.shape[0]):
            distance = squared_distance(x, centres, k, spread(ZERO))
            label, least = where(distance < least, k + 1, label), min(least, distance)
        store(out, 0, at, label)
