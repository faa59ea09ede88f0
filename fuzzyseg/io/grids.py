"""Check that two images lie on one grid, and bring one into the other's axis order."""

from __future__ import annotations

from itertools import product

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import grid_shape, origin_of
from fuzzyseg.io.units import MILLIMETRES

# DICOM's and ITK's x and y point the other way. The matrix is its own inverse.
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_TOLERANCE_VOXELS = 0.1
_X_FIRST = ("nifti", "mgh")


def reverse_axes(affine: Array, ndim: int) -> Array:
    """Return the affine of the transposed array: ZYX for XYZ, or YX for XY."""
    return affine[:, [*range(ndim - 1, -1, -1), *range(ndim, 4)]]


def zyx_affine(steps: Array, start: Array, ndim: int) -> Array:
    """Return the affine of a ZYX or YX array, from the steps along x, y and maybe z as rows."""
    affine = np.eye(4)
    affine[: steps.shape[1], : len(steps)] = steps.T
    affine[: len(start), 3] = start
    if len(steps) == 2:
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / np.linalg.norm(normal)
    return reverse_axes(affine, ndim)


def onto_grid(array: Array, own: Image, like: Image) -> Array:
    """Return one channel of `own` in the axis order of `like`, or refuse if their grids differ."""
    if own.time_axis is not None and like.time_axis is None and array.ndim > len(grid_shape(like)):
        raise InputError(f"{_name(own)} is a time series but {_name(like)} is not; use one frame")
    if own.time_axis is not None and like.time_axis is not None:
        frames = [_frame_onto_grid(one, own, like) for one in np.moveaxis(array, own.time_axis, 0)]
        return np.stack(frames, axis=like.time_axis)
    # A stack that does not name its axes may hold the frames of a time series.
    if like.time_axis == 0 and array.shape == (len(like.data), *grid_shape(like)):
        return array
    return _frame_onto_grid(array, own, like)


def _frame_onto_grid(array: Array, own: Image, like: Image) -> Array:
    shape = grid_shape(like)
    found: Array | None
    if own.affine is None or like.affine is None:
        families = {origin_of(own).family, origin_of(like).family}
        # Without geometry, go by each format's convention: NIfTI alone lists x first.
        if len({family in _X_FIRST for family in families}) == 2 and not families & {
            "npy",
            "array",
        }:
            found = array.T if array.T.shape == shape else None
        else:
            found = array if array.shape == shape and _same_spacing(own, like) else None
    else:
        found = _reoriented(array, own.affine, shape, like.affine)
        if found is None and (slices := origin_of(like).slices):
            # A mask may have been drawn on the orthogonal copy of a tilted series.
            found = _reoriented(array, own.affine, *slices.orthogonal_grid())
            found = None if found is None else slices.restored(found)
    if found is None:
        raise InputError(
            f"{_name(own)} is on another grid than {_name(like)}: {_describe(own)} against "
            f"{_describe(like)}; resample it to that grid"
        )
    return found


def _reoriented(array: Array, affine: Array, shape: tuple[int, ...], target: Array) -> Array | None:
    """Permute and flip `array` to fit the target grid, or return None if that cannot be done."""
    array = array.reshape(array.shape + (1,) * (3 - array.ndim))
    padded = shape + (1,) * (3 - len(shape))
    to_own = (np.linalg.pinv(affine) @ target)[:3]
    order = np.abs(to_own[:, :3]).argmax(axis=0)
    if sorted(order) != [0, 1, 2] or tuple(array.shape[axis] for axis in order) != padded:
        return None
    flipped = to_own[order, range(3)] < 0
    corners = np.array([(*corner, 1) for corner in product(*((0, size - 1) for size in padded))])
    expected = np.where(flipped, np.subtract(padded, 1) - corners[:, :3], corners[:, :3])
    if np.abs((corners @ to_own.T)[:, order] - expected).max() > _TOLERANCE_VOXELS:
        return None
    return np.flip(array.transpose(order), tuple(np.flatnonzero(flipped))).reshape(shape)


def _same_spacing(one: Image, other: Image) -> bool:
    steps = [
        np.multiply(image.spacing, MILLIMETRES[image.unit])
        for image in (one, other)
        if image.spacing and image.unit in MILLIMETRES
    ]
    return len(steps) < 2 or np.allclose(steps[0], steps[1], rtol=0.01, atol=0)


def _name(image: Image) -> str:
    return str(image.paths[0]) if image.paths else "the image"


def _describe(image: Image) -> str:
    text = " × ".join(map(str, grid_shape(image)))
    if image.spacing:
        steps = " × ".join(f"{step:.4g}" for step in image.spacing)
        text += f" at {steps} {image.unit or 'units'}"
    if image.affine is not None:
        axes = image.affine[:3, : len(grid_shape(image))].T
        codes = "".join(("RAS", "LPI")[int(a[i] < 0)][i] for a in axes for i in [abs(a).argmax()])
        start = ", ".join(f"{value:.5g}" for value in image.affine[:3, 3])
        text += f", {codes} from ({start})"
    return text
