"""Put frames in order along space and time, and place them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.io.dicom.frames import Frame
from fuzzyseg.io.grids import LPS_TO_RAS, zyx_affine
from fuzzyseg.io.slices import Slices

_SAME_PLACE_MM = 1e-3
_MOVING = ("US", "XA", "RF", "ES", "XC")


class Arrangement(NamedTuple):
    """`order[t, z]` is the frame that belongs there. The other fields are the `Image`'s."""

    order: Array
    spacing: tuple[float, ...] | None = None
    affine: Array | None = None
    slices: Slices | None = None
    notes: tuple[str, ...] = ()


def arrange(path: Path, frames: Sequence[Frame], shape: tuple[int, int]) -> Arrangement:
    first = frames[0]
    cosines, pixel = first.cosines, first.pixel_spacing
    if not cosines or not all(frame.position for frame in frames):
        return _as_stored(frames)
    if len(first.scopes) > 1 and any(
        not np.allclose(frame.cosines or 0, cosines, atol=1e-3) for frame in frames
    ):
        raise InputError(f"{path} holds planes that are not parallel, as a localizer does")
    steps = np.reshape(cosines, (2, 3)) * np.array(pixel or (1, 1))[::-1, None]
    positions = np.array([frame.position for frame in frames])
    depths = positions @ zyx_affine(steps, positions[0], 3)[:3, 0]
    order, notes = _by_depth_and_time(path, frames, depths)
    if not pixel:
        return Arrangement(order, notes=notes)
    positions = positions[order[0]]
    if len(positions) == 1:
        return Arrangement(
            order, pixel, LPS_TO_RAS @ zyx_affine(steps, positions[0], 2), None, notes
        )
    plane = LPS_TO_RAS @ zyx_affine(steps, positions[0], 3)
    slices = Slices(plane, positions @ LPS_TO_RAS[:3, :3], shape)
    spacing = (round(slices.mean_step, 6), *pixel)
    if not slices.is_tilted and not slices.is_uneven:
        return Arrangement(order, spacing, slices.affine(), None, notes)
    return Arrangement(order, spacing, slices.affine(), slices, (*notes, _describe(slices)))


def _as_stored(frames: Sequence[Frame]) -> Arrangement:
    """Arrange frames that have no positions: a film, or a volume in stored order."""
    first, order = frames[0], np.arange(len(frames))
    pixel = first.pixel_spacing
    is_film = any(
        tags.get("Modality") in _MOVING or "FrameTime" in tags or "FrameTimeVector" in tags
        for tags in first.scopes
    )
    step = first.find("SpacingBetweenSlices") or first.find("SliceThickness")
    if len(frames) == 1 or (is_film and not step):
        return Arrangement(order[:, None], pixel)
    return Arrangement(order[None], (abs(step[0]), *pixel) if pixel and step and step[0] else None)


def _by_depth_and_time(
    path: Path, frames: Sequence[Frame], depths: Array
) -> tuple[Array, tuple[str, ...]]:
    rising = np.argsort(depths, kind="stable")
    places = np.split(rising, np.flatnonzero(np.diff(depths[rising]) > _SAME_PLACE_MM) + 1)
    if len(places) == len(frames):
        return rising[None], ()
    visits = [sorted(place, key=lambda i: (frames[i].time_order, i)) for place in places]
    counts = [len(visit) for visit in visits]
    if min(counts) == max(counts):
        return np.array(visits).T, ()
    if np.median(counts) == 1:  # Two acquisitions overlap where they meet.
        note = f"Passed over {len(frames) - len(places)} slice(s) that repeat a position."
        return np.array([[visit[0] for visit in visits]]), (note,)
    raise InputError(
        f"{path} has {min(counts)} to {max(counts)} images per slice position, so it is neither "
        "one volume nor a whole time series; copy the series again, or convert it with dcm2niix"
    )


def _describe(slices: Slices) -> str:
    steps = np.diff(slices.depths)
    faults = [f"tilted by {slices.tilt_degrees:.1f}°"] * slices.is_tilted
    faults += [f"unevenly spaced ({steps.min():.3g} to {steps.max():.3g} mm)"] * slices.is_uneven
    return (
        f"The slices are {' and '.join(faults)}. They are segmented and measured as they lie; "
        "the labels and a copy of the source are written resampled to one orthogonal grid."
    )
