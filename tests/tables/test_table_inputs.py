"""Cross-tables, raw rows on every route, and the command."""

import subprocess
import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from slicewise import InputError, LimitError, fit_table, scan
from slicewise.datasets.crime import crime_2010
from slicewise.report.plots import charts


@pytest.fixture
def people(rng):
    frame = pd.DataFrame(
        {
            "region": rng.choice(["north", "south", "east", "west"], 900),
            "sector": rng.choice(["farm", "mine", "shop"], 900),
            "wage": rng.lognormal(8, 0.5, 900).round(-2),
            "children": rng.poisson(1, 900),
            "weight": rng.integers(1, 5, 900),
        }
    )
    frame.loc[850:, "sector"] = "bank"
    return frame.assign(region=frame.region.mask(rng.random(900) < 0.02))


@pytest.mark.parametrize("name", ["All", "Total", "Ogółem", "everyone"])
def test_total_rows_and_columns_are_left_out(people, name):
    plain = pd.crosstab(people.region, people.sector)
    fit = fit_table(pd.crosstab(people.region, people.sector, margins=True, margins_name=name))
    assert_array_equal(fit.observed, plain)
    assert f"Left out region {name!r}, which holds totals." in fit.notes


def test_a_row_that_happens_to_be_a_sum_is_kept():
    table = pd.DataFrame([[1, 2], [2, 1], [3, 3]], index=list("abc"), columns=list("xy"))
    assert fit_table(table).observed.shape == (3, 2)


def test_labelled_tables_of_every_form_agree(people):
    table = pd.crosstab(people.region, people.sector)
    long = table.stack().rename("count")
    for form in (
        long,
        long.reset_index(),
        table.reset_index(),
        pl.from_pandas(table.reset_index()),
    ):
        fit = fit_table(form)
        assert_array_equal(fit.observed, table)
        assert fit.levels == (tuple(table.index), tuple(table.columns))


def test_labels_may_come_last_and_a_column_of_remarks_is_left_out():
    table = pd.DataFrame({"farm": [4, 9, 2], "mine": [5, 7, 8], "region": ["n", "s", "e"]})
    fit = fit_table(table.assign(remarks=["checked", None, "checked"]))
    assert fit.levels == (("n", "s", "e"), ("farm", "mine"))
    assert "Left out remarks (text)." in fit.notes
    with pytest.raises(InputError, match="holds 'few', which is not a count"):
        fit_table(table.assign(shop=[3, "few", 5]))


@pytest.mark.parametrize("header", ["count", "subregions"])
def test_a_row_per_cell_with_numeric_labels_is_not_taken_for_a_cross_table(header):
    fit = fit_table(crime_2010().stack().rename(header).reset_index())
    assert_array_equal(fit.observed, crime_2010())


@pytest.mark.parametrize(("value", "word"), [(-2, r"negative \(-2\)"), (np.nan, "missing")])
def test_a_bad_count_is_named_by_its_cell(people, value, word):
    table = crime_2010().astype(float)
    table.iloc[1, 2] = value
    with pytest.raises(InputError, match=rf"\(unemployment 9.8, detection 66.4\) is {word}"):
        fit_table(table)
    people = people.astype({"weight": float})
    people.loc[870, ["region", "weight"]] = "east", value
    for columns in ("sector", "wage"):
        with pytest.raises(InputError, match=f"region 'east', {columns} .* {word} in row 870"):
            fit_table(people, rows="region", columns=columns, count="weight")


def test_raw_rows_equal_pandas_and_incomplete_ones_are_counted(people):
    fit = fit_table(people, rows="region", columns="sector", count="weight")
    sums = pd.crosstab(people.region, people.sector, people.weight, aggfunc="sum")
    assert_array_equal(fit.observed, sums.fillna(0))
    assert fit.n_rows == people.region.count()
    assert any(str(people.region.isna().sum()) in note for note in fit.notes)


def test_numbers_are_binned_without_splitting_ties(people):
    fit = fit_table(people, rows="wage", columns="children")
    assert fit.levels[1] == tuple(sorted(set(people.children)))
    cuts = np.quantile(people.wage, [0.2, 0.4, 0.6, 0.8], method="inverted_cdf")
    bins = pd.cut(people.wage, [0, *cuts, np.inf])
    assert_array_equal(fit.observed, pd.crosstab(bins, people.children))
    given = fit_table(people, rows="wage", columns="children", bins={"wage": [2000, 4000]})
    assert given.levels[0] == ("≤ 2000", "(2000, 4000]", "> 4000")
    assert given.observed[0].sum() == (people.wage <= 2000).sum()


