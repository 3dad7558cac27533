"""CSV as people, offices and spreadsheets write it."""

import bz2
import gzip
import lzma
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slicewise import InputError, read

HEAD = "code,name,wage,change\n"
ROWS = "0201,Łódź,1234.5,-0.5\n0202,Żary Małe,2345.25,1.25\n0203,Kraków,987.75,3\n"
CLEAN = HEAD + ROWS
EXPECTED = {
    "code": ["0201", "0202", "0203"],
    "name": ["Łódź", "Żary Małe", "Kraków"],
    "wage": [1234.5, 2345.25, 987.75],
    "change": [-0.5, 1.25, 3],
}
POLISH = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def parse(tmp_path):
    def parsed(content, encoding_used="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode(encoding_used))
        return read(path, **options)

    return parsed


def notes(frame):
    return " ".join(frame.attrs["notes"])


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": POLISH,
    "thousands points": POLISH.replace("1234,5", "1.234,5"),
    "thousands spaces": POLISH.replace("1234,5", "1\xa0234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "closing separator": CLEAN.replace("\n", ",\n"),
    "closing separator below the header": HEAD + ROWS.replace("\n", ",\n"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("Łódź", '"Łódź"'),
    "typographic minus": CLEAN.replace("-0.5", "−0.5"),
    "accountants' minus": CLEAN.replace("-0.5", "(0.5)"),
    "flags": CLEAN.replace("1.25", "1.25 bu").replace("987.75", "987.75*"),
    "currency": CLEAN.replace(",1234", ",$1234").replace(",2345", ",$2345"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break space": CLEAN.replace(" ", "\xa0"),
    "title": "Wages, by district\n\n" + CLEAN,
    "padded title": "Wages,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,3\n\n" + CLEAN,
    "comments": "# made today\n# by hand, quickly\n" + CLEAN,
    "separator line": "sep=;\n" + POLISH,
    "groups": "Place,,Pay,\n" + CLEAN,
    "units": HEAD + ",,PLN,%\n" + ROWS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("0202", "\n  \n,,,\n0202") + ",,,\n\n",
    "source": CLEAN + "Source: Statistics Poland, 2024\n",
    "notes after a gap": CLEAN + ",,,\nSpecial value,,,\n:,not available,,\n",
    "totals": CLEAN + "Total,,4567.5,3.75\n\nSource: survey\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_each_form_gives_the_clean_table(parse, form):
    assert parse(SAME_TABLE[form]).to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "cp1250"])
def test_encodings(parse, encoding):
    names = ["Łódź", "Świętokrzyskie", "Powiat głogowski", "Dolnośląskie", "Częstochowa"]
    text = "województwo;płaca\n" + "".join(f"{name};1,5\n" for name in names)
    assert parse(text, encoding)["województwo"].tolist() == names


def test_a_wrong_encoding_names_the_line_and_the_option(parse):
    with pytest.raises(InputError, match=r"line 2 of data.csv.*--encoding"):
        parse(CLEAN, "cp1250", encoding="utf-8")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
def test_compressed_files_open_whole_or_not_at_all(tmp_path, suffix):
    path, text = tmp_path / f"data.csv.{suffix}", CLEAN.encode()
    if suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("Metadata_Country.csv", "a,b\n1,2\n")
            archive.writestr("data.csv", text)
    elif suffix == "zst":
        path.write_bytes(pa.compress(text, "zstd", asbytes=True))
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(text))
    assert read(path).to_dict("list") == EXPECTED
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="damaged or cut off"):
        read(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEAD, "no rows"),
        (CLEAN + "0204,Opo", r"line 5 of data.csv, there are 2 fields where the table has 4"),
        (CLEAN + "02", r"line 5 of data.csv, there (is|are) 1 field"),
        (CLEAN.replace("Kraków", "Kraków, m."), r"line 4 of data.csv, there are 5 fields"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', r"line 3 of data.csv, a quote is never closed"),
        (CLEAN.replace("2345.25", "about 2"), r"'wage' holds numbers, but 'about 2' in line 3 of"),
        ("Title\n\n" + CLEAN.replace("1234.5", "ca 2"), r"'ca 2' in line 4 of .*--missing 'ca 2'"),
        ('a,b\n"x\ny",1\n\nz,2\nw,3\nv,?!\n', r"'\?!' in line 7 of"),
        ("x\nca 2\n1.5\n2.5\n3.5\n", r"'ca 2' in line 2 of"),
        ("a,b\nx,10%\ny,0.5\nz,30%\n", r"'0.5' in line 3 of"),
        ("a;b\nx;1,5\ny;2.5\nz;3,5\n", r"decimal mark ',', but '2.5' in line 3"),
    ],
)
def test_faults_are_named(parse, content, message):
    with pytest.raises(InputError, match=message):
        parse(content)


