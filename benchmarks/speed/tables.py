"""Fits of contingency tables, beside a Poisson regression and beside pandas with SciPy."""

import tempfile
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from scipy import sparse
from scipy.stats import MonteCarloMethod, chi2_contingency

from benchmarks.speed import Race, command, script
from slicewise import fit_table, scan
from slicewise.datasets.crime import crime_2010

GLM, PANDAS = "statsmodels GLM", "pandas, SciPy"


@cache
def counts(shape, mean=20, contaminated=0.0, noise="poisson"):
    rng = np.random.default_rng(0)
    logs = sum(rng.normal(0, 0.3, axis.shape) for axis in np.indices(shape, sparse=True))
    if len(shape) > 2:
        for a, b in combinations(np.indices(shape, sparse=True), 2):
            logs = logs + rng.normal(0, 0.15, (a + b).shape)
    means = mean * np.exp(logs) * (1 if noise == "poisson" else rng.lognormal(0, 0.5, shape))
    values = means if noise == "amounts" else rng.poisson(means)
    return values + (rng.random(shape) < contaminated) * 20 * max(mean, 2)


@cache
def design(shape, order):
    levels = [np.eye(len(np.unique(at)))[at.ravel(), 1:] for at in np.indices(shape)]
    pairs = [
        (a[:, :, None] * b[:, None]).reshape(len(a), -1)
        for a, b in (combinations(levels, 2) if order == 2 else ())
    ]
    return np.hstack([np.ones((np.prod(shape), 1)), *levels, *pairs])


def glm(table, order=1):
    """The design matrix is built once, outside the timing."""
    return sm.GLM(table.ravel(), design(table.shape, order), sm.families.Poisson()).fit()


@cache
def rows(n):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "region": np.array([f"region {k}" for k in range(40)])[rng.integers(0, 40, n)],
            "sector": np.array([f"sector {k}" for k in range(25)])[rng.integers(0, 25, n)],
            "wage": rng.lognormal(size=n),
            "children": rng.poisson(1.5, n).clip(max=6),
            "hours": rng.normal(40, 5, n).astype(np.float32),
        }
    )


def crossed(frame):
    return chi2_contingency(frame.groupby(["region", "sector"]).size().unstack(fill_value=0))


def binned(frame):
    bins = [pd.qcut(frame.wage, 5), pd.qcut(frame.hours, 5)]
    return chi2_contingency(frame.groupby(bins).size().unstack(fill_value=0))


def races(scale):
    three_way, square = counts((30, 30, 10)), counts((100, 100), contaminated=0.02)
    ml = partial(fit_table, method="ml")
    yield Race(
        "30×30×10 pairwise, ML",
        partial(ml, three_way, "pairwise"),
        GLM,
        partial(glm, three_way, 2),
        target=50,
    )
    yield Race("30×30×10 pairwise, robust", partial(fit_table, three_way, "pairwise"))
    yield Race(
        "30×30×10 pairwise, ML, mean 0.5", partial(ml, counts((30, 30, 10), 0.5), "pairwise")
    )
    yield Race("100×100, robust", partial(fit_table, square), GLM, partial(glm, square))
    for name, table in {
        "Fortran order, float32": np.asfortranarray(square, np.float32),
        "labelled frame": pd.DataFrame(square).add_prefix("c").add_prefix("r", axis=0),
        "sparse matrix of mean 0.1": sparse.csr_array(counts((100, 100), 0.1, 0.002)),
        "overdispersed": counts((100, 100), 20, 0.02, "overdispersed"),
        "amounts": counts((100, 100), 20, 0.02, "amounts"),
    }.items():
        dense = table.toarray() if sparse.issparse(table) else np.asarray(table, float)
        yield Race(f"100×100, {name}", partial(fit_table, table), GLM, partial(glm, dense))
    quasi = partial(fit_table, square, "quasi-independence")
    yield Race("100×100, quasi-independence", quasi, GLM, partial(glm, square))
    wide = counts((5, 1000), contaminated=0.01)
    yield Race("5×1,000, robust", partial(fit_table, wide), GLM, partial(glm, wide))
    for side in (300, round(1000 * scale**0.5)):
        for noise in ("poisson", "overdispersed", "amounts"):
            table = counts((side, side), 20, 0.02, noise)
            yield Race(f"{side:,}×{side:,}, robust, {noise}", partial(fit_table, table))

    crime = crime_2010().to_numpy()
    simulation = MonteCarloMethod(n_resamples=9999, rng=0)
    peer = partial(chi2_contingency, crime, correction=False, method=simulation)
    yield Race("sparse 5×5, robust", partial(fit_table, crime), "SciPy's simulated test", peer)
    for method, shape in [
        ("ltcs", (5, 5)),
        ("lmwsr", (5, 5)),
        ("depth", (5, 5)),
        ("ltcs", (30, 30)),
    ]:
        table = counts(shape, contaminated=0.05)
        yield Race(f"{shape[0]}×{shape[1]}, {method}", partial(fit_table, table, method=method))
    thin = counts((4, 4, 4), 3)
    yield Race("sparse 4×4×4 pairwise, simulated p-value", partial(fit_table, thin, "pairwise"))
    yield from _raw_rows(round(2_000_000 * scale))


def _raw_rows(n):
    by_text = partial(fit_table, rows="region", columns="sector")
    by_bins = partial(fit_table, rows="wage", columns="hours")
    for size in (10_000, n):
        frame = rows(size)
        yield Race(
            f"{size:,} rows of text", partial(by_text, frame), PANDAS, partial(crossed, frame)
        )
        yield Race(
            f"{size:,} rows, binned", partial(by_bins, frame), PANDAS, partial(binned, frame)
        )
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet, cross = (Path(folder, f) for f in ("rows.csv", "rows.parquet", "cross.csv"))
        rows(n).to_parquet(parquet)
        pl.from_pandas(rows(n)).write_csv(csv)
        pd.DataFrame(counts((100, 100))).add_prefix("c").add_prefix("r", axis=0).to_csv(cross)
        used = ["region", "sector"]
        yield Race(
            f"{n:,} rows, scan of Parquet",
            lambda: by_text(scan(parquet)),
            PANDAS,
            lambda: crossed(pd.read_parquet(parquet, columns=used)),
        )
        start = "import pandas as pd; from scipy.stats import chi2_contingency as test; "
        for path, reading in (
            (csv, f"read_csv({str(csv)!r}, usecols={used})"),
            (parquet, f"read_parquet({str(parquet)!r}, columns={used})"),
        ):
            yield Race(
                f"command, {n:,} rows of {path.suffix[1:]}",
                command("table", path, "--rows", "region", "--columns", "sector"),
                PANDAS,
                script(f"{start}test(pd.{reading}.groupby({used}).size().unstack(fill_value=0))"),
            )
        yield Race(
            "command, 100×100 cross-table",
            command("table", cross),
            "pandas, statsmodels Table",
            script(
                "import pandas as pd; from statsmodels.stats.contingency_tables import Table; "
                f"t = Table(pd.read_csv({str(cross)!r}, index_col=0)); "
                "t.test_nominal_association(); t.standardized_resids"
            ),
        )
