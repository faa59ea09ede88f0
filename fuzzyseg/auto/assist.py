"""`bias=True` and `n_classes="auto"` for the named methods, from the default's measurements."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fuzzyseg.auto.count import with_count
from fuzzyseg.auto.points import Points
from fuzzyseg.auto.restoration import choose_restoration
from fuzzyseg.methods.problem import Problem, Task
from fuzzyseg.settings import Settings


def assisted(task: Task, method: Callable[[Task], Problem]) -> Problem:
    """Run a method on the image without its shading, or with a number of classes chosen for it."""
    settings, scene = task.settings, task.scene
    measuring = Settings(bias=settings.bias is True)
    chosen, raw, smooth = choose_restoration(scene, task.features, measuring)
    steps: dict[str, Any] = {}
    if settings.n_classes == "auto":
        task, steps = with_count(task, Points.pick(chosen, raw, smooth).cloud)
    maps, origin = {}, (0,) * len(scene.shape)
    if chosen.shading:
        maps = chosen.shading.maps(scene, origin)
        task = replace(task, scene=replace(scene, pixels=chosen.shading.corrected(scene, origin)))
    if settings.bias is True:
        steps["bias"] = chosen.steps()["bias"]
    problem = method(task)
    problem.steps |= steps
    problem.maps |= maps
    return problem


def usual_count(counts: list[int]) -> int:
    """Return the count for a shared fit: that of the richer images, since some lack a class."""
    return sorted(counts)[len(counts) * 4 // 5]
