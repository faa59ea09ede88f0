"""Stands in for CuPy without a card. Like CuPy, it neither becomes nor mixes with a NumPy array."""

import numpy as np


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, held):
        self.held = held

    def get(self):
        return np.array(self.held)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        if method != "__call__":
            return NotImplemented
        return _wrap(ufunc(*_unwrap(arguments), **options))

    def __array_function__(self, function, _, arguments, options):
        if function is np.asarray:
            return asarray(*arguments)
        return _wrap(function(*_unwrap(arguments), **options))

    def __getattr__(self, name):
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.held, name)
        if name in ("all", "any", "max", "astype", "reshape"):
            return lambda *a, **k: _wrap(getattr(self.held, name)(*a, **k))
        raise AttributeError(name)

    def __getitem__(self, index):
        return _wrap(self.held[_unwrap(index)])

    def __len__(self):
        return len(self.held)

    def __bool__(self):
        return bool(self.held)


def asarray(values):
    return values if isinstance(values, ndarray) else ndarray(np.array(values))


def _wrap(value):
    return ndarray(np.asarray(value))


def _unwrap(value):
    if isinstance(value, tuple):
        return tuple(map(_unwrap, value))
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type numpy.ndarray")
    return value.held if isinstance(value, ndarray) else value
