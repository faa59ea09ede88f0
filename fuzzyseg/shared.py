"""One fit over many images or time points, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import supported
from fuzzyseg.engine.fit import FitOptions, count_distinct, fit
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.threads import use_workers
from fuzzyseg.errors import InputError
from fuzzyseg.image.features import Features, resolve_kind
from fuzzyseg.image.intake import ChannelAxis, Spacing, as_image
from fuzzyseg.image.intensity import even_gain, lies_outside, matching_gain, usual_range, with_gain
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.masking import as_scenes
from fuzzyseg.image.noise import estimate_noise
from fuzzyseg.image.scene import Scene
from fuzzyseg.methods import prepare
from fuzzyseg.methods.embedded import EmbeddedProblem, pooled
from fuzzyseg.methods.problem import Problem, Task
from fuzzyseg.model import Model
from fuzzyseg.settings import Settings

_ROWS_PER_IMAGE = 1 << 15
_PROFILE = np.linspace(0.02, 0.98, 25)
_POOL_ROWS, _FEWEST_ROWS = 1 << 20, 32


@dataclass(frozen=True, eq=False)
class Summary:
    """A shuffled sample of one image as its method prepared it. Small, and picklable.

    `values` and `offsets` are those of the rows, in the units of the image's own `features`.
    With an embedding the values are plain pixels, and `described` holds the rest.
    """

    values: Array
    offsets: Array
    n_pixels: int
    features: Features
    noise: Array
    bounds: Array
    kind: type[Problem]
    steps: dict[str, Any]
    described: tuple[Array, ...] = ()

    def thinned(self, size: int) -> Summary:
        values, offsets, *described = (
            part[..., :size].copy() for part in (self.values, self.offsets, *self.described)
        )
        return replace(self, values=values, offsets=offsets, described=tuple(described))

    def pixels(self) -> Array:
        """Return the sample in the image's units, (channels, n)."""
        return self.features.to_input(self.values.T.astype(np.float64)).T


def fit_shared(
    images: Iterable[Any],
    n_classes: Any = 3,
    *,
    normalize: bool = False,
    **options: Any,
) -> Model:
    """Fit one set of centres over many images, so that a class means the same in each.

    Parameters
    ----------
    images
        Arrays or what `fuzzyseg.read` returns. A generator keeps one in memory at a time.
    n_classes, **options
        As for `fuzzyseg.segment`.
    normalize
        Even out each image's gain first, here and wherever the model is applied.

    Examples
    --------
    >>> import numpy as np, fuzzyseg
    >>> images = [np.array([[10, 10, 90]]), np.array([[90, 200, 200]])]
    >>> model = fuzzyseg.fit_shared(images, 3, method="fcm")
    >>> fuzzyseg.segment(images[1], model=model).labels
    array([[2, 3, 3]], dtype=uint8)
    """
    summaries = (summarize(image, n_classes, normalize=normalize, **options) for image in images)
    return fit_summaries(summaries, n_classes, normalize=normalize, **options)


def summarize(
    image: Any,
    n_classes: Any = 3,
    *,
    normalize: bool = False,
    mask: Any = "auto",
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    **options: Any,
) -> list[Summary]:
    """Do one image's part of `fit_shared`, in any process: one summary per time point."""
    settings = supported(Settings(n_classes, **options), image)
    with use_workers(settings.workers):
        scenes, _ = as_scenes(as_image(image, channel_axis, spacing), mask)
        return list(summarize_scenes(scenes, settings, normalize))


def fit_summaries(
    summaries: Iterable[list[Summary]],
    n_classes: Any = 3,
    *,
    normalize: bool = False,
    **options: Any,
) -> Model:
    """Finish `fit_shared` from what `summarize` gave, with the same options."""
    for per_image in ("mask", "spacing", "channel_axis"):
        options.pop(per_image, None)
    settings = Settings(n_classes, **options)
    with use_workers(settings.workers):
        return fit_pooled((one for image in summaries for one in image), settings, normalize)[0]


def summarize_scenes(
    scenes: Iterable[Scene], settings: Settings, normalize: bool = False
) -> Iterable[Summary]:
    """Yield a summary of each scene that has any pixel."""
    for scene in scenes:
        n_pixels = scene.n_included
        if not n_pixels:
            continue
        if normalize:
            scene = with_gain(scene, even_gain(scene.sample(), scene.white))
        sample, noise = scene.sample(), estimate_noise(scene.pixels, scene.mask)
        kind = resolve_kind(scene, settings.features)
        features = Features.from_sample(kind, sample, noise, scene.white)
        problem = prepare(Task(scene, features, settings))
        described: tuple[Array, ...] = ()
        if isinstance(problem, EmbeddedProblem):
            (rows, described), problem = problem.shuffled_sample(), problem.inner
        else:
            rows = _even_sample(problem.rows, min(int(n_pixels), _ROWS_PER_IMAGE))
        yield Summary(
            rows.values, rows.offsets, n_pixels, features, noise, usual_range(sample),
            type(problem), problem.steps, described,
        )  # fmt: skip


