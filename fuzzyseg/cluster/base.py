"""What all the estimators share: checks, the "auto" options, and the calls to the engine."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.indices import coinciding
from fuzzyseg.cluster.space import Linear, Space, single_blas
from fuzzyseg.engine.fit import FitOptions, count_distinct
from fuzzyseg.engine.rows import Rows, none
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants.base import Variant
from fuzzyseg.engine.variants.starts import SAMPLE, STARTS
from fuzzyseg.errors import InputError
from fuzzyseg.settings import MAX_CLASSES

Count = int | Literal["auto"]
Fuzziness = float | Literal["auto"]

_MERGED_ROWS, _MERGED_VALUES = 2048, 1 << 16


class CollapseWarning(ConvergenceWarning):
    """Clusters have fallen onto each other, so their labels mean nothing."""


class FuzzyClusterer(ClusterMixin, BaseEstimator):
    """The parameters and attributes of every estimator; `FuzzyCMeans` documents them."""

    _STARTS: tuple[str, ...] = STARTS
    _CURE = (
        "lower m (m='auto' finds a value), ask for fewer clusters, or reduce the features by PCA"
    )

    def __init__(
        self,
        n_clusters: Count,
        m: Fuzziness,
        tol: float,
        max_iter: int,
        init: Any,
        n_init: int,
        random_state: Any,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.tol = tol
        self.max_iter = max_iter
        self.init = init
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        with single_blas():
            self._fit(*self._begin(X, sample_weight))
        self._warn_of_collapse(self.memberships_)
        return self

    def predict(self, X: Any) -> Array:
        """Return each sample's cluster, counted from 0."""
        return self._labels(self._rows(X))

    def predict_proba(self, X: Any) -> Array:
        """Return the memberships, (n, c) float32. Each row sums to 1."""
        return self._memberships(self._rows(X))

    def _fit(self, X: Array, weights: Array | None, options: FitOptions) -> None:
        """Set `labels_`, `memberships_` and `cluster_centers_`, and call `_record`."""
        raise NotImplementedError

    def _rows(self, X: Any) -> Rows:
        """Return new samples in the form that `_labels` and `_memberships` take."""
        raise NotImplementedError

    def _labels(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _memberships(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _checked(self, X: Any, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])

    def _begin(self, X: Any, sample_weight: Any) -> tuple[Array, Array | None, FitOptions]:
        """Check the input, and settle `n_clusters_` and `m_`."""
        from fuzzyseg.cluster.selection import choose_count, choose_m

        count, m, init = self.n_clusters, self.m, self.init
        options = FitOptions(
            0 if checks.is_auto(count) else checks.whole("n_clusters", count, 1, MAX_CLASSES),
            0 if checks.is_auto(m) else checks.number("m", m, above=1 + 1e-6),
            checks.one_of("init", init, self._STARTS) if isinstance(init, str) else np.array(init),
            checks.whole("n_init", self.n_init),
            checks.number("tol", self.tol),
            checks.whole("max_iter", self.max_iter),
            checks.seed(self.random_state),
        )
        X = self._checked(X, reset=True)
        weights = checks.weights("sample_weight", sample_weight, len(X))
        if len(X) < options.n_classes:
            raise InputError(f"X has n_samples={len(X)}, too few for {count} clusters")
        self.n_clusters_ = (
            options.n_classes or choose_count(self, X, weights).best_params["n_clusters"]
        )
        self.m_ = options.m or choose_m(self, X, weights, self.n_clusters_)
        return X, weights, replace(options, n_classes=self.n_clusters_, m=self.m_)

    def _record(self, solution: Solution, cost_unit: float) -> None:
        self.objective_history_ = solution.objective * cost_unit
        self.objective_ = float(self.objective_history_[-1])
        self.n_iter_, self.converged_ = solution.n_iter, solution.converged

    def _warn_of_collapse(self, memberships: Array, stacklevel: int = 3) -> None:
        if merged := coinciding(memberships):
            warnings.warn(
                f"{len(merged)} of the {self.n_clusters_} clusters coincide, so their memberships "
                f"are equal (m = {self.m_:g}, {self.n_features_in_} features); {self._CURE}",
                CollapseWarning,
                stacklevel=stacklevel,
            )


class CentreClusterer(FuzzyClusterer):
    """Maps the samples into a `Space`, and runs one of the engine's variants there."""

    _COST_POWER = 2

    def _make_space(self, X: Array, weights: Array | None, options: FitOptions) -> Space:
        return Linear.centred(X)

    def _make_variant(self) -> Variant:
        return Variant()

    def _solve(self, rows: Rows, options: FitOptions) -> Solution:
        return self._variant.fit(rows, options)

    def _fit(self, X: Array, weights: Array | None, options: FitOptions) -> None:
        fitted, fitted_weights = merge_repeats(X, weights)
        rows, options, weight_unit = self._prepare(fitted, fitted_weights, options)
        self._keep(self._solve(rows, options), weight_unit)
        self._describe(X, weights, rows if fitted is X else Rows(self._space.apply(X)))

    def _prepare(
        self, X: Array, weights: Array | None, options: FitOptions
    ) -> tuple[Rows, FitOptions, float]:
        """Set the space and the variant. Return the engine's input, and the unit of its weights."""
        self._space = self._make_space(X, weights, options)
        self._variant = self._make_variant()
        unit = 1.0 if weights is None else float(weights.mean())
        rows = Rows(self._space.apply(X), none() if weights is None else weights / unit)
        check_variety(rows, options.n_classes)
        if not isinstance(options.init, str):
            shape = (options.n_classes, X.shape[1])
            if options.init.shape != shape or not np.isfinite(options.init.astype(float)).all():
                raise InputError(
                    f"init must be finite centres of shape {shape}, not {options.init.shape}"
                )
            options = replace(options, init=self._space.apply(options.init.astype(float)).T)
        return rows, options, unit

    def _keep(self, solution: Solution, weight_unit: float) -> None:
        self._classes = solution.centres
        self._record(solution, weight_unit * self._space.unit**self._COST_POWER)

    def _describe(self, X: Array, weights: Array | None, rows: Rows) -> None:
        """Set the attributes that tell of the fitted samples."""
        self.labels_, self.memberships_ = self._labels(rows), self._memberships(rows)
        centres = self._space.to_input(self._classes[:, : len(rows.values)])
        if centres is None:
            pull = self.memberships_.T.astype(np.float64) ** self.m_
            pull *= 1 if weights is None else weights
            centres = pull @ X / np.maximum(pull.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        self.cluster_centers_ = centres

    def _rows(self, X: Any) -> Rows:
        X = self._checked(X)
        with single_blas():
            return Rows(self._space.apply(X))

    def _labels(self, rows: Rows) -> Array:
        return np.subtract(self._variant.labels(rows, self._classes, self.m_), 1, dtype=np.int32)

    def _memberships(self, rows: Rows) -> Array:
        return self._variant.memberships(rows, self._classes, self.m_).T


def merge_repeats(X: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """Return a small table as sorted, distinct, weighted rows, and a large one as it is.

    Then the order of the rows cannot change a fit, and a weight of 2 is exactly a repeat.
    """
    if len(X) > _MERGED_ROWS or X.size > _MERGED_VALUES:
        return X, weights
    distinct, places = np.unique(X, axis=0, return_inverse=True)
    totals = np.bincount(places.ravel(), weights).astype(np.float64)
    return distinct[totals > 0], totals[totals > 0]


def check_variety(rows: Rows, n_clusters: int) -> None:
    """Refuse samples with fewer distinct rows than there are clusters."""
    for part in (rows.take(slice(SAMPLE)), rows):
        among = part.weights > 0 if part.weights.size else None
        if (found := count_distinct(part.values, n_clusters, among)) == n_clusters:
            return
    raise InputError(f"the data has {found} distinct row(s), too few for {n_clusters} clusters")
