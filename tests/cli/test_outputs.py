import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from slicewise import InputError
from slicewise.cli import terminal
from slicewise.data.loop import progress
from slicewise.datasets import cars
from slicewise.report import write_csv

TABLE = "region,a,b,c\nnorth,10,20,30\nsouth,21,39,62\neast,30,61,400\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my table.csv").write_text(TABLE)
    return tmp_path


@pytest.fixture
def table(run, folder):
    return lambda *words: run("table", "my table.csv", "--method", "ml", *words)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_files_are_named_on_standard_error_and_json_stays_clean(table, folder):
    done = table("--json", "--report", "r.html", "--plot", "p.svg", "--export", "t.tex")
    assert json.loads(done.stdout)["pvalue"] < 0.001
    assert done.stderr == "Wrote r.html, p.svg and t.tex.\n"
    assert names_in(folder) == ["my table.csv", "p.svg", "r.html", "t.tex"]
    assert "slicewise table &#39;my table.csv&#39; --method ml --json" in Path("r.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--report", "my table.csv"], "would overwrite an input file"),
        (["--export", "./my table.csv"], "would overwrite an input file"),
        (["--report", "a.svg", "--plot", "a.svg"], "would overwrite --"),
        (["--report", "absent/r.html"], "there is no folder absent"),
        (["--report", "."], "is a folder"),
        (["--plot", "p.gif"], "must end in .png, .svg or .pdf"),
        (["--export", "t.xlsx"], "must end in .csv or .tex"),
    ],
)
def test_bad_outputs_are_refused_before_anything_is_written(table, folder, words, message):
    done = table(*words)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert names_in(folder) == ["my table.csv"]
    assert Path("my table.csv").read_text() == TABLE


@pytest.mark.parametrize("source", ["*.csv", "."])
def test_no_file_of_a_pattern_or_folder_is_overwritten(run, folder, source):
    done = run("table", source, "--export", "my table.csv")
    assert "would overwrite an input file" in done.stderr
    assert Path("my table.csv").read_text() == TABLE


def test_a_further_table_of_an_export_does_not_overwrite_the_input(run, folder):
    run("table", "my table.csv", "--export", "t.csv")
    further = next(folder.glob("t-*.csv"))
    further.write_text(TABLE)
    assert "would overwrite an input file" in run("table", further, "--export", "t.csv").stderr
    assert further.read_text() == TABLE


def test_ctrl_c_while_writing_keeps_the_old_file_and_leaves_no_other(table, folder, monkeypatch):
    Path("t.tex").write_text("old")

    def interrupted(path, text, **options):
        path.write_bytes(text[:10].encode())
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_text", interrupted)
    done = table("--export", "t.tex")
    assert (done.exit_code, done.stderr) == (130, "Interrupted.\n")
    assert names_in(folder) == ["my table.csv", "t.tex"]
    assert Path("t.tex").read_text() == "old"


KILLED_WHILE_WRITING = """
import pathlib, signal, warnings
from slicewise.cli import main

def write_text(path, text, **options):
    path.write_bytes(b"half")
    warnings.warn("Mind this.")
    signal.raise_signal(signal.SIGTERM)

pathlib.Path.write_text = write_text
main()
"""


def test_the_program_warns_plainly_and_cleans_up_when_killed(folder):
    words = ["table", "my table.csv", "--method", "ml", "--export", "t.tex"]
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Warning: Mind this.\nInterrupted.\n")
    assert names_in(folder) == ["my table.csv"]


def test_ctrl_c_that_a_library_disguises_is_still_ctrl_c(table, monkeypatch):
    def interrupted(*arguments, **options):
        raise ImportError("initialization failed") from KeyboardInterrupt()

    monkeypatch.setattr("slicewise.tables.fit_table", interrupted)
    assert (table().exit_code, table().stderr) == (130, "Interrupted.\n")


def test_a_link_to_the_input_is_the_input(table, folder):
    Path("link.csv").symlink_to("my table.csv")
    assert "would overwrite an input file" in table("--export", "link.csv").stderr


def test_a_private_file_stays_private_when_it_is_replaced(table):
    Path("t.tex").touch(0o600)
    assert table("--export", "t.tex").exit_code == 0
    assert Path("t.tex").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_not_replaced_by_a_file(table):
    os.mkfifo("t.csv")
    assert "a pipe" in table("--export", "t.csv").stderr
    with pytest.raises(InputError, match="a pipe"):
        write_csv(pd.DataFrame({"a": [1]}), "t.csv")
    assert Path("t.csv").is_fifo()


def test_an_error_cannot_steer_the_terminal(run, folder):
    assert r"a\x1b[2Jb.csv" in run("table", "a\x1b[2Jb.csv").stderr


def test_letters_that_the_terminal_lacks_are_spelt_out(tmp_path):
    (path := tmp_path / "t.csv").write_text("city,a,b\nŁódź,5,9\nOslo,7,6\n", encoding="utf-8")
    words = [sys.executable, "-m", "slicewise", "table", path, "--where", "city != Łomża"]
    settings = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(words, capture_output=True, check=True, env=settings)
    assert rb"\u0141om\u017ca" in done.stdout


class Screen(io.StringIO):
    def __init__(self):
        super().__init__()
        self.half_done = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "50%" in text:
            self.half_done.set()
        return super().write(text)


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    return Screen()


def test_long_work_gets_a_bar_that_is_gone_before_the_next_words(screen, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    with terminal.showing_progress():
        results = progress.get()(iter("ab"), 2)
        assert next(results) == "a"
        assert screen.half_done.wait(30)
        assert list(results) == ["b"]
        terminal.note("Done.")
    assert screen.getvalue().endswith("\x1b[2KDone.\n")


def test_quick_work_gets_no_bar(screen, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 600)
    with terminal.showing_progress():
        assert list(progress.get()(iter("ab"), 2)) == ["a", "b"]
    assert screen.getvalue() == ""


def test_a_pipe_gets_no_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    unchanged = progress.get()
    with terminal.showing_progress():
        assert progress.get() is unchanged


def test_a_result_without_a_chart_is_still_printed(run, tmp_path):
    cars().to_csv(path := tmp_path / "cars.csv", index=False)
    done = run("reduce", path, "--target", "mpg", "--test", "weight", "--plot", tmp_path / "a.png")
    assert (done.exit_code, done.stdout[:17]) == (0, "Predictors of mpg")
    assert "no chart" in done.stderr
    assert "Wrote" not in done.stderr


def test_the_command_writes_to_an_output_that_takes_only_text(monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := io.StringIO())
    terminal.show("Łódź".encode())
    assert screen.getvalue() == "Łódź"
