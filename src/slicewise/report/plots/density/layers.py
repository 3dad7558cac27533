"""Plots of a density over periods, and of its layers. Maps show the first two columns."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from slicewise.arrays import Floats
from slicewise.density import DensityLayers
from slicewise.density.surface import Surface
from slicewise.density.tensors import margin_of
from slicewise.density.wording import rough
from slicewise.findings import format_value
from slicewise.report.plots import Chart
from slicewise.report.plots.density.binned import region_levels, window
from slicewise.report.plots.style import (
    ACCENT,
    BLUES,
    INK,
    MAIN,
    MUTED,
    SERIES,
    SIGNED,
    drawing,
    label_categories,
)

_MOST_MAPS, _MOST_OUTLINES, _MOST_CURVES = 3, 6, 40


def plot_periods(model: DensityLayers, ax: Axes | None = None) -> Axes:
    """The smallest region that holds half of the density, for up to six periods."""
    x, y = _windows(model)
    with drawing(ax) as ax:
        for at in _spaced(model, _MOST_OUTLINES):
            pair, colour = model.density(model.periods_[at]).marginal([0, 1]), _colour(model, at)
            heights, level = pair.evaluate(x, y).T, region_levels(pair, [0.5])[0]
            ax.contourf(x, y, heights, [level, np.inf], colors=[colour], alpha=0.13)
            ax.contour(x, y, heights, [level], colors=[colour], linewidths=1.8)
        _name_periods(model, ax)
        _name_columns(model, ax, 0, 1)
    return ax


def plot_scores(model: DensityLayers, ax: Axes | None = None) -> Axes:
    """Each layer's score in each period. Outlying periods are shaded."""
    with drawing(ax) as ax:
        ax.axhline(0, color=MUTED, linewidth=0.8)
        marker = "o" if len(model.periods_) <= _MOST_CURVES else ""
        for j, share in enumerate(model.explained_ratio_[: len(SERIES)]):
            scores, label = model.scores_.to_numpy()[:, j], f"layer {j + 1} ({share:.0%})"
            ax.plot(scores, marker=marker, markersize=4, color=SERIES[j], label=label)
        for at in map(model.periods_.index, model.outlying_periods_):
            ax.axvspan(at - 0.5, at + 0.5, color=MUTED, alpha=0.25, linewidth=0)
        label_categories(ax.xaxis, list(map(format_value, model.periods_)))
        ax.set(xlabel=model.period_name_, ylabel="score")
        ax.legend()
    return ax


def plot_layer(
    model: DensityLayers, layer: int = 1, period: Any = None, ax: Axes | None = None
) -> Axes:
    """A signed layer in one period or, by default, its change per unit of its score."""
    table = model.contrasts_[layer - 1]
    if period is not None:
        table = model.layers_[layer - 1, model.periods_.index(period)]
    return _plot_table(model, table, ax, signed=True)


def plot_squared_layer(model: DensityLayers, layer: int = 1, ax: Axes | None = None) -> Axes:
    """Where the density varies, by the squared weight functions of one component."""
    return _plot_table(model, model.squared_layers_[layer - 1], ax, signed=False)


