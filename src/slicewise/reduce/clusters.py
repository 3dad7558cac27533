"""Decide which rows are dependent: as the user says, or as the table itself shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from slicewise.data.columns import as_column, end_to_end
from slicewise.data.dataset import Block, Dataset
from slicewise.data.encoding import Term
from slicewise.data.inputs import as_table
from slicewise.data.names import counted, unique_name
from slicewise.data.parts import Part
from slicewise.data.periods import PERIOD
from slicewise.data.screening import MAX_DUMMIES
from slicewise.data.survey import survey
from slicewise.data.timeline import Timeline, find_timeline, index_levels, time_columns
from slicewise.errors import InputError
from slicewise.reduce.design import CLUSTER, FEWEST_CLUSTERS, INDEPENDENT, Design
from slicewise.reduce.stretches import in_stretches

# Removing the means of smaller groups than this makes their rows noticeably dependent.
_SMALL_GROUP = 30
_HEAD_ROWS, _MOST_LABELS = 50_000, 50
# Sums by cluster take memory, which a larger table gets only if the user asks.
_MOST_CELLS = 10_000_000


def clustered(data: Dataset, absorbed: Sequence[str]) -> tuple[Dataset, Design]:
    """The data with its clusters, if any, and a remark on them; and their design."""
    if term := data.layout.labels.get(CLUSTER):
        return _in_clusters(data, term)
    timeline = _timeline(data)
    data, unit = _with_units(data, timeline)
    if unit is None and (term := _small_groups(data, absorbed)):
        return _in_clusters(data, term)
    if unit := unit or _repeated_identifier(data):
        if data.n_rows * len(data.feature_names) > _MOST_CELLS:
            remark = f"{unit} repeats, but rows count as independent: see --cluster."
            return data.remarking(remark), INDEPENDENT
        incomplete = data.layout.incomplete
        found = survey(data.table, [unit, *incomplete], labels=[unit], complete=incomplete)
        if len(levels := found.levels(unit)) >= FEWEST_CLUSTERS:
            return _in_clusters(data, Term(unit, levels=levels), found.missing[unit] > 0)
    if timeline is None or not _is_series(timeline):
        return data, INDEPENDENT
    is_whole = len(timeline.periods) == data.table.n_rows
    return in_stretches(data, timeline.periods if is_whole else None)


def _in_clusters(data: Dataset, term: Term, has_gaps: bool = False) -> tuple[Dataset, Design]:
    """Rows with no value, if it `has_gaps`, form one more cluster: nobody asked to drop them."""
    count = len(term.levels or ()) + has_gaps
    if count < FEWEST_CLUSTERS:
        raise InputError(
            f"{term.column!r} has {counted(count, 'cluster')}; valid tests need at least "
            f"{FEWEST_CLUSTERS}. Cluster by a finer column, or absorb this one."
        )
    data = replace(data, layout=replace(data.layout, labels={**data.layout.labels, CLUSTER: term}))
    data = data.mapped(partial(_gaps_last, count)) if has_gaps else data
    remark = f"Inference allows for {count:,} clusters of rows ({term.column})."
    return _without_aliases(data, term).remarking(remark), Design(n_clusters=count)


def _gaps_last(count: int, block: Block) -> Block:
    return replace(block, labels={**block.labels, CLUSTER: block.labels[CLUSTER] % count})


def _timeline(data: Dataset) -> Timeline | None:
    """The periods and units of the first rows, from any column, whether or not the fit uses it."""
    table, layout = data.table, data.layout
    taken = (layout.response and layout.response.column, layout.weights)
    kinds = {name: kind for name, kind in table.kinds.items() if table.named and name not in taken}
    times = time_columns(table, list(kinds))
    texts = [name for name in kinds if kinds[name] == "text" and name not in times]
    labels = [name for name in texts if name not in layout.encoding.columns]
    if not (times or labels or index_levels(table.index)):
        return None
    numbers = [name for name in kinds if kinds[name] == "number" and name not in times]
    head = _head(data, [*times, *[*texts, *numbers][:_MOST_LABELS]] if times else texts)
    head = head.set_axis(head.index if table.index is None else table.index[: len(head)])
    if not times and (periods := [name for name in labels if _holds_periods(head[name])]):
        head = head.rename(columns={periods[0]: "period"})
    return find_timeline(as_table(head), list(head), index_levels(head.index))


def _holds_periods(labels: pd.Series) -> bool:
    """Whether all are like 2020Q1. A bare 2001 may well be a code."""
    matches = (PERIOD.fullmatch(str(label)) for label in labels.cat.categories)
    return all(match and match[1] for match in matches)


def _is_series(timeline: Timeline) -> bool:
    """Rows sorted by a year that recurs are only cross-sections, one after another."""
    is_dated = timeline.stamps is not None and timeline.stamps.dtype.kind == "M"
    return timeline.is_binding or (timeline.is_in_order and (is_dated or not timeline.repeats))


def _with_units(data: Dataset, timeline: Timeline | None) -> tuple[Dataset, str | None]:
    """The data, and its column of a panel's units if they are enough to cluster by."""
    if timeline is None or timeline.units is None or timeline.units.max() + 1 < FEWEST_CLUSTERS:
        return data, None
    table, name = data.table, timeline.unit
    if name in table.kinds:
        return data, name
    units = index_levels(table.index).get(name, timeline.units)
    if len(units) < table.n_rows:  # Several columns name them, and only the first rows were read.
        return data, None
    name = unique_name(name, table.kinds)
    return replace(data, table=table.widened({name: as_column(units)})), name


