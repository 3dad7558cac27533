"""``slicewise components``: principal components that each rest on a few columns."""

from typing import Annotated

import typer

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.outputs import Output, Saving


def components(
    source: Input,
    columns: Columns,
    output: Output,
    saving: Saving,
    components: Annotated[
        int | None,
        typer.Option(
            "--components",
            "-k",
            metavar="K",
            help="How many. By default those that stand out from noise, up to 8.",
        ),
    ] = None,
    bound: Annotated[
        float | None,
        typer.Option(
            metavar="T", help="Bound on a component's absolute loadings; √s allows about s columns."
        ),
    ] = None,
    robust: Annotated[
        bool, typer.Option("--robust", help="Find outlying rows, and fit without them.")
    ] = False,
    rule: Annotated[
        str, typer.Option(metavar="KIND", help="How --robust finds them: auto, distance or size.")
    ] = "auto",
    weights: Annotated[str | None, typer.Option(metavar="COL", help="Sampling weights.")] = None,
    standardize: Annotated[bool, typer.Option(help="Use correlations, not covariances.")] = True,
    max_iter: Annotated[int, typer.Option(help="The most steps for one component.")] = 5_000,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the samples of --robust.")] = 0,
) -> None:
    """Find the few groups of columns that move together, and with --robust the outlying rows."""
    from slicewise.sparse import SparseComponents

    model = SparseComponents(
        "auto" if components is None else components,
        "auto" if bound is None else bound,
        robust,
        rule=rule,
        standardize=standardize,
        weight_kind="sampling",
        max_iter=max_iter,
        random_state=seed,
    )
    model.fit(columns.of(source.open()), sample_weight=weights)
    saving.write(model)
    output.emit(model)
