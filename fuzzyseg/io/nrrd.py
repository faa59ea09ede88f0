"""NRRD. Images come out in the order T, Z, Y, X, channel."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin
from fuzzyseg.io.grids import LPS_TO_RAS, zyx_affine
from fuzzyseg.io.samples import from_picture
from fuzzyseg.io.units import MILLIMETRES, in_one_unit

_SPATIAL_KINDS = ("domain", "space", "???", "none")
_TO_RAS = {
    ("ras", "right-anterior-superior"): np.eye(4),
    ("las", "left-anterior-superior"): np.diag([-1.0, 1, 1, 1]),
}
# All that results inherit, for the whole grid and for each axis.
_GRID_FIELDS = ("space", "space dimension", "space origin", "space units")
_AXIS_FIELDS = ("space directions", "spacings", "units", "kinds", "centerings")


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        sizes = [int(size) for size in header["sizes"]]
        space, time, channel = _axis_roles(path, header)
        order = [*time, *space[::-1], *channel]
        # A single slice or channel is no axis.
        kept = [axis for axis in order if sizes[axis] > 1 or axis in space[:2]]
        shape = tuple(sizes[axis] for axis in kept)
        channels = sizes[channel[0]] if channel else 1

        def load() -> Image:
            data = nrrd.read_data(header, file, str(path)).transpose(order).reshape(shape)
            if channels > 1 and header.get("kinds", "")[channel[0] :][:1] in (
                ["RGB-color"],
                ["RGBA-color"],
            ):
                image = from_picture(data, has_samples=True)
            else:
                image = Image(data, channel_axis=data.ndim - 1 if channels > 1 else None)
            written = sorted([*space, *time])
            inherited = {name: header[name] for name in _GRID_FIELDS if name in header} | {
                name: [header[name][axis] for axis in written]
                for name in (*_AXIS_FIELDS, "sizes")
                if name in header
            }
            back = [[*time, *space[::-1]].index(axis) for axis in written]
            return replace(
                _placed(image, header, space, sum(axis in kept for axis in space)),
                time_axis=0 if time and time[0] in kept else None,
                origin=Origin("nrrd", (inherited, back)),
            )

        yield Opened(Header(shape, _determine_datatype(header), channels), load)


def _axis_roles(path: Path, header: dict[str, Any]) -> tuple[list[int], list[int], list[int]]:
    """Return the file's spatial axes, fastest first, and its time and channel axis if any."""
    count = len(header["sizes"])
    kinds = header.get("kinds", ["domain"] * count)
    directions = header.get("space directions", np.zeros((count, 1)))
    space = [
        axis
        for axis in range(count)
        if kinds[axis] in _SPATIAL_KINDS and np.isfinite(directions[axis]).all()
    ][:3]
    others = [axis for axis in range(count) if axis not in space]
    time = [axis for axis in others if kinds[axis] in ("time", "domain", "space") and axis > 1]
    channel = [axis for axis in others if axis not in time]
    if len(space) < 2 or len(time) > 1 or len(channel) > 1:
        raise InputError(
            f"{path} has axes of the kinds {', '.join(kinds)}; save a 2-D or 3-D image"
        )
    return space, time, channel


def _placed(image: Image, header: dict[str, Any], space: list[int], ndim: int) -> Image:
    if "space directions" not in header:
        steps = header.get("spacings", [None] * len(header["sizes"]))
        units = header.get("units", [""] * len(steps))
        axes = space[:ndim][::-1]
        spacing, unit = in_one_unit([steps[i] for i in axes], [units[i] or "mm" for i in axes])
        return replace(image, spacing=spacing, unit=unit)
    directions = np.array([header["space directions"][axis][:3] for axis in space])
    stated = header.get("space units", [""])[0] or "mm"
    spacing, unit = in_one_unit(np.linalg.norm(directions, axis=1)[:ndim][::-1], [stated] * ndim)
    if unit is None:
        return image
    name = header.get("space", "").lower().removesuffix("-time").removesuffix("t")
    to_ras = next((flip for names, flip in _TO_RAS.items() if name in names), LPS_TO_RAS)
    start = np.nan_to_num(header.get("space origin", np.zeros(3))[:3])
    affine = to_ras @ zyx_affine(directions * MILLIMETRES[unit], start * MILLIMETRES[unit], ndim)
    return replace(image, spacing=spacing, unit=unit, affine=affine)


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    inherited, back = image.origin.header
    shape = [inherited["sizes"][back.index(axis)] for axis in range(len(back))]
    buffer = io.BytesIO()
    nrrd.write(buffer, array.reshape(shape).transpose(back), dict(inherited), compression_level=1)
    head, _, body = buffer.getvalue().partition(b"\n\n")
    # pynrrd's comments hold the time, and a rerun must give the same bytes.
    path.write_bytes(re.sub(rb"\n#[^\n]*", b"", head) + b"\n\n" + body)
