"""The options with which every subcommand opens its file and chooses columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from slicewise.data.table import Table


@dataclass(frozen=True)
class Input:
    file: Annotated[Path, typer.Argument(help="The table.", show_default=False)]

    def open(self) -> "Table":
        from slicewise.data.inputs import as_table

        return as_table(self.file)


@dataclass(frozen=True)
class Columns:
    x: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Use only these columns: a,b or a:d or 'wage_*'."),
    ] = None
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Leave these columns out.")
    ] = None
    log: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Take logarithms of these columns.")
    ] = None

    def of(self, table: "Table") -> "Table":
        from slicewise.data.inputs import choose

        return choose(table, self.x or None, drop=self.drop or (), log=self.log or ())
