from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from slicewise import choose
from slicewise.data.apply import apply_to_rows
from slicewise.data.inputs import as_table
from slicewise.data.prepare import prepare
from slicewise.errors import InputError, LimitError


@pytest.fixture(autouse=True, params=["one part", "many parts"])
def _parts(request, monkeypatch):
    if request.param == "many parts":
        monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 30)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        {
            "y": rng.normal(size=60),
            "wage": rng.lognormal(size=60),
            "age": rng.integers(18, 70, 60),
            "sector": ["retail", "farm"] * 29 + ["mining"] * 2,
        }
    )


def encoded(data, new):
    return apply_to_rows(np.array, new, data.layout.encoding, model="Model")


def test_text_becomes_dummies_as_in_pandas(frame):
    data = prepare(frame, "y")
    expected = pd.get_dummies(frame.drop(columns="y"), prefix_sep="=", drop_first=True)
    assert data.feature_names == list(expected)
    assert_array_equal(data.collect().x, expected.to_numpy(float))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda f: pl.from_pandas(f).lazy()])
def test_polars_and_arrow_equal_pandas(frame, convert):
    gap = frame.index == 3
    frame = frame.assign(
        whole=frame.age.astype("Int32").mask(gap),
        truth=(frame.age > 40).astype("boolean").mask(frame.index == 4),
        money=[Decimal(int(age)) / 4 for age in frame.age],
        level=frame.sector.astype("category"),
        sector=frame.sector.mask(frame.index == 5),
        day=[date(2020, 1, 1 + at % 28) for at in range(60)],
        time=pd.date_range("2020", periods=60, tz="Europe/Warsaw"),
        wait=pd.to_timedelta(frame.age, unit="h"),
    )
    ours, expected = prepare(convert(frame), "y"), prepare(frame, "y")
    assert ours.notes == expected.notes
    assert ours.notes.left_out == {"day": "dates", "time": "dates"}
    assert ours.n_rows == 57
    assert_array_equal(ours.collect().x, expected.collect().x)


@pytest.mark.parametrize("dtype", [np.int32, np.uint8, bool, np.float32, object])
def test_any_numeric_type_gives_float64(rng, dtype):
    x = rng.integers(0, 2, (20, 2))
    for given in (x.astype(dtype), pd.DataFrame(x.astype(dtype))):
        block = prepare(given, x[:, 0].astype(dtype)).collect()
        assert block.x.dtype == block.y.dtype == np.float64
        assert_array_equal(block.x, x)


def test_a_missing_response_is_counted_in_a_frame_and_named_in_an_array(frame):
    frame.loc[41, "y"] = np.nan
    data = prepare(frame, "y")
    assert 41 not in data.collect().rows
    assert "Left out 1 row with a missing value in y (1)." in data.notes.sentences()
    with pytest.raises(InputError, match=r"y is missing \(NaN\) in row 41"):
        prepare(frame[["wage"]].to_numpy(), frame.y.to_numpy())


def test_a_masked_cell_is_missing():
    x = np.ma.masked_equal([[1, 2], [3, -99], [4, 5]], -99)
    with pytest.raises(InputError, match=r"'x1' is missing \(NaN\) in row 1"):
        prepare(x).collect()


def test_an_infinity_is_named_by_its_row_label(frame):
    frame.index += 100
    frame.loc[141, "wage"] = np.inf
    with pytest.raises(InputError, match="'wage' is infinite in row 141"):
        prepare(frame, "y")


def test_unequal_lengths_and_shuffled_labels_are_refused(frame):
    with pytest.raises(InputError, match="X has 60 rows, but y has 59"):
        prepare(frame, frame.y[1:])
    with pytest.raises(InputError, match="row labels"):
        prepare(frame, frame.y[::-1])


def test_a_category_seen_only_in_incomplete_rows_gets_no_dummy(frame):
    frame.loc[58:, "wage"] = np.nan
    assert prepare(frame, "y").feature_names == ["wage", "age", "sector=retail"]


