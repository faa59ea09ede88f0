"""Sort a folder's DICOM files into series."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom

from fuzzyseg.errors import InputError
from fuzzyseg.io.dicom.frames import numbers
from fuzzyseg.io.dicom.tags import forget_tags, is_meant_as_image, parse_tags
from fuzzyseg.io.failures import explained


class _Slice(NamedTuple):
    path: Path
    tags: pydicom.Dataset
    position: tuple[float, ...]


def group_series(
    files: Sequence[Path], *, as_one: bool = False
) -> tuple[dict[str, tuple[Path, ...]], list[Path]]:
    """Return the series under short labels, and the images that stand alone.

    A series is the parallel slices of one size and one series UID or, with `as_one`, of any UID.
    Reports, directories and segmentations are passed over. A file with a damaged header joins
    the series if there is just one, and else stands alone. Either way, reading reports it.
    """
    stacks: dict[Any, list[tuple[Any, list[_Slice]]]] = defaultdict(list)
    loose, broken = [], []
    forget_tags()
    for path in files:
        try:
            with explained(path):
                tags = parse_tags(path, keep=True)
                if not tags:  # pydicom drops every tag if compressed pixels are cut short.
                    tags = pydicom.dcmread(path, stop_before_pixels=True, force=True)
                if not _is_image(tags):
                    continue
                size = (tags.Rows, tags.Columns)
                position = numbers(tags, "ImagePositionPatient", 3)
                cosines = numbers(tags, "ImageOrientationPatient", 6)
                if not position or not cosines or int(tags.get("NumberOfFrames") or 1) > 1:
                    loose.append(path)
                    continue
                key = (as_one or tags.get("SeriesInstanceUID"), size)
                plane = np.array([*cosines, *(numbers(tags, "PixelSpacing", 2) or (0, 0))])
        except InputError:
            broken.append(path)
            continue
        members = next((own for other, own in stacks[key] if abs(other - plane).max() < 1e-3), [])
        if not members:
            stacks[key].append((plane, members))
        members.append(_Slice(path, tags, position))

    parts = [part for same in stacks.values() for _, one in same for part in _by_contrast(one)]
    series: dict[str, tuple[Path, ...]] = {}
    for part in parts:
        if len(part) == 1:
            loose.append(part[0].path)
            continue
        with explained(part[0].path):
            number = int((numbers(part[0].tags, "SeriesNumber", 1) or (0,))[0])
        labels = (f"series{number}" + f"_{n}" * (n > 1) for n in range(1, len(parts) + 1))
        series[next(label for label in labels if label not in series)] = tuple(
            member.path for member in part
        )
    if len(series) == 1:
        return {label: (*members, *broken) for label, members in series.items()}, loose
    return series, loose + broken


def _is_image(tags: pydicom.Dataset) -> bool:
    return tags.get("Modality") != "SEG" if "Rows" in tags else is_meant_as_image(tags)


def _by_contrast(slices: list[_Slice]) -> list[list[_Slice]]:
    """Split a series that holds several echoes, or magnitude and phase, at the same positions."""
    if len({one.position for one in slices}) == len(slices):
        return [slices]
    parts = defaultdict(list)
    for one in slices:
        parts[str(one.tags.get("EchoNumbers")), str(one.tags.get("ImageType"))].append(one)
    return [parts[key] for key in sorted(parts)]
