"""Intuitionistic FCM (Chaira 2011)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, solve_from
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants import kernels
from fuzzyseg.engine.variants.base import Variant
from fuzzyseg.engine.variants.rule import Rule
from fuzzyseg.engine.variants.starts import starting_points


@dataclass(frozen=True)
class Intuitionistic(Variant):
    """Centres follow u* = u + π, with the hesitation π = 1 − u − (1 − u^α)^(1/α)."""

    alpha: float = 0.85

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        rule = Rule(kernels.INTUITIONISTIC, options.m, np.full((options.n_classes, 1), self.alpha))
        starts = starting_points(rows, options)
        # The iteration minimises no objective, so nothing could guard an accelerated one.
        return solve_from(partial(rule.sweep, rows), starts, options, accelerate=False)

    def hesitation(self, memberships: Array) -> Array:
        """Return π for memberships of any shape: 0 where they are 0 or 1."""
        against = np.maximum(1 - memberships**self.alpha, 0) ** (1 / self.alpha)
        return np.asarray(np.maximum(1 - memberships - against, 0))
