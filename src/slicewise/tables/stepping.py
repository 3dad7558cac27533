"""Set cells aside and readmit them until the flags agree with the fit to the other cells."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from slicewise.arrays import Bools, Floats
from slicewise.tables.design import Design
from slicewise.tables.noise import Noise, Scored

LONG_LINE, VERY_LONG, SLIGHT_SHARE = 20, 500, 1e-4


@dataclass(frozen=True)
class Screening:
    """The outlying cells, and the fit to the others.

    `crowded` says that more cells stand out than can be set aside. `poisson_flags` counts the
    flags of a Poisson law that the other cells follow, but that these flags left in doubt.
    """

    noise: str
    fit: Scored
    outliers: Bools
    critical: float
    crowded: bool = False
    poisson_flags: int = 0


def suspects(sizes: Floats, limit: float, design: Design) -> Bools:
    """The cells to set aside at first: those past the `limit`, or as many as can be spared."""
    return _worst(design.live & (sizes > limit), sizes, design.df // 2)


def search(noise: Noise, excluded: Bools, critical: float, robust: bool) -> Screening:
    """Start without the `excluded` cells; then readmit and exclude until stable."""
    design = noise.design
    if not robust:
        fit = noise.score(design.live, None)
        flagged = (np.abs(fit.scores) > critical) & (design.df > 1)
        return Screening(noise.name, fit, flagged, critical)
    most, has_scale = design.df // 2, noise.name != "poisson"
    last, seen = None, set()
    for _ in range(int(np.clip(1e7 / design.n_cells, 15, 100))):
        outliers, last = excluded, noise.score(design.live & ~excluded, last)
        seen.add(np.packbits(outliers).tobytes())
        sizes = np.abs(last.scores)
        standing_out = design.live & (sizes > critical)
        excluded = outliers & standing_out
        if has_scale and (flags := np.count_nonzero(excluded)):
            # Among many outliers, those that just escape a flag would widen the scale and hide
            # the rest. They stay out of the fit, by Benjamini and Hochberg's threshold.
            excluded = outliers & (sizes > -ndtri(flags * ndtr(-critical)))
        # In a small table, readmitted cells can change what the others look like.
        if design.n_cells > 1000 or np.array_equal(excluded, outliers):
            fresh = _leading(standing_out & ~outliers, sizes, last.leverage, design)
            excluded = excluded | _worst(fresh, sizes, most - int(excluded.sum()))
        if np.packbits(excluded).tobytes() in seen:
            break
        if _is_slight(excluded ^ outliers | standing_out & ~outliers, design):
            outliers = excluded | standing_out
            break
    assert last is not None
    crowded = np.count_nonzero(outliers) == most > 0 and (standing_out & ~outliers).any()
    flagged = outliers & standing_out if has_scale else outliers
    return Screening(noise.name, last, flagged, critical, bool(crowded))


def _is_slight(changes: Bools, design: Design) -> bool:
    """Whether so few cells of such long lines would move that no other score could feel it.

    Among millions of cells some always lie near enough the threshold to cross it in each round.
    """
    return int(np.count_nonzero(changes)) < SLIGHT_SHARE * design.n_cells and all(
        design.total(design.live, margin)[design.total(changes, margin) > 0].min() >= VERY_LONG
        for margin in design.margins
    )


def _leading(candidates: Bools, sizes: Floats, leverage: Floats, design: Design) -> Bools:
    """Candidates with no stronger one in their lines, of which they may be a mere reflection."""
    if not candidates.any():
        return candidates
    cells, sizes = np.flatnonzero(candidates), np.where(candidates, sizes, 0)
    # Of equals, the cell of least leverage leads, and then the last.
    sizes.flat[cells] *= (1 - 1e-3 * leverage.flat[cells]) * (1 + 1e-9 * cells / sizes.size)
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
