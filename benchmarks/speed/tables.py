"""Fits of contingency tables, beside a Poisson regression and beside pandas with SciPy."""

import tempfile
from functools import cache, partial
from itertools import combinations, product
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


def rows(n):
    rng = np.random.default_rng(0)

    def labels(word, count):
        return pd.Series([f"{word} {k}" for k in range(count)]).array[rng.integers(0, count, n)]

    return pd.DataFrame(
        {
            "region": labels("region", 40),
            "sector": labels("sector", 25),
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


def grown(shape, scale):
    """A shape of `scale` times the cells, in the same proportions."""
    return tuple(max(round(size * scale ** (1 / len(shape))), 3) for size in shape)


def named(shape):
    return "×".join(f"{size:,}" for size in shape)


def races(scale):
    yield from _three_way(grown((30, 30, 10), scale))
    yield from _square(grown((100, 100), scale))
    wide = counts((5, round(1000 * scale)), contaminated=0.01)
    yield Race(f"{named(wide.shape)}, robust", partial(fit_table, wide), GLM, partial(glm, wide))
    for side, noise in product((300, 1000), ("poisson", "overdispersed", "amounts")):
        table = counts(grown((side, side), scale), 20, 0.02, noise)
        yield Race(f"{named(table.shape)}, robust, {noise}", partial(fit_table, table))
    yield from _small(scale)
    yield from _raw_rows(scale)


def _three_way(shape):
    table, name, ml = counts(shape), f"{named(shape)} pairwise", partial(fit_table, method="ml")
    peer = partial(glm, table, 2)
    yield Race(f"{name}, ML", partial(ml, table, "pairwise"), GLM, peer, target=50)
    yield Race(f"{name}, robust", partial(fit_table, table, "pairwise"))
    yield Race(f"{name}, ML, mean 0.5", partial(ml, counts(shape, 0.5), "pairwise"))


def _square(shape):
    square = counts(shape, contaminated=0.02)
    for name, table in {
        "robust": square,
        "Fortran order, float32": np.asfortranarray(square, np.float32),
        "labelled frame": pd.DataFrame(square).add_prefix("c").add_prefix("r", axis=0),
        "sparse matrix of mean 0.1": sparse.csr_array(counts(shape, 0.1, 0.002)),
        "overdispersed": counts(shape, 20, 0.02, "overdispersed"),
        "amounts": counts(shape, 20, 0.02, "amounts"),
    }.items():
        dense = table.toarray() if sparse.issparse(table) else np.asarray(table, float)
        yield Race(f"{named(shape)}, {name}", partial(fit_table, table), GLM, partial(glm, dense))
    quasi = partial(fit_table, square, "quasi-independence")
    yield Race(f"{named(shape)}, quasi-independence", quasi, GLM, partial(glm, square))


def _small(scale):
    crime = np.tile(crime_2010().to_numpy(), max(round(scale), 1))
    simulation = MonteCarloMethod(n_resamples=9999, rng=0)
    peer = partial(chi2_contingency, crime, correction=False, method=simulation)
    name = f"sparse {named(crime.shape)}, robust"
    yield Race(name, partial(fit_table, crime), "SciPy's simulated test", peer)
    for method, side in [("ltcs", 5), ("lmwsr", 5), ("depth", 5), ("ltcs", 30)]:
        table = counts(grown((side, side), scale), contaminated=0.05)
        yield Race(f"{named(table.shape)}, {method}", partial(fit_table, table, method=method))
    thin = counts(grown((4, 4, 4), scale), 3)
    yield Race(f"sparse {named(thin.shape)} pairwise", partial(fit_table, thin, "pairwise"))


def _raw_rows(scale):
    by_text = partial(fit_table, rows="region", columns="sector")
    by_bins = partial(fit_table, rows="wage", columns="hours")
    n, shape = round(2_000_000 * scale), grown((100, 100), scale)
    for size in (round(10_000 * scale), n):
        frame = rows(size)
        yield Race(
            f"{size:,} rows of text", partial(by_text, frame), PANDAS, partial(crossed, frame)
        )
        yield Race(
            f"{size:,} rows, binned", partial(by_bins, frame), PANDAS, partial(binned, frame)
        )
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet, cross = (Path(folder, f) for f in ("rows.csv", "rows.parquet", "cross.csv"))
        frame.to_parquet(parquet)
        pl.from_pandas(frame).write_csv(csv)
        pd.DataFrame(counts(shape)).add_prefix("c").add_prefix("r", axis=0).to_csv(cross)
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
            f"command, {named(shape)} cross-table",
            command("table", cross),
            "pandas, statsmodels Table",
            script(
                "import pandas as pd; from statsmodels.stats.contingency_tables import Table; "
                f"t = Table(pd.read_csv({str(cross)!r}, index_col=0)); "
                "t.test_nominal_association(); t.standardized_resids"
            ),
        )
