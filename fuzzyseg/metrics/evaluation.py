"""All the scores of one segmentation, as `fuzzyseg evaluate` prints them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean

from numpy.typing import ArrayLike

from fuzzyseg.metrics.boundary import hausdorff95
from fuzzyseg.metrics.overlap import contingency


@dataclass(frozen=True)
class ClassScores:
    """One class: its value in the truth and in the prediction, or None where it is missing."""

    label: int | None
    predicted: int | None
    true_size: int
    predicted_size: int
    dice: float
    jaccard: float
    hausdorff95: float


@dataclass(frozen=True)
class Evaluation:
    """Scores by class and overall.

    Attributes
    ----------
    dice, jaccard, hausdorff95
        Means over the true classes other than 0.
    matched, matched_accuracy
        Whether the classes were paired by overlap, and the accuracy if they are.
    """

    classes: list[ClassScores]
    dice: float
    jaccard: float
    hausdorff95: float
    accuracy: float
    ari: float
    nmi: float
    matched: bool
    matched_accuracy: float


def evaluate(
    prediction: ArrayLike,
    truth: ArrayLike,
    *,
    match: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    time_axis: int | None = None,
) -> Evaluation:
    """Score a label image.

    By default, classes are paired by overlap only if each side has a value that the other lacks,
    such as 1 and 2 against 0 and 255. The other options are those of `hausdorff95`.
    """
    given = contingency(prediction, truth, mask=mask)
    if match is None:
        match = all({*a} - {*b} for a, b in permutations((given.predicted, given.true)))
    best = given.matched()
    table = best if match else given
    dice, jaccard = table.dice(), table.jaccard()
    distances = hausdorff95(
        prediction, truth, match=match, mask=mask, spacing=spacing, time_axis=time_axis
    )
    original = dict(zip(table.predicted, given.predicted, strict=True))
    classes = [
        ClassScores(
            label=k if true_size else None,
            predicted=original.get(k),
            true_size=true_size,
            predicted_size=predicted_size,
            dice=dice[k],
            jaccard=jaccard[k],
            hausdorff95=distances[k],
        )
        for k, (predicted_size, true_size, _) in table.class_sizes().items()
    ]
    counted = [k for k in table.true if k != 0] or table.true
    return Evaluation(
        classes=classes,
        dice=fmean(dice[k] for k in counted),
        jaccard=fmean(jaccard[k] for k in counted),
        hausdorff95=fmean(distances[k] for k in counted),
        accuracy=table.accuracy(),
        ari=table.adjusted_rand(),
        nmi=table.nmi(),
        matched=match,
        matched_accuracy=best.accuracy(),
    )
