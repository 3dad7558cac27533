"""Decide which rows are dependent: as the user says, or as the table itself shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Term
from slicewise.data.names import counted
from slicewise.data.parts import Part
from slicewise.data.periods import PERIOD, is_named_as_time
from slicewise.data.survey import survey
from slicewise.errors import InputError
from slicewise.reduce.design import CLUSTER, FEWEST_CLUSTERS, INDEPENDENT, Design
from slicewise.reduce.stretches import in_stretches

# Removing the means of smaller groups than this makes their rows noticeably dependent.
_SMALL_GROUP = 30
_HEAD_ROWS = 50_000
# Sums by cluster take memory, which a larger table gets only if the user asks.
_MOST_CELLS = 10_000_000


def clustered(data: Dataset, absorbed: Sequence[str]) -> tuple[Dataset, Design]:
    """The data with its clusters, if any, and a remark on them; and their design."""
    term = data.layout.labels.get(CLUSTER) or _small_groups(data, absorbed)
    if term is None and (name := _repeated_identifier(data)):
        if data.n_rows * len(data.feature_names) > _MOST_CELLS:
            remark = f"{name} repeats, but rows count as independent: see --cluster."
            return data.remarking(remark), INDEPENDENT
        term = Term(name, levels=survey(data.table, [name], labels=[name]).levels(name))
    if term is None:
        return in_stretches(data) if _is_series(data) else (data, INDEPENDENT)
    count = len(term.levels or ())
    if count < FEWEST_CLUSTERS:
        raise InputError(
            f"{term.column!r} has {counted(count, 'cluster')}; valid tests need at least "
            f"{FEWEST_CLUSTERS}. Cluster by a finer column, or absorb this one."
        )
    data = replace(data, layout=replace(data.layout, labels={**data.layout.labels, CLUSTER: term}))
    remark = f"Inference allows for {count:,} clusters of rows ({term.column})."
    return _without_aliases(data, term).remarking(remark), Design(n_clusters=count)


def _is_series(data: Dataset) -> bool:
    """Whether the rows are in the order of a column of times."""
    if not data.table.named:
        return False
    kinds = data.table.kinds
    labels = [name for name in data.identifiers if kinds[name] != "number"]
    names = [n for n in kinds if n in labels or (is_named_as_time(n) and n != data.response_name)]
    head = _head(data, names) if names else {}
    return any(_counts_time(head[name].dropna(), name, kinds[name]) for name in names)


def _counts_time(values: pd.Series, name: str, kind: str) -> bool:
    """Dates in order; or periods such as 2020 and 2020Q1, in order and each only once."""
    if kind == "date":
        values = pd.to_datetime(values)
    elif not values.is_unique or not (is_named_as_time(name) or _are_subdivided_years(values)):
        return False
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return in_order and values.nunique() > 1


def _are_subdivided_years(labels: pd.Series) -> bool:
    """A bare 2001 under another name may well be a code."""
    return all((match := PERIOD.fullmatch(str(label))) and match[1] for label in labels)


def _small_groups(data: Dataset, absorbed: Sequence[str]) -> Term | None:
    finest = max(absorbed, key=lambda role: len(data.levels(role)), default=None)
    count = len(data.levels(finest)) if finest else 0
    is_small = count >= FEWEST_CLUSTERS and data.n_rows < _SMALL_GROUP * count
    return data.layout.labels[finest] if finest and is_small else None


def _repeated_identifier(data: Dataset) -> str | None:
    """The first code or name that labels many units, each seen several times: a panel's."""
    names = [name for name in data.identifiers if data.table.kinds[name] == "text"]
    if not names:
        return None
    for name, values in _head(data, names).items():
        counts = values.value_counts(dropna=False)
        if len(counts) <= len(values) / 2 and counts.max() <= len(values) / (2 * FEWEST_CLUSTERS):
            return str(name)
    return None


def _without_aliases(data: Dataset, cluster: Term) -> Dataset:
    """Leave out text that only names the clusters again, unless the user picked it."""
    encoding, least = data.layout.encoding, 0.9 * len(cluster.levels or ())
    names = [term.column for term in encoding.terms if len(term.levels or ()) >= least]
    if not names or data.table.choice.columns is not None or len(names) == len(encoding.terms):
        return data
    by_cluster = _head(data, [cluster.column, *names]).groupby(cluster.column)
    aliases = [name for name in names if by_cluster[name].nunique().max() == 1]
    data = data.without(aliases, "names the clusters")
    return replace(data, identifiers=(*data.identifiers, *aliases))


def _head(data: Dataset, names: list[str]) -> pd.DataFrame:
    return pd.concat(data.table.summarise(partial(_head_of, names)), ignore_index=True)


def _head_of(names: list[str], part: Part) -> list[pd.DataFrame]:
    if part.offset >= _HEAD_ROWS:
        return []
    return [pd.DataFrame(part.read(names)).head(_HEAD_ROWS - part.offset).astype(object)]
