"""``slicewise demo``: a method at work on bundled or simulated data."""

import textwrap
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated

import typer

from slicewise.cli import demos, terminal
from slicewise.cli.command import current_call
from slicewise.cli.outputs import Output
from slicewise.errors import InputError, check_choice

NAMES = [module.name for module in iter_modules(demos.__path__)]
_OWN_PAGE = b'<code id="call">slicewise demo'


def demo(
    output: Output,
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(NAMES)}.")] = "reduce",
) -> None:
    """Run a method on example data, and write its report to slicewise-NAME.html."""
    check_choice("The demo's name", name, NAMES)
    if output.report is None:
        page = Path(f"slicewise-{name}.html")
        current_call.get().check_output("report", page)
        if page.exists() and _OWN_PAGE not in page.read_bytes():
            raise InputError(
                f"{page} is already here, and no demo wrote it. Move it, or name another file "
                "with --report."
            )
        output = replace(output, report=page)
    example = import_module(f"{demos.__name__}.{name}")
    intro = " ".join((example.__doc__ or "").split())
    terminal.note(f"{textwrap.fill(intro, 80)}\n")
    output.emit(example.fit(), intro)
