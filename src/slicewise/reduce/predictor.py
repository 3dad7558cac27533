"""All that a fitted reduction needs for new rows, as plain data that a model file can hold."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats
from slicewise.errors import InputError, check_share
from slicewise.reduce.link import Link
from slicewise.reduce.normal_scores import ScoreCurve, scored

# Beyond this many standard deviations too few rows show how the spread goes on.
_FAR = 4.0


def project(x: Floats, mean: Floats, components: Floats) -> Floats:
    """The indices of rows, which may be sparse and so are not centred first."""
    return x @ components.T - components @ mean


@dataclass(frozen=True)
class Response:
    """The link over the first indices, clipped to `bounds`, and what its intervals need.

    `spread` is a link over all indices, clipped to `spread_bounds`. `errors` are the sorted
    held-out errors in units of that spread; both are absent without inference.
    """

    link: Link
    bounds: tuple[float, float] | None
    spread: Link | None = None
    spread_bounds: tuple[float, float] | None = None
    errors: Floats | None = None

    def mean(self, indices: Floats) -> Floats:
        fitted = self.link(indices[:, : len(self.link.slopes)])
        return fitted if self.bounds is None else np.clip(fitted, *self.bounds)

    def scale(self, indices: Floats) -> Floats:
        """The typical size of each row's error."""
        assert self.spread is not None
        assert self.spread_bounds is not None
        return np.clip(self.spread(np.clip(indices, -_FAR, _FAR)), *self.spread_bounds)

    def interval(self, indices: Floats, level: float) -> Floats:
        """Lower and upper ends (n × 2), which hold the mean both clipped and unclipped."""
        check_share("level", level)
        if self.errors is None:
            raise InputError(
                "Prediction intervals need a fit with inference=True and enough rows to hold out."
            )
        rank = int(np.ceil((len(self.errors) + 1) * level - 1e-9))
        multiple = self.errors[rank - 1] if rank <= len(self.errors) else np.inf
        means = [self.mean(indices), self.link(indices[:, : len(self.link.slopes)])]
        ends = np.sort(means, axis=0).T + np.outer(multiple * self.scale(indices), [-1, 1])
        # A response that stops at exactly 0, as counts and shares do, cannot go beyond it.
        if self.bounds is not None and self.bounds[0] == 0:
            return np.clip(ends, 0, 1 if self.bounds[1] == 1 else np.inf)
        return ends


@dataclass(frozen=True)
class Predictor:
    """From an encoded matrix to indices and, if there is a `response`, to predictions.

    With fixed effects the matrix ends in one column of level numbers per grouping. Each array in
    `effects` has a row per level: its effect on each index and, last, on the response.
    """

    mean: Floats
    components: Floats
    curves: tuple[ScoreCurve, ...] = ()
    effects: tuple[Floats, ...] = ()
    response: Response | None = None

    def transform(self, x: Floats) -> Floats:
        """The indices (n × K)."""
        own = x[:, : len(self.mean)] if self.effects else x
        indices = project(scored(self.curves, own), self.mean, self.components)
        return indices - self._effects(x)[:, :-1]

    def predict(self, x: Floats) -> Floats:
        assert self.response is not None
        return self.response.mean(self.transform(x)) + self._effects(x)[:, -1]

    def predict_interval(self, x: Floats, level: float = 0.9) -> Floats:
        """Lower and upper ends (n × 2)."""
        assert self.response is not None
        return self.response.interval(self.transform(x), level) + self._effects(x)[:, -1:]

    def _effects(self, x: Floats) -> Floats:
        total = np.zeros((1, len(self.components) + 1))
        for position, effects in enumerate(self.effects, len(self.mean)):
            total = total + effects[x[:, position].astype(np.intp)]
        return total
