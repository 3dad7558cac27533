"""SIR against outside references."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.datasets import load_diabetes, load_iris
from statsmodels.regression.dimred import SlicedInverseReg

from benchmarks.designs import MODELS, autoregressive, clustered, covered, dated, multivariate_t5
from slicewise import SIR, InputError
from slicewise.reduce import influence


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference/sir_expected.json").read_text())


def unit_length(rows):
    rows = np.asarray(rows)
    largest = np.take_along_axis(rows, np.abs(rows).argmax(axis=1)[:, None], axis=1)
    return rows * np.sign(largest) / np.linalg.norm(rows, axis=1, keepdims=True)


def paper(rng, n, d=3):
    x = rng.standard_normal((n, d))
    return x, MODELS["paper"].response(x, rng.standard_normal(n))


def test_matches_dr_on_the_athletes(shared):
    athletes = pd.read_csv(shared / "reference/sdr/ais.csv")
    expected = json.loads((shared / "reference/sdr/expected.json").read_text())["sir"]
    model = SIR(4).fit(athletes.filter(like="log_"), athletes["slice"])
    assert_allclose(model.eigenvalues_, expected["eigenvalues"], rtol=1e-8, atol=1e-14)
    assert_allclose(unit_length(model.components_), expected["directions"], atol=1e-8)
    tests = pd.DataFrame(expected["dimension_tests"])
    ours = model.dimension_test_.head(len(tests))
    assert_allclose(ours["statistic"], tests["statistic"], rtol=1e-8)
    assert_allclose(ours["li_df"], tests["df"])
    assert_allclose(ours["li_pvalue"], tests["p_value"], atol=1e-8)


@pytest.mark.parametrize("name", ["iris", "diabetes"])
def test_matches_the_reference_inference(reference, name):
    expected = reference["fixed_data"][name]
    x, y = (
        load_iris(return_X_y=True)
        if name == "iris"
        else load_diabetes(return_X_y=True, scaled=False)
    )
    model, count = SIR().fit(x, y), expected["n_components_auto"]
    assert model.n_components_ == count
    assert model.slice_sizes_.tolist() == expected["slice_sizes"]
    assert_allclose(
        model.eigenvalues_[: len(expected["eigenvalues"])], expected["eigenvalues"], rtol=1e-6
    )
    assert_allclose(unit_length(model.components_), unit_length(expected["components"]), rtol=1e-6)
    assert_allclose(model.eigenvalue_se_[:count], expected["eigenvalue_se"], rtol=1e-6)
    assert_allclose(
        model.eigenvalue_interval()[:count], expected["eigenvalue_interval_95"], rtol=1e-6
    )
    assert_allclose(model.component_se_, expected["component_se"], rtol=1e-6)
    tested = model.dimension_test_.head(len(expected["p_default"]))
    assert_allclose(tested["pvalue"], expected["p_default"], rtol=1e-6)
    assert_allclose(tested["li_pvalue"], expected["p_li"], rtol=1e-6)


def test_matches_statsmodels(rng):
    x, y = paper(rng, 1000, 6)
    theirs, ours = SlicedInverseReg(y, x).fit(slice_n=100), SIR(2).fit(x, y)
    assert_allclose(ours.eigenvalues_, theirs.eigs, atol=1e-12)
    assert_allclose(unit_length(ours.components_), unit_length(theirs.params.T[:2]), atol=1e-9)


def test_repeats_the_simulation_of_the_paper(rng):
    """Kötter's printed moments are those of 300 rows in slices of 10, with divisor n − 1."""
    runs = 300
    fits = (SIR(2, slice_size=10, inference=False).fit(*paper(rng, 300)) for _ in range(runs))
    values = np.array([fit.eigenvalues_ for fit in fits]) * 299 / 300
    variances = np.array([0.0010, 0.0019, 0.0006])
    both = np.sqrt(1 / runs + 1 / 500)  # His 500 runs have their own error.
    assert np.all(
        np.abs(values.mean(axis=0) - [0.6541, 0.3539, 0.0886]) < 3 * both * np.sqrt(variances)
    )
    assert_allclose(values.var(axis=0), variances, rtol=3 * both * np.sqrt(2))


