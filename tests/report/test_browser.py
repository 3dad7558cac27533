"""Every subcommand's report, in a real browser."""

import base64
import csv
import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from slicewise.cli import SUBCOMMANDS
from slicewise.cli.demo import NAMES

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DESKTOP, PHONE = 1200, 360
IMAGES = """() => [...document.images].map(image => (
    {source: image.currentSrc, loaded: image.naturalWidth > 0, width: image.clientWidth}
))"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("main *")].map(
    element => parseFloat(getComputedStyle(element).fontSize)
))"""

MARKUP, FORMULA, MATH, TARGET = "<i>&amp;\"'", "=1+[red]", r"$\b$ 5%", "płaca $^$ <i>"
LABEL, PERIOD = "@[/]<i>", "$_$ rok"
CALLS = {
    "reduce": ["odd.csv", "--target", TARGET],
    "select": ["odd.csv", "--target", TARGET],
    "components": ["odd.csv", "--robust", "-k", 2],
    "depend": ["odd.csv", "--x", MARKUP, "--x", FORMULA, "--y", MATH, "--y", TARGET],
    "density": ["odd.csv", "--columns", FORMULA, "--columns", TARGET, "--by", PERIOD],
    "table": ["odd.csv", "--rows", LABEL, "--columns", TARGET],
    "predict": ["model.json", "odd.csv", "--labels", LABEL, "--output", "rows.csv"],
}


@pytest.fixture
def odd_table(run, rng, tmp_path, monkeypatch):
    """A table whose names and labels mean something to HTML, Rich, Matplotlib, TeX or Excel."""
    monkeypatch.chdir(tmp_path)
    x = rng.normal(size=(400, 3)) + rng.normal(size=(400, 1))
    frame = pd.DataFrame(x, columns=[MARKUP, FORMULA, MATH])
    frame[LABEL] = rng.choice(["=A1", "$^$", "<i>Łódź", "[/b]"], 400)
    frame[PERIOD] = np.repeat(np.arange(2016, 2021), 80)
    frame[TARGET] = x.sum(axis=1) + 3 * (frame[LABEL] == "=A1") + rng.normal(size=400)
    frame.to_csv("odd.csv", index=False)
    run("select", *CALLS["select"], "--save", "model.json")


def svg_of(image):
    return ElementTree.fromstring(base64.b64decode(image["source"].split(",")[1]))


def smallest_text(image):
    """The size in pixels, as displayed, of a chart's smallest letters."""
    svg = svg_of(image)
    styles = (text.get("style") for text in svg.iterfind(".//{*}text"))
    points = min(float(re.search(r"([\d.]+)px", style)[1]) for style in styles)
    return points * image["width"] / float(svg.get("viewBox").split()[2])


def readable_offline(visit, path, printed):
    """Check the page at both widths, and give the desktop's."""
    assert path.stat().st_size < 3e6
    for width in (PHONE, DESKTOP):
        seen = visit(path, width)
        assert seen.messages == []
        assert seen.requests == [path.as_uri()]
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
        assert seen.page.evaluate(SMALLEST_TEXT) >= 13
        images = seen.page.evaluate(IMAGES)
        assert images
        assert all(image["loaded"] for image in images)
        assert min(map(smallest_text, images)) >= 8
        assert seen.page.inner_text(".finding") in " ".join(printed.split())
        assert seen.page.locator("table").count() > 0
    return seen.page


@pytest.mark.parametrize("name", NAMES)
def test_a_demo_is_readable_offline_on_a_desktop_and_a_phone(name, visit, run, tmp_path):
    path = tmp_path / "report.html"
    page = readable_offline(visit, path, run("demo", name, "--report", path).stdout)
    assert page.inner_text("#call").startswith(f"slicewise demo {name}")


@pytest.mark.usefixtures("odd_table")
@pytest.mark.parametrize("name", [name for name in SUBCOMMANDS if name != "demo"])
def test_names_stay_text_in_the_page_and_its_charts(name, visit, run, tmp_path):
    words = [name, *map(str, CALLS[name]), "--report", "report.html"]
    done = run(*words)
    page = readable_offline(visit, tmp_path / "report.html", done.stdout)
    assert TARGET in " ".join(done.stdout.split())
    assert TARGET in page.inner_text("main")
    assert "odd.csv" in page.inner_text("footer ul")
    assert page.locator("i").count() == 0
    assert shlex.split(page.inner_text("#call")) == ["slicewise", *words]
    drawn = " ".join(" ".join(svg_of(image).itertext()) for image in page.evaluate(IMAGES))
    assert (MATH if name == "select" else TARGET) in " ".join(drawn.split())


@pytest.mark.usefixtures("odd_table")
@pytest.mark.parametrize("name", CALLS)
def test_names_stay_text_in_exports(name, run):
    done = run(name, *CALLS[name], "--export", "out.csv", "--plot", "out.png", "--json")
    assert json.loads(done.stdout)["n_rows"] == 400
    for path in Path().glob("out*.csv"):
        cells = [
            cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row
        ]
        assert cells
        assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_a_long_table_folds_out(visit, run, tmp_path):
    run("demo", "components", "--report", tmp_path / "report.html")
    page = visit(tmp_path / "report.html", PHONE).page
    further = page.locator("details").first
    assert not further.locator("table").is_visible()
    further.locator("summary").click()
    assert further.inner_text().startswith(f"{further.locator('tbody tr').count()} more rows")
    assert further.locator("table").is_visible()
