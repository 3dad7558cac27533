import io
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import slicewise
from slicewise.storage.files import KINDS


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_flats(flats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flats.to_csv("flats.csv", index=False)


@pytest.fixture
def lasso(flats):
    model = slicewise.SparseRegression(0.01).fit(slicewise.choose(flats, log="price"), "price")
    slicewise.save(model, "model.json")
    return model


def printed(done):
    assert done.exit_code == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), dtype={"code": str})


def test_a_pipe_gets_every_row_with_its_label(lasso, flats, run):
    new = flats.drop(columns="price").iloc[:, ::-1]
    new.assign(area=new.area.mask(new.index == 1)).to_csv("new.csv", index=False)
    done = run("predict", "model.json", "new.csv", "--labels", "code")
    rows = printed(done)
    assert rows.code.tolist() == flats.code.tolist()
    np.testing.assert_allclose(
        rows.log_prediction, np.where(new.index == 1, np.nan, lasso.predict(new))
    )
    assert "Predicted log(price) for 299 of 300 rows." in done.stderr
    assert "Left 1 row empty" in done.stderr


def test_an_output_file_leaves_the_screen_to_the_summary(lasso, flats, run):
    done = run("predict", "model.json", "flats.csv", "--output", "out.csv")
    assert done.stdout.startswith("Predictions from a saved SparseRegression model")
    assert done.stderr == "Wrote out.csv.\n"
    assert list(pd.read_csv("out.csv")) == ["code", "log_prediction"]


def test_predictions_are_compared_with_the_target_on_the_fitted_scale(lasso, flats, run_json):
    flats.assign(price=flats.price.mask(flats.index < 10, 0)).to_csv("new.csv", index=False)
    found = run_json("predict", "model.json", "new.csv")
    assert (found["n_rows"], found["accuracy"]["n_rows"]) == (300, 290)
    expected = r2_score(np.log(flats.price[10:]), lasso.predict(flats[10:]))
    assert found["accuracy"]["r2"] == pytest.approx(expected)


def test_intervals_of_a_reduction_come_with_their_coverage(flats, run, run_json):
    run("reduce", "flats.csv", "--target", "price", "--absorb", "year", "--save", "model.json")
    rows = printed(run("predict", "model.json", "flats.csv", "--level", 0.8))
    assert list(rows) == ["code", "year", "prediction", "lower", "upper"]
    found = run_json("predict", "model.json", "flats.csv", "--level", 0.8)
    assert found["accuracy"]["coverage"] == flats.price.between(rows.lower, rows.upper).mean()


def test_components_give_scores(flats, run):
    assert run("components", "flats.csv", "-k", 2, "--save", "m.json").stderr == "Wrote m.json.\n"
    scores = printed(run("predict", "m.json", "flats.csv"))[["score_1", "score_2"]]
    np.testing.assert_allclose(scores, slicewise.SparseComponents(2).fit_transform(flats))


def test_codes_stay_categories_where_the_new_ones_look_like_numbers(flats, run):
    coded = flats.assign(city=flats.city.map({"Łódź": "02", "Kraków": "10", "=Poznań": "12"}))
    model = slicewise.SparseRegression(0.01).fit(coded, "price")
    slicewise.save(model, "model.json")
    (new := coded[coded.city != "02"]).to_csv("new.csv", index=False)
    rows = printed(run("predict", "model.json", "new.csv"))
    np.testing.assert_allclose(rows.prediction, model.predict(new))


