"""A flat, padded layout in which every neighbour lies at a fixed offset.

Kernels on it serve 2-D and 3-D alike, and need no bounds checks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from fuzzyseg.arrays import Array
from fuzzyseg.engine.lanes import LANES
from fuzzyseg.errors import InputError

MAX_WINDOW = 2500


class Lattice:
    """The layout of an image of `shape`, for windows of half-width `reach` (1 by default).

    With `coloured`, pixels are grouped by their position modulo reach + 1. No two of one colour
    are neighbours, so a colour can be updated at once, in place.

    Attributes
    ----------
    moves
        (neighbours, ndim): the steps from a pixel to the rest of its window, in raster order.
    offsets
        (colours, neighbours): the same steps as offsets in the flat array.
    """

    def __init__(
        self, shape: Sequence[int], reach: Sequence[int] | None = None, coloured: bool = False
    ) -> None:
        self.shape = tuple(shape)
        reaches = np.minimum(reach or 1, np.subtract(shape, 1))
        if (window := prod((2 * reaches + 1).tolist())) > MAX_WINDOW:
            raise InputError(
                f"the radius gives a window of {window:,} pixels, over this method's limit of "
                f"{MAX_WINDOW:,}; use a smaller radius"
            )
        moves = np.indices(2 * reaches + 1).reshape(len(shape), -1).T - reaches
        self.moves = np.delete(moves, window // 2, axis=0)
        self._period = reaches + 1 if coloured else np.ones_like(reaches)
        self._colours = np.array(list(np.ndindex(*self._period)))
        # The padding after one line also serves as the padding before the next.
        padding = -(-reaches // self._period)
        self._box = tuple((-(-np.array(shape) // self._period) + padding).tolist())
        strides = np.cumprod((1, *self._box[:0:-1]))[::-1]
        self._start = (int(padding @ strides) // LANES + 2) * LANES
        self._length = self._start + (prod(self._box) // LANES + 2) * LANES + self._start
        self.size = len(self._colours) * self._length

        shifts, colours = np.divmod(self._colours[:, None] + self.moves, self._period)
        reached = np.ravel_multi_index(tuple(colours.T), tuple(self._period)).T
        own = np.arange(len(self._colours))[:, None]
        self.offsets = np.ascontiguousarray((reached - own) * self._length + shifts @ strides)

    def flatten(
        self,
        grid: Array,
        fill: float = 0,
        dtype: DTypeLike | None = None,
        mask: Array | None = None,
    ) -> Array:
        """Lay (..., *shape) out as (..., size), with `fill` in the padding and outside `mask`."""
        flat = np.full((*grid.shape[: -len(self.shape)], self.size), fill, dtype or grid.dtype)
        for view, pixels in self._views(flat):
            np.copyto(view, grid[..., *pixels], "unsafe", True if mask is None else mask[pixels])
        return flat

    def to_grid(self, flat: Array, out: Array | None = None) -> Array:
        """Undo `flatten`."""
        grid = np.empty((*flat.shape[:-1], *self.shape), flat.dtype) if out is None else out
        for view, pixels in self._views(flat):
            grid[..., *pixels] = view
        return grid

    def blocks(self, mask: Array | None) -> list[Array]:
        """For each colour, return the starts of the runs of `LANES` that hold a pixel of `mask`."""
        inside = self.flatten(np.ones(self.shape, bool) if mask is None else mask)
        used = inside.reshape(len(self._colours), -1, LANES).any(axis=2)
        return [np.flatnonzero(row) * LANES + k * self._length for k, row in enumerate(used)]

    def _views(self, flat: Array) -> Iterator[tuple[Array, tuple[slice, ...]]]:
        """Pair each colour's part of `flat` with the slices that pick its pixels on the grid."""
        for k, colour in enumerate(self._colours):
            start = k * self._length + self._start
            box = flat[..., start : start + prod(self._box)].reshape(*flat.shape[:-1], *self._box)
            counts = -((colour - self.shape) // self._period)
            pixels = tuple(slice(a, None, p) for a, p in zip(colour, self._period, strict=True))
            yield box[..., *map(slice, counts)], pixels
