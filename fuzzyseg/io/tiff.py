"""TIFF, with ImageJ and OME stacks. Images come out in the order T, Z, Y, X, channel."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import worker_count
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin, grid_axes, origin_of
from fuzzyseg.io.failures import damaged, logged_messages
from fuzzyseg.io.samples import (
    EXIF_ORIENTATION,
    from_picture,
    is_gray_palette,
    mask_or_none,
    upright,
    upright_shape,
)
from fuzzyseg.io.tiff_metadata import Metadata, read_metadata
from fuzzyseg.io.units import in_one_unit

# tifffile only logs these, and carries on with fewer pages or with zeros.
_LOST_DATA = re.compile(
    r"invalid page offset|invalid offset|corrupted|failed to read|missing|failed to reshape"
)
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED)


class TiffHeader(NamedTuple):
    """What results inherit beyond `Image.spacing`."""

    metadata: Metadata = Metadata()
    geo_tags: tuple[tuple[Any, ...], ...] = ()


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with TiffFile(path) as tiff:
        chosen = _main_series(path, tiff)
        first = tiff.series[chosen[0]]
        page = first.keyframe
        stored_shape = (len(chosen), *first.shape)
        order, sizes = _arrange(path, "I" + first.axes, stored_shape)
        orientation = page.tags.valueof(EXIF_ORIENTATION) if next(iter(sizes)) == "Y" else None
        # In ImageJ a palette is only a way to display the measured values.
        has_palette = page.photometric == PHOTOMETRIC.PALETTE and not tiff.is_imagej

        def load(as_stored: bool = False) -> Image:
            parts = [tiff.asarray(series=index, maxworkers=worker_count()) for index in chosen]
            _check_complete(path)
            stored = (parts[0] if len(parts) == 1 else np.stack(parts)).reshape(stored_shape)
            samples = upright(stored.transpose(order).reshape(*sizes.values()), orientation)
            if has_palette and "C" not in sizes:
                image = _through_palette(samples, page, as_stored)
            else:
                image = _interpret(path, samples, page, "C" in sizes, as_stored)
            metadata = read_metadata(tiff, page, chosen[0])
            if orientation in (5, 6, 7, 8):
                metadata = metadata._replace(steps=tuple(metadata.steps[i] for i in (0, 2, 1)))
            return _placed(image, "".join(sizes), metadata, page)

        shape, channels = tuple(sizes.values()), sizes.get("C", 1)
        if has_palette and "C" not in sizes:
            shape, channels = (*shape, 3), 3
        header = Header(upright_shape(shape, orientation), first.dtype, channels)
        yield Opened(header, load, lambda: load(as_stored=True))


def _check_complete(path: Path) -> None:
    for message in logged_messages():
        if _LOST_DATA.search(message) and "TiffTag" not in message:
            raise damaged(path, "some of its pages or companion files are missing")


def _main_series(path: Path, tiff: TiffFile) -> list[int]:
    """Return the series that make up the image, leaving out thumbnails and slide labels."""
    series = tiff.series
    _check_complete(path)
    if not series:
        raise damaged(path, "it has no pages")
    largest = max(series, key=lambda one: one.size)
    # Anything but a small companion is an image of its own.
    chosen = [index for index, one in enumerate(series) if 4 * one.size > largest.size]
    if largest.kind not in ("ome", "shaped", "generic"):
        return [series.index(largest)]
    if len(chosen) > 1:
        # Pages that were appended one at a time are each a series.
        alike = len({(series[index].shape, series[index].dtype) for index in chosen}) == 1
        if largest.kind == "ome" or not alike or len(largest.pages) > 1:
            raise InputError(
                f"{path} holds {len(chosen)} separate images; save each in its own file, "
                "as `bfconvert IN OUT_%s.ome.tif` does"
            )
    return chosen


def _arrange(path: Path, axes: str, shape: tuple[int, ...]) -> tuple[list[int], dict[str, int]]:
    """Return the order that sorts the axes into T, Z, Y, X, C, and the sizes of those present."""
    roles = ["C" if axis in "CSE" else axis if axis in "TYX" else "Z" for axis in axes]
    long = [role for role, size in zip(roles, shape, strict=True) if size > 1]
    if long.count("Z") > 1 or not {"Y", "X"} <= set(roles):
        raise InputError(
            f"{path} has axes {axes[1:]} of sizes {shape[1:]}, and does not say which are depth, "
            "time and channels; save it as an ImageJ hyperstack or as OME-TIFF"
        )
    order = sorted(range(len(axes)), key=lambda index: "TZYXC".index(roles[index]))
    sizes = {
        role: math.prod(size for size, own in zip(shape, roles, strict=True) if own == role)
        for role in "TZYXC"
        if role in long or role in "YX"
    }
    return order, sizes


def _through_palette(indices: Array, page: TiffPage, as_stored: bool) -> Image:
    colours = np.asarray(page.colormap).T
    if indices.itemsize == 1:
        # The standard asks for 16-bit entries, but some programs write 8-bit ones.
        colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    indices = indices.view(np.uint8) if indices.dtype == bool else indices
    if is_gray_palette(colours):
        return Image(colours[:, 0][indices])
    return Image(indices) if as_stored else from_picture(colours[indices], has_samples=True)


def _interpret(
    path: Path, samples: Array, page: TiffPage, has_channels: bool, as_stored: bool
) -> Image:
    """Apply the photometric interpretation and alpha."""
    photometric, mask = page.photometric, None
    if "GDAL_NODATA" in page.tags:
        present = samples != page.nodata
        mask = mask_or_none(present.any(axis=-1) if has_channels else present)
    is_one_page = has_channels and samples.shape[-1] == page.samplesperpixel
    if is_one_page and page.extrasamples[-1:] in (
        (EXTRASAMPLE.ASSOCALPHA,),
        (EXTRASAMPLE.UNASSALPHA,),
    ):
        alpha = samples[..., -1]
        # tifffile calls any fourth channel alpha. Real alpha is opaque wherever there is a picture.
        if _is_alpha(alpha):
            samples, mask = samples[..., :-1], mask_or_none(alpha != 0)
    if photometric == PHOTOMETRIC.MINISWHITE and not as_stored:
        samples = _white(samples, page) - samples if samples.dtype.kind in "uf" else ~samples
    elif photometric == PHOTOMETRIC.SEPARATED and is_one_page and samples.shape[-1] == 4:
        light = _white(samples, page) - samples
        rgb = light[..., :3] * (light[..., 3:] / np.float32(_white(samples, page)))
        samples = (rgb if samples.dtype.kind == "f" else rgb.round()).astype(samples.dtype)
    elif photometric not in (
        *_COLOUR,
        PHOTOMETRIC.MINISBLACK,
        PHOTOMETRIC.MINISWHITE,
        PHOTOMETRIC.PALETTE,
    ) or (
        photometric == PHOTOMETRIC.YCBCR
        and not page.is_jfif
        and page.compression not in (6, 7, 33003, 33005)
    ):
        name = getattr(photometric, "name", photometric)
        raise InputError(f"{path} stores its colours as {name}; save it as RGB or gray")
    if not has_channels:
        return Image(samples, mask)
    if samples.shape[-1] == 1 or (
        photometric in _COLOUR and is_one_page and samples.shape[-1] == 3
    ):
        return from_picture(samples, has_samples=True, mask=mask)
    return Image(samples, mask, channel_axis=samples.ndim - 1)


def _white(samples: Array, page: TiffPage) -> int:
    return 1 if samples.dtype.kind == "f" else 2**page.bitspersample - 1


def _is_alpha(values: Array) -> bool:
    top = values.max()
    return bool(top > 0 and 2 * np.count_nonzero(values == top) >= np.count_nonzero(values))


def _placed(image: Image, axes: str, metadata: Metadata, page: TiffPage) -> Image:
    """Attach the spacing, and what the writer needs."""
    skip = "Z" not in axes
    spacing, unit = in_one_unit(metadata.steps[skip:], metadata.units[skip:])
    geo_tags = tuple(
        (code, tag.dtype, tag.count, tag.value, True)
        for code in _GEO_TAGS
        if (tag := page.tags.get(code))
    )
    return replace(
        image,
        time_axis=0 if "T" in axes else None,
        spacing=spacing,
        unit=unit,
        origin=Origin("tiff", TiffHeader(metadata, geo_tags), metadata.channel_names),
    )


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    """Write an ImageJ TIFF with the image's calibration and, for labels, a look-up table."""
    origin = origin_of(image)
    inherited = origin.header if origin.family == "tiff" else TiffHeader()
    axes = "T" * (image.time_axis is not None) + "ZYX"[-len(grid_axes(image)) :]
    if array.ndim > len(axes):
        array, axes = np.moveaxis(array, -1, -3), axes[:-2] + "CYX"
    if array.dtype not in (np.uint8, np.uint16, np.int16):
        array = array.astype(np.float32, copy=False)  # ImageJ has no other type.
    spacing, unit = image.spacing, image.unit
    if not spacing:  # A stack may know its pixel size but not its slice step.
        spacing, unit = in_one_unit(inherited.metadata.steps[1:], inherited.metadata.units[1:])
    metadata: dict[str, Any] = {"axes": axes}
    if spacing:
        metadata["unit"] = {"Å": "angstrom", None: "pixel"}.get(unit, unit)
        metadata |= {"spacing": spacing[0]} if len(spacing) == 3 else {}
    if inherited.metadata.frame_seconds:
        metadata["finterval"] = inherited.metadata.frame_seconds
    colormap = None
    if colours is not None and array.dtype == np.uint8:
        colormap = np.zeros((3, 256), np.uint16)
        colormap[:, 1 : len(colours) + 1] = np.asarray(colours, np.uint16).T * 257
    tifffile.imwrite(
        path,
        array,
        imagej=True,
        # ImageJ applies the table all the same, and other readers still get the label numbers.
        photometric="minisblack",
        colormap=colormap,
        resolution=(1 / spacing[-1], 1 / spacing[-2]) if spacing else None,
        metadata=metadata,
        extratags=inherited.geo_tags,
    )
