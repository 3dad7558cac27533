"""Average marginal effects: what one unit more of a column does to the fitted response."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block
from slicewise.reduce.regression.recipe import Fitted
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import thinned

# Each 0/1 column takes a pass of its own; together they get about this many rows.
_SWITCHED_ROWS, _FEWEST_ROWS = 200_000, 5_000
_DERIVATIVE_ROWS, _STEP = 2_000, 1e-4


@dataclass(frozen=True)
class Switch:
    """A 0/1 column, and all the dummies of its table column, which are 0 at the base level."""

    column: int
    siblings: Ints

    def off_and_on(self, x: Floats, values: Floats, matrix: Floats) -> tuple[Floats, Floats]:
        """`values`, which are linear in `x` through `matrix`, at the base level and at this one."""
        off = values - x[:, self.siblings] @ matrix[self.siblings]
        return off, off + matrix[self.column]


def find_switches(x: Floats, sources: Sequence[str]) -> list[Switch]:
    """`sources` names the table column behind each column of `x`."""
    likely = np.flatnonzero(_is_binary(x[:100]))
    names = np.array(sources)
    return [Switch(j, np.flatnonzero(names == names[j])) for j in likely if _is_binary(x[:, j])]


def average_effects(fitted: Fitted, switches: Sequence[Switch]) -> tuple[Floats, Floats]:
    """Each column's effect, and the variance that averaging over a sample of rows gives it."""
    block, design, link = fitted.rows.block, fitted.rows.design, fitted.link
    components = fitted.components[: len(link.slopes)]
    gradient = link.gradient(fitted.indices(block.x)[:, : len(components)])
    mean, terms = _mean_and_terms(gradient, block)
    covariance = design.covariance(design.accumulate(terms, block))
    effects, variances = mean @ components, np.sum(components * (covariance @ components), axis=0)

    some = thinned(block, max(_SWITCHED_ROWS // max(len(switches), 1), _FEWEST_ROWS))
    for switch in switches:
        indices = fitted.indices(some.x)[:, : len(components)]
        off, on = switch.off_and_on(some.x, indices, components.T)
        mean, terms = _mean_and_terms((link(on) - link(off))[:, None], some)
        effects[switch.column], variances[switch.column] = mean[0], design.variances(terms, some)[0]
    return effects, variances


def effect_derivatives(fit: IndexFit, switches: Sequence[Switch]) -> Floats:
    """How the effects follow the fit's parameters (P × d)."""
    whitening, some = fit.rows.whitening, thinned(fit.rows.block, _DERIVATIVE_ROWS)
    z, shares = (some.x - whitening.mean) @ whitening.matrix, _shares(some)

    def change(start: Floats, end: Floats) -> Floats:
        return fit.mean_jacobian(end, shares) - fit.mean_jacobian(start, shares)

    derivatives = np.zeros((len(fit.inverse), len(whitening.mean)))
    for vector, direction in zip(fit.vectors.T, fit.directions, strict=True):
        slope = change(z - _STEP * vector, z + _STEP * vector) / (2 * _STEP)
        derivatives += np.outer(slope, direction)
    # Beside the indices, a column acts only if a direction tilts towards it.
    mean_slopes = shares @ fit.smooth.link.gradient(z @ fit.vectors)
    beside = np.kron(mean_slopes[:, None], fit.rows.to_directions(fit.others))
    derivatives[len(derivatives) - fit.n_tilts :] += beside
    for switch in switches:
        derivatives[:, switch.column] = change(*switch.off_and_on(some.x, z, whitening.matrix))
    return derivatives


def _is_binary(values: Floats) -> np.ndarray:
    return ((values == 0) | (values == 1)).all(axis=0)


def _shares(block: Block) -> Floats:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return weights / weights.sum()


def _mean_and_terms(values: Floats, block: Block) -> tuple[Floats, Floats]:
    total = len(block) if block.weights is None else block.weights.sum()
    mean = _shares(block) @ values
    return mean, (values - mean) / total
