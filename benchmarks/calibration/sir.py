"""SIR: the coverage of its intervals and the level of its dimension test."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import stats

from benchmarks import designs
from benchmarks.calibration import LAWS, Study
from benchmarks.designs import MODELS, covered
from slicewise import SIR

NORMAL_BAND, HEAVY_BAND, LEVEL_BAND = (0.93, 0.97), (0.90, 0.98), (0.0, 0.07)
SERIES_BAND = (0.93, 0.98)


@dataclass(frozen=True)
class Design:
    """With the population's eigenvalues for ten slices, by quadrature, and its directions."""

    predictors: object
    response: object
    eigenvalues: tuple = ()
    directions: tuple = ((1.0,),)


def _noisy(slope, noise):
    return lambda x, e: slope * x[:, 0] + noise * e


_PLAIN = MODELS["normal"].response
DESIGNS = {
    "paper": Design(
        designs.normal,
        MODELS["paper"].response,
        (0.6051, 0.2497),
        ((-0.4808, 0.62, 0.62), (0.8768, 0.34, 0.34)),
    ),
    "linear_ar": Design(
        designs.autocorrelated, lambda x, e: x[:, 0] + x[:, 1] + e, (0.7193,), ((0.5774, 0.5774),)
    ),
    "sharp": Design(designs.normal, _noisy(1, 0.1), (0.9496,)),
    "weak": Design(designs.normal, _noisy(0.25, 1), (0.0564,)),
    "normal": Design(designs.normal, _PLAIN, (0.7672,)),
    "t5": Design(designs.multivariate_t5, _PLAIN, (0.6956,)),
    "t5_classes": Design(
        designs.multivariate_t5,
        lambda x, e: np.digitize(_PLAIN(x, e), [0.5, 1.5, 2.2, 2.8]),
        (0.4916,),
    ),
    "t5_tobit": Design(
        designs.multivariate_t5, lambda x, e: np.maximum(_PLAIN(x, e) - 0.25, 0), (0.5102,)
    ),
    "dummies": Design(designs.rare_dummies, _PLAIN, (0.7672,)),
    "null": Design(designs.normal, MODELS["null"].response, (), ()),
    "symmetric": Design(designs.normal, MODELS["sym"].response, (), ()),
    **{
        law: Design(designs.beside_normal(law), _PLAIN, (0.7672,))
        for law in ("lognormal", *LAWS[1:])
    },
}


def _figures(model, design, d):
    count = len(design.directions)
    figures = {"level": float(model.dimension_test_["pvalue"][count] <= 0.05)}
    figures["Li's level"] = model.dimension_test_["li_pvalue"].le(0.05).astype(float)[count]
    for j, value in enumerate(design.eigenvalues):
        figures[f"λ{j + 1}"] = covered(model.eigenvalue_interval()[j], value)
    truth = designs.Model(None, design.directions).span(d)
    shown = min(count, model.n_components_)
    if design.eigenvalues and not model.split:
        flips = np.sign(np.sum(truth[:shown] * model.components_[:shown], axis=1, keepdims=True))
        figures["coefficients"] = covered(model.component_interval()[:shown], truth[:shown] * flips)
    if len(design.eigenvalues) > 1:
        share = design.eigenvalues[0] / sum(design.eigenvalues)
        figures["Ψ1"] = covered(model.explained_interval()[0], share)
    if model.dimension_test_["li_pvalue"].isna().all():
        del figures["Li's level"]
    return figures


def independent_rows(design, n, d, options, rng):
    x = design.predictors(rng, n, d)
    model = SIR(**options).fit(x, design.response(x, rng.standard_normal(n)))
    return _figures(model, design, d)


def sampled_rows(design, n, d, rng):
    """Rows with a high response are drawn four times as often, and weighted back."""
    x = design.predictors(rng, n, d)
    y = design.response(x, rng.standard_normal(n))
    chance = np.where(y + x[:, -1] > 0, 1.0, 0.25)
    drawn = rng.random(n) < chance
    model = SIR(weight_kind="sampling").fit(x[drawn], y[drawn], 1 / chance[drawn])
    return _figures(model, design, d)


def clustered_rows(design, n_clusters, size, d, rng):
    values, groups = designs.clustered(rng, n_clusters, size, d + 1)
    x, y = values[:, 1:], design.response(values[:, 1:], values[:, 0])
    figures = _figures(SIR().fit(x, y, groups=groups), design, d)
    ignoring = SIR(inference=False).fit(x, y).dimension_test_["pvalue"][len(design.directions)]
    return {**figures, "level without groups": float(ignoring <= 0.05)}


