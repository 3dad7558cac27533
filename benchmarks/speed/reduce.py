"""SIR and IndexRegressor, beside statsmodels and gradient boosting."""

import tempfile
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from statsmodels.regression.dimred import SlicedInverseReg

from benchmarks.designs import MODELS
from benchmarks.speed import Race, command, script
from slicewise import SIR, IndexRegressor

# Rows, columns, and the targets without and with inference.
SHAPES = ((10_000, 20, 5, 2), (1_000_000, 20, 20, 6), (1_000_000, 100, 20, 6), (100_000, 500, 8, 3))
PEER_COMMAND = """
import pandas as pd
from statsmodels.regression.dimred import SlicedInverseReg
x = pd.read_csv({path!r})
y = x.pop("y")
print(SlicedInverseReg(y.to_numpy(), x.to_numpy()).fit(slice_n=len(y) // 10).eigs)
"""


@lru_cache(maxsize=1)
def table(n, d, model="ratio"):
    """Li's ratio model, which has two directions."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, d))
    return x, MODELS[model].response(x, rng.standard_normal(n))


def statsmodels(x, y, n_slices=10):
    if isinstance(x, pd.DataFrame):
        x = pd.get_dummies(x, drop_first=True, dtype=float).to_numpy(float)
    return SlicedInverseReg(y, x).fit(slice_n=len(y) // n_slices)


def _fit(model, make):
    return model.fit(*make())


def sir_race(name, make, target=2.0, **options):
    n_slices = options.get("n_slices", 10)
    ours = partial(_fit, SIR(**options), make)
    return Race(name, ours, "statsmodels", lambda: statsmodels(*make(), n_slices), target)


def regressor_race(name, make, **options):
    peer = partial(_fit, HistGradientBoostingRegressor(), make)
    return Race(name, partial(_fit, IndexRegressor(**options), make), "gradient boosting", peer)


def _with_text(x, y):
    frame = pd.DataFrame(x[:, :10]).add_prefix("x")
    for j in range(10, 20):
        frame[f"text{j}"] = pd.cut(x[:, j], [-9, -1, 0, 1, 9], labels=list("abcd")).astype(str)
    return frame, y


FORMS = {
    "Fortran order": lambda x, y: (np.asfortranarray(x), y),
    "frame": lambda x, y: (pd.DataFrame(x).add_prefix("x"), y),
    "float32": lambda x, y: (x.astype(np.float32), y),
    "heavy ties": lambda x, y: (x, np.round(np.maximum(y, 0))),
    "ten text columns": _with_text,
}


@lru_cache(maxsize=1)
def _in_form(form, n, d):
    return FORMS[form](*table(n, d))


def races(scale):
    for rows, d, plain, full in SHAPES:
        n = int(rows * scale)
        make, shape = partial(table, n, d), f"{n:,} × {d}"
        yield sir_race(f"SIR, {shape}, inference=False", make, plain, inference=False)
        yield sir_race(f"SIR, {shape}", make, full)
    n = int(1_000_000 * scale)
    for form in ("Fortran order", "frame"):
        yield sir_race(f"SIR, {n:,} × 100, {form}", partial(_in_form, form, n, 100), 6)
    for form in FORMS:
        yield sir_race(f"SIR, {n:,} × 20, {form}", partial(_in_form, form, n, 20))
    yield sir_race(f"SIR, {n:,} × 20, 1,000 slices", partial(table, n, 20), n_slices=1000)
    yield sir_race("SIR, 300 × 8", partial(table, 300, 8))
    yield Race(
        f"SIR, {10 * n:,} × 20, ten times the rows",
        partial(_fit, SIR(), partial(table, 10 * n, 20)),
    )

    for rows in (1_000_000, 20_000, 500):
        rows = int(rows * scale)
        make = partial(table, rows, 20)
        yield regressor_race(f"IndexRegressor, {rows:,} × 20", make)
        yield regressor_race(
            f"IndexRegressor, {rows:,} × 20, inference=False", make, inference=False
        )
    yield regressor_race(f"IndexRegressor, {n:,} × 20, frame", partial(_in_form, "frame", n, 20))
    yield regressor_race("IndexRegressor, 500 × 10,000", partial(table, 500, 10_000))
    yield from _other_races(n)


def _other_races(n):
    x, y = table(n // 10, 20)
    ours, peer = IndexRegressor().fit(x, y), HistGradientBoostingRegressor().fit(x, y)
    yield Race(
        f"predict, {len(y):,} × 20",
        lambda: ours.predict(x),
        "gradient boosting",
        lambda: peer.predict(x),
    )
    thin = sparse.random_array((20_000, 5_000), density=0.01, format="csr", rng=0)
    signal = np.tanh(thin[:, :5].sum(axis=1)) + np.random.default_rng(0).normal(0, 0.1, 20_000)
    yield Race("IndexRegressor, sparse 20,000 × 5,000", lambda: IndexRegressor().fit(thin, signal))
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, n // 2):
            path = Path(folder) / f"{rows}.csv"
            x, y = table(rows, 20)
            pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
            peer = script(PEER_COMMAND.format(path=str(path)))
            for method in ("sir", "auto"):
                ours = command("reduce", path, "--target", "y", "--method", method)
                yield Race(
                    f"command, {method}, {rows:,} × 20", ours, "pandas and statsmodels", peer
                )
