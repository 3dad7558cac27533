"""Accuracy of smoothed counts and densities, and how often a false mode is reported.

The comparison on random mixtures needs R with the package ks.
"""

import json
from functools import partial
from itertools import count

import numpy as np
from scipy import stats

from benchmarks import SHARED
from benchmarks.calibration import LAWS, Study, draw
from benchmarks.mixtures import Mixture, plug_in_bandwidth
from slicewise import BinnedDensity, smooth_counts

WAND_JONES = SHARED / "reference/density/wand_jones.json"
METHODS = ("auto", "simonoff")
_X = (np.arange(50) + 0.5) / 50
SHAPES = {
    "falling": np.exp(-5 * _X),
    "bell": _X**2 * (1 - _X) ** 2,
    "two peaks": stats.norm(0.3, 0.08).pdf(_X) + stats.norm(0.7, 0.08).pdf(_X),
    "flat": np.ones(50),
    "two-way": stats.multivariate_normal([0.5, 0.5], [[0.04, 0.024], [0.024, 0.04]]).pdf(
        np.stack(np.meshgrid(_X[2::5], _X[2::5]), axis=-1)
    ),
}
SMOOTHERS = ("auto", "aitchison-aitken", "ordered", "boundary", "local", "simonoff")


def counts_trial(shape, rows, rng):
    """Squared error over that of raw frequencies."""
    p = SHAPES[shape] / SHAPES[shape].sum()
    counts = rng.multinomial(rows, p.ravel()).reshape(p.shape)
    errors = {m: ((smooth_counts(counts, m).probabilities - p) ** 2).sum() for m in SMOOTHERS}
    return {method: error * rows / (1 - (p**2).sum()) for method, error in errors.items()}


def wand_jones_trial(entries, method, rows, repeats, _):
    """Integrated squared error over the mean that ks 1.14 has on the same 20 samples."""
    repeat, ratios = next(repeats) % 20, {}
    for name, entry in entries.items():
        mixture = Mixture.of(entry)
        x = mixture.draw(np.random.default_rng([rows, entry["index"], repeat]), rows)
        ratios[name] = mixture.error(BinnedDensity(method).fit(x)) / entry["mise"][str(rows)]["ks"]
    return {**ratios, "mean": np.mean(list(ratios.values()))}


def random_mixture_trial(rows, rng):
    mixture = Mixture.at_random(rng)
    x = mixture.draw(rng, rows)
    theirs = mixture.kernel_error(x, plug_in_bandwidth(x))
    ours = {method: mixture.error(BinnedDensity(method).fit(x)) / theirs for method in METHODS}
    return {**ours, "log auto": np.log(ours["auto"]), "auto beats ks": ours["auto"] < 1}


def _with_outliers(number, x, rng):
    return np.vstack([x[number:], rng.uniform(1e4, 2e4, (number, 2))])


class _WithZeros:
    """Exactly 0 with probability 0.4, and otherwise lognormal."""

    def rvs(self, size, random_state):
        return random_state.lognormal(size=size) * (random_state.random(size) > 0.4)

    def pdf(self, x):
        return np.where(x == 0, 0.4, 0.6 * stats.lognorm(1).pdf(x))


class _WithCluster:
    """Normal, with 2% of the values 1,000 deviations away."""

    def rvs(self, size, random_state):
        return random_state.normal(size=size) + 1000 * (random_state.random(size) < 0.02)

    def pdf(self, x):
        return 0.98 * stats.norm.pdf(x) + 0.02 * stats.norm.pdf(x - 1000)


# The law of each coordinate, what is done to the sample, its declared bounds, and the target.
HARD = {
    "normal": (stats.norm, None, None, 0.06),
    "one outlier": (stats.norm, partial(_with_outliers, 1), None, 0.06),
    "1% outliers": (stats.norm, partial(_with_outliers, 10), None, 0.06),
    "8% outliers": (stats.norm, partial(_with_outliers, 80), None, 0.13),
    "t with 3 df": (stats.t(3), None, None, 0.06),
    "Cauchy": (stats.cauchy, None, None, 0.11),
    "lognormal": (stats.lognorm(1), None, None, 0.06),
    "lognormal with σ = 2": (stats.lognorm(2), None, None, 0.14),
    "exponential with its bound": (stats.expon, None, (0, None), 0.06),
    "exponential": (stats.expon, None, None, 0.17),
    "uniform with its bounds": (stats.uniform, None, (0, 1), 0.06),
    "uniform": (stats.uniform, None, None, 0.13),
    "rounded to whole deviations": (stats.norm, lambda x, _: x.round(), None, 0.08),
    "40% zeros": (_WithZeros(), None, None, 0.08),
    "distant cluster": (_WithCluster(), None, None, 0.06),
}


def hard_trial(name, rng):
    """Total variation from the true density, ∫(f − f̂)₊, at 1,000 rows."""
    law, spoil, bounds, _ = HARD[name]
    x, fresh = (law.rvs(size=(rows, 2), random_state=rng) for rows in (1_000, 4_000))
    x, truth = spoil(x, rng) if spoil else x, law.pdf(fresh).prod(axis=1)
    fits = {method: BinnedDensity(method, bounds=bounds).fit(x) for method in METHODS}
    return {
        method: (1 - np.exp(fit.score_samples(fresh)) / truth).clip(min=0).mean()
        for method, fit in fits.items()
    }


def modes_trial(law, rows, gap, rng):
    """Whether a second mode is reported, away from point masses."""
    x = draw(law, rng, (rows, 2))
    x[: rows // 3, 0] += gap
    found = {}
    for method in METHODS:
        modes = BinnedDensity(method).fit(x).modes_
        found[method] = (modes[["x0", "x1"]] != 0).all(axis=1).sum() > 1
    return found


def studies():
    for shape in SHAPES:
        for rows in (50, 250):
            trial = partial(counts_trial, shape, rows)
            yield Study(f"counts, {shape}, n = {rows}", trial, 60, {"auto": (0, 0.25)})
    if WAND_JONES.exists():
        entries = json.loads(WAND_JONES.read_text())
        targets = {("auto", 100): (1.2, 0.75), ("auto", 1000): (0.75, 0.45)}
        for method in METHODS:
            for rows in (100, 1000):
                each, mean = targets.get((method, rows), (1.5, 1.1))
                bands = {**dict.fromkeys(entries, (0, each)), "mean": (0, mean)}
                trial = partial(wand_jones_trial, entries, method, rows, count())
                yield Study(f"Wand and Jones, {method}, n = {rows}", trial, 20, bands)
    for rows, target in ((100, 0.75), (1000, 0.5)):
        bands = {"log auto": (-np.inf, np.log(target))}
        yield Study(f"random mixtures, n = {rows}", partial(random_mixture_trial, rows), 50, bands)
    for name, (*_, target) in HARD.items():
        yield Study(f"hard data, {name}", partial(hard_trial, name), 20, {"auto": (0, target)})
    for law in LAWS:
        for rows in (100, 2000):
            bands = dict.fromkeys(METHODS, (0, 0.05))
            trial = partial(modes_trial, law, rows, 0)
            yield Study(f"false mode, {law}, n = {rows}", trial, 100, bands)
    for rows in (100, 500):
        yield Study(f"true second mode, n = {rows}", partial(modes_trial, LAWS[0], rows, 4), 100)
