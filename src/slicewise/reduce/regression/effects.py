"""Average marginal effects: what one unit more of a column does to the fitted response."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block
from slicewise.reduce.regression.recipe import Fitted
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import Rows, thinned

SLOPE, SWITCH, NONZERO_SLOPE = "slope", "switch", "nonzero slope"
# Each contrast takes a pass of its own; together they get about this many rows.
_CONTRASTED_ROWS, _FEWEST_ROWS = 200_000, 5_000
_DERIVATIVE_ROWS, _STEP = 2_000, 1e-4


@dataclass(frozen=True)
class Contrast:
    """The effect of a column for which the mean slope over all rows would say little.

    A 0/1 column is switched on, from the base level at which its `siblings` are all 0, in the rows
    of those two levels. A column that is mostly zero takes a small `step` in the other rows: no
    data show the slope at the zeros.
    """

    kind: str
    column: int
    siblings: Ints
    step: float = 1.0

    def rows(self, block: Block, size: int) -> Block:
        counted = block.x[:, self.column] != 0
        if self.kind == SWITCH:  # Rows of other levels may be unlike any that have these two.
            counted |= ~block.x[:, self.siblings].any(axis=1)
        return thinned(block, size, counted)

    def ends(self, x: Floats, values: Floats, matrix: Floats) -> tuple[Floats, Floats]:
        """`values`, which are linear in `x` through `matrix`, before the change and after it."""
        before = values - x[:, self.siblings] @ matrix[self.siblings]
        return before, before + self.step * matrix[self.column]


def find_contrasts(rows: Rows, sources: Sequence[str]) -> list[Contrast]:
    """`sources` names the table column behind each column of the rows."""
    names, contrasts = np.array(sources), []
    some = thinned(rows.block, _CONTRASTED_ROWS // 10)
    zeros = _shares(some) @ (some.x == 0)
    for j in rows.whitening.kept:
        if rows.whitening.binary[j]:
            contrasts.append(Contrast(SWITCH, j, np.flatnonzero(names == names[j])))
        elif zeros[j] > 0.5:
            step = _STEP * rows.whitening.scale[j]
            contrasts.append(Contrast(NONZERO_SLOPE, j, np.empty(0, np.intp), step))
    return contrasts


def average_effects(fitted: Fitted, contrasts: Sequence[Contrast]) -> tuple[Floats, Floats]:
    """Each column's effect, and the variance that averaging over a sample of rows gives it."""
    block, design, link = fitted.rows.block, fitted.rows.design, fitted.link
    components = fitted.components[: len(link.slopes)]
    gradient = link.gradient(fitted.indices(block.x)[:, : len(components)])
    mean, terms = _mean_and_terms(gradient, block)
    covariance = design.covariance(design.accumulate(terms, block))
    effects, variances = mean @ components, np.sum(components * (covariance @ components), axis=0)

    for contrast in contrasts:
        some, j = (
            contrast.rows(block, max(_CONTRASTED_ROWS // len(contrasts), _FEWEST_ROWS)),
            contrast.column,
        )
        if not len(some):
            continue
        indices = fitted.indices(some.x)[:, : len(components)]
        before, after = map(link, contrast.ends(some.x, indices, components.T))
        mean, terms = _mean_and_terms((after - before)[:, None] / contrast.step, some)
        effects[j], variances[j] = mean[0], design.variances(terms, some)[0]
    return effects, variances


def effect_derivatives(fit: IndexFit, contrasts: Sequence[Contrast]) -> Floats:
    """How the effects follow the fit's parameters (P × d)."""
    whitening, block = fit.rows.whitening, fit.rows.block

    def whitened(some: Block) -> Floats:
        return (some.x - whitening.mean) @ whitening.matrix

    def change(some: Block, before: Floats, after: Floats) -> Floats:
        return fit.mean_jacobian(after, _shares(some)) - fit.mean_jacobian(before, _shares(some))

    z = whitened(some := thinned(block, _DERIVATIVE_ROWS))
    derivatives = np.zeros((len(fit.inverse), len(whitening.mean)))
    for vector, direction in zip(fit.vectors.T, fit.directions, strict=True):
        slope = change(some, z - _STEP * vector, z + _STEP * vector) / (2 * _STEP)
        derivatives += np.outer(slope, direction)
    # Beside the indices, a column acts only if a direction tilts towards it.
    mean_slopes = _shares(some) @ fit.smooth.link.gradient(z @ fit.vectors)
    beside = np.kron(mean_slopes[:, None], fit.rows.to_directions(fit.others))
    derivatives[len(derivatives) - fit.n_tilts :] += beside
    for contrast in contrasts:
        some = contrast.rows(block, _DERIVATIVE_ROWS)
        ends = contrast.ends(some.x, whitened(some), whitening.matrix)
        derivatives[:, contrast.column] = change(some, *ends) / contrast.step
    return derivatives


def _shares(block: Block) -> Floats:
    weights = block.row_weights
    return weights / weights.sum()


def _mean_and_terms(values: Floats, block: Block) -> tuple[Floats, Floats]:
    mean = _shares(block) @ values
    return mean, (values - mean) / block.row_weights.sum()
