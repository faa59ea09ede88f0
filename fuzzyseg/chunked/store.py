"""Uncompressed files, from which any box can be read without touching the rest.

Each task then reads its own halo. Through Dask's graph, a block would wait in memory until all
its neighbours were read, and memory would grow with the cross-section of the volume.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, Grid, Index, block_shape, extent
from fuzzyseg.chunked.tasks import collect, each_block, unique_name

PIECE_BYTES = 32 << 20


@dataclass(frozen=True)
class Store:
    """The C-ordered blocks of `grid`: in turn in one file from `offset` on, or a file for each."""

    path: Path
    grid: Grid
    dtype: np.dtype[Any]
    offset: int | None = None

    def read(self, box: Box) -> Array:
        return self.grid.assemble(box, self._map, self.dtype.newbyteorder("="))

    def _map(self, index: Index) -> Array:
        # One block at a time and for one read only, since mapped pages count as memory in use.
        box = self.grid.box(index)
        if self.offset is None:
            return np.memmap(_piece(self.path, index), self.dtype, "r", 0, extent(box))
        before = int(np.ravel_multi_index([side.start for side in box], self.grid.shape))
        start = self.offset + before * self.dtype.itemsize
        return np.memmap(self.path, self.dtype, "r", start, extent(box))


class StoredArray(da.Array):
    """A Dask array that knows its `Store`. What is derived from it is a plain one."""

    store_on_disk: Store

    @classmethod
    def over(cls, store: Store) -> StoredArray:
        plain = from_boxes(store.read, store.grid, store.dtype.newbyteorder("="))
        array = cls(plain.dask, plain.name, plain.chunks, meta=plain)
        array.store_on_disk = store
        return array


def from_boxes(read: Any, grid: Grid, dtype: Any) -> da.Array:
    """Return the lazy array whose block at each box is `read(box)`."""
    return da.map_blocks(
        partial(_read_block, read, grid),
        chunks=grid.chunks,
        meta=np.empty((0,) * len(grid.chunks), dtype),
        name=unique_name("read"),
    )


def as_lazy(array: Any) -> da.Array:
    """Return a Dask array as it is, and any other in blocks, without copying or hashing it."""
    if isinstance(array, da.Array):
        return array
    grid = Grid.regular(array.shape, block_shape(array.shape))
    return from_boxes(array.__getitem__, grid, array.dtype)


def pieces(shape: tuple[int, ...], unit: tuple[int, ...], itemsize: int) -> Grid:
    """Return a grid of whole `unit`s, joined along the last axes first, up to a handy size."""
    block, room = list(unit), PIECE_BYTES // (itemsize * int(np.prod(unit)))
    for axis in reversed(range(len(shape))):
        count = max(min(room, -(-shape[axis] // unit[axis])), 1)
        block[axis] *= count
        room //= count
    return Grid.regular(shape, block)


def map_file(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any], offset: int) -> StoredArray:
    """Return the C-ordered values that lie in a file from `offset` on."""
    grid = pieces(shape, (1,) * len(shape), dtype.itemsize)
    return StoredArray.over(Store(path.absolute(), grid, dtype, offset))


def spool(array: da.Array, folder: Path) -> StoredArray:
    """Decode an array once, into files in `folder`, unless it already lies in such a file."""
    if isinstance(array, StoredArray):
        return array
    store = Store(folder.absolute(), Grid(array.chunks), array.dtype)
    collect(each_block(partial(_write_piece, store), array))
    return StoredArray.over(store)


def _piece(folder: Path, index: Index) -> Path:
    return folder / "_".join(map(str, index))


def _read_block(read: Any, grid: Grid, block_id: Index = ()) -> Array:
    return np.asarray(read(grid.box(block_id)))


def _write_piece(store: Store, index: Index, block: Array) -> None:
    _piece(store.path, index).write_bytes(np.ascontiguousarray(block, store.dtype).data)
