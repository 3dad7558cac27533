"""Plots of a table's fit."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, INK, MAIN, MUTED, SIGNED, drawing, told_apart
from slicewise.tables import TableFit

MOST_TICKS, MOST_NUMBERED, MOST_MARKS, MOST_POINTS = 25, 12, 1_000, 20_000
_COLOURS = SIGNED.with_extremes(bad="#dde1e6")


def plot_residuals(fit: TableFit, ax: Axes | None = None) -> Axes:
    """A heat map of the residuals, with the outlying cells marked.

    A table of more than two axes is flattened: its first half of the axes runs down the map.
    """
    split = fit.observed.ndim // 2 if fit.observed.ndim != 3 else 1
    down, across = (
        [" · ".join(map(str, labels)) for labels in product(*levels)]
        for levels in (fit.levels[:split], fit.levels[split:])
    )
    residuals = fit.residuals.reshape(len(down), len(across))
    flagged = np.argwhere(fit.outliers.reshape(residuals.shape))
    flagged = flagged[np.argsort(-np.abs(residuals[*flagged.T]))[:MOST_MARKS]]
    # Heavy tails can lift the threshold far past every residual, which would leave the map blank.
    reach = min(1.25 * fit.threshold, max(np.nanmax(np.abs(residuals), initial=0), 4))
    with drawing(ax) as ax:
        image = ax.imshow(residuals, _COLOURS, vmin=-reach, vmax=reach, aspect="auto")
        bar = ax.figure.colorbar(image, ax=ax, extend="both", label="residual", aspect=25)
        if fit.threshold < reach:
            bar.ax.hlines([-fit.threshold, fit.threshold], 0, 1, INK, linewidth=1)
        if max(residuals.shape) <= 2 * MOST_TICKS:
            for row, column in flagged:
                x, y = column + np.array([-0.47, 0.47]), row + np.array([-0.47, 0.47])
                ax.plot(x[[0, 1, 1, 0, 0]], y[[0, 0, 1, 1, 0]], color=INK, linewidth=1.4)
        else:
            ax.scatter(flagged[:, 1], flagged[:, 0], 30, "none", edgecolors=INK, linewidths=0.8)
        if max(residuals.shape) <= MOST_NUMBERED:
            for (row, column), value in np.ndenumerate(fit.observed.reshape(residuals.shape)):
                if not fit.structural_zeros.flat[row * len(across) + column]:
                    ink = "white" if abs(residuals[row, column]) > 0.75 * reach else INK
                    ax.text(
                        column,
                        row,
                        _short(float(value)),
                        ha="center",
                        va="center",
                        size=8,
                        color=ink,
                    )
        _label(ax.yaxis, down, fit.axes[:split])
        shown = _label(ax.xaxis, across, fit.axes[split:])
        if len(shown) * max(map(len, shown)) > 32:
            ax.tick_params(axis="x", labelrotation=90)
        ax.tick_params(length=0, labelsize=8)
        ax.spines[:].set_visible(False)
    return ax


def plot_cells(fit: TableFit, ax: Axes | None = None) -> Axes:
    """Each non-empty cell against its fit, on logarithmic scales."""
    shown = (fit.observed > 0) & (fit.expected > 0)
    usual, odd = np.flatnonzero(shown & ~fit.outliers), np.flatnonzero(shown & fit.outliers)
    with drawing(ax) as ax:
        size, alpha = (16, 0.9) if len(usual) < 500 else (3, 0.35)
        for cells, style in (
            (usual, {"color": MAIN, "s": size, "alpha": alpha, "label": "not flagged"}),
            (odd, {"color": ACCENT, "s": 24 if len(odd) < 200 else 3, "label": "outlying"}),
        ):
            cells = cells[:: len(cells) // MOST_POINTS + 1]
            x, y = fit.expected.ravel()[cells], fit.observed.ravel()[cells]
            if len(cells):
                ax.scatter(x, y, linewidths=0, rasterized=len(cells) > 2000, **style)
        ends = [fit.expected[fit.expected > 0].min(), fit.expected.max()]
        ax.plot(ends, ends, color=MUTED, linewidth=1, zorder=0)
        ax.set(xscale="log", yscale="log", xlabel="expected", ylabel="observed")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    return ax


def charts(fit: TableFit) -> list[Chart]:
    return [
        Chart(
            "Residuals",
            "Red cells hold more than the model expects and blue cells less. Outlying cells are "
            f"outlined{'; grey cells were not judged' * bool(np.isnan(fit.residuals).any())}.",
            partial(plot_residuals, fit),
        ),
        Chart(
            "Observed and expected",
            "Cells on the line equal their fit. Empty cells are not drawn.",
            partial(plot_cells, fit),
        ),
    ]


def _label(axis: Axis, labels: Sequence[str], names: Sequence[Any]) -> list[str]:
    step = -(-len(labels) // MOST_TICKS)
    shown = told_apart(labels[::step], 24)
    axis.set_ticks(range(0, len(labels), step), shown)
    axis.set_label_text(" · ".join(names))
    return shown


def _short(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= max(size, 10_000):
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
