"""The one shape in which methods see an image."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import count_distinct

_SAMPLE = 4096
_MANY_CANDIDATES = 1 << 20


@dataclass(frozen=True, eq=False)
class Scene:
    """A 2-D or 3-D image whose pixels are finite wherever the mask holds.

    Attributes
    ----------
    pixels
        (channels, *spatial), in the input's units and dtype. Often a strided view; never changed.
    mask
        C-ordered booleans, or None for every pixel.
    spacing
        The step along each spatial axis; empty means equal steps.
    white
        The value of full red, green or blue if the channels are those, else None.
    seeds
        Painted labels, 0 = unknown, or None.
    """

    # The package that prepares this kind of scene, if its pixels are not in memory; see remote.py.
    backend: ClassVar[str | None] = None

    pixels: Array
    mask: Array | None = None
    spacing: tuple[float, ...] = ()
    white: float | None = None
    is_calibrated: bool = False
    seeds: Array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "spacing", self.spacing or (1.0,) * len(self.shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape[1:])

    @property
    def n_included(self) -> int:
        return math.prod(self.shape) if self.mask is None else int(np.count_nonzero(self.mask))

    def mapped(self, function: Callable[[Array], Array]) -> Scene:
        """Return the scene through a function of each pixel on its own."""
        return replace(self, pixels=function(self.pixels))

    def bounds(self) -> tuple[slice, ...]:
        """Return the smallest box that holds the mask."""
        if self.mask is None:
            return tuple(slice(0, length) for length in self.shape)
        if not isinstance(self.mask, np.ndarray):
            return self.mask.bounds
        box, rest = [], self.mask
        for _ in self.shape:
            used = np.flatnonzero(rest.reshape(len(rest), -1).any(axis=1))
            box.append(slice(used[0], used[-1] + 1) if used.size else slice(0, 0))
            rest = np.asarray(rest[box[-1]].any(axis=0))
        return tuple(box)

    def cropped(self, box: tuple[slice, ...] | None = None) -> Scene:
        """Return the part in `box`: by default all masked pixels, which keep their order."""
        box = box or self.bounds()
        mask, seeds = (
            None if grid is None else np.ascontiguousarray(grid[box])
            for grid in (self.mask, self.seeds)
        )
        return replace(self, pixels=self.pixels[:, *box], mask=mask, seeds=seeds)

    def sample(self, size: int = _SAMPLE) -> Array:
        """Return up to `size` pixels from all over the mask, as (channels, n) float64."""
        index: tuple[Any, ...] = (slice(None), *self.sample_points(size))
        return self.pixels[index].astype(np.float64, order="C")

    def sample_points(self, size: int = _SAMPLE) -> tuple[Array, ...]:
        """Return the indices, per axis, of up to `size` pixels from all over the mask."""
        inside, box = max(self.n_included, 1), tuple(slice(0, length) for length in self.shape)
        if size * math.prod(self.shape) // inside > _MANY_CANDIDATES:  # A small part of much.
            box = self.bounds()
        extent = [int(side.stop - side.start) for side in box]
        index = spread_indices(math.prod(extent), size * math.prod(extent) // inside)
        places = zip(np.unravel_index(index, np.maximum(extent, 1)), box, strict=True)
        points = tuple(along + side.start for along, side in places)
        if self.mask is None:
            return points
        kept = self.mask[points]
        return tuple(along[kept] for along in points)

    def count_distinct(self, limit: int) -> int:
        """Count the distinct pixel values in the mask, stopping at `limit`."""
        if count_distinct(self.sample(max(256, 4 * limit)), limit) == limit:
            return limit
        return count_distinct(self.pixels, limit, self.mask)


def spread_indices(total: int, count: int) -> Array:
    """Return one index from each of `count` equal stretches, jittered to miss periodic patterns."""
    if count >= total:
        return np.arange(total)
    jitter = np.random.default_rng(0).random(count)
    return np.minimum(((np.arange(count) + jitter) * (total / count)).astype(np.intp), total - 1)
