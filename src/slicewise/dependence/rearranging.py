"""P-values from rearranging one block's rows against the other's: permutations, shifts, signs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from slicewise.arrays import Floats, Ints

# A draw that equals the data up to rounding counts against it.
_TIE = 1e-9
_ENOUGH_EXCEEDANCES = 25
FEWEST_FLIPPED = 10
# Given a block, its rows rearranged in one way after another.
Moves = Callable[[Floats], Iterator[Floats]]


@dataclass(frozen=True)
class Rearranged:
    """Two blocks of scores, `f` the narrower, and the `moves` that rearrange the rows of `g`.

    The first `n_fixed` columns of both are orthonormal directions that both blocks lack, and
    that a rearrangement would move.
    """

    f: Floats
    g: Floats
    moves: Moves
    n_fixed: int
    n_moves: int = 10**9

    @classmethod
    def of(cls, f: Floats, g: Floats, moves: Moves, fixed: Floats | None) -> "Rearranged":
        f, g = (f, g) if f.shape[1] <= g.shape[1] else (g, f)
        if fixed is None:
            return cls(f, g, moves, 0)
        return cls(np.hstack([fixed, f]), np.hstack([fixed, g]), moves, fixed.shape[1])

    def crosses(self, most: int) -> Iterator[Floats]:
        """F′G for each draw."""
        lengths = np.ones(self.n_fixed)
        for moved in islice(self.moves(self.g), most):
            yield without_leading(self.f.T @ moved, lengths)

    def affordable(self, least: int, most: int) -> int:
        """`most` draws if they take a few tenths of a second at most, else `least`."""
        (n, p), q = self.f.shape, self.g.shape[1]
        return most if most * (n + 8 * p) * (p + 20) * q < 4e9 else least

    def pvalue(self, statistic: Callable[[Floats], float], most: int) -> float:
        """The upper tail of a `statistic` of F′G. Drawing stops once it is plainly large."""
        bar = statistic((self.f.T @ self.g)[self.n_fixed :, self.n_fixed :]) * (1 - _TIE)
        draws = exceedances = 0
        for draws, cross in enumerate(self.crosses(most), start=1):
            exceedances += statistic(cross) >= bar
            if exceedances == _ENOUGH_EXCEEDANCES:
                return exceedances / draws  # Besag and Clifford (1991)
        return rank_pvalue(exceedances, draws)

    def pair_pvalues(
        self, left: Floats, values: Floats, right: Floats, alpha: float, most: int
    ) -> list[float]:
        """A p-value for each pair in turn, up to the first above `alpha`.

        Pair k + 1 is compared with the largest value of a draw from which the first k pairs are
        removed. A draw that beats one pair counts against all later ones.
        """
        f, g = (_in_pairs(s, self.n_fixed, v) for s, v in ((self.f, left), (self.g, right)))
        pairs = slice(self.n_fixed, f.shape[1])
        lengths = np.linalg.norm(f[:, pairs], axis=0) * np.linalg.norm(g[:, pairs], axis=0)
        enough, bars = max(int(alpha * (most + 1)) + 2, 10), values**2 * (1 - _TIE)
        beaten, settled, draws = np.zeros(len(values), dtype=int), [], 0
        for draws, cross in enumerate(replace(self, f=f, g=g).crosses(most), start=1):
            beaten[_first_beaten(cross, lengths, bars[: len(beaten)]) :] += 1
            if beaten[-1] == enough:
                beaten, settled = beaten[beaten < enough], [enough / draws]
                if not len(beaten):
                    break
        pvalues = [rank_pvalue(count, draws) for count in beaten.tolist()] + settled
        return pvalues[: sum(pvalue <= alpha for pvalue in pvalues) + 1]

    def band(self) -> tuple[float, float]:
        """The typical range of the singular values of a draw."""
        ends = [squared_values(cross)[[0, -1]] for cross in self.crosses(5)]
        low, high = np.sqrt(np.median(ends, axis=0))
        return float(low), float(high)


def rank_pvalue(exceedances: int, draws: int) -> float:
    """The data's rank among the draws. Among few it is a mid-p value, half a rank lower."""
    # Whole steps would then leave the level well short of 5%.
    is_coarse = draws + 1 < 120 and exceedances > 0
    return (1 + exceedances - 0.5 * is_coarse) / (1 + draws)


