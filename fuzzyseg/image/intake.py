"""From whatever the caller gave to an `Image` with settled axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import backend_of
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image, name_of
from fuzzyseg.image.spacing import check_spacing

ChannelAxis = int | Literal["auto"] | None
Spacing = Sequence[float] | float | None


def as_image(source: Any, channel_axis: ChannelAxis = "auto", spacing: Spacing = None) -> Image:
    """Return an `Image` with settled axes, and arrays of its own that the caller cannot change."""
    if isinstance(source, Image) and not source.has_named_axes:
        image = _from_array(source.data, channel_axis)
        notes = (*source.notes, *image.notes)
        image = replace(image, paths=source.paths, origin=source.origin, notes=notes)
    elif isinstance(source, Image):
        mask = source.mask
        mask = mask if mask is None or backend_of(mask) else np.array(mask, bool)
        image = replace(source, data=_own_numbers(source.data), mask=mask)
        if channel_axis not in ("auto", source.channel_axis):
            axis = _channel_axis(image.data, channel_axis)
            image = replace(image, channel_axis=axis, is_colour=False, mask=None, spacing=None)
    else:
        image = _from_array(source, channel_axis)
    n_spatial = image.data.ndim - (image.channel_axis is not None) - (image.time_axis is not None)
    if n_spatial not in (2, 3):
        hint = "; name its channel_axis" if n_spatial == 4 and image.channel_axis is None else ""
        raise InputError(
            f"{name_of(image)} of shape {image.data.shape} has {n_spatial} spatial axes, "
            f"not 2 or 3{hint}"
        )
    if spacing is None:
        return image
    return replace(image, spacing=tuple(check_spacing(spacing, n_spatial).tolist()))


def white_of(data: Array) -> float | None:
    """Return the full-scale value of a picture, or None if these numbers are not a picture's."""
    if data.dtype in (np.uint8, np.uint16):
        return float(np.iinfo(data.dtype).max)
    if data.dtype.kind != "f":
        return None
    # Resampling overshoots a little.
    ends = (np.nanmin, np.nanmax) if backend_of(data) else (np.fmin.reduce, np.fmax.reduce)
    low, high = (end(data, axis=None) for end in ends)
    return 1.0 if low >= -0.1 and high <= 1.1 else None


def _own_numbers(source: Any) -> Array:
    is_remote = backend_of(source) is not None
    data = source if is_remote else np.asarray(source)
    if data.dtype.kind not in "biuf":
        hint = "; open a file with fuzzyseg.read" if data.ndim == 0 else ""
        raise InputError(f"the image must hold real numbers, not {data.dtype}{hint}")
    if not data.size:
        raise InputError(f"the image is empty: its shape is {data.shape}")
    working = {"b1": "u1", "f2": "f4", "f16": "f8"}.get(data.dtype.str[1:], data.dtype.str[1:])
    return data if is_remote and data.dtype == working else data.astype(working)


def _from_array(source: Any, channel_axis: ChannelAxis) -> Image:
    data = _own_numbers(source)
    axis = _channel_axis(data, channel_axis)
    keep = None
    if type(source) is not np.ndarray and np.ma.is_masked(source):
        keep = ~(source.mask if axis is None else source.mask.any(axis=axis))
    white = white_of(data) if axis == data.ndim - 1 and data.shape[-1] in (3, 4) else None
    # Volumes of three wider numbers per voxel are stacked scans, not pictures.
    if white is None or (data.ndim > 3 and data.dtype != np.uint8):
        return Image(data, keep, axis)
    if data.shape[-1] == 3:
        return Image(data, keep, axis, is_colour=True)
    if channel_axis != "auto" or data[..., 3].max() != white:
        return Image(data, keep, axis)
    opaque = data[..., 3] > 0
    note = "Read the fourth channel as transparency; channel_axis=-1 makes it a measurement."
    keep = opaque if keep is None else keep & opaque
    return Image(data[..., :3], keep, axis, is_colour=True, notes=(note,))


def _channel_axis(data: Array, given: ChannelAxis) -> int | None:
    if given is None:
        return None
    if given != "auto":
        if not isinstance(given, int | np.integer) or not -data.ndim <= given < data.ndim:
            raise InputError(f"channel_axis={given!r} is not an axis of shape {data.shape}")
        return int(given) % data.ndim
    if data.ndim < 3:
        return None
    if data.shape[-1] in (3, 4) or (data.ndim == 4 and data.shape[-1] == 1):
        return data.ndim - 1
    for axis in (-1, 0):
        if 2 <= data.shape[axis] <= 4:
            raise InputError(
                f"axis {axis} of shape {data.shape} could be channels or slices; "
                f"pass channel_axis={axis} or channel_axis=None"
            )
    return None
