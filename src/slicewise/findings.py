"""What ``summary()`` returns: sentences and tables that print in a terminal or a notebook."""

import textwrap
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real

import numpy as np
import pandas as pd

WIDTH = 100


@dataclass(frozen=True)
class Exhibit:
    """A titled table. `frame` keeps every row and digit; displays show the first `rows` rows.

    The frame's index is not shown: labels belong in a column.
    """

    title: str
    frame: pd.DataFrame
    note: str = ""
    rows: int = 20

    def cells(self) -> pd.DataFrame:
        """The rows on display, as text."""
        return self.frame.head(self.rows).astype(object).map(format_value)

    @property
    def caption(self) -> str:
        hidden = len(self.frame) - self.rows
        return (
            f"{self.note} {hidden:,} more rows are not shown.".strip() if hidden > 0 else self.note
        )

    def __str__(self) -> str:
        cells, columns = self.cells(), []
        for position, name in enumerate(cells.columns):
            texts = [str(name), *cells.iloc[:, position]]
            is_numeric = pd.api.types.is_numeric_dtype(self.frame.dtypes.iloc[position])
            align = str.rjust if is_numeric else str.ljust
            columns.append([align(text, max(map(len, texts))) for text in texts])
        lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([self.title, *lines, *filter(None, [_wrap(self.caption, "  ")])])


@dataclass(frozen=True, repr=False)
class Findings:
    """A result in words and tables.

    Attributes
    ----------
    title : str
        The method and its subject.
    headline : str
        The finding in a sentence or two.
    details : tuple of str
        Further paragraphs.
    tables : tuple of Exhibit
        Each has a `title` and a pandas `frame`.
    notes : tuple of str
        What was read, used and left out.
    """

    title: str
    headline: str
    details: tuple[str, ...] = ()
    tables: tuple[Exhibit, ...] = ()
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = [self.title, *map(_wrap, (self.headline, *self.details)), *map(str, self.tables)]
        if self.notes:
            parts.append("\n".join(["Data", *(_wrap(note, "  ") for note in self.notes)]))
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = [f"<h4>{escape(self.title)}</h4><p><b>{escape(self.headline)}</b></p>"]
        parts += [f"<p>{escape(text)}</p>" for text in self.details]
        for table in self.tables:
            parts += [f"<h5>{escape(table.title)}</h5>", table.cells().to_html(index=False)]
        return "".join(parts + [f"<p><small>{escape(note)}</small></p>" for note in self.notes])


class Displayed:
    """A base for results with a ``summary()``, which a notebook then shows in their place."""

    def summary(self) -> Findings:
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        findings = self.summary()
        return {"text/plain": str(findings), "text/html": findings._repr_html_()}


def format_value(value: object) -> str:
    """A cell or a figure in a sentence: three or four digits, and nothing for a missing value."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}" if abs(int(value)) >= 10_000 else str(value)
    if not isinstance(value, Real):
        return "" if value is None or value is pd.NA else str(value)
    number = float(value)
    if np.isnan(number):
        return ""
    if number == 0:
        return "0"
    if 1000 <= abs(number) < 1e12:
        return f"{number:,.0f}"
    if 0.001 <= abs(number) < 1:
        return f"{number:.3f}"
    return f"{number:#.4g}".rstrip(".") if 1 <= abs(number) < 1000 else f"{number:.1e}"


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