def _small_groups(data: Dataset, absorbed: Sequence[str]) -> Term | None:
    finest = max(absorbed, key=lambda role: len(data.levels(role)), default=None)
    count = len(data.levels(finest)) if finest else 0
    is_small = count >= FEWEST_CLUSTERS and data.n_rows < _SMALL_GROUP * count
    return data.layout.labels[finest] if finest and is_small else None


def _repeated_identifier(data: Dataset) -> str | None:
    """The first code or name that labels many units, each seen several times: a panel's."""
    in_use = {term.column for term in (*data.layout.encoding.terms, *data.layout.labels.values())}
    texts = [name for name in data.input_columns if data.table.kinds[name] == "text"]
    names = [name for name in texts if name not in in_use][:_MOST_LABELS]
    for name, values in _head(data, names).items() if names else ():
        counts = values.value_counts(dropna=False)
        counts = counts[counts > 0]
        # A column that the user did not pick was not screened.
        is_identifier = name in data.identifiers or len(counts) > MAX_DUMMIES
        is_spread = counts.max() <= len(values) / (2 * FEWEST_CLUSTERS)
        if is_identifier and is_spread and len(counts) <= len(values) / 2:
            return str(name)
    return None


def _without_aliases(data: Dataset, cluster: Term) -> Dataset:
    """Leave out text that only names the clusters again, unless the user picked it."""
    encoding, least = data.layout.encoding, 0.9 * len(cluster.levels or ())
    names = [term.column for term in encoding.terms if len(term.levels or ()) >= least]
    if not names or data.table.choice.columns is not None or len(names) == len(encoding.terms):
        return data
    names = [name for name in names if name != cluster.column]
    by_cluster = _head(data, [cluster.column, *names]).groupby(cluster.column, observed=True)
    aliases = [name for name in names if by_cluster[name].nunique().max() == 1]
    data = data.without(aliases, "names the clusters")
    return replace(data, identifiers=(*data.identifiers, *aliases))


def _head(data: Dataset, names: list[str]) -> pd.DataFrame:
    if not names:
        return pd.DataFrame(index=range(min(data.table.n_rows, _HEAD_ROWS)))
    return pd.DataFrame(end_to_end(data.table.summarise(partial(_head_of, names))))


def _head_of(names: list[str], part: Part) -> list[dict[str, object]]:
    if part.offset >= _HEAD_ROWS:
        return []
    return [{name: own[: _HEAD_ROWS - part.offset] for name, own in part.read(names).items()}]
