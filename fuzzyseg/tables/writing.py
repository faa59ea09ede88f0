"""Write a table back, with further columns, in the form in which it came."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from fuzzyseg.arrays import Array
from fuzzyseg.output.text import safe_cell
from fuzzyseg.tables.reading import Table, fresh_name


def write_table(
    path: Path, table: Table, added: Mapping[str, Array], usable: Array, decimal: str
) -> None:
    """Write every row. `added` has values for the `usable` ones; the others get empty cells."""
    frame = table.cells.map(safe_cell)
    for name, values in added.items():
        form = "d" if values.dtype.kind == "i" else ".6f"
        texts = [format(value, form).replace(".", decimal) for value in values.tolist()]
        frame[fresh_name(name, frame.columns)] = pd.Series(texts, frame.index[usable], object)
    separator = "\t" if path.suffix.lower() == ".tsv" else ";" if table.separator == ";" else ","
    frame.to_csv(
        path,
        sep=separator,
        index=False,
        header=[str(safe_cell(name)) for name in frame.columns],
        lineterminator="\r\n",
    )
