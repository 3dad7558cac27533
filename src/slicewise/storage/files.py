"""Save and load model files: strict JSON, with a format version and a checksum."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import slicewise
from slicewise.data.encoding import Encoding
from slicewise.data.names import listing
from slicewise.data.writing import whole_file
from slicewise.errors import InputError
from slicewise.storage import reduction, sparse
from slicewise.storage.columns import read_columns, read_term, write_columns, write_term
from slicewise.storage.fields import DamageError, Fields
from slicewise.storage.saved import Formulas, SavedModel

FORMAT, VERSION = "slicewise model", 1


@dataclass(frozen=True)
class Kind:
    """How a class's numbers go into a file, and come back as its attributes and formulas."""

    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Fields, Encoding], dict[str, Any]]
    formulas: Callable[[dict[str, Any]], Formulas]


def _of_predictor(*methods: str) -> Callable[[dict[str, Any]], Formulas]:
    return lambda fitted: {name: getattr(fitted["predictor_"], name) for name in methods}


_REDUCER = Kind(reduction.write_reduction, reduction.read_reduction, _of_predictor("transform"))
KINDS = {
    **dict.fromkeys(
        ("SIR", "SAVE", "SIRII", "DirectionalRegression", "PHD", "SparseSIR", "PartialSIR"),
        _REDUCER,
    ),
    "IndexRegressor": Kind(
        reduction.write_reduction,
        reduction.read_index_regressor,
        _of_predictor("transform", "predict", "predict_interval"),
    ),
    "SparseRegression": Kind(
        sparse.write_regression, sparse.read_regression, sparse.regression_formulas
    ),
    "SparseComponents": Kind(
        sparse.write_components, sparse.read_components, sparse.components_formulas
    ),
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write what a fitted model needs for new rows to a JSON file, whole or not at all.

    Parameters
    ----------
    model : fitted estimator
        A reduction estimator, `IndexRegressor`, `SparseRegression` or `SparseComponents`.
    path : path
        The file, which `load` and ``slicewise predict`` open.
    """
    model = model.estimator if isinstance(model, SavedModel) else model
    kind = type(model).__name__
    if kind not in KINDS:
        raise InputError(
            f"A {kind} cannot be saved. Model files hold {listing(KINDS, len(KINDS))}."
        )
    if not hasattr(model, "encoding_"):
        raise InputError(f"This {kind} is not fitted yet, so there is nothing to save.")
    target = model.response_term_
    content = {
        "kind": kind,
        "target": target and {**write_term(target), "label": model.response_name_},
        "n_rows": model.n_rows_,
        **write_columns(model.encoding_),
        "numbers": KINDS[kind].write(model),
    }
    header = {"format": FORMAT, "version": VERSION, "written_by": slicewise.__version__}
    text = _json({**header, "checksum": _checksum(content), "model": content})
    with whole_file(path) as draft:
        draft.write_text(text + "\n", encoding="ascii")


def load(path: str | os.PathLike[str]) -> SavedModel:
    """Open a model file. It holds only data, so opening it runs no code.

    Parameters
    ----------
    path : path
        A file that `save` or ``--save`` wrote.

    Returns
    -------
    SavedModel
        It gives the same predictions and scores as the model that was saved.
    """
    fields = Fields(_document(path))
    try:
        if (version := fields.value("version", int)) > VERSION:
            raise InputError(
                f"{path} has format version {version}, but slicewise {slicewise.__version__} "
                f"reads only up to version {VERSION}. Upgrade slicewise."
            )
        fields.require(version >= 1, "version", "is below 1")
        content = fields.record("model")
        is_intact = fields.value("checksum", str) == _checksum(content.content)
        fields.require(is_intact, "checksum", "does not match, so the file was changed")
        return _restored(content)
    except DamageError as fault:
        raise InputError(f"{path} is damaged: {fault}. Save the model again.") from None


def _document(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            # The start tells a model file from a table of any size that was named by mistake.
            start = file.read(4096)
            document = json.loads(start + file.read()) if b"{" in start[:64] else None
    except OSError as error:
        raise InputError(f"Cannot open the model file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        document = None
    if isinstance(document, dict) and document.get("format") == FORMAT:
        return document
    if FORMAT.encode() in start:
        raise InputError(f"{path} is damaged: it is cut short or not JSON. Save the model again.")
    raise InputError(f"{path} is not a slicewise model file; --save and slicewise.save write them.")


def _restored(fields: Fields) -> SavedModel:
    kind = fields.value("kind", str)
    fields.require(kind in KINDS, "kind", "is unknown")
    encoding = read_columns(fields)
    attributes = {
        "encoding_": encoding,
        "feature_names_": encoding.feature_names,
        "response_term_": None,
        "n_rows_": fields.value("n_rows", int),
        **KINDS[kind].read(fields.record("numbers"), encoding),
    }
    if fields.has("target"):
        target = fields.record("target")
        attributes["response_term_"] = read_term(target)
        attributes["response_name_"] = target.value("label", str)
    formulas = KINDS[kind].formulas(attributes)
    fields.require(fields.has("target") or "predict" not in formulas, "target", "is null")
    return SavedModel(kind, attributes, formulas)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(_json(content, sort_keys=True, allow_nan=True).encode()).hexdigest()


def _json(content: dict[str, Any], *, sort_keys: bool = False, allow_nan: bool = False) -> str:
    return json.dumps(
        content,
        sort_keys=sort_keys,
        allow_nan=allow_nan,
        separators=(",", ":"),
        default=lambda numbers: numbers.tolist(),
    )