def test_layers_make_further_axes_for_a_model_by_name(people):
    fit = fit_table(
        people, "region*sector + wage", "ml", rows="region", columns="sector", layers="wage", bins=2
    )
    n = fit.observed
    assert_allclose(fit.expected, n.sum(2, keepdims=True) * n.sum((0, 1)) / n.sum())


@pytest.mark.parametrize(
    "options",
    [
        {"rows": "region", "columns": "sector"},
        {"rows": "wage", "columns": "sector", "layers": "region", "count": "weight", "bins": 3},
    ],
)
def test_streamed_and_dask_rows_give_the_answer_in_memory(people, tmp_path, options):
    people = people.sort_values("wage", ignore_index=True)
    for k, start in enumerate(range(0, 900, 250)):
        part = people[start : start + 250].iloc[:, :: (-1) ** k]
        part.to_parquet(tmp_path / f"{k}.parquet")
        part.to_csv(tmp_path / f"{k}.csv", index=False)
    fit = fit_table(people, **options)
    for source in (
        scan(tmp_path / "*.csv"),
        scan(tmp_path / "*.parquet"),
        dd.from_pandas(people, 7),
    ):
        other = fit_table(source, **options)
        assert (other.levels, other.n_rows, other.pvalue) == (fit.levels, fit.n_rows, fit.pvalue)
        assert_array_equal(other.observed, fit.observed)
        assert_array_equal(other.residuals, fit.residuals)


def test_raw_rows_that_make_no_table_are_refused(people):
    with pytest.raises(InputError, match="rows= and columns="):
        fit_table(people.dropna())
    with pytest.raises(InputError, match="different columns"):
        fit_table(people, rows="region", columns="region")
    with pytest.raises(InputError, match="must be numbers"):
        fit_table(people, rows="region", columns="wage", count="sector")
    names = pd.DataFrame({"id": [f"firm {k}" for k in range(6000)], "sector": "farm"})
    with pytest.raises(LimitError, match="'id' has over 5,000 categories"):
        fit_table(names, rows="id", columns="sector")


@pytest.mark.parametrize("totals", [False, True])
def test_the_command_reads_a_cross_table(run_json, tmp_path, totals):
    table = crime_2010()
    if totals:
        table["Total"] = table.sum(axis=1)
        table.loc["Total"] = table.sum()
    table.to_csv(tmp_path / "crime.csv")
    result = run_json("table", tmp_path / "crime.csv", "--noise", "poisson")
    assert np.argwhere(result["outliers"]).tolist() == [[0, 0], [1, 3]]
    assert result["whole_table"]["pearson"] == pytest.approx(43.32833)


def test_the_command_tabulates_rows_and_writes_its_files(run, people, tmp_path):
    people.replace({"farm": "=1+1", "mine": "<b>$x$"}).to_csv(tmp_path / "rows.csv", index=False)
    files = ("--cells", tmp_path / "cells.csv", "--report", tmp_path / "page.html")
    result = run("table", tmp_path / "rows.csv", "--rows", "region", "--columns", "sector", *files)
    assert "region × sector (4 × 4)" in result.stdout
    cells = pd.read_csv(tmp_path / "cells.csv")
    assert cells.observed.sum() == people.region.count()
    assert not cells.sector.str.startswith("=").any()
    assert "<b>$x$" not in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("text", "word"), [("-1", "negative"), ("", "missing")])
def test_the_command_names_a_bad_cell(run, tmp_path, text, word):
    (tmp_path / "bad.csv").write_text(f"region,farm,mine\nnorth,4,5\nsouth,{text},7\neast,2,2\n")
    result = run("table", tmp_path / "bad.csv")
    assert result.exit_code == 2
    assert f"(region 'south', column 'farm') is {word}" in " ".join(result.stderr.split())


@pytest.mark.parametrize("shape", [(5, 4), (3, 4, 2), (70, 60)])
def test_the_heat_map_shows_each_cell_s_residual(rng, shape):
    counts = rng.poisson(20, shape)
    counts.flat[0] = 500
    fit = fit_table(counts)
    axes = [Figure().subplots() for _ in charts(fit)]
    for chart, ax in zip(charts(fit), axes, strict=True):
        chart.draw(ax)
    assert_array_equal(axes[0].images[0].get_array().ravel(), fit.residuals.ravel())


def test_the_trade_example_runs(shared):
    example = Path(__file__).resolve().parents[2] / "examples" / "trade.py"
    words = [sys.executable, example, shared / "data" / "tidy" / "trade.csv"]
    output = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "no p-value" in output
    assert any("CZE" in line and "SVK" in line for line in output.splitlines())
