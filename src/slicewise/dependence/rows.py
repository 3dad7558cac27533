"""The rows of two blocks as the mathematics sees them: passes, moments and samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.table import Table
from slicewise.dependence.factors import Factors, correlations, lengths_of, triangular_factors
from slicewise.errors import InputError, LimitError
from slicewise.summaries.moments import Moments, check_width, group_sums
from slicewise.summaries.sampling import sample, sampled

S = TypeVar("S")
MAX_HELD_CELLS = 2**25
MAX_PERMUTED_CELLS = 2**23
# Shorter tables are read once and held; longer ones are judged by a glance at some of their rows.
LONG_TABLE = 2_000
_RUNS = 512
SAY_INDEPENDENT = 'rows="independent" (--rows independent)'


class Untestable(InputError):
    """The correlations exist, but no valid test of them is known for these rows."""


@dataclass(frozen=True)
class Outline:
    """What shows an order in the rows: a `stretch` of them, and the sums of consecutive runs."""

    stretch: Block
    sums: Floats
    counts: Floats

    @classmethod
    def of(cls, n_rows: int, block: Block) -> "Outline":
        """The share of `block` in the outline of a table of `n_rows`."""
        length = int(np.clip(2**18 // block.x.shape[1], 512, 4096))
        start = max((n_rows - length) // 2, 0)
        stretch = block.take(np.arange(*np.searchsorted(block.rows, [start, start + length])))
        runs, n_runs = (block.rows * _RUNS // n_rows, _RUNS) if n_rows > length else (None, 0)
        if runs is None:
            return cls(stretch, np.empty((0, block.x.shape[1])), np.empty(0))
        return cls(
            stretch, group_sums(block.x, runs, n_runs), np.bincount(runs, None, n_runs) * 1.0
        )

    def merge(self, other: "Outline") -> "Outline":
        stretch = Block.join([self.stretch, other.stretch]) if len(other.stretch) else self.stretch
        return Outline(stretch, self.sums + other.sums, self.counts + other.counts)


class Rows(ABC):
    """Paired rows of X and Y, in memory or not. A joint block has X's columns first."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """The numbers of rows, of X's columns and of Y's."""

    @property
    @abstractmethod
    def moments(self) -> Moments:
        """The joint moments."""

    @property
    @abstractmethod
    def glance(self) -> Block:
        """A joint sample of a long table, or all of a short one."""

    @property
    def is_whole(self) -> bool:
        """Whether all rows can be read again."""
        return True

    @property
    def outline(self) -> Outline:
        block = self.joint()
        return Outline.of(int(block.rows[-1]) + 1, block)

    @cached_property
    def factors(self) -> tuple[Factors, Factors]:
        """X's and Y's, by the quickest method."""
        return self.factors_by(triangular_factors)

    def factors_by(
        self, method: Callable[[Floats, Floats, Floats], Factors]
    ) -> tuple[Factors, Factors]:
        n, p, _ = self.shape
        mean, scatter = self.moments.means[0], self.moments.scatters[0]
        lengths = lengths_of(scatter.diagonal(), mean, n)
        x, y = (
            method(mean[s], lengths[s], correlations(scatter[s, s], lengths[s], lengths[s]))
            for s in (slice(p), slice(p, None))
        )
        return x, y

    @abstractmethod
    def joint(self) -> Block:
        """All rows at once."""

    def held(self) -> tuple[Floats, Floats]:
        return self.split(self.joint())

    def summarise(self, function: Callable[[Floats, Floats], S]) -> S:
        """One pass: apply `function` to X and Y of each run of rows, and merge the results."""
        return function(*self.held())

    def sample(self, seed: int) -> tuple[Floats, Floats]:
        """All rows, or a seeded sample if there are too many to permute."""
        return self.held()

    def split(self, block: Block) -> tuple[Floats, Floats]:
        return block.x[:, : self.shape[1]], block.x[:, self.shape[1] :]


