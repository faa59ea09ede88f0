"""The engine's samples, made from each block afresh on every pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Index
from fuzzyseg.chunked.mask import find_ranks
from fuzzyseg.chunked.scene import Block, ChunkedScene
from fuzzyseg.chunked.tasks import add_up, collect
from fuzzyseg.engine.rows import Rows, even_ranks
from fuzzyseg.engine.solver import Sums
from fuzzyseg.image.features import Features
from fuzzyseg.image.layout import Layout, count_codes
from fuzzyseg.image.scene import Scene

# Gives a row for each included pixel of an ordinary scene, in C order.
RowsOf = Callable[[Scene], Rows]


@dataclass(frozen=True, eq=False)
class ChunkedRows:
    """An `engine.fit.Source` with the rows, and the draws, that the image has in memory."""

    scene: ChunkedScene
    rows_of: RowsOf
    halo: tuple[int, ...]

    def __len__(self) -> int:
        return self.scene.n_included

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        return self._take(np.arange(len(self))) if len(self) <= size else self.draw(size, rng)

    def draw(self, size: int, rng: np.random.Generator) -> Rows:
        return self._take(even_ranks(len(self), size, rng))

    def sweep(self, centres: Array, previous: Array, tol: float, m: float) -> Sums:
        work = partial(_sweep, self.rows_of, (centres, previous, tol, m))
        sums: Sums = add_up(self.scene.each_block(work, self.halo))
        return sums

    def _take(self, ranks: Array) -> Rows:
        wanted = find_ranks(self.scene.mask, self.scene.pixels.grid(self.halo), ranks)
        parts = collect(self.scene.each_block(partial(_take, self.rows_of, wanted), self.halo))
        order = np.argsort(np.concatenate([places for places, _ in parts]))
        values = np.concatenate([rows.values for _, rows in parts], axis=1)
        offsets = np.concatenate([rows.offsets for _, rows in parts])
        return Rows(values, offsets=offsets).take(order)


def histogram_rows(scene: ChunkedScene, features: Features) -> Rows:
    """Return, from one pass, the histogram that `pixel_rows` makes of 8 or 16 bits."""
    dtype = scene.pixels.dtype
    counts = add_up(scene.each_block(_count))
    used = np.flatnonzero(counts)
    values = used.astype(f"u{dtype.itemsize}").view(dtype)
    return Rows(features.apply(values[None]), counts[used])


def _count(block: Block) -> Array:
    scene, size = block.scene, block.scene.pixels.itemsize
    pixels = Layout(scene.shape, scene.mask).gather(scene.pixels)
    return count_codes(np.ascontiguousarray(pixels).view(f"u{size}"), 256**size)


def _core_rows(rows_of: RowsOf, block: Block) -> Rows:
    """Return the rows of a block without those of its halo."""
    scene, rows = block.scene, rows_of(block.scene)
    in_core = np.zeros(scene.shape, bool)
    in_core[block.core] = True
    in_core = Layout(scene.shape, scene.mask).gather(in_core[None])[0]
    if in_core.all():
        return rows
    values = np.array([channel[in_core] for channel in rows.values])  # Faster than `take`.
    return Rows(values, offsets=rows.offsets[in_core] if rows.offsets.size else rows.offsets)


def _sweep(rows_of: RowsOf, arguments: tuple[Array, Array, float, float], block: Block) -> Sums:
    return _core_rows(rows_of, block).sweep(*arguments)


def _take(
    rows_of: RowsOf, wanted: dict[Index, tuple[Array, Array]], block: Block
) -> tuple[Array, Rows] | None:
    if block.index not in wanted:
        return None
    places, ranks = wanted[block.index]
    return places, _core_rows(rows_of, block).take(ranks)
