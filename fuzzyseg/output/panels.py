"""The values that a preview shows, cut out, turned upright and brought to 0..255."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.io.write import is_resampled, on_output_grid
from fuzzyseg.output.planes import Plane, sample_index

if TYPE_CHECKING:
    from fuzzyseg.result import Segmentation

_CLIPPED_SHARE = 0.002


class Shown(NamedTuple):
    """What a preview draws."""

    image: Image
    labels: Array
    memberships: Array
    objects: Array | None = None


@dataclass(frozen=True)
class Panels:
    """One plane at the size shown. `photo` is the input in RGB, or None if `gray` says it all."""

    gray: Array
    photo: Array | None
    labels: Array
    uncertainty: Array
    memberships: list[Array]
    objects: Array | None


def to_bytes(values: Array, top: float = 1.0) -> Array:
    """Scale floats in 0..`top` to uint8."""
    return cv2.convertScaleAbs(values, alpha=255 / top)


def most_uncertain(n_classes: int) -> float:
    """Return the largest value of 1 − top membership."""
    return 1 - 1 / max(n_classes, 2)


def as_written(result: Segmentation, objects: Array | None = None) -> Shown:
    """Return the result on the grid of its files, which for a tilted series is not its own."""
    image, labels, memberships = result.image, result.labels, result.memberships
    if not is_resampled(image):
        return Shown(image, labels, memberships, objects)
    data, upright = on_output_grid(image.data, image, np.nanmin(image.data))
    by_voxel, _ = on_output_grid(np.moveaxis(memberships, 0, -1), image)
    labels, _ = on_output_grid(labels, image)
    objects = None if objects is None else on_output_grid(objects, image)[0]
    return Shown(replace(upright, data=data), labels, np.moveaxis(by_voxel, -1, 0), objects)


def cut_panels(
    shown: Shown, planes: list[Plane], sizes: list[tuple[int, int]], heatmaps: bool
) -> list[Panels]:
    """Return each plane at its (height, width), all under one brightness window."""
    image, axis = shown.image, shown.image.channel_axis
    data = image.data[None] if axis is None else np.moveaxis(image.data, axis, 0)
    if image.affine is not None and not image.is_colour:
        data = data[:1]  # Co-registered scans are read one at a time, not as a colour mix.
    values = [plane.orient(np.asarray(data[:, *plane.index])) for plane in planes]
    labels = [plane.orient(np.asarray(shown.labels[plane.index])) for plane in planes]
    if not (image.is_colour and data.dtype == np.uint8):
        low, high = _window(values, labels, joint=image.is_colour)
        values = [_apply_window(cut, low, high) for cut in values]

    panels = []
    for plane, size, channels, classes in zip(planes, sizes, values, labels, strict=True):
        memberships = plane.orient(np.asarray(shown.memberships[:, *plane.index]))
        doubt = to_bytes(1 - memberships.max(axis=0), most_uncertain(len(memberships)))
        smooth = len(planes) > 1
        photo = _resize(_mix(channels), size, smooth) if len(channels) > 1 else None
        if photo is None:
            gray = _resize(channels[0], size, smooth)
        else:
            gray = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
        maps = [_resize(to_bytes(u), size) for u in memberships] if heatmaps else []
        objects = shown.objects
        if objects is not None:
            objects = _resize_nearest(plane.orient(objects[plane.index]).astype(np.int32), size)
        classes = _resize_nearest(classes, size)
        panels.append(Panels(gray, photo, classes, _resize(doubt, size), maps, objects))
    return panels


def _window(values: list[Array], labels: list[Array], joint: bool) -> tuple[Array, Array]:
    """Return each channel's range over the labelled pixels, less a few outliers."""
    samples = []
    for cut, classes in zip(values, labels, strict=True):
        grid = sample_index(classes.shape, 1 << 13)
        grid = grid if np.count_nonzero(classes[grid]) > 256 else (slice(None), slice(None))
        samples.append(cut[:, *grid][:, classes[grid] > 0])
    ordered = np.sort(np.concatenate(samples, axis=1).astype(np.float64), axis=1)
    if not ordered.size:
        return np.zeros(len(ordered)), np.ones(len(ordered))
    clipped = int(_CLIPPED_SHARE * ordered.shape[1])
    low, high = ordered[:, clipped], ordered[:, -1 - clipped]
    if (high <= low).all():  # Sparse objects on a flat ground are the outliers.
        low, high = ordered[:, 0], np.max([np.nanmax(cut, axis=(1, 2)) for cut in values], axis=0)
    if joint:
        low, high = np.full_like(low, min(low.min(), 0)), np.full_like(high, high.max())
    return low, np.where(high > low, high, low + 1)


def _apply_window(cut: Array, low: Array, high: Array) -> Array:
    def scaled(values: Array, start: float, stop: float) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            shades = (values - start) * (255 / (stop - start))
        return np.fmin(np.fmax(shades, 0), 255).round().astype(np.uint8)  # NaN turns black.

    if cut.dtype == np.uint8:
        tables = [scaled(np.arange(256), *window) for window in zip(low, high, strict=True)]
        return np.stack([cv2.LUT(*pair) for pair in zip(cut, tables, strict=True)])
    return np.stack([scaled(*channel) for channel in zip(cut, low, high, strict=True)])


def _mix(channels: Array) -> Array:
    """Show two channels as green and magenta, and more in turn as red, green and blue."""
    if len(channels) == 2:
        return cv2.merge([channels[1], channels[0], channels[1]])
    return cv2.merge([channels[k::3].max(axis=0) for k in range(3)])


def _resize(values: Array, size: tuple[int, int], smooth: bool = False) -> Array:
    if values.shape[0] > size[0] or values.shape[1] > size[1]:
        return cv2.resize(values, size[::-1], interpolation=cv2.INTER_AREA)
    if smooth:
        return cv2.resize(values, size[::-1], interpolation=cv2.INTER_LINEAR)
    return _resize_nearest(values, size)


def _resize_nearest(values: Array, size: tuple[int, int]) -> Array:
    if values.shape[:2] == size:
        return values
    return cv2.resize(values, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
