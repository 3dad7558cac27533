import csv
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slicewise import InputError
from slicewise.findings import Exhibit, Findings
from slicewise.report import export_tables, to_latex, write_csv
from slicewise.report.exports import csv_pieces


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def result_with(*tables):
    return SimpleNamespace(summary=lambda: Findings("Title", "Headline.", tables=tables))


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1+2"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_become_text_in_cells_and_header(label, dtype, tmp_path):
    write_csv(pd.DataFrame({label: pd.Series([label], dtype=dtype)}), tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv") == [["'" + label], ["'" + label]]


def test_other_text_is_unchanged(tmp_path):
    labels = ["-5", "+1.5e3", "a=b", 'say "hi", <b>', "two\nlines", "Łódź", "007", "[x] 5% $"]
    write_csv(pd.DataFrame({"label": labels}), tmp_path / "t.csv")
    assert [row[0] for row in rows_of(tmp_path / "t.csv")[1:]] == labels


@pytest.mark.parametrize(("label", "marked"), [("Łódź", True), ("Lodz", False)])
def test_excel_is_told_the_encoding_where_it_matters(label, marked, tmp_path):
    write_csv(pd.DataFrame({"city": [label]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf") is marked


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_keep_every_digit(numbers):
    lines = b"".join(csv_pieces(pd.DataFrame({"x": numbers}))).splitlines()
    assert list(map(float, lines[1:])) == numbers


def test_long_codes_get_no_exponent():
    frame = pd.DataFrame({"code": [85010112345.0, np.nan], "x": 0.5})
    assert b"".join(csv_pieces(frame)).splitlines()[1:] == [b"85010112345,0.5", b",0.5"]


def test_a_long_table_has_one_header_and_its_rows_in_order(tmp_path):
    write_csv(pd.DataFrame({"n": range(120_001)}), tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["n"].tolist() == list(range(120_001))


def test_missing_values_are_empty_and_dates_are_days(tmp_path):
    frame = pd.DataFrame(
        {"x": [2020.0, np.nan], "t": ["a", None], "d": pd.to_datetime(["2020-03-01", None])}
    )
    write_csv(frame, tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv")[1:] == [["2020", "a", "2020-03-01"], ["", "", ""]]


def test_csv_export_has_all_rows_and_a_file_per_table(tmp_path):
    long = Exhibit("Long", pd.DataFrame({"n": range(50)}))
    odd = Exhibit("../Wage: $/h", pd.DataFrame({"x": [1 / 3]}))
    files = export_tables(result_with(long, odd, odd), tmp_path / "t.csv")
    assert files == [tmp_path / name for name in ("t.csv", "t-wage-h.csv", "t-wage-h-3.csv")]
    assert len(rows_of(files[0])) == 51
    assert float(rows_of(files[2])[1][0]) == 1 / 3


def test_export_refuses_other_formats_and_results_without_tables(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.csv or \.tex"):
        export_tables(result_with(Exhibit("T", pd.DataFrame({"n": [1]}))), tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="no table"):
        export_tables(result_with(), tmp_path / "t.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("label", "row"),
    [
        ("R&D_5% $#{}", r"R\&D\_5\% \$\#\{\}"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[15, 25)", "{}[15, 25)"),
        ("*all", "{}*all"),
        ("a--b<c", r"a-{}-b\textless{}c"),
        ("λ ≤ 1", r"$\lambda$ $\leq$ 1"),
        ("Łódź", "Łódź"),
    ],
)
def test_latex_escapes_labels(label, row):
    assert rf"{row} \\" in to_latex(Exhibit("T", pd.DataFrame({"label": [label]}))).splitlines()


def test_latex_sets_numbers_as_mathematics():
    source = to_latex(Exhibit("T", pd.DataFrame({"x": [-0.5, 12345.6, 2e-8, np.inf]})))
    padded = [rf"${number}$\hphantom{{.000}}" for number in ("12{,}346", r"\infty")]
    for number in ("$-0.500$", r"$2.0 \times 10^{-8}$", *padded):
        assert rf"{number} \\" in source.splitlines()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_latex_compiles(tmp_path):
    labels = ["[a]", "*b", r"\undefined ~^`|", "<&>\"' $5% #_{", "Zażółć gęślą", "χ² − λ₁ × ±…\x1b"]
    frame = pd.DataFrame({"[%]": labels, "x": [-1e-9, np.nan, np.inf, 0, 1e5, 0.1]})
    tables = [Exhibit(" ".join(labels), pd.concat([frame] * n), labels[3]) for n in (1, 20)]
    export_tables(result_with(*tables), tmp_path / "t.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,longtable}"
        r"\begin{document}\input{t}\end{document}"
    )
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
