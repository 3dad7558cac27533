"""The methods that see symmetric links, because they look at the predictors' spread."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.data.loop import single_threaded_blas
from slicewise.data.names import counted
from slicewise.errors import InputError, check_count
from slicewise.findings import Findings
from slicewise.reduce.design import INDEPENDENT
from slicewise.reduce.dimension import no_test
from slicewise.reduce.family.classical import phd_tests, save_tests
from slicewise.reduce.family.describe import second_order_findings
from slicewise.reduce.family.remainder import Means, affordable_rows, remainder_test
from slicewise.reduce.kernels import directional_kernel, hessian_kernel, save_kernel, sir2_kernel
from slicewise.reduce.problem import Problem
from slicewise.reduce.reducer import Reducer
from slicewise.reduce.sliced import Sliced, summarise_slices
from slicewise.reduce.slicing import Slices, check_varies, slice_response
from slicewise.reduce.spectrum import Spectrum, decompose, slice_trend
from slicewise.reduce.whitening import Whitening
from slicewise.summaries.moments import Moments, check_width
from slicewise.summaries.order import order_statistics
from slicewise.summaries.sampling import sample, seed_from

_CELLS_PER_CHUNK = 2**16
_QUICK_EFFORT = 0.1
_MOST_LEADING = 3
# Rows × columns⁴: the classical general tests form a covariance of all pairs of columns.
_MOST_GENERAL_WORK = 1e9

_PARAMETERS = """
    Parameters
    ----------
    n_components : "auto", int or float
        The number of directions: chosen by the dimension test at 5%, given, or the fewest that
        reach this share of the eigenvalues.{slices}
    inference : bool
        Whether to run the dimension test where `n_components` does not need it. A long table
        is tested on a sample: of 40,000 rows, or of 4,000 without inference.
    weight_kind : "auto", "frequency" or "sampling"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    normal_scores : bool
        Whether to replace skewed predictors by their normal scores.
    random_state : int
        The seed of the sample on which a long table is tested.

    Attributes
    ----------
    components_ : array (K, d)
        The directions, in the columns' own units, each scaled to an index of variance 1. An index
        rises with the response; if it has no trend, or the response is categorical, its largest
        standardised coefficient is positive.
    eigenvalues_, explained_ratio_ : array
        All eigenvalues, by falling size, and their shares.
    dimension_test_ : DataFrame
        The test of each dimension against a larger one, up to the first that is not rejected and
        at most 5. It does not assume normal predictors. It has no rows if it was not run.
    n_components_, n_significant_ : int
        The directions kept, and those that the test finds.
    agreement_ : float
        The least canonical correlation of the significant directions with the indices that the
        test fitted. Well below 1, the directions are poorly determined. NaN if there are none.
"""
_SLICES = """
    n_slices : int
        The number of slices. Each needs enough rows for a covariance matrix. A categorical
        response, or one with no more values than this, is its own slices."""
_CLASSICAL = """\
    classical_test_ : DataFrame
        The published tests, as in R's dr. They can reject far too often unless the predictors are
        normal. None with clusters or sampling weights, and without `inference`.
