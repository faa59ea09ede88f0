"""The trade between compact clusters and centres that lie far apart."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from fuzzyseg.arrays import Array
from fuzzyseg.backends import needs_extra
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.cmeans import FuzzyCMeans
from fuzzyseg.cluster.space import Linear
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.variants.starts import centre_gaps

_SAMPLE = 1 << 14


@dataclass(frozen=True)
class ParetoFront:
    """Sets of centres that no other beats on both counts, the most compact first.

    Attributes
    ----------
    centers
        (sets, c, p).
    compactness, separation
        FCM's objective per sample, and the least squared distance between two centres. At m = 2
        their ratio is the Xie–Beni index.
    """

    centers: Array
    compactness: Array
    separation: Array


def pareto_front(
    X: Any,
    n_clusters: int = 3,
    *,
    m: float = 2.0,
    population: int = 40,
    generations: int = 50,
    random_state: Any = 0,
) -> ParetoFront:
    """Search centres within the data's bounds by NSGA-II, from FCM's own solution outward.

    Needs the `pareto` extra. Large tables are judged on a sample.
    """
    with needs_extra("pareto", "a Pareto front"):
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.optimize import minimize
        from pymoo.problems.functional import FunctionalProblem

    X, seed = check_array(X, dtype=np.float64), checks.seed(random_state)
    shape = (checks.whole("n_clusters", n_clusters, 2), X.shape[1])
    population = checks.whole("population", population, 4)
    model, space = FuzzyCMeans(n_clusters, m=m, random_state=seed).fit(X), Linear.centred(X)
    rows, rng = Rows(space.apply(X)), np.random.default_rng(seed)
    low, high = (np.tile(ends(axis=1), n_clusters) for ends in (rows.values.min, rows.values.max))
    sample = rows.sample(_SAMPLE, rng)

    def compactness(flat: Array) -> float:
        centres = flat.reshape(shape)
        return sample.sweep(centres, centres, 0.0, model.m_).objective / len(sample)

    def closeness(flat: Array) -> float:
        return -float(centre_gaps(flat.reshape(shape)).min() ** 2)

    best = space.convert(model.cluster_centers_).T
    pushes = np.linspace(0, 1, population)[:, None, None]
    moves = pushes * (best - best.mean(axis=0)) * rng.uniform(0.5, 1.5, (population, *shape))
    first = np.clip((best + moves).reshape(population, -1), low, high)
    found = minimize(
        FunctionalProblem(best.size, [compactness, closeness], xl=low, xu=high),
        NSGA2(pop_size=population, sampling=first),
        ("n_gen", checks.whole("generations", generations)),
        seed=seed,
    )
    order = np.argsort(found.F[:, 0])
    scores = found.F[order] * space.unit**2
    return ParetoFront(
        space.to_input(found.X[order].reshape(-1, *shape)), scores[:, 0], -scores[:, 1]
    )
