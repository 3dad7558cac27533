"""Turn a function into a subcommand: shared groups of options, guarded paths, clean errors."""

import dataclasses
import inspect
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, get_args

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from slicewise.cli import terminal
from slicewise.cli.inputs import Input
from slicewise.cli.options import OUTPUT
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
        path = path.expanduser()
        if not path.resolve().parent.is_dir():
            raise InputError(f"{option}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise InputError(f"{option} is a folder, a pipe or a device. Name a file.")
        for other_name, other in self.paths:
            if other_name != name and _covers(other.expanduser(), path):
                role = f"--{other_name}" if other_name in self.outputs else "an input file"
                raise InputError(f"{option} would overwrite {role}. Choose another path.")


current_call: ContextVar[Call] = ContextVar("current_call")


class _PlainValues:
    """Help shows a word for each option's value, and none for a switch, in place of types."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for each in parameters:
            if isinstance(each, TyperOption) and each.metavar is None:
                each.metavar = "" if each.is_flag else str(each.name).split("_")[-1].upper()
        return parameters


class Subcommand(_PlainValues, TyperCommand):
    """A subcommand, with plain help."""


class RecordingGroup(_PlainValues, TyperGroup):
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
        else:
            options[name] = parameter
    for group in groups.values():
        options |= inspect.signature(group).parameters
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
        except (Exception, KeyboardInterrupt) as error:
            message, code = _ending(error)
            terminal.note(message)
            raise typer.Exit(code) from None

    context = inspect.signature(run).parameters["context"]
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in options.values()]
    keywords.sort(key=_place_in_help)
    run.__doc__ = function.__doc__
    run.__annotations__ = {each.name: each.annotation for each in (context, *keywords)}
    run.__signature__ = inspect.Signature([context, *keywords])  # type: ignore[attr-defined]
    return run


def _ending(error: BaseException) -> tuple[str, int]:
    """The message and exit code for an error. A fault of the program keeps its traceback."""
    if _was_interrupted(error):
        return "Interrupted.", 130
    if isinstance(error, SlicewiseError):
        return f"Error: {error}", 2
    if isinstance(error, MemoryError):
        return "Error: There is not enough memory. Use fewer rows or columns.", 2
    raise error


def _was_interrupted(error: BaseException | None) -> bool:
    # Compiled libraries turn Ctrl-C into errors of their own, such as ImportError.
    return error is not None and (
        isinstance(error, KeyboardInterrupt)
        or _was_interrupted(error.__cause__ or error.__context__)
    )


def _place_in_help(parameter: inspect.Parameter) -> tuple[bool, bool]:
    """A subcommand's own options, then the outputs, then the many that read the file."""
    panels = [getattr(info, "rich_help_panel", None) for info in get_args(parameter.annotation)]
    return parameter.name in Input.__annotations__, OUTPUT in panels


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
    """Whether `path` is `source` or, if that is a folder or a pattern, one of its files."""
    files = [source]
    if path.exists() and not source.is_file():
        from slicewise.data.streaming.paths import find_files

        with suppress(InputError):  # Reading will say what is wrong with it.
            files = find_files(source)
    return any(_same_file(path, file) for file in files)


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
