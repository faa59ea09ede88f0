"""Find the card, and launch kernels on it."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from fuzzyseg.backends import needs_extra
from fuzzyseg.errors import InputError

THREADS = 256
# A multiple of every likely number of blocks that a multiprocessor holds, so no wave is part idle.
_BLOCKS_PER_PROCESSOR = 12
# A thread adds no more than this many terms in float32.
_MOST_PER_THREAD = 512


def require() -> None:
    """Say what is missing, unless kernels can run."""
    with needs_extra("cuda", "the device cuda"):
        import_module("numba_cuda")  # Numba's own, older target would answer in its place.
    from numba import cuda

    if not cuda.is_available():
        cause = " ".join(str(cuda.cuda_error() or "").split()).partition(". ")[0].rstrip(".")
        raise InputError(
            "the device cuda needs an NVIDIA card and its driver, and none was found"
            f"{f' ({cause})' if cause else ''}; check nvidia-smi, or use the device cpu"
        )


def processors() -> int:
    """Return the card's number of multiprocessors. The simulator counts as one."""
    from numba import cuda

    return int(getattr(cuda.get_current_device(), "MULTIPROCESSOR_COUNT", 1))


def block_count(length: int) -> int:
    """Return the number of blocks for a kernel whose threads stride over `length` items."""
    wave = processors() * _BLOCKS_PER_PROCESSOR
    waves = -(-length // (wave * THREADS * _MOST_PER_THREAD))
    return min(waves * wave, -(-length // THREADS))


def launch(kernel: Any, length: int, *arguments: Any) -> None:
    """Run a kernel whose threads stride over `length` items."""
    from numba import cuda

    # Its warning of an underused card is for authors of kernels, and small images are no fault.
    config: Any = cuda.config
    before, config.CUDA_LOW_OCCUPANCY_WARNINGS = config.CUDA_LOW_OCCUPANCY_WARNINGS, 0
    try:
        configured = kernel[block_count(length), THREADS]
    finally:
        config.CUDA_LOW_OCCUPANCY_WARNINGS = before
    configured(*arguments)
