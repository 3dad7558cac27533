"""False alarms, recovery from contamination, and the level of the test of fit."""

from functools import partial, reduce
from itertools import product

import numpy as np

from benchmarks.calibration import Study
from slicewise import fit_table
from slicewise.tables.cells import margins_of
from slicewise.tables.design import Design
from slicewise.tables.likelihood import maximum_likelihood
from slicewise.tables.outliers import screen

RATIO = "error over maximum likelihood's"


def independent(shape, ratio, rise=np.geomspace):
    """Probabilities whose margins rise by `ratio`, reversed on alternate axes."""
    margins = [rise(1, ratio, size)[:: (-1) ** axis] for axis, size in enumerate(shape)]
    cells = reduce(np.multiply.outer, margins)
    return cells / cells.sum()


def probabilities(shape, ratio, model):
    cells = independent(shape, ratio)
    if model == "pairwise":
        u, v, w = np.ix_(*(np.linspace(-1, 1, size) for size in shape))
        cells = cells * np.exp((u * v + u * w + v * w) / 2)
    if model == "quasi-independence":
        np.fill_diagonal(cells, 0)
    return cells / cells.sum()


def multinomial(rng, total, cells):
    return rng.multinomial(total, cells.ravel()).reshape(cells.shape)


def some_cells(rng, shape, share):
    size = np.prod(shape)
    return (rng.permutation(size) < max(int(share * size), 1)).reshape(shape)


def error(expected, cells):
    return np.abs(expected / expected.sum() - cells).sum() / 2


def clean(shape, total, ratio, model, rng, method="robust"):
    cells = probabilities(shape, ratio, model)
    fit = fit_table(multinomial(rng, total, cells), model, method, random_state=rng)
    rejects = np.nan if np.isnan(fit.pvalue) else fit.pvalue <= 0.05
    return {"any flag": fit.outliers.any(), "test rejects": rejects}


