"""Densities on a 128 × 128 grid, smoothed counts, components of curves, and layers."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.speed import Race, command, script
from slicewise import BinnedDensity, DensityLayers, FunctionalPCA, choose, scan, smooth_counts
from slicewise.summaries.bins import MAX_CELLS

PEER_SCRIPT = """
import pandas as pd
from KDEpy import FFTKDE
rows = pd.read_{kind}({path!r})[["a", "b"]].to_numpy()
print(FFTKDE(bw=0.1).fit(rows).evaluate(128)[1].max())
"""


def mixture(rows, width=2):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((int(rows), width))
    x[:, -1] += 0.5 * x[:, 0]
    x[rng.random(len(x)) < 0.4, 0] += 3
    return x


def ours(data, weights=None, points=128, **options):
    model = BinnedDensity(**options).fit(data, sample_weight=weights)
    return model.evaluate(*model.grid(points))


def kdepy(data, weights=None, points=128):
    from KDEpy import FFTKDE

    return FFTKDE(bw=0.1).fit(np.asarray(data), weights).evaluate(points)


def scipy_kde(x):
    grid = np.meshgrid(*np.linspace(x.min(axis=0), x.max(axis=0), 128).T)
    return stats.gaussian_kde(x.T)(np.reshape(grid, (2, -1)))


def against_kdepy(name, data, weights=None, points=128, **options):
    sides = partial(ours, data, weights, points, **options), partial(kdepy, data, weights, points)
    return Race(f"density, {name}", sides[0], "KDEpy, bandwidth given", sides[1])


def density_races(scale):
    small = mixture(2_000 * scale)
    for method in ("auto", "simonoff"):
        name = f"density, {len(small):,} rows, {method}"
        yield Race(name, partial(ours, small, method=method), "SciPy", partial(scipy_kde, small))
    x = mixture(10_000_000 * scale)
    yield against_kdepy(f"{len(x):,} rows", x)
    yield against_kdepy(f"{len(x):,} rows, simonoff", x, method="simonoff")
    yield against_kdepy("Fortran order", np.asfortranarray(x))
    yield against_kdepy("float32", x.astype(np.float32))
    yield against_kdepy("data frame", pd.DataFrame(x, columns=["a", "b"]))
    yield against_kdepy("weights", x, np.random.default_rng(1).uniform(0.5, 2, len(x)))
    yield against_kdepy("heavy ties", x.round())
    yield against_kdepy("long tails and zeros", np.exp(x / 2, out=np.zeros_like(x), where=x > -0.5))
    yield against_kdepy("one column", x[:, :1].copy(), points=1024)
    yield against_kdepy("three columns", mixture(len(x), 3), points=32)
    yield against_kdepy(f"{len(x) // 10:,} rows", x[: len(x) // 10])
    model = BinnedDensity().fit(small)
    peer = partial(stats.gaussian_kde(small.T).logpdf, small.T)
    yield Race("density, scores of its rows", partial(model.score_samples, small), "SciPy", peer)


def file_races(scale):
    frame = pd.DataFrame(mixture(5_000_000 * scale, 4), columns=list("abcd"))
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.parquet"), Path(folder, "small.csv")
        frame.to_parquet(large)
        frame[: (few := int(2_000 * scale))].to_csv(small, index=False)
        for path, rows in ((small, few), (large, len(frame))):
            kind = path.suffix[1:]
            yield Race(
                f"command, {rows:,} rows of {kind}",
                command("density", path, "--columns", "a,b"),
                "pandas and KDEpy",
                script(PEER_SCRIPT.format(kind=kind, path=str(path))),
            )
        yield Race(
            f"scan, {len(frame):,} rows of parquet",
            lambda: ours(choose(scan(large), "a,b")),
            "pandas and KDEpy",
            lambda: kdepy(pd.read_parquet(large, columns=["a", "b"])),
        )


def scikit_fda(curves):
    from skfda import FDataGrid
    from skfda.preprocessing.dim_reduction import FPCA
    from skfda.representation.basis import BSplineBasis

    data = FDataGrid(curves, np.linspace(0, 1, curves.shape[1]))
    return FPCA(3).fit_transform(data.to_basis(BSplineBasis((0, 1), n_basis=25)))


def curve_races(scale):
    rng = np.random.default_rng(0)
    for rows, points in ((10_000 * scale, 101), (100 * scale, 101), (500 * scale, 5_000)):
        curves = rng.standard_normal((int(rows), points)).cumsum(axis=1)
        variants = ("robust", "sparse") if rows > 1_000 * scale else ()
        name = f"curves, {len(curves):,} × {points:,}"
        fit = partial(FunctionalPCA(3).fit_transform, curves)
        yield Race(name, fit, "scikit-fda", partial(scikit_fda, curves))
        for variant in variants:
            fit = partial(FunctionalPCA(3, **{variant: True}).fit_transform, curves)
            yield Race(f"{name}, {variant}", fit)


def other_races(scale):
    rng = np.random.default_rng(0)
    for cells, axes in ((50, 1), (100_000, 1), (50**2, 2), (1_000**2, 2), (20**3, 3)):
        shape = (round(min(cells * scale, MAX_CELLS) ** (1 / axes)),) * axes
        counts = rng.poisson(1 + np.sin(np.linspace(0, 6, shape[-1])), shape)
        yield Race(f"counts, {' × '.join(map(str, shape))}", partial(smooth_counts, counts))
    for rows in (4_560, 5_000_000):
        x = mixture(rows * scale)
        period = np.arange(len(x)) % 12
        x[:, 0] += period / 6
        yield Race(f"layers, {len(x):,} rows", partial(DensityLayers().fit, x, period))
        for variant in ("robust", "sparse") if rows < 10_000 else ():
            fit = partial(DensityLayers(**{variant: True}).fit, x, period)
            yield Race(f"layers, {len(x):,} rows, {variant}", fit)


def races(scale):
    for group in (density_races, curve_races, other_races, file_races):
        yield from group(scale)
