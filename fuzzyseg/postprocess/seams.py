"""Find the dim lines between objects that lie so close that their outline has no neck."""

from __future__ import annotations

import cv2
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.noise import estimate_noise
from fuzzyseg.image.scene import Scene
from fuzzyseg.postprocess.regions import find_holes

# Blurs, in pixels, that stand for a place and for its surroundings.
_NEAR, _FAR = 0.7, 4.0
# A seam has less than this share of its surroundings' contrast, beyond what noise explains.
_DIM = 0.88
_NOISE_MARGIN = 0.8  # Of the unblurred noise: two deviations after the near blur.
# The rim is where the class makes up less than this share of the surroundings.
_RIM = 0.78


def find_seams(pixels: Array, inside: Array, rest: Array, steps: Array) -> tuple[Array, Array]:
    """Return the seams, and the contrast: about 0 in `rest` and 1 `inside`, dark or bright."""
    own, others = Scene(pixels, inside).sample(), Scene(pixels, rest).sample()
    base = np.median(others, axis=1)
    gaps = own.mean(axis=1) - base
    # Channels count by how well they tell the two apart, whatever their units.
    weights = gaps / np.maximum(own.var(axis=1) + others.var(axis=1) + 0.01 * gaps**2, 1e-300)
    weights /= weights @ gaps or 1
    contrast, included = np.zeros(inside.shape, np.float32), inside | rest
    for channel, level, weight in zip(pixels, base, weights, strict=True):
        contrast += np.where(included, channel - level, 0) * weight
    margin = _NOISE_MARGIN * estimate_noise(contrast[None], inside)[0]
    near = _blur(contrast, _NEAR / steps)
    # Counting the background among the surroundings would hide a seam's ends; leaving it out would
    # fray every blurred rim. The square root lies halfway.
    around, share = (_blur(inside * values, _FAR / steps) for values in (contrast, np.float32(1)))
    seams = (near + np.float32(margin)) * np.sqrt(share) < _DIM * around
    # A dim spot that stays clear of the rim is part of its object.
    seams.ravel()[find_holes(inside & ~seams & (share > _RIM))] = False
    return seams, near


def _blur(values: Array, sigmas: Array) -> Array:
    *depth, down, across = sigmas.tolist()
    if not depth:
        return cv2.GaussianBlur(values, (0, 0), sigmaX=across, sigmaY=down)
    columns = cv2.GaussianBlur(values.reshape(len(values), -1), (1, 0), sigmaX=1, sigmaY=depth[0])
    return np.array([_blur(plane, sigmas[1:]) for plane in columns.reshape(values.shape)])
