"""Fuzzy c-medoids."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.utils import Tags

from fuzzyseg.arrays import Array
from fuzzyseg.cluster.base import Count, Fuzziness, FuzzyClusterer, check_variety, merge_repeats
from fuzzyseg.cluster.indices import metric_terms
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.variants.base import top_class
from fuzzyseg.engine.variants.medoids import fit_medoids, memberships_from
from fuzzyseg.errors import InputError

# Sums of a chunk of these still fit float32.
_LARGEST = 1e30


class FuzzyCMedoids(FuzzyClusterer):
    """Fuzzy c-medoids (Krishnapuram et al. 2001): each centre is a sample, and any distance works.

    The dissimilarity is used as it is, not squared, so m = 1.5 is as fuzzy as FCM's 2. Only
    distances to a few candidates are computed. The rest is as in `FuzzyCMeans`.

    Parameters
    ----------
    metric
        A name that `sklearn.metrics.pairwise_distances` knows, a function of two rows, or
        "precomputed": then `X[i, j]` is sample i's dissimilarity from fitted sample j.
    init
        "spread", or the indices of the first medoids.

    Attributes
    ----------
    medoid_indices_
        The rows of `X` that are the centres. With "precomputed", `cluster_centers_` is None.
    """

    _STARTS = ("spread",)

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 1.5,
        metric: Any = "euclidean",
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.metric = metric
        self.max_iter = max_iter
        self.init = init
        self.n_init = n_init
        self.random_state = random_state

    tol = 1e-4  # Any positive value: the fit ends when no medoid changes.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _fit(self, X: Array, weights: Array | None, options: FitOptions) -> None:
        is_table = self.metric == "precomputed"
        if is_table and X.shape[0] != X.shape[1]:
            raise InputError(f"a precomputed X must be square, not {X.shape}")
        if not isinstance(options.init, str):
            _check_indices(options.init, options.n_classes, len(X))
        X = X if is_table else np.ascontiguousarray(X)  # The metric reads it row by row.
        fitted, self._metric_terms = X, metric_terms(X, self.metric)
        if not is_table and isinstance(options.init, str):
            fitted, weights = merge_repeats(X, weights)
        if len(fitted) < options.n_classes:
            check_variety(Rows(fitted.T), options.n_classes)
        weights = np.ones(len(fitted)) if weights is None else weights
        unit = float(weights.mean())

        def costs(candidates: Array, samples: Array | None) -> Array:
            if is_table:
                part = (
                    X.take(candidates, axis=1)
                    if samples is None
                    else X[np.ix_(samples, candidates)]
                )
                return _checked_costs(part.T)
            return self._costs(fitted[candidates], fitted if samples is None else fitted[samples])

        solution = fit_medoids(costs, weights / unit, options)
        self._record(solution, unit)
        indices = solution.centres
        if fitted is not X:
            indices = np.array([np.argmax((row == X).all(axis=1)) for row in fitted[indices]])
        self.medoid_indices_ = indices
        self.cluster_centers_ = None if is_table else X[indices]
        rows = self._distances(X)
        check_variety(rows, options.n_classes)
        self.labels_, self.memberships_ = self._labels(rows), self._memberships(rows)

    def _costs(self, medoids: Array, X: Array) -> Array:
        if self.metric == "euclidean":  # scikit-learn's own loses digits far from the origin.
            return _checked_costs(cdist(medoids, X))
        return _checked_costs(
            pairwise_distances(X, medoids, metric=self.metric, **self._metric_terms).T
        )

    def _distances(self, X: Array) -> Rows:
        if self.cluster_centers_ is None:
            return Rows(_checked_costs(X[:, self.medoid_indices_].T))
        return Rows(self._costs(self.cluster_centers_, X))

    def _rows(self, X: Any) -> Rows:
        return self._distances(self._checked(X))

    def _labels(self, rows: Rows) -> Array:
        return np.subtract(top_class(-rows.values), 1, dtype=np.int32)

    def _memberships(self, rows: Rows) -> Array:
        return memberships_from(rows.values, self.m_).T


def _check_indices(indices: Array, count: int, length: int) -> None:
    is_whole = indices.shape == (count,) and indices.dtype.kind in "iu"
    if not (
        is_whole and len(set(indices)) == count and 0 <= indices.min() <= indices.max() < length
    ):
        raise InputError(f"init must be {count} different row numbers from 0 to {length - 1}")


def _checked_costs(costs: Array) -> Array:
    low, high = costs.min(), costs.max()
    if not high < _LARGEST:
        raise InputError(f"dissimilarities must be numbers under {_LARGEST:g}, not {high:g}")
    if low < -1e-6 * high:
        raise InputError(
            "Negative values in data or from the metric; give dissimilarities, not similarities"
        )
    return np.maximum(costs, 0) if low < 0 else costs
