"""A scene whose pixels are read only at given points, or block by block."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, Grid, Index, block_shape, within
from fuzzyseg.chunked.mask import PackedMask
from fuzzyseg.chunked.store import from_boxes
from fuzzyseg.chunked.tasks import collect, compute, each_block
from fuzzyseg.engine.fit import count_distinct
from fuzzyseg.image.remote import RemotePixels, RemoteScene
from fuzzyseg.image.scene import Scene

# Blocks are joined until they are this many halos thick.
_THINNEST = 4


@dataclass(frozen=True, eq=False)
class ChunkedPixels(RemotePixels):
    """`array` is a Dask array. `read_box`, if there is one, reads all channels of any box."""

    read_box: Callable[[Box], Array] | None = None
    _samples: dict[bytes, Array] = field(default_factory=dict, init=False, repr=False)

    def gather(self, points: Sequence[Array]) -> Array:
        # Each is a pass over the image, and several steps ask for the same sample.
        key = hashlib.sha256(np.array(points).data).digest()
        if key not in self._samples:
            self._samples[key] = self._read_points(points)
        return self._samples[key].copy()

    def _read_points(self, points: Sequence[Array]) -> Array:
        whole = self.array.rechunk({0: -1})
        found = list(Grid(whole.chunks[1:]).locate(points))
        blocks = whole.to_delayed()[0]
        narrow = np.min_scalar_type(max(whole.chunksize))  # The places travel to the workers.
        parts = compute(*(blocks[i][:, *np.array(places, narrow)] for i, _, places in found))
        out = np.empty((len(self), len(points[0])), self.array.dtype)
        for (_, chosen, _), part in zip(found, parts, strict=True):
            out[:, chosen] = part
        return out

    def cropped(self, box: Box) -> ChunkedPixels:
        return replace(self, array=self.array[:, *box], read_box=None)

    def grid(self, halo: Sequence[int]) -> Grid:
        """Return the blocks in which to work: the array's own, unless any box is as cheap."""
        shape = self.shape[1:]
        if self.read_box:
            return Grid.regular(shape, block_shape(shape, len(self)))
        sides = zip(self.array.chunks[1:], halo, shape, strict=True)
        return Grid(tuple(_thickened(lengths, rim, length) for lengths, rim, length in sides))

    def windows(self, halo: Sequence[int]) -> da.Array:
        """Return the blocks of `grid(halo)`, with their halos and all channels."""
        grid = self.grid(halo)
        chunks = ((len(self),), *grid.chunks)
        if self.read_box:
            read = partial(_read_window, self.read_box, tuple(halo), grid.shape)
            return from_boxes(read, Grid(chunks), self.array.dtype)
        depth = {axis: rim for axis, rim in enumerate(halo, 1) if len(chunks[axis]) > 1}
        return overlap(self.array.rechunk(chunks), depth, "none", allow_rechunk=False)


@dataclass(frozen=True, eq=False)
class Block:
    """An ordinary scene of one block and its halo.

    `origin` is where the scene starts in the image, and `core` is the block within the scene.
    """

    scene: Scene
    index: Index
    origin: tuple[int, ...]
    core: Box


@dataclass(frozen=True, eq=False)
class ChunkedScene(RemoteScene):
    """A scene of `ChunkedPixels`, and a `PackedMask` or None."""

    backend = "fuzzyseg.chunked"

    def count_distinct(self, limit: int) -> int:
        if count_distinct(self.sample(), limit) == limit:
            return limit
        values = collect(self.each_block(partial(_distinct_values, limit)))
        return count_distinct(np.concatenate(values, axis=1), limit)

    def each_block(self, work: Callable[[Block], Any], halo: Sequence[int] = ()) -> da.Array:
        """Return lazily what `work` makes of each block, or None where nothing is included.

        A first axis, of length 1, stands for the channels.
        """
        halo = tuple(halo) or (0,) * len(self.shape)
        blank = Scene(np.empty(0), None, self.spacing, self.white, self.is_calibrated)
        job = _Job(work, self.pixels.grid(halo), halo, self.mask, self.pixels.convert, blank)
        return each_block(job, self.pixels.windows(halo))


@dataclass(frozen=True, eq=False)
class _Job:
    work: Callable[[Block], Any]
    grid: Grid
    halo: tuple[int, ...]
    mask: PackedMask | None
    convert: Callable[[Array], Array]
    blank: Scene

    def __call__(self, place: Index, pixels: Array) -> Any:
        index = place[1:]
        box = self.grid.box(index, self.halo)
        core = within(self.grid.box(index), box)
        mask = None if self.mask is None else self.mask.read(box)
        if mask is not None:
            if not mask[core].any():
                return None
            mask = None if mask.all() else np.ascontiguousarray(mask)
        scene = replace(self.blank, pixels=self.convert(pixels), mask=mask)
        return self.work(Block(scene, index, tuple(side.start for side in box), core))


def _thickened(lengths: tuple[int, ...], halo: int, length: int) -> tuple[int, ...]:
    lengths = tuple(filter(None, lengths))
    # A short last block wastes little, and keeps the result's chunks those of the input.
    if min(lengths) >= halo and max(lengths) >= _THINNEST * halo:
        return lengths
    return tuple(ensure_minimum_chunksize(min(_THINNEST * halo, length), lengths))


def _read_window(
    read: Callable[[Box], Array], halo: tuple[int, ...], shape: tuple[int, ...], box: Box
) -> Array:
    sides = zip(box[1:], halo, shape, strict=True)
    return np.array(
        read(tuple(slice(max(s.start - h, 0), min(s.stop + h, n)) for s, h, n in sides))
    )


def _distinct_values(limit: int, block: Block) -> Array:
    """Return up to `limit` of a block's distinct values."""
    scene = block.scene
    values = scene.pixels.reshape(len(scene.pixels), -1)
    values = values if scene.mask is None else values[:, scene.mask.ravel()]
    found: list[Array] = []
    while values.size and len(found) < limit:
        found.append(values[:, 0].copy())
        values = values[:, (values != values[:, :1]).any(axis=0)]
    return np.array(found).T
