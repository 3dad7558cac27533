"""Plots of a sparse regression."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from slicewise.errors import InputError
from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, INK, MAIN, MUTED, SERIES, drawing, told_apart
from slicewise.sparse import SparseRegression

_MOST_LINES, _MOST_NAMES = 200, 24


def plot_path(model: SparseRegression, ax: Axes | None = None) -> Axes:
    """Each column's effect as the penalty falls; the largest selected ones are named."""
    path = model.path_
    effects = path.coefs * model.scale_[path.columns]
    names = [model.feature_names_[j] for j in path.columns]
    named = [names.index(name) for name in model.selected_[: len(SERIES) - 1] if name in names]
    rest = np.setdiff1d(np.argsort(-np.abs(effects).max(axis=0))[:_MOST_LINES], named)
    with drawing(ax) as ax:
        if len(rest):
            ax.plot(path.penalties, effects[:, rest], color=MUTED, linewidth=0.6)
        lines = [
            ax.plot(path.penalties, effects[:, j], color=colour)[0]
            for j, colour in zip(named, SERIES, strict=False)
        ]
        _penalty_axis(ax, model)
        ax.set_ylabel("effect of one standard deviation")
        _plain_ticks(ax.yaxis)
        if lines:
            labels = told_apart(names[j] for j in named)
            ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
    return ax


def plot_validation(model: SparseRegression, ax: Axes | None = None) -> Axes:
    """The held-out error at each penalty, with one standard error either side."""
    if (found := model.validation_) is None:
        raise InputError("This model was not cross-validated. Fit it with penalty='cv'.")
    with drawing(ax) as ax:
        band = found.errors - found.standard_errors, found.errors + found.standard_errors
        ax.fill_between(found.penalties, *band, color=MAIN, alpha=0.15, linewidth=0)
        ax.plot(found.penalties, found.errors, color=MAIN)
        ax.plot(found.penalty_min, found.errors.min(), "o", color=ACCENT)
        _penalty_axis(ax, model)
        ax.set_ylabel("held-out mean squared error")
        _plain_ticks(ax.yaxis)
    return ax


def plot_coefficients(model: SparseRegression, ax: Axes | None = None) -> Axes:
    """The largest effects of one standard deviation of a column."""
    effects = model.coef_ * model.scale_
    order = np.argsort(-np.abs(effects), kind="stable")[: min(len(model.selected_), _MOST_NAMES)]
    with drawing(ax) as ax:
        places = np.arange(len(order))
        ax.barh(places, effects[order], color=np.where(effects[order] > 0, MAIN, ACCENT).tolist())
        ax.set_yticks(places, told_apart(model.feature_names_[j] for j in order))
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.invert_yaxis()
        _plain_ticks(ax.xaxis)
        ax.set_xlabel("effect of one standard deviation")
    return ax


def charts(model: SparseRegression) -> list[Chart]:
    chosen = "The dashed line is the penalty in use."
    caption = f"Columns enter as the penalty falls. {chosen}"
    found = [Chart("Path", caption, partial(plot_path, model))]
    if model.validation_:
        caption = f"The band is one standard error either side, and the dot the least. {chosen}"
        found.append(Chart("Held-out error", caption, partial(plot_validation, model)))
    if model.selected_:
        caption = "The largest effects first."
        found.append(Chart("Selected columns", caption, partial(plot_coefficients, model)))
    return found


def _penalty_axis(ax: Axes, model: SparseRegression) -> None:
    ax.set(xscale="log", xlabel="penalty")
    if 0 < model.penalty_ < np.inf:
        ax.axvline(model.penalty_, color=INK, linestyle="--", linewidth=0.8)
    ax.invert_xaxis()


def _plain_ticks(axis: Axis) -> None:
    """Few ticks, with separators of thousands and no common factor in a corner."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:,.8g}".replace("-", "−"))
