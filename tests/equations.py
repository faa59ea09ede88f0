"""FCM as its equations state it, in float64. Costs and memberships are (c, n); samples (p, n)."""

import numpy as np


def squared_distances(x, centres):
    return np.square(x[None] - np.asarray(centres, float)[:, :, None]).sum(axis=1)


def memberships(cost, m=2.0):
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (cost.min(axis=0) / cost) ** (1 / (m - 1))
    shares[cost == 0] = 1
    return shares / shares.sum(axis=0)


def fcm(x, centres, iterations, m=2.0, weights=1.0):
    """Return the centres after so many iterations, and the objective at the start of each."""
    objective = []
    for _ in range(iterations):
        cost = squared_distances(x, centres)
        pull = weights * memberships(cost, m) ** m
        objective.append((pull * cost).sum())
        centres = pull @ x.T / pull.sum(axis=1, keepdims=True)
    return centres, objective
