"""Turn a function into a subcommand: shared groups of options, guarded paths, clean errors."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

import typer

from slicewise.errors import InputError, SlicewiseError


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

    def run(**values: Any) -> None:
        try:
            _check_outputs(values, outputs)
            for name, group in groups.items():
                fields = dataclasses.fields(group)
                values[name] = group(**{field.name: values.pop(field.name) for field in fields})
            function(**values)
        except SlicewiseError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None

    run.__doc__ = function.__doc__
    run.__annotations__ = {name: parameter.annotation for name, parameter in options.items()}
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in options.values()]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return run


def _is_output(parameter: inspect.Parameter) -> bool:
    return any(getattr(info, "writable", False) for info in get_args(parameter.annotation))


def _check_outputs(values: Mapping[str, Any], outputs: list[str]) -> None:
    paths = [
        (name, path)
        for name, value in values.items()
        for path in (value if isinstance(value, list) else [value])
        if isinstance(path, Path)
    ]
    for name, path in paths:
        if name not in outputs:
            continue
        if not path.resolve().parent.is_dir():
            raise InputError(f"--{name} {path}: there is no folder {path.parent}.")
        for other_name, other in paths:
            if other_name != name and _same_file(path, other):
                role = f"--{other_name}" if other_name in outputs else "an input file"
                raise InputError(f"--{name} {path} would overwrite {role}. Choose another path.")


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