def dated_rows(design, n, d, persistence, options, rng):
    values = designs.autoregressive(rng, n, d + 1, persistence)
    x, y = values[:, 1:], design.response(values[:, 1:], values[:, 0])
    figures = _figures(SIR(**options).fit(designs.dated(x), y), design, d)
    ignoring = SIR(inference=False).fit(x, y).dimension_test_["pvalue"][len(design.directions)]
    return {**figures, "level without dates": float(ignoring <= 0.05)}


def matrix_elements(n, persistence, rng):
    """On the normal design Kötter's matrix has the eigenvalue in its corner, and zeros."""
    values = designs.autoregressive(rng, n, 4, persistence)
    x, y = values[:, 1:], _PLAIN(values[:, 1:], values[:, 0])
    model = SIR(element_covariance=True).fit(designs.dated(x) if persistence else x, y)
    errors = model.corrected_matrix_[0] - [0.7672, 0, 0]
    # Dated rows come in n^(1/3) stretches, and so take Student's quantile.
    multiple = stats.t.ppf(0.975, n ** (1 / 3) - 1 if persistence else np.inf)
    reach = multiple * np.sqrt(np.diag(model.matrix_covariance_)[:3])
    return {"first row": np.mean(np.abs(errors) <= reach)}


def _bands(band, level=LEVEL_BAND):
    return {"level": level, **dict.fromkeys(("λ1", "λ2", "coefficients", "Ψ1"), band)}


def studies():
    def plain(name, n, d=8, bands=None, runs=1000, design=None, **options):
        label = ", ".join([name, f"n={n}", f"d={d}", *(f"{k}={v}" for k, v in options.items())])
        trial = partial(independent_rows, design or DESIGNS[name], n, d, options)
        return Study(label, trial, runs, bands or {"level": LEVEL_BAND})

    for name in ("paper", "linear_ar", "sharp", "weak", "dummies", "lognormal", *LAWS[1:]):
        yield plain(name, 1000, bands=_bands(NORMAL_BAND))
    yield plain("paper", 1000, 30, _bands(NORMAL_BAND))
    for name, n in (("t5", 1000), ("t5", 2000), ("t5_classes", 1000), ("t5_tobit", 1000)):
        yield plain(name, n, bands=_bands(NORMAL_BAND), runs=2000)
    for name, n, d in (
        ("null", 200, 8),
        ("symmetric", 500, 8),
        ("paper", 200, 8),
        ("t5", 200, 8),
        ("t5_classes", 300, 8),
        ("dummies", 500, 8),
        ("normal", 500, 40),
    ):
        yield plain(name, n, d)
    yield plain("linear_ar", 1000, bands=_bands(NORMAL_BAND), split=True)
    # The eigenvalue for 200 slices.
    unsliced = replace(DESIGNS["normal"], eigenvalues=(0.7992,))
    yield plain("normal", 2000, bands=_bands(NORMAL_BAND), runs=500, design=unsliced, slice_size=10)
    for rows, persistence in (("", 0), (", dated AR(0.8)", 0.8)):
        trial = partial(matrix_elements, 1000, persistence)
        yield Study(f"matrix elements, n=1000{rows}", trial, 500, {"first row": NORMAL_BAND})
    for name in ("normal", "t5"):
        band = NORMAL_BAND if name == "normal" else HEAVY_BAND
        trial = partial(sampled_rows, DESIGNS[name], 2000, 8)
        yield Study(f"{name}, sampling weights", trial, 1000, _bands(band))
    for name, n_clusters, size in (
        ("null", 20, 10),
        ("null", 100, 10),
        ("normal", 12, 30),
        ("normal", 20, 10),
        ("normal", 100, 10),
        ("paper", 200, 10),
    ):
        trial = partial(clustered_rows, DESIGNS[name], n_clusters, size, 8)
        yield Study(f"{name}, {n_clusters} clusters of {size}", trial, 1000, _bands(NORMAL_BAND))
    for name, n, persistence, options in (
        ("null", 500, 0.9, {}),
        ("null", 500, 1, {}),
        ("null", 2000, 1, {}),
        ("normal", 500, 0.5, {}),
        ("normal", 500, 0.9, {}),
        ("paper", 2000, 0.8, {}),
        ("normal", 2000, 0.8, {"split": True}),
    ):
        label = ", ".join([name, f"n={n}", f"dated AR({persistence})", *options])
        trial = partial(dated_rows, DESIGNS[name], n, 8, persistence, options)
        yield Study(label, trial, 400, _bands(SERIES_BAND))
