"""FreeSurfer's MGH and MGZ. Images keep the file's order: X, Y, Z, T."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from nibabel.freesurfer.mghformat import MGHHeader, MGHImage, header_dtype

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin
from fuzzyseg.io.nifti import open_stream, placed, read_voxels, trimmed, write_gzipped


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    # Only the leading part: the footer lies behind the voxels, and holds command lines.
    with open_stream(path) as stream:
        header = MGHHeader(stream.read(header_dtype.itemsize))
    shape = header.get_data_shape()
    if len(trimmed(shape[:3])) < 2:
        raise InputError(f"{path} of shape {trimmed(shape)} is surface data, not an image")

    def load() -> Image:
        voxels = read_voxels(path, header, header.get_data_offset())
        image = Image(voxels.reshape(trimmed(shape), order="F"))
        affine = header.get_affine().astype(float)
        return replace(placed(image, shape, affine), origin=Origin("mgh", header))

    yield Opened(Header(trimmed(shape), header.get_data_dtype()), load)


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    header = image.origin.header.copy()
    shape = header.get_data_shape()[: 3 if image.time_axis is None else 4]
    if array.dtype not in (np.uint8, np.int16, np.float32):  # Older releases know no other types.
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    header.set_data_dtype(array.dtype)
    write_gzipped(path, MGHImage(array.reshape(shape, order="F"), header.get_affine(), header))
