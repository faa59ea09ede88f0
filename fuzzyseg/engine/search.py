"""The search over an option, such as the number of classes: fit each candidate, and score it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Candidate = TypeVar("Candidate")
Fit = TypeVar("Fit")


@dataclass(frozen=True)
class Search(Generic[Candidate, Fit]):
    """Each candidate's fit and score, in the order tried. A higher score is better."""

    fits: dict[Candidate, Fit]
    scores: dict[Candidate, float]

    @property
    def best(self) -> Candidate:
        """The first candidate with the highest score. NaN never wins over a number."""
        return max(self.scores, key=lambda key: _rank(self.scores[key]))


def search(
    candidates: Iterable[Candidate],
    fit: Callable[[Candidate], Fit],
    score: Callable[[Fit], float],
    patience: float = math.inf,
) -> Search[Candidate, Fit]:
    """Try the candidates in order, until `patience` in a row have failed to beat the best."""
    found: Search[Candidate, Fit] = Search({}, {})
    misses = 0
    for candidate in candidates:
        found.fits[candidate] = fit(candidate)
        found.scores[candidate] = float(score(found.fits[candidate]))
        misses = 0 if found.best == candidate else misses + 1
        if misses >= patience:
            break
    return found


def _rank(score: float) -> float:
    return -math.inf if math.isnan(score) else score
