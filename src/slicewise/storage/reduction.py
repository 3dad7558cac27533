"""The numbers of a reduction, and of its link, in a model file."""

from typing import Any

from slicewise.data.encoding import Encoding
from slicewise.reduce.link import Bumps, Link
from slicewise.reduce.normal_scores import ScoreCurve
from slicewise.reduce.predictor import Predictor, Response
from slicewise.storage.fields import Fields


def write_reduction(model: Any) -> dict[str, Any]:
    predictor: Predictor = model.predictor_
    return {
        "mean": predictor.mean,
        "components": predictor.components,
        "normal_scores": [
            {"feature": curve.column, "values": curve.values, "scores": curve.scores}
            for curve in predictor.curves
        ],
        "effects": predictor.effects,
        "response": predictor.response and _write_response(predictor.response),
    }


def read_reduction(fields: Fields, encoding: Encoding) -> dict[str, Any]:
    groupings = [len(term.levels or ()) for term in encoding.terms if term.coded]
    width = len(encoding.feature_names) - len(groupings)
    components = fields.array("components", None, width)
    count, effects = len(components), fields.items("effects")
    predictor = Predictor(
        mean=fields.array("mean", width),
        components=components,
        curves=tuple(_read_curve(curve, width) for curve in fields.records("normal_scores")),
        effects=tuple(effects.array(str(j), size, count + 1) for j, size in enumerate(groupings)),
        response=_read_response(fields.record("response"), count)
        if fields.has("response")
        else None,
    )
    return {
        "normal_scores": bool(predictor.curves),  # Such a model refuses sparse matrices.
        "predictor_": predictor,
        "mean_": predictor.mean,
        "components_": components,
        "n_components_": count,
        "feature_names_": encoding.feature_names[:width],
    }


def read_index_regressor(fields: Fields, encoding: Encoding) -> dict[str, Any]:
    fields.require(fields.has("response"), "response", "is null")
    return read_reduction(fields, encoding)


def _read_curve(fields: Fields, width: int) -> ScoreCurve:
    feature, values = fields.value("feature", int), fields.array("values", None)
    fields.require(0 <= feature < width, "feature", "is out of range")
    fields.require(len(values), "values", "is empty")
    return ScoreCurve(feature, values, fields.array("scores", len(values)))


def _write_response(response: Response) -> dict[str, Any]:
    intervals = response.spread and {
        "spread": _write_link(response.spread),
        "bounds": response.spread_bounds,
        "errors": response.errors,
    }
    return {"link": _write_link(response.link), "bounds": response.bounds, "intervals": intervals}


def _read_response(fields: Fields, count: int) -> Response:
    link = _read_link(fields.record("link"), None)
    fields.require(len(link.slopes) <= count, "link", "has more indices than the model")
    bounds = _read_bounds(fields) if fields.has("bounds") else None
    if not fields.has("intervals"):
        return Response(link, bounds)
    intervals = fields.record("intervals")
    spread = _read_link(intervals.record("spread"), count)
    return Response(link, bounds, spread, _read_bounds(intervals), intervals.array("errors", None))


def _read_bounds(fields: Fields) -> tuple[float, float]:
    lower, upper = fields.array("bounds", 2).tolist()
    return lower, upper


def _write_link(link: Link) -> dict[str, Any]:
    return {
        "intercept": link.intercept,
        "slopes": link.slopes,
        "location": link.bumps.location,
        "scale": link.bumps.scale,
        "centres": link.bumps.centres,
        "width": link.bumps.width,
        "heights": link.heights,
    }


def _read_link(fields: Fields, count: int | None) -> Link:
    slopes, heights = fields.array("slopes", count), fields.array("heights", None)
    bumps = Bumps(
        location=fields.array("location", len(slopes)),
        scale=fields.array("scale", len(slopes)),
        centres=fields.array("centres", len(heights), len(slopes)),
        width=fields.number("width"),
    )
    return Link(bumps, fields.number("intercept"), slopes, heights)
