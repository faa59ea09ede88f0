"""Choose a table's columns, and turn them into the numbers that are clustered."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.tables.numbers import (
    MISSING,
    is_ambiguous,
    marks_of,
    marks_proved,
    to_numbers,
    without_symbol,
)
from fuzzyseg.tables.reading import Table, listed

MAX_CATEGORIES = 50
_SAMPLE = 2000
_ID_NAME = re.compile(
    r"(?i:(.*[^a-z])?(id|uuid|identifier)([^a-z].*)?"
    r"|index|idx|key|no\.?|nr\.?|#|row|unnamed: 0)|.*[a-z]I[dD]"
)
_CLASS_NAME = re.compile(
    r"(?i)(label|class|target|cluster|truth|membership_\d+|outlier_score)(_\d+)?"
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average):?")


@dataclass(frozen=True)
class Choice:
    """Which columns to use, named as a user would. No `columns` means all that suit."""

    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    truth: str | None = None
    one_hot: bool = False
    fill: bool = False
    decimal: str | None = None


@dataclass(eq=False)
class TableFeatures:
    """`values` has a row for each row of the table where `usable`, and a column per name."""

    values: Array
    names: list[str]
    is_category: Array
    usable: Array
    decimal: str
    left_out: dict[str, str]
    notes: list[str] = field(default_factory=list)

    def scaling(self, z_score: bool) -> tuple[Array, Array]:
        """Return the mean and spread to take out of each column. Categories stay 0 and 1."""
        scaled = ~self.is_category & z_score
        return np.where(scaled, self.values.mean(axis=0), 0), np.where(
            scaled, self.values.std(axis=0), 1
        )


def features_of(table: Table, choice: Choice) -> TableFeatures:
    """Return the usable numbers of a table, with the reason for each column that is left out."""
    wanted = [table.column(name) for name in choice.columns]
    reasons = {table.column(name): "dropped" for name in choice.drop}
    if choice.truth is not None:
        reasons[table.column(choice.truth)] = "the truth"
    is_data = _data_rows(table.cells)
    cells = table.cells[is_data].apply(lambda column: without_symbol(column, _sample(column)))
    samples = {name: _sample(cells[name]) for name in cells.columns}
    numeric = {
        name
        for name, sample in samples.items()
        if 2 * sum(bool(marks_of(cell)) for cell in sample) > len(sample)
    }
    proved = marks_proved(cell for name in numeric - set(reasons) for cell in samples[name])
    columns: dict[str, Array] = {}
    categories: set[str] = set()
    for name in (name for name in cells.columns if name not in reasons):
        if wanted and name not in wanted:
            reasons[name] = "not asked for"
        elif not wanted and (reason := _reason_by_name(name)):
            reasons[name] = reason
        elif name in numeric:
            decimal = choice.decimal or _decimal(table, name, samples[name], proved)
            columns[name] = _numbers(table, cells[name], decimal)
            if not wanted and (reason := _reason_by_values(columns[name], samples[name])):
                reasons[name] = reason
                del columns[name]
        elif isinstance(found := _categories(cells[name], choice.one_hot), dict):
            columns |= found
            categories |= set(found)
        elif wanted:
            raise InputError(f"column {name} of {table.path.name} cannot be used: {found}")
        else:
            reasons[name] = found
    if not columns:
        causes = listed([f"{name} ({reason})" for name, reason in reasons.items()], 8)
        raise InputError(f"{table.path.name} has no column to cluster: {causes}")
    decimal = choice.decimal or ("," if set(proved) == {","} else ".")
    return _complete(table, columns, categories, is_data, choice.fill, decimal, reasons)


def labels_of(table: Table, name: str) -> Array:
    """Return a column as text, with "" where it is missing."""
    cells = _one_spelling(table.cells[table.column(name)])
    return cells.where(~cells.isin(MISSING - {"None", "none", "NONE"}), "").to_numpy(str)


def _complete(
    table: Table,
    columns: dict[str, Array],
    categories: set[str],
    is_data: Array,
    fill: bool,
    decimal: str,
    reasons: dict[str, str],
) -> TableFeatures:
    """Fill or leave out the rows with empty cells, and then the columns that do not vary."""
    values, usable, notes = np.column_stack(list(columns.values())), is_data.copy(), []
    if not is_data.all():
        rows = _rows(table, ~is_data)
        notes.append(f"Not clustered, as a total, a footnote or a repeated header: row {rows}.")
    gaps = np.isnan(values)
    kept = ~(gaps.all(axis=1) if fill else gaps.any(axis=1))
    usable[is_data] = kept
    holed = listed(
        [name for name, any_gap in zip(columns, gaps.any(axis=0), strict=True) if any_gap], 5
    )
    if not kept.any():
        raise InputError(
            f"every row of {table.path.name} has an empty cell in {holed}; give --fill or --drop"
        )
    if not kept.all():
        notes.append(
            f"Not clustered, for empty cells in {holed}: row {_rows(table, is_data & ~usable)}."
            + ("" if fill else " --fill puts the column's mean in them.")
        )
    values, gaps = values[kept], gaps[kept]
    if gaps.any():
        values = np.where(
            gaps, np.nansum(values, axis=0) / np.maximum((~gaps).sum(axis=0), 1), values
        )
        notes.append(f"Filled {gaps.sum():,} empty cell(s) with their column's mean.")
    varies = np.ptp(values, axis=0) > 0
    if not varies.any():
        raise InputError(
            f"{table.path.name} has {len(values)} usable row(s), all alike: nothing to cluster"
        )
    names = [name for name, keep in zip(columns, varies, strict=True) if keep]
    reasons = reasons | dict.fromkeys((name for name in columns if name not in names), "constant")
    is_category = np.array([name in categories for name in names])
    return TableFeatures(values[:, varies], names, is_category, usable, decimal, reasons, notes)


def _rows(table: Table, where: Array) -> str:
    return listed([str(row) for row in table.cells.index[where]], 5)


def _data_rows(cells: pd.DataFrame) -> Array:
    """Mark the rows that are neither the header again, nor the summaries at the table's foot."""
    is_data = (cells.to_numpy() != np.array(cells.columns, object)).any(axis=1)
    for row in range(len(cells) - 1, max(len(cells) - 6, 0), -1):
        first = next((cell.strip() for cell in cells.iloc[row] if cell.strip()), "")
        is_note = (
            cells.shape[1] > 2 and not marks_of(first) and sum(map(bool, cells.iloc[row])) == 1
        )
        is_summary = _SUMMARY.fullmatch(first) and (cells.iloc[:row] != first).all(axis=None)
        if not (is_note or is_summary):
            break
        is_data[row] = False
    return np.asarray(is_data)


