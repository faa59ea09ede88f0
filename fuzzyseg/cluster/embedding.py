"""Explicit features of a kernel, from each sample's similarity to a few landmarks."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cluster.space import Linear, Space
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows, none
from fuzzyseg.engine.variants.distances import unit_length
from fuzzyseg.engine.variants.starts import CRISP, centre_gaps, fit_plain
from fuzzyseg.errors import InputError

_SAMPLES_PER_LANDMARK = 16
# So many samples' similarities stay in the cache.
_BLOCK = 512
# Directions of the kernel with less than this share of the largest are dropped.
_NEGLIGIBLE = 1e-8
# The squared widths tried, in units of the usual squared gap between neighbouring landmarks.
_WIDTHS = 2.0 ** np.arange(-3, 6)
# Less flow than this between groups counts as none.
_NO_LEAK = 1e-4
# A narrow kernel cuts off specks: groups under this share of the average. Such a cut must be all
# but perfect to win.
_SPECK, _SPECK_COST = 0.1, 0.95


@dataclass(frozen=True, eq=False)
class Survey:
    """A weighted sample of the table, (n, p), and landmarks spread over it by k-means."""

    sample: Array
    weights: Array
    landmarks: Array

    @classmethod
    def of(
        cls, X: Array, weights: Array | None, count: int, options: FitOptions, least_each: int = 1
    ) -> Survey:
        """Place up to `count` landmarks, with `least_each` samples or more to each."""
        rng, space = np.random.default_rng(options.rng), Linear.centred(X)
        rows = Rows(space.apply(X), none() if weights is None else weights / weights.mean())
        rows = rows.sample(max(_SAMPLES_PER_LANDMARK * count, 1024), rng)
        rows = rows.take(rows.each_weight() > 0)
        places, count = (
            rows.values.T,
            min(count, max(len(rows) // least_each, 4 * options.n_classes)),
        )
        if len(rows) > count:
            drawn = rows.take(rng.choice(len(rows), count, replace=False)).values.T
            crisp = replace(options, m=CRISP, init=np.unique(drawn, axis=0), tol=0, max_iter=5)
            places = fit_plain(rows, crisp).centres
        sample, landmarks = space.to_input(rows.values.T), space.to_input(np.unique(places, axis=0))
        return cls(sample, rows.each_weight(), landmarks)

    def spread_about(self, origin: Array | float) -> float:
        """Return the mean squared distance from a point, or 1 if that is 0."""
        return (
            float(np.average(np.square(self.sample - origin).sum(axis=1), weights=self.weights))
            or 1
        )


@dataclass(frozen=True, eq=False)
class Nystrom(Space):
    """Features whose inner products match the kernel, exactly so for the landmarks.

    The kernel is Gaussian unless it has a `degree`.
    """

    longest_block = _BLOCK

    landmarks: Array
    gamma: float
    degree: int = 0
    coef0: float = 0.0
    projection: Array = field(default_factory=none)
    offset: Array | float = 0.0
    unit: float = 1.0

    @classmethod
    def gaussian(cls, survey: Survey, gamma: float | None) -> Nystrom:
        mean = np.average(survey.sample, axis=0, weights=survey.weights)
        return cls(survey.landmarks, gamma or 1 / survey.spread_about(mean))._fitted()

    @classmethod
    def polynomial(cls, survey: Survey, gamma: float | None, degree: int, coef0: float) -> Nystrom:
        return cls(survey.landmarks, gamma or 1 / survey.spread_about(0), degree, coef0)._fitted()

    def convert(self, X: Array) -> Array:
        return np.asarray(self.projection @ (self._similarities(X) - self.offset))

    def _similarities(self, X: Array) -> Array:
        if self.degree:
            return np.asarray((self.gamma * (self.landmarks @ X.T) + self.coef0) ** self.degree)
        return np.exp(-self.gamma * _squared_gaps(self.landmarks, X))

    def _fitted(self) -> Nystrom:
        with np.errstate(over="ignore"):
            gram = self._similarities(self.landmarks)
        if not np.isfinite(gram.sum()):
            raise InputError("the kernel's values overflow; lower gamma or degree, or scale X")
        sizes, axes = np.linalg.eigh(gram)
        kept = sizes >= _NEGLIGIBLE * sizes.max()
        unit = float(np.sqrt(sizes.mean())) or 1.0
        projection = (axes[:, kept] / np.sqrt(np.maximum(sizes[kept], 1e-300))).T / unit
        return replace(
            self, projection=projection, offset=gram.mean(axis=1, keepdims=True), unit=unit
        )


@dataclass(frozen=True, eq=False)
class Spectral(Space):
    """The leading directions of a walk from samples to landmarks and back (Chen and Cai 2011).

    Each sample has unit length. `leakage` is low if the data falls into exactly c groups.
    """

    longest_block = _BLOCK

    landmarks: Array
    gamma: float
    projection: Array
    leakage: float

    @classmethod
    def fit(cls, survey: Survey, gamma: float | None, n_classes: int) -> Spectral:
        landmarks = _without_strays(survey, n_classes)
        gaps = _squared_gaps(landmarks, survey.sample)
        usual = np.median(centre_gaps(landmarks).min(axis=1)) ** 2 if len(landmarks) > 1 else 1.0

        def with_gamma(gamma: float) -> Spectral:
            ties = _ties(gaps, gamma) * np.sqrt(survey.weights)
            scale = 1 / np.sqrt(np.maximum(ties @ np.sqrt(survey.weights), 1e-300))
            ties *= scale[:, None]
            sizes, axes = np.linalg.eigh(ties @ ties.T)
            leaks = 1 - np.append(sizes[::-1], np.zeros(n_classes)) + _NO_LEAK
            projection = axes[:, -n_classes:].T * scale
            places = Rows(unit_length(ties.T @ axes[:, -n_classes:]).T, survey.weights)
            leakage = leaks[n_classes - 1] / leaks[n_classes] + _SPECK_COST * _has_speck(places)
            return cls(landmarks, float(gamma), projection, leakage)

        gammas = [gamma] if gamma else 1 / (usual * _WIDTHS)
        return min(map(with_gamma, gammas), key=lambda space: space.leakage)

    def convert(self, X: Array) -> Array:
        ties = _ties(_squared_gaps(self.landmarks, X), self.gamma)
        return unit_length(ties.T @ self.projection.T).T


def _has_speck(places: Rows) -> bool:
    """Whether one of the groups, as many as there are directions, is a mere few samples."""
    weights, count = places.each_weight(), len(places.values)
    centres = fit_plain(places, FitOptions(count, tol=1e-2, max_iter=20)).centres
    sizes = np.bincount(places.labels(centres), weights, count + 1)[1:]
    return bool(sizes.min() < _SPECK * weights.sum() / count)


def _without_strays(survey: Survey, n_classes: int) -> Array:
    """Drop the landmarks of lone outliers, each of which would be a group of its own."""
    gaps = _squared_gaps(survey.landmarks, survey.sample)
    rank = min(max(len(survey.sample) // (50 * n_classes), 3), len(survey.sample) - 1)
    reach = np.partition(gaps, rank, axis=1)[:, rank]
    kept = survey.landmarks[reach <= 9 * np.quantile(reach, 0.75)]
    return kept if len(kept) >= n_classes else survey.landmarks


def _squared_gaps(landmarks: Array, X: Array) -> Array:
    """Return (landmarks, n), measured from the landmarks' mean so that no digits cancel."""
    mean = landmarks.mean(axis=0)
    landmarks, X = landmarks - mean, X - mean
    gaps: Array = (-2 * landmarks) @ X.T
    gaps += np.square(landmarks).sum(axis=1, keepdims=True)
    gaps += np.square(X).sum(axis=1)
    return gaps


def _ties(gaps: Array, gamma: float) -> Array:
    """Return Gaussian similarities that sum to 1 for each sample, however far out it lies."""
    ties = gaps - gaps.min(axis=0)
    ties *= -gamma
    np.exp(np.maximum(ties, -100, out=ties), out=ties)  # Subnormal numbers are slow.
    ties /= ties.sum(axis=0)
    return np.asarray(ties)
