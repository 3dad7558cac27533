"""The automatic method, the link, and the figures that come with them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_score

from benchmarks.calibration import draw
from benchmarks.designs import MODELS, clustered, covered, subspace_error
from slicewise import SIR, IndexRegressor, InputError
from slicewise.data.prepare import prepare
from slicewise.reduce.rows import thinned
from slicewise.summaries import sampling


def sample(rng, name, n=500, d=6):
    x = rng.standard_normal((n, d))
    return x, MODELS[name].response(x, rng.standard_normal(n))


@pytest.mark.parametrize(
    ("name", "roles", "most_error"),
    [
        ("lin", ["mean"], 0.12),
        ("sym", ["mean"], 0.08),
        ("quad", ["mean", "mean"], 0.15),
        ("ratio", ["mean", "mean"], 0.15),
        ("wave", ["mean", "mean"], 0.15),
        ("spread", ["spread"], 0.35),
        ("mean and spread", ["mean", "spread"], 0.3),
    ],
)
def test_finds_the_directions_and_their_roles(rng, name, roles, most_error):
    model = IndexRegressor(inference=False).fit(*sample(rng, name))
    assert model.roles_ == roles
    assert subspace_error(model.components_, MODELS[name].span(6)) < most_error


def test_noise_gets_no_direction_and_predicts_the_mean(rng):
    x, y = sample(rng, "null")
    model = IndexRegressor().fit(x, y)
    assert model.transform(x).shape == (500, 0)
    assert_allclose(model.predict(x), y.mean())
    assert "No direction" in model.summary().headline
    assert [table.title for table in model.summary().tables] == ["Least squares"]


@pytest.mark.parametrize(("n", "d"), [(15, 3), (25, 3), (40, 5)])
def test_a_small_table_of_noise_seldom_gets_a_direction(rng, n, d):
    fits = (IndexRegressor(inference=False).fit(*sample(rng, "null", n, d)) for _ in range(30))
    assert sum(fit.n_components_ > 0 for fit in fits) <= 5


def test_skewed_predictors_add_no_direction(rng):
    x = rng.exponential(size=(2000, 6))
    model = IndexRegressor(inference=False).fit(x, x[:, :4].sum(axis=1) + rng.standard_normal(2000))
    assert model.roles_ == ["mean"]


def test_an_exact_line_is_fitted_exactly(rng):
    x = rng.standard_normal((100, 3))
    model = IndexRegressor().fit(x, x @ [1, 2, 3] + 4)
    assert_allclose(model.predict(x), x @ [1, 2, 3] + 4, atol=1e-5)
    assert_allclose(model.effects_["effect"], [1, 2, 3], atol=1e-5)


def test_wild_responses_do_not_steer_the_directions(rng):
    x = rng.standard_normal((400, 10))
    y = np.exp(1.5 * x[:, 0] + rng.standard_normal(400))
    model = IndexRegressor(inference=False).fit(x, y)
    assert model.compressed_
    assert subspace_error(model.components_, np.eye(1, 10)) < 0.2


@pytest.mark.parametrize("column", [0, 3], ids=["predictor", "response"])
def test_one_mistyped_value_neither_hides_a_direction_nor_adds_one(rng, column):
    table = np.column_stack(sample(rng, "normal", 200, 3))
    table[0, column] = -99_999
    model = IndexRegressor(inference=False).fit(table[:, :3], table[:, 3])
    assert model.roles_ == ["mean"]
    assert subspace_error(model.components_, np.eye(1, 3)) < 0.15


def test_extreme_values_do_not_set_a_columns_scale(rng):
    x, y = sample(rng, "bend", 3000)
    x[:3, 1] = 500
    model = IndexRegressor(inference=False).fit(x, y)
    assert list(model.fences_) == ["x1"]
    assert model.correlations_[0, 0] > model.correlations_[0, 1]


def test_a_column_that_is_mostly_zero_is_not_taken_for_extreme(rng):
    x, y = sample(rng, "lin", 2000)
    for share in (0.02, 0.08, 0.1, 0.12):
        x[:, 5] = rng.standard_normal(2000) * (rng.random(2000) < share)
        assert IndexRegressor("sir", refine=True, inference=False).fit(x, y).fences_ == {}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wide_table_takes_the_sparse_route(rng, form):
    x = rng.standard_normal((300, 600))
    y = np.tanh(x[:, 3] - x[:, 400]) + 0.3 * rng.standard_normal(300)
    model = IndexRegressor().fit(form(x), y)
    assert np.flatnonzero(model.support_).tolist() == [3, 400]
    assert np.isnan(model.component_interval()).all()
    assert model.held_out_r2_ > 0.75
    assert "selected first, 2 of the 600" in " ".join(model.summary().details)


@pytest.mark.parametrize("method", ["sir", "save", "sir2", "dr", "phd", "sparse"])
def test_a_named_method_keeps_its_own_directions(rng, method):
    x, y = sample(rng, "quad")
    model = IndexRegressor(method, 2).fit(x, y)
    assert_allclose(model.transform(x), model.reducer_.transform(x), atol=1e-12)
    assert np.isnan(model.effects_["effect_se"]).all()
    assert model.score(x, y) > 0.4
    assert model.summary().title.startswith(model.reducer_.title)


def test_refined_directions_have_their_own_smaller_errors(rng):
    x, y = sample(rng, "quad", 1000)
    plain, refined = (IndexRegressor("sir", 2, refine=flag).fit(x, y) for flag in (False, True))
    assert_allclose(plain.component_se_, SIR(2).fit(x, y).component_se_)
    assert refined.component_se_[:, 2:].mean() < plain.component_se_[:, 2:].mean() / 2


def test_effects_are_the_changes_in_the_predictions(rng):
    x, y = sample(rng, "bend", 600, 3)
    data = pd.DataFrame(x, columns=["a", "b", "rare"]).assign(kind=rng.choice(list("uvw"), 600))
    data["rare"] *= rng.random(600) < 0.2
    model = IndexRegressor(clip=False).fit(data, y + (data["kind"] == "v") + data["rare"])
    effects = model.effects_["effect"]

    def change(rows, before, after):
        return np.mean(model.predict(rows.assign(**after)) - model.predict(rows.assign(**before)))

    some = data[data["rare"] != 0]
    assert effects["a"] == pytest.approx(change(data, {}, {"a": data["a"] + 1e-6}) / 1e-6, rel=1e-4)
    assert effects["rare"] == pytest.approx(
        change(some, {}, {"rare": some["rare"] + 1e-6}) / 1e-6, rel=1e-3
    )
    either = data[data["kind"] != "w"]
    assert effects["kind=v"] == pytest.approx(change(either, {"kind": "u"}, {"kind": "v"}))


def test_the_linear_fit_beside_it_is_that_of_statsmodels(rng):
    x, y = sample(rng, "quad")
    expected = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC3")
    effects = IndexRegressor().fit(x, y).effects_
    assert_allclose(effects["linear"], expected.params[1:])
    assert_allclose(effects["linear_se"], expected.bse[1:])


def test_on_a_linear_model_the_effects_errors_are_those_of_least_squares(rng):
    effects = IndexRegressor().fit(*sample(rng, "lin", 8000)).effects_
    assert_allclose(effects["effect_se"], effects["linear_se"], rtol=0.05)


def test_a_direction_of_dummies_gets_no_intervals(rng):
    x, _ = sample(rng, "mix")
    x[:, 1] = x[:, 1] > 0
    model = IndexRegressor().fit(x, MODELS["mix"].response(x, rng.standard_normal(500)))
    assert np.isnan(model.component_se_).all(axis=1).tolist() == [False, True]
    assert "No coefficient intervals for direction 2" in " ".join(model.summary().details)


def test_prediction_intervals_cover_and_follow_the_spread(rng):
    model = IndexRegressor().fit(*sample(rng, "mean and spread", 3000))
    x, y = sample(rng, "mean and spread", 20_000)
    ends = model.predict_interval(x)
    assert 0.88 < covered(ends, y) < 0.92
    assert 0.85 < covered(ends[x[:, 1] > 1], y[x[:, 1] > 1]) < 0.95
    assert model.held_out_r2_ == pytest.approx(model.score(x, y), abs=0.03)


def test_intervals_widen_beyond_the_data_and_stop_at_a_natural_limit(rng):
    x, y = sample(rng, "lin")
    model = IndexRegressor().fit(x, y)
    near, far = np.diff(model.predict_interval(np.eye(1, 6) * [[0], [30]]))
    assert far > 3 * near
    ends = IndexRegressor().fit(x, y > 0).predict_interval(x)
    assert (ends.min(), ends.max()) == (0, 1)


def test_two_classes_are_read_as_zero_and_one(rng):
    x, y = sample(rng, "lin")
    model = IndexRegressor().fit(x, pd.Series(np.where(y > 0, "yes", "no"), name="works"))
    assert model.response_name_ == "works=yes"
    assert_allclose(model.predict(x), IndexRegressor().fit(x, y > 0).predict(x))


@pytest.mark.parametrize("rare", ["a", "z"], ids=["base", "other"])
@pytest.mark.parametrize("make", [SIR, IndexRegressor])
def test_a_rare_level_gets_no_interval(rng, make, rare):
    x, y = sample(rng, "normal", 200, 2)
    data = pd.DataFrame(x, columns=["u", "v"]).assign(kind=[rare] * 2 + ["m", "n"] * 99)
    blank = np.isnan(make().fit(data, y).component_se_[0]).tolist()
    assert blank == [False, False, rare == "a", True]


def test_a_repeated_code_is_a_cluster_and_its_name_no_predictor(rng):
    x, y = sample(rng, "normal", 300, 2)
    units = np.arange(60).repeat(5)
    data = pd.DataFrame(x, columns=["u", "v"]).assign(y=y)
    panel = data.assign(code=[f"{u:03}" for u in units], name=[f"town {u}" for u in units])
    model = SIR().fit(panel, "y")
    assert model.data_notes_.left_out == {"code": "identifier", "name": "names the clusters"}
    assert_allclose(model.component_se_, SIR().fit(data, "y", groups=units).component_se_)


def test_a_response_that_one_value_dominates_is_pointed_out(rng):
    x, y = sample(rng, "normal", 200, 2)
    y[5] = 99_999
    assert "99,999" in " ".join(IndexRegressor(inference=False).fit(x, y).summary().details)


def test_fractions_are_sampling_weights(rng):
    (x, y), weights = sample(rng, "normal"), rng.uniform(100, 200, 500)
    expected = SIR(weight_kind="sampling").fit(x, y, weights)
    assert_allclose(SIR().fit(x, y, weights).component_se_, expected.component_se_)


def test_rounded_survey_weights_do_not_overfit_the_link(rng):
    (x, y), weights = sample(rng, "normal"), rng.integers(100, 200, 500)
    model = IndexRegressor(inference=False).fit(x, y, weights)
    assert model.roles_ == ["mean"]
    assert "as sampling weights" in " ".join(model.summary().notes)


def test_frequencies_equal_repeated_rows(rng):
    x, y = sample(rng, "bend", 200, 3)
    counts = rng.integers(0, 4, 200)
    weighted = IndexRegressor().fit(x, y, counts)
    repeated = IndexRegressor().fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict(x), repeated.predict(x), atol=1e-5)
    assert_allclose(weighted.component_se_, repeated.component_se_, rtol=1e-4)
    assert_allclose(weighted.effects_["linear_se"], repeated.effects_["linear_se"])


def test_held_out_folds_keep_clusters_whole(rng):
    """Copies of a row would be predicted from one another if they fell into different folds."""
    x, y = sample(rng, "null", 40, 3)
    groups = np.arange(40).repeat(10)
    assert IndexRegressor(n_components=2).fit(x[groups], y[groups]).held_out_r2_ > 0.5
    assert IndexRegressor(n_components=2).fit(x[groups], y[groups], groups=groups).held_out_r2_ < 0


def test_fixed_effects_give_the_within_estimator(rng):
    data = pd.DataFrame(rng.standard_normal((400, 2)), columns=["a", "b"])
    data = data.assign(place=rng.integers(40, size=400), year=rng.integers(5, size=400))
    data["a"] += data["year"]
    data["y"] = (
        data["a"] - data["b"] + 3 * data["year"] + np.sin(data["place"]) + rng.normal(0, 0.3, 400)
    )
    expected = sm.OLS.from_formula("y ~ a + b + C(place) + C(year)", data).fit()
    model = IndexRegressor().fit(data, "y", absorb=["place", "year"])
    assert_allclose(model.effects_["linear"], expected.params[["a", "b"]], rtol=1e-8)
    # The link may spend a few degrees of freedom on the noise: 0.3 · √(10 / 400) at most.
    assert np.sqrt(np.mean((model.predict(data) - expected.fittedvalues) ** 2)) < 0.048


def test_normal_scores_undo_a_skewing_transform(rng):
    x, y = sample(rng, "lin", 3000, 4)
    model = IndexRegressor(normal_scores=True, inference=False).fit(np.exp(x), y)
    assert model.n_components_ == 1
    assert model.score(np.exp(x), y) > 0.78


def test_a_long_table_is_sampled_and_says_so(rng):
    model = IndexRegressor(max_rows=6000, inference=False).fit(*sample(rng, "sym", 30_000))
    assert subspace_error(model.components_, np.eye(1, 6)) < 0.02
    assert f"sample of {model.n_link_rows_:,} rows" in model.summary().notes[-1]


def test_a_column_that_the_sample_misses_is_named(rng):
    x, y = sample(rng, "normal", 20_000, 4)
    x[:, 1:] = np.eye(20_000, 3)
    model = IndexRegressor(max_rows=200, inference=False).fit(x, y)
    assert list(model.data_notes_.left_out) == ["x1", "x2", "x3"]


def test_beats_linear_regression_and_boosting_on_the_athletes(shared):
    """Five-fold R² is 0.965 for the one and 0.893 for the other."""
    athletes = pd.read_csv(shared / "reference/sdr/ais.csv")
    folds = KFold(5, shuffle=True, random_state=0)
    model = IndexRegressor(inference=False)
    assert (
        cross_val_score(model, athletes.filter(like="log_"), athletes["LBM"], cv=folds).mean()
        > 0.98
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "pca"}, "'sir'"),
        ({"n_components": 4}, "at most 3"),
        ({"max_rows": 5}, "max_rows"),
    ],
)
def test_a_bad_option_is_named(rng, options, words):
    with pytest.raises(InputError, match=words):
        IndexRegressor(**options).fit(*sample(rng, "lin"))


def test_categories_and_missing_intervals_are_explained(rng):
    x, y = sample(rng, "lin")
    with pytest.raises(InputError, match="holds categories"):
        IndexRegressor().fit(x, np.array(["low", "middle", "high"])[np.digitize(y, [-1, 1])])
    with pytest.raises(InputError, match="inference=True"):
        IndexRegressor(inference=False).fit(x, y).predict_interval(x)


def test_two_mostly_zero_columns_are_not_folded_into_one_index(rng):
    counts = []
    for _ in range(10):
        x = draw("mostly-zero", rng, (400, 6))
        y = MODELS["mix"].response(x, rng.standard_normal(400))
        counts.append(IndexRegressor(inference=False).fit(x, y).n_components_)
    assert counts.count(2) >= 8


def test_few_clusters_get_nearly_the_errors_of_leaving_each_out(rng):
    values, groups = clustered(rng, 15, 20, 4)
    x, y = values[:, 1:], values[:, 0] + values[:, 1]
    ours = IndexRegressor().fit(x, y, groups=groups).effects_["linear_se"]
    slopes = [
        sm.OLS(y[groups != g], sm.add_constant(x[groups != g])).fit().params for g in range(15)
    ]
    jackknife = np.sqrt(14 * np.var(slopes, axis=0))[1:]
    assert_allclose(ours, jackknife, rtol=0.1)


def test_a_level_is_compared_with_its_base_in_the_rows_that_have_either(rng):
    """Level b doubles the slope of u, and rows of level c have a far larger u."""
    level = rng.choice(["a", "b", "c"], 1500)
    u = rng.standard_normal(1500) + 1 + 4 * (level == "c")
    y = u * (1 + (level == "b")) + rng.standard_normal(1500) / 4
    data = pd.DataFrame({"u": u, "v": rng.standard_normal(1500), "level": level})
    effects = IndexRegressor(inference=False).fit(data, y).effects_["effect"]
    assert effects["level=b"] == pytest.approx(u[level != "c"].mean(), abs=0.1)


def test_rows_that_were_thinned_can_be_thinned_again(rng):
    block = sampling.sample(prepare(*sample(rng, "lin", 1000)), 1000, 0)
    assert len(thinned(thinned(block, 200), 50)) == 50
