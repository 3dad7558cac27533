"""The options with which every subcommand opens its file."""

import dataclasses
import inspect
import runpy
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from slicewise import InputError
from slicewise.cli import SUBCOMMANDS
from slicewise.cli.inputs import Input
from slicewise.data.streaming import scan

AREA, JOBLESS = "RYNE_3785_CTAB_20260606230435.csv", "stopa_bezrobocia_2013-2024.xlsx"


def test_two_raw_exports_become_the_published_panel(shared):
    raw = shared / "data" / "raw"
    districts = ["Kod not like '*00000'"]
    table = Input(raw / AREA, districts, panel=True, names="area,rate", join=[raw / JOBLESS]).open()
    tidy = pd.read_csv(shared / "data" / "tidy" / "powiats.csv", dtype={"code": str})
    rates = table.to_frame().set_index(["Kod", "year"])["rate"]
    assert rates.to_dict() == tidy.set_index(["code", "year"])["unemployment_rate"].to_dict()


def test_two_raw_exports_become_a_density_by_year(shared, run_json):
    raw = shared / "data" / "raw"
    result = run_json(
        *("density", raw / AREA, "--join", raw / JOBLESS, "--panel", "--names", "area,rate"),
        *("--where", "Kod not like '*00000'", "--columns", "area,rate", "--by", "year"),
    )
    assert result["n_rows"] == 380 * 12


def test_the_example_joins_the_same_exports_from_python(shared, capsys):
    raw = shared / "data" / "raw"
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "district_panel.py")
    example["main"](raw / AREA, raw / JOBLESS)
    assert "Used 4,560 of 4,560 rows and 2 columns: area and rate." in capsys.readouterr().out


def test_a_run_states_what_it_read_and_left_out(tmp_path, run, rng):
    frame = pd.DataFrame(rng.normal(size=(40, 4)), columns=["x", "z", "rare", "y"])
    frame.insert(0, "code", [f"{i:03d}" for i in range(40)])
    frame.loc[4:, "rare"] = frame.loc[9, "z"] = None
    path = tmp_path / "data.csv"
    path.write_text(f"Title\n{frame.to_csv(index=False, na_rep=':')}Source: an office\n")
    printed = " ".join(
        run("select", path, "--target", "y", "--where", "code != 000").stdout.split()
    )
    for sentence in (
        "Read 40 rows and 5 columns from data.csv.",
        "Left out 1 line above the header.",
        "Left out 1 line of notes below the table.",
        "Read ':' as missing.",
        "Left out 1 row by keeping only those where code != 000.",
        "Used 38 of 39 rows and 2 columns: x and z.",
        "Left out rare (92% missing).",
        "Left out code (identifier).",
    ):
        assert sentence in printed


def test_a_condition_removes_duplicate_keys_before_the_join(tmp_path):
    (tmp_path / "a.csv").write_text("geo,sex,rate\nPL,F,1.5\nPL,M,2.5\nDE,F,3.5\nDE,M,4.5\n")
    (tmp_path / "b.csv").write_text("geo,size\nDE,4+\nPL,2\n")
    source = Input(tmp_path / "a.csv", join=[tmp_path / "b.csv"], text=["size"])
    with pytest.raises(InputError, match="duplicate keys"):
        source.open()
    where = ["sex = F", "rate > 2 or size = 2"]
    frame = dataclasses.replace(source, where=where).open().to_frame()
    assert frame[["rate", "size"]].to_numpy().tolist() == [[1.5, "2"], [3.5, "4+"]]


def test_a_large_file_is_streamed_with_the_same_options(tmp_path, monkeypatch):
    path = tmp_path / "data.csv"
    path.write_text("kind;x\n1;1,234\n2;-99\n3;2,345\n4;3,456\n")
    source = Input(path, ["kind != 4"], decimal=",", missing=["-99"], text=["kind"])
    small = source.open()
    monkeypatch.setattr(scan, "should_stream", lambda path: True)
    large = source.open()
    assert (small.in_memory, large.in_memory) == (True, False)
    assert small.notes == large.notes
    assert small.to_frame().astype(str).equals(large.to_frame().astype(str))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": "a"}, "--panel"),
        ({"on": ["a"]}, "--join"),
        ({"panel": True, "workers": 2}, "memory"),
    ],
)
def test_options_that_need_another(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Input(tmp_path / "data.csv", **options).open()


@pytest.mark.parametrize("name", [name for name in SUBCOMMANDS if name != "demo"])
def test_no_subcommand_shadows_an_input_option(name):
    parameters = inspect.signature(getattr(import_module(f"slicewise.cli.{name}"), name)).parameters
    groups = [p.annotation for p in parameters.values() if dataclasses.is_dataclass(p.annotation)]
    own = [name for name, p in parameters.items() if p.annotation not in groups]
    names = [*own, *(field.name for group in groups for field in dataclasses.fields(group))]
    assert Input in groups
    assert len(names) == len(set(names))
