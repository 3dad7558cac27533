"""Remember the call that made a result, as Python source for its report."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np

from slicewise.data.table import Choice, Table

P = ParamSpec("P")
R = TypeVar("R")

_MOST_ITEMS = 200


def recorded(function: Callable[P, R]) -> Callable[P, R]:
    """Give the result of a public function, or of a ``fit`` method, the attribute ``call_``.

    Options are spelt out. Data is never kept: its parameter's name stands in for it.
    """
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def record(*args: P.args, **kwargs: P.kwargs) -> R:
        result = function(*args, **kwargs)
        positional: dict[str, Any] = dict(zip(names, args, strict=False))
        owner = "slicewise"
        if (model := positional.pop("self", None)) is not None:
            owner += f".{type(model).__name__}({_arguments({}, _changed_parameters(model))})"
        call = f"{owner}.{function.__name__}({_arguments(positional, kwargs)})"
        object.__setattr__(result, "call_", call)  # Results are frozen.
        return result

    return record


def _changed_parameters(model: Any) -> dict[str, Any]:
    kind: type = type(model)
    return {
        name: value
        for name, default in _defaults(kind).items()
        if (value := getattr(model, name)) is not default
        and _source(name, value) != _source(name, default)
    }


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def _arguments(positional: Mapping[str, Any], keywords: Mapping[str, Any]) -> str:
    words = [_source(name, value) for name, value in positional.items()]
    words += [f"{name}={_source(name, value)}" for name, value in keywords.items()]
    return ", ".join(words)


def _source(name: str, value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, Table) and value.choice != Choice():
        choice = {key: list(columns) for key, columns in vars(value.choice).items() if columns}
        return f"slicewise.choose({name}, {_arguments({}, choice)})"
    holds_rows = name in ("X", "Y", "y", "sample_weight", "groups") and not isinstance(value, str)
    return repr(value) if value is None or (not holds_rows and _is_literal(value)) else name


def _is_literal(value: Any) -> bool:
    if type(value) in (list, tuple):
        return len(value) <= _MOST_ITEMS and all(map(_is_literal, value))
    return type(value) in (str, bool, int, float)
