"""Weights that keep outlying curves from shaping principal components.

Spherical principal components (Locantore et al. 1999) give a subspace that no curve can dominate.
Each curve is then judged by its distances within and from that subspace, as rows of a table are
for robust sparse components, but in the curves' own geometry: no coordinate is rescaled.
"""

import numpy as np

from slicewise.arrays import Floats
from slicewise.sparse.robust import DistanceRule, Units, median_and_mad, orthogonal_limit, split

FEWEST_CURVES = 5
_LEVEL = 0.99
_ENOUGH_VARIANCE = 0.8
_MOST_DIMENSIONS = 10


def fit_curve_rule(curves: Floats) -> DistanceRule:
    """The rule for at least `FEWEST_CURVES` curves in Euclidean coordinates."""
    centre = spatial_median(curves)
    deviations = curves - centre
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True)
    # Distances far below the typical length are rounding error or a spline's ripples.
    least = 1e-3 * (np.median(lengths) or lengths.mean() or 1.0)
    _, sizes, basis = np.linalg.svd(deviations / lengths.clip(min=least), full_matrices=False)
    shares = np.cumsum(sizes**2)
    needed = int(shares.searchsorted(_ENOUGH_VARIANCE * shares[-1])) + 1
    basis = basis[: min(needed, len(curves) // FEWEST_CURVES, _MOST_DIMENSIONS)]
    origin = np.zeros(len(centre))
    scores, orthogonal = split(deviations, origin, basis)
    medians, spreads = median_and_mad(scores)
    limit = orthogonal_limit(orthogonal, _LEVEL)
    # A curve no farther off the subspace than the others spread within it can do no harm.
    limit = max(limit if np.isfinite(limit) else 0.0, spreads.min(), least)
    # Among few curves the spreads are so uncertain that the cut-offs must lie farther out.
    doubt = 1 + 8 / len(curves)
    units = Units(centre, np.ones(len(centre)), origin)
    return DistanceRule(
        units, "", origin, basis, medians, doubt * spreads.clip(min=least), doubt * limit
    )


def curve_weights(rule: DistanceRule, curves: Floats) -> Floats:
    """1 up to the cut-off; beyond it so little that a curve's pull fades with its distance.

    A weight that fell straight to 0 would make the components jump as a curve crossed the line.
    """
    return rule.excess(curves).clip(min=1) ** -4.0


def spatial_median(points: Floats) -> Floats:
    """The point with the least sum of distances to the rows, by Weiszfeld's iteration."""
    origin = np.median(points, axis=0)
    points, centre = points - origin, np.zeros(len(origin))
    squares = np.einsum("ij,ij->i", points, points)
    least = 1e-12 * (np.median(squares) or 1.0)
    for _ in range(30):
        weights = (squares - 2 * points @ centre + centre @ centre).clip(min=least) ** -0.5
        centre = weights @ points / weights.sum()
    return origin + centre
