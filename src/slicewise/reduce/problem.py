"""A data set made ready for reduction: weights scaled, columns transformed, effects removed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from slicewise.arrays import Floats, leading_bits
from slicewise.data.dataset import Block, Dataset
from slicewise.data.encoding import Encoding
from slicewise.data.names import counted, listing
from slicewise.errors import InputError, check_choice
from slicewise.reduce.design import CLUSTER, INDEPENDENT, Design
from slicewise.reduce.normal_scores import ScoreCurve, score_curves, scored_block
from slicewise.reduce.panel import FixedEffects, fit_fixed_effects
from slicewise.reduce.predictor import Predictor
from slicewise.summaries.sampling import sample, sampled

FEWEST_CLUSTERS = 10
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 20_000_000
# Removing the means of smaller groups than this makes their rows noticeably dependent.
_SMALL_GROUP = 30
_ABSORB = "absorb"


@dataclass(frozen=True)
class Problem:
    """`data` serves the rows as the methods see them; the rest says how they were made."""

    data: Dataset
    design: Design = INDEPENDENT
    curves: tuple[ScoreCurve, ...] = ()
    effects: FixedEffects | None = None
    frequency_total: float | None = None

    @property
    def n_observations(self) -> float:
        """The number of rows, each counted as often as its frequency says."""
        return self.frequency_total or self.data.n_rows

    @property
    def error_inflation(self) -> float:
        """How much larger a new row's error is than that of a row which set its fixed effects."""
        n_levels = sum(map(len, self.effects.effects)) if self.effects else 0
        return float(np.sqrt((self.data.n_rows + n_levels) / max(self.data.n_rows - n_levels, 1)))

    @property
    def encoding(self) -> Encoding:
        """The columns that new rows must have: the predictors, then the absorbed groupings."""
        layout = self.data.layout
        roles = self.effects.roles if self.effects else ()
        absorbed = tuple(replace(layout.labels[role], coded=True) for role in roles)
        return (
            replace(layout.encoding, terms=layout.encoding.terms + absorbed)
            if roles
            else layout.encoding
        )

    @property
    def sample_size(self) -> int:
        """The most rows that a step which needs them all at once may hold."""
        return min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(self.data.feature_names), 5_000))

    @cached_property
    def drawn(self) -> Block:
        """The default sample, which several steps of one fit share."""
        return sample(self.data, self.sample_size, 0)

    def sample(self, size: int, seed: int = 0) -> Block:
        """About `size` rows. A file is not read again for rows that `drawn` has too."""
        if seed or size > self.sample_size or self.data.table.in_memory:
            return sample(self.data, size, seed)
        return sampled(size / self.data.n_rows, 0, self.drawn)[0]

    def check_long(self) -> None:
        """Refuse, before any work, a table that has too few rows for a method that whitens."""
        n_rows, width = self.data.n_rows, len(self.data.feature_names)
        if n_rows < width + 2 and self.data.layout.weights is None:
            raise InputError(
                f"This method needs more rows than columns, and there are {width:,} columns for "
                f"{counted(n_rows, 'sample')}. Use SparseSIR (--method sparse), or fewer columns."
            )

    def predictor(self, mean: Floats, components: Floats) -> Predictor:
        effects = tuple(
            np.column_stack([levels[:, :-1] @ components.T, levels[:, -1]])
            for levels in (self.effects.effects if self.effects else ())
        )
        return Predictor(mean, components, self.curves, effects)


def label_roles(groups: Any, absorb: Any) -> dict[str, Any]:
    """The `labels` with which to prepare the data."""
    names = [absorb] if isinstance(absorb, str) else list(absorb) if absorb is not None else []
    if not all(isinstance(name, str) for name in names):
        raise InputError("absorb takes the names of columns.")
    return {CLUSTER: groups, **{f"{_ABSORB} {k + 1}": name for k, name in enumerate(names)}}


