import numpy as np
import pandas as pd
import pytest

from slicewise import InputError, join, to_panel

WIDE = pd.DataFrame({"code": ["01", "02"], "2019": [1.0, 2.0], "2020": [3.0, np.nan]})


def notes(frame):
    return " ".join(frame.attrs["notes"])


def test_years_become_rows():
    panel = to_panel(WIDE, "wage")
    expected = {"code": ["01", "01", "02"], "year": [2019, 2020, 2019], "wage": [1, 3, 2]}
    assert panel.to_dict("list") == expected
    assert "leaving out 1 that had no value" in notes(panel)


def test_several_measures_agree_with_pandas(rng):
    names = [f"{measure}_{year}" for year in (2011, 2010, 2012) for measure in ("pay", "jobs")]
    wide = pd.DataFrame(rng.normal(size=(5, 6)), columns=names).assign(unit=list("abcde"))
    wide = wide.drop(columns="jobs_2012")
    expected = pd.wide_to_long(wide, ["pay", "jobs"], i="unit", j="year", sep="_").sort_index()
    pd.testing.assert_frame_equal(to_panel(wide).set_index(["unit", "year"]), expected)


@pytest.mark.parametrize(
    ("columns", "time", "periods", "measure"),
    [
        ([2019, 2020], "year", [2019, 2020], "value"),
        (["X2019", "X2020"], "year", [2019, 2020], "value"),
        (["all;all;2019;[m2]", "all;all;2020;[m2]"], "year", [2019, 2020], "all [m2]"),
        (["2019 [YR2019]", "2020 [YR2020]"], "year", [2019, 2020], "value"),
        (["(2015=100) 2015", "(2015=100) 2016"], "year", [2015, 2016], "(2015=100)"),
        (["2019Q4", "2020Q1"], "period", ["2019Q4", "2020Q1"], "value"),
    ],
)
def test_spellings_of_periods(columns, time, periods, measure):
    wide = pd.DataFrame([[1.5, 2.5]], pd.Index(["a"], name="unit"), columns)
    assert to_panel(wide).to_dict("list") == {
        "unit": ["a", "a"],
        time: periods,
        measure: [1.5, 2.5],
    }


@pytest.mark.parametrize(
    ("frame", "names", "message"),
    [
        (WIDE.assign(code="01"), None, "duplicate keys in 2 rows, first code = 01"),
        (WIDE[["code"]], None, "no year"),
        (WIDE.drop(columns="code"), None, "no column that tells its rows apart"),
        (WIDE, "a,b", "2 names for 1 measure"),
        (WIDE, "code", "two columns the name 'code'"),
    ],
)
def test_bad_panels(frame, names, message):
    with pytest.raises(InputError, match=message):
        to_panel(frame, names)


def test_panels_join_on_code_and_year_though_names_differ():
    wages = to_panel(WIDE.assign(name=["Old", "Same"]))
    jobs = pd.DataFrame(
        {"code": ["02", "01", "03"], "name": ["Same", "New", "x"], "2019": [5, 6, 7]}
    )
    joined = join(wages, to_panel(jobs))
    assert joined[["code", "year", "value", "value_2"]].to_numpy().tolist() == [
        ["01", 2019, 1, 6],
        ["02", 2019, 2, 5],
    ]
    assert "on code and year" in notes(joined)
    assert notes(joined).count("Left out 1 row") == 2


def test_traits_without_years_join_a_panel():
    traits = pd.DataFrame({"code": ["02", "01"], "area": [20.5, 10.5]})
    assert join(to_panel(WIDE), traits)["area"].tolist() == [10.5, 10.5, 20.5]


def test_missing_keys_match_nothing():
    left = pd.DataFrame({"code": ["a", None], "x": [1.5, 2.5]})
    assert len(join(left, left.rename(columns={"x": "y"}), on="code")) == 1


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ({"code": ["01", "01"], "y": [1.5, 2.5]}, "table 2 has duplicate keys"),
        ({"code": [1, 2], "y": [1.5, 2.5]}, "leading zeros"),
        ({"code": ["x", "y"], "y": [1.5, 2.5]}, "No row has the same code"),
        ({"other": ["01", "02"]}, "no column in common"),
        ({"code": ["01", "01"], "Rok": [2019, 2020]}, "duplicate keys"),
    ],
)
def test_bad_joins(right, message):
    with pytest.raises(InputError, match=message):
        join(to_panel(WIDE), pd.DataFrame(right))
