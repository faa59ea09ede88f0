"""Each variant's iteration as its equations state it, in NumPy. Samples are rows; costs are (n, c).

Each function returns the centres after `iterations`. The tests hold the estimators to them, and
the benchmark times them.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from fuzzyseg.arrays import Array


def memberships(cost: Array, m: float = 2.0) -> Array:
    cost = np.maximum(cost, 1e-300)
    shares = (cost.min(axis=1, keepdims=True) / cost) ** (1 / (m - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def squared(X: Array, centres: Array) -> Array:
    return cdist(X, centres, "sqeuclidean")


def means(X: Array, pull: Array) -> Array:
    return pull.T @ X / pull.sum(axis=0)[:, None]


def fcm(X: Array, centres: Array, iterations: int, m: float = 2.0) -> Array:
    for _ in range(iterations):
        centres = means(X, memberships(squared(X, centres), m) ** m)
    return centres


def cosine(X: Array, centres: Array, iterations: int, m: float = 2.0) -> Array:
    X = X / np.linalg.norm(X, axis=1, keepdims=True)
    for _ in range(iterations):
        centres = centres / np.linalg.norm(centres, axis=1, keepdims=True)
        centres = means(X, memberships(1 - X @ centres.T, m) ** m)
    return centres / np.linalg.norm(centres, axis=1, keepdims=True)


def mahalanobis(
    X: Array, centres: Array, iterations: int, covariance: Array, m: float = 2.0
) -> Array:
    root = np.linalg.cholesky(np.linalg.inv(covariance))
    return fcm(X @ root, centres @ root, iterations, m) @ np.linalg.inv(root)


def manhattan(X: Array, centres: Array, iterations: int, m: float = 2.0) -> Array:
    order = np.argsort(X, axis=0).T
    for _ in range(iterations):
        pull = memberships(cdist(X, centres, "cityblock"), m) ** m
        centres = np.empty_like(centres)
        for j, ranks in enumerate(order):
            running = np.cumsum(pull[ranks], axis=0)
            centres[:, j] = X[ranks[np.argmax(running >= running[-1] / 2, axis=0)], j]
    return centres


def possibilistic(
    X: Array,
    centres: Array,
    iterations: int,
    m: float = 2.0,
    a: float = 1.0,
    b: float = 5.0,
    eta: float = 2.0,
) -> Array:
    """As many iterations of FCM come first, to set the widths."""
    centres = fcm(X, centres, iterations, m)
    d = squared(X, centres)
    pull = memberships(d, m) ** m
    widths = (pull * d).sum(axis=0) / pull.sum(axis=0)
    for _ in range(iterations):
        d = squared(X, centres)
        t = 1 / (1 + (b * d / widths) ** (1 / (eta - 1)))
        centres = means(X, a * memberships(d, m) ** m + b * t**eta)
    return centres


def noise(X: Array, centres: Array, iterations: int, distance: float, m: float = 2.0) -> Array:
    for _ in range(iterations):
        cost = np.column_stack([squared(X, centres), np.full(len(X), distance**2)])
        centres = means(X, memberships(cost, m)[:, :-1] ** m)
    return centres


def intuitionistic(
    X: Array, centres: Array, iterations: int, m: float = 2.0, alpha: float = 0.85
) -> Array:
    for _ in range(iterations):
        u = memberships(squared(X, centres), m)
        centres = means(X, (1 - (1 - u**alpha) ** (1 / alpha)) ** m)
    return centres


def gaussian(X: Array, centres: Array, iterations: int, gamma: float, m: float = 2.0) -> Array:
    """Kernel FCM with its centres among the samples' own features."""
    for _ in range(iterations):
        kernel = np.exp(-gamma * squared(X, centres))
        centres = means(X, memberships(1 - kernel, m) ** m * kernel)
    return centres


def gustafson_kessel(X: Array, centres: Array, iterations: int, m: float = 2.0) -> Array:
    """The clusters start round in z-scored features."""
    shapes = [np.diag(X.var(axis=0))] * len(centres)
    for _ in range(iterations):
        cost = np.empty((len(X), len(centres)))
        for k, (centre, shape) in enumerate(zip(centres, shapes, strict=True)):
            norm = np.linalg.det(shape) ** (1 / X.shape[1]) * np.linalg.inv(shape)
            gaps = X - centre
            cost[:, k] = (gaps @ norm * gaps).sum(axis=1)
        pull = memberships(cost, m) ** m
        centres = means(X, pull)
        shapes = []
        for centre, weights in zip(centres, pull.T, strict=True):
            gaps = X - centre
            shapes.append(gaps.T * weights @ gaps / weights.sum())
    return centres


def kernel_memberships(gram: Array, u: Array, iterations: int, m: float = 2.0) -> Array:
    """Kernel FCM from the whole Gram matrix. It has no centres, so this returns memberships."""
    for _ in range(iterations):
        pull = u**m / (u**m).sum(axis=0)
        towards = gram @ pull
        u = memberships(np.diag(gram)[:, None] - 2 * towards + (pull * towards).sum(axis=0), m)
    return u


def medoids(table: Array, chosen: Array, iterations: int, m: float = 1.5) -> Array:
    """Return the medoids' indices, from the whole table of dissimilarities."""
    for _ in range(iterations):
        chosen = np.argmin((memberships(table[:, chosen], m) ** m).T @ table, axis=1)
    return chosen
