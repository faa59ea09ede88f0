"""The one solver loop. Anything that can sweep its samples into `Sums` drives it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array

_MEMORY = 6
_ROUNDING = 1e-6
# Jumps wait until the objective falls this slowly; earlier ones can land in another valley.
_CREEPING = 0.97


@dataclass(frozen=True)
class Sums:
    """What one pass over some samples yields. Sums of disjoint parts add up with `+`."""

    shift: Array  # Σ_i w_i u_ik^m (x_i − v_k), (c, channels)
    mass: Array  # Σ_i w_i u_ik^m, (c,)
    objective: float
    settled: bool  # No membership moved by the tolerance or more.

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.shift + other.shift,
            self.mass + other.mass,
            self.objective + other.objective,
            self.settled and other.settled,
        )

    def step(self) -> Array:
        """Return the move of each centre to its weighted mean. An empty class stays put."""
        return self.shift / np.where(self.mass > 0, self.mass, 1)[:, None]


@dataclass(frozen=True)
class Solution:
    """Fitted centres, (c, channels), and the objective at the start of each iteration."""

    centres: Array
    objective: Array
    converged: bool

    @property
    def n_iter(self) -> int:
        return len(self.objective)


# sweep(centres, previous centres, tol); with tol = 0 nothing is compared and nothing is settled.
Sweep = Callable[[Array, Array, float], Sums]


def solve(
    sweep: Sweep, centres: Array, *, tol: float, max_iter: int, accelerate: bool = False
) -> Solution:
    """Alternate memberships and centres until no membership changes by `tol` or more.

    With `accelerate`, centres jump to Anderson's estimate of the fixed point. A jump that raises
    the objective is taken back, at the price of one iteration.
    """
    centres = previous = plain = _as_kernels_see(centres)
    history: list[float] = []
    trail: list[tuple[Array, Array]] = []
    for _ in range(max_iter):
        sums = sweep(centres, previous, tol if history else 0.0)
        if centres is not plain and sums.objective > history[-1] * (1 + _ROUNDING):
            history.append(history[-1])
            centres, trail = plain, trail[-1:]
            continue
        history.append(sums.objective)
        step = sums.step()
        previous, plain = centres, _as_kernels_see(centres + step)
        if sums.settled:
            return Solution(plain, np.array(history), converged=True)
        centres = plain
        if accelerate:
            trail = [*trail[1 - _MEMORY :], (previous.ravel(), step.ravel())]
            if len(trail) > 1 and history[-1] > history[-2] * _CREEPING:
                centres = _as_kernels_see(previous + _anderson_jump(trail).reshape(step.shape))
    return Solution(plain, np.array(history), converged=False)


def _as_kernels_see(centres: Array) -> Array:
    """Round to float32, since a shift is measured from the centre that the kernel was given."""
    return np.asarray(centres, np.float32).astype(np.float64)


def _anderson_jump(trail: list[tuple[Array, Array]]) -> Array:
    """Return the move from the last point to where the recent steps extrapolate to zero."""
    points, steps = np.array(trail).transpose(1, 0, 2)
    step = steps[-1]
    turns = steps[:-1] - step
    blend = np.linalg.lstsq(turns.T, -step, rcond=1e-6)[0]
    jump: Array = step + blend @ (points[:-1] - points[-1] + turns)
    # A jump against the step aims at a saddle point, so leave by the opposite way.
    if jump @ step < 0:
        jump = -jump
    # A shorter jump than the plain step could pass for convergence.
    return jump if jump @ jump > step @ step else step
