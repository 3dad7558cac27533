"""SIR's second pass: each row's influence on the eigenvalues and the directions.

An estimate is, to first order, its true value plus the mean of one term per row. The terms allow
for the estimated mean, covariance, slice shares and cuts, so no sample split is needed.
"""

from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block
from slicewise.data.loop import merge
from slicewise.reduce.design import INDEPENDENT, Design
from slicewise.reduce.problem import Problem
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.slicing import Slices
from slicewise.reduce.spectrum import Spectrum
from slicewise.summaries.moments import Moments, rows_by_group, take_rows

_VERY_LONG, _MISMATCH = 2_000_000, 0.03
# In a block of fewer cells, a step for each slice costs more than it saves.
_FEW_CELLS = 40_000


@dataclass(frozen=True)
class Influence:
    """What turns rows into their terms. Arrays by direction have the direction first."""

    slices: Slices
    mean: Floats
    values: Floats  # r
    directions: Floats  # r × d
    slice_scores: Floats  # r × S
    value_cuts: Floats  # r × S
    centres: Floats  # S × d
    cuts: Floats  # K × S × d
    images: Floats  # K × d: Σ·b

    @classmethod
    def of(cls, sliced: Sliced, spectrum: Spectrum, scored: int, count: int = 0) -> "Influence":
        """For the first `scored` eigenvalues and the first `count` directions."""
        directions, whitening = spectrum.directions(scored), sliced.whitening
        cuts = cut_terms(sliced, directions)
        return cls(
            sliced.slices,
            whitening.mean,
            spectrum.values[:scored],
            directions,
            directions @ sliced.centres.T,
            np.einsum("jsd,jd->js", cuts, directions),
            sliced.centres,
            cuts[:count],
            directions[:count] @ whitening.covariance,
        )

    def scores(self, x: Floats) -> Floats:
        return self.directions @ x.T - (self.directions @ self.mean)[:, None]

    def value_terms(self, scores: Floats, labels: Ints) -> Floats:
        """Each row's influence on each eigenvalue (r × n)."""
        own = self.slice_scores.take(labels, axis=1)
        constants = (self.value_cuts - self.slice_scores**2).take(labels, axis=1)
        return scores * (2 * own - self.values[:, None] * scores) + constants

    def direction_terms(
        self, j: int, centred: Floats, score: Floats, value_term: Floats, labels: Ints
    ) -> tuple[Floats, Floats]:
        """The influence of one pool's rows on (M − λΣ)·b, which `direction_map` takes to b.

        Its part along Σ·b is the eigenvalue's term; the influence on b's length replaces that.
        The terms come as d + 3 rows, of which the last three are multiples of the three vectors
        returned. Adding those after summing over the rows, not before, spares most of the work.
        """
        width, first, own = len(centred), labels[0], self.slice_scores[j].take(labels)
        terms = np.empty((width + 3, len(score)))
        np.multiply(centred, own - self.values[j] * score, out=terms[:width])
        terms[-3], terms[-2], terms[-1] = score - own, 1, (1 - score**2) / 2 - value_term
        if len(labels) > 1:  # The rows of several slices.
            centres, cuts = (by[labels] - by[first] for by in (self.centres, self.cuts[j]))
            terms[:width] += centres.T * terms[-3] + cuts.T
        return terms, np.array([self.centres[first], self.cuts[j, first], self.images[j]])


@dataclass(frozen=True)
class Variances:
    """What the second pass says of K directions."""

    values: Floats  # The covariance of the K eigenvalues and the sum of all.
    coefficients: Floats  # K × d variances.
    term_kurtosis: Floats  # Of each eigenvalue's terms.
    index_kurtosis: Floats
    # The noise of each direction towards the idle ones, over what independent rows would give.
    design_effects: Floats
    n_sampled: int  # The size of the sample that stood in for the rows, or 0.


def cut_terms(sliced: Sliced, directions: Floats) -> Floats:
    """What moving cuts add to a row's influence on M·b, by direction b and slice (r × S × d)."""
    moving, n_slices = sliced.slices.moving, len(sliced.slices)
    if sliced.at_cuts is None:
        return np.broadcast_to(0.0, (len(directions), *sliced.centres.shape))
    above, below = (sliced.at_cuts - sliced.centres[moving + side] for side in (1, 0))
    jumps = (directions @ above.T)[:, :, None] * above - (directions @ below.T)[:, :, None] * below
    pull = np.cumsum(sliced.shares)[moving] - (np.arange(n_slices)[:, None] <= moving)
    return pull @ jumps


