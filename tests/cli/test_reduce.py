import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from slicewise import SIR, IndexRegressor
from slicewise.report.plots import charts
from slicewise.report.plots.reduce import plot_index


@pytest.fixture
def data(rng):
    frame = pd.DataFrame(rng.standard_normal((300, 3)), columns=["a", "b", "c"])
    frame.insert(0, "code", [f"{number:04}" for number in range(300)])
    return frame.assign(
        wage=np.exp(frame["a"] - frame["b"] / 2 + rng.normal(0, 0.3, 300)),
        size=rng.uniform(1, 9, 300),
        region=rng.choice(list("nsw"), 300),
    )


@pytest.fixture
def file(data, tmp_path):
    data.to_csv(path := tmp_path / "data.csv", index=False)
    return path


def test_json_has_the_attributes_of_the_same_fit(run_json, data, file):
    found = run_json(
        "reduce", file, "--target", "wage", "--log", "wage", "--x", "a:c", "--method", "sir"
    )
    expected = SIR().fit(data[["a", "b", "c"]], np.log(data["wage"]))
    assert (found["n_rows"], found["n_components"]) == (300, 1)
    assert_allclose(found["eigenvalues"], expected.eigenvalues_)
    assert_allclose(found["component_se"], expected.component_se_)


def test_weights_are_sampling_weights(run_json, data, file):
    first = run_json("reduce", file, "--target", "wage", "--weights", "size")
    data.assign(size=1000 * data["size"]).to_csv(file, index=False)
    second = run_json("reduce", file, "--target", "wage", "--weights", "size")
    for key in ("dimension_test", "effects"):
        pd.testing.assert_frame_equal(
            pd.DataFrame(first[key]), pd.DataFrame(second[key]), rtol=1e-4
        )


def test_scores_keep_every_row_with_its_label(run, data, file, tmp_path):
    data.loc[4, "a"] = data.loc[5, "wage"] = data.loc[6, "wage"] = np.nan
    data.loc[6, "region"] = "seen only here"
    data.to_csv(file, index=False)
    assert run("reduce", file, "--target", "wage", "--scores", tmp_path / "s.csv").exit_code == 0
    scores = pd.read_csv(tmp_path / "s.csv", dtype={"code": str})
    assert scores["code"].tolist() == data["code"].tolist()
    assert np.flatnonzero(scores["fitted"].isna()).tolist() == [4, 6]
    assert_allclose(scores["residual"], data["wage"] - scores["fitted"], atol=1e-12)
    model = IndexRegressor().fit(data, "wage")
    assert_allclose(scores["index_1"][7:], model.transform(data[7:])[:, 0], atol=1e-6)


def test_a_target_of_categories_gets_directions_without_a_link(run_json, data, file):
    data.assign(wage=pd.qcut(data["wage"], 3, ["low", "middle", "high"])).to_csv(file, index=False)
    found = run_json("reduce", file, "--target", "wage")
    assert_allclose(found["eigenvalues"], SIR().fit(file, "wage").eigenvalues_)
    assert (found["n_slices"], "effects" in found) == (3, False)


def test_predictors_are_tested_alone_and_together(run_json, file):
    table = run_json("reduce", file, "--target", "wage", "--test", "a", "--test", "c,size")["table"]
    assert [(row["columns"], row["pvalue"] < 0.001) for row in table] == [(1, True), (2, False)]
    assert len(run_json("reduce", file, "--target", "wage", "--test-each")["table"]) == 5


def test_within_runs_partial_sir(run_json, file):
    assert run_json("reduce", file, "--target", "wage", "--within", "region")["levels"] == list(
        "nsw"
    )


def test_absorbing_the_year_frees_the_first_direction_for_wages(run_json, shared):
    words = ("reduce", shared / "data/tidy/powiats.csv", "--target", "mean_wage", "--method", "sir")
    words += ("--drop", "wage_index", "--cluster", "code")
    pooled, within = run_json(*words), run_json(*words, "--absorb", "year")
    assert pooled["correlations"][0][pooled["feature_names"].index("year")] > 0.9
    assert "year" not in within["feature_names"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--target", "wages"], "wage"),
        (["--target", "wage", "--log", "a"], "no logarithm"),
        (["--target", "wage", "--slices", "5"], "--method sir"),
        (["--target", "wage", "--components", "two"], "--components"),
        (["--target", "wage", "--cluster", "region"], "3 clusters"),
        (["--target", "wage", "--method", "pca"], "'sparse'"),
    ],
)
def test_bad_input_exits_with_one_message(run, file, words, message):
    result = run("reduce", file, *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_help_imports_no_scikit_learn():
    words = [sys.executable, "-X", "importtime", "-m", "slicewise", "--help"]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "reduce" in result.stdout
    assert "sklearn" not in result.stderr


def test_the_plot_survives_extreme_scores(rng):
    x = rng.standard_normal((500, 2))
    y = np.tanh(x[:, 0]) + rng.normal(0, 0.2, 500)
    x[0, 0] = 1e4
    model = IndexRegressor(inference=False).fit(x, y)
    ax = plot_index(model, ax=Figure().subplots())
    assert np.ptp(ax.get_xlim()) < 2 * np.ptp(model.transform(x[1:])[:, 0])
    assert [text.get_text() for text in ax.texts] == ["× 1 row beyond the edge"]


def test_every_chart_of_classes_draws_something(rng):
    x = rng.standard_normal((300, 3))
    classes = np.array(["_low", "mid", "high"])[x.argmax(axis=1)]
    for chart in charts(SIR().fit(x, classes)):
        ax = Figure().subplots()
        chart.draw(ax)
        assert ax.has_data()
