"""Gustafson and Kessel (1979): each class has its own shape, of unit volume."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, solve_from
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, Sums
from fuzzyseg.engine.variants import kernels
from fuzzyseg.engine.variants.base import Variant, split, top_class
from fuzzyseg.engine.variants.rule import Rule, move
from fuzzyseg.engine.variants.starts import SAMPLE, fit_plain, starting_points
from fuzzyseg.errors import InputError

MAX_CHANNELS = 256
_RANDOM_TRIALS = 3


@dataclass(frozen=True)
class Elliptic(Variant):
    """D = det(F)^(1/p) (x − v)ᵀ F⁻¹ (x − v). Learns the fuzzy covariance F, flattened.

    F is blended with a sphere by `shrinkage`, since a class may be flat: gray stored as RGB is.
    """

    shrinkage: float = 1e-5

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        if len(rows.values) > MAX_CHANNELS:
            raise InputError(
                f"Gustafson–Kessel takes at most {MAX_CHANNELS} features, not {len(rows.values)}; "
                "reduce them with PCA first"
            )
        starts = [_with_shape(centres) for centres in starting_points(rows, options)]
        if isinstance(options.init, str) and options.init == "spread":
            starts[0] = self._best_trial(rows, starts[0], options)
        return solve_from(partial(self.sweep, rows, m=options.m), starts, options)

    def labels(self, rows: Rows, classes: Array, m: float) -> Array:
        return top_class(self.memberships(rows, classes, m))

    def memberships(self, rows: Rows, classes: Array, m: float) -> Array:
        centres, rule = self._unpack(rows, classes, m)
        return rule.members(rows, centres)

    def sweep(self, rows: Rows, classes: Array, previous: Array, tol: float, m: float) -> Sums:
        """Move the centres, and set each covariance about its new centre."""
        centres, rule = self._unpack(rows, classes, m)
        old, before = self._unpack(rows, previous, m) if tol else (centres, rule)
        sums = rule.sweep(rows, centres, old, tol, before)
        step, products = split(rows, sums.step())
        shapes = np.empty((*centres.shape, centres.shape[1]))
        down, across = np.tril_indices(centres.shape[1])
        shapes[:, down, across] = shapes[:, across, down] = products
        shapes -= step[:, :, None] * step[:, None]
        return move(classes, np.hstack([centres + step, shapes.reshape(len(step), -1)]), sums)

    def _unpack(self, rows: Rows, classes: Array, m: float) -> tuple[Array, Rule]:
        """Return the centres, and the rule with AᵀA = det(F)^(1/p) F⁻¹."""
        centres, flat = split(rows, classes)
        channels = centres.shape[1]
        sizes, axes = np.linalg.eigh(flat.reshape(-1, channels, channels))
        sizes = np.maximum(sizes, 0) + np.finfo(np.float32).tiny
        sizes += self.shrinkage * (sizes.mean(axis=1, keepdims=True) - sizes)
        sizes /= np.exp(np.log(sizes).mean(axis=1, keepdims=True))
        roots = np.linalg.cholesky(axes * sizes[:, None] @ axes.mT)
        return centres, Rule(kernels.ELLIPTIC, m, np.linalg.inv(roots).reshape(len(flat), -1))

    def _best_trial(self, rows: Rows, usual: Array, options: FitOptions) -> Array:
        """Round starts cut across long classes, so race them with some of the data's own shape."""
        rng = np.random.default_rng(options.rng)
        trial = replace(options, tol=3e-3, max_iter=40, n_init=1, rng=rng)
        sample = rows.sample(SAMPLE, rng)
        mean = _with_shape(np.zeros((1, len(rows.values))))
        mean += self.sweep(sample, mean, mean, 0.0, 2.0).shift
        factor = self._unpack(sample, mean, 2.0)[1].terms.reshape(len(rows.values), -1)
        sphered = replace(sample, values=factor @ sample.values)
        drawn = starting_points(sphered, replace(trial, init="k-means++", n_init=_RANDOM_TRIALS))
        entrants = [
            _with_shape(np.linalg.solve(factor, centres.T).T, split(rows, mean)[1])
            for centres in (fit_plain(sphered, trial).centres, *drawn)
        ]
        sweep = partial(self.sweep, sample, m=options.m)
        return solve_from(sweep, [usual, *entrants], trial, accelerate=False).centres


def _with_shape(centres: Array, shape: Array | None = None) -> Array:
    """Give every centre one covariance, by default round."""
    shape = np.eye(centres.shape[1]) if shape is None else shape
    return np.hstack([centres, np.tile(shape.ravel(), (len(centres), 1))])
