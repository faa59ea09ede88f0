"""`summary.csv` and `report.html`, built from the run records one at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from fuzzyseg.batch.job import Outcome
from fuzzyseg.output.atomic import stage_of
from fuzzyseg.output.bundle import (
    Record,
    check_replaceable,
    digest_json,
    is_current,
    read_record,
    write_bundle,
)
from fuzzyseg.output.text import write_csv

SUMMARY_NAME, REPORT_NAME, _RECORD_NAME = "summary.csv", "report.html", ".summary_record.json"

_CLASS_COLUMNS = ("label", "name", "count", "fraction", "size")
_IMAGE_COLUMNS = ("size_unit", "mean_uncertainty", "uncertain_fraction", "n_objects", "converged")


def check_summary(folder: Path) -> None:
    """Refuse, before any work, a summary or report that is the user's."""
    if not stage_of(folder / _RECORD_NAME).exists():  # After a kill, writing sorts them out.
        check_replaceable(
            folder, dict.fromkeys((SUMMARY_NAME, REPORT_NAME)), read_record(folder / _RECORD_NAME)
        )


def write_summary(
    folder: Path, outcomes: Sequence[Outcome], is_shared: bool, overwrite: bool
) -> None:
    """Write both files, unless they already describe these results."""
    path = folder / _RECORD_NAME
    states = [(one.name, one.error, (one.read_record() or {}).get("checksum")) for one in outcomes]
    fingerprint = digest_json([is_shared, states])
    if not overwrite and is_current(path, read_record(path), fingerprint):
        return

    from fuzzyseg.batch.report import write_report
    from fuzzyseg.batch.review import review

    verdict = review(outcomes, is_shared)
    record = {"format": "fuzzyseg-files", "fingerprint": fingerprint}
    with write_bundle(path, record, overwrite=overwrite) as stage:
        suffixes = [f"_{k + 1}" for k in range(verdict.channels)] if verdict.channels > 1 else [""]
        centres = [f"center{suffix}" for suffix in suffixes]
        header = ["image", "status", *_CLASS_COLUMNS, *_IMAGE_COLUMNS, *centres, "message"]
        rows = (
            row
            for outcome, doubts in zip(outcomes, verdict.doubts, strict=True)
            for row in _rows(outcome, outcome.read_record(), doubts, len(centres))
        )
        write_csv(stage / SUMMARY_NAME, header, rows)
        write_report(stage / REPORT_NAME, folder, outcomes, verdict)


def _rows(
    outcome: Outcome, record: Record | None, doubts: Sequence[str], channels: int
) -> Iterator[list[object]]:
    if record is None:
        blanks = [None] * (len(_CLASS_COLUMNS) + len(_IMAGE_COLUMNS) + channels)
        yield [outcome.name, "failed", *blanks, outcome.error]
        return
    for entry, centre in zip(record["classes"], record["centers"], strict=True):
        cells = [*map(entry.get, _CLASS_COLUMNS), *map(record.get, _IMAGE_COLUMNS), *centre]
        yield [outcome.name, "ok", *cells, *[None] * (channels - len(centre)), "; ".join(doubts)]
