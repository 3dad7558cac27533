"""What ``summary()`` returns: sentences and tables that print in a terminal or a notebook."""

import re
import shutil
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from html import escape
from numbers import Integral, Real

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from rich.cells import cell_len

_WIDEST = 100
_GAPS = str.maketrans("0.", "\N{FIGURE SPACE}\N{PUNCTUATION SPACE}")
# What a terminal would obey, what reorders the text after it, and what XML cannot hold.
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, repr=False)
class Exhibit:
    """A titled table. `frame` keeps every row and digit; displays show the first `rows` rows.

    The frame's index is not shown: labels belong in a column.
    """

    title: str
    frame: pd.DataFrame
    note: str = ""
    rows: int = 20

    def cells(
        self, number: Callable[[str, str], str], text: Callable[[str], str] = str
    ) -> pd.DataFrame:
        """The rows on display, each cell written by `number` or `text`.

        `number` gets the digits, and the further places (such as ".00") that it must leave blank
        for the column's decimal points to line up.
        """
        shown, columns = self.frame.head(self.rows), {}
        for j, is_number in enumerate(self.numeric):
            column = _format_column(shown.iloc[:, j])
            columns[j] = list(
                map(number, column, _blanks(column)) if is_number else map(text, column)
            )
        texts = pd.DataFrame(columns)
        return texts.set_axis([printable(name) for name in shown.columns], axis="columns")

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, which are aligned to the right."""
        held = (infer_dtype(column) for _, column in self.frame.head(self.rows).items())
        return [kind in ("floating", "integer", "mixed-integer-float") for kind in held]

    @property
    def caption(self) -> str:
        hidden = len(self.frame) - self.rows
        more = "1 more row is" if hidden == 1 else f"{hidden:,} more rows are"
        hint = "--export, or the table's .frame, has all."
        return f"{self.note} {more} not shown; {hint}".strip() if hidden > 0 else self.note

    def __str__(self) -> str:
        cells = self.cells(lambda digits, blanks: digits + " " * len(blanks))
        columns = [
            _aligned([name, *column], right)
            for (name, column), right in zip(cells.items(), self.numeric, strict=True)
        ]
        blocks = (
            "\n".join("  " + "  ".join(row).rstrip() for row in zip(*block, strict=True))
            for block in _folded(columns, n_labels=[*self.numeric[:2], True].index(True) or 1)
        )
        parts = [_wrap(self.title), "\n\n".join(blocks), _wrap(self.caption, "  ")]
        return "\n".join(filter(None, parts))

    __repr__ = __str__

    def html_table(self) -> str:
        """The rows on display as an HTML table, with all text escaped."""
        cells = self.cells(
            lambda digits, blanks: digits.replace("-", "−") + blanks.translate(_GAPS)
        )
        sides = ["right" if is_number else "left" for is_number in self.numeric]

        def row(tag: str, texts: Iterable[str]) -> str:
            styles = (f'class="{side}" style="text-align: {side}"' for side in sides)
            return f"<tr>{''.join(map(partial(_element, tag), texts, styles))}</tr>"

        body = "\n".join(row("td", texts) for texts in cells.to_numpy())
        return f"<table><thead>{row('th', cells.columns)}</thead>\n<tbody>{body}</tbody></table>"

    def _repr_html_(self) -> str:
        caption = f"<p>{_element('small', self.caption)}</p>" if self.caption else ""
        return _notebook_block([_element("h5", self.title), self.html_table(), caption])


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
        parts = [*map(_wrap, (self.title, self.headline, *self.details)), *map(str, self.tables)]
        if self.notes:
            parts.append("\n".join(["Data", *(_wrap(note, "  ") for note in self.notes)]))
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return _notebook_block(
            [
                _element("h4", self.title),
                f"<p>{_element('b', self.headline)}</p>",
                *(_element("p", text) for text in self.details),
                *(table._repr_html_() for table in self.tables),
                *(f"<p>{_element('small', note)}</p>" for note in self.notes),
            ]
        )


class Displayed:
    """A base for results with a ``summary()``, which a notebook then shows in their place."""

    def summary(self) -> Findings:
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        findings = self.summary()
        return {"text/plain": str(findings), "text/html": findings._repr_html_()}


def format_value(value: object) -> str:
    """A cell or a figure in a sentence: two to four digits, and nothing for a missing value."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}" if abs(int(value)) >= 10_000 else str(value)
    if not isinstance(value, Real):
        missing = value is None or value is pd.NA or value is pd.NaT
        is_day = isinstance(value, pd.Timestamp) and value == value.normalize()
        return "" if missing else str(value)[: 10 if is_day else None]
    number = float(value)
    if np.isnan(number):
        return ""
    if number == 0:
        return "0"
    if 1000 <= abs(number) < 1e12:
        return f"{number:,.0f}"
    if 0.01 <= abs(number) < 1:
        return f"{number:.3f}"
    if 0.0001 <= abs(number) < 0.01:
        return f"{number:#.2g}"
    return f"{number:#.4g}".rstrip(".") if 1 <= abs(number) < 1000 else f"{number:.1e}"


def printable(value: object) -> str:
    """One line of text in which control characters are spelt out and do nothing."""
    line = re.sub(r"[\t\r\n]+", " ", str(value))
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), line)


def _format_column(column: pd.Series) -> list[str]:
    values = column.tolist()
    # Files give years and counts as floats, and 2021 should not read 2,021.
    if column.dtype.kind == "f" and all(v % 1 == 0 and abs(v) < 1e12 for v in column.dropna()):
        values = [None if pd.isna(value) else int(value) for value in values]
    return [printable(format_value(value)) for value in values]


def _blanks(numbers: list[str]) -> list[str]:
    tails = [0 if "e" in text else len("".join(text.partition(".")[1:])) for text in numbers]
    widest = ".".ljust(most := max(tails, default=0), "0")[:most]
    return [
        widest[tail:] if text and "e" not in text else ""
        for text, tail in zip(numbers, tails, strict=True)
    ]


def _aligned(texts: list[str], right: bool) -> list[str]:
    width = max(map(cell_len, texts))
    gaps = [" " * (width - cell_len(text)) for text in texts]
    return [gap + text if right else text + gap for gap, text in zip(gaps, texts, strict=True)]


def _folded(columns: list[list[str]], n_labels: int) -> list[list[list[str]]]:
    """The columns in blocks that fit the terminal, each led by the columns that label the rows."""
    blocks = [columns[: n_labels + 1]]
    for column in columns[n_labels + 1 :]:
        if sum(cell_len(each[0]) + 2 for each in (*blocks[-1], column)) > _width():
            blocks.append(columns[:n_labels])
        blocks[-1].append(column)
    return blocks


def _width() -> int:
    return min(max(shutil.get_terminal_size((_WIDEST, 0)).columns, 40), _WIDEST)


def _wrap(text: str, indent: str = "") -> str:
    lines = textwrap.fill(printable(text), _width() - len(indent), break_on_hyphens=False)
    return textwrap.indent(lines, indent)


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{f'{tag} {attributes}'.strip()}>{escape(printable(text))}</{tag}>"


def _notebook_block(parts: list[str]) -> str:
    # These classes stop notebooks from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
