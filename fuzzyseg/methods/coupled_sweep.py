"""The sweep of FLICM and RFCM, which keeps the memberships from one iteration to the next."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.kernels import CHUNK
from fuzzyseg.engine.lanes import FOLDED, bank
from fuzzyseg.engine.rows import Rows, single, sums_of
from fuzzyseg.engine.solver import Sums
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.lattice import Lattice
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.neighbours import window_reach
from fuzzyseg.methods import coupled_kernels as kernels
from fuzzyseg.methods.problem import Task

_LEAST_SLAB_BLOCKS = 2048
# Threads meet twice a sweep, so each needs milliseconds of work: (pixel, class, neighbour) terms.
_THREAD_WORK = 1 << 26
# Easy images settle within this many sweeps, and hurrying would only disturb them.
_PLAIN_SWEEPS = 3
_OVERSHOOT, _MOMENTUM = 0.5, 0.6
# FLICM descends no objective, so overshooting can keep it circling. After so many sweeps it fades.
_HURRIED_SWEEPS, _FADE = 25, 0.95
# The change that counts as restless starts here, and follows this share of the blocks.
_FIRST_RESTLESS, _RESTLESS_SHARE = 0.1, 0.15


class Sweeper:
    """An image and its memberships on a lattice.

    Pixels are renewed in place, never two neighbours at once. Renewing all from the last sweep
    has the same fixed points, but takes longer to reach them, and makes RFCM oscillate.

    `strength` is RFCM's β times the number of neighbours, or None for FLICM. `first` holds the
    masked pixels' starting memberships. With `hurry`, memberships and centres overshoot, and the
    places that are slowest to settle are visited again; neither moves a fixed point.
    """

    def __init__(
        self, task: Task, strength: float | None, centres: Array, first: Array, hurry: bool
    ) -> None:
        self.shape, self.box = task.scene.shape, task.scene.bounds()
        scene = task.scene.cropped(self.box)
        reach = window_reach(task.settings.radius, scene.spacing)
        self.lattice = lattice = Lattice(scene.shape, reach, coloured=True)
        distances = np.linalg.norm(lattice.moves * scene.spacing, axis=1) / min(scene.spacing)
        if strength is None:
            self.weights = single(1 / (1 + distances))
        else:
            self.weights = single(np.full_like(distances, strength) / len(distances))
        self.m, self.is_flicm = np.float32(task.settings.m), strength is None

        starts = lattice.blocks(scene.mask)
        self.blocks = np.stack([starts, lattice.colour_of(starts)], axis=1)
        inside = np.broadcast_to(True, scene.shape) if scene.mask is None else scene.mask
        values = lattice.flatten(task.features.apply(scene.pixels, scene.mask))
        self.pixels = Rows(values, offsets=lattice.flatten(inside[None])[0])
        self.memberships = lattice.flatten(Layout(scene.shape, scene.mask).to_grid(first))
        self.penalties = bank(*self.memberships.shape)
        given: Any = (*self._given(centres, self.blocks), *self.pixels.banks(len(centres))[:3])
        kernels.first_penalties(*given)

        self.hurry, self.n_sweeps = hurry, 0
        self.restless, self.last_shift = _FIRST_RESTLESS, np.zeros_like(centres)

    def sweep(self, centres: Array, previous: Array, tol: float) -> Sums:
        """Renew every pixel's memberships under `centres`."""
        self.n_sweeps += 1
        if not self.hurry or self.n_sweeps <= _PLAIN_SWEEPS:
            return self._renew(centres, tol, np.inf, 0)[0]
        haste = _FADE ** max(self.n_sweeps - _HURRIED_SWEEPS, 0) if self.is_flicm else 1
        sums, share = self._renew(centres, tol, self.restless, haste * _OVERSHOOT)
        self.restless *= 0.5 if share < _RESTLESS_SHARE else 1.2
        is_steady = not sums.settled and (self.last_shift * sums.step()).sum() > 0
        self.last_shift = sums.shift + is_steady * haste * _MOMENTUM * self.last_shift
        return replace(sums, shift=self.last_shift)

    def on_grid(self, order: Array) -> Array:
        """Return the memberships on the whole image, with the classes in this order."""
        self.penalties = np.empty(0)  # Sweeping is over, and the maps need the room.
        total = np.maximum(self.memberships.sum(axis=0), np.finfo(np.float32).tiny)
        self.memberships /= total  # Overshooting leaves the sums a little off.
        grid = np.zeros((len(order), *self.shape), np.float32)
        for plane, k in zip(grid, order, strict=True):
            self.lattice.to_grid(self.memberships[k], plane[self.box])
        return grid

    def _renew(
        self, centres: Array, tol: float, restless: float, overshoot: float
    ) -> tuple[Sums, float]:
        """Return the sums, and the share of the blocks that were restless."""
        per_sum, lattice = kernels.BLOCKS_PER_SUM, self.lattice
        totals = np.empty((-(-len(self.blocks) // per_sum), centres.size + len(centres) + 1))
        limits = map(np.float32, (tol, restless, overshoot))
        rule = lattice.offsets, self.weights, lattice.farthest, *limits
        outcomes: list[tuple[bool, int]] = []

        def renew(first: int, last: int) -> None:
            for start, stop in slabs[first:last]:
                blocks = self.blocks[start * per_sum : stop * per_sum]
                revisits = np.empty(len(blocks) // 2, np.int64)
                scratch = *self.pixels.banks(len(centres)), revisits, bank(totals.shape[1], FOLDED)
                given: Any = (*self._given(centres, blocks), *rule, *scratch, totals[start:stop])
                outcomes.append(kernels.renew_blocks(*given))

        # Every other slab runs at once. The seams move, so that no slow place stays cut by one.
        half = -(-max(lattice.block_reach, _LEAST_SLAB_BLOCKS // 2) // per_sum)
        seams = range(half * (1 + self.n_sweeps % 2), len(totals) - half, 2 * half)
        work = 2 * half * CHUNK * len(centres) * (len(self.weights) + 16)
        for parity in range(2):
            slabs = list(pairwise((0, *seams, len(totals))))[parity::2]
            split_range(renew, len(slabs), _THREAD_WORK // work)
        settled, n_restless = zip(*outcomes, strict=True)
        return sums_of(totals, len(centres), all(settled)), sum(n_restless) / len(self.blocks)

    def _given(self, centres: Array, blocks: Array) -> tuple[Any, ...]:
        """Return the arguments with which both kernels begin."""
        image = self.pixels.values, self.pixels.offsets[None]
        state = self.memberships, self.penalties
        return *image, single(centres), self.m, self.is_flicm, blocks, *state
