"""What `fuzzyseg segment` prints when it is done."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

from fuzzyseg.batch import Outcome, Study
from fuzzyseg.output.bundle import Record
from fuzzyseg.output.names import PREVIEW_SUFFIX
from fuzzyseg.output.text import unit_symbol
from fuzzyseg_cli import terminal

_MOST_CHANNELS = 6


def print_image(outcome: Outcome) -> None:
    """Print one image's classes, what was decided for it, and where its files are."""
    record, path = outcome.read_record(), outcome.record_path
    if record is None or path is None:
        return
    settings, shape = record["settings"], " × ".join(map(str, record["input"]["shape"]))
    fit = f"{record['n_iter']} iterations" if record["n_iter"] else "given centres"
    method = record["choices"].get("method", settings["method"])
    features = f" on {settings['features']} features" * (settings["features"] != "auto")
    terminal.say(f"{outcome.name}: {shape}, method {method}{features}, {fit}")
    terminal.say()
    _print_scores(record)
    _print_classes(record)
    terminal.say()
    for note in _remarks(record):
        terminal.say(note)
    verb = "Wrote to" if outcome.status == "done" else "Up to date in"
    terminal.say(f"{verb} {path.parent}/: {', '.join(_abridged([*record['outputs'], path.name]))}")
    for name in record["outputs"]:
        if name.endswith(PREVIEW_SUFFIX):
            terminal.say(f"To see the result, open {path.with_name(name)}")


def print_study(study: Study) -> None:
    """Print the failures, the totals and where the summary and the report are."""
    for outcome in study.failed:
        is_named = outcome.name in outcome.error
        terminal.complain(outcome.error if is_named else f"{outcome.name}: {outcome.error}")
    count = Counter(outcome.status for outcome in study.outcomes)
    terminal.say(
        f"{count['done']} segmented, {count['skipped']} up to date, {count['failed']} failed"
    )
    if study.model:
        terminal.say(f"Shared centres: {study.model}")
    terminal.say(f"Table: {study.summary}")
    terminal.say(f"To see the results, open {study.report}")


def as_json(study: Study) -> dict[str, Any]:
    """Return a single image's run record with its files, or every input's status."""

    def entry(outcome: Outcome) -> dict[str, Any]:
        return {
            "image": outcome.name,
            "status": outcome.status,
            "error": outcome.error or None,
            "record": _text(outcome.record_path),
        }

    if study.summary:
        paths = {name: _text(getattr(study, name)) for name in ("summary", "report", "model")}
        return paths | {"images": list(map(entry, study.outcomes))}
    (outcome,) = study.outcomes
    record, path = outcome.read_record() or {}, outcome.record_path or Path()
    files = [str(path.with_name(name)) for name in record["outputs"]]
    return entry(outcome) | {"files": [*files, str(path)]} | record


def _text(path: Path | None) -> str | None:
    return str(path) if path else None


def _print_scores(record: Record) -> None:
    if scores := record["choices"].get("n_classes_scores"):
        chosen = len(record["classes"])
        rows = [[c, f"{s:.4g}", "chosen" * (int(c) == chosen)] for c, s in scores.items()]
        terminal.print_table(["classes", "score (higher is better)", ""], rows)
        terminal.say()


def _print_classes(record: Record) -> None:
    classes, unit = record["classes"], record["size_unit"]
    is_volume = len(record["input"]["shape"]) - _other_axes(record) == 3
    columns: dict[str, list[Any]] = {"class": [one["label"] for one in classes]}
    if any(one["name"] != f"class {one['label']}" for one in classes):
        columns["name"] = [one["name"] for one in classes]
    columns["centre"] = [
        ", ".join(map(_number, centre[:_MOST_CHANNELS])) + ", ..." * (len(centre) > _MOST_CHANNELS)
        for centre in record["centers"]
    ]
    columns["voxels" if is_volume else "pixels"] = [f"{one['count']:,}" for one in classes]
    columns["fraction"] = [f"{one['fraction']:.1%}" for one in classes]
    if classes[0]["size"] is not None:
        per_frame = " per frame" * (record["input"]["time_axis"] is not None)
        title = "volume" if is_volume else "area"
        title += (f" ({unit_symbol(unit)})" if unit else "") + per_frame
        columns[title] = [_number(one["size"], ",") for one in classes]
    rows = zip(*columns.values(), strict=True)
    terminal.print_table(list(columns), rows, [one["colour"] for one in classes])


def _other_axes(record: Record) -> int:
    return sum(record["input"][axis] is not None for axis in ("channel_axis", "time_axis"))


def _number(value: float, separator: str = "") -> str:
    return f"{value:{separator}.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _remarks(record: Record) -> list[str]:
    remarks = [*_choices(record["choices"]), *record["notes"]]
    if not record["converged"]:
        remarks.append("The fit did not converge; raise --max-iter.")
    if record["flagged_pixels"] is not None:
        share = record["flagged_pixels"] / max(sum(one["count"] for one in record["classes"]), 1)
        limit = record["postprocess"]["min_membership"]
        remarks.append(f"{share:.1%} of the labelled pixels have a top membership under {limit:g}.")
    if (count := record["n_objects"]) is not None:
        remarks.append(f"Found {count:,} object{'s' * (count != 1)}.")
    return remarks


def _choices(choices: dict[str, Any]) -> list[str]:
    """Return a sentence on what was measured and corrected, if anything was."""
    parts = [f"noise {_number(choices['noise'])}"] if "noise" in choices else []
    if choices.get("impulses"):
        parts.append(f"{choices['impulses']:.1%} impulses replaced")
    if "smoothing" in choices:
        parts.append("smoothed" if choices["smoothing"] else "not smoothed")
    if "bias" in choices:
        kinds = " and ".join(sorted({field["kind"] for field in choices["bias"] or ()}))
        parts.append(f"shading corrected ({kinds})" if kinds else "no shading corrected")
    return [f"{', '.join(parts).capitalize()}."] if parts else []


def _abridged(names: list[str]) -> list[str]:
    """Write each class's files once: scan_heatmap_{1..3}.png."""
    pattern = re.compile(r"(?:(?<=_heatmap_)|(?<=_membership_)|(?<=_mask_))\d+(?=\.[a-z.]+$)")
    groups = Counter(pattern.sub("\0", name) for name in names)
    return [name.replace("\0", f"{{1..{count}}}") for name, count in groups.items()]
