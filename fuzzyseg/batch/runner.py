"""Run a stage over its jobs, and report on it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from fuzzyseg.batch.job import Failure, Job, Outcome
from fuzzyseg.batch.large import whole_or_in_chunks
from fuzzyseg.batch.pool import Work, available_memory, map_jobs
from fuzzyseg.batch.recipe import Recipe


@dataclass(frozen=True)
class Progress:
    """`done` of `total` inputs have passed a stage. While segmenting, `outcome` is the latest."""

    stage: Literal["fitting", "segmenting"]
    done: int
    total: int
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Runner:
    """How a run works through its jobs. `memory` is in bytes; a single job raises its errors."""

    memory: int | None
    progress: Callable[[Progress], None]
    on_compile: Callable[[], None]
    is_single: bool
    scheduler: str | None = None

    def fit(self, jobs: list[Job], recipe: Recipe, work: Work[Any]) -> Iterator[Any]:
        self.progress(Progress("fitting", 0, len(jobs)))
        with closing(self._values(work, jobs, recipe)) as values:
            for done, value in enumerate(values, start=1):
                self.progress(Progress("fitting", done, len(jobs)))
                yield value

    def segment(
        self, work: Work[None], jobs: list[Job], recipe: Recipe
    ) -> Iterator[tuple[Job, Outcome]]:
        if not jobs:
            return
        self.progress(Progress("segmenting", 0, len(jobs)))
        with closing(self._values(work, jobs, recipe)) as values:
            for done, (job, value) in enumerate(zip(jobs, values, strict=True), start=1):
                outcome = Outcome(job.name, "done", job.record_path)
                if isinstance(value, Failure):
                    outcome = Outcome(job.name, "failed", error=value.cause)
                self.progress(Progress("segmenting", done, len(jobs), outcome))
                yield job, outcome

    def _values(
        self, work: Work[Any], jobs: list[Job], recipe: Recipe
    ) -> Generator[Any, None, None]:
        from fuzzyseg.engine.jit import on_compile

        with on_compile(self.on_compile):
            if self.scheduler is not None:
                from fuzzyseg.batch.cluster import on_cluster

                yield from on_cluster(self.scheduler, work, jobs, recipe, self.is_single)
                return
            budget = partial(int, self.memory) if self.memory else available_memory
            work = partial(whole_or_in_chunks, work, budget)
            if self.is_single:
                yield work(jobs[0], recipe)
            else:
                yield from map_jobs(work, jobs, recipe, self.memory)
