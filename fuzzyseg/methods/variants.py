"""The relatives of FCM that suit pixels. Memberships sum to 1; the rest comes as further maps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants.base import Variant, merged_classes, split
from fuzzyseg.engine.variants.elliptic import Elliptic
from fuzzyseg.engine.variants.intuitionistic import Intuitionistic
from fuzzyseg.engine.variants.robust import Gaussian, Noise, Possibilistic
from fuzzyseg.engine.variants.starts import SAMPLE
from fuzzyseg.errors import InputError
from fuzzyseg.image.layout import pixel_rows
from fuzzyseg.methods.problem import Assignment, Problem, Task

PerRow = dict[str, Callable[[], Array]]


class _VariantProblem(Problem):
    """Keeps what the variant learns about each class in `steps[learns]`, and so in the model."""

    variant: ClassVar[Any] = Variant()
    learns: ClassVar[str | None] = None

    @classmethod
    def of(cls, task: Task) -> Problem:
        return cls(task, *pixel_rows(task.scene, task.features), dict(task.steps))

    def fit(self) -> Solution:
        solution = self.variant.fit(self.rows, self.fit_options())
        centres, learned = split(self.rows, solution.centres)
        order = self.task.features.order(centres)
        if self.learns:
            self.steps[self.learns] = learned[order].tolist()
        sample = self.rows.sample(SAMPLE, np.random.default_rng(0))
        u = self.variant.memberships(sample, solution.centres[order], self.task.settings.m)
        if merged := merged_classes(u):
            self.notes.append(
                f"Classes {', '.join(str(k + 1) for k in merged)} fell onto each other, so their "
                "labels mean nothing; try fewer classes, a lower m or another method."
            )
        return replace(solution, centres=centres[order])

    @classmethod
    def fit_pooled(cls, pool: Problem, steps: list[dict[str, Any]]) -> Solution:
        return cls(pool.task, pool.rows, pool.layout, pool.steps, pool.notes).fit()

    def assign(self, centres: Array) -> Assignment:
        classes = np.hstack([centres, self._learned(*centres.shape)]) if self.learns else centres
        given, to_grid = (self.rows, classes, self.task.settings.m), self.layout.to_grid
        labels = self.variant.labels(*given)

        def on_grid(per_row: Callable[[], Array]) -> Callable[[], Array]:
            return lambda: to_grid(per_row())

        maps = {name: on_grid(part) for name, part in self.further_maps(classes, labels).items()}
        return Assignment(to_grid(labels), on_grid(lambda: self.variant.memberships(*given)), maps)

    def further_maps(self, classes: Array, labels: Array) -> PerRow:
        """Return the method's own maps, with a value per row."""
        return {}

    def _learned(self, n_classes: int, channels: int) -> Array:
        width = channels**2 if isinstance(self.variant, Elliptic) else 1
        try:
            return np.asarray_chkfinite(self.steps[str(self.learns)], float).reshape(
                n_classes, width
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the model has no usable {self.learns}; fit it again") from error


class _Pfcm(_VariantProblem):
    variant, learns = Possibilistic(), "widths"

    def further_maps(self, classes: Array, labels: Array) -> PerRow:
        return {"typicality": lambda: _own(self.variant.typicalities(self.rows, classes), labels)}


class _Pcm(_Pfcm):
    @property
    def variant(self) -> Possibilistic:  # type: ignore[override]
        return Possibilistic(a=0, eta=self.task.settings.m)


class _Noise(_VariantProblem):
    variant, learns = Noise(), "noise_costs"

    def further_maps(self, classes: Array, labels: Array) -> PerRow:
        m = self.task.settings.m
        return {"outliers": lambda: self.variant.outliers(self.rows, classes, m)[0]}


class _Kfcm(_VariantProblem):
    variant, learns = Gaussian(), "gammas"

    def fit(self) -> Solution:
        self.cost_scale = self.task.features.unit**-2  # This cost has no unit.
        return super().fit()


class _Ifcm(_VariantProblem):
    variant = Intuitionistic()

    def further_maps(self, classes: Array, labels: Array) -> PerRow:
        def hesitation() -> Array:
            top = self.rows.memberships(classes, self.task.settings.m).max(axis=0)
            return self.variant.hesitation(top)

        return {"hesitation": hesitation}


class _Gk(_VariantProblem):
    variant, learns = Elliptic(), "covariances"


def _own(by_class: Array, labels: Array) -> Array:
    """Pick each row's value for its own class."""
    return np.take_along_axis(by_class, labels[None] - 1, axis=0)[0]


pcm, pfcm, noise, kfcm, ifcm, gk = (kind.of for kind in (_Pcm, _Pfcm, _Noise, _Kfcm, _Ifcm, _Gk))
