"""Run jobs on all cores, within a memory budget."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from fuzzyseg.batch.job import Failure, Job, attempt
from fuzzyseg.batch.recipe import Recipe
from fuzzyseg.engine.threads import use_workers, worker_count
from fuzzyseg.errors import InputError
from fuzzyseg.output.bundle import roll_back

Value = TypeVar("Value")
Work = Callable[[Job, Recipe], Value]

# Less work than this is done sooner here than by processes that must first start.
WORTH_A_POOL_SECONDS = 2.0
_QUEUED_PER_WORKER = 4
_IDLE_WORKER_BYTES, _SMALLEST_SHARE = 200 << 20, 300 << 20
_BYTES_PER_PIXEL, _BYTES_PER_MEMBERSHIP = 48, 8
_SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


def map_jobs(
    work: Work[Value], jobs: Sequence[Job], recipe: Recipe, memory: int | None = None
) -> Iterator[Value | Failure]:
    """Yield the value of `work` for each job, in order.

    The first jobs run in this process, on all threads. That compiles the kernels once, and shows
    whether the rest are worth a process per core.
    """
    waiting, spent = deque(jobs), 0.0
    while waiting:
        start = time.perf_counter()
        value = attempt(work, waiting.popleft(), recipe)
        timed = len(jobs) - len(waiting) - 1
        spent += time.perf_counter() - start if timed else 0  # The first one also imports.
        yield value
        if timed and len(waiting) > 1 and spent / timed * len(waiting) >= WORTH_A_POOL_SECONDS:
            memory = memory or available_memory()
            count, pixels = divide_memory(recipe, memory, len(waiting))
            # A card or a neural network is better fed by one process.
            if count > 1 and recipe.settings.device == "cpu" and recipe.settings.features != "deep":
                yield from _in_processes(work, waiting, recipe, count, pixels)


def available_memory() -> int:
    """Return the default budget: most of the free memory, or of a container's limit."""
    import psutil

    free = psutil.virtual_memory().available
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            free = min(free, int(Path(limit).read_text()))
    return int(0.7 * free)


def divide_memory(recipe: Recipe, memory: int, n_jobs: int) -> tuple[int, int]:
    """Return the number of workers, and the most pixels that each has room for."""
    with use_workers(recipe.settings.workers):
        spare = memory - _IDLE_WORKER_BYTES  # This process.
        count = max(min(worker_count(), n_jobs, spare // _SMALLEST_SHARE), 1)
    n_classes = recipe.settings.n_classes
    per_pixel = _BYTES_PER_PIXEL + _BYTES_PER_MEMBERSHIP * (8 if n_classes == "auto" else n_classes)
    return count, max((spare // count - _IDLE_WORKER_BYTES) // per_pixel, 1)


def _in_processes(
    work: Work[Value], waiting: deque[Job], recipe: Recipe, count: int, pixels: int
) -> Iterator[Value | Failure]:
    """Empty `waiting`. An image too large for a worker's share runs alone, in this process."""
    pixels = min(pixels, recipe.max_pixels)
    share = replace(recipe, settings=replace(recipe.settings, workers=1), max_pixels=pixels)
    running: deque[tuple[Job, Future[Any]]] = deque()
    suspects = 0  # After a worker dies, the jobs that were under way run one at a time.
    pool = _start_pool(count)
    try:
        while waiting or running:
            try:
                while waiting and len(running) < (1 if suspects else count * _QUEUED_PER_WORKER):
                    running.append((waiting[0], pool.submit(attempt, work, waiting[0], share)))
                    waiting.popleft()
                value = running[0][1].result()
            except BrokenExecutor:
                _stop(pool)
                pool = _start_pool(count)
                if not (suspects and running):
                    suspects = len(running)
                    waiting.extendleft(job for job, _ in reversed(running))
                    running.clear()
                    continue
                roll_back(running[0][0].record_path, running[0][0].inputs)
                value = Failure("its worker process died, from a crash or for lack of memory")
            job, _ = running.popleft()
            suspects = max(suspects - 1, 0)
            if isinstance(value, Failure) and _is_larger(job, pixels):
                wait([future for _, future in running])
                value = attempt(work, job, recipe)
            yield value
    finally:
        _stop(pool)
        for job, _ in running:
            roll_back(job.record_path, job.inputs)


def _is_larger(job: Job, pixels: int) -> bool:
    with suppress(InputError):
        return job.sources[0].peek().pixels > pixels
    return False


def _start_pool(count: int) -> Executor:
    # loky, since fresh interpreters are safe beside any library and need no __main__ guard.
    from loky import ProcessPoolExecutor

    # It renews a worker whose memory grew, which is normal here, and warns of it.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    pool = ProcessPoolExecutor(
        count, initializer=_prepare_worker, initargs=(os.getpid(),), env=_SINGLE_THREADED
    )
    if sys.platform != "win32":
        # Workers inherit the block, so Ctrl-C draws no traceback from one that is still starting.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return pool


def _stop(pool: Any) -> None:
    pool.shutdown(kill_workers=True)
    # loky does not wait for this thread, and warns of a leak if the process exits before it.
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(0.5)


def _prepare_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    import psutil

    def follow() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
