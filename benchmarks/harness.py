"""Timing, memory and tables for all benchmarks."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np
from skimage import data

from fuzzyseg.arrays import Array


def best_time(function: Callable[[], object], repeats: int = 5) -> float:
    """Return the least of `repeats` wall times in seconds. More than one makes it a warm time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(function: Callable[[], object]) -> int:
    """Return the most bytes that Python and NumPy held at once for the call."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def photo(pixels: int, gray: bool = False, name: str = "astronaut") -> Array:
    """Return one of scikit-image's photos as a uint8 square of about `pixels` pixels."""
    side = round(pixels**0.5)
    picture = getattr(data, name)()
    if gray and picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(picture, (side, side), interpolation=cv2.INTER_CUBIC))
