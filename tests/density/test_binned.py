import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.calibration.density import HARD, hard_trial
from benchmarks.mixtures import Mixture
from slicewise import BinnedDensity, InputError, LimitError, choose
from slicewise.density import binning

both_methods = pytest.mark.parametrize("method", ["auto", "simonoff"])


@pytest.fixture
def x(rng):
    rows = rng.standard_normal((800, 2)) @ [[1, 0.6], [0, 0.8]]
    rows[:250, 0] += 5
    return rows


def integral(model, points=1500):
    """By the midpoint rule, with the point masses and without the endless tails."""
    grid = model.grid(points)
    total = model.evaluate(*grid)
    for values in grid:
        total = np.gradient(values) @ total
    return total + model.point_masses_["probability"].sum()


@both_methods
@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from(["normal", "lognormal", "exponential"]), st.booleans())
def test_a_density_is_positive_and_integrates_to_one(method, seed, law, two_columns):
    rows = getattr(np.random.default_rng(seed), law)(size=(400, 1 + two_columns))
    model = BinnedDensity(method).fit(rows)
    assert model.probabilities_.min() > 0
    assert model.probabilities_.sum() == pytest.approx(1, abs=1e-12)
    strays = 1 - model.probabilities_[np.ix_(*(~axis.is_stray for axis in model.axes_))].sum()
    assert integral(model, 600) + strays == pytest.approx(1, abs=0.002)


@both_methods
def test_the_estimate_follows_units_shifts_and_row_order(rng, x, method):
    x[:, 1] = np.exp(x[:, 1])
    scale, shift = np.array([100, 0.37]), np.array([1e9, -5])
    scores = BinnedDensity(method).fit(x).score_samples(x)
    moved = BinnedDensity(method).fit(rng.permutation(x) * scale + shift)
    assert_allclose(moved.score_samples(x * scale + shift) + np.log(37), scores, atol=1e-5)


@pytest.mark.parametrize(("method", "target"), [("auto", 0.5), ("simonoff", 1.1)])
def test_the_error_on_normal_mixtures_beside_that_of_ks(shared, method, target):
    ratios = []
    for entry in json.loads((shared / "reference/density/wand_jones.json").read_text()).values():
        mixture = Mixture.of(entry)
        rows = mixture.draw(np.random.default_rng([1000, entry["index"], 0]), 1000)
        ratios.append(mixture.error(BinnedDensity(method).fit(rows)) / entry["mise"]["1000"]["ks"])
    assert stats.gmean(ratios) < target


@pytest.mark.parametrize("name", HARD)
def test_hard_data_do_not_spoil_the_estimate(rng, name):
    errors = hard_trial(name, rng)
    assert errors["auto"] < HARD[name][-1]
    assert errors["simonoff"] < 0.15


@pytest.mark.parametrize("units", [[1000], [1, 1000], [1, 100, 500, 1000], [100, 100, 500, 1000]])
def test_incomes_heaped_on_round_figures_keep_one_mode(rng, units):
    law, unit = stats.lognorm(0.5, scale=3000), rng.choice(units, 5000)
    model = BinnedDensity().fit((np.round(law.rvs(5000, rng) / unit) * unit)[:, None])
    values = np.linspace(0, 20_000, 2001)
    assert np.trapezoid(np.abs(model.evaluate(values) - law.pdf(values)), values) / 2 < 0.04
    assert len(model.modes_) == 1


def test_a_needle_of_nearly_equal_values_leaves_the_rest_smooth(rng):
    rows = np.r_[rng.standard_normal(2000), 1 + 1e-5 * rng.standard_normal(500)]
    model, values = BinnedDensity().fit(rows[:, None]), np.linspace(-2, 0.8, 50)
    assert_allclose(model.evaluate(values), 0.8 * stats.norm.pdf(values), atol=0.03)


@both_methods
def test_a_mass_of_zeros_is_reported_apart(rng, method):
    income = rng.lognormal(8, 1, 2000) * (np.arange(2000) >= 600)
    model = BinnedDensity(method).fit(pd.DataFrame({"income": income}))
    assert model.point_masses_.to_numpy().tolist() == [["income", 0, pytest.approx(0.3, abs=1e-3)]]
    assert "income is exactly 0 with probability 30.0%" in model.summary().headline
    assert model.surface_.quantiles(0, [0.05, 0.25]).tolist() == [0, 0]
    assert (model.sample(4000) == 0).mean() == pytest.approx(0.3, abs=0.03)


