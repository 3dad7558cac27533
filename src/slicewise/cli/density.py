"""``slicewise density``: a joint distribution, its modes, and how it moved."""

from pathlib import Path
from typing import Annotated, Any

import typer

from slicewise.cli.inputs import Input
from slicewise.cli.outputs import Output, output_file
from slicewise.errors import InputError, check_choice


def _text(metavar: str, purpose: str) -> Any:
    return typer.Option(metavar=metavar, help=purpose, show_default=False)


def _by_period(*name: str, purpose: str, metavar: str | None = None) -> Any:
    return typer.Option(*name, metavar=metavar, help=purpose, rich_help_panel="Layers over periods")


def density(
    source: Input,
    output: Output,
    columns: Annotated[
        list[str] | None, _text("COLS", "The columns: a,b. By default all that hold numbers.")
    ] = None,
    log: Annotated[list[str] | None, _text("COLS", "Take logarithms of these columns.")] = None,
    bounds: Annotated[
        list[str] | None, _text("COL=LOW:HIGH", "The support: rate=0:100, or 0: for all columns.")
    ] = None,
    given: Annotated[
        list[str] | None, _text("COL=VALUE", "The density of the other columns at this value.")
    ] = None,
    weights: Annotated[str | None, _text("COL", "Weigh the rows.")] = None,
    weighting: Annotated[
        str, typer.Option(metavar="KIND", help="What weights are: auto, frequency or sampling.")
    ] = "auto",
    method: Annotated[str, typer.Option(metavar="NAME", help="auto or simonoff.")] = "auto",
    bins: Annotated[int | None, _text("N", "Bins per column.")] = None,
    smoother: Annotated[
        str | None,
        _text("NAME", "Simonoff's smoother: gaussian, penalised, ordered, boundary or local."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds samples of the rows.")] = 0,
    by: Annotated[str | None, _by_period(purpose="The column of periods.", metavar="COL")] = None,
    layers: Annotated[
        int | None, _by_period(purpose="How many layers; 2 by default.", metavar="J")
    ] = None,
    robust: Annotated[bool, _by_period("--robust", purpose="Discount outlying periods.")] = False,
    sparse: Annotated[
        bool, _by_period("--sparse", purpose="Confine layers to what changes most.")
    ] = False,
    grid: Annotated[Path | None, output_file("Write the density on a grid as CSV.")] = None,
) -> None:
    """Estimate the joint density of some columns and its modes; with --by, how it moved."""
    from slicewise.data.inputs import choose
    from slicewise.density import BinnedDensity, DensityLayers

    check_choice("--method", method, ("auto", "simonoff"))
    if by is None and (layers is not None or robust or sparse):
        raise InputError("--layers, --robust and --sparse describe periods. Add --by COL.")
    if by is not None and given:
        raise InputError("--given takes one density. Pick a period with --where instead of --by.")
    options: dict[str, Any] = {
        "bins": bins,
        "smoother": smoother or "gaussian",
        "bounds": _bounds(bounds or []),
        "weighting": weighting,
        "random_state": seed,
    }
    if not all(name for name, _ in map(_named, given or [])):
        raise InputError("--given takes COL=VALUE, as in unemployment=10.")
    values = {name: _number(text, "--given") for name, text in map(_named, given or [])}
    table = choose(source.open(), columns or None, log=log or ())
    model: BinnedDensity | DensityLayers
    if by is None:
        model = BinnedDensity("simonoff" if smoother else method, **options)
        model.fit(table, sample_weight=weights)
        model = model.conditional(values) if values else model
    else:
        model = DensityLayers(layers, robust=robust, sparse=sparse, **options)
        model.fit(table, by, weights)
    if grid:
        from slicewise.report.exports import write_csv

        write_csv(model.to_frame(), grid)
    output.emit(model)


def _named(word: str) -> tuple[str, str]:
    name, _, text = word.rpartition("=")
    return name, text


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} needs a number, not {text!r}.") from None


def _bounds(words: list[str]) -> Any:
    pairs = {}
    for name, text in map(_named, words):
        if len(ends := text.split(":")) != 2:
            raise InputError(f"--bounds takes LOW:HIGH, as in rate=0:100; got {text!r}.")
        pairs[name] = tuple(_number(end, "--bounds") if end else None for end in ends)
    if "" in pairs and len(words) > 1:
        raise InputError("--bounds takes one pair for all columns, or a column's name with each.")
    return pairs.get("", pairs or None)
