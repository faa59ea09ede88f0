"""The flat cuts through an image that a preview shows, and which way up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.image.intake import frame_axis

Index = tuple[slice | int, ...]

# Caption, the RAS axes that run down and across, and the sides at the top and the left.
# All three run from the positive end, as radiologists show them.
_ANATOMICAL = (("axial", 1, 0, "AR"), ("coronal", 2, 0, "SR"), ("sagittal", 2, 1, "SA"))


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

    def extent(axis: int) -> float:
        return labels.shape[axis] * spacing[axis]

    if len(space) == 2:
        return [Plane(tuple(whole), *map(extent, space), frame)]

    volume = labels[tuple(whole[a] if a == time else slice(None) for a in range(labels.ndim))]
    middle = dict(zip(space, _middle_of_labelled(volume), strict=True))
    z, y, x = space
    views = [("z", y, x, ""), ("y", z, x, ""), ("x", z, y, "")]
    step = dict.fromkeys(space, 1)
    if image.affine is not None:
        directions = image.affine[:3, :3] / np.linalg.norm(image.affine[:3, :3], axis=0).clip(1e-30)
        along = max(permutations(range(3)), key=lambda p: abs(directions[range(3), p]).sum())
        step = {space[a]: -1 if directions[ras, a] > 0 else 1 for ras, a in enumerate(along)}
        views = [(n, space[along[d]], space[along[a]], sides) for n, d, a, sides in _ANATOMICAL]
    # A slab one voxel thick has nothing to show from the side.
    wide = [view for view in views if min(labels.shape[view[1]], labels.shape[view[2]]) > 1]
    planes = []
    for name, down, across, sides in wide or views:
        (normal,) = set(space) - {down, across}
        planes.append(
            Plane(
                tuple(middle[a] if a == normal else whole[a] for a in range(labels.ndim)),
                extent(down),
                extent(across),
                f"{name} {middle[normal]}, {frame}".removesuffix(", "),
                sides,
                down > across,
                (step[down], step[across]),
            )
        )
    return planes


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
