"""Fit the link by penalised least squares, with its smoothness chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slicewise.arrays import Floats, product
from slicewise.reduce.link import Bumps, Link
from slicewise.reduce.rows import Rows

WIDTHS = (0.35, 0.7, 1.4, 2.8)
# The width at which candidate directions are compared, before any is tuned.
TRIAL_WIDTH = 1.0
_BUMPS = (0, 20, 60, 100)
# From this many rows on, a link over three indices can afford twice the bumps.
_MANY_ROWS = 10_000
_TAIL, _FAR = 2.0, 5.0
_PLACED_ON = 5_000
# Counting each degree of freedom as more than one guards against a rough link in small samples.
_CAUTION = 1.4
_PENALTY_STEPS = np.linspace(0, 1, 25)


@dataclass(frozen=True)
class Basis:
    """Bumps, and the map from coefficients with a plain ridge penalty to their heights."""

    bumps: Bumps
    to_heights: Floats

    @classmethod
    def of(cls, bumps: Bumps) -> "Basis":
        values, vectors = np.linalg.eigh(bumps.heights(bumps.centres))
        kept = values > 1e-7 * values.max(initial=0)
        return cls(bumps, vectors[:, kept] / np.sqrt(values[kept]))

    @property
    def n_linear(self) -> int:
        return 1 + len(self.bumps.location)

    def columns(self, indices: Floats, extra: int = 0) -> Floats:
        """The constant, the indices and the bumps, then `extra` columns for the caller to fill."""
        end = self.n_linear + len(self.to_heights)
        columns = np.empty((end + extra, len(indices))).T
        columns[:, 0], columns[:, 1 : self.n_linear] = 1, indices
        self.bumps.heights(self.bumps.squeezed(indices), out=columns[:, self.n_linear : end])
        return columns

    def reduction(self, extra: int) -> Floats:
        """The map from ridge coefficients to those of `columns`."""
        start, (height, width) = self.n_linear, self.to_heights.shape
        matrix = np.zeros((start + height + extra, start + width + extra))
        matrix[:start, :start] = np.eye(start)
        matrix[start : start + height, start : start + width] = self.to_heights
        matrix[start + height :, start + width :] = np.eye(extra)
        return matrix

    def ridge(self, penalty: float, extra: int = 0) -> Floats:
        counts = [self.n_linear, self.to_heights.shape[1], extra]
        return np.repeat([0.0, penalty, 0.0], counts)

    def link(self, coefficients: Floats, level: float) -> Link:
        start = self.n_linear
        heights = self.to_heights @ coefficients[start:]
        return Link(self.bumps, float(level + coefficients[0]), coefficients[1:start], heights)


@dataclass(frozen=True)
class Smooth:
    """A link at given indices. `objective` is the penalised sum of squares."""

    basis: Basis
    penalty: float
    link: Link
    objective: float
    score: float = np.inf


def fit_link(rows: Rows, indices: Floats, widths: Sequence[float] = WIDTHS) -> Smooth:
    """The link whose width and penalty have the least generalised cross-validation score."""
    bumps = place_bumps(rows, indices)
    fits = (_tuned(rows, indices, Basis.of(replace(bumps, width=width))) for width in widths)
    return min(fits, key=lambda smooth: smooth.score)


def fit_line(rows: Rows, indices: Floats) -> Smooth:
    """A link with no bumps."""
    return _tuned(rows, indices, Basis.of(replace(place_bumps(rows, indices), centres=indices[:0])))


def fit_link_precisely(rows: Rows, indices: Floats) -> Link:
    """`fit_link`, solved again to a few more digits by reducing the bumps before squaring them."""
    smooth, level = fit_link(rows, indices), rows.mean(rows.y)
    basis, reduction = smooth.basis, smooth.basis.reduction(1)[:-1]
    gram = rows.summarise(
        lambda run: weighted_gram(rows, run, basis.columns(indices[run]) @ reduction, level)
    )
    return solve_link(rows, gram, basis, smooth.penalty).link


def refit_link(rows: Rows, indices: Floats, like: Smooth) -> Smooth:
    """The link at other indices, with the same bumps and penalty."""
    return solve_link(rows, _gram(rows, indices, like.basis), like.basis, like.penalty)


def solve_link(rows: Rows, gram: Floats, basis: Basis, penalty: float) -> Smooth:
    """`gram` is the cross-product of the ridge columns and, last, the centred response."""
    coefficients = np.linalg.solve(regularised(gram[:-1, :-1], basis.ridge(penalty)), gram[:-1, -1])
    objective = max(gram[-1, -1] - coefficients @ gram[:-1, -1], 1e-13 * gram[-1, -1])
    return Smooth(basis, penalty, basis.link(coefficients, float(rows.mean(rows.y))), objective)


def regularised(gram: Floats, ridge: Floats) -> Floats:
    return gram + np.diag(ridge + 1e-13 * gram[0, 0])


def weighted_gram(rows: Rows, run: slice, columns: Floats, level: Floats) -> Floats:
    """The cross-product of `columns`, whose last is filled with the response less `level`."""
    columns[:, -1] = rows.y[run] - level
    if rows.block.weights is not None:
        columns *= np.sqrt(rows.weights[run])[:, None]
    return product(columns.T, columns)


def place_bumps(rows: Rows, indices: Floats) -> Bumps:
    """Start at the most central row, and keep adding the row farthest from those chosen."""
    near = np.clip(indices, -_FAR, _FAR)
    location = rows.mean(near)
    # Each deviation counts by its size, or a mass of zeros would make the bumps very narrow.
    sizes = np.maximum(np.abs(near - location), 1e-12)
    scale = np.sqrt(2 / np.pi) * rows.mean(sizes**2) / rows.mean(sizes)
    bumps = Bumps(location, scale, indices[:0], 1.0)
    points = bumps.squeezed(indices[:: -(-len(indices) // _PLACED_ON)])
    lengths = np.einsum("ij,ij->i", points, points)
    # Distances count for less in the tails, where few rows could pin a bump down.
    pull = 1 / (1 + lengths / _TAIL)
    gaps, row = np.full(len(points), np.inf), lengths.argmin()
    chosen: list[np.intp] = []
    count = indices.shape[1]
    most = _BUMPS[count] * (2 if count == 3 and rows.total >= _MANY_ROWS else 1)
    while len(chosen) < min(most, rows.total // 4) and gaps[row] > 1e-9:
        chosen.append(row)
        np.minimum(gaps, pull * (lengths - points @ (2 * points[row]) + lengths[row]), out=gaps)
        row = gaps.argmax()
    return replace(bumps, centres=points[chosen])


def _gram(rows: Rows, indices: Floats, basis: Basis) -> Floats:
    level, reduction = rows.mean(rows.y), basis.reduction(1)
    gram = rows.summarise(
        lambda run: weighted_gram(rows, run, basis.columns(indices[run], 1), level)
    )
    return reduction.T @ gram @ reduction


def _tuned(rows: Rows, indices: Floats, basis: Basis) -> Smooth:
    gram, start = _gram(rows, indices, basis), basis.n_linear
    linear = regularised(gram[:start, :start], np.zeros(start))
    rest = gram[start:, start:] - gram[start:, :start] @ np.linalg.solve(
        linear, gram[:start, start:]
    )
    values, vectors = np.linalg.eigh(rest[:-1, :-1])
    values, pulls = np.maximum(values, 0), (rest[-1, :-1] @ vectors) ** 2
    least, most = max(1e-4, 1e-7 * rows.total), max(1e4, 10 * rows.total)
    penalties = least * (most / least) ** _PENALTY_STEPS
    inverse = 1 / (values + penalties[:, None])
    squares = rest[-1, -1] - (inverse * (2 - values * inverse)) @ pulls
    spare = 1 - _CAUTION * (start + inverse @ values) / rows.effective_size
    scores = np.maximum(squares, 1e-13 * gram[-1, -1]) / np.maximum(spare, 1e-9) ** 2
    best = len(scores) - 1 - scores[::-1].argmin()  # On a draw, the smoother link.
    return replace(solve_link(rows, gram, basis, penalties[best]), score=scores[best])
