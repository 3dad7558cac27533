"""A density given by probabilities per cell, interpolated between the cells' centres."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from slicewise.arrays import Floats
from slicewise.density.axis import Axis
from slicewise.density.tensors import along_each, margin_of


@dataclass(frozen=True)
class Surface:
    """Each cell's probability is spread as a tent that reaches its neighbours' centres.

    The tents keep their mass, so the integral is exactly the sum of `probabilities`, and
    marginals, conditionals and draws all belong to the same density.
    """

    axes: tuple[Axis, ...]
    probabilities: Floats

    def log_density(self, points: Floats) -> Floats:
        """At a point mass, that column contributes a probability in place of a density."""
        stencils = [axis.stencil(points[:, j]) for j, axis in enumerate(self.axes)]
        sides = [((own.left, 1 - own.share), (own.right, own.share)) for own in stencils]
        total = np.zeros(len(points))
        for corner in product(*sides):
            cells, shares = zip(*corner, strict=True)
            total += self.probabilities[cells] * np.prod(shares, axis=0)
        with np.errstate(divide="ignore"):
            return np.log(total) + sum(own.log_slope for own in stencils)

    def on_grid(self, grid: Sequence[Floats]) -> Floats:
        """The density, apart from point masses, at each combination of the given values."""
        pairs = zip(self.axes, grid, strict=True)
        matrices = [_interpolation(axis, values) for axis, values in pairs]
        return along_each(matrices, self.probabilities)

    def marginal(self, keep: Sequence[int]) -> "Surface":
        return Surface(tuple(self.axes[j] for j in keep), margin_of(self.probabilities, keep))

    def section(self, dimension: int, value: float) -> "Surface":
        """The other axes at one value of this one, up to a factor."""
        at = self.axes[dimension].stencil(np.array([value]))
        left, right = (self.probabilities.take(cell[0], dimension) for cell in (at.left, at.right))
        rest = self.axes[:dimension] + self.axes[dimension + 1 :]
        return Surface(rest, left + at.share[0] * (right - left))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        flat = rng.choice(self.probabilities.size, size, p=self.probabilities.ravel())
        cells = np.unravel_index(flat, self.probabilities.shape)
        pairs = zip(self.axes, cells, strict=True)
        return np.column_stack(
            [axis.values(own, rng.triangular(-1, 0, 1, size)) for axis, own in pairs]
        )

    def quantiles(self, dimension: int, levels: Sequence[float]) -> Floats:
        """Quantiles of one column, to within a fraction of a bin."""
        axis = self.axes[dimension]
        shares = margin_of(self.probabilities, [dimension])
        atoms = np.array([value for value, _ in axis.atoms])
        edges = axis.cells[: axis.size - len(atoms)]
        # Tails are cut at their inner edge.
        knots = np.append(edges[:, 0], edges[-1, 1])
        knots = knots.clip(*knots[np.isfinite(knots)][[0, -1]])
        smooth = np.append(0, shares[: len(edges)].cumsum())
        points = np.sort(np.concatenate([knots, atoms, np.nextafter(atoms, -np.inf)]))
        through = (
            np.interp(points, knots, smooth) + (points[:, None] >= atoms) @ shares[len(edges) :]
        )
        found = np.interp(levels, through, points)
        return np.where(np.isin(above := np.nextafter(found, np.inf), atoms), above, found) + 0.0


def _interpolation(axis: Axis, values: Floats) -> sparse.csr_array:
    at = axis.stencil(values, atoms=False)
    weights = np.column_stack([1 - at.share, at.share]) * np.exp(at.log_slope)[:, None]
    cells = np.column_stack([at.left, at.right])
    starts = 2 * np.arange(len(values) + 1)
    return sparse.csr_array((weights.ravel(), cells.ravel(), starts), (len(values), axis.size))
