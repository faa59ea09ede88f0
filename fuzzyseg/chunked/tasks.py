"""Run a function on every block, on Dask's current scheduler."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import use_workers, worker_count

_is_local = ContextVar("is_local", default=False)


def unique_name(what: str) -> str:
    """Name a graph's layer. Left to itself, Dask would hash all that the tasks refer to."""
    return f"fuzzyseg-{what}-{uuid4().hex}"


def each_block(function: Callable[..., Any], *arrays: da.Array) -> da.Array:
    """Return lazily `function(index, *blocks)` for each block: any object, not an array.

    The arrays have the same number of blocks along each axis. A cluster is sent `function` once.
    """
    shared = dask.delayed(function, name=unique_name("work"), traverse=False)
    ndim = arrays[0].ndim
    return da.map_blocks(
        _call,
        shared,
        *arrays,
        chunks=(1,) * ndim,
        meta=np.empty((0,) * ndim, object),
        name=unique_name("blocks"),
    )


def boxed(values: da.Array) -> da.Array:
    """Return what `each_block` gave as a lazy array of objects."""
    return values.map_blocks(_box, values.ndim, meta=values._meta)


def collect(values: da.Array) -> list[Any]:
    """Compute what `each_block` gave, and return it in order, less any None."""
    return [value for value in compute(boxed(values))[0].flat if value is not None]


def add_up(values: da.Array) -> Any:
    """Compute the sum of what `each_block` gave, less any None, in an order that never varies."""
    tree = da.reduction(boxed(values), _add, _add, dtype=object, keepdims=True, meta=values._meta)
    return compute(tree)[0].flat[0]


def compute(*lazy: Any) -> tuple[Any, ...]:
    """Compute on a cluster if one is connected, and otherwise on the permitted threads."""
    scheduler = "threads" if _is_local.get() else None
    return tuple(dask.compute(*lazy, scheduler=scheduler, num_workers=worker_count()))


@contextmanager
def locally() -> Iterator[None]:
    """Within the block, `compute` uses no cluster: a job on one must not wait for its workers."""
    token = _is_local.set(True)
    try:
        yield
    finally:
        _is_local.reset(token)


def _call(function: Callable[..., Any], *blocks: Array, block_id: tuple[int, ...] = ()) -> Any:
    with use_workers(1):  # The blocks themselves run in parallel.
        return function(block_id, *blocks)


def _box(value: object, ndim: int) -> Array:
    box = np.empty((1,) * ndim, object)
    box[(0,) * ndim] = value
    return box


def _add(boxes: Array, axis: object, keepdims: bool) -> Array:
    values = [value for value in boxes.flat if value is not None]
    return _box(reduce(operator.add, values) if values else None, boxes.ndim)
