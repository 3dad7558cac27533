"""SIR's second pass: each row's influence on the eigenvalues and the directions.

An estimate is, to first order, its true value plus the mean of one term per row. The terms allow
for the estimated mean, covariance, slice shares and cuts, so no sample split is needed.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy import sparse

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block
from slicewise.data.loop import merge
from slicewise.reduce.design import Design
from slicewise.reduce.problem import Problem
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.slicing import Slices
from slicewise.reduce.spectrum import Spectrum
from slicewise.summaries.moments import Moments

_CELLS_PER_CHUNK = 2**17
_VERY_LONG, _MISMATCH = 2_000_000, 0.03


@dataclass(frozen=True)
class Influence:
    """What turns rows into their terms. Arrays by direction have the direction first."""

    slices: Slices
    mean: Floats
    values: Floats  # r
    directions: Floats  # r × d
    slice_scores: Floats  # r × S
    value_cuts: Floats  # r × S
    vectors: Floats  # K × (2S + 2) × d: what `direction_terms` combines

    @classmethod
    def of(cls, sliced: Sliced, spectrum: Spectrum, scored: int, count: int = 0) -> "Influence":
        """For the first `scored` eigenvalues and the first `count` directions."""
        directions, whitening = spectrum.directions(scored), sliced.whitening
        cuts = cut_terms(sliced, directions)
        vectors = [
            np.vstack(
                [sliced.centres, cuts[j], whitening.mean, directions[j] @ whitening.covariance]
            )
            for j in range(count)
        ]
        return cls(
            sliced.slices,
            whitening.mean,
            spectrum.values[:scored],
            directions,
            directions @ sliced.centres.T,
            np.einsum("jsd,jd->js", cuts, directions),
            np.array(vectors),
        )

    def scores(self, x: Floats) -> Floats:
        return self.directions @ x.T - (self.directions @ self.mean)[:, None]

    def value_terms(self, scores: Floats, labels: Ints) -> Floats:
        """Each row's influence on each eigenvalue (r × n)."""
        own = self.slice_scores.take(labels, axis=1)
        constants = (self.value_cuts - self.slice_scores**2).take(labels, axis=1)
        return scores * (2 * own - self.values[:, None] * scores) + constants

    def direction_terms(
        self, j: int, x: Floats, score: Floats, value_term: Floats, labels: Ints
    ) -> Floats:
        """Each row's influence on (M − λΣ)·b for direction j, which `direction_map` takes to b.

        Its part along Σ·b is the eigenvalue's term; the influence on b's length replaces that.
        Rows stay unwhitened, which spares a matrix product for each.
        """
        n_rows, n_slices = len(x), len(self.slices)
        own = self.slice_scores[j].take(labels)
        slope = own - self.values[j] * score
        factors = [score - own, np.ones(n_rows), -slope, (1 - score**2) / 2 - value_term]
        positions = np.empty((n_rows, 4), np.int32)
        positions[:] = [0, n_slices, 2 * n_slices, 2 * n_slices + 1]
        positions[:, :2] += labels[:, None]
        starts = np.arange(0, 4 * n_rows + 1, 4, dtype=np.int32)
        mixture = sparse.csr_array(
            (np.column_stack(factors).ravel(), positions.ravel(), starts),
            (n_rows, 2 * n_slices + 2),
        )
        terms = mixture @ self.vectors[j]
        terms += slope[:, None] * x
        return terms


@dataclass(frozen=True)
class Variances:
    """Of the means of the terms: the covariance of K eigenvalues and the sum of all, the
    kurtosis of the eigenvalues' terms, and the variance of each coefficient (K × d).
    `n_sampled` is the size of the sample that stood in for the rows, or 0."""

    values: Floats
    kurtosis: Floats
    coefficients: Floats
    n_sampled: int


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
    maps = (direction_map(spectrum, j) for j in range(count))
    by_direction = [
        np.einsum("ij,ij->i", rotation @ design.covariance(summary), rotation)
        for rotation, summary in zip(maps, directions, strict=True)
    ]
    seen = len(stand_in) if stand_in else sliced.total
    kurtosis = seen * powers[1] / np.where(powers[0] > 0, powers[0], 1) ** 2
    values, coefficients = design.covariance(values), np.array(by_direction)
    divisor = seen * sliced.total
    return Variances(values / divisor, kurtosis, coefficients / divisor, len(stand_in or ()))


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


def _summarise(influence: Influence, design: Design, block: Block) -> tuple:
    # Small chunks keep the terms in the processor's cache between the steps that build them.
    width = block.x.shape[1]
    size = max(min(_CELLS_PER_CHUNK // width, len(block) // 4 + 1), 8 * width, 1_024)
    chunks = (block.take(slice(at, at + size)) for at in range(0, max(len(block), 1), size))
    return reduce(merge, (_summarise_chunk(influence, design, chunk) for chunk in chunks))


def _summarise_chunk(influence: Influence, design: Design, block: Block) -> tuple:
    count, labels = len(influence.vectors), influence.slices.of(block.y).astype(np.int32)
    scores = influence.scores(block.x)
    terms = influence.value_terms(scores, labels)
    squares, weights = terms[:count] ** 2, block.weights
    if weights is None:
        weights = np.ones(len(block))
    elif design.sampling:
        squares, weights = squares * weights**2, np.ones(len(block))
    directions = (
        design.accumulate(influence.direction_terms(j, block.x, scores[j], terms[j], labels), block)
        for j in range(count)
    )
    return (
        design.accumulate(np.vstack([terms[:count], terms.sum(axis=0)]).T, block),
        np.array([squares @ weights, squares**2 @ weights]),
        *directions,
    )