@both_methods
def test_a_small_distant_cluster_keeps_its_mode_and_its_share(rng, method):
    rows = rng.standard_normal((1000, 2))
    rows[:10] += 500
    modes = BinnedDensity(method).fit(rows).modes_
    assert_allclose(modes[["x0", "x1"]], [[0, 0], [500, 500]], atol=1.5)
    assert_allclose(modes["share"], [0.99, 0.01], atol=0.002)


def test_a_cluster_that_the_sample_misses_is_found_among_the_strays(rng, monkeypatch):
    monkeypatch.setattr(binning, "PILOT_ROWS", 500)
    rows = rng.standard_normal((50_000, 1))
    rows[1000:1020] += 300
    assert_allclose(BinnedDensity().fit(rows).modes_["x0"], [0, 300], atol=1)


@both_methods
def test_the_log_density_is_finite_on_the_support_and_nowhere_else(rng, method):
    model = BinnedDensity(method, bounds=[(0, 100), None]).fit(rng.uniform(20, 30, (200, 2)))
    assert np.isfinite(model.score_samples([[0, 25], [100, -1e12], [99, 1e300]])).all()
    assert (model.score_samples([[-1e-9, 25], [101, 25]]) == -np.inf).all()
    draws = model.sample(20_000)[:, 0]
    assert 0 <= draws.min() < draws.max() <= 100


@both_methods
def test_modes_marginals_conditionals_and_draws_belong_to_one_density(x, method):
    model = BinnedDensity(method).fit(x)
    assert_allclose(model.modes_[["x0", "x1"]], [[0, 0], [5, 0]], atol=0.6)
    u, v = model.grid(400)
    joint, marginal = model.evaluate(u, v), model.marginal(0).evaluate(u)
    assert_allclose(marginal, np.trapezoid(joint, v), atol=1e-3)
    assert_allclose(model.conditional({0: u[150]}).evaluate(v), joint[150] / marginal[150], 1e-9)
    assert_allclose(model.marginal([1, 0]).evaluate(v, u), joint.T)
    assert_allclose(np.exp(model.score_samples(np.column_stack([u, v]))), joint.diagonal())
    through = np.cumsum(marginal * np.gradient(u))
    assert stats.kstest(model.sample(5000)[:, 0], lambda at: np.interp(at, u, through))[0] < 0.03


def test_simonoffs_bins_grow_with_the_rows_or_are_given(rng):
    rows = rng.standard_normal((12_800, 2))
    assert [BinnedDensity("simonoff").fit(rows[:n]).bins_ for n in (100, 12_800)] == [6, 23]
    assert BinnedDensity("simonoff", bins=7).fit(rows).bins_ == 7


@pytest.mark.parametrize("smoother", ["penalised", "ordered", "boundary", "local"])
def test_simonoffs_estimator_works_on_each_smoother(x, smoother):
    model = BinnedDensity("simonoff", smoother=smoother, bins=8).fit(x[:500])
    reference = BinnedDensity().fit(x[:500])
    assert model.score(x[500:]) / 300 > reference.score(x[500:]) / 300 - 0.2


@pytest.mark.parametrize(("method", "width"), [("auto", 3), ("simonoff", 3), ("auto", 4)])
def test_more_columns(rng, method, width):
    law = stats.multivariate_normal(cov=0.5 + 0.5 * np.eye(width))
    model, fresh = BinnedDensity(method).fit(law.rvs(3000, rng)), law.rvs(2000, rng)
    assert (1 - np.exp(model.score_samples(fresh)) / law.pdf(fresh)).clip(min=0).mean() < 0.2


@both_methods
def test_whole_weights_are_repeats_and_sampling_weights_have_no_scale(rng, x, method):
    repeats = rng.integers(0, 4, len(x))
    weighted = BinnedDensity(method).fit(x, sample_weight=repeats)
    repeated = BinnedDensity(method).fit(x.repeat(repeats, axis=0))
    assert_allclose(weighted.probabilities_, repeated.probabilities_)
    weights = rng.uniform(0.5, 2, len(x))
    small, large = (BinnedDensity(method).fit(x, sample_weight=weights * c) for c in (1, 4096))
    assert_allclose(small.probabilities_, large.probabilities_)
    assert small.effective_rows_ == pytest.approx(weights.sum() ** 2 / (weights @ weights))


