"""A folder of slices as one volume."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import thread_map, use_workers
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, grid_shape, origin_of
from fuzzyseg.io.failures import explained
from fuzzyseg.io.formats import format_of
from fuzzyseg.io.sources import Source

_THREAD_BYTES = 1 << 20


@contextmanager
def open_stack(folder: Path, slices: Sequence[Source]) -> Iterator[Opened]:
    first = slices[0].peek()
    header = Header((len(slices), *first.shape), first.dtype, first.channels)
    yield Opened(header, partial(_load, slices, False), partial(_load, slices, True))


def _load(slices: Sequence[Source], as_stored: bool) -> Image:
    first = slices[0].read(as_stored=as_stored)
    if len(grid_shape(first)) != 2 or first.time_axis is not None:
        raise InputError(f"{slices[0].path} is already a stack, not a slice; leave out --stack")
    data = np.empty((len(slices), *first.data.shape), first.data.dtype)
    masks: dict[int, Array] = {}
    colour: dict[int, Array] = {}

    def place(index: int) -> None:
        image = _read_slice(slices[index], as_stored) if index else first
        # A colour slice without any colour in it is read as gray.
        mixed = image.data.ndim != first.data.ndim and (image.is_colour or first.is_colour)
        alike = (
            grid_shape(image) == grid_shape(first) if mixed else image.data.shape == data.shape[1:]
        )
        if not alike or image.data.dtype != data.dtype:
            raise InputError(
                f"{slices[index].path} is {_describe(image)} but {slices[0].path.name} is "
                f"{_describe(first)}; a stack's folder must hold only its slices"
            )
        if mixed and image.is_colour:
            colour[index] = image.data
        else:
            data[index] = image.data[..., None] if mixed else image.data
        if image.mask is not None:
            masks[index] = image.mask

    # Small uncompressed slices are mostly Python's work, which threads would only slow.
    is_light = data[0].nbytes <= slices[0].path.stat().st_size < _THREAD_BYTES
    with use_workers(1 if is_light else None):
        thread_map(place, range(len(slices)))
    if colour:
        data = np.repeat(data[..., None], 3, axis=-1)
        for index, samples in colour.items():
            data[index] = samples
    mask = np.ones(data.shape[:3], bool) if masks else None
    if mask is not None:
        mask[list(masks)] = list(masks.values())
    origin = origin_of(first)
    return Image(
        data,
        mask,
        channel_axis=3 if data.ndim == 4 else None,
        is_colour=first.is_colour or bool(colour),
        is_calibrated=first.is_calibrated,
        origin=origin
        if origin.family == "tiff"
        else replace(origin, family="picture", header=None),
    )


def _read_slice(source: Source, as_stored: bool) -> Image:
    with explained(source.path):
        if format_of(source.path).name == "TIFF":
            from fuzzyseg.io.tiff import read_plain_slice

            if (plane := read_plain_slice(source.path)) is not None:
                return Image(plane)
    return source.read(as_stored=as_stored)


def _describe(image: Image) -> str:
    return f"{' × '.join(map(str, image.data.shape))} {image.data.dtype}"
