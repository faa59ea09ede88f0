"""The default method on the card.

It decides from a sample, on the CPU. `Decision.apply` then runs its usual chain of steps, each of
which is replaced here by one that keeps the values on the card.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numba import cuda

from fuzzyseg.arrays import Array
from fuzzyseg.auto.decision import Decision
from fuzzyseg.auto.edges import EdgeRule
from fuzzyseg.auto.lookout import Lookout, Sighting
from fuzzyseg.auto.method import AutoProblem
from fuzzyseg.auto.partition import Partition
from fuzzyseg.auto.restoration import Restoration
from fuzzyseg.auto.shading import Shading
from fuzzyseg.cuda import stencils
from fuzzyseg.cuda.card import launch
from fuzzyseg.cuda.images import features_of, mask_on_card, pixels_on_card
from fuzzyseg.cuda.intake import fetched
from fuzzyseg.engine.rows import label_type
from fuzzyseg.image import denoise
from fuzzyseg.image.remote import recast
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.tiles import Tiles
from fuzzyseg.methods.problem import Assignment


@dataclass(eq=False, kw_only=True)
class CardAutoProblem(AutoProblem):
    def decide(self, centres: Array) -> Decision:
        decision = super().decide(centres)
        restoration = recast(_Restoration, decision.restoration)
        if restoration.shading:
            restoration = replace(restoration, shading=recast(_Shading, restoration.shading))
        partition, edges = recast(_Partition, decision.partition), recast(_EdgeRule, decision.edges)
        return replace(decision, restoration=restoration, partition=partition, edges=edges)

    def assign(self, centres: Array) -> Assignment:
        self.smoothed = []  # A small image was its own sample, and smoothed on the CPU.
        return super().assign(centres)

    def scan(self, lookout: Lookout) -> list[Sighting]:
        scene = self.task.scene
        return lookout.scan(fetched(scene), (0,) * len(scene.shape))


class _Restoration(Restoration):
    def block(self, scene: Scene, origin: tuple[int, ...]) -> Tiles:
        pixels = pixels_on_card(scene)
        corner, spacing = np.array([(0, *origin)[-3:]]), (np.inf, *scene.spacing)[-3:]
        if self.impulses:
            every = _select(pixels, range(len(scene.pixels)), scene.mask)
            pixels = self._repaired(Tiles(every, corner, spacing))
        values = _select(features_of(pixels, self.features), self.channels, scene.mask)
        return Tiles(values, corner, spacing)

    def smoothed(self, tiles: Tiles) -> Tiles:
        values = tiles.values
        for level in range(self.levels):
            guide = values
            for window, line in denoise.level_filters(tiles.spacing, self.tolerated, level):
                given = map(cuda.to_device, (window.steps, window.weights, line))
                out = cuda.device_array(values.shape, np.float32)
                launch(stencils.guided_mean, _count(values), values, guide, *given, out)
                guide = out
            values = guide
        return tiles.with_values(values) if self.levels else tiles

    def _repaired(self, tiles: Tiles) -> Any:
        needed, passes = denoise.impulse_rule(self.impulses)
        axes = np.eye(3, dtype=int)[tiles.axes_by_spacing()[:2]]
        ring = cuda.to_device(np.array(list(product((-1, 0, 1), repeat=2))) @ axes)
        values, tolerances = tiles.values, cuda.to_device(np.array(self.tolerances, np.float32))
        for _ in range(passes):
            out = cuda.device_array(values.shape, np.float32)
            launch(stencils.repair, _count(values), values, ring, tolerances, needed, out)
            values = out
        return values


class _Shading(Shading):
    def remove(self, blocks: list[Tiles]) -> None:
        for j, (field, black) in enumerate(zip(self.fields, self.blacks, strict=True)):
            if field is None:
                continue
            shade = np.ascontiguousarray(field.on_grid(blocks[0].origins[0], blocks[0].shape))
            sent, is_gain, level = cuda.to_device(shade), field.kind == "gain", np.float32(black)
            for block in blocks:
                launch(stencils.remove_field, shade.size, block.values, j, sent, is_gain, level)

    def corrected(self, scene: Scene, origin: tuple[int, ...]) -> Array:
        return recast(Shading, self).corrected(fetched(scene), origin)


class _Partition(Partition):
    def nearest(self, values: Array) -> Array:
        out = cuda.device_array(values.shape[1], label_type(self.total))
        classes = (
            cuda.to_device(np.ascontiguousarray(a)) for a in (self.centres, self.handicaps())
        )
        launch(stencils.write_nearest, out.size, values, *classes, out)
        return np.asarray(out.copy_to_host())


class _EdgeRule(EdgeRule):
    def apply(self, labels: Array, raw: Tiles, smooth: Tiles) -> Array:
        if not self.reach:
            return labels
        final: Any = super().apply(cuda.to_device(labels), raw, smooth)
        return np.asarray(final.copy_to_host())

    def mended(self, labels: Array, smooth: Tiles) -> Any:
        out, centres = cuda.device_array(labels.shape, labels.dtype), cuda.to_device(self.centres)
        launch(stencils.mend_rims, out.size, smooth.values, labels, centres, out)
        return out

    def voted(self, labels: Array, raw: Tiles) -> Any:
        *voters, pull, ceiling = self.votes(raw.spacing)
        arrays = list(map(cuda.to_device, (self.centres, self.handicaps, self.variances, *voters)))
        for _ in range(self.passes):
            out = cuda.device_array(labels.shape, labels.dtype)
            launch(stencils.vote, out.size, raw.values, labels, *arrays, pull, ceiling, out)
            labels = out
        return labels


def _count(values: Any) -> int:
    return int(values.size // values.shape[0])


def _select(values: Any, channels: Any, mask: Array | None) -> Any:
    out = cuda.device_array((len(channels), *values.shape[1:]), np.float32)
    chosen = cuda.to_device(np.array(channels))
    launch(stencils.select, _count(out), values, chosen, *mask_on_card(mask), out)
    return out
