"""Three laws for the noise in a cell: Poisson counts, overdispersed counts and amounts.

Each fits the model to the kept cells and scores every cell against the fit to the *other* kept
cells. A score is signed, and on the scale of a standard normal variable.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.tables.cellwise import cellwise, summed
from slicewise.tables.design import Design
from slicewise.tables.information import information
from slicewise.tables.likelihood import deviances, maximum_likelihood

TOLERANCE = 1e-7
# The relative change at which a law for the spread has settled.
SETTLED = 1e-3
# The most that one squared standard score adds to an estimate of scale.
CAP = 9
NARROW_SPREAD = 0.2
# A fall in G² within this factor of the threshold is found by a refit, in a small enough table.
NEAR = 1.65
MOST_REFITTED_CELLS = 200_000
# With fewer degrees of freedom, how the spread changes with a cell's size cannot be told.
LEAST_DF_FOR_TREND = 9
# Below this, a table is small: its scale and that trend are rough estimates.
SMALL_DF = 100


@dataclass(frozen=True)
class Scored:
    """A fit to the kept cells. `spread` is each cell's standard deviation over its mean."""

    expected: Floats
    scores: Floats
    leverage: Floats
    spread: Floats


class Noise(Protocol):
    name: ClassVar[str]

    @property
    def design(self) -> Design: ...

    def score(self, kept: Bools, last: Scored | None) -> Scored:
        """Fit the kept cells, starting from the `last` fit, and score all cells."""


@dataclass(frozen=True)
class Poisson:
    """The squared score is the fall in G² when the cell leaves the fit.

    It is approximated for all cells at once, and found by a refit where it is near `critical`.
    """

    name: ClassVar[str] = "poisson"
    counts: Floats
    design: Design
    critical: float

    def score(self, kept: Bools, last: Scored | None) -> Scored:
        counts, design = self.counts, self.design
        fit = maximum_likelihood(counts, design, kept, last.expected if last else None, TOLERANCE)
        expected, weights = _one_if_dead(fit, design), kept * fit
        variance = information(design, weights).variance()
        falls = _falls(counts, expected, variance, kept)
        falls *= design.live
        near = np.flatnonzero((falls > self.critical**2 / NEAR) & (falls < self.critical**2 * NEAR))
        if 0 < len(near) * counts.size <= MOST_REFITTED_CELLS and len(near) <= 10:
            for cell in near.tolist():
                falls.flat[cell] = self._refitted_fall(cell, kept, fit)
        scores = np.copysign(np.sqrt(falls, out=falls), counts - expected, out=falls)
        leverage = _leverage(variance, weights)
        return Scored(fit, scores, leverage, np.power(expected, -0.5, out=weights))

    def _refitted_fall(self, cell: int, kept: Bools, fit: Floats) -> float:
        other = kept.copy()
        other.flat[cell] ^= True
        refit = maximum_likelihood(self.counts, self.design, other, fit, TOLERANCE)
        before, after = (
            deviances(self.counts[cells], e[cells]).sum()
            for cells, e in ((kept, fit), (other, refit))
        )
        return abs(before - after)


@dataclass(frozen=True)
class Overdispersed:
    """Counts of variance a·e + b·e², with a ≥ 1, fitted by quasi-likelihood.

    The variance leaves the tails open, so a cell gets the milder of its scores under a scaled
    Poisson law, which has the heavier lower tail, and a lognormal one, with the heavier upper.
    """

    name: ClassVar[str] = "overdispersed"
    counts: Floats
    design: Design

    def score(self, kept: Bools, last: Scored | None) -> Scored:
        counts, design = self.counts, self.design
        df = max(int(kept.sum()) - design.rank, 1)
        fit, weights = None, kept.astype(float)
        if last:
            fit = last.expected
            weights /= last.spread**2 * _one_if_dead(fit, design)
        for _ in range(1 if last else 3):
            fit = maximum_likelihood(counts, design, weights, fit, TOLERANCE)
            expected = _one_if_dead(fit, design)
            weights *= fit
            leverage = _leverage(information(design, weights).variance(), weights)
            a, b = _variance_law(counts[kept], expected[kept], leverage[kept])
            inflation = a + b * expected
            weights = kept / inflation
        assert fit is not None
        weights *= fit
        variance = information(design, weights).variance()
        leverage = _leverage(variance, weights)
        filled = kept & (expected > 5)
        stretch = _log_stretch(*(own[filled] for own in (counts, expected, inflation, leverage)))
        # A small table cannot show that its largest cells scatter less than its average one.
        largest = expected[kept].mean() if df < SMALL_DF else np.inf

        @cellwise
        def scores(n: Floats, e: Floats, v: Floats, h: Floats, kept: Bools, live: Bools) -> Floats:
            squares = _falls(n / (a + b * e), e / (a + b * e), v, kept) * live
            high = (n > e) & (squares > 1)
            h = h[high]
            predicted = np.maximum((e[high] - h * n[high]) / (1 - h), 1e-3 * e[high])
            mixing = np.log1p((a - 1) / np.minimum(predicted, largest) + b) * stretch
            doubt = np.minimum(v[high] / (1 - h) * stretch, 1)
            lognormal = _poisson_lognormal(n[high], np.log(predicted) - mixing / 2, mixing + doubt)
            squares[high] = np.minimum(squares[high], lognormal)
            return np.copysign(studentised(squares, kept, df), n - e)

        scored = scores(counts, expected, variance, leverage, kept, design.live)
        return Scored(fit, scored, leverage, np.sqrt(inflation / expected))


