"""The default method on a chunked scene. It decides from a sample, and then labels each block."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, cast

from fuzzyseg.arrays import Array
from fuzzyseg.auto.lookout import Lookout, Sighting
from fuzzyseg.auto.method import AutoProblem
from fuzzyseg.chunked.assignment import assign_lazily
from fuzzyseg.chunked.scene import Block, ChunkedScene
from fuzzyseg.chunked.tasks import collect
from fuzzyseg.methods.problem import Assignment


@dataclass(eq=False, kw_only=True)
class ChunkedAutoProblem(AutoProblem):
    def scan(self, lookout: Lookout) -> list[Sighting]:
        scene = cast(ChunkedScene, self.task.scene)
        return list(chain(*collect(scene.each_block(partial(_in_place, lookout.scan)))))

    def assign(self, centres: Array) -> Assignment:
        scene, decision = cast(ChunkedScene, self.task.scene), self.decide(centres)
        shading, axes = decision.restoration.shading, len(scene.shape)
        names = shading.maps(scene, (0,) * axes) if shading else ()
        apply = partial(_in_place, decision.apply)
        return assign_lazily(scene, apply, (decision.halo,) * axes, len(centres), names)


def _in_place(function: Any, block: Block) -> Any:
    return function(block.scene, block.origin)
