"""A file read in many chunks follows the rules of one read whole."""

import numpy as np
import pandas as pd
import pytest

from slicewise import InputError, read
from slicewise.data.files import chunks, delimited

N_ROWS = 600


@pytest.fixture
def in_chunks(monkeypatch):
    def reading(path, **options):
        with monkeypatch.context() as patch:
            patch.setattr(chunks, "HEAD_BYTES", 4096)
            patch.setattr(chunks, "CHUNK_BYTES", 1500)
            return read(path, **options)

    return reading


def written(folder, changes, separator=",", footer=""):
    """A file with the columns code, name, n, x and remark; `changes` replaces rows by line."""
    lines = ["code,name,n,x,remark"]
    lines += [f"{1000 + i},unit {i % 7},{i},{i / 4},".replace(".0,", ".5,") for i in range(N_ROWS)]
    if separator == ";":
        lines = [line.replace(",", ";").replace(".", ",") for line in lines]
    for line, text in changes.items():
        lines[line - 1] = text
    path = folder / "big.csv"
    path.write_text("\n".join(lines) + "\n" + footer, encoding="utf-8")
    return path


LATE = {
    "decimal": ("1498,unit,2.75,1.5,", "n", 2.75),
    "text in an empty column": ("1498,unit,2,1.5,checked", "remark", "checked"),
    "number in an empty column": ("1498,unit,2,1.5,7.5", "remark", 7.5),
    "leading zero": ("0498,unit,2,1.5,", "code", "0498"),
    "flag": ("1498,unit,2,1.5 p,", "x", 1.5),
    "missing sign": ("1498,unit,2,..,", "x", np.nan),
    "missing label": ("1498,NA,2,1.5,", "name", np.nan),
    "thousands": ('1498,unit,"1,234",1.5,', "n", 1234),
    "quoted lines": ('1498,"a,\n' + "b\n" * 900 + 'c",2,1.5,', "x", 1.5),
    "inch sign": ('1498,5" disk,2,1.5,', "name", '5" disk'),
    "blank rows": ("\n,,,,\n1498,unit,2,1.5,", "x", 1.5),
}


@pytest.mark.parametrize("case", LATE)
def test_a_late_cell_is_read_as_an_early_one(tmp_path, in_chunks, case):
    row, column, value = LATE[case]
    path = written(tmp_path, {500: row}, footer="\nSource: a survey\n")
    frame, whole = in_chunks(path), read(path)
    assert pd.isna(frame[column][498]) if pd.isna(value) else frame[column][498] == value
    assert len(frame) == N_ROWS
    pd.testing.assert_frame_equal(frame, whole)
    assert frame.attrs == whole.attrs


def test_late_thousands_points_among_decimal_commas(tmp_path, in_chunks):
    frame = in_chunks(written(tmp_path, {500: "1498;unit;1.234;2.500;"}, ";"))
    assert frame.loc[498, ["n", "x"]].tolist() == [1234, 2500]
    assert frame["x"][499] == 124.75


@pytest.mark.parametrize(("late", "value"), [("2,5", 2.5), ("2.5", 2.5)])
def test_the_first_decimal_mark_may_come_late(tmp_path, in_chunks, late, value):
    path = tmp_path / "whole.csv"
    path.write_text("a;b\n" + "1;2\n3;40\n" * 2000 + f"5;{late}\n" + "1;2\n" * 500)
    assert in_chunks(path)["b"][4000] == value


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1498,unit,2,oops,", "'x' holds numbers, but 'oops' in line 500 of big.csv"),
        ("1498,unit,2", "line 500 of big.csv, there are 3 fields"),
        ('1498,"a,b,c",2', "line 500 of big.csv, there are 3 fields"),
        ("1498,unit,2,1,5,", "line 500 of big.csv, there are 6 fields"),
    ],
)
def test_a_late_fault_names_its_line(tmp_path, in_chunks, row, message):
    with pytest.raises(InputError, match=message):
        in_chunks(written(tmp_path, {500: row}))


def test_a_cut_off_file_is_an_error(tmp_path, in_chunks):
    with pytest.raises(InputError, match=r"line 602 of big.csv.*cut off"):
        in_chunks(written(tmp_path, {}, footer="1600,unit 3,60"))


def test_late_bytes_of_another_encoding_name_the_option(tmp_path, in_chunks):
    path = written(tmp_path, {500: "1498,Łódź,2,1.5,"})
    path.write_bytes(path.read_text(encoding="utf-8").encode("cp1250"))
    with pytest.raises(InputError, match=r"line 500 of big.csv.*--encoding"):
        in_chunks(path)
    assert in_chunks(path, encoding="cp1250")["name"][498] == "Łódź"


def test_a_header_longer_than_the_head(tmp_path, in_chunks, rng):
    frame = pd.DataFrame(rng.normal(size=(4, 700))).add_prefix("column_")
    frame.to_csv(tmp_path / "wide.csv", index=False)
    pd.testing.assert_frame_equal(in_chunks(tmp_path / "wide.csv"), frame, check_exact=True)


@pytest.mark.parametrize(("late", "passes"), [("1.5", 1), ("word", 2)])
def test_columns_that_fill_late_cost_one_more_pass_at_most(
    tmp_path, in_chunks, monkeypatch, late, passes
):
    rows = [[str(i), *(late if i > 300 + 40 * j else "" for j in range(12))] for i in range(1000)]
    pd.DataFrame(rows).add_prefix("c").to_csv(tmp_path / "sparse.csv", index=False)
    calls, batches = [], delimited._Text.batches
    monkeypatch.setattr(delimited._Text, "batches", lambda text: calls.append(1) or batches(text))
    frame = in_chunks(tmp_path / "sparse.csv")
    assert len(calls) == passes
    pd.testing.assert_frame_equal(frame, pd.read_csv(tmp_path / "sparse.csv"))


def test_a_sign_for_no_number_stays_a_label_elsewhere(tmp_path, in_chunks):
    (tmp_path / "r.csv").write_text("country,x\n" + "PL,NA\nNA,1.5\nDE,2.5\n" * 1000)
    frame = in_chunks(tmp_path / "r.csv")
    assert frame.isna().sum().tolist() == [0, 1000]
