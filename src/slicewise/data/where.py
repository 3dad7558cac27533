"""Conditions on rows, such as ``year >= 2010 and code not like '*000'``."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from slicewise.arrays import Bools
from slicewise.data.comparisons import ORDERINGS, Comparison, Logic, Node
from slicewise.data.names import counted, find_column
from slicewise.errors import InputError

_TOKEN = re.compile(
    r"""\s*(?:(?P<quote>['"`])(?P<quoted>(?:(?!(?P=quote)).|(?P=quote){2})*)(?P=quote)"""
    r"""|(?P<sign>[=!<>]=|<>|&&?|\|\|?|[=<>()\[\],])|(?P<word>[^\s'"`=!<>()\[\],&|]+))"""
)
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
class Condition:
    """A parsed condition. It can be pickled, and never runs the user's text as code."""

    text: str
    columns: tuple[str, ...]
    tree: Node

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
    tree = Logic("and", tuple(parser.whole() for parser in parsers))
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

    def whole(self) -> Node:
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

    def _either(self) -> Node:
        return self._chain("or", lambda: self._chain("and", self._single))

    def _chain(self, word: str, part: Callable[[], Node]) -> Node:
        parts = [part()]
        while self._take(word):
            parts.append(part())
        return Logic(word, tuple(parts)) if parts[1:] else parts[0]

    def _single(self) -> Node:
        if self._take("not"):
            return Logic("not", (self._single(),))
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
            test: Node = Comparison(column, "missing")
        elif negated := self._take("!="):
            test = Comparison(column, "=", (self._text(),))
        else:
            negated = self._take("not")
            test = self._relation(column)
        return Logic("not", (test,)) if negated else test

    def _relation(self, column: str) -> Node:
        if self._take("in"):
            self._expect("(")
            values = [self._text()]
            while self._take(","):
                values.append(self._text())
            self._expect(")")
            return Comparison(column, "in", tuple(values))
        if self._take("between"):
            low = Comparison(column, ">=", (self._text(),))
            self._expect("and")
            return Logic("and", (low, Comparison(column, "<=", (self._text(),))))
        for relation in (*ORDERINGS, "like"):
            if self._take(relation):
                return Comparison(column, relation, (self._text(),))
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
