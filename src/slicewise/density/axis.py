"""One axis of a grid: cells that cover a column's whole support."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from slicewise.arrays import Bools, Floats, Ints
from slicewise.density.pieces import ON_EDGE, Atom, Gap, Piece, Segment, Tail
from slicewise.density.rounding import spread_rounded
from slicewise.errors import InputError

_STRAY_BACKGROUND = 0.02
# A rounded column that spans fewer steps than this, margins included, is discrete.
_FEW_STEPS = 14.5


@dataclass(frozen=True)
class Stencil:
    """Where values lie: between the centres of cells `left` and `right`, `share` of the way.

    Outside the support `log_slope` is −inf.
    """

    left: Ints
    right: Ints
    share: Floats
    log_slope: Floats


@dataclass(frozen=True)
class Axis:
    """A column's pieces from left to right, then its atoms. Most rows lie in piece `main`."""

    name: str
    pieces: tuple[Piece, ...]
    main: int

    @cached_property
    def runs(self) -> tuple[slice, ...]:
        """The cells of each piece."""
        ends = accumulate((piece.size for piece in self.pieces), initial=0)
        return tuple(slice(*pair) for pair in pairwise(ends))

    @property
    def size(self) -> int:
        return self.runs[-1].stop

    @property
    def segments(self) -> list[tuple[Segment, slice]]:
        pairs = zip(self.pieces, self.runs, strict=True)
        return [(piece, run) for piece, run in pairs if isinstance(piece, Segment)]

    @property
    def atoms(self) -> list[tuple[float, int]]:
        """The value and the cell of each atom."""
        pairs = zip(self.pieces, self.runs, strict=True)
        return [(piece.lower, run.start) for piece, run in pairs if isinstance(piece, Atom)]

    @cached_property
    def is_stray(self) -> Bools:
        return self._per_cell([isinstance(piece, Gap | Tail) for piece in self.pieces])

    @cached_property
    def cells(self) -> Floats:
        """The lower and upper end of each cell."""
        edges = [piece.value(np.arange(piece.size + 1.0)) for piece in self.pieces]
        return np.concatenate([np.column_stack([own[:-1], own[1:]]) for own in edges])

    @cached_property
    def widths(self) -> Floats:
        """The width of each cell; an atom counts as 1."""
        widths = self.cells[:, 1] - self.cells[:, 0]
        return np.where(widths > 0, widths, 1.0)

    @cached_property
    def background(self) -> Floats:
        """A probability for each cell that is positive everywhere and owes little to the data."""
        shares = self._per_cell([1 / piece.size for piece in self.pieces])
        shares[self.is_stray] = _STRAY_BACKGROUND
        return shares / shares.sum()

    @property
    def support(self) -> tuple[float, float]:
        return self._ordered[0].lower, self._ordered[-1].upper

    def locate(self, values: Floats) -> tuple[Ints, Ints]:
        """The cell of each value, and which values are strays. One beyond a bound is refused."""
        segment, run = self.pieces[self.main], self.runs[self.main]
        assert isinstance(segment, Segment)
        position = segment.position(values, run.start + ON_EDGE)
        # All rows take the main segment's fast path; the few outside it are then corrected.
        low, high, outside = run.start + 2 * ON_EDGE, run.stop, np.empty(0, np.intp)
        if len(values) and (position.min() < low or position.max() >= high):
            beyond = (position < low) | (position >= high)
            for value, _ in self.atoms:
                beyond &= values != value
            outside = np.flatnonzero(beyond)
            position[outside] = self._locate_anywhere(values[outside])
        for value, cell in self.atoms:
            np.putmask(position, values == value, cell)
        cells = position.astype(np.int32)  # A third of the time that 64 bits take.
        return cells, outside[self.is_stray[cells[outside]]]

    def stencil(self, values: Floats, *, atoms: bool = True) -> Stencil:
        """How to interpolate between cells at each value. Nothing crosses between pieces."""
        owner = self._owner(values, atoms)
        position, log_slope = np.zeros(len(values)), np.full(len(values), -np.inf)
        for number, (piece, run) in enumerate(zip(self.pieces, self.runs, strict=True)):
            at = np.flatnonzero(owner == number)
            inside = (piece.position(values[at]) - 0.5).clip(0, piece.size - 1)
            position[at], log_slope[at] = run.start + inside, piece.log_slope(values[at])
        left = position.astype(np.intp)
        return Stencil(left, left + (position > left), position - left, log_slope)

    def values(self, cells: Ints, offsets: Floats) -> Floats:
        """The values `offsets` bins from the cells' centres, reflected at a piece's ends."""
        values = np.empty(len(cells))
        for piece, run in zip(self.pieces, self.runs, strict=True):
            at = (cells >= run.start) & (cells < run.stop)
            position = np.abs(cells[at] - run.start + 0.5 + offsets[at])
            values[at] = piece.value(np.minimum(position, 2 * piece.size - position))
        return values

    def grid(self, points: int) -> Floats:
        """Values that cover the segments and lie closest where the bins do."""
        cells = np.concatenate([np.arange(run.start, run.stop) for _, run in self.segments])
        position = (np.arange(points) + 0.5) * len(cells) / points
        return self.values(cells[position.astype(np.intp)], position % 1 - 0.5)

    @property
    def is_discrete(self) -> bool:
        """Whether only a few values can occur, as in a column of 0 and 1 or of small counts."""
        return all(
            not own.heaped and own.upper - own.lower < _FEW_STEPS * own.step
            for own, _ in self.segments
        )

    def is_never_negative(self, counts: Floats) -> bool:
        """Whether the cells that lie wholly below 0 are all empty."""
        return not counts[self.cells[:, 1] < 0].any()

    def rounded(self, value: float) -> float:
        """The nearest value that a rounded column can have."""
        for own, _ in self.segments:
            if own.step and not own.heaped and own.lower <= value <= own.upper:
                return own.origin + own.step * round((value - own.origin) / own.step)
        return value

    def unround(self, counts: Floats, dimension: int) -> Floats:
        """Spread the counts of rounded values smoothly over the intervals they stand for."""
        for segment, run in self.segments:
            if segment.step:
                counts = np.moveaxis(counts, dimension, 0).astype(np.float64)
                counts[run] = spread_rounded(counts[run], segment)
                counts = np.moveaxis(counts, 0, dimension)
        return counts

    @cached_property
    def _ordered(self) -> list[Piece]:
        return [piece for piece in self.pieces if not isinstance(piece, Atom)]

    def _per_cell(self, values: list) -> np.ndarray:
        return np.repeat(values, [piece.size for piece in self.pieces])

    def _owner(self, values: Floats, atoms: bool) -> Ints:
        """The piece of each value; −1 outside the support."""
        owner = np.searchsorted([piece.lower for piece in self._ordered], values, "right") - 1
        owner[values > self.support[1]] = -1
        for number, (value, _) in enumerate(self.atoms if atoms else (), len(self._ordered)):
            owner[values == value] = number
        return owner

    def _locate_anywhere(self, values: Floats) -> Floats:
        owner, position = self._owner(values, atoms=True), np.empty(len(values))
        if (owner < 0).any():
            raise beyond_bounds(self.name, values[owner.argmin()], self.support)
        for number, (piece, run) in enumerate(zip(self.pieces, self.runs, strict=True)):
            if (at := owner == number).any():
                inside = piece.position(values[at]) + ON_EDGE
                position[at] = run.start + inside.clip(0, piece.size - 0.5)
        return position


def beyond_bounds(name: str, value: float, bounds: tuple[float, float]) -> InputError:
    return InputError(
        f"Column {name!r} holds {value:.10g}, outside its bounds of {bounds[0]:g} to {bounds[1]:g}."
    )
