"""Where classes meet. Midway between the centres suits only equal classes."""

from __future__ import annotations

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.classes import histogram, near_centres
from fuzzyseg.auto.separation import links, position_between
from fuzzyseg.engine.rows import Rows

_BINS, _FEWEST_VALUES = 160, 1000
_FLANK, _FLANK_ROUNDS = 0.6, 10  # A flank lies this many deviations from the mean.
_LINK_LIMITS = 0.3, 0.7
_OWN_VARIANCE, _MIXTURE_ROUNDS = 0.65, 150


def place_thresholds(values: Array, centres: Array) -> tuple[Array, Array]:
    """Return the rising centres of one channel's classes, and the thresholds between them.

    Classes of like spread overlap as Gaussians do, and the larger claims more of the overlap.
    A wide class beside a plain background, such as nuclei of many brightnesses, has its centre
    drawn away by its far tail, so there the threshold goes midway between the facing flanks.
    """
    midway = (centres[1:] + centres[:-1]) / 2
    if len(values) < _FEWEST_VALUES:
        return centres, midway
    x, counts = histogram(near_centres(values[None], centres[:, None])[0], _BINS)
    sizes, means, spreads = _moments(x, _parts(x, counts, midway))
    if not sizes.all():
        return centres, midway
    floor = np.diff(centres).min() / 100
    ratios = np.exp(np.abs(np.diff(np.log(spreads + floor))))
    narrower = np.where(np.diff(spreads) > 0, sizes[:-1], sizes[1:]) / sizes.sum()
    unlike = np.interp(ratios, (1.6, 2.2), (0, 1)) * np.interp(narrower, (0.4, 0.55), (0, 1))
    thresholds = _between_flanks(x, counts, midway) if unlike.any() else midway
    if (unlike < 1).any():
        thresholds = thresholds + (1 - unlike) * (
            _by_mixture(x, counts, midway, floor) - thresholds
        )
    sizes, means, _ = _moments(x, _parts(x, counts, thresholds))
    is_sound = (means[:-1] < thresholds).all() and (thresholds < means[1:]).all() and sizes.all()
    return (means, thresholds) if is_sound else (centres, midway)


def place_between(values: Array, centres: Array) -> list[float]:
    """Return how far along each of the `links` its classes meet, for (channels, n) values."""
    labels, thresholds = Rows(values).labels(centres) - 1, []
    for a, b in links(centres):
        pair = values.compress((labels == a) | (labels == b), axis=1)
        along = position_between(pair, centres[a], centres[b])
        threshold = place_thresholds(along, np.array([0.0, 1.0]))[1][0]
        thresholds.append(round(float(np.clip(threshold, *_LINK_LIMITS)), 4))
    return thresholds


def _parts(x: Array, counts: Array, thresholds: Array) -> Array:
    """Return each class's share of the counts, (c, bins)."""
    return np.asarray(
        counts * (np.searchsorted(thresholds, x) == np.arange(len(thresholds) + 1)[:, None])
    )


def _moments(x: Array, parts: Array) -> tuple[Array, Array, Array]:
    sizes = parts.sum(axis=1)
    shares = parts / np.maximum(sizes, 1e-9)[:, None]
    means = shares @ x
    return sizes, means, np.sqrt(np.maximum(shares @ np.square(x) - np.square(means), 0))


def _between_flanks(x: Array, counts: Array, thresholds: Array) -> Array:
    for _ in range(_FLANK_ROUNDS):
        sizes, means, spreads = _moments(x, _parts(x, counts, thresholds))
        if not sizes.all():
            break
        lean = np.clip(_FLANK * np.diff(spreads) / np.diff(means), -0.4, 0.4)
        thresholds = means[:-1] + np.diff(means) * (1 - lean) / 2
    return thresholds


def _by_mixture(x: Array, counts: Array, midway: Array, floor: float) -> Array:
    """Fit Gaussians by EM, and return where neighbours are equally likely.

    Each variance is a geometric blend of the class's own and the pooled one. With free variances
    a class spreads over all mixed pixels; with one variance a narrow class grows too wide.
    """
    parts, before = _parts(x, counts, midway), np.full(len(midway) + 1, np.inf)
    for _ in range(_MIXTURE_ROUNDS):
        sizes, means, spreads = _moments(x, parts)
        own = np.square(spreads) + floor**2
        variances = own**_OWN_VARIANCE * (own @ sizes / sizes.sum()) ** (1 - _OWN_VARIANCE)
        heights = np.log(np.maximum(sizes, 1e-9)) - np.log(variances) / 2
        logs = heights[:, None] - np.square(x - means[:, None]) / (2 * variances[:, None])
        parts = np.exp(logs - logs.max(axis=0))
        parts *= counts / parts.sum(axis=0)
        if np.abs(means - before).max() < floor / 15:
            break
        before = means
    # Within the classes' own means, so that none is squeezed out.
    steps = means[:-1, None] + np.diff(means)[:, None] * np.linspace(0, 1, 201)
    lower, upper = (
        heights[side, None] - np.square(steps - means[side, None]) / (2 * variances[side, None])
        for side in (slice(-1), slice(1, None))
    )
    return np.asarray(means[:-1] + np.diff(means) * (lower > upper).mean(axis=1))
