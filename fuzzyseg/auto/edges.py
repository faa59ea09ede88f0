"""Second thoughts about pixels on class borders, where regions are large enough to have a say."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.denoise import gaussian_window
from fuzzyseg.image.tiles import Tiles

RIM_REACH = 3
_GRAIN = 1 << 12


@dataclass(frozen=True, eq=False)
class EdgeRule:
    """How border pixels are relabelled.

    Attributes
    ----------
    centres, handicaps, variances
        A value costs (|x − centre|² + handicap) / (2 variance) in a class, with the geometric mean
        of the variances of the two classes that compete for it.
    mends_rims
        Whether pixels on a blurred edge go to one of its sides, and not to a class in between.
    passes, radius, pull
        The rounds of voting, the half-width of the window, and the cost of opposing all of it.
    ceiling
        The most that a value's distance can cost, since it may be an impulse.
    """

    centres: Array
    handicaps: Array
    variances: Array
    mends_rims: bool
    passes: int
    radius: int
    pull: float
    ceiling: float

    @property
    def reach(self) -> int:
        """How many pixels away a label can matter."""
        return RIM_REACH * self.mends_rims + self.passes * self.radius

    def apply(self, labels: Array, raw: Tiles, smooth: Tiles) -> Array:
        """Return new (z, y, x) labels for a block; 0 stays 0."""
        labels = self.mended(labels, smooth) if self.mends_rims else labels
        return self.voted(labels, raw) if self.passes else labels

    def votes(self, spacing: tuple[float, ...]) -> tuple[Array, Array, float, float]:
        """Return the window's half-widths and whole-number weights, the pull and the ceiling."""
        window = gaussian_window(spacing, 0.6 * self.radius, self.radius)
        radii = window.steps.max(axis=0)
        weights = np.zeros(2 * radii + 1, np.int32)
        weights[*(window.steps + radii).T] = 1024 * window.weights * window.steps.any(axis=1)
        return radii, weights, self.pull, self.ceiling

    def mended(self, labels: Array, smooth: Tiles) -> Array:
        """Give each pixel of a rim to its side."""
        flat, between = labels.ravel(), np.zeros(labels.size, bool)
        for shift in RIM_REACH * smooth.strides[np.greater(labels.shape, 2 * RIM_REACH)]:
            differs = flat[shift:] != flat[:-shift]
            between[shift:-shift] |= differs[shift:] & differs[:-shift]
        out, places = labels.copy(), np.flatnonzero(between)
        out.ravel()[places] = _each(_mend, places, labels, smooth.values, self.centres)
        return out

    def voted(self, labels: Array, raw: Tiles) -> Array:
        """Hold the votes. After the first, only pixels near a change can change."""
        labels, votes = labels.copy(), self.votes(raw.spacing)
        flat, on_border = labels.ravel(), np.zeros(labels.size, bool)
        sides = raw.strides[np.greater(labels.shape, 1)]
        for shift in sides:
            differs = flat[shift:] != flat[:-shift]
            on_border[shift:] |= differs
            on_border[:-shift] |= differs
        given = (raw.values, self.centres, self.handicaps, self.variances, *votes)
        places, sides = np.flatnonzero(on_border), np.concatenate([sides, -sides, [0]])
        reached = np.concatenate([(np.argwhere(votes[1]) - votes[0]) @ raw.strides, sides])
        for left in reversed(range(self.passes)):
            winners = _each(_vote, places, labels, *given)
            changed = places[winners != flat[places]]
            flat[places] = winners
            if not left or not len(changed):
                break
            near_change = np.zeros(labels.size, bool)
            for marks, shifts in ((on_border, sides), (near_change, reached)):
                for start in range(0, len(changed), _GRAIN):
                    marks.put(changed[start : start + _GRAIN, None] + shifts, True, mode="clip")
            places = np.flatnonzero(np.logical_and(near_change, on_border, out=near_change))
        return labels


def _each(relabel: Callable[..., None], places: Array, labels: Array, *given: Any) -> Array:
    """Return the new labels that a kernel gives to the pixels at flat `places`."""
    out = np.empty(len(places), labels.dtype)
    split_range(lambda a, b: relabel(places[a:b], labels, *given, out[a:b]), len(places), _GRAIN)
    return out


@inline
def label_at(labels: Array, z: int, y: int, x: int) -> int:
    """The label at a place, and 0 beyond the block."""
    depth, height, width = labels.shape
    inside = 0 <= z < depth and 0 <= y < height and 0 <= x < width
    return int(labels[np.uint64(z), np.uint64(y), np.uint64(x)]) if inside else 0


