"""Users' text stays text: in terminals, in spreadsheets and in pictures."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fuzzyseg.errors import InputError

# Control codes, line separators, direction overrides, and the bytes of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def printable(text: object) -> str:
    """Return `text` on one line, with anything that a terminal would obey spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def safe_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Stream a table to `path` as UTF-8, with every cell safe. None is an empty cell."""
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(safe_cell, header))
        writer.writerows((safe_cell(_rounded(cell)) for cell in row) for row in rows)


def _rounded(cell: object) -> object:
    """Drop the digits that say nothing. A whole number, such as a sum of pixels, stays exact."""
    return float(f"{cell:.9g}") if isinstance(cell, float) and not cell.is_integer() else cell


def describe_error(error: BaseException) -> str:
    """Return the cause of a failure as one line."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory for this input"
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def unit_symbol(unit: str) -> str:
    """Return a unit as it is printed: "um^3" is "µm³"."""
    return unit.replace("um", "µm").replace("^2", "²").replace("^3", "³")
