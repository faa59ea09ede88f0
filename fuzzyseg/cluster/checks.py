"""Checks of the estimators' parameters and weights."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """Return `value` if it is a whole number within the bounds."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def number(name: str, value: Any, above: float | None = None, most: float = math.inf) -> float:
    """Return `value` if it is finite, at most `most`, and over `above` or else not negative."""
    is_real = isinstance(value, Real) and math.isfinite(value)
    if not (is_real and (value >= 0 if above is None else value > above) and value <= most):
        span = "of at least 0" if above is None else f"above {above:g}"
        span += f" and at most {most:g}" if most < math.inf else ""
        raise InputError(f"{name} must be a number {span}, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, allowed: Collection[str]) -> str:
    """Return `value` if it is one of the names."""
    if not (isinstance(value, str) and value in allowed):
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return value


def weights(name: str, given: Any, length: int) -> Array | None:
    """Return `length` weights in float64, or None if none are given."""
    if given is None:
        return None
    values = np.asarray(given, np.float64)
    if values.shape != (length,):
        raise InputError(f"{name} must have shape ({length},), not {values.shape}")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise InputError(f"{name} must be finite, not negative, and not all zero")
    return values


def seed(random_state: Any) -> int:
    """Return a seed from anything that scikit-learn or NumPy takes as a source of chance."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral):
        return whole("random_state", random_state, 0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def is_auto(value: Any) -> bool:
    """Whether a parameter is left to the data."""
    return isinstance(value, str) and value == "auto"
