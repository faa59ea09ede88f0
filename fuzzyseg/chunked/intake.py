"""From an image whose data is a Dask array to chunked scenes."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, extent
from fuzzyseg.chunked.mask import PackedMask
from fuzzyseg.chunked.scene import ChunkedPixels, ChunkedScene
from fuzzyseg.chunked.store import Store, StoredArray, as_lazy
from fuzzyseg.errors import InputError
from fuzzyseg.image import masking
from fuzzyseg.image.container import Image, frame_axis
from fuzzyseg.image.remote import recast
from fuzzyseg.image.scene import Scene


def as_scenes(image: Image, mask: Any) -> tuple[list[Scene], list[str]]:
    """Do what `image.masking.as_scenes` does, with a pass over the data for each kind of mask."""
    if math.isnan(image.data.size):
        raise InputError("the Dask array's shape is unknown; call compute_chunk_sizes() first")
    settle = partial(_settle, frame_axis(image))
    scenes, notes = masking.split_scenes(image, mask, None, _outside_fill, settle)
    return [
        recast(ChunkedScene, scene, pixels=_pixels(image, scene.pixels, time))
        for time, scene in enumerate(scenes)
    ], notes


def _pixels(image: Image, frame: Any, time: int) -> ChunkedPixels:
    if not isinstance(image.data, StoredArray):
        return ChunkedPixels(frame)
    axes = (image.channel_axis, image.time_axis)
    return ChunkedPixels(frame, read_box=partial(_read_frame, image.data.store_on_disk, axes, time))


def _read_frame(store: Store, axes: tuple[int | None, int | None], time: int, box: Box) -> Array:
    """Return a box of one frame as (channels, *spatial)."""
    shape = store.grid.shape
    channel, frame = (None if axis is None else axis % len(shape) for axis in axes)
    sides = iter(box)
    fixed = {channel: slice(0, shape[channel or 0]), frame: slice(time, time + 1)}
    values = store.read(tuple(fixed.get(axis) or next(sides) for axis in range(len(shape))))
    values = values if channel is None else np.moveaxis(values, channel, 0)
    return values.reshape(-1, *extent(box))


def _settle(time_axis: int | None, kept: Any) -> PackedMask:
    if isinstance(kept, PackedMask):
        return kept
    kept = as_lazy(kept)
    return PackedMask.of(kept if time_axis is None else kept.rechunk({time_axis: 1}))


def _outside_fill(volumes: da.Array, time_axis: int | None) -> PackedMask | None:
    from fuzzyseg.chunked.fill import outside_fill

    kept = [outside_fill(volume) for volume in volumes]
    grid = next((frame.grid for frame in kept if frame), None)
    if time_axis is None or grid is None:
        return kept[0]
    everything = PackedMask.build(grid, lambda index: np.ones(extent(grid.box(index)), bool))
    return PackedMask.stacked([frame or everything for frame in kept], time_axis)
