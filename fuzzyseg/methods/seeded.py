"""Semi-supervised FCM from painted strokes, on the rows of any method."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows, label_type
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.starts import split_widest
from fuzzyseg.engine.variants.guided import Guide, fit_guided
from fuzzyseg.engine.variants.starts import centre_gaps
from fuzzyseg.errors import InputError
from fuzzyseg.image.features import Features
from fuzzyseg.image.layout import look_up
from fuzzyseg.image.neighbours import window_reach
from fuzzyseg.image.resample import values_at
from fuzzyseg.image.scene import Scene, spread_indices
from fuzzyseg.methods import prepare_unseeded
from fuzzyseg.methods.appearance import Appearance, Points
from fuzzyseg.methods.plain import strength_for
from fuzzyseg.methods.problem import Assignment, Problem, Task
from fuzzyseg.settings import Settings

# The other methods give each class a shape or a size, which strokes do not fit.
_METHODS = (
    "auto",
    "fcm",
    "fcm_s",
    "fcm_s1",
    "fcm_s2",
    "enfcm",
    "flicm",
    "frfcm",
    "rfcm",
    "superpixel",
)
_PAINTED_SAMPLE, _FREE_SAMPLE = 4096, 4096
# The strokes weigh this many times the rest of the image.
_STRENGTH = 4.0
# A class gets more centres while its strokes' mean membership is below this, and rises by that.
_SURE, _WORTHWHILE = 0.9, 0.03
_CENTRE_COUNTS = (2, 4, 8)
# Neighbours are blended in until the closest classes lie this many times the noise apart.
_SAFE_GAP = 10
_ONE_SIGMA = 0.683


def seeded(task: Task) -> SeededProblem:
    """A class has one or more centres, and D_ik is the cost of the nearest of them."""
    settings = task.settings
    if settings.method not in _METHODS:
        raise InputError(f"seeds do not work with {settings.method}; use {', '.join(_METHODS)}")
    if not isinstance(settings.init, str):
        raise InputError("seeds set the first centres themselves; omit init")
    method = task.steps.get("method", settings.method)
    if method == "auto":
        method = "fcm" if settings.features in ("texture", "deep") else "fcm_s"
        if method == "fcm_s" and settings.alpha == "auto":
            settings = replace(settings, alpha=_strength_shown(task))
    if settings.n_classes == "auto" and task.scene.seeds is not None:
        settings = replace(settings, n_classes=max(2, int(task.scene.seeds.max())))
    inner = prepare_unseeded(replace(task, settings=replace(settings, method=method)))
    steps = {**task.steps, **inner.steps, "method": method}
    task = replace(task, features=inner.task.features)
    return SeededProblem(
        task,
        inner.rows,
        inner.layout,
        steps,
        inner.notes,
        inner.cost_scale,
        maps=inner.maps,
        inner=inner,
    )


@dataclass(eq=False, kw_only=True)
class SeededProblem(Problem):
    """`steps["owners"]` holds the label of each centre's class."""

    inner: Problem

    def fit(self, others: Iterable[Problem] = ()) -> Solution:
        """Fit the strokes, with those on `others`: more frames, with the same features."""
        settings = self.task.settings
        numbers, painted, anywhere = zip(*map(_samples, chain([self], others)), strict=True)
        labels, strokes, free = np.concatenate(numbers), _joined(painted), _joined(anywhere)
        classes = self._classes(np.unique(labels))
        by_class = [strokes.rows.take(np.flatnonzero(labels == label)) for label in classes]
        counts = _centre_counts(by_class, float(free.rows.values.var(axis=1).sum()))
        options = FitOptions(
            len(classes), settings.m, tol=settings.tol, max_iter=settings.max_iter, rng=settings.rng
        )
        guides = list(map(Guide, by_class, counts))
        solution, index = fit_guided(free.rows, guides, options, _STRENGTH)
        owners = classes[index]
        # Little weight, so that a class too small for the sample still has a mean.
        weights = np.repeat([1.0, 1e-4], [len(free.rows), len(strokes.rows)])
        seen = _joined([free, strokes])
        seen = replace(seen, rows=replace(seen.rows, weights=weights))
        self.class_means = seen.class_means(solution.centres, owners - 1)
        self.steps["owners"] = owners.tolist()
        pixels_per_row = self.rows.each_weight().sum() if self.rows.weights.size else len(self.rows)
        return replace(solution, objective=solution.objective * pixels_per_row / len(free.rows))

    def assign(self, centres: Array) -> Assignment:
        if "owners" not in self.steps:  # A model from no strokes: these only overrule its labels.
            self.inner = prepare_unseeded(self.task)
            self.steps, self.maps = self.inner.steps, self.inner.maps
        owners, scene = self.steps.get("owners", [*range(1, len(centres) + 1)]), self.task.scene
        n_classes, found = max(owners), self.inner.assign(centres)
        table = np.array([[0, *owners]], label_type(n_classes))
        labels = look_up(table, found.labels.ravel()).reshape(scene.shape)
        where, paint = _strokes(scene)
        _check_numbers(paint, n_classes)
        labels.flat[where] = paint

        def memberships() -> Array:
            maps = _by_class(found.memberships(), owners)
            flat = maps.reshape(n_classes, -1)
            flat[:, where] = 0
            flat[paint - 1, where] = 1
            return maps

        return Assignment(labels, memberships, found.maps)

    def _classes(self, painted: Array) -> Array:
        """Return the labels of the classes to fit, and say what becomes of unpainted ones."""
        wanted = self.task.settings.n_classes
        if not painted.size:
            raise InputError("the seeds mark no included pixel; paint inside the mask, from 1 up")
        if wanted == "auto" and len(painted) == 1:
            raise InputError(
                f"the seeds mark only class {painted[0]}; paint another, or give the number of "
                "classes to find the rest from the data"
            )
        count = int(painted[-1]) if wanted == "auto" else wanted
        _check_numbers(painted, count)
        if missing := sorted(set(range(1, count + 1)).difference(painted.tolist())):
            fate = "left empty" if wanted == "auto" else "found from the data"
            names = ", ".join(map(str, missing[:8])) + ", ..." * (len(missing) > 8)
            self.notes.append(f"No stroke marks class {names}: {fate}.")
        return painted.astype(np.intp) if wanted == "auto" else np.arange(1, count + 1)


