"""The arithmetic of one sample. Each rule takes float32 numbers or `lanes`, and has no branch."""

import math
from collections.abc import Callable

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline
from fuzzyseg.engine.lanes import Lanes, exponent_of, mantissa_of, rint, times_two_to, where

ZERO, ONE = np.float32(0), np.float32(1)

_LOWEST_EXPONENT = np.float32(-125)


def _interpolate(function: Callable[[Array], Array], low: float, high: float, terms: int) -> Array:
    """Return the polynomial through `function` at Chebyshev's nodes, constant term first."""
    nodes = low + (high - low) * (1 + np.cos(np.pi * (np.arange(terms) + 0.5) / terms)) / 2
    return np.linalg.solve(np.vander(nodes, increasing=True), function(nodes)).astype(np.float32)


_L0, _L1, _L2, _L3, _L4, _L5, _L6 = _interpolate(
    lambda t: np.log2(1 + t) / t, math.sqrt(0.5) - 1, math.sqrt(2) - 1, 7
)
# The range is a little lopsided, so that no node divides by 0.
_E0, _E1, _E2, _E3, _E4 = _interpolate(lambda f: np.expm1(f * math.log(2)) / f, -0.5, 0.501, 5)


@inline
def log2(x: Lanes) -> Lanes:
    """log2(x) for normal x > 0. The terms are paired, so that fewer wait on each other."""
    t = mantissa_of(x) - ONE
    s = t * t
    high = (_L4 + _L5 * t) + _L6 * s
    return exponent_of(x) + t * ((_L0 + _L1 * t) + s * ((_L2 + _L3 * t) + s * high))


@inline
def exp2(y: Lanes) -> Lanes:
    """2^y for y < 127, and 0 where that is too small for float32."""
    whole = rint(y)
    f = y - whole
    s = f * f
    near_one = (ONE + _E0 * f) + s * ((_E1 + _E2 * f) + s * (_E3 + _E4 * f))
    return where(y > _LOWEST_EXPONENT, times_two_to(near_one, whole), ZERO)


@inline
def power(x: Lanes, exponent: Lanes) -> Lanes:
    """x^exponent for x ≥ 0, to about 1e-6. Numba's own `**` does not vectorise."""
    return where(x > ZERO, exp2(exponent * log2(x)), ZERO)


@inline
def closeness(least_cost: Lanes, cost: Lanes) -> Lanes:
    """min_j D_j / D_k: free of the data's scale, and 1 for the best class even where D = 0."""
    return where(cost > least_cost, least_cost / cost, ONE)
