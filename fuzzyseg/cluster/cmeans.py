"""Fuzzy c-means on tables."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.base import CentreClusterer, Count, Fuzziness
from fuzzyseg.cluster.mahalanobis import pooled_whitening
from fuzzyseg.cluster.space import Directions, Linear, Space, single_blas
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants.balance import fit_balanced
from fuzzyseg.engine.variants.base import Variant
from fuzzyseg.engine.variants.distances import Cosine, Manhattan
from fuzzyseg.errors import InputError

METRICS = {"euclidean": Variant, "mahalanobis": Variant, "cosine": Cosine, "manhattan": Manhattan}
# A feature of weight 0 keeps this much, which moves no membership but still gives it a centre.
_LEAST_STRETCH = 1e-12


class FuzzyCMeans(CentreClusterer):
    """Fuzzy c-means: minimise Σ w_i u_ik^m D(x_i, v_k), with each sample's u summing to 1.

    Parameters
    ----------
    n_clusters
        "auto" takes the count from 2 to 10 with the best silhouette.
    m
        Fuzziness, above 1. "auto" takes the value from 1.05 to 3 whose partition coefficient is
        nearest to 70 % of the way from 1/c to 1.
    metric
        "euclidean" and "mahalanobis" are squared; the second uses the covariance within clusters,
        pooled, and sets `covariance_`. "cosine" is 1 − cos. "manhattan" has medians for centres.
    feature_weights
        A factor for each feature's term in the distance.
    balance
        Weigh each sample by one over its cluster's size, so that a large cluster is not split at
        the cost of a small one.
    label_weight
        The weight of all `partial_labels` over that of all unlabelled samples.
    tol, max_iter
        Stop when no membership changes by `tol`. With `tol=0`, run `max_iter` plain iterations.
    init, n_init
        "spread" (the best of a few quick trials), "k-means++", "k-means", "hierarchical", "random"
        or (c, p) centres; and the number of starts, of which the lowest objective is kept.
    random_state
        The seed of the starts.

    Attributes
    ----------
    cluster_centers_
        (c, p), in the units of `X`.
    labels_, memberships_
        Of the fitted samples: (n,) counted from 0, and (n, c) float32.
    n_clusters_, m_
        The values used.
    n_iter_, converged_, objective_, objective_history_
        The history has the objective at the start of each iteration; `objective_` is its last.

    References
    ----------
    Bezdek (1981), Pattern Recognition with Fuzzy Objective Function Algorithms.

    Examples
    --------
    >>> from fuzzyseg.cluster import FuzzyCMeans
    >>> model = FuzzyCMeans(2, init=[[0], [9]]).fit([[0], [1], [9], [10]])
    >>> model.predict_proba([[5]]).round(2)
    array([[0.5, 0.5]], dtype=float32)
    """

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        metric: str = "euclidean",
        feature_weights: Any = None,
        balance: bool = False,
        label_weight: float = 1.0,
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.metric = metric
        self.feature_weights = feature_weights
        self.balance = balance
        self.label_weight = label_weight

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, partial_labels: Any = None
    ) -> Self:
        """Cluster the rows of `X`. `y` is ignored.

        `partial_labels` has a cluster number for each sample, or −1 where it is unknown. Labelled
        samples keep their cluster in `labels_`, and the centres start at their means, not `init`.
        """
        with single_blas():
            given = self._begin(X, sample_weight)
            if partial_labels is None:
                self._fit(*given)
            else:
                self._fit_labelled(*given, partial_labels)
        self._warn_of_collapse(self.memberships_)
        return self

    def _fit_labelled(
        self, X: Array, weights: Array | None, options: FitOptions, partial_labels: Any
    ) -> None:
        known = _checked_labels(partial_labels, len(X), options.n_classes)
        rows, options, weight_unit = self._prepare(X, weights, options)
        counted = known if weights is None else np.where(rows.weights > 0, known, -1)
        self._keep(self._solve(rows, options, counted), weight_unit)
        self._describe(X, weights, rows)
        self.labels_[known >= 0] = known[known >= 0]
        self.memberships_[known >= 0] = np.eye(options.n_classes)[known[known >= 0]]

    @property
    def _COST_POWER(self) -> int:  # type: ignore[override]
        return 1 if self.metric == "manhattan" else 2

    def _make_space(self, X: Array, weights: Array | None, options: FitOptions) -> Space:
        metric = checks.one_of("metric", self.metric, METRICS)
        factors = checks.weights("feature_weights", self.feature_weights, X.shape[1])
        if metric == "mahalanobis":
            if factors is not None:
                raise InputError(
                    "the Mahalanobis distance undoes feature_weights; drop one of them"
                )
            space = pooled_whitening(X, weights, options)
            self.covariance_ = space.covariance()
            return space
        stretch = np.ones(X.shape[1]) if factors is None else factors ** (1 / self._COST_POWER)
        stretch = np.maximum(stretch, _LEAST_STRETCH * stretch.max())
        return Directions(stretch) if metric == "cosine" else Linear.centred(X, stretch)

    def _make_variant(self) -> Variant:
        return METRICS[self.metric]()

    def _solve(self, rows: Rows, options: FitOptions, known: Array | None = None) -> Solution:
        fit: Any = self._variant.fit
        if known is not None and (known >= 0).any():
            strength = checks.number("label_weight", self.label_weight, above=0)
            fit = partial(self._variant.fit_labelled, known=known, strength=strength)
        return (
            fit_balanced(fit, self._variant, rows, options) if self.balance else fit(rows, options)
        )


def _checked_labels(given: Any, length: int, n_clusters: int) -> Array:
    labels = np.asarray(given)
    if labels.shape != (length,):
        raise InputError(f"partial_labels must have shape ({length},), not {labels.shape}")
    if labels.dtype.kind not in "iuf" or not np.isin(labels, np.arange(-1, n_clusters)).all():
        raise InputError(
            f"partial_labels must be cluster numbers from 0 to {n_clusters - 1}, or −1 for unknown"
        )
    return labels.astype(np.intp)
