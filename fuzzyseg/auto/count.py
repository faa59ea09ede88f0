"""`n_classes="auto"`: try rising numbers of classes, and score each by its valleys."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.classes import Cloud
from fuzzyseg.auto.separation import CLEAR, links, valleys
from fuzzyseg.engine.fit import FitOptions, count_distinct
from fuzzyseg.engine.search import search
from fuzzyseg.errors import InputError
from fuzzyseg.methods.problem import Task

MOST_CLASSES = 12
_PATIENCE = 3
_SMALLEST_SHARE = 0.003


def with_count(task: Task, cloud: Cloud) -> tuple[Task, dict[str, Any]]:
    """Return the task with the best number of classes, and the record of the search."""
    if not isinstance(task.settings.init, str):
        raise InputError("centres given as init fix the number of classes; give that number")

    def fit(count: int) -> Array:
        return cloud.fit_exactly(FitOptions(count, rng=task.settings.rng, tol=1e-3)).centres

    counts = range(2, max(count_distinct(cloud.values, MOST_CLASSES), 2) + 1)
    found = search(counts, fit, lambda centres: count_score(cloud, centres), _PATIENCE)
    more = cloud.backdrop is not None
    scores = {str(count + more): round(score + more, 2) for count, score in found.scores.items()}
    if more:  # The subject may be a single class.
        scores = {"2": 1.0, **scores}
    best = 2 if more and found.scores[found.best] <= 0 else found.best + more
    settings = replace(task.settings, n_classes=best)
    record = {"n_classes": settings.n_classes, "n_classes_scores": scores}
    return replace(task, settings=settings), record


def count_score(cloud: Cloud, centres: Array) -> float:
    """Score +1 for each deep valley between neighbouring classes, down to −1 for each that lacks.

    A class too small to be more than debris has no valley.
    """
    labels = cloud.labels(centres)
    shares = np.bincount(labels, minlength=len(centres) + 1)[1:] / len(labels)
    depths = np.array(valleys(cloud.values, labels, centres, cloud.resolution))
    depths *= shares[np.transpose(links(centres))].min(axis=0) >= _SMALLEST_SHARE
    return float(np.clip(depths / CLEAR - 1, -1, 1).sum())
