"""Levels and accuracy of SIR's relatives: second-order, sparse and partial, and predictor tests."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.calibration import LAWS, Study, draw
from benchmarks.designs import MODELS, autoregressive, dated
from slicewise.reduce import (
    PHD,
    SAVE,
    SIR,
    SIRII,
    DirectionalRegression,
    PartialSIR,
    SparseSIR,
    predictor_test,
)

METHODS = {"SAVE": SAVE, "SIR II": SIRII, "DR": DirectionalRegression, "pHd": PHD}
# The errors that the kernels are known to reach, in the order of SIR and METHODS.
ERRORS = {
    "lin": (0.08, 0.11, 1.00, 0.10, 0.95),
    "quad": (0.36, 0.61, 0.64, 0.35, 0.46),
    "ratio": (0.27, 0.71, 0.90, 0.36, 0.28),
    "sym": (0.94, 0.15, 0.15, 0.15, 0.18),
    "mix": (0.66, 0.23, 0.67, 0.18, 0.67),
}
SPARSE_ERRORS = {(1, 200): 0.06, (1, 500): 0.04, (2, 300): 0.23, (2, 500): 0.13}
SERIES = {"dated AR(0.5)": 0.5, "dated AR(0.9)": 0.9, "dated random walks": 1}
DESIGNS = (*LAWS, "multivariate t", "clustered", "sampling weights", *SERIES)
LEVEL = (0, 0.08)


def sampled(design, model, rng, n=400, d=10):
    """Predictors, response, the estimator's options and those of its fit."""
    x, noise = draw(design, rng, (n, d)), rng.standard_normal(n)
    options, roles = {}, {}
    if design == "multivariate t":
        x /= np.sqrt(rng.chisquare(5, (n, 1)) / 3)
    elif design in ("clustered", "12 clusters"):
        roles["groups"] = groups = np.arange(n) // (5 if design == "clustered" else n // 12)
        x = 0.5 * x + np.sqrt(0.75) * rng.standard_normal((groups[-1] + 1, d))[groups]
        noise = 0.5 * noise + np.sqrt(0.75) * rng.standard_normal(n)[groups]
    elif design == "sampling weights":
        options["weight_kind"] = "sampling"
        roles["sample_weight"] = rng.lognormal(sigma=0.7, size=n)
    elif design in SERIES:
        values = autoregressive(rng, n, d + 1, SERIES[design])
        x, noise = values[:, 1:], values[:, 0]
    return x, MODELS[model].response(x, noise), options, roles


def as_given(design, x):
    return dated(x) if design in SERIES else x


def subspace_error(components, truth):
    """The distance of two projectors: 0 if they agree, 1 if they are orthogonal."""
    true = np.array([np.pad(row, (0, components.shape[1] - len(row))) for row in truth], float)
    first, second = (np.linalg.qr(rows.T)[0] for rows in (components, true))
    squared = first.shape[1] + len(true) - 2 * np.sum((first.T @ second) ** 2)
    return np.sqrt(max(squared, 0) / (2 * len(true)))


def accuracy_trial(model, rng):
    x, y, _, _ = sampled("gaussian", model, rng)
    truth = MODELS[model].directions
    return {
        name: subspace_error(method(len(truth), inference=False).fit(x, y).components_, truth)
        for name, method in {"SIR": SIR, **METHODS}.items()
    }


def dimension_trial(design, model, n, d, rng):
    x, y, options, roles = sampled(design, model, rng, n, d)
    x, figures = as_given(design, x), {}
    for name, method in METHODS.items():
        found = method(inference=False, **options).fit(x, y, **roles).n_components_
        # pHd counts the directions of curvature only.
        true = len(MODELS[model].directions) - (name == "pHd" and model in ("lin", "mix"))
        figures |= {f"{name} too many": found > true, f"{name} right": found == true}
    return figures


def classical_trial(design, rng):
    x, y, _, _ = sampled(design, "sym", rng)
    return {
        f"{name}, {kind}": METHODS[name](1).fit(x, y).classical_test_[f"{kind}_pvalue"][1] < 0.05
        for name in ("SAVE", "pHd")
        for kind in ("normal", "general")
    }


def predictor_trial(design, model, rng):
    """The last columns have no effect. The very last is a noisy square of the first."""
    x, y, options, roles = sampled(design, model, rng)
    x[:, -1] += x[:, 0] ** 2 / 2
    hypotheses = {"idle": 8, "idle group": [5, 6, 7], "idle square": 9, "x1": 0, "x2": 1}
    table = predictor_test(as_given(design, x), y, hypotheses, **options, **roles).table
    table = table.set_index("predictor")
    figures = (table["pvalue"] < 0.05).to_dict()
    figures |= {
        f"idle, {part}": table[f"{part}_pvalue"]["idle"] < 0.05 for part in ("trend", "spread")
    }
    return figures


def adjusted_trial(design, rng):
    """Holm's adjustment leans on the far tail of each p-value."""
    x, y, options, roles = sampled(design, "null", rng)
    table = predictor_test(as_given(design, x), y, **options, **roles).table
    return {"any column": table["adjusted_pvalue"].min() < 0.05}


