"""`fuzzyseg segment`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fuzzyseg_cli import terminal
from fuzzyseg_cli.segment_options import GroupedCommand


@click.command(
    "segment", cls=GroupedCommand, short_help="Segment images, volumes or folders of them."
)
@click.argument(
    "inputs",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="INPUT...",
)
@click.pass_context
def command(context: click.Context, inputs: tuple[Path, ...], json: bool, **options: Any) -> int:
    """Segment each INPUT into fuzzy classes, numbered from dark to bright.

    An INPUT is an image, a DICOM series, a folder or a quoted pattern. A rerun skips what is up to
    date, and never replaces an input, a file that you edited or another image's result.

    \b
    fuzzyseg segment scan.png -c 3
    fuzzyseg segment T1.nii.gz -c 3 --names CSF,GM,WM
    fuzzyseg segment photos/ -c 4 --shared -o out/
    """
    from fuzzyseg.batch import segment_folder
    from fuzzyseg_cli.progress import show_progress
    from fuzzyseg_cli.segment_summary import as_json, print_image, print_study

    given = {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    with show_progress() as progress:
        study = segment_folder(
            inputs, progress=progress, on_compile=terminal.announce_compiling, **given
        )
    if study.ignored:
        names = ", ".join(path.name for path in study.ignored[:3])
        more = f" and {len(study.ignored) - 3} more" * (len(study.ignored) > 3)
        terminal.notice(f"Passed over {names}{more}: not images, or fuzzyseg's own outputs.")
    if json:
        terminal.print_json(as_json(study))
    elif study.summary:
        print_study(study)
    else:
        print_image(study.outcomes[0])
    if options["save_model"] and not json:
        terminal.say(f"Model: {options['save_model']}")
    return 1 if study.failed else 0
