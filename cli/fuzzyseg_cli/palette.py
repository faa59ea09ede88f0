"""`fuzzyseg palette`: a picture's dominant colours."""

from __future__ import annotations

from pathlib import Path

import click

from fuzzyseg_cli import terminal


@click.command("palette", short_help="Find a picture's dominant colours.")
@click.argument("picture", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-c", "--n-colours", "--n-classes", default=5, show_default=True, help="How many colours."
)
@click.option("--medoids", is_flag=True, help="Pick colours that occur in the picture, not blends.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="fuzzyseg_out",
    show_default=True,
    help="The folder for the swatch, or its name, ending in .png.",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace files that were edited or are not this picture's."
)
@click.option("--json", "as_json", is_flag=True, help="Print the colours as JSON.")
def command(
    picture: Path, n_colours: int, medoids: bool, output: Path, overwrite: bool, as_json: bool
) -> None:
    """Print the dominant colours of PICTURE with their shares, and draw them as a swatch.

    \b
    fuzzyseg palette photo.jpg -c 5
    fuzzyseg palette logo.png -c 3 --medoids
    """
    from fuzzyseg import read
    from fuzzyseg.engine.jit import on_compile
    from fuzzyseg.output.single import write_single
    from fuzzyseg.output.swatch import write_swatch
    from fuzzyseg.palette import dominant_colours

    with on_compile(terminal.announce_compiling):
        palette = dominant_colours(read(picture), n_colours, medoids=medoids)
    rows = list(zip(palette.hex(), palette.colours.tolist(), palette.shares.tolist(), strict=True))
    report = {
        "medoids": medoids,
        "colours": [dict(zip(("hex", "rgb", "share"), row, strict=True)) for row in rows],
    }
    target = write_single(
        picture,
        output,
        "palette",
        (".png",),
        report,
        overwrite,
        lambda path: write_swatch(path, palette),
    )
    if as_json:
        terminal.print_json(report | {"output": str(target)})
        return
    cells = [(code, *rgb, f"{share:.1%}") for code, rgb, share in rows]
    terminal.print_table(["colour", "red", "green", "blue", "share"], cells, palette.hex())
    if len(rows) < n_colours:
        terminal.say(f"{picture.name} has only {len(rows)} colour(s).")
    terminal.say(f"Wrote {target}")
