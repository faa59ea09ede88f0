"""Split touching objects by a watershed of the distance to their outline."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.components import root_of
from fuzzyseg.image.distance import distance_to
from fuzzyseg.image.lattice import Lattice
from fuzzyseg.image.memberships import top_class
from fuzzyseg.image.spacing import check_spacing
from fuzzyseg.postprocess.inputs import as_memberships, guide_pixels
from fuzzyseg.postprocess.regions import find_holes
from fuzzyseg.postprocess.seams import find_seams
from fuzzyseg.postprocess.steps import NECK, check_class, check_count, check_share

# The pixel grid alone makes the ridge of a smooth rod rise and fall by nearly this many pixels.
_RIPPLE = 0.72
# Holes of up to this many pixels are noise or dead pixels, and no reason for a cut.
_PINHOLE = 4
_SPECK_PIXELS, _SPECK_SHARE = 10, 0.1
_GRAIN = 1 << 15


def split_objects(
    memberships: ArrayLike,
    label: int | None = None,
    *,
    image: ArrayLike | None = None,
    neck: float = NECK,
    min_size: int | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
) -> Array:
    """Number the objects of class `label` (the last, by default) from 1; the rest is 0.

    A shape is cut where it narrows to less than `neck` times the width of the thinner side, so
    objects of any size are split alike, and `neck=0` gives connected components. A part of fewer
    than `min_size` pixels joins its neighbour, or is left out if it has none. By default that is
    10 pixels, or a tenth of the typical object if that is less; 1 keeps everything.

    Given the `image`, a seam of lower contrast that runs in from the outline counts as outline.
    """
    maps = as_memberships(memberships)
    label = len(maps) if label is None else label
    check_class("label", label, len(maps))
    check_share("neck", neck)
    if min_size is not None:
        check_count("min_size", min_size, 0)
    labels = top_class(maps)
    inside = labels == label
    pixels = None if image is None else guide_pixels(image, labels > 0, channel_axis)
    steps = check_spacing(spacing, inside.ndim)
    steps /= steps.min()

    relief = _relief(inside, (labels > 0) & ~inside, pixels, steps)
    lattice = Lattice(inside.shape)
    (heights,), (offsets,) = lattice.flatten(relief[None]), lattice.offsets
    places = np.flatnonzero(heights > 0)
    lengths = np.linalg.norm(lattice.moves * steps, axis=1).astype(np.float32)
    basins, summits = _basins(heights, places, offsets, lengths)
    owners = ~basins[places]
    sizes, parents = np.bincount(owners), np.arange(len(summits))
    pairs, levels = _passes(heights, places, offsets[offsets > 0], basins)
    merge = partial(_merge, pairs, levels, heights[summits], sizes, parents, float(neck))
    merge(0)
    min_size = _speck_size(sizes) if min_size is None else int(min_size)
    merge(min_size)

    is_object = sizes >= max(min_size, 1)
    numbers = (np.cumsum(is_object) * is_object).astype(np.min_scalar_type(int(is_object.sum())))
    objects = np.zeros(inside.shape, numbers.dtype)
    objects[inside] = numbers[parents][owners]
    return objects


def _speck_size(sizes: Array) -> int:
    """The typical object is the one that holds the median pixel, which no speckle can sway."""
    if not len(sizes):
        return 0
    typical = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
    return min(_SPECK_PIXELS, ceil(_SPECK_SHARE * typical))


def _relief(inside: Array, rest: Array, pixels: Array | None, steps: Array) -> Array:
    """Return the heights for the watershed: positive inside, 0 outside."""
    solid = inside.copy()
    solid.ravel()[find_holes(inside, _PINHOLE)] = True
    if pixels is None or not (inside.any() and rest.any()):
        return _depth(solid, steps) * inside
    seams, contrast = find_seams(pixels, inside, rest, steps)
    # Seams have no depth, so there the contrast leads each pixel to its own side.
    return (_depth(solid & ~seams, steps) + 0.01 * np.clip(contrast, 0.01, 5)) * inside


def _depth(inside: Array, steps: Array) -> Array:
    """Return the distance to the outline, blurred by 0.8 pixels."""
    depth = distance_to(~inside, steps.tolist())
    np.minimum(depth, steps @ inside.shape, out=depth)
    for axis, step in enumerate(steps.tolist()):
        along = depth.swapaxes(0, axis)
        flow = along[1:] - along[:-1]
        flow *= 0.32 / step**2
        along[:-1] += flow
        along[1:] -= flow
    return depth


def _basins(heights: Array, places: Array, offsets: Array, lengths: Array) -> tuple[Array, Array]:
    """Return a map of ~i wherever the steepest path ends at summit i, and the summits' places."""
    basins = np.zeros(len(heights), np.int64)
    point = partial(_point_uphill, heights, places, offsets, lengths, basins)
    split_range(point, len(places), _GRAIN)
    summits = places[basins[places] == places]
    basins[summits] = ~np.arange(len(summits))
    _follow_to_summits(places, basins)
    return basins, summits


