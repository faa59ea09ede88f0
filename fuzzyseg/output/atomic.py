"""Files appear under their final names whole, or not at all."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fuzzyseg.errors import InputError


@contextmanager
def atomic_write(
    path: Path, *, overwrite: bool = True, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a path to write to, and move it to `path` if the block succeeds.

    An existing file is refused unless `overwrite` is true. One of `inputs` always is.
    """
    refuse_inputs([path], inputs)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name or pass --overwrite")
    with staging(path) as stage:
        yield stage / path.name
        (stage / path.name).replace(path)


def write_unless_different(path: Path, text: str, overwrite: bool, inputs: Iterable[Path]) -> None:
    """Write a UTF-8 file, refusing one that exists with other content unless `overwrite`."""
    if not (path.is_file() and path.read_bytes() == text.encode()):
        with atomic_write(path, overwrite=overwrite, inputs=inputs) as partial:
            partial.write_bytes(text.encode())


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if writing any of `targets` would replace one of `inputs`."""
    existing = [target for target in targets if target.exists()]
    for source in inputs if existing else ():
        for target in existing:
            if source.exists() and target.samefile(source):
                raise InputError(f"{target} is an input and is never replaced; write elsewhere")


def check_writable(folder: Path) -> None:
    """Refuse, before any work and without making it, a folder that cannot be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write to {folder}: {nearest} is a file; choose another folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {folder}: permission denied; choose another folder")


def stage_of(path: Path) -> Path:
    """Return the hidden folder in which `path` is prepared."""
    return path.with_name(f".{path.name}.partial")


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """Hold `stage_of(path)` against other processes, and remove it and its contents afterwards.

    Its name is fixed, so the next run finds and clears what a killed one left.
    """
    stage = stage_of(path)
    try:
        with _locked_folder(stage):
            try:
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        # The user knows the destination, not the hidden folder; a full disk names no file at all.
        if error.errno and str(error.filename or stage).startswith(str(stage)):
            raise OSError(error.errno, os.strerror(error.errno), str(path.parent)) from error
        raise


def remove(path: Path) -> None:
    """Delete a file, or a folder that stands for one (Zarr), if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _locked_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    while True:
        with suppress(FileNotFoundError):
            handle = os.open(folder, os.O_RDONLY)
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(handle, fcntl.LOCK_EX)
            if folder.exists() and os.path.samestat(os.fstat(handle), folder.stat()):
                break
            os.close(handle)
        folder.mkdir(exist_ok=True)  # The last holder removed it while we waited.
    try:
        yield
    finally:
        os.close(handle)