def test_declared_order_is_kept_and_mixed_labels_are_sorted_as_text(frame):
    order = ["retail", "unused", "mining", "farm"]
    frame["sector"] = pd.Categorical(frame.sector, order, ordered=True)
    frame["mixed"] = pd.Categorical([1, "a", 2] * 20)
    assert prepare(frame, "sector").classes == ("retail", "mining", "farm")
    assert prepare(frame, "mixed").classes == (1, 2, "a")


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"firm {i}" for i in range(60)], "identifier"),
        ([f"{i % 12:02}" for i in range(60)], "identifier"),
        ([f"{i % 20:03}" for i in range(59)] + ["unknown"], "identifier"),
        (pd.date_range("2020", periods=60), "dates"),
        (["same"] * 60, "constant"),
        ([None] * 60, "empty"),
        ([1.0] * 6 + [np.nan] * 54, "90% missing"),
    ],
)
def test_columns_that_cannot_serve_are_left_out_and_cost_no_row(frame, values, reason):
    data = prepare(frame.assign(extra=values), "y")
    assert (data.notes.left_out, data.n_rows) == ({"extra": reason}, 60)
    assert data.identifiers == (("extra",) if reason in ("identifier", "dates") else ())


@pytest.mark.parametrize("spelling", ["{}", "{}.5"])
def test_a_stray_word_is_found_among_more_numbers_than_the_survey_keeps(monkeypatch, spelling):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 16 * 6000)
    words = [spelling.format(i) for i in range(1, 15_001)]
    words[14_000] = "n/a?"
    with pytest.raises(InputError, match=r"holds numbers, but 'n/a\?' in row 14000"):
        prepare(pd.DataFrame({"wage": words, "x": 1.0}))


def test_choosing_overrides_the_rules_and_takes_logarithms(frame):
    frame["code"] = [f"{i % 3:02}" for i in range(60)]
    data = prepare(choose(frame, "WAGE:code", drop="a*,sector", log="wage"), "y")
    assert data.feature_names == ["log(wage)", "code=01", "code=02"]
    assert_array_equal(encoded(data, frame)[:, 0], np.log(frame.wage))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: prepare(f, "wages"), "Did you mean 'wage'"),
        (lambda f: prepare(f[:0], "y"), "no rows"),
        (lambda f: prepare(f[["y"]], "y"), "No column is left"),
        (lambda f: prepare(f[["y", "y"]]), "More than one column is called y"),
        (lambda f: prepare(f, "age", "y").collect(), "weight 'y' is negative in row"),
        (lambda f: prepare(f, "y", "sector"), "must be numbers"),
        (lambda f: prepare(choose(f, log="y"), "y").collect(), "has no logarithm"),
        (lambda f: prepare(f.assign(wage=f.wage.astype(str))), "numbers stored as text"),
        (lambda f: prepare(f.to_numpy()), "holds text"),
        (lambda f: prepare([[1, 2], [3]]), "differ in length"),
        (lambda f: prepare(sparse.eye_array(3)), "SparseRegression"),
    ],
)
def test_bad_input_is_named(frame, call, message):
    with pytest.raises(InputError, match=message):
        call(frame)


def test_too_many_dummies_are_refused(monkeypatch):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 2**15)
    with pytest.raises(LimitError, match="too many for dummies"):
        prepare(choose(pd.DataFrame({"firm": [f"f{i}" for i in range(5001)]}), "firm"))


def test_sparse_input_stays_sparse():
    x = sparse.random_array((50, 400), density=0.02, rng=0, format="coo")
    block = prepare(x, accept_sparse=True).collect()
    assert (block.x != x).nnz == 0


def test_labels_are_coded_whatever_their_kind(frame):
    data = prepare(frame, "y", labels={"cluster": "age", "period": frame.sector.to_numpy()})
    block = data.collect()
    assert_array_equal(np.array(data.levels("cluster"))[block.labels["cluster"]], frame.age)
    assert_array_equal(np.array(data.levels("period"))[block.labels["period"]], frame.sector)


def test_new_rows_are_matched_by_name_whatever_the_batch(frame):
    data = prepare(frame, "y")
    assert_array_equal(encoded(data, frame.iloc[[59], ::-1]), data.collect().x[[59]])