@dataclass(frozen=True)
class Amounts:
    """Positive amounts, fitted in logarithms, whose spread is a falling power of their size.

    A cell below its fit gets the milder of its scores under a lognormal and a Tweedie law. The
    design's live cells are the positive ones.
    """

    name: ClassVar[str] = "amounts"
    logs: Floats
    design: Design

    def score(self, kept: Bools, last: Scored | None) -> Scored:
        design = self.design
        df = max(int(kept.sum()) - design.rank, 1)
        spread = last.spread if last else np.ones(kept.shape)
        for _ in range(1 if last or df < LEAST_DF_FOR_TREND else 2):
            weights = kept / spread**2
            inverse = information(design, weights)
            fitted = inverse.solve(weights * self.logs)
            fitted = fitted + inverse.solve(weights * (self.logs - fitted))  # Undoes the ridge.
            variance = inverse.variance()
            leverage = _leverage(variance, weights)
            residuals = (self.logs - fitted) * design.live
            factor = _variance_factor(leverage, variance, spread, kept)
            spread, slope = _spread_law(residuals, fitted, kept, factor, df)
        scores = _amount_scores(residuals, spread, factor, kept, slope, df)
        return Scored(np.exp(np.clip(fitted, -700, 700)), scores, leverage, spread)


@cellwise
def _variance_factor(leverage: Floats, variance: Floats, spread: Floats, kept: Bools) -> Floats:
    """The share by which fitting shrinks a kept cell's variance, or adds to another's."""
    return np.where(kept, 1 - leverage, 1 + variance / spread**2)


@cellwise
def _amount_scores(
    residuals: Floats, spread: Floats, factor: Floats, kept: Bools, slope: float, df: int
) -> Floats:
    shape = 1 / spread**2 + 0.5
    below = np.minimum(residuals, 0) / np.sqrt(factor) - 0.5 / shape
    # A spread that falls with size marks sums of many items, which reach 0 more easily.
    # Amounts of a narrow spread may well be Gaussian.
    power = np.where(spread < NARROW_SPREAD, 2, np.clip(-2 * slope - 0.5, 1e-6, 1 - 1e-6))
    tweedie = shape * _tweedie(below, power)
    normal = residuals**2 / (factor * spread**2)
    squares = np.where(residuals < 0, np.minimum(normal, tweedie), normal)
    return np.copysign(studentised(squares, kept, df), residuals)


def _one_if_dead(fit: Floats, design: Design) -> Floats:
    """The fit, safe to divide by."""
    return fit if design.n_cells == fit.size else np.where(design.live, fit, 1)


@cellwise
def _leverage(variance: Floats, weights: Floats) -> Floats:
    return np.minimum(variance * weights, 1 - 1e-9)


@cellwise
def _falls(counts: Floats, expected: Floats, variance: Floats, kept: Bools) -> Floats:
    """The fall in G² without each cell, with all other cells standing in as one Poisson count.

    That count is as large as the information they hold on the cell. Where the model is one
    margin, this is exact.
    """
    others = 1 / variance
    rest = np.where(kept, np.maximum(others - counts, 0), others)
    pooled = np.where(kept, 1, (counts + others) / (expected + others))
    rest_fitted = np.where(kept, others - expected, others * pooled)
    rest_fitted = np.maximum(rest_fitted, 1e-9 * others)
    falls = deviances(counts, expected * pooled) + deviances(rest, rest_fitted)
    return np.where(kept & (expected * variance > 1 - 1e-7), 0, falls)


