"""The exact Euclidean distance transform (Felzenszwalb and Huttenlocher 2012).

SciPy's takes about 50 bytes per voxel and one thread; OpenCV's has neither spacing nor 3-D.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import isfinite, prod

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.threads import split_range

_GRAIN_PIXELS = 1 << 16


def distance_to(targets: Array, spacing: Sequence[float]) -> Array:
    """Return each pixel's distance to the nearest true pixel of `targets`; inf if there is none.

    Distances do not cross an axis whose spacing is infinite.
    """
    squared = np.where(targets, np.float32(0), np.float32(np.inf))
    squared = np.ascontiguousarray(squared)
    columns = squared.reshape(len(squared), -1)
    sweep = partial(_sweep_columns, columns, np.float32(spacing[0]))
    split_range(sweep, columns.shape[1], _GRAIN_PIXELS // len(columns))
    np.square(squared, out=squared)
    for axis, length in enumerate(squared.shape[1:], 1):
        if isfinite(spacing[axis]):
            lines = squared.reshape(prod(squared.shape[:axis]), length, -1)
            envelope = partial(_lower_envelope, lines, float(spacing[axis]) ** 2)
            split_range(envelope, squared.size // length, _GRAIN_PIXELS // length)
    return np.sqrt(squared, out=squared)


@kernel
def _sweep_columns(distance: Array, step: np.float32, start: int, stop: int) -> None:
    """d[i] = min_j d[j] + step |i − j| down each column, a row at a time so that it vectorises."""
    last = distance.shape[0] - 1
    for move in range(2 * last):
        row = move + 1 if move < last else 2 * last - move - 1
        source = distance[row - 1 if move < last else row + 1, start:stop]
        target = distance[row, start:stop]
        for x in range(stop - start):
            reach = source[x] + step
            target[x] = reach if reach < target[x] else target[x]


@kernel
def _lower_envelope(lines: Array, weight: float, start: int, stop: int) -> None:
    """f[i] = min_j f[j] + weight (i − j)² along the middle axis, for lines `start` to `stop`."""
    length, inner = lines.shape[1], lines.shape[2]
    stack = np.empty((3, length + 1))
    apex, height, begins = stack[0], stack[1], stack[2]
    for index in range(start, stop):
        line = lines[index // inner, :, index % inner]
        count = 0
        for j in range(length):
            value = line[j]
            # Inside a run of zeros a parabola wins only at its own apex, which stays 0.
            if value == np.inf or (0 < j < length - 1 and value + line[j - 1] + line[j + 1] == 0):
                continue
            crossing = -np.inf
            while count > 0:
                other = apex[count - 1]
                crossing = ((value - height[count - 1]) / (weight * (j - other)) + j + other) / 2
                if crossing > begins[count - 1]:
                    break
                count -= 1
            apex[count], height[count], begins[count] = j, value, crossing
            count += 1
        begins[count] = np.inf
        k = 0
        for i in range(length if count else 0):
            if line[i] > 0:
                while begins[k + 1] < i:
                    k += 1
                line[i] = height[k] + weight * (i - apex[k]) * (i - apex[k])
