"""Local texture: how strongly the image varies, by scale and direction, around each place."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import thread_map
from fuzzyseg.image.features import Features
from fuzzyseg.image.resample import blur, cells_of, resize, shape_at, shrink
from fuzzyseg.image.scene import Scene

_OCTAVES = 4
# The window is a Gaussian whose σ covers this many pixels, or this share of a large image's side.
_WINDOW_PIXELS, _WINDOW_SHARE = 121, 1 / 48
_LARGEST_SHARE = 1 / 16
_CELLS_PER_SIGMA = 2.5
_LAG_CELLS = 6
# Energies are compared after this power, which evens out their sampling noise.
_COMPRESSION = 0.25
# Local means count as this uncertain, in local contrasts, so that shading is not a texture.
_MEAN_DOUBT = 0.25


def describe_texture(scene: Scene) -> Array:
    """Return (d, *grid) descriptors, in the image's units, on a grid coarser than the scene's.

    At each of four octaves they are the local mean of |first difference| and |second difference|
    along each axis and diagonal, and three moments of the Laplacian, which tell bright spots from
    dark ones and sparse detail from dense. The local mean of each channel comes last.
    """
    raw = Features.fit(scene, "raw")
    values = Scene(raw.apply(scene.pixels, scene.mask), scene.mask, scene.spacing)
    window = _window(scene)
    grid = shape_at(scene, window / _CELLS_PER_SIGMA)
    sigmas = window * min(scene.spacing) * np.divide(grid, np.multiply(scene.shape, scene.spacing))

    def local_mean(plane: Array, masked: bool) -> Array:
        """Average over the window, leaving out NaN."""
        if not masked:
            return np.asarray(blur(resize(plane, grid)[None], sigmas)[0])
        known = np.isfinite(plane)
        totals = resize(np.where(known, plane, 0), grid)
        return np.asarray(blur(totals[None], sigmas, resize(known, grid))[0])

    masked = scene.mask is not None
    level = Scene(values.pixels.mean(axis=0, keepdims=True), scene.mask)
    energies = []
    for _ in range(_OCTAVES):
        stencil = _Stencil(_with_gaps(level)[0])
        energies += thread_map(
            lambda job, stencil=stencil: local_mean(stencil.response(*job), masked) ** (1 / job[1]),
            _responses(len(grid)),
        )
        level = shrink(level, tuple(-(-length // 2) for length in level.shape))
    means = np.array([local_mean(plane, masked) for plane in _with_gaps(values)], np.float64)
    strengths = (np.array(energies, np.float64) * raw.unit) ** _COMPRESSION
    return np.concatenate([strengths, raw.to_input(means.T).T])


def texture_noise(described: Array, scene: Scene, points: tuple[Array, ...]) -> Array:
    """Return (d, n) examples of how descriptors vary within one texture, at the given pixels.

    They are the differences from a place one window away, which mostly has the same texture.
    """
    grid = described.shape[1:]
    here = cells_of(points, scene.shape, grid)
    along = np.arange(len(points[0])) % len(grid)
    there = [
        np.abs(length - 1 - np.abs(length - 1 - cell - _LAG_CELLS * (along == axis))) % length
        for axis, (cell, length) in enumerate(zip(here, grid, strict=True))
    ]
    noise = described[:, *here] - described[:, *there]
    if scene.mask is not None:
        noise *= scene.mask[cells_of(there, grid, scene.shape)]
    means = slice(-len(scene.pixels), None)
    noise[means] += _MEAN_DOUBT * (scene.pixels[:, *points] - described[means, *here])
    return np.asarray(noise / math.sqrt(2))


def _window(scene: Scene) -> float:
    """Return the window's σ, in steps of the finest axis."""
    steps = np.divide(scene.spacing, min(scene.spacing))[np.greater(scene.shape, 1)]
    ndim = max(len(steps), 1)
    side = (math.prod(scene.shape) * steps.prod()) ** (1 / ndim)
    usual = max((_WINDOW_PIXELS * steps.prod()) ** (1 / ndim), _WINDOW_SHARE * side)
    return float(min(usual, _LARGEST_SHARE * side))


def _with_gaps(scene: Scene) -> Array:
    return scene.pixels if scene.mask is None else np.where(scene.mask, scene.pixels, np.nan)


def _responses(ndim: int) -> Iterator[tuple[str, float, tuple[int, ...]]]:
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

    def response(self, name: str, power: float, direction: tuple[int, ...]) -> Array:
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
