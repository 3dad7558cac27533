"""Layers of a density over periods, from the principal components of its curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from slicewise.arrays import Floats
from slicewise.density.basis import CurveBasis
from slicewise.density.components import Sparsity, principal_functions
from slicewise.density.families import Families
from slicewise.density.outlying import curve_weights, fit_curve_rule
from slicewise.density.simonoff import Slicing
from slicewise.density.tensors import outer

_PERIODS_FOR_NOISE = 12


@dataclass(frozen=True)
class SignedLayers:
    """`base` (cells…) + the `layers` (J × periods × cells…) + a remainder = `densities`."""

    densities: Floats
    base: Floats
    layers: Floats
    scores: Floats


def period_weights(families: Families, bases: Sequence[CurveBasis]) -> Floats:
    """A robust weight for each period, from all its curves together."""
    pairs = zip(families, _coefficients(families, bases), strict=True)
    curves = np.hstack([bases[family.axis].euclidean(own) for family, own in pairs])
    return curve_weights(fit_curve_rule(curves), curves)


def signed_layers(
    families: Families,
    bases: Sequence[CurveBasis],
    weights: Floats,
    count: int,
    sparsity: Sparsity | None,
) -> SignedLayers:
    """One joint analysis of all curves, so that each layer has one score per period.

    Layer j is what the j-th component adds to the density of the curves rebuilt from those before.
    """
    shares = weights / weights.sum()
    centred = _centred(np.hstack(_coefficients(families, bases)), shares)
    gram = sparse.block_diag([sparse.coo_array(bases[own.axis].gram) for own in families], "csr")
    roots = np.sqrt(shares)[:, None]
    found = principal_functions(roots * centred, gram, count, sparsity=sparsity)
    scores = centred @ (gram @ found.orthonormal.T)
    # These are the weight functions, together with the detail that is too fine for the splines.
    patterns = np.linalg.lstsq(roots * scores, roots * _centred(families.curves, shares))[0]
    if sparsity is not None:
        # Splines add up to 1, so the sum of those in use fades each pattern out beyond them.
        designs = sparse.block_diag([sparse.coo_array(bases[own.axis].design) for own in families])
        patterns *= (found.orthonormal != 0) @ designs.T
    curves = shares @ families.curves
    base = before = families.densities(curves[None])[0]
    layers = np.empty((len(patterns), len(weights), *base.shape))
    for layer, own, pattern in zip(layers, scores.T, patterns, strict=True):
        curves = curves + np.outer(own, pattern)
        after = families.densities(curves)
        layer[:], before = after - before, after
    scores = scores / np.sqrt(shares @ scores**2)
    return SignedLayers(families.densities(families.curves), base, layers, scores * _signs(scores))


def squared_layers(
    families: Families,
    bases: Sequence[CurveBasis],
    cell_weights: Sequence[Floats],
    weights: Floats,
    count: int,
    sparsity: Sparsity | None,
) -> Floats:
    """Kosiorowski et al.'s layers: each curve's own squared weight function, combined.

    A curve with no variance left for a component contributes its mean.
    """
    shares, squares = weights / weights.sum(), []
    for family in families:
        basis = bases[family.axis]
        own = np.tile(shares @ family.curves, (count, 1))
        root = np.sqrt(shares)[:, None] * _centred(basis.coefficients(family.curves), shares)
        found = principal_functions(root, basis.gram, count, sparsity=sparsity).coefficients
        own[: len(found)] = (found @ basis.design.T) ** 2 * cell_weights[family.axis]
        squares.append(own)
    return families.densities(np.hstack(squares))


def unexplained(found: SignedLayers, cell_weights: Sequence[Floats], weights: Floats) -> Floats:
    """The mean squared distance of the periods from the base, and then after each layer."""
    left, metric = found.densities - found.base, outer(cell_weights).ravel()
    distances = []
    for layer in (0, *found.layers):
        left = left - layer
        distances.append(np.average(left.reshape(len(left), -1) ** 2 @ metric, weights=weights))
    return np.array(distances)


def sampling_variance(
    densities: Floats,
    rows: Floats,
    slicings: Sequence[Slicing],
    smoothers: Sequence[str],
    cell_weights: Sequence[Floats],
    weights: Floats,
    rng: np.random.Generator,
) -> float:
    """The mean squared distance from the base that independent samples of these sizes add.

    Some periods' densities are each sampled twice and estimated again.
    """
    chosen = np.resize(np.arange(len(rows)), _PERIODS_FOR_NOISE)
    if len(rows) > _PERIODS_FOR_NOISE:
        chosen = np.linspace(0, len(rows) - 1, _PERIODS_FOR_NOISE).round().astype(int)
    metric, variances = outer(cell_weights), []
    for period in chosen:
        draws = rng.multinomial(round(rows[period]), densities[period].ravel(), size=2)
        again = Families.of(draws.reshape(2, *metric.shape).astype(float), slicings, smoothers)
        first, second = again.densities(again.curves)
        variances.append(((first - second) ** 2 * metric).sum() / 2)
    shares = weights / weights.sum()
    # The variance falls with the rows, which lets a few periods stand for all.
    per_row = np.average(variances * rows[chosen] ** (4 / 7), weights=weights[chosen])
    return float(per_row * (shares * (1 - shares)) @ rows ** (-4 / 7))


def _coefficients(families: Families, bases: Sequence[CurveBasis]) -> list[Floats]:
    """Each family's coefficients, scaled so that a nearly empty slice counts little."""
    return [np.sqrt(own.share) * bases[own.axis].coefficients(own.curves) for own in families]


def _centred(rows: Floats, shares: Floats) -> Floats:
    # Shifting by a real row first makes equal rows exactly 0.
    rows = rows - rows[0]
    return rows - shares @ rows


def _signs(scores: Floats) -> Floats:
    """Make each score rise over the periods or, if it has no trend, start below 0."""
    trend = (np.arange(len(scores)) - (len(scores) - 1) / 2) @ scores
    return np.where(np.where(np.abs(trend) > 1e-8, trend, -scores[0]) < 0, -1.0, 1.0)
