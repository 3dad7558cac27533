"""``slicewise select``: the few columns that predict a target."""

from typing import Annotated

import typer

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.outputs import Output, Saving
from slicewise.errors import InputError

_FOLDS = "Cross-validation"


def _fold_option(metavar: str, purpose: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=purpose, rich_help_panel=_FOLDS)


def select(
    source: Input,
    columns: Columns,
    output: Output,
    saving: Saving,
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    penalty: Annotated[
        str,
        typer.Option(
            metavar="λ",
            help="A number; cv, the sparsest fit within one standard error of the best; or cv_min.",
        ),
    ] = "cv",
    bound: Annotated[
        float | None,
        typer.Option(
            metavar="T", help="Bound the standardised coefficients' absolute sum instead."
        ),
    ] = None,
    l1_ratio: Annotated[
        float, typer.Option(metavar="α", help="1 is the lasso, 0 ridge, between the elastic net.")
    ] = 1.0,
    weights: Annotated[str | None, typer.Option(metavar="COL", help="Weigh the rows.")] = None,
    standardize: Annotated[bool, typer.Option(help="Penalise standardised coefficients.")] = True,
    max_iter: Annotated[int, typer.Option(help="The most sweeps at one penalty.")] = 100_000,
    cv: Annotated[int, _fold_option("N", "The number of folds.")] = 10,
    folds: Annotated[
        str, _fold_option("KIND", "auto, random, blocks (consecutive) or forward (past only).")
    ] = "auto",
    groups: Annotated[str | None, _fold_option("COL", "Keep each group in one fold.")] = None,
    time: Annotated[str | None, _fold_option("COL", "Make folds of consecutive periods.")] = None,
    seed: Annotated[int, _fold_option("N", "Seeds random folds.")] = 0,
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
        max_iter=max_iter,
        random_state=seed,
    )
    model.fit(columns.of(source.open()), target, weights, groups=groups, time=time)
    saving.write(model)
    output.emit(model)
