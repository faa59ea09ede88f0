"""Pixel-by-pixel reductions of membership maps, (c, ...)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import split_range

_BLOCK = 1 << 16


def per_pixel(function: Callable[[Array], Array], memberships: Array, dtype: DTypeLike) -> Array:
    """Apply `function`, (c, n) → (n,), to blocks of pixels that fit the cache."""
    pixels = memberships.reshape(len(memberships), -1)
    values = np.empty(pixels.shape[1], dtype)

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, _BLOCK):
            block = slice(first, min(first + _BLOCK, stop))
            values[block] = function(pixels[:, block])

    split_range(fill, len(values), 4 * _BLOCK)
    return values.reshape(memberships.shape[1:])


def top_class(memberships: Array) -> Array:
    """Label each pixel with its first class of top membership, from 1; 0 where excluded."""
    dtype = np.min_scalar_type(len(memberships))

    def label(block: Array) -> Array:
        labels, best = np.zeros(block.shape[1], dtype), np.zeros(block.shape[1], block.dtype)
        for k, values in enumerate(block, 1):
            np.maximum(labels, (values > best) * dtype.type(k), out=labels)
            np.maximum(best, values, out=best)
        return labels

    return per_pixel(label, memberships, dtype)
