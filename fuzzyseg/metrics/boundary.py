"""Distances between the outlines of classes."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.image.distance import distance_to
from fuzzyseg.image.spacing import check_spacing
from fuzzyseg.metrics.overlap import check_labels, contingency


def hausdorff95(
    prediction: ArrayLike,
    truth: ArrayLike,
    *,
    match: bool = False,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    time_axis: int | None = None,
) -> dict[Any, float]:
    """Return each class's 95 % Hausdorff distance, in the units of `spacing`.

    An outline is the pixels of a class that share a face with another class, the mask's edge or
    the image's border. The result is the larger of two 95th percentiles: of the distances from the
    predicted outline to the true one, and back. It is inf for a class that only one side has.
    Along `time_axis`, which has no spacing, distances are pooled over the frames.
    """
    predicted, true, inside = check_labels(prediction, truth, mask)
    steps = check_spacing(spacing, true.ndim - (time_axis is not None))
    if time_axis is not None:
        steps = np.insert(steps, time_axis % true.ndim, inf)
    table = contingency(predicted, true, mask=inside)
    table.check_class_count()
    matching = table.matching() if match else {label: label for label in table.predicted}
    distances = dict.fromkeys((*table.true, *matching.values()), inf)
    on_predicted, on_true = _outlines(predicted, inside, steps), _outlines(true, inside, steps)
    predicted_classes, true_classes = predicted.ravel()[on_predicted], true.ravel()[on_true]
    for own, label in matching.items():
        if label in table.true:
            outlines = on_predicted[predicted_classes == own], on_true[true_classes == label]
            distances[label] = _between(outlines, true.shape, steps)
    return distances


def _outlines(labels: Array, mask: Array | None, steps: Array) -> Array:
    """Return the flat indices of the pixels on any class's outline."""
    axes = [axis for axis, n in enumerate(labels.shape) if n > 1 and steps[axis] < inf]
    on_outline = np.full_like(labels, not axes, bool)
    for axis in axes:
        values, marks = labels.swapaxes(0, axis), on_outline.swapaxes(0, axis)
        differs = values[1:] != values[:-1]
        if mask is not None:
            differs |= np.diff(mask.swapaxes(0, axis), axis=0)
        marks[1:] |= differs
        marks[:-1] |= differs
        marks[[0, -1]] = True
    return np.flatnonzero(on_outline if mask is None else on_outline & mask)


def _between(outlines: tuple[Array, Array], shape: tuple[int, ...], steps: Array) -> float:
    """Measure within the outlines' bounding box, so that small classes cost little."""
    points = np.unravel_index(np.concatenate(outlines), shape)
    points = tuple(along - along.min() for along in points)
    box = tuple(along.max() + 1 for along in points)
    first, second = np.split(np.ravel_multi_index(points, box), [len(outlines[0])])

    def directed(sources: Array, targets: Array) -> float:
        marked = np.zeros(box, bool)
        marked.ravel()[targets] = True
        distances = distance_to(marked, steps.tolist()).ravel()[sources]
        with np.errstate(invalid="ignore"):  # Interpolating toward inf gives NaN.
            percentile = float(np.percentile(distances, 95))
        return inf if np.isnan(percentile) else percentile

    return max(directed(first, second), directed(second, first))
