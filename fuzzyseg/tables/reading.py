"""Find a file's separator and header, and read its cells as text."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from itertools import count, islice, pairwise
from pathlib import Path

import pandas as pd

from fuzzyseg.errors import InputError
from fuzzyseg.tables.numbers import MISSING, is_amount

# In order of preference, since commas and spaces also occur inside cells.
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": r"\s+"}
MAX_BYTES = 1 << 30
_HEAD_LINES, _HEAD_CHARACTERS = 200, 1 << 18
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

Row = list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """The cells as they were typed, indexed by the row numbers that a spreadsheet shows."""

    path: Path
    cells: pd.DataFrame
    separator: str
    notes: tuple[str, ...]

    def column(self, name: str) -> str:
        """Return the column that a user means by a name, or by a position from 1."""
        names = list(self.cells.columns)
        found = [known for known in names if known == name]
        found = found or [known for known in names if known.casefold() == name.strip().casefold()]
        if not found and name.isdecimal() and 1 <= int(name) <= len(names):
            return str(names[int(name) - 1])
        if len(found) != 1:
            raise InputError(f"{self.path.name} has no column {name!r}; it has {listed(names)}")
        return str(found[0])


def listed(names: list[str], most: int = 20) -> str:
    """Join names for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def read_table(
    path: Path,
    *,
    separator: str | None = None,
    header_row: int | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read delimited text. `separator` is a key of `SEPARATORS`, and `header_row` 0 means none."""
    text = _text_of(path, encoding)
    lines = list(islice(io.StringIO(text[:_HEAD_CHARACTERS]), _HEAD_LINES + (header_row or 0)))
    head = "".join(
        lines if lines[-1].endswith("\n") or len(text) <= _HEAD_CHARACTERS else lines[:-1] or lines
    )
    chosen = separator or max(SEPARATORS, key=lambda name: _fitness(_rows(head, name)))
    rows = _rows(head, chosen)
    if not any(rows):
        raise InputError(f"{path.name} has no rows that can be read; look for an unclosed quote")
    header, start = _find_header(rows) if header_row is None else (header_row, header_row)
    if header > len(rows):
        raise InputError(f"{path.name} has no row {header}; give another --header-row")
    if not header and start and separator is None and chosen == "," and len(rows[start]) == 2:
        raise InputError(
            f"{path.name} may be two columns, or one with decimal commas; "
            "give --separator , for two or --separator ';' for one"
        )
    width = len(rows[header - 1]) if header else _usual_width(rows)
    cells = _body(path, text, chosen, start, max(width, _usual_width(rows[start:])), head)
    cells.columns = _distinct_names(rows[header - 1] if header else [], cells.shape[1])
    notes = [] if header else ["There is no header row, so the columns are numbered."]
    if titles := sum(map(bool, rows[: header - 1 if header else start])):
        notes.append(f"Passed over {titles} row(s) above the table.")
    return Table(path, cells, chosen, tuple(notes))


def _text_of(path: Path, encoding: str) -> str:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path.name} is a workbook; save its sheet as CSV first")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path.name} is over the limit of 1 GB; use MiniBatchFuzzyCMeans.partial_fit"
        )
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not a known text encoding") from error
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{path.name} is not {encoding} text; save it as CSV UTF-8, or give --encoding "
            "(cp1252 for Excel's CSV, utf-16 for its Unicode text)"
        )
    if not text.strip():
        raise InputError(f"{path.name} is empty")
    return text


def _parse(text: str, separator: str, width: int) -> pd.DataFrame:
    return pd.read_csv(
        io.StringIO(text),
        sep=SEPARATORS[separator],
        header=None,
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _room(text: str, separator: str) -> int:
    """Return more columns than any row of `text` has, even one with line breaks in a cell."""
    pattern = re.compile(SEPARATORS[separator].replace("|", r"\|"))
    return 2 * max(len(pattern.findall(line)) for line in text.split("\n")) + 2


def _rows(head: str, separator: str) -> list[Row]:
    """Return the first rows, stripped, and without empty cells at their ends."""
    for ending in ("", '"'):  # The head may end inside a quoted cell.
        try:
            frame = _parse(head + ending, separator, _room(head, separator))
        except pd.errors.ParserError:
            continue
        rows = [[cell.strip() for cell in row] for row in frame.to_numpy().tolist()]
        return [row[: max((i for i, cell in enumerate(row, 1) if cell), default=0)] for row in rows]
    return []


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _fitness(rows: list[Row]) -> tuple[bool, int, float]:
    """Rank a separator: it splits the rows, leaves the most numbers, and splits them alike."""
    width, rows = _usual_width(rows), [row for row in rows if row]
    numeric = sum(len(cell) for row in rows for cell in row if is_amount(cell))
    return width > 1, numeric, sum(len(row) == width for row in rows) / (len(rows) or 1)


def _find_header(rows: list[Row]) -> tuple[int, int]:
    """Return the header's row number, or 0, and how many rows come before the data."""
    width = _usual_width(rows)
    filled = [row + [""] * (width - len(row)) for row in rows]
    late = [row for row in filled if any(row)]
    late = late[len(late) // 2 :]
    numeric = [
        j
        for j in range(width)
        if 2 * sum(is_amount(row[j]) for row in late) > sum(row[j] not in MISSING for row in late)
    ]

    def words(row: Row) -> int:
        return sum(row[j] not in MISSING and not is_amount(row[j]) for j in numeric)

    def is_wide(row: Row) -> bool:
        return 2 * sum(map(bool, row)) > width or (width == 2 and bool(row[1]))

    def is_data(row: Row) -> bool:
        return not words(row) and is_wide(row) and any(is_amount(row[j]) for j in numeric)

    first = next((i for i, row in enumerate(filled) if is_data(row)), len(rows))
    # A title may hold a number, but hardly one in every column.
    whole = next(
        (i for i, row in enumerate(filled) if is_data(row) and all(row[j] for j in numeric)), first
    )
    if above := [i for i in range(whole) if is_wide(filled[i]) and not is_data(filled[i])]:
        header = max(
            above, key=lambda i: (words(filled[i]), sum(map(bool, filled[i])) if numeric else 0)
        )
        return header + 1, header + 1
    if first < len(rows) and _counts_up([filled[first][j] for j in numeric]):
        return first + 1, first + 1
    return 0, first if first < len(rows) else 0


def _counts_up(cells: Row) -> bool:
    """Whether cells rise in equal whole steps, as years and wavelengths in a header do."""
    cells = cells[1:] if cells[:1] == [""] else cells
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and steps.pop() > 0 and (cells[0] == "0" or int(cells[0]) >= 100)


def _body(path: Path, text: str, separator: str, start: int, width: int, head: str) -> pd.DataFrame:
    try:
        cells = _parse(text, separator, max(_room(head, separator) // 2 + 1, width + 1))
    except pd.errors.ParserError as error:
        cause = " ".join(str(error).rpartition("error:")[2].split())
        raise InputError(
            f"{path.name} is not a regular table ({cause}); check its quotes"
        ) from error
    cells = cells.set_axis(cells.index + 1).iloc[start:]
    is_filled = cells.to_numpy() != ""
    beyond = [
        row
        for row, rest in cells.iloc[is_filled[:, width:].any(axis=1), width:].iterrows()
        if "".join(rest).strip()
    ]
    if beyond:
        raise InputError(
            f"row {beyond[0]} of {path.name} has more than the table's {width} columns; "
            "quote any cell that holds the separator, or give --separator"
        )
    cells = cells.iloc[is_filled[:, :width].any(axis=1), :width]
    if cells.empty:
        raise InputError(f"{path.name} has a header but no rows")
    return cells


def _distinct_names(header: Row, width: int) -> list[str]:
    names: dict[str, None] = {}
    for position in range(width):
        name = " ".join(header[position].split()) if position < len(header) else ""
        names[fresh_name(name or f"column_{position + 1}", names)] = None
    return list(names)


def fresh_name(name: str, taken: Container[str]) -> str:
    """Return `name`, with a number after it if it is taken."""
    return next(new for n in count(1) if (new := f"{name}_{n}" if n > 1 else name) not in taken)
