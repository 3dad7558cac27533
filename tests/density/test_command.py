import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from slicewise import BinnedDensity, DensityLayers, FunctionalPCA, smooth_counts
from slicewise.datasets.crime import crime_2010
from slicewise.datasets.districts import districts
from slicewise.report.plots import charts

PANEL = districts(100)
COLUMNS = ("--columns", "unemployment,wage")


@pytest.fixture
def file(tmp_path):
    PANEL.to_csv(path := tmp_path / "panel.csv", index=False)
    return path


def test_the_command_gives_the_estimators_modes(run_json, file):
    found = run_json("density", file, *COLUMNS, "--bounds", "unemployment=0:100")
    model = BinnedDensity(bounds={"unemployment": (0, 100)}).fit(PANEL[["unemployment", "wage"]])
    assert_allclose(pd.DataFrame(found["modes"], dtype=float), model.modes_)
    assert found["n_rows"] == 1200


def test_polish_subregions_moved_steadily(run_json, shared):
    file, columns = shared / "data/tidy/subregions.csv", "unemployment_rate,mean_wage"
    found = run_json("density", file, "--columns", columns, "--by", "year")
    assert (found["n_rows"], found["period_rows"]["2006"]) == (1272, 69)
    assert pd.DataFrame(found["scores"]).corr().loc["year", "layer1"] > 0.9


def test_bins_smoother_and_a_given_value(run, file):
    options = ("--bins", 7, "--smoother", "ordered", "--given", "unemployment=9")
    text = run("density", file, *COLUMNS, *options).stdout
    assert text.startswith("Density of wage\n")
    assert "7 bins per column, with the ordered smoother" in text
    assert "Given unemployment = 9." in text


def test_layers_by_year_and_their_grid(run_json, file, tmp_path):
    found = run_json("density", file, *COLUMNS, "--by", "year", "--grid", tmp_path / "grid.csv")
    assert_allclose(found["explained_ratio"], DensityLayers().fit(PANEL, "year").explained_ratio_)
    assert [row["year"] for row in found["scores"]] == found["periods"] == list(range(2013, 2025))
    grid = pd.read_csv(tmp_path / "grid.csv")
    assert_allclose(grid.eval("base + layer1 + layer2 + remainder"), grid["density"], atol=1e-15)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--robust"], "Add --by"),
        (["--bounds", "wage=5"], "LOW:HIGH"),
        (["--bounds", "wage=a:"], "needs a number"),
        (["--bins", "9000"], "the limit is 4,000,000"),
        (["--by", "yeer"], "Did you mean 'year'"),
        (["--given", "wage=3000", "--by", "year"], "--given takes one density"),
        (["--given", "3000"], "COL=VALUE"),
    ],
)
def test_bad_options_exit_with_one_message(run, file, words, message):
    done = run("density", file, *COLUMNS, *words)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in " ".join(done.stderr.split())


RESULTS = {
    "counts": lambda: smooth_counts([4, 0, 11, 31, 13]),
    "table": lambda: smooth_counts(crime_2010()),
    "density": lambda: BinnedDensity().fit(PANEL[["unemployment", "wage"]].clip(lower=6)),
    "curves": lambda: FunctionalPCA().fit(PANEL.pivot(index="district", columns="year")["wage"]),
    "layers": lambda: DensityLayers(1).fit(PANEL, "year"),
    "layers of one column": lambda: DensityLayers(1).fit(PANEL[["wage", "year"]], "year"),
    "layers of lists": lambda: DensityLayers(1).fit_tables(
        [pd.Series([50, 20 + 9 * t, 30], list("abc")) for t in range(3)]
    ),
    "layers of tables": lambda: DensityLayers(1).fit_tables(
        [crime_2010().rename(str) + t * np.eye(5) for t in range(3)]
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_chart_draws_something(name):
    for chart in charts(RESULTS[name]()):
        chart.draw(ax := Figure().subplots())
        assert ax.has_data(), chart.title


@pytest.mark.parametrize("mean", [0.8, 4])
def test_quantiles_of_counts_are_counts(rng, mean):
    counts = rng.poisson(mean, 2000)
    counts[:150] = 0
    findings = BinnedDensity().fit(pd.DataFrame({"y": counts})).summary()
    quantiles = findings.tables[1].frame.iloc[0, 1:].to_numpy(float)
    assert_allclose(quantiles, np.quantile(counts, [0.05, 0.25, 0.5, 0.75, 0.95]), atol=1)
    assert quantiles[0] == 0
    assert not (quantiles % 1).any()


def test_a_discrete_column_is_given_by_its_shares():
    findings = (
        BinnedDensity().fit(pd.Series(np.repeat([0, 1, 2], [50, 30, 20]), name="y")).summary()
    )
    assert "y is discrete: 0 (50%), 1 (30%) and 2 (20%)." in findings.headline
    assert list(findings.tables[0].frame) == ["y", "density"]


def test_a_positive_column_has_no_negative_quantile_and_is_offered_a_bound(rng):
    rates = pd.Series(np.abs(rng.normal(1, 1, 12)), name="rate")
    model = BinnedDensity().fit(rates)
    assert model.surface_.quantiles(0, [0.05]) < 0
    assert model.summary().tables[1].frame["5%"].item() == 0
    assert any("--bounds rate=0:" in note for note in model.summary().notes)
    assert "--bounds" not in str(BinnedDensity(bounds=(0, None)).fit(rates).summary())


def test_years_are_left_out_unless_picked_and_take_no_comma(run, tmp_path):
    PANEL.to_csv(path := tmp_path / "panel.csv", index=False)
    assert "Left out year (years; --by" in run("density", path).stdout
    assert "year = 20" in run("density", path, "--columns", "year").stdout


def test_groups_without_an_order_are_not_told_as_a_trend(rng):
    frame = pd.DataFrame({"wage": rng.normal(size=900) + np.repeat([0, 1, 2], 300)})
    text = str(DensityLayers().fit(frame, np.repeat(["east", "north", "west"], 300)).summary())
    words = " ".join(text.split())
    assert "(east) to" in words
    assert "among 3 groups" in words
    assert "Over time" not in words
    assert "trend" not in words.lower()
