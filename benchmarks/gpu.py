"""Run the GPU tests on the card, then time it against its own bandwidth, the CPU and plain CuPy.

It needs no install: only numpy, scipy, scikit-image, OpenCV, numba-cuda, CuPy and pytest.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import cuda

import fuzzyseg
from benchmarks.harness import best_time, photo, print_table
from fuzzyseg.arrays import Array
from fuzzyseg.cuda import card
from fuzzyseg.cuda.intake import to_host
from fuzzyseg.cuda.rows import CardRows
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, solve
from fuzzyseg.engine.threads import worker_count
from fuzzyseg.settings import Settings

_MEANS = np.array([[0, 0, 0], [3, 0, 1], [0, 3, 1], [2, 2, 4]], np.float32)
# Far enough off that no run converges early.
_START = 1.5 + 0.1 * _MEANS
_ITERATIONS = 8
_COPIES = 10


def mixture(pixels: int) -> Array:
    """Return (3, pixels) float32 values from four overlapping classes."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((3, pixels), np.float32)
    values += _MEANS.T[:, rng.integers(len(_MEANS), size=pixels, dtype=np.uint8)]
    return values


def fused_fcm(rows: Rows | CardRows) -> Solution:
    """Run the solver as `segment` does, with its test for convergence and its transfers."""
    return solve(partial(rows.sweep, m=2.0), _START, tol=Settings.tol, max_iter=_ITERATIONS)


def plain_fcm(cupy: Any, values: Any) -> Array:
    """Return the centres of FCM with m = 2, in array operations. It tests for no convergence."""
    centres = cupy.asarray(_START)
    for _ in range(_ITERATIONS):
        distances = cupy.stack([((values - centre[:, None]) ** 2).sum(0) for centre in centres])
        closeness = 1 / cupy.maximum(distances, 1e-12)
        weights = (closeness / closeness.sum(0)) ** 2
        centres = weights @ values.T / weights.sum(1)[:, None]
    return to_host(centres)


def copy_bandwidth(cupy: Any, values: Any) -> float:
    """Return the bytes read and written per second by a copy within the card."""
    target = cupy.empty_like(values)

    def copy() -> None:
        for _ in range(_COPIES):
            cupy.copyto(target, values)
        cuda.synchronize()

    return float(2 * _COPIES * values.nbytes / best_time(copy))


def report_iteration(cupy: Any, pixels: int, repeats: int = 3) -> None:
    in_memory = Rows(mixture(pixels))
    on_card, values = CardRows.upload(in_memory), cupy.asarray(in_memory.values)
    expected, found = fused_fcm(in_memory), fused_fcm(on_card)
    assert expected.n_iter == found.n_iter == _ITERATIONS
    np.testing.assert_allclose(found.centres, expected.centres, atol=1e-3)
    ours, cpu, plain = (
        best_time(run, repeats) / _ITERATIONS
        for run in (
            partial(fused_fcm, on_card),
            partial(fused_fcm, in_memory),
            partial(plain_fcm, cupy, values),
        )
    )
    bandwidth = copy_bandwidth(cupy, values)
    print_table(
        (f"one iteration, {pixels:,} pixels × 3 channels, c = 4", "ms", "the card has", "target"),
        [
            ("the card", f"{ours * 1e3:.3g}", "", ""),
            (
                f"the data read once at the copy bandwidth, {bandwidth / 1e9:,.0f} GB/s",
                f"{values.nbytes / bandwidth * 1e3:.3g}",
                f"{values.nbytes / ours / bandwidth:.0%}",
                "70%",
            ),
            (f"{worker_count()} CPU cores", f"{cpu * 1e3:.3g}", f"{cpu / ours:.1f}×", "10×"),
            ("plain CuPy", f"{plain * 1e3:.3g}", f"{plain / ours:.1f}×", "5×"),
        ],
    )
    gap = np.abs(plain_fcm(cupy, values) - expected.centres).max()
    print(f"\nPlain CuPy's centres are within {gap:.1g} of the CPU's.")


def report_methods(pixels: int, repeats: int = 3) -> None:
    """Time `segment` from a NumPy picture to NumPy labels, so with all transfers."""
    picture = photo(pixels)
    noisy = (picture + np.random.default_rng(0).normal(0, 15, picture.shape)).clip(0, 255)
    picture = noisy.astype(np.uint8)

    def row(method: str) -> tuple[str, ...]:
        runs = [
            partial(fuzzyseg.segment, picture, 4, method=method, device=device)
            for device in ("cpu", "cuda")
        ]
        same = np.mean(runs[0]().labels == runs[1]().labels)
        return method, *(f"{best_time(run, repeats):.3g}" for run in runs), f"{same:.4%}"

    header = (f"noisy photo, {pixels:,} pixels", "CPU s", "card s", "labels that agree")
    print_table(header, map(row, ("fcm", "fcm_s", "auto")))


def run_tests() -> int:
    # The cut keeps out tests/conftest.py, which needs Hypothesis.
    command = [sys.executable, "-m", "pytest", "-q", "--confcutdir=tests/cuda", "tests/cuda"]
    on_card = os.environ | {"NUMBA_ENABLE_CUDASIM": "0"}
    return subprocess.run(command, cwd=Path(__file__).parents[1], env=on_card).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels", type=int, default=100_000_000)
    pixels = parser.parse_args().pixels
    try:
        card.require()
    except fuzzyseg.InputError as error:
        raise SystemExit(str(error)) from None
    import cupy

    status = run_tests()
    print(f"\n{cuda.get_current_device().name}")
    report_iteration(cupy, pixels)
    report_methods(pixels // 8)
    return status


if __name__ == "__main__":
    sys.exit(main())
