"""The flat cuts through an image that a preview shows, and which way up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image, frame_axis

Index = tuple[slice | int, ...]


class _View(NamedTuple):
    name: str
    down: int
    across: int
    sides: str = ""


# In RAS axes, each running from its positive end, as radiologists show them.
_ANATOMICAL = (
    _View("axial", 1, 0, "AR"),
    _View("coronal", 2, 0, "SR"),
    _View("sagittal", 2, 1, "SA"),
)


@dataclass(frozen=True)
class Plane:
    """An `index` into the labels that leaves two axes, and how to show them.

    `height` and `width` are in the image's unit; `sides` names the top and the left edge.
    """

    index: Index
    height: float
    width: float
    caption: str = ""
    sides: str = ""
    transposed: bool = False
    steps: tuple[int, int] = (1, 1)

    def orient(self, cut: Array) -> Array:
        """Turn the last two axes of `cut` upright."""
        cut = cut.swapaxes(-1, -2) if self.transposed else cut
        return cut[..., :: self.steps[0], :: self.steps[1]]


def sample_index(shape: tuple[int, ...], most: int) -> Index:
    """Return a regular grid of roughly `most` positions or fewer."""
    step = 1
    while math.prod(-(-length // step) for length in shape) > most:
        step += 1
    return tuple(slice(min(step, length) // 2, None, step) for length in shape)


def choose_planes(image: Image, labels: Array, longest: int) -> list[Plane]:
    """Return the image itself, or three orthogonal slices through the labelled region.

    A time series shows its middle frame. Axes far longer than `longest` are thinned.
    """
    time = frame_axis(image)
    space = [axis for axis in range(labels.ndim) if axis != time]
    spacing = dict(zip(space, image.spacing or [1.0] * len(space), strict=True))
    whole: list[slice | int] = [slice(None, None, max(n // (2 * longest), 1)) for n in labels.shape]
    frame = ""
    if time is not None:
        whole[time] = labels.shape[time] // 2
        frame = f"frame {whole[time]}"

    views, step = _views(image.affine, space)
    middle = {}
    if len(space) == 3:
        volume = labels[tuple(whole[a] if a == time else slice(None) for a in range(labels.ndim))]
        middle = dict(zip(space, _middle_of_labelled(volume), strict=True))
        # A slab one voxel thick has nothing to show from the side.
        views = [v for v in views if min(labels.shape[v.down], labels.shape[v.across]) > 1] or views
    planes = []
    for name, down, across, sides in views:
        cut = {axis: at for axis, at in middle.items() if axis not in (down, across)}
        where = " ".join(map(str, [name, *cut.values()]))
        planes.append(
            Plane(
                tuple(cut.get(axis, whole[axis]) for axis in range(labels.ndim)),
                labels.shape[down] * spacing[down],
                labels.shape[across] * spacing[across],
                ", ".join(filter(None, [where, frame])),
                sides,
                down > across,
                (step.get(down, 1), step.get(across, 1)),
            )
        )
    return planes


def _views(affine: Array | None, space: list[int]) -> tuple[list[_View], dict[int, int]]:
    """Return the views that the spatial axes allow, and the direction in which each axis runs."""
    if affine is None and len(space) == 2:
        return [_View("", space[0], space[1])], {}
    if affine is None:
        z, y, x = space
        return [_View("z", y, x), _View("y", z, x), _View("x", z, y)], {}
    columns = affine[:3, : len(space)]
    directions = columns / np.linalg.norm(columns, axis=0).clip(1e-30)
    own = range(len(space))
    nearest = max(
        permutations(range(3), len(space)), key=lambda ras: abs(directions[ras, own]).sum()
    )
    axis_along = dict(zip(nearest, space, strict=True))
    views = [
        view._replace(down=axis_along[view.down], across=axis_along[view.across])
        for view in _ANATOMICAL
        if {view.down, view.across} <= axis_along.keys()
    ]
    return views, {space[a]: -1 if directions[nearest[a], a] > 0 else 1 for a in own}


def _middle_of_labelled(volume: Array) -> list[int]:
    """Return the labelled voxel nearest to the centroid, which may itself lie in a gap."""
    grid = sample_index(volume.shape, 1 << 16)
    found = np.nonzero(np.asarray(volume[grid]))
    if not found[0].size:
        return [int(i) for i in np.unravel_index(int(volume.argmax()), volume.shape)]
    points = np.stack(
        [np.arange(n)[g][f] for n, g, f in zip(volume.shape, grid, found, strict=True)]
    )
    distances = np.square(points - points.mean(axis=1, keepdims=True)).sum(axis=0)
    return points[:, distances.argmin()].tolist()
