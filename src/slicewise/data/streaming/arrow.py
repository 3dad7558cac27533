"""Arrow's columns as a table's columns."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
from pyarrow import types

from slicewise.data.inputs import as_column
from slicewise.data.table import Column, Kind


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


def _column(values: pa.ChunkedArray) -> Column:
    if types.is_floating(values.type) or types.is_integer(values.type):
        return values.to_numpy()
    if types.is_string(values.type) or types.is_large_string(values.type):
        # Unlike `as_column`, this leaves the categories unsorted, which identifiers make costly.
        coded = values.combine_chunks().dictionary_encode()
        codes, levels = coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pandas()
        return pd.Categorical.from_codes(codes, pd.Index(levels), validate=False)
    return as_column(values.to_pandas(date_as_object=False))
