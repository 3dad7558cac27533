"""Do the sparse models find what was planted, and are their held-out figures honest?"""

from functools import partial

import numpy as np
from scipy import signal

from benchmarks.calibration import LAWS, Study, draw
from benchmarks.speed.sparse import BOUND, factor_table, peer_components
from slicewise import SparseComponents, SparseRegression
from slicewise.datasets.factors import Planted, normal_factors, spending_factors

_COEF = np.array([1, -1, 0.5, -0.5, *[0] * 16])
_FULL = partial(spending_factors, filled=1)


def studies():
    yield from _recovery_studies()
    yield from _robust_studies()
    yield from _regression_studies()
    bands = {"adjusted variance over SparsePCA's": (1, np.inf)}
    yield Study("like sparsity, 5,000 × 500", _beside_sparse_pca, 3, bands)


def _recovery_studies():
    for shape, angle in (((200, 20), 3.7), ((2_000, 20), 0.5), ((100, 100), 6.1)):
        bands = {"angle": (0, angle), "true columns of 8": (7.9, 8), "false columns": (0, 2)}
        trial = partial(_recovery, "gaussian", *shape)
        yield Study("recovery, {:,} × {}".format(*shape), trial, 40, bands)
    for law in LAWS[1:]:
        bands = {"true columns of 8": (7.9, 8), "false columns": (0, 2)}
        yield Study(f"recovery, 500 × 20, {law}", partial(_recovery, law, 500, 20), 40, bands)
    bands = {"true columns missed": (0, 0.1), "false columns": (0, 2)}
    yield Study("recovery, broad factors, 3,000 × 300", _broad_recovery, 40, bands)


def _broad_recovery(rng):
    sizes, x = rng.integers(10, 41, 2), rng.standard_normal((3_000, 300))
    factors = rng.standard_normal((3_000, 2)) * [1.5, 0.8]
    x[:, : sizes.sum()] += np.repeat(factors, sizes, axis=1)
    true, false = np.split(SparseComponents(2).fit(x).components_.any(axis=0), [sizes.sum()])
    return {"true columns missed": (~true).sum(), "false columns": false.sum()}


def _recovery(law, n_rows, n_columns, rng):
    loadings = normal_factors(rng, 1, n_columns).loadings
    x = (draw(law, rng, (n_rows, 2)) * [3, 2]) @ loadings + draw(law, rng, (n_rows, n_columns))
    planted = Planted(x, loadings, np.zeros(n_rows, dtype=bool))
    found, ordinary = (SparseComponents(2, t).fit(x).components_ for t in ("auto", n_columns))
    used = found.any(axis=0)
    return {
        "angle": planted.angle(found),
        "angle of ordinary components": planted.angle(ordinary),
        "true columns of 8": used[:8].sum(),
        "false columns": used[8:].sum(),
    }


def _robust_studies():
    held = {
        "normal, clean": (normal_factors, 5.7),
        "normal, 10% at 20": (partial(normal_factors, outlying=0.1), 5.6),
        "normal, 20% at 20": (partial(normal_factors, outlying=0.2), 5.5),
        "normal, 10% at 8": (partial(normal_factors, outlying=0.1, distance=8), 6.3),
        "mostly zero, clean": (spending_factors, 2.5),
        "mostly zero, 5% of size 50": (partial(spending_factors, outlying=0.05), 2.5),
        "mostly zero, 10% of size 50": (partial(spending_factors, outlying=0.1), 2.5),
        "mostly zero, 15% of size 50": (partial(spending_factors, outlying=0.15), 5),
        "mostly zero, 5% of size 10": (partial(spending_factors, outlying=0.05, size=10), 5),
        "skewed, clean": (_FULL, 2.9),
        "skewed, 10% of size 50": (partial(_FULL, outlying=0.1), 2.9),
    }
    for name, (design, angle) in held.items():
        yield Study(f"robust, {name}", partial(_robust, design), 30, {"robust angle": (0, angle)})
    limits = {
        "mostly zero, 10% of size 20": partial(spending_factors, outlying=0.1, size=20),
        "mostly zero, 25% of size 50": partial(spending_factors, outlying=0.25),
        "normal, 10% in a tight cluster at 6": _tight_cluster,
    }
    for name, design in limits.items():
        yield Study(f"limit, {name}", partial(_robust, design), 30)
    lines = dict.fromkeys(["beyond the score line", "beyond the orthogonal line"], (0.015, 0.04))
    for law in LAWS:
        bands = lines if law == "gaussian" else {}
        yield Study(f"map, clean rows, {law}", partial(_clean_map, law), 30, bands)


