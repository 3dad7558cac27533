"""A Sphinx extension that completes api.md and commands.md from the package itself."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import typer

import slicewise
from slicewise.cli import app

_TOPICS = {
    "errors": "Errors",
    "data": "Reading data",
    "reduce": "Dimension reduction",
    "dependence": "Dependence between blocks",
    "density": "Densities",
    "tables": "Tables of counts",
    "sparse": "Sparse regression and components",
    "storage": "Model files",
    "report": "Reports, plots and exports",
}
_ROUTED = ("fit", "partial_fit", "predict", "score", "transform", "inverse_transform")
_INHERITED = ("get_metadata_routing", "get_params", "set_params", "set_output", "fit_transform")
_PLUMBING = ",".join([*_INHERITED, "fit_problem", *(f"set_{name}_request" for name in _ROUTED)])


def setup(sphinx: Any) -> None:
    sphinx.connect("source-read", _complete)


def _complete(sphinx: Any, page: str, source: list[str]) -> None:
    if writer := {"api": _api, "commands": _commands}.get(page):
        source[0] += "\n" + "\n".join(writer())


def _api() -> Iterator[str]:
    objects = {name: getattr(slicewise, name) for name in slicewise.__all__}
    for folder, names in groupby(objects, lambda name: objects[name].__module__.split(".")[1]):
        yield f"## {_TOPICS[folder]}\n\n```{{eval-rst}}"
        for name in names:
            if not inspect.isclass(objects[name]):
                yield f".. autofunction:: slicewise.{name}\n"
                continue
            yield f".. autoclass:: slicewise.{name}\n   :members:"
            yield f"   :inherited-members: BaseException\n   :exclude-members: {_PLUMBING}\n"
        yield "```\n"
    yield "## Example data\n\n```{eval-rst}\n.. automodule:: slicewise.datasets\n   :members:\n```"


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    rows = {
        name: [_row(each) for each in command.get_params(typer.Context(command))]
        for name, command in group.commands.items()
    }
    uses = Counter(row for own in rows.values() for row in own)
    shared = [row for row, count in uses.items() if count >= len(rows) - 1]
    for name, command in group.commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join(["slicewise", name, *map(_argument, arguments), "[OPTIONS]"])
        yield f"## {name}\n\n```text\n{usage}\n```\n\n{_plain(inspect.cleandoc(command.help))}\n"
        yield _table([row for row in rows[name] if row not in shared])
    yield "## Shared options\n\nAll subcommands take these; `demo` has those of the output.\n"
    yield _table(shared)


def _argument(parameter: Any) -> str:
    return parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]"


def _row(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name, default = parameter.name.upper(), parameter.default
    else:
        name = f"{', '.join([*parameter.opts, *parameter.secondary_opts])} {parameter.metavar}"
        default = parameter.default
        if parameter.is_flag:
            default = parameter.opts[0] if default else None
    shown = "required" if parameter.required else "" if default is None else f"`{default}`"
    return f"| `{name.strip().replace('|', '/')}` | {_plain(parameter.help or '')} | {shown} |"


def _table(rows: list[str]) -> str:
    return "\n".join(["| Option | Meaning | Default |", "|---|---|---|", *rows, ""])


def _plain(text: str) -> str:
    escaped = re.sub(r"([*_|<$\[\\])", r"\\\1", text)
    return re.sub(r"--[a-z-]+", r"`\g<0>`", escaped)
