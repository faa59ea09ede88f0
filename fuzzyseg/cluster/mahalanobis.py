"""The space in which Euclidean distance is Mahalanobis's, by the covariance within clusters.

The covariance of the whole table would not do: it shrinks the very directions that tell clusters
apart, and FCM at m = 2 then collapses on more than four features.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cluster.space import Linear
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.variants.starts import CRISP, SAMPLE, fit_plain

_ROUNDS = 20
# Shares of the variance: below the first it is rounding error, and clusters keep the second.
_FLAT, _LEAST_WITHIN = 1e-10, 1e-4


def pooled_whitening(X: Array, weights: Array | None, options: FitOptions) -> Linear:
    """Find the crisp partition whose pooled covariance has the least volume, and whiten by that."""
    space = Linear.standardized(X, weights)
    rows = Rows(space.apply(X), np.ones(len(X)) if weights is None else weights / weights.mean())
    rows = rows.sample(4 * SAMPLE, np.random.default_rng(options.rng))
    mean = np.average(rows.values, axis=1, weights=rows.each_weight())
    values, shares = rows.values - mean[:, None], rows.each_weight() / rows.each_weight().sum()
    sizes, axes = np.linalg.eigh(values * shares @ values.T)
    sphering = (axes / np.sqrt(np.where(sizes > _FLAT * sizes.max(), sizes, 1))).T
    sphered = replace(rows, values=sphering @ values)
    crisp = replace(options, m=CRISP, init="spread", n_init=1, tol=0.5, max_iter=30)

    def refine(labels: Array) -> tuple[float, Array]:
        for _ in range(_ROUNDS):
            members = (labels == np.unique(labels)[:, None]) * shares
            means = members @ sphered.values.T / np.maximum(members.sum(axis=1), 1e-300)[:, None]
            within, turn = np.linalg.eigh(
                np.eye(len(values)) - means.T * members.sum(axis=1) @ means
            )
            within = np.maximum(within, _LEAST_WITHIN)
            mixing, before = (turn / np.sqrt(within)).T, labels
            labels = Rows(mixing @ sphered.values).labels(means @ mixing.T)
            if np.array_equal(labels, before):
                break
        return float(np.log(within).sum()), mixing

    starts = (view.labels(fit_plain(view, crisp).centres) for view in (rows, sphered))
    _, mixing = min(map(refine, starts), key=lambda found: found[0])
    return replace(space, unit=1.0, mixing=mixing @ sphering)
