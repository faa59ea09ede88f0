"""The fused FCM kernels for the card. `engine/kernels.py` has the equations.

They are compiled for each number of classes and channels. Loops over those then unroll, and a
sample's costs and a thread's sums stay in registers, so an iteration reads each value once and
writes next to nothing. `offsets` and `weights` are (n,), and unread unless the `Form` has them.
"""

# Numba's annotations give `cuda.grid` an argument that callers do not pass.
# mypy: disable-error-code="call-arg"

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from fuzzyseg.arrays import Array
from fuzzyseg.cuda.rules import on_card
from fuzzyseg.engine import kernels, rules
from fuzzyseg.engine.rules import ONE, ZERO

closeness, power, gain_of = (
    on_card(rule, fastmath=True) for rule in (rules.closeness, rules.power, kernels.gain_of)
)
_TWO = np.float32(2)
_SUMS_AT_ONCE = 24  # Their shared memory still leaves room for several blocks per multiprocessor.


class Form(NamedTuple):
    """What a set of kernels is compiled for."""

    n_classes: int
    channels: int
    m_is_two: bool
    has_offsets: bool
    has_weights: bool
    threads: int


class Kernels(NamedTuple):
    sweep: Any
    find_moved: Any
    write_memberships: Any
    write_labels: Any