def test_the_example_of_the_paper_is_a_typical_sample(rng):
    fits = [SIR(3, slice_size=10, inference=False).fit(*paper(rng, 200)) for _ in range(150)]
    values = np.array([fit.eigenvalues_ for fit in fits]) * 199 / 200
    assert_allclose(
        np.mean(values < [0.6032, 0.3317, 0.1012], axis=0), [0.10, 0.43, 0.74], atol=0.12
    )
    third = np.array([unit_length(fit.components_)[2] for fit in fits])
    assert np.median(np.abs(third @ [0, -1, 1])) / np.sqrt(2) > 0.98


def test_the_corrected_matrix_is_that_of_the_paper_up_to_the_estimated_mean(rng):
    model = SIR(slice_size=10).fit(*paper(rng, 400))
    bias = (np.eye(3) - model.matrix_) / 9
    assert_allclose(model.corrected_matrix_, model.matrix_ - (1 - 1 / 40) * bias, atol=1e-12)


def test_standard_errors_follow_the_numerical_derivative_in_each_weight(rng):
    x, y = paper(rng, 150)
    labels = np.digitize(y, [-1.5, -0.3, 0.5, 1.5])
    members = np.eye(5)[labels]

    def figures(weights):
        shares = weights / weights.sum()
        centred = x - shares @ x
        covariance, sums = (centred.T * shares) @ centred, (members.T * shares) @ centred
        between = sums.T / (shares @ members) @ sums
        values, vectors = linalg.eigh(between, covariance)
        root = linalg.inv(linalg.sqrtm(covariance))
        first = vectors[:, -1] * np.sign(vectors[0, -1])
        return np.concatenate([values[-1:], first, (root @ between @ root)[np.triu_indices(3)]])

    terms = np.array([figures(1 + 1e-5 * step) - figures(1 - 1e-5 * step) for step in np.eye(150)])
    expected = terms.T @ terms / 4e-10 * 150 / (150 - 3 - 5 + 3)
    model = SIR(element_covariance=True).fit(x, labels)
    errors = np.sqrt(np.diag(expected))
    assert_allclose([model.eigenvalue_se_[0], *model.component_se_[0]], errors[:4], rtol=1e-6)
    assert_allclose(model.matrix_covariance_, expected[4:, 4:], atol=1e-9)


def test_small_blocks_get_the_same_standard_errors_as_long_ones(rng, monkeypatch):
    x, y = paper(rng, 1000, 5)
    at_once = SIR().fit(x, y)
    monkeypatch.setattr(influence, "_FEW_CELLS", 0)
    assert_allclose(SIR().fit(x, y).component_se_, at_once.component_se_, rtol=1e-10)


def test_an_eigenvalue_is_covered_in_samples_that_lack_their_far_rows(rng):
    """Of the tamest samples, about 82% are covered without an allowance, and 92% with it."""
    tables = [multivariate_t5(rng, 1000, 2) for _ in range(1000)]
    tamest = sorted(tables, key=lambda x: np.abs(x[:, 0]).max())[:400]
    fits = (SIR().fit(x, x[:, 0] + rng.standard_normal(1000) / 2) for x in tamest)
    assert np.mean([covered(fit.eigenvalue_interval()[0], 0.6956) for fit in fits]) > 0.87


def test_standard_errors_match_the_spread_between_samples_of_few_clusters(rng):
    fits = []
    for _ in range(150):
        values, groups = clustered(rng, 12, 30, 9)
        fits.append(SIR(1).fit(values[:, 1:], values[:, 1] + values[:, 0] / 2, groups=groups))
    spread = np.mean([fit.components_[0, 1:] ** 2 for fit in fits])
    assert 0.8 < np.mean([fit.component_se_[0, 1:] ** 2 for fit in fits]) / spread < 1.25


