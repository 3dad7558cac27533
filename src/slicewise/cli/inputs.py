"""The options with which every subcommand opens its file and chooses columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slicewise.cli.options import option
from slicewise.errors import InputError

if TYPE_CHECKING:
    from slicewise.data.files.options import Known
    from slicewise.data.table import Table


_SHAPE, _FILE, _DASK = "Rows, panels and joins", "Reading the file", "Dask"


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
        option("CONDITION", "Keep only these rows: 'year >= 2010 and sex = F'.", _SHAPE),
    ] = None
    panel: Annotated[
        bool, option(None, "Move years in column names into a column, year.", _SHAPE, "--panel")
    ] = False
    names: Annotated[
        str | None, option("A,B", "Names for the panel's measures, in order.", _SHAPE)
    ] = None
    join: Annotated[
        list[Path] | None, option("FILE", "Add this file's columns, by key.", _SHAPE)
    ] = None
    on: Annotated[
        list[str] | None, option("COLS", "The keys; by default, shared labels.", _SHAPE)
    ] = None
    sheet: Annotated[
        str | None, option("NAME", "A workbook's sheet, by name or from 1.", _FILE)
    ] = None
    header: Annotated[
        int | None, option("LINE", "The line of column names; 0 for none.", _FILE)
    ] = None
    separator: Annotated[str | None, option("SIGN", "The sign between fields, or tab.", _FILE)] = (
        None
    )
    decimal: Annotated[str | None, option("SIGN", "The decimal mark: '.' or ','.", _FILE)] = None
    missing: Annotated[
        list[str] | None, option("WORD", "A further word or number that means no value.", _FILE)
    ] = None
    text: Annotated[list[str] | None, option("COLS", "Read these columns as labels.", _FILE)] = None
    dates: Annotated[
        str | None, option("ORDER", "dmy or mdy, for dates like 01/02/2024.", _FILE)
    ] = None
    encoding: Annotated[
        str | None, option("NAME", "The text's encoding, such as cp1250.", _FILE)
    ] = None
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run on the Dask cluster at this address.", _DASK)
    ] = None
    workers: Annotated[int | None, option("N", "Run on N local Dask worker processes.", _DASK)] = (
        None
    )

    def open(self, known: "Known | None" = None) -> "Table":
        """The table: streamed if it is large, in many files or on a cluster; else in memory."""
        from slicewise.data.streaming.cluster import connect
        from slicewise.data.streaming.scan import scan, should_stream

        self._check()
        reshaped, reading = self.panel or self.join, self._reading() | {"known": known}
        client = connect(self.scheduler, self.workers)
        if client or (not reshaped and should_stream(self.file)):
            return scan(self.file, where=self.where or None, client=client, **reading)
        return self._in_memory(reading)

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

    def _in_memory(self, reading: dict[str, Any]) -> "Table":
        from slicewise.data.assembling import assemble
        from slicewise.data.files.options import Reading
        from slicewise.data.inputs import as_table
        from slicewise.data.panel import name_list

        frame = assemble(
            [self.file, *(self.join or ())],
            Reading(**reading),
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
        option("COLS", "Use only these columns: a,b or a:d or 'wage_*'.", None, "--x", "--columns"),
    ] = None
    drop: Annotated[list[str] | None, option("COLS", "Leave these columns out.")] = None
    log: Annotated[list[str] | None, option("COLS", "Take logarithms of these columns.")] = None

    def of(self, table: "Table") -> "Table":
        from slicewise.data.inputs import choose

        return choose(table, self.x or None, drop=self.drop or (), log=self.log or ())
