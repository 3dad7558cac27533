"""The options with which every subcommand hands over its result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False

    def emit(self, result: Any) -> None:
        """Print a fitted model or a result, and write the files that were asked for."""
        from slicewise.report.json import to_json

        typer.echo(to_json(result) if self.json else result.summary())


@dataclass(frozen=True)
class Saving:
    save: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", writable=True, help="Save the model for slicewise predict."),
    ] = None

    def write(self, model: Any) -> None:
        if self.save:
            from slicewise.storage import save

            save(model, self.save)
