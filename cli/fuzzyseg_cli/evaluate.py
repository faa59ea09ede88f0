"""`fuzzyseg evaluate`: score a label image against the truth."""

from __future__ import annotations

from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzzyseg_cli import terminal

if TYPE_CHECKING:
    from fuzzyseg.arrays import Array
    from fuzzyseg.image.container import Image
    from fuzzyseg.metrics import Contingency, Evaluation

_FILE = click.Path(path_type=Path, readable=False)


@click.command("evaluate", short_help="Score a label image against the truth.")
@click.argument("prediction", type=_FILE)
@click.argument("truth", type=_FILE)
@click.option(
    "--match/--no-match",
    default=None,
    help="Pair the classes by overlap, or by number. By default, by overlap only if each image has "
    "a number that the other lacks.",
)
@click.option(
    "--mask",
    metavar="FILE|nonzero",
    help="Score only these pixels; nonzero is where TRUTH is not 0.",
)
@click.option("--binary", is_flag=True, help="Take all nonzero values of TRUTH as one class.")
@click.option(
    "--objects", is_flag=True, help="Both images number objects: report object F1 at IoU 0.5."
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def command(
    prediction: Path,
    truth: Path,
    match: bool | None,
    mask: str | None,
    binary: bool,
    objects: bool,
    as_json: bool,
) -> None:
    """Compare the labels in PREDICTION with those in TRUTH.

    Prints each class's Dice, Jaccard and 95 % Hausdorff distance, then accuracy and ARI.

    \b
    fuzzyseg evaluate fuzzyseg_out/T1_labels.nii.gz truth.nii.gz --mask nonzero
    fuzzyseg evaluate fuzzyseg_out/cells_objects.png nuclei.png --objects
    """
    from fuzzyseg import metrics
    from fuzzyseg.engine.jit import on_compile

    if objects and (binary or match is not None):
        raise click.UsageError("--objects goes with neither --binary, --match nor --no-match")
    predicted, true, inside, grid = _read(prediction, truth, mask)
    if objects:
        _report_objects(metrics.contingency(predicted, true, mask=inside), as_json)
        return
    if binary:
        true = (true != 0).view("u1")
    with on_compile(terminal.announce_compiling):
        scores = metrics.evaluate(
            predicted,
            true,
            match=match,
            mask=inside,
            spacing=grid.spacing,
            time_axis=grid.time_axis,
        )
    unit = (grid.unit or "units") if grid.spacing else "px"
    if as_json:
        terminal.print_json(asdict(scores, dict_factory=_without_infinity) | {"unit": unit})
    else:
        _print_scores(scores, unit)
    n_true = sum(row.label is not None for row in scores.classes)
    if n_true > 2 * sum(row.predicted is not None for row in scores.classes) + 1:
        terminal.notice(
            f"The truth has {n_true} values. If they number objects, use --binary or --objects."
        )
    elif match is None and scores.matched_accuracy > scores.accuracy + 0.1:
        terminal.notice(
            "The classes seem to be numbered differently: "
            f"with --match, the accuracy is {scores.matched_accuracy:.4f}."
        )


def _read(
    prediction: Path, truth: Path, mask: str | None
) -> tuple[Array, Array, Array | None, Image]:
    """Return both images and the mask on one grid, and that grid."""
    from fuzzyseg.io import read_labels, read_mask
    from fuzzyseg.io.reading import one_source

    grid = one_source(truth, stack=True).read(as_stored=True)
    if (
        not grid.spacing
        and (other := one_source(prediction, stack=True).read(as_stored=True)).spacing
    ):
        grid = other
    predicted, true = read_labels(prediction, grid), read_labels(truth, grid)
    inside = None if mask is None else true != 0 if mask == "nonzero" else read_mask(mask, grid)
    return predicted, true, inside, grid


def _print_scores(scores: Evaluation, unit: str) -> None:
    rows = [
        [
            *("-" if label is None else label for label in (row.label, row.predicted)),
            *(f"{size:,}" for size in (row.true_size, row.predicted_size)),
            f"{row.dice:.4f}",
            f"{row.jaccard:.4f}",
            f"{row.hausdorff95:.2f}",
        ]
        for row in scores.classes
    ]
    means = f"{scores.dice:.4f}", f"{scores.jaccard:.4f}", f"{scores.hausdorff95:.2f}"
    has_background = any(row.label == 0 for row in scores.classes) and len(rows) > 1
    rows.append(["mean without 0" if has_background else "mean", "", "", "", *means])
    sizes = ["true pixels", "predicted pixels"]
    terminal.print_table(
        ["class", "predicted as", *sizes, "Dice", "Jaccard", f"HD95 ({unit})"], rows
    )
    terminal.say()
    terminal.say(f"Accuracy {scores.accuracy:.4f}, ARI {scores.ari:.4f}, NMI {scores.nmi:.4f}")
    if scores.matched:
        terminal.say("The classes were paired by overlap; --no-match compares their numbers.")


def _report_objects(table: Contingency, as_json: bool) -> None:
    predicted, true, found = table.object_counts()
    if as_json:
        counts = {"predicted": predicted, "true": true, "found": found}
        terminal.print_json({"object_f1": table.object_f1(), **counts})
        return
    terminal.say(
        f"Object F1 {table.object_f1():.4f} at IoU 0.5: {found:,} of {true:,} true objects found, "
        f"and {predicted - found:,} false ones"
    )


def _without_infinity(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {k: None if isinstance(v, float) and not isfinite(v) else v for k, v in items}
