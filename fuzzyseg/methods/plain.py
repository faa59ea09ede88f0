"""FCM (Bezdek 1981) and FCM-S (Ahmed et al. 2002)."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.layout import Layout, pixel_rows
from fuzzyseg.image.neighbours import blend, window_reach
from fuzzyseg.image.noise import estimate_noise
from fuzzyseg.image.scene import Scene
from fuzzyseg.methods.problem import Problem, Task

# Classes this many noise deviations apart mislabel about 3 pixels in 100,000.
_SAFE_GAP = 8


def fcm(task: Task) -> Problem:
    """D_ik = |x_i − v_k|²."""
    return Problem(task, *pixel_rows(task.scene, task.features))


def fcm_s(task: Task, mix: Callable[..., tuple[Array, Array | None]] = blend) -> Problem:
    """D_ik = |x_i − v_k|² + a · mean_r |x_r − v_k|², over the neighbours r of i.

    Its relatives pass their own `mix` of the image and its neighbours.
    """
    scene = task.scene.cropped()
    values = task.features.apply(scene.pixels, scene.mask)
    reach = window_reach(task.settings.radius, scene.spacing)
    alpha = spatial_strength(task, values, scene.mask, reach)
    rows = Layout(scene.shape, scene.mask).rows(*mix(values, scene.mask, reach, alpha))
    layout = Layout(task.scene.shape, task.scene.mask)
    return Problem(task, rows, layout, {"alpha": alpha}, cost_scale=1 + alpha)


def spatial_strength(
    task: Task, values: Array, mask: Array | None, reach: tuple[int, ...]
) -> float:
    """Return alpha: the given one, or just enough to lift the classes' gap over the noise."""
    alpha = task.steps.get("alpha", task.settings.alpha)
    if alpha != "auto":
        return float(alpha)
    noise = estimate_noise(values, mask) ** 2
    signal = float(np.maximum(Scene(values, mask).sample().var(axis=1) - noise, 0).sum())
    n_classes = task.settings.n_classes if task.settings.n_classes != "auto" else 3
    gap = math.sqrt(12 * signal / (n_classes**2 - 1))  # Of equal classes, evenly spaced.
    return strength_for(gap, _SAFE_GAP * math.sqrt(noise.mean()), reach)


def strength_for(gap: float, safe_gap: float, reach: tuple[int, ...]) -> float:
    """Return the alpha that makes a gap as good as the one that is safe from the noise.

    Blending divides the noise by about 1 + a, until each neighbour weighs as much as the pixel.
    """
    neighbours = math.prod(2 * steps + 1 for steps in reach) - 1
    wanted = safe_gap / gap - 1 if gap else neighbours
    return round(float(np.clip(wanted, 0, neighbours)), 2)
