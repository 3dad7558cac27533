"""`fit_table`: from a user's table to a fit, its outlying cells and its test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.data.calls import recorded
from slicewise.data.loop import single_threaded_blas
from slicewise.data.names import listing
from slicewise.errors import InputError, check_choice, check_share
from slicewise.summaries.sampling import seed_from
from slicewise.tables import cells as labelled
from slicewise.tables.cells import Cells
from slicewise.tables.crosstab import cross_table
from slicewise.tables.depth import Depth, replacement_depth, tangent_depth
from slicewise.tables.design import Design
from slicewise.tables.goodness import goodness_of_fit
from slicewise.tables.likelihood import maximum_likelihood, statistics
from slicewise.tables.outliers import NOISES, screen
from slicewise.tables.result import TableFit, list_cells
from slicewise.tables.searched import SHANE_SIMONOFF, searched_fit
from slicewise.tables.tabulate import tabulate

METHODS = ("robust", "ml", *SHANE_SIMONOFF, "depth")


@recorded
def fit_table(
    counts: Any,
    model: Any = "independence",
    method: str = "robust",
    *,
    rows: str | None = None,
    columns: str | None = None,
    layers: str | Sequence[str] = (),
    count: str | None = None,
    bins: Any = None,
    labels: str | Sequence[str] | bool | None = None,
    structural_zeros: Any = None,
    noise: str = "auto",
    alpha: float = 0.05,
    keep: int | None = None,
    rank_weights: Any = None,
    random_state: Any = 0,
) -> TableFit:
    """Fit a log-linear model to most cells of a table, and list the cells that do not follow it.

    Parameters
    ----------
    counts : array, frame, series, path or source
        Counts or amounts in any number of dimensions, or a cross-table with labels, whose total
        rows and columns are left out. With `rows` and `columns`, raw rows, which may be streamed.
    model : str or list
        ``"independence"``, ``"quasi-independence"`` (without the diagonal), ``"pairwise"``, or
        the margins to fit, by position or name: ``[(0, 1), (2,)]`` or ``"hair*eye + sex"``.
    method : {"robust", "ml", "lmcs", "ltcs", "lmwsr", "ltwsr", "depth"}
        Maximum likelihood without the outlying cells, or on all cells; least median or least
        trimmed chi-squared or weighted squared residuals; or the fit of greatest tangent depth.
    rows, columns, layers : str
        The variables of raw rows that become the first, second and further axes.
    count : str, optional
        The column of raw rows to add up. By default, rows are counted.
    bins : int, list or dict, optional
        For numeric variables: the number of bins of equal count (0 keeps each value), the cuts
        between bins, or either by column. By default 5 bins, unless there are few values.
    labels : str or False, optional
        The columns of a cross-table that label its rows, where they look like counts.
    structural_zeros : {"diagonal", "missing"}, array of bool or list of tuple, optional
        Cells that cannot occur; a list gives their labels. Their values are ignored.
    noise : {"auto", "counts", "poisson", "overdispersed", "amounts"}
        How cells vary about the model. The last two take the scale from the residuals.
        ``"counts"`` chooses between Poisson and overdispersed, and ``"auto"`` among all three.
    alpha : float
        The probability, at most, that a table which follows the model gets any flag.
    keep : int, optional
        The rank of the loss at which a Shane–Simonoff fit stops.
    rank_weights : array, optional
        Instead of `keep`, a weight for each of the cells' losses, from the smallest up.
    random_state : int, Generator or None
        Seeds the simulated p-value, the searches and the bound on depth.

    Returns
    -------
    TableFit
    """
    check_choice("method", method, METHODS)
    check_choice("noise", noise, NOISES)
    check_share("alpha", alpha)
    if method not in SHANE_SIMONOFF and (keep is not None or rank_weights is not None):
        raise InputError(f"keep and rank_weights are for the methods {listing(SHANE_SIMONOFF)}.")
    if rows is not None and columns is not None:
        cells = tabulate(counts, [rows, columns, layers], count, bins)
    elif rows is None and columns is None and count is None and bins is None and not layers:
        cells = cross_table(counts, labels)
    else:
        raise InputError("For raw rows, give both rows and columns (--rows and --columns).")
    test_rng, search_rng = np.random.default_rng(seed_from(random_state)).spawn(2)

    observed, allowed = _observed(cells, model, structural_zeros)
    is_whole = not (observed != np.rint(observed)).any()
    if noise == "auto" and (not is_whole or (rows is not None and count is None)):
        noise = "counts" if is_whole else "amounts"
    design = Design.of(labelled.margins_of(model, cells.axes), allowed)
    with single_threaded_blas():
        likeliest = maximum_likelihood(observed, design)
        design = design.on(likeliest > 0)
        whole_table = statistics(observed, likeliest, design)
        found = screen(observed, design, noise, alpha, robust=method != "ml")
        expected, criterion = found.fit.expected, np.nan
        if method == "ml":
            expected = likeliest
        elif method != "robust":
            unit = observed[observed > 0].min() if found.noise == "amounts" else 1
            expected, criterion = searched_fit(
                method,
                observed,
                unit,
                [expected, likeliest],
                design,
                keep,
                rank_weights,
                search_rng,
            )
        fitted = design if method == "ml" else design.on((expected > 0) & ~found.outliers)
        own = statistics(observed, expected, fitted)

        pvalue, how, depth = np.nan, "", None
        if is_whole and found.noise != "amounts" and design.df > 0:
            pvalue, how = goodness_of_fit(
                observed, likeliest, whole_table.pearson, design, test_rng
            )
            if fitted.df > 0:
                depth = replacement_depth(
                    fitted.cells(observed), fitted.cells(expected), fitted.df, alpha
                )

    residuals = found.fit.scores
    residuals[~design.live] = np.nan
    flagged = np.flatnonzero(found.outliers)
    flagged = flagged[np.argsort(-np.abs(residuals.ravel()[flagged]), kind="stable")]
    return TableFit(
        method=method,
        model=tuple(tuple(cells.axes[k] for k in margin) for margin in sorted(design.margins)),
        axes=cells.axes,
        levels=cells.levels,
        observed=observed,
        expected=expected,
        structural_zeros=~allowed,
        outliers=found.outliers,
        outlying_cells=list_cells(flagged, cells.axes, cells.levels, observed, expected, residuals),
        residuals=residuals,
        threshold=found.critical,
        alpha=alpha,
        noise=found.noise,
        poisson_flags=found.poisson_flags,
        spread=float(np.median(design.cells(found.fit.spread))),
        **vars(own),
        whole_table=whole_table,
        pvalue=pvalue,
        pvalue_method=how,
        depth=depth.share if depth else np.nan,
        replacement_depth=depth,
        tangent_depth=tangent_depth(observed, expected, design, search_rng),
        criterion=criterion,
        describes_table=not found.crowded,
        total=float(observed.sum()),
        n_rows=cells.n_rows,
        notes=(*cells.notes, *_left_out(cells, allowed, design.live)),
    )


def table_depth(
    counts: Any,
    expected: Any,
    model: Any = "independence",
    *,
    structural_zeros: Any = None,
    alpha: float = 0.05,
    random_state: Any = 0,
) -> tuple[Depth | None, Depth]:
    """The replacement depth and the tangent depth of any fit to a table.

    Parameters
    ----------
    counts, model, structural_zeros, random_state
        As for `fit_table`.
    expected : array
        The fitted counts. Cells in which they are 0 are left out.
    alpha : float
        The level of the test that the moved observations must make reject.

    Returns
    -------
    replacement : Depth or None
        None for amounts, and for a model without degrees of freedom.
    tangent : Depth
    """
    check_share("alpha", alpha)
    cells = cross_table(counts)
    observed, allowed = _observed(cells, model, structural_zeros)
    fit = np.asarray(expected, dtype=float)
    if fit.shape != observed.shape or not (np.isfinite(fit) & (fit >= 0)).all() or not fit.any():
        raise InputError(
            f"expected must hold fitted counts, in the table's shape {observed.shape}."
        )
    design = Design.of(labelled.margins_of(model, cells.axes), allowed & (fit > 0))
    moved = None
    if design.df > 0 and not (observed % 1).any():
        moved = replacement_depth(observed[design.live], fit[design.live], design.df, alpha)
    rng = np.random.default_rng(seed_from(random_state))
    return moved, tangent_depth(observed, fit, design, rng)


def _observed(cells: Cells, model: Any, structural_zeros: Any) -> tuple[Floats, Bools]:
    """The checked counts, with 0 in structural zeros, and the cells that are not such."""
    allowed = ~labelled.structural_mask(cells, structural_zeros)
    is_quasi = isinstance(model, str) and model == labelled.QUASI_INDEPENDENCE
    if is_quasi and (structural_zeros is None or isinstance(structural_zeros, str)):
        allowed &= ~labelled.diagonal(cells)
    cells.check(allowed)
    observed = cells.values if allowed.all() else np.where(allowed, cells.values, 0)
    if not observed.any():
        raise InputError("Every count is 0.")
    return observed, allowed


def _left_out(cells: Cells, allowed: Bools, live: Bools) -> list[str]:
    notes = []
    if structural := np.count_nonzero(~allowed):
        ignored = np.nansum(cells.values[~allowed])
        holding = f", which hold {ignored:,.10g} in all" if ignored else ""
        notes.append(f"Left out {structural:,} of the cells as structural zeros{holding}.")
    unexplained = allowed & ~live
    for axis, (name, labels) in enumerate(zip(cells.axes, cells.levels, strict=True)):
        others = tuple(k for k in range(live.ndim) if k != axis)
        is_used = live.any(axis=others, keepdims=True)
        unexplained &= is_used
        if empty := [repr(labels[at]) for at in np.flatnonzero(~is_used)]:
            notes.append(f"Left out {name} {listing(empty)} (empty).")
    if forced := [f"({cells.name(cell)})" for cell in np.argwhere(unexplained)[:2]]:
        notes.append(
            f"Left out {np.count_nonzero(unexplained):,} of the empty cells, such as "
            f"{listing(forced)}: the fitted margins force them to 0."
        )
    return notes
