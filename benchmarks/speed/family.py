"""SAVE and its relatives, sparse SIR and the tests of predictors."""

import tempfile
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LassoCV
from statsmodels.regression import dimred

import slicewise as sw
from benchmarks.calibration.family import wide_sample
from benchmarks.speed import Race, command, script


@lru_cache(maxsize=1)
def long_table(n, d):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, d))
    return x, x[:, 0] ** 2 + x[:, 1] + rng.standard_normal(n) / 2


@lru_cache(maxsize=1)
def variant(kind, n, d):
    x, y = long_table(n, d)
    if kind == "ties":
        return x, y.round()
    change = {"Fortran order": np.asfortranarray, "float32": np.float32, "frame": pd.DataFrame}
    return change.get(kind, np.asarray)(x), y


@lru_cache(maxsize=1)
def wide_table(kind, n, d):
    rng = np.random.default_rng(0)
    if kind == "sparse":
        x = sparse.random_array((n, d), density=0.02, format="csr", rng=rng)
        return x, 5 * x[:, :5].sum(axis=1) + rng.standard_normal(n) / 2
    x, y, _ = wide_sample(1, n, rng, d)
    return pd.DataFrame(x) if kind == "frame" else np.ascontiguousarray(x), y


def fitting(model, table):
    return lambda: model.fit(*table())


def statsmodels(method, table):
    def fit():
        x, y = table()
        return method(y, x).fit(**({"resid": True} if method is dimred.PHD else {}))

    return fit


def long_races(n):
    quick = {"n_components": 2, "inference": False}
    cases = [("", n, 20), ("", max(n // 2_500, 50), 10), ("", n // 10, 100)]
    cases += [(kind, n, 20) for kind in ("Fortran order", "float32", "frame", "ties")]
    for kind, rows, width in cases:
        table, shape = partial(variant, kind, rows, width), f"{rows:,} × {width} {kind}".strip()
        peer = statsmodels(dimred.SAVE, table)
        target = 15 if (kind, rows) == ("", n) else 2
        yield Race(f"SAVE, {shape}", fitting(sw.SAVE(**quick), table), "statsmodels", peer, target)
    table, shape = partial(variant, "", n, 20), f"{n:,} × 20"
    peer = statsmodels(dimred.SAVE, table)
    ours = fitting(sw.SAVE(inference=False), table)
    yield Race(f"SAVE choosing K, {shape}", ours, "statsmodels", peer, 15)
    yield Race(f"SAVE with its test, {shape}", fitting(sw.SAVE(), table), "statsmodels", peer)
    for method in (sw.SIRII, sw.DirectionalRegression):
        ours = fitting(method(**quick), table)
        yield Race(f"{method.__name__}, {shape}", ours, "statsmodels SAVE", peer)
    peer = statsmodels(dimred.PHD, table)
    yield Race(f"PHD, {shape}", fitting(sw.PHD(**quick), table), "statsmodels", peer)
    levels, peer = np.arange(n) % 4, statsmodels(dimred.SIR, table)
    yield Race(
        f"PartialSIR, {shape}",
        lambda: sw.PartialSIR().fit(*table(), within=levels),
        "statsmodels SIR",
        peer,
    )
    for rows in (max(n // 1_000, 100), n):
        tested = partial(lambda rows: sw.predictor_test(*long_table(rows, 20)), rows)
        yield Race(f"predictor_test, {rows:,} × 20", tested)


def wide_races(scale):
    cases = [("", 500, 10_000), ("frame", 500, 10_000), ("", 200, 1_000), ("", 10_000, 500)]
    for kind, rows, width in [*cases, ("sparse", 3_000, 10_000)]:
        table = partial(wide_table, kind, max(int(rows * scale), 100), width)
        name = f"SparseSIR, {max(int(rows * scale), 100):,} × {width:,} {kind}".strip()
        yield Race(name, fitting(sw.SparseSIR(), table), "LassoCV", fitting(LassoCV(), table))


def command_races(n):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        x, y = long_table(n, 20)
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_parquet(path)
        peer = script(
            "import pandas; from statsmodels.regression.dimred import SAVE;"
            f"x = pandas.read_parquet({str(path)!r}); SAVE(x.pop('y'), x).fit()"
        )
        ours = command("reduce", path, "--target", "y", "--method", "save")
        yield Race(f"command, SAVE, {n:,} × 20", ours, "pandas and statsmodels", peer)


def races(scale):
    n = int(1_000_000 * scale)
    yield from long_races(n)
    yield from wide_races(scale)
    yield from command_races(n)
