"""SIR and IndexRegressor, beside statsmodels and gradient boosting."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score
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


@cache
def table(n, d, form=None):
    """Li's ratio model, which has two directions, perhaps in one of the `FORMS`."""
    table.cache_clear()  # Two of the largest would not fit in memory.
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, d))
    y = MODELS["ratio"].response(x, rng.standard_normal(n))
    return FORMS[form](x, y) if form else (x, y)


def statsmodels(x, y, n_slices=10):
    if isinstance(x, pd.DataFrame):
        x = pd.get_dummies(x, drop_first=True, dtype=float).to_numpy(float)
    return SlicedInverseReg(y, x).fit(slice_n=len(y) // n_slices)


def boosting(x, y):
    if isinstance(x, pd.DataFrame):
        x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    return HistGradientBoostingRegressor().fit(x, y)


def _fit(model, make):
    return model.fit(*make())


def sir_race(name, make, target=2.0, **options):
    n_slices = options.get("n_slices", 10)
    ours = partial(_fit, SIR(**options), make)
    return Race(name, ours, "statsmodels", lambda: statsmodels(*make(), n_slices), target)


def regressor_race(name, make, **options):
    ours = partial(_fit, IndexRegressor(**options), make)
    return Race(name, ours, "gradient boosting", lambda: boosting(*make()))


def _validated(make):
    """A fit, and as many of five folds as `IndexRegressor` holds out."""
    x, y = make()
    folds = list(KFold(5).split(x))[: -(-5 * 4_000 // len(y))]
    model = HistGradientBoostingRegressor()
    return model.fit(x, y), cross_val_score(model, x, y, cv=folds)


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


def races(scale):
    for rows, d, plain, full in SHAPES:
        n = int(rows * scale)
        make, shape = partial(table, n, d), f"{n:,} × {d}"
        yield sir_race(f"SIR, {shape}, inference=False", make, plain, inference=False)
        yield sir_race(f"SIR, {shape}", make, full)
    n = int(1_000_000 * scale)
    for form in ("Fortran order", "frame"):
        yield sir_race(f"SIR, {n:,} × 100, {form}", partial(table, n, 100, form), 6)
    for form in FORMS:
        yield sir_race(f"SIR, {n:,} × 20, {form}", partial(table, n, 20, form))
    yield sir_race(f"SIR, {n:,} × 20, 1,000 slices", partial(table, n, 20), n_slices=1000)
    few = int(300 * scale)
    yield sir_race(f"SIR, {few:,} × 8", partial(table, few, 8))

    for rows in (1_000_000, 20_000, 500):
        rows = int(rows * scale)
        make = partial(table, rows, 20)
        yield regressor_race(f"IndexRegressor, {rows:,} × 20", make)
        if rows < n:
            name, ours = f"IndexRegressor, {rows:,} × 20", partial(_fit, IndexRegressor(), make)
            yield Race(name, ours, "boosting with a held-out R²", partial(_validated, make))
        yield regressor_race(
            f"IndexRegressor, {rows:,} × 20, inference=False", make, inference=False
        )
    yield regressor_race(f"IndexRegressor, {n:,} × 20, frame", partial(table, n, 20, "frame"))
    for form in ("Fortran order", "float32", "heavy ties", "ten text columns"):
        make = partial(table, n // 5, 20, form)
        yield regressor_race(f"IndexRegressor, {n // 5:,} × 20, {form}", make)
    few = int(500 * scale)
    yield regressor_race(f"IndexRegressor, {few:,} × 10,000", partial(table, few, 10_000))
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
    thin = sparse.random_array((n // 50, 5_000), density=0.01, format="csr", rng=0)
    signal = np.tanh(thin[:, :5].sum(axis=1)) + np.random.default_rng(0).normal(0, 0.1, n // 50)
    name = f"IndexRegressor, sparse {n // 50:,} × 5,000"
    yield Race(name, lambda: IndexRegressor().fit(thin, signal))
    with tempfile.TemporaryDirectory() as folder:
        for rows in (n // 1_000, n // 2):
            path = Path(folder) / f"{rows}.csv"
            x, y = table(rows, 20)
            pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
            peer = script(PEER_COMMAND.format(path=str(path)))
            for method in ("sir", "auto"):
                ours = command("reduce", path, "--target", "y", "--method", method)
                yield Race(
                    f"command, {method}, {rows:,} × 20", ours, "pandas and statsmodels", peer
                )
