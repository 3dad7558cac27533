"""The numbers of a sparse regression, and of sparse components, in a model file."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.encoding import Encoding
from slicewise.sparse.formulas import component_scores, linear_response
from slicewise.storage.fields import Fields
from slicewise.storage.saved import Formulas

if TYPE_CHECKING:  # They load SciPy, which other models need not wait for.
    from slicewise.sparse.outliers import OutlierMap
    from slicewise.sparse.robust import RowRule


def write_regression(model: Any) -> dict[str, Any]:
    return {"intercept": model.intercept_, "coef": model.coef_}


def read_regression(fields: Fields, encoding: Encoding) -> dict[str, Any]:
    return {
        "intercept_": fields.number("intercept"),
        "coef_": fields.array("coef", len(encoding.feature_names)),
    }


def regression_formulas(fitted: dict[str, Any]) -> Formulas:
    return {"predict": partial(linear_response, fitted["coef_"], fitted["intercept_"])}


def write_components(model: Any) -> dict[str, Any]:
    numbers = {"mean": model.mean_, "scale": model.scale_, "components": model.components_}
    return {**numbers, "outliers": _write_map(model.judge_)} if model.judge_ else numbers


def read_components(fields: Fields, encoding: Encoding) -> dict[str, Any]:
    from slicewise.sparse.outliers import rule_attributes

    width = len(encoding.feature_names)
    mean, components = fields.array("mean", width), fields.array("components", None, width)
    judge = _read_map(fields.record("outliers"), mean) if "outliers" in fields.content else None
    return {
        "mean_": mean,
        "scale_": _positive(fields, "scale", width),
        "components_": components,
        "n_components_": len(components),
        "judge_": judge,
        **rule_attributes(judge),
    }


def _write_map(judge: "OutlierMap") -> dict[str, Any]:
    rule = vars(judge.rule).copy()
    rule |= {"name": judge.rule.name, **vars(rule.pop("units"))}
    lines = {name: value for name, value in vars(judge).items() if name not in ("rule", "mean")}
    return {"rule": _without_infinities(rule), **_without_infinities(lines)}


def _read_map(fields: Fields, mean: Floats) -> "OutlierMap":
    from slicewise.sparse.outliers import OutlierMap

    basis = fields.array("basis", None, len(mean))
    return OutlierMap(
        _read_rule(fields.record("rule"), len(mean)),
        mean,
        fields.array("factors", len(mean)),
        basis,
        fields.array("precision", len(basis), len(basis)),
        _limit(fields, "score_cutoff"),
        _limit(fields, "orthogonal_cutoff"),
    )


def _read_rule(fields: Fields, width: int) -> "RowRule":
    from slicewise.sparse.robust import DistanceRule, SizeRule, Units

    name, reason = fields.value("name", str), fields.value("reason", str)
    units = Units(*(fields.array(key, width) for key in ("medians", "scales", "tied")))
    if name == SizeRule.name:
        return SizeRule(units, reason, _limit(fields, "limit"))
    fields.require(name == DistanceRule.name, "name", "is unknown")
    basis = fields.array("basis", None, width)
    return DistanceRule(
        units,
        reason,
        fields.array("centre", width),
        basis,
        fields.array("score_medians", len(basis)),
        _positive(fields, "score_scales", len(basis)),
        _limit(fields, "orthogonal_limit"),
    )


def _without_infinities(numbers: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity, so a limit that no row can pass is null."""
    return {
        key: None if isinstance(value, float) and np.isinf(value) else value
        for key, value in numbers.items()
    }


def _limit(fields: Fields, key: str) -> float:
    return float(_positive(fields, key)) if fields.has(key) else np.inf


def _positive(fields: Fields, key: str, *shape: int) -> Floats:
    values = fields.array(key, *shape)
    fields.require((values > 0).all(), key, "is not positive")
    return values


def components_formulas(fitted: dict[str, Any]) -> Formulas:
    numbers = fitted["mean_"], fitted["scale_"], fitted["components_"]
    formulas = {"transform": partial(component_scores, *numbers)}
    return {**formulas, "excess": judge.rule.excess} if (judge := fitted["judge_"]) else formulas
