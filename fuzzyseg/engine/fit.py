"""A whole FCM fit: choose starts, solve, keep the best."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine import starts
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, Sums, Sweep, solve

_START_SAMPLE = 4096
_REFINING_SAMPLE = 1 << 16
_RANDOM_TRIALS = 2
_TRIAL_TOL, _TRIAL_ITERATIONS = 3e-3, 40
_REFINING_TOL, _REFINING_ITERATIONS = 5e-4, 300

_DRAWN_STARTS = {"k-means++": starts.kmeans_plus_plus, "random": starts.random_samples}


class Source(Protocol):
    """Samples that live anywhere: in memory, in chunks or on a card."""

    def __len__(self) -> int: ...

    def sample(self, size: int, rng: np.random.Generator) -> Rows: ...

    def sweep(self, centres: Array, previous: Array, tol: float, m: float) -> Sums: ...


@dataclass(frozen=True, eq=False)
class FitOptions:
    """How to fit. `init` is "spread", "k-means++", "random", or centres in the samples' units."""

    n_classes: int
    m: float = 2.0
    init: str | Array = "spread"
    n_init: int = 1
    tol: float = 1e-4
    max_iter: int = 300
    rng: int | np.random.Generator | None = 0


def fit(source: Source, options: FitOptions) -> Solution:
    """Fit FCM to the samples."""
    return solve_from(partial(source.sweep, m=options.m), first_centres(source, options), options)


def solve_from(
    sweep: Sweep, starts: Iterable[Array], options: FitOptions, accelerate: bool = True
) -> Solution:
    """Solve from each start and return the solution with the lowest objective.

    Given centres, or `tol=0`, follow the plain iteration exactly; other fits may be accelerated.
    """
    accelerate = accelerate and isinstance(options.init, str) and options.tol > 0
    solutions = (
        solve(sweep, start, tol=options.tol, max_iter=options.max_iter, accelerate=accelerate)
        for start in starts
    )
    return min(solutions, key=lambda solution: solution.objective[-1])


def first_centres(source: Source, options: FitOptions) -> Iterator[Array]:
    """Yield the `n_init` starts, or the given centres once."""
    if not isinstance(options.init, str):
        yield options.init
        return
    rng = np.random.default_rng(options.rng)
    for attempt in range(options.n_init):
        sample = _varied_sample(source, options.n_classes, rng)
        if options.init == "spread":
            yield _spread_start(source, sample, options, rng, with_split=attempt == 0)
        else:
            yield _DRAWN_STARTS[options.init](sample, options.n_classes, rng)


def _spread_start(
    source: Source, sample: Rows, options: FitOptions, rng: np.random.Generator, with_split: bool
) -> Array:
    """Race a few well-spread starts on a small sample, and refine the winner on a larger one."""
    trial = replace(options, tol=_TRIAL_TOL, max_iter=_TRIAL_ITERATIONS)
    entrants = [starts.split_widest(sample, options.n_classes)] if with_split else []
    for _ in range(_RANDOM_TRIALS):
        entrants.append(starts.kmeans_plus_plus(sample, options.n_classes, rng))
    best = solve_from(partial(sample.sweep, m=options.m), entrants, trial)
    if len(source) > 4 * _REFINING_SAMPLE:
        sample = source.sample(_REFINING_SAMPLE, rng)
        # Many classes creep for hundreds of iterations, which cost little here.
        closer = replace(options, tol=_REFINING_TOL, max_iter=_REFINING_ITERATIONS)
        best = solve_from(partial(sample.sweep, m=options.m), [best.centres], closer)
    return best.centres


def _varied_sample(source: Source, n_classes: int, rng: np.random.Generator) -> Rows:
    """Draw a sample, enlarged while it has fewer distinct values than there are classes."""
    size = max(_START_SAMPLE, 64 * n_classes)
    sample = source.sample(size, rng)
    while len(sample) == size and count_distinct(sample.values, n_classes) < n_classes:
        size *= 16
        sample = source.sample(size, rng)
    return sample


def count_distinct(values: Array, limit: int, among: Array | None = None) -> int:
    """Count the distinct samples of (channels, ...) `values` where `among`, stopping at `limit`."""
    unseen = np.ones(values.shape[1:], bool) if among is None else among.copy()
    for count in range(limit):
        index = np.unravel_index(np.argmax(unseen), unseen.shape)
        if not unseen[index]:
            return count
        unseen &= np.logical_or.reduce([channel != channel[index] for channel in values])
    return limit
