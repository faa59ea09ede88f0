"""Further starts: from k-means, from a hierarchy, and one that outliers cannot capture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, count_distinct, first_centres, solve_from
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution

STARTS = ("spread", "k-means++", "k-means", "hierarchical", "random")
SAMPLE = 4096
# At this fuzziness the engine's memberships are 0 or 1, so its iteration is that of k-means.
CRISP = 1.001
_TREE_SAMPLE, _LANDMARKS = 1024, 256
# Classes whose two median radii span less than this share of their gap are plainly distinct.
_DISTINCT = 0.4
_SMALLEST_SHARE = 0.01


def starting_points(rows: Rows, options: FitOptions) -> Iterator[Array]:
    """As `first_centres`, for every name in `STARTS`."""
    name = options.init if isinstance(options.init, str) else None
    rng = np.random.default_rng(options.rng)
    if name == "k-means":
        crisp = replace(options, m=CRISP, init="k-means++", tol=0.5, max_iter=50, rng=rng)
        sample = rows.sample(16 * SAMPLE, rng)
        for start in first_centres(rows, crisp):
            yield solve_from(partial(sample.sweep, m=CRISP), [start], crisp, False).centres
    elif name == "hierarchical":
        sample = rows if len(rows) <= _TREE_SAMPLE else rows.draw(_TREE_SAMPLE, rng)
        if count_distinct(sample.values, options.n_classes) < options.n_classes:
            yield from first_centres(rows, replace(options, init="spread"))
        else:
            yield merged(sample.values.T, options.n_classes, "ward")
    else:
        yield from first_centres(rows, options)


def fit_plain(rows: Rows, options: FitOptions) -> Solution:
    """Fit FCM from any of `STARTS`, or from given centres."""
    return solve_from(partial(rows.sweep, m=options.m), starting_points(rows, options), options)


def draw_indices(running: Array, size: int, rng: np.random.Generator) -> Array:
    """Draw one sample from each of `size` equal stretches of the cumulative weights."""
    marks = (np.arange(1, size + 1) - rng.random(size)) / size
    return np.asarray(np.searchsorted(running, marks * running[-1]))


def merged(points: Array, count: int, method: str) -> Array:
    """Return the means of the `count` groups into which a linkage joins (n, channels) points."""
    from scipy.cluster.hierarchy import linkage

    groups = {index: [index] for index in range(len(points))}
    joins = linkage(points, method)[: len(points) - count, :2] if len(points) > count else ()
    for name, (one, other) in enumerate(joins, start=len(points)):
        groups[name] = groups.pop(int(one)) + groups.pop(int(other))
    return np.array([points[group].mean(axis=0, dtype=np.float64) for group in groups.values()])


def robust_fit(rows: Rows, options: FitOptions) -> tuple[Array, Rows]:
    """Return FCM centres that no scatter of outliers has captured, and the sample they fit.

    That is the fit without the samples in sparse places, unless a wide class went with them.
    """
    rng = np.random.default_rng(options.rng)
    rough = replace(options, tol=1e-3, max_iter=100, rng=rng)
    sample = rows.sample(SAMPLE, rng)
    if count_distinct(sample.values, options.n_classes) < options.n_classes:
        return fit_plain(rows, rough).centres, sample
    plain, core = fit_plain(sample, rough).centres, _dense_part(sample, options.n_classes, rng)
    if len(core) < len(sample) and count_distinct(core.values, len(plain)) == len(plain):
        trimmed = fit_plain(core, rough).centres
        if _overlap(core, trimmed) <= max(_DISTINCT, _overlap(sample, plain)):
            return trimmed, core
    return plain, sample


def usual_reach(sample: Rows, centres: Array) -> float:
    """Return the distance from its centre that a member of even the widest class rarely passes."""
    fences = [0.0]
    for radii, weights in _radii(sample, centres):
        if len(radii):
            middle = _quantile(radii, weights, 0.5)
            # Four standard deviations, judged by the median deviation.
            fences.append(middle + 6 * _quantile(np.abs(radii - middle), weights, 0.5))
    gaps = centre_gaps(centres)
    return max(*fences, 0.1 * gaps.min() if len(centres) > 1 else 0.0) or 1.0


def centre_gaps(centres: Array) -> Array:
    """Return the distances between centres, (c, c), with infinity on the diagonal."""
    gaps: Array = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
    np.fill_diagonal(gaps, np.inf)
    return gaps


def _dense_part(sample: Rows, n_classes: int, rng: np.random.Generator) -> Rows:
    """Drop the samples that are far from any eighth of an average class."""
    values = sample.values.astype(np.float64)
    marks = sample.draw(_LANDMARKS, rng).values.astype(np.float64)
    reach = np.square(marks).sum(axis=0) - 2 * values.T @ marks
    rank = max(2, _LANDMARKS // (8 * n_classes))
    reach = np.partition(reach, rank, axis=1)[:, rank] + np.square(values).sum(axis=0)
    return sample.take(reach <= 9 * max(_quantile(reach, sample.each_weight(), 0.6), 1e-12))


def _overlap(sample: Rows, centres: Array) -> float:
    """Davies and Bouldin's ratio for the closest pair, with median radii. Infinite for a speck."""
    classes, total = _radii(sample, centres), sample.each_weight().sum()
    if min(weights.sum() for _, weights in classes) < _SMALLEST_SHARE * total:
        return np.inf
    radii = np.array([_quantile(*members, 0.5) for members in classes])
    return float(((radii + radii[:, None]) / np.maximum(centre_gaps(centres), 1e-30)).max())


def _radii(sample: Rows, centres: Array) -> list[tuple[Array, Array]]:
    """Return, for each class, its members' distances from the centre and their weights."""
    labels, weights = sample.labels(centres).astype(np.intp) - 1, sample.each_weight()
    radii = np.linalg.norm(sample.values.T - centres[labels], axis=1)
    return [(radii[labels == k], weights[labels == k]) for k in range(len(centres))]


def _quantile(values: Array, weights: Array, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
