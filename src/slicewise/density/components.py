"""Principal components of curves, from their coefficients in a basis that is not orthonormal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import splu

from slicewise.arrays import Floats, Ints
from slicewise.errors import InputError, check_choice
from slicewise.sparse.covariance import covariance_of
from slicewise.sparse.rows import Centred
from slicewise.sparse.scotlass import check_bounds, sparse_loadings

# Below this share of the total, a variance is rounding error.
_NOTHING_LEFT = 1e-13


@dataclass(frozen=True)
class Sparsity:
    """SCoTLASS's `bound` on the coefficients, and the number of curves behind their covariance."""

    bound: Any
    n_curves: float


@dataclass(frozen=True)
class Components:
    """Weight functions as rows of `coefficients`, with the `variances` of their scores.

    The rows of `orthonormal` span the same spaces, one after another. `shares` are the parts of
    the total variance that projections on them explain.
    """

    coefficients: Floats
    variances: Floats
    orthonormal: Floats
    shares: Floats


def check_variants(robust: Any, is_sparse: Any, bound: Any) -> None:
    check_choice("robust", robust, (True, False))
    check_choice("sparse", is_sparse, (True, False))
    if check_bounds(bound, 1) != [None] and not is_sparse:
        raise InputError("bound applies only to a sparse fit.")


def principal_functions(
    root: Floats, gram: Any, count: int, *, penalty: Any = None, sparsity: Sparsity | None = None
) -> Components:
    """Maximise b'WSWb subject to b'(W + `penalty`)b = 1, where S = `root`'`root` and W = `gram`.

    Fewer than `count` components come back if no variance is left. The coefficient of largest
    size in each is positive.
    """
    moments = root @ gram
    total = float(np.vdot(moments, root))
    metric = gram if penalty is None else gram + penalty
    if sparsity is None:
        found = _leading(moments, metric, count, _NOTHING_LEFT * total)
    else:
        found = _sparse(moments, gram, metric, count, sparsity, _NOTHING_LEFT * total)
    # Rounding must not decide between the equal coefficients of a symmetric function.
    sizes = np.abs(found)
    first = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    found = found * np.sign(found[np.arange(len(found)), first])[:, None] + 0.0
    orthonormal = solve_triangular(np.linalg.cholesky(found @ gram @ found.T), found, lower=True)
    variances, parts = (((moments @ rows.T) ** 2).sum(axis=0) for rows in (found, orthonormal))
    return Components(found, variances, orthonormal, parts / (total or 1.0))


def _leading(moments: Floats, metric: Any, count: int, floor: float) -> Floats:
    """Solve in the space of the rows, which are few where the coefficients are many."""
    if sparse.issparse(metric):
        solved = splu(sparse.csc_array(metric)).solve(moments.T)
    else:
        solved = np.linalg.solve(metric, moments.T)
    values, vectors = np.linalg.eigh(moments @ solved)
    kept = np.flatnonzero(values > floor)[::-1][:count]
    return (solved @ vectors[:, kept] / np.sqrt(values[kept])).T


def _sparse(
    moments: Floats, gram: Any, metric: Any, count: int, sparsity: Sparsity, floor: float
) -> Floats:
    """SCoTLASS picks each component's splines, and the best function of those is the component."""
    # Splines overlap only their neighbours, so W is close to the diagonal of its row sums.
    scales = np.sqrt(gram.sum(axis=1))
    found = np.zeros((0, len(scales)))
    while len(found) < count and ((moments / scales) ** 2).sum() > floor:
        used = _support(moments / scales, sparsity)
        best = _leading(moments[:, used], metric[used][:, used], 1, floor)
        if len(best) == 0:
            break
        found = np.vstack([found, np.zeros(len(scales))])
        found[-1, used] = best[0]
        scores = moments @ found[-1]
        moments = moments - np.outer(scores, scores @ moments) / (scores @ scores)
    return found


def _support(root: Floats, sparsity: Sparsity) -> Ints:
    origin, shares = np.zeros(root.shape[1]), np.full(len(root), 1 / len(root))
    covariance = covariance_of(Centred(root, origin, origin, shares))
    loadings = sparse_loadings(covariance, 1, sparsity.bound, n_rows=sparsity.n_curves)
    return np.flatnonzero(loadings.components[0])
