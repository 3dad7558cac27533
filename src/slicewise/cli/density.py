"""``slicewise density``: a joint distribution, its modes, and how it moved."""

from pathlib import Path
from typing import Annotated, Any

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.options import METHOD, Seed, Weighting, option, output_file
from slicewise.cli.outputs import Output
from slicewise.errors import InputError, check_choice

_LAYERS = "Layers over periods"


def density(
    source: Input,
    columns: Columns,
    output: Output,
    weighting: Weighting,
    bounds: Annotated[
        list[str] | None, option("COL=LOW:HIGH", "The support: rate=0:100, or 0: for all columns.")
    ] = None,
    given: Annotated[
        list[str] | None, option("COL=VALUE", "The density of the other columns at this value.")
    ] = None,
    method: Annotated[str, option("NAME", "auto or simonoff.", METHOD)] = "auto",
    bins: Annotated[int | None, option("N", "Bins per column.", METHOD)] = None,
    smoother: Annotated[
        str | None,
        option(
            "NAME", "Simonoff's smoother: gaussian, penalised, ordered, boundary or local.", METHOD
        ),
    ] = None,
    seed: Seed = 0,
    by: Annotated[str | None, option("COL", "The column of periods.", _LAYERS)] = None,
    layers: Annotated[int | None, option("J", "How many layers; 2 by default.", _LAYERS)] = None,
    robust: Annotated[
        bool, option(None, "Discount outlying periods.", _LAYERS, "--robust")
    ] = False,
    sparse: Annotated[
        bool, option(None, "Confine layers to what changes most.", _LAYERS, "--sparse")
    ] = False,
    grid: Annotated[Path | None, output_file("Write the density on a grid as CSV.")] = None,
) -> None:
    """Estimate the joint density of some columns and its modes; with --by, how it moved."""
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
        "weight_kind": weighting.weight_kind,
        "random_state": seed,
    }
    if not all(name for name, _ in map(_named, given or [])):
        raise InputError("--given takes COL=VALUE, as in unemployment=10.")
    values = {name: _number(text, "--given") for name, text in map(_named, given or [])}
    table, weights = columns.of(source.open()), weighting.weights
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
