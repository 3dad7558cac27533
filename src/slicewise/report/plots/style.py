"""The look that all plots share."""

from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.axes import Axes

INK, MUTED, MAIN, ACCENT = "#1f2933", "#9aa5b1", "#2563a8", "#d1495b"


@contextmanager
def drawing(ax: Axes | None) -> Iterator[Axes]:
    """Yield `ax`, or new axes. Text made inside the block stays text, dollar signs included."""
    with rc_context({"text.parse_math": False}):
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        yield ax
