"""`fuzzyseg cluster`: fuzzy clusters of a table's rows."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzzyseg.tables.methods import METHODS
from fuzzyseg_cli import terminal

if TYPE_CHECKING:
    from fuzzyseg.tables.reading import Table

_MOST_COLUMNS_SHOWN = 40


def _or_auto(kind: click.ParamType) -> Callable[..., Any]:
    def convert(context: click.Context, option: click.Parameter, value: str | None) -> Any:
        return value if value in (None, "auto") else kind.convert(value, option, context)

    return convert


@click.command("cluster", short_help="Cluster the rows of a table.")
@click.argument("path", metavar="TABLE", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-c",
    "--n-clusters",
    default="3",
    show_default=True,
    metavar="N|auto",
    callback=_or_auto(click.IntRange(2)),
    help="The number of clusters; auto takes the best silhouette.",
)
@click.option(
    "-m",
    "--m",
    metavar="M|auto",
    callback=_or_auto(click.FLOAT),
    help="Fuzziness, above 1. By default 2 (medoids: 1.5), or auto if clusters then coincide.",
)
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="fcm",
    show_default=True,
    help="noise and pfcm resist outliers, kernel follows curves, and gk long shapes.",
)
@click.option(
    "--metric",
    type=click.Choice(["euclidean", "mahalanobis", "cosine", "manhattan"]),
    help="The distance, for fcm and medoids.  [default: euclidean]",
)
@click.option("--truth", metavar="COLUMN", help="Score against the known classes in this column.")
@click.option(
    "--columns",
    multiple=True,
    metavar="A,B,...",
    help="Use just these columns, by name or by position from 1.",
)
@click.option("--drop", multiple=True, metavar="A,B,...", help="Leave out these columns.")
@click.option("--one-hot", is_flag=True, help="Use text columns too, as a 0 or 1 per category.")
@click.option(
    "--fill", is_flag=True, help="Put the column's mean in empty cells, and keep their rows."
)
@click.option("--scale/--no-scale", default=True, help="Z-score the number columns, as by default.")
@click.option(
    "--n-init", type=click.IntRange(1), default=1, show_default=True, help="The number of starts."
)
@click.option(
    "--rng", type=click.IntRange(0), default=0, show_default=True, help="The seed of the starts."
)
@click.option(
    "--separator",
    type=click.Choice([",", ";", "|", "tab", "space"]),
    help="By default, the one that fits the file.",
)
@click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, if the numbers leave it open.",
)
@click.option(
    "--header-row",
    type=click.IntRange(0),
    metavar="N",
    help="The row that names the columns; 0 for none.",
)
@click.option("--encoding", default="utf-8", show_default=True, help="The file's text encoding.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="fuzzyseg_out",
    show_default=True,
    help="The folder for the result, or its name, ending in .csv or .tsv.",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace files that were edited or are not this table's."
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(path: Path, output: Path, overwrite: bool, as_json: bool, **given: Any) -> None:
    """Cluster the rows of TABLE, and write them back with a label and memberships.

    TABLE is CSV or other delimited text. Columns of IDs, classes or text are left out, and rows
    with an empty cell get no label; the summary names them.

    \b
    fuzzyseg cluster iris.csv -c 3 --truth species
    fuzzyseg cluster customers.csv -c auto --one-hot --drop postcode
    """
    from fuzzyseg.engine.jit import on_compile
    from fuzzyseg.output.single import write_single
    from fuzzyseg.tables.clustering import cluster_table
    from fuzzyseg.tables.features import Choice
    from fuzzyseg.tables.reading import read_table
    from fuzzyseg.tables.writing import write_table

    table = read_table(
        path, **{name: given[name] for name in ("separator", "header_row", "encoding")}
    )
    choice = Choice(
        _names(given["columns"], table),
        _names(given["drop"], table),
        *(given[name] for name in ("truth", "one_hot", "fill", "decimal")),
    )
    parameters = {
        name: given[name]
        for name in ("n_clusters", "m", "metric", "n_init")
        if given[name] is not None
    }
    with on_compile(terminal.announce_compiling):
        done = cluster_table(
            table,
            choice,
            given["method"],
            given["scale"],
            parameters | {"random_state": given["rng"]},
        )
    target = write_single(
        path,
        output,
        "clusters",
        (".csv", ".tsv"),
        done.report,
        overwrite,
        lambda draft: write_table(draft, table, done.added, done.usable, done.decimal),
    )
    if as_json:
        terminal.print_json(done.report | {"output": str(target)})
        return
    _print_report(path, done.report)
    terminal.say()
    terminal.say(f"Wrote {target}")


def _names(values: tuple[str, ...], table: Table) -> list[str]:
    """Split lists at commas, unless the comma is part of a column's name."""
    return [
        name for value in values for name in ([value] if value in table.cells else value.split(","))
    ]


def _print_report(path: Path, report: dict[str, Any]) -> None:
    from fuzzyseg.cluster.indices import title
    from fuzzyseg.tables.reading import listed

    columns, counts = report["columns"], report["counts"]
    terminal.say(
        f"{path.name}: {sum(counts):,} of {report['n_rows']:,} rows in {len(counts)} clusters, "
        f"by {report['method']} with m = {report['m']:g}"
    )
    terminal.say(
        f"Columns used{', z-scored' * report['z_scored']}: {listed(columns, _MOST_COLUMNS_SHOWN)}"
    )
    if left_out := [f"{name} ({reason})" for name, reason in report["left_out"].items()]:
        terminal.say(f"Left out: {listed(left_out, _MOST_COLUMNS_SHOWN)}")
    if report["n_outliers"]:
        terminal.say(f"Outliers, labelled 0: {report['n_outliers']:,} row(s)")
    for note in report["notes"]:
        terminal.say(note)
    if report["search"]:
        shown = ("n_clusters", "silhouette", "xie_beni", "partition_coefficient")
        _print_table(
            [title(name) for name in shown],
            [[_figure(row[name]) for name in shown] for row in report["search"]],
        )
    centres = zip(columns[:_MOST_COLUMNS_SHOWN], zip(*report["centers"], strict=True), strict=False)
    _print_table(
        ["centres", *(f"cluster {k}" for k in range(1, len(counts) + 1))],
        [
            ["rows", *(f"{n:,}" for n in counts)],
            *([name, *map(_figure, row)] for name, row in centres),
        ],
    )
    for heading in ("validity", "agreement"):
        if scores := report[heading]:
            _print_table(
                [heading, ""], [[title(name), _figure(score)] for name, score in scores.items()]
            )


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    terminal.say()
    terminal.print_table(header, rows)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
