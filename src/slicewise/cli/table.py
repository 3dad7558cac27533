"""``slicewise table``: the model that fits most cells of a table, and the cells that do not."""

from pathlib import Path
from typing import Annotated

from slicewise.cli.inputs import Input
from slicewise.cli.options import METHOD, Seed, option, output_file
from slicewise.cli.outputs import Output

_RAW = "Raw rows"


def table(
    source: Input,
    output: Output,
    model: Annotated[
        str, option("MODEL", "independence, quasi-independence, pairwise, or 'a*b + c'.")
    ] = "independence",
    method: Annotated[
        str, option("NAME", "robust, ml, lmcs, ltcs, lmwsr, ltwsr or depth.", METHOD)
    ] = "robust",
    noise: Annotated[
        str,
        option("NAME", "How cells vary: auto, counts, poisson, overdispersed, amounts.", METHOD),
    ] = "auto",
    alpha: Annotated[float, option("α", "The chance of any flag in a clean table.", METHOD)] = 0.05,
    structural_zeros: Annotated[
        str | None, option("KIND", "Cells that cannot occur: diagonal or missing.")
    ] = None,
    keep: Annotated[
        int | None, option("N", "Cells that a least median or trimmed fit keeps.", METHOD)
    ] = None,
    labels: Annotated[str | None, option("COLS", "A cross-table's columns of row labels.")] = None,
    no_labels: Annotated[
        bool, option(None, "Every column of the cross-table holds counts.", None, "--no-labels")
    ] = False,
    seed: Seed = 0,
    rows: Annotated[str | None, option("COL", "The variable down the table.", _RAW)] = None,
    columns: Annotated[str | None, option("COL", "The variable across the table.", _RAW)] = None,
    layers: Annotated[list[str] | None, option("COLS", "Further variables.", _RAW)] = None,
    count: Annotated[
        str | None, option("COL", "Add this column up instead of counting.", _RAW)
    ] = None,
    bins: Annotated[
        int | None, option("N", "Bins for numbers (5); 0 keeps each value.", _RAW)
    ] = None,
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
