"""A flat, padded layout in which every neighbour lies at a fixed offset.

Kernels on it serve 2-D and 3-D alike, and need no bounds checks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.lanes import LANES, bank
from fuzzyseg.errors import InputError

MAX_WINDOW = 2500
# Colours take turns every so many blocks: soon enough to share the cache, and seldom enough that
# the processor can overlap blocks, which it cannot do if one reads what the last one wrote.
_RUN = 4
_CACHE_LINE = 16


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
    farthest
        How far ahead, within its colour, a pixel's last neighbour lies.
    block_reach
        Entries of `blocks` this far apart, or farther, hold no neighbours of each other.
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
        box = -(-np.array(shape) // self._period) + padding
        if (spare := -box[-1] % _CACHE_LINE) < box[-1] / 8:
            box[-1] += spare  # Neighbours in other lines then start on a cache line.
        self._box = tuple(box.tolist())
        strides = np.cumprod((1, *self._box[:0:-1]))[::-1]
        self.farthest = int(padding @ strides)
        self._start = (self.farthest // LANES + 2) * LANES
        self._length = self._start + (prod(self._box) // LANES + 2) * LANES + self._start
        self.size = len(self._colours) * self._length
        self.block_reach = len(self._colours) * (self._start // LANES + 2 * _RUN)

        shifts, colours = np.divmod(self._colours[:, None] + self.moves, self._period)
        reached = np.ravel_multi_index(tuple(colours.T), tuple(self._period)).T
        own = np.arange(len(self._colours))[:, None]
        self.offsets = np.ascontiguousarray((reached - own) * self._length + shifts @ strides)

    def flatten(self, planes: Array, fill: float = 0, mask: Array | None = None) -> Array:
        """Lay (k, *shape) out as float32 (k, size), with `fill` in the padding and off the mask."""
        flat = bank(len(planes), self.size)
        if fill:
            flat.fill(fill)
        for view, pixels in self._views(flat):
            np.copyto(view, planes[:, *pixels], "unsafe", True if mask is None else mask[pixels])
        return flat

    def view(self, flat: Array) -> Array:
        """Return the pixels of an uncoloured lattice as a view of the image's shape."""
        return next(self._views(flat))[0]

    def to_grid(self, flat: Array, out: Array | None = None) -> Array:
        """Undo `flatten`."""
        grid = np.empty((*flat.shape[:-1], *self.shape), flat.dtype) if out is None else out
        for view, pixels in self._views(flat):
            grid[..., *pixels] = view
        return grid

    def blocks(self, mask: Array | None) -> Array:
        """Return the starts of the runs of `LANES` that hold a pixel of `mask`.

        They are in raster order, the colours of one stretch side by side.
        """
        inside = np.zeros(self.size, bool)
        for view, pixels in self._views(inside):
            view[...] = True if mask is None else mask[pixels]
        used = inside.reshape(len(self._colours), -1, LANES).any(axis=2)
        colours, places = np.nonzero(used)
        starts = places * LANES + colours * self._length
        return starts[np.argsort(places // _RUN, kind="stable")]

    def colour_of(self, index: Array) -> Array:
        return index // self._length

    def _views(self, flat: Array) -> Iterator[tuple[Array, Any]]:
        """Pair each colour's part of `flat` with the slices that pick its pixels on the grid."""
        for k, colour in enumerate(self._colours):
            start = k * self._length + self._start
            box = flat[..., start : start + prod(self._box)].reshape(*flat.shape[:-1], *self._box)
            counts = -((colour - self.shape) // self._period)
            pixels = tuple(slice(a, None, p) for a, p in zip(colour, self._period, strict=True))
            used: Any = (..., *map(slice, counts))
            yield box[used], pixels
