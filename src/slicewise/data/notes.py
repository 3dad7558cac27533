"""What a fit read, used and left out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from slicewise.data.names import counted, listing


@dataclass(frozen=True)
class DataNotes:
    """The account of a fit's rows and columns.

    Attributes
    ----------
    rows_read, rows_used : int
        The difference is the number of incomplete rows.
    columns : tuple of str
        The table's columns that were used, apart from the response.
    missing : dict
        The number of missing values in each used column that has any.
    left_out : dict
        The reason for each column that was left out.
    remarks : tuple of str
        What else happened to the data, in sentences.
    """

    rows_read: int
    rows_used: int
    columns: tuple[str, ...]
    missing: Mapping[str, int] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()

    def leaving_out(self, reasons: Mapping[str, str]) -> "DataNotes":
        """These notes, with further columns left out."""
        columns = tuple(name for name in self.columns if name not in reasons)
        return replace(self, columns=columns, left_out={**self.left_out, **reasons})

    def remarking(self, *sentences: str) -> "DataNotes":
        return replace(self, remarks=(*self.remarks, *sentences))

    def sentences(self) -> tuple[str, ...]:
        lines = [
            f"Used {self.rows_used:,} of {counted(self.rows_read, 'row')} and "
            f"{counted(len(self.columns), 'column')}: {listing(self.columns)}."
        ]
        if lost := self.rows_read - self.rows_used:
            worst = sorted(self.missing.items(), key=lambda item: -item[1])
            causes = listing(f"{name} ({count:,})" for name, count in worst)
            lines.append(f"Left out {counted(lost, 'row')} with a missing value in {causes}.")
        by_reason = defaultdict(list)
        for name, reason in self.left_out.items():
            by_reason[reason].append(name)
        lines += [f"Left out {listing(names, 20)} ({why})." for why, names in by_reason.items()]
        return (*lines, *self.remarks)


def size_note(n_rows: int, n_columns: int, source: str) -> str:
    return f"Read {counted(n_rows, 'row')} and {counted(n_columns, 'column')} from {source}."