def test_batches_add_up_whatever_their_sizes(x):
    frame = pd.DataFrame(np.random.default_rng(1).permutation(x), columns=["a", "b"])
    two, three = (BinnedDensity(bounds=(-9, 12)).partial_fit(frame[:300]) for _ in range(2))
    two.partial_fit(frame[300:])
    three.partial_fit(frame[300:301]).partial_fit(frame[301:][["b", "a"]])
    assert_allclose(two.probabilities_, three.probabilities_)
    assert three.n_rows_ == 800
    assert two.score(frame) == pytest.approx(BinnedDensity().fit(frame).score(frame), rel=0.01)


def test_a_batch_far_off_the_grid_is_refused_and_changes_nothing(x):
    model = BinnedDensity().partial_fit(x)
    before = pickle.dumps(model)
    with pytest.raises(InputError, match="outside the first batch's grid"):
        model.partial_fit(x + 100)
    assert pickle.dumps(model) == before


@both_methods
def test_nine_ties_and_three_other_values(method):
    model = BinnedDensity(method).fit(np.array([2.5] * 9 + [3.1, 4.0, 5.2])[:, None])
    values = np.linspace(-20, 30, 200_001)
    total = np.trapezoid(model.evaluate(values), values) + model.point_masses_["probability"].sum()
    assert total == pytest.approx(1, abs=1e-3)


def test_the_mode_of_a_column_of_zeros_and_ones_is_one_of_them(rng):
    assert BinnedDensity().fit(rng.random((500, 1)) < 0.7).modes_["x0"].tolist() == [1]


def test_narrow_types_give_the_float64_result(x):
    for narrow in (x.astype(np.float32), (100 * x).astype(np.int16)):
        fits = (BinnedDensity().fit(own).probabilities_ for own in (narrow, narrow.astype(float)))
        assert_allclose(*fits)


def test_incomplete_rows_of_a_frame_are_counted_and_logarithms_follow_the_model(x):
    frame = pd.DataFrame({"a": x[:, 0], "wage": np.exp(x[:, 1]), "name": "n"})
    frame.loc[3, "a"] = np.nan
    model = BinnedDensity().fit(choose(frame, "a,wage", log="wage"))
    assert (model.n_rows_, model.data_notes_.missing) == (799, {"a": 1})
    expected = BinnedDensity().fit(np.delete(x, 3, axis=0)).score_samples(x[:3])
    assert_allclose(model.score_samples(frame[:4]), [*expected, np.nan])


@pytest.mark.parametrize(
    ("options", "change", "error", "message"),
    [
        ({}, {"b": 2.5}, InputError, "'b' has only one value"),
        ({"bounds": {"a": (0, None)}}, {}, InputError, "'a' holds .* outside its bounds"),
        ({"bounds": (3, 1)}, {}, InputError, "lower and a higher"),
        ({"bins": 100_000}, {}, LimitError, "the limit is 4,000,000"),
        ({"min_strength": -1}, {}, InputError, "min_strength"),
        ({}, dict.fromkeys("cdef", np.arange(800.0)), LimitError, "at most 5 columns"),
    ],
)
def test_bad_input_is_named(x, options, change, error, message):
    with pytest.raises(error, match=message):
        BinnedDensity(**options).fit(pd.DataFrame(x, columns=["a", "b"]).assign(**change))


def test_a_grid_past_the_limit_is_refused(x):
    with pytest.raises(LimitError, match="5,000 × 5,000"):
        BinnedDensity().fit(x).evaluate(np.arange(5000), np.arange(5000))


_TOO_WIDE = dict.fromkeys(
    [
        "check_all_zero_sample_weights_error",
        "check_dtype_object",
        "check_fit2d_1sample",
        "check_sample_weight_equivalence_on_dense_data",
    ],
    "it uses more than five columns",
)


@parametrize_with_checks([BinnedDensity()], expected_failed_checks=lambda _: _TOO_WIDE)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