def test_many_files_give_the_rows_of_one(lasso, flats, run):
    for number in range(3):
        flats[100 * number : 100 * (number + 1)].to_parquet(f"part-{number}.parquet", index=False)
    pd.testing.assert_frame_equal(
        printed(run("predict", "model.json", "part-*.parquet")),
        printed(run("predict", "model.json", "flats.csv")),
    )


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda new: new.drop(columns="area"), [], "no column 'area'"),
        (lambda new: new.assign(city="Opole"), [], "'Opole'"),
        (lambda new: new.assign(area="large"), [], "'area' holds text"),
        (lambda new: new, ["--level", 0.9], "no prediction intervals"),
        (lambda new: new, ["--level", 90], "between 0 and 1"),
        (lambda new: new, ["--output", "model.json"], "would overwrite an input"),
        (lambda new: new, ["--output", "new.csv"], "would overwrite an input"),
    ],
)
def test_bad_input_gets_one_message_and_no_rows(lasso, flats, run, change, words, message):
    change(flats).to_csv("new.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run("predict", "model.json", "new.csv", *words)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_swapped_arguments_are_noticed(lasso, run):
    assert "not a slicewise model file" in run("predict", "flats.csv", "model.json").stderr


def test_rows_of_a_new_category_are_left_empty_and_counted(lasso, flats, run):
    flats.assign(city=flats.city.mask(flats.index < 2, "Opole")).to_csv("new.csv", index=False)
    done = run("predict", "model.json", "new.csv")
    rows = printed(done)
    assert rows.log_prediction[:2].isna().all()
    np.testing.assert_allclose(rows.log_prediction[2:], lasso.predict(flats)[2:])
    assert "In 2 rows, city is new to the model: 'Opole'." in done.stderr
    flats.assign(city="Opole").to_csv("new.csv", index=False)
    assert run("predict", "model.json", "new.csv").exit_code == 2


def test_a_model_takes_its_own_table_with_levels_seen_only_in_incomplete_rows(flats, run):
    table = flats.drop(columns="code").assign(floor=flats.floor.mask(flats.year == 2021))
    model = slicewise.SIR(1).fit(table, "price", absorb="year")
    assert np.isnan(model.transform(table)).sum() == (flats.year == 2021).sum()
    slicewise.save(model, "model.json")
    rows = printed(run("predict", "model.json", "flats.csv"))
    assert rows.score_1.isna().equals(flats.year == 2021)


def test_a_missing_column_is_said_to_be_the_models(lasso, flats, run):
    flats.drop(columns="area").to_csv("new.csv", index=False)
    assert (
        "no column 'area', which the model needs" in run("predict", "model.json", "new.csv").stderr
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_command_gives_the_digits_of_the_fitted_model(kind, flats, run_json):
    options = {} if kind == "SparseRegression" else {"n_components": 1}
    model = getattr(slicewise, kind)(**options).fit(slicewise.read("flats.csv"), "price")
    slicewise.save(model, "model.json")
    found = run_json("predict", "model.json", "flats.csv")
    if hasattr(model, "predict"):
        np.testing.assert_array_equal(found["prediction"], model.predict("flats.csv"))
    else:
        np.testing.assert_array_equal(found["scores"], model.transform("flats.csv"))


def test_robust_components_mark_the_new_rows_that_break_their_rule(flats, run):
    model = slicewise.SparseComponents(1, robust=True).fit(flats[["area", "floor", "noise"]])
    slicewise.save(model, "model.json")
    new = flats[:3].assign(floor=[0, np.nan, 500], area=55, noise=0.7)
    new.to_csv("new.csv", index=False)
    done = run("predict", "model.json", "new.csv")
    rows = printed(done)
    assert rows.outlying.fillna("empty").tolist() == [False, "empty", True]
    np.testing.assert_allclose(rows.excess, model.outlier_map(new).excess)
    assert "rule finds 1 outlying row." in done.stderr


def test_the_command_does_not_wait_for_scikit_learn(lasso):
    words = [sys.executable, "-X", "importtime", "-m", "slicewise", "predict", "model.json"]
    done = subprocess.run([*words, "flats.csv"], capture_output=True, text=True, check=True)
    assert " pandas\n" in done.stderr
    assert "sklearn" not in done.stderr


@pytest.mark.parametrize("rows", [[0], [1], [0, 1, 2, 3], [1, 2]])
def test_new_rows_are_read_as_the_model_had_them(flats, run, rows):
    turns = np.arange(300)
    table = flats.assign(
        city=np.array(["NA", "PL", "DE"])[turns % 3],
        kids=np.array(["4+", "1", "2", "3"])[turns % 4],
        unused=np.where(turns, turns, "many"),
    )
    model = slicewise.SparseRegression(0.01).fit(table.drop(columns="unused"), "price")
    slicewise.save(model, "model.json")
    (new := table.loc[rows]).rename(columns={"city": "City"}).to_csv("new.csv", index=False)
    assert_close = partial(np.testing.assert_allclose, desired=model.predict(new))
    assert_close(printed(run("predict", "model.json", "new.csv")).prediction)
    assert_close(printed(run("predict", "model.json", "new*.csv")).prediction)
    assert_close(model.predict("new.csv"))
    assert_close(slicewise.load("model.json").predict("new.csv"))


def test_a_value_without_a_logarithm_costs_only_its_row(flats, run):
    model = slicewise.SparseRegression(0.01).fit(slicewise.choose(flats, log="area"), "price")
    slicewise.save(model, "model.json")
    flats.assign(area=flats.area.mask(flats.index == 0, 0)).to_csv("new.csv", index=False)
    done = run("predict", "model.json", "new.csv")
    np.testing.assert_allclose(printed(done).prediction, [np.nan, *model.predict(flats[1:])])
    assert "In 1 row, area has no logarithm" in done.stderr


def test_a_constant_prediction_is_explained(lasso, flats, run):
    assert "same prediction" not in run("predict", "model.json", "flats.csv").stderr
    for model, why in [
        (slicewise.IndexRegressor(), "found no direction"),
        (slicewise.SparseRegression(1e6), "selected no column"),
    ]:
        slicewise.save(model.fit(flats[["floor", "noise"]], "noise"), "model.json")
        done = run("predict", "model.json", "flats.csv")
        assert printed(done).prediction.nunique() == 1
        assert why in done.stderr
