"""What estimators and segmentation methods ask of a variant."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows, label_type
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants.guided import fit_guided, guides_from
from fuzzyseg.engine.variants.starts import fit_plain

# Classes whose memberships differ by less than this share of their size are one.
_SAME = 0.04


@dataclass(frozen=True)
class Variant:
    """Plain FCM; subclasses change what differs.

    A fit's `classes` have a row each: the centre, and then whatever else the variant learned
    about the class, such as its width.
    """

    def fit(self, rows: Rows, options: FitOptions) -> Solution:
        """Return a solution whose `centres` are the classes."""
        return fit_plain(rows, options)

    def fit_labelled(
        self, rows: Rows, options: FitOptions, known: Array, strength: float
    ) -> Solution:
        """Fit as `fit_guided` does, with each sample's class index, or −1, in `known`."""
        return fit_guided(*guides_from(rows, known, options.n_classes), options, strength)[0]

    def labels(self, rows: Rows, classes: Array, m: float) -> Array:
        """Return each sample's best class, counted from 1."""
        return rows.labels(split(rows, classes)[0])

    def memberships(self, rows: Rows, classes: Array, m: float) -> Array:
        """Return (c, n) float32 memberships that sum to 1."""
        return rows.memberships(split(rows, classes)[0], m)


def split(rows: Rows, classes: Array) -> tuple[Array, Array]:
    """Return the centres, and the rest of what was learned."""
    return classes[:, : len(rows.values)], classes[:, len(rows.values) :]


def with_learned(solution: Solution, learned: Array | float) -> Solution:
    """Append a number to each centre: its own, or one for all."""
    column = np.broadcast_to(learned, len(solution.centres))
    return replace(solution, centres=np.column_stack([solution.centres, column]))


def top_class(memberships: Array) -> Array:
    """Return the class of each sample's highest membership, counted from 1."""
    labels, best = (
        np.ones(memberships.shape[1], label_type(len(memberships))),
        memberships[0].copy(),
    )
    for label, plane in enumerate(memberships[1:], start=2):
        np.maximum(labels, (plane > best) * labels.dtype.type(label), out=labels)
        np.maximum(best, plane, out=best)
    return labels


def merged_classes(memberships: Array) -> list[int]:
    """Return the indices of the classes whose (c, n) memberships are all but equal to another's."""
    u = np.ascontiguousarray(memberships)
    sizes, merged = u.sum(axis=1), np.zeros(len(u), bool)
    for k in range(1, len(u)):
        # Squared gaps would hang on the few samples that lie between two centres that all but meet.
        same = np.abs(u[:k] - u[k]).sum(axis=1) < _SAME * (sizes[:k] + sizes[k]) / 2
        merged[:k] |= same
        merged[k] = same.any()
    return np.flatnonzero(merged).tolist()
