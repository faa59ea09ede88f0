"""Superpixel FCM (after Lei et al. 2019): FCM on the means of regions, weighted by area."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import count_distinct
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.errors import InputError
from fuzzyseg.image.embedding import Derived
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.resample import shrink, working_shape
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.superpixels import find_superpixels
from fuzzyseg.image.upsample import Upsampled
from fuzzyseg.methods.problem import Assignment, Problem, Task

_FEWEST_REGIONS = 12
_EDGE_RADIUS = 2
# In a scan, fine structure is the subject and not clutter, so regions merge less than in a photo.
_SCAN_MERGING = 0.1
# Shadows change lightness more than hue, so it counts for less in finding the regions.
_LIGHTNESS = 0.5


def superpixel(task: Task) -> Problem:
    """Cluster regions. `alpha` scales how far they merge, and `radius` how soft their edges are."""
    scene, settings = task.scene, task.settings
    values = task.features.apply(scene.pixels, scene.mask)
    full = Scene(values, scene.mask, scene.spacing, seeds=scene.seeds)
    coarse = shrink(full, working_shape(full))
    alpha = task.steps.get("alpha", settings.alpha)
    if alpha == "auto":
        alpha = 1.0 if scene.white or isinstance(scene, Derived) else _SCAN_MERGING
    fewest = max(_FEWEST_REGIONS, 0 if settings.n_classes == "auto" else 2 * settings.n_classes)
    weights = np.ones((len(values), 1), np.float32)
    weights[0] = _LIGHTNESS if task.features.kind == "lab" else 1
    weighted = replace(coarse, pixels=(coarse.pixels.T * weights.T).T)
    region_of, regions = find_superpixels(weighted, _edges(weighted, scene), alpha, fewest)
    rows = Rows(regions.means / weights, regions.sizes)
    layout = Layout(coarse.shape, coarse.mask, region_of.astype(np.uint32))
    pixels_per_cell = values[0].size / coarse.pixels[0].size
    coarse, full = _edges(coarse, scene), _edges(full, scene)
    return _OnRegions(
        task, rows, layout, {"alpha": alpha}, cost_scale=pixels_per_cell, coarse=coarse, full=full
    )


def _edges(features: Scene, scene: Scene) -> Scene:
    """Return the channels of a scene's features that show its edges."""
    if isinstance(scene, Derived) and scene.sharp:
        return replace(features, pixels=features.pixels[scene.sharp.start : scene.sharp.stop])
    return features


@dataclass(eq=False, kw_only=True)
class _OnRegions(Problem):
    coarse: Scene
    full: Scene

    def fit(self) -> Solution:
        wanted = self.task.settings.n_classes
        if wanted != "auto" and (found := count_distinct(self.rows.values, wanted)) < wanted:
            raise InputError(
                f"the image has {found} distinct superpixel(s), too few for {wanted} classes; "
                "try a lower alpha, or --method fcm"
            )
        return super().fit()

    def assign(self, centres: Array) -> Assignment:
        settings = self.task.settings
        by_region = self.layout.to_grid(self.rows.memberships(centres, settings.m))
        radius = _EDGE_RADIUS * settings.radius
        soft = Upsampled.along_edges(by_region, self.coarse, self.full, radius)
        return Assignment(soft.labels(), soft.memberships)
