"""Plots of sparse components."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from slicewise.errors import InputError
from slicewise.report.plots import Chart
from slicewise.report.plots.style import (
    ACCENT,
    INK,
    MAIN,
    MUTED,
    SIGNED,
    drawing,
    shortened,
    told_apart,
)
from slicewise.sparse import SparseComponents
from slicewise.sparse.describe_components import by_size, loading_order

_MOST_NAMES, _WIDEST_LINEAR = 24, 20


def plot_loadings(model: SparseComponents, ax: Axes | None = None) -> Axes:
    """The loadings as a grid of columns by components. Of many columns, each one's largest."""
    components, count = model.components_, model.n_components_
    order = loading_order(components)
    if len(order) > _MOST_NAMES:
        each = max(_MOST_NAMES // count, 1)
        largest = np.concatenate([by_size(row)[:each] for row in components])
        order = order[np.isin(order, largest)]
    shown, limit = components[:, order].T, np.abs(components).max()
    colours = SIGNED.reversed()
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
        names = told_apart(model.feature_names_[j] for j in order)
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


def charts(model: SparseComponents) -> list[Chart]:
    caption = "The columns that each component rests on most. An empty cell is exactly 0."
    found = [Chart("Loadings", caption, partial(plot_loadings, model))]
    if model.rule_:
        caption = (
            "Rows to the right are extreme cases of the components; rows high up do not "
            "follow them."
        )
        found.append(Chart("Outlier map", caption, partial(plot_outliers, model)))
    if model.n_components_ > 1:
        caption = "The gap to ordinary components is the price of using few columns."
        found.append(Chart("Variance explained", caption, partial(plot_variance, model)))
    return found


def _name_points(ax: Axes, points: Any, labels: Any) -> None:
    """Label the points in turn, skipping those whose label would cover an earlier one."""
    ax.autoscale_view()
    places = (ax.transScale + ax.transLimits).transform(points)
    taken = np.empty((0, 2))
    for point, place, label in zip(points, places, labels, strict=False):
        if not (np.abs(taken - place) < [0.3, 0.06]).all(axis=1).any():
            side, shift = ("right", -4) if place[0] > 0.6 else ("left", 4)
            look: Any = {"textcoords": "offset points", "ha": side, "va": "center", "fontsize": 8}
            ax.annotate(shortened(label), point, (shift, 0), **look)
            taken = np.vstack([taken, place])
