"""Turn a function into a subcommand: shared groups of options, guarded paths, clean errors."""

import dataclasses
import inspect
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from glob import glob
from pathlib import Path
from typing import Any, get_args

import typer
from typer.core import TyperGroup

from slicewise.cli import terminal
from slicewise.errors import InputError, SlicewiseError

_WORDS = "slicewise.words"


@dataclasses.dataclass(frozen=True)
class Call:
    """The running command: its words as typed, and its paths with the names of their options."""

    words: tuple[str, ...]
    paths: Sequence[tuple[str, Path]]
    outputs: Sequence[str]

    def __str__(self) -> str:
        return shlex.join(["slicewise", *self.words])

    def check_output(self, name: str, path: Path) -> None:
        """Refuse to write where there is no folder, or over another file of this call."""
        option = f"--{name.replace('_', '-')} {path}"
        if not path.resolve().parent.is_dir():
            raise InputError(f"{option}: there is no folder {path.parent}.")
        if path.is_dir():
            raise InputError(f"{option} is a folder. Name a file.")
        for other_name, other in self.paths:
            if other_name != name and _covers(other, path):
                role = f"--{other_name}" if other_name in self.outputs else "an input file"
                raise InputError(f"{option} would overwrite {role}. Choose another path.")


current_call: ContextVar[Call] = ContextVar("current_call")


class RecordingGroup(TyperGroup):
    """Keeps the command's words, which reports quote."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_WORDS] = list(args)
        return super().parse_args(ctx, args)


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Wrap `function` for Typer.

    A parameter annotated with a dataclass stands for that class's fields, each an option.
    An option declared ``writable=True`` is an output, and may not be any other path of the call.
    """
    groups: dict[str, Any] = {}
    options: dict[str, inspect.Parameter] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            options |= inspect.signature(groups[name]).parameters
        else:
            options[name] = parameter
    outputs = [name for name, parameter in options.items() if _is_output(parameter)]

    def run(context: typer.Context, **values: Any) -> None:
        call = Call(tuple(context.meta.get(_WORDS, ())), _paths(values), outputs)
        current_call.set(call)
        try:
            for name, path in call.paths:
                if name in outputs:
                    call.check_output(name, path)
            for name, group in groups.items():
                fields = dataclasses.fields(group)
                values[name] = group(**{field.name: values.pop(field.name) for field in fields})
            with terminal.showing_progress():
                function(**values)
        except SlicewiseError as error:
            terminal.note(f"Error: {error}")
            raise typer.Exit(2) from None
        except KeyboardInterrupt:
            terminal.note("Interrupted.")
            raise typer.Exit(130) from None

    context = inspect.signature(run).parameters["context"]
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in options.values()]
    run.__doc__ = function.__doc__
    run.__annotations__ = {each.name: each.annotation for each in (context, *keywords)}
    run.__signature__ = inspect.Signature([context, *keywords])  # type: ignore[attr-defined]
    return run


def _is_output(parameter: inspect.Parameter) -> bool:
    return any(getattr(info, "writable", False) for info in get_args(parameter.annotation))


def _paths(values: Mapping[str, Any]) -> list[tuple[str, Path]]:
    return [
        (name, path)
        for name, value in values.items()
        for path in (value if isinstance(value, list) else [value])
        if isinstance(path, Path)
    ]


def _covers(source: Path, path: Path) -> bool:
    """Whether reading `source`, which may be a pattern, would read `path`."""
    files = [source] if source.exists() else [source, *map(Path, glob(str(source), recursive=True))]
    return any(_same_file(path, file) for file in files)


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
