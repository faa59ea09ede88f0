"""Superpixels: the basins of the gradient, merged while their borders are weak."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.resample import blur
from fuzzyseg.image.scene import Scene

# The highest cost of a merge, over the image's side × variance × mean gradient².
_COST_LIMIT = 0.075
_SHARE_PER_ROUND = 0.5
# The weight, in standard deviations of the image, of a region's roughness over the usual one.
_ROUGHNESS = 0.5
# A smaller image has too few basins to choose from, so its merging starts from the pixels.
_FEWEST_PIXELS = 1 << 14

Index = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions with their pixel counts, (n,), and the sums of their features, (channels, n).

    `paint` is the label of the strokes in each region, or 0.
    """

    sizes: Array
    sums: Array | list[Array]
    paint: Array

    @property
    def means(self) -> Array:
        return np.asarray(np.divide(self.sums, self.sizes))

    def merged(self, new: Array) -> Regions:
        """Return the regions that result when region i becomes part of `new[i]`."""
        sizes = np.bincount(new, self.sizes)
        paint, painted = np.zeros(len(sizes), self.paint.dtype), self.paint > 0
        paint[new[painted]] = self.paint[painted]
        return Regions(sizes, np.array([np.bincount(new, row) for row in self.sums]), paint)


@dataclass(frozen=True, eq=False)
class _Borders:
    """Pairs of regions that touch, the area of each border, and the gradient summed over it."""

    one: Array
    other: Array
    area: Array
    gradient: Array

    def merged(self, new: Array) -> _Borders:
        one, other, count = new[self.one], new[self.other], int(new.max()) + 1
        kept = np.flatnonzero(one != other)
        keys = np.minimum(one, other)[kept] * count + np.maximum(one, other)[kept]
        keys, border = np.unique(keys, return_inverse=True)
        totals = (np.bincount(border, part[kept]) for part in (self.area, self.gradient))
        return _Borders(*np.divmod(keys, count), *totals)


def find_superpixels(
    scene: Scene, edges: Scene, strength: float, fewest: int
) -> tuple[Array, Regions]:
    """Return the region of each included pixel, in C order, and the regions.

    Neighbours a and b, with sizes n, means μ, a border of area L and a mean gradient g on it,
    merge in the order of the cost

        n_a n_b / (n_a + n_b) · |μ_a − μ_b|² · g² / L

    until it passes a limit in proportion to `strength`, or `fewest` regions are left. The limit
    follows the mean gradient, so clutter is absorbed while small objects on plain ground stay.
    The means are those of `scene` and of the gradient, which is that of `edges`. Both scenes hold
    float32 features that are 0 outside the mask.
    """
    inside = np.ones(scene.shape, bool) if scene.mask is None else scene.mask
    steps = np.divide(scene.spacing, min(scene.spacing))
    gradient = _gradient(edges, steps)
    count = int(np.count_nonzero(inside))
    pixel = np.full(scene.shape, -1)
    pixel[inside] = np.arange(count)
    strokes = np.zeros(count, np.uint8) if scene.seeds is None else scene.seeds[inside]
    values = scene.pixels.reshape(-1, count) if scene.mask is None else scene.pixels[:, inside]
    region_of = pixel[inside] if count < _FEWEST_PIXELS else _basins(gradient, pixel)
    heights, variance = gradient[inside], float(scene.sample().var(axis=1).sum())
    usual = float(heights.mean()) or 1.0
    roughness = heights * (_ROUGHNESS * math.sqrt(variance) / usual)
    regions = Regions(np.ones(count), [*values, roughness], strokes).merged(region_of)
    pixel[inside] = region_of
    borders = _borders(pixel, gradient, steps).merged(np.arange(len(regions.sizes)))

    side = count ** (1 / max(sum(length > 1 for length in scene.shape), 1))
    limit = strength * _COST_LIMIT * side * variance * usual**2
    final = np.arange(len(regions.sizes))
    while (new := _merge_round(regions, borders, limit, fewest)) is not None:
        regions, borders, final = regions.merged(new), borders.merged(new), new[final]
    return final[region_of], replace(regions, sums=regions.sums[:-1])


