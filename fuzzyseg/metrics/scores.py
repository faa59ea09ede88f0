"""One-call scores. For several, build one `contingency` table and use its methods.

All count only the samples where `mask` is true, and take 0 for a class like any other. With
`match=True`, the predicted classes are first renamed as by `match_classes`.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.metrics.overlap import Contingency, contingency


def match_classes(
    prediction: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None
) -> Array:
    """Rename the predicted classes, one to one, so that most samples agree with the truth.

    A class left without a partner gets a value that the truth does not use. Samples outside
    `mask` become 0.
    """
    predicted = np.asarray(prediction)
    matching = contingency(predicted, truth, mask=mask).matching()
    names = np.array(list(matching.values()))
    places = np.searchsorted(list(matching), predicted).clip(max=len(names) - 1)
    renamed = names[places]
    if mask is not None:
        renamed[~np.asarray(mask, bool)] = 0
    return renamed


def dice(
    prediction: ArrayLike, truth: ArrayLike, *, match: bool = False, mask: ArrayLike | None = None
) -> dict[Any, float]:
    """Return 2 |A ∩ B| / (|A| + |B|) for each class that either side has."""
    return _table(prediction, truth, match, mask).dice()


def jaccard(
    prediction: ArrayLike, truth: ArrayLike, *, match: bool = False, mask: ArrayLike | None = None
) -> dict[Any, float]:
    """Return |A ∩ B| / |A ∪ B| for each class that either side has."""
    return _table(prediction, truth, match, mask).jaccard()


def accuracy(
    prediction: ArrayLike, truth: ArrayLike, *, match: bool = False, mask: ArrayLike | None = None
) -> float:
    """Return the share of samples with the right class."""
    return _table(prediction, truth, match, mask).accuracy()


def f1(
    prediction: ArrayLike, truth: ArrayLike, *, match: bool = False, mask: ArrayLike | None = None
) -> float:
    """Return the macro F1 score, which is the mean Dice of the classes."""
    return _table(prediction, truth, match, mask).f1()


def rand(prediction: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """Return the share of sample pairs that both sides join, or both separate."""
    return contingency(prediction, truth, mask=mask).rand()


def adjusted_rand(
    prediction: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """Return the adjusted Rand index (ARI): 0 for chance, 1 for the same partition."""
    return contingency(prediction, truth, mask=mask).adjusted_rand()


def nmi(prediction: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """Return the mutual information over the mean of the two entropies, from 0 to 1."""
    return contingency(prediction, truth, mask=mask).nmi()


def object_f1(
    prediction: ArrayLike, truth: ArrayLike, *, iou: float = 0.5, mask: ArrayLike | None = None
) -> float:
    """Return the F1 score of numbered objects, which match if their IoU exceeds `iou`.

    Here 0 is the background.
    """
    return contingency(prediction, truth, mask=mask).object_f1(iou)


def _table(
    prediction: ArrayLike, truth: ArrayLike, match: bool, mask: ArrayLike | None
) -> Contingency:
    table = contingency(prediction, truth, mask=mask)
    return table.matched() if match else table
