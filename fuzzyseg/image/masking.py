"""From an `Image` to its scenes: one per time point, with the pixels that count."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import backend_of
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image, frame_axis, name_of
from fuzzyseg.image.intake import white_of
from fuzzyseg.image.scene import Scene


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
    white = white_of(image.data) if image.is_colour else None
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


def _on_grid(grid: Array, name: str, shape: tuple[int, ...], time_axis: int | None) -> Array:
    """Check an array against the image's grid. One frame's worth serves every frame."""
    if time_axis is not None and grid.shape == shape[:time_axis] + shape[time_axis + 1 :]:
        return np.broadcast_to(np.expand_dims(grid, time_axis), shape)
    if grid.shape != shape:
        raise InputError(f"the shape of the {name} is {grid.shape}, but the image's is {shape}")
    return grid
