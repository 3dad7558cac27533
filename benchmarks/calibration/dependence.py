"""The level and power of the tests of dependence, and the accuracy of the count of pairs."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from benchmarks.calibration import Study, draw
from slicewise import CanonicalCorrelation, InputError, choose, independence_test, scan_lags
from slicewise.datasets.series import autoregressive, linked

LEVEL, AT_MOST = (0.03, 0.07), (0, 0.07)
# Each shape with the number and the correlation of the pairs on which power is measured.
SHAPES = {
    (200, 10, 10): (3, 0.25),
    (200, 60, 80): (10, 0.45),
    (200, 120, 150): (30, 0.33),
    (100, 300, 400): (150, 0.3),
}
SMALL, MIDDLE, _, WIDE = SHAPES
MAIN = ("gaussian", "t3", "mostly-zero", "AR(0.9)", "random walk")
ENTRIES = ("gaussian", "t3", "skewed", "mostly-zero")
BURN_IN = 60
# These came within a simulation error of the band's edge in 500 runs.
MORE_RUNS = ((MIDDLE, "gaussian"), (WIDE, "t3"))
TESTS = {"verdict": LEVEL, "all pairs": LEVEL, "first pair": LEVEL, "any pair": AT_MOST}


def _seasonal(shocks, rng):
    profile = rng.normal(0, 2, (12, shocks.shape[1]))
    return autoregressive(shocks, 0.5) + profile[np.arange(len(shocks)) % 12]


def _trend(shocks, rng, power=1):
    return shocks + np.outer(
        np.linspace(0, 1, len(shocks)) ** power, rng.normal(0, 3, shocks.shape[1])
    )


def _break(shocks, rng):
    return shocks + np.outer(
        np.arange(len(shocks)) > 0.7 * len(shocks), rng.normal(size=shocks.shape[1])
    )


def _volatile(shocks, rng):
    return shocks * np.geomspace(1, 5, len(shocks))[:, None]


def _hidden(shocks, rng):
    """Persistent differences between columns that share a large factor without memory."""
    return 30 * rng.standard_normal((len(shocks), 1)) + shocks.cumsum(axis=0)


SERIES = {
    "AR(0.9)": lambda shocks, rng: autoregressive(shocks, 0.9),
    "random walk": lambda shocks, rng: shocks.cumsum(axis=0),
    "AR(0.2)": lambda shocks, rng: autoregressive(shocks, 0.2),
    "mixed AR": lambda shocks, rng: autoregressive(shocks, rng.uniform(-0.5, 1, shocks.shape[1])),
    "twice integrated": lambda shocks, rng: shocks.cumsum(axis=0).cumsum(axis=0),
    "linear trend": _trend,
    "curved trend": partial(_trend, power=3),
    "seasonal": _seasonal,
    "seasonal AR": lambda shocks, rng: autoregressive(shocks, 0.9, 12),
    "common break": _break,
    "growing variance": _volatile,
    "hidden walks": _hidden,
}


def blocks(rng, kind, shape, correlations=()):
    """Two blocks of one kind, whose first shocks have the `correlations`."""
    n, *widths = shape
    rows = n + BURN_IN * (kind in SERIES)
    x, y = (
        rng.standard_t(3, (rows, width)) if kind == "t3" else draw(kind, rng, (rows, width))
        for width in widths
    )
    y = linked(x, y, correlations)
    return [SERIES[kind](side, rng)[BURN_IN:] if kind in SERIES else side for side in (x, y)]


def rejects(*data, **options):
    try:
        return independence_test(*data, **options).pvalue <= 0.05
    except InputError:
        return np.nan


def classical_rejects(x, y):
    """Wilks's Λ with Bartlett's χ², as textbooks give it."""
    (n, p), q = x.shape, y.shape[1]
    if p + q >= n:
        return np.nan
    bases = [np.linalg.qr(side - side.mean(axis=0))[0] for side in (x, y)]
    cross = bases[0].T @ bases[1]
    wilks = np.linalg.slogdet(np.eye(p) - cross @ cross.T)[1]
    return chdtrc(p * q, -(n - 1 - (p + q + 1) / 2) * wilks) <= 0.05


def level(kind, shape, rng, **options):
    return {"level": rejects(*blocks(rng, kind, shape), **options)}


def refusals(kind, shape, rng):
    return {"refused": np.isnan(rejects(*blocks(rng, kind, shape)))}


def beside(kind, shape, rng):
    count, correlation = SHAPES[shape]
    figures = {"power": rejects(*blocks(rng, kind, shape, [correlation] * count))}
    if sum(shape[1:]) < shape[0]:
        figures["classical level"] = classical_rejects(*blocks(rng, kind, shape))
    return figures


def findings(*data, rows="auto", **labels):
    model = CanonicalCorrelation(rows=rows).fit(*data, **labels)
    if model.refusal_:
        return dict.fromkeys(TESTS, np.nan)
    return {
        "verdict": model.pvalue_ <= 0.05,
        "all pairs": model.tested_.overall.value <= 0.05,
        "first pair": model.tested_.strongest.value <= 0.05,
        "any pair": model.n_significant_ > 0,
    }


def found_in(kind, shape, correlations, rng):
    return findings(*blocks(rng, kind, shape, correlations))


def planted_pairs(kind, shape, correlations, rng):
    model = CanonicalCorrelation().fit(*blocks(rng, kind, shape, correlations))
    excess = model.n_significant_ - len(correlations)
    error = model.debiased_correlations_[0] - correlations[0]
    return {"right": excess == 0, "too many": excess > 0, "debiased − true": error}


def sorted_rows(law, rng):
    x = draw(law, rng, (200, 3))
    y = 0.35 * x[:, :1] + draw(law, rng, (200, 1))
    order = np.argsort(y[:, 0], kind="stable")
    found = rejects(x[order], y[order])
    return {"power": found, "power unsorted": rejects(x, y), "asked": np.isnan(found)}


def rising_index(rng):
    x, y = blocks(rng, "random walk", (200, 3, 3))
    y[:, 0] = rng.exponential(size=200).cumsum()
    return {"level": rejects(x, y)}


def with_gaps(kind, rng):
    x, y = blocks(rng, kind, SMALL)
    x[rng.random(len(x)) < 0.05, 0] = np.nan
    return {"level": rejects(pd.DataFrame(x), pd.DataFrame(y))}


def panel(n_units, n_periods, rng, *, width=4, kept=1.0, labelled=True):
    """Random walks with effects of units and periods, and a scale of each unit in both blocks."""
    scales = rng.lognormal(0, 0.5, (n_units, 1, 1))
    x, y = (
        (
            scales * rng.standard_normal((n_units, n_periods, width)).cumsum(axis=1)
            + 3 * rng.standard_normal((n_units, 1, width))
            + rng.standard_normal((n_periods, width)).cumsum(axis=0)
        ).reshape(-1, width)
        for _ in "xy"
    )
    units, periods = np.divmod(np.arange(len(x)), n_periods)
    keep = rng.random(len(x)) < kept
    labels = {"groups": units[keep], "time": periods[keep]} if labelled else {}
    return findings(x[keep], y[keep], **labels)


def districts(rng, shape=(380, 3, 4), correlations=(), *, smooth=False):
    """Named rows in 16 regions of unequal size, each with its own means and spread.

    The entries are skewed, and resemble the row before; if `smooth`, across the borders too.
    """
    n = shape[0]
    regions = np.sort(rng.choice(16, n, p=rng.dirichlet([5] * 16)))
    spreads = rng.lognormal(0, 0.3, 16)[regions, None]
    borders = [] if smooth else np.flatnonzero(np.diff(regions)) + 1
    x, y = (
        spreads * np.vstack([autoregressive(part, 0.5) for part in np.split(side, borders)])
        + 0.7 * draw("skewed", rng, (16, side.shape[1]))[regions]
        for side in blocks(rng, "skewed", shape, correlations)
    )
    names = ["".join(chr(97 + int(digit)) for digit in str(row)) for row in range(n)]
    return pd.DataFrame(x).add_prefix("x").assign(name=names, region=regions), y


def neighbours(shape, correlations, rng, *, labelled=True):
    table, y = districts(rng, shape, correlations, smooth=not labelled)
    table = table if labelled else table.drop(columns="region")
    return findings(choose(table, "x*"), y) | {
        "as independent": rejects(choose(table, "x*"), y, rows="independent"),
        "as a series": rejects(choose(table, "x*"), y, rows="series"),
    }


def unequal_clusters(rng):
    table, y = districts(rng)
    return findings(choose(table, "x*"), y, groups="region")


def clusters(rng):
    units = np.repeat(np.arange(60), rng.integers(2, 7, 60))
    x, y = (
        rng.standard_normal((60, 4))[units] + rng.standard_normal((len(units), 4)) for _ in "xy"
    )
    return {
        "level": rejects(x, y, groups=units),
        "level without groups": rejects(x, y, rows="independent"),
    }


def own_past(law, rng):
    return {"level": rejects(draw(law, rng, (200, 10)), lag=1)}


def lag_scan(kind, rng):
    x, y = blocks(rng, kind, (206, 5, 5), [0.5] * 2)
    lags = scan_lags(x[3:], y[:-3], range(7)).significant_lags
    return {"true lag": 3 in lags, "any false lag": bool(set(lags) - {3})}


def count_table(rng):
    activity = np.exp(0.5 * rng.standard_normal((200, 1)))
    x, y = (rng.poisson(2 * activity, (200, cells)) for cells in (20, 30))
    return {"level": rejects(x, y, counts=True), "on raw counts": rejects(x, y)}


def double_sparsity(rng):
    def doubled(correlations):
        sides = blocks(rng, "gaussian", (200, 30, 40), correlations)
        return [np.hstack([side, side + 0.05 * rng.standard_normal(side.shape)]) for side in sides]

    related = doubled([0.45] * 10)
    return {
        "level": rejects(*doubled([]), drop_factors=True),
        "power": rejects(*related, drop_factors=True),
        "power with all factors": rejects(*related),
    }


def studies():
    exact = {"level": LEVEL}
    for shape in SHAPES:
        for kind in MAIN:
            runs = 1500 if shape == SMALL or (shape, kind) in MORE_RUNS else 500
            yield Study(f"default: {kind} {shape}", partial(level, kind, shape), runs, exact)
            yield Study(f"power: {kind} {shape}", partial(beside, kind, shape), 50)
    for shape in (SMALL, MIDDLE, WIDE):
        for kind in ("skewed", *list(SERIES)[2:]):
            if shape == WIDE and "seasonal" in kind:
                yield Study(
                    f"other rows: {kind} {shape}",
                    partial(refusals, kind, shape),
                    100,
                    {"refused": (0.95, 1)},
                )
                continue
            runs = 1500 if kind == "common break" else 200
            yield Study(f"other rows: {kind} {shape}", partial(level, kind, shape), runs, exact)
    for kind, shape, runs in [
        *((kind, SMALL, 500) for kind in (*ENTRIES, "random walk", "seasonal", "common break")),
        ("random walk", MIDDLE, 1000),
        ("seasonal", MIDDLE, 1500),
        *((kind, MIDDLE, 300) for kind in ("seasonal AR", "common break", "growing variance")),
        ("random walk", WIDE, 300),
        *((law, (5000, 10, 10), 2000 if law == "skewed" else 400) for law in ENTRIES),
        ("mostly-zero", (200, 1, 1), 500),
        ("AR(0.9)", (40, 2, 2), 500),
    ]:
        yield Study(f"no pair: {kind} {shape}", partial(found_in, kind, shape, ()), runs, TESTS)
    for kind, shape, correlations, runs in [
        *((kind, SMALL, [0.8, 0.7, 0.6], 300) for kind in MAIN),
        ("gaussian", MIDDLE, [0.98, 0.95, 0.92], 300),
        ("random walk", MIDDLE, [0.98, 0.95, 0.92], 600),
        ("gaussian", MIDDLE, [0.99] * 10, 300),
    ]:
        trial = partial(planted_pairs, kind, shape, correlations)
        bands = {"right": (0.85, 1), "too many": AT_MOST}
        yield Study(f"planted: {len(correlations)} pairs, {kind} {shape}", trial, runs, bands)
    for shape, correlations in ((SMALL, [0.4]), (MIDDLE, [0.85]), (MIDDLE, [0.45] * 10)):
        trial = partial(found_in, "gaussian", shape, correlations)
        yield Study(f"weak pairs: {len(correlations)} of {correlations[0]} {shape}", trial, 200)
    for statistic in ("likelihood_ratio", "largest_root"):
        for kind in (*ENTRIES, "random walk"):
            trial = partial(level, kind, SMALL, statistic=statistic)
            yield Study(f"statistic: {statistic}, {kind} {SMALL}", trial, 400, exact)
    for law in ("gaussian", "mostly-zero"):
        yield Study(
            f"layout: sorted by y, {law}", partial(sorted_rows, law), 200, {"power": (0.8, 1)}
        )
        yield Study(f"layout: own past, {law}", partial(own_past, law), 400, exact)
    yield Study("layout: random walks with a rising index", rising_index, 400, exact)
    for kind in ("random walk", "seasonal"):
        yield Study(f"layout: 5% of rows missing, {kind}", partial(with_gaps, kind), 400, exact)
    for name, trial in {
        "60 clusters": clusters,
        "counts with a varying total": count_table,
        "double sparsity": double_sparsity,
    }.items():
        yield Study(f"layout: {name}", trial, 300, exact)
    for name, trial in {
        "panel 40 × 10": partial(panel, 40, 10),
        "panel 8 × 60": partial(panel, 8, 60),
        "panel 12 × 30, 30 + 30 columns": partial(panel, 12, 30, width=30),
        "panel 40 × 10, a fifth missing": partial(panel, 40, 10, kept=0.8),
        "panel 40 × 10, a fifth missing, 30 + 30 columns": partial(
            panel, 40, 10, width=30, kept=0.8
        ),
        "panel 20 × 20 without labels": partial(panel, 20, 20, labelled=False),
        "16 clusters of unequal size": unequal_clusters,
        "districts in regions": partial(neighbours, (380, 3, 4), ()),
        "districts in regions, 30 + 30 columns": partial(neighbours, (200, 30, 30), ()),
        "districts without regions": partial(neighbours, (380, 3, 4), (), labelled=False),
        "districts without regions, 30 + 30 columns": partial(
            neighbours, (200, 30, 30), (), labelled=False
        ),
    }.items():
        yield Study(f"groups: {name}", trial, 400, TESTS)
    yield Study(
        "groups: districts with a pair of 0.3", partial(neighbours, (380, 3, 4), [0.3]), 100
    )
    bands = {"true lag": (0.9, 1), "any false lag": AT_MOST}
    yield Study("layout: scan of 7 lags, random walk", partial(lag_scan, "random walk"), 200, bands)
