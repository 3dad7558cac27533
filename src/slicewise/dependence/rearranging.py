"""P-values from rearranging one block's rows against the other's: permutations or shifts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from slicewise.arrays import Floats, Ints

# A draw that equals the data up to rounding counts against it.
_TIE = 1e-9
_ENOUGH_EXCEEDANCES = 25


@dataclass(frozen=True)
class Rearranged:
    """Two blocks of scores, `f` the narrower, and the orders into which to put the rows of `g`."""

    f: Floats
    g: Floats
    orders: Callable[[], Iterator[Ints]]
    n_orders: int

    @classmethod
    def of(
        cls, f: Floats, g: Floats, orders: Callable[[], Iterator[Ints]], n_orders: int = 10**9
    ) -> "Rearranged":
        return cls(*((f, g) if f.shape[1] <= g.shape[1] else (g, f)), orders, n_orders)

    def crosses(self, most: int) -> Iterator[Floats]:
        return (self.f.T @ self.g.take(order, axis=0) for order in islice(self.orders(), most))

    def affordable(self, least: int, most: int) -> int:
        """`most` draws if they take a few tenths of a second at most, else `least`."""
        (n, p), q = self.f.shape, self.g.shape[1]
        return most if most * (n + 8 * p) * (p + 20) * q < 4e9 else least

    def pvalue(self, statistic: Callable[[Floats], float], most: int) -> float:
        """The upper tail of a `statistic` of F′G. Drawing stops once it is plainly large."""
        observed = statistic(self.f.T @ self.g)
        bar = observed * (1 - _TIE)
        draws = exceedances = 0
        for draws, cross in enumerate(self.crosses(most), start=1):
            exceedances += statistic(cross) >= bar
            if exceedances == _ENOUGH_EXCEEDANCES:
                return exceedances / draws  # Besag and Clifford (1991)
        return (1 + exceedances) / (1 + draws)

    def pair_pvalues(
        self, left: Floats, values: Floats, right: Floats, alpha: float, most: int
    ) -> Floats:
        """A p-value for each pair in turn, up to the first above `alpha`.

        Pair k is compared with the largest value of a draw from which the first k pairs are
        removed. A draw that beats one pair counts against all later ones.
        """
        enough = max(int(alpha * (most + 1)) + 1, 10)
        beaten = np.zeros(len(values) + 1)
        draws = 0
        for draws, cross in enumerate(self.crosses(most), start=1):
            undecided = int((beaten[:-1] < enough).sum())
            first = _first_beaten(cross, left, values[: undecided + 1], right)
            beaten[first:] += 1
            if beaten[0] == enough:
                return np.array([enough / draws])
        pvalues = (1 + beaten[:-1]) / (1 + draws)
        return pvalues[: int((pvalues <= alpha).sum()) + 1]

    def band(self) -> tuple[float, float]:
        """The typical range of the singular values of a draw."""
        ends = [squared_values(cross)[[0, -1]] for cross in self.crosses(5)]
        low, high = np.sqrt(np.median(ends, axis=0))
        return float(low), float(high)


def permutations(n: int, seed: int) -> Iterator[Ints]:
    rng = np.random.default_rng(seed)
    while True:
        yield rng.permutation(n)


def shifts(n: int, seed: int) -> Iterator[Ints]:
    """Every circular shift but 0, in random order."""
    rows = np.arange(n)
    for shift in np.random.default_rng(seed).permutation(rows[1:]):
        yield np.concatenate([rows[shift:], rows[:shift]])


def successions(n: int, lag: int, seed: int) -> Iterator[Ints]:
    """For rows rolled back by `lag`: each row's successor, had they come in a random order."""
    for order in permutations(n, seed):
        successors = np.empty(n, dtype=np.intp)
        successors[order] = np.roll(order, -lag)
        yield (successors - lag) % n


def squared_values(cross: Floats) -> Floats:
    """The squared singular values of a matrix with no more rows than columns, ascending."""
    return np.maximum(np.linalg.eigvalsh(cross @ cross.T), 0)


def _first_beaten(cross: Floats, left: Floats, values: Floats, right: Floats) -> int:
    """The first pair whose value this draw reaches; one past the last pair if there is none."""
    p, q = len(left), len(right)
    cross[:p] = left.T @ cross[:p]
    squares, products = values**2 * (1 - _TIE), cross @ cross.T
    pair = 0
    while pair < len(squares):
        taken = cross[pair:, :q] @ right[:, :pair]
        rest = products[pair:, pair:] - taken @ taken.T
        largest = np.linalg.eigvalsh(rest)[-1]
        if largest >= squares[pair]:
            return pair
        # Removing more pairs only lowers the draw's value, so it cannot beat those above it.
        pair = int((squares > largest).sum())
    return p
