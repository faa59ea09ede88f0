"""FLICM (Krinidis and Chatzis 2010) and RFCM (Pham 2001), whose costs read nearby memberships."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import fit
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution, Sums, solve
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.memberships import top_class
from fuzzyseg.image.noise import estimate_noise
from fuzzyseg.methods.coupled_sweep import Sweeper
from fuzzyseg.methods.plain import fcm_s
from fuzzyseg.methods.problem import Assignment, Problem, Task

_RFCM_ALPHA = 24.0


def flicm(task: Task) -> Problem:
    """D_ik = |x_i − v_k|² + Σ_r (1 − u_rk)^m |x_r − v_k|² / (1 + distance from i to r)."""
    return _CoupledProblem(task, *_start(task))


def rfcm(task: Task) -> Problem:
    """D_ik = |x_i − v_k|² + β Σ_r Σ_{l≠k} u_rl^m, where β = a σ² / n.

    σ is the image's noise, and n the number of neighbours in a whole window.
    """
    alpha = task.steps.get("alpha", task.settings.alpha)
    alpha = _RFCM_ALPHA if alpha == "auto" else float(alpha)
    scene = task.scene.cropped()
    noise = estimate_noise(task.features.apply(scene.pixels, scene.mask), scene.mask)
    return _CoupledProblem(
        task, *_start(task), {"alpha": alpha}, strength=alpha * np.mean(noise**2)
    )


def _start(task: Task) -> tuple[Rows, Layout]:
    """Start from FCM-S. From plain FCM, noise grows into patches that these methods then keep."""
    problem = fcm_s(replace(task, settings=replace(task.settings, alpha="auto"), steps={}))
    return problem.rows, problem.layout


@dataclass(eq=False)
class _CoupledProblem(Problem):
    """`rows` serve the start, and shared fits, whose pooled samples have no neighbours.

    `strength` is RFCM's a σ², or None for FLICM.
    """

    strength: float | None = None
    _fitted: tuple[Array, Array] | None = field(default=None, init=False)

    def fit(self) -> Solution:
        options = self.fit_options()
        start = options.init
        if isinstance(start, str):
            start = fit(self.rows, replace(options, tol=1e-2, max_iter=50)).centres
        hurry = isinstance(options.init, str) and options.tol > 0
        state = self._sweeper(start, hurry)
        solution = solve(state.sweep, start, tol=options.tol, max_iter=options.max_iter)
        order = self.task.features.order(solution.centres)
        self._fitted = solution.centres[order], state.on_grid(order)
        return replace(solution, centres=self._fitted[0])

    def assign(self, centres: Array) -> Assignment:
        if self._fitted and np.array_equal(centres, self._fitted[0]):
            memberships = self._fitted[1]
        else:
            memberships = self._settle(centres)
        return Assignment(top_class(memberships), lambda: memberships)

    def _settle(self, centres: Array) -> Array:
        """Iterate the memberships alone."""
        settings = self.task.settings
        state = self._sweeper(centres, settings.tol > 0)

        def sweep(centres: Array, previous: Array, tol: float) -> Sums:
            return replace(state.sweep(centres, previous, tol), shift=np.zeros_like(centres))

        solve(sweep, centres, tol=settings.tol, max_iter=settings.max_iter)
        return state.on_grid(np.arange(len(centres)))

    def _sweeper(self, centres: Array, hurry: bool) -> Sweeper:
        first = self.rows.memberships(centres, self.task.settings.m)
        return Sweeper(self.task, self.strength, centres, first, hurry)
