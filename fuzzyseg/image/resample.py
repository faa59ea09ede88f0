"""Coarser grids over the same field of view, in 2-D and 3-D, with masks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import thread_map
from fuzzyseg.image.scene import Scene

# Regions and deep features are found on a grid of at most this many pixels, by its dimensions.
_WORKING_SIZE = {2: 160_000, 3: 1 << 21}


def shape_at(scene: Scene, step: float) -> tuple[int, ...]:
    """Return the grid whose cells are `step` times the finest spacing. No axis gets finer."""
    cell = step * min(scene.spacing)
    return tuple(
        max(1, min(length, round(length * spacing / cell)))
        for length, spacing in zip(scene.shape, scene.spacing, strict=True)
    )


def working_shape(scene: Scene) -> tuple[int, ...]:
    """Return the scene's shape, or that of a coarser grid if the scene is large."""
    limit = _WORKING_SIZE[3 if sum(length > 1 for length in scene.shape) == 3 else 2]
    step = 1.0
    while math.prod(shape := shape_at(scene, step)) > limit:
        step *= 1.02
    return shape


def resize(grid: Array, shape: Sequence[int]) -> Array:
    """Return a float32 map on another grid: means of the cells if smaller, else linear."""
    grid = np.asarray(grid, np.float32)
    if grid.shape == tuple(shape):
        return grid
    how = cv2.INTER_AREA if math.prod(shape) < grid.size else cv2.INTER_LINEAR
    if grid.ndim == 2:
        return cv2.resize(grid, (shape[1], shape[0]), interpolation=how)
    slices = np.array([resize(plane, shape[1:]).ravel() for plane in grid])
    return resize(slices, (shape[0], slices.shape[1])).reshape(shape)


def shrink(scene: Scene, shape: tuple[int, ...]) -> Scene:
    """Average the included pixels of each cell. The pixels must be 0 outside the mask."""
    if shape == scene.shape:
        return scene
    pixels = np.array(thread_map(lambda plane: resize(plane, shape), scene.pixels))
    mask = seeds = None
    if scene.mask is not None:
        share = resize(scene.mask, shape)
        mask = share > 0
        pixels /= np.where(mask, share, 1)
    if scene.seeds is not None:
        painted = np.nonzero(scene.seeds)
        seeds = np.zeros(shape, scene.seeds.dtype)
        seeds[cells_of(painted, scene.shape, shape)] = scene.seeds[painted]
    spacing = np.multiply(scene.spacing, scene.shape) / shape
    return Scene(pixels, mask, tuple(spacing.tolist()), seeds=seeds)


def values_at(planes: Array, points: Sequence[Array]) -> Array:
    """Return (k, *spatial) planes at the points, given as indices per axis."""
    index: tuple[Any, ...] = (slice(None), *points)
    return np.asarray(planes[index])


def cells_of(
    points: Sequence[Array], shape: Sequence[int], other: Sequence[int]
) -> tuple[Array, ...]:
    """Return the cells of the `other` grid that hold the centres of pixels of `shape`."""
    return tuple(
        index if new == old else (2 * index + 1) * new // (2 * old)
        for index, old, new in zip(points, shape, other, strict=True)
    )


def blur(planes: Array, sigmas: Sequence[float] | Array, weights: Array | None = None) -> Array:
    """Return Gaussian means of (k, *spatial) planes that were multiplied by `weights`."""
    kernels = [cv2.getGaussianKernel(2 * int(3 * sigma + 0.5) + 1, sigma) for sigma in sigmas]
    blurred = np.array(thread_map(lambda plane: _filtered(plane, kernels), planes))
    if weights is not None:
        total = _filtered(weights, kernels)
        blurred /= np.where(total > 0, total, 1)
    return blurred


def _filtered(grid: Array, kernels: list[Array]) -> Array:
    """Apply a kernel along each axis, with mirrored borders."""
    grid = np.asarray(grid, np.float32)
    if grid.ndim == 2:
        return cv2.sepFilter2D(grid, -1, kernels[1], kernels[0], borderType=cv2.BORDER_REFLECT)
    slices = np.array([_filtered(plane, kernels[1:]).ravel() for plane in grid])
    return _filtered(slices, [kernels[0], np.ones(1)]).reshape(grid.shape)
