"""Samples held in memory, and the passes that the kernels make over them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine import kernels
from fuzzyseg.engine.lanes import FOLDED, bank
from fuzzyseg.engine.solver import Sums
from fuzzyseg.engine.threads import split_range

# Starting a thread pays only for about this many (sample, class, channel) terms.
_THREAD_WORK = 1 << 23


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
            array = np.require(np.asarray(getattr(self, name)), np.float32, ["C", "A", "W"])
            object.__setattr__(self, name, array)

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def each_weight(self) -> Array:
        """Return every sample's weight in float64."""
        return self.weights.astype(np.float64) if self.weights.size else np.ones(len(self))

    def take(self, index: Array | slice) -> Rows:
        """Return the samples at `index`."""
        weights, offsets = (a[index] if a.size else a for a in (self.weights, self.offsets))
        return Rows(self.values[:, index], weights, offsets)

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        """Return `size` samples that stand for all, or all if there are no more."""
        return self if len(self) <= size else self.draw(size, rng)

    def draw(self, size: int, rng: np.random.Generator) -> Rows:
        """Return `size` unweighted samples, one from each equal stretch of the total weight."""
        if not self.weights.size:
            return self.take(even_ranks(len(self), size, rng))
        running = np.cumsum(self.weights, dtype=np.float64)
        drawn = self.take(np.searchsorted(running, _even_marks(size, rng) * running[-1]))
        return Rows(drawn.values, offsets=drawn.offsets)

    def sweep(self, centres: Array, previous: Array, tol: float, m: float) -> Sums:
        """Make one fused FCM pass."""
        given = (single(centres), single(previous), np.float32(m), np.float32(tol))
        return self.sum_chunks(kernels.sweep_chunks, centres.shape, *given)

    def labels(self, centres: Array) -> Array:
        """Return each sample's best class, counted from 1."""
        now, out = single(centres), np.empty((1, len(self)), label_type(len(centres)))

        def run(first: int, last: int) -> None:
            kernels.write_labels(self.values, now, first, last, bank(len(self.values)), out)

        self.over_chunks(run, len(now))
        return np.asarray(out[0])

    def memberships(self, centres: Array, m: float, spare: int = 0) -> Array:
        """Return the memberships, (c, n) float32, and then `spare` rows of 0 for empty classes."""
        whole = np.empty((len(centres) + spare, len(self)), np.float32)
        out, whole[len(centres) :] = whole[: len(centres)], 0
        given = (self.values, self.offsets[None], single(centres), np.float32(m))

        def run(first: int, last: int) -> None:
            x, cost, share, _ = self.banks(len(centres))
            kernels.write_memberships(*given, first, last, x, cost, share, out)

        self.over_chunks(run, len(centres))
        return whole

    def sum_chunks(self, sweep: Callable[..., bool], shape: tuple[int, ...], *given: Any) -> Sums:
        """Run a kernel shaped like `kernels.sweep_chunks`, with `given` after the weights.

        `shape` is that of the shifts that it sums: (classes, numbers per class).
        """
        n_classes, width = shape
        totals = np.empty((-(-len(self) // kernels.CHUNK), n_classes * (width + 1) + 1))
        given = (self.values, self.offsets[None], self.weights[None], *given)
        settled = []

        def run(first: int, last: int) -> None:
            running = bank(totals.shape[1], FOLDED)
            settled.append(sweep(*given, first, last, *self.banks(n_classes), running, totals))

        self.over_chunks(run, n_classes)
        return sums_of(totals, n_classes, all(settled))

    def over_chunks(self, run: Callable[[int, int], None], n_classes: int) -> None:
        """Call `run(first, last)` on ranges of chunks, in as many threads as the work repays."""
        work = kernels.CHUNK * n_classes * (len(self.values) + 4)
        split_range(run, -(-len(self) // kernels.CHUNK), _THREAD_WORK // work)

    def banks(self, n_classes: int) -> tuple[Array, Array, Array, Array]:
        """Return one thread's scratch: a bank by channel and three by class."""
        channels = len(self.values)
        whole = bank(channels + 3 * n_classes)
        cost, share, old = whole[channels:].reshape(3, n_classes, -1)
        return whole[:channels], cost, share, old


def sums_of(totals: Array, n_classes: int, settled: bool) -> Sums:
    """Add up, in order, the rows that `kernels.flush` wrote."""
    total = totals.sum(axis=0)
    by_class = total[:-1].reshape(n_classes, -1)
    return Sums(by_class[:, :-1], by_class[:, -1], float(total[-1]), settled)


def even_ranks(length: int, size: int, rng: np.random.Generator) -> Array:
    """Return which of `length` unweighted samples a draw takes, on every back end."""
    return np.minimum((_even_marks(size, rng) * length).astype(np.intp), length - 1)


def _even_marks(size: int, rng: np.random.Generator) -> Array:
    return (np.arange(size) + rng.random(size)) / size


def single(centres: Array) -> Array:
    """Return centres as kernels take them."""
    return np.array(centres, np.float32, order="C")