def plot_curves(
    model: DensityLayers,
    column: str | int = 0,
    given: Mapping[Any, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One column's marginal density, or its density at `given` values of others, by period."""
    curves = model.curves(column, given, points=300)
    position = model.feature_names_.index(model.density().marginal(column).feature_names_[0])
    with drawing(ax) as ax:
        for at in _spaced(model, _MOST_CURVES):
            ax.plot(curves.columns, curves.iloc[at], color=_colour(model, at), linewidth=1.3)
        limits = window(model.density(), position)[[0, -1]]
        ax.set(xlim=limits, ylim=(0, None), ylabel="density")
        _name_periods(model, ax)
        _name_columns(model, ax, position)
    return ax


def charts(model: DensityLayers) -> list[Chart]:
    names, shown = model.feature_names_, range(1, min(model.n_layers_, _MOST_MAPS) + 1)
    periods = Chart(
        "How the density moved",
        "Each outline is the smallest region that holds half of that period's density.",
        partial(plot_periods, model),
    )
    scores = Chart(
        "Scores",
        "How much of each layer is in each period, in standard deviations.",
        partial(plot_scores, model),
    )
    signed = [
        Chart(
            f"Layer {j}",
            "As the score rises, probability leaves the blue areas and arrives in the red. Any "
            "grey lines show the base density.",
            partial(plot_layer, model, j, None),
        )
        for j in shown
    ]
    marginals = [
        Chart(f"Density of {name}", "One curve per period.", partial(plot_curves, model, j, None))
        for j, name in enumerate(names)
    ]
    squared = Chart(
        "Squared layer 1",
        "Where the density varies between periods, by the squared weight functions of the first "
        "component. It is a map of variation, and no part of any period's density.",
        partial(plot_squared_layer, model, 1),
    )
    if any(model.categories_):
        return [*signed, scores, squared]
    if len(names) == 1:
        return [*marginals, scores, *signed, squared]
    middle = model.density().surface_.quantiles(0, [0.5])[0]
    conditional = Chart(
        f"{names[1]}, given {names[0]} = {rough(middle)}",
        f"The conditional density at the median of {names[0]}, one curve per period.",
        partial(plot_curves, model, 1, {0: middle}),
    )
    return [periods, scores, *signed, *marginals, conditional, squared]


def _plot_cells(model: DensityLayers, table: Floats, ax: Axes | None, *, signed: bool) -> Axes:
    """A layer of tables whose categories have no scale, between which nothing is interpolated."""
    keep = range(min(table.ndim, 2))
    shares = margin_of(table, keep)
    reach, centres = np.abs(shares).max(), [model.cells_[j].mean(axis=1) for j in keep]
    with drawing(ax) as ax:
        if len(keep) == 1:
            ax.bar(centres[0], shares, color=np.where(signed & (shares > 0), ACCENT, MAIN))
            ax.set(ylabel="probability")
        else:
            colours, least = (SIGNED, -reach) if signed else (BLUES, 0)
            mesh = ax.pcolormesh(*centres, shares.T, cmap=colours, vmin=least, vmax=reach)
            ax.figure.colorbar(mesh, ax=ax, label="probability", aspect=25)
        _name_columns(model, ax, *keep)
    return ax


def _plot_table(model: DensityLayers, table: Floats, ax: Axes | None, *, signed: bool) -> Axes:
    if any(model.categories_):
        return _plot_cells(model, table, ax, signed=signed)
    grid = _windows(model)
    keep = list(range(len(grid)))
    heights, base = (
        Surface(model.axes_, t).marginal(keep).on_grid(grid) for t in (table, model.base_)
    )
    reach = np.abs(heights).max() or 1.0
    with drawing(ax) as ax:
        if len(grid) == 1:
            gain = ACCENT if signed else MAIN
            ax.fill_between(grid[0], heights.clip(min=0), color=gain, alpha=0.7)
            ax.fill_between(grid[0], heights.clip(max=0), color=MAIN, alpha=0.7)
            ax.plot(*grid, base, color=MUTED, linewidth=1.2)
            ax.set(ylabel="density")
        else:
            levels = reach * (np.linspace(-1, 1, 16) if signed else np.linspace(0, 1, 11))
            colours = (SIGNED if signed else BLUES)(np.linspace(0, 1, len(levels) - 1))
            ax.contourf(*grid, heights.T, levels, colors=colours)
            lines = np.unique(region_levels(model.density().marginal(keep), [0.9, 0.5]))
            ax.contour(*grid, base.T, lines, colors=INK, linewidths=0.7, alpha=0.45)
        _name_columns(model, ax, *keep)
    return ax


def _windows(model: DensityLayers) -> list[Floats]:
    """The values to draw, with a margin in which outlines at the grid's edge can close."""
    base = model.density()
    inner = [window(base, j) for j in range(min(len(model.axes_), 2))]
    return [np.r_[v[0] - 0.015 * np.ptp(v), v, v[-1] + 0.015 * np.ptp(v)] for v in inner]


def _spaced(model: DensityLayers, most: int) -> list[int]:
    last = len(model.periods_) - 1
    return np.linspace(0, last, min(most, last + 1)).round().astype(int).tolist()


def _colour(model: DensityLayers, at: int) -> Any:
    return colormaps["plasma"](0.85 * at / (len(model.periods_) - 1))


def _name_periods(model: DensityLayers, ax: Axes) -> None:
    shown = _spaced(model, _MOST_OUTLINES)
    lines = [Line2D([], [], color=_colour(model, at), linewidth=2) for at in shown]
    ax.legend(lines, [format_value(model.periods_[at]) for at in shown], loc="upper right")


def _name_columns(model: DensityLayers, ax: Axes, *positions: int) -> None:
    for side, position in zip((ax.xaxis, ax.yaxis), positions, strict=False):
        side.set_label_text(model.feature_names_[position])
        if labels := model.categories_[position]:
            label_categories(side, labels)
