"""NIfTI-1, NIfTI-2 and Analyze. Images keep the file's order: X, Y, Z, T, channel."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import imagecodecs
import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin, grid_axes, origin_of
from fuzzyseg.io.failures import damaged
from fuzzyseg.io.formats import companions, split_name
from fuzzyseg.io.grids import LPS_TO_RAS, reverse_axes
from fuzzyseg.io.samples import from_picture, rescaled, rescaled_dtype
from fuzzyseg.io.units import MILLIMETRES

# All that results inherit. Descriptions, names and extensions may identify a patient.
_GEOMETRY = (
    "pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z",
    "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z",
)  # fmt: skip
_PIECE_BYTES = 1 << 20
_UNITS = {1: "m", 3: "um"}
_FRAMES_NOTE = (
    "Read the fourth axis as {} time points. If they are contrasts, list them with --channels."
)


def open_stream(path: Path) -> BufferedIOBase:
    """Open a file that may be gzipped, whatever its name says."""
    with path.open("rb") as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_gzipped else path.open("rb")


def read_voxels(path: Path, header: Any, offset: int) -> Array:
    """Read in pieces. nibabel would first fill all the memory that a cut file's header claims."""
    voxels = np.empty(header.get_data_shape()[::-1], header.get_data_dtype())
    flat = voxels.reshape(-1).view(np.uint8)
    with open_stream(path) as stream:
        stream.seek(offset)
        for start in range(0, flat.size, _PIECE_BYTES):
            piece = flat[start : start + _PIECE_BYTES]
            if stream.readinto(piece.data) < piece.size:
                raise damaged(path, "it holds fewer voxels than its header says")
        stream.read(_PIECE_BYTES)  # gzip compares its checksum only at the end.
    return voxels.T


def write_gzipped(path: Path, volume: Any) -> None:
    path.write_bytes(imagecodecs.gzip_encode(volume.to_bytes(), level=1))


def trimmed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return an X, Y, Z, T, channel shape without its axes of length 1."""
    return tuple(int(size) for size in shape if size != 1)


def placed(image: Image, shape: tuple[int, ...], affine: Array, unit: str = "mm") -> Image:
    """Name the axes of an image of the file's trimmed `shape`, and attach the file's affine."""
    shape = (*shape, 1, 1, 1)
    spatial = [axis for axis in range(3) if shape[axis] > 1]
    affine = affine[:, [*spatial, *(axis for axis in range(4) if axis not in spatial)]]
    steps = np.linalg.norm(affine[:3, : len(spatial)], axis=0)
    is_valid = np.isfinite(affine).all() and steps.all()
    return replace(
        image,
        time_axis=len(spatial) if shape[3] > 1 else None,
        spacing=tuple(float(f"{step:.7g}") for step in steps) if is_valid else None,
        unit=unit if is_valid else None,
        affine=np.diag([*[MILLIMETRES[unit]] * 3, 1]) @ affine if is_valid else None,
        notes=(_FRAMES_NOTE.format(shape[3]),) if shape[3] > 1 else (),
    )


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    header_path = data_path = path
    if (suffix := split_name(path)[1][:4]) in (".hdr", ".img"):
        if not (others := companions(path)):
            raise InputError(f"{path} is half of an .hdr and .img pair; put the other beside it")
        header_path, data_path = (path, others[0]) if suffix == ".hdr" else (others[0], path)
    header = _read_header(header_path)
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    if len(trimmed(shape[:3])) < 2 or trimmed(shape[5:]):
        raise InputError(f"{path} of shape {shape} is surface data or a table, not an image")
    slope, intercept = header.get_slope_inter()
    scaling = (slope or 1.0, intercept or 0.0)

    def load() -> Image:
        least = header.single_vox_offset if header_path == data_path else 0
        offset = max(header.get_data_offset(), least)
        voxels = read_voxels(data_path, header, offset).reshape(trimmed(shape), order="F")
        if dtype.names:
            image = from_picture(structured_to_unstructured(voxels), has_samples=True)
        else:
            channel_axis = voxels.ndim - 1 if trimmed(shape[4:]) else None
            image = Image(rescaled(voxels, *scaling), channel_axis=channel_axis)
        geometry = _geometry_of(header)
        unit = _UNITS.get(int(geometry["xyzt_units"]) & 7, "mm")
        image = placed(image, shape, geometry.get_best_affine(), unit)
        is_oriented = geometry["qform_code"] or geometry["sform_code"]
        affine = image.affine if is_oriented else None
        return replace(image, affine=affine, origin=Origin("nifti", geometry))

    if dtype.names:
        found = Header((*trimmed(shape), len(dtype.names)), dtype[0], len(dtype.names))
    else:
        final = dtype if scaling == (1, 0) else rescaled_dtype(dtype)
        found = Header(trimmed(shape), final, (*trimmed(shape[4:]), 1)[0])
    yield Opened(found, load)


def _read_header(path: Path) -> Any:
    with open_stream(path) as stream:
        start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header, nibabel.Spm2AnalyzeHeader):
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr])
    raise InputError(f"{path} is not an image: it has no whole NIfTI header; export it again")


def _geometry_of(header: Any) -> Any:
    """Return a new header that holds only the shape and the geometry."""
    is_second = isinstance(header, nibabel.Nifti2Header)
    geometry = nibabel.Nifti2Header() if is_second else nibabel.Nifti1Header()
    geometry.set_data_shape(header.get_data_shape())
    # Analyze states its voxel size, but no orientation that programs agree on.
    for field in _GEOMETRY if isinstance(header, nibabel.Nifti1Header) else ("pixdim",):
        geometry[field] = header[field]
    return geometry


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    """Write a .nii.gz. A NIfTI input's qform and sform are copied as they are."""
    origin = origin_of(image)
    has_channels = array.ndim > len(grid_axes(image)) + (image.time_axis is not None)
    channels = array.shape[-1] if has_channels else 1
    if origin.family == "nifti":
        header = origin.header.copy()
        shape = header.get_data_shape()[:4]
        if image.time_axis is None and trimmed(shape[3:]):  # They were read as channels.
            shape = shape[:3]
        shape = (*(*shape, 1, 1)[:4], channels) if has_channels else shape
        voxels = array.reshape(shape, order="F")
    else:
        header, voxels = _new_header(image), _x_first(array, image, has_channels)
    steps = header["pixdim"].copy()
    header.set_data_shape(voxels.shape)
    header["pixdim"] = steps
    header.set_data_dtype(voxels.dtype)
    header.set_intent("vector" if has_channels else "none" if colours is None else "label")
    kind = nibabel.Nifti2Image if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    write_gzipped(path, kind(voxels, None, header))


def _x_first(array: Array, image: Image, has_channels: bool) -> Array:
    array = array if has_channels else array[..., None]
    array = array[None] if image.time_axis is None else np.moveaxis(array, image.time_axis, 0)
    array = array if array.ndim == 5 else array[:, None]
    array = array.transpose(3, 2, 1, 0, 4)
    if has_channels:
        return array
    return array[..., 0, 0] if image.time_axis is None else array[..., 0]


def _new_header(image: Image) -> Any:
    ndim = len(grid_axes(image))
    if image.affine is None:
        affine = LPS_TO_RAS @ np.diag([*(image.spacing or ())[::-1], 1, 1, 1, 1][:4])
    else:
        affine = reverse_axes(image.affine, ndim)
    header = nibabel.Nifti1Header()
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    header.set_xyzt_units("mm" if image.spacing else "unknown")
    return header