def direction_map(spectrum: Spectrum, j: int) -> Floats:
    """The symmetric matrix that takes `Influence.direction_terms` to the influence on b."""
    gaps = spectrum.values[j] - spectrum.values
    gaps[j] = 1
    basis = spectrum.directions()
    return (basis.T / np.where(gaps == 0, np.nan, gaps)) @ basis


def influence_variances(
    problem: Problem, sliced: Sliced, spectrum: Spectrum, count: int
) -> Variances:
    """For the first `count` directions: one pass, or a sample that can stand in for it."""
    # The sum of all eigenvalues is needed only for Ψ, which has an interval only if count > 1.
    scored = min(len(spectrum.values), len(sliced.slices) - 1) if count > 1 else count
    influence = Influence.of(sliced, spectrum, scored, count)
    design, stand_in = problem.design, _stand_in(problem, sliced)
    summarise = partial(_summarise, influence, design)
    summary = summarise(stand_in) if stand_in else problem.data.summarise(summarise)
    values, powers, *directions = summary
    seen = len(stand_in) if stand_in else sliced.total
    idle, own = spectrum.directions()[count:], spectrum.values[:count]
    coefficients, noise = np.empty((count, len(influence.mean))), np.empty(count)
    for j, accumulated in enumerate(directions):
        rotation, covariance = direction_map(spectrum, j), design.covariance(accumulated) / seen
        coefficients[j] = np.einsum("ij,ij->i", rotation @ covariance, rotation)
        noise[j] = 0 if design == INDEPENDENT else np.vdot(idle @ covariance, idle)
    return Variances(
        design.covariance(values) / (seen * sliced.total),
        coefficients / sliced.total,
        seen * powers[1] / np.where(powers[0] > 0, powers[0], 1) ** 2,
        powers[2] / seen,
        noise / np.maximum(len(idle) * own * (1 - own), 1e-9),
        len(stand_in or ()),
    )


def _stand_in(problem: Problem, sliced: Sliced) -> Block | None:
    """A sample of a very long table, if it has the table's variances and slice shares.

    Rare dummies, rare classes and heavy tails fail that check, and get the whole pass.
    """
    data = problem.data
    if data.n_rows < _VERY_LONG or data.layout.weights or problem.design.n_clusters:
        return None
    rows, slices, kept = problem.drawn, sliced.slices, sliced.whitening.kept
    moments = Moments.of(rows.x, slices.pools[slices.of(rows.y)], slices.n_pools)
    variances = np.diag(moments.covariance)[kept] / sliced.whitening.scale[kept] ** 2
    shares = moments.counts / moments.total * sliced.total / sliced.moments.counts
    return rows if np.abs(np.append(variances, shares) - 1).max() < _MISMATCH else None


def _summarise(influence: Influence, design: Design, block: Block) -> Any:
    slices, labels = influence.slices, influence.slices.of(block.y)
    if 0 < block.x.size < _FEW_CELLS:
        return _summarise_pool(influence, design, block, np.arange(len(block)), labels)
    pooled = slices.n_pools < len(slices)
    members = rows_by_group(slices.pools[labels] if pooled else labels, slices.n_pools)
    # Within one slice a single label stands for all rows.
    summaries = (
        _summarise_pool(influence, design, block, rows, labels[rows if pooled else rows[:1]])
        for rows in members
        if len(rows)
    )
    return reduce(merge, summaries, None)


def _summarise_pool(
    influence: Influence, design: Design, whole: Block, rows: Ints, labels: Ints
) -> tuple:
    # Arithmetic runs several times faster along the rows than across a few columns.
    centred = np.subtract(take_rows(whole.x, rows).T, influence.mean[:, None], order="C")
    block = (
        whole
        if design == INDEPENDENT and whole.weights is None
        else replace(whole, x=whole.y).take(rows)
    )
    count, scores = len(influence.images), influence.directions @ centred
    terms = influence.value_terms(scores, labels)
    squares, index_squares = terms[:count] ** 2, scores[:count] ** 2
    once, again, weighted = squares, squares, index_squares
    if block.weights is not None:
        once = squares * design.unit_weights(block.weights) ** 2
        again, weighted = once if design.sampling else squares, index_squares * block.weights
    powers = [once.sum(axis=1), np.vecdot(once, again), np.vecdot(weighted, index_squares)]
    directions = []
    for j in range(count):
        own, vectors = influence.direction_terms(j, centred, scores[j], terms[j], labels)
        directions.append(
            design.transformed(design.accumulate(own.T, block), partial(_folded, vectors))
        )
    values = design.accumulate(np.vstack([terms[:count], terms.sum(axis=0)]).T, block)
    return values, np.array(powers), *directions


def _folded(vectors: Floats, rows: Floats) -> Floats:
    folded = rows[:, -len(vectors) :] @ vectors
    folded += rows[:, : -len(vectors)]
    return folded
