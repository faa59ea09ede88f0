"""The guided filter (He, Sun and Tang 2013), in 2-D and 3-D, with any number of channels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod

import cv2
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import thread_map

# Slabs of about this many pixels keep the filter's many temporary maps in the cache.
_SLAB_PIXELS = 1 << 17


def guided_filter(
    maps: Array, guide: Array, radii: Sequence[int], epsilon: float, mask: Array | None = None
) -> Array:
    """Smooth `maps` (k, *spatial), keeping the edges of `guide` (channels, *spatial).

    In each window, of half-width `radii` per axis, a map is fitted as a·guide + b with the ridge
    penalty `epsilon` |a|², and a pixel gets the mean of the fits that cover it. So differences in
    the guide well under √epsilon are smoothed over. The guide should be centred, since its squares
    are float32. Pixels outside `mask` are never read, and become 0. Maps that sum to 1 still do,
    but may leave 0..1 a little. The time does not depend on the radii.
    """
    filtered = np.empty(maps.shape, np.float32)
    length, halo = maps.shape[1], 2 * radii[0]
    height = max(_SLAB_PIXELS // prod(maps.shape[2:]), 8 * halo, 1)

    def filter_rows(start: int) -> None:
        rows = slice(max(start - halo, 0), min(start + height + halo, length))
        inside = np.ones(maps[0, rows].shape, bool) if mask is None else mask[rows]
        channels = np.where(inside, guide[:, rows], 0)
        fits = guided_fits(maps[:, rows], channels, radii, epsilon, inside)
        for plane, (*slopes, values) in zip(filtered, fits, strict=True):
            for slope, channel in zip(slopes, channels, strict=True):
                values += slope * channel
            plane[start : start + height] = values[start - rows.start :][:height]

    thread_map(filter_rows, range(0, length, height))
    return filtered


def guided_fits(
    maps: Array, guide: Array, radii: Sequence[int], epsilon: float, mask: Array
) -> Iterator[list[Array]]:
    """Yield each map's mean fit: a slope per channel of the guide, then the offset.

    They are smooth, so they can be interpolated and applied to a finer guide (He and Sun 2015).
    """
    weight = mask.astype(np.float32)
    weight /= np.maximum(_window_sum(weight, radii), 1)

    def mean(values: Array) -> Array:
        """Average over each window. Like its input, the result is 0 outside the mask."""
        total = _window_sum(values, radii)
        total *= weight
        return total

    channels = np.where(mask, guide, 0).astype(np.float32, copy=False)
    centres = [mean(channel) for channel in channels]
    covariance = [
        [mean(channel * channels[j]) - centres[i] * centres[j] for j in range(i + 1)]
        for i, channel in enumerate(channels)
    ]
    solve = _ridge_solver(covariance, epsilon)
    for values in np.where(mask, maps, 0).astype(np.float32, copy=False):
        offset = mean(values)
        pairs = zip(channels, centres, strict=True)
        slopes = solve([mean(x * values) - centre * offset for x, centre in pairs])
        for slope, centre in zip(slopes, centres, strict=True):
            offset -= slope * centre
        yield [mean(term) for term in (*slopes, offset)]


def _ridge_solver(lower: list[list[Array]], epsilon: float) -> Callable[[list[Array]], list[Array]]:
    """Factor C + epsilon I at every pixel, in place, given the lower triangle of C (Cholesky).

    LAPACK would be called once per pixel; this works on whole maps.
    """
    size = len(lower)
    for i in range(size):
        for j in range(i + 1):
            for k in range(j):
                lower[i][j] -= lower[i][k] * lower[j][k]
            if j < i:
                lower[i][j] /= lower[j][j]
        lower[i][i] = np.sqrt(np.maximum(lower[i][i], 0) + np.float32(epsilon))

    def solve(vector: list[Array]) -> list[Array]:
        for i in range(size):
            for j in range(i):
                vector[i] -= lower[i][j] * vector[j]
            vector[i] /= lower[i][i]
        for i in reversed(range(size)):
            for j in range(i + 1, size):
                vector[i] -= lower[j][i] * vector[j]
            vector[i] /= lower[i][i]
        return vector

    return solve


def _window_sum(values: Array, radii: Sequence[int]) -> Array:
    def box(plane: Array, down: int, across: int, out: Array | None = None) -> Array:
        size = (2 * across + 1, 2 * down + 1)
        return cv2.boxFilter(plane, -1, size, out, normalize=False, borderType=cv2.BORDER_CONSTANT)

    if values.ndim == 2:
        return box(values, radii[0], radii[1])
    total = box(values.reshape(len(values), -1), radii[0], 0).reshape(values.shape)
    for plane in total:
        box(plane, radii[1], radii[2], plane)
    return total
