"""Judge a clustering. Memberships are (n, c), as `predict_proba` gives them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fuzzyseg import metrics, postprocess
from fuzzyseg.arrays import Array
from fuzzyseg.engine.variants.base import merged_classes
from fuzzyseg.engine.variants.starts import SAMPLE, centre_gaps
from fuzzyseg.errors import InputError

SILHOUETTE_SAMPLE = 2000
# +1 where a higher value is better.
DIRECTIONS = {
    "partition_coefficient": 1,
    "partition_entropy": -1,
    "xie_beni": -1,
    "silhouette": 1,
    "within_sse": -1,
    "mean_top_membership": 1,
}
_TITLES = {
    "xie_beni": "Xie-Beni",
    "within_sse": "within-cluster SSE",
    "f1": "F1",
    "nmi": "NMI",
    "rand": "Rand",
    "adjusted_rand": "adjusted Rand",
    "n_clusters": "clusters",
}
_BLOCK = 1 << 14


def title(name: str) -> str:
    """Return the name of an index, or of a column of a search, as it is printed."""
    return _TITLES.get(name, name.replace("_", " "))


def partition_coefficient(memberships: Any) -> float:
    """The mean of Σ_k u²: 1/c where all memberships are equal, 1 where they are 0 or 1."""
    u = as_memberships(memberships)
    return float(np.square(u).sum(dtype=np.float64) / len(u))


def partition_entropy(memberships: Any) -> float:
    """The mean of −Σ_k u ln u: ln c where all memberships are equal, 0 where they are 0 or 1."""
    u = as_memberships(memberships)
    return float(postprocess.entropy(u.T).mean(dtype=np.float64) * math.log(u.shape[1]))


def mean_top_membership(memberships: Any) -> float:
    """The mean of each sample's highest membership, from 1/c to 1."""
    return float(as_memberships(memberships).max(axis=1).mean(dtype=np.float64))


def xie_beni(X: Any, memberships: Any, centers: Any) -> float:
    """Σ u² |x − v|² over n times the least squared gap between centres. Lower is better."""
    u = as_memberships(memberships)
    scatter, gap = _scatter(X, np.square(u), centers), centre_gaps(np.asarray(centers, float)).min()
    return scatter / (len(u) * float(gap) ** 2) if 0 < gap < math.inf else math.inf


def within_sse(X: Any, memberships: Any, centers: Any) -> float:
    """The sum of squared distances from each sample to the centre of its top cluster."""
    u = as_memberships(memberships)
    return _scatter(X, u.argmax(axis=1)[:, None] == np.arange(u.shape[1]), centers)


def silhouette(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int = SILHOUETTE_SAMPLE,
    random_state: int = 0,
) -> float:
    """The mean silhouette of at most `sample_size` samples, from −1 to 1; NaN for one cluster.

    Outliers, labelled −1, are left out.
    """
    from sklearn.metrics import silhouette_score

    X, labels = np.asarray(X), np.asarray(labels)
    _check_length(X, labels)
    chosen = np.flatnonzero(labels != -1)
    if len(chosen) > sample_size:
        chosen = np.random.default_rng(random_state).choice(chosen, sample_size, replace=False)
    if not 1 < len(np.unique(labels[chosen])) < len(chosen):
        return math.nan
    sample = X[np.ix_(chosen, chosen)] if metric == "precomputed" else X[chosen]
    if metric == "euclidean":  # scikit-learn's distances lose digits far from the origin.
        sample = sample - sample.mean(axis=0)
    return float(
        silhouette_score(sample, labels[chosen], metric=metric, **metric_terms(sample, metric))
    )


def validity(
    X: Any, memberships: Any, centers: Any, *, metric: Any = "euclidean"
) -> dict[str, float]:
    """Return all six indices. `metric` is the silhouette's. Without centres, two are NaN."""
    u = as_memberships(memberships)
    return {
        "partition_coefficient": partition_coefficient(u),
        "partition_entropy": partition_entropy(u),
        "xie_beni": math.nan if centers is None else xie_beni(X, u, centers),
        "silhouette": silhouette(X, u.argmax(axis=1), metric=metric),
        "within_sse": math.nan if centers is None else within_sse(X, u, centers),
        "mean_top_membership": mean_top_membership(u),
    }


def agreement(labels: Any, truth: Any) -> dict[str, float]:
    """Score labels against known classes, which may be text, after Hungarian matching."""
    table = metrics.contingency(labels, truth).matched()
    return {
        name: getattr(table, name)() for name in ("accuracy", "f1", "nmi", "rand", "adjusted_rand")
    }


def coinciding(memberships: Any) -> list[int]:
    """Return the clusters that have fallen onto another: all of them when memberships are 1/c."""
    u = np.asarray(memberships)
    return merged_classes(as_memberships(u[:: max(1, len(u) // SAMPLE)]).T)


def typical_samples(memberships: Any, count: int = 5) -> Array:
    """Return the rows with the highest membership of each cluster, (c, count), best first."""
    return np.argsort(-as_memberships(memberships).T, axis=1, kind="stable")[:, :count]


def boundary_samples(memberships: Any, count: int = 5) -> Array:
    """Return the rows whose top two memberships are closest, the most doubtful first."""
    return np.argsort(postprocess.margin(as_memberships(memberships).T), kind="stable")[:count]


def as_memberships(memberships: Any) -> Array:
    """Return floats of shape (n, c), having checked that each row sums to 1."""
    u = np.asarray(memberships)
    u = u if u.dtype.kind == "f" else u.astype(float)
    if u.ndim != 2 or not u.size or not (u.min() >= 0 and np.abs(u.sum(axis=1) - 1).max() < 0.02):
        raise InputError(
            f"memberships of shape {u.shape} must have a row per sample that sums to 1; "
            "transpose them if the classes come first"
        )
    return u


def metric_terms(X: Array, metric: Any) -> dict[str, Array]:
    """Return what a metric of `pairwise_distances` must learn from the data, if anything."""
    if metric not in ("mahalanobis", "seuclidean"):
        return {}
    variances = np.where(np.ptp(X, axis=0) > 0, X.var(axis=0), 1)
    if metric == "seuclidean":
        return {"V": variances}
    scales = np.sqrt(np.outer(variances, variances))
    return {"VI": np.linalg.pinv(np.cov(X.T) / scales, rtol=1e-10, hermitian=True) / scales}


def _check_length(X: Array, per_sample: Array) -> None:
    if X.ndim != 2 or len(X) != len(per_sample):
        raise InputError(f"X has shape {X.shape}, but there are {len(per_sample)} samples")


def _scatter(X: Any, pull: Array, centers: Any) -> float:
    """Σ pull · |x − v|²."""
    from scipy.spatial.distance import cdist

    X, centers = np.asarray(X), np.asarray(centers, float)
    _check_length(X, pull)
    if centers.shape != (pull.shape[1], X.shape[1]):
        raise InputError(
            f"centers must have shape {pull.shape[1], X.shape[1]}, not {centers.shape}"
        )
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(X), _BLOCK))
    return float(
        sum((cdist(X[part], centers, "sqeuclidean") * pull[part]).sum() for part in blocks)
    )
