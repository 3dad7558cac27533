"""The methods that search among elemental fits: Shane and Simonoff's, and the deepest fit."""

from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.errors import InputError, LimitError, check_count
from slicewise.tables.depth import deepest_fit
from slicewise.tables.design import Design
from slicewise.tables.polish import median_polish
from slicewise.tables.trimmed import Loss, default_kept, elemental_fits, trimmed_fit

SHANE_SIMONOFF = ("lmcs", "ltcs", "lmwsr", "ltwsr")
MOST_CELLS_FOR_DEEPEST, MOST_CELLS_FOR_TRIMMED = 2_500, 100_000


def searched_fit(
    method: str,
    counts: Floats,
    unit: float,
    known_fits: list[Floats],
    design: Design,
    keep: int | None,
    rank_weights: Any,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """The fitted counts and their criterion. The search also starts from the `known_fits`."""
    most = MOST_CELLS_FOR_DEEPEST if method == "depth" else MOST_CELLS_FOR_TRIMMED
    if design.n_cells > most:
        raise LimitError(
            f"method={method!r} takes at most {most:,} cells, and the table has "
            f"{design.n_cells:,}. Use method='robust'."
        )
    floored = np.maximum(counts, unit / 2)
    starts = [
        *(np.log(fit[design.live]) for fit in known_fits if fit[design.live].all()),
        median_polish(np.log(floored), design)[design.live],
        *elemental_fits(floored[design.live], design, rng),
    ]
    if method == "depth":
        logs, criterion = deepest_fit(counts, np.array(starts), design, rng), np.nan
    else:
        loss = Loss(counts[design.live], floored[design.live], method.endswith("cs"))
        weights = _rank_weights(method, keep, rank_weights, design)
        logs, criterion = trimmed_fit(loss, weights, np.array(starts), design)
    expected = np.zeros(counts.shape)
    expected[design.live] = np.exp(logs)
    return expected, criterion


def _rank_weights(method: str, keep: int | None, given: Any, design: Design) -> Floats:
    cells = design.n_cells
    if given is not None:
        if keep is not None:
            raise InputError("Give keep or rank_weights, not both.")
        weights = np.asarray(given, dtype=float)
        if weights.shape != (cells,) or not ((weights >= 0) & np.isfinite(weights)).all():
            raise InputError(
                f"rank_weights must be {cells:,} numbers, none negative: one for each fitted cell."
            )
        if not weights[design.rank :].any():
            raise InputError(f"rank_weights needs a positive weight past rank {design.rank:,}.")
        return weights
    if keep is not None:
        check_count("keep", keep, least=min(design.rank + 1, cells))
        if keep > cells:
            raise InputError(f"keep is {keep:,}, but only {cells:,} cells are fitted.")
    ranks, last = np.arange(1, cells + 1), keep or default_kept(design)
    return (ranks == last if method.startswith("lm") else ranks <= last).astype(float)
