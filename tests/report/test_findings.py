import json
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import slicewise
from slicewise.cli.demo import NAMES
from slicewise.findings import Exhibit, Findings, format_value, printable
from slicewise.report import to_json
from slicewise.report.plots import charts


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2021, "2021"),
        (12345, "12,345"),
        (0.12345, "0.123"),
        (-12.3456, "-12.35"),
        (999.99, "1000"),
        (0.00142, "0.0014"),
        (3e-9, "3.0e-09"),
        (np.nan, ""),
        (pd.NaT, ""),
        (np.True_, "yes"),
        (pd.Timestamp("2020-03-01"), "2020-03-01"),
    ],
)
def test_values_are_short(value, text):
    assert format_value(value) == text


def test_a_table_lines_up_and_counts_hidden_rows():
    frame = pd.DataFrame({"city": ["東京", "Łódź", "x"], "year": [2020.0, np.nan, 1], "x": 0.5})
    assert str(Exhibit("Cities", frame, rows=2)).splitlines() == [
        "Cities",
        "  city  year      x",
        "  東京  2020  0.500",
        "  Łódź        0.500",
        "  1 more row is not shown; --export, or the table's .frame, has all.",
    ]


def test_decimal_points_line_up():
    lines = str(Exhibit("T", pd.DataFrame({"x": [0.0014, -24.17, 5598.2]}))).splitlines()
    assert lines[2:] == ["      0.0014", "    -24.17", "  5,598"]


def test_a_wide_table_folds_to_the_terminal_and_repeats_its_labels(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    frame = pd.DataFrame({"city": ["Łódź"], **{f"measure_{j}": [j] for j in range(3)}})
    assert str(Exhibit("Wide", frame.assign(last=9))).splitlines()[1:] == [
        "  city  measure_0  measure_1  measure_2",
        "  Łódź          0          1          2",
        "",
        "  city  last",
        "  Łódź     9",
    ]


def test_an_empty_table_shows_its_header():
    table = Exhibit("None", pd.DataFrame({"a": [], "b": []}))
    assert str(table) == "None\n  a  b"
    assert table.html_table().count("<th ") == 2


def test_controls_are_spelt_out_and_letters_kept():
    assert printable("Łódź\x1b[2J\x9b\u202e\r\nb") == r"Łódź\x1b[2J\x9b\u202e b"


@given(st.text(st.characters(max_codepoint=0xFF)))
def test_no_text_gets_a_control_character_to_the_terminal(text):
    findings = Findings(text, text, (text,), (Exhibit(text, pd.DataFrame({text: [text]}), text),))
    shown = str(findings) + to_json({text: text})
    assert not [c for c in shown if c != "\n" and (c < " " or "\x7f" <= c <= "\x9f")]
    assert json.loads(to_json({text: text})) == {text: text}


def test_a_notebook_gets_text_and_no_markup_or_formula():
    text = "<img src=x> $a$ & b"
    table = Exhibit(text, pd.DataFrame({text: [text]}), text)
    html = Findings(text, text, (text,), (table,), (text,))._repr_html_()
    assert "<img" not in html
    assert html.count("&lt;img src=x&gt; $a$ &amp; b") == 8
    assert html.startswith('<div class="tex2jax_ignore mathjax_ignore">')


def test_a_call_has_the_options_and_none_of_the_data(rng):
    frame = pd.DataFrame(rng.uniform(1, 2, (60, 4)), columns=["a", "b", "c", "wage"])
    model = slicewise.SIR(n_slices=4).fit(slicewise.choose(frame, drop="c", log="wage"), "wage")
    assert model.call_ == (
        "slicewise.SIR(n_slices=4).fit(slicewise.choose(X, drop=['c'], log=['wage']), 'wage')"
    )
    again = eval(model.call_, {"slicewise": slicewise, "X": frame})
    np.testing.assert_array_equal(again.eigenvalues_, model.eigenvalues_)
    from_lists = slicewise.SIR().fit(frame[["a", "b"]].to_numpy().tolist(), list(frame.wage))
    assert from_lists.call_ == "slicewise.SIR().fit(X, y)"


def test_json_is_strict_and_leaves_out_what_is_not_exported():
    @dataclass
    class Result:
        value_: float
        rows: list
        not_exported = ("rows",)

    assert to_json(Result(np.nan, [1])) == '{"value": null}'


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_shows_a_result_as_its_summary_and_plots_each_chart(name):
    result = import_module(f"slicewise.cli.demos.{name}").fit()
    findings = result.summary()
    shown = result._repr_mimebundle_(include=None, exclude=None)
    assert shown == {"text/plain": str(findings), "text/html": findings._repr_html_()}
    assert result.call_.startswith("slicewise.")
    for chart in charts(result):
        assert slicewise.plot(result, chart.title, Figure().subplots()).has_data()


def test_a_notebook_shows_an_unfitted_model_as_its_parameters():
    assert slicewise.SIR(n_slices=4)._repr_mimebundle_()["text/plain"] == "SIR(n_slices=4)"
