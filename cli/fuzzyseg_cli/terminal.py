"""Everything that the commands print. Results go to stdout, the rest to stderr.

All text is escaped here, so callers pass file names and other users' text as it is.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence

import click

from fuzzyseg.output.text import printable


def say(text: object = "") -> None:
    """Print one line of the result."""
    click.echo(printable(text))


def notice(text: object) -> None:
    """Print one line that is not part of the result."""
    click.echo(printable(text), err=True)


def complain(text: object) -> None:
    """Print one line about a failure."""
    click.echo(f"{click.style('error:', fg='red', bold=True)} {printable(text)}", err=True)


def announce_compiling() -> None:
    """Explain the wait of a first run. Pass this to `fuzzyseg.engine.jit.on_compile`."""
    notice(
        "Compiling for this machine. This takes a few seconds, the first time a feature is used."
    )


def print_json(value: object) -> None:
    """Print the result as JSON."""
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], colours: Sequence[str] = ()
) -> None:
    """Print a table. On a terminal, each row starts with a swatch of its "#rrggbb" colour."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    is_text = [
        any(cell[:1].isalpha() and cell not in ("nan", "inf") for cell in column[1:])
        for column in zip(*cells, strict=True)
    ]
    if sys.stdout.isatty():
        _print_rich_table(cells, is_text, colours)
        return
    # Logs and pipes get plain columns that are never wrapped or cut.
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        columns = zip(row, widths, is_text, strict=True)
        say("  ".join(c.ljust(w) if left else c.rjust(w) for c, w, left in columns).rstrip())


def _print_rich_table(cells: list[list[str]], is_text: list[bool], colours: Sequence[str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    if colours:
        table.add_column()
    for title, left in zip(cells[0], is_text, strict=True):
        table.add_column(Text(title), justify="left" if left else "right", overflow="fold")
    for index, row in enumerate(cells[1:]):
        swatch = [Text("██", style=colours[index])] if colours else []
        table.add_row(*swatch, *map(Text, row))
    Console().print(table)
