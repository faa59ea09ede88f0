"""Mini-batch FCM, for samples that come a few at a time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Sums
from fuzzyseg.engine.variants.starts import SAMPLE, fit_plain

# A batch that costs this many times the usual holds something that the centres have not met.
_SURPRISE = 1.25
_WORTH_A_RESTART = 0.97


class Batches:
    """Sweeps whose steps shrink as the batches add up, so that their noise averages out."""

    def __init__(self, m: float) -> None:
        self.m, self.count = m, 0
        self.mass: Array = np.zeros(1)

    def sweep(self, batch: Rows, centres: Array, previous: Array, tol: float) -> Sums:
        """Return the batch's sums, with the mass of all so far, and its objective per sample."""
        sums = batch.sweep(centres, previous, tol, self.m)
        # Batch t weighs t: the early ones were judged by poor centres.
        self.mass = self.mass * self.count / (self.count + 1) + sums.mass
        self.count += 1
        return replace(sums, mass=self.mass, objective=sums.objective / batch.each_weight().sum())


class Stream:
    """Centres that follow a stream in any order.

    Small steps cannot undo a start that missed a class, as when the stream is sorted by class. So
    a fair sample of the past is kept, and fitted afresh when a batch fits the centres badly.
    """

    def __init__(self, first: Rows, centres: Array, options: FitOptions) -> None:
        self.options = replace(options, init="spread", tol=1e-3, max_iter=100)
        self.rng = np.random.default_rng(options.rng)
        self.past, self.keys = first.values[:, :0], np.empty(0)
        self._remember(first)
        self.centres, self.batches = centres, Batches(options.m)
        self.batches.sweep(first, centres, centres, 0.0)
        self.usual_cost = self._past_cost(centres)

    def update(self, batch: Rows) -> float:
        """Take one step, and return the batch's objective per sample before it."""
        self._remember(batch)
        sums = self.batches.sweep(batch, self.centres, self.centres, 0.0)
        self.centres = self.centres + sums.step()
        if sums.objective > _SURPRISE * self.usual_cost:
            self._reconsider()
        return sums.objective

    def _remember(self, batch: Rows) -> None:
        """Keep the samples with the least exponential keys (Efraimidis and Spirakis 2006)."""
        with np.errstate(divide="ignore"):
            keys = self.rng.exponential(size=len(batch)) / batch.each_weight()
        enters = keys < (self.keys.max() if len(self.keys) >= SAMPLE else np.inf)
        keys = np.append(self.keys, keys[enters])
        kept = np.argsort(keys)[:SAMPLE]
        self.past = np.hstack([self.past, batch.values[:, enters]]).take(kept, axis=1)
        self.keys = keys[kept]

    def _past_cost(self, centres: Array) -> float:
        return Rows(self.past).sweep(centres, centres, 0.0, self.options.m).objective / len(
            self.keys
        )

    def _reconsider(self) -> None:
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        fresh = fit_plain(Rows(self.past), self.options).centres
        if self._past_cost(fresh) < _WORTH_A_RESTART * self._past_cost(self.centres):
            # Each class keeps its number.
            self.centres = fresh[linear_sum_assignment(cdist(self.centres, fresh))[1]]
            shares = Rows(self.past).sweep(self.centres, self.centres, 0.0, self.options.m).mass
            self.batches.mass = shares * self.batches.mass.sum() / shares.sum()
        self.usual_cost = self._past_cost(self.centres)
