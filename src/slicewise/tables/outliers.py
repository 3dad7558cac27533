"""Choose a law for the noise, and find the cells that the fit to the others cannot explain."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from slicewise.arrays import Bools, Floats
from slicewise.tables.cellwise import cellwise
from slicewise.tables.design import Design
from slicewise.tables.dispersion import chance_under_heavy_tail, chance_under_overdispersion
from slicewise.tables.goodness import excess_variation
from slicewise.tables.likelihood import maximum_likelihood
from slicewise.tables.noise import (
    LEAST_DF_FOR_TREND,
    SMALL_DF,
    Amounts,
    Overdispersed,
    Poisson,
    studentised,
)
from slicewise.tables.polish import median_polish, sizes_by_level, typical_size
from slicewise.tables.stepping import Screening, search, suspects
from slicewise.tables.tails import thresholds

NOISES = ("auto", "counts", "poisson", "overdispersed", "amounts")
# Whole numbers with this many times the variance of counts are money or the like.
AMOUNTS_DISPERSION = 1000
OVERDISPERSION_LEVEL = 0.05
# Poisson noise hides a heavy tail in all but the largest counts, so a large table's scores
# understate it. Set by simulation, as the prior on that tail is.
COUNTS_CAUTION = 4


def screen(counts: Floats, design: Design, noise: str, alpha: float, *, robust: bool) -> Screening:
    """Flag cells so that a clean table has any flag with a probability of at most about `alpha`.

    Without `robust`, each cell is judged once, against a fit to all the others.
    """
    critical = float(-ndtri(alpha / (2 * design.n_cells)))
    if noise != "amounts":
        found = _screen_counts(counts, design, noise, alpha, critical, robust)
    if noise == "amounts" or (noise == "auto" and _is_money(found, design)):
        found = _screen_amounts(counts, design, critical, robust)
    if found.noise != "poisson":
        found = _allow_for_tails(found, counts, design, alpha)
    if found.noise == "overdispersed" and not found.outliers.any():
        found = _readmit(found, counts, design)
    return found


def _allow_for_tails(found: Screening, counts: Floats, design: Design, alpha: float) -> Screening:
    """Withdraw the flags that a heavy tail explains."""
    scores = found.fit.scores
    judged = scores[design.live & (counts > 0)]  # Zeros pile up at a floor, and show no tail.
    df = len(judged) - design.rank
    caution = COUNTS_CAUTION if found.noise == "overdispersed" and df >= SMALL_DF else 0
    low, high = thresholds(judged, df, found.critical, alpha, caution)
    critical = min(low, high)
    if low != high:
        # The heavier tail is drawn in, so that one threshold serves both.
        bend = found.critical / 2
        start, shrink = np.copysign(bend, high - low), (critical - bend) / (max(low, high) - bend)
        scores = np.where(scores / start > 1, start + (scores - start) * shrink, scores)
    outliers = found.outliers & (np.abs(scores) > critical)
    crowded = found.crowded and np.array_equal(outliers, found.outliers)
    fit = replace(found.fit, scores=scores)
    return replace(found, fit=fit, outliers=outliers, critical=critical, crowded=crowded)


def _readmit(found: Screening, counts: Floats, design: Design) -> Screening:
    """With nothing flagged, the fit describes every cell. The verdict on each stands."""
    if found.fit.leverage[design.live].all():
        return found
    fit = Overdispersed(_traced(counts, design), design).score(design.live, None)
    scores = np.where(np.abs(fit.scores) < found.critical, fit.scores, found.fit.scores)
    return replace(found, fit=replace(fit, scores=scores))


def _traced(counts: Floats, design: Design) -> Floats:
    """A trace in each cell keeps a line alive when its only count is set aside."""
    return counts + design.live * (1e-6 * min(counts.sum() / design.n_cells, 1))


def _is_money(found: Screening, design: Design) -> bool:
    """Whether the cell of an average unit varies far too much for the units to be counted."""
    if found.noise == "poisson" or design.df < LEAST_DF_FOR_TREND:
        return False
    e, spread = found.fit.expected[design.live], found.fit.spread[design.live]
    return bool(np.average(e * spread**2, weights=e) > AMOUNTS_DISPERSION)


def _screen_counts(
    counts: Floats, design: Design, noise: str, alpha: float, critical: float, robust: bool
) -> Screening:
    polished = median_polish(np.log(counts + 0.5), design)
    size = typical_size(_root_distances(counts, polished), design)
    traced = _traced(counts, design)

    def overdispersed(known: Bools | bool = False) -> Screening:
        sizes = _root_distances(counts, polished)
        if design.df < SMALL_DF:
            logs = np.log(counts + 0.5) - polished
            ratios = np.abs(logs) / (typical_size(logs, design) + 1e-9)
            sizes = np.minimum(sizes / max(size, 1), ratios) + 3 * known
        else:
            sizes /= np.maximum(sizes_by_level(sizes, polished, design), 1)
        start = suspects(sizes, 3, design)
        return search(Overdispersed(traced, design), start, critical, robust)

    if noise == "overdispersed" or (noise != "poisson" and size >= 2 and design.df >= SMALL_DF):
        return overdispersed()
    start = suspects(_root_distances(counts, polished), 2.5, design)
    found = search(Poisson(traced, design, critical), start, critical, robust)
    unflagged = maximum_likelihood(counts, design, design.live & ~found.outliers)
    if noise != "poisson" and design.df > 1:
        if found.crowded:
            return overdispersed()
        flagged, fit = found.outliers, found.fit
        kept = design.live & ~(flagged & robust)
        excess = excess_variation(counts[kept], fit.expected[kept], fit.leverage[kept])
        rest_is_poisson = excess.pvalue >= OVERDISPERSION_LEVEL
        if flagged.any():
            cells = counts[flagged], unflagged[flagged], fit.scores[flagged]
            if chance_under_overdispersion(counts, design, found, unflagged) > alpha or (
                rest_is_poisson and chance_under_heavy_tail(*cells, design.n_cells, excess) > alpha
            ):
                return replace(overdispersed(), poisson_flags=int(rest_is_poisson * flagged.sum()))
        if not rest_is_poisson:
            return overdispersed(flagged)
    return replace(found, fit=replace(found.fit, expected=unflagged)) if robust else found


@cellwise
def _root_distances(counts: Floats, logs: Floats) -> Floats:
    """Sizes of residuals in square roots, on which Poisson counts have a variance near 1."""
    return 2 * np.abs(np.sqrt(counts + 0.5) - np.exp(logs / 2))


def _screen_amounts(amounts: Floats, design: Design, critical: float, robust: bool) -> Screening:
    positive = design.on(design.live & (amounts > 0))
    logs = np.log(np.where(positive.live, amounts, 1))
    # Centred, so that rounding too is the same in any unit.
    centre = logs[positive.live].mean()
    logs -= centre
    sizes = np.abs(logs - median_polish(logs, positive))
    start = suspects(sizes, 3 * typical_size(sizes, positive) + 1e-9, positive)
    found = search(Amounts(logs, positive), start, critical, robust)
    if positive is not design:
        found = _judge_zeros(found, design, positive)
    expected = found.fit.expected * np.exp(centre) * design.live
    return replace(found, fit=replace(found.fit, expected=expected))


def _judge_zeros(found: Screening, design: Design, positive: Design) -> Screening:
    """A zero amount is as far down as a Poisson law of the cell's spread would put it.

    It is not judged if zeros are common among such cells, as where a flow may go unreported.
    """
    zeros, variance = design.live & ~positive.live, found.fit.spread**2
    df = max(positive.df - int(found.outliers.sum()), 1)
    if df < SMALL_DF:
        # A small table cannot show that its small cells are not sums of a few items.
        sizes = found.fit.expected
        variance = np.maximum(variance, (variance * sizes)[positive.live].mean() / sizes)
    zero_scores = studentised(2 / variance, np.zeros_like(zeros), df)
    telling = design.live & (zero_scores > found.critical)
    rare = np.count_nonzero(zeros & telling) <= max(np.count_nonzero(telling) / 20, 1)
    counted = zeros & (rare and positive.df > 1)
    scores = np.where(zeros, np.where(counted, -zero_scores, np.nan), found.fit.scores)
    fit = replace(found.fit, scores=scores)
    return replace(found, fit=fit, outliers=found.outliers | (counted & telling))
