"""Combine files into channels, and choose among channels."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import reduce

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import origin_of
from fuzzyseg.io.formats import split_name
from fuzzyseg.io.grids import onto_grid


def channel_names(image: Image) -> tuple[str, ...]:
    """Return one name per channel: the file's own, or else its number."""
    count = len(_planes(image))
    if image.is_colour and count == 3:
        return ("red", "green", "blue")
    names = origin_of(image).channel_names
    names = names if len(names) == count else ("",) * count
    return tuple(name or str(number) for number, name in enumerate(names, start=1))


def combine_channels(images: Sequence[Image]) -> Image:
    """Return co-registered images as the channels of one, on the grid of the first."""
    first = images[0]
    planes, masks, names = [], [], []
    for image in images:
        own = [onto_grid(plane, image, first) for plane in _planes(image)]
        if own[0].shape != _planes(first)[0].shape:
            raise InputError(
                f"{image.paths[0]} and {first.paths[0]} differ in their number of frames; "
                "channels need the same"
            )
        planes += own
        stem = split_name(image.paths[0])[0]
        names += [f"{stem} {name}" for name in channel_names(image)] if len(own) > 1 else [stem]
        if image.mask is not None:
            masks.append(onto_grid(image.mask, image, first))
    return replace(
        _with_channels(first, planes, names),
        mask=reduce(np.logical_and, masks) if masks else None,
        is_calibrated=all(image.is_calibrated for image in images),
        paths=tuple(path for image in images for path in image.paths),
        notes=tuple(dict.fromkeys(note for image in images for note in image.notes)),
    )


def choose_channels(image: Image, channels: Sequence[int | str]) -> Image:
    """Keep the channels with these names or numbers, counted from 1."""
    has_only_frames = image.channel_axis is None and image.time_axis is not None
    if has_only_frames and origin_of(image).family in ("nifti", "mgh"):
        # Multi-contrast volumes are often saved along the axis meant for time.
        image = replace(image, channel_axis=image.time_axis, time_axis=None, notes=())
    planes, names = _planes(image), channel_names(image)
    index_of = {name.casefold(): index for index, name in enumerate(names)}
    index_of |= {str(index + 1): index for index in range(len(names))}
    wanted = [channels] if isinstance(channels, int | str) else channels
    chosen = [index_of.get(str(channel).strip().casefold(), -1) for channel in wanted]
    if not chosen or -1 in chosen:
        missing = wanted[chosen.index(-1)] if chosen else "chosen"
        listed = ", ".join(
            name if name == str(number) else f"{number} ({name})"
            for number, name in enumerate(names, start=1)
        )
        raise InputError(f"{image.paths[0]} has no channel {missing}; choose from {listed}")
    if chosen == list(range(len(planes))):
        return image
    return _with_channels(image, [planes[i] for i in chosen], [names[i] for i in chosen])


def _planes(image: Image) -> list[Array]:
    if image.channel_axis is None:
        return [image.data]
    return list(np.moveaxis(image.data, image.channel_axis, 0))


def _with_channels(image: Image, planes: Sequence[Array], names: Sequence[str]) -> Image:
    if len(planes) == 1:
        data = copy(planes[0])
    elif isinstance(planes[0], np.ndarray) and planes[0].flags.f_contiguous:
        # Each plane keeps its memory order: no slow transposition.
        data = np.stack([plane.T for plane in planes]).T
    else:
        data = np.moveaxis(np.stack(planes), 0, -1)
    return replace(
        image,
        data=data,
        channel_axis=data.ndim - 1 if len(planes) > 1 else None,
        is_colour=False,
        has_named_axes=True,
        origin=replace(origin_of(image), channel_names=tuple(names)),
    )