@pytest.mark.parametrize(
    ("content", "as_point", "as_comma"),
    [
        ("a;b\nx;1.234\ny;12\n", 1.234, 1234),
        ("a;b\nx;1,234\ny;12\n", 1234, 1.234),
        ('a,b\nx,"1,234"\ny,12\n', 1234, 1.234),
        ("a\tb\nx\t1.230\ny\t12\n", 1.23, 1230),
    ],
)
def test_a_number_that_reads_two_ways_needs_the_option(parse, content, as_point, as_comma):
    with pytest.raises(InputError, match=r"two ways. Pass --decimal"):
        parse(content)
    assert parse(content, decimal=".")["b"][0] == as_point
    assert parse(content, decimal=",")["b"][0] == as_comma


def test_another_column_settles_the_decimal_mark(parse):
    assert parse("a;b\n0,5;1.234\n1,25;12\n")["b"].tolist() == [1234, 12]
    assert parse('a,b\n0.5,"1,234"\n1.25,12\n')["b"].tolist() == [1234, 12]


def test_one_slip_does_not_turn_decimals_into_thousands(parse):
    rows = "".join(f"x\t{1 + k / 8:.3f}\n" for k in range(30))
    with pytest.raises(InputError, match="'1,5' in line 32"):
        parse(f"a\tb\n{rows}x\t1,5\n")


def test_one_column_with_decimal_commas(parse):
    assert parse("wage\n1,5\n2,25\n3\n")["wage"].tolist() == [1.5, 2.25, 3]


def test_a_file_without_a_header_needs_the_option(parse):
    with pytest.raises(InputError, match=r"no header.*--header 0"):
        parse("1.5,0.2\n3.5,4\n5,6\n")
    assert parse("1.5,0.2\n3.5,4\n", header=0).to_dict("list") == {"x1": [1.5, 3.5], "x2": [0.2, 4]}
    assert list(parse("a,b\n7,2\n3,4\n5,6\n", header=2)) == ["7", "2"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("code,2019,2020,2021\n", ["code", "2019", "2020", "2021"]),
        ("Place,Wage,,\ncode,2019,2020,2021\n", ["code", "2019", "2020", "2021"]),
        ("code,pay,,\n,2019,2020,2021\n", ["code", "pay 2019", "pay 2020", "pay 2021"]),
        (",men,,women\ncode,n,pay,n\n", ["code", "men n", "pay", "women n"]),
        ("u,50.4,58.4,66.4\n", ["u", "50.4", "58.4", "66.4"]),
        ("code,a,a,\n", ["code", "a", "a (3)", "column 4"]),
        ("code,,,v\n", ["code", "column 2", "column 3", "v"]),
        ("a,b,c\n", ["column 1", "a", "b", "c"]),
        ("# id,a,b,c\n", ["id", "a", "b", "c"]),
    ],
)
def test_names(parse, header, names):
    frame = parse(header + "p,3,1,2\nq,6,5,4\nr,7,9,8\n")
    assert list(frame) == names
    assert frame.iloc[:, 1].tolist() == [3, 6, 7]


def test_row_numbers_of_r_and_pandas_are_labels(parse):
    assert parse(",a\n0,1.5\n1,2.5\n").iloc[:, 0].tolist() == ["0", "1"]


def test_signs_for_missing_values(parse):
    frame = parse("a,b\nNA,..\nPL,: u\nDE,#DIV/0!\nFR,-99\nIT,2.5\nES,b/d\n", missing=[-99, "b/d"])
    assert frame["a"][0] == "NA"
    assert frame["b"].isna().tolist() == [True, True, True, True, False, True]
    assert "'#DIV/0!', '-99', '..', ':' and 'b/d' as missing" in notes(frame)
    assert parse("a,b\nfarm,1\nNA,2\n")["a"].isna().tolist() == [False, True]


def test_codes_stay_text(parse):
    frame = parse("id,kind,size\n12345678901234567,1,4+\n12345678901234568,2,3\n", text="kind,size")
    assert frame.iloc[1].tolist() == ["12345678901234568", "2", "3"]


def test_industry_codes_stay_text_and_round_sums_stay_numbers(parse):
    frame = parse(
        "nace,gdp\n10.1,15833943400000000\n01.1,16970789200000000\n01.10,1958844560000000\n"
    )
    assert frame["nace"].tolist() == ["10.1", "01.1", "01.10"]
    assert frame["gdp"][0] == 1.58339434e16


def test_a_table_of_labels_below_export_details(parse):
    rows = "F,clerk\nM,driver\nF,driver\nM,clerk\n"
    assert list(parse(f"Exported,2024-01-31\n\nsex,job\n{rows}")) == ["sex", "job"]
    assert len(parse(f"sex,job\n\n{rows}\n{rows}")) == 8


