"""Choose the number of clusters and the fuzziness, and see how much the start matters."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from sklearn.base import clone

from fuzzyseg import metrics
from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks, indices
from fuzzyseg.cluster.base import CollapseWarning, merge_repeats
from fuzzyseg.engine import search as engine
from fuzzyseg.engine.fit import count_distinct
from fuzzyseg.engine.variants.starts import SAMPLE, draw_indices
from fuzzyseg.errors import InputError

COUNTS = range(2, 11)
FUZZINESS = (1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0, 2.25, 2.5, 3.0)
# The aim of m="auto": this share of the way from equal memberships to crisp ones.
CRISPNESS = 0.7


@dataclass(frozen=True)
class SearchResult:
    """A row per fit: n_clusters, m, objective, collapsed, and the indices of `validity`."""

    table: list[dict[str, Any]]
    criterion: str
    best_params: dict[str, Any]
    best_estimator: Any


@dataclass(frozen=True)
class Stability:
    """How restarts agree.

    Attributes
    ----------
    mean, worst
        The adjusted Rand index over all pairs of restarts.
    objectives
        Where each restart ended.
    consistency
        (n,): the share of restarts that put a sample where the best restart does.
    """

    mean: float
    worst: float
    objectives: Array
    consistency: Array


def search(
    estimator: Any,
    X: Any,
    *,
    n_clusters: Iterable[int] | None = None,
    m: Iterable[float] | None = None,
    criterion: str = "silhouette",
    sample_weight: Any = None,
) -> SearchResult:
    """Fit every pair of `n_clusters` and `m`, and pick the best by an index of `validity`.

    The defaults are 2 to 10 clusters, and the estimator's own m. A collapsed fit wins only if all
    are. Indices of memberships alone always favour few clusters and a low m.
    """
    direction = indices.DIRECTIONS[checks.one_of("criterion", criterion, indices.DIRECTIONS)]
    samples = np.asarray(X, float)
    if n_clusters is None:
        n_clusters = COUNTS[
            : max(1, min(count_distinct(samples.T, COUNTS[-1]), len(samples) - 1) - 1)
        ]
    pairs = list(product(n_clusters, [estimator.m] if m is None else m))
    if not pairs:
        raise InputError("n_clusters or m is empty, so there is nothing to search")
    metric = getattr(estimator, "metric", "euclidean")

    def attempt(pair: tuple[int, Any]) -> dict[str, Any]:
        model = _fit_copy(estimator, X, sample_weight, n_clusters=pair[0], m=pair[1])
        return {
            "n_clusters": model.n_clusters_,
            "m": model.m_,
            "objective": model.objective_,
            "collapsed": bool(indices.coinciding(model.memberships_)),
            **indices.validity(samples, model.memberships_, model.cluster_centers_, metric=metric),
        }

    found = engine.search(
        pairs, attempt, lambda row: math.nan if row["collapsed"] else direction * row[criterion]
    )
    best = {name: found.fits[found.best][name] for name in ("n_clusters", "m")}
    model = clone(estimator).set_params(**best).fit(X, sample_weight=sample_weight)
    return SearchResult(list(found.fits.values()), criterion, best, model)


def stability(estimator: Any, X: Any, n_restarts: int = 10) -> Stability:
    """Fit with the seeds 0 to `n_restarts` − 1, and compare the labels."""
    labels, objectives = [], []
    for seed in range(checks.whole("n_restarts", n_restarts, 2)):
        model = clone(estimator).set_params(random_state=seed).fit(X)
        labels.append(model.labels_)
        objectives.append(model.objective_)
    scores = [metrics.adjusted_rand(*pair) for pair in combinations(labels, 2)]
    best = labels[int(np.argmin(objectives))]
    consistency = np.mean([metrics.match_classes(other, best) == best for other in labels], axis=0)
    return Stability(float(np.mean(scores)), min(scores), np.array(objectives), consistency)


def choose_count(estimator: Any, X: Array, weights: Array | None) -> SearchResult:
    """Resolve n_clusters="auto" on a sample."""
    if not isinstance(estimator.init, str):
        raise InputError("init gives the centres, so give their number as n_clusters, not 'auto'")
    with warnings.catch_warnings(action="ignore", category=CollapseWarning):
        return search(estimator, _sample(estimator, X, weights))


def choose_m(estimator: Any, X: Array, weights: Array | None, n_clusters: int) -> float:
    """Resolve m="auto" on a sample: the m nearest to `CRISPNESS` at which no clusters coincide."""
    if n_clusters == 1:
        return 2.0
    X = _sample(estimator, X, weights)
    aim = 1 / n_clusters + CRISPNESS * (1 - 1 / n_clusters)
    start = estimator.init if np.ndim(estimator.init) != 1 else "spread"  # Row numbers are stale.

    @cache
    def excess(m: float) -> float:
        """How much crisper than the aim the fit is, or NaN if it has collapsed."""
        u = _fit_copy(estimator, X, None, n_clusters=n_clusters, m=m, init=start).memberships_
        return math.nan if indices.coinciding(u) else indices.partition_coefficient(u) - aim

    # Crispness falls as m rises, so only the two values on either side of the aim can win.
    edge = bisect_left(FUZZINESS, True, key=lambda m: not excess(m) >= 0)
    return engine.search(FUZZINESS[max(edge - 1, 0) : edge + 1], excess, lambda gap: -abs(gap)).best


def _fit_copy(estimator: Any, X: Any, weights: Any, **changes: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=CollapseWarning):
        return clone(estimator).set_params(**changes).fit(X, sample_weight=weights)


def _sample(estimator: Any, X: Array, weights: Array | None) -> Array:
    """Return a few thousand unweighted rows that stand for all."""
    is_table = estimator.__sklearn_tags__().input_tags.pairwise
    X, weights = (X, weights) if is_table else merge_repeats(X, weights)
    weights = np.ones(len(X)) if weights is None else weights
    if weights.sum() <= SAMPLE and (weights == np.rint(weights)).all():
        rows = np.repeat(np.arange(len(X)), weights.astype(int))
    else:
        rows = draw_indices(np.cumsum(weights), min(SAMPLE, 4 * len(X)), np.random.default_rng(0))
    return X[np.ix_(rows, rows)] if is_table else X[rows]