"""


class SecondOrder(Reducer):
    """A kernel of second moments, with the test of what its directions leave."""

    tested_means: ClassVar[Means] = "none"
    blind_spot = ""
    inference: bool
    random_state: Any

    def summary(self) -> Findings:
        """The finding in words, with the directions, their coefficients and the test."""
        check_is_fitted(self)
        return second_order_findings(self)

    def _conclude(
        self,
        problem: Problem,
        spectrum: Spectrum,
        slices: Slices | None,
        classical: Callable[[Block | None], pd.DataFrame] | None = None,
    ) -> None:
        """Test the dimension and keep the directions. `classical` takes all rows, if at hand."""
        data, values, whitening = problem.data, spectrum.values, spectrum.whitening
        count, seed = self._count(values, len(values), 0), seed_from(self.random_state)
        table, significant, self.agreement_, self.classical_test_ = no_test(), 0, np.nan, None
        if self.inference or self.n_components == "auto":
            size = min(affordable_rows(slices), problem.sample_size)
            effort = 1.0 if self.inference or data.n_rows <= size else _QUICK_EFFORT
            rows = sample(data, int(size * effort), seed)
            with single_threaded_blas():
                test = remainder_test(
                    rows, problem.design, slices, self.tested_means, seed, count, effort=effort
                )
            table, significant = test.table, len(test.directions())
            self.agreement_ = _agreement(spectrum, test.directions())
            if data.n_rows > size:
                remark = f"The dimension was tested on a sample of {counted(len(rows), 'row')}."
                self.data_notes_ = self.data_notes_.remarking(remark)
            if classical and self.inference and problem.design == INDEPENDENT:
                affordable = data.n_rows <= min(size, _MOST_GENERAL_WORK / len(values) ** 4)
                self.classical_test_ = classical(rows if affordable else None)
        components = spectrum.directions(self._count(values, len(values), significant))
        self._keep(problem, whitening, components, values, table, significant)
        # Noise has a large share of these eigenvalues, so shares cannot say which ones lead.
        self.n_leading_ = count or min(significant, _MOST_LEADING)


class SlicedSecondOrder(SecondOrder):
    """A kernel of the slices' covariances."""

    kernel: ClassVar[Callable[[Sliced], Floats]]
    classical: ClassVar[Callable[[Sliced, Spectrum, Block | None], pd.DataFrame] | None] = None

    def __init__(
        self,
        n_components: int | float | str = "auto",
        n_slices: int = 5,
        inference: bool = True,
        *,
        weight_kind: str = "auto",
        normal_scores: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.inference = inference
        self.weight_kind = weight_kind
        self.normal_scores = normal_scores
        self.random_state = random_state

    def _fit(self, problem: Problem) -> None:
        check_count("n_slices", self.n_slices, least=2)
        problem.check_long()
        slices = slice_response(problem.data, self.n_slices)
        sliced = summarise_slices(problem.data, slices.unpooled())
        sliced.check_enough_rows()
        spectrum = decompose(type(self).kernel(sliced), sliced.whitening, slice_trend(sliced))
        self.n_slices_, self.slice_sizes_ = len(slices), sliced.counts
        self.cuts_ = slices.cuts if slices.ordered else None
        tests = type(self).classical
        self._conclude(problem, spectrum, slices, tests and partial(tests, sliced, spectrum))


class SAVE(SlicedSecondOrder):
    __doc__ = f"""Sliced average variance estimation: directions whose spread follows the response.

    It sees symmetric links such as y = x², which SIR cannot, but needs many rows to see a trend.
    {_PARAMETERS.format(slices=_SLICES)}{_CLASSICAL}"""

    title = "Sliced average variance estimation"
    blind_spot = "SAVE is slow to see a trend; SIR or directional regression may find one."
    kernel, classical, tested_means = save_kernel, save_tests, "squared"


class SIRII(SlicedSecondOrder):
    __doc__ = f"""Li's SIR II: the directions whose spread differs between slices.

    It is SAVE without the slices' means, and so complements SIR: it sees y = x², and no trend.
    {_PARAMETERS.format(slices=_SLICES)}"""

    title = "SIR II"
    blind_spot = "SIR II ignores trends; SIR or directional regression finds those."
    kernel = sir2_kernel


class DirectionalRegression(SlicedSecondOrder):
    __doc__ = f"""Directional regression: one kernel for both trends and symmetric links.

    It is nearly as accurate as SIR on a trend, and as SAVE on y = x².
    {_PARAMETERS.format(slices=_SLICES)}"""

    title = "Directional regression"
    kernel, tested_means = directional_kernel, "full"


class PHD(SecondOrder):
    __doc__ = f"""Principal Hessian directions: those along which the response's mean is curved.

    It works on the residuals of least squares, without slices, and so sees no straight trend. The
    eigenvalues have the response's units; a positive one means a valley, a negative one a ridge.
    {_PARAMETERS.format(slices="")}{_CLASSICAL}"""

    title = "Principal Hessian directions"
    blind_spot = "pHd sees only curvature; SIR or directional regression finds straight trends."

    def __init__(
        self,
        n_components: int | float | str = "auto",
        inference: bool = True,
        *,
        weight_kind: str = "auto",
        normal_scores: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.inference = inference
        self.weight_kind = weight_kind
        self.normal_scores = normal_scores
        self.random_state = random_state

    def _fit(self, problem: Problem) -> None:
        data = problem.data
        if data.classes is not None and len(data.classes) > 2:
            raise InputError(
                f"pHd needs a numeric response, and {data.response_name!r} has "
                f"{len(data.classes)} classes. Use SAVE or DirectionalRegression."
            )
        problem.check_long()
        check_width(len(data.feature_names), 1, "SparseSIR (--method sparse)")
        joint = data.summarise(_joint_moments)
        mean, covariance = joint.mean, joint.covariance
        if covariance[-1, -1] <= 0:
            check_varies(order_statistics(data), data)
        whitening = Whitening.of(mean[:-1], covariance[:-1, :-1])
        trend = covariance[-1, :-1] @ whitening.matrix
        slopes = whitening.matrix @ trend
        hessian, variance = data.summarise(partial(_curvature, mean, slopes))
        kernel = whitening.matrix.T @ hessian @ whitening.matrix / joint.total
        spectrum = decompose(kernel, whitening, trend / np.sqrt(covariance[-1, -1]))
        tests = partial(phd_tests, spectrum, joint.total, variance / joint.total, slopes)
        self._conclude(problem, spectrum, None, tests)


def _joint_moments(block: Block) -> Moments:
    return Moments.of(np.column_stack([block.x, block.y]), weights=block.weights)


def _curvature(mean: Floats, slopes: Floats, block: Block) -> tuple[Floats, float]:
    """Σ r·xx′ and Σ r², of centred rows and their least-squares residuals r."""
    hessian, squares = np.zeros((len(slopes),) * 2), 0.0
    size = max(_CELLS_PER_CHUNK // len(slopes), 4 * len(slopes))
    for start in range(0, len(block), size):
        chunk = block.take(slice(start, start + size))
        centred = chunk.x - mean[:-1]
        residuals = chunk.y - mean[-1] - centred @ slopes
        weighted = residuals if chunk.weights is None else residuals * chunk.weights
        hessian += hessian_kernel(centred, weighted)
        squares += weighted @ residuals
    return hessian, squares


def _agreement(spectrum: Spectrum, directions: Floats) -> float:
    if not len(directions):
        return np.nan
    whitening = spectrum.whitening
    fitted = np.linalg.qr(whitening.matrix.T @ whitening.covariance @ directions.T)[0]
    return float(np.linalg.svdvals(spectrum.vectors[:, : len(directions)].T @ fitted).min())
