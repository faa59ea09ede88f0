"""From restored values to labels and memberships, each value on its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.separation import nearest_gaps
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.rows import Rows, label_type, single
from fuzzyseg.engine.threads import split_range

# A relabelled pixel is placed this far along the way to the next centre, so it reads as unsure.
_DOUBT = 0.4
_MOST_COMPARISONS = 16
_BLOCK, _GRAIN = 2048, 1 << 19


@dataclass(frozen=True, eq=False)
class Partition:
    """The classes in use, from dark to bright, in the channels that show anything.

    `thresholds` part the classes of a single channel. `total` also counts the empty classes.
    """

    centres: Array
    thresholds: Array | None
    total: int

    @classmethod
    def of(cls, centres: Array, fractions: list[float] | None, total: int) -> Partition:
        """Place each threshold that fraction of the way from one centre to the next."""
        if fractions is None:
            return cls(centres, None, total)
        return cls(centres, centres[:-1, 0] + np.multiply(fractions, np.diff(centres[:, 0])), total)

    def nearest(self, values: Array) -> Array:
        """Return the labels of (channels, n) values, 0 for NaN."""
        included = values[0] == values[0]
        if self.thresholds is None or len(self.thresholds) > _MOST_COMPARISONS:
            bent = self.bend(values) if self.thresholds is not None else values
            return np.multiply(
                Rows(bent).labels(self.centres), included, dtype=label_type(self.total)
            )
        labels = included.astype(label_type(self.total))
        for threshold in single(self.thresholds):
            labels += np.greater(values[0], threshold, out=included).view(np.uint8)
        return labels

    def bend(self, values: Array) -> Array:
        """Return values on which FCM's memberships cross at the thresholds.

        They stop at the outer centres, beyond which memberships would fall again.
        """
        if self.thresholds is None:
            return values.copy()
        if not len(self.thresholds):
            return np.full_like(values, self.centres[0, 0])
        centres = self.centres[:, 0]
        knots, bent_knots = (
            np.insert(centres, range(1, len(centres)), between)
            for between in (self.thresholds, (centres[1:] + centres[:-1]) / 2)
        )
        pieces = single(np.array([knots[:-1], knots[1:], np.diff(bent_knots) / np.diff(knots)]).T)
        line, out = np.ascontiguousarray(values[0]), np.empty(values.shape, np.float32)
        split_range(lambda a, b: _follow(pieces, line[a:b], out[0, a:b]), len(line), _GRAIN)
        return out

    def handicaps(self) -> Array:
        """Return what to add to each squared distance so that the least obeys the thresholds."""
        if self.thresholds is None:
            return np.zeros(len(self.centres))
        low, high = self.centres[:-1, 0], self.centres[1:, 0]
        return np.cumsum([0, *((high - low) * (2 * self.thresholds - low - high))])

    def memberships(self, values: Array, moved: Array, labels: Array, m: float) -> Array:
        """Return (total, n) memberships, in which the values at `moved` favour their `labels`."""
        values = self.bend(values)
        if len(moved):
            room = _DOUBT * nearest_gaps(self.centres)[labels - 1]
            centres = self.centres[labels - 1].T
            away = values[:, moved] - centres
            values[:, moved] = centres + away * room / np.maximum(
                np.linalg.norm(away, axis=0), room
            )
        return Rows(values).memberships(self.centres, m, spare=self.total - len(self.centres))


@kernel
def _follow(pieces: Array, values: Array, out: Array) -> None:
    """Map values along a broken line, level at both ends. `pieces` are (start, end, slope)."""
    for first in range(0, len(values), _BLOCK):
        block, bent = values[first : first + _BLOCK], out[first : first + _BLOCK]
        for i in range(len(block)):
            bent[i] = pieces[0, 0]
        for n in range(len(pieces)):
            start, end, slope = pieces[n, 0], pieces[n, 1], pieces[n, 2]
            for i in range(len(block)):
                bent[i] += slope * (min(max(block[i], start), end) - start)
