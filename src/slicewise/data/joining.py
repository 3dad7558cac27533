"""Join tables on their keys, and count the rows that find no partner."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from slicewise.data.names import counted, find_columns, listing
from slicewise.data.panel import as_frame, refuse_duplicates, source_of
from slicewise.data.periods import PERIOD_NAMES
from slicewise.errors import InputError


def join(*tables: Any, on: str | Iterable[str] | None = None) -> pd.DataFrame:
    """Put the columns of several tables side by side, for the keys that all of them have.

    Duplicate keys are an error, except that a table without years may be joined to a panel.
    A column that two tables share is kept once if they agree on it; otherwise the later
    table's gets that table's position after its name, as in ``value_2``.

    Parameters
    ----------
    *tables : frames or paths
        Two or more tables. The rows keep the order of the first.
    on : str or list of str, optional
        The key columns. By default, the shared year and the first shared labels that
        tell the rows apart.

    Returns
    -------
    pandas.DataFrame
        ``attrs["notes"]`` names the keys and counts the rows that found no partner.
    """
    if len(tables) < 2:
        raise InputError("join needs two or more tables.")
    joined, *others = map(as_frame, tables)
    for position, other in enumerate(others, start=2):
        joined = _pair(joined, other, on, position)
    return joined


def _pair(
    left: pd.DataFrame, right: pd.DataFrame, on: str | Iterable[str] | None, position: int
) -> pd.DataFrame:
    sides = ((left, source_of(left, "table 1")), (right, source_of(right, f"table {position}")))
    shared = [name for name in left if name in right]
    if not shared:
        raise InputError(f"{sides[0][1]} and {sides[1][1]} have no column in common to join on.")
    times = [name for name in shared if _is_time(left[name])]
    # Rows are never matched across years, so a shared year is a key whatever else is.
    keys = _keys(left, right, shared, times) if on is None else [*find_columns(on, shared), *times]
    keys = list(dict.fromkeys(keys))
    repeats = _check_keys(sides, keys)
    rest = right.columns.difference(keys, sort=False)
    new_names = {
        name: _free(f"{name}_{position}", [*left, *right]) for name in rest if name in left
    }
    complete = right.dropna(subset=keys).rename(columns=new_names)
    joined = left.merge(complete, on=keys)

    notes = [note for frame, _ in sides for note in frame.attrs.get("notes", ())]
    if joined.empty:
        examples = (
            f"{frame[keys].iloc[:1].to_numpy().tolist()} in {name}" for frame, name in sides
        )
        raise InputError(
            f"No row has the same {listing(keys)} in both tables: {listing(examples)}."
        )
    notes.append(f"Joined {sides[1][1]} on {listing(keys)}, giving {counted(len(joined), 'row')}.")
    for frame, name in sides:
        matched = frame[keys].merge(joined[keys].drop_duplicates()) if repeats else joined
        if lost := len(frame) - len(matched):
            notes.append(f"Left out {counted(lost, 'row')} of {name} that found no partner.")
    for old, new in new_names.items():
        if _agree(joined[old], joined[new]):
            del joined[new]
        else:
            notes.append(f"Renamed {old} of {sides[1][1]} to {new}.")
    joined.attrs = {"source": "the joined table", "notes": tuple(notes)}
    return joined


def _is_time(column: pd.Series) -> bool:
    return str(column.name).casefold() in PERIOD_NAMES or column.dtype.kind == "M"


def _keys(
    left: pd.DataFrame, right: pd.DataFrame, shared: Sequence[str], times: Sequence[str]
) -> list[str]:
    """The shared times, and shared labels from the left until they tell the rows apart."""
    measures = {*left.attrs.get("measures", ()), *right.attrs.get("measures", ())}
    labels = [
        name
        for name in shared
        if name not in times
        and "f" not in (left[name].dtype.kind, right[name].dtype.kind)
        and (name not in measures or name == left.columns[0])
        # A label that is the same in every row of both, such as an indicator's name, is no key.
        and max(left[name].nunique(), right[name].nunique()) > 1
    ]
    if not labels and not times:
        raise InputError(f"Name the key columns with --on; the tables share {listing(shared)}.")
    for count in range(1, len(labels)):
        keys = [*labels[:count], *times]
        if not any(frame.duplicated(_own_keys(frame, keys)).any() for frame in (left, right)):
            return keys
    return [*labels, *times]


def _own_keys(frame: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """A panel's rows differ in their year, also when the other table has none."""
    if any(_is_time(frame[key]) for key in keys):
        return list(keys)
    return [*keys, *(name for name in frame if _is_time(frame[name]))]


def _check_keys(sides: Sequence[tuple[pd.DataFrame, str]], keys: Sequence[str]) -> bool:
    """Refuse keys that cannot be matched. Tells whether they repeat over a panel's years."""
    for key in keys:
        numeric = [name for frame, name in sides if frame[key].dtype.kind in "fiub"]
        dated = [name for frame, name in sides if frame[key].dtype.kind == "M"]
        if len(numeric) == 1 or len(dated) == 1:
            raise InputError(
                f"The key {key!r} holds {'numbers' if numeric else 'dates'} only in "
                f"{(numeric or dated)[0]}, where codes may have lost their leading zeros. If both "
                f"spell it alike, pass --text {key!r}."
            )
    own = [_own_keys(frame, keys) for frame, _ in sides]
    # Two panels whose years go by different names would pair every year with every other.
    if all(len(columns) > len(keys) for columns in own):
        own = [list(keys)] * 2
    for (frame, name), columns in zip(sides, own, strict=True):
        refuse_duplicates(frame.dropna(subset=keys), columns, name)
    return any(len(columns) > len(keys) for columns in own)


def _agree(first: pd.Series, second: pd.Series) -> bool:
    return first.equals(second) or first.astype(object).equals(second.astype(object))


def _free(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name
