"""Find and remove shading: a smooth gain, as in MRI, or a smooth background, as in fluorescence.

The field is the polynomial that makes the histogram sharpest, which needs no classes (Likar,
Viergever and Pernuš 2001 minimise the same entropy).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from fuzzyseg.arrays import Array
from fuzzyseg.image.noise import quantiles

_FEWEST_POINTS = 256
_HIGHEST_DEGREE = 5
_FIRST_STEPS, _STEPS, _SMALLEST_STEP = 6, 20, 5e-4
_BINS, _BANDS = 2048, 30
_BLUR = np.exp(-0.5 * np.square(np.arange(-6, 7) / 2))
_SLOPE = np.arange(-6, 7) / 4 * _BLUR
# Entropies are in nats per point. A field must earn a fixed sum, more for each unit of its size,
# and more for each further degree.
_PRICE, _PRICE_OF_SIZE, _PRICE_OF_DEGREE = 0.03, 0.2, 0.008
_NARROW, _PRICE_OF_BREADTH = 0.33, 3.0  # The share of its range that a histogram fills.
_STEEPER, _PRICE_OF_MERGING = 1.5, 0.1
_BRIGHT_GAIN_LEAD = 0.3
_RIDGE, _FIRM = 8e-3, 100.0
_CELLS = 5


@dataclass(frozen=True)
class Field:
    """Shading as a Legendre polynomial f over a box.

    A "gain" multiplies the signal by exp(f), and an "offset" adds f to it. `coefficients` go with
    `terms`, the degrees along z, y and x. f is held within `limits`, its range where it was fitted.
    """

    kind: str
    box: tuple[tuple[int, int], ...]
    terms: tuple[tuple[int, ...], ...]
    coefficients: tuple[float, ...]
    limits: tuple[float, float]

    def on_grid(self, origin: Sequence[int], shape: Sequence[int]) -> Array:
        """Return the gain or the offset, as float32, on a (z, y, x) block of the image."""
        degree = max(map(max, self.terms))
        cube = np.zeros((degree + 1,) * 3, np.float32)
        cube[*np.transpose(self.terms)] = self.coefficients
        z, y, x = (
            _legendre(np.arange(start, start + length), ends, degree)
            for start, length, ends in zip(origin, shape, self.box, strict=True)
        )
        lines = np.einsum("zjk,jy->zyk", np.einsum("ijk,iz->zjk", cube, z), y)
        return self._finish(np.einsum("zyk,kx->zyx", lines, x))

    def at(self, positions: Array) -> Array:
        """Return the gain or the offset at (3, n) positions."""
        weights = np.array(self.coefficients, np.float32)
        return self._finish(np.einsum("k,kn->n", weights, _basis(positions, self.box, self.terms)))

    def remove(self, values: Array, field: Array, black: float) -> None:
        """Correct `values` in place. A gain scales them about `black`, the value of no signal."""
        if self.kind == "offset":
            values -= field
            return
        values -= black
        values /= field
        values += black

    def _finish(self, polynomial: Array) -> Array:
        np.clip(polynomial, *self.limits, out=polynomial)
        return np.exp(polynomial, out=polynomial) if self.kind == "gain" else polynomial


def fit_field(
    signal: Array, positions: Array, noise: float, kinds: Sequence[str], force: bool, is_scan: bool
) -> Field | None:
    """Fit shading of one of the `kinds` to shuffled points whose `signal` is 0 at black.

    Unless forced, return None where the field explains too little for its size, or where nearby
    points do not bear it out. Unless the image `is_scan` of one subject, skies and shadows can
    pass for shading, so the field must also leave only a few narrow peaks.
    """
    low, high = quantiles(signal, 0.002, 0.998).tolist()
    box = tuple((int(axis.min()), int(axis.max())) for axis in positions)
    terms = _terms(box)
    if len(signal) < _FEWEST_POINTS or low == high or not terms:
        return None
    # Wild values would steer a gain by their sheer size.
    signal = np.clip(signal, 2 * low - high, 2 * high - low, dtype=np.float64)
    points = _Points(signal, positions, box, terms, high - low, noise)
    fits = [_Descent(points, kind) for kind in (["offset"] if low < -0.25 * high else kinds)]
    # A black background is air around a subject.
    is_scan |= quantiles(signal, 0.25)[0] < 0.1 * high and low > -0.1 * high
    if not force and all(fit.worth() < fit.price(is_scan) / 3 for fit in fits):
        return None
    for fit in fits:
        fit.refine()
    for fit in sorted(fits, key=_Descent.preference, reverse=True):
        # A noise-free ramp is a picture of a ramp.
        is_ramp = noise < points.span / 200 and np.ptp(fit.corrected) < points.span / 5
        pays = fit.worth() > fit.price(is_scan) + fit.price_of_merging()
        if force or (pays and not is_ramp and fit.is_borne_out()):
            return fit.field()
    return None


class _Points:
    """The sampled signal, with the polynomials at its positions."""

    def __init__(
        self,
        signal: Array,
        positions: Array,
        box: tuple[tuple[int, int], ...],
        terms: tuple[tuple[int, ...], ...],
        span: float,
        noise: float,
    ) -> None:
        self.signal, self.positions, self.box, self.terms = signal, positions, box, terms
        self.span, self.finest = span, max(noise / 4, span / 400)
        self.middle = quantiles(signal, 0.5)[0]
        self.degrees = np.sum(terms, axis=1)
        self.plain_entropy = self.coarse_entropy(signal)
        self.basis, self.means = np.empty((0, len(signal)), np.float32), np.empty(0)

    def basis_to(self, degree: int) -> Array:
        """Return the terms up to a degree, each less its mean, so that a field keeps the level."""
        count = np.count_nonzero(self.degrees <= degree)
        if count > len(self.basis):
            basis = _basis(self.positions, self.box, self.terms[:count])
            self.means = basis.mean(axis=1)
            self.basis = basis - self.means[:, None]
        return self.basis[:count]

    def coarse_entropy(self, values: Array) -> float:
        """Return an entropy that is blind to what is too fine to matter for classes."""
        return self._coarsely(values)[0]

    def steepness(self, values: Array) -> float:
        """Return the Fisher information of the histogram, which is high if its flanks are steep."""
        return float(np.mean(np.square(self._coarsely(values)[1]))) + self.span**-2

    def _coarsely(self, values: Array) -> tuple[float, Array]:
        return _entropy(values - self.middle, max(self.finest, self.span / 70))


class _Descent:
    """A field of one kind, improved by Newton steps on the entropy of the corrected signal."""

    def __init__(self, points: _Points, kind: str) -> None:
        self.points, self.kind = points, kind
        self.width = max(points.finest, points.span / _BANDS)
        self._move(np.zeros(len(points.basis_to(2))))
        self._descend(2, _FIRST_STEPS)

    def worth(self) -> float:
        return self.points.plain_entropy - self.points.coarse_entropy(self.corrected)

    def size(self) -> float:
        """The range of the field: of a gain's logarithm, or an offset's in half spans."""
        unit = 1 if self.kind == "gain" else self.points.span / 2
        return float(np.ptp(self.polynomial) / unit)

    def price(self, is_scan: bool) -> float:
        """The worth that the field must have to be taken for shading."""
        if is_scan:
            return _PRICE + _PRICE_OF_SIZE * self.size() / 2
        entropy, ends = self.points.coarse_entropy(self.corrected), (0.002, 0.998)
        filled = math.exp(entropy) / max(
            np.ptp(quantiles(self.corrected, *ends)), self.points.span / 2
        )
        return _PRICE + _PRICE_OF_SIZE * self.size() + _PRICE_OF_BREADTH * max(filled - _NARROW, 0)

    def price_of_merging(self) -> float:
        """Removing shading steepens the peaks. Pushing two classes together only moves them."""
        after, before = map(self.points.steepness, (self.corrected, self.points.signal))
        return _PRICE_OF_MERGING * max(math.log(_STEEPER * before / after), 0)

    def is_borne_out(self) -> bool:
        """Whether the correction brings nearby points closer, and at no brightness parts them.

        True shading slopes inside every region. A field that only lines up different regions
        tilts each of them.
        """
        points = self.points
        start, stop = np.transpose(points.box)[..., None]
        cells = (points.positions - start) * _CELLS // (stop - start + 1)
        order = np.argsort(np.ravel_multi_index(cells, (_CELLS,) * 3).astype("u1"), kind="stable")
        corrected, polynomial = self.corrected[order], self.polynomial[order]
        before, after = np.square(np.diff(points.signal[order])), np.square(np.diff(corrected))
        if self.kind == "gain":  # Dimming both points of a pair is no evidence.
            after *= np.exp(polynomial[1:] + polynomial[:-1])
        floor = quantiles(np.minimum(before, after), 0.3)[0] + (points.span / 200) ** 2
        closer = np.log((before + floor) / (after + floor))
        by_brightness = np.argsort(corrected[1:] + corrected[:-1])
        thirds = [part.mean() for part in np.array_split(closer[by_brightness], 3)]
        is_significant = closer.mean() * math.sqrt(len(closer)) > 3.5 * closer.std()
        return bool(is_significant and min(thirds) > -0.15 * max(thirds))

    def preference(self) -> float:
        """Light is added to a dark background, while a bright one is lit unevenly."""
        low, middle, high = quantiles(self.corrected, 0.002, 0.5, 0.998)
        lead = _BRIGHT_GAIN_LEAD if middle - low > high - middle else _PRICE
        return self.worth() + lead * (self.kind == "gain")

    def refine(self) -> None:
        """Go on to higher degrees while that pays."""
        self._descend(2)
        for degree in range(3, _HIGHEST_DEGREE + 1):
            # A symmetric field has no odd terms, so a strong one gets another chance.
            if not self._try_degree(degree) and (degree > 3 or self.worth() < 0.5):
                return

    def _try_degree(self, degree: int) -> bool:
        weights, worth = self.weights, self.worth()
        self._descend(degree)
        pays = self.worth() - worth > _PRICE_OF_DEGREE
        if not pays:
            self._move(weights)
        return pays

    def field(self) -> Field:
        count = len(self.weights)
        level = -float(self.weights @ self.points.means[:count])
        return Field(
            self.kind,
            self.points.box,
            terms=((0, 0, 0), *self.points.terms[:count]),
            coefficients=(level, *self.weights.tolist()),
            limits=(float(self.polynomial.min()), float(self.polynomial.max())),
        )

    def _move(self, weights: Array) -> None:
        points, self.weights = self.points, weights
        self.polynomial = np.einsum("k,kn->n", np.float32(weights), points.basis[: len(weights)])
        if self.kind == "gain":
            self.corrected = points.signal * np.exp(-self.polynomial)
        else:
            self.corrected = points.signal - self.polynomial
        self.entropy, self.pull = _entropy(self.corrected - points.middle, self.width)

    def _lever(self) -> Array | float:
        """How far each corrected value falls per unit of the polynomial."""
        return self.corrected if self.kind == "gain" else 1.0

    def _descend(self, degree: int, steps: int = _STEPS) -> None:
        basis = self.points.basis_to(degree)
        count, n_points = basis.shape
        self.weights = np.concatenate([self.weights, np.zeros(count - len(self.weights))])
        emphasis = np.square(self._lever())
        gram = np.einsum("kn,ln->kl", basis * np.float32(emphasis / np.mean(emphasis)), basis)
        firm = _FIRM / (1 if self.kind == "gain" else self.points.span**2)
        bends, rate = _RIDGE * (self.points.degrees[:count] / 2) ** 4, 1.0
        for _ in range(steps):
            width = max(self.points.finest, math.exp(self.entropy) / _BANDS)
            if width < 0.8 * self.width:
                self.width = width
                self._move(self.weights)
            force = self.pull * self._lever()
            stiffness = float(np.mean(force**2)) + 1e-6 * firm
            # Bends cost little where sharp peaks pin the field down.
            ridge, start = bends * min(stiffness, firm), self.weights
            downhill = np.einsum("kn,n->k", basis, np.float32(force)) / n_points - ridge * start
            step = np.linalg.solve(gram * (stiffness / n_points) + np.diag(ridge), downhill)
            promise, cost = step @ downhill, self.entropy + ridge @ start**2 / 2
            if promise * max(rate, 1) < _SMALLEST_STEP:
                return
            rate = min(rate, (3 if self.kind == "gain" else 3 * self.points.span) / abs(step).sum())
            for _ in range(3):
                self._move(start + rate * step)
                kept = (cost - self.entropy - ridge @ self.weights**2 / 2) / (rate * promise)
                # On to the lowest point of the parabola through these costs.
                rate *= min(max(0.5 / max(1 - kept, 0.1), 0.2), 3)
                if kept > 0:
                    break
            else:
                self._move(start)
                return


def _entropy(values: Array, width: float) -> tuple[float, Array]:
    """Return the entropy of a density estimate of bandwidth `width`, and −p′/p at each value."""
    places = np.clip(values * (2 / width), -_BINS / 2, _BINS / 2)
    places -= math.floor(places.min()) - len(_BLUR)
    bins = places.astype(np.intp)
    places -= bins
    length = int(bins.max()) + len(_BLUR)
    beyond = np.bincount(bins, places, length)
    counts = np.bincount(bins, minlength=length) - beyond
    counts[1:] += beyond[:-1]
    density = np.convolve(counts, _BLUR, "same") + 1e-9
    pull = np.convolve(counts, _SLOPE, "same") / density * (2 / width)
    logs = np.log(density * (2 / width / _BLUR.sum() / len(values)))
    return -float(counts @ logs) / len(values), pull[bins] + places * np.diff(pull)[bins]


def _terms(box: Sequence[tuple[int, int]]) -> tuple[tuple[int, ...], ...]:
    """List the terms by rising degree, less the constant. A thin axis gets fewer."""
    degree = _HIGHEST_DEGREE
    ranges = (range(min(degree, (stop - start + 1) // 4) + 1) for start, stop in box)
    return tuple(sorted((t for t in itertools.product(*ranges) if 0 < sum(t) <= degree), key=sum))


def _legendre(places: Array, ends: tuple[int, int], degree: int) -> Array:
    start, stop = ends
    unit = (2 * places - start - stop) / max(stop - start, 1)
    return np.asarray(legvander(unit.astype(np.float32), degree).T, np.float32)


def _basis(
    positions: Array, box: Sequence[tuple[int, int]], terms: Sequence[tuple[int, ...]]
) -> Array:
    degrees = np.transpose(terms)
    z, y, x = (
        _legendre(places, ends, int(own.max()))[own]
        for places, ends, own in zip(positions, box, degrees, strict=True)
    )
    return np.asarray(z * y * x)
