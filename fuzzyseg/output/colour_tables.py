"""Class names and colours, in the forms that ITK-SNAP and 3D Slicer load."""

from __future__ import annotations

from collections.abc import Sequence

from fuzzyseg.output.colours import class_colours
from fuzzyseg.output.text import printable


def itksnap_table(names: Sequence[str]) -> str:
    """Return a label description file."""
    lines = ["# IDX R G B A VIS MSH LABEL", '0 0 0 0 0 0 0 "Clear Label"']
    for label, (name, (r, g, b)) in enumerate(
        zip(names, class_colours(len(names))[1:], strict=True), 1
    ):
        quoted = printable(name).replace('"', "'")
        lines.append(f'{label} {r} {g} {b} 1 1 1 "{quoted}"')
    return "\n".join(lines) + "\n"


def slicer_table(names: Sequence[str]) -> str:
    """Return a colour table, whose names cannot hold spaces."""
    lines = ["# Color table file", "0 Background 0 0 0 0"]
    for label, (name, (r, g, b)) in enumerate(
        zip(names, class_colours(len(names))[1:], strict=True), 1
    ):
        lines.append(f"{label} {'_'.join(printable(name).split())} {r} {g} {b} 255")
    return "\n".join(lines) + "\n"
