import gc
import gzip
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from slicewise import InputError, LimitError, read, scan
from slicewise.data import loop, screening, survey, table
from slicewise.data.apply import apply_to_rows
from slicewise.data.files import chunks, parsers
from slicewise.data.inputs import as_table
from slicewise.data.prepare import prepare
from slicewise.data.streaming import parquet, spool
from slicewise.data.streaming import scan as scanning


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 128)
    monkeypatch.setattr(parquet, "_CELLS_PER_PARTITION", 1500)
    monkeypatch.setattr(spool, "_CELLS_PER_FILE", 1500)
    monkeypatch.setattr(chunks, "HEAD_BYTES", 4096)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4096)


@pytest.fixture
def frame(rng):
    n = 600
    return pd.DataFrame(
        {
            "firm": [f"firm {i}" for i in range(n)],
            "y": rng.normal(size=n).round(6),
            "wage.net": np.where(np.arange(n) % 97 == 96, np.nan, rng.lognormal(size=n).round(6)),
            "year": rng.integers(2010, 2014, n),
            "sector": [*rng.choice(["retail", "mining"], n - 5), *["farm"] * 4, None],
            "day": pd.date_range("2020", periods=n),
        }
    )


def write(frame, path):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, row_group_size=70)
    return path


def assert_same_data(streamed, expected, **roles):
    ours, theirs = prepare(streamed, "y", **roles), prepare(expected, "y", **roles)
    assert not ours.table.in_memory
    assert ours.layout == theirs.layout
    assert (ours.notes.missing, ours.notes.left_out) == (
        theirs.notes.missing,
        theirs.notes.left_out,
    )
    for field in ("x", "y", "rows"):
        assert_array_equal(getattr(ours.collect(), field), getattr(theirs.collect(), field))


@pytest.fixture(params=["csv", "parquet"])
def suffix(request):
    return request.param


def test_a_scanned_file_equals_a_read_one(frame, tmp_path, suffix):
    path = write(frame, tmp_path / f"a.{suffix}")
    assert len(scan(path).parts) > 1
    assert_same_data(scan(path), read(path), labels={"period": "year"})
    assert scan(path).notes == read(path).attrs["notes"]
    pd.testing.assert_frame_equal(scan(path).to_frame(), as_table(read(path)).to_frame())


@pytest.mark.parametrize(
    "options",
    [
        {"where": "year >= 2012 and sector != mining"},
        {"where": "day > 2021-06-01"},
        {"missing": [2011, "mining"]},
        {"text": "year"},
    ],
)
def test_options_act_as_in_read(frame, tmp_path, suffix, options):
    path = write(frame, tmp_path / f"a.{suffix}")
    assert_same_data(scan(path, **options), read(path, **options))


def test_a_compressed_export_with_titles_and_decimal_commas(frame, tmp_path):
    body = frame.to_csv(sep=";", decimal=",", na_rep=":", index=False)
    path = tmp_path / "export.csv.gz"
    path.write_bytes(gzip.compress(f"Wages by firm\n\n{body}\nSource: survey\n".encode()))
    assert_same_data(scan(path), frame)


def test_every_parquet_type_equals_the_frame(frame, tmp_path):
    late = frame.index > 500
    frame = frame.assign(
        small=frame.y.astype("float32"),
        whole=frame.year.astype("Int16").mask(frame.index == 590),
        truth=(frame.y > 0).astype("boolean").mask(frame.index == 591),
        grade=pd.Categorical(np.where(late, "low", "high"), ["low", "high"], ordered=True),
        wait=pd.to_timedelta(frame.year, unit="h"),
        local=frame.day.dt.tz_localize("Asia/Tokyo"),
        date=frame.day.dt.date,
        month=frame.day.dt.to_period("M"),
        nothing=None,
    ).set_index("firm")
    path = write(frame, tmp_path / "a.parquet")
    assert_same_data(scan(path), read(path))


def test_nan_that_is_not_stored_as_null_is_missing(tmp_path, rng):
    values = np.where(np.arange(500) == 444, np.nan, rng.normal(size=500))
    pl.DataFrame({"y": rng.normal(size=500), "x": values}).write_parquet(tmp_path / "a.parquet")
    assert prepare(scan(tmp_path / "a.parquet"), "y").notes.missing == {"x": 1}


