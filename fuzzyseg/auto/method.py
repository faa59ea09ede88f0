"""`method="auto"`, as a `Problem`."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.classes import Cloud
from fuzzyseg.auto.count import with_count
from fuzzyseg.auto.decision import Decision, choose_edges
from fuzzyseg.auto.lookout import Lookout, Sighting
from fuzzyseg.auto.partition import Partition
from fuzzyseg.auto.points import Points
from fuzzyseg.auto.restoration import Restoration, choose_restoration
from fuzzyseg.auto.thresholds import place_between, place_thresholds
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.errors import InputError
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.noise import Noise
from fuzzyseg.image.tiles import Tiles
from fuzzyseg.methods.problem import Assignment, Problem, Task

_POOLED_POINTS = 1 << 17
# Noise alone does not put a pixel this many sigmas from every centre.
_UNEXPLAINED = 7
# The backdrop has no spread, so it claims little of the way to the next class.
_BACKDROP_THRESHOLD = 0.2


def auto(task: Task) -> AutoProblem:
    """Restore the image, then cluster it, then reconsider the borders of its classes."""
    return AutoProblem.measure(task)


@dataclass(eq=False, kw_only=True)
class AutoProblem(Problem):
    """Its rows are a sample of the restored image. Only `scan` and `assign` read every pixel.

    A model's steps fix "channels", "classes_found" and "thresholds". The rest describes one image,
    and is measured again on each.
    """

    restoration: Restoration
    points: Points
    # A small image is its own sample, so it has been smoothed already.
    smoothed: list[Tiles]

    @classmethod
    def measure(cls, task: Task, also: Array | None = None) -> Self:
        """Sample the image, and also around some spots, and choose how to restore it."""
        scene = task.scene
        channels = tuple(j - 1 for j in _stored(task).get("channels", ()))
        chosen, raw, smooth = choose_restoration(
            scene, task.features, task.settings, also, channels
        )
        points = Points.pick(chosen, raw, smooth, every=also is not None)
        cloud = points.cloud
        steps = chosen.steps() | {"noise_left": cloud.noise_left, "fine_structure": cloud.is_busy}
        values = points.values if cloud.is_busy else cloud.values
        if chosen.backdrop is not None:  # Other images of a shared fit may lack one.
            values = np.insert(values, slice(None, None, 4), chosen.backdrop, axis=1)
        rows = Rows(chosen.widen(values))
        layout = Layout(scene.shape, scene.mask)
        is_whole = len(raw.origins) == 1 and math.prod(raw.shape) >= scene.n_included
        whole = [raw, smooth] if is_whole and chosen.backdrop is None else []
        return cls(task, rows, layout, steps, restoration=chosen, points=points, smoothed=whole)

    def fit(self) -> Solution:
        solution = self._fit_sample()
        if (found := self.steps["classes_found"]) < len(solution.centres):
            limit = _UNEXPLAINED * float(self.restoration.noise.at(np.array(np.inf)))
            length = self.task.scene.shape[0]
            lookout = Lookout(self.task.features, solution.centres[:found], limit, length)
            if sightings := self.scan(lookout):
                vars(self).update(vars(self.measure(self.task, lookout.spots(sightings))))
                solution = self._fit_sample()
        _note_empty_classes(self, len(solution.centres))
        return solution

    @classmethod
    def fit_pooled(cls, pool: Problem, steps: list[dict[str, Any]]) -> Solution:
        values = pool.rows.draw(_POOLED_POINTS, np.random.default_rng(0)).values
        shown = {j - 1 for one in steps for j in one["channels"]}
        channels = [j for j in sorted(shown) if np.ptp(values[j]) > 0] or [0]
        sigma, left, busy = (
            float(np.median([one[name] for one in steps]))
            for name in ("noise", "noise_left", "fine_structure")
        )
        noise = Noise(sigma * pool.task.features.scale[channels[0]])
        backdrop = None
        if all(one["backdrop"] for one in steps):
            backdrop = float(values.min())
            values = values.compress(values[0] > backdrop + 1e-3 * np.ptp(values), axis=1)
        cloud = Cloud(values[channels], noise, left, busy > 0.5, backdrop=backdrop)
        solution = _fit_classes(pool, cloud, cloud.values, channels, values.mean(1, dtype=float))
        _note_empty_classes(pool, len(solution.centres))
        return solution

    def decide(self, centres: Array) -> Decision:
        """Return how these centres, fitted here or elsewhere, are applied to this image."""
        steps = self.steps
        steps |= _stored(self.task)
        used = centres[: steps["classes_found"], list(self.restoration.channels)]
        partition = Partition(used, steps["thresholds"], len(centres))
        is_plain = self.points.cloud.is_plain(used)
        edges = choose_edges(self.restoration, partition, self.points, is_plain)
        steps |= {"rims_mended": edges.mends_rims, "votes": edges.passes}
        return Decision(self.restoration, partition, edges, self.task.settings.m)

    def scan(self, lookout: Lookout) -> list[Sighting]:
        return lookout.scan(self.task.scene, (0,) * len(self.task.scene.shape))

    def assign(self, centres: Array) -> Assignment:
        scene, smoothed, self.smoothed = self.task.scene, self.smoothed, []
        return self.decide(centres).apply(scene, (0,) * len(scene.shape), smoothed)

    def _fit_sample(self) -> Solution:
        chosen, points = self.restoration, self.points
        channels, means = list(chosen.channels), np.array(chosen.means)
        return _fit_classes(self, points.cloud, points.values, channels, means)


def _stored(task: Task) -> dict[str, Any]:
    """Return the steps that a model fixes, or none if there is no model."""
    if not task.steps:
        return {}
    channels, found, thresholds = map(task.steps.get, ("channels", "classes_found", "thresholds"))
    try:
        is_sound = (
            set(channels) <= set(range(1, len(task.scene.pixels) + 1))  # type: ignore[arg-type]
            and isinstance(found, int)
            and found > 0
            and (thresholds is None or [0 < t < 1 for t in thresholds] == [True] * (found - 1))
        )
    except TypeError:
        is_sound = False
    if not is_sound:
        raise InputError("the model's steps are not those of the method auto; fit it again")
    return {"channels": channels, "classes_found": found, "thresholds": thresholds}


def _fit_classes(
    problem: Problem, cloud: Cloud, every_value: Array, channels: list[int], means: Array
) -> Solution:
    """Fit centres to the cloud and thresholds to every value, and record them in the steps."""
    task = problem.task
    if task.settings.n_classes == "auto":
        task, record = with_count(task, cloud)
        problem.steps |= record
    options = replace(problem, task=task).fit_options()
    total = options.n_classes
    options = replace(options, n_classes=total - (cloud.backdrop is not None))
    if not isinstance(options.init, str):
        options = replace(options, init=options.init[:, channels])
    solution = cloud.fit(options)
    if not cloud.explains(solution.centres, options.n_classes):
        # Here mixed pixels are the image's substance, and not the seams between its regions.
        solution = replace(cloud, values=every_value).fit(options)
    centres = np.tile(means, (len(solution.centres), 1))
    centres[:, channels] = solution.centres
    centres = problem.in_order(replace(solution, centres=centres)).centres
    thresholds, line = None, centres[:, channels[0]]
    if len(channels) == 1 and (np.diff(line) > 0).all():
        thresholds = [0.5] * (len(line) - 1)
        if thresholds and not cloud.is_plain(line[:, None]):
            line[:], placed = place_thresholds(every_value[0], line.copy())
            thresholds = ((placed - line[:-1]) / np.diff(line)).round(4).clip(0.01, 0.99).tolist()
    elif len(channels) > 1 and not cloud.is_plain(centres[:, channels]):
        thresholds = place_between(every_value, centres[:, channels])
    if cloud.backdrop is not None:
        centres = np.insert(centres, 0, cloud.backdrop, axis=0)
        thresholds = None if thresholds is None else [_BACKDROP_THRESHOLD, *thresholds]
    problem.steps |= {
        "channels": [j + 1 for j in channels],
        "classes_found": len(centres),
        "thresholds": thresholds,
    }
    spare = ((0, total - len(centres)), (0, 0))
    return replace(solution, centres=np.pad(centres, spare, mode="edge"))


def _note_empty_classes(problem: Problem, total: int) -> None:
    found = problem.steps["classes_found"]
    if found < total:
        stand = "1 class stands" if found == 1 else f"{found} classes stand"
        empty = f"class {total} is" if found + 1 == total else f"classes {found + 1} to {total} are"
        problem.notes.append(f"Only {stand} out from the noise, so {empty} empty.")
