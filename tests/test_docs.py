import re
import shlex
from pathlib import Path

import matplotlib
import pytest
import typer

from slicewise.cli import app

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?slicewise ([a-z]+ .*--.*)", re.MULTILINE)


def pages_with(pattern):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    chosen = [page for page in pages if pattern.search(page.read_text(encoding="utf-8"))]
    return [pytest.param(page, id=page.relative_to(ROOT).as_posix()) for page in chosen]


@pytest.mark.parametrize("page", pages_with(BLOCK))
def test_the_examples_of_a_page_run_from_top_to_bottom(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, page, "exec"), names)
    pyplot.close("all")


@pytest.mark.parametrize("page", pages_with(COMMAND))
def test_the_commands_of_a_page_use_options_that_exist(page):
    commands = typer.main.get_command(app).commands
    for line in COMMAND.findall(page.read_text(encoding="utf-8").replace("\\\n", " ")):
        name, *words = shlex.split(line.split(" | ")[0], comments=True)
        known = {word for each in commands[name].params for word in each.opts + each.secondary_opts}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= {*known, "--help"}
