"""Two local filters: a switching median for impulses, and edge-preserving smoothing for the rest.

Both take `Tiles`, in which NaN marks what is excluded, and have a known reach.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.rules import ONE, ZERO
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.noise import Noise
from fuzzyseg.image.tiles import Tiles

_THREAD_PIXELS = 1 << 17
_LEAST_WEIGHT = 0.03
# The guide is nearly a linear blur. Only edges of many sigmas stop it.
_GUIDE_WIDTH, _GUIDE_TOLERANCE = 0.7, 8.0
_MEAN_WIDTH, _MEAN_TOLERANCE = 1.5, 1.8
_LEAST_VARIANCE = 1e-30


@dataclass(frozen=True, eq=False)
class Window:
    """The (n, 3) steps from a pixel to its neighbours, itself included, and their weights."""

    steps: Array
    weights: Array

    def steps_in(self, tiles: Tiles) -> Array:
        """Return the steps as places in the values of the tiles."""
        return np.asarray(self.steps * (1, 1, len(tiles.origins)))


@lru_cache(maxsize=64)
def gaussian_window(
    spacing: tuple[float, ...], width: float, radius: int = 1, spread: int = 1
) -> Window:
    """Return a Gaussian of `width` in a box of `radius`, both in `spread` finest steps."""
    sizes = np.minimum(np.divide(spacing, min(spacing) * spread), 1e6)
    steps = np.array(list(itertools.product(range(-radius, radius + 1), repeat=3)))
    steps *= np.maximum(np.rint(1 / sizes), 1).astype(int)
    weights = np.exp(-np.square(steps * sizes).sum(axis=1) / (2 * width**2))
    kept = weights > _LEAST_WEIGHT
    return Window(steps[kept], weights[kept].astype(np.float32))


def noise_left(grain: float, spacing: Sequence[float], levels: int, extra: float = 0.0) -> float:
    """Return the share of sigma that flat areas keep after some levels and an `extra` blur."""
    blur = math.sqrt(0.55 * (4**levels - 1) / 3 + extra**2)
    widths = (blur * min(spacing) / step for step in spacing)
    return math.prod((grain**2 / (grain**2 + width**2)) ** 0.25 for width in widths)


def smoothing_reach(levels: int) -> int:
    """Return how many pixels away a value can matter after that many levels."""
    return 2 * (2**levels - 1)


def smooth(tiles: Tiles, noise: Noise, level: int, scratch: Array | None = None) -> Tiles:
    """Apply one level of smoothing, from 0 up; each level reaches twice as far as the one before.

    A pixel becomes the mean of those neighbours that match it in a blurred copy, the guide. So
    the mean runs along edges and lines, and never across them. `scratch` is room for the guide.
    """
    for_guide, for_mean = level_filters(tiles.spacing, noise, level)
    guide = np.empty_like(tiles.values) if scratch is None else scratch
    guided_mean(tiles, tiles.values, *for_guide, guide)
    out = np.empty_like(guide)
    guided_mean(tiles, guide, *for_mean, out)
    return tiles.with_values(out)


def level_filters(
    spacing: tuple[float, ...], noise: Noise, level: int
) -> list[tuple[Window, Array]]:
    """Return the window and the tolerance line of a level's guide, and of its mean."""
    spread = 2**level
    before = noise_left(noise.grain, spacing, level)
    # Smoothing that stops at edges leaves more noise than a linear one would.
    left = noise_left(noise.grain, spacing, level, _GUIDE_WIDTH * spread) ** 0.72
    sigmas = (_GUIDE_TOLERANCE * before, _MEAN_TOLERANCE * left)
    return [
        (gaussian_window(spacing, width, spread=spread), tolerance_line(noise, tolerance))
        for width, tolerance in zip((_GUIDE_WIDTH, _MEAN_WIDTH), sigmas, strict=True)
    ]


