"""``slicewise select``: the few columns that predict a target."""

from typing import Annotated

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.options import METHOD, ROWS, Cluster, Seed, Weighting, option
from slicewise.cli.outputs import Output, Saving
from slicewise.errors import InputError


def select(
    source: Input,
    columns: Columns,
    output: Output,
    saving: Saving,
    weighting: Weighting,
    target: Annotated[str, option("COL", "The column to predict.")],
    penalty: Annotated[
        str,
        option(
            "λ",
            "A number; cv, the sparsest fit within one standard error of the best; or cv_min.",
            METHOD,
        ),
    ] = "cv",
    bound: Annotated[
        float | None,
        option("T", "Bound the standardised coefficients' absolute sum instead.", METHOD),
    ] = None,
    l1_ratio: Annotated[
        float, option("α", "1 is the lasso, 0 ridge, between the elastic net.", METHOD)
    ] = 1.0,
    standardize: Annotated[
        bool, option(None, "Penalise standardised coefficients.", METHOD)
    ] = True,
    max_iter: Annotated[int, option("N", "The most sweeps at one penalty.", METHOD)] = 100_000,
    cv: Annotated[int, option("N", "The number of folds of cross-validation.", METHOD)] = 10,
    seed: Seed = 0,
    cluster: Cluster = None,
    time: Annotated[str | None, option("COL", "Make folds of consecutive periods.", ROWS)] = None,
    folds: Annotated[
        str, option("KIND", "auto, random, blocks (consecutive) or forward (past only).", ROWS)
    ] = "auto",
) -> None:
    """Select the few columns that predict a target, by the lasso or the elastic net."""
    from slicewise.sparse import SparseRegression

    try:
        chosen = penalty if penalty in ("cv", "cv_min") else float(penalty)
    except ValueError:
        raise InputError(f"--penalty must be cv, cv_min or a number; got {penalty!r}.") from None
    model = SparseRegression(
        chosen,
        l1_ratio,
        bound,
        cv=cv,
        folds=folds,
        standardize=standardize,
        weight_kind=weighting.weight_kind,
        max_iter=max_iter,
        random_state=seed,
    )
    model.fit(columns.of(source.open()), target, weighting.weights, groups=cluster, time=time)
    saving.write(model)
    output.emit(model)
