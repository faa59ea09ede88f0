"""One input, from its files to its outputs. A job may run in any process."""

from __future__ import annotations

import errno
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from fuzzyseg.batch.large import load_lazily
from fuzzyseg.batch.recipe import Recipe
from fuzzyseg.io.sources import Source
from fuzzyseg.output.atomic import write_unless_different
from fuzzyseg.output.bundle import Record, digest_json, is_current, read_record
from fuzzyseg.output.identity import Identity, digest_files, path_from
from fuzzyseg.output.names import record_path
from fuzzyseg.output.text import describe_error

if TYPE_CHECKING:
    from fuzzyseg.image.container import Image

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Job:
    """An input, and where its outputs go.

    Attributes
    ----------
    sources
        The image, or several that are its channels.
    name
        The input's path within the run's tree.
    origin
        Its path from `folder`, as the run record holds it.
    neighbours
        Other inputs of the run that lie where this one's outputs could.
    """

    sources: tuple[Source, ...]
    name: str
    folder: Path
    stem: str
    origin: str
    mask: Path | None = None
    seeds: Path | None = None
    neighbours: tuple[Path, ...] = ()

    @property
    def record_path(self) -> Path:
        return record_path(self.folder, self.stem)

    @property
    def files(self) -> list[Path]:
        return [file for source in self.sources for file in source.files]

    @property
    def inputs(self) -> list[Path]:
        """The files that this job must never replace."""
        given = [path for path in (self.mask, self.seeds) if path]
        return [*self.files, *given, *self.neighbours]

    def digests(self) -> list[str | None]:
        """Return the hashes of the image, the mask and the seeds."""
        extras = [digest_files([path]) if path else None for path in (self.mask, self.seeds)]
        return [digest_files(self.files), *extras]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one input.

    Attributes
    ----------
    name
        The input's path within the run's tree.
    status
        "done", "skipped" if its outputs were up to date, or "failed", with the cause in `error`.
    record_path
        The run record of an input that did not fail. Its other files lie beside it.
    """

    name: str
    status: Literal["done", "skipped", "failed"]
    record_path: Path | None = field(default=None, repr=False)
    error: str = ""

    def read_record(self) -> Record | None:
        """Return the run record: centres, classes, notes and the list of files."""
        return read_record(self.record_path) if self.record_path else None


@dataclass(frozen=True)
class Failure:
    """Stands for the value of a job that raised."""

    cause: str


def attempt(work: Callable[[Job, Recipe], Value], job: Job, recipe: Recipe) -> Value | Failure:
    """Run `work`, so that no fault but a full disk stops the other inputs."""
    try:
        return work(job, recipe)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return Failure(describe_error(error))


def is_finished(job: Job, recipe: Recipe) -> bool:
    """Say whether the job's outputs exist, and were made from the same input and options."""
    path = job.record_path
    try:
        record = read_record(path)
        return bool(record) and is_current(path, record, _fingerprint(job, recipe, job.digests()))
    except OSError:  # Running the job reports it.
        return False


def load(job: Job, recipe: Recipe) -> tuple[Image, Any]:
    """Return the job's image, and its mask as `segment` takes it."""
    from fuzzyseg.io import read_mask
    from fuzzyseg.io.channels import choose_channels, combine_channels

    if recipe.scratch:
        return load_lazily(job, recipe, recipe.scratch)
    images = [source.read(max_pixels=recipe.max_pixels) for source in job.sources]
    image = combine_channels(images) if len(images) > 1 else images[0]
    image = image if recipe.channels is None else choose_channels(image, recipe.channels)
    return image, read_mask(job.mask, image) if job.mask else recipe.mask


def run_job(job: Job, recipe: Recipe, save_model: Path | None = None) -> None:
    """Read, segment, post-process and write one input."""
    from fuzzyseg import postprocess
    from fuzzyseg.io.seeds import read_seeds
    from fuzzyseg.output.saving import write_result
    from fuzzyseg.segmentation import segment

    digests = job.digests()
    identity = Identity(job.origin, str(digests[0]))
    if not recipe.overwrite and (previous := read_record(job.record_path)):
        identity.check(previous, job.folder)
    image, mask = load(job, recipe)
    seeds, colours = read_seeds(job.seeds, image) if job.seeds else (None, ())
    if colours:
        listed = ", ".join(f"class {label} {colour}" for label, colour in enumerate(colours, 1))
        image = replace(image, notes=(*image.notes, f"Stroke colours: {listed}."))
    result = segment(image, mask=mask, seeds=seeds, model=recipe.model, **recipe.segment_options())
    del image, mask, seeds  # The result holds its own copy.
    done = postprocess.apply(result, recipe.steps)
    inputs = job.inputs + ([recipe.model] if isinstance(recipe.model, Path) else [])
    if save_model:
        write_unless_different(save_model, result.model.to_json(), recipe.overwrite, inputs)
    extra = {
        "mask": path_from(job.folder.resolve(), job.mask) if job.mask else recipe.mask,
        "seeds": path_from(job.folder.resolve(), job.seeds) if job.seeds else None,
        "channels": recipe.channels,
        "model": recipe.model_digest,
        "postprocess": asdict(recipe.steps),
        "fingerprint": _fingerprint(job, recipe, digests),
    }
    write_result(
        done,
        job.folder,
        job.stem,
        recipe.outputs,
        identity,
        overwrite=recipe.overwrite,
        inputs=inputs,
        extra=extra,
    )


def _fingerprint(job: Job, recipe: Recipe, digests: list[str | None]) -> str:
    return digest_json([recipe.digest, job.origin, digests])
