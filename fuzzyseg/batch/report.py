"""The report: one page that needs no network and no other file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from PIL import PngImagePlugin

from fuzzyseg import __version__
from fuzzyseg.batch.job import Outcome
from fuzzyseg.batch.review import Verdict
from fuzzyseg.output.names import PREVIEW_SUFFIX, THUMBNAIL_KEY
from fuzzyseg.output.text import printable


def write_report(path: Path, folder: Path, outcomes: Sequence[Outcome], verdict: Verdict) -> None:
    """Stream the page to `path`: failures first, then doubts, then the most uncertain."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fuzzyseg.batch", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["printable"] = printable
    page = environment.get_template("report.html.jinja").stream(
        rows=_rows(folder, outcomes, verdict),
        classes=verdict.classes,
        is_shared=verdict.is_shared,
        total=len(outcomes),
        failed=sum(outcome.status == "failed" for outcome in outcomes),
        doubted=sum(map(bool, verdict.doubts)),
        version=__version__,
    )
    page.enable_buffering(1024)
    with path.open("wb") as file:
        page.dump(file, encoding="utf-8")


def _rows(folder: Path, outcomes: Sequence[Outcome], verdict: Verdict) -> Iterator[dict[str, Any]]:
    def doubt(index: int) -> tuple[bool, bool, float]:
        is_failed = outcomes[index].status == "failed"
        return is_failed, bool(verdict.doubts[index]), verdict.uncertainty[index]

    for index in sorted(range(len(outcomes)), key=doubt, reverse=True):
        outcome = outcomes[index]
        record, link, thumbnail = outcome.read_record(), "", ""
        for name in record["outputs"] if record else ():
            if name.endswith(PREVIEW_SUFFIX) and outcome.record_path:
                preview = outcome.record_path.with_name(name)
                link = quote(os.fsencode(preview.relative_to(folder).as_posix()))
                thumbnail = _thumbnail(preview)
        yield {
            "index": index,
            "name": outcome.name,
            "error": outcome.error,
            "record": record,
            "doubts": verdict.doubts[index],
            "link": link,
            "thumbnail": thumbnail,
        }


def _thumbnail(preview: Path) -> str:
    with suppress(OSError, SyntaxError), PngImagePlugin.PngImageFile(preview) as picture:
        return str(picture.info.get(THUMBNAIL_KEY, ""))
    return ""  # The user edited the preview.
