"""Variants under which an outlier pulls little on the centres."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, solve_from
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, Sums
from fuzzyseg.engine.variants import kernels
from fuzzyseg.engine.variants.base import Variant, split, with_learned
from fuzzyseg.engine.variants.rule import Rule
from fuzzyseg.engine.variants.starts import centre_gaps, robust_fit, usual_reach

# A class on one value has no width of its own; it gets this share of the gap to its neighbour.
_LEAST_WIDTH = 0.01


@dataclass(frozen=True)
class Noise(Variant):
    """Davé (1991): one more class, at the distance δ from every sample. Learns δ²."""

    distance: float | None = None

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        centres, sample = robust_fit(rows, options)
        cost = (self.distance or usual_reach(sample, centres)) ** 2
        rule = _noise_rule(options.n_classes, cost, options.m)

        def sweep(centres: Array, previous: Array, tol: float) -> Sums:
            sums = rule.sweep(rows, _with_noise(centres), _with_noise(previous), tol)
            return replace(sums, shift=sums.shift[:-1], mass=sums.mass[:-1])

        return with_learned(solve_from(sweep, _given_or(centres, options), options), cost)

    def outliers(self, rows: Rows, classes: Array, m: float) -> tuple[Array, Array]:
        """Return the membership of the noise class, and whether that is the sample's highest."""
        centres, costs = split(rows, classes)
        return _outliers(rows, centres, costs[0, 0], m)


@dataclass(frozen=True)
class Possibilistic(Variant):
    """PFCM (Pal et al. 2005), and with a = 0 PCM (Krishnapuram and Keller 1993). Learns g_k."""

    a: float = 1.0
    b: float = 1.0
    eta: float = 2.0

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        centres, sample = robust_fit(rows, options)
        usual = _without_strays(rows, centres, sample)
        plain = solve_from(partial(usual.sweep, m=options.m), _given_or(centres, options), options)
        widths = class_widths(usual, plain.centres, options.m)
        sweep = partial(self.rule(widths, options.m).sweep, rows)
        return with_learned(solve_from(sweep, [plain.centres], options), widths)

    def typicalities(self, rows: Rows, classes: Array) -> Array:
        """Return t, (c, n): near 1 at a centre, and near 0 far from it."""
        centres, widths = split(rows, classes)
        return self.rule(widths[:, 0], 2.0).members(rows, centres)

    def rule(self, widths: Array, m: float) -> Rule:
        """Return the kernel's rule for classes of these g_k."""
        terms = np.array([(width, self.a, self.b, self.eta) for width in widths])
        return Rule(kernels.POSSIBILISTIC, m, terms)


@dataclass(frozen=True)
class Gaussian(Variant):
    """KFCM (Zhang and Chen 2003): D = 1 − exp(−γ d). Learns γ, one over the data's variance."""

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        centres, sample = robust_fit(rows, options)
        usual, first = _without_strays(rows, centres, sample), centres[:1]
        mean = first + usual.sweep(first, first, 0.0, 2.0).step()
        gamma = 1 / class_widths(usual, mean, 2.0)[0]
        rule = Rule(kernels.GAUSSIAN, options.m, np.full((options.n_classes, 1), gamma))
        solution = solve_from(partial(rule.sweep, rows), _given_or(centres, options), options)
        return with_learned(solution, gamma)

    def memberships(self, rows: Rows, classes: Array, m: float) -> Array:
        centres, gammas = split(rows, classes)
        return Rule(kernels.GAUSSIAN, m, gammas).members(rows, centres)


def class_widths(rows: Rows, centres: Array, m: float) -> Array:
    """g_k = Σ w u_k^m d_k / Σ w u_k^m, and never 0."""
    widths = []
    for centre, pull in zip(centres[:, None], rows.memberships(centres, m), strict=True):
        pull **= m
        pull *= rows.weights if rows.weights.size else 1
        sums = Rows(rows.values, pull).sweep(centre, centre, 0.0, 2.0)
        widths.append(sums.objective / (sums.mass[0] or 1))
    gaps = centre_gaps(centres).min(axis=1)
    least = (_LEAST_WIDTH * np.where(np.isfinite(gaps) & (gaps > 0), gaps, 1)) ** 2
    return np.where(np.array(widths) > 1e-6 * least, widths, least)


def _without_strays(rows: Rows, centres: Array, sample: Rows) -> Rows:
    """Give far outliers no weight, since they would widen the classes until these merge."""
    is_stray = _outliers(rows, centres, (2 * usual_reach(sample, centres)) ** 2, 2.0)[1]
    return replace(rows, weights=rows.each_weight() * ~is_stray) if is_stray.any() else rows


def _given_or(centres: Array, options: FitOptions) -> Iterable[Array]:
    return [centres if isinstance(options.init, str) else options.init]


def _outliers(rows: Rows, centres: Array, cost: float, m: float) -> tuple[Array, Array]:
    members = _noise_rule(len(centres), cost, m).members(rows, _with_noise(centres))
    return members[-1].copy(), members[-1] > members[:-1].max(axis=0)


def _noise_rule(n_classes: int, cost: float, m: float) -> Rule:
    return Rule(kernels.NOISE, m, np.full((n_classes + 1, 1), cost))


def _with_noise(centres: Array) -> Array:
    """Add a row for the noise class. Its centre is never read."""
    return np.vstack([centres, centres[:1]])