def tolerance_line(noise: Noise, sigmas: float) -> Array:
    """Return (start, slope, least, most): the squared difference at which a weight reaches 0.

    It is `start + slope · value`, kept between `least` and `most`.
    """
    dark, low, bright, high = noise.growth or (0.0, noise.sigma, 1.0, noise.sigma)
    least, most = (max(8 * (sigmas * sigma) ** 2, _LEAST_VARIANCE) for sigma in (low, high))
    slope = (most - least) / (bright - dark)
    return np.array([least - slope * dark, slope, least, most], np.float32)


def guided_mean(tiles: Tiles, guide: Array, window: Window, line: Array, out: Array) -> None:
    """out_i = Σ_j w_ij x_j / Σ_j w_ij, w_ij = window_j · likeness(|g_i − g_j|² / line(g_i))."""
    channels, depth, height, width = tiles.values.shape
    steps = window.steps_in(tiles)

    def run(first: int, last: int) -> None:
        lines = np.empty((channels + 3, width), np.float32)
        _mean_lines(tiles.values, guide, steps, window.weights, line, first, last, lines, out)

    split_range(run, depth * height, _THREAD_PIXELS // width)


def repair_impulses(tiles: Tiles, share: float, tolerances: Sequence[float]) -> Tiles:
    """Replace each pixel that too few neighbours resemble by their median, channel by channel."""
    needed, passes = impulse_rule(share)
    across, down = np.eye(3, dtype=int)[tiles.axes_by_spacing()[:2]] * (1, 1, len(tiles.origins))
    _, depth, height, width = tiles.values.shape
    for _ in range(passes):
        values, out = tiles.values, np.empty_like(tiles.values)

        def run(first: int, last: int, values: Array = values, out: Array = out) -> None:
            ring = np.empty((8, width), np.float32)
            for plane, tolerance, target in zip(values, tolerances, out, strict=True):
                limit = np.float32(tolerance)
                _repair_lines(plane, across, down, limit, needed, first, last, ring, target)

        split_range(run, depth * height, _THREAD_PIXELS // width)
        tiles = tiles.with_values(out)
    return tiles


def impulse_rule(share: float) -> tuple[int, int]:
    """Return how many of 8 neighbours must resemble a pixel, and the passes, which are the reach.

    While impulses are rare, a line's two neighbours are enough.
    """
    if not share:
        return 0, 0
    return (2, 1) if share < 0.02 else (3, 2) if share < 0.08 else (4, 3 + int(10 * share))


@inline
def likeness(excess: np.float32) -> np.float32:
    """(1 − t)⁴ for t below 1, which is nearly exp(−4t); 0 beyond, and for NaN."""
    rest = ONE - excess
    square = rest * rest
    return square * square if rest > ZERO else ZERO


@inline
def sharpness(value: np.float32, line: Array) -> np.float32:
    """The inverse of a `tolerance_line` at a value."""
    return ONE / min(max(line[0] + line[1] * value, line[2]), line[3])


@inline
def _median_of_3(a: np.float32, b: np.float32, c: np.float32) -> np.float32:
    return max(min(a, b), min(max(a, b), c))


@inline
def median_of_9(v: tuple[np.float32, ...]) -> np.float32:
    """The median of the rows' greatest minimum, middle median and least maximum."""
    low = max(min(v[0], v[1], v[2]), min(v[3], v[4], v[5]), min(v[6], v[7], v[8]))
    high = min(max(v[0], v[1], v[2]), max(v[3], v[4], v[5]), max(v[6], v[7], v[8]))
    first, second = _median_of_3(v[0], v[1], v[2]), _median_of_3(v[3], v[4], v[5])
    return _median_of_3(low, _median_of_3(first, second, _median_of_3(v[6], v[7], v[8])), high)


@kernel
def _mean_lines(
    values: Array,
    guide: Array,
    steps: Array,
    weights: Array,
    line: Array,
    first: int,
    last: int,
    lines: Array,
    out: Array,
) -> None:
    channels, depth, height, width = values.shape
    sharp, total, weight = lines[channels], lines[channels + 1], lines[channels + 2]
    for row in range(first, last):
        z, y = divmod(row, height)
        # Work only between the first and the last included pixel.
        start, stop = 0, width
        while start < stop and np.isnan(values[0, z, y, start]):
            start += 1
        while start < stop and np.isnan(values[0, z, y, stop - 1]):
            stop -= 1
        for x in range(width):
            sharp[x], total[x] = sharpness(guide[0, z, y, x], line), ZERO
        for j in range(channels):
            for x in range(width):
                lines[j, x] = ZERO
        for n in range(len(weights)):
            zz, yy, dx, closeness = z + steps[n, 0], y + steps[n, 1], steps[n, 2], weights[n]
            low, high = max(start, -dx), min(stop, width - dx)
            if not (0 <= zz < depth and 0 <= yy < height and low < high):
                continue
            here, there, size = np.uint64(low), np.uint64(low + dx), np.uint64(high - low)
            if channels == 1:
                for x in range(size):
                    gap = guide[0, z, y, here + x] - guide[0, zz, yy, there + x]
                    w = closeness * likeness(gap * gap * sharp[here + x])
                    pull = w * (values[0, zz, yy, there + x] - values[0, z, y, here + x])
                    lines[0, here + x] += pull if w > ZERO else ZERO
                    total[here + x] += w
                continue
            for j in range(channels):
                for x in range(size):
                    gap = guide[j, z, y, here + x] - guide[j, zz, yy, there + x]
                    weight[x] = gap * gap + (weight[x] if j else ZERO)
            for x in range(size):
                weight[x] = closeness * likeness(weight[x] * sharp[here + x])
                total[here + x] += weight[x]
            for j in range(channels):
                for x in range(size):
                    pull = weight[x] * (values[j, zz, yy, there + x] - values[j, z, y, here + x])
                    lines[j, here + x] += pull if weight[x] > ZERO else ZERO
        for j in range(channels):
            for x in range(width):
                out[j, z, y, x] = values[j, z, y, x] + lines[j, x] / total[x]


@kernel
def _repair_lines(
    values: Array,
    across: Array,
    down: Array,
    tolerance: np.float32,
    needed: int,
    first: int,
    last: int,
    ring: Array,
    out: Array,
) -> None:
    depth, height, width = values.shape
    for row in range(first, last):
        z, y = divmod(row, height)
        for n in range(8):
            a, b = divmod(n + n // 4, 3)
            zz = z + (a - 1) * down[0] + (b - 1) * across[0]
            yy = y + (a - 1) * down[1] + (b - 1) * across[1]
            dx = (a - 1) * down[2] + (b - 1) * across[2]
            for x in range(width):
                ring[n, x] = np.nan
            if 0 <= zz < depth and 0 <= yy < height:
                here, there = np.uint64(max(-dx, 0)), np.uint64(max(dx, 0))
                for x in range(np.uint64(max(width - abs(dx), 0))):
                    ring[n, here + x] = values[zz, yy, there + x]
        # A missing neighbour takes the opposite one's value, or else the pixel's own.
        for n in range(8):
            for x in range(width):
                other = values[z, y, x] if np.isnan(ring[7 - n, x]) else ring[7 - n, x]
                ring[n, x] = other if np.isnan(ring[n, x]) else ring[n, x]
        for x in range(width):
            own, alike = values[z, y, x], 0
            for n in range(8):
                alike += abs(ring[n, x] - own) <= tolerance
            upper = (ring[0, x], ring[1, x], ring[2, x], ring[3, x])
            median = median_of_9((*upper, own, ring[4, x], ring[5, x], ring[6, x], ring[7, x]))
            out[z, y, x] = own if alike >= needed or np.isnan(own) else median
