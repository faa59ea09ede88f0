"""Samples held in memory, and the passes that the kernels make over them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine import kernels
from fuzzyseg.engine.solver import Sums
from fuzzyseg.engine.threads import split_range

# Sums are kept per chunk and added in order, so the thread count cannot change a bit.
CHUNK = 32 * kernels.BLOCK
# Starting a thread pays only for about this many (sample, class, channel) terms.
_THREAD_WORK = 1 << 22


def none() -> Array:
    """Return the empty array that stands for no weights or no offsets."""
    return np.empty(0, np.float32)


def label_type(n_classes: int) -> np.dtype:
    """Return the smallest unsigned type that holds labels 0 to `n_classes`."""
    return np.min_scalar_type(n_classes)


@dataclass(frozen=True, eq=False)
class Rows:
    """Samples with the cost D_ik = |x_i − v_k|² + s_i.

    `values` is (channels, n), finite, and scaled so that its squares fit float32. `weights` and
    `offsets` (the s_i) are (n,), or empty for none.
    """

    values: Array
    weights: Array = field(default_factory=none)
    offsets: Array = field(default_factory=none)

    def __post_init__(self) -> None:
        # Any other layout would compile the kernels again.
        for name in ("values", "weights", "offsets"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float32, "CAWE"))

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, index: Array | slice) -> Rows:
        """Return the samples at `index`."""
        weights, offsets = (a[index] if a.size else a for a in (self.weights, self.offsets))
        return Rows(self.values[:, index], weights, offsets)

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        """Return `size` samples that stand for all, or all if there are no more."""
        return self if len(self) <= size else self.draw(size, rng)

    def draw(self, size: int, rng: np.random.Generator) -> Rows:
        """Return `size` unweighted samples, one from each equal stretch of the total weight."""
        marks = (np.arange(size) + rng.random(size)) / size
        if not self.weights.size:
            return self.take(np.minimum((marks * len(self)).astype(np.intp), len(self) - 1))
        running = np.cumsum(self.weights, dtype=np.float64)
        drawn = self.take(np.searchsorted(running, marks * running[-1]))
        return Rows(drawn.values, offsets=drawn.offsets)

    def sweep(self, centres: Array, previous: Array, tol: float, m: float) -> Sums:
        """Make one fused FCM pass."""
        now, before = _single(centres), _single(previous)
        count = -(-len(self) // CHUNK)
        shift = np.zeros((count, *now.shape))
        mass, objective = np.zeros((count, len(now))), np.zeros(count)
        settled = []

        def run(first: int, last: int) -> None:
            settled.append(
                kernels.sweep_chunks(
                    *(self.values, self.offsets, self.weights, now, before),
                    *(np.float32(m), np.float32(tol), CHUNK, first, last),
                    *kernels.scratch(len(now)),
                    *(shift, mass, objective),
                )
            )

        split_range(run, count, _grain(now, CHUNK))
        return Sums(shift.sum(axis=0), mass.sum(axis=0), float(objective.sum()), all(settled))

    def labels(self, centres: Array) -> Array:
        """Return each sample's best class, counted from 1."""
        now, out = _single(centres), np.empty(len(self), label_type(len(centres)))

        def run(first: int, last: int) -> None:
            kernels.write_labels(self.values, now, first, last, *kernels.scratch(len(now)), out)

        split_range(run, -(-len(self) // kernels.BLOCK), _grain(now, kernels.BLOCK))
        return out

    def memberships(self, centres: Array, m: float) -> Array:
        """Return the memberships, (c, n) float32."""
        now, out = _single(centres), np.empty((len(centres), len(self)), np.float32)

        def run(first: int, last: int) -> None:
            planes, lines = kernels.scratch(len(now))
            kernels.write_memberships(
                self.values, self.offsets, now, np.float32(m), first, last, planes, lines, out
            )

        split_range(run, -(-len(self) // kernels.BLOCK), _grain(now, kernels.BLOCK))
        return out


def _single(centres: Array) -> Array:
    return np.array(centres, np.float32, order="C")


def _grain(centres: Array, samples: int) -> int:
    """Return how many runs of `samples` make a thread worth starting."""
    n_classes, channels = centres.shape
    return int(_THREAD_WORK // (samples * n_classes * (channels + 4)))
