"""Conditions on rows, such as ``year >= 2010 and code not like '*000'``."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools
from slicewise.data.names import counted, find_column
from slicewise.errors import InputError

_TOKEN = re.compile(
    r"""\s*(?:(?P<quote>['"`])(?P<quoted>(?:(?!(?P=quote)).|(?P=quote){2})*)(?P=quote)"""
    r"""|(?P<sign>[=!<>]=|<>|&&?|\|\|?|[=<>()\[\],])|(?P<word>[^\s'"`=!<>()\[\],&|]+))"""
)
_COMPARISONS = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SYNONYMS = {
    "==": "=",
    "<>": "!=",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "[": "(",
    "]": ")",
}
_KEYWORDS = ("and", "or", "not", "in", "like", "is", "between")


@dataclass(frozen=True)
class _Test:
    """One column against values, which stay text until the column's type is known."""

    column: str
    relation: str
    values: tuple[str, ...] = ()

    def holds(self, columns: Any) -> Bools:
        column = _series(columns[self.column])
        if self.relation == "missing":
            return column.isna().to_numpy()
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = self.holds({self.column: column.cat.categories})
            return np.append(levels, False)[column.cat.codes]
        if self.relation == "like":
            result = _as_text(column).str.fullmatch(_pattern(self.values[0]))
        elif self.relation == "in":
            result = column.isin([self._typed(value, column) for value in self.values])
        else:
            result = _COMPARISONS[self.relation](column, self._typed(self.values[0], column))
        return result.to_numpy(dtype=bool, na_value=False)

    def has_letters(self) -> bool:
        return any(value.lower() != value.upper() for value in self.values)

    def _typed(self, value: str, column: pd.Series) -> Any:
        is_date = pd.api.types.infer_dtype(column) in ("datetime64", "date")
        if column.dtype.kind not in "fiub" and not is_date:
            return value
        try:
            if is_date:
                time = pd.to_datetime(value, format="ISO8601")
                return time.tz_localize(column.dt.tz) if column.dtype.kind == "M" else time.date()
            number = float({"true": "1", "false": "0"}.get(value.lower(), value))
        except ValueError:
            held = "dates such as 2024-01-31" if is_date else "numbers"
            raise InputError(
                f"--where compares {self.column!r}, which holds {held}, with {value!r}."
            ) from None
        return np.float32(number) if column.dtype == np.float32 else number


@dataclass(frozen=True)
class _Logic:
    word: str
    parts: tuple["_Test | _Logic", ...]

    def holds(self, columns: Any) -> Bools:
        masks = [part.holds(columns) for part in self.parts]
        if self.word == "not":
            return ~masks[0]
        return (np.logical_and if self.word == "and" else np.logical_or).reduce(masks)

    def has_letters(self) -> bool:
        return any(part.has_letters() for part in self.parts)


@dataclass(frozen=True)
class Condition:
    """A parsed condition. It can be pickled, and never runs the user's text as code."""

    text: str
    columns: tuple[str, ...]
    tree: _Test | _Logic

    def mask(self, columns: Any) -> Bools:
        """Which rows to keep, of a frame, an Arrow batch or table, or a mapping of columns."""
        return self.tree.holds(columns)

    def note(self, n_rows: int, n_kept: int) -> str:
        """The sentence for the data notes. Keeping no row is an error."""
        if not n_kept:
            hint = " Text must match in letter case." * self.tree.has_letters()
            raise InputError(f"No row meets --where {self.text}.{hint}")
        return (
            f"Left out {counted(n_rows - n_kept, 'row')} by keeping only those where {self.text}."
        )


def condition(where: str | Iterable[str], available: Collection[str]) -> Condition:
    """Parse a condition on the `available` columns. Several must all hold."""
    texts = [where] if isinstance(where, str) else list(where)
    parsers = [_Parser(text, available) for text in texts]
    tree = _Logic("and", tuple(parser.whole() for parser in parsers))
    columns = dict.fromkeys(name for parser in parsers for name in parser.columns)
    text = texts[0] if len(texts) == 1 else " and ".join(f"({text})" for text in texts)
    return Condition(text, tuple(columns), tree)


def keep_rows(frame: pd.DataFrame, where: str | Iterable[str]) -> pd.DataFrame:
    """The rows that meet a condition, under their old labels, with a note of the others."""
    if not where:
        return frame
    parsed = condition(where, list(frame))
    kept = frame[parsed.mask(frame)]
    note = parsed.note(len(frame), len(kept))
    kept.attrs = {**frame.attrs, "notes": (*frame.attrs.get("notes", ()), note)}
    return kept


class _Parser:
    """Recursive descent: `or` binds loosest, then `and`, then `not`."""

    def __init__(self, text: str, available: Collection[str]) -> None:
        self.text, self.available = text, available
        self.columns: list[str] = []
        self.tokens = self._tokens()[::-1]

    def whole(self) -> _Test | _Logic:
        tree = self._either()
        if self.tokens:
            raise self._error("'and' or 'or'")
        return tree

    def _tokens(self) -> list[tuple[str, str]]:
        tokens, position = [], 0
        while match := _TOKEN.match(self.text, position):
            position, word = match.end(), match["word"]
            if quote := match["quote"]:
                tokens.append(("quoted", match["quoted"].replace(quote * 2, quote)))
            elif word and word.lower() not in _KEYWORDS:
                tokens.append(("word", word))
            else:
                sign = match["sign"] or word
                tokens.append((_SYNONYMS.get(sign, sign.lower()), sign))
        rest = self.text[position:].strip()
        return [*tokens, ("unknown", rest)] if rest else tokens

    def _either(self) -> _Test | _Logic:
        return self._chain("or", lambda: self._chain("and", self._single))

    def _chain(self, word: str, part: Callable[[], _Test | _Logic]) -> _Test | _Logic:
        parts = [part()]
        while self._take(word):
            parts.append(part())
        return _Logic(word, tuple(parts)) if parts[1:] else parts[0]

    def _single(self) -> _Test | _Logic:
        if self._take("not"):
            return _Logic("not", (self._single(),))
        if self._take("("):
            inner = self._either()
            self._expect(")")
            return inner
        column = find_column(self._text("a column"), self.available)
        self.columns.append(column)
        if self._take("is"):
            negated = self._take("not")
            if not self.tokens or self.tokens[-1][1].lower() not in ("missing", "null"):
                raise self._error("'missing'")
            self.tokens.pop()
            test: _Test | _Logic = _Test(column, "missing")
        elif negated := self._take("!="):
            test = _Test(column, "=", (self._text(),))
        else:
            negated = self._take("not")
            test = self._relation(column)
        return _Logic("not", (test,)) if negated else test

    def _relation(self, column: str) -> _Test | _Logic:
        if self._take("in"):
            self._expect("(")
            values = [self._text()]
            while self._take(","):
                values.append(self._text())
            self._expect(")")
            return _Test(column, "in", tuple(values))
        if self._take("between"):
            low = _Test(column, ">=", (self._text(),))
            self._expect("and")
            return _Logic("and", (low, _Test(column, "<=", (self._text(),))))
        for relation in (*_COMPARISONS, "like"):
            if self._take(relation):
                return _Test(column, relation, (self._text(),))
        raise self._error("=, !=, <, >, in, like, between or is")

    def _text(self, what: str = "a value") -> str:
        if self.tokens and self.tokens[-1][0] == "quoted":
            return self.tokens.pop()[1]
        words = []
        while self.tokens and self.tokens[-1][0] == "word":
            words.append(self.tokens.pop()[1])
        if not words:
            raise self._error(what)
        return " ".join(words)

    def _take(self, kind: str) -> bool:
        return bool(self.tokens and self.tokens[-1][0] == kind and self.tokens.pop())

    def _expect(self, kind: str) -> None:
        if not self._take(kind):
            raise self._error(repr(kind))

    def _error(self, expected: str) -> InputError:
        found = f"at {self.tokens[-1][1]!r}" if self.tokens else "at the end"
        return InputError(
            f"--where {self.text}: expected {expected} {found}. Conditions look like "
            "year >= 2010 and name != 'New York'; put quotes around names with signs in them."
        )


def _series(column: Any) -> pd.Series:
    return column.to_pandas() if hasattr(column, "to_pandas") else pd.Series(column, copy=False)


def _as_text(column: pd.Series) -> pd.Series:
    is_number = column.dtype.kind in "fiu"
    text = column.astype("string")
    return text.str.removesuffix(".0") if is_number else text


def _pattern(like: str) -> str:
    wildcards: Mapping[str, str] = {"*": ".*", "%": ".*", "?": ".", "_": "."}
    return "".join(wildcards.get(sign) or re.escape(sign) for sign in like)
