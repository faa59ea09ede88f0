"""The fused FCM kernels.

Samples are columns of `values`, (channels, n) float32. They are taken in blocks that fit the L1
cache, with the sample loop innermost so that it vectorises. Block indices are unsigned, which
spares Numba's check for negative ones. An empty `offsets` or `weights` array means none.

With q_k = min_j D_j / D_k, r_k = q_k^(1/(m−1)) and T = Σ_k r_k:

    u_k = r_k / T,    u_k^m = r_k q_k T^−m,    Σ_k u_k^m D_k = min_j D_j · T^(1−m)
"""

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.rules import ONE, ZERO, closeness, power

BLOCK = 512
TWO = np.float32(2)


@inline
def fill_costs(
    values: Array, offsets: Array, at: np.uint64, size: np.uint64, centres: Array, cost: Array
) -> None:
    """cost[k, i] = |x_i − v_k|² + s_i for the block that starts at sample `at`."""
    channels = values.shape[0]
    for k in range(centres.shape[0]):
        v = centres[k, 0]
        if offsets.size:
            for i in range(size):
                d = values[0, at + i] - v
                cost[k, i] = offsets[at + i] + d * d
        else:
            for i in range(size):
                d = values[0, at + i] - v
                cost[k, i] = d * d
        for pair in range((channels - 1) // 2):
            j = 2 * pair + 1
            v, w = centres[k, j], centres[k, j + 1]
            for i in range(size):
                d, e = values[j, at + i] - v, values[j + 1, at + i] - w
                cost[k, i] += d * d + e * e
        if channels % 2 == 0:
            v = centres[k, channels - 1]
            for i in range(size):
                d = values[channels - 1, at + i] - v
                cost[k, i] += d * d


@inline
def fill_shares(
    cost: Array, size: np.uint64, m: np.float32, share: Array, least: Array, total: Array
) -> None:
    """Turn `cost` into q, and set share = r, least = min_k D_k and total = T."""
    for i in range(size):
        least[i] = cost[0, i]
        total[i] = ZERO
    for k in range(1, cost.shape[0]):
        for i in range(size):
            least[i] = cost[k, i] if cost[k, i] < least[i] else least[i]
    exponent = ONE / (m - ONE)
    for k in range(cost.shape[0]):
        if m == TWO:
            for i in range(size):
                q = closeness(least[i], cost[k, i])
                cost[k, i] = share[k, i] = q
                total[i] += q
        else:
            for i in range(size):
                q = closeness(least[i], cost[k, i])
                r = power(q, exponent)
                cost[k, i], share[k, i] = q, r
                total[i] += r


@inline
def fill_gains(
    total: Array, weights: Array, at: np.uint64, size: np.uint64, m: np.float32, gain: Array
) -> None:
    """gain = w T^−m, so that w u_k^m = r_k q_k · gain."""
    if m == TWO:
        for i in range(size):
            gain[i] = ONE / (total[i] * total[i])
    else:
        for i in range(size):
            gain[i] = power(total[i], -m)
    if weights.size:
        for i in range(size):
            gain[i] *= weights[at + i]


@inline
def add_shift(
    values: Array, at: np.uint64, size: np.uint64, centre: Array, pull: Array, shift: Array
) -> None:
    """shift += Σ_i pull_i (x_i − v). Differences keep float32 sums exact near the solution."""
    channels = values.shape[0]
    for pair in range(channels // 2):
        j = 2 * pair
        v, w = centre[j], centre[j + 1]
        first = second = ZERO
        for i in range(size):
            first += pull[i] * (values[j, at + i] - v)
            second += pull[i] * (values[j + 1, at + i] - w)
        shift[j] += first
        shift[j + 1] += second
    if channels % 2:
        v, last = centre[channels - 1], ZERO
        for i in range(size):
            last += pull[i] * (values[channels - 1, at + i] - v)
        shift[channels - 1] += last


@inline
def any_change(
    share: Array, total: Array, old_share: Array, old_total: Array, size: np.uint64, tol: np.float32
) -> bool:
    """Whether any membership differs from its old value by `tol` or more."""
    moved = ZERO
    for k in range(share.shape[0]):
        for i in range(size):
            gap = abs(share[k, i] * old_total[i] - old_share[k, i] * total[i])
            moved += ONE if gap >= tol * total[i] * old_total[i] else ZERO
    return bool(moved > ZERO)


@kernel
def sweep_chunks(
    values: Array,
    offsets: Array,
    weights: Array,
    centres: Array,
    previous: Array,
    m: np.float32,
    tol: np.float32,
    chunk: int,
    first: int,
    last: int,
    planes: Array,
    lines: Array,
    shift: Array,
    mass: Array,
    objective: Array,
) -> bool:
    """One FCM iteration over chunks `first` to `last`, each summed into its own output row.

    Returns whether every membership is within `tol` of that under the `previous` centres. The
    comparison ends at the first one that is not, so only the last iteration pays for it.
    """
    cost, share, old_share = planes[0], planes[1], planes[2]
    least, total, old_total, gain, pull = lines[0], lines[1], lines[2], lines[3], lines[4]
    settled = tol > ZERO
    for start in range(first * chunk, min(last * chunk, values.shape[1]), BLOCK):
        at, size = np.uint64(start), np.uint64(min(BLOCK, values.shape[1] - start))
        row = start // chunk
        if settled:
            fill_costs(values, offsets, at, size, previous, cost)
            fill_shares(cost, size, m, old_share, least, old_total)
        fill_costs(values, offsets, at, size, centres, cost)
        fill_shares(cost, size, m, share, least, total)
        settled = settled and not any_change(share, total, old_share, old_total, size, tol)
        fill_gains(total, weights, at, size, m, gain)
        part = ZERO
        for i in range(size):
            part += least[i] * total[i] * gain[i]
        objective[row] += part
        for k in range(centres.shape[0]):
            part = ZERO
            for i in range(size):
                pull[i] = share[k, i] * cost[k, i] * gain[i]
                part += pull[i]
            mass[row, k] += part
            add_shift(values, at, size, centres[k], pull, shift[row, k])
    return bool(settled)


@kernel
def write_memberships(
    values: Array,
    offsets: Array,
    centres: Array,
    m: np.float32,
    first: int,
    last: int,
    planes: Array,
    lines: Array,
    out: Array,
) -> None:
    """out[k, i] = u_ik for blocks `first` to `last`."""
    cost, share, least, total = planes[0], planes[1], lines[0], lines[1]
    for start in range(first * BLOCK, last * BLOCK, BLOCK):
        at, size = np.uint64(start), np.uint64(min(BLOCK, values.shape[1] - start))
        fill_costs(values, offsets, at, size, centres, cost)
        fill_shares(cost, size, m, share, least, total)
        for k in range(centres.shape[0]):
            for i in range(size):
                out[k, at + i] = share[k, i] / total[i]


@kernel
def write_labels(
    values: Array, centres: Array, first: int, last: int, planes: Array, lines: Array, out: Array
) -> None:
    """out[i] = 1 + the index of the nearest centre, for blocks `first` to `last`."""
    cost, least, best, no_offsets = planes[0], lines[0], lines[1], lines[2, :0]
    for start in range(first * BLOCK, last * BLOCK, BLOCK):
        at, size = np.uint64(start), np.uint64(min(BLOCK, values.shape[1] - start))
        fill_costs(values, no_offsets, at, size, centres, cost)
        for i in range(size):
            least[i], best[i] = cost[0, i], ONE
        for k in range(1, centres.shape[0]):
            label = np.float32(k + 1)
            for i in range(size):
                nearer = cost[k, i] < least[i]
                best[i] = label if nearer else best[i]
                least[i] = cost[k, i] if nearer else least[i]
        for i in range(size):
            out[at + i] = np.int32(best[i])


def scratch(n_classes: int) -> tuple[Array, Array]:
    """Return one thread's `planes` and `lines`, aligned so that no vector spans two cache lines."""
    count = (3 * n_classes + 5) * BLOCK
    raw = np.empty(count + 16, np.float32)
    skip = -raw.ctypes.data % 64 // 4
    lines = raw[skip : skip + count].reshape(-1, BLOCK)
    return lines[5:].reshape(3, n_classes, BLOCK), lines[:5]
