"""Second thoughts about pixels on class borders, where regions are large enough to have a say."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import inline, kernel
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.denoise import THREAD_PIXELS, gaussian_window
from fuzzyseg.image.tiles import Tiles

RIM_REACH = 3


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
        for _ in range(self.mends_rims):
            labels = self._relabel(labels, smooth, RIM_REACH)
        for _ in range(self.passes):
            labels = self._relabel(labels, raw, 1)
        return labels

    def _relabel(self, labels: Array, tiles: Tiles, distance: int) -> Array:
        out, (depth, height, width) = labels.copy(), labels.shape
        window = gaussian_window(tiles.spacing, 0.6 * self.radius, self.radius)
        others = window.steps.any(axis=1)
        votes = (
            window.steps[others],
            window.weights[others],
            float(self.pull),
            float(self.ceiling),
        )
        classes = (self.centres, self.handicaps, self.variances)

        def run(first: int, last: int) -> None:
            line = np.empty(width, labels.dtype)
            _relabel_lines(tiles.values, labels, *classes, *votes, distance, first, last, line, out)

        split_range(run, depth * height, THREAD_PIXELS // width)
        return out


@inline
def label_at(labels: Array, z: int, y: int, x: int) -> int:
    """The label at a place, and 0 beyond the block."""
    depth, height, width = labels.shape
    inside = 0 <= z < depth and 0 <= y < height and 0 <= x < width
    return np.int64(labels[np.uint64(z), np.uint64(y), np.uint64(x)]) if inside else 0


@inline
def side_of_rim(values: Array, labels: Array, centres: Array, z: int, y: int, x: int) -> int:
    """The class of a pixel's nearer side if it lies on a ramp between two others, else its own.

    With t its position from one side's centre to the other's, an edge blurred by a pixel rises by
    about 2.7 t (1 − t) over two pixels, and by something at each of them. A true layer levels off.
    """
    own = best = label_at(labels, z, y, x)
    steepest = 0.0
    for axis in range(3):
        dz, dy, dx = np.int64(axis == 0), np.int64(axis == 1), np.int64(axis == 2)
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
    steps: Array,
    weights: Array,
    pull: float,
    ceiling: float,
    z: int,
    y: int,
    x: int,
) -> int:
    """The adjoining class that gains most by the pixel's value and its window's labels."""
    own = best = tried = label_at(labels, z, y, x)
    most = 0.0
    for side in range(6):
        axis, way = side // 2, 2 * (side % 2) - 1
        rival = label_at(
            labels, z + way * (axis == 0), y + way * (axis == 1), x + way * (axis == 2)
        )
        if rival * (rival - own) * (rival - tried) == 0:  # Excluded, or nothing new.
            continue
        tried, to_own, to_rival = rival, 0.0, 0.0
        for j in range(centres.shape[1]):
            here, there = (
                values[j, z, y, x] - centres[own - 1, j],
                values[j, z, y, x] - centres[rival - 1, j],
            )
            to_own += here * here
            to_rival += there * there
        unit = 2 * math.sqrt(variances[own - 1] * variances[rival - 1])
        gain = min(to_own / unit, ceiling) - min(to_rival / unit, ceiling)
        gain += (handicaps[own - 1] - handicaps[rival - 1]) / unit
        if gain + pull <= most:
            continue
        lead = total = np.float32(1e-9)
        for n in range(len(weights)):
            label = label_at(labels, z + steps[n, 0], y + steps[n, 1], x + steps[n, 2])
            lead += weights[n] * np.float32((label == rival) - (label == own))
            total += weights[n] * np.float32(label != 0)
        gain += pull * lead / total
        if gain > most:
            best, most = rival, gain
    return best


@kernel
def _relabel_lines(
    values: Array,
    labels: Array,
    centres: Array,
    handicaps: Array,
    variances: Array,
    steps: Array,
    weights: Array,
    pull: float,
    ceiling: float,
    distance: int,
    first: int,
    last: int,
    differs: Array,
    out: Array,
) -> None:
    """Vote on, or if `distance` is above 1 mend, the pixels with another label that far away."""
    depth, height, width = labels.shape
    away, inner = np.uint64(distance), np.uint64(max(width - distance, 0))
    for row in range(first, last):
        z, y = divmod(row, height)
        front, back = max(z - distance, 0), min(z + distance, depth - 1)
        above, below = max(y - distance, 0), min(y + distance, height - 1)
        for x in range(width):
            own = labels[z, y, x]
            across = (own ^ labels[front, y, x]) | (own ^ labels[back, y, x])
            differs[x] = across | (own ^ labels[z, above, x]) | (own ^ labels[z, below, x])
        for i in range(inner):
            differs[i] |= labels[z, y, i] ^ labels[z, y, i + away]
        for i in range(inner):
            differs[i + away] |= labels[z, y, i] ^ labels[z, y, i + away]
        for x in range(width):
            if differs[x] == 0 or labels[z, y, x] == 0:
                continue
            if distance > 1:
                out[z, y, x] = side_of_rim(values, labels, centres, z, y, x)
            else:
                out[z, y, x] = winner_of_vote(
                    values,
                    labels,
                    centres,
                    handicaps,
                    variances,
                    steps,
                    weights,
                    pull,
                    ceiling,
                    z,
                    y,
                    x,
                )
