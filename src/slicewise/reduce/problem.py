"""A data set made ready for reduction: weights scaled, columns transformed, effects removed."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from slicewise.arrays import Floats, leading_bits
from slicewise.data.dataset import Block, Dataset
from slicewise.data.encoding import Encoding
from slicewise.data.names import counted, listing
from slicewise.errors import InputError, check_choice
from slicewise.reduce.clusters import clustered
from slicewise.reduce.columns import dense_columns
from slicewise.reduce.design import CLUSTER, INDEPENDENT, Design
from slicewise.reduce.normal_scores import ScoreCurve, score_curves, scored_block
from slicewise.reduce.panel import FixedEffects, fit_fixed_effects
from slicewise.reduce.predictor import Predictor
from slicewise.summaries.keyed import KeyedSums
from slicewise.summaries.sampling import sample, sampled
from slicewise.summaries.weights import WEIGHT_KINDS, Weights

_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 20_000_000
_ABSORB = "absorb"
FEWEST_SPANNED = 3


@dataclass(frozen=True)
class Problem:
    """`data` serves the rows as the methods see them; the rest says how they were made.

    `given` has them before normal scores and fixed effects.
    """

    data: Dataset
    design: Design = INDEPENDENT
    curves: tuple[ScoreCurve, ...] = ()
    effects: FixedEffects | None = None
    frequency_total: float | None = None
    given: Dataset | None = None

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
    def column_freedom(self) -> Floats:
        """The degrees of freedom of each column's coefficient, or NaN if it is to get no interval.

        A treatment that only some clusters had is judged by those alone.
        """
        data = self.given or self.data
        if not self.design.n_clusters:
            return np.full(len(data.feature_names), np.inf)
        counts = data.summarise(_departures).totals()[1].astype(bool).sum(axis=0)
        spans = np.minimum(*np.split(counts, 2))
        return np.where(spans < FEWEST_SPANNED, np.nan, spans - 1.0)

    @property
    def narrow_columns(self) -> list[str]:
        """Those that live in too few clusters for an interval."""
        return [self.data.feature_names[j] for j in np.flatnonzero(np.isnan(self.column_freedom))]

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


def pose(
    data: Dataset,
    weight_kind: str = "auto",
    normal_scores: bool = False,
    most_copies: float = np.inf,
) -> Problem:
    """Apply the options that all reductions share to a prepared data set.

    Whole weights with a mean above `most_copies` are not taken for frequencies unasked.
    """
    check_choice("weight_kind", weight_kind, WEIGHT_KINDS)
    roles = [role for role in data.layout.labels if role.startswith(_ABSORB)]
    problem = Problem(*clustered(data, roles))
    if data.layout.weights is not None:
        problem = _weighted(problem, weight_kind, most_copies)
    problem = replace(problem, given=problem.data)
    if normal_scores:
        problem = _scored(problem)
    return _absorbing(problem, roles) if roles else problem


def _departures(block: Block) -> KeyedSums:
    """By cluster, the rows in which each column is not 0, and then those in which it is not 1."""
    x = dense_columns(block.x, np.arange(block.x.shape[1]))
    return KeyedSums.of(block.labels[CLUSTER], np.hstack([x != 0, x != 1]).astype(float))


def _weighted(problem: Problem, kind: str, most_copies: float) -> Problem:
    data = problem.data
    weights = data.summarise(Weights.of, predictors=False)
    if not weights.rows:
        raise InputError("Every weight is zero; at least one must be above zero.")
    if kind == "auto" and weights.total > most_copies * weights.rows:
        kind = "sampling"
    repeats, remarks = weights.are_repeats(kind), [weights.remark(str(data.layout.weights), kind)]
    if repeats and weights.total < min(weights.rows, len(data.feature_names) + 3):
        raise InputError(
            f"The weights add up to {weights.total:.3g}, and are read as numbers of rows. "
            "For sampling weights pass weight_kind='sampling'."
        )
    if weights.rows < data.n_rows:
        remarks.append(f"{counted(data.n_rows - weights.rows, 'row')} of weight 0 had no effect.")
    if not repeats or weights.rows < data.n_rows:
        factor = 1.0 if repeats else leading_bits(weights.rows / weights.total, 42)
        data = data.mapped(partial(_rescaled, factor))
    design = replace(problem.design, sampling=not repeats)
    return Problem(
        data.remarking(*remarks), design, frequency_total=weights.total if repeats else None
    )


def _rescaled(factor: float, block: Block) -> Block:
    assert block.weights is not None
    weights = block.weights * factor
    block = replace(block, weights=weights)
    return block if np.all(weights) else block.take(np.flatnonzero(weights))


def _scored(problem: Problem) -> Problem:
    data, curves = problem.data, score_curves(problem.drawn)
    names = listing(data.feature_names[curve.column] for curve in curves)
    remark = f"Replaced by normal scores: {names}." if curves else "No column is skewed."
    data = data.mapped(partial(scored_block, curves)).remarking(remark)
    return replace(problem, data=data, curves=curves)


def _absorbing(problem: Problem, roles: list[str]) -> Problem:
    data, effects = problem.data, fit_fixed_effects(problem.data, roles)
    names = listing(data.layout.labels[role].column for role in roles)
    remark = f"Removed the fixed effects of {names}: figures describe what varies within."
    sources, varies = np.array(data.layout.encoding.feature_columns), effects.varies[:-1]
    # A text column goes by its own name if none of its dummies is left.
    shown = np.where(np.isin(sources, sources[varies]), data.feature_names, sources)
    gone = dict.fromkeys(shown[~varies].tolist(), "absorbed by the fixed effects")
    data = data.leaving_out(gone).remarking(remark)
    return replace(problem, data=data.mapped(effects.removed), effects=effects)
