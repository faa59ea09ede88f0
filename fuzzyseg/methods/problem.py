"""What a method is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, fit
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.errors import InputError
from fuzzyseg.image.features import Features
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.scene import Scene
from fuzzyseg.settings import Settings


@dataclass(frozen=True, eq=False)
class Task:
    """One image to segment. `steps` holds what a saved model resolved, and is empty otherwise."""

    scene: Scene
    features: Features
    settings: Settings
    steps: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Assignment:
    """Labels on the scene's grid, and the float maps, which are computed only when asked for."""

    labels: Array
    memberships: Callable[[], Array]
    maps: Mapping[str, Callable[[], Array]] = field(default_factory=dict)


@dataclass(eq=False)
class Problem:
    """An image as rows for the engine. A method with its own cost or post-step subclasses this.

    Attributes
    ----------
    steps
        What the method resolved, as JSON values. A model stores them and hands them back in
        `Task.steps`.
    notes
        Sentences for the user.
    cost_scale
        The method's cost over the engine's.
    class_means
        (c, channels) in the image's units, set by a fit whose centres are not pixel values.
    maps
        Float maps of what was done to the image before the method saw it.
    """

    task: Task
    rows: Rows
    layout: Layout
    steps: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cost_scale: float = 1.0
    class_means: Array | None = field(default=None, kw_only=True)
    maps: dict[str, Callable[[], Array]] = field(default_factory=dict, kw_only=True)

    def fit(self) -> Solution:
        """Find the centres, in feature units, from dark to bright."""
        return self.in_order(fit(self.rows, self.fit_options()))

    @classmethod
    def fit_pooled(cls, pool: Problem, steps: list[dict[str, Any]]) -> Solution:
        """Fit `pool`: weighted samples of many images' rows, with no neighbourhoods.

        `steps` are those of each image. What is put in `pool.steps` holds for all of them; the
        rest is resolved for each image again.
        """
        return pool.fit()

    def assign(self, centres: Array) -> Assignment:
        """Apply centres, fitted here or elsewhere, to the image."""
        rows, layout, m = self.rows, self.layout, self.task.settings.m
        labels = layout.to_grid(rows.labels(centres))
        return Assignment(labels, lambda: layout.to_grid(rows.memberships(centres, m)))

    def fit_options(self) -> FitOptions:
        """Return the settings as the engine takes them."""
        given = self.task.settings
        if given.n_classes == "auto":
            raise InputError("give the number of classes")
        init = given.init if isinstance(given.init, str) else self._given_centres(given.n_classes)
        return FitOptions(
            given.n_classes, given.m, init, given.n_init, given.tol, given.max_iter, given.rng
        )

    def in_order(self, solution: Solution) -> Solution:
        """Sort a solution's centres from dark to bright."""
        order = self.task.features.order(solution.centres)
        return replace(solution, centres=solution.centres[order])

    def _given_centres(self, n_classes: int) -> Array:
        centres = np.asarray(self.task.settings.init, float)
        shape = (n_classes, len(self.task.scene.pixels))
        if centres.ndim == 1:
            centres = centres[:, None]
        if centres.shape != shape or not np.isfinite(centres).all():
            raise InputError(f"init must be finite centres of shape {shape}, not {centres.shape}")
        return self.task.features.apply(centres.T).T
