"""Which row of the engine stands for which pixel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.rows import Rows, none
from fuzzyseg.engine.threads import split_range, thread_map
from fuzzyseg.image.features import Features
from fuzzyseg.image.scene import Scene

_THREAD_PIXELS = 1 << 19
_COUNT_PIXELS = 1 << 22


@dataclass(frozen=True, eq=False)
class Layout:
    """One row per masked pixel, in C order; or one per histogram bin or region.

    In the second case `codes` holds an unsigned code per masked pixel, and `row_of_code` the row
    of each code.
    """

    shape: tuple[int, ...]
    mask: Array | None = None
    codes: Array | None = None
    row_of_code: Array | None = None

    def gather(self, planes: Array) -> Array:
        """Return the masked pixels of (k, *shape) planes as (k, n)."""
        if self.mask is None:
            return planes.reshape(len(planes), -1)
        picked = thread_map(lambda plane: plane[self.mask], planes)
        return picked[0][None] if len(picked) == 1 else np.array(picked)

    def rows(self, values: Array, offsets: Array | None = None) -> Rows:
        """Return one row per masked pixel from features, and a constant cost, on the grid."""
        constant = none() if offsets is None else self.gather(offsets[None])[0]
        return Rows(self.gather(values), offsets=constant)

    def to_grid(self, per_row: Array) -> Array:
        """Spread (..., rows) values over the grid, with 0 outside the mask."""
        lead, planes = per_row.shape[:-1], np.atleast_2d(per_row)
        if self.codes is not None:
            tables = planes if self.row_of_code is None else planes[:, self.row_of_code]
            planes = look_up(tables, self.codes)
        if self.mask is not None:
            picked, inside = planes, self.mask.ravel()
            planes = np.zeros((len(picked), inside.size), picked.dtype)
            thread_map(lambda k: planes[k].__setitem__(inside, picked[k]), range(len(picked)))
        return planes.reshape(*lead, *self.shape)


def pixel_rows(scene: Scene, features: Features) -> tuple[Rows, Layout]:
    """Return a scene's pixels as rows. One channel of 8 or 16 bits becomes its histogram."""
    layout = Layout(scene.shape, scene.mask)
    pixels, dtype = layout.gather(scene.pixels), scene.pixels.dtype
    if len(pixels) > 1 or dtype.kind == "f" or dtype.itemsize > 2:
        return Rows(features.apply(pixels)), layout
    codes = np.ascontiguousarray(pixels[0]).view(f"u{dtype.itemsize}")
    counts = count_codes(codes, 256**dtype.itemsize)
    used = np.flatnonzero(counts)
    rows = Rows(features.apply(used.astype(codes.dtype).view(dtype)[None]), counts[used])
    return rows, Layout(scene.shape, scene.mask, codes, np.maximum(np.cumsum(counts > 0) - 1, 0))


def count_codes(codes: Array, n_codes: int) -> Array:
    """Count each value of an unsigned array. Unlike `np.bincount`, this makes no 64-bit copy."""
    flat = codes.ravel(order="K")

    def count(start: int) -> Array:
        counts = np.zeros((4, n_codes), np.uint32)
        _count(flat[start : start + _COUNT_PIXELS], counts)
        return np.asarray(counts.sum(axis=0, dtype=np.int64))

    parts = thread_map(count, range(0, flat.size, _COUNT_PIXELS))
    return np.asarray(sum(parts, np.zeros(n_codes, np.int64)))


def look_up(tables: Array, codes: Array) -> Array:
    """Return tables[:, codes] for flat unsigned codes, without a 64-bit copy of them."""
    tables = np.ascontiguousarray(tables)
    out = np.empty((len(tables), codes.size), tables.dtype)

    def run(start: int, stop: int) -> None:
        for table, plane in zip(tables, out, strict=True):
            _look_up(table, codes[start:stop], plane[start:stop])

    split_range(run, codes.size, _THREAD_PIXELS // len(tables))
    return out


@kernel
def _count(codes: Array, counts: Array) -> None:
    # Four tables, so that a run of one value does not wait on its own last store.
    for i in range(codes.size):
        counts[i & 3, codes[i]] += 1


@kernel
def _look_up(table: Array, codes: Array, out: Array) -> None:
    for i in range(codes.size):
        out[i] = table[codes[i]]
