"""Semi-supervised FCM (Bensaid et al. 1996): a labelled sample belongs to its own class only."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, count_distinct, solve_from
from fuzzyseg.engine.rows import Rows, single
from fuzzyseg.engine.solver import Solution, Sums, Sweep
from fuzzyseg.engine.starts import split_widest

_SAMPLE = 4096
_TRIALS = 4


@dataclass(frozen=True, eq=False)
class Guide:
    """The samples known to be of one class, perhaps none, and how many centres the class has."""

    rows: Rows
    n_centres: int = 1


def fit_guided(
    unlabelled: Rows,
    guides: Sequence[Guide],
    options: FitOptions,
    strength: float = 1.0,
    constrain: Callable[[Sweep], Sweep] = lambda sweep: sweep,
) -> tuple[Solution, Array]:
    """Fit one guide per class, and return the solution with the class index of each centre.

    A few labels would count for nothing, so together they weigh `strength` times the unlabelled
    samples, each class alike. Centres start on their labels; a class with none is found from the
    data. `options.n_classes` and `options.init` are not used. `constrain` may wrap the sweep, to
    keep the centres on a surface.
    """
    rng = np.random.default_rng(options.rng)
    share = label_share(unlabelled.each_weight(), len(guides), strength)
    known = {k: _weighing(guide.rows, share) for k, guide in enumerate(guides) if len(guide.rows)}
    counts = [
        count_distinct(guide.rows.values, guide.n_centres) if k in known else guide.n_centres
        for k, guide in enumerate(guides)
    ]
    owners = np.repeat(np.arange(len(guides)), counts)
    start = np.full((len(owners), len(unlabelled.values)), np.nan)
    for k, rows in known.items():
        start[owners == k] = split_widest(rows.sample(_SAMPLE, rng), counts[k])

    def sweep_labelled(classes: list[int], centres: Array, previous: Array, tol: float) -> Sums:
        shift, mass, objective, settled = np.zeros(start.shape), np.zeros(len(start)), 0.0, True
        for k in classes:
            own = owners == k
            part = known[k].sweep(centres[own], previous[own], tol, options.m)
            shift[own], mass[own] = part.shift, part.mass
            objective, settled = objective + part.objective, settled and part.settled
        return Sums(shift, mass, objective, settled)

    # Labels belong wholly to a class's only centre, so one pass gives their sums for any place.
    origin = single(np.nan_to_num(start)).astype(np.float64)
    at_origin = sweep_labelled([k for k in known if counts[k] == 1], origin, origin, 0.0)
    with_several = [k for k in known if counts[k] > 1]

    def sweep_with(free: Rows, pull: float) -> Sweep:
        def sweep(centres: Array, previous: Array, tol: float) -> Sums:
            part = _moved(at_origin, centres - origin)
            part += sweep_labelled(with_several, centres, previous, tol)
            part = Sums(pull * part.shift, pull * part.mass, pull * part.objective, part.settled)
            return free.sweep(centres, previous, tol, options.m) + part

        return constrain(sweep)

    if np.isnan(start).any():
        sample = unlabelled.sample(_SAMPLE, rng)
        pull = sample.each_weight().sum() / unlabelled.each_weight().sum()
        entrants = [_completed(start, sample, rng) for _ in range(_TRIALS)]
        start = solve_from(sweep_with(sample, pull), entrants, options).centres
    return solve_from(sweep_with(unlabelled, 1.0), [start], options), owners


def guides_from(rows: Rows, known: Array, n_classes: int) -> tuple[Rows, list[Guide]]:
    """Split samples by their class index in `known`, where −1 is unknown."""
    return rows.take(known < 0), [Guide(rows.take(known == k)) for k in range(n_classes)]


def label_share(unlabelled_weights: Array, n_classes: int, strength: float) -> float:
    """Return the total weight of one class's labels."""
    return float(strength * (unlabelled_weights.sum() or 1.0) / n_classes)


def _moved(sums: Sums, step: Array) -> Sums:
    """Return what the sums become if the centres take a step and no membership changes."""
    shift = sums.shift - sums.mass[:, None] * step
    return Sums(shift, sums.mass, sums.objective - float(np.vdot(step, sums.shift + shift)), True)


def _weighing(rows: Rows, total: float) -> Rows:
    weights = rows.each_weight()
    return replace(rows, weights=weights * (total / weights.sum()))


def _completed(start: Array, sample: Rows, rng: np.random.Generator) -> Array:
    """Put each missing centre on a sample, drawn by its squared distance from the others."""
    start = start.copy()
    for k in np.flatnonzero(np.isnan(start[:, 0])):
        gaps = sample.values - start[~np.isnan(start[:, 0]), :, None]
        nearest = np.square(gaps).sum(axis=1).min(axis=0, initial=np.finfo(np.float32).max)
        odds = sample.each_weight() * nearest + np.finfo(float).tiny
        start[k] = sample.values[:, rng.choice(len(odds), p=odds / odds.sum())]
    return start
