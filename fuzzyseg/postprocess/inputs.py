"""Checks that the post-processing steps share."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError


def as_memberships(memberships: ArrayLike, *, on_grid: bool = True) -> Array:
    """Return float32 memberships, having checked their layout on a sample of the pixels."""
    maps = np.ascontiguousarray(memberships, np.float32)
    if not maps.size or (maps.ndim not in (3, 4) if on_grid else maps.ndim < 2):
        raise InputError(
            f"memberships have shape {maps.shape}; give one 2-D or 3-D map per class, "
            "with the class axis first"
        )
    pixels = maps.reshape(len(maps), -1)
    sample = pixels[:, :: pixels.shape[1] // 4096 + 1]
    total = sample.sum(axis=0)
    if sample.min() < 0 or not np.all((total == 0) | (np.abs(total - 1) < 0.02)):
        raise InputError(
            f"memberships of shape {maps.shape} are not shares that sum to 1 over the first axis; "
            "give result.memberships, with the class axis first"
        )
    return maps


def channels_first(image: ArrayLike, shape: tuple[int, ...], channel_axis: int | None) -> Array:
    """View an image as (channels, *shape). Without `channel_axis`, the shapes tell which it is."""
    pixels = np.asarray(image)
    if pixels.shape == shape and channel_axis is None:
        return pixels[None]
    axes = [
        axis
        for axis in ((0, -1) if channel_axis is None else (channel_axis,))
        if -pixels.ndim <= axis < pixels.ndim and np.moveaxis(pixels, axis, 0).shape[1:] == shape
    ]
    if len(axes) != 1:
        raise InputError(
            f"the image has shape {pixels.shape} and the segmentation {shape}; "
            "give the image that was segmented, and its channel_axis"
        )
    return np.moveaxis(pixels, axes[0], 0)


def guide_pixels(image: ArrayLike, included: Array, channel_axis: int | None) -> Array:
    """Return `channels_first` of an image that must be finite at the `included` pixels."""
    pixels = channels_first(image, included.shape, channel_axis)
    if pixels.dtype.kind == "f" and not (np.isfinite(pixels) | ~included).all():
        raise InputError(
            "the image has NaN or inf at labelled pixels; give the one that was segmented"
        )
    return pixels
