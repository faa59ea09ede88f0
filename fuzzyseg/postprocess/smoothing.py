"""Edge-aware smoothing of the membership maps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.image.guided import guided_filter
from fuzzyseg.image.neighbours import window_reach
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.spacing import check_spacing
from fuzzyseg.postprocess.inputs import as_memberships, guide_pixels
from fuzzyseg.postprocess.steps import check_count

# A window whose values spread this many times more than those within a class holds an edge.
_EDGE = 3.0


def smooth(
    memberships: ArrayLike,
    image: ArrayLike,
    radius: int = 2,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
) -> Array:
    """Smooth the memberships with a guided filter, which keeps the edges of `image`.

    `radius` is in pixels along the finest axis. An edge is a difference well above the spread
    within the classes, so the image's scale and offset do not matter.
    """
    maps = as_memberships(memberships)
    check_count("radius", radius, 1)
    shape = maps.shape[1:]
    reach = window_reach(radius, check_spacing(spacing, len(shape)).tolist())
    radii = [min(steps, length - 1) for steps, length in zip(reach, shape, strict=True)]
    mask = np.asarray(maps.any(axis=0))
    pixels = guide_pixels(image, mask, channel_axis)
    if not mask.any():
        return maps.copy()
    smoothed = guided_filter(maps, _in_class_spreads(pixels, maps, mask), radii, _EDGE**2, mask)
    np.maximum(smoothed, 0, out=smoothed)
    total = smoothed.sum(axis=0)
    smoothed /= np.maximum(total, np.finfo(np.float32).tiny, out=total)
    return smoothed


def _in_class_spreads(pixels: Array, maps: Array, mask: Array) -> Array:
    """Centre each channel, and divide it by its standard deviation within the classes."""
    sample, classes = Scene(pixels, mask).sample(), Scene(maps, mask).sample().argmax(axis=0)
    sizes = np.maximum(np.bincount(classes), 1)
    guide = np.empty(pixels.shape, np.float32)
    for channel, values, scaled in zip(pixels, sample, guide, strict=True):
        within = (values - (np.bincount(classes, values) / sizes)[classes]).std()
        # The floor, for noise-free images, keeps the filter's float32 variances meaningful.
        spread = max(within, 0.01 * values.std()) or 1.0
        with np.errstate(over="ignore"):  # Excluded pixels may hold anything.
            np.divide(channel - values.mean(), spread, out=scaled)
    return guide
