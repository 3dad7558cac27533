"""A result as one strict JSON object."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from slicewise.findings import CONTROLS


def to_json(result: Any) -> str:
    """The public attributes of a fitted model or a result, without their trailing underscores.

    Attributes named in the class's ``not_exported`` (rows kept for plots, say) are left out.
    """
    text = json.dumps(_plain(result), allow_nan=False, ensure_ascii=False)
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _attributes(result: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(result):
        names = [field.name for field in dataclasses.fields(result)]
    else:
        names = [name for name in vars(result) if name.endswith("_")]
    hidden = {"encoding_", "response_term_", "call_", *getattr(result, "not_exported", ())}
    public = [name for name in names if not name.startswith("_") and name not in hidden]
    return {name.rstrip("_"): getattr(result, name) for name in public}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        labelled = value if isinstance(value.index, pd.RangeIndex) else value.reset_index()
        return _plain(labelled.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.ma.masked_invalid(value).tolist()  # Masked numbers become None.
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if dataclasses.is_dataclass(value) or hasattr(value, "fit"):
        return _plain(_attributes(value))
    return None if value is pd.NA or value is pd.NaT else str(value)
