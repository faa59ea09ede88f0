"""The geometry of an array that is cut into blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array

Box = tuple[slice, ...]
Index = tuple[int, ...]

# Large enough that halos add little work, small enough for a block per core in modest memory.
BLOCK_VALUES = 1 << 23


@dataclass(frozen=True)
class Grid:
    """Blocks with these lengths along each axis, as Dask's `chunks` lists them."""

    chunks: tuple[tuple[int, ...], ...]

    @classmethod
    def regular(cls, shape: Sequence[int], block: Sequence[int]) -> Grid:
        return cls(
            tuple(
                tuple(min(step, length - start) for start in range(0, length, step))
                for length, step in zip(shape, block, strict=True)
            )
        )

    @cached_property
    def edges(self) -> list[Array]:
        return [np.cumsum((0, *lengths)) for lengths in self.chunks]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(edges[-1]) for edges in self.edges)

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.chunks))

    def __iter__(self) -> Iterator[Index]:
        return np.ndindex(self.counts)

    def box(self, index: Index, halo: Sequence[int] | None = None) -> Box:
        """Return a block's place, widened by `halo` as far as the array reaches."""
        return tuple(
            slice(max(int(edges[i]) - rim, 0), min(int(edges[i + 1]) + rim, int(edges[-1])))
            for edges, i, rim in zip(self.edges, index, halo or (0,) * len(index), strict=True)
        )

    def assemble(self, box: Box, block: Callable[[Index], Array], dtype: Any) -> Array:
        """Return the values in `box`: a view if one block holds them all."""
        spans = [
            range(edges.searchsorted(side.start, "right") - 1, edges.searchsorted(side.stop))
            for edges, side in zip(self.edges, box, strict=True)
        ]
        indices = list(product(*spans))
        if len(indices) == 1:
            return np.asarray(block(indices[0])[within(box, self.box(indices[0]))], dtype)
        out = np.empty(extent(box), dtype)
        for index in indices:
            own = self.box(index)
            shared = tuple(
                slice(max(a.start, b.start), min(a.stop, b.stop))
                for a, b in zip(box, own, strict=True)
            )
            out[within(shared, box)] = block(index)[within(shared, own)]
        return out

    def locate(self, points: Sequence[Array]) -> Iterator[tuple[Index, Array, tuple[Array, ...]]]:
        """Yield each block that holds points, which of them it holds, and their place in it."""
        cells = [
            edges.searchsorted(along, "right") - 1
            for edges, along in zip(self.edges, points, strict=True)
        ]
        for number, chosen in groups(np.ravel_multi_index(cells, self.counts)):
            index = tuple(map(int, np.unravel_index(number, self.counts)))
            sides = zip(points, self.box(index), strict=True)
            yield index, chosen, tuple(along[chosen] - side.start for along, side in sides)


def block_shape(shape: Sequence[int], channels: int = 1) -> tuple[int, ...]:
    """Return sides that are powers of two, and as nearly equal as the shape allows."""
    sides = [1 << (length - 1).bit_length() for length in shape]
    while math.prod(map(min, sides, shape)) * channels > max(BLOCK_VALUES, channels):
        sides[sides.index(max(sides))] //= 2
    return tuple(sides)


def extent(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def within(box: Box, outer: Box) -> Box:
    """Return `box` as measured from the corner of `outer`."""
    return tuple(
        slice(side.start - frame.start, side.stop - frame.start)
        for side, frame in zip(box, outer, strict=True)
    )


def groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Yield each distinct key, with the places at which it occurs."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, (start, stop) in zip(distinct, pairwise([*starts, len(keys)]), strict=True):
        yield int(key), order[start:stop]
