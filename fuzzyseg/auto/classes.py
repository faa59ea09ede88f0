"""Find the centres: all that are there, none for noise, and none for a few wild values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.separation import CLEAR, links, nearest_gaps, valleys
from fuzzyseg.engine.fit import FitOptions, count_distinct, first_centres, fit, solve_from
from fuzzyseg.engine.rows import Rows, single
from fuzzyseg.engine.solver import Solution
from fuzzyseg.image.noise import Noise, quantiles

_BINS, _START_BINS = 2048, 128
_START_POINTS = 2048
_STRAY_SHARE = 0.02
_REACH = 1.5
_MANY_CLASSES = 8


@dataclass(frozen=True, eq=False)
class Cloud:
    """(channels, n) denoised values to be clustered.

    Attributes
    ----------
    noise, noise_left
        The noise before smoothing, and the share of it that these values still have.
    is_busy, is_blank
        Whether the image has structure nearly everywhere, or nowhere.
    backdrop
        The value of one more, darkest class, which these values leave out.
    """

    values: Array
    noise: Noise
    noise_left: float
    is_busy: bool = False
    is_blank: bool = False
    backdrop: float | None = None

    @cached_property
    def bulk(self) -> Array:
        return bulk_of(self.values)

    @property
    def span(self) -> float:
        return float((self.bulk[1] - self.bulk[0]).max())

    @property
    def resolution(self) -> float:
        """Differences below this are not evidence of classes."""
        return max(self.noise.sigma * self.noise_left / 2, self.span / 150)

    def labels(self, centres: Array) -> Array:
        return Rows(self.values).labels(centres)

    def is_plain(self, centres: Array) -> bool:
        """Whether the classes are flat but for noise, and so meet midway between their centres."""
        labels = self.labels(centres) - 1
        strays = np.abs(self.values - single(centres).T[:, labels]).max(axis=0)
        gaps, left = nearest_gaps(centres), self.noise_left * self.noise.at(centres[:, 0])
        allowed = np.clip(2.5 * left, 0.06 * gaps, 0.13 * gaps)
        outside = np.bincount(labels, strays > allowed[labels], len(centres))
        return bool((outside <= 0.35 * np.bincount(labels, minlength=len(centres))).all())

    def explains(self, centres: Array, wanted: int) -> bool:
        """Whether the centres are one empty field, flat regions, or all those wanted, apart."""
        if len(centres) == 1 or self.is_plain(centres):
            return True
        depths = valleys(self.values, self.labels(centres), centres, self.resolution)
        return len(centres) == wanted and min(depths) > 2 * CLEAR

    def fit(self, options: FitOptions) -> Solution:
        """Fit as many of the wanted classes as stand out from the noise."""
        if not isinstance(options.init, str):
            return fit(_as_rows(self.values), options)
        count = 1 if self.is_blank else count_distinct(self.values, options.n_classes)
        while count > 1:
            solution = self.fit_exactly(replace(options, n_classes=count))
            # Among many classes, dropping the spare ones is as good as a new fit, and far quicker.
            while (spare := self._spare(solution.centres)) and count - len(spare) >= _MANY_CLASSES:
                start, count = np.delete(solution.centres, spare, axis=0), count - len(spare)
                solution = _solve(_as_rows(near_centres(self.values, start)), start, options)
            if not spare:
                return solution
            count -= 1
        return _solve(_as_rows(self.values), np.array([self.values.mean(axis=1)], float), options)

    def fit_exactly(self, options: FitOptions) -> Solution:
        """Fit that many classes. Wild values, such as metal in CT, join the class next to them."""
        solution = _best_fit(self.values, options)
        labels = self.labels(solution.centres)
        margin = self.span / 2
        beyond = self.values - np.clip(self.values, self.bulk[0], self.bulk[1])
        if not margin or np.abs(beyond).max() < 2 * margin:
            return solution
        drawn_in = self.values - beyond + beyond * margin / (np.abs(beyond) + margin)
        tame = replace(self, values=drawn_in.astype(np.float32))
        centres = _best_fit(tame.values, options).centres
        tame_labels = tame.labels(centres)
        # If the rest has nothing to show, the outlying values are the subject: sparse nuclei, say.
        depths = valleys(tame.values, tame_labels, centres, self.resolution)
        in_bulk = (np.abs(centres.T - self.bulk.mean(axis=0)) <= 1.1 * margin).all(axis=0)
        parted = np.greater(depths, CLEAR) & in_bulk[np.transpose(links(centres))].all(axis=0)
        if (self.is_busy or parted.any()) and not tame._spare(centres):
            labels = tame_labels
        if len(np.unique(labels)) < options.n_classes:
            return solution
        start = np.array(
            [np.median(self.values[:, labels == k], axis=1) for k in np.unique(labels)]
        )
        return _solve(_as_rows(near_centres(self.values, start)), start.astype(float), options)

    def _spare(self, centres: Array) -> list[int]:
        """Return one class of each pair with no valley, and no wider a gap than noise makes."""
        pairs = np.transpose(links(centres))
        first, second = centres[pairs]
        sigma = self.noise.at((first + second)[:, 0] / 2)
        # FCM parts raw noise by 1.6 sigma. What smoothing leaves of it is less well known.
        widest = sigma * np.clip(3 * self.noise_left, 0.9, 1.75)
        close = np.linalg.norm(first - second, axis=1) <= widest
        if not close.any():
            return []
        depths = valleys(self.values, self.labels(centres), centres, self.resolution)
        spare: list[int] = []
        for kept, other in pairs.T[close & (np.array(depths) < CLEAR)].tolist():
            if kept not in spare:  # Every other one of a chain stays.
                spare.append(other)
        return spare


def near_centres(values: Array, centres: Array) -> Array:
    """Leave out the few values that lie far beyond both the centres and the other values."""
    margins = _REACH * nearest_gaps(centres)[:, None]
    low, high = bulk_of(values)
    low, high = (
        np.minimum((centres - margins).min(axis=0)[:, None], 1.5 * low - 0.5 * high),
        np.maximum((centres + margins).max(axis=0)[:, None], 1.5 * high - 0.5 * low),
    )
    return values.compress(((values >= low) & (values <= high)).all(axis=0), axis=1)


def bulk_of(values: Array) -> Array:
    """Return (2, channels, 1): the range of all but the outermost values."""
    ends = [
        quantiles(channel[:: 1 + len(channel) // 8192], _STRAY_SHARE, 1 - _STRAY_SHARE)
        for channel in values
    ]
    return np.array(ends, float).T[..., None]


def histogram(values: Array, bins: int, weights: Array | None = None) -> tuple[Array, Array]:
    """Return the mean value and the weight of each used bin, out of equal bins over the range."""
    values = values.astype(np.float64)
    low, span = values.min(), np.ptp(values) or 1
    # Not a whole number of bins, so that rounding cannot move evenly spaced levels between them.
    index = ((values - low) * ((bins - 0.618) / span) + 0.1).astype(np.intp)
    counts = np.bincount(index, weights)
    sums = np.bincount(index, values if weights is None else values * weights)
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0]


def _as_rows(values: Array) -> Rows:
    if len(values) > 1:
        return Rows(values)
    means, counts = histogram(values[0], _BINS)
    return Rows(means[None], counts) if len(means) > 64 else Rows(values)


def _solve(rows: Rows, start: Array, options: FitOptions) -> Solution:
    return solve_from(partial(rows.sweep, m=options.m), [start], options)


def _best_fit(values: Array, options: FitOptions) -> Solution:
    rows = _as_rows(values)
    if len(values) == 1 and options.init == "spread" and options.n_init == 1:
        means, counts = histogram(rows.values[0], _START_BINS, rows.each_weight())
        if options.n_classes <= min(len(means), _START_BINS // 4):
            start = _best_cuts(means, counts, options.n_classes)
            return _solve(rows, start[:, None], options)
    # Any leading stretch of the points is a fair sample.
    few = rows.take(slice(max(_START_POINTS, 64 * options.n_classes)))
    few = few if count_distinct(few.values, options.n_classes) == options.n_classes else rows
    return solve_from(partial(rows.sweep, m=options.m), first_centres(few, options), options)


def _best_cuts(means: Array, counts: Array, n_classes: int) -> Array:
    """Return the k-means optimum of a histogram, by dynamic programming.

    No drawn start is as sure to find a small class beside large ones.
    """
    mass, moment = (np.concatenate([[0], np.cumsum(a)]) for a in (counts, counts * means))
    sizes = mass - mass[:, None]
    merit = np.where(sizes > 0, np.square(moment - moment[:, None]) / np.maximum(sizes, 1), -np.inf)
    best, starts = merit[0], []
    for _ in range(n_classes - 1):
        totals = best[:, None] + merit
        starts.append(totals.argmax(axis=0))
        best = totals.max(axis=0)
    cuts = [len(means)]
    for start in reversed(starts):
        cuts.append(start[cuts[-1]])
    edges = [0, *reversed(cuts)]
    return np.asarray(np.diff(moment[edges]) / np.diff(mass[edges]))