def published_predictor_trial(design, rng):
    x, y, _, _ = sampled(design, "mix", rng)
    tests = {method: predictor_test(x, y, 9, method=method).table for method in ("sir", "save")}
    return {
        f"{method}, {column}": table[column][0] < 0.05
        for method, table in tests.items()
        for column in ("pvalue", "normal_pvalue")
    }


def partial_trial(design, rng):
    """Three levels, with their own means, spreads and links."""
    x, _, options, roles = sampled(design, "null", rng, 600)
    level = np.arange(600) // 5 % 3
    index = x[:, 0] + x[:, 1]
    y = np.choose(level, [index, -index, np.exp(index / 2)]) + rng.standard_normal(600) / 2
    x = x * (1 + level[:, None] / 2) + level[:, None] * np.arange(10)
    x = as_given(design, x)
    found = PartialSIR(**options).fit(x, y + 3 * level, within=level, **roles).n_components_
    return {"too many": found > 1, "right": found == 1}


def wide_sample(count, n, rng, d=1000):
    """Neighbouring columns correlate at 0.5. Each of `count` indices has five of them."""
    x = lfilter([np.sqrt(0.75)], [1, -0.5], rng.standard_normal((n, d + 20)))[:, 20:]
    truth = np.zeros((2, d))
    truth[0, :50:10], truth[1, 50:100:10] = [1, -1, 1, -1, 1], 1
    first, second = truth @ x.T / np.sqrt(5)
    noise = rng.standard_normal(n)
    y = first + first**3 / 2 + noise / 2 if count == 1 else first * np.exp(second) + noise / 5
    return x, y, truth[:count]


def sparse_trial(count, n, rng):
    x, y, truth = wide_sample(count, n, rng)
    model, true = SparseSIR(count).fit(x, y), truth.any(axis=0)
    return {
        "error": subspace_error(model.components_, truth),
        "true columns": np.sum(model.support_ & true),
        "false columns": np.sum(model.support_ & ~true),
        "dimension right": model.n_significant_ == count,
    }


def sparse_level_trial(design, rng):
    x, noise, options, roles = sampled(design, "null", rng, 300, 500)
    x, y = as_given(design, x), x[:, 0] + x[:, 1] + noise / 2
    idle = SparseSIR(1, inference=False, **options).fit(x, noise, **roles)
    model = SparseSIR(**options).fit(x, y, **roles)
    return {
        "any column of noise": idle.support_.any(),
        "any false column": model.support_[2:].any(),
        "too many": model.n_components_ > 1,
        "both true columns": model.support_[:2].all(),
    }


def studies():
    for model, errors in ERRORS.items():
        bands = {name: (0, e + 0.01) for name, e in zip(("SIR", *METHODS), errors, strict=True)}
        yield Study(f"accuracy, {model}", partial(accuracy_trial, model), 200, bands)
    too_many = {f"{name} too many": LEVEL for name in METHODS}
    for design in DESIGNS:
        for model in ("null", "lin", "sym", "mix"):
            trial = partial(dimension_trial, design, model, 400, 10)
            yield Study(f"dimension, {model}, {design}", trial, 200, too_many)
    for model in ("null", "sym"):
        yield Study(
            f"small, {model}, 50 rows",
            partial(dimension_trial, "gaussian", model, 50, 5),
            300,
            too_many,
        )
        trial = partial(dimension_trial, "12 clusters", model, 480, 5)
        yield Study(f"small, {model}, 12 clusters", trial, 300, too_many)
    for design in ("skewed", "multivariate t"):
        trial = partial(dimension_trial, design, "mix", 5000, 40)
        yield Study(f"large, mix, {design}", trial, 60, too_many)
    idle = dict.fromkeys(
        ("idle", "idle group", "idle square", "idle, trend", "idle, spread"), LEVEL
    )
    for design in DESIGNS:
        for model in ("ratio", "mix"):
            trial = partial(predictor_trial, design, model)
            yield Study(f"predictors, {model}, {design}", trial, 120, idle)
    yield Study(
        "predictors, mix, 12 clusters", partial(predictor_trial, "12 clusters", "mix"), 120, idle
    )
    for design in (*LAWS, "multivariate t", "clustered", "dated AR(0.5)"):
        yield Study(
            f"adjusted, {design}", partial(adjusted_trial, design), 200, {"any column": LEVEL}
        )
    for design in (*LAWS, "multivariate t"):
        yield Study(f"published dimension tests, {design}", partial(classical_trial, design), 100)
        trial = partial(published_predictor_trial, design)
        yield Study(f"published predictor tests, {design}", trial, 200)
    for design in DESIGNS:
        yield Study(f"partial, {design}", partial(partial_trial, design), 1000, {"too many": LEVEL})
    for (count, n), error in SPARSE_ERRORS.items():
        trial, bands = partial(sparse_trial, count, n), {"error": (0, error)}
        yield Study(f"sparse accuracy, K = {count}, n = {n}", trial, 50, bands)
    bands = dict.fromkeys(("any column of noise", "any false column", "too many"), LEVEL)
    for design in DESIGNS:
        yield Study(f"sparse level, {design}", partial(sparse_level_trial, design), 100, bands)
