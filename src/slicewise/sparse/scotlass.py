"""Sparse principal components of a covariance matrix: SCoTLASS with an automatic bound."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.data.loop import single_threaded_blas
from slicewise.errors import InputError
from slicewise.sparse.ascent import MAX_STEPS, Ascent, ascend, race, ranking
from slicewise.sparse.bound import choose_bound
from slicewise.sparse.covariance import (
    NOTHING_LEFT,
    Covariance,
    MatrixCovariance,
    leading,
    roughly_leading,
)

_EIGENVECTOR_STARTS, _VARIABLE_STARTS = 5, 20


@dataclass(frozen=True)
class Loadings:
    """Sparse components, in the order of their extraction.

    Attributes
    ----------
    components : array of shape (k, p)
        Unit vectors; the first of the largest loadings in each is positive.
    variances : array of shape (k,)
        Adjusted variances: what each component adds to those before it.
    bounds : array of shape (k,)
        The bound on each component's sum of absolute loadings.
    converged : array of shape (k,)
    total : float
        The trace of the covariance matrix.
    n_steps : int
        The most steps that a component took.
    """

    components: Floats
    variances: Floats
    bounds: Floats
    converged: Bools
    total: float
    n_steps: int


def sparse_loadings(
    covariance: Floats | Covariance,
    n_components: int,
    bound: str | float | Sequence[float] = "auto",
    *,
    n_rows: float,
    max_steps: int = MAX_STEPS,
) -> Loadings:
    """Maximise vᵀCv subject to ‖v‖₂ = 1 and ‖v‖₁ ≤ `bound`, one component after another.

    Each component's scores are regressed out before the next is sought (Mackey 2009). Fewer
    than `n_components` come back if no variance is left. `bound` is ``"auto"``, which needs the
    number of rows behind the covariance, a number from 1 up, or one number per component.
    """
    left = MatrixCovariance(covariance) if isinstance(covariance, np.ndarray) else covariance
    own_variances = left.diagonal
    varying = int(np.count_nonzero(own_variances))
    found = []
    with single_threaded_blas():
        for number, given in enumerate(check_bounds(bound, n_components), start=1):
            unexplained = left.diagonal > NOTHING_LEFT * own_variances
            if not unexplained.any():
                break
            if not unexplained.all():  # What rounding leaves of a large variance could lead.
                left = left.rescaled(unexplained.astype(float))
            ends, used = _component(left, given, n_rows, varying - number, max_steps)
            vector = ends.vectors[ranking(ends.variances)[0]]
            vector = vector * np.sign(vector[ranking(np.abs(vector))[0]]) + 0.0
            product = left.times(vector[None])[0]
            variance = float(vector @ product)
            found.append((vector, variance, used, ends.converged, ends.n_steps))
            left = left.less(product / np.sqrt(variance))
    if not found:
        raise InputError("No column varies, so there are no components.")
    components, variances, bounds, settled, steps = map(np.array, zip(*found, strict=True))
    return Loadings(
        components, variances, bounds, settled, float(own_variances.sum()), int(steps.max())
    )


def check_bounds(bound: Any, n_components: int) -> list[float | None]:
    """One bound per component, None standing for an automatic one."""
    if isinstance(bound, str) and bound == "auto":
        return [None] * n_components
    values = np.asarray(bound)
    if values.dtype.kind not in "fiu" or values.ndim > 1 or not (values >= 1).all():
        raise InputError(
            "bound must be 'auto' or a number from 1 (one column per component) up to the root "
            f"of the number of columns (ordinary components); got {bound!r}."
        )
    if values.ndim and len(values) != n_components:
        raise InputError(f"bound has {len(values)} values, but n_components is {n_components}.")
    return np.broadcast_to(values.astype(float), n_components).tolist()


def _component(
    covariance: Covariance, bound: float | None, n_rows: float, others: int, max_steps: int
) -> tuple[Ascent, float]:
    values, vectors = roughly_leading(covariance, _EIGENVECTOR_STARTS)
    if bound is None or bound >= np.abs(vectors[0]).sum():  # Then it is more than a start.
        values[:1], vectors[:1] = leading(covariance, 1)
    real = values > NOTHING_LEFT * values[0]
    values, vectors = values[real], vectors[real]
    widest = max(float(np.abs(vectors[0]).sum()), 1.0)
    if bound is not None and bound >= widest:
        return Ascent(vectors[:1] * (np.abs(vectors[0]) > 1e-14), values[:1], True, 1), bound
    starts = np.vstack([_strong_variables(covariance, values, vectors), vectors])
    if bound is None:
        chosen = choose_bound(covariance, starts, values[0], vectors[0], n_rows, others)
        starts, bound = chosen.vectors[:1], chosen.bound
    else:
        starts = race(covariance, starts, bound, heats=(5, 40)).vectors
    return ascend(covariance, starts, bound, 1e-12, max_steps), bound


def _strong_variables(covariance: Covariance, values: Floats, vectors: Floats) -> Floats:
    """The unit vectors of the variables that alone explain most of all the variables."""
    variances = covariance.diagonal
    varying = np.flatnonzero(variances > 0)
    strengths = covariance.squared_lengths(values, vectors)[varying] / variances[varying]
    chosen = varying[ranking(strengths)[:_VARIABLE_STARTS]]
    return (chosen[:, None] == np.arange(len(variances))).astype(float)
