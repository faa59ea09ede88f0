"""A set of files that is replaced together, and only where nothing would be lost.

A bundle's record lists the SHA-256 of each of its files. A file that still has that hash is
fuzzyseg's to replace or remove; any other is the user's.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fuzzyseg.errors import InputError
from fuzzyseg.output.atomic import refuse_inputs, remove, stage_of, staging

Record = dict[str, Any]

# Larger data is known by its files' sizes and dates, since reading it would take long.
LARGEST_HASHED = 1 << 30
_WAY_OUT = "move it, write to another folder or pass --overwrite"


def digest_of(path: Path) -> str:
    """Return the SHA-256 of a file, or of the names and files in a folder."""
    if path.is_dir():
        files = {f.relative_to(path).as_posix(): f.stat() for f in path.rglob("*") if f.is_file()}
        if sum(stat.st_size for stat in files.values()) > LARGEST_HASHED:
            return digest_json({name: (s.st_size, s.st_mtime_ns) for name, s in files.items()})
        return digest_json({name: digest_of(path / name) for name in files})
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def digest_json(value: object) -> str:
    """Return the SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_record(path: Path) -> Record | None:
    """Return the record at `path`, or None if there is no file or it is not a record."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    is_record = isinstance(record, dict) and str(record.get("format")).startswith("fuzzyseg-")
    return record if is_record and isinstance(record.get("outputs"), dict) else None


def is_current(path: Path, record: Record | None, fingerprint: str) -> bool:
    """Say whether `record`, read from `path`, describes a finished bundle with `fingerprint`."""
    return (
        record is not None
        and record.get("fingerprint") == fingerprint
        and not stage_of(path).exists()
        and all((path.parent / name).exists() for name in record["outputs"])
    )


def check_replaceable(
    folder: Path, files: Mapping[str, str | None], previous: Record | None
) -> None:
    """Refuse to write `files`, given with their new hashes if known, over any of the user's."""
    owned = previous["outputs"] if previous else {}
    for name, digest in files.items():
        target = folder / name
        if target.exists() and digest_of(target) not in (digest, owned.get(name)):
            cause = "was edited after it was written" if name in owned else "is not fuzzyseg's"
            raise InputError(f"{target} {cause}; {_WAY_OUT}")


@contextmanager
def write_bundle(
    path: Path,
    record: Record,
    *,
    overwrite: bool = False,
    inputs: Sequence[Path] = (),
    check_previous: Callable[[Record], None] = lambda _: None,
) -> Iterator[Path]:
    """Yield a folder to write files in, then move them beside `path` and write `record` there.

    Unless `overwrite` is true, `check_previous` may refuse to replace the record now at `path`,
    and an edited or unknown file in the way stops everything before anything is replaced.
    """
    folder = path.parent
    with staging(path) as stage:
        _undo_interrupted(stage / path.name, folder, inputs)
        previous = read_record(path)
        if not overwrite and path.exists():
            if previous is None or previous.get("checksum") != _checksum(previous):
                raise InputError(f"{path} was edited or is not fuzzyseg's; {_WAY_OUT}")
            check_previous(previous)
        owned = previous["outputs"] if previous else {}

        yield stage

        written = {file.name: digest_of(file) for file in sorted(stage.iterdir())}
        refuse_inputs([path, *(folder / name for name in written)], inputs)
        if not overwrite:
            check_replaceable(folder, written, previous)
        record["outputs"] = written
        record["checksum"] = _checksum(record)
        # From here on, the staged record tells the next run which files a killed one had moved.
        (stage / path.name).write_text(json.dumps(record, indent=2, allow_nan=False) + "\n")
        try:
            _commit(stage, path, written, owned, inputs)
        except KeyboardInterrupt:  # A moment's work is left, and it keeps the folder consistent.
            _commit(stage, path, written, owned, inputs)
            raise


def roll_back(path: Path, inputs: Sequence[Path]) -> None:
    """Clear away what a killed process had written of the bundle whose record is `path`."""
    if stage_of(path).exists():
        with staging(path) as stage:
            _undo_interrupted(stage / path.name, path.parent, inputs)


def _commit(
    stage: Path, path: Path, written: dict[str, str], owned: dict[str, str], inputs: Sequence[Path]
) -> None:
    _remove_unedited(path.parent, {n: d for n, d in owned.items() if n not in written}, inputs)
    for name in (*written, path.name):
        staged, target = stage / name, path.parent / name
        if staged.is_dir() and target.exists():  # One folder cannot replace another in one step.
            target.rename(stage / f".{name}")
        if staged.exists():
            staged.replace(target)


def _undo_interrupted(staged_record: Path, folder: Path, inputs: Sequence[Path]) -> None:
    if record := read_record(staged_record):
        _remove_unedited(folder, record["outputs"], inputs)
    for leftover in staged_record.parent.iterdir():
        remove(leftover)


def _remove_unedited(folder: Path, digests: dict[str, str], inputs: Sequence[Path]) -> None:
    for name, digest in digests.items():
        file = folder / name
        is_ours = file.name == name and file.exists() and digest_of(file) == digest
        if is_ours and not any(source.exists() and file.samefile(source) for source in inputs):
            remove(file)


def _checksum(record: Record) -> str:
    return digest_json({key: value for key, value in record.items() if key != "checksum"})
