"""One set of centres for a whole run, kept in the output folder for the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzzyseg.batch.job import Failure, Job, load
from fuzzyseg.batch.recipe import Recipe
from fuzzyseg.errors import InputError
from fuzzyseg.output.bundle import digest_json, digest_of, is_current, read_record, write_bundle

if TYPE_CHECKING:
    from fuzzyseg.shared import Summary

MODEL_NAME, _RECORD_NAME = "shared_model.json", ".shared_model_record.json"


def shared_model(
    jobs: Sequence[Job],
    recipe: Recipe,
    folder: Path,
    normalize: bool,
    run_all: Callable[[Any], Iterable[Any]],
) -> Path:
    """Return the path of the shared model, fitting it unless the inputs and options are unchanged.

    `run_all(work)` yields the value of `work` for each job.
    """
    path, record_path = folder / MODEL_NAME, folder / _RECORD_NAME
    fingerprint = digest_json([recipe.fit_key(), normalize, list(map(_digests, jobs))])
    record = read_record(record_path)
    is_fitted = not recipe.overwrite and is_current(record_path, record, fingerprint)
    if record and is_fitted and digest_of(path) == record["outputs"].get(MODEL_NAME):
        return path

    from fuzzyseg.shared import fit_summaries

    summaries = _successes(run_all(partial(_summarize, normalize=normalize)))
    model = fit_summaries(summaries, normalize=normalize, **recipe.segment_options())
    record = {"format": "fuzzyseg-files", "fingerprint": fingerprint}
    with write_bundle(record_path, record, overwrite=recipe.overwrite) as stage:
        (stage / MODEL_NAME).write_bytes(model.to_json().encode())
    return path


def _digests(job: Job) -> list[str | None]:
    with suppress(OSError):
        return job.digests()
    return []


def _summarize(job: Job, recipe: Recipe, normalize: bool) -> list[Summary]:
    from fuzzyseg.shared import summarize

    image, mask = load(job, recipe)
    return summarize(image, normalize=normalize, mask=mask, **recipe.segment_options())


def _successes(values: Iterable[list[Summary] | Failure]) -> Iterator[list[Summary]]:
    """Pass over failures, which are reported when the model is applied to them."""
    cause, found = "", False
    for value in values:
        if isinstance(value, Failure):
            cause = cause or value.cause
        else:
            found = True
            yield value
    if not found:
        raise InputError(f"no image could be fitted; the first failed with: {cause}")
