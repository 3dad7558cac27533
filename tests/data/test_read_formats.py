"""Published files, workbooks, Parquet and Stata."""

import json
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pytest

from slicewise import InputError, read, scan

# Where each published file's measured columns start and stop.
PUBLISHED = {
    "WYNA_2497_CTAB_20260531120135.csv": slice(2, None),
    "RYNE_3785_CTAB_20260606230435.csv": slice(2, None),
    "RYNE_2392_CREL_20230312150319.csv": slice(4, 5),
    "stopa_bezrobocia_2013-2024.xlsx": slice(2, None),
    "tgs00010.tsv": slice(4, None),
    "API_SI.POV.GINI_DS2_en_csv_v2_4333947.csv": slice(4, None),
    "current.csv": slice(1, None),
    "laucnty19.xlsx": slice(5, None),
    "synth_smoking.dta": slice(2, None),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files(shared, name):
    folder = shared / "data" / "raw"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))[name]
    frame = read(folder / name)
    values = frame.iloc[:, PUBLISHED[name]].to_numpy(dtype=float)
    assert frame.shape == (expected["rows"], expected["columns"])
    assert frame.isna().sum().sum() == expected["missing"]
    assert values.shape[1] == expected["value_columns"]
    assert np.nansum(values) == pytest.approx(expected["value_sum"], rel=1e-9)
    for spot in expected["spots"]:
        row = frame.iloc[spot["row"]]
        assert spot["header"] in frame.columns[spot["column"]]
        value = np.nan if spot["value"] is None else spot["value"]
        np.testing.assert_equal(float(row.iloc[spot["column"]]), value)
        for key, label in spot["where"].items():
            assert row[key] == (pd.Timestamp(label) if key == "sasdate" else label)
    if "flagged_numbers" in expected:
        assert f"flags of {expected['flagged_numbers']:,} numbers" in frame.attrs["notes"][-1]


@pytest.mark.parametrize("name", [name for name in PUBLISHED if name.endswith("sv")])
def test_published_files_stream_by_the_same_rules(shared, name):
    path = shared / "data" / "raw" / name
    frame, table = read(path), scan(path)
    assert table.notes == frame.attrs["notes"]
    pd.testing.assert_frame_equal(table.to_frame().astype(frame.dtypes), frame, check_exact=True)


def workbook(path, sheets):
    """The least that makes an xlsx file, so that the tests need no writing library."""

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value!r}</v></c>'

    listed = relations = ""
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as book:
        for k, (name, rows) in enumerate(sheets.items()):
            listed += f'<sheet name="{name}" sheetId="{k + 1}" r:id="r{k}"/>'
            relations += (
                f'<Relationship Id="r{k}" Type="{kind}/worksheet" Target="worksheets/{k}.xml"/>'
            )
            data = "".join(
                f'<row r="{i}">'
                + "".join(cell(value, f"{chr(65 + j)}{i}") for j, value in enumerate(row))
                + "</row>"
                for i, row in enumerate(rows, start=1)
            )
            sheet = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{k}.xml", sheet)
        root = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{relations}</Relationships>")
        listing = f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        book.writestr("xl/workbook.xml", listing)
    return path


TABLE = [["code", "x", "y"], ["01", 1 / 3, ":"], ["02", 1e-12, 2 / 3], ["03", 1.234, 3e-13]]


def test_a_workbook_keeps_every_digit_and_skips_its_prose(tmp_path):
    sheets = {"About": [["Made by the office"], ["in spring"]], "Data": [["Title"], [], *TABLE]}
    frame = read(workbook(tmp_path / "book.xlsx", sheets))
    assert frame["code"].tolist() == ["01", "02", "03"]
    assert frame["x"].tolist() == [1 / 3, 1e-12, 1.234]
    np.testing.assert_array_equal(frame["y"], [np.nan, 2 / 3, 3e-13])


def test_typed_decimal_commas_do_not_touch_stored_numbers(tmp_path):
    rows = [["a", "b", "c"], ["1,5", 1.234, "2,5"], ["2,25", 2.345, 1.125], ["3,5", 3.456, "4,5"]]
    frame = read(workbook(tmp_path / "book.xlsx", {"Data": rows}))
    assert frame.to_numpy().tolist() == [[1.5, 1.234, 2.5], [2.25, 2.345, 1.125], [3.5, 3.456, 4.5]]


def test_two_tables_need_a_choice_of_sheet(tmp_path):
    path = workbook(tmp_path / "book.xlsx", {"2020": TABLE, "2021": TABLE[:3]})
    with pytest.raises(InputError, match=r"'2020' and '2021'.*--sheet 2020"):
        read(path)
    assert [len(read(path, sheet=sheet)) for sheet in (2020, "2021", 1, 2)] == [3, 2, 3, 2]
    with pytest.raises(InputError, match="no sheet 'x'"):
        read(path, sheet="x")


def test_a_stray_word_in_a_sheet_names_its_row(tmp_path):
    path = workbook(tmp_path / "book.xlsx", {"Data": [[], *TABLE, ["04", "oops", 1]]})
    with pytest.raises(InputError, match=r"'oops' in row 6 of sheet 'Data' of book\.xlsx"):
        read(path)


def test_parquet_keeps_a_named_index_and_takes_the_options(tmp_path):
    frame = pd.DataFrame({"kind": [1, 2], "x": [-99, 0.5]}, pd.Index(["a", "b"], name="unit"))
    frame.to_parquet(tmp_path / "data.parquet")
    result = read(tmp_path / "data.parquet", missing=-99, text="kind")
    assert result.iloc[1].tolist() == ["b", "2", 0.5]
    assert np.isnan(result["x"][0])


def test_stata_labels_and_missing_values(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 1], "name": ["a", "", "c"], "x": [0.5, np.nan, 2]})
    labels = {"sex": {1: "woman", 2: "man"}}
    frame.to_stata(tmp_path / "data.dta", write_index=False, value_labels=labels)
    result = read(tmp_path / "data.dta")
    assert result["sex"].tolist() == ["woman", "man", "woman"]
    assert result.isna().sum().tolist() == [0, 1, 1]


def test_a_measure_with_labels_for_a_few_codes_stays_numeric(tmp_path):
    frame = pd.DataFrame({"age": [*range(20, 40), 99], "sex": [1, 2] * 10 + [1]})
    labels = {"age": {99: "refused"}, "sex": {1: "same", 2: "same"}}
    frame.to_stata(tmp_path / "data.dta", write_index=False, value_labels=labels)
    result = read(tmp_path / "data.dta")
    assert result["age"].tolist() == frame["age"].tolist()
    assert "99 ('refused')" in " ".join(result.attrs["notes"])
    assert set(result["sex"]) == {"same"}


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta"])
@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n"])
def test_a_file_of_the_wrong_kind_is_refused(tmp_path, suffix, content):
    path = tmp_path / f"data.{suffix}"
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged or is not a"):
        read(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"There is no file .*absent\.csv"):
        read(tmp_path / "absent.csv")
