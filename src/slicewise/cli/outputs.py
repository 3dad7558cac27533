"""The options with which every subcommand hands over its result."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False

    def emit(self, result: Any) -> None:
        """Print a fitted model or a result, and write the files that were asked for."""
        from slicewise.report.json import to_json

        typer.echo(to_json(result) if self.json else result.summary())
