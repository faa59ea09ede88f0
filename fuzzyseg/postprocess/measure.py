"""A table of objects: where they are, how large, and how bright in every channel."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.components import border_faces
from fuzzyseg.image.spacing import check_spacing
from fuzzyseg.postprocess.inputs import channels_first


def measure_objects(
    objects: ArrayLike,
    image: ArrayLike,
    *,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    channel_axis: int | None = None,
) -> dict[str, Array]:
    """Measure each nonzero value of `objects`. The result goes straight into `pandas.DataFrame`.

    The columns are `object`; `pixels`; with `spacing`, `area` or `volume` (such as `area_um2` with
    `unit`); `centroid_0` and so on, in pixels along each axis; `on_border`; and for each channel,
    counted from 1, `mean_1`, `std_1`, `min_1`, `max_1` and `sum_1`.
    """
    labels = np.asarray(objects)
    if labels.dtype.kind not in "iu" or labels.ndim not in (2, 3) or labels.min(initial=0) < 0:
        raise InputError(
            f"objects are {labels.dtype} of shape {labels.shape}; give 2-D or 3-D whole numbers, "
            "with 0 for the background, as split_objects returns them"
        )
    pixels = channels_first(image, labels.shape, channel_axis)
    inside = labels > 0
    owners = labels[inside].astype(np.intp)
    counts = np.bincount(owners)
    numbers = np.flatnonzero(counts)
    rows, counts = (np.cumsum(counts > 0) - 1)[owners], counts[numbers]

    table: dict[str, Array] = {"object": numbers, "pixels": counts}
    if spacing is not None:
        name = "area" if labels.ndim == 2 else "volume"
        name += f"_{unit}{labels.ndim}" if unit else ""
        table[name] = counts * check_spacing(spacing, labels.ndim).prod()
    for axis, along in enumerate(np.ix_(*map(np.arange, labels.shape))):
        positions = np.broadcast_to(along, labels.shape)[inside]
        table[f"centroid_{axis}"] = np.bincount(rows, positions) / counts
    table["on_border"] = np.isin(
        numbers, np.concatenate([labels[face].ravel() for face in border_faces(labels.shape)])
    )
    for number, channel in enumerate(pixels, 1):
        values = channel[inside].astype(float)
        total = np.bincount(rows, values)
        mean = total / counts
        least, most = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
        np.minimum.at(least, rows, values)
        np.maximum.at(most, rows, values)
        spread = np.sqrt(np.bincount(rows, (values - mean[rows]) ** 2) / counts)
        columns = {"mean": mean, "std": spread, "min": least, "max": most, "sum": total}
        table |= {f"{name}_{number}": column for name, column in columns.items()}
    return table
