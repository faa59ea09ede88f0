"""Inputs that would not fit in memory go through `fuzzyseg.chunked`. This loads Dask only then."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fuzzyseg.backends import check_chunkable, needs_extra
from fuzzyseg.batch.recipe import Recipe
from fuzzyseg.errors import InputError
from fuzzyseg.io.formats import format_of
from fuzzyseg.io.limits import MAX_PIXELS
from fuzzyseg.io.sources import Source
from fuzzyseg.output.atomic import staging

if TYPE_CHECKING:
    from fuzzyseg.batch.job import Job
    from fuzzyseg.image.container import Image

Value = TypeVar("Value")

_STREAMED_FORMATS = ("Zarr", "TIFF", "NPY")
# What the default method needs in memory, beyond two copies of the input.
_BYTES_PER_VALUE, _BYTES_PER_PIXEL, _BYTES_PER_MEMBERSHIP = 12, 8, 6
_BYTES_PER_THREAD = 700 << 20
_NOTE = "Segmented in chunks, so the maps are OME-Zarr."


def raw_source(
    paths: Sequence[Path], shape: Iterable[int] | None, dtype: str | None, offset: int
) -> Source:
    """Return the one input that the raw options describe."""
    from fuzzyseg.io.raw import RawLayout

    if not (shape and dtype):
        raise InputError("a raw volume needs both --raw-shape and --raw-dtype")
    if len(paths) != 1 or paths[0].is_dir():
        raise InputError("the raw options describe one file; name only that")
    path = paths[0]
    source = Source(path, (path,), path.stem, raw=RawLayout(tuple(shape), dtype, offset))
    source.peek()
    return source


def can_stream(source: Source) -> bool:
    if source.raw or source.kind != "file":
        return source.kind != "series"
    return format_of(source.path).name in _STREAMED_FORMATS


def is_too_large(job: Job, recipe: Recipe, memory: Callable[[], int]) -> bool:
    """Tell whether an input can be streamed, and would not fit in `memory()` bytes otherwise."""
    with suppress(InputError, OSError):  # Running the job reports it.
        if not all(map(can_stream, job.sources)):
            return False
        headers = [source.peek() for source in job.sources]
        pixels, n_classes = headers[0].pixels, recipe.settings.n_classes
        if pixels > recipe.max_pixels:  # A limit that was lowered is meant to refuse.
            return recipe.max_pixels >= MAX_PIXELS
        need = sum(2 * one.nbytes + _BYTES_PER_VALUE * pixels * one.channels for one in headers)
        classes = 8 if n_classes == "auto" else n_classes
        return need + pixels * (_BYTES_PER_PIXEL + _BYTES_PER_MEMBERSHIP * classes) > memory()
    return False


def whole_or_in_chunks(
    work: Callable[[Job, Recipe], Value], memory: Callable[[], int], job: Job, recipe: Recipe
) -> Value:
    """Run `work` in memory if the input fits, and otherwise on as many threads as have room."""
    if not is_too_large(job, recipe, memory):
        return work(job, recipe)
    from fuzzyseg.engine.threads import use_workers, worker_count

    with use_workers(recipe.settings.workers):
        threads = max(min(worker_count(), memory() // _BYTES_PER_THREAD), 1)
    return in_chunks(work, job, replace(recipe, settings=replace(recipe.settings, workers=threads)))


def in_chunks(work: Callable[[Job, Recipe], Value], job: Job, recipe: Recipe) -> Value:
    """Run `work` with a scratch folder in the recipe, which makes `job.load` stream the input."""
    from fuzzyseg.engine.threads import use_workers

    name, settings, model = job.sources[0].path, recipe.settings, None
    if recipe.model is not None:
        from fuzzyseg.model import Model

        model = Model.load(recipe.model) if isinstance(recipe.model, Path) else recipe.model
        settings = model.settings(settings)
    try:
        check_chunkable(settings, job.seeds is not None, model, recipe.steps)
    except InputError as error:
        raise InputError(f"{name}: {error}, or raise --memory if all of it does") from None
    with needs_extra("dask", f"{name} is too large for memory, and working in chunks"):
        import fuzzyseg.chunked.readers  # noqa: F401
    with staging(job.folder / f"{job.stem}_scratch") as scratch, use_workers(settings.workers):
        return work(job, replace(recipe, scratch=scratch))


def load_lazily(job: Job, recipe: Recipe, scratch: Path) -> tuple[Image, Any]:
    """Return what `job.load` does, as Dask arrays. Compressed pixels are decoded to `scratch`."""
    from fuzzyseg.chunked.readers import read_lazily
    from fuzzyseg.chunked.store import StoredArray, spool
    from fuzzyseg.io.channels import choose_channels, combine_channels
    from fuzzyseg.io.masks import mask_in, read_mask
    from fuzzyseg.io.reading import one_source

    images = [read_lazily(source) for source in job.sources]
    image = combine_channels(images) if len(images) > 1 else images[0]
    image = image if recipe.channels is None else choose_channels(image, recipe.channels)
    mask: Any = recipe.mask
    if job.mask and can_stream(source := one_source(job.mask, stack=True)):
        mask = mask_in(read_lazily(source, as_stored=True), source, image)
    elif job.mask:
        mask = read_mask(job.mask, image)
    free = shutil.disk_usage(scratch).free
    if not isinstance(image.data, StoredArray) and image.data.nbytes > free:
        raise InputError(
            f"{image.paths[0]} is too large: it decodes to {image.data.nbytes / 1e9:,.1f} GB, and "
            f"{job.folder} has {free / 1e9:,.1f} GB free; write to a larger disk"
        )
    data: Any = spool(cast(Any, image.data), scratch)
    return replace(image, data=data, notes=(*image.notes, _NOTE)), mask
