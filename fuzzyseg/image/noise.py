"""Measure an image's noise on a sample of its pixels."""

from __future__ import annotations

import numpy as np

from fuzzyseg.arrays import Array

_SAMPLE = 8192
_LAG = 2  # Wide enough to see most of the noise that resampling or compression has smeared.
_MAD_TO_SIGMA = 1.4826


def estimate_noise(pixels: Array, mask: Array | None = None) -> Array:
    """Return the standard deviation of the noise in each channel of (channels, *spatial) pixels.

    It is read from mixed differences, which cancel ramps and straight edges along the axes.
    Constant areas do not count. A channel without noise, or too small to tell, gives 0.
    """
    shape = pixels.shape[1:]
    axes = [axis for axis in np.argsort(shape, kind="stable")[-2:] if shape[axis] > _LAG]
    if not axes:
        return np.zeros(len(pixels))
    room = [size - _LAG * (axis in axes) for axis, size in enumerate(shape)]
    origins = np.random.default_rng(0).integers(room, size=(_SAMPLE, len(shape))).T
    corners, signs = [origins], [1.0]
    for axis in axes:
        step = _LAG * (np.arange(len(shape)) == axis)[:, None]
        corners += [corner + step for corner in corners]
        signs += [-sign for sign in signs]
    index = tuple(np.stack(corners, axis=1))
    values = pixels[(slice(None), *index)].astype(np.float64)
    if mask is not None:
        values = values[:, :, mask[index].all(axis=0)]
    return np.array([_spread(channel, np.array(signs)) for channel in values])


def _spread(corners: Array, signs: Array) -> float:
    varying = corners[:, (corners != corners[0]).any(axis=0)]
    if varying.shape[1] <= 0.1 * corners.shape[1]:
        return 0.0
    differences = np.abs(signs @ varying) / np.sqrt(len(signs))
    return float(_MAD_TO_SIGMA * np.median(differences) or differences.mean())
