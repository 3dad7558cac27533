"""Standard errors after refinement, from the model linearised around its fit."""

from functools import reduce
from operator import add

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import Rows


def parameter_variances(*parts: tuple[IndexFit, Floats]) -> Floats:
    """The variances of figures with these derivatives (P × figures) in fits to the same rows."""

    def terms(run: slice, fit: IndexFit, derivatives: Floats) -> Floats:
        pull, residuals = fit.influence(run)
        return pull @ derivatives * residuals[:, None]

    sampling = parts[0][0].rows.variances(lambda run: reduce(add, (terms(run, *p) for p in parts)))
    return sampling + sum(fit.smoothing_variances(derivatives) for fit, derivatives in parts)


def direction_derivatives(fit: IndexFit) -> Floats:
    """How the directions' coefficients, one direction after another, follow the parameters."""
    return _through_tilts(fit, np.kron(np.eye(fit.count), fit.rows.to_directions(fit.others)))


def guided(fit: IndexFit, guide: IndexFit, derivatives: Floats) -> list[tuple[IndexFit, Floats]]:
    """Share out derivatives in `fit`'s parameters, where `guide` set the directions."""
    tilts = slice(len(fit.inverse) - fit.n_tilts, None)
    # The derivative in the tilts when the link is refitted as they move.
    total = np.linalg.solve(fit.inverse[tilts, tilts], fit.inverse[tilts] @ derivatives)
    return [(fit, derivatives - _through_tilts(fit, total)), (guide, _through_tilts(guide, total))]


def length_variances(fit: IndexFit) -> Floats:
    """What scaling each index to a sample variance of 1 adds to its coefficients' variances."""
    rows = fit.rows
    of_length = rows.variances(lambda run: ((rows.tame[run] @ fit.vectors) ** 2 - 1) / 2)
    return of_length[:, None] * (fit.directions / rows.total) ** 2


def least_squares_variances(rows: Rows) -> Floats:
    """Of the linear coefficients in the columns' units, from left-out residuals (HC3)."""

    def terms(run: slice) -> Floats:
        z = rows.z[run]
        leverage = (1 + np.einsum("ij,ij->i", z, z)) / rows.total
        residuals = rows.left_out(run, rows.linear_residuals[run], leverage)
        return z @ rows.whitening.matrix.T * (residuals / rows.total)[:, None]

    return rows.variances(terms)


def _through_tilts(fit: IndexFit, derivatives: Floats) -> Floats:
    return np.vstack(
        [np.zeros((len(fit.inverse) - fit.n_tilts, derivatives.shape[1])), derivatives]
    )
