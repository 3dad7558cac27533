"""Canonical correlations: whiten each block, then take the singular values between them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicewise.arrays import Floats
from slicewise.dependence.factors import (
    Factors,
    correlations,
    principal_factors,
    principal_factors_of_rows,
)
from slicewise.dependence.laws import Wachter
from slicewise.dependence.rows import SAY_INDEPENDENT, Rows, Untestable
from slicewise.errors import InputError

# From this share of the rows' dimensions on, the ridge statistic has more power than the plain.
CROWDED = 0.9
Ridge = float | Literal["scaled", "if crowded"]


@dataclass(frozen=True)
class Decomposition:
    """The singular value decomposition ``left @ diag(values) @ right.T`` of F′G.

    F and G are the scores of the factors `x` and `y`. The rows span `dimensions` dimensions:
    n − 1, less those that a filter removed. `ridges` are 0 for classical correlations.
    """

    x: Factors
    y: Factors
    left: Floats
    values: Floats
    right: Floats
    n_rows: int
    dimensions: int
    ridges: tuple[float, float]
    drops_factors: bool

    @property
    def is_regularised(self) -> bool:
        return max(self.ridges) > 0

    @property
    def ranks(self) -> tuple[int, int]:
        """The narrower block's rank, then the wider one's."""
        return min(self.x.rank, self.y.rank), max(self.x.rank, self.y.rank)

    @property
    def n_forced(self) -> int:
        """The number of correlations that equal 1 whatever the data."""
        return 0 if self.is_regularised else max(sum(self.ranks) - self.dimensions, 0)

    @property
    def null_law(self) -> Wachter:
        return Wachter(*(min(rank / self.dimensions, 1) for rank in self.ranks))

    def left_out(self, names: list[str]) -> dict[str, str]:
        """The reason against each column, of X's and then Y's `names`, that plays no part."""
        reasons: dict[str, str] = {}
        for side, own in ((self.x, names), (self.y, names[len(self.x.mean) :])):
            reasons |= {own[j]: "constant" for j in np.flatnonzero(np.isinf(side.lengths))}
            reasons |= {own[j]: "a combination of earlier columns" for j in side.redundant}
        return reasons


def decompose(
    rows: Rows, ridge: Ridge = 0.0, *, drop_factors: bool = False, removed: int = 0
) -> Decomposition:
    """Find the canonical pairs of two blocks.

    A "scaled" ridge is each block's number of columns over the rows' dimensions; "if crowded"
    applies it only where the two ranks nearly fill those dimensions.
    """
    n, p, q = rows.shape
    dimensions = n - 1 - removed
    is_wide = max(p, q) > dimensions
    if is_wide:
        held = rows.held()
        blocks = [principal_factors_of_rows(block) for block in held]
    else:
        principal = drop_factors or ridge not in (0, "if crowded")
        blocks = list(rows.factors_by(principal_factors) if principal else rows.factors)
    _check_variation(blocks, removed)
    if drop_factors:
        if max(block.n_varying for block in blocks) >= dimensions:
            raise InputError(
                "Dropping redundant factors needs fewer columns than rows in each block. Leave "
                "that option off: the ridge statistic is used instead."
            )
        blocks = [block.above_noise(dimensions) for block in blocks]
    if ridge == "if crowded":
        ridge = "scaled" if sum(block.rank for block in blocks) >= CROWDED * dimensions else 0.0
    first, second = (b.n_varying / dimensions if isinstance(ridge, str) else ridge for b in blocks)
    if ridge:
        if blocks[0].eigenvalues is None:
            blocks = list(rows.factors_by(principal_factors))
        blocks = [blocks[0].with_ridge(first), blocks[1].with_ridge(second)]
    x, y = blocks
    if is_wide:
        cross = x.scores_of_own(held[0]).T @ y.scores_of_own(held[1])
    else:
        between = correlations(rows.moments.scatters[0][:p, p:], x.lengths, y.lengths)
        cross = x.whitener.T @ between @ y.whitener
    left, values, right = _singular(cross)
    values, ridges = np.minimum(values, 1), (float(first), float(second))
    return Decomposition(x, y, left, values, right, n, dimensions, ridges, drop_factors)


def debias(values: Floats, law: Wachter) -> Floats:
    """The population correlations that give these sample ones (Bao, Hu, Pan and Zhou 2019).

    A value inside the null band says nothing about its population value, and gets NaN.
    """
    (low, high), c1, c2 = law.edges, law.c1, law.c2
    if c1 + c2 >= 1:
        return np.full(len(values), np.nan)
    squares = np.where(values > high, values**2, np.nan)
    root = np.sqrt((squares - low**2) * (squares - high**2))
    return np.sqrt(
        np.minimum((squares - c1 - c2 + 2 * c1 * c2 + root) / (2 - 2 * c1) / (1 - c2), 1)
    )


def _check_variation(blocks: list[Factors], removed: int) -> None:
    for name, block in zip("XY", blocks, strict=True):
        if block.rank == 0 and removed:
            raise Untestable(
                f"{name} holds nothing but trends, seasons or the means of units, periods or "
                f"regions, so nothing is left to test. If the rows are independent, say "
                f"{SAY_INDEPENDENT}."
            )
        if block.rank == 0:
            raise InputError(f"Every column of {name} is constant.")


def _singular(cross: Floats) -> tuple[Floats, Floats, Floats]:
    if cross.shape[0] > cross.shape[1]:
        return _singular(cross.T)[::-1]
    if len(cross) > 100:
        # An eigendecomposition takes under half the time, and is as good unless a value is tiny.
        left = np.linalg.eigh(cross @ cross.T)[1][:, ::-1].copy()
        right = cross.T @ left
        values = np.sqrt(np.einsum("ij,ij->j", right, right))
        if values[-1] > 1e-6 * values[0]:
            return left, np.minimum.accumulate(values), right / values
    left, values, right = np.linalg.svd(cross, full_matrices=False)
    return left, values, right.T
