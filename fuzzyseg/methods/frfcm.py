"""FRFCM (Lei et al. 2018): reconstruction, histogram FCM, then a median of the memberships."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import count_distinct
from fuzzyseg.engine.solver import Solution
from fuzzyseg.errors import InputError
from fuzzyseg.image.layout import Layout, pixel_rows
from fuzzyseg.image.median import median_filter
from fuzzyseg.image.memberships import top_class
from fuzzyseg.image.neighbours import window_reach
from fuzzyseg.image.reconstruction import open_then_close
from fuzzyseg.methods.problem import Assignment, Problem, Task


def frfcm(task: Task) -> Problem:
    """FCM on the image after an opening and a closing by reconstruction."""
    scene, features = task.scene, task.features
    reach = window_reach(task.settings.radius, scene.spacing)
    if len(scene.pixels) == 1 and scene.pixels.itemsize <= 2:
        # Reconstruction only picks among the image's values, so the histogram stays short.
        simplified = open_then_close(scene.pixels, scene.mask, reach).astype(scene.pixels.dtype)
        return _MedianProblem(task, *pixel_rows(replace(scene, pixels=simplified), features))
    layout = Layout(scene.shape, scene.mask)
    simplified = open_then_close(features.apply(scene.pixels, scene.mask), scene.mask, reach)
    return _MedianProblem(task, layout.rows(simplified), layout)


class _MedianProblem(Problem):
    def fit(self) -> Solution:
        n_classes = self.fit_options().n_classes
        if (found := count_distinct(self.rows.values, n_classes)) < n_classes:
            raise InputError(
                f"frfcm erases structures thinner than its window, which leaves {found} distinct "
                f"value(s), too few for {n_classes} classes; use another method"
            )
        return super().fit()

    def assign(self, centres: Array) -> Assignment:
        scene, settings = self.task.scene, self.task.settings
        plain = self.layout.to_grid(self.rows.memberships(centres, settings.m))
        medians = median_filter(plain, scene.mask, window_reach(settings.radius, scene.spacing))
        total = medians.sum(axis=0)
        # Where no class holds half of a window, every median can be 0.
        undecided = total == 0
        np.copyto(medians, plain, where=undecided)
        medians /= np.add(total, undecided, out=total)
        return Assignment(top_class(medians), lambda: medians)
