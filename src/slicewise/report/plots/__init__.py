"""Plots: one module per method folder, each with a ``charts(result)`` function."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from matplotlib.axes import Axes


@dataclass(frozen=True)
class Chart:
    """One picture of a result, with a sentence on how to read it."""

    title: str
    caption: str
    draw: Callable[[Axes], object]


def charts(result: Any) -> list[Chart]:
    """The pictures of a fitted model or a result, the most telling first."""
    home = next(c for c in type(result).__mro__ if c.__module__.startswith("slicewise."))
    return import_module(f"{__name__}.{home.__module__.split('.')[1]}").charts(result)
