"""A table from its cells to a fitted estimator and a record of the run."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyseg import cluster
from fuzzyseg.arrays import Array
from fuzzyseg.cluster.selection import choose_count
from fuzzyseg.errors import InputError
from fuzzyseg.tables.features import Choice, features_of, labels_of
from fuzzyseg.tables.methods import METHODS
from fuzzyseg.tables.reading import Table


@dataclass(frozen=True, eq=False)
class Clustered:
    """The columns to add for the `usable` rows, and a report in JSON's types."""

    added: dict[str, Array]
    usable: Array
    decimal: str
    report: dict[str, Any]


def cluster_table(
    table: Table, choice: Choice, method: str, z_score: bool, parameters: dict[str, Any]
) -> Clustered:
    """Cluster a table. Clusters are numbered from 1 by their centres' sums, and 0 is an outlier.

    If `parameters` has no m and the method's own collapses, m is chosen from the data.
    """
    features, notes = features_of(table, choice), list(table.notes)
    offset, spread = features.scaling(z_score)
    X = (features.values - offset) / spread
    model = getattr(cluster, METHODS[method])()
    if unknown := set(parameters) - set(model.get_params()):
        raise InputError(f"--{unknown.pop()} goes with --method fcm or medoids, not {method}")
    if (count := parameters["n_clusters"]) != "auto" and len(X) < count:
        raise InputError(
            f"{table.path.name} has {len(X)} usable rows, too few for {count} clusters"
        )
    model, scores, collapse = _fit(model.set_params(**parameters), X)
    if collapse and "m" not in parameters:
        notes.append(f"Clusters coincided at m = {model.m_:g}, so m was chosen from the data.")
        model, scores, collapse = _fit(model.set_params(**parameters, m="auto"), X)
    if not model.converged_:
        notes.append(f"The fit had not settled after {model.n_iter_} iterations.")

    order = np.argsort(model.cluster_centers_.sum(axis=1), kind="stable")
    labels = np.append(np.argsort(order) + 1, 0)[model.labels_]
    added = {"label": labels} | {
        f"membership_{k}": model.memberships_[:, old] for k, old in enumerate(order, 1)
    }
    if hasattr(model, "outlier_scores_"):
        added["outlier_score"] = model.outlier_scores_
    if hasattr(model, "typicalities_"):
        added["typicality"] = model.typicalities_[np.arange(len(X)), model.labels_]
    metric = getattr(model, "metric", "euclidean")
    report = {
        "method": method,
        "metric": metric,
        "n_clusters": model.n_clusters_,
        "m": model.m_,
        "z_scored": z_score,
        "columns": features.names,
        "left_out": features.left_out,
        "n_rows": len(table.cells),
        "n_iter": model.n_iter_,
        "converged": model.converged_,
        "objective": model.objective_,
        "centers": (model.cluster_centers_[order] * spread + offset).tolist(),
        "counts": np.bincount(labels, minlength=len(order) + 1)[1:].tolist(),
        "n_outliers": int((labels == 0).sum()),
        "validity": _finite(
            cluster.validity(X, model.memberships_, model.cluster_centers_, metric=metric)
        ),
        "agreement": None
        if choice.truth is None
        else _agreement(table, choice.truth, features.usable, labels),
        "search": scores,
        "notes": [*notes, *features.notes, *collapse],
    }
    return Clustered(added, features.usable, features.decimal, report)


def _fit(model: Any, X: Array) -> tuple[Any, list[dict[str, Any]], list[str]]:
    """Return the fit, the scores of the counts that were tried, and what it said of a collapse."""
    scores = []
    if model.n_clusters == "auto":
        found = choose_count(model, X, None)
        model.set_params(n_clusters=found.best_params["n_clusters"])
        scores = [_finite(row) for row in found.table]
    with warnings.catch_warnings(
        record=True, action="always", category=cluster.CollapseWarning
    ) as caught:
        model.fit(X)
    said = [f"{one.message}." for one in caught if one.category is cluster.CollapseWarning]
    return model, scores, said


def _agreement(table: Table, name: str, usable: Array, labels: Array) -> dict[str, float]:
    truth = labels_of(table, name)[usable]
    if not (truth != "").any():
        raise InputError(f"the truth column {name} of {table.path.name} is empty")
    return cluster.agreement(labels[truth != ""], truth[truth != ""])


def _finite(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}
