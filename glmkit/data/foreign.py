"""Polars and Arrow columns as pandas arrays, with every integer exact and no order that the column did not declare."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.formula.values import from_dictionary


def pandas_array(vector: object) -> Any:
    """A Polars or Arrow column as a pandas array, which may share its memory, and anything else as it is."""
    library = type(vector).__module__.partition(".")[0]
    if library == "polars" and hasattr(vector, "dtype"):
        return _from_polars(vector)
    if library == "pyarrow" and hasattr(vector, "null_count"):
        return _from_arrow(vector)
    if isinstance(vector, list | tuple) and _would_be_rounded(vector):
        return np.fromiter(vector, object)
    return vector.to_pandas().array if hasattr(vector, "to_pandas") else vector


def _would_be_rounded(values: Sequence[object]) -> bool:
    """Whether these are integers beside a missing value, of which pandas would make doubles."""
    holds = pd.api.types.infer_dtype(values, skipna=True)
    return holds == "integer" and pd.api.types.infer_dtype(values, skipna=False) != "integer"


def _from_polars(column: Any) -> object:
    """Through numpy, since `to_pandas` needs pyarrow."""
    pl = sys.modules["polars"]
    dtype = column.dtype
    if dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, pd.Index(dtype.categories.to_list()), ordered=True)
    if dtype in (pl.String, pl.Categorical):
        text = column.cast(pl.String)
        # Where pandas keeps its text in Arrow's form, no label need become a Python object.
        return text.to_pandas().array if pd.StringDtype().storage == "pyarrow" else text.to_numpy()
    if dtype.is_integer() and "128" not in str(dtype):
        integers = column.fill_null(0).to_numpy()
        return pd.arrays.IntegerArray(integers, column.is_null().to_numpy()) if column.null_count() else integers
    if dtype == pl.Datetime and dtype.time_zone:
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    if dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean:
        return column.to_numpy()
    return np.fromiter(column.to_list(), object)


def _from_arrow(column: Any) -> object:
    pa = sys.modules["pyarrow"]
    if column.null_count and pa.types.is_integer(column.type):
        return pd.arrays.IntegerArray(np.asarray(column.fill_null(0)), np.asarray(column.is_null()))
    return from_dictionary(column) if pa.types.is_dictionary(column.type) else column.to_pandas().array
