"""Lazy labels and maps, from a function that assigns one block."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, Grid, Index, extent
from fuzzyseg.chunked.scene import Block, ChunkedScene
from fuzzyseg.chunked.tasks import add_up, each_block, unique_name
from fuzzyseg.engine.rows import label_type
from fuzzyseg.engine.threads import use_workers
from fuzzyseg.image.layout import count_codes
from fuzzyseg.methods.problem import Assignment


def assign_lazily(
    scene: ChunkedScene,
    assign: Callable[[Block], Assignment],
    halo: tuple[int, ...],
    n_classes: int,
    map_names: Iterable[str] = (),
) -> Assignment:
    """Return Dask arrays. Those that are computed together share the work on each block."""
    grid = scene.pixels.grid(halo)
    assigned = scene.each_block(partial(_Assigned.of, assign), halo)

    def lazy(name: str, planes: int = 1, dtype: Any = np.float32) -> Any:
        return assigned.map_blocks(
            partial(_cut_out, name, planes, dtype, grid),
            chunks=((planes,), *grid.chunks),
            meta=np.empty((0,) * assigned.ndim, dtype),
            name=unique_name(name),
        )

    memberships = lazy("memberships", n_classes)
    maps = {name: partial(lazy(name).__getitem__, 0) for name in map_names}
    return Assignment(lazy("labels", 1, label_type(n_classes))[0], lambda: memberships, maps)


def count_labels(labels: da.Array) -> Array:
    """Count each value of lazy labels."""
    counts: Array = add_up(each_block(_count, labels))
    return counts


@dataclass(frozen=True, eq=False)
class _Assigned:
    assignment: Assignment
    core: Box

    @classmethod
    def of(cls, assign: Callable[[Block], Assignment], block: Block) -> _Assigned:
        return cls(assign(block), block.core)

    def __sizeof__(self) -> int:
        # The functions hold a float per pixel. Told so, a cluster leaves this where it was made.
        return 5 * int(self.assignment.labels.size)


def _cut_out(
    name: str, planes: int, dtype: Any, grid: Grid, done: _Assigned | None, block_id: Index = ()
) -> Array:
    shape = (planes, *extent(grid.box(block_id[1:])))
    if done is None:
        return np.zeros(shape, dtype)
    own = done.assignment
    with use_workers(1):
        whole = {"labels": lambda: own.labels, "memberships": own.memberships, **own.maps}[name]()
    core: tuple[Any, ...] = (..., *done.core)
    return whole[core].reshape(shape)


def _count(_: Index, labels: Array) -> Array:
    return count_codes(labels, 256**labels.itemsize)
