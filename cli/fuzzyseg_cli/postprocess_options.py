"""The options of `fuzzyseg segment` that follow the fit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from fuzzyseg.postprocess.steps import Steps

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = (
    click.option(
        "--smooth",
        type=int,
        default=Steps.smooth,
        metavar="RADIUS",
        help="Smooth the memberships within RADIUS pixels, keeping the image's edges.",
    ),
    click.option(
        "--min-size",
        type=int,
        default=Steps.min_size,
        metavar="PIXELS",
        help="Give smaller islands and holes to their next-best class.",
    ),
    click.option("--fill-holes", type=int, metavar="CLASS", help="Fill the holes in CLASS."),
    click.option(
        "--max-hole-size", type=int, metavar="PIXELS", help="With --fill-holes: keep larger holes."
    ),
    click.option(
        "--uncertainty",
        is_flag=True,
        help="Write entropy and margin maps, and a mask of the uncertain pixels.",
    ),
    click.option(
        "--min-membership",
        type=float,
        default=Steps.min_membership,
        show_default=True,
        help="With --uncertainty: flag pixels whose top membership is lower.",
    ),
    click.option(
        "--objects",
        type=int,
        metavar="CLASS",
        help="Split CLASS into objects; write their labels and a table of sizes and intensities.",
    ),
    click.option(
        "--neck",
        type=float,
        default=Steps.neck,
        show_default=True,
        help="With --objects: cut necks narrower than this share of the smaller part; 0 cuts none.",
    ),
)


def postprocess_options(command: Command) -> Command:
    """Add one option per field of `Steps` to a command."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