@cache
def kernels_for(form: Form) -> Kernels:
    """Return the kernels, each of which compiles on its first launch."""
    n_classes, channels, m_is_two, has_offsets, has_weights, threads = form
    n_values, n_sums = n_classes * channels, n_classes * (channels + 1) + 1
    sample_size, at_once = channels + 2, min(n_sums, _SUMS_AT_ONCE)
    padded = threads + 1  # Rows then start in different banks of shared memory.
    kernel, helper = cuda.jit(fastmath=True), cuda.jit(device=True, fastmath=True, inline="always")

    @helper
    def load(values: Array, offsets: Array, weights: Array, at: int, x: Array) -> None:
        """x = the sample's channels, offset and weight. Past the end, the weight is 0."""
        length = values.shape[1]
        i = np.uint64(min(at, length - 1))
        for j in range(channels):
            x[j] = values[j, i]
        x[channels] = offsets[i] if has_offsets else ZERO
        weight = weights[i] if has_weights else ONE
        x[channels + 1] = weight if at < length else ZERO

    @helper
    def squared_distance(x: Array, centres: Array, k: int, total: np.float32) -> np.float32:
        for j in range(channels):
            gap = x[j] - centres[k * channels + j]
            total += gap * gap
        return total

    @helper
    def fill_shares(x: Array, centres: Array, m: np.float32, cost: Array, share: Array) -> Any:
        """Set cost[k] = r_k q_k and share[k] = r_k, and return min_k D_k and T."""
        for k in range(n_classes):
            cost[k] = squared_distance(x, centres, k, x[channels])
        least, total = cost[0], ZERO
        for k in range(1, n_classes):
            least = min(least, cost[k])
        for k in range(n_classes):
            q = closeness(least, cost[k])
            r = q if m_is_two else power(q, ONE / (m - ONE))
            cost[k], share[k] = r * q, r
            total += r
        return least, total

    @helper
    def add_sample(
        x: Array, centres: Array, m: np.float32, cost: Array, share: Array, sums: Array
    ) -> None:
        least, total = fill_shares(x, centres, m, cost, share)
        gain = gain_of(total, _TWO if m_is_two else m) * x[channels + 1]
        sums[n_sums - 1] += least * total * gain
        for k in range(n_classes):
            pull = cost[k] * gain
            for j in range(channels):
                sums[k * (channels + 1) + j] += pull * (x[j] - centres[k * channels + j])
            sums[k * (channels + 1) + channels] += pull

    @kernel
    def sweep(
        values: Array, offsets: Array, weights: Array, given: Array, m: np.float32, totals: Array
    ) -> None:
        """totals[block] = that block's sums, laid out as `engine.kernels.sweep_chunks` does."""
        centres = cuda.local.array(n_values, np.float32)
        sums = cuda.local.array(n_sums, np.float32)
        cost = cuda.local.array(n_classes, np.float32)
        share = cuda.local.array(n_classes, np.float32)
        first = cuda.local.array(sample_size, np.float32)
        second = cuda.local.array(sample_size, np.float32)
        third = cuda.local.array(sample_size, np.float32)
        fourth = cuda.local.array(sample_size, np.float32)
        staged = cuda.shared.array((at_once, padded), np.float32)
        for j in range(n_values):
            centres[j] = given[j]
        for row in range(n_sums):
            sums[row] = ZERO
        stride: int = cuda.gridsize(1)
        for at in range(cuda.grid(1), values.shape[1], 4 * stride):
            # Four loads in flight per thread cover the memory's latency.
            load(values, offsets, weights, at, first)
            load(values, offsets, weights, at + stride, second)
            load(values, offsets, weights, at + 2 * stride, third)
            load(values, offsets, weights, at + 3 * stride, fourth)
            add_sample(first, centres, m, cost, share, sums)
            add_sample(second, centres, m, cost, share, sums)
            add_sample(third, centres, m, cost, share, sums)
            add_sample(fourth, centres, m, cost, share, sums)
        # In float64 and in a fixed order: atomic additions would change the last bits each run.
        own = cuda.threadIdx.x
        for start in range(0, n_sums, at_once):
            for row in range(n_sums):
                if start <= row < start + at_once:
                    staged[row - start, own] = sums[row]
            cuda.syncthreads()
            for row in range(own, min(at_once, n_sums - start), threads):
                total = 0.0
                for thread in range(threads):
                    total += np.float64(staged[row, thread])
                totals[cuda.blockIdx.x, start + row] = total
            cuda.syncthreads()

    @kernel
    def find_moved(
        values: Array,
        offsets: Array,
        weights: Array,
        centres: Array,
        previous: Array,
        m: np.float32,
        tol: np.float32,
        moved: Array,
    ) -> None:
        """Set moved[0] if any membership differs by `tol` or more between the two centres."""
        x = cuda.local.array(sample_size, np.float32)
        cost = cuda.local.array(n_classes, np.float32)
        share = cuda.local.array(n_classes, np.float32)
        old = cuda.local.array(n_classes, np.float32)
        for at in range(cuda.grid(1), values.shape[1], cuda.gridsize(1)):
            load(values, offsets, weights, at, x)
            total = fill_shares(x, centres, m, cost, share)[1]
            old_total = fill_shares(x, previous, m, cost, old)[1]
            gap = ZERO
            for k in range(n_classes):
                gap = max(gap, abs(share[k] * old_total - old[k] * total))
            if gap >= tol * total * old_total and x[channels + 1] > ZERO:
                moved[0] = 1
                return

    @kernel
    def write_memberships(
        values: Array, offsets: Array, weights: Array, centres: Array, m: np.float32, out: Array
    ) -> None:
        """out[k, i] = u_ik."""
        x = cuda.local.array(sample_size, np.float32)
        cost = cuda.local.array(n_classes, np.float32)
        share = cuda.local.array(n_classes, np.float32)
        for at in range(cuda.grid(1), values.shape[1], cuda.gridsize(1)):
            load(values, offsets, weights, at, x)
            scale = ONE / fill_shares(x, centres, m, cost, share)[1]
            for k in range(n_classes):
                out[k, at] = min(share[k] * scale, ONE)

    @kernel
    def write_labels(
        values: Array, offsets: Array, weights: Array, centres: Array, out: Array
    ) -> None:
        """out[i] = 1 + the index of the nearest centre."""
        x = cuda.local.array(sample_size, np.float32)
        for at in range(cuda.grid(1), values.shape[1], cuda.gridsize(1)):
            load(values, offsets, weights, at, x)
            least, label = squared_distance(x, centres, 0, ZERO), 1
            for k in range(1, n_classes):
                distance = squared_distance(x, centres, k, ZERO)
                if distance < least:
                    least, label = distance, k + 1
            out[at] = label

    return Kernels(sweep, find_moved, write_memberships, write_labels)


@cuda.jit
def take_columns(values: Array, columns: Array, out: Array) -> None:
    """out = values[:, columns]."""
    for at in range(cuda.grid(1), columns.size, cuda.gridsize(1)):
        for j in range(values.shape[0]):
            out[j, at] = values[j, columns[at]]
