"""X'WX of a model, for weights of its cells: Newton steps and the variance of the fit.

Factorising it for a square table takes time in cells to the power 1.5. A large table of rows by
columns is spared that, because its weights are nearly always close to a row's times a column's.
"""

from typing import Protocol

import numpy as np

from slicewise.arrays import Floats
from slicewise.tables.design import Design, Factorised

SHORTEST_LARGE_SIDE = 200
# The squared correlation between rows and columns up to which weights are nearly a product.
MOST_ASSOCIATION = 0.1
POWER_STEPS = 4


class Information(Protocol):
    def solve(self, gradient: Floats) -> Floats:
        """X(X'WX)⁻¹X' times `gradient`: a Newton step in the logarithm of every cell."""

    def variance(self) -> Floats:
        """x'(X'WX)⁻¹x for every cell. Times the cell's weight, it is the leverage."""


def information(design: Design, weights: Floats) -> Information:
    if design.is_two_way and min(weights.shape) >= SHORTEST_LARGE_SIDE:
        product = NearProduct(weights)
        if product.association < MOST_ASSOCIATION:
            return product
    return Factorised(design, weights)


class NearProduct:
    """X'WX of rows by columns, in time linear in the cells."""

    def __init__(self, weights: Floats) -> None:
        self._weights, rows = weights, weights.sum(axis=1)
        floor = 1e-30 * (rows.max() or 1)
        self._rows, self._columns = rows + floor, weights.sum(axis=0) + floor
        self.association = self._association()

    def _association(self) -> float:
        """The largest squared correlation of row and column effects, by power iteration."""
        columns, size = self._columns, 1.0
        effects: Floats = np.random.default_rng(0).standard_normal(len(columns)) / np.sqrt(columns)
        for _ in range(POWER_STEPS):
            effects -= np.average(effects, weights=columns)
            effects = self._echo(effects / (np.sqrt(effects**2 @ columns) + 1e-300))
            size = np.sqrt(effects**2 @ columns)
        return float(size)

    def solve(self, gradient: Floats) -> Floats:
        rows = gradient.sum(axis=1) / self._rows
        columns = step = (gradient.sum(axis=0) - rows @ self._weights) / self._columns
        for _ in range(int(np.log(1e-14) / np.log(self.association + 1e-15)) + 1):
            columns = columns + (step := self._echo(step))
        return (rows - self._weights @ columns / self._rows)[:, None] + columns

    def variance(self) -> Floats:
        # Haberman's formula, exact for a product: 1 − h is the same product of the two margins'.
        variance = self._rows[:, None] - self._weights
        variance /= self._columns
        variance += 1
        variance /= self._rows[:, None]
        return variance

    def _echo(self, effects: Floats) -> Floats:
        """Column effects, averaged within each row and then within each column."""
        return (self._weights @ effects / self._rows) @ self._weights / self._columns
