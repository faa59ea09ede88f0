"""Which input a result came from, so that one image's result never replaces another's."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fuzzyseg.errors import InputError
from fuzzyseg.output.bundle import LARGEST_HASHED, Record, digest_json, digest_of


@dataclass(frozen=True)
class Identity:
    """An input's path as seen from the output folder (None for an array), and its content's hash.

    An input stays the same one when it is changed in place, or moved unchanged.
    """

    path: str | None
    digest: str

    def matches(self, record: Record) -> bool:
        """Say whether `record` was written for this input."""
        theirs = record.get("input", {})
        return theirs.get("digest") == self.digest or (
            self.path is not None and theirs.get("path") == self.path
        )

    def check(self, record: Record, folder: Path) -> None:
        """Refuse to replace another input's result in `folder`."""
        if not self.matches(record):
            path = record.get("input", {}).get("path")
            other = os.path.normpath(folder / path) if path else "another array"
            raise InputError(
                f"{folder} holds the result of {other} under the same name; "
                "write to another folder or pass --overwrite"
            )


def path_from(folder: Path, path: Path) -> str:
    """Return the way from a resolved `folder` to `path`, which survives moving both together."""
    path = Path(os.path.realpath(path.parent), path.name)  # A linked file keeps its own name.
    way = os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
    return way.replace(os.sep, "/")


def digest_files(paths: Iterable[Path]) -> str:
    """Return a hash of the files, and of those in any folders. One file gives its SHA-256."""
    files = [
        file
        for path in paths
        for file in (sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path])
    ]
    stats = [file.stat() for file in files]
    if sum(stat.st_size for stat in stats) > LARGEST_HASHED:
        return digest_json([(stat.st_size, stat.st_mtime_ns) for stat in stats])
    digests = [digest_of(file) for file in files]
    return digests[0] if len(digests) == 1 else digest_json(digests)
