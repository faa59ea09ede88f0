"""Spacing and channel names, from whichever convention a TIFF follows."""

from __future__ import annotations

from typing import Any, NamedTuple
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPage

from fuzzyseg.io.units import MILLIMETRES

_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
# Drawing programs and cameras write these whatever the picture shows.
_PRINT_DPI = {72, 75, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 600, 1200}


class Metadata(NamedTuple):
    """Steps and their units along Z, Y and X, None where unknown."""

    steps: tuple[float | None, ...] = (None, None, None)
    units: tuple[object, ...] = (None, None, None)
    channel_names: tuple[str, ...] = ()
    frame_seconds: float | None = None
    geo_tags: tuple[tuple[Any, ...], ...] = ()


def read_metadata(tiff: TiffFile, page: TiffPage, series_index: int) -> Metadata:
    geo_tags = tuple(
        (code, tag.dtype, tag.count, tag.value, True)
        for code in _GEO_TAGS
        if (tag := page.tags.get(code))
    )
    return _by_convention(tiff, page, series_index)._replace(geo_tags=geo_tags)


def _by_convention(tiff: TiffFile, page: TiffPage, series_index: int) -> Metadata:
    if tiff.series[series_index].kind == "ome":
        return _from_ome(tiff.ome_metadata or "", series_index)
    if lsm := tiff.lsm_metadata:
        return Metadata(tuple(lsm[f"VoxelSize{axis}"] * 1e6 for axis in "ZYX"), ("um",) * 3)
    dx, dy = (1 / density if density else None for density in page.resolution)
    if imagej := tiff.imagej_metadata:
        # ImageJ leaves out a slice step of 1.
        unit = imagej.get("unit")
        units = (imagej.get("zunit", unit), imagej.get("yunit", unit), unit)
        return Metadata((imagej.get("spacing", 1.0), dy, dx), units, (), imagej.get("finterval"))
    unit = _RESOLUTION_UNITS.get(page.resolutionunit)
    if not (unit and dx and dy) or dx == 1:
        return Metadata()
    millimetres = dx * MILLIMETRES[unit]
    dpi = round(MILLIMETRES["inch"] / millimetres)
    if dpi in _PRINT_DPI or (unit == "inch" and dpi < max(_PRINT_DPI)):
        return Metadata()
    shown = "um" if millimetres < 0.1 else "mm"
    scale = MILLIMETRES[unit] / MILLIMETRES[shown]
    return Metadata((None, dy * scale, dx * scale), (shown,) * 3)


def _from_ome(xml: str, series_index: int) -> Metadata:
    pixels = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")[series_index]
    in_seconds = pixels.get("TimeIncrementUnit", "s") == "s"
    return Metadata(
        tuple(float(pixels.get(f"PhysicalSize{axis}", 0)) or None for axis in "ZYX"),
        tuple(pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"),
        tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel")),
        float(pixels.get("TimeIncrement", 0)) if in_seconds else None,
    )
