"""A mask for an image that does not fit in memory: compressed bits, block by block."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, Grid, Index, extent
from fuzzyseg.chunked.tasks import collect, each_block
from fuzzyseg.engine.threads import thread_map
from fuzzyseg.image.scene import Scene


class Packed(NamedTuple):
    """One block of a mask. It has no bits if it is all true or all false."""

    n_true: int
    bits: bytes = b""

    @classmethod
    def of(cls, block: Array) -> Packed:
        count = int(np.count_nonzero(block))
        return cls(count, zlib.compress(np.packbits(block).data, 1) if count % block.size else b"")

    def unpack(self, shape: tuple[int, ...]) -> Array:
        if not self.bits:
            return np.broadcast_to(bool(self.n_true), shape)
        packed = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        return np.unpackbits(packed, count=math.prod(shape)).view(bool).reshape(shape)


@dataclass(frozen=True, eq=False)
class PackedMask:
    """Stands in for a boolean array, as far as intake and the methods' measurements use one."""

    grid: Grid
    blocks: dict[Index, Packed]

    @classmethod
    def of(cls, mask: da.Array) -> PackedMask:
        """Compute a lazy mask."""
        mask = mask.rechunk(tuple(tuple(filter(None, lengths)) for lengths in mask.chunks))
        grid = Grid(mask.chunks)
        return cls(grid, dict(zip(grid, collect(each_block(_pack_block, mask)), strict=True)))

    @classmethod
    def stacked(cls, frames: Sequence[PackedMask], axis: int) -> PackedMask:
        """Join masks on one grid into a time series."""
        chunks = frames[0].grid.chunks
        grid = Grid((*chunks[:axis], (1,) * len(frames), *chunks[axis:]))
        return cls(grid, {i: frames[i[axis]].blocks[_without(i, axis)] for i in grid})

    @classmethod
    def build(cls, grid: Grid, block: Callable[[Index], Array]) -> PackedMask:
        packed = thread_map(lambda index: Packed.of(block(index)), grid)
        return cls(grid, dict(zip(grid, packed, strict=True)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def n_true(self) -> int:
        return sum(block.n_true for block in self.blocks.values())

    def any(self) -> bool:
        return self.n_true > 0

    def all(self) -> bool:
        return self.n_true == self.size

    def block(self, index: Index) -> Array:
        return self.blocks[index].unpack(extent(self.grid.box(index)))

    def read(self, box: Box) -> Array:
        return self.grid.assemble(box, self.block, bool)

    def __getitem__(self, points: tuple[Array, ...]) -> Array:
        points = np.broadcast_arrays(*points)
        out = np.empty(points[0].size, bool)
        for index, chosen, places in self.grid.locate([along.ravel() for along in points]):
            out[chosen] = self.block(index)[places]
        return out.reshape(points[0].shape)

    def __and__(self, other: PackedMask) -> PackedMask:
        return self.build(self.grid, lambda i: self.block(i) & other.read(self.grid.box(i)))

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        if function is np.count_nonzero and len(args) == 1 and not options:
            return self.n_true
        if function is np.argwhere:
            found = np.concatenate(
                [np.argwhere(self.block(i)) + self._corner(i) for i in self._occupied()]
            )
            return found[np.lexsort(found.T[::-1])]
        return NotImplemented

    def take(self, time: int, axis: int) -> PackedMask:
        """Return one frame. Blocks are one frame long."""
        grid = Grid(_without(self.grid.chunks, axis))
        return PackedMask(grid, {i: self.blocks[(*i[:axis], time, *i[axis:])] for i in grid})

    def cropped(self, box: Box) -> PackedMask:
        grid = Grid.regular(extent(box), [max(lengths) for lengths in self.grid.chunks])

        def block(index: Index) -> Array:
            sides = zip(grid.box(index), box, strict=True)
            return self.read(tuple(slice(a.start + b.start, a.stop + b.start) for a, b in sides))

        return self.build(grid, block)

    @cached_property
    def bounds(self) -> Box:
        """The smallest box that holds all that is true."""
        occupied = np.array(self._occupied())
        outermost = ((occupied == occupied.min(axis=0)) | (occupied == occupied.max(axis=0))).any(1)

        def ends(index: Index) -> Array:
            block = self.block(index)
            box = Scene(block[None], block).bounds()
            return np.array([(side.start, side.stop) for side in box]).T + self._corner(index)

        starts, stops = np.stack(thread_map(ends, map(tuple, occupied[outermost])), axis=1)
        return tuple(map(slice, starts.min(axis=0).tolist(), stops.max(axis=0).tolist()))

    def _occupied(self) -> list[Index]:
        return [index for index, block in self.blocks.items() if block.n_true]

    def _corner(self, index: Index) -> list[int]:
        return [side.start for side in self.grid.box(index)]


def find_ranks(
    mask: PackedMask | None, grid: Grid, ranks: Array
) -> dict[Index, tuple[Array, Array]]:
    """Find included pixels by their rank in the C order of the whole image.

    Returns, for each block of `grid` that has some, which of `ranks` they are, and their ranks
    within the block.
    """
    found, before = {}, 0
    for slab, thickness in enumerate(grid.chunks[0]):
        # A run is the part of a line that lies in one block.
        runs = np.empty((thickness, *grid.shape[1:-1], grid.counts[-1]), np.int32)
        places = {}
        for rest in np.ndindex(grid.counts[1:]):
            box = grid.box((slab, *rest))
            places[rest] = place = (slice(None), *box[1:-1], rest[-1])
            runs[place] = extent(box)[-1] if mask is None else mask.read(box).sum(-1, np.int32)
        ends = before + np.cumsum(runs)
        here = np.flatnonzero((ranks >= before) & (ranks < ends[-1]))
        run = ends.searchsorted(ranks[here], "right")
        into_run = ranks[here] - (ends[run] - runs.ravel()[run])
        first, *middle, column = np.unravel_index(run, runs.shape)
        corners = [first + grid.edges[0][slab], *middle, grid.edges[-1][column]]
        for index, chosen, (*line, _) in grid.locate(corners):
            own = runs[places[index[1:]]]
            starts = np.cumsum(own).reshape(own.shape) - own
            found[index] = here[chosen], starts[*line] + into_run[chosen]
        before = int(ends[-1])
    return found


def _pack_block(_: Index, block: Array) -> Packed:
    return Packed.of(block)


def _without(values: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return values[:axis] + values[axis + 1 :]
