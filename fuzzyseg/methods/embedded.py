"""Run any method on texture, deep features or position, as the channels of a derived image."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fuzzyseg.arrays import Array
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.errors import InputError
from fuzzyseg.image.deep import describe_patches
from fuzzyseg.image.embedding import Derived, Described, Embedding, places_of
from fuzzyseg.image.features import Features
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.resample import cells_of, resize, shrink, values_at, working_shape
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.texture import describe_texture
from fuzzyseg.image.upsample import Upsampled
from fuzzyseg.methods import apply_method
from fuzzyseg.methods.appearance import Appearance, Points
from fuzzyseg.methods.problem import Assignment, Problem, Task
from fuzzyseg.settings import Settings

# What method="auto" means for each kind. Position alone leaves the noise in, so it gets FCM-S.
_AUTO_METHODS = {"texture": "fcm", "deep": "superpixel"}
_APPEARANCE_SAMPLE = 1 << 14
_DEEP_EDGE_RADIUS = 6
# Deep features hold an object together, so its regions may merge further than by colour.
_DEEP_MERGING = 2.0


def embedded(task: Task) -> EmbeddedProblem:
    """Describe the scene, fit the embedding unless a model brought one, and apply the method."""
    scene, settings = task.scene, task.settings
    if settings.bias is True or not isinstance(settings.init, str):
        option = "bias=True" if settings.bias is True else "centres given as init"
        raise InputError(f"texture, deep features and position do not work with {option}; omit it")
    points = scene.sample_points()
    descriptors, noise, shape = _describe(scene, settings, points)
    pixels, sample = values_at(scene.pixels, points), _sample_at(points, descriptors, noise, scene)
    task, embedding, reduced = _reduce(task, pixels, sample, descriptors)

    values = task.features.apply(scene.pixels, scene.mask)
    full = Scene(values, scene.mask, scene.spacing, seeds=scene.seeds)
    coarse = shrink(full, shape)
    reduced = np.array([resize(plane, shape) for plane in reduced])
    channels = embedding.join(reduced, coarse.pixels, places_of(shape, coarse.spacing))
    sharp = range(len(reduced), len(reduced) + len(values) * bool(embedding.colour))
    derived = Derived(channels, coarse.mask, coarse.spacing, seeds=coarse.seeds, sharp=sharp)
    inner = apply_method(_inner_task(task, derived))
    return EmbeddedProblem(
        task,
        inner.rows,
        inner.layout,
        _steps(settings, inner),
        inner.notes,
        inner.cost_scale * values[0].size / channels[0].size,
        inner=inner,
        seen=(pixels, sample),
        grids=(coarse, full),
    )


def pooled(task: Task, samples: list[tuple[Array, ...]], weights: Array) -> EmbeddedProblem:
    """Return the problem of many images' samples. The scene is their pixels, in one line."""
    pixels = task.scene.pixels[:, 0]
    sample = Described(*map(np.hstack, zip(*samples, strict=True)))
    task, embedding, reduced = _reduce(task, pixels, sample, sample.descriptors)
    rows = Rows(embedding.join(reduced, task.features.apply(pixels), sample.places), weights)
    line = Scene(rows.values[:, None])
    inner = Problem(_inner_task(task, line), rows, Layout(line.shape))
    return EmbeddedProblem(
        task, rows, inner.layout, inner=inner, seen=(pixels, sample), grids=(line, line)
    )


@dataclass(eq=False, kw_only=True)
class EmbeddedProblem(Problem):
    """A method's problem on the derived image, with its results brought back to the scene.

    `seen` is a sample of the scene's pixels with their descriptions. `grids` are the scene's plain
    features on the derived image's grid and on its own.
    """

    inner: Problem
    seen: tuple[Array, Described] = field(repr=False)
    grids: tuple[Scene, Scene] = field(repr=False)

    def fit(self) -> Solution:
        self._sort_by_appearance()
        return self._finished(self.inner.fit())

    def fit_as(self, kind: type[Problem], steps: list[dict[str, Any]]) -> Solution:
        """Fit pooled samples as a method of this kind does; see `Problem.fit_pooled`."""
        self._sort_by_appearance()
        return self._finished(kind.fit_pooled(self.inner, steps))

    def shuffled_sample(self) -> tuple[Rows, Described]:
        """Return what a shared fit needs: plain features and descriptions, in random order."""
        pixels, described = self.seen
        order = np.random.default_rng(0).permutation(pixels.shape[1])
        rows = Rows(self.task.features.apply(pixels[:, order]))
        return rows, Described(*(part[:, order] for part in described))

    def assign(self, centres: Array) -> Assignment:
        found, (coarse, full) = self.inner.assign(centres), self.grids
        self.steps |= self.inner.steps
        if not (self.task.features.embedding and self.task.features.embedding.axes):
            return found
        if self.task.settings.features == "deep":
            # Superpixels already follow the edges, to within a cell.
            radius = 1 if self.inner.task.settings.method == "superpixel" else _DEEP_EDGE_RADIUS
            soft = Upsampled.along_edges(found.memberships(), coarse, full, radius)
        else:  # A texture's edges lie inside it, so they are no guide.
            soft = Upsampled.linear(found.memberships(), full)
        maps = {name: lambda name=name: _enlarged(found.maps[name](), full) for name in found.maps}
        return Assignment(soft.labels(), soft.memberships, maps)

    @cached_property
    def _appearance(self) -> Appearance:
        return Appearance.at(self, self.task.scene.sample_points(_APPEARANCE_SAMPLE))

    def _sort_by_appearance(self) -> None:
        """Let the method sort its classes itself, since it may keep more than their centres."""
        given = self.inner.task.features
        features = _Sorting(given.kind, given.offset, given.scale, outer=self)
        self.inner.task = replace(self.inner.task, features=features)

    def _finished(self, solution: Solution) -> Solution:
        self.steps = _steps(self.task.settings, self.inner)
        self.class_means = self._appearance.class_means(solution.centres)
        return solution


