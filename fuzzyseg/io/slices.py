"""Parallel slices that form no orthogonal grid: gantry tilt, uneven steps, or both.

Resampling takes the nearest voxel. It invents no value, and labels, memberships and source stay in
exact agreement.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image

# Positions are stored as rounded text.
_DEPTH_TOLERANCE_STEPS = 0.1
_GAP_STEPS = 4.5
# One thin step must not multiply the size of the whole volume.
_MOST_PLANES_PER_SLICE = 8


@dataclass(frozen=True, eq=False)
class Slices:
    """Where each slice lies, in RAS millimetres.

    Attributes
    ----------
    plane
        The affine of the first slice: its columns are the unit normal, the step to the next row,
        the step to the next column, and the first pixel.
    positions
        (slices, 3): the first pixel of each slice, in rising order along the normal.
    shape
        Rows and columns.
    """

    plane: Array
    positions: Array
    shape: tuple[int, int]

    @cached_property
    def _offsets(self) -> Array:
        """Each slice's depth in millimetres, and its shift in rows and columns."""
        return np.linalg.solve(self.plane[:3, :3], (self.positions - self.positions[0]).T).T

    @property
    def depths(self) -> Array:
        return self._offsets[:, 0]

    @cached_property
    def _shifts(self) -> Array:
        return np.asarray(np.rint(self._offsets[:, 1:]), int)

    @property
    def mean_step(self) -> float:
        return float(self.depths[-1]) / (len(self.depths) - 1)

    @property
    def is_uneven(self) -> bool:
        even = np.arange(len(self.depths)) * self.mean_step
        return bool(np.abs(self.depths - even).max() > _DEPTH_TOLERANCE_STEPS * self.mean_step)

    @property
    def is_tilted(self) -> bool:
        return bool(self._shifts.any())

    @property
    def tilt_degrees(self) -> float:
        length = np.linalg.norm(self.positions[-1] - self.positions[0])
        return float(np.degrees(np.arccos(min(self.depths[-1] / length, 1))))

    @cached_property
    def slabs(self) -> Array:
        """(2, slices): the depths between which each slice stands for the body.

        That is halfway to its neighbours, except across a stretch that was not scanned.
        """
        steps = np.diff(self.depths)
        around = np.pad(steps, 1, "reflect")
        usual = np.maximum(around[:-2], around[2:])
        reach = np.pad(np.where(steps > _GAP_STEPS * usual, usual, steps) / 2, 1, "edge")
        return np.array([self.depths - reach[:-1], self.depths + reach[1:]])

    @cached_property
    def _planes(self) -> Array:
        """The depths of the orthogonal grid's planes."""
        count, extent = len(self.depths), self.slabs[1, -1] - self.slabs[0, 0]
        if self.is_uneven:
            count = min(round(extent / np.diff(self.depths).min()), count * _MOST_PLANES_PER_SLICE)
        return np.asarray(self.slabs[0, 0] + (np.arange(count) + 0.5) * extent / count)

    def affine(self) -> Array:
        """Return the affine that fits the first and the last slice. It is sheared if they tilt."""
        affine = self.plane.copy()
        affine[:3, 0] *= self.mean_step
        if self.is_tilted:
            affine[:3, 0] = (self.positions[-1] - self.positions[0]) / (len(self.positions) - 1)
        return affine

    def orthogonal_grid(self) -> tuple[tuple[int, ...], Array]:
        """Return the shape and affine of the grid that holds every slice, at the finest step."""
        to_plane = np.diag([self._planes[1] - self._planes[0], 1, 1, 1])
        to_plane[:3, 3] = (self._planes[0], *self._shifts.min(axis=0))
        size = np.add(self.shape, np.ptp(self._shifts, axis=0))
        return (len(self._planes), *size.tolist()), self.plane @ to_plane

    def resampled(self, array: Array, image: Image, outside: float) -> tuple[Array, Image]:
        """Return a (T,) Z, Y, X (, channel) array on the orthogonal grid, and that grid's image."""
        shape, affine = self.orthogonal_grid()
        lead = int(image.time_axis is not None)
        out = np.full((*array.shape[:lead], *shape, *array.shape[lead + 3 :]), outside, array.dtype)
        frames: Any = (slice(None),) * lead
        for plane, depth in enumerate(self._planes):
            index = int(np.searchsorted(self.slabs[1], depth))
            if depth >= self.slabs[0, index] - 1e-6:
                out[(*frames, plane)][(*frames, *self._window(index))] = array[(*frames, index)]
        spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist())
        return out, replace(image, affine=affine, spacing=spacing)

    def restored(self, array: Array) -> Array:
        """Return a volume on the orthogonal grid to the slices."""
        nearest = np.abs(self.depths[:, None] - self._planes).argmin(axis=1)
        return np.stack([array[plane][self._window(index)] for index, plane in enumerate(nearest)])

    def _window(self, index: int) -> tuple[slice, ...]:
        starts = self._shifts[index] - self._shifts.min(axis=0)
        return tuple(slice(at, at + size) for at, size in zip(starts, self.shape, strict=True))
