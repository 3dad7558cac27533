"""Plots of sparse regressions and sparse components."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from slicewise.errors import InputError
from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, INK, MAIN, MUTED, SERIES, drawing
from slicewise.sparse import SparseComponents, SparseRegression
from slicewise.sparse.describe_components import by_size, loading_order

_MOST_LINES, _MOST_NAMES, _LONGEST_NAME = 200, 24, 28
_WIDEST_LINEAR = 20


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
            labels = [_short(names[j]) for j in named]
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
        ax.set_yticks(places, [_short(model.feature_names_[j]) for j in order])
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.invert_yaxis()
        _plain_ticks(ax.xaxis)
        ax.set_xlabel("effect of one standard deviation")
    return ax


def plot_loadings(model: SparseComponents, ax: Axes | None = None) -> Axes:
    """The loadings as a grid of columns by components. Of many columns, each one's largest."""
    components, count = model.components_, model.n_components_
    order = loading_order(components)
    if len(order) > _MOST_NAMES:
        each = max(_MOST_NAMES // count, 1)
        largest = np.concatenate([by_size(row)[:each] for row in components])
        order = order[np.isin(order, largest)]
    shown, limit = components[:, order].T, np.abs(components).max()
    colours = LinearSegmentedColormap.from_list("signs", [ACCENT, "white", MAIN])
    with drawing(ax) as ax:
        ax.imshow(shown, colours, vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
        if count <= 10:
            for row, column in np.argwhere(shown):
                value = shown[row, column]
                colour = "white" if abs(value) > 0.6 * limit else INK
                text = f"{value:.2f}".replace("-", "−")
                ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=7.5)
        shares = enumerate(model.explained_variance_ratio_, start=1)
        ax.set_xticks(range(count), [f"{number}\n{share:.0%}" for number, share in shares])
        names = [_short(model.feature_names_[j]) for j in order]
        ax.set_yticks(range(len(order)), names, fontsize=8)
        ax.set_xlabel("component and its share of the variance")
    return ax


def plot_variance(model: SparseComponents, ax: Axes | None = None) -> Axes:
    """The cumulative share of the variance, beside that of ordinary components."""
    numbers = np.arange(1, model.n_components_ + 1)
    with drawing(ax) as ax:
        ordinary = 100 * model.ordinary_variance_ratio_.cumsum()
        ax.plot(numbers, ordinary, "o--", color=MUTED, label="ordinary")
        shares = 100 * model.explained_variance_ratio_.cumsum()
        ax.plot(numbers, shares, "o-", color=MAIN, label="sparse")
        ax.set_xticks(numbers[:: len(numbers) // 12 + 1])
        ax.set(xlabel="components", ylabel="variance explained, %", ylim=(0, 1.1 * ordinary[-1]))
        ax.legend(loc="lower right")
    return ax


def plot_outliers(model: SparseComponents, ax: Axes | None = None) -> Axes:
    """The outlier map: each row's distance from the components against that within them."""
    points, worst = model.outlier_map_, model.outliers_
    if points is None or worst is None:
        raise InputError("The outlier map needs a fit with robust=True.")
    axes = ["score_distance", "orthogonal_distance"]
    with drawing(ax) as ax:
        for dropped, colour, label in ((False, MAIN, "kept"), (True, ACCENT, "dropped")):
            x, y = points.loc[points["dropped"] == dropped, axes].to_numpy().T
            ax.scatter(x, y, 12, colour, alpha=0.6, linewidths=0, label=label, rasterized=True)
        if model.rule_ == "distance":  # The lines assume normal rows, which the size rule doesn't.
            ax.axvline(model.score_cutoff_, color=MUTED, linestyle="--", linewidth=0.8)
            if np.isfinite(model.orthogonal_cutoff_):
                ax.axhline(model.orthogonal_cutoff_, color=MUTED, linestyle="--", linewidth=0.8)
        ax.set(xlabel="distance within the components", ylabel="distance from the components")
        if points[axes[1]].max() > _WIDEST_LINEAR * points[axes[1]].quantile(0.1) > 0:
            ax.set_yscale("log")  # Or a few rows would press all others onto the axis.
        else:
            ax.set_ylim(bottom=0)
        ax.set_xlim(left=0)
        _name_points(ax, worst[axes].to_numpy()[:8], worst["label"])
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    return ax


def charts(model: SparseRegression | SparseComponents) -> list[Chart]:
    chosen = "The dashed line is the penalty in use."
    wanted: list[tuple[Any, Any, str, str]]
    if isinstance(model, SparseRegression):
        wanted = [
            (True, plot_path, "Path", f"Columns enter as the penalty falls. {chosen}"),
            (
                model.validation_,
                plot_validation,
                "Held-out error",
                f"The band is one standard error either side, and the dot the least. {chosen}",
            ),
            (model.selected_, plot_coefficients, "Selected columns", "The largest effects first."),
        ]
    else:
        wanted = [
            (
                True,
                plot_loadings,
                "Loadings",
                "The columns that each component rests on most. An empty cell is exactly 0.",
            ),
            (
                model.rule_,
                plot_outliers,
                "Outlier map",
                "Rows to the right are extreme cases of the components; rows high up do not "
                "follow them.",
            ),
            (
                model.n_components_ > 1,
                plot_variance,
                "Variance explained",
                "The gap to ordinary components is the price of using few columns.",
            ),
        ]
    return [Chart(title, text, partial(plot, model)) for has, plot, title, text in wanted if has]


def _penalty_axis(ax: Axes, model: SparseRegression) -> None:
    ax.set(xscale="log", xlabel="penalty")
    if 0 < model.penalty_ < np.inf:
        ax.axvline(model.penalty_, color=INK, linestyle="--", linewidth=0.8)
    ax.invert_xaxis()


def _plain_ticks(axis: Axis) -> None:
    """Few ticks, with separators of thousands and no common factor in a corner."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:,.8g}".replace("-", "−"))


def _name_points(ax: Axes, points: Any, labels: Any) -> None:
    """Label the points in turn, skipping those whose label would cover an earlier one."""
    ax.autoscale_view()
    places = (ax.transScale + ax.transLimits).transform(points)
    taken = np.empty((0, 2))
    for point, place, label in zip(points, places, labels, strict=False):
        if not (np.abs(taken - place) < [0.3, 0.06]).all(axis=1).any():
            side, shift = ("right", -4) if place[0] > 0.6 else ("left", 4)
            look: Any = {"textcoords": "offset points", "ha": side, "va": "center", "fontsize": 8}
            ax.annotate(_short(label), point, (shift, 0), **look)
            taken = np.vstack([taken, place])


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:16]}…{name[-11:]}"
