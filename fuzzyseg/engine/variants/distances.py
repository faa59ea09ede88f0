"""FCM under the cosine and Manhattan distances, whose centres are not weighted means."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, solve_from
from fuzzyseg.engine.rows import Rows, single
from fuzzyseg.engine.solver import Solution, Sums, Sweep
from fuzzyseg.engine.threads import split_range
from fuzzyseg.engine.variants import kernels
from fuzzyseg.engine.variants.base import Variant, top_class
from fuzzyseg.engine.variants.guided import fit_guided, guides_from, label_share
from fuzzyseg.engine.variants.rule import Rule, move
from fuzzyseg.engine.variants.starts import robust_fit, starting_points

_THREAD_VALUES = 1 << 18


@dataclass(frozen=True)
class Cosine(Variant):
    """For samples of unit length: centres of unit length too, so that D = 2 (1 − cos)."""

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        sweep = _on_sphere(partial(rows.sweep, m=options.m))
        return solve_from(sweep, starting_points(rows, options), options)

    def fit_labelled(
        self, rows: Rows, options: FitOptions, known: Array, strength: float
    ) -> Solution:
        unlabelled, guides = guides_from(rows, known, options.n_classes)
        return fit_guided(unlabelled, guides, options, strength, _on_sphere)[0]


@dataclass(frozen=True)
class Manhattan(Variant):
    """Jajuga (1991): D = Σ_j |x_j − v_j|, and each v_j is the median weighted by u^m."""

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        rule, starts = Rule(kernels.MANHATTAN, options.m), list(starting_points(rows, options))
        if isinstance(options.init, str) and options.init == "spread":
            # The usual start may have spent a centre on outliers; this cost says which is better.
            rivals = (starts[0], robust_fit(rows, options)[0])
            starts[0] = min(rivals, key=lambda v: rule.sweep(rows, v, v, 0.0).objective)
        sweep = _to_medians(rows.values, partial(rule.pulls, rows))
        return solve_from(sweep, starts, options, accelerate=False)

    def fit_labelled(
        self, rows: Rows, options: FitOptions, known: Array, strength: float
    ) -> Solution:
        rule, weights = Rule(kernels.MANHATTAN, options.m), rows.each_weight()
        unlabelled = replace(rows, weights=weights * (known < 0))
        at = np.flatnonzero(known >= 0)
        share = label_share(unlabelled.weights, options.n_classes, strength)
        fixed = share * weights[at] / np.bincount(known[at], weights[at])[known[at]]

        def pulls(centres: Array, previous: Array, tol: float) -> tuple[Array, Sums]:
            found, sums = rule.pulls(unlabelled, centres, previous, tol)
            found[known[at], at] = fixed
            costs = np.abs(rows.values[:, at].T - centres[known[at]]).sum(axis=1)
            return found, replace(sums, objective=sums.objective + costs @ fixed)

        start = super().fit_labelled(rows, options, known, strength).centres
        return solve_from(_to_medians(rows.values, pulls), [start], options, accelerate=False)

    def labels(self, rows: Rows, classes: Array, m: float) -> Array:
        return top_class(self.memberships(rows, classes, m))

    def memberships(self, rows: Rows, classes: Array, m: float) -> Array:
        return Rule(kernels.MANHATTAN, m).members(rows, classes)


def unit_length(vectors: Array) -> Array:
    """Scale each row to length 1. Rows of zeros stay."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def _on_sphere(free: Sweep) -> Sweep:
    def sweep(centres: Array, previous: Array, tol: float) -> Sums:
        now = unit_length(centres)
        sums = free(now, unit_length(previous), tol)
        return move(centres, unit_length(now + sums.step()), sums)

    return sweep


def _to_medians(values: Array, pulls: Callable[[Array, Array, float], tuple[Array, Sums]]) -> Sweep:
    """Return a sweep that moves each centre to the median of the values, weighted by its pulls."""
    order = np.empty(values.shape, np.uint32)

    def sort(first: int, last: int) -> None:
        for j in range(first, last):
            order[j] = np.argsort(values[j])

    def sweep(centres: Array, previous: Array, tol: float) -> Sums:
        (found, sums), medians = pulls(centres, previous, tol), single(centres)

        def find(first: int, last: int) -> None:
            for k in range(first, last):
                kernels.weighted_medians(values, order, found[k], medians[k])

        split_range(find, len(centres), _THREAD_VALUES // values.size)
        return move(centres, medians, sums)

    split_range(sort, len(values), _THREAD_VALUES // values.shape[1])
    return sweep