def pose(data: Dataset, *, weight_kind: str = "frequency", normal_scores: bool = False) -> Problem:
    """Apply the options that all reductions share to a prepared data set."""
    check_choice("weight_kind", weight_kind, ("frequency", "sampling"))
    weighted = data.layout.weights is not None
    sampling = weighted and weight_kind == "sampling"
    problem = _weighted(data, sampling) if weighted else Problem(data)
    data = problem.data
    if normal_scores:
        curves = score_curves(sample(data, problem.sample_size, 0))
        names = listing(data.feature_names[curve.column] for curve in curves)
        remark = f"Replaced by normal scores: {names}." if curves else "No column is skewed."
        data = _remarking(data.mapped(partial(scored_block, curves)), remark)
        problem = replace(problem, curves=curves)
    if roles := [role for role in data.layout.labels if role.startswith(_ABSORB)]:
        effects = fit_fixed_effects(data, roles)
        data = _absorbing(data, effects)
        problem = replace(problem, effects=effects)
    n_clusters = len(data.levels(CLUSTER)) if CLUSTER in data.layout.labels else 0
    if n_clusters:
        name = data.layout.labels[CLUSTER].column
        if n_clusters < FEWEST_CLUSTERS:
            raise InputError(
                f"{name!r} has {counted(n_clusters, 'cluster')}; valid tests need at least "
                f"{FEWEST_CLUSTERS}. Cluster by a finer column, or absorb this one."
            )
        data = _remarking(data, f"Inference allows for {n_clusters:,} clusters of rows ({name}).")
    return replace(problem, data=data, design=Design(sampling, n_clusters))


def _remarking(data: Dataset, *remarks: str) -> Dataset:
    return replace(data, notes=data.notes.remarking(*remarks))


def _weighted(data: Dataset, sampling: bool) -> Problem:
    total, positive = data.summarise(_weight_totals, predictors=False)
    if not positive:
        raise InputError("Every weight is zero; at least one must be above zero.")
    if not sampling and total < min(positive, len(data.feature_names) + 3):
        raise InputError(
            f"The weights add up to {total:.3g}, and are read as numbers of rows. "
            "For sampling weights pass weight_kind='sampling'."
        )
    kind = "sampling weights" if sampling else "frequencies"
    remarks = [f"Rows are weighted by {data.layout.weights}, as {kind}."]
    if positive < data.n_rows:
        remarks.append(f"{counted(data.n_rows - positive, 'row')} of weight 0 had no effect.")
    if sampling or positive < data.n_rows:
        data = data.mapped(
            partial(_rescaled, leading_bits(positive / total, 42) if sampling else 1.0)
        )
    return Problem(_remarking(data, *remarks), frequency_total=None if sampling else total)


def _weight_totals(block: Block) -> tuple[float, int]:
    assert block.weights is not None
    return float(block.weights.sum()), int(np.count_nonzero(block.weights))


def _rescaled(factor: float, block: Block) -> Block:
    assert block.weights is not None
    block = replace(block, weights=block.weights * factor)
    return block if np.all(block.weights) else block.take(np.flatnonzero(block.weights))


def _absorbing(data: Dataset, effects: FixedEffects) -> Dataset:
    labels = dict(data.layout.labels)
    names: Iterable[str] = (labels[role].column for role in effects.roles)
    remark = f"Removed the fixed effects of {listing(names)}: figures describe what varies within."
    finest = max(effects.roles, key=lambda role: len(data.levels(role)))
    n_levels = len(data.levels(finest))
    if n_levels >= FEWEST_CLUSTERS and data.n_rows < _SMALL_GROUP * n_levels:
        labels.setdefault(CLUSTER, labels[finest])
    sources, varies = np.array(data.layout.encoding.feature_columns), effects.varies[:-1]
    # A text column goes by its own name if none of its dummies is left.
    shown = np.where(np.isin(sources, sources[varies]), data.feature_names, sources)
    gone = shown[~varies].tolist()
    notes = data.notes.leaving_out(dict.fromkeys(gone, "absorbed by the fixed effects"))
    data = replace(data, layout=replace(data.layout, labels=labels), notes=notes.remarking(remark))
    return data.mapped(effects.removed)