@dataclass(frozen=True, kw_only=True)
class _Sorting(Features):
    """The derived image's features, which are sorted by how the scene looks."""

    outer: EmbeddedProblem

    def order(self, centres: Array) -> Array:
        plain = self.outer.task.features
        return plain.order(plain.apply(self.outer._appearance.class_means(centres).T).T)


def _describe(
    scene: Scene, settings: Settings, points: Points
) -> tuple[Array, Array, tuple[int, ...]]:
    """Return (d, *grid) descriptors, their noise at the points, and the derived image's shape."""
    if settings.features == "texture":
        descriptors, noise = describe_texture(scene, points)
        return descriptors, noise, descriptors.shape[1:]
    unknown = np.empty((0, len(points[0])))
    if settings.features == "deep":
        return describe_patches(scene, settings.deep_model), unknown, working_shape(scene)
    return np.empty((0,) + (1,) * len(scene.shape)), unknown, scene.shape


def _sample_at(points: Points, descriptors: Array, noise: Array, scene: Scene) -> Described:
    cells = cells_of(points, scene.shape, descriptors.shape[1:])
    lines = zip(places_of(scene.shape, scene.spacing), points, strict=True)
    places = np.array([line.ravel()[index] for line, index in lines])
    return Described(values_at(descriptors, cells), noise, places)


def _reduce(
    task: Task, pixels: Array, sample: Described, descriptors: Array
) -> tuple[Task, Embedding, Array]:
    """Apply the task's embedding to the descriptors, fitting it to the sample if there is none."""
    settings, embedding, n_axes = task.settings, task.features.embedding, len(sample.places)
    if embedding and (
        len(embedding.mean) != len(descriptors) or len(embedding.position) not in (0, n_axes)
    ):
        raise InputError(
            f"the model's features do not suit a {n_axes}-D image; fit a model on such images"
        )
    # The matrices are small: on a busy machine, BLAS threads would take far longer than the work.
    with threadpool_limits(1, "blas"):
        if embedding is None:
            plain = task.features.apply(pixels)
            embedding = Embedding.fit(settings.features, settings.position, plain, sample)
        reduced = embedding.reduce(descriptors)
    return replace(task, features=replace(task.features, embedding=embedding)), embedding, reduced


def _inner_task(task: Task, derived: Scene) -> Task:
    settings, width = task.settings, len(derived.pixels)
    method = task.steps.get("method", settings.method)
    if method == "auto":
        method = _AUTO_METHODS.get(settings.features, "fcm_s")
    if (settings.features, method, settings.alpha) == ("deep", "superpixel", "auto"):
        settings = replace(settings, alpha=_DEEP_MERGING)
    settings = replace(settings, method=method, features="raw", position=0, bias=False)
    return Task(derived, Features("raw", (0.0,) * width, (1.0,) * width), settings, task.steps)


def _steps(settings: Settings, inner: Problem) -> dict[str, Any]:
    named = {"features": settings.features} if settings.features in _AUTO_METHODS else {}
    return {**named, "method": inner.task.settings.method, **inner.steps}


def _enlarged(maps: Array, full: Scene) -> Array:
    """Interpolate a method's own map, or stack of maps, to the scene's grid."""
    lead = maps.shape[: -len(full.shape)]
    planes = [resize(maps[index], full.shape) for index in np.ndindex(lead)]
    enlarged = np.reshape(planes, (*lead, *full.shape))
    return enlarged if full.mask is None else enlarged * full.mask
