"""Cells as numbers, under either decimal mark."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fuzzyseg.arrays import Array

MISSING = frozenset(
    spelling
    for word in ("", "NA", "N/A", "#N/A", "NaN", "null", "None", "<NA>", "-", "–", "—", "?", ".")
    for spelling in (word, word.lower(), word.upper())
)
# The range holds Unicode's currency signs, such as € and ₹.
_SYMBOL = re.compile(r"\s*([%$¢£¥\u20a0-\u20c0])\s*")
_SPACES = " \u00a0\u202f'’"


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+|[0-9]+\.(?![0-9]))"
    return re.compile(rf"[-+−]?{digits}(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def marks_of(cell: str) -> str:
    """Return the decimal marks under which a stripped cell is a number: "" if it is text."""
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell))


def is_amount(cell: str) -> bool:
    """Whether a stripped cell is a number, perhaps with a currency or percent sign."""
    return bool(marks_of(_SYMBOL.sub("", cell, count=1)))


def without_symbol(cells: pd.Series, sample: list[str]) -> pd.Series:
    """Strip the sign from a column of amounts, such as $5 or 12 %, if it has only one kind."""
    symbols = set(_SYMBOL.findall("".join(sample)))
    if len(symbols) != 1 or 2 * sum(map(is_amount, sample)) <= len(sample):
        return cells
    return cells.str.replace(rf"\s*{re.escape(symbols.pop())}\s*", "", n=1, regex=True)


def marks_proved(cells: Iterable[str]) -> dict[str, str]:
    """Return each decimal mark that some cell can only mean, with such a cell."""
    return {marks: cell for cell in cells if len(marks := marks_of(cell)) == 1}


def is_ambiguous(cell: str) -> bool:
    """Whether a cell, such as 1,234, is a different number under each mark."""
    return len(marks_of(cell)) == 2 and bool(re.search("[.,][0-9]", cell))


def to_numbers(cells: pd.Series, decimal: str) -> Array:
    """Return float64 values, with NaN for every cell that is not a finite number."""
    pointed = cells if decimal == "." else cells.str.translate(str.maketrans(",.", ".,"))
    values = np.array(pd.to_numeric(pointed, errors="coerce"), float)
    rest = np.flatnonzero(np.isnan(values))
    plain = str.maketrans(
        {"−": "-", decimal: "."} | dict.fromkeys(_SPACES + ".,".replace(decimal, ""))
    )
    is_number = _PATTERNS[decimal].fullmatch
    values[rest] = [
        float(cell.translate(plain)) if is_number(cell) else np.nan
        for cell in map(str.strip, cells.to_numpy()[rest])
    ]
    return np.where(np.isfinite(values), values, np.nan)
