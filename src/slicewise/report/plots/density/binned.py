"""Plots of a joint density, its marginals and its conditionals."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from slicewise.arrays import Floats
from slicewise.density import BinnedDensity
from slicewise.density.tensors import margin_of
from slicewise.density.wording import rough
from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, BLUES, INK, MAIN, MUTED, drawing

SHARES = (0.95, 0.8, 0.6, 0.4, 0.2)
_MOST_DOTS, _MOST_MODES, _MOST_PAIRS = 1_000, 6, 3
_POINTS = 200


def plot_contours(
    model: BinnedDensity, columns: Sequence[str | int] = (0, 1), ax: Axes | None = None
) -> Axes:
    """The regions that hold 20% to 95% of two columns' density, with its modes and the rows."""
    pair = model.marginal(columns)
    x, y = (window(pair, j) for j in range(2))
    heights = pair.evaluate(x, y)
    with drawing(ax) as ax:
        _draw_regions(ax, x, y, heights, region_levels(pair))
        if model.counts_ is not None and model.n_rows_ <= _MOST_DOTS:
            keep = [model.feature_names_.index(name) for name in pair.feature_names_]
            counts = margin_of(model.counts_, keep)
            filled = np.nonzero(counts * np.outer(*(~axis.is_stray for axis in pair.axes_)))
            dots = [cells[at].mean(axis=1) for cells, at in zip(pair.cells_, filled, strict=True)]
            size = 9 if model.n_rows_ < 500 else 4
            ax.scatter(dots[0], dots[1], s=size, color=INK, alpha=0.45, linewidths=0)
        modes = pair.modes_.to_numpy()[:_MOST_MODES]
        ax.scatter(modes[:, 0], modes[:, 1], 70, ACCENT, marker="X", edgecolors="white", zorder=3)
        names = pair.feature_names_
        ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], xlabel=names[0], ylabel=names[1])
    return ax


def plot_marginal(model: BinnedDensity, column: str | int = 0, ax: Axes | None = None) -> Axes:
    """One column's density over a histogram of its rows, with any point masses."""
    own = model.marginal(column)
    x, name = window(own, 0), own.feature_names_[0]
    with drawing(ax) as ax:
        if model.counts_ is not None:
            _draw_histogram(ax, model, model.feature_names_.index(name))
        ax.plot(x, own.evaluate(x), color=MAIN, linewidth=2)
        for _, value, probability in own.point_masses_.itertuples(index=False):
            label = f"{probability:.0%} at exactly {value:.10g}"
            ax.axvline(value, color=ACCENT, linewidth=2.5, label=label)
        if len(own.point_masses_):
            ax.legend()
        room = 0.02 * (x[-1] - x[0])
        ax.set(xlim=(x[0] - room, x[-1] + room), ylim=(0, None), xlabel=name, ylabel="density")
    return ax


def plot_conditionals(
    model: BinnedDensity, column: str | int = 1, given: str | int = 0, ax: Axes | None = None
) -> Axes:
    """One column's density where another is low, middling and high."""
    pair = model.marginal([column, given])
    x, (name, other) = window(pair, 0), pair.feature_names_
    values = np.unique(pair.surface_.quantiles(1, [0.1, 0.5, 0.9]))
    with drawing(ax) as ax:
        for value, colour in zip(values, (MAIN, "#e09f3e", ACCENT), strict=False):
            heights = pair.conditional({1: value}).evaluate(x)
            ax.plot(x, heights, color=colour, linewidth=2, label=rough(value))
        ax.legend(title=other)
        ax.set(xlim=x[[0, -1]], ylim=(0, None), xlabel=name, ylabel="density")
    return ax


def charts(model: BinnedDensity) -> list[Chart]:
    names = model.feature_names_
    pairs = list(combinations(range(len(names)), 2))[:_MOST_PAIRS]
    contours = [
        Chart(
            f"Density of {names[a]} and {names[b]}",
            "From dark to light, the shades enclose 20%, 40%, 60%, 80% and 95% of the density. "
            "Crosses mark modes, and any dots the bins that hold rows.",
            partial(plot_contours, model, (a, b)),
        )
        for a, b in pairs
    ]
    conditionals = [
        Chart(
            f"{names[b]}, given {names[a]}",
            f"The density of {names[b]} at the 10%, 50% and 90% quantiles of {names[a]}.",
            partial(plot_conditionals, model, b, a),
        )
        for a, b in pairs[:1]
    ]
    bars = "" if model.counts_ is None else ", over a histogram of the rows"
    marginals = [
        Chart(f"Density of {name}", f"The estimate{bars}.", partial(plot_marginal, model, j))
        for j, name in enumerate(names)
    ]
    return contours + conditionals + marginals


def window(model: BinnedDensity, column: int) -> Floats:
    """Values of a column that show its density: all of it but the thin end of a long tail."""
    values = model.grid(_POINTS)[column]
    low, lower, upper, high = model.surface_.quantiles(column, [0.001, 0.02, 0.98, 0.999])
    width = upper - lower
    low, high = max(low, lower - width / 2) - width / 12, min(high, upper + width / 2) + width / 12
    low, high = max(low, values[0]), min(high, values[-1])
    if low >= high:
        return values
    return np.union1d(
        values[(values > low) & (values < high)], np.linspace(low, high, _POINTS // 2)
    )


def region_levels(pair: BinnedDensity, shares: Sequence[float] = SHARES) -> Floats:
    """The heights above which these shares of a density lie, apart from its point masses."""
    smooth = np.outer(*(cells[:, 1] > cells[:, 0] for cells in pair.cells_))
    mass = pair.probabilities_[smooth]
    heights = mass / np.outer(*(axis.widths for axis in pair.axes_))[smooth]
    order = np.argsort(-heights)
    return np.interp(np.multiply(shares, mass.sum()), mass[order].cumsum(), heights[order])


def _draw_regions(ax: Axes, x: Floats, y: Floats, heights: Floats, levels: Floats) -> None:
    edges = np.unique([*levels, 2 * max(heights.max(), levels.max())])
    colours = BLUES(np.linspace(0.12, 0.62, len(edges) - 1))
    ax.contourf(x, y, heights.T, edges, colors=colours)


def _draw_histogram(ax: Axes, model: BinnedDensity, column: int) -> None:
    assert model.counts_ is not None
    axis, counts = model.axes_[column], margin_of(model.counts_, [column])
    counts = axis.unround(counts, 0) / counts.sum()
    bars = int(np.clip(2.5 * model.effective_rows_ ** (1 / 3), 8, 80))
    for segment, run in axis.segments:
        cuts = np.unique(np.linspace(0, segment.size, bars + 1).round()).astype(int)
        edges = segment.value(cuts.astype(float))
        heights = np.add.reduceat(counts[run], cuts[:-1]) / np.diff(edges)
        ax.stairs(heights, edges, fill=True, color=MUTED, alpha=0.35)
