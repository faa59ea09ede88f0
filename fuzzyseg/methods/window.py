"""What FCM and its windowed relatives resolve, for back ends that then apply it themselves."""

from __future__ import annotations

from typing import Any

from fuzzyseg.image.neighbours import window_reach
from fuzzyseg.methods.plain import spatial_strength
from fuzzyseg.methods.problem import Task


def window_steps(task: Task) -> tuple[tuple[int, ...], dict[str, Any]]:
    """Return how far the method's window reaches along each axis, and the method's steps."""
    if task.settings.method == "fcm":
        return (0,) * len(task.scene.shape), {}
    reach = window_reach(task.settings.radius, task.scene.spacing)
    values = task.scene.cropped().mapped(task.features.apply)
    return reach, {"alpha": spatial_strength(task, values.pixels, values.mask, reach)}
