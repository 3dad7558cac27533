"""The look that all plots share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from slicewise.findings import printable

INK, MUTED, MAIN, ACCENT = "#1f2933", "#9aa5b1", "#2563a8", "#d1495b"
SERIES = (MAIN, ACCENT, "#e09f3e", "#2a9d8f", "#7b5ea7", "#8c6d46", "#56b4e9", "#5f6b7a")
BLUES = LinearSegmentedColormap.from_list("density", ["white", "#9cc0e6", MAIN, "#14365c"])
# An odd number of shades makes 0 exactly white.
SIGNED = LinearSegmentedColormap.from_list("signed", [MAIN, "white", ACCENT], 255)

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


def shortened(text: str, most: int = 28) -> str:
    """Each line in `most` letters at most. Names tend to differ at the ends, so the middle goes."""
    tail = most // 3
    return "\n".join(
        line if len(line) <= most else f"{line[: most - tail - 1]}…{line[-tail:]}"
        for line in text.split("\n")
    )


def told_apart(labels: Iterable[str], most: int = 28) -> list[str]:
    """Labels that are read together, shortened by the words that they share before all else."""
    labels = list(labels)
    short, labels = [shortened(label, most) for label in labels], _without_shared(labels, 0)
    if all(own.strip("…") in shown for own, shown in zip(labels, short, strict=True)):
        return short
    alike = defaultdict(list)
    for label in labels:
        alike[shortened(label, most)].append(label)
    own: dict[str, str] = {}
    for group in alike.values():
        own.update(zip(group, _without_shared(group, most // 4), strict=True))
    return [shortened(own[label], most) for label in labels]


def _without_shared(labels: list[str], keep: int) -> list[str]:
    """Without the words that all start with, but for `keep` letters, and that all end with."""
    if len(set(labels)) < 2:
        return labels
    words = [re.findall(r"[^\W_]+|[\W_]", label) for label in labels]
    # Each label keeps a word at least.
    start = _count_shared([own[:-1] for own in words])
    end = _count_shared([own[:start:-1] for own in words])
    head, tail = "".join(words[0][:start]), "…" * bool(end)
    head = head if len(head) <= keep + 1 else f"{head[:keep]}…"
    return [head + "".join(own[start : len(own) - end]) + tail for own in words]


def _count_shared(words: list[list[str]]) -> int:
    return len(list(takewhile(lambda own: len(set(own)) == 1, zip(*words, strict=False))))


def label_categories(axis: Axis, labels: Sequence[Any], most: int = 12) -> None:
    """Name the positions 0, 1, 2, … or, of more than `most`, evenly spaced ones."""
    step = -(-len(labels) // most)
    texts = told_apart(f"{x:g}" if isinstance(x, float) else str(x) for x in labels[::step])
    axis.set_ticks(range(0, len(labels), step), texts)
    if isinstance(axis, XAxis) and len(texts) * max(map(len, texts)) > 50:
        axis.set_tick_params(labelrotation=45, labelrotation_mode="xtick")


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
