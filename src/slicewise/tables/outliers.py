"""Find the cells that the model fitted to all the others cannot explain."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from slicewise.arrays import Bools, Floats
from slicewise.tables.design import Design
from slicewise.tables.goodness import excess_variation
from slicewise.tables.likelihood import maximum_likelihood
from slicewise.tables.noise import Amounts, Noise, Overdispersed, Poisson, Scored
from slicewise.tables.polish import median_polish, typical_size

NOISES = ("auto", "poisson", "overdispersed", "amounts")
# Whole numbers that vary this many times more than counts, in a table large enough to tell,
# are money or the like.
AMOUNTS_DISPERSION, AMOUNTS_LEAST_DF = 1000, 9
OVERDISPERSION_LEVEL = 0.05
LONG_LINE = 20


@dataclass(frozen=True)
class Screening:
    """The outlying cells, and the fit to the others.

    `crowded` says that more cells stand out than can be set aside.
    """

    noise: str
    fit: Scored
    outliers: Bools
    critical: float
    crowded: bool = False


def screen(counts: Floats, design: Design, noise: str, alpha: float, *, robust: bool) -> Screening:
    """Flag cells so that a clean table has any flag with a probability of about `alpha`.

    Without `robust`, each cell is judged once, against a fit to all the others.
    """
    critical = float(-ndtri(alpha / (2 * design.n_cells)))
    if noise == "amounts":
        return _screen_amounts(counts, design, critical, robust)

    logs = np.log(counts + 0.5)
    polished = median_polish(logs, design)
    roots = 2 * (np.sqrt(counts + 0.5) - np.exp(polished / 2))
    size = typical_size(roots, design)
    if noise == "auto" and size**2 > AMOUNTS_DISPERSION and design.df >= AMOUNTS_LEAST_DF:
        return _screen_amounts(counts, design, critical, robust)

    # A trace in each cell keeps a line alive when its only count is set aside.
    traced = counts + design.live * (1e-6 * min(counts.sum() / design.n_cells, 1))
    if noise == "poisson" or (noise == "auto" and (size < 3 or design.df < 100)):
        law = Poisson(traced, design, critical)
        found = _search("poisson", law, np.abs(roots) / 2.5, critical, robust)
        if noise == "poisson" or not _is_overdispersed(counts, design, found, robust):
            if not robust:
                return found
            exact = maximum_likelihood(counts, design, design.live & ~found.outliers)
            return replace(found, fit=replace(found.fit, expected=exact))
    ratios = np.abs(logs - polished) / (typical_size(logs - polished, design) + 1e-9)
    suspicion = np.minimum(np.abs(roots) / max(size, 1), ratios) / 3
    return _search("overdispersed", Overdispersed(traced, design), suspicion, critical, robust)


def _is_overdispersed(counts: Floats, design: Design, found: Screening, robust: bool) -> bool:
    kept = design.live & ~found.outliers if robust else design.live
    excess = excess_variation(counts[kept], found.fit.expected[kept], found.fit.leverage[kept])
    return design.df > 1 and (excess.pvalue < OVERDISPERSION_LEVEL or (robust and found.crowded))


def _screen_amounts(amounts: Floats, design: Design, critical: float, robust: bool) -> Screening:
    positive = design.on(design.live & (amounts > 0))
    logs = np.log(np.where(positive.live, amounts, 1))
    # Centred, so that rounding too is the same in any unit.
    centre = logs[positive.live].mean()
    logs -= centre
    residuals = logs - median_polish(logs, positive)
    suspicion = np.abs(residuals) / (3 * typical_size(residuals, positive) + 1e-9)
    found = _search("amounts", Amounts(logs, positive), suspicion, critical, robust)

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


def _search(name: str, noise: Noise, suspicion: Floats, critical: float, robust: bool) -> Screening:
    """Set aside the cells whose `suspicion` passes 1; then readmit and exclude until stable."""
    design = noise.design
    if not robust:
        fit = noise.score(design.live, None)
        return Screening(name, fit, (np.abs(fit.scores) > critical) & (design.df > 1), critical)
    most = design.df // 2
    excluded = _worst(design.live & (suspicion > 1), suspicion, most)
    last, seen = None, set()
    for _ in range(int(np.clip(1e7 / design.n_cells, 15, 100))):
        outliers, last = excluded, noise.score(design.live & ~excluded, last)
        seen.add(np.packbits(outliers).tobytes())
        sizes = np.abs(last.scores)
        standing_out = design.live & (sizes > critical)
        excluded = outliers & standing_out
        # In a small table, readmitted cells can change what the others look like.
        if design.n_cells > 1000 or np.array_equal(excluded, outliers):
            fresh = _leading(standing_out & ~outliers, sizes * (1 - 1e-3 * last.leverage), design)
            excluded = excluded | _worst(fresh, sizes, most - np.count_nonzero(excluded))
        if np.packbits(excluded).tobytes() in seen:
            break
    assert last is not None
    crowded = np.count_nonzero(outliers) == most and (standing_out & ~outliers).any()
    return Screening(name, last, outliers, critical, bool(crowded))


def _leading(candidates: Bools, sizes: Floats, design: Design) -> Bools:
    """Candidates with no stronger one in their lines, of which they may be a mere reflection."""
    if not candidates.any():
        return candidates
    sizes = np.where(candidates, sizes, 0) * (1 + np.linspace(0, 1e-9, sizes.size)).reshape(
        sizes.shape
    )
    for margin in design.margins:
        strongest = sizes.max(axis=design.across(margin), keepdims=True)
        is_long = design.total(design.live, margin) >= LONG_LINE
        candidates = candidates & (sizes >= np.where(is_long, 0.5, 1) * strongest)
    return candidates


def _worst(candidates: Bools, sizes: Floats, most: int) -> Bools:
    """At most `most` of the candidates, by size."""
    cells = np.flatnonzero(candidates)
    if len(cells) <= most:
        return candidates
    chosen = np.zeros(candidates.shape, bool)
    chosen.flat[cells[np.argsort(-sizes.ravel()[cells], kind="stable")[:most]]] = True
    return chosen
