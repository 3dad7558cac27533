"""Penalised regression and sparse components, beside scikit-learn and R's pcaPP."""

import shutil
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, sparse
from sklearn.decomposition import SparsePCA
from sklearn.linear_model import ElasticNetCV, Lasso, LassoCV, RidgeCV
from sklearn.model_selection import KFold, PredefinedSplit

import slicewise
from benchmarks.speed import Process, Race, command, script
from slicewise import SparseComponents, SparseRegression
from slicewise.datasets.factors import normal_factors, spending_factors

# The bound that 20 equal loadings need, which is as many as each planted factor has.
BOUND = 20**0.5
_LASSO_SCRIPT = """
import pandas as pd
from sklearn.linear_model import LassoCV
x = pd.{reader}({path!r})
y = x.pop("y")
print(LassoCV(cv=10, eps=1e-4).fit((x - x.mean()) / x.std(), y).coef_)
"""
_COMPONENTS_SCRIPT = """
import pandas as pd
from sklearn.decomposition import SparsePCA
x = pd.read_csv({path!r})
print(SparsePCA(5, alpha={alpha}, method="cd").fit((x - x.mean()) / x.std()).components_)
"""
_GRID_SCRIPT = """
x <- matrix(readBin("{path}", "double", {rows} * {columns}), {rows}, byrow = TRUE)
print(pcaPP::sPCAgrid(x, k = 2, method = "qn", lambda = 0.5)$loadings[, 1:2])
"""


def races(scale):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        for group in (_long, _wide, _tables, _components, _robust):
            yield from group(lambda rows: max(int(rows * scale), 50), Path(folder))


def regression_table(n_rows, n_columns, correlation=0.5, every=10):
    """Standardised predictors with correlation ρ^|i−j|; every tenth matters; noise sd 3."""
    rng = np.random.default_rng(0)
    x = signal.lfilter([1], [1, -correlation], rng.standard_normal((n_rows, n_columns)))
    x -= x.mean(axis=0)
    x /= x.std(axis=0)
    return x, x[:, ::every].sum(axis=1) + 3 * rng.standard_normal(n_rows)


def factor_table(n_rows, n_columns, seed=0):
    """Five factors of falling strength, each on 20 standardised columns."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n_rows, n_columns))
    x[:, :100] += np.repeat(rng.standard_normal((n_rows, 5)) * [1.5, 1.2, 1, 0.8, 0.6], 20, axis=1)
    return (x - x.mean(axis=0)) / x.std(axis=0)


def peer_components(x):
    """scikit-learn's faster solver, at a penalty that keeps about the planted columns."""
    return SparsePCA(5, alpha=_peer_penalty(len(x)), method="cd", random_state=0).fit(x)


def _peer_penalty(n_rows):
    return max(0.06 * n_rows**0.5, 3.5)


def _size(x):
    return "{:,} × {:,}".format(*x.shape)


def _validated(name, x, y, l1_ratio=1.0, target=2.0, whole_grid=False):
    """Both sides get the same folds. The peer's grid is our default, which we may cut short."""
    folds = PredefinedSplit(np.arange(len(y)) % 10)
    top = np.abs((y - y.mean()) @ x).max() / len(y) / l1_ratio
    grid = top * np.geomspace(1, 1e-4 if x.shape[0] > x.shape[1] else 1e-2, 100)
    ours = SparseRegression(l1_ratio=l1_ratio, cv=folds, penalties=grid if whole_grid else None)
    kind = LassoCV if l1_ratio == 1 else partial(ElasticNetCV, l1_ratio=l1_ratio)
    peer = kind(alphas=grid, cv=folds)
    fits = partial(ours.fit, x, y), type(peer).__name__, partial(peer.fit, x, y)
    return Race(f"{name}, {_size(x)}", *fits, target)


