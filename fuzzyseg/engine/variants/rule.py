"""Run the variants' kernel over samples in memory."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.rows import Rows, single
from fuzzyseg.engine.solver import Sums
from fuzzyseg.engine.variants import kernels


def _nothing() -> Array:
    return np.empty((0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Rule:
    """A row of the table in `kernels`, with m and each class's terms, (c, terms)."""

    kind: int
    m: float
    terms: Array = field(default_factory=_nothing)

    def sweep(
        self, rows: Rows, centres: Array, previous: Array, tol: float, before: Rule | None = None
    ) -> Sums:
        """Make one pass. `before` is the rule that went with `previous`, if that was another."""
        return self._run(rows, centres, previous, before or self, tol, _nothing(), _nothing())

    def pulls(self, rows: Rows, centres: Array, previous: Array, tol: float) -> tuple[Array, Sums]:
        """Return each sample's pull on each centre, (c, n), and sums that hold no move."""
        out = np.empty((len(centres), len(rows)), np.float32)
        return out, self._run(rows, centres, previous, self, tol, _nothing(), out)

    def members(self, rows: Rows, centres: Array) -> Array:
        """Return the memberships, or the typicalities, (c, n) float32."""
        out = np.empty((len(centres), len(rows)), np.float32)
        self._run(rows, centres, centres, self, 0.0, out, _nothing())
        return out

    def _run(
        self,
        rows: Rows,
        centres: Array,
        previous: Array,
        before: Rule,
        tol: float,
        members: Array,
        pulls: Array,
    ) -> Sums:
        n_classes, width = centres.shape
        if self.kind == kernels.ELLIPTIC:
            width += width * (width + 1) // 2
        return rows.sum_chunks(
            kernels.sweep_chunks,
            (n_classes, 0 if members.size or pulls.size else width),
            self.kind,
            single(centres),
            single(self.terms),
            single(previous),
            single(before.terms),
            np.float32(self.m),
            np.float32(tol),
            members,
            pulls,
        )


def move(old: Array, new: Array, sums: Sums) -> Sums:
    """Return sums that take the solver from `old` to `new`, for updates that are not means."""
    return Sums(new - old, np.ones(len(old)), sums.objective, sums.settled)