def test_dated_series_keep_the_level_and_the_power_of_the_test(rng):
    def found(persistence, slope):
        values = autoregressive(rng, 500, 5, persistence)
        y = values[:, 0] / 2 + slope * values[:, 1]
        return SIR(inference=False).fit(dated(values[:, 1:]), y).n_components_ > 0

    assert sum(found(1, 0) for _ in range(30)) <= 5
    assert sum(found(0.9, 1) for _ in range(30)) >= 27


def test_a_column_of_tiny_values_is_not_taken_for_a_rare_dummy(rng):
    x, y = paper(rng, 500)
    model = SIR().fit(np.column_stack([(x + 5) * 1e-11, np.arange(500) < 3]), y)
    assert model.rare_columns_ == model.feature_names_[3:] != []


def test_no_interval_is_given_past_the_tested_dimension(rng):
    x = rng.standard_normal((2000, 5))
    model = SIR(3).fit(x, x[:, 0] + rng.standard_normal(2000))
    assert model.n_significant_ == 1
    assert np.isfinite(model.eigenvalue_interval()).all(axis=1).tolist() == [True] + [False] * 4
    assert np.isfinite(model.component_interval()).all(axis=(1, 2)).tolist() == [True, False, False]
    assert np.isnan(model.explained_interval()).all()


@pytest.mark.parametrize("n", [20, 30, 45])
def test_a_short_table_gets_few_enough_slices_to_show_a_strong_signal(rng, n):
    x = rng.standard_normal((n, 3))
    model = SIR().fit(x, x[:, 0] + 0.1 * rng.standard_normal(n))
    assert (model.n_slices_, model.n_components_) == (n // 5, 1)


def test_a_share_chooses_the_number_of_directions(rng):
    x, y = paper(rng, 5000, 5)
    assert [SIR(share).fit(x, y).n_components_ for share in (0.5, 0.9)] == [1, 2]


def test_the_split_variant_estimates_the_same_eigenvalues(rng):
    model = SIR(split=True).fit(*paper(rng, 20_000))
    errors = model.corrected_eigenvalues_[:2] - [0.6051, 0.2497]
    assert np.all(np.abs(errors) < 3 * model.eigenvalue_se_[:2])


def test_many_slices_keep_no_matrix_each(rng):
    model = SIR(slice_size=5).fit(*paper(rng, 5000, 10))
    assert model.n_slices_ == 1000
    assert len(pickle.dumps(model)) < 8 * 1000 * 10 * 10 / 2


def test_a_sample_gives_a_very_long_table_its_standard_errors(rng, monkeypatch):
    x, y = paper(rng, 600_000)
    exact = SIR().fit(x, y)
    monkeypatch.setattr(influence, "_VERY_LONG", 0)
    sampled = SIR().fit(x, y)
    assert "seeded sample" in str(sampled.summary())
    assert_allclose(sampled.component_se_, exact.component_se_, rtol=0.02)
    assert_allclose(sampled.eigenvalue_se_[:2], exact.eigenvalue_se_[:2], rtol=0.02)
    x[:, 2] = np.arange(len(x)) == 7
    assert "seeded sample" not in str(SIR().fit(x, y).summary())


def test_california_leads_with_the_directions_that_matter(shared):
    model = SIR().fit(shared / "data/tidy/california.csv", "median_house_value")
    assert (model.n_significant_, model.n_leading_) == (5, 2)
    assert ["longitude", "latitude"] in model.collinear_groups_
    titles = [table.title for table in model.summary().tables]
    assert titles == ["Direction 1", "Direction 2", "Eigenvalues", "Dimension test"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_components": 7}, "at most 3"),
        ({"n_components": 1.5}, "between 0 and 1"),
        ({"n_slices": 1}, "n_slices"),
        ({"slice_size": 150}, "fewer than two slices"),
        ({"cuts": [1, 0]}, "rising"),
        ({"cuts": [0, 1e9]}, "empty"),
        ({"weight_kind": "survey"}, "weight_kind"),
    ],
)
def test_a_bad_option_is_named(rng, options, words):
    with pytest.raises(InputError, match=words):
        SIR(**options).fit(*paper(rng, 200))
