"""The contingency table of two labellings, and every score that follows from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError

MAX_CLASSES = 2000
_DENSE_CELLS = 1 << 20
_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Contingency:
    """How often each predicted class meets each true class. Only pairs that occur are stored.

    Attributes
    ----------
    predicted, true
        The class values of each side.
    rows, columns, counts
        `predicted[rows[i]]` meets `true[columns[i]]` in `counts[i]` samples.
    """

    predicted: list[Any]
    true: list[Any]
    rows: Array
    columns: Array
    counts: Array

    @cached_property
    def predicted_sizes(self) -> Array:
        return np.bincount(self.rows, self.counts).astype(np.int64)

    @cached_property
    def true_sizes(self) -> Array:
        return np.bincount(self.columns, self.counts).astype(np.int64)

    def to_array(self) -> Array:
        """Return the whole table: a row per predicted class, a column per true class."""
        self.check_class_count()
        table = np.zeros((len(self.predicted), len(self.true)), np.int64)
        table[self.rows, self.columns] = self.counts
        return table

    def check_class_count(self) -> None:
        """Refuse labels that can only be intensities or numbered objects."""
        for side, classes in (("prediction", self.predicted), ("truth", self.true)):
            if len(classes) > MAX_CLASSES:
                raise InputError(
                    f"the {side} has {len(classes):,} distinct values, over the limit of "
                    f"{MAX_CLASSES:,} classes; give class labels, or score them as objects"
                )

    def matching(self) -> dict[Any, Any]:
        """Map predicted to true classes, one to one, so that most samples agree (Hungarian).

        A predicted class without a partner maps to a value that the truth does not use.
        """
        from scipy.optimize import linear_sum_assignment

        rows, columns = linear_sum_assignment(self.to_array(), maximize=True)
        partners = {self.predicted[i]: self.true[j] for i, j in zip(rows, columns, strict=True)}
        is_text = isinstance(self.true[0], str)
        spare = map("unmatched {}".format, count(1)) if is_text else count(int(max(self.true)) + 1)
        return {k: partners[k] if k in partners else next(spare) for k in self.predicted}

    def matched(self) -> Contingency:
        """Return the table with the predicted classes renamed by `matching`."""
        renamed = list(self.matching().values())
        return Contingency(renamed, self.true, self.rows, self.columns, self.counts)

    def class_sizes(self) -> dict[Any, tuple[int, int, int]]:
        """Give each class of either side its (predicted, true, shared) number of samples."""
        sizes = {label: [0, 0, 0] for label in (*self.true, *self.predicted)}
        for label, size in zip(self.predicted, self.predicted_sizes.tolist(), strict=True):
            sizes[label][0] = size
        for label, size in zip(self.true, self.true_sizes.tolist(), strict=True):
            sizes[label][1] = size
        for row, column, size in zip(self.rows, self.columns, self.counts.tolist(), strict=True):
            if self.predicted[row] == self.true[column]:
                sizes[self.true[column]][2] = size
        return {label: (a, b, shared) for label, (a, b, shared) in sizes.items()}

    def dice(self) -> dict[Any, float]:
        """2 |A ∩ B| / (|A| + |B|) for each class of either side."""
        return {k: 2 * shared / (a + b) for k, (a, b, shared) in self.class_sizes().items()}

    def jaccard(self) -> dict[Any, float]:
        """|A ∩ B| / |A ∪ B| for each class of either side."""
        return {k: shared / (a + b - shared) for k, (a, b, shared) in self.class_sizes().items()}

    def f1(self) -> float:
        """The macro F1 score, which is the mean of `dice`."""
        return float(np.mean(list(self.dice().values())))

    def accuracy(self) -> float:
        """The share of samples with the right class."""
        return sum(shared for *_, shared in self.class_sizes().values()) / int(self.counts.sum())

    def rand(self) -> float:
        """The share of sample pairs that both sides join, or both separate."""
        both, predicted, true, total = self._pairs()
        return (total + 2 * both - predicted - true) / total if total else 1.0

    def adjusted_rand(self) -> float:
        """The Rand index, rescaled so that chance gives 0 and agreement 1."""
        both, predicted, true, total = self._pairs()
        scale = (predicted + true) * total - 2 * predicted * true
        return 2 * (both * total - predicted * true) / scale if scale else 1.0

    def nmi(self) -> float:
        """Mutual information over the mean of the two entropies."""
        separate = _entropy(self.predicted_sizes) + _entropy(self.true_sizes)
        return max(2 - 2 * _entropy(self.counts) / separate, 0.0) if separate else 1.0

    def object_counts(self, iou: float = 0.5) -> tuple[int, int, int]:
        """Count the (predicted, true, shared) objects, where each nonzero value is one object.

        Two objects are the same if their intersection over union exceeds `iou`.
        """
        if not 0.5 <= iou < 1:
            raise InputError(
                f"iou is {iou}; give at least 0.5, so that pairs are unique, and under 1"
            )
        is_predicted, is_true = np.array(self.predicted) != 0, np.array(self.true) != 0
        union = self.predicted_sizes[self.rows] + self.true_sizes[self.columns] - self.counts
        same = (self.counts > iou * union) & is_predicted[self.rows] & is_true[self.columns]
        return int(is_predicted.sum()), int(is_true.sum()), int(same.sum())

    def object_f1(self, iou: float = 0.5) -> float:
        """The F1 score of `object_counts`; 1 if neither side has an object."""
        predicted, true, shared = self.object_counts(iou)
        return 2 * shared / (predicted + true) if predicted + true else 1.0

    def _pairs(self) -> tuple[int, int, int, int]:
        """Count the pairs joined by both sides, the prediction and the truth, and all pairs."""

        def within(sizes: Array) -> int:
            # Python's integers: products of these pass 2⁶³ on ordinary images.
            return sum(size * (size - 1) for size in sizes.tolist()) // 2

        everything = within(self.counts.sum(keepdims=True))
        return (
            within(self.counts),
            within(self.predicted_sizes),
            within(self.true_sizes),
            everything,
        )


def contingency(
    prediction: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None
) -> Contingency:
    """Tabulate two arrays of labels (whole numbers, booleans or text) where `mask` is true."""
    predicted, true, inside = check_labels(prediction, truth, mask)
    if inside is not None:
        predicted, true = predicted[inside], true[inside]
    order: Any = "F" if predicted.flags.f_contiguous and true.flags.f_contiguous else "C"
    row_values, row_codes = _encode(predicted.ravel(order), "prediction")
    column_values, column_codes = _encode(true.ravel(order), "truth")
    width, n_cells = len(column_values), len(row_values) * len(column_values)

    def cells(part: slice) -> Array:
        return row_codes[part] * np.int64(width) + column_codes[part]

    if n_cells <= _DENSE_CELLS:
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(row_codes), _BLOCK))
        table = np.asarray(sum(np.bincount(cells(block), minlength=n_cells) for block in blocks))
        used = np.flatnonzero(table)
        counts = table[used]
    else:
        used, counts = np.unique(cells(slice(None)), return_counts=True)
    used_rows, rows = np.unique(used // width, return_inverse=True)
    used_columns, columns = np.unique(used % width, return_inverse=True)
    return Contingency(
        row_values[used_rows].tolist(), column_values[used_columns].tolist(), rows, columns, counts
    )


def check_labels(
    prediction: ArrayLike, truth: ArrayLike, mask: ArrayLike | None
) -> tuple[Array, Array, Array | None]:
    """Return the three as arrays of one shape, with something to compare."""
    predicted, true = np.asarray(prediction), np.asarray(truth)
    inside = None if mask is None else np.asarray(mask, bool)
    for name, array in (("prediction", predicted), ("mask", inside)):
        if array is not None and array.shape != true.shape:
            raise InputError(
                f"the {name} has shape {array.shape} and the truth {true.shape}; "
                "give arrays on the same grid"
            )
    if not true.size or (inside is not None and not inside.any()):
        raise InputError("the labels or the mask are empty, so there is nothing to compare")
    return predicted, true, inside


def _encode(labels: Array, side: str) -> tuple[Array, Array]:
    """Return sorted values, some perhaps unused, and each label's index among them."""
    if labels.dtype.kind == "b":
        labels = labels.astype(np.uint8)
    if labels.dtype.kind == "f":
        if not np.all(np.isfinite(labels) & (labels == np.rint(labels))):
            raise InputError(f"the {side} has fractions or NaN; give labels, not memberships")
        labels = labels.astype(np.int64)
    if labels.dtype.kind in "iu" and labels.min() >= 0 and (top := labels.max()) < _DENSE_CELLS:
        return np.arange(int(top) + 1), labels.astype(np.min_scalar_type(top), copy=False)
    return np.unique(labels, return_inverse=True)


def _entropy(sizes: Array) -> float:
    shares = np.sort(sizes) / sizes.sum()
    return float(-(shares * np.log(shares)).sum())
