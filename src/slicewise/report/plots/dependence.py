"""Plots of the dependence between two blocks."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from slicewise.dependence.canonical import CanonicalCorrelation
from slicewise.dependence.independence import IndependenceTest, LagScan
from slicewise.dependence.laws import MarchenkoPastur
from slicewise.dependence.pairs import TestedPairs
from slicewise.errors import InputError, check_choice, check_count
from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, INK, MAIN, MUTED, drawing, told_apart

MOST_BARS = 7


def plot_correlations(
    result: CanonicalCorrelation | IndependenceTest, ax: Axes | None = None
) -> Axes:
    """The tested correlations, over the band in which those of unrelated blocks lie."""
    shown: Any = result if isinstance(result, IndependenceTest) else result.tested_
    values = result.correlations_ if shown is None else shown.correlations  # type: ignore[union-attr]
    count, pairs = getattr(result, "n_significant_", 0) or 0, np.arange(1, len(values) + 1)
    size = 26 if len(values) <= 80 else 8
    with drawing(ax) as ax:
        if shown is not None:
            ax.axhspan(*shown.band, color=MUTED, alpha=0.22, linewidth=0, label="unrelated blocks")
        ax.scatter(pairs[count:], values[count:], size, MAIN, linewidths=0, clip_on=False)
        if count:
            real = pairs[:count], values[:count]
            ax.scatter(*real, 1.5 * size, ACCENT, linewidths=0, clip_on=False, label="real pairs")
            if np.isfinite(debiased := shown.debiased[:count]).any():
                ax.scatter(
                    real[0], debiased, 1.5 * size, INK, marker="_", linewidths=1.2, label="debiased"
                )
        top = min(1.25 * max(values[0], shown.band[1] if shown else 0), 1.0)
        ax.set(xlabel="pair", ylabel="canonical correlation", ylim=(0, top))
        ax.set_xlim(0.5 - len(values) / 60, 0.5 + len(values) * 61 / 60)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        if shown is not None:
            ax.legend(loc="upper right" if values[len(values) // 2] < 0.7 * top else "lower left")
    return ax


def plot_spectrum(model: CanonicalCorrelation, block: str = "X", ax: Axes | None = None) -> Axes:
    """The eigenvalues of one block's correlation matrix, over the Marchenko–Pastur law."""
    check_choice("block", block, ("X", "Y"))
    values, ratio = _tested(model).spectra()["XY".index(block)]
    law, ranks = MarchenkoPastur(ratio), np.arange(1, len(values) + 1)
    low, high = law.edges
    # Where each rank would lie if the columns were unrelated.
    grid = np.linspace(low, high, 400)
    expected = (1 - law.cdf(grid)) * ratio * _tested(model).dimensions + 0.5
    is_outside = values > high
    size = 22 if len(values) <= 80 else 7
    with drawing(ax) as ax:
        ax.axhspan(low, high, color=MUTED, alpha=0.22, linewidth=0, label="unrelated columns")
        ax.plot(expected, grid, color=INK, linewidth=0.9, label="Marchenko–Pastur")
        colours = np.where(is_outside, ACCENT, MAIN).tolist()
        ax.scatter(ranks, values, size, colours, linewidths=0, zorder=3)
        ax.set(xlabel=f"factor of {block}", ylabel="eigenvalue", yscale="log")
        ax.yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if values[0] < 1e3 * values[-1] else (1,))
        )
        ax.yaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        ax.set_ylim(0.7 * min(values[-1], max(low, 0.1)), 1.4 * max(values[0], high))
        ax.set_xlim(0.5 - len(values) / 60, 0.5 + len(values) * 61 / 60)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.legend(loc="upper right" if values[0] > 2 * high else "lower left")
    return ax


def plot_loadings(model: CanonicalCorrelation, pair: int = 1, ax: Axes | None = None) -> Axes:
    """The columns of each block that correlate most with a real pair, counted from 1."""
    tested = _tested(model)
    check_count("pair", pair)
    if pair > tested.x_loadings.shape[1]:
        raise InputError(f"Pair {pair} is not among the {model.n_significant_} real pairs.")
    places: list[float] = []
    names: list[str] = []
    with drawing(ax) as ax:
        for block, frame, colour in (
            ("X", tested.x_loadings, MAIN),
            ("Y", tested.y_loadings, ACCENT),
        ):
            loadings = frame.iloc[:, pair - 1]
            leading = loadings.iloc[np.argsort(-loadings.abs().to_numpy())[:MOST_BARS]]
            at = np.arange(len(leading)) + len(names) + 0.6 * bool(names)
            ax.barh(at, leading, 0.72, color=colour, label=block)
            places += at.tolist()
            names += told_apart(leading.index)
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set_yticks(places, names)
        ax.tick_params(axis="y", length=0, labelsize=8)
        ax.invert_yaxis()
        ax.set(xlabel=f"correlation with the block's side of pair {pair}", xlim=(-1, 1))
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2)
    return ax


def plot_lags(scan: LagScan, ax: Axes | None = None) -> Axes:
    """The statistic at each lag, with the lags marked at which the blocks are related."""
    table = scan.table
    is_found = table["lag"].isin(scan.significant_lags)
    with drawing(ax) as ax:
        ax.plot(table["lag"], table["statistic"], color=MUTED, linewidth=1, zorder=1)
        for rows, colour, label in (
            (is_found, ACCENT, "related"),
            (~is_found, MAIN, "within chance"),
        ):
            if rows.any():
                ax.scatter(table["lag"][rows], table["statistic"][rows], 30, colour, label=label)
        ax.set(xlabel="periods by which Y follows X", ylabel="mean squared correlation")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.legend()
    return ax


def charts(result: CanonicalCorrelation | IndependenceTest | LagScan) -> list[Chart]:
    if isinstance(result, LagScan):
        caption = "Red lags stand out after allowing for the number of lags tried."
        return [Chart("Dependence by lag", caption, partial(plot_lags, result))]
    if isinstance(result, CanonicalCorrelation) and result.tested_ is None:
        caption = "These were not tested, and noise alone can make them large."
        return [Chart("Correlations", caption, partial(plot_correlations, result))]
    caption = "Unrelated blocks of this shape fill the grey band. Real pairs stand out above it."
    found = [Chart("Correlations over the null band", caption, partial(plot_correlations, result))]
    if isinstance(result, IndependenceTest):
        return found
    if result.n_significant_ and max(result.ranks_) > 1:
        caption = "The columns that move most closely with the strongest pair of factors."
        found.append(
            Chart("What the first pair is made of", caption, partial(plot_loadings, result, 1))
        )
    caption = "Red factors are shared by several columns, and push the other factors down."
    for block, rank in zip("XY", _tested(result).ranks, strict=True):
        if rank > 1:
            found.append(
                Chart(f"The spectrum of {block}", caption, partial(plot_spectrum, result, block))
            )
    return found


def _tested(model: CanonicalCorrelation) -> TestedPairs:
    if model.tested_ is None:
        raise InputError(f"This plot shows the tested rows, and no test was made. {model.refusal_}")
    return model.tested_
