"""IndexRegressor: its accuracy, and the coverage of its intervals."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import ortho_group
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from benchmarks import SHARED, designs
from benchmarks.calibration import LAWS, Study, draw
from benchmarks.designs import MODELS, covered, subspace_error
from slicewise import SIR, IndexRegressor

N_ROWS, WIDTH = 400, 10
BAND, PREDICTION_BAND = (0.92, 0.98), (0.88, 0.92)
# The persistence of the columns and of the errors.
SERIES = {
    "AR(0.5) rows": (0.5, 0.5),
    "AR(0.9) rows": (0.9, 0.9),
    "random walks": (1, 1),
    "cointegrated walks": (1, 0.5),
}


def _sample(name, law, rng, n, d=WIDTH):
    x = draw(law, rng, (n, d))
    return x, MODELS[name].response(x, rng.standard_normal(n))


def accuracy(name, law, rng):
    (x, y), span = _sample(name, law, rng, N_ROWS), MODELS[name].span(WIDTH)
    model = IndexRegressor(inference=False).fit(x, y)
    figures = {"right count": float(model.n_components_ == len(span))}
    if len(span):
        figures["error"] = subspace_error(model.components_, span)
        figures["error at the right count"] = figures["error"] if figures["right count"] else np.nan
        figures["SIR's error"] = subspace_error(
            SIR(len(span), inference=False).fit(x, y).components_, span
        )
        figures["R² on new rows"] = model.score(*_sample(name, law, rng, 2000))
    return figures


def turned(name, rng):
    """The columns are mixed at random, so that no single one is a true direction."""
    (x, y), turn = _sample(name, "gaussian", rng, N_ROWS), ortho_group.rvs(WIDTH, random_state=rng)
    model, span = IndexRegressor(inference=False).fit(x @ turn, y), MODELS[name].span(WIDTH) @ turn
    return {
        "right count": float(model.n_components_ == len(span)),
        "error": subspace_error(model.components_, span),
    }


def short_noise(n, d, rng):
    model = IndexRegressor(inference=False).fit(*_sample("null", "gaussian", rng, n, d))
    return {"right count": float(model.n_components_ == 0)}


def wide(link, n, rng):
    x = designs.autocorrelated(rng, n, 1000)
    truth = np.zeros((1, 1000))
    truth[0, :50:10] = np.array([1, -1, 1, -1, 1]) / np.sqrt(5)
    index = x @ truth[0]
    y = (index + index**3 / 2 if link == "monotone" else x[:, 0] ** 2) + rng.standard_normal(n) / 2
    truth = truth if link == "monotone" else np.eye(1, 1000)
    model = IndexRegressor(inference=False).fit(x, y)
    return {
        "error": subspace_error(model.components_, truth),
        "false columns": np.sum(model.support_ & (truth[0] == 0)),
    }


def _with_dummy(law, rng, n):
    x = draw(law, rng, (n, 6))
    x[:, 1] = rng.random(n) < 0.4
    return x


@cache
def _true_effects(name, law):
    """By differences over a million rows. The second column is a dummy."""
    rng = np.random.default_rng(1)
    x, e = _with_dummy(law, rng, 10**6), rng.standard_normal(10**6)
    response, step = partial(MODELS[name].response, e=e), 1e-4 * np.eye(6)
    slopes = ((response(x + step[j]) - response(x - step[j])) / 2e-4 for j in range(6))
    effects = [slope[x[:, j] != 0].mean() for j, slope in enumerate(slopes)]
    effects[1] = np.mean(response(np.where(step[1], 1, x)) - response(np.where(step[1], 0, x)))
    covariance = np.cov(x.T)
    linear = np.linalg.solve(covariance, (x - x.mean(axis=0)).T @ MODELS[name].response(x, e))
    return np.array(effects), linear / len(x), covariance


def _nearest_true(model, name, covariance):
    """For each direction, the nearest in the true span, scaled to an index of variance 1."""
    span = MODELS[name].span(6)
    nearest = (
        model.components_ @ covariance @ span.T @ np.linalg.solve(span @ covariance @ span.T, span)
    )
    return nearest / np.sqrt(np.sum(nearest @ covariance * nearest, axis=1, keepdims=True))


def _interval_figures(model, name, law, rng):
    effects, linear, covariance = _true_effects(name, law)
    table, x = model.marginal_effects(), _with_dummy(law, rng, 2000)
    ends = table[["lower", "upper"]].to_numpy()
    figures = {
        "coefficients": covered(model.component_interval(), _nearest_true(model, name, covariance)),
        "effects": covered(ends, effects),
        "effects of x1 and x2": covered(ends[:2], effects[:2]),
        "linear": covered(table[["linear_lower", "linear_upper"]].to_numpy(), linear),
    }
    y = MODELS[name].response(x, rng.standard_normal(len(x)))
    return {**figures, "prediction": covered(model.predict_interval(x), y)}


def intervals(name, law, n, rng):
    x = _with_dummy(law, rng, n)
    model = IndexRegressor().fit(x, MODELS[name].response(x, rng.standard_normal(n)))
    return _interval_figures(model, name, law, rng)


def clustered_intervals(name, n_clusters, size, rng):
    values, groups = designs.clustered(rng, n_clusters, size, 7)
    x = values[:, 1:]
    x[:, 1] = rng.permutation(np.arange(n_clusters) < 0.4 * n_clusters)[groups]
    model = IndexRegressor().fit(x, MODELS[name].response(x, values[:, 0]), groups=groups)
    return _interval_figures(model, name, "gaussian", rng)


def weighted_intervals(name, rng):
    x = _with_dummy("gaussian", rng, 1200)
    y = MODELS[name].response(x, rng.standard_normal(len(x)))
    chance = np.where(y > np.median(y), 1.0, 0.3)
    drawn = rng.random(len(x)) < chance
    model = IndexRegressor(weight_kind="sampling").fit(x[drawn], y[drawn], 1 / chance[drawn])
    return _interval_figures(model, name, "gaussian", rng)


def fixed_effects(rng):
    """Six years of 100 districts, whose effects go with x1; a seventh year is predicted."""
    district, levels = np.tile(np.arange(100), 7), rng.standard_normal(100)
    x = rng.standard_normal((700, 4)) + levels[district, None] * [1, 0, 0, 0]
    frame = pd.DataFrame(x).add_prefix("x").assign(district=district)
    frame["y"] = x[:, 0] - x[:, 1] + 2 * levels[district] + rng.standard_normal(700)
    model = IndexRegressor().fit(frame[:600], "y", absorb="district")
    return {
        "effects": covered(model.marginal_effects()[["lower", "upper"]].to_numpy(), [1, -1, 0, 0]),
        "prediction": covered(model.predict_interval(frame[600:]), frame["y"][600:]),
    }


def treated_states(n_treated, rng):
    """30 states in 20 years, with errors that wander, and a law that has no effect."""
    state, year = np.divmod(np.arange(600), 20)
    x, errors = rng.standard_normal(600), rng.standard_normal((30, 20)).cumsum(axis=1).ravel()
    law = 1.0 * ((state < n_treated) & (year > 7))
    frame = pd.DataFrame({"state": state, "year": year, "law": law, "x": x, "y": x + 0.4 * errors})
    row = IndexRegressor().fit(frame, "y", absorb=["state", "year"]).marginal_effects().loc["law"]
    return {
        "effects": covered(row[["lower", "upper"]].to_numpy(), 0),
        "linear": covered(row[["linear_lower", "linear_upper"]].to_numpy(), 0),
    }


def _series(of_columns, of_errors, slope, rng):
    """A dated table whose columns and errors are autoregressive, with these persistences."""
    x, errors = (
        lfilter([1], [1, -persistence], rng.standard_normal((400, d)), axis=0)
        for d, persistence in ((4, of_columns), (1, of_errors))
    )
    return designs.dated(x), slope * x[:, 0] + errors[:, 0]


def time_series(of_columns, of_errors, rng):
    model = IndexRegressor().fit(*_series(of_columns, of_errors, 1, rng))
    table = model.marginal_effects()
    return {
        "one direction": float(model.roles_.count("mean") == 1),
        "effects": covered(table[["lower", "upper"]].to_numpy(), [1, 0, 0, 0]),
        "linear": covered(table[["linear_lower", "linear_upper"]].to_numpy(), [1, 0, 0, 0]),
    }


def unrelated_series(persistence, rng):
    model = IndexRegressor(inference=False).fit(*_series(persistence, persistence, 0, rng))
    return {"right count": float(model.n_components_ == 0)}


def prediction(name, method, n, rng):
    model = IndexRegressor(method).fit(*_sample(name, "gaussian", rng, n))
    x, y = _sample(name, "gaussian", rng, 2000)
    return {"prediction": covered(model.predict_interval(x), y)}


def five_folds(table, target, rng):
    folds = KFold(5, shuffle=True, random_state=rng.integers(2**31))
    models = (IndexRegressor(inference=False), LinearRegression(), HistGradientBoostingRegressor())
    x, y = table.drop(columns=target), table[target]
    ours, linear, boosted = (cross_val_score(model, x, y, cv=folds).mean() for model in models)
    gain = ours - max(linear, boosted)
    return {"R²": ours, "linear": linear, "boosting": boosted, "gain on the better peer": gain}


def _real_tables():
    tables = {"diabetes": (load_diabetes(as_frame=True).frame, "target")}
    if SHARED.is_dir():
        athletes = pd.read_csv(SHARED / "reference/sdr/ais.csv").select_dtypes("number")
        houses = pd.read_csv(SHARED / "data/tidy/california.csv")
        tables |= {"athletes": (athletes, "LBM"), "california": (houses, "median_house_value")}
    return tables


def studies():
    # Half of plain SIR's error on Li's two models, and the right count in nine runs of ten.
    errors = {"quad": (0, 0.18), "ratio": (0, 0.135), "sym": (0, 0.1)}
    for name in ("null", "lin", "quad", "ratio", "sym", "mix", "wave", "spread", "mean and spread"):
        bands = {"right count": (0.9, 1), "error": errors.get(name, (0, 1))}
        if name == "spread":  # No worse than SIR, which is told the count.
            bands["error at the right count"] = (0, 0.28)
        yield Study(f"accuracy, {name}", partial(accuracy, name, "gaussian"), 50, bands)
    for name in ("quad", "ratio"):
        bands = {"right count": (0.9, 1), "error": errors[name]}
        yield Study(f"accuracy, {name}, turned", partial(turned, name), 50, bands)
    for name in ("null", "lin", "mix"):
        for law in LAWS[1:]:
            yield Study(
                f"accuracy, {name}, {law}",
                partial(accuracy, name, law),
                200 if name == "null" else 50,
                {"right count": (0.9, 1)},
            )
    for n, d in ((15, 3), (40, 5), (100, 5)):
        yield Study(
            f"accuracy, null, {n} × {d}", partial(short_noise, n, d), 200, {"right count": (0.9, 1)}
        )
    for link, n in (("monotone", 200), ("symmetric", 400)):
        yield Study(
            f"accuracy, {link}, {n} × 1,000", partial(wide, link, n), 20, {"error": (0, 0.1)}
        )

    bands = dict.fromkeys(("coefficients", "effects", "effects of x1 and x2", "linear"), BAND)
    bands["prediction"] = PREDICTION_BAND
    for name in ("lin", "growth", "mix", "mean and spread"):
        yield Study(f"intervals, {name}", partial(intervals, name, "gaussian", 600), 60, bands)
    for law in LAWS:
        yield Study(f"intervals, bend, {law}", partial(intervals, "bend", law, 600), 150, bands)
    yield Study("intervals, ratio", partial(intervals, "ratio", "gaussian", 600), 60, bands)
    for shape in ((100, 8), (20, 30)):
        trial = partial(clustered_intervals, "bend", *shape)
        yield Study(f"intervals, bend, {shape[0]} clusters", trial, 60, bands)
    yield Study("intervals, bend, sampling weights", partial(weighted_intervals, "bend"), 60, bands)
    for name, persistences in SERIES.items():
        yield Study(f"intervals, {name}", partial(time_series, *persistences), 100, bands)
    for name, persistence in (("AR(0.9)", 0.9), ("random walks", 1)):
        trial = partial(unrelated_series, persistence)
        yield Study(f"accuracy, null, {name}", trial, 100, {"right count": (0.9, 1)})
    for count in (3, 6, 15):
        yield Study(
            f"intervals, {count} treated states", partial(treated_states, count), 150, bands
        )
    yield Study("intervals, fixed effects", fixed_effects, 60, bands)
    for name, method, n in (("ratio", "auto", 400), ("ratio", "sir", 400), ("lin", "auto", 100)):
        yield Study(
            f"prediction, {name}, {method}, n={n}", partial(prediction, name, method, n), 30, bands
        )
    for name, (table, target) in _real_tables().items():
        long = name == "california"
        bands = {"R²": (0.76, 1)} if long else {"gain on the better peer": (0, 1)}
        yield Study(
            f"five folds, {name}", partial(five_folds, table, target), 3 if long else 10, bands
        )
