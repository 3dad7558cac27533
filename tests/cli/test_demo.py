from pathlib import Path

import pytest

from slicewise.cli import SUBCOMMANDS
from slicewise.cli.demo import NAMES


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_method_has_a_demo():
    assert set(NAMES) == set(SUBCOMMANDS) - {"demo", "predict"}


def test_the_default_demo_prints_its_finding_and_writes_its_page(run, tmp_path):
    done = run("demo")
    assert done.stderr.endswith("\nWrote slicewise-reduce.html.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["slicewise-reduce.html"]
    title = done.stdout.splitlines()[0]
    assert f"<h1>{title}</h1>" in Path("slicewise-reduce.html").read_text(encoding="utf-8")


def test_a_demo_replaces_its_own_page_and_no_other(run):
    page = Path("slicewise-table.html")
    assert run("demo", "table").exit_code == run("demo", "table").exit_code == 0

    Path("mine.csv").write_text("g,a,b\nx,10,20\ny,21,39\n")
    assert run("table", "mine.csv", "--report", page).exit_code == 0
    mine = page.read_bytes()
    done = run("demo", "table")
    assert done.exit_code == 2
    assert "no demo wrote it" in done.stderr
    assert page.read_bytes() == mine


def test_an_unknown_demo_lists_the_known(run):
    done = run("demo", "tabel")
    assert done.exit_code == 2
    assert "'table'" in done.stderr
