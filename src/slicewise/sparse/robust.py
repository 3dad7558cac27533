"""Rules that find the outlying rows of a table, so that components can be fitted without them.

A rule is fitted on rows, dense or sparse, and then judges any row by itself.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse, special

from slicewise.arrays import Bools, Floats
from slicewise.errors import check_choice
from slicewise.sparse.covariance import count_components, covariance_of, leading
from slicewise.sparse.rows import Centred, dense, reciprocal, scaled, shifted, squared_lengths

RULES = ("auto", "distance", "size")
_LEVEL = 0.99
_MOST_ROUNDS = 5
_TIED_SHARE = 0.2
_SETTLED = 0.95


@dataclass(frozen=True)
class Units:
    """Each column's median, its typical non-zero deviation, and the share of tied cells."""

    medians: Floats
    scales: Floats
    tied: Floats

    @classmethod
    def of(cls, x: Any) -> "Units":
        if not sparse.issparse(x):
            return cls(*_column_units(np.array(x.T, order="C")))
        n_rows, columns = x.shape[0], sparse.csc_array(x, copy=True)
        columns.sum_duplicates()
        columns.eliminate_zeros()
        counts = np.diff(columns.indptr)
        owners = np.repeat(np.arange(len(counts)), counts)
        sizes = np.abs(columns.data)
        scales = _typical(np.append(sizes[np.lexsort([sizes, owners])], 0), columns.indptr, counts)
        units = np.array([np.zeros(len(counts)), scales, 1 - counts / n_rows])
        full = np.flatnonzero(2 * counts >= n_rows)  # Only these can have another median than 0.
        units[:, full] = _column_units(columns[:, full].T.toarray())
        return cls(*units)

    def apply(self, x: Any) -> Any:
        return scaled(shifted(x, self.medians), reciprocal(self.scales))


@dataclass(frozen=True)
class RowRule:
    """`excess` is a row's outlyingness over the cut-off; `reason` says why this rule applies."""

    name: ClassVar[str]
    units: Units
    reason: str

    def excess(self, x: Any) -> Floats:
        return self.excess_of_standardised(self.units.apply(x))

    def keeps(self, x: Any) -> Bools:
        return self.excess(x) <= 1

    def excess_of_standardised(self, z: Any) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class SizeRule(RowRule):
    """Drop rows whose non-zero cells are too large, however few or many those are."""

    name: ClassVar[str] = "size"
    limit: float

    def excess_of_standardised(self, z: Any) -> Floats:
        return _sizes(z) / self.limit


@dataclass(frozen=True)
class DistanceRule(RowRule):
    """Drop rows that lie far out within the leading subspace, or far from it."""

    name: ClassVar[str] = "distance"
    centre: Floats
    basis: Floats
    score_medians: Floats
    score_scales: Floats
    orthogonal_limit: float

    def excess_of_standardised(self, z: Any) -> Floats:
        return self.excess_of_parts(*split(z, self.centre, self.basis))

    def excess_of_parts(self, scores: Floats, orthogonal: Floats) -> Floats:
        within = squared_lengths((scores - self.score_medians) / self.score_scales)
        within /= special.chdtri(len(self.basis), 1 - _LEVEL)
        return np.maximum(np.sqrt(within), orthogonal / self.orthogonal_limit)


def fit_row_rule(x: Any, n_components: int | None, rule: str = "auto") -> RowRule:
    """Fit the rule that suits the rows of `x`; ``.keeps(x)`` then marks the regular ones.

    Distances suit continuous, roughly symmetric columns. Where columns are mostly tied or are
    skewed, the rows far from the centre carry the structure, and only their size is judged.
    `n_components` is the dimension of the subspace; None counts it from the data.
    """
    check_choice("rule", rule, RULES)
    units = Units.of(x)
    tied = units.tied[units.scales > 0]
    if rule == "size":
        return _size_rule(x, units, "as asked")
    if not len(tied) or (rule == "auto" and np.median(tied) >= _TIED_SHARE):
        return _size_rule(x, units, "since many cells are zero or tied")
    reason = "as asked" if rule == "distance" else "since the columns are continuous"
    z = units.apply(x)
    found = _distance_rule(z, units, n_components or _dimension(z), reason)
    if found is None:
        return _size_rule(x, units, "since most rows have the same score")
    if rule == "auto" and _is_skewed(z[found[1]], units):
        return _size_rule(x, units, "since the columns are skewed")
    return found[0]


