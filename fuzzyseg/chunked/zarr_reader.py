"""A Zarr array, or the full resolution of an OME-Zarr image, as a lazy image."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import ngff_zarr
import numpy as np
import zarr

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box
from fuzzyseg.chunked.store import from_boxes, pieces
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Origin
from fuzzyseg.io.failures import explained
from fuzzyseg.io.units import in_one_unit


class Placement(NamedTuple):
    """The steps, corner and units of an OME-Zarr image by axis name, which results inherit."""

    scale: dict[str, float]
    translation: dict[str, float]
    units: dict[str, str | None]


def read_zarr(path: Path) -> Image:
    """Return the image with its axes in the order T, Z, Y, X, channel, less those of length 1."""
    node = zarr.open(path.absolute(), mode="r")
    if isinstance(node, zarr.Group):
        attributes: Any = node.attrs.get("ome", node.attrs)
        if "multiscales" in attributes:
            return _read_ome(path, node)
        names = sorted(name for name in node if name != "OME")
        if len(names) != 1:
            example = f"; name one, such as {path / names[0]}" if names else ""
            raise InputError(f"{path} holds {len(names)} arrays or images, not one{example}")
        return read_zarr(path / names[0])
    return unnamed_axes(_lazy(path, node), Origin("zarr"))


def unnamed_axes(data: Any, origin: Origin) -> Image:
    """Return an image whose axes are judged as those of an array given to `segment` are."""
    has_channels = data.ndim > 2 and data.shape[-1] in (3, 4)
    axis = data.ndim - 1 if has_channels else None
    return Image(data, None, axis, origin=origin, has_named_axes=False)


def _read_ome(path: Path, group: zarr.Group) -> Image:
    multiscales = ngff_zarr.from_ome_zarr(path.absolute())
    finest, metadata = multiscales.images[0], multiscales.metadata
    dims = [name.lower() for name in finest.dims]
    if not {"y", "x"} <= set(dims) <= set("tczyx"):
        raise InputError(f"{path} has the axes {', '.join(dims)}; name them t, c, z, y and x")
    data = _lazy(path, group[metadata.datasets[0].path])
    kept = [n for n in "tzyxc" if n in "yx" or (n in dims and data.shape[dims.index(n)] > 1)]
    dropped = [name for name in dims if name not in kept]
    data = data.transpose([dims.index(name) for name in dropped + kept])[(0,) * len(dropped)]
    scale, translation, units = map(_by_axis, (finest.scale, finest.translation, finest.axes_units))
    space = [name for name in kept if name in "zyx"]
    steps = tuple(float(scale.get(name, 1)) for name in space)
    spacing, unit = in_one_unit(steps, [units.get(name) for name in space])
    if spacing is None and len(set(steps)) > 1 and min(steps) > 0:
        spacing = steps
    names = tuple(name or "" for name in finest.channel_names or ())
    return Image(
        data,
        channel_axis=data.ndim - 1 if "c" in kept else None,
        time_axis=0 if "t" in kept else None,
        spacing=spacing,
        unit=unit,
        origin=Origin("zarr", Placement(scale, translation, units), names),
    )


def _by_axis(values: Any) -> dict[str, Any]:
    return {name.lower(): value for name, value in (values or {}).items()}


def _lazy(path: Path, array: Any) -> da.Array:
    if array.dtype.kind not in "buif" or array.ndim < 2 or not array.size:
        raise InputError(
            f"{path} holds {array.dtype} values of shape {array.shape}, which is not an image; "
            "save a 2-D or 3-D array of real numbers"
        )
    grid = pieces(array.shape, array.chunks, array.dtype.itemsize)
    return from_boxes(partial(_read_box, path, array), grid, array.dtype.newbyteorder("="))


def _read_box(path: Path, array: Any, box: Box) -> Array:
    with explained(path):
        return np.asarray(array[box], array.dtype.newbyteorder("="))
