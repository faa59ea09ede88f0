"""`segment`: the pipeline from an array to its classes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Literal

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import supported
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.threads import use_workers
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image, frame_axis, name_of
from fuzzyseg.image.features import Features
from fuzzyseg.image.intake import ChannelAxis, Spacing, as_image
from fuzzyseg.image.intensity import even_gain, lies_outside, matching_gain, usual_range, with_gain
from fuzzyseg.image.masking import as_scenes
from fuzzyseg.image.scene import Scene
from fuzzyseg.methods import prepare
from fuzzyseg.methods.problem import Assignment, Problem, Task
from fuzzyseg.model import Model
from fuzzyseg.result import LazyMaps, Segmentation
from fuzzyseg.settings import Settings


def segment(
    image: Any,
    n_classes: int | Literal["auto"] | None = None,
    *,
    method: str = Settings.method,
    m: float = Settings.m,
    alpha: float | Literal["auto"] = Settings.alpha,
    radius: int = Settings.radius,
    mask: Any = "auto",
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    features: str = Settings.features,
    position: float = Settings.position,
    deep_model: str = Settings.deep_model,
    bias: bool | Literal["auto"] = Settings.bias,
    seeds: Any = None,
    init: Any = Settings.init,
    n_init: int = Settings.n_init,
    tol: float = Settings.tol,
    max_iter: int = Settings.max_iter,
    rng: int | np.random.Generator | None = Settings.rng,
    workers: int | None = Settings.workers,
    device: str = Settings.device,
    model: Model | str | PathLike[str] | None = None,
) -> Segmentation:
    """Segment a 2-D or 3-D image into fuzzy classes.

    Parameters
    ----------
    image
        An array of any real dtype, or what `fuzzyseg.read` returns. It is never changed.
        A Dask array gives lazy labels and memberships. A CuPy array stays on its card.
    n_classes
        The number of classes; "auto" picks it. By default 3, or as many as the seeds mark.
    method
        "auto" adapts to the image. The others are their published equations: "fcm", "fcm_s", ...
    m
        Fuzziness, above 1.
    alpha, radius
        The strength of a spatial method, by default set from the noise, and the half-width of its
        window in steps of the finest axis.
    mask
        The pixels to segment: an array, "nonzero", or None for all. "auto" leaves out transparent
        pixels, padding, and constant fill around a volume. NaN and infinity are always left out.
    spacing
        The step along each spatial axis.
    channel_axis
        By default a last axis of 3 or 4 is colour. None says that there are no channels.
    features
        "raw", "lab", "standardized", "texture" or "deep". "auto" is raw for one channel, Lab for
        RGB pictures, and otherwise scales each channel by its noise.
    position
        The weight of pixel position among the features, for compact regions: 0 is none, and at
        1 it counts as much as all the others.
    deep_model
        The Hugging Face name, or the folder, of the model for `features="deep"`.
    bias
        Whether to correct shading. "auto" decides from the image, with `method="auto"` only.
    seeds
        Painted labels on the image's grid, 0 = unknown, or an RGBA layer whose colours are
        numbered from dark to bright. Classes keep these numbers, and painted pixels their label.
    init, n_init
        "spread", "k-means++", "random" or (c, channels) centres in the input's units, and the
        number of starts, of which the lowest objective is kept.
    tol, max_iter
        Stop when no membership changes by `tol`. With `tol=0`, run `max_iter` plain iterations.
    rng
        The seed of the starts.
    workers
        The number of threads, all cores by default. It does not change the result.
    device
        "cpu" or "cuda".
    model
        A `Model`, or its path, to apply without fitting. It brings its own classes and method.

    References
    ----------
    Bezdek (1981), Pattern Recognition with Fuzzy Objective Function Algorithms.
    Ahmed et al. (2002), IEEE Transactions on Medical Imaging 21(3).

    Examples
    --------
    >>> import numpy as np, fuzzyseg
    >>> fuzzyseg.segment(np.array([[0, 2, 250, 255]]), 2, method="fcm").labels
    array([[1, 1, 2, 2]], dtype=uint8)
    """
    if n_classes is None:
        n_classes = Settings.n_classes if seeds is None else "auto"
    settings = Settings(
        n_classes, method, m, alpha, radius, features, position, deep_model, bias,
        init, n_init, tol, max_iter, rng, workers, device,
    )  # fmt: skip
    if model is not None:
        model = model if isinstance(model, Model) else Model.load(model)
        settings = model.settings(settings)
    settings = supported(settings, image, seeds is not None, model)
    with use_workers(settings.workers):
        image = as_image(image, channel_axis, spacing)
        scenes, notes = as_scenes(image, mask, seeds)
        if model is not None:
            return _apply(model, image, scenes, settings, notes)
        if image.time_axis is not None:
            return _fit_series(image, scenes, settings, notes)
        return _fit(image, scenes[0], settings, notes)


def _fit(image: Image, scene: Scene, settings: Settings, notes: list[str]) -> Segmentation:
    _check_variety(image, scene, settings)
    problem = prepare(Task(scene, Features.fit(scene, settings.features), settings))
    solution = problem.fit()
    assignment = _assign_frame(problem, solution.centres)
    model = _model_of(problem, solution)
    objective = solution.objective * problem.cost_scale * model.features.unit**2
    solution = replace(solution, centres=model.centers, objective=objective)
    return _result(image, settings, model, solution, assignment, problem, notes)


def _model_of(problem: Problem, solution: Solution) -> Model:
    return Model.of(problem, solution.centres, usual_range(problem.task.scene.sample()))


def _fit_series(
    image: Image, scenes: list[Scene], settings: Settings, notes: list[str]
) -> Segmentation:
    """Fit all time points together, so that class numbers hold from frame to frame."""
    if scenes[0].seeds is None:
        from fuzzyseg.shared import fit_pooled, summarize_scenes

        model, solution = fit_pooled(summarize_scenes(scenes, settings), settings, keep_strays=True)
    else:
        from fuzzyseg.methods.seeded import fit_frames

        painted, solution = fit_frames(scenes, settings)
        model, notes = _model_of(painted, solution), [*notes, *painted.notes]
    assignment, problem = _assign(model, image, scenes, model.settings(settings))
    objective = solution.objective * problem.cost_scale * model.features.unit**2
    solution = replace(solution, centres=model.centers, objective=objective)
    return _result(image, settings, model, solution, assignment, problem, notes)


def _apply(
    model: Model, image: Image, scenes: list[Scene], settings: Settings, notes: list[str]
) -> Segmentation:
    sample = np.concatenate([scene.sample() for scene in scenes], axis=1)
    fitted, white = model.bounds.shape[1], model.features.white
    if len(sample) != fitted or (model.features.kind == "lab" and not scenes[0].white):
        raise InputError(
            f"{name_of(image)} has {len(sample)} channel(s) of {image.data.dtype}, but the model "
            f"was fitted on {'RGB pictures' if white else f'{fitted} channel(s)'}"
        )
    # Pictures of another bit depth show the same colours.
    gain = np.full(fitted, white / scenes[0].white if white and scenes[0].white else 1.0)
    if model.normalize:
        gain = even_gain(sample, white)
        gain *= matching_gain(sample * gain[:, None], model.centers)
    elif lies_outside(sample * gain[:, None], model.bounds, share=0.1):
        own, bounds = usual_range(sample), model.bounds
        raise InputError(
            f"{name_of(image)} has values from {own.min():.4g} to {own.max():.4g}, far outside "
            f"the fitted range of {bounds.min():.4g} to {bounds.max():.4g}; "
            "fit with --normalize to even out the gain"
        )
    if (gain != 1).any():
        scenes = [replace(with_gain(scene, gain), white=white) for scene in scenes]
    assignment, problem = _assign(model, image, scenes, settings)
    solution = Solution(model.centers / gain, np.empty(0), converged=True)
    return _result(image, settings, model, solution, assignment, problem, notes)


def _assign(
    model: Model, image: Image, scenes: list[Scene], settings: Settings
) -> tuple[Assignment, Problem]:
    """Apply a model to each frame. The last frame's problem speaks for the choices made."""
    frames: list[Assignment | None] = []
    for scene in scenes:
        if scene.mask is not None and not scene.mask.any():
            frames.append(None)
            continue
        problem = prepare(Task(scene, model.features, settings, model.steps))
        frames.append(last := _assign_frame(problem, model.feature_centers))
    axis = frame_axis(image)
    if axis is None:
        return last, problem
    from_end = axis - last.labels.ndim - 1

    def stacked(part: Callable[[Assignment], Array]) -> Callable[[], Array]:
        return lambda: np.stack(
            [part(frame) if frame else np.zeros_like(part(last)) for frame in frames], from_end
        )

    names = set(last.maps).intersection(*(frame.maps for frame in frames if frame))
    maps = {name: stacked(partial(_map_of, name)) for name in sorted(names)}
    labels = stacked(lambda frame: frame.labels)()
    return Assignment(labels, stacked(lambda frame: frame.memberships()), maps), problem


