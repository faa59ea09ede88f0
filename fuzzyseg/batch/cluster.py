"""Run jobs on an existing `dask.distributed` cluster, whose workers see the same files."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fuzzyseg.backends import needs_extra
from fuzzyseg.batch.job import Failure, Job, attempt
from fuzzyseg.batch.large import can_stream, in_chunks, is_too_large
from fuzzyseg.batch.pool import Work, available_memory
from fuzzyseg.batch.recipe import Recipe
from fuzzyseg.errors import InputError
from fuzzyseg.output.bundle import roll_back

with needs_extra("dask", "--scheduler"):
    from distributed import Client, KilledWorker

CONNECT_SECONDS = 10
_QUEUED_PER_THREAD = 4
_DIED = "it kept killing the cluster's workers, by a crash or for lack of memory"


def on_cluster(
    address: str, work: Work[Any], jobs: Sequence[Job], recipe: Recipe, is_single: bool
) -> Iterator[Any]:
    """Yield the value of `work` for each job, in order. A single job raises its errors.

    A single image, and any that is too large for one worker, is spread over all in chunks.
    """
    model = recipe.model.absolute() if isinstance(recipe.model, Path) else recipe.model
    recipe, jobs = replace(recipe, model=model), [_absolute(job) for job in jobs]
    if is_single and not all(map(can_stream, jobs[0].sources)):
        raise InputError(
            f"{jobs[0].sources[0].path} cannot be read in chunks, so a cluster cannot share it; "
            "leave out --scheduler, or convert it to OME-Zarr or TIFF"
        )
    with _connected(address) as client:
        _check_workers(client, jobs[0])
        if is_single:
            yield _spread(work, jobs[0], recipe)
        else:
            yield from _job_by_job(client, work, jobs, recipe)


@contextmanager
def _connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; give the address that `dask scheduler` "
            "prints, like tcp://HOST:8786"
        ) from error
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with client:
            yield client
    finally:
        log.setLevel(level)


def _check_workers(client: Client, job: Job) -> None:
    from fuzzyseg import __version__

    paths = [str(path) for path in (job.sources[0].path, _nearest_folder(job.folder))]

    # Local, so that it is sent as code, and also runs where fuzzyseg is missing.
    def fault() -> str:
        from importlib import import_module, util
        from os import path

        if not util.find_spec("fuzzyseg") or import_module("fuzzyseg").__version__ != __version__:
            return f"lacks fuzzyseg {__version__}; install it on every worker"
        hidden = [name for name in paths if not path.exists(name)]  # noqa: PTH110
        return f"cannot see {hidden[0]}; use a file system that all share" if hidden else ""

    for worker, cause in client.run(fault, on_error="ignore").items():
        if cause:
            raise InputError(f"the worker at {worker} {cause}")


def _spread(work: Work[Any], job: Job, recipe: Recipe) -> Any:
    try:
        return in_chunks(work, job, recipe)
    except KilledWorker:
        raise InputError(f"{job.sources[0].path}: {_DIED}; give each thread 1 GB") from None


def _job_by_job(
    client: Client, work: Work[Any], jobs: Sequence[Job], recipe: Recipe
) -> Iterator[Any]:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    shares = [one["memory_limit"] // one["nthreads"] for one in workers if one["memory_limit"]]
    memory = min(shares, default=available_memory())
    window = _QUEUED_PER_THREAD * max(sum(one["nthreads"] for one in workers), 1)
    one_thread = replace(recipe, settings=replace(recipe.settings, workers=1))
    running: deque[tuple[Job, Any]] = deque()

    def finish_first() -> Any:
        job, future = running.popleft()
        if future is None:
            return attempt(partial(_spread, work), job, recipe)
        try:
            return future.result()
        except KilledWorker:
            roll_back(job.record_path, job.inputs)
            return Failure(_DIED)

    for job in jobs:
        # Wrapped whole, or Dask would take the job apart in search of its own objects.
        task = partial(attempt, work, job, one_thread)
        is_large = is_too_large(job, recipe, lambda: memory)
        running.append((job, None if is_large else client.submit(task, pure=False)))
        if len(running) >= window:
            yield finish_first()
    while running:
        yield finish_first()


def _absolute(job: Job) -> Job:
    """Workers have their own working folders."""
    sources = tuple(
        replace(one, path=one.path.absolute(), files=tuple(map(Path.absolute, one.files)))
        for one in job.sources
    )
    return replace(
        job,
        sources=sources,
        folder=job.folder.absolute(),
        mask=job.mask and job.mask.absolute(),
        seeds=job.seeds and job.seeds.absolute(),
        neighbours=tuple(map(Path.absolute, job.neighbours)),
    )


def _nearest_folder(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.exists())
