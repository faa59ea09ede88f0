"""The output of a command that makes one file from one input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from fuzzyseg import __version__
from fuzzyseg.output.atomic import atomic_write
from fuzzyseg.output.bundle import Record, write_bundle
from fuzzyseg.output.identity import Identity, digest_files, path_from

VERSION = 1


def write_single(
    source: Path,
    output: Path,
    kind: str,
    suffixes: Sequence[str],
    report: Record,
    overwrite: bool,
    write: Callable[[Path], None],
) -> Path:
    """Call `write` so that the file appears whole, and return its path.

    `output` names the file if it ends in one of `suffixes`. Otherwise it is a folder, which gets
    `<stem>_<kind>` and a record, by which a rerun knows what it may replace.
    """
    if output.suffix.lower() in suffixes and not output.is_dir():
        with atomic_write(output, overwrite=overwrite, inputs=[source]) as draft:
            write(draft)
        return output
    identity = Identity(path_from(output.resolve(), source), digest_files([source]))
    record = {
        "format": f"fuzzyseg-{kind}",
        "version": VERSION,
        "fuzzyseg": __version__,
        "input": {"path": identity.path, "digest": identity.digest},
        **report,
    }
    name = f"{source.stem}_{kind}"
    with write_bundle(
        output / f"{name}.json",
        record,
        overwrite=overwrite,
        inputs=[source],
        check_previous=lambda previous: identity.check(previous, output),
    ) as stage:
        write(stage / f"{name}{suffixes[0]}")
    return output / f"{name}{suffixes[0]}"
