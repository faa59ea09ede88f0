"""Maps of how sure a segmentation is. Each takes memberships of shape (c, ...)."""

from __future__ import annotations

from math import log

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.image.memberships import per_pixel
from fuzzyseg.postprocess.inputs import as_memberships
from fuzzyseg.postprocess.steps import MIN_MEMBERSHIP, check_share


def entropy(memberships: ArrayLike) -> Array:
    """Return −Σ u log u / log c: 0 where one class has it all or a pixel is excluded, at most 1."""
    maps = as_memberships(memberships, on_grid=False)
    scale = np.float32(1 / log(max(len(maps), 2)))

    def of_block(block: Array) -> Array:
        terms = np.maximum(block, np.finfo(np.float32).tiny)
        np.log(terms, out=terms)
        terms *= block
        return np.minimum(np.abs(terms.sum(axis=0)) * scale, 1)

    return per_pixel(of_block, maps, np.float32)


def margin(memberships: ArrayLike) -> Array:
    """Return the top membership less the second: 1 where sure, 0 at a tie or where excluded."""

    def of_block(block: Array) -> Array:
        best, second = block[0].copy(), np.zeros_like(block[0])
        for values in block[1:]:
            np.maximum(second, np.minimum(best, values), out=second)
            np.maximum(best, values, out=best)
        return best - second

    return per_pixel(of_block, as_memberships(memberships, on_grid=False), np.float32)


def uncertain(memberships: ArrayLike, min_membership: float = MIN_MEMBERSHIP) -> Array:
    """Flag the pixels whose top membership is under `min_membership`, excluded ones apart."""
    check_share("min_membership", min_membership)

    def of_block(block: Array) -> Array:
        best = block.max(axis=0)
        return (best > 0) & (best < np.float32(min_membership))

    return per_pixel(of_block, as_memberships(memberships, on_grid=False), bool)
