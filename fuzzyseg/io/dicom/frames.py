"""What the tags say about each frame, in classic and enhanced objects alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue

Numbers = tuple[float, ...]

_MACROS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
)
_TIME_ORDER = (
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "TriggerTime",
    "AcquisitionNumber",
    "InstanceNumber",
)


class Frame(NamedTuple):
    """One plane. Position and cosines are in DICOM's LPS millimetres; None is unknown."""

    scopes: list[Dataset]
    position: Numbers | None
    slope: float
    intercept: float

    def find(self, keyword: str, count: int = 1) -> Numbers | None:
        return _find(self.scopes, keyword, count)

    @property
    def cosines(self) -> Numbers | None:
        found = self.find("ImageOrientationPatient", 6)
        return found if found and np.cross(found[:3], found[3:]).any() else None

    @property
    def pixel_spacing(self) -> Numbers | None:
        found = self.find("PixelSpacing", 2) or self.find("ImagerPixelSpacing", 2)
        return found if found and min(found) > 0 else None

    @property
    def time_order(self) -> list[Numbers]:
        return [self.find(keyword) or (0.0,) for keyword in _TIME_ORDER]


def numbers(tags: Dataset, keyword: str, count: int) -> Numbers | None:
    """Return a tag's `count` numbers, or None if it is absent or blank."""
    value = tags.get(keyword)
    values = value if isinstance(value, MultiValue | list) else [value]
    found = tuple(float(one) for one in values if one is not None and one != "")
    return found if len(found) == count else None


def frames_of(dataset: Dataset) -> list[Frame]:
    count = int(dataset.get("NumberOfFrames") or 1)
    shared = [
        *(
            item
            for group in dataset.get("SharedFunctionalGroupsSequence") or ()
            for item in _items(group)
        ),
        dataset,
        *(dataset.get("DetectorInformationSequence") or ()),
    ]
    if groups := dataset.get("PerFrameFunctionalGroupsSequence"):
        return [_frame([*_items(groups[index]), *shared]) for index in range(count)]
    first = _frame(shared)
    if count == 1:
        return [first]
    # SPECT and dose grids place only their first frame.
    step = first.find("SpacingBetweenSlices")
    depths = first.find("GridFrameOffsetVector", count) or (step and np.arange(count) * step[0])
    if depths is None or not first.position or not (cosines := first.cosines):
        return [first._replace(position=None)] * count
    normal = np.cross(cosines[:3], cosines[3:])
    return [
        first._replace(position=tuple(first.position + normal * (d - depths[0]))) for d in depths
    ]


def _items(group: Dataset) -> list[Dataset]:
    return [item for macro in _MACROS for item in group.get(macro) or ()]


def _find(scopes: list[Dataset], keyword: str, count: int) -> Numbers | None:
    return next((found for tags in scopes if (found := numbers(tags, keyword, count))), None)


def _frame(scopes: list[Dataset]) -> Frame:
    (slope,) = _find(scopes, "RescaleSlope", 1) or _find(scopes, "DoseGridScaling", 1) or (1.0,)
    (intercept,) = _find(scopes, "RescaleIntercept", 1) or (0.0,)
    return Frame(scopes, _find(scopes, "ImagePositionPatient", 3), slope or 1.0, intercept)
