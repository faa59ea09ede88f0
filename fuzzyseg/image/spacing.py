"""The size of a pixel along each axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError


def check_spacing(spacing: Sequence[float] | float | None, ndim: int) -> Array:
    """Return one positive step per axis. One number serves every axis, and None stands for 1."""
    steps = np.asarray(1 if spacing is None else spacing, float)
    if steps.shape not in ((), (ndim,)) or not (np.isfinite(steps) & (steps > 0)).all():
        raise InputError(f"spacing must be {ndim} positive numbers, not {spacing!r}")
    return np.full(ndim, steps)