def test_files_join_in_natural_order_whatever_the_order_of_their_columns(frame, tmp_path, suffix):
    frame.loc[100:199, "sector"] = None
    write(frame[:100], tmp_path / f"wave2.{suffix}")
    write(frame[100:200].assign(sector=np.nan), tmp_path / f"wave9.{suffix}")
    write(frame[:0], tmp_path / f"wave10.{suffix}")
    write(frame.iloc[200:, ::-1], tmp_path / f"wave11.{suffix}")
    for source in (tmp_path, tmp_path / f"wave*.{suffix}"):
        assert_same_data(scan(source), frame)
        assert_same_data(str(source), frame)


def test_codes_stay_text_in_the_files_without_a_leading_zero(frame, tmp_path):
    frame["region"] = ["12"] * 300 + ["02"] * 300
    write(frame[:300], tmp_path / "a.csv"), write(frame[300:], tmp_path / "b.csv")
    assert list(scan(tmp_path).to_frame(["region"]).region) == list(frame.region)


def test_folders_named_for_a_value_become_columns(frame, tmp_path):
    frame = frame.dropna().sort_values(["year", "sector"], kind="stable")
    frame.to_parquet(tmp_path, partition_cols=["year", "sector"])
    assert_same_data(scan(tmp_path), frame[["firm", "y", "wage.net", "day", "year", "sector"]])


def test_a_response_can_be_given_beside_the_file(frame, tmp_path):
    source = scan(write(frame[["year"]], tmp_path / "a.parquet"))
    assert_array_equal(prepare(source, frame.y).collect().y, frame.y)
    with pytest.raises(InputError, match="600 rows, but y has 599"):
        prepare(source, frame.y[1:])


@pytest.mark.parametrize("where", [None, "y > -1"])
def test_a_bad_value_is_named_with_its_file_and_row(frame, tmp_path, suffix, where):
    frame.loc[555, ["y", "wage.net"]] = 0, np.inf
    write(frame[:100], tmp_path / f"a.{suffix}"), write(frame[100:], tmp_path / f"b.{suffix}")
    with pytest.raises(
        InputError, match=rf"'wage.net' is infinite in data row 456 of .*b.{suffix}"
    ):
        prepare(scan(tmp_path, where=where), "y")


def test_a_word_deep_in_a_csv_is_named_with_its_line(frame, tmp_path):
    path = write(
        frame.assign(y=frame.y.astype(object).mask(frame.index == 555, "o.5")), tmp_path / "a.csv"
    )
    with pytest.raises(InputError, match=r"'o.5' in line 557 of a.csv"):
        scan(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="year"), r"b.parquet lacks 'year'"),
        (lambda f: f.assign(more=1), r"a.parquet lacks 'more'"),
        (
            lambda f: f.astype({"y": str}),
            r"'y' holds numbers in .*a.parquet but text in .*b.parquet",
        ),
    ],
)
def test_files_that_disagree_are_refused(frame, tmp_path, change, message):
    write(frame, tmp_path / "a.parquet"), write(change(frame), tmp_path / "b.parquet")
    with pytest.raises(InputError, match=message):
        scan(tmp_path)


@pytest.mark.parametrize("kept", [0, -25])
def test_a_cut_off_part_is_an_error(frame, tmp_path, suffix, kept):
    write(frame, tmp_path / f"a.{suffix}")
    cut = write(frame, tmp_path / f"b.{suffix}")
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"b.{suffix}"):
        scan(tmp_path)


def test_a_csv_part_cut_anywhere_within_a_row_is_an_error(frame, tmp_path):
    write(frame[["firm", "y"]][:20], tmp_path / "a.csv")
    whole = write(frame[["firm", "y"]][:20], tmp_path / "b.csv").read_bytes()
    for lost in range(1, len(whole.splitlines()[-1]) + 1):
        (tmp_path / "b.csv").write_bytes(whole[:-lost])
        with pytest.raises(InputError, match=r"b\.csv"):
            scan(tmp_path)
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_bytes(whole.rstrip())
    assert scan(tmp_path).n_rows == 40


def test_a_set_that_spark_is_still_writing_is_an_error(frame, tmp_path):
    write(frame, tmp_path / "a.parquet")
    (tmp_path / "_temporary").mkdir()
    with pytest.raises(InputError, match="has not finished"):
        scan(tmp_path)


@pytest.mark.parametrize("route", ["frame", "csv", "parquet"])
def test_an_identifier_is_not_read_to_its_end(frame, tmp_path, monkeypatch, route):
    monkeypatch.setattr(survey, "MAX_LEVELS", 20)
    monkeypatch.setattr(screening, "MAX_LEVELS", 20)
    monkeypatch.setattr(loop, "cores", lambda: 1)
    sizes, look = [], survey._values_in
    monkeypatch.setattr(survey, "_values_in", lambda c, **o: sizes.append(len(c)) or look(c, **o))
    frame = frame[["firm", "y", "year"]].assign(firm=frame.firm[:250])
    source = frame if route == "frame" else scan(write(frame, tmp_path / f"a.{route}"))
    assert prepare(source, "y").notes.left_out == {"firm": "identifier"}
    assert 0 < sum(sizes) <= 64


