"""What the fits of all variants share."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, Sums, Sweep, solve


def solve_from(
    sweep: Sweep, starts: Iterable[Array], options: FitOptions, accelerate: bool = True
) -> Solution:
    """Solve from each start and keep the lowest objective."""
    accelerate = accelerate and isinstance(options.init, str) and options.tol > 0
    solutions = (
        solve(sweep, start, tol=options.tol, max_iter=options.max_iter, accelerate=accelerate)
        for start in starts
    )
    return min(solutions, key=lambda solution: solution.objective[-1])


def move(old: Array, new: Array, objective: float, settled: bool) -> Sums:
    """Return sums that take the solver from `old` to `new`, for updates that are not means."""
    return Sums(new - old, np.ones(len(old)), objective, settled)


def weights_of(rows: Rows) -> Array:
    """Return each sample's weight in float64."""
    return rows.weights.astype(np.float64) if rows.weights.size else np.ones(len(rows))