def test_incomplete_new_rows_get_nan_and_unknown_categories_an_error(frame):
    data, new = prepare(frame, "y"), frame.copy()
    new.loc[2, "wage"], new.loc[50, "sector"] = np.nan, None
    assert_array_equal(np.flatnonzero(np.isnan(encoded(data, new)).all(axis=1)), [2, 50])
    new.loc[40, "sector"] = "space"
    with pytest.raises(InputError, match=r"'space' in row 40.*farm, mining and retail"):
        encoded(data, new)


def test_a_new_row_whose_category_is_missing_gets_nan(frame):
    assert np.isnan(encoded(prepare(frame, "y"), frame[:1].assign(sector=None))).all()


def test_a_frame_comes_back_unchanged_and_unshared(frame):
    original, copy = frame.copy(), as_table(frame).to_frame()
    pd.testing.assert_frame_equal(copy, frame.astype({"sector": "category"}))
    copy.loc[0, "wage"] = -1
    pd.testing.assert_frame_equal(frame, original)


def test_an_incomplete_row_may_hold_what_a_used_one_may_not():
    frame = pd.DataFrame({"y": [1, 2, np.nan, 4], "wage": [1, 10, 0, 100], "w": [1, 1, -9, 1]})
    rows = prepare(choose(frame, log="wage"), "y", "w").collect()
    assert list(rows.rows) == [0, 1, 3]
    assert list(rows.x[:, 0]) == list(np.log([1, 10, 100]))


def test_a_frame_with_more_columns_than_rows_keeps_their_order(rng):
    frame = pd.DataFrame(rng.normal(size=(4, 9))).astype({2: "float32"})
    frame.insert(5, "sector", list("abab"))
    frame.insert(0, "count", [3, 1, 2, 5])
    expected = frame.assign(sector=frame.sector == "b").to_numpy(float)
    assert (prepare(frame).collect().x == expected).all()


@pytest.mark.parametrize(("made", "name"), [(lambda y: y, "wage"), (np.log, "wage'")])
def test_a_response_given_as_a_series_is_not_fitted_to_its_own_column(rng, made, name):
    frame = pd.DataFrame(rng.lognormal(size=(30, 2)), columns=["age", "wage"])
    data = prepare(frame, made(frame.wage))
    assert (data.feature_names, data.response_name) == (["age"], name)
    assert_array_equal(data.collect().y, made(frame.wage))
    assert prepare(frame, frame.wage.shift(-1)).feature_names == ["age", "wage"]


@pytest.mark.parametrize(
    "given", [{"a": [2.0]}, {"a": 2.0}, pd.Series([2.0], name="a"), pl.Series("a", [2.0])]
)
def test_a_series_or_a_dict_is_a_table(given):
    assert as_table(given).to_frame().to_dict("list") == {"a": [2.0]}


def test_a_table_of_mostly_empty_columns_says_so():
    frame = pd.DataFrame({"land": list("abcdef"), "1960": np.nan, "1961": [1] + [np.nan] * 5})
    with pytest.raises(ValueError, match=r"missing in 1960 and 1961.*--panel.*land \(identifier"):
        prepare(frame)


def test_whole_numbers_that_are_named_as_identifiers_are_left_out(rng, monkeypatch):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 128)
    counts = {"no": rng.integers(0, 9, 600), "paid": np.arange(600), "index": np.arange(600) / 7}
    ids = {"ID": rng.permutation(600), "firm_id": np.arange(600) // 5, "row": np.arange(0, 1200, 2)}
    frame = pd.DataFrame(counts | ids)
    assert prepare(frame).notes.left_out == dict.fromkeys(ids, "identifier")
    assert prepare(choose(frame, "ID")).feature_names == ["ID"]


@pytest.mark.parametrize(("count", "is_category"), [(4, True), (19, True), (20, False)])
def test_a_few_codes_are_categories_and_many_are_units(rng, count, is_category):
    codes = [f"{i % count:02}" for i in range(400)]
    data = prepare(pd.DataFrame(rng.normal(size=(400, 2)), columns=["x", "y"]).assign(c=codes), "y")
    assert ("c=01" in data.feature_names) == is_category
    assert data.identifiers == (() if is_category else ("c",))