def split(z: Any, centre: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """The scores of ``z - centre`` on the orthonormal rows of `basis`, and what lies outside."""
    products = z @ np.vstack([basis, centre]).T
    scores = products[:, :-1] - basis @ centre
    lengths = squared_lengths(z) + centre @ centre
    outside = lengths - 2 * products[:, -1] - squared_lengths(scores)
    return scores, np.sqrt(outside * (outside > 1e-12 * lengths))


def orthogonal_limit(distances: Floats, level: float) -> float:
    """The cut-off for orthogonal distances, whose power 2/3 is about normal."""
    centre, spread = median_and_mad(distances ** (2 / 3))
    return float((centre + special.ndtri(level) * spread) ** 1.5) if spread > 0 else np.inf


def median_and_mad(values: Floats) -> tuple[Any, Any]:
    """Per column. The median absolute deviation is scaled to estimate a normal deviation."""
    centre = np.median(values, axis=0)
    return centre, 1.4826 * np.median(np.abs(values - centre), axis=0)


def _column_units(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """The fields of `Units` for columns given as rows, which are overwritten."""
    width, n_rows = columns.shape
    columns.sort(axis=1)
    medians = (columns[:, (n_rows - 1) // 2] + columns[:, n_rows // 2]) / 2
    zeros = np.count_nonzero(columns == 0, axis=1)
    columns -= medians[:, None]
    np.abs(columns, out=columns).sort(axis=1)
    ties = np.count_nonzero(columns == 0, axis=1)
    scales = _typical(columns.ravel(), np.arange(width) * n_rows + ties, n_rows - ties)
    return medians, scales, np.where(medians == 0, ties, zeros + ties) / n_rows


def _typical(sizes: Floats, starts: Any, counts: Any) -> Floats:
    """The median of each sorted run of `sizes`, but at most three times its first quartile.

    The cap holds where outliers are most of a column's few non-zero cells.
    """
    starts = starts[: len(counts)]
    low, high, quartile = (
        sizes.take(starts + at, mode="clip") for at in ((counts - 1) // 2, counts // 2, counts // 4)
    )
    return np.where(counts > 0, np.minimum((low + high) / 2, 3 * quartile), 0.0)


def _sizes(z: Any) -> Floats:
    """The root mean square of each row's non-zero cells."""
    return np.sqrt(squared_lengths(z) / np.maximum((z != 0).sum(axis=1), 1))


def _size_rule(x: Any, units: Units, reason: str) -> SizeRule:
    """Outliers inflate the scale of a column with few other non-zero cells, and so hide in it.

    The scales are therefore taken again from the rows kept, for as long as that lowers them.
    """
    for _ in range(_MOST_ROUNDS):
        sizes = _sizes(units.apply(x))
        centre, spread = median_and_mad(np.log(sizes[sizes > 0])) if sizes.any() else (0.0, 0.0)
        # The floor protects 0/1 data, whose sizes do not vary.
        rule = SizeRule(units, reason, float(np.exp(centre + max(3 * spread, np.log(3)))))
        if (kept := sizes <= rule.limit).all():
            break
        scales = Units.of(x[kept]).scales
        if not (falls := (scales > 0) & (scales < _SETTLED * units.scales)).any():
            break
        units = replace(units, scales=np.where(falls, scales, units.scales))
    return rule


def _distance_rule(
    z: Any, units: Units, dimension: int, reason: str
) -> tuple[DistanceRule, Bools] | None:
    """The rule and the rows that it keeps, or None if a score has no robust spread."""
    centre, kept = np.zeros(z.shape[1]), np.zeros(z.shape[0], dtype=bool)
    rows = _directions(z)
    for _ in range(_MOST_ROUNDS):
        values, basis = leading(covariance_of(rows), dimension)
        basis = basis[values > 1e-10 * values[0]]
        scores, orthogonal = split(z, centre, basis)
        medians, spreads = median_and_mad(scores)
        if not len(basis) or spreads.min() <= 1e-8:
            return None
        limit = orthogonal_limit(orthogonal, _LEVEL)
        rule = DistanceRule(units, reason, centre, basis, medians, spreads, limit)
        before, kept = kept, rule.excess_of_parts(scores, orthogonal) <= 1
        if kept.sum() < 2:
            return None
        if np.array_equal(before, kept):
            break
        rows = Centred.of(z[kept])
        centre = rows.mean
    return rule, kept


def _directions(z: Any) -> Centred:
    """The rows scaled to unit length, so that none can dominate their covariance."""
    lengths = np.sqrt(squared_lengths(z))
    return Centred.of(scaled(z.T, reciprocal(lengths)).T)


def _dimension(z: Any) -> int:
    return count_components(covariance_of(_directions(z)), z.shape[0]) or 1


def _is_skewed(kept: Any, units: Units) -> bool:
    """Whether a quarter of the continuous columns stay skewed once outlying rows are gone."""
    continuous = np.flatnonzero((units.scales > 0) & (units.tied < _TIED_SHARE))
    values = dense(kept[:, continuous])
    values -= values.mean(axis=0)
    squares = values * values
    third = np.einsum("ij,ij->j", squares, values) / len(values)
    skewness = third * reciprocal(squares.mean(axis=0) ** 1.5)
    return bool(np.mean(np.abs(skewness) > 0.4 + 2 * np.sqrt(6 / len(values))) >= 0.25)
