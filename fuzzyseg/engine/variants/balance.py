"""Weights under which every class counts alike, so that a large one is not split."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, count_distinct
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants.base import Variant
from fuzzyseg.engine.variants.starts import CRISP, SAMPLE, fit_plain, merged

_ROUNDS, _PIECES_PER_CLASS = 10, 5


def fit_balanced(
    fit: Callable[[Rows, FitOptions], Solution], variant: Variant, rows: Rows, options: FitOptions
) -> Solution:
    """Call one of the variant's fits with each sample weighted by one over its class's size.

    The sizes come from the last fit, so this repeats until the labels hold.
    """
    classes = _flat_start(rows, options) if isinstance(options.init, str) else options.init
    labels, weights = variant.labels(rows, classes, options.m), rows.each_weight()
    for _ in range(_ROUNDS):
        sizes = np.bincount(labels, weights)
        gains = weights.sum() / options.n_classes / np.where(sizes > 0, sizes, np.inf)
        weighted = replace(rows, weights=weights * gains[labels])
        solution = fit(weighted, replace(options, init=classes))
        classes, before = solution.centres, labels
        labels = variant.labels(rows, classes, options.m)
        if np.mean(labels != before) <= options.tol:
            break
    return solution


def _flat_start(rows: Rows, options: FitOptions) -> Array:
    """Cut the data into small pieces and join them by place alone, whatever each weighs."""
    sample = rows.sample(4 * SAMPLE, np.random.default_rng(options.rng))
    count = count_distinct(sample.values, _PIECES_PER_CLASS * options.n_classes)
    if count <= options.n_classes:
        return fit_plain(rows, options).centres
    crisp = replace(options, n_classes=count, m=CRISP, init="k-means", tol=0.5, max_iter=5)
    return merged(fit_plain(sample, crisp).centres, options.n_classes, "average")
