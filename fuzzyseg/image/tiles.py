"""A bounded sample of small tiles, laid out so that a stencil can run on all of them at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fuzzyseg.arrays import Array
from fuzzyseg.image.scene import Scene

_SIDE_2D, _SIDE_3D = 16, 12
_MOST_CANDIDATES = 1 << 20
# Roots of x^(d+1) = x + 1. Multiples of their inverse powers fill a box evenly at any count.
_GOLDEN = {2: 1.324717957244746, 3: 1.220744084605760}


@dataclass(frozen=True, eq=False)
class Tiles:
    """Equal boxes of one image. A whole image, or one block of it, is the case of a single tile.

    Attributes
    ----------
    values
        (channels, z, y, x · tiles) float32, NaN where excluded; z is 1 for a 2-D image. The tile
        index runs fastest, so a step along x is `len(origins)` places.
    origins
        (tiles, 3): where each tile starts in the image.
    spacing
        The steps along z, y and x.
    """

    values: Array
    origins: Array
    spacing: tuple[float, ...]

    @classmethod
    def of_block(
        cls, values: Array, mask: Array | None, origin: Sequence[int], spacing: Sequence[float]
    ) -> Tiles:
        """Take over (channels, *spatial) float32 values that start at `origin`."""
        return cls.of_stack(values[..., None], mask, np.array([origin]), spacing)

    @classmethod
    def of_stack(
        cls, values: Array, mask: Array | None, origins: Array, spacing: Sequence[float]
    ) -> Tiles:
        """Take over (channels, *spatial, tiles) float32 values."""
        if mask is not None:
            np.copyto(values, np.nan, where=~mask.reshape(values.shape[1:]))
        depth, height = (1, *values.shape[1:-2])[-2:]
        origins = np.pad(origins, ((0, 0), (3 - origins.shape[1], 0)))
        steps = (math.inf, *spacing)[-3:]
        return cls(values.reshape(len(values), depth, height, -1), origins, steps)

    @classmethod
    def of_pixels(
        cls, pixels: Array, mask: Array | None, origins: Array, spacing: Sequence[float]
    ) -> Tiles:
        """Copy (channels, *spatial, tiles) pixels of any type."""
        with np.errstate(over="ignore"):
            return cls.of_stack(pixels.astype(np.float32, order="C"), mask, origins, spacing)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The size of one tile."""
        _, depth, height, width = self.values.shape
        return depth, height, width // len(self.origins)

    @property
    def strides(self) -> Array:
        """How far a step along z, y and x moves in `flat`."""
        _, _, height, width = self.values.shape
        return np.array([height * width, width, len(self.origins)])

    @property
    def flat(self) -> Array:
        return self.values.reshape(len(self.values), -1)

    def with_values(self, values: Array) -> Tiles:
        return replace(self, values=values)

    def axes_by_spacing(self) -> list[int]:
        """Return all three axes, the most finely sampled first."""
        return sorted((2, 1, 0), key=lambda axis: round(self.spacing[axis] / min(self.spacing), 1))

    def fine_axes(self) -> list[int]:
        """Return those of them along which a tile has some length."""
        return [axis for axis in self.axes_by_spacing() if self.shape[axis] > 2]

    def spots(self, count: int, before: Array | int = 0, after: Array | int = 0) -> Array:
        """Return up to about `count` included places in `flat`, with margins along each axis."""
        room = np.array([*np.maximum(np.array(self.shape) - before - after, 0), len(self.origins)])
        total = int(room.prod())
        # A stride that shares no factor with the total visits every place once, far apart.
        stride = round(total * 0.6180339887) or 1
        while math.gcd(stride, total) > 1:
            stride += 1
        steps = np.array([*self.strides, 1])
        first = int((self.strides * before).sum())
        for tries in (count, 8 * count, total):
            order = np.arange(min(tries, total)) * stride % max(total, 1)
            cells = np.unravel_index(order, np.maximum(room, 1))
            places = first + np.einsum("a,an->n", steps, np.array(cells))
            places = places[np.isfinite(self.flat[0, places])]
            if 2 * len(places) > count or tries >= total:
                break
        return np.asarray(places[:count])

    def beside(self, places: Array, axis: int, step: int) -> Array:
        """Return the (channels, n) values `step` pixels along an axis, NaN beyond the tile."""
        stride, length = int(self.strides[axis]), self.shape[axis]
        along = places // stride
        along += step - along // length * length
        values = self.flat.take(places + step * stride, axis=1, mode="clip")
        return np.where((along >= 0) & (along < length), values, np.float32(np.nan))

    def positions(self, places: Array) -> Array:
        """Return the (3, n) coordinates in the image of places in `flat`."""
        *within, tile = np.unravel_index(places, (*self.shape, len(self.origins)))
        return np.asarray(np.array(within) + self.origins[tile].T)


def tile_shape(box: Sequence[slice], count: int) -> tuple[int, ...]:
    """Return the size of the tiles for a box: the box itself if it is hardly larger than they."""
    extent = tuple(int(side.stop - side.start) for side in box)
    side = _SIDE_3D if sum(length > _SIDE_3D for length in extent) == 3 else _SIDE_2D
    shape = tuple(min(length, side) for length in extent)
    return extent if math.prod(extent) <= 1.5 * count * math.prod(shape) else shape


def candidate_spots(box: Sequence[slice], n_included: int, count: int) -> Array:
    """Return evenly spread (n, ndim) points of the box, of which about `count` are included."""
    start, stop = np.array([(side.start, side.stop) for side in box]).T
    wanted = min(count * math.prod((stop - start).tolist()) // n_included, _MOST_CANDIDATES)
    steps = _GOLDEN[len(box)] ** -np.arange(1.0, len(box) + 1)
    return np.asarray(start + (np.arange(wanted)[:, None] * steps + 0.5) % 1 * (stop - start), int)


def origins_around(spots: Array, box: Sequence[slice], shape: Sequence[int]) -> Array:
    """Return the origins of tiles that are centred on the spots, as far as the box allows."""
    start, stop = np.array([(side.start, side.stop) for side in box]).T
    return np.asarray(np.clip(spots - np.array(shape) // 2, start, stop - shape))


def cut_tiles(
    scene: Scene, count: int, also: Array | None = None
) -> tuple[Array, Array | None, Array]:
    """Return the pixels, mask and origins of about `count` tiles, and of some around `also`.

    The tile axis comes last in the pixels and the mask.
    """
    box, mask = scene.bounds(), scene.mask
    shape = tile_shape(box, count)
    if shape == tuple(side.stop - side.start for side in box):
        spots = np.array([[side.start for side in box]])
    else:
        spots = candidate_spots(box, scene.n_included, count)
        if mask is not None:
            spots = spots[mask[*spots.T]]
            spots = spots if len(spots) else np.transpose(scene.sample_points(count))
        spots = spots if also is None else np.concatenate([spots, also])
    origins = origins_around(spots, box, shape)
    if not isinstance(scene.pixels, np.ndarray):  # See remote.py.
        return (*scene.pixels.tiles(mask, origins, shape), origins)

    def cut(planes: Array) -> Array:
        windows = sliding_window_view(planes, shape, axis=tuple(range(1, planes.ndim)))
        return np.ascontiguousarray(np.moveaxis(windows[:, *origins.T], 1, -1))

    return cut(scene.pixels), None if mask is None else cut(mask[None])[0], origins
