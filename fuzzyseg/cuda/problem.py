"""The methods on the card. They measure the image as they do on the CPU, from samples."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cuda.images import blend, features_of, pixels_on_card
from fuzzyseg.cuda.intake import CardScene
from fuzzyseg.cuda.rows import CardRows
from fuzzyseg.image.layout import Layout
from fuzzyseg.methods import plain
from fuzzyseg.methods.problem import Problem, Task
from fuzzyseg.methods.window import window_steps


def prepare(task: Task) -> Problem:
    """Return the method's problem, with its rows on the card."""
    if task.settings.method == "auto":
        from fuzzyseg.cuda.auto import CardAutoProblem

        return CardAutoProblem.measure(task)
    return _fcm(task) if task.settings.method == "fcm" else _fcm_s(task)


def _fcm(task: Task) -> Problem:
    scene = task.scene
    if not isinstance(scene, CardScene):
        problem = plain.fcm(task)
        uploaded: Any = CardRows.upload(problem.rows)
        return replace(problem, rows=uploaded)
    rows = _masked_rows(features_of(pixels_on_card(scene), task.features), None, scene.mask)
    return Problem(task, rows, Layout(scene.shape, scene.mask))


def _fcm_s(task: Task) -> Problem:
    reach, steps = window_steps(task)
    scene = task.scene.cropped()
    blended = blend(
        features_of(pixels_on_card(scene), task.features), scene.mask, reach, steps["alpha"]
    )
    layout = Layout(task.scene.shape, task.scene.mask)
    rows = _masked_rows(*blended, scene.mask)
    return Problem(task, rows, layout, steps, cost_scale=1 + steps["alpha"])


def _masked_rows(values: Any, offsets: Any, mask: Array | None) -> Any:
    """Return `CardRows` of the pixels in the mask, from grids on the card."""
    channels = values.shape[0]
    length = values.size // channels
    flat = None if offsets is None else offsets.reshape(length)
    rows = CardRows(values.reshape(channels, length), offsets=flat)
    return rows if mask is None else rows.take(np.flatnonzero(mask))