def _log_stretch(counts: Floats, expected: Floats, inflation: Floats, leverage: Floats) -> float:
    """How much more the logarithms of well-filled cells vary than the variance law implies."""

    def sums(n: Floats, e: Floats, inflation: Floats, h: Floats) -> tuple[float, ...]:
        variance = np.log1p(inflation / e)
        squares = (np.log((n + 0.5) / e) + variance / 2) ** 2 / variance
        return np.minimum(squares, CAP).sum(), (1 - h).sum()

    squares, free = summed(sums, counts, expected, inflation, leverage)
    return float((squares + 2) / (free + 2))


def _poisson_lognormal(counts: Floats, centre: Floats, variance: Floats) -> Floats:
    """The squared score of a high count whose logarithmic mean is normal about `centre`.

    It is the cheapest way to share the excess between a raised mean and Poisson chance.
    """
    logs = np.log(counts)
    for _ in range(5):
        means = np.exp(logs)
        logs -= (means - counts + (logs - centre) / variance) / (means + 1 / variance)
    return deviances(counts, np.exp(logs)) + (logs - centre) ** 2 / variance


def _variance_law(counts: Floats, expected: Floats, leverage: Floats) -> tuple[float, float]:
    """a and b from a weighted regression of the squared residuals on e and e²."""
    squares, free = (counts - expected) ** 2 / expected, 1 - leverage
    a, b = max(squares.sum() / free.sum(), 1.0), 0.0

    def sums(squares: Floats, e: Floats, free: Floats) -> tuple[float, ...]:
        inflation = a + b * e
        relative = inflation / e
        # Cells far below their own noise are nearly always empty, and say little about it.
        weights = 1 / (inflation**2 * (2 + relative))
        # Capped, or cells that just escape a flag would widen the law and hide the others.
        ratios = weights * np.minimum(squares, CAP * inflation * (1 + relative))
        weights *= free
        return weights.sum(), weights @ e, (weights * e) @ e, ratios.sum(), ratios @ e

    for _ in range(8):
        moments = summed(sums, squares, expected, free)
        centre, second, level, cross = (moments[1:] / moments[0]).tolist()
        slope = (cross - centre * level) / (second - (1 - 1e-9) * centre**2)
        before, b = (a, b), min(max(slope, 0), max(level - 1, 0) / centre)
        a = max(level - b * centre, 1)
        if abs(a - before[0]) + abs(b - before[1]) * centre < SETTLED * level:
            break
    return a, b


def _tweedie(logs: Floats, power: Floats) -> Floats:
    """The deviance of exp(`logs`) times the mean: gamma at power 0, Poisson at 1, Gaussian at 2."""
    return 2 * (np.expm1(logs) - np.expm1(power * logs) / power) / (1 - power)


def _spread_law(
    residuals: Floats, fitted: Floats, kept: Bools, free: Floats, df: int
) -> tuple[Floats, float]:
    """The standard deviation of each logarithm, and the power of size, −1 to 0, in its square."""
    squares, sizes, free = residuals[kept] ** 2 + 1e-18, fitted[kept], free[kept]
    centre = free @ sizes / free.sum()
    sizes, slope = sizes - centre, 0.0

    def sums(squares: Floats, sizes: Floats) -> tuple[float, ...]:
        ratios = squares * np.exp(-slope * sizes)
        return ratios.sum(), ratios @ sizes, ratios @ sizes**2

    total, first, second = summed(sums, squares, sizes)
    for _ in range(6 if df >= LEAST_DF_FOR_TREND else 0):
        step = min(max(slope + first / (second + 1e-6 * total), -1), 0) - slope
        if abs(step) < SETTLED:
            break
        slope += step
        total, first, second = summed(sums, squares, sizes)
    ends, level = (sizes.min(), sizes.max()), np.sqrt(total / df)
    spread = cellwise(lambda logs: level * np.exp(slope / 2 * np.clip(logs - centre, *ends)))
    return spread(fitted), slope


@cellwise
def studentised(squares: Floats, kept: Bools, df: int) -> Floats:
    """Normal scores from squared ones whose scale was estimated on `df` degrees of freedom.

    A kept cell is first taken out of that estimate. Student's t becomes normal by Wallace's rule.
    """
    degrees = np.maximum(df - kept, 0.5)
    ratio = squares / np.where(kept, np.maximum(df - squares, 1e-9), df)
    return np.sqrt((degrees - 0.5) * np.log1p(ratio))
