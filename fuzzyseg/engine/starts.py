"""First centres, chosen from a sample. Each function returns (c, channels) float64."""

from __future__ import annotations

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.rows import Rows


def split_widest(rows: Rows, n_classes: int) -> Array:
    """Cut the group with the most scatter across its main axis until there are enough groups."""
    groups = [_Group(rows.values.astype(np.float64), rows.each_weight())]
    while len(groups) < n_classes:
        widest = max(groups, key=lambda group: group.scatter)
        groups.remove(widest)
        groups += widest.halves()
    return np.array([group.mean for group in groups])


def kmeans_plus_plus(rows: Rows, n_classes: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: of a few samples drawn by squared distance, keep the most useful."""
    values, weights = rows.values, rows.each_weight()
    trials = 2 + int(np.log(n_classes))
    chosen = list(_draw(weights, 1, rng))
    nearest = _squared_distances(values, chosen[0])
    while len(chosen) < n_classes:
        candidates = _draw(weights * nearest, trials, rng)
        reach = np.minimum(nearest, [_squared_distances(values, i) for i in candidates])
        best = int(np.argmin((reach * weights).sum(axis=1)))
        chosen.append(candidates[best])
        nearest = reach[best]
    return values[:, chosen].T.astype(np.float64)


def random_samples(rows: Rows, n_classes: int, rng: np.random.Generator) -> Array:
    """Draw distinct samples. Random memberships would put every centre on the mean."""
    weights, chosen = rows.each_weight(), []
    for _ in range(n_classes):
        chosen.append(_draw(weights, 1, rng)[0])
        weights = weights * (_squared_distances(rows.values, chosen[-1]) > 0)
    return rows.values[:, chosen].T.astype(np.float64)


def _draw(odds: Array, count: int, rng: np.random.Generator) -> Array:
    running = np.cumsum(odds)
    drawn: Array = np.searchsorted(running, (1 - rng.random(count)) * running[-1])
    return drawn


def _squared_distances(values: Array, index: int) -> Array:
    gaps = values - values[:, index, None]
    distances: Array = np.einsum("ji,ji->i", gaps, gaps)
    return distances


class _Group:
    """Weighted samples with their mean and scatter."""

    def __init__(self, values: Array, weights: Array) -> None:
        self.values, self.weights = values, weights
        self.mean = (values * weights).sum(axis=1) / weights.sum()
        self.gaps = values - self.mean[:, None]
        self.scatter = float(np.einsum("ji,ji,i->", self.gaps, self.gaps, weights))

    def halves(self) -> list[_Group]:
        # Power iteration from the farthest sample; einsum, unlike BLAS, ignores the thread count.
        axis = self.gaps[:, np.argmax(np.einsum("ji,ji->i", self.gaps, self.gaps) * self.weights)]
        for _ in range(8 if len(axis) > 1 else 0):
            along = np.einsum("j,ji,i->i", axis, self.gaps, self.weights)
            axis = np.einsum("ji,i->j", self.gaps, along)
            axis /= np.abs(axis).max() or 1
        above = np.einsum("j,ji->i", axis, self.gaps) > 0
        if not (self.weights[above].any() and self.weights[~above].any()):
            return [self, self]
        return [_Group(self.values[:, side], self.weights[side]) for side in (above, ~above)]
