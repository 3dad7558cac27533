"""``slicewise predict``: a saved model's predictions or scores for the rows of a table."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from slicewise.cli import terminal
from slicewise.cli.inputs import Input
from slicewise.cli.options import option, output_file
from slicewise.cli.outputs import Output
from slicewise.errors import InputError, check_share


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
    known, target = saved.encoding_.known, saved.response_term_
    if known and target and target.labels:
        known[target.column] = target.labels
    result = predict_rows(saved, source.open(known), level, labels or ())
    if output:
        write_csv(result.to_frame(), output)
    if output or outputs.json or sys.stdout.isatty():
        outputs.emit(result)
        return
    written, findings = outputs.write(result), result.summary()
    for piece in csv_pieces(result.to_frame()):
        terminal.show(piece)
    terminal.note("\n".join([findings.headline, *findings.notes, *written]))
