"""Find columns from what users type: names, ranges and patterns."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from slicewise.errors import InputError


def find_column(name: str, available: Collection[str], why: str = "") -> str:
    """The column called `name`, in any letter case if that leaves no doubt."""
    matches = matching_columns(name, available)
    if len(matches) == 1:
        return matches[0]
    holding = [column for column in available if name.casefold() in column.casefold()]
    nearest = (
        matches
        or sorted(holding * (len(name) > 2), key=len)
        or get_close_matches(name, list(available), n=1)
    )
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"The columns are {listing(available)}."
    raise InputError(f"There is no column {name!r}{why}. {hint}")


def find_columns(wanted: str | Iterable[str], available: Collection[str]) -> list[str]:
    """Expand names, comma-separated lists, ranges (``a:d``) and patterns (``wage_*``)."""
    items = [wanted] if isinstance(wanted, str) else wanted
    found = [name for item in items for name in _expand(str(item), available)]
    return list(dict.fromkeys(found))


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names in a sentence, cut short if there are many."""
    words: Sequence[str] = [str(name) for name in names]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def counted(number: float, noun: str) -> str:
    """A count with its noun: "1 row", "2,500 rows"."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def unique_name(name: str, *taken: Collection[str]) -> str:
    """`name`, with as many primes as it takes to differ from the names that are `taken`."""
    return unique_name(name + "'", *taken) if any(name in own for own in taken) else name


def matching_columns(name: str, available: Collection[str]) -> list[str]:
    """The column called `name` or else those that differ from it only in letter case."""
    if name in available:
        return [name]
    folded = name.strip().casefold()
    return [column for column in available if column.strip().casefold() == folded]


def _expand(item: str, available: Collection[str]) -> list[str]:
    # A real name wins, whatever signs it holds.
    if matching_columns(item, available):
        return [find_column(item, available)]
    if "," in item:
        return find_columns(filter(None, map(str.strip, item.split(","))), available)
    if ":" in item:
        order = list(available)
        first, last = sorted(order.index(find_column(end, order)) for end in item.split(":", 1))
        return order[first : last + 1]
    pattern = item.casefold().replace("[", "[[]")
    matched = [name for name in available if fnmatchcase(name.casefold(), pattern)]
    return matched or [find_column(item, available)]