@dataclass(frozen=True)
class HeldRows(Rows):
    """Rows in memory, such as lagged or filtered ones. The first `n_x` columns are X."""

    block: Block
    n_x: int

    @classmethod
    def of(cls, x: Floats, y: Floats) -> "HeldRows":
        return cls(Block(np.hstack([x, y]), np.empty(0), None, np.arange(len(x))), x.shape[1])

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.block), self.n_x, self.block.x.shape[1] - self.n_x

    @cached_property
    def moments(self) -> Moments:
        _check_width(self)
        return Moments.of(self.block.x)

    @cached_property
    def glance(self) -> Block:
        return sampled(glance_share(len(self.block)), 0, self.block)[0]

    def joint(self) -> Block:
        return self.block


@dataclass(frozen=True)
class TableRows(Rows):
    """The rows of a data set. One pass finds the moments, the glance and, if asked, the outline."""

    data: Dataset
    n_x: int
    outlined: bool

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.data.n_rows, self.n_x, len(self.data.feature_names) - self.n_x

    @property
    def moments(self) -> Moments:
        return self._first_pass[0]

    @cached_property
    def glance(self) -> Block:
        return Block.join(self._first_pass[1])

    @property
    def outline(self) -> Outline:
        return self._first_pass[2] or super().outline

    def joint(self) -> Block:
        return self._collected

    def summarise(self, function: Callable[[Floats, Floats], S]) -> S:
        return self.data.summarise(partial(_on_sides, function, self.n_x))

    def sample(self, seed: int) -> tuple[Floats, Floats]:
        width = sum(self.shape[1:])
        return self.split(sample(self.data, max(MAX_PERMUTED_CELLS // width, 4 * width), seed))

    @cached_property
    def _collected(self) -> Block:
        check_held(self.data.table, sum(self.shape[1:]), "Blocks wider than long need their rows")
        return self.data.collect()

    @cached_property
    def _first_pass(self) -> tuple[Moments, list[Block], Outline | None]:
        _check_width(self)
        span = self.data.table.n_rows if self.outlined else 0
        return self.data.summarise(partial(_first_look, glance_share(self.data.n_rows), span))


def rows_of(data: Dataset, n_x: int, *, outlined: bool) -> Rows:
    """The rows of a data set, held in memory if they are few or fewer than the columns."""
    rows = TableRows(data, n_x, outlined)
    n, *widths = rows.shape
    return HeldRows(rows.joint(), n_x) if n < LONG_TABLE or n <= max(widths) else rows


def glance_share(n_rows: int) -> float:
    return 1.0 if n_rows < LONG_TABLE else float(np.clip(n_rows // 8, 600, 4096)) / n_rows


def check_held(table: Table, width: int, need: str, remedy: str = "Choose fewer columns.") -> None:
    """Refuse to bring a streamed table into memory if it is too big."""
    if not table.in_memory and table.n_rows * width > MAX_HELD_CELLS:
        raise LimitError(
            f"{need} in memory, and {table.n_rows:,} rows of {width:,} columns are past the limit "
            f"of {MAX_HELD_CELLS:,} cells for a streamed table. {remedy}"
        )


def check_held_in_order(table: Table, width: int, why: str) -> None:
    check_held(
        table,
        width,
        f"{why} A test for time series or panels needs the rows in order and",
        f"Keep fewer rows with where= (--where) or, if they are independent, say "
        f"{SAY_INDEPENDENT}.",
    )


def _check_width(rows: Rows) -> None:
    check_width(sum(rows.shape[1:]), 1, "SparseComponents to reduce each block")


def _on_sides(function: Callable[[Floats, Floats], S], n_x: int, block: Block) -> S:
    return function(block.x[:, :n_x], block.x[:, n_x:])


def _first_look(share: float, span: int, block: Block) -> Any:
    return Moments.of(block.x), sampled(share, 0, block), Outline.of(span, block) if span else None
