"""How distinct classes are: the depth of the valleys in the density between their centres."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.noise import quantiles

CLEAR = 0.3  # A valley at least this deep parts two classes.
_BINS_PER_GAP = 24
_FINEST = 0.06


def links(centres: Array) -> list[tuple[int, int]]:
    """Return the pairs of neighbouring classes: the edges of the shortest tree over the centres."""
    distances = np.square(centres[:, None] - centres).sum(axis=2)
    nearest, source = distances[0].copy(), np.zeros(len(centres), int)
    outside, pairs = np.arange(len(centres)) > 0, []
    while outside.any():
        k = int(np.where(outside, nearest, np.inf).argmin())
        pairs.append((int(source[k]), k))
        outside[k] = False
        source[distances[k] < nearest] = k
        nearest = np.minimum(nearest, distances[k])
    return pairs


def nearest_gaps(centres: Array) -> Array:
    """Return the distance from each centre to the nearest other, or 0 if there is none."""
    gaps = np.sort(np.linalg.norm(centres[:, None] - centres, axis=2), axis=1)
    return np.asarray(gaps[:, min(1, len(centres) - 1)])


def position_between(values: Array, first: Array, second: Array) -> Array:
    """Return where (channels, n) values lie on the line from `first`, at 0, to `second`, at 1."""
    axis = second - first
    return np.asarray((np.einsum("j,jn->n", axis, values) - axis @ first) / (axis @ axis or 1))


def valley(values: Array, first: Array, second: Array, resolution: float) -> float:
    """Return 1 − trough / lower peak for the (channels, n) values of two classes.

    The density is taken along the line through the centres, blurred by at least `resolution`. The
    trough is raised by what chance could have taken from it.
    """
    gap = float(np.linalg.norm(second - first))
    if gap <= 2 * resolution:
        return 0.0
    along = position_between(values, first, second)
    bins = (np.clip(along + 1, 0, 3) * _BINS_PER_GAP + 0.5).astype(np.intp)
    counts = np.bincount(bins, minlength=3 * _BINS_PER_GAP + 1)[1:-1]
    width = max(_FINEST, resolution / gap) * _BINS_PER_GAP
    blur = np.exp(-0.5 * np.square(np.arange(-_BINS_PER_GAP, _BINS_PER_GAP + 1) / width))
    density = np.convolve(counts, blur, "same")
    middle = len(density) // 2
    left, right = int(density[:middle].argmax()), middle + int(density[middle:].argmax())
    peak, trough = min(density[left], density[right]), density[left : right + 1].min()
    return max(0.0, float(1 - (trough + 2 * np.sqrt(peak)) / max(peak, 1)))


def valleys(values: Array, labels: Array, centres: Array, resolution: float) -> list[float]:
    """Return the valley along each of the `links`. Labels count from 1."""
    return [
        valley(values[:, (labels == a + 1) | (labels == b + 1)], centres[a], centres[b], resolution)
        for a, b in links(centres)
    ]


def has_modes(values: Array) -> bool:
    """Whether one channel's values fall into groups, other than the steps of rounded noise."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return True
    steps = np.diff(levels)
    if len(levels) <= 8 and (steps.min() < 0.9 * steps.max() or counts.max() < 2 * counts.min()):
        return True
    marks = quantiles(values, 0.05, 0.3, 0.5, 0.7, 0.95).astype(float)[:, None]
    return any(
        valley(values[None], first, second, float(steps.min())) > 2 * CLEAR
        for first, second in pairwise(marks)
    )
