"""The options of `fuzzyseg segment` for raw volumes and clusters."""

from __future__ import annotations

from typing import Any

import click


def _lengths(_: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    try:
        return None if text is None else tuple(map(int, text.split(",")))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers", param=option) from None


LARGE_OPTIONS: list[Any] = [
    click.option(
        "--raw-shape",
        callback=_lengths,
        metavar="Z,Y,X",
        help="Read the input as a raw volume of this shape; X runs fastest.",
    ),
    click.option(
        "--raw-dtype", metavar="TYPE", help="Its type: uint16, float32, '>u2' for big-endian, ..."
    ),
    click.option("--raw-offset", type=int, metavar="BYTES", help="The length of its header."),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on this dask.distributed cluster, whose workers must see the same files.",
    ),
]
