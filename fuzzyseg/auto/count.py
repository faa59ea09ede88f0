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
    if cloud.backdrop is not None:  # One more class and valley; the subject may be a single class.
        subject = {1: 0.0, **found.scores}
        found = replace(found, scores={count + 1: score + 1 for count, score in subject.items()})
    scores = {str(count): round(score, 2) for count, score in found.scores.items()}
    settings = replace(task.settings, n_classes=found.best)
    return replace(task, settings=settings), {"n_classes": found.best, "n_classes_scores": scores}


def count_score(cloud: Cloud, centres: Array) -> float:
    """Score +1 for each deep valley between neighbouring classes, down to −1 for each that lacks.

    A class too small to be more than debris has no valley.
    """
    labels = cloud.labels(centres)
    shares = np.bincount(labels, minlength=len(centres) + 1)[1:] / len(labels)
    depths = np.array(valleys(cloud.values, labels, centres, cloud.resolution))
    depths *= shares[np.transpose(links(centres))].min(axis=0) >= _SMALLEST_SHARE
    return float(np.clip(depths / CLEAR - 1, -1, 1).sum())
