"""Local texture: how strongly the image varies, by scale and direction, around each place."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain, product

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import thread_map
from fuzzyseg.image.features import Features
from fuzzyseg.image.resample import blur, cells_of, resize, shape_at, shrink, values_at
from fuzzyseg.image.scene import Scene

_OCTAVES = 4
# The window is a Gaussian whose σ covers this many pixels, or this share of a large image's side.
_WINDOW_PIXELS, _WINDOW_SHARE = 121, 1 / 48
_LARGEST_SHARE = 1 / 16
_CELLS_PER_SIGMA = 2.5
_BLOCK_SIDES = {2: 4, 3: 2}
_LAG_CELLS = 3
# Local means count as this uncertain, in local contrasts, so that shading is not a texture.
_MEAN_DOUBT = 0.12

Direction = tuple[int, ...]


def describe_texture(scene: Scene, points: tuple[Array, ...]) -> tuple[Array, Array]:
    """Return (d, *grid) descriptors on a coarser grid, and their noise at n pixels, (d, n).

    At each of four octaves they are the |first difference| and |second difference| along each axis
    and diagonal, and three moments of the Laplacian, which tell bright spots from dark ones and
    sparse detail from dense. The channels come last. All are averaged over a window, and keep the
    image's units, so that they mean the same in every image.
    """
    raw = Features.fit(scene, "raw")
    values = Scene(raw.apply(scene.pixels, scene.mask), scene.mask, scene.spacing)
    window = _window(scene)
    cells = shrink(values, shape_at(scene, window / _CELLS_PER_SIGMA))
    sigmas = window * min(scene.spacing) / np.array(cells.spacing)
    here = cells_of(points, scene.shape, cells.shape)
    there = _lagged(here, cells.shape)
    n_strengths = _OCTAVES * len(list(_responses(len(cells.shape))))
    described = np.empty((n_strengths + len(cells.pixels), *cells.shape))
    noise = np.empty((len(described), len(here[0])))

    def average(job: tuple[int, tuple[Array, Array | None]]) -> None:
        index, (plane, weight) = job
        described[index] = blur(plane[None], sigmas, weight)[0]
        # Over a short way, few differences cross a border.
        near = blur(plane[None], sigmas / _CELLS_PER_SIGMA, weight)[0]
        noise[index] = near[here] - near[there]

    means = ((plane, cells.mask) for plane in cells.pixels)
    thread_map(average, enumerate(chain(_strengths(values, cells.shape), means)))
    noise /= math.sqrt(2 * _CELLS_PER_SIGMA ** len(cells.shape))  # What the window leaves of it.
    if cells.mask is not None:
        noise *= cells.mask[there]
    contrast = values_at(values.pixels, points) - values_at(described[n_strengths:], here)
    noise[n_strengths:] += _MEAN_DOUBT * contrast
    for part in (described, noise):
        part[:n_strengths] *= raw.unit**0.5
        part[n_strengths:] *= raw.unit
    for plane, offset in zip(described[n_strengths:], raw.offset, strict=True):
        plane += offset
    return described, noise


def _strengths(values: Scene, grid: tuple[int, ...]) -> Iterator[tuple[Array, Array | None]]:
    """Yield the root of each response on the grid, times its weight, and that weight if masked.

    The root evens out the noise of weak and strong textures. It is taken in small blocks, before
    any window, so that a strong texture does not spill over its border.
    """
    blocks = shape_at(values, _BLOCK_SIDES[len(grid)])
    level = Scene(values.pixels.mean(axis=0, keepdims=True), values.mask)

    def strength(
        stencil: _Stencil, job: tuple[str, float, Direction]
    ) -> tuple[Array, Array | None]:
        response, root = stencil.response(*job), 0.5 / job[1]
        shape = tuple(map(min, blocks, response.shape))
        if values.mask is None:
            return resize(resize(response, shape) ** root, grid), None
        known = np.isfinite(response)
        weight = resize(known, shape)
        mean = resize(np.where(known, response, 0), shape) / np.where(weight > 0, weight, 1)
        return resize(mean**root * weight, grid), resize(weight, grid)

    for _ in range(_OCTAVES):
        plane = level.pixels[0]
        stencil = _Stencil(plane if level.mask is None else np.where(level.mask, plane, np.nan))
        yield from thread_map(partial(strength, stencil), _responses(len(grid)))
        level = shrink(level, tuple(-(-length // 2) for length in level.shape))


def _lagged(cells: tuple[Array, ...], grid: tuple[int, ...]) -> tuple[Array, ...]:
    """Return the cells that lie a few steps on, along each axis in turn."""
    along = np.sum(cells, axis=0) % len(grid)
    return tuple(
        (length - 1 - np.abs(length - 1 - cell - _LAG_CELLS * (along == axis))) % length
        for axis, (cell, length) in enumerate(zip(cells, grid, strict=True))
    )


def _window(scene: Scene) -> float:
    """Return the window's σ, in steps of the finest axis."""
    steps = np.divide(scene.spacing, min(scene.spacing))[np.greater(scene.shape, 1)]
    ndim = max(len(steps), 1)
    side = (math.prod(scene.shape) * steps.prod()) ** (1 / ndim)
    usual = max((_WINDOW_PIXELS * steps.prod()) ** (1 / ndim), _WINDOW_SHARE * side)
    return float(min(usual, _LARGEST_SHARE * side))


def _responses(ndim: int) -> Iterator[tuple[str, float, Direction]]:
    """Yield the name, power and direction of each response."""
    for direction in product((-1, 0, 1), repeat=ndim):
        if direction > (0,) * ndim and np.count_nonzero(direction) <= 2:
            yield "slope", 1, direction
            yield "bend", 1, direction
    yield from (("bright", 2, ()), ("dark", 2, ()), ("spot", 0.5, ()))


class _Stencil:
    """Differences between the pixels of one octave and their neighbours."""

    def __init__(self, level: Array) -> None:
        self.level, self.padded = level, np.pad(level, 1, "reflect")
        self.spots = 2 * level.ndim * level
        for axis in np.eye(level.ndim, dtype=int):
            self.spots -= self._moved(*axis)
            self.spots -= self._moved(*-axis)

    def response(self, name: str, power: float, direction: Direction) -> Array:
        if name in ("slope", "bend"):
            change = self._moved(*direction) - self.level
            if name == "bend":
                change += self._moved(*(-step for step in direction))
                change -= self.level
            return np.asarray(np.abs(change, out=change))
        part = {"bright": np.maximum, "dark": np.minimum}.get(name)
        return np.asarray((part(self.spots, 0) if part else np.abs(self.spots)) ** power)

    def _moved(self, *steps: int) -> Array:
        lengths = zip(steps, self.level.shape, strict=True)
        return self.padded[tuple(slice(1 + step, 1 + step + length) for step, length in lengths)]