def fit_pooled(
    summaries: Iterable[Summary],
    settings: Settings,
    normalize: bool = False,
    keep_strays: bool = False,
) -> tuple[Model, Solution]:
    """Fit the pooled samples, each image weighing as much as it has pixels."""
    pool = _collect(summaries)
    pool = pool if keep_strays else _without_strays(pool)
    if normalize and not settings.is_embedded:
        pool = _with_matched_gains(pool, settings)
    first, samples = pool[0], [summary.pixels() for summary in pool]
    pixels = np.concatenate(samples, axis=1)
    if settings.n_classes != "auto":
        found = count_distinct(pixels, settings.n_classes)
        if found < settings.n_classes:
            raise InputError(
                f"the images have {found} distinct value(s), too few for "
                f"{settings.n_classes} classes"
            )
    scene = Scene(pixels[:, None], white=first.features.white)
    noise = np.median([summary.noise for summary in pool], axis=0)
    kind = resolve_kind(scene, settings.features)
    features = Features.from_sample(kind, scene.sample(), noise, scene.white)
    counts = [sample.shape[1] for sample in samples]
    weights = np.repeat([one.n_pixels / n for one, n in zip(pool, counts, strict=True)], counts)
    offsets = [
        one.offsets * np.mean(np.square(np.divide(features.scale, one.features.scale)))
        for one in pool
    ]
    if "n_classes" in first.steps:
        from fuzzyseg.auto.assist import usual_count

        counted = usual_count([summary.steps["n_classes"] for summary in pool])
        settings = replace(settings, n_classes=counted)
    task, steps = Task(scene, features, settings), [summary.steps for summary in pool]
    problem: Problem
    if settings.is_embedded:
        problem = pooled(task, [summary.described for summary in pool], weights)
        solution = problem.fit_as(first.kind, steps)
    else:
        rows = Rows(features.apply(pixels), weights, np.concatenate(offsets))
        problem = Problem(task, rows, Layout(scene.shape))
        solution = first.kind.fit_pooled(problem, steps)
    ends = np.array([summary.bounds for summary in pool])
    bounds = np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])
    return replace(Model.of(problem, solution.centres, bounds), normalize=normalize), solution


def _even_sample(rows: Rows, size: int) -> Rows:
    """Return `size` rows of equal weight in random order, so that any prefix is a fair sample."""
    rng = np.random.default_rng(0)
    return rows.draw(size, rng).take(rng.permutation(size))


def _collect(summaries: Iterable[Summary]) -> list[Summary]:
    """Gather the summaries, halving each one's share whenever the pool is full."""
    pool: list[Summary] = []
    share = _ROWS_PER_IMAGE
    for summary in summaries:
        weight = 1 + sum(map(len, summary.described)) // 16  # Long descriptions fill it sooner.
        while share > _FEWEST_ROWS and (len(pool) + 1) * share * weight > _POOL_ROWS:
            share //= 2
            pool = [earlier.thinned(share) for earlier in pool]
        pool.append(summary.thinned(share))
    if not pool:
        raise InputError("there is no image to fit")
    return pool


def _with_matched_gains(pool: list[Summary], settings: Settings) -> list[Summary]:
    """Correct the gain of images that lack the brightest class, by the most typical image."""
    profiles = np.array([np.quantile(one.pixels().sum(axis=0), _PROFILE) for one in pool])
    typical = pool[int(np.abs(profiles - np.median(profiles, axis=0)).sum(axis=1).argmin())]
    n_classes = 3 if settings.n_classes == "auto" else settings.n_classes
    centres = typical.features.to_input(fit(Rows(typical.values), FitOptions(n_classes)).centres)
    matched = []
    for one in pool:
        gain = matching_gain(one.pixels(), centres)
        values = one.features.apply(one.pixels() * gain)
        matched.append(replace(one, values=values, offsets=one.offsets * gain**2))
    return matched


def _without_strays(pool: list[Summary]) -> list[Summary]:
    """Leave out images with other channels or on another scale than most.

    They would take centres from the rest. The model then refuses them, naming the cause.
    """
    forms = [(bool(one.features.white), len(one.noise), *map(len, one.described)) for one in pool]
    usual = max(dict.fromkeys(forms), key=forms.count)
    pool = [summary for summary, form in zip(pool, forms, strict=True) if form == usual]
    if len(pool) < 3:
        return pool
    ends, skip = np.sort([summary.bounds for summary in pool], axis=0), max(1, len(pool) // 5)
    bounds = np.array([ends[skip, 0], ends[-1 - skip, 1]])
    return [summary for summary in pool if not _is_stray(summary, bounds)] or pool


def _is_stray(summary: Summary, bounds: Array) -> bool:
    # An image that shares the others' background only has more of a bright class than they do.
    (low, high), (own_low, own_high) = bounds, summary.bounds
    overlaps = ((own_low <= high) & (own_high >= low)).all()
    return not overlaps and lies_outside(summary.pixels(), bounds, share=0.5)
