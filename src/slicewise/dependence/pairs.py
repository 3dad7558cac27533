"""Canonical pairs in the columns' own terms: weights, loadings, and which pairs are real."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.dependence.decomposition import Decomposition, debias
from slicewise.dependence.evidence import Evidence, PValue
from slicewise.dependence.factors import Factors

Names = tuple[list[str], list[str]]


@dataclass(frozen=True)
class TestedPairs:
    """The pairs as they were tested: of the shocks of series, or within the units of a panel.

    Attributes
    ----------
    count : int
        The number of real pairs.
    verdict : PValue
        The test of independence, which joins the next two: its `value`, `source` and `floor`.
    overall, strongest : PValue
        The test of all pairs together, and that of the first pair alone.
    correlations : ndarray
        All correlations, descending. They are regularised if `is_regularised`.
    debiased : ndarray
        Estimates of the real pairs' population correlations; NaN where there is none.
    pvalues : ndarray
        For each pair in turn, up to the first that is not real. None is below the verdict's.
    source, floor : str, float
        Where those p-values come from, and the smallest that could.
    band : tuple of float
        The range of the correlations of unrelated blocks of this shape.
    x_loadings, y_loadings : DataFrame
        Each column's correlation with its block's side of each real pair, or of the first pair.
    ranks : tuple of int
        The numbers of factors in X and in Y.
    n_rows, dimensions : int
        The rows tested, and the dimensions that they span.
    """

    __test__ = False  # pytest would take the name for a class of tests

    count: int
    verdict: PValue
    overall: PValue
    strongest: PValue
    correlations: Floats
    debiased: Floats
    pvalues: Floats
    source: str
    floor: float
    band: tuple[float, float]
    x_loadings: pd.DataFrame
    y_loadings: pd.DataFrame
    ranks: tuple[int, int]
    n_rows: int
    dimensions: int
    is_regularised: bool
    _factors: tuple[Factors, Factors] = field(repr=False)

    @classmethod
    def of(cls, evidence: Evidence, alpha: float, names: Names) -> "TestedPairs":
        found, tests = evidence.found, evidence.test_pairs(alpha)
        overall = evidence.test("mean_square", alpha)
        verdict = overall.joined_with(tests[0])
        # No pair is real unless the blocks are related.
        pvalues = np.maximum([test.value for test in tests], verdict.value)
        count = int((pvalues <= alpha).sum())
        debiased = np.full(len(found.values), np.nan)
        if not found.is_regularised:
            debiased[:count] = debias(found.values[:count], found.null_law)
        return cls(
            count,
            verdict,
            overall,
            tests[0],
            found.values,
            debiased,
            pvalues[: count + 1],
            tests[0].source,
            tests[0].floor,
            evidence.band(),
            *loadings(found, directions(found, max(count, 1)), names),
            (found.x.rank, found.y.rank),
            found.n_rows,
            found.dimensions,
            found.is_regularised,
            (found.x, found.y),
        )

    def spectra(self) -> list[tuple[Floats, float]]:
        """For X and Y: the non-zero eigenvalues of the correlation matrix, and the ratio `c` of
        the Marchenko–Pastur law that they would follow if the block's columns were unrelated."""
        return [(side.spectrum(), side.n_varying / self.dimensions) for side in self._factors]


def directions(found: Decomposition, count: int) -> tuple[Floats, Floats, Floats]:
    """The first pairs as combinations of each block's factors that have length 1, and X's loadings.

    The column of X that correlates most with a pair does so positively.
    """
    left, right = found.left[:, :count], found.right[:, :count]
    if found.is_regularised:
        left, right = (
            v / np.sqrt(s.shrinkage @ v**2) for s, v in ((found.x, left), (found.y, right))
        )
    x_loadings = found.x.structure @ left
    sizes = np.abs(x_loadings)
    leading = (sizes >= sizes.max(axis=0) * (1 - 1e-7)).argmax(axis=0)
    signs = np.copysign(1, x_loadings[leading, np.arange(len(leading))])
    return left * signs, right * signs, x_loadings * signs


def loadings(
    found: Decomposition, pairs: tuple[Floats, Floats, Floats], names: Names
) -> tuple[pd.DataFrame, pd.DataFrame]:
    return _by_name(pairs[2], names[0]), _by_name(found.y.structure @ pairs[1], names[1])


def weights(
    found: Decomposition, pairs: tuple[Floats, Floats, Floats], names: Names
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """In the columns' own units, for scores of variance 1."""
    x, y = (
        _by_name(side.whitener @ vectors * (np.sqrt(found.n_rows - 1) / side.lengths)[:, None], own)
        for side, vectors, own in zip((found.x, found.y), pairs, names, strict=False)
    )
    return x, y


def _by_name(values: Floats, names: list[str]) -> pd.DataFrame:
    pairs = [f"pair {number + 1}" for number in range(values.shape[1])]
    return pd.DataFrame(values, pd.Index(names, name="column"), pairs, copy=False)
