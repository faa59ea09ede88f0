"""The methods on a chunked scene: what they measure on the whole image, and their halos."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyseg import methods
from fuzzyseg.arrays import Array
from fuzzyseg.chunked.assignment import assign_lazily
from fuzzyseg.chunked.rows import ChunkedRows, histogram_rows
from fuzzyseg.chunked.scene import Block, ChunkedScene
from fuzzyseg.engine.rows import Rows
from fuzzyseg.image.features import Features
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.scene import Scene
from fuzzyseg.methods.problem import Assignment, Problem, Task
from fuzzyseg.methods.window import window_steps
from fuzzyseg.settings import Settings


def prepare(task: Task) -> Problem:
    """Resolve the method's steps on the whole image, so that every block applies the same."""
    scene, settings = task.scene, task.settings
    assert isinstance(scene, ChunkedScene)
    if settings.method == "auto":
        from fuzzyseg.chunked.auto import ChunkedAutoProblem

        return ChunkedAutoProblem.measure(task)
    halo, steps = window_steps(task)
    method = _OnBlocks(task.features, settings, steps)
    # One pixel shows what kind of problem the method makes.
    pixel = np.zeros((len(scene.pixels), *(1,) * len(halo)), scene.pixels.dtype)
    kind = method.prepare(Scene(pixel, None, scene.spacing))
    rows: Any = ChunkedRows(scene, method.rows, halo)
    if kind.layout.codes is not None:
        rows = histogram_rows(scene, task.features)
    return _ChunkedProblem(task, rows, Layout(scene.shape), steps, [], kind.cost_scale, halo=halo)


@dataclass(eq=False, kw_only=True)
class _ChunkedProblem(Problem):
    halo: tuple[int, ...]

    def assign(self, centres: Array) -> Assignment:
        task = self.task
        assert isinstance(task.scene, ChunkedScene)
        method = _OnBlocks(task.features, task.settings, self.steps, centres)
        return assign_lazily(task.scene, method.assign, self.halo, len(centres))


@dataclass(frozen=True, eq=False)
class _OnBlocks:
    """A task less its scene, for any block."""

    features: Features
    settings: Settings
    steps: Mapping[str, Any]
    centres: Any = None

    def prepare(self, scene: Scene) -> Problem:
        return methods.prepare(Task(scene, self.features, self.settings, self.steps))

    def rows(self, scene: Scene) -> Rows:
        return self.prepare(scene).rows

    def assign(self, block: Block) -> Assignment:
        return self.prepare(block.scene).assign(self.centres)
