import base64
import re
from xml.etree import ElementTree

import pytest

from slicewise.cli.demo import NAMES

DESKTOP, PHONE = 1200, 360
IMAGES = """() => [...document.images].map(image => (
    {source: image.currentSrc, loaded: image.naturalWidth > 0, width: image.clientWidth}
))"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("main *")].map(
    element => parseFloat(getComputedStyle(element).fontSize)
))"""


def smallest_text(image):
    """The size in pixels, as displayed, of a chart's smallest letters."""
    svg = ElementTree.fromstring(base64.b64decode(image["source"].split(",")[1]))
    styles = (text.get("style") for text in svg.iterfind(".//{*}text"))
    points = min(float(re.search(r"([\d.]+)px", style)[1]) for style in styles)
    return points * image["width"] / float(svg.get("viewBox").split()[2])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_a_report_works_offline_on_a_desktop_and_a_phone(name, visit, run, tmp_path):
    path = tmp_path / "report.html"
    printed = " ".join(run("demo", name, "--report", path).stdout.split())
    assert path.stat().st_size < 3e6
    for width in (DESKTOP, PHONE):
        seen = visit(path, width)
        assert seen.messages == []
        assert seen.requests == [path.as_uri()]
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
        assert seen.page.evaluate(SMALLEST_TEXT) >= 13
        images = seen.page.evaluate(IMAGES)
        assert images
        assert all(image["loaded"] for image in images)
        assert min(map(smallest_text, images)) >= 8
        assert seen.page.inner_text(".finding") in printed
        assert seen.page.locator("table").count() > 0
        assert seen.page.inner_text("#call").startswith(f"slicewise demo {name}")
