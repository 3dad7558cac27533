"""A cross-section in which neighbouring rows are alike, such as districts listed by region."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from slicewise.arrays import Ints
from slicewise.data.table import Table
from slicewise.dependence.rearranging import FEWEST_FLIPPED, can_flip

_MOST_LABELS, _NAMES_READ = 50, 2_000
_FEWEST_NEIGHBOURS = 4


class Neighbourhoods(NamedTuple):
    """Per row, the group that it is compared within, and the region that changes sign with it.

    `label` is the column that gives both, or None for stretches of the list. Only the rows that
    are `kept` have a group and a region.
    """

    kept: Ints
    groups: Ints
    regions: Ints
    label: str | None


def naming_column(table: Table) -> str | None:
    """The column that gives the rows names of their own, as districts have and periods do not."""
    texts = [name for name, kind in table.kinds.items() if kind == "text"]
    for name, column in table.to_frame(texts[:_MOST_LABELS]).items() if texts else ():
        words = pd.Series(column.dropna().unique())
        # Twelve months have names too, and other periods have digits.
        is_each_rows = len(words) > max(0.8 * table.n_rows, 12)
        if is_each_rows and words[:_NAMES_READ].astype(str).str.contains(r"\d").mean() < 0.2:
            return str(name)
    return None


def neighbourhoods(table: Table, rows: Ints, n_products: int) -> Neighbourhoods:
    """The widest regions that a label marks off among `rows`, or else stretches of them.

    `n_products` is the number of X's columns times that of Y's.
    """
    n = len(rows)
    labelled = [
        Neighbourhoods(np.arange(n), codes, codes, name)
        for codes, name in labels_in_runs(table, list(table.kinds), rows)
        if can_flip(codes) and _FEWEST_NEIGHBOURS * (codes[-1] + 1) <= n
    ]
    if labelled:
        return min(labelled, key=lambda each: each.groups[-1])
    # The true borders are unknown. Short stretches leave little likeness to cross a cut, and
    # long regions make few cuts.
    n_groups = max(n // max(round(n**0.5 / 4), _FEWEST_NEIGHBOURS), FEWEST_FLIPPED)
    n_regions = max(round(1.5 * n ** (1 / 3)), FEWEST_FLIPPED)
    groups = np.arange(n) * n_groups // n
    regions, kept = groups * n_regions // n_groups, np.arange(n)
    if n_products > n and n_groups >= 2 * n_regions:
        # Over many columns even that little adds up, so a stretch is left out at each cut.
        kept = np.flatnonzero((groups + 1) * n_regions // n_groups == regions)
    return Neighbourhoods(
        kept, np.unique(groups[kept], return_inverse=True)[1], regions[kept], None
    )


def labels_in_runs(table: Table, names: list[str], rows: Ints) -> Iterator[tuple[Ints, str]]:
    """Those of the named columns in which each value has one run of `rows`, as run numbers."""
    names = sorted(names, key=lambda name: table.kinds[name] != "text")[:_MOST_LABELS]
    for name, column in table.to_frame(names).items() if names and table.named else ():
        codes = pd.factorize(column.iloc[rows], use_na_sentinel=False)[0]
        if (np.diff(codes) >= 0).all():
            yield codes, str(name)
