"""Tell a time series from undated rows that look like one: sorted, or stacked unit by unit."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.data.parts import Part
from slicewise.data.table import Table
from slicewise.data.timeline import Timeline, stacked
from slicewise.dependence.neighbours import labels_in_runs
from slicewise.dependence.order import is_flat, unit_columns
from slicewise.dependence.rows import SAY_INDEPENDENT
from slicewise.errors import InputError

_SPREAD_ROWS = 2_000


def sorting_column(data: Dataset, stretch: Block, *, is_named: bool) -> str | None:
    """The column by which a cross-section was sorted, if that explains the rows' order.

    A sorted column rises like an index, but by ragged steps that widen in its tails, and it
    leaves no order in the other columns. Where only some of that holds, the user must say,
    unless the rows have names.
    """
    table, used = data.table, data.layout.encoding.columns
    spread = np.unique(np.linspace(0, table.n_rows - 1, _SPREAD_ROWS).astype(np.intp))
    peeked = np.union1d(spread, stretch.rows)
    doubt = None
    for name, values in _monotone_columns(table, used, peeked):
        key, whole = values[np.isin(peeked, stretch.rows)], values[np.isin(peeked, spread)]
        has_ties = 2 * len(np.unique(key)) <= len(key)
        if np.isnan(key).any() or (name not in used if has_ties else not _is_ragged(key)):
            continue
        tails = _wide_tails(whole[~np.isnan(whole)])
        explains = is_flat(_given(key, stretch.x), 1e-3)
        if explains and (has_ties or tails or is_named):
            return name
        if name in used and (explains or (tails == 2 and not has_ties)):
            doubt = name
    if doubt and not is_named:
        raise InputError(
            f"The rows are in the order of {doubt!r}, and the data cannot show whether they were "
            f"sorted by it or it moves one way over time. Say {SAY_INDEPENDENT} for a "
            'cross-section, or rows="series" (--rows series).'
        )
    return None


def stacked_units(data: Dataset, block: Block) -> Timeline | None:
    """The units of a panel without dates, if the columns jump wherever a new one would start."""
    n = data.table.n_rows
    # A category's own dummies jump where it changes, which says nothing.
    is_number = [t.levels is None for t in data.layout.encoding.terms for _ in t.feature_names]
    steps = unit_columns(np.diff(block.x[:, is_number], axis=0))
    energies = np.sort(np.einsum("ij,ij->i", steps, steps))
    found = []
    for units, source in _possible_units(data, n):
        jumps = steps[np.flatnonzero(np.diff(units[block.rows]))]
        if not 2 <= len(jumps) <= len(block) // 3:
            continue
        # A season's jump is the same in every cycle; a new unit's is not.
        varying = np.square(jumps - jumps.mean(axis=0)).sum(axis=1) * len(jumps) / (len(jumps) - 1)
        sizes = np.minimum(varying, np.square(jumps).sum(axis=1))
        rarity = np.log(len(energies) / (len(energies) + 0.5 - np.searchsorted(energies, sizes)))
        is_label = source in data.table.kinds
        if chdtrc(2 * len(jumps), 2 * rarity.sum()) < (1e-3 if is_label else 1e-5):
            found.append((rarity.mean(), (is_label, len(jumps)), units, source))
    # Every other start of a unit jumps as much; starts with other rows among them, less.
    strong = [each for each in found if each[0] >= 0.8 * max(each[0] for each in found)]
    return stacked(*max(strong, key=lambda each: each[1])[2:]) if strong else None


def _possible_units(data: Dataset, n: int) -> Iterator[tuple[Ints, str]]:
    table, used = data.table, set(data.layout.encoding.columns)
    labels = [name for name, kind in table.kinds.items() if kind == "text" or name not in used]
    yield from labels_in_runs(table, labels, np.arange(n))
    lengths = np.arange(3, n // 3 + 1)
    for length in lengths[n % lengths == 0][::-1]:
        yield np.arange(n) // length, f"every {length:,} rows"


def _monotone_columns(
    table: Table, used: Sequence[str], rows: Ints
) -> Iterator[tuple[str, Floats]]:
    numbers = [name for name, kind in table.kinds.items() if kind == "number"]
    texts = [name for name in used if table.kinds[name] == "text"]
    pieces = table.summarise(partial(_peek, numbers, texts, rows))
    words = np.hstack([piece[1] for piece in pieces])
    values = np.column_stack(
        [np.vstack([p[0] for p in pieces]), *(pd.factorize(w)[0] for w in words)]
    )
    highest, lowest = np.fmax.accumulate(values), np.fmin.accumulate(values)
    is_monotone = ~(values < highest).any(axis=0) | ~(values > lowest).any(axis=0)
    for at in np.flatnonzero(is_monotone & (highest[-1] > lowest[-1])):
        yield [*numbers, *texts][at], values[:, at]


def _peek(numbers: list[str], texts: list[str], rows: Ints, part: Part) -> list[tuple[Floats, ...]]:
    own = rows[(rows >= part.offset) & (rows < part.offset + part.n_rows)] - part.offset
    if not len(own):
        return []
    words = [np.asarray(c[own], object) for c in (part.read(texts) if texts else {}).values()]
    return [(part.matrix(numbers)[own], np.array(words, object).reshape(len(texts), len(own)))]


def _is_ragged(key: Floats) -> bool:
    """Whether neighbouring steps differ as much as those between sorted draws, which is by ½."""
    steps = np.abs(np.diff(key))
    pairs = steps[1:] + steps[:-1]
    contrasts = np.abs(np.diff(steps))[pairs > 0] / pairs[pairs > 0]
    return bool(contrasts.mean() > max(0.5 - 1.2 / np.sqrt(len(contrasts)), 0.2))


def _wide_tails(values: Floats) -> int:
    """The number of ends at which the values thin out."""
    least, low, lower, upper, high, most = np.quantile(values, [0, 0.1, 0.25, 0.75, 0.9, 1])
    return int(sum(5 * span > 2 * (upper - lower) for span in (low - least, most - high)))


def _given(key: Floats, block: Floats) -> Floats:
    """What a flexible function of `key` leaves of the columns that it does not determine."""
    distinct = np.unique(key)
    knots = distinct
    if len(distinct) > min(len(key) // 4, 50):
        shares = np.linspace(0, 1, min(len(key) // 20, 8) + 2)
        knots = np.unique(np.quantile(key, shares, method="nearest"))
    hats = np.column_stack([np.interp(key, knots, hat) for hat in np.eye(len(knots))])
    basis, z = np.linalg.qr(hats)[0], unit_columns(block)
    rest = z - basis @ (basis.T @ z)
    steps = np.diff(z, axis=0)
    follows_key = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    return rest[:, ~follows_key & (np.einsum("ij,ij->j", rest, rest) > 1e-4)]
