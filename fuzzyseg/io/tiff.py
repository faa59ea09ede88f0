"""TIFF, with ImageJ and OME stacks. Images come out in the order T, Z, Y, X, channel."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import TiffFile, TiffFrame, TiffPage

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import worker_count
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin, grid_axes, origin_of
from fuzzyseg.io.failures import damaged, logged_messages
from fuzzyseg.io.samples import EXIF_ORIENTATION, upright, upright_shape
from fuzzyseg.io.tiff_metadata import Metadata, read_metadata
from fuzzyseg.io.tiff_photometric import as_shown, check_photometric, has_palette
from fuzzyseg.io.units import in_one_unit

# tifffile only logs these, and carries on with fewer pages or with zeros.
_LOST_DATA = re.compile(
    r"^(?!.*TiffTag).*"
    r"(invalid (page )?offset|corrupted|truncated (strip|tile)|failed to re(ad|shape)|is missing)"
    r"|TiffTag 270 .*invalid value offset"
)


@dataclass(frozen=True)
class TiffLayout:
    """How a file's stored samples become an image. It reads no pixels itself.

    Attributes
    ----------
    series
        The indices in `TiffFile.series` of the image: one, or one per slice.
    sizes
        The length of each axis that the image has, out of T, Z, Y, X and C.
    """

    series: list[int]
    page: TiffPage
    stored_shape: tuple[int, ...]
    order: list[int]
    sizes: dict[str, int]
    orientation: int | None
    metadata: Metadata

    @classmethod
    def of(cls, path: Path, tiff: TiffFile) -> TiffLayout:
        series = _main_series(path, tiff)
        first, last = tiff.series[series[0]], tiff.series[series[-1]]
        if last.dataoffset is None:  # Data in one piece is checked as it is read.
            _check_last_page(path, last[len(last) - 1])
        page, stored_shape = first.keyframe, (len(series), *first.shape)
        check_photometric(path, page)
        order, sizes = _arrange(path, "I" + first.axes, stored_shape)
        orientation = page.tags.valueof(EXIF_ORIENTATION) if next(iter(sizes)) == "Y" else None
        metadata = read_metadata(tiff, page, series[0])
        if orientation in (5, 6, 7, 8):
            metadata = metadata._replace(steps=tuple(metadata.steps[i] for i in (0, 2, 1)))
        return cls(series, page, stored_shape, order, sizes, orientation, metadata)

    @property
    def header(self) -> Header:
        sizes = {**self.sizes, "C": 3} if self._has_palette else self.sizes
        shape = upright_shape(tuple(sizes.values()), self.orientation)
        return Header(shape, np.dtype(self.page.dtype), sizes.get("C", 1))

    @property
    def _has_palette(self) -> bool:
        return has_palette(self.page) and "C" not in self.sizes

    def arranged(self, stored: Any) -> Any:
        """Put the axes of the stored samples, in any kind of array, in order."""
        samples = stored.reshape(self.stored_shape).transpose(self.order)
        return upright(samples.reshape(tuple(self.sizes.values())), self.orientation)

    def image(self, samples: Array, as_stored: bool = False) -> Image:
        """Return arranged samples as a viewer shows them, with their spacing."""
        skip = "Z" not in self.sizes
        spacing, unit = in_one_unit(self.metadata.steps[skip:], self.metadata.units[skip:])
        # Given channels on the last axis, array libraries save pages that are a few pixels wide.
        is_array = list(self.sizes) == ["Z", "Y", "X"] and self.sizes["X"] <= 4 and not spacing
        return replace(
            as_shown(samples, self.page, "C" in self.sizes, as_stored),
            has_named_axes=not is_array,
            time_axis=0 if "T" in self.sizes else None,
            spacing=spacing,
            unit=unit,
            origin=Origin("tiff", self.metadata, self.metadata.channel_names),
        )


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with TiffFile(path) as tiff:
        layout = TiffLayout.of(path, tiff)

        def load(as_stored: bool = False) -> Image:
            parts = [tiff.asarray(series=one, maxworkers=worker_count()) for one in layout.series]
            _check_complete(path)
            stored = parts[0] if len(parts) == 1 else np.stack(parts)
            return layout.image(layout.arranged(stored), as_stored)

        yield Opened(layout.header, load, partial(load, as_stored=True))


def read_plain_slice(path: Path) -> Array | None:
    """Return a file's one gray page, or None if there is more to the file than that.

    For the thousands of slices of a scan, this saves working out each one's layout and spacing.
    """
    with TiffFile(path) as tiff:
        page = tiff.pages.first
        is_gray = page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and page.ndim == 2
        is_marked = page.tags.valueof(EXIF_ORIENTATION, 1) != 1 or "GDAL_NODATA" in page.tags
        _check_last_page(path, page)
        return None if tiff.pages.is_multipage or is_marked or not is_gray else page.asarray()


def _check_complete(path: Path) -> None:
    for message in logged_messages():
        if _LOST_DATA.search(message):
            raise damaged(path, "some of its pages or companion files are missing")


def _check_last_page(path: Path, page: TiffPage | TiffFrame | None) -> None:
    """tifffile and libjpeg would pad a strip that the file's end cuts short."""
    if page is None:
        return
    ends = map(operator.add, page.dataoffsets, page.databytecounts)
    if max(ends, default=0) > page.parent.filehandle.size:
        raise damaged(path, "it ends before its last page does")


def _main_series(path: Path, tiff: TiffFile) -> list[int]:
    """Return the series that make up the image, leaving out thumbnails and slide labels."""
    series = list(tiff.series)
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
    # Stage positions, tiles and angles have letters of their own, and are no slices.
    is_other = any(
        axis not in "TZYXCSEIQ" and size > 1 for axis, size in zip(axes, shape, strict=True)
    )
    if is_other or long.count("Z") > 1 or not {"Y", "X"} <= set(roles):
        raise InputError(
            f"{path} has axes {axes[1:]} of sizes {shape[1:]}, which are not just depth, time and "
            "channels; save each position as an ImageJ hyperstack or as OME-TIFF"
        )
    order = sorted(range(len(axes)), key=lambda index: "TZYXC".index(roles[index]))
    sizes = {
        role: math.prod(size for size, own in zip(shape, roles, strict=True) if own == role)
        for role in "TZYXC"
        if role in long or role in "YX"
    }
    return order, sizes


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    """Write an ImageJ TIFF with the image's calibration and, for labels, a look-up table."""
    origin = origin_of(image)
    inherited = origin.header if origin.family == "tiff" else Metadata()
    axes = "T" * (image.time_axis is not None) + "ZYX"[-len(grid_axes(image)) :]
    if array.ndim > len(axes):
        array, axes = np.moveaxis(array, -1, -3), axes[:-2] + "CYX"
    if array.dtype not in (np.uint8, np.uint16, np.int16):
        array = array.astype(np.float32, copy=False)  # ImageJ has no other type.
    spacing, unit = image.spacing, image.unit
    if not spacing:  # A stack may know its pixel size but not its slice step.
        spacing, unit = in_one_unit(inherited.steps[1:], inherited.units[1:])
    metadata: dict[str, Any] = {"axes": axes}
    if spacing:
        metadata["unit"] = {"Å": "angstrom", None: "pixel"}.get(unit, unit)
        metadata |= {"spacing": spacing[0]} if len(spacing) == 3 else {}
    if inherited.frame_seconds:
        metadata["finterval"] = inherited.frame_seconds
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
