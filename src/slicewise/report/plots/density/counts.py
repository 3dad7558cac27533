"""The plot of smoothed counts."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from slicewise.density import SmoothedCounts
from slicewise.density.tensors import margin_of
from slicewise.report.plots import Chart
from slicewise.report.plots.style import (
    BLUES,
    INK,
    MAIN,
    drawing,
    label_categories,
)


def plot_counts(fit: SmoothedCounts, ax: Axes | None = None) -> Axes:
    """The smoothed counts beside the observed; of many axes, the first two."""
    axes = [axis for axis, size in enumerate(fit.counts.shape) if size > 1][:2] or [0]
    counts, smooth = (margin_of(table, axes) for table in (fit.counts, fit.expected))
    with drawing(ax) as ax:
        if len(axes) == 1:
            ax.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color="#d5dbe1")
            style = "-" if fit.ordered[axes[0]] else "o"
            ax.plot(smooth, style, color=MAIN, linewidth=2)
            ax.set(ylabel="count")
        else:
            image = ax.imshow(smooth, BLUES, vmin=0, aspect="auto")
            ax.figure.colorbar(image, ax=ax, label="smoothed count", aspect=25)
            for (row, column), count in np.ndenumerate(counts if max(counts.shape) <= 20 else []):
                colour = "white" if smooth[row, column] > 0.55 * smooth.max() else INK
                ax.text(column, row, f"{count:g}", ha="center", va="center", size=8, color=colour)
        for side, axis in zip((ax.xaxis, ax.yaxis), axes[::-1], strict=False):
            label_categories(side, fit.labels[axis])
            side.set_label_text(fit.names[axis])
    return ax


def charts(fit: SmoothedCounts) -> list[Chart]:
    caption = "Blue shows the smoothed counts; the bars or figures are the observed ones."
    return [Chart("Smoothed counts", caption, partial(plot_counts, fit))]
