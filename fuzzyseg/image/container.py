"""An array and everything that must travel beside it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fuzzyseg.arrays import Array


@dataclass(frozen=True, eq=False)
class Image:
    """What `fuzzyseg.read` returns and `fuzzyseg.segment` accepts.

    Attributes
    ----------
    data
        The values as a viewer shows them: rescaled, upright, brighter is larger.
    mask
        False where the file itself holds no data (transparency, DICOM padding), with the shape
        of `data` less its channel axis. None if every pixel counts.
    channel_axis, time_axis
        Axes of `data` that are not space, or None.
    spacing, unit
        The step along each spatial axis, in axis order, and its unit ("mm", "um"), if known.
    affine
        4 × 4 map from spatial indices to RAS millimetres, if known.
    is_colour
        The channels are sRGB red, green and blue, not separate measurements.
    is_calibrated
        The values are physical (Hounsfield units), so they are never corrected for shading.
    has_named_axes
        False if the file does not say what its axes are, so that the rules for arrays apply.
    paths
        The files or folder that were read.
    notes
        Sentences for the user about how the input was read.
    origin
        What the format's writer needs to put results back on this grid.
    """

    data: Array = field(repr=False)
    mask: Array | None = field(default=None, repr=False)
    channel_axis: int | None = None
    time_axis: int | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    affine: Array | None = field(default=None, repr=False)
    is_colour: bool = False
    is_calibrated: bool = False
    has_named_axes: bool = True
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    origin: Any = field(default=None, repr=False)


def frame_axis(image: Image) -> int | None:
    """Return the time axis of the labels, which have no channel axis."""
    if image.time_axis is None:
        return None
    time, ndim = image.time_axis % image.data.ndim, image.data.ndim
    return time - (image.channel_axis is not None and image.channel_axis % ndim < time)


def name_of(image: Image) -> str:
    """Return what messages call the image."""
    if not image.paths:
        return "the image"
    return image.paths[0].parent.name if len(image.paths) > 8 else image.paths[0].name
