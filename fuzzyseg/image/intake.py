"""Check what the caller gave, and bring it to scenes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import backend_of
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.image.scene import Scene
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


def as_scenes(image: Image, mask: Any, seeds: Any = None) -> tuple[list[Scene], list[str]]:
    """Return one scene per time point, and sentences on what their masks exclude."""
    if backend := backend_of(image.data):
        return resolve_name(f"{backend}.intake:as_scenes")(image, mask)
    return split_scenes(image, mask, seeds, outside_fill, np.ascontiguousarray)


def split_scenes(
    image: Image,
    mask: Any,
    seeds: Any,
    without_fill: Callable[..., Any],
    settle: Callable[..., Any],
) -> tuple[list[Scene], list[str]]:
    """Do `as_scenes` with a back end's `outside_fill`, and its way to `settle` a mask's values."""
    pixels = image.data[None]
    if image.channel_axis is not None:
        pixels = np.moveaxis(image.data, image.channel_axis, 0)
    axis = frame_axis(image)
    keep, notes = _resolve_mask(image, pixels, mask, without_fill, settle)
    if seeds is not None:
        from fuzzyseg.image.strokes import as_seeds

        seeds = _on_grid(as_seeds(seeds, pixels.ndim - 1), "seeds", pixels.shape[1:], axis)
    white = _white(image.data) if image.is_colour else None
    whole = Scene(pixels, keep, image.spacing or (), white, image.is_calibrated, seeds)
    if axis is None:
        return [whole], notes

    def frame(grid: Array | None, time: int) -> Array | None:
        return None if grid is None else grid.take(time, axis)

    return [
        replace(
            whole,
            pixels=plane,
            mask=frame(keep, time),
            spacing=image.spacing or (),
            seeds=frame(seeds, time),
        )
        for time, plane in enumerate(np.moveaxis(pixels, axis + 1, 0))
    ], notes


def frame_axis(image: Image) -> int | None:
    """Return the time axis of the labels, which have no channel axis."""
    if image.time_axis is None:
        return None
    time, ndim = image.time_axis % image.data.ndim, image.data.ndim
    return time - (image.channel_axis is not None and image.channel_axis % ndim < time)


def name_of(image: Image) -> str:
    """Return what messages call the image."""
    if not image.paths:
        return "the image"
    return image.paths[0].parent.name if len(image.paths) > 8 else image.paths[0].name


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
    white = _white(data) if axis == data.ndim - 1 and data.shape[-1] in (3, 4) else None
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


def _white(data: Array) -> float | None:
    """Return the full-scale value of a picture, or None if these numbers are not a picture's."""
    if data.dtype in (np.uint8, np.uint16):
        return float(np.iinfo(data.dtype).max)
    if data.dtype.kind != "f":
        return None
    # Resampling overshoots a little.
    ends = (np.nanmin, np.nanmax) if backend_of(data) else (np.fmin.reduce, np.fmax.reduce)
    low, high = (end(data, axis=None) for end in ends)
    return 1.0 if low >= -0.1 and high <= 1.1 else None


def _on_grid(grid: Array, name: str, shape: tuple[int, ...], time_axis: int | None) -> Array:
    """Check an array against the image's grid. One frame's worth serves every frame."""
    if time_axis is not None and grid.shape == shape[:time_axis] + shape[time_axis + 1 :]:
        return np.broadcast_to(np.expand_dims(grid, time_axis), shape)
    if grid.shape != shape:
        raise InputError(f"the shape of the {name} is {grid.shape}, but the image's is {shape}")
    return grid


def _resolve_mask(
    image: Image,
    pixels: Array,
    mask: Any,
    without_fill: Callable[..., Any],
    settle: Callable[..., Any],
) -> tuple[Array | None, list[str]]:
    shape, time_axis = pixels.shape[1:], frame_axis(image)
    kept_by: dict[str, Any] = {}
    if pixels.dtype.kind == "f":
        kept_by["that are NaN or infinite"] = np.isfinite(pixels).all(axis=0)
    if mask is None:
        pass
    elif not isinstance(mask, str):
        given = mask if backend_of(mask) and backend_of(pixels) else np.asarray(mask)
        chosen = given if given.dtype == bool else (given != 0) & (given == given)
        kept_by["outside the mask"] = _on_grid(chosen, "mask", shape, time_axis)
        if not chosen.any():
            raise InputError(f"the mask is empty, so nothing of {name_of(image)} is left")
    elif mask == "nonzero":
        kept_by["that are zero"] = pixels.any(axis=0)
    elif mask == "auto":
        volumes = pixels[None] if time_axis is None else np.moveaxis(pixels, time_axis + 1, 0)
        if volumes.ndim == 5 and 1 not in volumes.shape[2:]:
            kept_by["of constant fill around the data"] = without_fill(volumes, time_axis)
    else:
        raise InputError(f"mask must be an array, 'auto', 'nonzero' or None, not {mask!r}")
    if mask is not None and image.mask is not None:
        kept_by = {"that are transparent or padding": image.mask} | kept_by

    keep, left, notes = None, pixels[0].size, []
    noun = "voxels" if len(shape) - (time_axis is not None) == 3 else "pixels"
    for reason, kept in kept_by.items():
        if kept is None or (kept := settle(kept)).all():
            continue
        keep = copy(kept) if keep is None else keep & kept
        lost = left - int(np.count_nonzero(keep))
        left -= lost
        if not left:
            raise InputError(f"{name_of(image)} has nothing left without the {noun} {reason}")
        if lost:
            notes.append(f"Excluded {lost:,} {noun} ({lost / keep.size:.1%}) {reason}.")
    return keep, notes


def outside_fill(
    volumes: Array, time_axis: int | None, find: Callable[[Array], Array | None] | None = None
) -> Array | None:
    """Return where (frames, channels, z, y, x) volumes hold data and not constant fill."""
    from fuzzyseg.image.fill import find_fill

    fills = [(find or find_fill)(volume) for volume in volumes]
    if all(fill is None for fill in fills):
        return None
    kept = [np.ones(volumes.shape[2:], bool) if fill is None else ~fill for fill in fills]
    return kept[0] if time_axis is None else np.stack(kept, time_axis)
