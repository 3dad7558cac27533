"""How an option is declared, and the options that mean the same in several subcommands."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from slicewise.errors import check_choice

METHOD, ROWS, OUTPUT = "Method", "Weights and dependent rows", "Output"


def option(metavar: str | None, purpose: str, panel: str | None = None, *names: str) -> Any:
    """An option under a heading of the help. A switch needs its name, or it gets a --no- twin."""
    return typer.Option(*names, metavar=metavar, help=purpose, rich_help_panel=panel)


def output_file(purpose: str, metavar: str = "FILE") -> Any:
    """An option that names a file to write."""
    return typer.Option(metavar=metavar, writable=True, help=purpose, rich_help_panel=OUTPUT)


Cluster = Annotated[
    str | None, option("COL", "Rows that share this value, such as a firm, are dependent.", ROWS)
]
Seed = Annotated[int, option("N", "Seeds every random sample, fold and permutation.", METHOD)]


@dataclass(frozen=True)
class Weighting:
    weights: Annotated[str | None, option("COL", "Sampling weights.", ROWS)] = None
    weight_kind: Annotated[
        str, option("KIND", "sampling, or frequency if a weight counts repeated rows.", ROWS)
    ] = "sampling"

    def __post_init__(self) -> None:
        check_choice("--weight-kind", self.weight_kind, ("sampling", "frequency"))