def _sample(cells: pd.Series) -> list[str]:
    """Return filled cells from all over a column."""
    filled = cells[~cells.isin(MISSING)]
    stripped = map(str.strip, filled.iloc[:: max(1, len(filled) // _SAMPLE)])
    return [cell for cell in stripped if cell not in MISSING]


def _decimal(table: Table, name: str, sample: list[str], proved: dict[str, str]) -> str:
    """Return a column's decimal mark: from its own cells, or else from the other columns'."""
    for found in (marks_proved(sample), proved):
        if len(found) == 1:
            return next(iter(found))
    if len(own := marks_proved(sample)) == 2:
        raise InputError(
            f"column {name} of {table.path.name} mixes decimal marks, as in {own['.']} and "
            f"{own[',']}; make them alike"
        )
    for cell in filter(is_ambiguous, sample):
        if "," in cell or table.separator == ";":
            raise InputError(
                f"{cell} in column {name} of {table.path.name} may have a decimal mark or a "
                "thousands mark; give --decimal . or --decimal ,"
            )
    return "."


def _numbers(table: Table, cells: pd.Series, decimal: str) -> Array:
    values = to_numbers(cells, decimal)
    for row, cell in cells[np.isnan(values)].items():
        if cell.strip() not in MISSING:
            raise InputError(
                f"row {row} of {table.path.name} has {cell.strip()[:40]!r} in the number column "
                f"{cells.name}; correct or empty the cell, or --drop the column"
            )
    return values


def _reason_by_name(name: str) -> str | None:
    return (
        "an ID" if _ID_NAME.fullmatch(name) else "a class" if _CLASS_NAME.fullmatch(name) else None
    )


def _reason_by_values(values: Array, sample: list[str]) -> str | None:
    known = np.sort(values[~np.isnan(values)])
    if 2 * len(known) < len(values):
        return "mostly empty"
    is_code = all(cell.isdecimal() for cell in sample) and any(
        len(cell) > 2 and cell[0] == "0" for cell in sample
    )
    steps = np.diff(known)
    # Row numbers, perhaps with a few rows deleted.
    is_counter = (
        len(known) >= 6
        and (known == np.rint(known)).all()
        and steps.min() == 1
        and np.mean(steps == 1) >= 0.8
    )
    return "an ID" if is_code or is_counter else None


def _categories(cells: pd.Series, one_hot: bool) -> dict[str, Array] | str:
    """Return a 0-or-1 column per category, or the reason why not."""
    cells = _one_spelling(cells)
    kinds = sorted(set(cells) - {""})
    if set(kinds) <= MISSING:
        return "empty"
    if all(_DATE.match(kind) for kind in set(kinds) - MISSING):
        return "dates"
    if len(kinds) > MAX_CATEGORIES or 2 * len(kinds) > len(cells):
        return "free text"
    if not one_hot:
        return "text; --one-hot uses it"
    return {f"{cells.name}={kind}": (cells == kind).to_numpy(float) for kind in kinds}


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Give cells that differ only in case, spaces or a full stop the spelling that comes first."""
    firsts: dict[str, str] = {}
    spellings = {}
    for cell in cells.unique():
        tidy = " ".join(unicodedata.normalize("NFKC", cell).split())
        spellings[cell] = firsts.setdefault(
            tidy.casefold().removesuffix("."), tidy.removesuffix(".")
        )
    return cells.map(spellings)
