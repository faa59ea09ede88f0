"""Connected regions, found on runs of equal pixels, which are far fewer than the pixels."""

from __future__ import annotations

from math import prod

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel


class Components:
    """The regions of equal value in `labels`, connected through faces.

    Attributes
    ----------
    bounds
        The flat index at which each run along the last axis starts, and then the image's size.
    lengths, values, roots
        For each run: its length, its value, and its region's first run.
    """

    def __init__(self, labels: Array) -> None:
        self._shape, flat = labels.shape, labels.ravel()
        begins = np.ones(flat.size + 1, bool)
        np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
        begins[:: labels.shape[-1]] = True
        self.bounds = np.flatnonzero(begins)
        self.lengths = np.diff(self.bounds)
        self.values = flat[self.bounds[:-1]]
        self.roots, values = np.arange(len(self.values)), self.values.astype(np.int32)
        for axis in range(labels.ndim - 1):
            stride = prod(labels.shape[axis + 1 :])
            _join_runs(self.bounds, values, stride, stride * labels.shape[axis], self.roots)

    def sizes(self) -> Array:
        """Return, for each run, the number of pixels in its region."""
        return np.asarray(np.bincount(self.roots, self.lengths)[self.roots])

    def reach_border(self) -> Array:
        """Tell, for each run, whether its region reaches the border of the image."""
        reaches = np.zeros(len(self.roots), bool)
        for face in border_faces(self._shape):
            spans = (np.arange(n)[part] for n, part in zip(self._shape, face, strict=True))
            pixels = np.ravel_multi_index(np.ix_(*spans), self._shape).ravel()
            reaches[self.roots[np.searchsorted(self.bounds, pixels, side="right") - 1]] = True
        return reaches[self.roots]

    def pixels(self, chosen: Array) -> Array:
        """Return the flat indices of the pixels in the chosen runs, in order."""
        starts, lengths = self.bounds[:-1][chosen], self.lengths[chosen]
        return np.repeat(starts + lengths - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def border_faces(shape: tuple[int, ...]) -> list[tuple[slice, ...]]:
    """Index the two ends of each axis. The flat sides of a single slice are no border."""
    return [
        tuple(
            slice(None, None, max(n - 1, 1) if axis == end else 1) for axis, n in enumerate(shape)
        )
        for end in [axis for axis, n in enumerate(shape) if n > 1] or [0]
    ]


@inline
def root_of(parents: Array, node: int) -> int:
    """Find a node's root in a union-find forest, halving the path."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join_runs(bounds: Array, values: Array, stride: int, period: int, roots: Array) -> None:
    """Join each run with the equal ones that it overlaps one step back along an axis."""
    other, line = 0, 0
    for run in range(len(values)):
        line += period if bounds[run] >= line + period else 0
        if bounds[run] < line + stride:
            continue
        while bounds[other] < bounds[run + 1] - stride:
            if values[other] == values[run] and bounds[other + 1] > bounds[run] - stride:
                a, b = root_of(roots, run), root_of(roots, other)
                roots[max(a, b)] = min(a, b)
            other += 1
        other -= 1
    for run in range(len(values)):  # A parent comes before its child, so is already final.
        roots[run] = roots[roots[run]]
