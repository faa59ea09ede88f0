"""A median filter that respects masks, by a sorting network run on many pixels at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.lanes import LANES, bank, get, load, put, spread, store, where
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.lattice import Lattice

_THREAD_SWAPS = 1 << 23


def median_filter(planes: Array, mask: Array | None, reach: Sequence[int]) -> Array:
    """Return the median of each window of (k, *spatial) planes, as float32; 0 outside the mask.

    A window holds its own pixel, and only pixels inside the image and the mask. An even number
    of them gives the mean of the middle two.
    """
    lattice = Lattice(planes.shape[1:], reach)
    offsets = np.append(lattice.offsets[0], 0)
    if len(offsets) == 1:
        return np.where(True if mask is None else mask, planes, 0).astype(np.float32)
    swaps = _median_network(len(offsets))
    starts = lattice.blocks(mask)
    filtered = np.empty(planes.shape, np.float32)
    medians = np.zeros((1, lattice.size), np.float32)

    def run(first: int, last: int) -> None:
        _medians(values, offsets, swaps, starts[first:last], bank(len(offsets)), medians)

    for plane, out in zip(planes, filtered, strict=True):
        values = lattice.flatten(plane[None], np.nan, mask)
        split_range(run, len(starts), _THREAD_SWAPS // (LANES * len(swaps)))
        lattice.to_grid(medians[0], out)
    return filtered


@cache
def _median_network(size: int) -> Array:
    """Return the swaps of Batcher's merge exchange that decide places size // 2 and the next."""
    top = 1 << ((size - 1).bit_length() - 1)
    rounds = []
    for bit in (top >> shift for shift in range(top.bit_length())):
        span, wanted, gap = top, 0, bit
        while gap:
            low = np.arange(size - gap)
            low = low[low & bit == wanted]
            rounds.append(np.stack([low, low + gap], axis=1))
            span, wanted, gap = span // 2, bit, span - bit
    matters = np.isin(np.arange(size), (size // 2, size // 2 + 1))
    for index in reversed(range(len(rounds))):
        rounds[index] = rounds[index][matters[rounds[index]].any(axis=1)]
        matters[rounds[index]] = True
    return np.concatenate(rounds)


@kernel
def _medians(
    values: Array, offsets: Array, swaps: Array, starts: Array, window: Array, out: Array
) -> None:
    """Missing values (NaN) enter as −inf and +inf by turns, which leaves the median in place."""
    for at in starts:
        filler = spread(-np.inf)
        for n in range(len(offsets)):
            value = load(values, 0, at + offsets[n])
            put(window, n, where(value < np.inf, value, filler))
            filler = where(value < np.inf, filler, -filler)
        for n in range(len(swaps)):
            low, high = swaps[n, 0], swaps[n, 1]
            a, b = get(window, low), get(window, high)
            put(window, low, min(a, b))
            put(window, high, max(a, b))
        lower, upper = get(window, len(offsets) // 2), get(window, len(offsets) // 2 + 1)
        median = where(filler < 0, lower, 0.5 * (lower + upper))
        store(out, 0, at, where(load(values, 0, at) < np.inf, median, 0))
