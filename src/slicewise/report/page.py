"""A result as one HTML page that needs no other file and no network."""

import os
from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from slicewise import __version__
from slicewise.data.names import counted
from slicewise.data.writing import whole_file
from slicewise.findings import Exhibit, printable
from slicewise.report.formats import check_result
from slicewise.report.pictures import NARROW, WIDE, to_svg
from slicewise.report.plots import Chart, charts

MOST_FURTHER_ROWS = 200


def write_report(
    result: Any, path: str | os.PathLike[str], *, intro: str = "", call: str | None = None
) -> None:
    """Write a self-contained page: the finding, its charts and tables, and the data notes.

    Parameters
    ----------
    result : fitted model or result
        What any slicewise method returns.
    path : path
        The HTML file. It is written whole or not at all.
    intro : str, optional
        Your own words under the title, such as the question or the data's source.
    call : str, optional
        The code or command that reproduces the result. The default is the call that made it,
        with names in place of the data.
    """
    check_result(result)
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"text": printable, "image": _image, "further": _further}
    page = templates.get_template("page.html").render(
        findings=result.summary(),
        charts=charts(result),
        call=call or getattr(result, "call_", ""),
        version=__version__,
        intro=intro,
        counted=counted,
        wide=WIDE,
        narrow=NARROW,
    )
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _further(table: Exhibit) -> Exhibit:
    return Exhibit(table.title, table.frame.iloc[table.rows :], rows=MOST_FURTHER_ROWS)


def _image(chart: Chart, size: tuple[float, float]) -> str:
    return f"data:image/svg+xml;base64,{b64encode(to_svg(chart, size)).decode()}"
