"""The CPU's scalar rules, compiled for the card from the same source."""

from __future__ import annotations

from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import cuda
from numba.extending import is_jitted

from fuzzyseg.engine import lanes

_ROOT_HALF_BITS = int(np.sqrt(np.float32(0.5)).view(np.int32))
_HALF, _LOWEST_EXPONENT = np.float32(0.5), np.float32(-126)


def _exponent_of(x: np.float32) -> np.float32:
    return np.float32(np.int32(np.float32(x).view(np.int32) - _ROOT_HALF_BITS) >> 23)


def _mantissa_of(x: np.float32) -> np.float32:
    bits = np.float32(x).view(np.int32)
    return np.int32(bits - ((bits - _ROOT_HALF_BITS) >> 23 << 23)).view(np.float32)


def _times_two_to(x: np.float32, whole: np.float32) -> np.float32:
    exponent = np.int32(max(whole, _LOWEST_EXPONENT))
    return np.float32(x * np.int32((exponent + 127) << 23).view(np.float32))


def _rint(x: np.float32) -> np.float32:
    return np.float32(np.int32(x + (_HALF if x > 0 else -_HALF)))


# What `lanes` builds from the CPU's instructions. The rules are written in these.
_PRIMITIVES: dict[Any, Any] = {
    lanes.where: lanes.where,
    lanes.exponent_of: _exponent_of,
    lanes.mantissa_of: _mantissa_of,
    lanes.times_two_to: _times_two_to,
    lanes.rint: _rint,
}


@cache
def on_card(rule: Any, fastmath: bool = False) -> Any:
    """Return an `engine.jit.inline` function, and all that it calls, as a device function."""
    source = _PRIMITIVES.get(rule) or rule.py_func
    names = dict(source.__globals__)
    for name in names.keys() & source.__code__.co_names:
        value = names[name]
        if is_jitted(value) or (isinstance(value, FunctionType) and value in _PRIMITIVES):
            names[name] = on_card(value, fastmath)
    copy = FunctionType(source.__code__, names, source.__name__)
    return cuda.jit(copy, device=True, fastmath=fastmath)
