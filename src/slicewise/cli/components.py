"""``slicewise components``: principal components that each rest on a few columns."""

from typing import Annotated

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.options import METHOD, Seed, Weighting, option
from slicewise.cli.outputs import Output, Saving


def components(
    source: Input,
    columns: Columns,
    output: Output,
    saving: Saving,
    weighting: Weighting,
    components: Annotated[
        int | None,
        option(
            "K",
            "How many. By default those that stand out from noise, up to 8.",
            METHOD,
            "--components",
            "-k",
        ),
    ] = None,
    bound: Annotated[
        float | None,
        option("T", "Bound on a component's absolute loadings; √s allows about s columns.", METHOD),
    ] = None,
    robust: Annotated[
        bool, option(None, "Find outlying rows, and fit without them.", METHOD, "--robust")
    ] = False,
    rule: Annotated[
        str, option("KIND", "How --robust finds them: auto, distance or size.", METHOD)
    ] = "auto",
    standardize: Annotated[bool, option(None, "Use correlations, not covariances.", METHOD)] = True,
    max_iter: Annotated[int, option("N", "The most steps for one component.", METHOD)] = 5_000,
    seed: Seed = 0,
) -> None:
    """Find the few groups of columns that move together, and with --robust the outlying rows."""
    from slicewise.sparse import SparseComponents

    model = SparseComponents(
        "auto" if components is None else components,
        "auto" if bound is None else bound,
        robust,
        rule=rule,
        standardize=standardize,
        weight_kind=weighting.weight_kind,
        max_iter=max_iter,
        random_state=seed,
    )
    model.fit(columns.of(source.open()), sample_weight=weighting.weights)
    saving.write(model)
    output.emit(model)
