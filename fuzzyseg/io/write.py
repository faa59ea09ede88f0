"""Write a map in its image's format family, on its grid."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import grid_axes, origin_of
from fuzzyseg.io.formats import format_by_name, module_of

Kind = Literal["labels", "values", "source"]

_OWN_SUFFIXES = {
    "mgh": ".mgz",
    "mha": ".mha",
    "nifti": ".nii.gz",
    "npy": ".npy",
    "nrrd": ".nrrd",
    "tiff": ".tif",
    "zarr": ".ome.zarr",
}


def suffix_for(image: Image, kind: Kind) -> str:
    """Return the extension, with its dot, under which `write_map` keeps the image's geometry."""
    family = origin_of(image).family
    is_volume = len(grid_axes(image)) == 3
    if kind == "source" and image.channel_axis is not None and family in ("mgh", "mha", "nrrd"):
        return ".nii.gz"
    if family in _OWN_SUFFIXES:
        return _OWN_SUFFIXES[family]
    if is_volume and (family == "dicom" or image.affine is not None):
        return ".nii.gz"
    return ".png" if kind == "labels" and not is_volume and image.time_axis is None else ".tif"


def is_resampled(image: Image) -> bool:
    """Tell whether maps go on another grid than the input's, so that the source must go too."""
    return origin_of(image).slices is not None


def on_output_grid(array: Array, image: Image, outside: float = 0) -> tuple[Array, Image]:
    """Return a map as it is written, and the image with that grid's spacing and affine."""
    slices = origin_of(image).slices
    return slices.resampled(array, image, outside) if slices else (array, image)


def write_map(
    path: Path, array: Array, image: Image, kind: Kind, colours: Array | None = None
) -> None:
    """Write `array` straight to `path`, whose name ends in `suffix_for(image, kind)`.

    Parameters
    ----------
    array
        For "labels" (integers) and "values" (floats), it has the axes of `image.data` less the
        channel axis. For "source" it is `image.data`.
    colours
        uint8 RGB rows for labels 1, 2, ..., used by formats that keep a look-up table.
    """
    known = format_by_name(path)
    if known is None:
        raise ValueError(f"{path} does not end in {suffix_for(image, kind)}")
    if kind == "values":
        array = array.astype(np.float32, copy=False)
    elif array.dtype == bool:
        array = array.view(np.uint8)
    elif kind == "labels" and array.dtype not in (np.uint8, np.uint16):
        array = array.astype(np.min_scalar_type(int(array.max())))
    if is_resampled(image):
        array, image = on_output_grid(array, image, array.min() if kind == "source" else 0)
    if kind == "source" and image.channel_axis is not None and known.module != "npy":
        array = np.moveaxis(array, image.channel_axis, -1)
    module_of(known).write(path, array, image, colours)
