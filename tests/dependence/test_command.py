import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from slicewise import CanonicalCorrelation
from slicewise.datasets.series import economy

BLOCKS = "--x", "input_01:input_12", "--y", "output_0*"


@pytest.fixture(scope="module")
def months(tmp_path_factory):
    path = tmp_path_factory.mktemp("depend") / "months.csv"
    economy().to_csv(path, index=False)
    return path


def test_json_has_the_librarys_result(run_json, months):
    frame = economy()
    wanted = CanonicalCorrelation().fit(frame.iloc[:, 1:13], frame.filter(like="output_0"))
    result = run_json("depend", months, *BLOCKS)
    assert_allclose(result["correlations"], wanted.correlations_)
    assert (result["n_significant"], result["n_rows"], result["row_kind"]) == (2, 300, "series")
    assert result["x_loadings"][0]["column"] == "input_01"


@pytest.mark.parametrize(
    ("options", "sentence", "chart"),
    [
        ((), "related through 2 pairs", "The spectrum of Y"),
        (("--lag", "-1:1"), "related at lag 0", "Dependence by lag"),
        (("--statistic", "largest_root"), "largest squared correlation", "null band"),
    ],
)
def test_each_kind_of_result_prints_and_makes_a_page(
    run, months, tmp_path, options, sentence, chart
):
    result = run("depend", months, *BLOCKS, *options, "--report", tmp_path / "page.html")
    assert sentence in result.stdout
    assert "treated as a time series" in result.stdout
    assert chart in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--x", "input_01"), "--y"),
        (("--x", "input_0*", "--y", "input_01"), "both blocks"),
        (("--y", "ouput_01"), "Did you mean"),
        ((*BLOCKS, "--lag", "soon"), "--lag"),
        ((*BLOCKS, "--lag", "0:9999"), "500 lags"),
        ((*BLOCKS, "--where", "date < 2001-01-01"), "needs 20"),
    ],
)
def test_bad_input_exits_with_the_reason(run, months, options, message):
    result = run("depend", months, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in " ".join(result.stderr.split())


def test_a_real_panel_is_not_taken_for_one_series(run_json, shared):
    path = shared / "data/tidy/subregions.csv"
    result = run_json("depend", path, "--x", "unemployment*", "--y", "*wage*")
    assert result["row_kind"] == "panel"
    assert "73 units" in result["row_treatment"]


def test_the_worked_example_runs(shared):
    example = Path(__file__).parents[2] / "examples/fredmd_dependence.py"
    words = [sys.executable, example, shared / "data/tidy/fredmd.csv"]
    assert (
        "related through"
        in subprocess.run(words, capture_output=True, text=True, check=True).stdout
    )


def test_districts_listed_by_region_are_compared_within_their_regions(run, run_json, shared):
    path = shared / "data/tidy/powiats_2022.csv"
    columns = "--x", "unemployment_rate,mean_wage,urban_share", "--y", "*crimes*"
    words = " ".join(run("depend", path, *columns).stdout.split())
    assert "related through 1 pair" in words
    assert "16 groups in voivodeship" in words
    assert not any(word in words for word in ("series", "period", "shock"))
    assert run_json("depend", path, *columns, "--cluster", "voivodeship")["n_significant"] == 1
