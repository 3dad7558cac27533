"""``slicewise reduce``: the few combinations of columns that drive a target."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.outputs import Output, Saving, output_file
from slicewise.errors import InputError

if TYPE_CHECKING:
    from slicewise.reduce.problem import Problem
    from slicewise.reduce.reducer import IndexModel

_METHOD, _ROWS, _TESTS = "Method", "Weights and panels", "Tests of predictors"


def _option(panel: str, metavar: str | None, purpose: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=purpose, rich_help_panel=panel)


@dataclass(frozen=True)
class Method:
    method: Annotated[
        str, _option(_METHOD, "NAME", "auto, sir, save, sir2, dr, phd or sparse.")
    ] = "auto"
    components: Annotated[
        str, _option(_METHOD, "K", "The number of directions, or a share of Ψ such as 0.9.")
    ] = "auto"
    slices: Annotated[int | None, _option(_METHOD, "N", "Slices of the target.")] = None
    slice_size: Annotated[int | None, _option(_METHOD, "N", "Rows per slice, for sir.")] = None
    refine: Annotated[
        bool, _option(_METHOD, None, "Refine a named method's directions.", "--refine")
    ] = False
    normal_scores: Annotated[
        bool, _option(_METHOD, None, "Make skewed predictors normal.", "--normal-scores")
    ] = False
    max_rows: Annotated[
        int | None, _option(_METHOD, "N", "Fit the link to about N rows; by default 200,000.")
    ] = None
    seed: Annotated[int, _option(_METHOD, "N", "Seeds the sample and the held-out folds.")] = 0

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
        for option, key in (("slices", "n_slices"), ("slice_size", "slice_size")):
            if getattr(self, option) is not None and key not in known:
                flag = option.replace("_", "-")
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
    target: Annotated[str, typer.Option(metavar="COL", help="The column to explain.")],
    scores: Annotated[
        Path | None, output_file("Write each row's indices, fitted value and residual as CSV.")
    ] = None,
    weights: Annotated[str | None, _option(_ROWS, "COL", "Sampling weights.")] = None,
    cluster: Annotated[
        str | None, _option(_ROWS, "COL", "Rows that share this value are dependent.")
    ] = None,
    absorb: Annotated[
        list[str] | None, _option(_ROWS, "COLS", "Remove these columns' fixed effects.")
    ] = None,
    within: Annotated[
        str | None, _option(_ROWS, "COL", "Let each level have its own link: partial SIR.")
    ] = None,
    test: Annotated[
        list[str] | None, _option(_TESTS, "COLS", "Test whether these columns matter. Repeatable.")
    ] = None,
    test_each: Annotated[bool, _option(_TESTS, None, "Test every column.", "--test-each")] = False,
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
    data = prepare(table, target, weights, labels=roles, check_width=check)
    problem = pose(data, weight_kind="sampling", normal_scores=method.normal_scores)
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