def _assign_frame(problem: Problem, centres: Array) -> Assignment:
    assignment = problem.assign(centres)
    return replace(assignment, maps={**problem.maps, **assignment.maps})


def _map_of(name: str, frame: Assignment) -> Array:
    return frame.maps[name]()


def _check_variety(image: Image, scene: Scene, settings: Settings) -> None:
    wanted = 2 if settings.n_classes == "auto" else settings.n_classes
    found = scene.count_distinct(wanted)
    where = name_of(image) if scene.mask is None else f"the included part of {name_of(image)}"
    if found == 1:
        raise InputError(f"{where} is constant: with 1 distinct value there is nothing to segment")
    if found < wanted:
        raise InputError(
            f"{where} has {found} distinct values, too few for {wanted} classes; try -c {found}"
        )


def _result(
    image: Image,
    settings: Settings,
    model: Model,
    solution: Solution,
    assignment: Assignment,
    problem: Problem,
    notes: list[str],
) -> Segmentation:
    return Segmentation(
        labels=assignment.labels,
        centers=solution.centres,
        converged=solution.converged,
        objective=solution.objective,
        image=image,
        settings=settings,
        model=model,
        choices={"features": model.features.kind, **problem.steps},
        notes=(*image.notes, *notes, *problem.notes),
        maps=LazyMaps(assignment.maps),
        _soft=LazyMaps({"memberships": assignment.memberships}),
    )
