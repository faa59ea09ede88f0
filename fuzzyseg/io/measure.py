"""The physical size of each class."""

from __future__ import annotations

import math

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import origin_of


def class_sizes(image: Image, labels: Array, counts: Array) -> Array | None:
    """Return the area or volume of classes 1..c in `image.unit`, or None without a spacing.

    `labels` lies on the image's grid and `counts` has its pixels per class. Each slice of an uneven
    series counts with its own thickness, and a sheared voxel with its true volume.
    """
    if not image.spacing:
        return None
    if (slices := origin_of(image).slices) is not None:
        per_slice = [
            np.bincount(plane.ravel(), minlength=len(counts) + 1)[1:]
            for plane in np.moveaxis(labels, -3, 0)
        ]
        thickness = slices.slabs[1] - slices.slabs[0]
        return np.asarray(thickness @ per_slice * math.prod(image.spacing[1:]))
    size = math.prod(image.spacing)
    if image.affine is not None and len(image.spacing) == 3:
        axes = image.affine[:3, :3]
        size *= round(abs(np.linalg.det(axes / np.linalg.norm(axes, axis=0))), 6)
    return np.asarray(counts) * size