def _strokes(scene: Scene) -> tuple[Array, Array]:
    """Return the flat indices of the included pixels that are painted, and their labels."""
    if scene.seeds is None:
        return np.empty(0, np.intp), np.empty(0, np.uint8)
    where = np.flatnonzero(
        scene.seeds > 0 if scene.mask is None else (scene.seeds > 0) & scene.mask
    )
    return where, scene.seeds.flat[where]


def _strength_shown(task: Task) -> float | Literal["auto"]:
    """Return FCM-S's alpha, from the noise under the strokes and the gap of the closest classes."""
    scene, (points, labels) = task.scene, _sampled_strokes(task.scene)
    if len(classes := np.unique(labels)) < 2:
        return "auto"
    beside = (*points[:-1], np.abs(points[-1] - 1) % scene.shape[-1])
    if scene.mask is not None:
        beside = tuple(np.where(scene.mask[beside], beside, points))
    values, next_values = (
        task.features.apply(values_at(scene.pixels, p)) for p in (points, beside)
    )
    steps = np.quantile(np.abs(values - next_values), _ONE_SIGMA, axis=1, method="nearest")
    noise = math.sqrt(np.square(steps).mean() / 2)
    gap = centre_gaps(np.array([values[:, labels == k].mean(axis=1) for k in classes])).min()
    return strength_for(gap, _SAFE_GAP * noise, window_reach(task.settings.radius, scene.spacing))


def _sampled_strokes(scene: Scene) -> tuple[Points, Array]:
    """Return some points of each class's strokes, and their labels."""
    where, labels = _strokes(scene)
    if len(where) > _PAINTED_SAMPLE:
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        kept = np.concatenate([one[spread_indices(len(one), _PAINTED_SAMPLE)] for one in groups])
        where, labels = where[kept], labels[kept]
    return np.unravel_index(where, scene.shape), labels


def _samples(problem: Problem) -> tuple[Array, Appearance, Appearance]:
    """Return a sample of each class's strokes, after its labels, and a sample from all over."""
    points, labels = _sampled_strokes(problem.task.scene)
    anywhere = problem.task.scene.sample_points(_FREE_SAMPLE)
    return labels, Appearance.at(problem, points), Appearance.at(problem, anywhere)


def _joined(parts: Iterable[Appearance]) -> Appearance:
    pixels, values, offsets = (
        np.concatenate(arrays, axis=-1)
        for arrays in zip(*((p.pixels, p.rows.values, p.rows.offsets) for p in parts), strict=True)
    )
    return Appearance(pixels, Rows(values, offsets=offsets))


def _check_numbers(labels: Array, n_classes: int) -> None:
    if labels.size and (highest := labels.max()) > n_classes:
        raise InputError(
            f"the seeds mark class {highest}, but there are {n_classes} classes; "
            f"number the strokes from 1, or fit with -c {highest}"
        )


def _centre_counts(by_class: list[Rows], image_variance: float) -> list[int]:
    """Give a class more centres while that makes its strokes more surely its own."""
    centres = {k: rows.values.mean(axis=1)[None] for k, rows in enumerate(by_class) if len(rows)}

    def least_cost(k: int, candidates: Array) -> Array:
        gaps = by_class[k].values - candidates[:, :, None]
        return np.asarray(np.einsum("kji,kji->ki", gaps, gaps).min(axis=0))

    for k in centres:
        others = [centre for other, centre in centres.items() if other != k]
        rival = least_cost(k, np.concatenate(others)) if others else image_variance
        rival = rival + float(np.finfo(np.float32).tiny)
        sureness = np.mean(rival / (rival + least_cost(k, centres[k])))
        for count in _CENTRE_COUNTS:
            if sureness >= _SURE:
                break
            more = split_widest(by_class[k], count)
            better = np.mean(rival / (rival + least_cost(k, more)))
            if better > sureness + _WORTHWHILE * (count / len(centres[k])) / 2:
                centres[k], sureness = more, better
    return [len(centres[k]) if k in centres else 1 for k in range(len(by_class))]


def _by_class(by_centre: Array, owners: list[int]) -> Array:
    """Return the memberships of the classes: those of their best centres, scaled to sum to 1."""
    if owners == list(range(1, len(owners) + 1)):
        return np.ascontiguousarray(by_centre)
    maps = np.zeros((max(owners), *by_centre.shape[1:]), np.float32)
    total = np.zeros(maps.shape[1:], np.float32)
    for plane, label in zip(by_centre, owners, strict=True):
        np.maximum(maps[label - 1], plane, out=maps[label - 1])
    for label in set(owners):
        total += maps[label - 1]
    total[total == 0] = 1
    for label in set(owners):
        maps[label - 1] /= total
    return maps


def fit_frames(scenes: list[Scene], settings: Settings) -> tuple[Problem, Solution]:
    """Fit the strokes of a time series, on the frames that have any."""
    painted = [scene for scene in scenes if _strokes(scene)[0].size] or scenes[:1]
    scene, *rest = painted
    first = seeded(Task(scene, Features.fit(scene, settings.features), settings))
    others = (seeded(replace(first.task, scene=scene, steps=first.steps)) for scene in rest)
    return first, first.fit(others)
