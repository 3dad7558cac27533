"""The ``slicewise`` command. Subcommands import their methods only when they run."""

import gc
import io
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from slicewise import __version__
from slicewise.cli import terminal
from slicewise.cli.command import RecordingGroup, Subcommand, as_command

SUBCOMMANDS = ("demo", "reduce", "predict", "depend", "density", "table", "select", "components")

app = typer.Typer(
    cls=RecordingGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _name in SUBCOMMANDS:
    _function = getattr(import_module(f"{__name__}.{_name}"), _name)
    app.command(_name, cls=Subcommand, no_args_is_help=_name != "demo")(as_command(_function))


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
    # A plain kill then removes half-written files too, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A notebook's output is not.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = terminal.warn
    # Searching the libraries' objects for garbage, as they load and at exit, takes 0.3 s.
    gc.set_threshold(1_000_000)
    try:
        app(prog_name="slicewise")
    finally:
        gc.freeze()
