"""What both models share: scikit-learn's conventions, batches, model files and commands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import slicewise
from slicewise import InputError, SparseComponents, SparseRegression
from slicewise.datasets.factors import budgets, normal_factors
from slicewise.sparse import spread

GRID = [1, 0.1, 0.01]


@parametrize_with_checks(
    [
        SparseRegression(cv=3, penalties=GRID),
        SparseComponents(1, 1.3),
        SparseComponents(1, 1.3, robust=True),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def answer(model, frame):
    return model.predict(frame) if hasattr(model, "predict") else model.transform(frame)


@pytest.mark.parametrize("model", [SparseRegression(), SparseRegression(0.1), SparseComponents(2)])
def test_batches_give_the_fit_of_all_rows_though_categories_come_late(wages, model):
    wages = wages.sort_values("region", ascending=False)
    wages.iloc[250, 0] = np.nan
    y = "wage" if isinstance(model, SparseRegression) else None
    whole, growing = clone(model).fit(wages, y), clone(model)
    for batch in (wages[:150], wages[150:151], wages[151:][wages.columns[::-1]]):
        growing.partial_fit(batch, y)
    assert growing.n_rows_ == whole.n_rows_ == 299
    assert_allclose(answer(growing, wages), answer(whole, wages), rtol=1e-9, atol=1e-9)


def scanned(frame, folder):
    for number, start in enumerate(range(0, len(frame), len(frame) // 3)):
        frame[start : start + len(frame) // 3].to_parquet(folder / f"part-{number}.parquet")
    return slicewise.scan(folder / "part-*.parquet")


def test_a_sampled_rule_is_the_same_streamed_and_says_that_it_sampled(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "MOST_RULE_ROWS", 300)
    planted = normal_factors(rng, 1_500, outlying=0.1)
    frame = pd.DataFrame(planted.x).add_prefix("x")
    held, streamed = (
        SparseComponents(2, robust=True).fit(data) for data in (frame, scanned(frame, tmp_path))
    )
    assert_allclose(streamed.components_, held.components_, atol=1e-9)
    assert_array_equal(streamed.outliers_["row"], held.outliers_["row"])
    assert set(np.flatnonzero(planted.outlying)) <= set(streamed.outliers_["row"])
    assert any("sample of about 300 rows" in note for note in streamed.summary().notes)


@pytest.mark.parametrize(("model", "y"), [(SparseRegression(), "x0"), (SparseComponents(2), None)])
def test_a_table_wider_than_long_is_the_same_streamed(rng, tmp_path, model, y):
    frame = pd.DataFrame(normal_factors(rng, 60, 120).x).add_prefix("x")
    held, streamed = (clone(model).fit(data, y) for data in (frame, scanned(frame, tmp_path)))
    assert_allclose(answer(streamed, frame), answer(held, frame), rtol=1e-9, atol=1e-9)


def test_a_refused_batch_leaves_the_model_as_it_was(wages):
    model = SparseRegression().partial_fit(wages[:200], "wage")
    with pytest.raises(InputError, match="age"):
        model.partial_fit(wages[200:].drop(columns="age"), "wage")
    model.partial_fit(wages[200:], "wage")
    assert_allclose(model.coef_, SparseRegression().fit(wages, "wage").coef_)


@pytest.mark.parametrize(
    "model", [SparseRegression(), SparseComponents(2), SparseComponents(2, robust=True)]
)
def test_a_saved_model_gives_the_same_answers(wages, model, tmp_path):
    y = "wage" if isinstance(model, SparseRegression) else None
    model = clone(model).fit(slicewise.choose(wages, log=["wage"]), y)
    slicewise.save(model, tmp_path / "model.json")
    loaded = slicewise.load(tmp_path / "model.json")
    assert_array_equal(answer(loaded, wages), answer(model, wages))
    if y:
        assert loaded.score(wages, y) == pytest.approx(model.r2_)


def test_select_saves_a_model_that_predict_applies(wages, run, run_json, tmp_path):
    wages.to_csv(file := tmp_path / "wages.csv", index=False)
    saved, out, page = (tmp_path / name for name in ("model.json", "out.csv", "page.html"))
    found = run_json("select", file, "--target", "wage", "--save", saved, "--report", page)
    model = SparseRegression().fit(wages, "wage")
    assert (found["selected"], found["n_rows"], found["converged"]) == (model.selected_, 300, True)
    assert "Held-out error" in page.read_text()
    assert run("predict", saved, file, "--output", out).exit_code == 0
    assert_allclose(pd.read_csv(out)["prediction"], model.predict(wages))


def test_components_saves_a_model_that_predict_applies(run, run_json, tmp_path):
    budgets().to_csv(file := tmp_path / "budgets.csv", index=False)
    saved, out, page = (tmp_path / name for name in ("model.json", "out.csv", "page.html"))
    found = run_json("components", file, "--robust", "--save", saved, "--report", page)
    model = SparseComponents(robust=True).fit(budgets())
    assert (found["rule"], found["n_outliers"]) == ("size", model.n_outliers_)
    assert "Outlier map" in page.read_text()
    assert run("predict", saved, file, "--output", out).exit_code == 0
    assert_allclose(pd.read_csv(out).filter(like="score"), model.transform(budgets()), atol=1e-9)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["select", "--target", "wage", "--penalty", "best"], "--penalty"),
        (["select", "--target", "wage", "--cluster", "region", "--time", "age"], "or time"),
        (["select", "--target", "pay"], "pay"),
        (["components", "--bound", "0.5"], "bound"),
    ],
)
def test_a_bad_option_exits_with_one_message(wages, run, tmp_path, words, message):
    wages.to_csv(file := tmp_path / "wages.csv", index=False)
    result = run(*words, file)
    assert result.exit_code == 2
    assert message in result.stderr