def _long(rows, folder):
    x, y = regression_table(rows(200_000), 100)
    yield _validated("lasso, the long table", x, y, target=15, whole_grid=True)
    x, y = x[: len(x) // 2], y[: len(y) // 2]
    yield _validated("lasso, Fortran order", np.asfortranarray(x), y)
    yield _validated("lasso, float32", x.astype(np.float32), y.astype(np.float32))
    yield _validated("lasso, 0/1 columns", 2.0 * (x > 0), y.round())
    yield _validated("elastic net", x, y, l1_ratio=0.5)
    ridge, peer = SparseRegression(l1_ratio=0), RidgeCV(np.geomspace(1e6, 0.1, 100))
    yield Race(f"ridge, {_size(x)}", partial(ridge.fit, x, y), "RidgeCV", partial(peer.fit, x, y))
    one, peer = SparseRegression(0.05), Lasso(0.05, precompute=True)
    yield Race(f"one penalty, {_size(x)}", partial(one.fit, x, y), "Lasso", partial(peer.fit, x, y))
    yield _validated("lasso, small", *regression_table(rows(400), 10))
    yield _validated("lasso, correlation 0.98", *regression_table(rows(2_000), 100, 0.98))
    yield _validated("lasso, square", *regression_table(rows(1_000), 500, every=50))


def _wide(rows, folder):
    yield _validated("lasso, very wide", *regression_table(rows(200), 5_000, every=500))
    rng = np.random.default_rng(0)
    for n_rows, width, filled in ((10_000, 500, 0.01), (500, 2_000, 0.01)):
        normal = {"rng": rng, "data_sampler": rng.standard_normal, "format": "csr"}
        x = sparse.random_array((rows(n_rows), width), density=filled, **normal) / filled**0.5
        y = x[:, :: width // 10].sum(axis=1) + 3 * rng.standard_normal(x.shape[0])
        yield _validated("lasso, sparse matrix", x, y)


def _tables(rows, folder):
    x, y = regression_table(rows(200_000), 30)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    words = np.random.default_rng(0).integers(8, size=(20, len(y) // 4))
    texts = frame[: len(y) // 4].assign(
        **{f"t{j}": np.array(list("abcdefgh"))[codes] for j, codes in enumerate(words)}
    )

    def peer(table):
        predictors = pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float)
        return LassoCV(cv=KFold(10), eps=1e-4).fit(predictors, table["y"])

    def ours(table):
        return SparseRegression().fit(table, "y")

    for name, table in (("frame", frame), ("20 text columns", texts)):
        sides = partial(ours, table), "LassoCV", partial(peer, table)
        yield Race(f"lasso, {name}, {_size(table)}", *sides)
    parquet, small = folder / "long.parquet", folder / "small.csv"
    frame.to_parquet(parquet)
    head = frame[: rows(500)]
    head.to_csv(small, index=False)
    yield Race(
        f"lasso, scan of Parquet, {_size(frame)}",
        lambda: ours(slicewise.scan(parquet)),
        "pandas, LassoCV",
        lambda: peer(pd.read_parquet(parquet)),
    )
    for path, reader, table in ((small, "read_csv", head), (parquet, "read_parquet", frame)):
        yield Race(
            f"command select, {path.suffix[1:]}, {_size(table)}",
            command("select", path, "--target", "y"),
            "pandas, LassoCV",
            script(_LASSO_SCRIPT.format(reader=reader, path=str(path))),
        )


def _components(rows, folder):
    def race(name, x, bound=BOUND, target=2.0):
        sides = partial(SparseComponents(5, bound).fit, x), "SparsePCA", partial(peer_components, x)
        return Race(f"components, {name}, {_size(x)}", *sides, target)

    x = factor_table(rows(5_000), 500)
    yield race("fixed bound", x, target=10)
    yield race("automatic bound", x, "auto")
    yield race("Fortran float32", np.asfortranarray(x, np.float32))
    yield race("small", small := factor_table(rows(200), 100))
    yield race("very wide", factor_table(rows(200), 5_000))
    counts = sparse.random_array((rows(20_000), 5_000), density=0.002, format="csr", rng=0)
    fit = partial(SparseComponents(5, BOUND).fit, counts)
    yield Race(f"components, sparse matrix, {_size(counts)}", fit)
    pd.DataFrame(small).add_prefix("x").to_csv(path := folder / "factors.csv", index=False)
    yield Race(
        f"command components, csv, {_size(small)}",
        command("components", path, "-k", 5, "--bound", BOUND),
        "pandas, SparsePCA",
        script(_COMPONENTS_SCRIPT.format(path=str(path), alpha=_peer_penalty(len(small)))),
    )


def _robust(rows, folder):
    rng, model = np.random.default_rng(0), SparseComponents(2, 2, robust=True, standardize=False)
    for n_rows in (200, 2_000):
        x = normal_factors(rng, rows(n_rows), outlying=0.1).x
        x.tofile(path := folder / "rows.bin")
        code = _GRID_SCRIPT.format(path=path, rows=len(x), columns=x.shape[1])
        peer = Process("Rscript", "-e", code) if shutil.which("Rscript") else None
        yield Race(f"robust, beside R, {_size(x)}", partial(model.fit, x), "sPCAgrid", peer, 100)
    for name, design in (("continuous", normal_factors), ("mostly zero", spending_factors)):
        x = design(rng, rows(200_000), outlying=0.05).x
        yield Race(f"robust, {name}, {_size(x)}", partial(model.fit, x))
