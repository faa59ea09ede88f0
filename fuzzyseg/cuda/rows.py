"""Samples that stay on the card. An iteration sends centres there, and gets sums back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import cuda

from fuzzyseg.arrays import Array
from fuzzyseg.cuda import card
from fuzzyseg.cuda.kernels import Form, Kernels, kernels_for, take_columns
from fuzzyseg.engine.rows import Rows, even_ranks, label_type, none, single, sums_of
from fuzzyseg.engine.solver import Sums
from fuzzyseg.errors import InputError

# Every thread keeps its own sums, and the card sets memory aside for all that it can run.
MOST_SUMS = 1024
_PROBE = 1024


@dataclass(frozen=True, eq=False)
class CardRows:
    """`engine.rows.Rows` on the card: C-ordered float32 device arrays, or None for none."""

    values: Any
    weights: Any = None
    offsets: Any = None

    @classmethod
    def upload(cls, rows: Rows) -> CardRows:
        arrays = (rows.values, rows.weights, rows.offsets)
        return cls(*(cuda.to_device(array) if array.size else None for array in arrays))

    def download(self) -> Rows:
        arrays = (self.values, self.weights, self.offsets)
        return Rows(*(none() if array is None else array.copy_to_host() for array in arrays))

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, index: Array) -> CardRows:
        """Return the samples at `index`."""
        columns = cuda.to_device(index)

        def taken(array: Any) -> Any:
            if array is None:
                return None
            rows = array.size // len(self)
            out = cuda.device_array((rows, len(index)), np.float32)
            card.launch(take_columns, len(index), array.reshape(rows, len(self)), columns, out)
            return out if array.ndim == 2 else out.reshape(len(index))

        return CardRows(*map(taken, (self.values, self.weights, self.offsets)))

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        return self.download() if len(self) <= size else self.draw(size, rng)

    def draw(self, size: int, rng: np.random.Generator) -> Rows:
        if self.weights is not None:  # A histogram, and so small.
            return self.download().draw(size, rng)
        return self.take(even_ranks(len(self), size, rng)).download()

    def sweep(self, centres: Array, previous: Array, tol: float, m: float) -> Sums:
        """Make one fused FCM pass."""
        kernels = self._kernels(len(centres), m)
        now, totals = self._buffers_for(len(centres))
        now.copy_to_device(single(centres).ravel())
        self._launch(kernels.sweep, now, np.float32(m), totals)
        # While the card works: a few samples that move spare it the comparison of all.
        settled = tol > 0 and self._probe.sweep(centres, previous, tol, m).settled
        if settled:
            moved = cuda.to_device(np.zeros(1, np.int32))
            before = _send(previous)
            self._launch(kernels.find_moved, now, before, np.float32(m), np.float32(tol), moved)
            settled = not moved.copy_to_host()[0]
        return sums_of(totals.copy_to_host(), len(centres), settled)

    def labels(self, centres: Array) -> Array:
        """Return each sample's best class, counted from 1."""
        out = cuda.device_array(len(self), label_type(len(centres)))
        self._launch(self._kernels(len(centres)).write_labels, _send(centres), out)
        return np.asarray(out.copy_to_host())

    def memberships(self, centres: Array, m: float) -> Array:
        """Return the memberships, (c, n) float32."""
        kernels = self._kernels(len(centres), m)
        out = cuda.device_array((len(centres), len(self)), np.float32)
        self._launch(kernels.write_memberships, _send(centres), np.float32(m), out)
        return np.asarray(out.copy_to_host())

    @cached_property
    def _probe(self) -> Rows:
        return self.sample(_PROBE, np.random.default_rng(0))

    @cached_property
    def _buffers(self) -> dict[int, tuple[Any, Any]]:
        """Kept between iterations, since allocating or freeing on the card stalls it."""
        return {}

    def _buffers_for(self, n_classes: int) -> tuple[Any, Any]:
        """Return room on the card for the centres, and for each block's sums."""
        if n_classes not in self._buffers:
            size = n_classes * self.values.shape[0]
            self._buffers[n_classes] = (
                cuda.device_array(size, np.float32),
                cuda.device_array((card.block_count(len(self)), size + n_classes + 1), np.float64),
            )
        return self._buffers[n_classes]

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        unread = cuda.device_array(1, np.float32)
        return self.values, *(unread if a is None else a for a in (self.offsets, self.weights))

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        card.launch(kernel, len(self), *self._arrays, *arguments)

    def _kernels(self, n_classes: int, m: float = 2) -> Kernels:
        channels = self.values.shape[0]
        if n_classes * (channels + 1) > MOST_SUMS:
            raise InputError(
                f"{n_classes} classes of {channels} channel(s) are too many for the card, where "
                f"classes × (channels + 1) may be {MOST_SUMS} at most; use the device cpu"
            )
        optional = (self.offsets is not None, self.weights is not None)
        return kernels_for(Form(n_classes, channels, m == 2, *optional, card.THREADS))


def _send(centres: Array) -> Any:
    return cuda.to_device(single(centres).ravel())
