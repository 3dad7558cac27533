"""The look that all plots share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from slicewise.findings import printable

INK, MUTED, MAIN, ACCENT = "#1f2933", "#9aa5b1", "#2563a8", "#d1495b"
SERIES = (MAIN, ACCENT, "#e09f3e", "#2a9d8f", "#7b5ea7", "#8c6d46", "#56b4e9", "#5f6b7a")

# Plots that slicewise lays out itself use these settings, whatever the user's own are.
LOOK: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.axisbelow": True,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.color": INK,
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
}


@contextmanager
def drawing(ax: Axes | None) -> Iterator[Axes]:
    """Yield `ax`, or new axes. Text made inside the block stays text, dollar signs included."""
    with rc_context({"text.parse_math": False}):
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        yield ax
        _keep_text_plain(ax)


class _PlainLogFormatter(LogFormatter):
    """Labels the ticks that Matplotlib would, as 0.01 or 1,000 and without formulas."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:,g}".replace("-", "−") if super().__call__(x, pos) else ""


def _keep_text_plain(ax: Axes) -> None:
    bars = [each.colorbar.ax for each in (*ax.images, *ax.collections) if each.colorbar]
    for axis in (axis for each in (ax, *bars, *ax.child_axes) for axis in (each.xaxis, each.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter(_PlainLogFormatter())
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            # Upright axes have room for labels between the powers of ten.
            decades = 2 if axis is axis.axes.yaxis else 1
            axis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(decades, 0.4)))
        # Ticks are made on demand, and those made after the block would read formulas again.
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if (plain := list(map(_lines, labels))) != labels:
            axis.set_ticks(axis.get_majorticklocs(), plain)
    for text in ax.findobj(Text):
        text.set(text=_lines(text.get_text()), parse_math=False)


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
