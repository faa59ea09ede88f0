"""Spread GIL-free work over threads.

Threads live for one call only: Numba's own pools and module-level ones break after a fork.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_workers: ContextVar[int | None] = ContextVar("workers", default=None)


def worker_count() -> int:
    """Return the number of threads that work may use now."""
    if chosen := _workers.get():
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def use_workers(count: int | None) -> Iterator[None]:
    """Use `count` threads within the block; None keeps the current number."""
    token = _workers.set(count or _workers.get())
    try:
        yield
    finally:
        _workers.reset(token)


def thread_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Apply `function` to the items in parallel, keeping their order. Nested calls run serially."""
    items = list(items)
    count = min(worker_count(), len(items))
    if count <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(count, initializer=_workers.set, initargs=(1,)) as pool:
        return list(pool.map(function, items))


def split_range(function: Callable[[int, int], object], length: int, grain: int = 1) -> None:
    """Call `function(start, stop)` on one part of `range(length)` per thread.

    Parts are at least `grain` long. Their bounds depend on the thread count, so what `function`
    computes for an index must not.
    """
    count = min(worker_count(), length // max(grain, 1))
    if count <= 1:
        function(0, length)
        return
    first, *rest = pairwise(length * part // count for part in range(count + 1))
    with ThreadPoolExecutor(count - 1, initializer=_workers.set, initargs=(1,)) as pool:
        pending = [pool.submit(function, *part) for part in rest]
        with use_workers(1):
            function(*first)
        for future in pending:
            future.result()