def _passes(heights: Array, places: Array, offsets: Array, basins: Array) -> tuple[Array, Array]:
    """Return the pairs of basins that touch and the height of each contact, highest first."""
    count = 0
    for _ in ("count them", "list them"):
        pairs, levels = np.empty((count, 2), np.int64), np.empty(count, np.float32)
        count = _find_passes(heights, places, offsets, basins, pairs, levels)
    order = np.argsort(-levels, kind="stable")
    return pairs[order], levels[order]


@kernel
def _point_uphill(
    heights: Array,
    places: Array,
    offsets: Array,
    lengths: Array,
    basins: Array,
    start: int,
    stop: int,
) -> None:
    """Point each place at its steepest neighbour: on level ground an earlier one, else itself."""
    for i in range(start, stop):
        place = places[i]
        best, steepest = place, np.float32(0)
        for n in range(len(offsets)):
            slope = (heights[place + offsets[n]] - heights[place]) / lengths[n]
            if slope > steepest or (slope == 0 and best == place and offsets[n] < 0):
                best, steepest = place + offsets[n], slope
        basins[place] = best


@kernel
def _follow_to_summits(places: Array, basins: Array) -> None:
    """Replace each pointer with the (negative) value at the end of its path."""
    for place in places:
        summit = basins[place]
        while summit > 0:
            summit = basins[summit]
        while basins[place] > 0:
            basins[place], place = summit, basins[place]


@kernel
def _find_passes(
    heights: Array, places: Array, offsets: Array, basins: Array, pairs: Array, levels: Array
) -> int:
    """Count the contacts between basins; list them, with their heights, if there is room."""
    count = 0
    for place in places:
        for offset in offsets:
            other = place + offset
            if basins[other] < 0 and basins[other] != basins[place]:
                if count < len(levels):
                    pairs[count, 0], pairs[count, 1] = ~basins[place], ~basins[other]
                    levels[count] = min(heights[place], heights[other])
                count += 1
    return count


@kernel
def _merge(
    pairs: Array,
    levels: Array,
    peaks: Array,
    sizes: Array,
    parents: Array,
    neck: float,
    min_size: int,
) -> None:
    """Join basins across their passes, highest first, if the pass is wide or a basin small."""
    for i in range(len(levels)):
        low, high = root_of(parents, pairs[i, 0]), root_of(parents, pairs[i, 1])
        if peaks[low] > peaks[high]:
            low, high = high, low
        is_wide = levels[i] >= min(neck * peaks[low], peaks[low] - _RIPPLE)
        if low != high and (is_wide or min(sizes[low], sizes[high]) < min_size):
            parents[low] = high
            sizes[high], sizes[low] = sizes[high] + sizes[low], 0
    for basin in range(len(parents)):
        parents[basin] = root_of(parents, basin)
