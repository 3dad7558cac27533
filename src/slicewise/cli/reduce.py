"""``slicewise reduce``: the few combinations of columns that drive a target."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.options import METHOD, ROWS, Cluster, Seed, Weighting, option, output_file
from slicewise.cli.outputs import Output, Saving
from slicewise.errors import InputError

if TYPE_CHECKING:
    from slicewise.reduce.problem import Problem
    from slicewise.reduce.reducer import IndexModel

_TESTS = "Tests of predictors"


@dataclass(frozen=True)
class Method:
    method: Annotated[str, option("NAME", "auto, sir, save, sir2, dr, phd or sparse.", METHOD)] = (
        "auto"
    )
    components: Annotated[
        str,
        option("K", "How many directions, or a share of Ψ: 0.9.", METHOD, "--components", "-k"),
    ] = "auto"
    slices: Annotated[int | None, option("N", "Slices of the target.", METHOD)] = None
    slice_size: Annotated[int | None, option("N", "Rows per slice, for sir.", METHOD)] = None
    refine: Annotated[
        bool, option(None, "Refine a named method's directions.", METHOD, "--refine")
    ] = False
    normal_scores: Annotated[
        bool, option(None, "Make skewed predictors normal.", METHOD, "--normal-scores")
    ] = False
    max_rows: Annotated[
        int | None, option("N", "Fit the link to about N rows; by default 200,000.", METHOD)
    ] = None
    seed: Seed = 0

    @property
    def name(self) -> str:
        return self.method.lower()

    def model(self, problem: "Problem") -> "IndexModel":
        """A link over the method's directions or, for a target of categories, those alone."""
        from slicewise.reduce import IndexRegressor
        from slicewise.reduce.methods import is_wide, reducer_named

        name, numeric = self.name, problem.data.classes is None
        if name == "auto" and not numeric:
            name = "sparse" if is_wide(problem) else "sir"
        if name == "auto":
            self._refuse_unknown(name, ())
            if self._count() not in ("auto", 1, 2, 3):
                raise InputError("--components must be 1, 2 or 3, unless --method names a method.")
            return IndexRegressor(n_components=self._count(), **self._link_options())
        reducer = self._configured(reducer_named(name), name)
        return IndexRegressor(reducer, **self._link_options()) if numeric else reducer

    def partial_sir(self) -> "IndexModel":
        from slicewise.reduce import PartialSIR

        if self.name not in ("auto", "sir") or self.refine:
            raise InputError("--within runs partial SIR, and takes no other --method or --refine.")
        return self._configured(PartialSIR(), "partial SIR")

    def _configured(self, reducer: Any, name: str) -> Any:
        known = reducer.get_params()
        self._refuse_unknown(name, known)
        given = {"n_slices": self.slices, "slice_size": self.slice_size, "random_state": self.seed}
        options = {key: value for key, value in given.items() if value is not None and key in known}
        return reducer.set_params(n_components=self._count(), **options)

    def _refuse_unknown(self, name: str, known: Any) -> None:
        for field, key in (("slices", "n_slices"), ("slice_size", "slice_size")):
            if getattr(self, field) is not None and key not in known:
                flag = field.replace("_", "-")
                raise InputError(f"--{flag} is not an option of {name}. Use it with --method sir.")

    def _count(self) -> Any:
        if self.components == "auto":
            return "auto"
        try:
            return (int if self.components.isdigit() else float)(self.components)
        except ValueError:
            raise InputError(f"--components must be a number; got {self.components!r}.") from None

    def _link_options(self) -> dict[str, Any]:
        return {"refine": self.refine, "max_rows": self.max_rows, "random_state": self.seed}


def reduce(
    source: Input,
    columns: Columns,
    output: Output,
    saving: Saving,
    method: Method,
    weighting: Weighting,
    target: Annotated[str, option("COL", "The column to explain.")],
    scores: Annotated[
        Path | None, output_file("Write each row's indices, fitted value and residual as CSV.")
    ] = None,
    cluster: Cluster = None,
    absorb: Annotated[
        list[str] | None, option("COLS", "Remove these columns' fixed effects.", ROWS)
    ] = None,
    within: Annotated[
        str | None, option("COL", "Let each level have its own link: partial SIR.", ROWS)
    ] = None,
    test: Annotated[
        list[str] | None, option("COLS", "Test whether these columns matter. Repeatable.", _TESTS)
    ] = None,
    test_each: Annotated[bool, option(None, "Test every column.", _TESTS, "--test-each")] = False,
) -> None:
    """Find the few combinations of columns that drive a target, and the shape of the link."""
    from slicewise.data.names import find_columns
    from slicewise.data.prepare import prepare
    from slicewise.reduce.family.partial_sir import WITHIN
    from slicewise.reduce.family.predictor_tests import examine_predictors
    from slicewise.reduce.problem import label_roles, pose
    from slicewise.summaries.moments import check_dense_width

    testing = bool(test or test_each)
    if testing and (scores or saving.save or within):
        raise InputError("--test fits no model, so it takes no --scores, --save or --within.")
    table = columns.of(source.open())
    roles = label_roles(cluster, find_columns(absorb or (), table.kinds)) | {WITHIN: within}
    check = None if method.name in ("auto", "sparse") else check_dense_width
    data = prepare(table, target, weighting.weights, labels=roles, check_width=check)
    data = data if within or testing else data.with_indicator()
    problem = pose(data, weight_kind=weighting.weight_kind, normal_scores=method.normal_scores)
    if testing:
        hypotheses = None if test_each else test
        output.emit(
            examine_predictors(problem, hypotheses, method.name, method.slices, method.seed)
        )
        return
    model = (method.partial_sir() if within else method.model(problem)).fit_problem(problem)
    if scores:
        from slicewise.reduce.scores import score_table
        from slicewise.report.exports import write_csv

        write_csv(score_table(model, data), scores)
    saving.write(model)
    output.emit(model)
