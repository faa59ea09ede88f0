"""Compare the intensities of one image with those of others."""

from __future__ import annotations

from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.scene import Scene

_TAIL = 0.005
# A gain fitted to the centres must explain the image this much better than the plain one.
_DECISIVE = 4
_LEAST_FACTOR = 1e-3


def usual_range(sample: Array) -> Array:
    """Return (2, channels): the ends of (channels, n) values, less a few stray ones."""
    ordered, skip = np.sort(sample, axis=1), int(_TAIL * sample.shape[1])
    return ordered[:, [skip, -1 - skip]].T


def lies_outside(sample: Array, bounds: Array, share: float) -> bool:
    """Whether over `share` of the values are far outside `bounds`, or all are on another scale."""
    (low, high), (own_low, own_high) = bounds[..., None], usual_range(sample)[..., None]
    margin = np.where(high > low, high - low, np.inf) / 2
    far = ((sample < low - margin) | (sample > high + margin)).any(axis=0)
    # Eight bits beside sixteen: all values huddle near zero, just below the range.
    dwarfed = (own_high > own_low) & (own_low >= 0) & (own_high < low / 8)
    return bool(far.mean() > share or dwarfed.all())


def even_gain(sample: Array, white: float | None) -> Array:
    """Return the factor per channel that brings the brightest values to a fixed level.

    Colour channels share one factor.
    """
    level = np.abs(usual_range(sample)).max(axis=0)
    if white:
        level = np.full_like(level, level.max() / (0.9 * white))
    return 1 / np.where(level > 0, level, 1)


def matching_gain(sample: Array, centres: Array) -> float:
    """Return the further factor for an evened image that lacks the brightest of the centres.

    It lays the values on the other centres. An image of one class is taken for background.
    """
    values = sample[:, :: max(1, sample.shape[1] // 512)].T
    factors = np.geomspace(1, 1 / 8, 85)
    # Measured in the image's own units, so that shrinking the noise is no gain.
    gaps = values[:, None] - centres / factors[:, None, None, None]
    misfit = np.square(gaps).sum(axis=3).min(axis=2).mean(axis=1)
    if misfit.min() >= 0.8 * values.var(axis=0).sum() and values.sum() > 0:
        return max(float(centres.sum(axis=1).min() / values.mean(axis=0).sum()), _LEAST_FACTOR)
    if misfit[0] <= _DECISIVE * misfit.min():
        return 1.0
    return float(factors[np.argmax(misfit <= 1.2 * misfit.min())])


def with_gain(scene: Scene, gain: Array) -> Scene:
    """Return the scene with each channel multiplied by its gain."""
    return scene.mapped(partial(_multiply, gain.astype(np.float32)))


def _multiply(gain: Array, pixels: Array) -> Array:
    factors = np.asarray(gain.reshape(-1, *(1,) * (pixels.ndim - 1)), like=pixels)
    return np.multiply(pixels, factors, dtype=np.float32)
