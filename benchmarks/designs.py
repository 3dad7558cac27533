"""Simulated regressions with known answers, for the studies of dimension reduction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.calibration import draw


def normal(rng, n, d):
    return rng.standard_normal((n, d))


def multivariate_t5(rng, n, d):
    return normal(rng, n, d) * np.sqrt(3 / rng.chisquare(5, (n, 1)))


def autocorrelated(rng, n, d):
    lags = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    return normal(rng, n, d) @ np.linalg.cholesky(0.5**lags).T


def rare_dummies(rng, n, d):
    return np.column_stack([normal(rng, n, d // 2), rng.random((n, d - d // 2)) < 0.03])


def beside_normal(law):
    """A normal first column, which keeps SIR's linearity condition, and others of any law."""

    def predictors(rng, n, d):
        others = np.exp(normal(rng, n, d - 1)) if law == "lognormal" else draw(law, rng, (n, d - 1))
        return np.column_stack([normal(rng, n, 1), others])

    return predictors


def clustered(rng, n_clusters, size, d):
    """Values of variance 1, half of which the rows of a cluster share; and the clusters."""
    groups = np.repeat(np.arange(n_clusters), size)
    return (normal(rng, n_clusters, d)[groups] + normal(rng, len(groups), d)) / np.sqrt(2), groups


def autoregressive(rng, n, d, persistence):
    """Independent series of variance about 1; random walks if `persistence` is 1."""
    shocks = normal(rng, n, d)
    if persistence == 1:
        return shocks.cumsum(axis=0) * np.sqrt(6 / n)
    shocks[1:] *= np.sqrt(1 - persistence**2)
    return lfilter([1], [1, -persistence], shocks, axis=0)


def dated(x):
    """The rows as consecutive days."""
    return pd.DataFrame(x).add_prefix("x").assign(day=pd.date_range("2000-01-01", periods=len(x)))


@dataclass(frozen=True)
class Model:
    """y = response(x, e), which depends on x through the span of the rows of `directions`."""

    response: Callable
    directions: tuple

    def span(self, d):
        return np.array([[*row, *[0] * (d - len(row))] for row in self.directions], dtype=float)


FIRST, FIRST_TWO = ((1,),), ((1,), (0, 1))
MODELS = {
    "null": Model(lambda x, e: e, ()),
    "normal": Model(lambda x, e: x[:, 0] + 0.5 * e, FIRST),
    "lin": Model(lambda x, e: x[:, :4].sum(axis=1) + e, ((1, 1, 1, 1),)),
    "quad": Model(lambda x, e: x[:, 0] * (x[:, 0] + x[:, 1] + 1) + 0.5 * e, FIRST_TWO),
    "ratio": Model(lambda x, e: x[:, 0] / (0.5 + (x[:, 1] + 1.5) ** 2) + 0.5 * e, FIRST_TWO),
    "sym": Model(lambda x, e: x[:, 0] ** 2 + 0.5 * e, FIRST),
    "mix": Model(lambda x, e: x[:, 0] ** 2 + x[:, 1] + 0.5 * e, FIRST_TWO),
    "wave": Model(lambda x, e: np.sin(2 * x[:, 0]) + x[:, 1] / 2 + 0.5 * e, FIRST_TWO),
    "bend": Model(lambda x, e: 2 * np.tanh(x[:, 0] + x[:, 1] / 2) + 0.5 * e, ((1, 0.5),)),
    "growth": Model(lambda x, e: np.exp((x[:, 0] + x[:, 1] / 2) / 3 + 0.3 * e), ((1, 0.5),)),
    "spread": Model(lambda x, e: np.exp(x[:, 0] / 2) * e, FIRST),
    "mean and spread": Model(lambda x, e: x[:, 0] + np.exp(x[:, 1] / 2) * e / 2, FIRST_TWO),
    "paper": Model(
        lambda x, e: np.exp(x[:, :3].sum(axis=1) / 2) * (x[:, 0] - x[:, 1] - x[:, 2]) + e,
        ((1, 1, 1), (1, -1, -1)),
    ),
}


def subspace_error(found, true):
    """The distance between two spans' projectors: 0 if they agree, 1 if they are orthogonal."""
    first, second = (np.linalg.pinv(rows) @ rows for rows in (found, true))
    return np.linalg.norm(first - second) / np.sqrt(2 * len(true))


def covered(ends, truth):
    """The share of intervals that hold the truth; NaN if none was given."""
    ends, truth = np.reshape(ends, (-1, 2)), np.ravel(truth)
    given = ~np.isnan(ends[:, 0])
    return (
        np.mean(((ends[:, 0] <= truth) & (truth <= ends[:, 1]))[given]) if given.any() else np.nan
    )
