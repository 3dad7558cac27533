"""The options that settle a file which can be read in more than one way."""

import codecs
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from slicewise.data.names import find_columns, matching_columns
from slicewise.errors import InputError, check_choice, check_count

# The columns that a fitted model reads: the labels of each column of text, and none for numbers.
Known = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Reading:
    """How to read a file; what is None is worked out from its head. `read` describes the fields."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    encoding: str | None = None
    dates: str | None = None
    missing: str | float | Iterable[str | float] = ()
    text: str | Iterable[str] = ()
    for_several_files: bool = False
    known: Known | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("dates", self.dates, (None, "dmy", "mdy"))
        if self.header is not None:
            check_count("header", self.header, least=0)
        if (sign := self.delimiter) is not None and not (len(sign) == 1 and sign.isascii()):
            raise InputError(f"separator must be one character or 'tab'; got {self.separator!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}.") from None

    @property
    def delimiter(self) -> str | None:
        return "\t" if self.separator in ("tab", r"\t") else self.separator

    @property
    def markers(self) -> list[str]:
        """The user's own signs for a missing value."""
        given = self.missing
        several = isinstance(given, Iterable) and not isinstance(given, str)
        return [str(sign).strip() for sign in (given if several else [given])]  # type: ignore[union-attr]

    @property
    def missing_numbers(self) -> list[float]:
        """Those of the signs that are numbers, for files that store numbers as such."""
        return pd.to_numeric(pd.Series(self.markers), errors="coerce").dropna().tolist()

    def known_columns(self, available: Collection[str]) -> Known:
        """`known`, under the file's own spelling of the names."""
        known = (self.known or {}).items()
        return {own: levels for name, levels in known for own in matching_columns(name, available)}

    def text_columns(self, available: Collection[str]) -> list[str]:
        """The columns that the user or the model takes for labels."""
        known = self.known_columns(available)
        return [*self.asked_as_text(available), *filter(known.get, known)]

    def asked_as_text(self, available: Collection[str]) -> list[str]:
        """The columns that `text` names. Of several files, each need not have them all."""
        if not self.for_several_files:
            return find_columns(self.text, available)
        items = [self.text] if isinstance(self.text, str) else list(self.text)
        found = []
        for name in (part for item in items for part in (item, *item.split(","))):
            with suppress(InputError):
                found += find_columns(name, available)
        return found


def option(name: str, value: object) -> str:
    """An option in a message, as the command takes it; Python's keyword has the same name."""
    word = str(value)
    return f"--{name} {word if word.isalnum() else repr(word)}"
