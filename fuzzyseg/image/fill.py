"""Constant fill around a volume's data: outside a stripped brain, or a CT's circle.

`fill_value` decides from a small sample, so it serves volumes on disk too. `find_fill` then follows
that value inward from the edges of the volume's box.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.components import Components

_SAMPLED_ROWS = 32
_CORNER = 2
# Shares of the sampled data, between what scans with fill and scans without it show.
_FLAT_SHARE = 0.75
_PLATEAU_SHARE = 0.08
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
    runs = Components(fill)
    starts, roots = runs.bounds, runs.roots
    depth, height, width = fill.shape
    rows, columns = np.divmod(starts[:-1], width)
    faces = np.isin(np.arange(depth), (0, depth - 1))[:, None] * 1
    faces = (faces + np.isin(np.arange(height), (0, height - 1))).ravel()[rows]
    faces += (columns == 0) | (starts[1:] % width == 0)
    is_outside = np.zeros(len(roots), bool)
    is_outside[roots[faces >= 2]] = True
    fill.ravel()[runs.pixels(runs.values & ~is_outside[roots])] = False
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
    runs = Components(same)
    starts, lengths, roots = (a[~runs.values] for a in (runs.bounds[:-1], runs.lengths, runs.roots))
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
    is_flat = steps == 0
    if np.mean(is_flat[2:] & is_flat[1:-1] & is_flat[:-2]) > _PLATEAU_SHARE:  # A blurred phantom.
        return False
    heights = heights[np.isfinite(heights)]
    return bool(np.mean(heights < 0.15 * np.percentile(heights, 90)) < _FAINT_SHARE)
