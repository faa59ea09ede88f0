"""From decoded samples to what a viewer shows."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image

EXIF_ORIENTATION = 0x0112


def upright(samples: Array, orientation: int | None) -> Array:
    """Apply an EXIF orientation to the first two axes."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return samples


def upright_shape(shape: tuple[int, ...], orientation: int | None) -> tuple[int, ...]:
    return upright(np.broadcast_to(0, shape), orientation).shape


def from_picture(samples: Array, *, has_samples: bool | None = None, **fields: Any) -> Image:
    """Build an image from gray, gray + alpha, RGB or RGBA samples on the last axis.

    `has_samples` says whether there is such an axis; by default, a third axis is one.
    """
    if not (samples.ndim == 3 if has_samples is None else has_samples):
        return Image(samples, **fields)
    if samples.shape[-1] in (2, 4):
        samples, fields["mask"] = samples[..., :-1], mask_or_none(samples[..., -1] != 0)
    if _is_gray(samples):
        return Image(copy(samples[..., 0]), **fields)
    return Image(samples, channel_axis=samples.ndim - 1, is_colour=True, **fields)


def mask_or_none(mask: Array) -> Array | None:
    return None if mask.all() else mask


def _is_gray(samples: Array) -> bool:
    # A few rows show nearly any colour picture for what it is.
    return all(
        (part[..., 0] == part[..., channel]).all()
        for part in (samples[:: len(samples) // 4 + 1], samples)
        for channel in range(1, samples.shape[-1])
    )


def is_gray_palette(colours: Array) -> bool:
    """Tell whether a palette holds gray values, as opposed to colours that mark label numbers."""
    return bool((colours == colours[:, :1]).all())


def rescaled(stored: Array, slope: Array | float, intercept: Array | float) -> Array:
    """Return stored × slope + intercept; whole numbers stay 16-bit if they fit."""
    if np.all(slope == 1) and np.all(intercept == 0):
        return stored
    if stored.dtype.kind in "iu" and np.all(slope == 1) and np.all(np.mod(intercept, 1) == 0):
        low, high = int(stored.min()) + np.min(intercept), int(stored.max()) + np.max(intercept)
        if low >= -(2**15) and high < 2**15:
            # Both terms may wrap on their way to 16 bits; their sum is still exact.
            shift = np.asarray(intercept).astype(np.int64)
            return np.add(stored, shift, dtype=np.int16, casting="unsafe")
    dtype = rescaled_dtype(stored.dtype)
    values = np.multiply(stored, slope, dtype=dtype)
    return np.add(values, intercept, out=values, dtype=dtype)


def rescaled_dtype(stored: np.dtype[Any]) -> np.dtype[Any]:
    """Return the widest type that `rescaled` gives."""
    return np.promote_types(stored, np.float32)
