"""``slicewise table``: the model that fits most cells of a table, and the cells that do not."""

from pathlib import Path
from typing import Annotated, Any

import typer

from slicewise.cli.inputs import Input
from slicewise.cli.outputs import Output, output_file


def _raw(metavar: str, purpose: str) -> Any:
    return typer.Option(metavar=metavar, help=purpose, rich_help_panel="Raw rows")


def table(
    source: Input,
    output: Output,
    model: Annotated[
        str, typer.Option(help="independence, quasi-independence, pairwise, or 'a*b + c'.")
    ] = "independence",
    method: Annotated[
        str, typer.Option(help="robust, ml, lmcs, ltcs, lmwsr, ltwsr or depth.")
    ] = "robust",
    noise: Annotated[
        str, typer.Option(help="How cells vary: auto, counts, poisson, overdispersed, amounts.")
    ] = "auto",
    alpha: Annotated[float, typer.Option(help="The chance of any flag in a clean table.")] = 0.05,
    structural_zeros: Annotated[
        str | None, typer.Option(help="Cells that cannot occur: diagonal or missing.")
    ] = None,
    keep: Annotated[
        int | None, typer.Option(help="Cells that a least median or trimmed fit keeps.")
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="COLS", help="A cross-table's columns of row labels.")
    ] = None,
    no_labels: Annotated[
        bool, typer.Option("--no-labels", help="Every column of the cross-table holds counts.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Seeds simulations and searches.")] = 0,
    rows: Annotated[str | None, _raw("COL", "The variable down the table.")] = None,
    columns: Annotated[str | None, _raw("COL", "The variable across the table.")] = None,
    layers: Annotated[list[str] | None, _raw("COLS", "Further variables.")] = None,
    count: Annotated[str | None, _raw("COL", "Add this column up instead of counting.")] = None,
    bins: Annotated[int | None, _raw("N", "Bins for numbers (5); 0 keeps each value.")] = None,
    cells: Annotated[Path | None, output_file("Write every cell and its fit as CSV.")] = None,
) -> None:
    """Find the cells of a table that do not follow the model that fits the rest."""
    from slicewise.report.exports import write_csv
    from slicewise.tables import fit_table

    fit = fit_table(
        source.open(),
        model,
        method,
        rows=rows,
        columns=columns,
        layers=layers or (),
        count=count,
        bins=bins,
        labels=False if no_labels else labels,
        structural_zeros=structural_zeros,
        noise=noise,
        alpha=alpha,
        keep=keep,
        random_state=seed,
    )
    if cells:
        write_csv(fit.to_frame(), cells)
    output.emit(fit)
