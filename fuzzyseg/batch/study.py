"""`segment_folder`: one input or thousands, from the paths given to the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fuzzyseg.backends import supported
from fuzzyseg.batch.discovery import Found, discover
from fuzzyseg.batch.job import Outcome, is_finished, run_job
from fuzzyseg.batch.large import raw_source
from fuzzyseg.batch.pairing import check_sizes
from fuzzyseg.batch.planning import plan_jobs
from fuzzyseg.batch.pool import Work
from fuzzyseg.batch.recipe import Recipe
from fuzzyseg.batch.runner import Progress, Runner
from fuzzyseg.batch.shared_fit import shared_model
from fuzzyseg.batch.summary import REPORT_NAME, SUMMARY_NAME, check_summary, write_summary
from fuzzyseg.errors import InputError
from fuzzyseg.io.reading import one_source
from fuzzyseg.output.atomic import check_writable, write_unless_different
from fuzzyseg.settings import Settings

if TYPE_CHECKING:
    from fuzzyseg.model import Model

PathArgument = str | PathLike[str]

_MASK_RULES = ("auto", "nonzero", None)
_FIXED_BY_MODEL = ("method", "m", "alpha", "radius", "bias", "features", "position")


@dataclass(frozen=True)
class Study:
    """What `segment_folder` did.

    Attributes
    ----------
    outcomes
        One per input, in the order of the summary.
    summary, report
        The paths of `summary.csv` and `report.html`; None if a single image was named.
    model
        The path of the shared fit, if one was asked for.
    ignored
        Files that were named but are not images, or are fuzzyseg's outputs.
    """

    outcomes: list[Outcome] = field(repr=False)
    summary: Path | None = None
    report: Path | None = None
    model: Path | None = None
    ignored: Sequence[Path] = ()

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]


def segment_folder(
    inputs: PathArgument | Iterable[PathArgument],
    n_classes: int | Literal["auto"] | None = None,
    *,
    output: PathArgument = "fuzzyseg_out",
    recursive: bool = False,
    stack: bool = False,
    combine: bool = False,
    mask: PathArgument | None = "auto",
    seeds: PathArgument | None = None,
    shared: bool = False,
    normalize: bool = False,
    model: Model | PathArgument | None = None,
    save_model: PathArgument | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
    raw_shape: Iterable[int] | None = None,
    raw_dtype: str | None = None,
    raw_offset: int = 0,
    progress: Callable[[Progress], None] = lambda _: None,
    on_compile: Callable[[], None] = lambda: None,
    **options: Any,
) -> Study:
    """Segment files, folders and globs into `output`, as `fuzzyseg segment` does.

    Inputs whose outputs are up to date are skipped. One that fails is listed in the result and
    does not stop the rest; if it is the only one named, its error is raised.

    Parameters
    ----------
    n_classes
        A number, or "auto". By default 3, or as many as the seeds or the model have.
    recursive, stack, combine
        Look in subfolders; read each folder as the slices of a volume; read all the inputs as
        the channels of one image.
    mask, seeds
        A file, or a folder paired with the inputs by name. `mask` may be "auto", "nonzero" or None.
    shared, normalize
        Fit one set of centres over all inputs, after evening out their gain if `normalize`.
    model, save_model
        A fit to apply, and where to store this run's.
    memory
        The budget in GB for parallel work; by default most of what is free. A Zarr, TIFF, NPY or
        raw file, or a stack, that would need more is segmented in chunks.
    scheduler
        The address of a `dask.distributed` cluster to run on.
    raw_shape, raw_dtype, raw_offset
        The layout of the one input, if it is a volume with no header.
    progress, on_compile
        Called after each input, and once if kernels must first be compiled.
    **options
        Those of `fuzzyseg.segment`, `fuzzyseg.read`, `fuzzyseg.output.Outputs` and
        `fuzzyseg.postprocess.Steps`, and `overwrite`.
    """
    output = Path(output)
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else list(map(Path, inputs))
    mask_path = None if mask in _MASK_RULES else Path(mask or "")
    options |= {"mask": None if mask_path else mask}
    options |= {"model": Path(model) if isinstance(model, str | PathLike) else model}
    usual = "auto" if seeds else Settings.n_classes
    recipe = Recipe.from_options(options | {"n_classes": usual if n_classes is None else n_classes})
    _check_options(options, shared, normalize, seeds, save_model, memory)
    if scheduler is None:  # Refuse once what would fail for every image.
        supported(recipe.settings, None, bool(seeds))
    if model is None:
        recipe.check_classes(recipe.settings.n_classes)
    elif isinstance(recipe.model, Path) and not recipe.model.is_file():
        raise InputError(f"the model {recipe.model} does not exist; check the path")

    if raw_shape or raw_dtype or raw_offset:
        source = raw_source(paths, raw_shape, raw_dtype, raw_offset)
        recipe = replace(recipe, raw=source.raw)
        found = Found(source.path.parent, [source], is_single=True)
    else:
        found = _as_channels(paths, stack) if combine else discover(paths, recursive, stack)
    jobs = plan_jobs(found, output, mask_path, Path(seeds) if seeds else None, combine)
    if save_model and len(jobs) > 1 and not shared:
        raise InputError("each image gets its own fit; add --shared to save one model for all")
    check_writable(output)
    if save_model:
        check_writable(Path(save_model).parent)
    if not found.is_single and not recipe.overwrite:
        check_summary(output)

    budget = max(int(memory * 1e9), 1) if memory else None
    runner = Runner(budget, progress, on_compile, found.is_single, scheduler)
    model_path = None
    if shared:
        check_sizes(jobs)
        model_path = shared_model(
            jobs, recipe, output, normalize, partial(runner.fit, jobs, recipe)
        )
        recipe = replace(recipe, model=model_path)
        if save_model:
            inputs = [file for job in jobs for file in job.inputs]
            write_unless_different(
                Path(save_model), model_path.read_text("utf-8"), recipe.overwrite, inputs
            )
    work: Work[None] = run_job
    if save_model and not shared:
        work = partial(run_job, save_model=Path(save_model))
    is_forced = recipe.overwrite or work is not run_job
    pending = [job for job in jobs if is_forced or not is_finished(job, recipe)]
    if pending and recipe.model is not None:
        recipe.check_classes(_classes_of(recipe.model, None if shared else n_classes))
    if not (shared or found.is_single):
        check_sizes(pending)

    ran = {id(job): outcome for job, outcome in runner.segment(work, pending, recipe)}
    outcomes = [ran.get(id(job)) or Outcome(job.name, "skipped", job.record_path) for job in jobs]
    for folder, cause in found.unreadable.items():
        outcomes.append(Outcome(found.place_of(folder).as_posix(), "failed", error=cause))
    if found.is_single:
        return Study(outcomes, model=model_path, ignored=found.ignored)
    write_summary(output, outcomes, is_shared=recipe.model is not None, overwrite=recipe.overwrite)
    return Study(outcomes, output / SUMMARY_NAME, output / REPORT_NAME, model_path, found.ignored)


def _as_channels(paths: list[Path], stack: bool) -> Found:
    if len(paths) < 2:
        raise InputError("--combine needs two or more inputs, one for each channel")
    return Found(paths[0].parent, [one_source(path, stack) for path in paths], is_single=True)


def _check_options(
    options: dict[str, Any], shared: bool, normalize: bool, seeds: Any, save_model: Any, memory: Any
) -> None:
    if normalize and not shared:
        raise InputError("--normalize belongs to a shared fit; add --shared (a model remembers it)")
    if shared and seeds:
        raise InputError(
            "--shared does not take seeds; segment the painted image with --save-model, "
            "then the rest with --model"
        )
    if memory is not None and not 0 < memory < 1e9:
        raise InputError(f"memory is {memory!r}; give a positive number of GB")
    if options["model"] is not None:
        given = [name for name in _FIXED_BY_MODEL if name in options]
        given += ["shared"] * shared + ["save-model"] * bool(save_model)
        if given:
            raise InputError(f"--model applies a finished fit; leave out --{given[0]}")


def _classes_of(model: Model | Path, asked: int | str | None) -> int:
    """Return the model's number of classes, which also tries its file once for all inputs."""
    from fuzzyseg.model import Model

    n_classes = (Model.load(model) if isinstance(model, Path) else model).n_classes
    if asked not in (None, "auto", n_classes):
        raise InputError(f"the model has {n_classes} classes, not {asked}; leave out -c")
    return n_classes
