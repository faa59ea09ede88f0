"""Give each input its folder, its name there, and its mask."""

from __future__ import annotations

import os
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice, takewhile
from pathlib import Path

from fuzzyseg.batch.discovery import Found
from fuzzyseg.batch.job import Job
from fuzzyseg.batch.pairing import pair_by_name
from fuzzyseg.errors import InputError
from fuzzyseg.io.formats import is_zarr
from fuzzyseg.io.sources import Source, sources_in
from fuzzyseg.output.bundle import read_record
from fuzzyseg.output.identity import path_from
from fuzzyseg.output.names import RECORD_SUFFIX, record_path


def plan_jobs(
    found: Found, output: Path, mask: Path | None, seeds: Path | None, combine: bool
) -> list[Job]:
    """Return a job per input, or with `combine` one job whose channels they are."""
    sources = found.sources if found.is_single else _without(found.sources, mask, seeds)
    if not sources:
        raise InputError("every input is a mask or seeds; keep those in a folder of their own")
    if combine:
        places = [(Path(), sources[0])]
    else:
        subfolders = {
            parent: _subfolder(found, parent) for parent in {s.path.parent for s in sources}
        }
        places = [(subfolders[source.path.parent], source) for source in sources]
    if seeds and not seeds.is_dir() and len(places) > 1:
        raise InputError(
            f"the seeds {seeds} belong to one image; segment that with --save-model and the rest "
            "with --model, or give a folder of seeds"
        )
    pairs = zip(places, _paired(places, mask, "mask"), _paired(places, seeds, "seeds"), strict=True)
    groups = defaultdict(list)
    for (subfolder, source), own_mask, own_seeds in pairs:
        groups[subfolder].append((source, own_mask, own_seeds))

    jobs = []
    for subfolder, members in groups.items():
        folder = output / subfolder
        real = folder.resolve()
        images = [source for source, *_ in members]
        origins = [path_from(real, source.path) for source in images]
        names = zip(_choose_stems(images, origins, real), origins, members, strict=True)
        for stem, origin, (source, own_mask, own_seeds) in names:
            name = subfolder / (source.path.name if source.kind == "file" else source.stem)
            parts = tuple(sources) if combine else (source,)
            jobs.append(Job(parts, name.as_posix(), folder, stem, origin, own_mask, own_seeds))
    return _with_neighbours(jobs) if len(jobs) > 1 else jobs


def _subfolder(found: Found, parent: Path) -> Path:
    place = found.place_of(parent)
    return Path() if ".." in place.parts else place  # The root itself is a series.


def _without(sources: list[Source], mask: Path | None, seeds: Path | None) -> list[Source]:
    """Leave out masks and seeds that lie among the inputs."""
    for path, role in ((mask, "mask"), (seeds, "seeds")):
        if path is None:
            continue
        real = path.resolve()
        reals = [source.path.resolve() for source in sources]
        outside = [s for s, own in zip(sources, reals, strict=True) if not own.is_relative_to(real)]
        # If all are inside, images and masks share one folder, and the names tell them apart.
        sources = outside or [
            s for s in sources if path.is_dir() and not s.stem.endswith(f"_{role}")
        ]
    return sources


def _paired(
    places: Sequence[tuple[Path, Source]], given: Path | None, role: str
) -> Sequence[Path | None]:
    if given and not given.exists():
        raise InputError(f"the {role} {given} does not exist; check the path")
    if not (given and given.is_dir()) or is_zarr(given):
        return [given] * len(places)
    if len(places) == 1 and (source := places[0][1]).kind != "file":
        stems = {inner.stem.removesuffix(f"_{role}") for inner in sources_in(given)}
        if source.stem not in stems:  # Slices, like the input.
            return [given]
    return pair_by_name(places, given, role)


def _choose_stems(sources: Sequence[Source], origins: list[str], real: Path) -> list[str]:
    """Name `a.png` and `a.tif` apart, and as earlier runs did: the first is `a`, then `a_tif`."""
    records = (name for name in _listing(real) if name.endswith(RECORD_SUFFIX))
    earlier = {name.removesuffix(RECORD_SUFFIX) for name in records}
    claimed: set[str] = set()

    def own_earlier_stem(source: Source, origin: str) -> str:
        for number, stem in enumerate(_candidates(source)):
            if stem in earlier and stem not in claimed:
                # A namesake from elsewhere counts, as does a damaged record: the job refuses both.
                record = read_record(record_path(real, stem)) or {}
                theirs = str(record.get("input", {}).get("path", origin))
                if _last_name(real / theirs) == _last_name(real / origin):
                    claimed.add(stem)
                    return stem
            elif number > 2:
                break
        return ""

    stems = list(map(own_earlier_stem, sources, origins))
    taken, natural = set(map(_folded, earlier)), {_folded(source.stem) for source in sources}
    for index, source in enumerate(sources):
        stems[index] = stems[index] or next(
            stem
            for stem in _candidates(source)
            if _folded(stem) not in taken and (stem == source.stem or _folded(stem) not in natural)
        )
        taken.add(_folded(stems[index]))
    return stems


def _candidates(source: Source) -> Iterator[str]:
    yield source.stem
    suffix = source.path.name[len(source.stem) :] if source.kind == "file" else ""
    longer = source.stem + suffix.replace(".", "_")
    yield longer
    yield from (f"{longer}_{number}" for number in count(2))


def _listing(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208, as it may be long.


def _last_name(path: Path) -> str:
    return os.path.normpath(path).rpartition(os.sep)[2]


def _folded(stem: str) -> str:
    """Return the form in which macOS and Windows compare names."""
    return unicodedata.normalize("NFC", stem).casefold()


def _with_neighbours(jobs: list[Job]) -> list[Job]:
    """Tell each job of the other jobs' inputs that its outputs could replace."""
    folders = {folder: os.path.realpath(folder) for folder in {job.folder for job in jobs}}
    inputs: dict[str, list[str]] = {real: [] for real in folders.values()}
    for job in jobs:
        for file in job.inputs:
            parent, name = os.path.split(os.path.realpath(file))
            if parent in inputs:
                inputs[parent].append(name)
    for names in inputs.values():
        names.sort()

    def near(job: Job) -> Job:
        names, start = inputs[folders[job.folder]], f"{job.stem}_"
        after = islice(names, bisect_left(names, start), None)
        close = tuple(job.folder / n for n in takewhile(lambda n: n.startswith(start), after))
        return replace(job, neighbours=close) if close else job

    return [near(job) for job in jobs]
