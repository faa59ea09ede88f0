"""Constant fill around a volume's data: outside a stripped brain, or a CT's circle.

`fill_value` decides from a small sample, so it serves volumes on disk too. `find_fill` then follows
that value inward from the edges of the volume's box.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel

_SAMPLED_ROWS = 32
_CORNER = 2
# Shares of the sampled data, between what scans with fill and scans without it show.
_FLAT_SHARE = 0.75
_SPECKLE_SHARE = 0.4
_BODY_SHARE = 0.9
_FAINT_SHARE = 0.12


def find_fill(pixels: Array) -> Array | None:
    """Return True at the fill of a (channels, z, y, x) volume, or None if it has none.

    The fill is every voxel of the fill value that is joined, face to face, to one of the twelve
    edges of the box. Cavities, and tubes that open in the middle of a face, are data.
    """
    value = fill_value(pixels)
    if value is None:
        return None
    # Runs follow memory, and the region is the same in any order of the axes.
    order = np.argsort([-abs(stride) for stride in pixels.strides[1:]], kind="stable")
    same = _equals(pixels.transpose(0, *order + 1), value)
    return joined_to_edges(same).transpose(np.argsort(order))


def joined_to_edges(fill: Array) -> Array:
    """Clear, in place, the parts of a C-ordered boolean volume that lead to no edge of the box."""
    starts, roots = components(fill)
    depth, height, width = fill.shape
    rows, columns = np.divmod(starts[:-1], width)
    faces = np.isin(np.arange(depth), (0, depth - 1))[:, None] * 1
    faces = (faces + np.isin(np.arange(height), (0, height - 1))).ravel()[rows]
    faces += (columns == 0) | (starts[1:] % width == 0)
    is_outside = np.zeros(len(roots), bool)
    is_outside[roots[faces >= 2]] = True
    enclosed = np.flatnonzero(fill.ravel()[starts[:-1]] & ~is_outside[roots])
    lengths = np.diff(starts)[enclosed]
    first = np.repeat(starts[enclosed] - np.cumsum(lengths) + lengths, lengths)
    fill.ravel()[first + np.arange(len(first))] = False
    return fill


def fill_value(pixels: Any) -> Array | None:
    """Return the fill's value in each channel, or None if the volume has no fill.

    `pixels` is touched only through `shape` and slices: its corners and, if they agree, some rows.
    """
    value = _corner_value(pixels)
    if value is None:
        return None
    z, y = (
        slice(size // _SAMPLED_ROWS // 2, None, -(-size // _SAMPLED_ROWS))
        for size in pixels.shape[1:3]
    )
    rows = np.ascontiguousarray(np.array(pixels[:, z, y], order="K"))
    return value if _surrounds_a_scan(rows, value) else None


def _corner_value(pixels: Any) -> Array | None:
    """Return the value that fills at least four of the eight corners."""
    ends = (slice(_CORNER), slice(-_CORNER, None))
    values = []
    for z, y, x in product(ends, repeat=3):
        corner = np.asarray(pixels[:, z, y, x]).reshape(pixels.shape[0], -1)
        if (corner == corner[:, :1]).all():
            values.append(corner[:, 0])
    keys = [tuple(value) for value in values]
    return next((value for value in values if keys.count(tuple(value)) >= 4), None)


def _equals(pixels: Array, value: Array) -> Array:
    same = np.equal(pixels[0], value[0], order="C")
    for channel, level in zip(pixels[1:], value[1:], strict=True):
        same &= channel == level
    return np.asarray(same)


def _surrounds_a_scan(rows: Array, value: Array) -> bool:
    """Tell fill from a class of a noise-free phantom, and from a background clipped at a floor."""
    same = _equals(rows, value)
    starts, roots = components(same)
    is_data = ~same.ravel()[starts[:-1]]
    starts, lengths, roots = starts[:-1][is_data], np.diff(starts)[is_data], roots[is_data]
    # Clipped noise leaves specks, and fluorescence many objects. A scan is one body, or a pair.
    if not len(starts) or np.mean(lengths <= 2) > _SPECKLE_SHARE:
        return False
    if np.sort(np.bincount(roots, lengths))[-2:].sum() < _BODY_SHARE * lengths.sum():
        return False

    data = rows.reshape(len(rows), -1).compress(~same.ravel(), axis=1).astype(np.float64)
    heights = np.abs(data - value[:, None]).sum(axis=0)
    steps = np.abs(np.diff(data)).sum(axis=0)
    firsts = np.cumsum(lengths) - lengths
    if np.mean(np.delete(steps, firsts[1:] - 1) == 0) > _FLAT_SHARE:
        return False

    # A cut edge jumps by more than the next step does. One that interpolation has softened still
    # leaves few faint voxels, whereas a clipped signal fades into its floor.
    edges = firsts[(lengths > 1) & (starts % rows.shape[-1] > 0)]
    edges = edges[np.isfinite(steps[edges])]
    if not len(edges) or np.median(heights[edges]) > 1.5 * np.median(steps[edges]):
        return True
    heights = heights[np.isfinite(heights)]
    return bool(np.mean(heights < 0.15 * np.percentile(heights, 90)) < _FAINT_SHARE)


def components(volume: Array) -> tuple[Array, Array]:
    """Split a C-ordered boolean volume into runs, and join like runs that touch face to face.

    Returns where each run starts, followed by the volume's size, and each run's component.
    """
    flat = volume.ravel()
    is_start = np.empty(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_start[1:-1])
    is_start[:: volume.shape[2]] = True
    starts = np.flatnonzero(is_start)
    roots = np.arange(len(starts) - 1)
    _join_runs(starts, flat[starts[:-1]], volume.shape[2], volume[0].size, roots)
    return starts, roots


@inline
def _root(roots: Array, run: int) -> int:
    while roots[run] != run:
        roots[run] = roots[roots[run]]
        run = roots[run]
    return run


@kernel
def _join_runs(starts: Array, kinds: Array, width: int, area: int, roots: Array) -> None:
    """Union-find over runs. Each is joined to those it overlaps one row up and one slice up."""
    for offset in (width, area):
        above, slice_start = 0, 0
        for run in range(len(roots)):
            if starts[run] >= slice_start + area:
                slice_start += area
            start, stop = starts[run] - offset, starts[run + 1] - offset
            if start < (0 if offset == area else slice_start):
                continue
            while starts[above + 1] <= start:
                above += 1
            other = above
            while starts[other] < stop:
                if kinds[other] == kinds[run]:
                    one, two = _root(roots, run), _root(roots, other)
                    roots[max(one, two)] = min(one, two)
                other += 1
    for run in range(len(roots)):
        roots[run] = roots[roots[run]]
