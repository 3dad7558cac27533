"""Choose a law for the noise, and find the cells that the fit to the others cannot explain."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import betaln, gammaln, ndtri

from slicewise.arrays import Floats
from slicewise.tables.design import Design
from slicewise.tables.goodness import LEAST_EXPECTED, excess_variation
from slicewise.tables.likelihood import maximum_likelihood
from slicewise.tables.noise import (
    LEAST_DF_FOR_TREND,
    SMALL_DF,
    Amounts,
    Overdispersed,
    Poisson,
)
from slicewise.tables.polish import median_polish, sizes_by_level, typical_size
from slicewise.tables.stepping import Screening, search

NOISES = ("auto", "counts", "poisson", "overdispersed", "amounts")
# Whole numbers with this many times the variance of counts are money or the like.
AMOUNTS_DISPERSION = 1000
OVERDISPERSION_LEVEL = 0.05
# The log-odds that the wider law must win by where the test has not rejected Poisson counts.
DENSE_PRICE, SPARSE_PRICE = 2, 5


def screen(counts: Floats, design: Design, noise: str, alpha: float, *, robust: bool) -> Screening:
    """Flag cells so that a clean table has any flag with a probability of about `alpha`.

    Without `robust`, each cell is judged once, against a fit to all the others.
    """
    critical = float(-ndtri(alpha / (2 * design.n_cells)))
    if noise != "amounts":
        found = _screen_counts(counts, design, noise, critical, robust)
        if noise != "auto" or not _is_money(found, design):
            return found
    return _screen_amounts(counts, design, critical, robust)


def _is_money(found: Screening, design: Design) -> bool:
    """Whether the cell of an average unit varies far too much for the units to be counted."""
    if found.noise == "poisson" or design.df < LEAST_DF_FOR_TREND:
        return False
    e, spread = found.fit.expected[design.live], found.fit.spread[design.live]
    return bool(np.average(e * spread**2, weights=e) > AMOUNTS_DISPERSION)


def _screen_counts(
    counts: Floats, design: Design, noise: str, critical: float, robust: bool
) -> Screening:
    polished = median_polish(np.log(counts + 0.5), design)
    roots = 2 * (np.sqrt(counts + 0.5) - np.exp(polished / 2))
    size = typical_size(roots, design)
    # A trace in each cell keeps a line alive when its only count is set aside.
    traced = counts + design.live * (1e-6 * min(counts.sum() / design.n_cells, 1))

    def overdispersed() -> Screening:
        if design.df < SMALL_DF:
            logs = np.log(counts + 0.5) - polished
            ratios = np.abs(logs) / (typical_size(logs, design) + 1e-9)
            sizes = np.minimum(np.abs(roots) / max(size, 1), ratios)
        else:
            sizes = np.abs(roots) / np.maximum(sizes_by_level(roots, polished, design), 1)
        return search(Overdispersed(traced, design), sizes / 3, critical, robust)

    if noise == "overdispersed" or (noise != "poisson" and size >= 2 and design.df >= SMALL_DF):
        return overdispersed()
    law = Poisson(traced, design, critical)
    found = search(law, np.abs(roots) / 2.5, critical, robust)
    if noise != "poisson" and design.df > 1:
        found = _likelier(counts, design, found, overdispersed, robust)
    if found.noise == "poisson" and robust:
        untraced = maximum_likelihood(counts, design, design.live & ~found.outliers)
        return replace(found, fit=replace(found.fit, expected=untraced))
    return found


def _likelier(
    counts: Floats,
    design: Design,
    poisson: Screening,
    overdispersed: Callable[[], Screening],
    robust: bool,
) -> Screening:
    """Choose between Poisson counts with their outliers, and a wider law with its own."""
    kept, fit = design.live & ~(poisson.outliers & robust), poisson.fit
    excess = excess_variation(counts[kept], fit.expected[kept], fit.leverage[kept])
    is_rejected = excess.pvalue < OVERDISPERSION_LEVEL
    if poisson.crowded or not robust:
        return overdispersed() if is_rejected or poisson.crowded else poisson
    # In a small table the flags themselves can use up the excess, so the test is not enough.
    if not is_rejected and not (design.df < SMALL_DF and poisson.outliers.any()):
        return poisson
    is_sparse = counts.sum() < LEAST_EXPECTED * design.n_cells
    price = 0 if is_rejected else SPARSE_PRICE if is_sparse else DENSE_PRICE
    wider = overdispersed()
    gain = _surprise(counts, design, poisson) - _surprise(counts, design, wider)
    return wider if gain > price else poisson


def _surprise(counts: Floats, design: Design, found: Screening) -> float:
    """Minus the log-probability of the table, if any cell may be replaced by any count.

    The other cells are negative binomial, and the model's parameters are integrated out.
    """
    kept, flagged = design.live & ~found.outliers, counts[found.outliers]
    n, e = counts[kept], found.fit.expected[kept]
    extra = np.maximum(found.fit.spread[kept] ** 2 * e - 1, 1e-6)
    size = e / extra
    logs = gammaln(n + size) - gammaln(size) - gammaln(n + 1)
    logs += n * np.log(extra) - (n + size - found.fit.leverage[kept] / 2) * np.log1p(extra)
    places = betaln(len(n) + 1, len(flagged) + 1)
    values = np.log(np.maximum(flagged, found.fit.expected[found.outliers]) + 1) + 1
    return float(values.sum() - places - logs.sum())


def _screen_amounts(amounts: Floats, design: Design, critical: float, robust: bool) -> Screening:
    positive = design.on(design.live & (amounts > 0))
    logs = np.log(np.where(positive.live, amounts, 1))
    # Centred, so that rounding too is the same in any unit.
    centre = logs[positive.live].mean()
    logs -= centre
    residuals = logs - median_polish(logs, positive)
    suspicion = np.abs(residuals) / (3 * typical_size(residuals, positive) + 1e-9)
    found = search(Amounts(logs, positive), suspicion, critical, robust)

    # A zero is as far down as a Poisson law of the cell's spread would put it, unless zeros are
    # common among such cells, as they are where a flow may go unreported.
    zeros, zero_scores = design.live & ~positive.live, np.sqrt(2) / found.fit.spread
    telling = design.live & (zero_scores > critical)
    rare = np.count_nonzero(zeros & telling) <= max(np.count_nonzero(telling) / 20, 1)
    counted = zeros & (rare and positive.df > 1)
    fit = replace(
        found.fit,
        expected=found.fit.expected * np.exp(centre) * design.live,
        scores=np.where(zeros, np.where(counted, -zero_scores, np.nan), found.fit.scores),
    )
    return replace(found, fit=fit, outliers=found.outliers | (counted & telling))
