"""Draw a result's charts, without pyplot: one at a time for a page, or all in one image."""

import io
import math
import os
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from slicewise.data.writing import whole_file
from slicewise.errors import InputError
from slicewise.findings import printable
from slicewise.report.formats import IMAGE_FORMATS, format_of
from slicewise.report.plots import Chart, charts
from slicewise.report.plots.style import LOOK, shortened, told_apart

# Inches.
WIDE, NARROW, PANEL = (7.6, 4.2), (3.9, 3.7), (6.0, 4.4)
_LETTERS_PER_INCH = 12
_MOST_VECTOR_SHAPES = 1_000
_ORDERED = re.compile(r"[−\d][\d.,:/ QM-]*")  # Numbers, dates and quarters.
_OUTLINE, _EXCESS = re.compile(rb'<path d="[^"]*"'), re.compile(rb"(\.\d\d)\d+")


def write_plot(result: Any, path: str | os.PathLike[str]) -> None:
    """Draw all charts of a result into one image.

    Parameters
    ----------
    result : fitted model or result
        What any slicewise method returns.
    path : path
        Its ending chooses the format: ``.png``, ``.svg`` or ``.pdf``.
    """
    image_format = format_of(path, IMAGE_FORMATS)
    pictures = charts(result)
    if not pictures:
        raise InputError("This result has no chart to draw.")
    columns = min(len(pictures), 2)
    rows = -(-len(pictures) // columns)
    with _own_look(image_format), whole_file(path) as draft:
        figure = Figure((PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
        panels = figure.subfigures(rows, columns, squeeze=False, wspace=0.04, hspace=0.04)
        for chart, panel in zip(pictures, panels.flat, strict=False):
            _draw(chart, panel.subplots(), PANEL)
            title = textwrap.fill(printable(chart.title), 58)
            panel.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False)
        figure.savefig(draft, format=image_format, dpi=150)


def to_svg(chart: Chart, size: tuple[float, float]) -> bytes:
    """One chart as an SVG image of `size` inches."""
    image = io.BytesIO()
    with _own_look("svg"):
        figure = Figure(size, layout="constrained")
        _draw(chart, figure.subplots(), size)
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    # A hundredth of a point is finer than any screen, and outlines take most of a page's size.
    return _OUTLINE.sub(
        lambda path: _EXCESS.sub(rb"\1", b" ".join(path[0].split())), image.getvalue()
    )


@contextmanager
def _own_look(image_format: str) -> Iterator[None]:
    settings = LOOK | {"svg.fonttype": "none", "svg.hashsalt": "slicewise"}
    with style.context(["default", settings]), warnings.catch_warnings():
        if image_format == "svg":  # The viewer's fonts draw the text, so Matplotlib's need not.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _draw(chart: Chart, ax: Axes, size: tuple[float, float]) -> None:
    chart.draw(ax)
    for each in ax.figure.axes:
        _fit_labels(each, *(int(_LETTERS_PER_INCH * inches) for inches in size))
        for shapes in each.collections:
            if max(len(shapes.get_offsets()), len(shapes.get_paths())) > _MOST_VECTOR_SHAPES:  # type: ignore[arg-type]
                shapes.set_rasterized(True)


def _fit_labels(ax: Axes, width: int, height: int) -> None:
    """Keep long names from squeezing the plot out of a figure of this size, in letters."""
    for axis, along, across in ((ax.xaxis, width, height), (ax.yaxis, height, width)):
        title = axis.get_label_text().split("\n")
        lines = (textwrap.fill(shortened(line, along * 2), along * 3 // 4) for line in title)
        axis.label.set_text("\n".join(lines))
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if (short := told_apart(labels, across * 2 // 5)) != labels:
            axis.set_ticks(axis.get_majorticklocs(), short)
    _separate_ticks(ax, width)
    legend = ax.get_legend()
    for text in (*ax.texts, *(legend.get_texts() if legend else ())):
        text.set_text(shortened(text.get_text(), width * 3 // 4))


def _separate_ticks(ax: Axes, width: int) -> None:
    """Where labels along the bottom would collide, skip some numbers, or slant names."""
    labels = ax.get_xticklabels()
    texts = [label.get_text() for label in labels]
    longest = max((len(line) for text in texts for line in text.split("\n")), default=0)
    beside = max((len(label.get_text()) for label in ax.get_yticklabels()), default=0)
    step = math.ceil(len(texts) * (longest + 1) / max(width - beside - 4, 1))
    if (
        step < 2
        or labels[0].get_rotation()
        or not isinstance(ax.xaxis.get_major_locator(), FixedLocator)
    ):
        return
    if all(_ORDERED.fullmatch(text) for text in texts):
        ax.set_xticks(ax.get_xticks()[::step], texts[::step])
    else:
        for label in labels:
            label.set(rotation=45, ha="right", rotation_mode="anchor")
