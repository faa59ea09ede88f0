"""Measure an image's noise on small patches: its size, its grain, and its share of impulses."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.tiles import Tiles, cut_tiles

_PATCH, _PATCHES, _FEWEST_PATCHES = 8, 320, 8
_FLATTEST = 0.3
_FLAT_BIAS = 0.9  # The flattest patches of pure noise have this share of its deviation.
_MAD_TO_SIGMA = 1.4826
WHITE_GRAIN, _COARSEST_GRAIN = 0.28, 2.0
_FEWEST_IMPULSES = 0.002
_HARMLESS_SHARE, _HISTOGRAM_REACH = 0.1, 1 << 12


@dataclass(frozen=True)
class Noise:
    """The noise of one channel.

    Attributes
    ----------
    sigma
        Its standard deviation in the flattest parts.
    grain
        The width in pixels of the Gaussian blur that would make it from white noise.
    growth
        Where it depends on brightness: a dark value, sigma there, a bright value, sigma there.
    """

    sigma: float = 0.0
    grain: float = WHITE_GRAIN
    growth: tuple[float, ...] | None = None

    def times(self, factor: float) -> Noise:
        growth = self.growth and tuple(np.multiply(self.growth, (1, factor, 1, factor)).tolist())
        return Noise(self.sigma * factor, self.grain, growth)

    def at(self, values: Array) -> Array:
        """Return sigma at these values."""
        if self.growth is None:
            return np.full(np.shape(values), self.sigma)
        return np.sqrt(np.interp(values, self.growth[::2], np.square(self.growth[1::2])))


def estimate_noise(pixels: Array, mask: Array | None = None) -> Array:
    """Return the standard deviation of the noise in each channel of (channels, *spatial) pixels.

    Constant areas do not count. A channel without noise, or too small to tell, gives 0.
    """
    values, inside, origins = cut_tiles(Scene(pixels, mask), count=96)
    tiles = Tiles.of_pixels(values, inside, origins, (1,) * (pixels.ndim - 1))
    return np.array([measure_noise(channel).sigma for channel in cut_patches(tiles)])


def cut_patches(tiles: Tiles) -> Array:
    """Return (channels, 8, 8, n) patches that lie in the mask and in the finest plane."""
    axes = tiles.fine_axes()[:2]
    if len(axes) < 2:
        return np.empty((len(tiles.values), _PATCH, _PATCH, 0))
    corners = tiles.spots(_PATCHES, after=(_PATCH - 1) * np.isin(np.arange(3), axes))
    across, down = (np.arange(_PATCH) * tiles.strides[axis] for axis in axes)
    patches = tiles.flat.take(down[:, None, None] + across[:, None] + corners, axis=1)
    return patches[..., np.isfinite(patches).all(axis=(0, 1, 2))].astype(np.float64)


def measure_noise(patches: Array) -> Noise:
    """Measure one channel's (8, 8, n) patches.

    Mixed differences cancel ramps and straight edges. At a lag of L they show the share
    1 − exp(−L² / 4 grain²) of sigma, so two lags give both the grain and all of sigma.
    """
    if patches.shape[-1] < _FEWEST_PATCHES:
        return Noise()
    fine = np.sort(_mixed_differences(patches, 1).reshape(-1, patches.shape[-1]).T)
    # Rounding leaves many zeros in weak noise; an edge alone leaves nearly only zeros.
    roughness = fine[:, 2 * fine.shape[1] // 3]
    scatter = patches.var(axis=(0, 1))
    noisy = np.flatnonzero(roughness > 1e-4 * np.sqrt(scatter))
    if len(noisy) < 0.1 * len(roughness):
        return Noise()
    flat = noisy[np.argsort(scatter[noisy], kind="stable")[: math.ceil(_FLATTEST * len(noisy))]]
    edgeless = flat[fine[flat, -1] < 6 * roughness[flat]]
    is_gaussian = 2 * len(edgeless) > len(flat)
    flat = edgeless if is_gaussian else flat
    near, mid, far = (_deviation(_mixed_differences(patches[..., flat], lag)) for lag in (1, 2, 4))
    sigma, grain = near, WHITE_GRAIN
    if is_gaussian and mid > 1.25 * near:
        grains = np.linspace(WHITE_GRAIN, _COARSEST_GRAIN, 64)
        grain = float(np.interp(mid / near, _seen(2, grains) / _seen(1, grains), grains))
        sigma = float(min(mid / _seen(2, grain), far / _seen(4, grain)))
        most = near if _is_fine_texture(patches, sigma) else _most_noise(patches[..., noisy], sigma)
        if most < sigma:
            sigma = max(most, near)
            grain = float(np.interp(sigma / near, 1 / _seen(1, grains), grains))
    sigma /= _FLAT_BIAS ** (1 + min(grain, 1) - WHITE_GRAIN)
    local = roughness * sigma / roughness[flat].mean()
    return Noise(sigma, grain, _growth(patches.mean(axis=(0, 1)), local, sigma))


def measure_impulses(patches: Array) -> tuple[float, float]:
    """Return the share of impulses in (8, 8, n) patches, and how far other pixels stray."""
    count = patches.shape[-1]
    if count < _FEWEST_PATCHES:
        return 0.0, 0.0
    low, high = quantiles(patches[::2, ::2], 0.001, 0.999)
    steps = np.sort(np.abs(np.diff(patches, axis=0)).reshape(-1, count).T)
    # The lower quartile of the steps is 0.45 sigma, and outlasts half of them being impulses.
    quartile = steps[:, steps.shape[1] // 4]
    typical = quantiles(quartile, 0.5)[0]
    far = max(7 * typical, 0.2 * (high - low))
    # Impulses fall on the calm patches too, and texture does not.
    patches, steps = patches[..., quartile <= typical], steps[quartile <= typical]
    inner = patches[1:-1, 1:-1]
    around = [patches[y : y + _PATCH - 2, x : x + _PATCH - 2] for y in range(3) for x in range(3)]
    alone = sum(np.abs(neighbour - inner) <= far for neighbour in around) == 1
    fewest = max(_FEWEST_IMPULSES * inner.size, 4)
    if np.count_nonzero(alone) < fewest:
        return 0.0, 0.0
    misfit = np.abs(inner - np.sort(around, axis=0)[4])
    share = float(np.mean(misfit > far))
    # Impulses fall independently, so this many have none of their own sign beside them.
    expected = share * inner.size * (1 - share / 2) ** 8
    if np.count_nonzero(alone & (misfit > far)) < max(fewest, 0.35 * expected):
        return 0.0, 0.0
    for _ in range(3):
        tolerance = max(4 * quantiles(steps, 0.4 * (1 - share) ** 2)[0], 0.02 * (high - low))
        share = max(share, min(float(np.mean(misfit > 1.5 * tolerance)), 1.5 * share, 0.6))
    return share, float(tolerance)


def has_structure(tiles: Tiles) -> Array:
    """Tell for each channel whether neighbours resemble each other more than in white noise."""
    found = np.zeros(len(tiles.values), bool)
    excluded = np.isnan(tiles.flat[0])
    count = excluded.size - np.count_nonzero(excluded)
    shifts = [lag * tiles.strides[axis] for lag in (1, 2) for axis in tiles.fine_axes()]
    for j, channel in enumerate(tiles.flat):
        values = channel if count == excluded.size else channel[~excluded]
        low, high = values.min(), values.max()
        if low == high:
            continue
        centred = channel - values.mean()
        centred *= 1 / (high - low)
        if count < excluded.size:
            centred[excluded] = 0
        chance = 5 * np.einsum("i,i->", centred, centred) / math.sqrt(count)
        sums = (np.einsum("i,i->", centred[shift:], centred[:-shift]) for shift in shifts)
        found[j] = any(abs(total) > chance for total in sums)
    return found


def quantiles(values: Array, *shares: float) -> Array:
    """Return quantiles without interpolation, in a tenth of the time that `np.quantile` takes."""
    ordered = np.sort(values, axis=None)
    return np.asarray(ordered[[round(share * (len(ordered) - 1)) for share in shares]])


def _mixed_differences(patches: Array, lag: int) -> Array:
    down = patches[lag:] - patches[:-lag]
    return np.asarray(np.abs(down[:, lag:] - down[:, :-lag]) / 2)


def _seen(lag: int, grain: Array | float) -> Array:
    return np.asarray(1 - np.exp(-(lag**2) / (4 * np.square(grain))))


def _deviation(sizes: Array) -> float:
    """Return sigma from absolute values, leaving out the few that edges made."""
    rough = _MAD_TO_SIGMA * quantiles(sizes, 0.5)[0] or sizes.mean()
    return math.sqrt(np.square(sizes[sizes <= 3.2 * rough]).mean())


def _is_fine_texture(patches: Array, sigma: float) -> bool:
    """Whether what looks like coarse noise is all there is, yet has two levels and not one."""
    squares = np.square(patches - patches.mean())
    return bool(
        sigma**2 > 0.45 * squares.mean() and np.mean(squares**2) < 2.2 * squares.mean() ** 2
    )


def _most_noise(values: Array, sigma: float) -> float:
    """Bound a large sigma by the half-width of the histogram's top peak, on its steeper side.

    Fine, smooth structure passes for coarse noise, but only noise blurs the histogram too.
    """
    harmless = _HARMLESS_SHARE * float(values.std())
    if sigma <= harmless:
        return sigma
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 4:
        return sigma
    step = max(sigma / 6, np.diff(levels).min())
    levels, counts = levels[1:-1], counts[1:-1]  # The ends may be clipped.
    places = (levels - levels[np.searchsorted(counts.cumsum(), counts.sum() / 2)]) / step
    kept = np.abs(places) < _HISTOGRAM_REACH
    bins = np.rint(places[kept] - places[kept][0]).astype(np.intp)
    density = np.pad(np.convolve(np.bincount(bins, counts[kept]), (1, 2, 1)), 1)
    peak = int(density.argmax())
    half = min(np.argmax(side < density[peak] / 2) for side in (density[peak:], density[peak::-1]))
    return max(float(half * step), harmless)


def _growth(brightness: Array, local: Array, sigma: float) -> tuple[float, ...] | None:
    """Compare the dark patches with the bright ones, as photon noise differs between them."""
    low, high = quantiles(brightness, 0.01, 0.99)
    if high - low <= 2 * sigma:
        return None
    ends = []
    for group in (brightness <= 0.75 * low + 0.25 * high, brightness >= 0.35 * low + 0.65 * high):
        ends += [float(brightness[group].mean()), float(quantiles(local[group], _FLATTEST)[0])]
    dark, dark_sigma, bright, bright_sigma = ends
    return (dark, dark_sigma, bright, bright_sigma) if bright_sigma > 1.4 * dark_sigma else None
