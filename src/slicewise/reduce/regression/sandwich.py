"""Standard errors after refinement, from the model linearised around its fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.design import CLUSTER
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import Rows
from slicewise.reduce.sliced import with_ones
from slicewise.summaries.keyed import KeyedSums

# Among more clusters than this, leaving out a whole one differs little from leaving out a row.
_FEW_CLUSTERS = 1_000


@dataclass(frozen=True)
class _Linearised:
    """A least-squares fit, and the `derivatives` (P × figures) of some figures in its parameters.

    `inverse` takes a row of the `jacobian` at z, times its residual, to its pull on the parameters.
    """

    rows: Rows
    jacobian: Callable[[Floats], Floats]
    inverse: Floats
    residuals: Floats
    residual_shares: Floats
    derivatives: Floats

    def terms(self, run: slice) -> Floats:
        """Each row's pull on the figures, by the error of a fit without it or its cluster."""
        rows, jacobian = self.rows, self.jacobian(self.rows.z[run])
        # The inflation of stretches of time allows for their leverage already.
        if 0 < rows.design.n_clusters <= _FEW_CLUSTERS and not rows.design.serial:
            pulls = self._cluster_pulls[rows.block.labels[CLUSTER][run]]
            drawn = np.einsum("ij,ij->i", jacobian, pulls)
            errors = self.residuals[run] + drawn / self.residual_shares[run]
        else:
            errors = self.residuals[run] / self.residual_shares[run]
        return jacobian @ (self.inverse @ self.derivatives) * errors[:, None]

    @cached_property
    def _cluster_pulls(self) -> Floats:
        rows, clusters = self.rows, self.rows.block.labels[CLUSTER]
        pulls = rows.weights * self.residuals
        sums = rows.summarise(
            lambda run: KeyedSums.of(clusters[run], self.jacobian(rows.z[run]), pulls[run])
        )
        return sums.dense(clusters.max() + 1) @ self.inverse


def parameter_variances(*parts: tuple[IndexFit, Floats]) -> Floats:
    """The variances of figures with these derivatives (P × figures) in fits to the same rows."""
    models = [
        _Linearised(fit.rows, fit.jacobian, fit.inverse, fit.residuals, fit.residual_shares, own)
        for fit, own in parts
    ]
    sampling = models[0].rows.variances(lambda run: np.sum([m.terms(run) for m in models], axis=0))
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
    """Of the linear coefficients in the columns' units (HC3, or its like for clusters)."""
    matrix = rows.whitening.matrix
    leverage = (1 + np.einsum("ij,ij->i", rows.z, rows.z)) / rows.total
    inverse = np.eye(matrix.shape[1] + 1) / rows.total
    derivatives = np.vstack([np.zeros(len(matrix)), matrix.T])
    shares = rows.residual_shares(leverage)
    model = _Linearised(rows, with_ones, inverse, rows.linear_residuals, shares, derivatives)
    return rows.variances(model.terms)


def _through_tilts(fit: IndexFit, derivatives: Floats) -> Floats:
    return np.vstack(
        [np.zeros((len(fit.inverse) - fit.n_tilts, derivatives.shape[1])), derivatives]
    )
