"""Box neighbourhoods that respect the mask and the spacing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.threads import split_range

_THREAD_PIXELS = 1 << 16


def window_reach(radius: int, spacing: Sequence[float]) -> tuple[int, ...]:
    """Return the pixels per axis that come nearest to `radius` steps of the finest axis."""
    return tuple(int(radius * min(spacing) / step + 0.5 + 1e-6) for step in spacing)


def as_volume(grid: Array, n_spatial: int) -> Array:
    """View (..., y, x) as (..., 1, y, x), so that one kernel serves 2-D and 3-D."""
    return grid if n_spatial == 3 else grid[..., None, :, :]


def blend(
    values: Array, mask: Array | None, reach: Sequence[int], alpha: float, with_spread: bool = True
) -> tuple[Array, Array]:
    """Return ξ and s such that |ξ_i − v|² + s_i is the spatial cost over 1 + a, for every v.

    With x̄ the mean of a pixel's neighbours, and σ² their variance summed over channels:

        ξ = (x + a x̄) / (1 + a),    s = a |x − x̄|² / (1 + a)² + a σ² / (1 + a)

    That is FCM-S. Without `with_spread` it is FCM-S1: σ² is left out, and x̄ includes the pixel.
    A pixel with no neighbour stays as it is. `values` is (channels, *spatial) float32 and 0
    outside the mask.
    """
    n_spatial = values.ndim - 1
    blended, offsets = np.empty_like(values), np.zeros(values.shape[1:], np.float32)
    inside = np.empty((0, 0, 0), np.uint8) if mask is None else as_volume(mask, n_spatial)
    volume, *outputs = (as_volume(grid, n_spatial) for grid in (values, blended, offsets))
    depth, height, width = volume.shape[1:]
    rz, ry, rx = (0, *reach)[-3:]

    def run(first: int, last: int) -> None:
        columns, window = np.zeros((2, width + 2 * rx)), np.empty((3, width))
        _blend_lines(
            volume, inside.view(np.uint8), rz, ry, rx, float(alpha), float(with_spread),
            first, last, columns, window, *outputs,
        )  # fmt: skip

    split_range(run, depth * height, _THREAD_PIXELS // width)
    return blended, offsets


@inline
def neighbour_mean_terms(
    x: float, total: float, squares: float, count: float, alpha: float, spread: float
) -> tuple[float, float]:
    """Return one channel's ξ and s from the window's sum and sum of squares, x included."""
    share, mix = 1 / max(count - spread, 1.0), alpha / (1 + alpha)
    mean = (total - spread * x) * share if count > 1 else x
    variance = max((squares - x * x) * share - mean * mean, 0.0)
    return x + mix * (mean - x), mix * ((1 - mix) * (x - mean) ** 2 + spread * variance)


@inline
def _add_across(columns: Array, rx: int, out: Array) -> None:
    for x in range(out.size):
        out[x] = columns[x]
    for dx in range(np.uint64(1), np.uint64(2 * rx + 1)):
        for x in range(np.uint64(out.size)):
            out[x] += columns[x + dx]


@kernel
def _blend_lines(
    values: Array,
    inside: Array,
    rz: int,
    ry: int,
    rx: int,
    alpha: float,
    spread: float,
    first: int,
    last: int,
    columns: Array,
    window: Array,
    blended: Array,
    offsets: Array,
) -> None:
    """Sum each window down its columns, then across, in float64 so that σ² keeps its digits."""
    channels, depth, height, width = values.shape
    sums, squares = columns[0, rx : rx + width], columns[1, rx : rx + width]
    counted = -1
    for line in range(first, last):
        z, y = divmod(line, height)
        z0, z1 = max(z - rz, 0), min(z + rz + 1, depth)
        y0, y1 = max(y - ry, 0), min(y + ry + 1, height)
        if inside.size or counted != (z1 - z0) * (y1 - y0):
            counted = (z1 - z0) * (y1 - y0)
            for x in range(width):
                sums[x] = 0 if inside.size else counted
            for zz in range(z0, z1 if inside.size else z0):
                for yy in range(y0, y1):
                    for x in range(width):
                        sums[x] += inside[zz, yy, x]
            _add_across(columns[0], rx, window[2])
        for j in range(channels):
            for x in range(width):
                sums[x] = squares[x] = 0
            for zz in range(z0, z1):
                for yy in range(y0, y1):
                    for x in range(width):
                        value = np.float64(values[j, zz, yy, x])
                        sums[x] += value
                        squares[x] += value * value
            _add_across(columns[0], rx, window[0])
            _add_across(columns[1], rx, window[1])
            for x in range(width):
                blended[j, z, y, x], offset = neighbour_mean_terms(
                    np.float64(values[j, z, y, x]),
                    window[0, x],
                    window[1, x],
                    window[2, x],
                    alpha,
                    spread,
                )
                offsets[z, y, x] += np.float32(offset)
