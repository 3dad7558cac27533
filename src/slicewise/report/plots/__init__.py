"""Plots: one module or folder per method folder, each with a ``charts(result)`` function."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from matplotlib.axes import Axes

from slicewise.errors import InputError
from slicewise.report.formats import check_result
from slicewise.report.plots.style import drawing


@dataclass(frozen=True)
class Chart:
    """One picture of a result, with a sentence on how to read it."""

    title: str
    caption: str
    draw: Callable[[Axes], object]


def charts(result: Any) -> list[Chart]:
    """The pictures of a fitted model or a result, the most telling first."""
    check_result(result)
    home = next(c for c in type(result).__mro__ if c.__module__.startswith("slicewise."))
    return import_module(f"{__name__}.{home.__module__.split('.')[1]}").charts(result)


def plot(result: Any, chart: int | str = 0, ax: Axes | None = None) -> Axes:
    """Draw one chart of a result's report on Matplotlib axes.

    Parameters
    ----------
    result : fitted model or result
        What any slicewise method returns.
    chart : int or str, default 0
        Its position in the report, or words from its title.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    pictures = charts(result)
    if isinstance(chart, str):
        named = [each for each in pictures if chart.casefold() in each.title.casefold()]
        found = sorted(named, key=lambda each: len(each.title))
    else:
        found = [each for position, each in enumerate(pictures) if position == chart]
    if not found:
        known = ", ".join(f"{number} ({each.title})" for number, each in enumerate(pictures))
        raise InputError(f"There is no chart {chart!r}. This result has {known or 'none'}.")
    with drawing(ax) as ax:
        found[0].draw(ax)
    return ax
