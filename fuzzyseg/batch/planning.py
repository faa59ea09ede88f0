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
from fuzzyseg.io.sources import Source, sources_in
from fuzzyseg.output.bundle import read_record
from fuzzyseg.output.identity import path_from
from fuzzyseg.output.names import record_path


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
        stems = _choose_stems([source for source, *_ in members], folder)
        for stem, (source, own_mask, own_seeds) in zip(stems, members, strict=True):
            name = subfolder / (source.path.name if source.kind == "file" else source.stem)
            parts = tuple(sources) if combine else (source,)
            origin = path_from(real, source.path)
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
    if not (given and given.is_dir()):
        return [given] * len(places)
    if len(places) == 1 and (source := places[0][1]).kind != "file":
        stems = {inner.stem.removesuffix(f"_{role}") for inner in sources_in(given)}
        if source.stem not in stems:  # Slices, like the input.
            return [given]
    return pair_by_name(places, given, role)


def _choose_stems(sources: list[Source], folder: Path) -> list[str]:
    """Name `a.png` and `a.tif` apart, and as earlier runs did: the first is `a`, then `a_tif`."""
    natural = {_folded(source.stem) for source in sources}
    taken: set[str] = set()

    def candidates(source: Source) -> Iterator[str]:
        yield source.stem
        longer = source.path.name.replace(".", "_") if source.kind == "file" else source.stem
        longer = source.stem + longer[len(source.stem) :]
        for number in count(1):
            if _folded(name := longer + f"_{number}" * (number > 1)) not in natural:
                yield name

    def owner(stem: str) -> str | None:
        record = read_record(record_path(folder, stem))
        return record and str(record.get("input", {}).get("path")).rpartition("/")[2]

    def choose(source: Source) -> str:
        name = Path(os.path.abspath(source.path)).name  # noqa: PTH100
        options = (stem for stem in candidates(source) if _folded(stem) not in taken)
        free = []
        for stem in options:
            holder = owner(stem)
            if holder == name:
                return stem
            free += [stem] * (holder is None)
            if len(free) == 2:
                break
        return free[0]

    stems = []
    for source in sources:
        stems.append(choose(source))
        taken.add(_folded(stems[-1]))
    return stems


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