def test_a_short_scale_with_a_recurring_word_is_categories(parse):
    assert set(parse("rooms,x\n" + "1,0.5\n2,0.5\n3,0.5\n4+,0.5\n" * 3)["rooms"]) == {*"123", "4+"}


def test_eurostat_keys_and_flags(parse):
    frame = parse("sex,geo\\TIME_PERIOD\t2019 \t2020 \nF,PL\t1.5 bi\t: @C\nF,DE\t: m\t2.5 \n")
    assert frame.fillna(0).to_numpy().tolist() == [["F", "PL", 1.5, 0], ["F", "DE", 0, 2.5]]


def test_booleans_are_ones_and_zeros(parse):
    assert parse("a,b\nTRUE,1\nfalse,2\nTrue,3\n")["a"].tolist() == [1, 0, 1]


def test_total_as_a_category_is_kept(parse):
    assert len(parse("sex,n\nF,1\nM,2\nTotal,3\nF,4\nM,5\nTotal,9\n")) == 6


def test_a_last_row_without_values_is_not_a_footer(parse):
    assert parse("country,a,b\nPoland,1,2\nSpain,3,4\nSouth Sudan,,\n")["country"].size == 3


def test_a_rare_spelling_joins_its_category(parse):
    text = "sector,n\nTrade.,0\n" + "trade,1\nfarm,2\nAB1,3\nab1,4\n" * 4
    assert set(parse(text)["sector"]) == {"trade", "farm", "AB1", "ab1"}
    assert "'Trade.' as 'trade' in sector" in notes(parse(text))
    assert parse(text, text="sector")["sector"][0] == "Trade."


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024/01/31", "2024/02/01"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/2024"),
        ("31.01.2024", "01.02.2024"),
        ("31 Jan 2024", "1 Feb 2024"),
        ("2024-01-31T01:00+01:00", "2024-02-01T00:00Z"),
        ("45322", "45323"),
    ],
)
def test_dates(parse, dates):
    frame = parse("date,x\n{},1\n{},2\n".format(*dates))
    assert frame["date"].tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]


def test_dates_that_read_two_ways_stay_text(parse):
    text = "day,x\n01/02/2024,1\n03/04/2024,2\n"
    assert parse(text)["day"][0] == "01/02/2024"
    assert "--dates dmy" in notes(parse(text))
    assert parse(text, dates="dmy")["day"][0].month == 2
    assert parse(text, dates="mdy")["day"][0].month == 1


def test_odd_names_and_labels_stay_as_written(parse):
    odd = ["<b>&", 'say "hi"', "$%[x]", "=1+1", "zażółć", "a,b;c"]
    frame = pd.DataFrame({name: [name + " 1", name + " 2", "z"] for name in odd} | {"n": [1, 2, 3]})
    assert parse(frame.to_csv(index=False)).to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"separator": "ab"}, {"header": -1}, {"encoding": "klingon"}]
)
def test_bad_options_are_named(parse, options):
    with pytest.raises(InputError, match=next(iter(options))):
        parse(CLEAN, **options)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=30),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
)
def test_numbers_survive_to_the_last_bit(tmp_path_factory, values, signs):
    path = tmp_path_factory.mktemp("numbers") / "data.csv"
    frame = pd.DataFrame({"name": "row", "half": 0.5, "x": values})
    frame.to_csv(path, sep=signs[0], decimal=signs[1], index=False)
    np.testing.assert_array_equal(read(path)["x"], values)


def test_columns_that_are_examined_together_keep_their_own_spellings(parse):
    frame = parse(
        "comma;point;two_way;none;code;long;gaps;last\n"
        "1,5;2.5;1,234;;0201;12345678901234567;NA;\n"
        "2,25;3.25;2,345;;1202;12345678901234568;-7;\n"
        "3,1;4;3,456;;1203;12345678901234569;..;\n"
    )
    assert frame.iloc[0, :3].tolist() == [1.5, 2.5, 1.234]
    assert frame.iloc[0, 4:6].tolist() == ["0201", "12345678901234567"]
    assert frame.isna().sum().tolist() == [0, 0, 0, 3, 0, 0, 2, 3]
    assert "Read '..' and 'NA' as missing." in notes(frame)


def test_a_stray_word_among_columns_of_one_rule_names_its_own_column(parse):
    rows = [f"{i}.5 p,{i}.5 p,{i}.5 p" for i in range(30)]
    rows[20] = "1.5 p,oops,2.5 p"
    with pytest.raises(InputError, match=r"'b' holds numbers, but 'oops' in line 22"):
        parse("\n".join(["a,b,c", *rows]))
