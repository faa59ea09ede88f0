"""FLICM (Krinidis and Chatzis 2010) and RFCM (Pham 2001), whose costs read nearby memberships."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import fit
from fuzzyseg.engine.lanes import LANES, bank
from fuzzyseg.engine.rows import Rows, single
from fuzzyseg.engine.solver import Solution, Sums, solve
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.lattice import Lattice
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.memberships import top_class
from fuzzyseg.image.neighbours import window_reach
from fuzzyseg.image.noise import estimate_noise
from fuzzyseg.methods import coupled_kernels as kernels
from fuzzyseg.methods.plain import fcm_s
from fuzzyseg.methods.problem import Assignment, Problem, Task

_RFCM_ALPHA = 24.0
_THREAD_VALUES = 1 << 20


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
        state = _State(self, start)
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
        state, settings = _State(self, centres), self.task.settings

        def sweep(centres: Array, previous: Array, tol: float) -> Sums:
            return replace(state.sweep(centres, previous, tol), shift=np.zeros_like(centres))

        solve(sweep, centres, tol=settings.tol, max_iter=settings.max_iter)
        return state.on_grid(np.arange(len(centres)))


class _State:
    """The memberships on a lattice, and the sweep that renews them.

    FLICM renews all pixels from the last sweep's memberships. RFCM would then oscillate, so it
    renews one colour of the lattice after another, which can only lower its objective.
    """

    def __init__(self, problem: _CoupledProblem, centres: Array) -> None:
        task = problem.task
        self.shape, self.box = task.scene.shape, task.scene.bounds()
        scene = task.scene.cropped(self.box)
        self.m, self.is_flicm = np.float32(task.settings.m), problem.strength is None
        reach = window_reach(task.settings.radius, scene.spacing)
        self.lattice = lattice = Lattice(scene.shape, reach, coloured=not self.is_flicm)
        if problem.strength is None:
            distances = np.linalg.norm(lattice.moves * scene.spacing, axis=1) / min(scene.spacing)
            self.weights = single(1 / (1 + distances))
        else:
            self.weights = single(np.full(len(lattice.moves), problem.strength))
            self.weights /= len(self.weights)
        self.blocks = lattice.blocks(scene.mask)
        inside = lattice.flatten(np.broadcast_to(np.float32(1), scene.shape), mask=scene.mask)
        values = lattice.flatten(task.features.apply(scene.pixels, scene.mask))
        self.pixels = _Pixels(values, offsets=inside)
        first = problem.rows.memberships(centres, task.settings.m)
        self.memberships = lattice.flatten(Layout(scene.shape, scene.mask).to_grid(first))
        del first
        self.penalties = np.zeros_like(self.memberships)
        for starts in self.blocks[:-1]:
            self._renew_penalties(single(centres), starts)

    def sweep(self, centres: Array, previous: Array, tol: float) -> Sums:
        now, parts = single(centres), []
        for colour, starts in enumerate(self.blocks):
            self._renew_penalties(now, self.blocks[colour - 1])
            stencil = (starts, self.lattice.offsets[colour], self.weights)
            given = (now, self.m, np.float32(tol), *stencil, self.penalties, self.memberships)
            parts.append(self.pixels.sum_chunks(kernels.update_memberships, now.shape, *given))
        return reduce(add, parts)

    def on_grid(self, order: Array) -> Array:
        """Return the memberships on the whole image, with the classes in this order."""
        grid = np.zeros((len(order), *self.shape), np.float32)
        for plane, k in zip(grid, order, strict=True):
            self.lattice.to_grid(self.memberships[k], plane[self.box])
        return grid

    def _renew_penalties(self, centres: Array, starts: Array) -> None:
        def run(first: int, last: int) -> None:
            given = (self.m, starts[first:last], self.memberships)
            if self.is_flicm:
                values, inside = self.pixels.values, self.pixels.offsets[None]
                kernels.flicm_penalties(
                    values, inside, centres, *given, bank(len(values)), self.penalties
                )
            else:
                kernels.rfcm_penalties(*given, bank(len(centres)), self.penalties)

        split_range(run, len(starts), _THREAD_VALUES // (LANES * len(centres)))


class _Pixels(Rows):
    def over_chunks(self, run: Callable[[int, int], None], n_classes: int) -> None:
        """With its neighbours, a class costs several times more, so threads pay sooner."""
        super().over_chunks(run, 3 * n_classes)