def permutations(seed: int, block: Floats) -> Iterator[Floats]:
    rng = np.random.default_rng(seed)
    while True:
        yield block.take(rng.permutation(len(block)), axis=0)


def shifts(seed: int, block: Floats) -> Iterator[Floats]:
    """Every circular shift but 0 in random order, and then the n shifts of the reversed rows."""
    rng = np.random.default_rng(seed)
    for rows, first in ((block, 1), (block[::-1], 0)):
        for shift in rng.permutation(np.arange(first, len(block))):
            yield np.concatenate([rows[shift:], rows[:shift]])


def successions(lag: int, seed: int, block: Floats) -> Iterator[Floats]:
    """For rows rolled back by `lag`: each row's successor, had they come in a random order."""
    rng, n = np.random.default_rng(seed), len(block)
    while True:
        order, successors = rng.permutation(n), np.empty(n, dtype=np.intp)
        successors[order] = np.roll(order, -lag)
        yield block.take((successors - lag) % n, axis=0)


def swaps(strata: list[Ints], seed: int, block: Floats) -> Iterator[Floats]:
    """Whole units change places. Each stratum holds the rows (units × length) of some that can."""
    rng = np.random.default_rng(seed)
    while True:
        order = np.arange(len(block))
        for rows in strata:
            order[rows] = rng.permutation(rows)
        yield block.take(order, axis=0)


def flips(groups: Ints, seed: int, block: Floats) -> Iterator[Floats]:
    """Each group of rows keeps or changes its sign as a whole."""
    rng, count = np.random.default_rng(seed), groups.max() + 1
    while True:
        yield block * np.where(rng.random(count) < 0.5, -1.0, 1.0)[groups, None]


def can_flip(groups: Ints) -> bool:
    """Whether there are enough groups, and none so large that its sign settles a draw."""
    sizes = np.bincount(groups)
    return len(sizes) >= FEWEST_FLIPPED and 4 * sizes.max() <= len(groups)


def squared_values(cross: Floats) -> Floats:
    """The squared singular values of a matrix with no more rows than columns, ascending."""
    return np.maximum(np.linalg.eigvalsh(cross @ cross.T), 0)


def without_leading(cross: Floats, lengths: Floats) -> Floats:
    """F′G of the later columns, once G is turned so that its leading columns lie against F's.

    The data's later columns lack the same k directions in both blocks. A draw's lack different
    ones, and with k more dimensions to spread over they would correlate less. The turn takes
    those away, and comes to a Schur complement. `lengths` holds |fᵢ|·|gᵢ| of the k columns.
    """
    if not (k := len(lengths)):
        return cross
    corner = cross[:k, :k] + np.diag(lengths * (1 + _TIE))
    return cross[k:, k:] - cross[k:, :k] @ np.linalg.solve(corner, cross[:k, k:])


def _in_pairs(scores: Floats, n_fixed: int, vectors: Floats) -> Floats:
    """The same space, with the canonical `vectors`' scores first after the fixed columns."""
    if vectors.shape[1] < len(vectors):
        rest = np.linalg.qr(vectors, "complete")[0][:, vectors.shape[1] :]
        vectors = np.hstack([vectors, rest])
    return np.hstack([scores[:, :n_fixed], scores[:, n_fixed:] @ vectors])


def _first_beaten(cross: Floats, lengths: Floats, bars: Floats) -> int:
    """The first pair whose bar this draw's r² reaches; one past the last if there is none."""
    pair = 0
    while True:
        products = cross @ cross.T
        if _is_below(products, bars[-1]):
            return len(bars)
        if pair == len(bars) - 1 or not _is_below(products, bars[pair]):
            return pair
        largest = np.linalg.eigvalsh(products)[-1]
        # Removing more pairs only lowers the draw's value, so it cannot beat those above it.
        passed = int(np.clip((bars > largest).sum(), pair + 1, len(bars) - 1))
        cross, pair = without_leading(cross, lengths[pair:passed]), passed


def _is_below(products: Floats, bar: float) -> bool:
    """Whether all eigenvalues are, by a factorisation that is far quicker than finding them."""
    try:
        np.linalg.cholesky(bar * np.eye(len(products)) - products)
    except np.linalg.LinAlgError:
        return False
    return True
