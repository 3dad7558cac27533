"""A fitted link's coefficients and effects, with standard errors wherever they are valid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.reduce.intervals import Estimates
from slicewise.reduce.regression import sandwich
from slicewise.reduce.regression.effects import (
    Switch,
    average_effects,
    effect_derivatives,
    find_switches,
)
from slicewise.reduce.regression.recipe import Fitted
from slicewise.reduce.regression.refinement import IndexFit


@dataclass(frozen=True)
class Assessment:
    """Over the fit's columns. `switched` marks those whose effect is a change from 0 to 1."""

    coefficients: Estimates
    effects: Estimates
    linear: Estimates
    switched: Bools


def assess(fitted: Fitted, sources: Sequence[str], with_errors: bool) -> Assessment:
    """Unrefined directions get no errors here: theirs are the reducer's."""
    rows, found = fitted.rows.plain, fitted.found
    switches = find_switches(rows.block.x, sources)
    effects, of_averaging = average_effects(fitted, switches)
    of_coefficients = np.full(fitted.components.shape, np.nan)
    of_effects, of_linear = np.full((2, len(effects)), np.nan)
    if with_errors:
        of_linear = sandwich.least_squares_variances(rows)
    if with_errors and found and found.mean.count:
        of_coefficients[: found.mean.count], of_link = _variances(found.mean, found.guide, switches)
        of_effects = of_link + of_averaging
    if with_errors and found and found.spread:
        of_coefficients[-1:] = _variances(found.spread, found.spread, ())[0]

    def estimates(centres: Floats, variances: Floats) -> Estimates:
        return Estimates(centres, np.sqrt(variances), rows.design.degrees_of_freedom)

    return Assessment(
        estimates(fitted.components, of_coefficients),
        estimates(effects, of_effects),
        estimates(rows.whitening.matrix @ rows.slopes, of_linear),
        np.isin(np.arange(len(effects)), [switch.column for switch in switches]),
    )


def _variances(fit: IndexFit, guide: IndexFit, switches: Sequence[Switch]) -> tuple[Floats, Floats]:
    """Of the coefficients (K × d) and of the effects, in one pass."""
    derivatives = np.hstack(
        [sandwich.direction_derivatives(fit), effect_derivatives(fit, switches)]
    )
    parts = [(fit, derivatives)] if guide is fit else sandwich.guided(fit, guide, derivatives)
    variances = sandwich.parameter_variances(*parts).reshape(fit.count + 1, -1)
    return variances[:-1] + sandwich.length_variances(fit), variances[-1]
