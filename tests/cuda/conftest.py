"""These tests run in Numba's simulator, or on a real card with NUMBA_ENABLE_CUDASIM=0."""

import os
import sys

import pytest

os.environ.setdefault("NUMBA_ENABLE_CUDASIM", "1")

import numba

numba.config.reload_config()

from numba import cuda  # noqa: E402

from fuzzyseg.cuda import card  # noqa: E402

IS_SIMULATED = os.environ["NUMBA_ENABLE_CUDASIM"] == "1"


@pytest.fixture(autouse=True)
def few_threads(monkeypatch):
    """The simulator starts a Python thread for each of the card's."""
    if IS_SIMULATED:
        monkeypatch.setattr(card, "THREADS", 2)
        monkeypatch.setattr(card, "_BLOCKS_PER_PROCESSOR", 2)


@pytest.fixture
def scale():
    """How many times larger than the simulator's the inputs are along each axis."""
    return 1 if IS_SIMULATED else 12


@pytest.fixture
def cupy(monkeypatch):
    if not IS_SIMULATED:
        import cupy

        return cupy
    import strict_cupy

    monkeypatch.setitem(sys.modules, "cupy", strict_cupy)
    monkeypatch.setattr(
        cuda, "as_cuda_array", lambda array: cuda.to_device(array.held.copy()), raising=False
    )
    return strict_cupy
