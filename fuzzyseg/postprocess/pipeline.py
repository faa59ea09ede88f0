"""Run the chosen post-processing steps on a segmentation."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from fuzzyseg import postprocess  # Lazy: a step's libraries load only if it runs.
from fuzzyseg.arrays import Array
from fuzzyseg.backends import is_dask, off_card
from fuzzyseg.image.container import Image, frame_axis
from fuzzyseg.postprocess.steps import Steps

if TYPE_CHECKING:
    from fuzzyseg.result import Segmentation


@dataclass(frozen=True, eq=False)
class Processed:
    """What `apply` returns. What no step asked for is None, or empty.

    Attributes
    ----------
    result
        The segmentation after smoothing, island removal and hole filling.
    maps, uncertain
        The "entropy" and "margin" maps, and the flagged pixels.
    objects, table
        The numbered objects, and their measurements by column.
    """

    result: Segmentation
    maps: dict[str, Array] = field(default_factory=dict, repr=False)
    uncertain: Array | None = field(default=None, repr=False)
    objects: Array | None = field(default=None, repr=False)
    table: dict[str, Array] | None = field(default=None, repr=False)


def apply(result: Segmentation, steps: Steps) -> Processed:
    """Run `steps` with the result's own image and spacing; a time series frame by frame."""
    steps.check_classes(result.n_classes)
    if is_dask(result.labels):
        from fuzzyseg.chunked.postprocess import apply_lazily

        return apply_lazily(result, steps)
    result = off_card(result)
    if steps.smooth or steps.min_size > 1 or steps.fill_holes:
        cleaned = [_clean(u, pixels, result.image, steps) for u, pixels in _frames(result)]
        result = result.with_memberships(_join(cleaned, frame_axis(result.image), ahead=1))
    done = Processed(result)
    if steps.uncertainty:
        u = result.memberships
        maps = {"entropy": postprocess.entropy(u), "margin": postprocess.margin(u)}
        done = replace(done, maps=maps, uncertain=postprocess.uncertain(u, steps.min_membership))
    if steps.objects:
        objects, table = _find_objects(result, steps)
        done = replace(done, objects=objects, table=table)
    return done


def _clean(memberships: Array, pixels: Array, image: Image, steps: Steps) -> Array:
    if steps.smooth:
        memberships = postprocess.smooth(
            memberships, pixels, steps.smooth, spacing=image.spacing, channel_axis=0
        )
    if steps.min_size > 1:
        memberships = postprocess.remove_islands(memberships, steps.min_size)
    if steps.fill_holes:
        memberships = postprocess.fill_holes(memberships, steps.fill_holes, steps.max_hole_size)
    return memberships


def _find_objects(result: Segmentation, steps: Steps) -> tuple[Array, dict[str, Array]]:
    """Split and measure each frame. Numbers run on from frame to frame, so each names one row."""
    image, time_axis = result.image, frame_axis(result.image)
    frames, tables, count = [], [], 0
    for frame, (memberships, pixels) in enumerate(_frames(result)):
        objects = postprocess.split_objects(
            memberships,
            steps.objects,
            image=pixels,
            channel_axis=0,
            neck=steps.neck,
            min_size=steps.min_size or None,
            spacing=image.spacing,
        )
        table = postprocess.measure_objects(
            objects, pixels, spacing=image.spacing, unit=image.unit, channel_axis=0
        )
        found = len(table["object"])
        if time_axis is not None:
            table = {"frame": np.full(found, frame), **table, "object": table["object"] + count}
            objects = objects.astype(np.min_scalar_type(count + found))
            objects[objects > 0] += count
        frames.append(objects)
        tables.append(table)
        count += found
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return _join(frames, time_axis), columns


def _frames(result: Segmentation) -> list[tuple[Array, Array]]:
    """Return each frame's memberships and pixels, with classes and channels first."""
    image, time_axis = result.image, frame_axis(result.image)
    has_channels = image.channel_axis is not None
    pixels = (
        np.moveaxis(image.data, image.channel_axis or 0, 0) if has_channels else image.data[None]
    )
    if time_axis is None:
        return [(result.memberships, pixels)]
    series = (np.moveaxis(array, time_axis + 1, 0) for array in (result.memberships, pixels))
    return list(zip(*series, strict=True))


def _join(frames: list[Array], time_axis: int | None, ahead: int = 0) -> Array:
    return frames[0] if time_axis is None else np.stack(frames, time_axis + ahead)
