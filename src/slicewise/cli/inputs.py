"""The options with which every subcommand opens its file and chooses columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slicewise.errors import InputError

if TYPE_CHECKING:
    from slicewise.data.table import Table


_SHAPE, _FILE, _CLUSTER = "Rows, panels and joins", "Reading the file", "Dask"


def _option(name: str, metavar: str | None, panel: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True)
class Input:
    file: Annotated[
        Path,
        typer.Argument(
            help="CSV, TSV, Parquet, xlsx or Stata; a folder or 'part-*.csv' for many files.",
            show_default=False,
        ),
    ]
    where: Annotated[
        list[str] | None,
        _option(
            "--where", "CONDITION", _SHAPE, "Keep only these rows: 'year >= 2010 and sex = F'."
        ),
    ] = None
    panel: Annotated[
        bool, _option("--panel", None, _SHAPE, "Move years in column names into a column, year.")
    ] = False
    names: Annotated[
        str | None, _option("--names", "A,B", _SHAPE, "Names for the panel's measures, in order.")
    ] = None
    join: Annotated[
        list[Path] | None, _option("--join", "FILE", _SHAPE, "Add this file's columns, by key.")
    ] = None
    on: Annotated[
        list[str] | None, _option("--on", "COLS", _SHAPE, "The keys; by default, shared labels.")
    ] = None
    sheet: Annotated[
        str | None, _option("--sheet", "NAME", _FILE, "A workbook's sheet, by name or from 1.")
    ] = None
    header: Annotated[
        int | None, _option("--header", "LINE", _FILE, "The line of column names; 0 for none.")
    ] = None
    separator: Annotated[
        str | None, _option("--separator", "SIGN", _FILE, "The sign between fields, or tab.")
    ] = None
    decimal: Annotated[
        str | None, _option("--decimal", "SIGN", _FILE, "The decimal mark: '.' or ','.")
    ] = None
    missing: Annotated[
        list[str] | None,
        _option("--missing", "WORD", _FILE, "A further word or number that means no value."),
    ] = None
    text: Annotated[
        list[str] | None, _option("--text", "COLS", _FILE, "Read these columns as labels.")
    ] = None
    dates: Annotated[
        str | None, _option("--dates", "ORDER", _FILE, "dmy or mdy, for dates like 01/02/2024.")
    ] = None
    encoding: Annotated[
        str | None, _option("--encoding", "NAME", _FILE, "The text's encoding, such as cp1250.")
    ] = None
    scheduler: Annotated[
        str | None,
        _option("--scheduler", "ADDRESS", _CLUSTER, "Run on the Dask cluster at this address."),
    ] = None
    workers: Annotated[
        int | None, _option("--workers", "N", _CLUSTER, "Run on N local Dask worker processes.")
    ] = None

    def open(self) -> "Table":
        """The table: streamed if it is large, in many files or on a cluster; else in memory."""
        from slicewise.data.streaming.cluster import connect
        from slicewise.data.streaming.scan import scan, should_stream

        self._check()
        reshaped = self.panel or self.join
        client = connect(self.scheduler, self.workers)
        if client or (not reshaped and should_stream(self.file)):
            return scan(self.file, where=self.where or None, client=client, **self._reading())
        return self._in_memory()

    def _check(self) -> None:
        if self.names and not self.panel:
            raise InputError("--names names the measures of a panel. Add --panel.")
        if self.on and not self.join:
            raise InputError("--on names the keys of a join. Add --join FILE.")
        if (self.panel or self.join) and (self.scheduler or self.workers):
            raise InputError("--panel and --join work in memory, without --scheduler or --workers.")

    def _reading(self) -> dict[str, Any]:
        names = ("sheet", "header", "separator", "decimal", "missing", "text", "dates", "encoding")
        return {name: value for name in names if (value := getattr(self, name)) not in (None, [])}

    def _in_memory(self) -> "Table":
        from slicewise.data.assembling import assemble
        from slicewise.data.files.options import Reading
        from slicewise.data.inputs import as_table
        from slicewise.data.panel import name_list

        frame = assemble(
            [self.file, *(self.join or ())],
            Reading(**self._reading()),
            panel=self.panel,
            names=name_list(self.names or ()),
            on=self.on or (),
            where=self.where or (),
        )
        return as_table(frame)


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
