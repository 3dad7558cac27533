"""Plots of what a saved model says about new rows."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from slicewise.arrays import Floats
from slicewise.errors import InputError
from slicewise.report.plots import Chart
from slicewise.report.plots.style import INK, MAIN, drawing
from slicewise.storage.predictions import Predictions

_MOST_POINTS = 3_000


def plot_accuracy(result: Predictions, ax: Axes | None = None) -> Axes:
    """The observed response against its prediction."""
    if result.prediction is None or result.observed is None:
        raise InputError("The table has no observed response to compare predictions with.")
    with drawing(ax) as ax:
        points = _scatter(ax, np.column_stack([result.prediction, result.observed]))
        ax.axline((points[0, 0], points[0, 0]), slope=1, color=INK, linewidth=0.8, linestyle="--")
        ax.set(xlabel=f"predicted {result.target}", ylabel=f"observed {result.target}")
    return ax


def plot_values(result: Predictions, ax: Axes | None = None) -> Axes:
    """The first two scores against each other, or a histogram of the predictions or one score."""
    values = result.values().dropna().to_numpy()
    with drawing(ax) as ax:
        if result.scores is not None and values.shape[1] > 1:
            _scatter(ax, values[:, :2])
            ax.set(xlabel="score 1", ylabel="score 2")
        else:
            bins = min(int(np.sqrt(len(values))) + 1, 40)
            ax.hist(values[:, 0], bins, color=MAIN, edgecolor="white", linewidth=0.5)
            name = f"predicted {result.target}" if result.scores is None else "score 1"
            ax.set(xlabel=name, ylabel="rows")
    return ax


def charts(result: Predictions) -> list[Chart]:
    sampled = f" It shows a sample of {_MOST_POINTS:,} rows." * (result.n_rows > _MOST_POINTS)
    found = []
    if result.accuracy:
        caption = f"A row on the dashed line is predicted exactly.{sampled}"
        found.append(Chart("Observed and predicted", caption, partial(plot_accuracy, result)))
    if result.n_rows:
        title = "Spread of the predictions" if result.scores is None else "Spread of the scores"
        is_map = result.scores is not None and result.scores.shape[1] > 1
        caption = f"Each dot is a row.{sampled}" if is_map else "Each bar counts rows."
        found.append(Chart(title, caption, partial(plot_values, result)))
    return found


def _scatter(ax: Axes, points: Floats) -> Floats:
    complete = points[~np.isnan(points).any(axis=1)]
    size = min(len(complete), _MOST_POINTS)
    shown = complete[np.random.default_rng(0).choice(len(complete), size, replace=False)]
    ax.scatter(shown[:, 0], shown[:, 1], s=12, color=MAIN, alpha=0.5, linewidths=0)
    return shown
