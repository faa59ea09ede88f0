"""Fuzzy c-medoids (Krishnapuram et al. 2001): centres are samples, under any dissimilarity."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, solve_from
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, Sums
from fuzzyseg.engine.variants import kernels
from fuzzyseg.engine.variants.rule import Rule, move
from fuzzyseg.engine.variants.starts import draw_indices
from fuzzyseg.errors import InputError

# costs(candidates, samples)[a, i] is the dissimilarity of samples[i] from candidates[a]. Both are
# indices; None stands for all samples.
Costs = Callable[[Array, Array | None], Array]

# The solver holds the medoids' indices as float32.
MAX_SAMPLES = 1 << 24
_EXACT_SAMPLES, _CANDIDATES, _TRIALS = 512, 16, 4
_KEPT_COSTS = 1 << 26


def fit_medoids(costs: Costs, weights: Array, options: FitOptions) -> Solution:
    """Return a solution whose `centres` are the indices of the medoids, as is a given `init`.

    Up to 512 samples, every one is tried as each medoid. More start from such a fit of a sample,
    and then try each class's top members.
    """
    if len(weights) > MAX_SAMPLES:
        raise InputError(f"medoids take at most {MAX_SAMPLES:,} samples; fit on a random subset")
    rng = np.random.default_rng(options.rng)
    size = max(_EXACT_SAMPLES, 16 * options.n_classes)
    if len(weights) <= size:
        return _fit_all(costs(np.arange(len(weights)), None), weights, options, rng)
    start = options.init
    if isinstance(start, str):
        sample, counts = np.unique(draw_indices(np.cumsum(weights), size, rng), return_counts=True)
        if len(sample) < options.n_classes:
            sample = np.argsort(weights)[-size:]
            counts = weights[sample]
        rough = replace(options, tol=1e-3, max_iter=30)
        start = sample[_fit_all(costs(sample, sample), counts, rough, rng).centres]
    kept: dict[int, Array] = {}

    def rows_for(indices: Array) -> Array:
        if len(kept) * len(weights) > _KEPT_COSTS:
            kept.clear()
        if new := [index for index in indices.tolist() if index not in kept]:
            kept.update(zip(new, costs(np.array(new), None).astype(np.float32), strict=True))
        return np.array([kept[index] for index in indices.tolist()])

    if isinstance(options.init, str):
        # A sample with too few distinct members leaves medoids on each other.
        for k in range(1, len(start)):
            nearest = rows_for(start[:k]).min(axis=0)
            start[k] = start[k] if nearest[start[k]] > 0 else np.argmax(nearest * weights)
    return _solve(rows_for, weights, [start], options, _CANDIDATES)


def memberships_from(costs: Array, m: float) -> Array:
    """Return FCM's memberships for (c, n) costs."""
    return Rule(kernels.GIVEN, m).members(Rows(costs), np.zeros((len(costs), 0)))


def _fit_all(
    table: Array, weights: Array, options: FitOptions, rng: np.random.Generator
) -> Solution:
    starts = [options.init]
    if isinstance(options.init, str):
        draw = partial(_spread_medoids, table, weights, options.n_classes, rng)
        starts = [draw() for _ in range(_TRIALS * options.n_init)]
    return _solve(table.astype(np.float32).__getitem__, weights, starts, options, None)


def _spread_medoids(table: Array, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Add medoids one by one: of some samples drawn by cost, the one that lowers it the most."""
    chosen = [rng.choice(len(weights), p=weights / weights.sum())]
    nearest = table[chosen[0]]
    while len(chosen) < count:
        odds = (weights * nearest).astype(np.float64)
        odds = odds if np.delete(odds, chosen).any() else np.ones(len(odds))
        odds[chosen] = 0
        candidates = rng.choice(len(odds), _CANDIDATES, p=odds / odds.sum())
        reach = np.minimum(nearest, table[candidates])
        best = np.argmin(reach @ weights)
        chosen.append(candidates[best])
        nearest = reach[best]
    return np.array(chosen)


def _solve(
    rows_for: Callable[[Array], Array],
    weights: Array,
    starts: list[Any],
    options: FitOptions,
    top: int | None,
) -> Solution:
    rule = Rule(kernels.GIVEN, options.m)
    no_centres = np.zeros((options.n_classes, 0))

    def sweep(state: Array, previous: Array, tol: float) -> Sums:
        medoids = state[:, 0].astype(np.intp)
        current = rows_for(medoids)
        pulls, sums = rule.pulls(Rows(current, weights), no_centres, no_centres, 0.0)
        nearest = current.argmin(axis=0)
        for k, pull in enumerate(pulls):
            # Keeping to its own members stops two classes from drifting onto one place.
            tried = np.flatnonzero((nearest == k) & (weights > 0))
            if top is not None and len(tried) > top:
                tried = tried[np.argpartition(current[k, tried], top)[:top]]
            tried = np.append(medoids[k], np.setdiff1d(tried, medoids, assume_unique=True))
            medoids[k] = tried[np.argmin(np.einsum("ai,i->a", rows_for(tried), pull))]
        is_same = options.tol > 0 and np.array_equal(medoids, state[:, 0])
        return move(state, medoids[:, None], replace(sums, settled=bool(is_same)))

    columns = (np.asarray(start, float)[:, None] for start in starts)
    solution = solve_from(sweep, columns, options, accelerate=False)
    medoids = solution.centres[:, 0].astype(np.intp)
    return replace(solution, centres=np.sort(medoids) if isinstance(options.init, str) else medoids)
