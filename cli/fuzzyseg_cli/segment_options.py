"""The options of `fuzzyseg segment`, in the groups that its help shows."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fuzzyseg.io.limits import MAX_PIXELS
from fuzzyseg.settings import DEVICES, FEATURES, METHODS, STARTS, Settings
from fuzzyseg_cli.large_options import LARGE_OPTIONS
from fuzzyseg_cli.postprocess_options import postprocess_options

Decorator = Callable[[Any], Any]


class _Parsed(click.ParamType):
    """One of a few words, or whatever `parse` accepts."""

    def __init__(self, parse: Callable[[str], Any], expected: str, **words: Any) -> None:
        self.name, self.parse, self.words = expected, parse, words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return self.words[value] if value in self.words else self.parse(value)
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not {self.name}", param, ctx)


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def _channels(text: str) -> tuple[int | str, ...]:
    return tuple(
        int(part) if part.isdecimal() else part for part in map(str.strip, text.split(","))
    )


def _centres(text: str) -> list[tuple[float, ...]]:
    if ":" in text:
        rows = [_numbers(row) for row in text.split(":")]
        if len(set(map(len, rows))) > 1:
            raise ValueError(text)
        return rows
    return [(value,) for value in _numbers(text)]


def _setting(name: str, kind: Any, text: str, *short: str, metavar: str | None = None) -> Decorator:
    flag, default = f"--{name.replace('_', '-')}", getattr(Settings, name)
    return click.option(
        *short,
        flag,
        name,
        type=kind,
        default=default,
        show_default=True,
        metavar=metavar,
        help=text,
    )


def _flag(name: str, text: str, *short: str) -> Decorator:
    return click.option(*short, name, is_flag=True, help=text)


def _path(name: str, metavar: str, text: str) -> Decorator:
    return click.option(
        name, type=click.Path(path_type=Path, readable=False), metavar=metavar, help=text
    )


_GROUPS: dict[str, list[Decorator]] = {
    "Main options": [
        _setting(
            "n_classes",
            _Parsed(int, "a whole number or auto", auto="auto"),
            "The number of classes. Seeds or a model bring their own.",
            "-c",
            metavar="N|auto",
        ),
        click.option(
            "-o",
            "--output",
            type=click.Path(path_type=Path, readable=False),
            default="fuzzyseg_out",
            show_default=True,
            metavar="FOLDER",
            help="Where the files go.",
        ),
        _setting(
            "method", click.Choice(list(METHODS)), f"One of {', '.join(METHODS)}.", metavar="NAME"
        ),
        click.option(
            "--mask",
            type=_Parsed(str, "a path", none=None),
            default="auto",
            show_default=True,
            metavar="PATH|auto|nonzero|none",
            help="The pixels to segment. A folder of masks is paired with the inputs by name.",
        ),
        click.option(
            "--names",
            metavar="A,B,...",
            help="Name the classes, dark to bright; also writes ITK-SNAP and Slicer colour tables.",
        ),
        _flag("--json", "Print the result as JSON."),
    ],
    "Reading": [
        _flag("--recursive", "Look in subfolders too.", "-r"),
        _flag("--stack", "Read each folder's files as the slices of one volume."),
        _flag("--combine", "Read the inputs as the channels of one image."),
        click.option(
            "--channels",
            type=_Parsed(_channels, "a list"),
            metavar="A,B,...",
            help="Keep these channels, by name or by number from 1.",
        ),
        click.option(
            "--channel-axis",
            type=_Parsed(int, "a whole number, auto or none", auto="auto", none=None),
            metavar="AXIS|none",
            help="The axis that holds channels, where the file does not say.",
        ),
        click.option(
            "--spacing",
            type=_Parsed(_numbers, "a list of numbers"),
            metavar="Z,Y,X",
            help="The step along each spatial axis, in place of the file's.",
        ),
        click.option(
            "--max-pixels",
            type=_Parsed(lambda text: int(float(text)), "a number"),
            metavar="N",
            help=f"Refuse larger images.  [default: {MAX_PIXELS:.0e}]",
        ),
    ],
    "Fitting": [
        _setting("m", float, "Fuzziness, above 1.", "-m"),
        _setting(
            "alpha",
            _Parsed(float, "a number or auto", auto="auto"),
            "The strength of a spatial method.",
            metavar="X|auto",
        ),
        _setting("radius", int, "The half-width of its window."),
        click.option(
            "--bias/--no-bias",
            default=None,
            help="Correct shading, or never. By default --method auto decides.",
        ),
        _setting(
            "features", click.Choice(FEATURES), f"One of {', '.join(FEATURES)}.", metavar="NAME"
        ),
        _setting("position", float, "The weight of pixel position, for compact regions."),
        _setting("deep_model", str, "The model of --features deep.", metavar="NAME|FOLDER"),
        _path(
            "--seeds", "PATH", "Painted strokes: label numbers, or colours on a transparent layer."
        ),
        _setting(
            "init",
            _Parsed(_centres, f"one of {', '.join(STARTS)}, or centres", **{s: s for s in STARTS}),
            f"One of {', '.join(STARTS)}; or centres, as 20,90,200 or R,G,B:R,G,B.",
            metavar="START",
        ),
        _setting("n_init", int, "The number of starts; the best is kept."),
        _setting("tol", float, "Stop when no membership changes by this much."),
        _setting("max_iter", int, "The most iterations."),
        _setting("rng", int, "The seed of the starts."),
    ],
    "One fit for many images": [
        _flag("--shared", "Fit one set of centres over all inputs."),
        _flag("--normalize", "With --shared: even out each image's gain first."),
        _path("--save-model", "FILE", "Store the fit as JSON."),
        _path("--model", "FILE", "Apply a stored fit."),
    ],
    "Post-processing": [postprocess_options],
    "Files": [
        click.option(
            "--memberships/--no-memberships",
            default=None,
            help="Float memberships. By default, for volumes and time series only.",
        ),
        _flag("--masks", "A binary mask of each class."),
        _flag("--maps", "The method's other maps, such as the bias field and the corrected image."),
        _flag("--source", "The input, in the format and on the grid of the labels."),
        click.option(
            "--no-heatmaps",
            "heatmaps",
            flag_value=False,
            default=True,
            help="Leave out the heatmaps.",
        ),
        click.option(
            "--no-preview", "preview", flag_value=False, default=True, help="Leave out the preview."
        ),
        _flag(
            "--overwrite", "Redo everything, replacing even edited files and other images' results."
        ),
    ],
    "Raw volumes and clusters": LARGE_OPTIONS,
    "Resources": [
        click.option("--workers", type=int, metavar="N", help="The cores to use.  [default: all]"),
        click.option(
            "--memory",
            type=float,
            metavar="GB",
            help="The budget. Larger images go in chunks.  [default: 70% of what is free]",
        ),
        _setting("device", click.Choice(DEVICES), "Where to compute."),
    ],
}


class GroupedCommand(click.Command):
    """A command with all of the options above, whose help lists them by group."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.groups = {}
        for title, decorators in _GROUPS.items():
            holder = click.Command(title)
            for decorator in decorators:
                decorator(holder)
            # A decorator that adds several options expects them to be reversed, as on a function.
            self.groups[title] = holder.params if len(decorators) > 1 else holder.params[::-1]
            self.params += holder.params

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.groups.items():
            with formatter.section(title):
                formatter.write_dl([row for one in options if (row := one.get_help_record(ctx))])
