"""Read masks and label images onto an image's grid."""

from __future__ import annotations

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.formats import format_of
from fuzzyseg.io.grids import onto_grid
from fuzzyseg.io.reading import PathLike, one_source
from fuzzyseg.io.sources import Source

_MAX_COLOURS = 255


def read_mask(path: PathLike, like: Image) -> Array:
    """Return True where the file is neither zero, NaN nor transparent, on the grid of `like`."""
    source = one_source(path, stack=True)
    return mask_in(source.read(as_stored=True), source, like)


def mask_in(image: Image, source: Source, like: Image) -> Array:
    """Do `read_mask` for what was read from `source`, which may be a lazy array."""
    values = image.data
    if _is_jpeg(source):  # Compression leaves faint ripples around every edge.
        inside = values > values.max() // 2
    else:
        inside = np.abs(values) > 0 if values.dtype.kind == "f" else values != 0
    if image.channel_axis is not None:
        inside = inside.any(axis=image.channel_axis)
    if image.mask is not None:
        # Paint on a transparent layer marks the region even if it is black.
        inside = inside & image.mask if (inside & image.mask).any() else image.mask
    inside = onto_grid(inside, image, like)
    if not inside.any():
        raise InputError(f"the mask {source.path} is empty: every pixel is zero; check the file")
    return inside


def read_labels(path: PathLike, like: Image | None = None) -> Array:
    """Return a label image as integers, on the grid of `like` if that is given.

    Transparent pixels and NaN are 0. Colours are numbered from dark to bright, and black is 0.
    """
    source = one_source(path, stack=True)
    image = source.read(as_stored=True)
    labels = _number_colours(source, image) if image.channel_axis is not None else image.data
    if labels.dtype.kind == "f":
        values = np.nan_to_num(labels, posinf=0, neginf=0)
        labels = np.rint(values).astype(np.int32)
        # Scaled NIfTI files hold whole numbers only approximately.
        if np.abs(values - labels).max() > 0.01:
            raise InputError(f"{source.path} holds fractions, not labels; give a label image")
    labels = labels.view(np.uint8) if labels.dtype == bool else labels
    if image.mask is not None:
        labels = labels * image.mask
    return labels if like is None else onto_grid(labels, image, like)


def _is_jpeg(source: Source) -> bool:
    return format_of(source.files[0]).name == "JPEG"


def _number_colours(source: Source, image: Image) -> Array:
    if image.data.shape[-1] == 3 and image.data.dtype in (np.uint8, np.uint16):
        red, green, blue = np.moveaxis(image.data, -1, 0).astype(np.int64)
        # Brightness leads the key, and with red and green it tells any two colours apart.
        keys = (2 * red + 7 * green + blue) << 32 | red << 16 | green
        if image.mask is not None:
            keys *= image.mask
        colours = np.union1d(keys, [0])
        if len(colours) - 1 <= _MAX_COLOURS:
            return np.searchsorted(colours, keys).astype(np.uint8)
    raise InputError(
        f"{source.path} has too many colours or channels for a label image; "
        "save the labels as whole numbers in a lossless format such as PNG"
    )
