"""Arrow's columns as a table's columns."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
from pyarrow import types

from slicewise.data.columns import Column, Kind, as_column


def kind_of_type(dtype: pa.DataType) -> Kind | None:
    """The kind of column that an Arrow type becomes; None for the type that holds no values."""
    if types.is_null(dtype):
        return None
    if types.is_timestamp(dtype) or types.is_date(dtype):
        return "date"
    if isinstance(dtype, pa.ExtensionType) and dtype.extension_name == "pandas.period":
        return "date"
    numeric = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal)
    return "number" if types.is_duration(dtype) or any(test(dtype) for test in numeric) else "text"


def columns_of(arrays: Mapping[str, pa.ChunkedArray]) -> Mapping[str, Column]:
    """Each array as a column; numbers without gaps are not copied."""
    return {name: _column(values) for name, values in arrays.items()}


def is_plain_text(dtype: pa.DataType) -> bool:
    return types.is_string(dtype) or types.is_large_string(dtype)


def _column(values: pa.ChunkedArray) -> Column:
    dtype = values.type
    if types.is_floating(dtype) or types.is_integer(dtype):
        return values.to_numpy()
    is_coded = types.is_dictionary(dtype)
    if not is_plain_text(dtype.value_type if is_coded else dtype):
        return as_column(values.to_pandas(date_as_object=False))
    # Unlike `as_column`, this leaves the categories unsorted, which identifiers make costly.
    coded = values.combine_chunks().dictionary_encode()
    levels = pd.CategoricalDtype(pd.Index(coded.dictionary.to_pandas()), is_coded and dtype.ordered)
    codes = coded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(codes, dtype=levels, validate=False)
