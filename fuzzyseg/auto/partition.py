"""From restored values to labels and memberships, each value on its own."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.separation import nearest_gaps
from fuzzyseg.engine.rows import Rows, label_type, single

# A relabelled pixel is placed this far along the way to the next centre, so it reads as unsure.
_DOUBT = 0.4
_MOST_COMPARISONS = 16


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
        centres = single(self.centres[:, 0])
        bent = np.clip(values, centres[0], centres[-1])
        lifted = np.zeros_like(bent)
        for (low, high), threshold in zip(pairwise(centres), single(self.thresholds), strict=True):
            lift = (low + high) / 2 - threshold
            if abs(lift) > 1e-6 * (high - low):
                tent = np.minimum(
                    (bent - low) * (1 / (threshold - low)), (high - bent) * (1 / (high - threshold))
                )
                lifted += lift * np.maximum(tent, 0, out=tent)
        return np.add(bent, lifted, out=bent)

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
        used = Rows(values).memberships(self.centres, m)
        return (
            used if len(used) == self.total else np.pad(used, ((0, self.total - len(used)), (0, 0)))
        )
