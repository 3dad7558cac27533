"""``slicewise predict``: a saved model's predictions or scores for the rows of a table."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slicewise.cli import terminal
from slicewise.cli.inputs import Input
from slicewise.cli.options import option, output_file
from slicewise.cli.outputs import Output
from slicewise.errors import InputError, check_share

if TYPE_CHECKING:
    from slicewise.data.table import Table
    from slicewise.storage import SavedModel


def predict(
    model: Annotated[Path, typer.Argument(help="A file that --save wrote.", show_default=False)],
    source: Input,
    outputs: Output,
    level: Annotated[
        float | None, option(None, "Add prediction intervals of this coverage, such as 0.9.")
    ] = None,
    labels: Annotated[
        list[str] | None, option("COLS", "Copy these columns to label the rows.")
    ] = None,
    output: Annotated[Path | None, output_file("Write all rows as CSV.")] = None,
) -> None:
    """Apply a saved model to new rows.

    A terminal shows the first rows. A pipe, a redirection or --output gets all of them as CSV.
    """
    from slicewise.report.exports import csv_pieces, write_csv
    from slicewise.storage import load
    from slicewise.storage.predictions import predict_rows

    saved = load(model)
    if level is not None:
        check_share("--level", level)
        if not saved.offers("predict_interval"):
            raise InputError(f"--level: a {saved.kind} model has no prediction intervals.")
    result = predict_rows(saved, _opened(source, saved), level, labels or ())
    if output:
        write_csv(result.to_frame(), output)
    if output or outputs.json or sys.stdout.isatty():
        outputs.emit(result)
        return
    written, findings = outputs.write(result), result.summary()
    for piece in csv_pieces(result.to_frame()):
        terminal.show(piece)
    terminal.note("\n".join([findings.headline, *findings.notes, *written]))


def _opened(source: Input, saved: "SavedModel") -> "Table":
    """The table, with the model's categories as text even where these rows look like numbers."""
    table = source.open()
    codes = [
        term.column
        for term in saved.encoding_.terms
        if term.levels and isinstance(term.levels[0], str)
        if table.kinds.get(term.column, "text") != "text"
    ]
    return replace(source, text=[*(source.text or ()), *codes]).open() if codes else table
