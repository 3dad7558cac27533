"""The ``slicewise`` command. Subcommands import their methods only when they run."""

from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from slicewise import __version__
from slicewise.cli.command import RecordingGroup, as_command

SUBCOMMANDS = ("demo", "reduce", "predict", "depend", "density", "table", "select", "components")

app = typer.Typer(
    cls=RecordingGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _name in SUBCOMMANDS:
    if find_spec(f"{__name__}.{_name}"):
        app.command(_name)(as_command(getattr(import_module(f"{__name__}.{_name}"), _name)))


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"slicewise {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the few things that matter in a wide, sparse, dirty table, and how sure that is."""


def main() -> None:
    app(prog_name="slicewise")
