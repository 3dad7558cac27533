"""The numbers of a sparse regression, and of sparse components, in a model file."""

from typing import Any

from slicewise.data.encoding import Encoding
from slicewise.storage.fields import Fields


def write_regression(model: Any) -> dict[str, Any]:
    return {"intercept": model.intercept_, "coef": model.coef_}


def read_regression(fields: Fields, encoding: Encoding) -> dict[str, Any]:
    return {
        "intercept_": fields.number("intercept"),
        "coef_": fields.array("coef", len(encoding.feature_names)),
    }


def write_components(model: Any) -> dict[str, Any]:
    return {"mean": model.mean_, "scale": model.scale_, "components": model.components_}


def read_components(fields: Fields, encoding: Encoding) -> dict[str, Any]:
    width = len(encoding.feature_names)
    scale, components = fields.array("scale", width), fields.array("components", None, width)
    fields.require((scale > 0).all(), "scale", "is not positive")
    return {
        "mean_": fields.array("mean", width),
        "scale_": scale,
        "components_": components,
        "n_components_": len(components),
    }
