"""sRGB to CIE Lab (D65) and back.

OpenCV's conversion interpolates a table of 512 steps per channel, which merges the levels of dark
16-bit pictures, and scikit-image's is too slow.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.rules import power

_RGB_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
# Relative to white, so that gray has no colour.
_TO_XYZ = (_RGB_TO_XYZ / _RGB_TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_KNEE = 6 / 29
LUMA = _RGB_TO_XYZ[1]


def rgb_to_lab(rgb: Array, white: float, out: Array) -> None:
    """Write the Lab of (3, n) `rgb` to the rows of float32 `out`, each of which is contiguous."""
    if rgb.dtype in (np.uint8, np.uint16):
        table = _linear_table(np.iinfo(rgb.dtype).max, white)
        for channel, plane in zip(rgb, out, strict=True):
            table.take(channel, out=plane, mode="clip")
    else:
        out[:] = linear(np.divide(rgb, white, dtype=np.float32))
    _linear_to_lab(*out)


def lab_to_rgb(lab: Array, white: float) -> Array:
    """Return the sRGB values of (3, n) Lab colours."""
    lightness, a, b = lab
    f = (lightness + 16) / 116 + np.array([a / 500, np.zeros_like(a), -b / 200])
    light = np.linalg.solve(_TO_XYZ, np.where(f > _KNEE, f**3, 3 * _KNEE**2 * (f - 4 / 29)))
    curved = 1.055 * np.maximum(light, 0) ** (1 / 2.4) - 0.055
    return np.maximum(np.where(light > 0.0031308, curved, 12.92 * light), 0) * white


def linear(encoded: Array) -> Array:
    """Undo sRGB's curve, on values from 0 to 1."""
    curved = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded > 0.04045, curved, encoded / 12.92)


@cache
def _linear_table(highest: int, white: float) -> Array:
    return linear(np.arange(highest + 1) / white).astype(np.float32)


@inline
def _compress(t: np.float32) -> np.float32:
    root = power(t, np.float32(1 / 3))
    line = t * np.float32(1 / (3 * _KNEE**2)) + np.float32(4 / 29)
    return root if t > np.float32(_KNEE**3) else line


@inline
def lab_of(r: np.float32, g: np.float32, b: np.float32) -> tuple[np.float32, ...]:
    """L, a and b of linear red, green and blue."""
    x = _compress(_TO_XYZ[0, 0] * r + _TO_XYZ[0, 1] * g + _TO_XYZ[0, 2] * b)
    y = _compress(_TO_XYZ[1, 0] * r + _TO_XYZ[1, 1] * g + _TO_XYZ[1, 2] * b)
    z = _compress(_TO_XYZ[2, 0] * r + _TO_XYZ[2, 1] * g + _TO_XYZ[2, 2] * b)
    lightness = np.float32(116) * y - np.float32(16)
    return lightness, np.float32(500) * (x - y), np.float32(200) * (y - z)


@kernel
def _linear_to_lab(first: Array, second: Array, third: Array) -> None:
    """Turn linear red, green and blue into L, a and b, in place."""
    for i in range(first.size):
        first[i], second[i], third[i] = lab_of(first[i], second[i], third[i])