def contaminated(shape, total, model, method, rng):
    """A tenth of the cells, anywhere, each get 12 times the mean count, and at least 30."""
    cells = probabilities(shape, 3, model)
    planted = some_cells(rng, shape, 0.1)
    counts = multinomial(rng, total, cells) + planted * max(12 * total // cells.size, 30)
    return recovery(fit_table(counts, model, method, random_state=rng), model, cells, planted)


def scattered(total, number, gain, rng):
    """Some cells of a 5 × 5 table with linear margins, no two in a line, each get `gain`."""
    cells, planted = independent((5, 5), 3, np.linspace), np.zeros((5, 5), bool)
    planted[rng.permutation(5)[:number], rng.permutation(5)[:number]] = True
    fit = fit_table(multinomial(rng, total, cells) + gain * planted, random_state=rng)
    return recovery(fit, "independence", cells, planted) | {"error": error(fit.expected, cells)}


def recovery(fit, model, cells, planted):
    counts = fit.observed
    design = Design.of(margins_of(model, fit.axes), np.ones(cells.shape, bool))
    likeliest = error(maximum_likelihood(counts, design), cells)
    informed = error(maximum_likelihood(counts, design, ~planted), cells)
    return {
        RATIO: error(fit.expected, cells) / likeliest,
        "the same if told the planted cells": informed / likeliest,
        "planted cells flagged": fit.outliers[planted].mean(),
        "other cells flagged": fit.outliers[~planted].mean(),
    }


def efficiency(rng):
    cells = independent((5, 5), 3)
    counts = multinomial(rng, 500, cells)
    methods = ("ml", "robust", "ltcs", "lmcs", "ltwsr", "lmwsr", "depth")
    return {f"error of {m}": error(fit_table(counts, method=m).expected, cells) for m in methods}


def compound(rng, means):
    return rng.gamma(2 * rng.poisson(means), 0.37)


def heavy_tailed(rng, means, scale=0.3):
    return means * np.exp(scale * rng.standard_t(5, means.shape))


NOISES = {
    "mildly overdispersed counts": lambda rng, means: rng.poisson(rng.gamma(2 * means, 0.5)),
    "negative binomial": lambda rng, means: rng.poisson(rng.gamma(5, means / 5)),
    "clustered counts": lambda rng, means: rng.poisson(rng.gamma(means / 4, 4)),
    "lognormal counts": lambda rng, means: rng.poisson(rng.lognormal(np.log(means), 0.7)),
    "heavy-tailed counts": lambda rng, means: rng.poisson(heavy_tailed(rng, means)),
    "lognormal amounts": lambda rng, means: rng.lognormal(np.log(means), 1),
    "gaussian amounts": lambda rng, means: means * np.abs(rng.normal(1, 0.15, means.shape)),
    "heavy-tailed amounts": heavy_tailed,
    "gamma amounts": lambda rng, means: rng.gamma(2, means / 2),
    "sums of payments": lambda rng, means: compound(rng, means / 5),
    "mostly-zero amounts": lambda rng, means: (
        rng.lognormal(np.log(means), 0.5) * (rng.random(means.shape) < 0.4)
    ),
}


def noisy(noise, shape, mean, rng):
    means = independent(shape, 5) * np.prod(shape) * mean
    values = NOISES[noise](rng, means)
    planted = some_cells(rng, shape, 0.05)
    dirty = fit_table(values + planted * np.rint(200 * means))
    fit = fit_table(values)
    return {
        "any flag": fit.outliers.any(),
        "planted cells flagged": dirty.outliers[planted].mean(),
    }


def thinly_heavy(side, mean, scale, rng):
    """Counts so small that Poisson noise hides their heavy tail in all but a cell or two."""
    means = independent((side, side), 5) * side**2 * mean
    return {"any flag": flags(rng.poisson(heavy_tailed(rng, means, scale))).any()}


def lone(side, mean, rng):
    """One cell of a Poisson table is raised by 5 or by 8 standard deviations, in square roots."""
    means = independent((side, side), 5) * side**2 * mean
    planted, figures = some_cells(rng, means.shape, 0), {}
    for rise in (5, 8):
        counts = rng.poisson((np.sqrt(means) + planted * rise / 2) ** 2)
        for noise in ("auto", "poisson"):
            figures[f"flagged at {rise}, {noise}"] = flags(counts, noise)[planted].item()
    return figures


def flags(counts, noise="auto"):
    """`fit_table`'s flags, without the time that it takes to simulate a p-value."""
    design = Design.of([(0,), (1,)], np.outer(counts.any(axis=1), counts.any(axis=0)))
    return screen(counts.astype(float), design, noise, 0.05, robust=True).outliers


def _name(shape, total, model):
    return f"{'×'.join(map(str, shape))}, N = {total:,}" + f", {model}" * (model != "independence")


def studies():
    for shape, total, ratio, model, runs in [
        ((2, 8), 200, 3, "independence", 1000),
        ((3, 3), 100, 3, "independence", 1000),
        ((5, 5), 66, 3, "independence", 1000),
        ((5, 5), 500, 3, "independence", 1000),
        ((10, 10), 50, 10, "independence", 1000),
        ((10, 10), 1000, 3, "independence", 1000),
        ((20, 20), 200, 10, "independence", 400),
        ((40, 40), 800, 10, "independence", 1000),
        ((40, 40), 8000, 300, "independence", 1000),
        ((100, 100), 100_000, 3, "independence", 400),
        ((200, 200), 200_000, 10, "independence", 300),
        ((8, 8), 100, 3, "quasi-independence", 300),
        ((40, 40), 800, 3, "quasi-independence", 400),
        ((4, 4, 4), 64, 4, "independence", 500),
        ((4, 4, 4), 64, 4, "pairwise", 300),
        ((4, 4, 4), 200, 4, "pairwise", 1500),
        ((12, 12, 8), 1500, 3, "pairwise", 400),
        ((12, 12, 8), 8000, 3, "pairwise", 400),
    ]:
        yield Study(
            f"clean {_name(shape, total, model)}",
            partial(clean, shape, total, ratio, model),
            runs,
            {"any flag": (0, 0.08), "test rejects": (0.03, 0.07)},
        )
    for shape, total, model, runs in [
        ((5, 5), 500, "independence", 300),
        ((10, 10), 2000, "independence", 200),
        ((10, 10), 300, "independence", 200),
        ((30, 30), 18_000, "independence", 50),
        ((30, 30), 900, "independence", 50),
        ((8, 8, 8), 10_000, "pairwise", 50),
    ]:
        # With a few observations to a cell, sampling error alone is over a fifth of that error.
        is_sparse = total < 5 * np.prod(shape)
        yield Study(
            f"contaminated {_name(shape, total, model)}",
            partial(contaminated, shape, total, model, "robust"),
            runs,
            {"planted cells flagged": (0.9, 1)} | ({} if is_sparse else {RATIO: (0, 0.2)}),
        )
    for total, number, gain, bands in [
        (500, 2, 250, {"planted cells flagged": (0.98, 1), "error": (0, 0.07), RATIO: (0, 0.2)}),
        (500, 4, 250, {"planted cells flagged": (0.98, 1), "error": (0, 0.07)}),
        (66, 2, 30, {"planted cells flagged": (0.9, 1)}),
    ]:
        name = f"contaminated 5×5, N = {total}, {number} cells gain {gain}"
        yield Study(name, partial(scattered, total, number, gain), 300, bands)
    trial = partial(clean, (10, 10), 300, 3, "independence", method="ml")
    yield Study("clean 10×10, N = 300, maximum likelihood", trial, 500, {"any flag": (0, 0.08)})
    for method in ("ltcs", "lmcs", "ltwsr", "lmwsr", "depth"):
        trial = partial(contaminated, (5, 5), 500, "independence", method)
        yield Study(f"{method} on contaminated 5×5, N = 500", trial, 40)
    yield Study("every method on 5×5, N = 500", efficiency, 40)
    for noise in NOISES:
        sparse = [] if noise.endswith("amounts") else [((25, 25), 3)]
        for shape, mean in [*(((side, side), 50) for side in (4, 6, 10, 25)), *sparse]:
            name = f"noisy {'×'.join(map(str, shape))} of mean {mean}, {noise}"
            yield Study(name, partial(noisy, noise, shape, mean), 200, {"any flag": (0, 0.08)})
    for scale, means in ((0.3, (1, 3, 10)), (0.15, (3, 10, 30))):
        for mean, side in product(means, (4, 6, 8, 10, 15)):
            name = f"heavy tail of scale {scale} in {side}×{side} counts of mean {mean}"
            trial = partial(thinly_heavy, side, mean, scale)
            yield Study(name, trial, 1000 if scale == 0.3 else 500, {"any flag": (0, 0.08)})
    for side, mean in ((6, 3), (10, 3), (10, 20), (20, 3)):
        name = f"lone outlier in {side}×{side} Poisson counts of mean {mean}"
        yield Study(name, partial(lone, side, mean), 300)
