"""A fitted link's coefficients and effects, with standard errors wherever they are valid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from slicewise.arrays import Bools, Floats
from slicewise.reduce.intervals import Estimates
from slicewise.reduce.regression import sandwich
from slicewise.reduce.regression.effects import (
    SLOPE,
    SWITCH,
    Contrast,
    average_effects,
    effect_derivatives,
    find_contrasts,
)
from slicewise.reduce.regression.recipe import Fitted
from slicewise.reduce.regression.refinement import IndexFit

_LEAST_CONTINUOUS = 0.15


@dataclass(frozen=True)
class Assessment:
    """Over the fit's columns. `kinds` says how each one's effect is defined."""

    coefficients: Estimates
    effects: Estimates
    linear: Estimates
    kinds: list[str]


def assess(
    fitted: Fitted, sources: Sequence[str], rare: Bools, refits: Sequence[Fitted], with_errors: bool
) -> Assessment:
    """Unrefined directions get no errors here: theirs are the reducer's."""
    rows, found = fitted.rows.plain, fitted.found
    contrasts = find_contrasts(rows, sources)
    effects, of_averaging = average_effects(fitted, contrasts)
    of_coefficients = np.full(fitted.components.shape, np.nan)
    of_effects, of_linear = np.full((2, len(effects)), np.nan)
    if with_errors:
        of_linear = sandwich.least_squares_variances(rows)
    if with_errors and found and found.mean.count:
        of_coefficients[: found.mean.count], of_link = _variances(
            found.mean, found.guide, contrasts
        )
        of_effects = _with_instability(of_link + of_averaging, refits, contrasts)
        if found.mean.count > 1 and not found.mean.n_tilts:
            of_coefficients[:] = np.nan  # Any axes span all the columns.
    if with_errors and found and found.spread:
        of_coefficients[-1:] = _variances(found.spread, found.spread, ())[0]
    if not len(fitted.link.slopes):
        effects[:] = np.nan
    for variances in (of_coefficients, of_effects, of_linear):
        variances[..., rare] = np.nan
    kinds = {contrast.column: contrast.kind for contrast in contrasts}
    of_coefficients[_is_discrete(fitted, [j for j in kinds if kinds[j] == SWITCH])] = np.nan

    def estimates(centres: Floats, variances: Floats) -> Estimates:
        return Estimates(centres, np.sqrt(variances), rows.design.degrees_of_freedom)

    return Assessment(
        estimates(fitted.components, of_coefficients),
        estimates(effects, of_effects),
        estimates(rows.coefficients, of_linear),
        [kinds.get(j, SLOPE) for j in range(len(effects))],
    )


def _with_instability(
    variances: Floats, refits: Sequence[Fitted], contrasts: Sequence[Contrast]
) -> Floats:
    """The variances, plus any variance among the refits beyond what they lead one to expect.

    The linearised model takes the search's outcome as given; the refits repeat the search.
    """
    if not refits:
        return variances
    freedom = len(refits) - 1
    among = np.var([average_effects(fit, contrasts)[0] for fit in refits], axis=0)
    # By the jackknife, a smooth estimate's `among` is its variance times χ²/freedom².
    return variances + np.maximum(among - variances * special.chdtri(freedom, 0.05) / freedom**2, 0)


def _is_discrete(fitted: Fitted, binary: list[int]) -> np.ndarray:
    """Whether 0/1 columns make up nearly all of each index.

    The link between its few values is then unknown, and with it the other columns' coefficients.
    """
    rest = fitted.components.copy()
    rest[:, binary] = 0
    return np.sum(rest @ fitted.rows.whitening.covariance * rest, axis=1) < _LEAST_CONTINUOUS


def _variances(
    fit: IndexFit, guide: IndexFit, contrasts: Sequence[Contrast]
) -> tuple[Floats, Floats]:
    """Of the coefficients (K × d) and of the effects, in one pass."""
    derivatives = np.hstack(
        [sandwich.direction_derivatives(fit), effect_derivatives(fit, contrasts)]
    )
    parts = [(fit, derivatives)] if guide is fit else sandwich.guided(fit, guide, derivatives)
    variances = sandwich.parameter_variances(*parts).reshape(fit.count + 1, -1)
    return variances[:-1] + sandwich.length_variances(fit), variances[-1]