def _gradient(scene: Scene, steps: Array) -> Array:
    squares = np.zeros(scene.shape, np.float32)
    for channel in blur(scene.pixels, 1 / steps, scene.mask):
        for axis, step in enumerate(steps.tolist()):
            if scene.shape[axis] > 1:
                squares += np.gradient(channel, step, axis=axis) ** 2
    return np.sqrt(squares)


def _faces(ndim: int) -> Iterator[tuple[Index, Index]]:
    """Yield, for each axis, the pixels that have a next one along it, and those next ones."""
    for axis in range(ndim):
        lead = (slice(None),) * axis
        yield (*lead, slice(None, -1)), (*lead, slice(1, None))


def _basins(gradient: Array, pixel: Array) -> Array:
    """Number the included pixels by the minimum that steepest descent takes them to."""
    inside = pixel >= 0
    height = np.where(inside, gradient, np.inf)
    lowest, target = height.copy(), pixel.copy()
    for before, after in _faces(pixel.ndim):
        # Ties go to the earlier pixel, so that a plateau drains and no path is a loop.
        for here, there, is_lower in ((after, before, np.less_equal), (before, after, np.less)):
            lower = is_lower(height[there], lowest[here])
            np.copyto(lowest[here], height[there], where=lower)
            np.copyto(target[here], pixel[there], where=lower)
    return _number_trees(target[inside])


def _number_trees(parent: Array) -> Array:
    """Number the trees of a forest from 0, and return each node's."""
    while not np.array_equal(parent, higher := parent[parent]):
        parent = higher
    return np.asarray((np.cumsum(parent == np.arange(len(parent))) - 1)[parent])


def _borders(region: Array, gradient: Array, steps: Array) -> _Borders:
    """Return one border per face between pixels of two regions. Region −1 is excluded."""
    parts = []
    for (before, after), step in zip(_faces(region.ndim), steps, strict=True):
        one, other = region[before], region[after]
        apart = (one != other) & (one >= 0) & (other >= 0)
        height = (gradient[before][apart] + gradient[after][apart]) / 2
        parts.append((one[apart], other[apart], np.full(len(height), 1 / step), height / step))
    return _Borders(*map(np.concatenate, zip(*parts, strict=True)))


def _merge_round(regions: Regions, borders: _Borders, limit: float, fewest: int) -> Array | None:
    """Move the regions that are cheapest to merge into their best neighbours.

    Return each region's new number, or None if nothing may merge.
    """
    count, one, other = len(regions.sizes), borders.one, borders.other
    sizes, paint = regions.sizes, regions.paint
    contrast = sum((row[one] - row[other]) ** 2 for row in regions.means)
    cost = contrast * borders.gradient**2 / borders.area**3 / (1 / sizes[one] + 1 / sizes[other])
    # A painted region takes in the unpainted one; otherwise the larger takes in the smaller.
    rank = sizes + (paint > 0) * sizes.sum()
    flip = rank[one] > rank[other]
    mover, host = np.where(flip, other, one), np.where(flip, one, other)
    allowed = np.flatnonzero((cost <= limit) & ((paint[mover] == 0) | (paint[one] == paint[other])))
    if count <= fewest or not allowed.size:
        return None
    cost, mover, host = cost[allowed], mover[allowed], host[allowed]
    least = np.full(count, np.inf)
    np.minimum.at(least, mover, cost)
    best = np.flatnonzero(cost == least[mover])
    share = min(math.ceil(_SHARE_PER_ROUND * len(best)), count - fewest)
    moves = best[np.argsort(cost[best], kind="stable")[:share]]
    parent = np.arange(count)
    parent[mover[moves]] = host[moves]
    return _number_trees(parent)