def _robust(design, rng):
    planted = design(rng)
    classical = SparseComponents(2, 2, standardize=False).fit(planted.x)
    robust = SparseComponents(2, 2, robust=True, standardize=False).fit(planted.x)
    default = SparseComponents(2, robust=True).fit(planted.x)
    return {
        "classical angle": planted.angle(classical.components_),
        "robust angle": planted.angle(robust.components_),
        "robust angle, default options": planted.angle(default.components_),
        "clean rows dropped": robust.outlier_map_["dropped"][~planted.outlying].mean(),
    }


def _tight_cluster(rng):
    planted = normal_factors(rng, outlying=0.1, distance=0)
    planted.x[planted.outlying] *= 0.1
    planted.x[planted.outlying, 8:12] += 3
    return planted


def _clean_map(law, rng):
    loadings = normal_factors(rng, 1).loadings
    x = (draw(law, rng, (1_000, 2)) * [3, 2]) @ loadings + draw(law, rng, (1_000, 20))
    model = SparseComponents(2, 2, robust=True).fit(x)
    points = model.outlier_map_
    true_distances = np.hypot(*(x @ loadings.T / np.sqrt([10, 5])).T)
    return {
        "size rule used": model.rule_ == "size",
        "dropped": points["dropped"].mean(),
        "beyond the score line": np.mean(points["score_distance"] > model.score_cutoff_),
        "the same with the true covariance": np.mean(true_distances > model.score_cutoff_),
        "beyond the orthogonal line": np.mean(
            points["orthogonal_distance"] > model.orthogonal_cutoff_
        ),
    }


def _regression_studies():
    bands = {
        "held-out R² less R² on new rows": (-0.02, 0.02),
        # One standard error from ten folds should cover with probability 0.66.
        "one standard error covers": (0.56, 0.76),
    }
    designs = {law: partial(_independent, law) for law in LAWS}
    for name, design in (designs | {"clustered": _clustered, "time series": _serial}).items():
        yield Study(f"lasso, {name}", partial(_held_out, design, 500), 400, bands)
        yield Study(f"lasso, no signal, {name}", partial(_null, design), 150, {"selects": (0, 0.1)})
    # For a mean square, 500 rows with autocorrelation 0.8 are worth 110 independent ones.
    short = partial(_held_out, designs["gaussian"], 110)
    yield Study("lasso, gaussian, 110 rows", short, 400, bands)
    yield Study("lasso, time series, 4,000 rows", partial(_held_out, _serial, 4_000), 400, bands)


def _independent(law, rng, n_rows):
    return draw(law, rng, (n_rows, 21)), {}


def _clustered(rng, n_rows):
    """Half of each column's variance is shared within groups of five rows."""
    groups = np.arange(n_rows) // 5
    shared = rng.standard_normal((n_rows // 5, 21))[groups]
    return (shared + rng.standard_normal(shared.shape)) / np.sqrt(2), {"groups": groups}


def _serial(rng, n_rows):
    """Each column has autocorrelation 0.8."""
    values = signal.lfilter([0.6], [1, -0.8], rng.standard_normal((n_rows + 50, 21)), axis=0)
    return values[50:], {"time": np.arange(n_rows)}


def _held_out(design, n_rows, rng):
    values, labels = design(rng, n_rows)
    x = values[:, 1:]
    model = SparseRegression().fit(x, x @ _COEF + values[:, 0], **labels)
    # Columns and noise are uncorrelated with variance 1, so the error on new rows is known.
    error = 1 + np.sum((model.coef_ - _COEF) ** 2) + model.intercept_**2
    found = model.validation_
    (at,) = np.flatnonzero(found.penalties == model.penalty_)
    return {
        "held-out R² less R² on new rows": model.held_out_r2_ - 1 + error / (1 + _COEF @ _COEF),
        "one standard error covers": abs(found.errors[at] - error) <= found.standard_errors[at],
        "true columns of 4": np.count_nonzero(model.coef_[:4]),
        "false columns of 16": np.count_nonzero(model.coef_[4:]),
    }


def _null(design, rng):
    values, labels = design(rng, 500)
    return {"selects": SparseRegression().fit(values[:, 1:], values[:, 0], **labels).coef_.any()}


def _beside_sparse_pca(rng):
    x = factor_table(5_000, 500, rng)
    ours, theirs = SparseComponents(5, BOUND).fit(x), peer_components(x).components_
    adjusted = np.linalg.cholesky(np.cov(theirs @ x.T, bias=True)).diagonal() ** 2
    return {
        "adjusted variance over SparsePCA's": ours.explained_variance_.sum() / adjusted.sum(),
        "non-zero loadings": np.count_nonzero(ours.components_),
        "SparsePCA's non-zero loadings": np.count_nonzero(theirs),
    }
