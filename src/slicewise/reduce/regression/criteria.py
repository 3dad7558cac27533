"""Scores that compare fits by how well each predicts rows left out of it. Less is better."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slicewise.arrays import Floats, Ints
from slicewise.reduce.design import TIME
from slicewise.reduce.regression.refinement import IndexFit

_LEAST_CHARGE = 3.5


def criterion(fit: IndexFit) -> float:
    """Schwarz's criterion, on absolute errors, so that no few wild rows can sway it."""
    rows, (errors, log_widening) = fit.rows, _standardised_errors(fit)
    size = rows.effective_size
    if rows.design.serial:
        errors, size = _surprises(errors, rows.block.labels[TIME]), len(errors)
    floor = 1e-5 * rows.mean(np.abs(rows.y - rows.mean(rows.y)))
    typical = np.maximum(rows.mean(np.abs(errors)), floor)
    return size * (2 * np.log(typical) + log_widening) + _charge(fit, size)


def deviance(fit: IndexFit) -> float:
    """Per row, under normal errors, with each direction charged as in the criterion."""
    rows, (errors, log_widening) = fit.rows, _standardised_errors(fit)
    charge = _charge(fit, rows.effective_size) / rows.effective_size
    return np.log(rows.mean(errors**2) + 1e-300) + log_widening + charge


def _standardised_errors(fit: IndexFit) -> tuple[Floats, float]:
    """Left-out errors on a common scale, and the mean log of the factor that widens their variance.

    An outlying row is hard to predict for the true model too, and must not count against it.
    """
    shares = fit.residual_shares
    return fit.residuals / np.sqrt(shares), float(-fit.rows.mean(np.log(shares)))


def _surprises(errors: Floats, times: Ints) -> Floats:
    """What the errors before each one do not foretell of it.

    Two series that wander fit each other by chance, but that does not make their steps smaller.
    """
    order, reach = np.argsort(times, kind="stable"), round(len(errors) ** (1 / 3))
    errors = errors[order]
    windows = sliding_window_view(np.pad(errors, (reach, 0), mode="edge"), reach + 1)
    past = windows[:, :-1]
    surprises = errors - past @ np.linalg.lstsq(past.T @ past, past.T @ errors)[0]
    return surprises[np.argsort(order)]


def _charge(fit: IndexFit, size: float) -> float:
    count = fit.n_tilts + fit.count * (fit.count + 1) // 2
    # Among few rows, a free direction and a free link can fit much of any noise.
    return count * max(np.log(size) - 2, _LEAST_CHARGE) * size / max(size - 2 * count, 1)
