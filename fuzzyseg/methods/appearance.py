"""What classes look like, where their centres cannot be turned back into pixel values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.rows import Rows
from fuzzyseg.image.resample import cells_of, values_at
from fuzzyseg.methods.problem import Problem

Points = tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Appearance:
    """Some pixels, (channels, n) in the image's units, and the rows that stand for them."""

    pixels: Array
    rows: Rows

    @classmethod
    def at(cls, problem: Problem, points: Points) -> Appearance:
        """Take the included pixels at `points` of the problem's scene."""
        scene, layout = problem.task.scene, problem.layout
        index = np.ravel_multi_index(cells_of(points, scene.shape, layout.shape), layout.shape)
        if layout.mask is not None:
            inside = np.flatnonzero(layout.mask)
            index = np.searchsorted(inside[:-1], index)
        if layout.codes is not None:
            index = layout.codes[index]
        if layout.row_of_code is not None:
            index = layout.row_of_code[index]
        rows = problem.rows.take(index)
        return cls(values_at(scene.pixels, points), Rows(rows.values, offsets=rows.offsets))

    def class_means(self, centres: Array, owners: Array | None = None) -> Array:
        """Return each class's mean pixel, (c, channels). `owners` is the class of each centre.

        A centre that no pixel is nearest to stands for the pixel that is nearest to it.
        """
        owners = np.arange(len(centres)) if owners is None else owners
        nearest, pixels = self.rows.labels(centres) - 1, self.pixels
        weights = self.rows.each_weight()
        for k in np.flatnonzero(np.bincount(nearest, minlength=len(centres)) == 0):
            closest = np.square(self.rows.values.T - centres[k]).sum(axis=1).argmin()
            pixels = np.column_stack([pixels, pixels[:, closest]])
            nearest, weights = np.append(nearest, k), np.append(weights, 1e-9)
        classes = owners[nearest]
        sums = np.array([np.bincount(classes, weights * channel) for channel in pixels])
        mass = np.bincount(classes, weights)
        return np.asarray(sums / np.where(mass > 0, mass, 1)).T
