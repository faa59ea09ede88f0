"""FCM on a few samples at a time."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.base import CentreClusterer, Count, Fuzziness, merge_repeats
from fuzzyseg.cluster.space import single_blas
from fuzzyseg.engine.fit import FitOptions, count_distinct, solve_from
from fuzzyseg.engine.rows import Rows, even_ranks
from fuzzyseg.engine.solver import Solution, Sums
from fuzzyseg.engine.threads import thread_map
from fuzzyseg.engine.variants.starts import SAMPLE, draw_indices, starting_points
from fuzzyseg.engine.variants.stream import Batches, Stream

_BLOCK_VALUES = 1 << 19


class MiniBatchFuzzyCMeans(CentreClusterer):
    """FCM from random batches, which never copies the whole table, and `partial_fit` for streams.

    An iteration is one batch of `batch_size` rows, and its objective is scaled up to the table.
    A table no larger than a batch is fitted whole. The rest is as in `FuzzyCMeans`.
    """

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        batch_size: int = 4096,
        tol: float = 1e-3,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.batch_size = batch_size

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch, in bounded memory. `labels_` and `memberships_` are its own.

        Batches may come in any order, even sorted by cluster. Clusters that coincide may yet part
        when more batches come, so `CollapseWarning` waits until the model predicts.
        """
        if not hasattr(self, "_stream"):
            with single_blas():
                self._fit(*self._begin(X, sample_weight))
            return self
        X = self._checked(X)
        weights = checks.weights("sample_weight", sample_weight, len(X))
        weights = np.ones(len(X)) if weights is None else weights
        rows = Rows(self._space.apply(X), weights / self._weight_unit)
        cost = self._stream.update(rows) * rows.each_weight().sum()
        self._keep(Solution(self._stream.centres, np.array([cost]), False), self._weight_unit)
        self.n_iter_ = self._stream.batches.count
        self._describe(X, weights, rows)
        return self

    def _fit(self, X: Array, weights: Array | None, options: FitOptions) -> None:
        size, rng = checks.whole("batch_size", self.batch_size), np.random.default_rng(options.rng)
        running = None if weights is None else np.cumsum(weights)
        total = float(len(X) if running is None else running[-1])

        def draw(count: int) -> Array:
            if running is None:
                return np.asarray(X[even_ranks(len(X), count, rng)])
            return np.asarray(X[draw_indices(running, count, rng)])

        sample = draw(SAMPLE) if len(X) > max(SAMPLE, size) else None
        if sample is None or count_distinct(sample.T, options.n_classes) < options.n_classes:
            first = merge_repeats(X, weights)
        else:
            first = sample, np.full(SAMPLE, total / SAMPLE)
        rows, options, self._weight_unit = self._prepare(*first, options)
        if len(X) <= size:
            self._keep(self._solve(rows, options), self._weight_unit)
        else:
            # The starts are compared on one sample; batches would rank them by luck.
            start = options.init
            if isinstance(start, str):
                start = min(
                    starting_points(rows, options),
                    key=lambda centres: rows.sweep(centres, centres, 0.0, options.m).objective,
                )
            batches = Batches(options.m)

            def sweep(centres: Array, previous: Array, tol: float) -> Sums:
                return batches.sweep(Rows(self._space.apply(draw(size))), centres, previous, tol)

            self._keep(solve_from(sweep, [start], options, accelerate=False), total)
        self._stream = Stream(rows, self._classes, options)
        self._describe_in_blocks(X)

    def _rows(self, X: Any) -> Rows:
        rows = super()._rows(X)
        self._warn_of_collapse(self._memberships(Rows(self._stream.past)), stacklevel=4)
        return rows

    def _describe_in_blocks(self, X: Array) -> None:
        step = max(1, _BLOCK_VALUES // X.shape[1])
        self.labels_ = np.empty(len(X), np.int32)
        self.memberships_ = np.empty((self.n_clusters_, len(X)), np.float32).T

        def describe(start: int) -> None:
            block = slice(start, start + step)
            rows = Rows(self._space.apply(X[block]))
            self.labels_[block], self.memberships_[block] = (
                self._labels(rows),
                self._memberships(rows),
            )

        thread_map(describe, range(0, len(X), step))
        self.cluster_centers_ = self._space.to_input(self._classes)
