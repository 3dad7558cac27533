"""Make one category of labels that differ only in how they were typed or stored."""

import unicodedata
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

MOST_CATEGORIES = 200
_PLAIN_SIGNS = str.maketrans("’‘–—", "''--")

Spellings = tuple[tuple[str, str], ...]


def usual_spellings(labels: pa.Array) -> Spellings:
    """The key and spelling of each category that is mostly spelled one way.

    Two spellings that are both common may be two categories, as may short codes like a and A.
    """
    counts = pc.value_counts(labels)
    if len(counts) > MOST_CATEGORIES:
        return ()
    tallies: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for entry in counts.to_pylist():
        if entry["values"] is not None:
            tallies[_key(entry["values"])][_composed(entry["values"])] += entry["counts"]
    usual = {key: max(tally, key=tally.__getitem__) for key, tally in tallies.items()}
    return tuple(
        (key, label)
        for key, label in usual.items()
        if len(key) > 2 and tallies[key][label] >= max(3, 0.75 * sum(tallies[key].values()))
    )


def known_spellings(levels: tuple[str, ...]) -> Spellings:
    """The same for a model's categories, among which there is no slip."""
    keys = list(map(_key, levels)) if len(levels) <= MOST_CATEGORIES else []
    return tuple((k, levels[at]) for at, k in enumerate(keys) if len(k) > 2 and keys.count(k) == 1)


def tidied(labels: pa.Array, spellings: Spellings) -> tuple[pa.Array, dict[str, str]]:
    """Distinct labels in their usual spellings, and the slips that this corrected."""
    if not spellings and not pc.string_is_ascii(labels).false_count:
        return labels, {}
    usual = dict(spellings)
    words = [label and _composed(label) for label in labels.to_pylist()]
    tidy = [word and usual.get(_key(word), word) for word in words] if usual else words
    slips = {word: label for word, label in zip(words, tidy, strict=True) if word != label}
    return pa.array(tidy, pa.string()), slips


def _composed(label: str) -> str:
    """With each accented letter as one character, and ordinary spaces."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ")


def _key(label: str) -> str:
    folded = unicodedata.normalize("NFKC", label).casefold().translate(_PLAIN_SIGNS)
    return " ".join(folded.split()).rstrip(".\0")