@inline
def side_of_rim(values: Array, labels: Array, centres: Array, z: int, y: int, x: int) -> int:
    """The class of a pixel's nearer side if it lies on a ramp between two others, else its own.

    With t its position from one side's centre to the other's, an edge blurred by a pixel rises by
    about 2.7 t (1 − t) over two pixels, and by something at each of them. A true layer levels off.
    """
    own = best = label_at(labels, z, y, x)
    steepest = 0.0
    for axis in range(3):
        dz, dy, dx = int(axis == 0), int(axis == 1), int(axis == 2)
        a = label_at(labels, z - RIM_REACH * dz, y - RIM_REACH * dy, x - RIM_REACH * dx)
        b = label_at(labels, z + RIM_REACH * dz, y + RIM_REACH * dy, x + RIM_REACH * dx)
        if a * b * (a - b) * (a - own) * (b - own) == 0:  # Three classes, all included.
            continue
        length = t = behind = ahead = middle = from_a = from_own = 0.0
        for j in range(centres.shape[1]):
            start, value = centres[a - 1, j], values[j, z, y, x]
            span = centres[b - 1, j] - start
            length += span * span
            t += span * (value - start)
            behind += span * (value - values[j, z - dz, y - dy, x - dx])
            ahead += span * (values[j, z + dz, y + dy, x + dx] - value)
            middle += span * (centres[own - 1, j] - start)
            from_a += (value - start) * (value - start)
            from_own += (value - centres[own - 1, j]) * (value - centres[own - 1, j])
        t, behind, ahead, middle = t / length, behind / length, ahead / length, middle / length
        rise = behind + ahead
        is_mixture = from_a - t * t * length < from_own + 0.01 * length and 0 < middle < 1
        is_ramp = rise > 1.3 * t * (1 - t) and 0.1 * rise < behind < 0.9 * rise
        is_sharp_line = rise > 0.95 and from_own < 0.001 * length
        if is_mixture and is_ramp and not is_sharp_line and rise > steepest:
            best, steepest = a if t < 0.5 else b, rise
    return best


@inline
def winner_of_vote(
    values: Array,
    labels: Array,
    centres: Array,
    handicaps: Array,
    variances: Array,
    radii: Array,
    weights: Array,
    pull: float,
    ceiling: float,
    z: int,
    y: int,
    x: int,
) -> int:
    """The adjoining class that gains most by the pixel's value and its window's labels."""
    own = best = tried = label_at(labels, z, y, x)
    most, (depth, height, width) = 0.0, labels.shape
    rz, ry, rx = radii[0], radii[1], radii[2]
    for side in range(6):
        axis, way = side // 2, 2 * (side % 2) - 1
        rival = label_at(
            labels, z + way * (axis == 0), y + way * (axis == 1), x + way * (axis == 2)
        )
        if rival * (rival - own) * (rival - tried) == 0:  # Excluded, or nothing new.
            continue
        tried, to_own, to_rival = rival, 0.0, 0.0
        for j in range(centres.shape[1]):
            here = values[j, z, y, x] - centres[own - 1, j]
            there = values[j, z, y, x] - centres[rival - 1, j]
            to_own += here * here
            to_rival += there * there
        unit = 2 * math.sqrt(variances[own - 1] * variances[rival - 1])
        gain = min(to_own / unit, ceiling) - min(to_rival / unit, ceiling)
        gain += (handicaps[own - 1] - handicaps[rival - 1]) / unit
        if gain + pull <= most:
            continue
        lead = total = 0
        for dz in range(max(-rz, -z), min(rz + 1, depth - z)):
            for dy in range(max(-ry, -y), min(ry + 1, height - y)):
                zz, yy = np.uint64(z + dz), np.uint64(y + dy)
                wz, wy = np.uint64(rz + dz), np.uint64(ry + dy)
                for dx in range(max(-rx, -x), min(rx + 1, width - x)):
                    label = labels[zz, yy, np.uint64(x + dx)]
                    weight = weights[wz, wy, np.uint64(rx + dx)]
                    lead += weight * (np.int64(label == rival) - np.int64(label == own))
                    total += weight * np.int64(label != 0)
        gain += pull * lead / max(total, 1)
        if gain > most:
            best, most = rival, gain
    return best


@kernel
def _mend(places: Array, labels: Array, values: Array, centres: Array, out: Array) -> None:
    _, height, width = labels.shape
    for i in range(len(places)):
        row, x = divmod(places[i], width)
        z, y = divmod(row, height)
        out[i] = side_of_rim(values, labels, centres, z, y, x) if labels[z, y, x] else 0


@kernel
def _vote(
    places: Array,
    labels: Array,
    values: Array,
    centres: Array,
    handicaps: Array,
    variances: Array,
    radii: Array,
    weights: Array,
    pull: float,
    ceiling: float,
    out: Array,
) -> None:
    _, height, width = labels.shape
    for i in range(len(places)):
        row, x = divmod(places[i], width)
        z, y = divmod(row, height)
        out[i] = 0
        if labels[z, y, x]:
            out[i] = winner_of_vote(
                values,
                labels,
                centres,
                handicaps,
                variances,
                radii,
                weights,
                pull,
                ceiling,
                z,
                y,
                x,
            )
