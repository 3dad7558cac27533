"""The outlier map of Hubert, Rousseeuw and Vanden Branden (2005), and the rows a rule dropped."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.data.parts import Part
from slicewise.findings import format_value
from slicewise.sparse.covariance import Covariance
from slicewise.sparse.robust import RowRule, orthogonal_limit, split
from slicewise.sparse.rows import scaled, shifted
from slicewise.summaries.sampling import is_drawn

MOST_MAPPED, MOST_LISTED = 5_000, 1_000
KINDS = ("regular", "good leverage", "orthogonal outlier", "bad leverage")
_LEVEL = 0.975


@dataclass(frozen=True)
class OutlierMap:
    """Measures how far a row lies within the components' subspace, and how far from it."""

    rule: RowRule
    mean: Floats
    factors: Floats
    basis: Floats
    precision: Floats
    score_cutoff: float
    orthogonal_cutoff: float

    @classmethod
    def of(
        cls,
        rule: RowRule,
        mean: Floats,
        factors: Floats,
        components: Floats,
        covariance: Covariance,
        sample: Any,
    ) -> "OutlierMap":
        """`covariance` is that of the kept rows, scaled by `factors`."""
        basis = np.linalg.qr(components.T)[0].T
        precision = np.linalg.inv(covariance.times(basis) @ basis.T)
        cutoff = float(np.sqrt(special.chdtri(len(basis), 1 - _LEVEL)))
        found = cls(rule, mean, factors, basis, precision, cutoff, np.inf)
        return replace(
            found, orthogonal_cutoff=orthogonal_limit(found._distances(sample)[1], _LEVEL)
        )

    def measure(self, x: Any) -> Floats:
        """Each row's excess under the rule, its score distance and its orthogonal distance."""
        return np.column_stack([self.rule.excess(x), *self._distances(x)])

    def frame(self, rows: Ints, measures: Floats, **first: Any) -> pd.DataFrame:
        excess, score, orthogonal = measures.T
        kinds = (score > self.score_cutoff) + 2 * (orthogonal > self.orthogonal_cutoff)
        return pd.DataFrame(
            {
                "row": rows,
                **first,
                "dropped": excess > 1,
                "excess": excess,
                "score_distance": score,
                "orthogonal_distance": orthogonal,
                "kind": np.array([*KINDS, None])[np.where(np.isnan(excess), -1, kinds)],
            }
        )

    def _distances(self, x: Any) -> tuple[Floats, Floats]:
        # Only the columns that are far from 0 need to be shifted, and those are full anyway.
        origin = self.mean * (self.rule.units.medians != 0) if sparse.issparse(x) else self.mean
        z = scaled(shifted(x, origin), self.factors)
        scores, orthogonal = split(z, (self.mean - origin) * self.factors, self.basis)
        return np.sqrt(np.einsum("ij,ij->i", scores @ self.precision, scores)), orthogonal


def rule_attributes(judge: OutlierMap | None) -> dict[str, Any]:
    """What a model, fitted or loaded, shows of the way it judges rows."""
    return {
        "rule_": judge.rule.name if judge else None,
        "rule_reason_": judge.rule.reason if judge else None,
        "score_cutoff_": judge.score_cutoff if judge else np.inf,
        "orthogonal_cutoff_": judge.orthogonal_cutoff if judge else np.inf,
    }


@dataclass(frozen=True)
class Mapped:
    """A summary: the number of dropped rows, and the measures of a sample and of the worst."""

    n_dropped: int
    rows: Ints
    measures: Floats
    sampled: Any

    @classmethod
    def of(cls, outliers: OutlierMap, share: float, seed: int, block: Block) -> "Mapped":
        if block.weights is not None:
            block = block.take(np.flatnonzero(block.weights))
        measures = outliers.measure(block.x)
        sampled = is_drawn(share, seed, block.rows)
        return cls(int((measures[:, 0] > 1).sum()), block.rows, measures, sampled)._thinned()

    def merge(self, other: "Mapped") -> "Mapped":
        return Mapped(
            self.n_dropped + other.n_dropped,
            np.concatenate([self.rows, other.rows]),
            np.concatenate([self.measures, other.measures]),
            np.concatenate([self.sampled, other.sampled]),
        )._thinned()

    def worst(self) -> Ints:
        dropped = np.flatnonzero(self.measures[:, 0] > 1)
        return dropped[np.argsort(-self.measures[dropped, 0], kind="stable")[:MOST_LISTED]]

    def _thinned(self) -> "Mapped":
        keep = self.sampled.copy()
        keep[self.worst()] = True
        return Mapped(self.n_dropped, self.rows[keep], self.measures[keep], self.sampled[keep])


def map_rows(data: Dataset, outliers: OutlierMap, seed: int) -> tuple[int, Any, Any]:
    """The number of dropped rows, the map's points, and the worst rows with their labels."""
    found = data.summarise(partial(Mapped.of, outliers, MOST_MAPPED / data.n_rows, seed))
    worst = found.worst()
    rows = found.rows[worst]
    labels = dict(data.table.summarise(partial(_labels, data.identifiers[:2], rows)))
    listed = outliers.frame(rows, found.measures[worst], label=[labels[row] for row in rows])
    return found.n_dropped, outliers.frame(found.rows, found.measures), listed


def _labels(identifiers: tuple[str, ...], rows: Ints, part: Part) -> list[tuple[int, str]]:
    own = rows[(rows >= part.offset) & (rows < part.offset + part.n_rows)]
    positions, words = own - part.offset, [""] * len(own)
    if identifiers and len(own):
        columns = [pd.Series(column[positions]) for column in part.read(identifiers).values()]
        words = [" ".join(map(format_value, cells)).strip() for cells in zip(*columns, strict=True)]
    labels = [word or part.locate(at) for word, at in zip(words, positions.tolist(), strict=True)]
    return list(zip(own.tolist(), labels, strict=True))
