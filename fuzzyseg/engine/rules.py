"""The arithmetic of one sample, in float32, written so that loops around it vectorise."""

import math

import numpy as np

from fuzzyseg.engine.jit import inline

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)

_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LOWEST_EXPONENT = np.float32(-125)
# log2(f) = 2 atanh(s) / ln 2 with s = (f − 1) / (f + 1), and 2^f = exp(f ln 2), as power series.
_L1, _L3, _L5, _L7 = (np.float32(2 / (n * math.log(2))) for n in (1, 3, 5, 7))
_E1, _E2, _E3, _E4, _E5, _E6 = (
    np.float32(math.log(2) ** n / math.factorial(n)) for n in range(1, 7)
)


@inline
def log2(x: np.float32) -> np.float32:
    """log2(x) for normal x > 0."""
    bits = np.float32(x).view(np.int32)
    whole = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    fraction = np.int32(bits - (whole << 23)).view(np.float32)
    s = (fraction - ONE) / (fraction + ONE)
    t = s * s
    return np.float32(whole) + s * (_L1 + t * (_L3 + t * (_L5 + t * _L7)))


@inline
def exp2(y: np.float32) -> np.float32:
    """2^y for y < 127, and 0 where that is too small for float32."""
    bounded = y if y > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    whole = np.floor(bounded + HALF)
    f = bounded - whole
    series = ONE + f * (_E1 + f * (_E2 + f * (_E3 + f * (_E4 + f * (_E5 + f * _E6)))))
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return series * scale if y > _LOWEST_EXPONENT else ZERO


@inline
def power(x: np.float32, exponent: np.float32) -> np.float32:
    """x^exponent for x ≥ 0, to about 1e-6. Numba's own `**` does not vectorise."""
    value = exp2(exponent * log2(x))
    return value if x > ZERO else ZERO


@inline
def closeness(least_cost: np.float32, cost: np.float32) -> np.float32:
    """min_j D_j / D_k: free of the data's scale, and 1 for the best class even where D = 0."""
    return least_cost / cost if cost > least_cost else ONE
