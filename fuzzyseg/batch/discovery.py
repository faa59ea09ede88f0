"""Files, folders and globs to the images in them."""

from __future__ import annotations

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from fuzzyseg.errors import InputError
from fuzzyseg.io.formats import is_zarr
from fuzzyseg.io.sources import Source, natural_order, sources_among, sources_at
from fuzzyseg.output.atomic import stage_of
from fuzzyseg.output.bundle import read_record
from fuzzyseg.output.names import RECORD_SUFFIX
from fuzzyseg.output.text import describe_error

_WILDCARD = re.compile(r"[*?[]")
_STAGED_RECORD = re.compile(
    re.escape(stage_of(Path(f"STEM{RECORD_SUFFIX}")).name).replace("STEM", "(.+)"), re.DOTALL
)


@dataclass
class Found:
    """The inputs of a run.

    Attributes
    ----------
    root
        The folder that the output folder mirrors.
    is_single
        One file, series or stack was named, so there is no summary or report.
    unreadable
        Folders that could not be listed, with the cause.
    ignored
        Files that were named, as a shell's `*` does, but are not images.
    """

    root: Path
    sources: list[Source] = field(default_factory=list)
    is_single: bool = False
    unreadable: dict[Path, str] = field(default_factory=dict)
    ignored: list[Path] = field(default_factory=list)

    def place_of(self, path: Path) -> Path:
        """Return `path` within the tree."""
        return Path(os.path.relpath(path, self.root))


def discover(inputs: Sequence[Path], recursive: bool = False, stack: bool = False) -> Found:
    """Find each image once, in natural order, leaving out fuzzyseg's own outputs."""
    if not inputs:
        raise InputError("there is no input; name a file, a folder or a pattern")
    if len(inputs) == 1 and (inputs[0].is_file() or is_zarr(inputs[0])):
        return Found(inputs[0].parent, sources_at(inputs[0]), is_single=True)

    bases, folders, named = [], [], defaultdict(set)
    for given in inputs:
        base, matches = _expand(given)
        bases.append(os.path.abspath(base))  # noqa: PTH100, as resolving would leave the tree.
        for path in matches:
            if _is_folder(path):
                folders.append(path)
            else:
                named[path.parent].add(path.name)
    found, seen = Found(Path(os.path.commonpath(bases))), set[str]()
    for folder in folders:
        _add_folder(found, folder, recursive, stack, seen)
    for folder, names in named.items():
        if os.path.realpath(folder) not in seen:
            _add_files(found, folder, names, stack)

    if not found.sources:
        listed = ", ".join(map(str, inputs[:3])) + (", ..." if len(inputs) > 3 else "")
        has_subfolders = any(entry.is_dir() for folder in folders for entry in folder.iterdir())
        way_out = (
            "add --recursive to look in subfolders"
            if has_subfolders and not recursive
            else "check the path"
        )
        raise InputError(f"there are no images in {listed}; {way_out}")
    only = found.sources[0]
    is_volume = only.kind != "file" and only.path in (*folders, *named)
    found.is_single = len(found.sources) == 1 and is_volume and not found.unreadable
    return found


def _expand(given: Path) -> tuple[Path, list[Path]]:
    """Return the folder that `given` starts from, and what it names."""
    if given.exists():
        return given if _is_folder(given) else given.parent, [given]
    if not _WILDCARD.search(str(given)):
        raise InputError(f"{given} does not exist; check the path")
    matches = glob.glob(str(given), recursive=True)  # noqa: PTH207, as it may be absolute.
    if not matches:
        raise InputError(f"nothing matches {given}; check the pattern")
    fixed = takewhile(lambda part: not _WILDCARD.search(part), given.parts)
    return Path(*fixed), sorted(map(Path, matches), key=lambda p: (p.parent, natural_order(p)))


def _add_folder(found: Found, folder: Path, recursive: bool, stack: bool, seen: set[str]) -> None:
    if (real := os.path.realpath(folder)) in seen:  # Named twice, or a loop of links.
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
        passed = _own_outputs(folder, [entry.name for entry in entries])
        visible = [e for e in entries if e.name not in passed and not e.name.startswith(".")]
        # A broken link counts as a file, so that it is reported.
        files = [folder / e.name for e in visible if _is_input(e)]
        found.sources += sources_among(folder, files, stack)
    except (OSError, InputError) as error:
        found.unreadable[folder] = describe_error(error)
        return
    if recursive:
        for inner in sorted((folder / e.name for e in visible if _is_folder(e)), key=natural_order):
            _add_folder(found, inner, recursive, stack, seen)


def _is_folder(entry: Path | os.DirEntry[str]) -> bool:
    """A Zarr store is one image."""
    return entry.is_dir() and not entry.name.lower().endswith(".zarr")


def _is_input(entry: os.DirEntry[str]) -> bool:
    if entry.is_dir():
        return not _is_folder(entry)
    return entry.is_file() or not os.path.exists(entry)  # noqa: PTH110


def _add_files(found: Found, folder: Path, names: set[str], stack: bool) -> None:
    passed = _own_outputs(folder, [path.name for path in folder.iterdir()])
    files = [folder / name for name in names - passed if not name.startswith(".")]
    sources = sources_among(folder, files, stack)
    used = {file.name for source in sources for file in source.files}
    found.sources += sources
    found.ignored += sorted(folder / name for name in names - used)


def _own_outputs(folder: Path, names: list[str]) -> set[str]:
    """Return the files that the folder's run records list, those of a killed run included."""
    records = [folder / name for name in names if name.endswith(RECORD_SUFFIX)]
    for name in names:
        if name.startswith(".") and (staged := _STAGED_RECORD.fullmatch(name)):
            records.append(folder / name / f"{staged[1]}{RECORD_SUFFIX}")
    return {name for path in records if (record := read_record(path)) for name in record["outputs"]}
