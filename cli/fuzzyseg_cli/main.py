"""The entry point: finds the command, and turns every expected failure into one line."""

from __future__ import annotations

import gc
import io
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

import click

from fuzzyseg import __version__
from fuzzyseg.errors import InputError
from fuzzyseg.output.text import describe_error
from fuzzyseg_cli import terminal

_COMMANDS = ("segment", "evaluate", "cluster", "palette")


class _LazyGroup(click.Group):
    """Imports `fuzzyseg_cli.<name>` only when that command is run or listed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return import_module(f"fuzzyseg_cli.{cmd_name}").command


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="fuzzyseg %(version)s")
@click.pass_context
def group(context: click.Context) -> None:
    """Fuzzy c-means segmentation of gray, colour and medical images.

    \b
    Start with:  fuzzyseg segment scan.png -c 3
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return group.main(list(arguments), "fuzzyseg", standalone_mode=False) or 0
    except click.ClickException as error:
        terminal.complain(" ".join(error.format_message().split()))
        return error.exit_code
    except (InputError, OSError, MemoryError) as error:
        terminal.complain(describe_error(error))
        return 1
    except click.Abort:
        terminal.notice("Interrupted.")
        return 130


def main() -> None:
    """Run the process's command line and exit."""
    # Importing makes many objects and no garbage, so collection waits until that is over.
    gc.disable()
    restart = threading.Timer(1.0, gc.enable)
    restart.daemon = True
    restart.start()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every locale can print µm or a file's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()  # Spares the interpreter a last collection of all Numba's objects.
    sys.exit(status)