def test_a_damaged_page_is_an_error(frame, tmp_path):
    path = tmp_path / "a.parquet"
    frame[["y"]].to_parquet(path, write_page_checksum=True, compression=None)
    content = bytearray(path.read_bytes())
    content[1000] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"a.parquet is cut off, damaged"):
        scan(path).to_frame()


@pytest.mark.parametrize(
    ("pattern", "absent"),
    [("part.{}.parquet", 0), ("part-{}.csv", 1), ("train-{:05}-of-00003.parquet", 2)],
)
def test_a_gap_in_the_numbering_is_an_error(frame, tmp_path, pattern, absent):
    files = [write(frame[:10], tmp_path / pattern.format(number)) for number in range(3)]
    assert scan(tmp_path).n_rows == 30
    files.pop(absent).unlink()
    with pytest.raises(InputError, match=f"{pattern.format(absent)} is missing"):
        scan(tmp_path)
    assert scan(files).n_rows == 20


def test_years_in_names_need_not_follow_one_another(frame, tmp_path):
    write(frame, tmp_path / "part-2010.csv"), write(frame, tmp_path / "part-2015.csv")
    assert scan(tmp_path).n_rows == 1200


def test_a_part_that_the_index_lists_must_exist(frame, tmp_path):
    rows, footers = pa.table(frame), []
    for name in ("a.parquet", "b.parquet"):
        pq.write_table(rows, tmp_path / name, metadata_collector=footers)
        footers[-1].set_file_path(name)
    pq.write_metadata(rows.schema, tmp_path / "_metadata", footers)
    assert scan(tmp_path).n_rows == 1200
    (tmp_path / "b.parquet").unlink()
    with pytest.raises(InputError, match=r"b.parquet is missing"):
        scan(tmp_path)


def test_a_file_that_changes_or_goes_between_passes_is_an_error(frame, tmp_path):
    source = scan(write(frame, tmp_path / "a.parquet"))
    write(frame[:50], tmp_path / "a.parquet")
    with pytest.raises(InputError, match="has changed"):
        prepare(source)
    (tmp_path / "a.parquet").unlink()
    with pytest.raises(InputError, match=r"a.parquet is missing"):
        prepare(source)


def test_nothing_to_read_is_an_error(frame, tmp_path):
    with pytest.raises(InputError, match="No CSV or Parquet file"):
        scan(tmp_path / "*.csv")
    with pytest.raises(InputError, match="no rows"):
        scan(write(frame[:0], tmp_path / "a.parquet"))


def test_text_is_parsed_once_and_its_copy_goes_with_the_table(frame, tmp_path, monkeypatch):
    path, scratch = write(frame, tmp_path / "a.csv"), tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    source = scan(path)
    monkeypatch.delattr(parsers, "as_text")
    path.unlink()
    assert_same_data(source, frame)
    assert list(scratch.iterdir())
    del source
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_large_file_is_streamed_without_being_asked(frame, tmp_path, suffix, monkeypatch):
    path = write(frame, tmp_path / f"a[1].{suffix}")
    assert as_table(path).in_memory
    monkeypatch.setattr(scanning, "STREAM_FROM_CELLS", 1000)
    monkeypatch.setattr(scanning, "STREAM_FROM_BYTES", 1000)
    assert_same_data(path, frame)


def test_gathering_too_many_rows_is_refused(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_GATHERED_BYTES", 1000)
    source = scan(write(frame, tmp_path / "a.parquet"))
    for gather in (source.to_frame, prepare(source).collect):
        with pytest.raises(LimitError, match="needs all 600 rows in memory"):
            gather()


def test_predictions_need_little_more_memory_than_their_output(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 2**14)
    monkeypatch.setattr("slicewise.data.loop.cores", lambda: 2)
    frame = pd.DataFrame(rng.normal(size=(200_000, 3)), columns=list("abc"))
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=4000)
    source, encoding = scan(tmp_path / "a.parquet"), prepare(frame).layout.encoding
    tracemalloc.start()
    doubled = apply_to_rows(lambda x: 2 * x, source, encoding, model="Model")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(doubled, 2 * frame)
    assert peak < 1.4 * doubled.nbytes
