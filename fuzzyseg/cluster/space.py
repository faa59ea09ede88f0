"""From a table's rows to the engine's float32 columns, and back."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import split_range
from fuzzyseg.engine.variants.distances import unit_length

_BLOCK_VALUES = 1 << 16
_SAMPLE = 512
# Values are clipped here, so that the squares of no-data markers such as −3e38 stay finite.
_LARGEST = 2.0**40


def single_blas() -> AbstractContextManager[object]:
    """Keep BLAS to one thread: the matrices here are small, and threads would change their bits."""
    return _pools().limit(limits=1, user_api="blas")


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


class Space:
    """A map of each sample on its own. One step in it is `unit` long in the user's terms."""

    unit: float = 1.0
    longest_block: ClassVar[int] = _BLOCK_VALUES

    def apply(self, X: Array) -> Array:
        """Return (features, n) float32 for (n, p) samples, a cache-sized block at a time."""
        first = self.convert(X[:1])
        step = int(np.clip(_BLOCK_VALUES // max(len(first), X.shape[1]), 64, self.longest_block))
        out = np.empty((len(first), len(X)), np.float32)

        def run(begin: int, end: int) -> None:
            for start in range(begin * step, end * step, step):
                block = self.convert(X[start : start + step])
                np.clip(block, -_LARGEST, _LARGEST, out=out[:, start : start + step])

        split_range(run, -(-len(X) // step), grain=4)
        return out

    def convert(self, X: Array) -> Array:
        """Return (features, n) for a block of samples."""
        raise NotImplementedError

    def to_input(self, centres: Array) -> Array | None:
        """Return (c, p) centres in the table's units, or None if the map cannot be undone."""
        return None


@dataclass(frozen=True, eq=False)
class Linear(Space):
    """(x − offset) · scale for each feature, and then perhaps a rotation that evens the spread."""

    offset: Array
    scale: Array
    unit: float = 1.0
    mixing: Array | None = None

    @classmethod
    def centred(cls, X: Array, stretch: Array | None = None) -> Linear:
        """Keep the table's geometry, with each feature stretched as given."""
        sample = X[:: max(1, len(X) // _SAMPLE)].astype(np.float64)
        # An offset that occurs and a power-of-two scale keep whole numbers exact.
        offset = np.sort(sample, axis=0)[len(sample) // 2]
        stretch = np.ones(X.shape[1]) if stretch is None else stretch
        gaps = np.abs((sample - offset) * stretch).max(axis=1)
        if not gaps.any():
            gaps = np.abs((np.array([X.min(axis=0), X.max(axis=0)]) - offset) * stretch).ravel()
        unit = 2.0 ** np.frexp(np.median(gaps[gaps > 0]))[1] if gaps.any() else 1.0
        return cls(offset, stretch / unit, unit)

    @classmethod
    def standardized(cls, X: Array, weights: Array | None) -> Linear:
        """Give each feature unit variance. `unit` keeps volumes."""
        offset = np.average(X, axis=0, weights=weights).astype(np.float64)
        spread = np.sqrt(np.average(np.square(X - offset), axis=0, weights=weights))
        spread[(np.ptp(X, axis=0) == 0) | (spread == 0)] = 1
        return cls(offset, 1 / spread, float(np.exp(np.log(spread).mean())))

    def covariance(self) -> Array:
        """Return the covariance, in the table's units, that this map turns into the identity."""
        steps = self.to_input(np.eye(len(self.scale))) - self.offset
        return np.asarray(steps.T @ steps)

    def convert(self, X: Array) -> Array:
        block = np.subtract(X.T, self.offset[:, None], order="C")
        block *= self.scale[:, None]
        return np.asarray(block if self.mixing is None else self.mixing @ block)

    def to_input(self, centres: Array) -> Array:
        if self.mixing is not None:
            centres = np.linalg.solve(self.mixing, centres.T).T
        return np.asarray(centres / self.scale + self.offset)


@dataclass(frozen=True, eq=False)
class Directions(Space):
    """Each sample at unit length, after its features are stretched."""

    stretch: Array
    unit: float = 0.5**0.5  # |x − v|² is twice the cosine distance.

    def convert(self, X: Array) -> Array:
        return unit_length(X * self.stretch).T

    def to_input(self, centres: Array) -> Array:
        return unit_length(centres / self.stretch)
