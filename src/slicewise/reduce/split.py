"""Kötter's split-sample variant: the covariance from one half, the slices from the other."""

from dataclasses import replace
from functools import partial

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError
from slicewise.reduce.design import Accumulated, Design
from slicewise.reduce.influence import Influence
from slicewise.reduce.intervals import Estimates
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.spectrum import Spectrum
from slicewise.reduce.whitening import Whitening
from slicewise.summaries.moments import Moments


def halves(data: Dataset, design: Design, seed: int) -> tuple[Dataset, Dataset]:
    """The rows for the covariance, and those for the slices."""
    return data.mapped(partial(_half, design, seed, 0)), data.mapped(
        partial(_half, design, seed, 1)
    )


def whitened_by(first: Dataset, sliced: Sliced) -> tuple[Sliced, Moments]:
    """`sliced` with the covariance of the first half, and that half's moments."""
    moments = first.summarise(lambda block: Moments.of(block.x, weights=block.weights))
    if moments.total <= len(moments.mean):
        raise InputError("split=True needs more rows than columns in each half.")
    whitening = Whitening.of(moments.mean, moments.covariance)
    return replace(sliced, whitening=replace(whitening, mean=sliced.whitening.mean)), moments


def split_eigenvalues(
    data: tuple[Dataset, Dataset],
    first: Moments,
    sliced: Sliced,
    spectrum: Spectrum,
    count: int,
    design: Design,
) -> Estimates:
    """Corrected eigenvalues, the first `count` with standard errors from both halves."""
    size = sliced.total / len(sliced.slices)
    centres = (size * spectrum.values - 1) / (size - 1)
    errors = np.full(len(centres), np.nan)
    if count:
        influence = Influence.of(sliced, spectrum, count)
        of_covariance = data[0].summarise(
            partial(_covariance_terms, replace(influence, mean=first.mean), design)
        )
        of_slices = data[1].summarise(partial(_slice_terms, influence, design))
        covariance = design.covariance(of_covariance) / first.total**2
        covariance += design.covariance(of_slices) / sliced.total**2
        errors[:count] = np.sqrt(np.diag(covariance))
    return Estimates(
        centres, errors, design.degrees_of_freedom / 2 if design.n_clusters else np.inf
    )


def _half(design: Design, seed: int, which: int, block: Block) -> Block:
    return block.take(design.folds(block, 2, seed) == which)


def _length_terms(influence: Influence, scores: Floats) -> Floats:
    return influence.values[:, None] * (scores**2 - 1)


def _covariance_terms(influence: Influence, design: Design, block: Block) -> Accumulated:
    return design.accumulate(_length_terms(influence, influence.scores(block.x)).T, block)


def _slice_terms(influence: Influence, design: Design, block: Block) -> Accumulated:
    # The full-sample term less its part from the covariance, which the other half supplies.
    scores = influence.scores(block.x)
    terms = influence.value_terms(scores, influence.slices.of(block.y))
    return design.accumulate((terms + _length_terms(influence, scores)).T, block)
