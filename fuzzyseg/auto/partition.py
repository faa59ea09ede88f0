"""From restored values to labels and memberships, each value on its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.separation import links
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.rows import Rows, label_type, single
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.layout import look_up

# A relabelled pixel is placed this far along the way to its class's border, so it reads as unsure.
_DOUBT = 0.8
# Handicaps add up along the links, and may move no border further than this share of its gap.
_MOST_SHIFT = 0.3
_NEARLY_ALL = 1 - 2e-6  # So that rounding leaves no cost below 0.
_BLOCK, _GRAIN = 1024, 1 << 19


@dataclass(frozen=True, eq=False)
class Partition:
    """The classes in use, from dark to bright, in the channels that show anything.

    Each of the `thresholds` says how far along one of the `links` its two classes meet; None is
    midway. `total` also counts the empty classes.
    """

    centres: Array
    thresholds: list[float] | None
    total: int

    @property
    def is_line(self) -> bool:
        return self.centres.shape[1] == 1 and self.thresholds is not None

    def handicaps(self) -> Array:
        """Return what to add to each squared distance so that the least obeys the thresholds."""
        centres, handicaps = self.centres, np.zeros(len(self.centres))
        for (a, b), share in zip(links(centres), self.thresholds or (), strict=False):
            handicaps[b] = handicaps[a] + np.square(centres[b] - centres[a]).sum() * (2 * share - 1)
        if not self.is_line and handicaps.any():
            shifts = np.abs(handicaps - handicaps[:, None]) / (2 * self._squared_gaps())
            handicaps *= _MOST_SHIFT / max(shifts.max(), _MOST_SHIFT)
        return np.asarray(handicaps - handicaps.min())

    def nearest(self, values: Array) -> Array:
        """Return the labels of (channels, n) values, 0 for NaN."""
        return _cheapest(values, self.centres, self.handicaps(), label_type(self.total))

    def memberships(self, values: Array, moved: Array, labels: Array, m: float) -> Array:
        """Return (total, n) memberships, in which the values at `moved` favour their `labels`.

        They are FCM's, made to cross at the thresholds, and are 1 at a class's centre.
        """
        centres, spare = self.centres, self.total - len(self.centres)
        handicaps = np.zeros(len(centres)) if self.is_line else self.handicaps()
        has_handicaps = int(handicaps.any())
        wide = np.zeros((len(values) + has_handicaps, values.shape[1]), np.float32)
        own = wide[: len(values)]
        if self.is_line:
            self._bend(values[0], own[0])
        else:
            own[...] = values
        if len(moved):
            gaps = self._squared_gaps()
            borders = np.sqrt(gaps) * (1 + (handicaps - handicaps[:, None]) / gaps) / 2
            room, homes = _DOUBT * borders.min(axis=1)[labels - 1], centres[labels - 1].T
            away = own[:, moved] - homes
            own[:, moved] = homes + away * room / np.maximum(np.linalg.norm(away, axis=0), room)
        if not has_handicaps:
            return Rows(wide).memberships(centres, m, spare)
        # A further channel adds each class's handicap, and the offset takes the winner's off all.
        winners = _cheapest(own, centres, handicaps, label_type(self.total))
        offsets = look_up(single(np.append(0, -_NEARLY_ALL * handicaps))[None], winners)[0]
        lifted = np.column_stack([centres, np.sqrt(handicaps)])
        return Rows(wide, offsets=offsets).memberships(lifted, m, spare)

    def _squared_gaps(self) -> Array:
        """Return them between all centres, and infinity from each to itself."""
        gaps = np.square(self.centres[:, None] - self.centres).sum(axis=2)
        return np.where(gaps > 0, gaps, np.inf)

    def _bend(self, values: Array, out: Array) -> None:
        """Move each threshold to midway, and stop at the outer centres.

        Beyond those, memberships would fall again.
        """
        centres = self.centres[:, 0]
        if len(centres) == 1:
            out[:] = centres[0]
            return
        knots, bent_knots = (
            np.insert(centres, range(1, len(centres)), centres[:-1] + np.diff(centres) * share)
            for share in (np.array(self.thresholds), 0.5)
        )
        pieces = single(np.array([knots[:-1], knots[1:], np.diff(bent_knots) / np.diff(knots)]).T)
        line = np.ascontiguousarray(values)
        split_range(lambda a, b: _follow(pieces, line[a:b], out[a:b]), len(line), _GRAIN)


def _cheapest(values: Array, centres: Array, handicaps: Array, dtype: np.dtype) -> Array:
    """Return 1 + argmin_k |x − v_k|² + h_k, and 0 for NaN."""
    # Without |x|², which all classes share, the costs of wild values can still be told apart.
    slopes, levels = np.ascontiguousarray(-2.0 * centres), np.square(centres).sum(1) + handicaps
    given = np.ascontiguousarray(values, np.float32), slopes, levels
    out = np.empty(values.shape[1], dtype)

    def run(start: int, stop: int) -> None:
        _label(*given, start, stop, np.empty((2, _BLOCK)), out)

    split_range(run, len(out), _GRAIN)
    return out


@kernel
def _label(
    values: Array,
    slopes: Array,
    levels: Array,
    start: int,
    stop: int,
    scratch: Array,
    out: Array,
) -> None:
    """out_i = 1 + argmin_k level_k + slope_k · x_i, and 0 for NaN."""
    cost, least = scratch[0], scratch[1]
    for first in range(start, stop, _BLOCK):
        labels = out[first : min(first + _BLOCK, stop)]
        for i in range(len(labels)):
            labels[i], least[i] = 0, np.inf
        for k in range(len(levels)):
            for i in range(len(labels)):
                cost[i] = levels[k]
            for j in range(len(values)):
                channel, slope = values[j, first:], slopes[k, j]
                for i in range(len(labels)):
                    cost[i] += slope * channel[i]
            for i in range(len(labels)):
                labels[i] = k + 1 if cost[i] < least[i] else labels[i]
                least[i] = cost[i] if cost[i] < least[i] else least[i]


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
