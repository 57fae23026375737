"""Columns of any dtype as one of two things: a numpy array of numbers or truths, or a Series of text or time."""

import datetime
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, union
from glmkit.errors import DataError
from glmkit.formula.disguises import refuse_disguised, refuse_value_labels

EXACT_INTEGERS = 2**53
"""A double holds every whole number below this, and only some above it."""

_CHUNK = 4096
_TIMES = (datetime.date, np.datetime64, pd.Period, datetime.timedelta, np.timedelta64)
_OBJECT_DTYPES = {"boolean": "boolean", "floating": "float64", "mixed-integer-float": "float64", "empty": "float64"}


class Value(NamedTuple):
    """What an expression gives, and the rows where it gives nothing (None if there are none)."""

    data: Any
    missing: Mask | None = None
    finite: bool = False  # known to hold no infinity


def typed(data: Any) -> Value:
    """A Series, an array or any other result, with its missing rows marked."""
    if isinstance(data, pd.DataFrame | pd.Index):
        data = data.to_numpy()
    if isinstance(data, pd.Series):
        if not isinstance(dtype := data.dtype, np.dtype) or dtype.kind not in "fiub":
            return _typed_series(data)
        data = data.to_numpy()
    elif not isinstance(data, np.ndarray | list | pd.api.extensions.ExtensionArray):
        return Value(data)
    if not isinstance(data, np.ndarray) or data.dtype.kind not in "fiub":
        return typed(pd.Series(data) if np.ndim(data) == 1 else np.asarray(data, float))
    if all_finite(data):
        return Value(data, None, finite=True)
    return Value(data, marked(np.isnan(data)), not np.isinf(data).any())


def typed_together(columns: list[Array]) -> list[Value]:
    """Columns of floats that lie interleaved in memory. Read one by one, each would pull all of them through cache."""
    finite = np.empty((len(columns), len(columns[0])), bool)
    for start in range(0, finite.shape[1], _CHUNK):
        for column, marks in zip(columns, finite, strict=True):
            np.isfinite(column[start : start + _CHUNK], out=marks[start : start + _CHUNK])
    values = []
    for column, marks in zip(columns, finite, strict=True):
        missing = np.logical_not(marks, out=marks)
        overflows = np.isinf(column[missing.nonzero()]).any()
        values.append(typed(column) if overflows else Value(column, marked(missing), finite=True))
    return values


def _typed_series(series: pd.Series) -> Value:
    series = inferred(series)
    kind = series.dtype.kind
    if kind == "c":
        raise DataError(f"{series.name or 'It'} holds complex numbers. Take np.real or np.abs of it as a column.")
    if kind == "f":
        single = getattr(series.dtype, "itemsize", 8) == 4
        return typed(series.to_numpy(np.float32 if single else float, na_value=np.nan))
    missing = marked(np.asarray(series.array.isna()))
    if kind in "iub":
        zero = {"i": np.int64(0), "u": np.uint64(0), "b": np.False_}[kind]
        return Value(series.to_numpy(zero.dtype, na_value=zero.item()), missing)
    return Value(series, missing)


def inferred(series: pd.Series) -> pd.Series:
    """A column of objects, of decimals or of an Arrow dictionary, in the dtype that its values need."""
    if isinstance(series.dtype, pd.ArrowDtype) and hasattr(series.dtype.pyarrow_dtype, "index_type"):
        arrow: Any = series.array
        return pd.Series(from_dictionary(arrow.__arrow_array__()), series.index, name=series.name)
    if series.dtype != object:
        decimals = series.dtype.kind == "O" and pd.api.types.is_numeric_dtype(series.dtype)
        return _decimals(series) if decimals else series
    holds = pd.api.types.infer_dtype(series, skipna=True)
    if holds in ("mixed", "mixed-integer"):
        # A spreadsheet leaves blank text, or NaT, among numbers and dates.
        present = series.notna() & ~series.map(is_blank).astype(bool)
        if (others := pd.api.types.infer_dtype(series[present])) not in ("mixed", "mixed-integer", "string"):
            series, holds = series.where(present, np.nan), others
    if holds == "integer":
        return _integers(series)
    if holds == "decimal":
        return _decimals(series.where(series.notna(), np.nan))
    if holds in _OBJECT_DTYPES:
        return series.where(series.notna(), np.nan).astype(pd.api.types.pandas_dtype(_OBJECT_DTYPES[holds]))
    if holds in ("date", "datetime", "datetime64"):
        return _dates(series)
    return series.infer_objects() if holds in ("timedelta", "period") else series


def from_dictionary(column: Any) -> pd.Categorical:
    """An Arrow dictionary as a categorical. Its own order is that of the rows, so it is sorted unless ordered."""
    labels: pd.Categorical = column.to_pandas().array
    return labels if column.type.ordered else labels.reorder_categories(labels.categories.sort_values())


def _dates(series: pd.Series) -> pd.Series:
    """Date objects as one column, which is in UTC if they have several time zones or offsets."""
    zones = {str(getattr(date, "tzinfo", None)) for date in series.dropna()}
    if "None" in zones and len(zones) > 1:
        raise DataError(
            f"{series.name or 'It'} holds some dates with a time zone and some without. "
            "If the latter are in UTC, convert it with pd.to_datetime(values, utc=True)."
        )
    return pd.to_datetime(series, utc=len(zones) > 1)


def _integers(series: pd.Series) -> pd.Series:
    """Whole numbers of any class as nullable integers or, if 64 bits cannot hold them, as doubles."""
    missing = series.isna().to_numpy()
    values = np.where(missing, 0, series.to_numpy(object))
    least, most = values.min(initial=0), values.max(initial=0)
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max:
            return pd.Series(pd.arrays.IntegerArray(values.astype(dtype), missing), series.index, name=series.name)
    return pd.Series(np.where(missing, np.nan, values.astype(float)), series.index, name=series.name)


def _decimals(series: pd.Series) -> pd.Series:
    """Decimals as doubles, unless they are long ids, which databases often store so."""
    doubles = pd.Series(series.to_numpy(float, na_value=np.nan), series.index, name=series.name)
    long = EXACT_INTEGERS <= doubles.abs().max() < 2.0**64
    return _integers(series) if long and all(value == int(value) for value in series.dropna()) else doubles


def is_blank(label: object) -> bool:
    """Whether this is text with nothing but spaces in it."""
    return isinstance(label, str) and not label.strip()


def all_finite(data: Array) -> bool:
    """A quick test, which can say no where the values are very large."""
    if data.dtype.kind != "f":
        return True
    # Neither allocates anything. The first is quicker to call, but on a long column would start BLAS's threads.
    return math.isfinite(np.vdot(data, data) if data.size < _CHUNK else np.einsum(data, range(data.ndim), ()))


def marked(mask: Mask) -> Mask | None:
    """The rows with any mark, or None if there are none."""
    if not mask.any():
        return None
    return mask if mask.ndim == 1 else np.asarray(mask.reshape(len(mask), -1).any(axis=1))


def is_number(data: object) -> bool:
    """Whether this is a number or a truth, or an array of them."""
    if isinstance(data, np.ndarray | np.generic):
        return data.dtype.kind in "fiub"
    return isinstance(data, int | float)


def is_time(data: object) -> bool:
    """Whether this is a date, period or duration, or a Series of them."""
    if isinstance(data, pd.Series):
        return data.dtype.kind in "mM" or isinstance(data.dtype, pd.PeriodDtype)
    return isinstance(data, _TIMES)


def is_category(data: object) -> bool:
    """Whether this is a pandas categorical."""
    return isinstance(data, pd.Series) and isinstance(data.dtype, pd.CategoricalDtype)


def plain_times(data: Any) -> Any:
    """A categorical of dates as the dates, and anything else as it is."""
    if is_category(data) and is_time(pd.Series(data.cat.categories)):
        return data.astype(data.cat.categories.dtype)
    return data


def as_days(data: object) -> Any:
    """Dates as days since 1970, and durations as days."""
    if not isinstance(data, pd.Series):
        return as_days(inferred(pd.Series([data])))[0]
    if isinstance(data.dtype, pd.PeriodDtype):
        data = data.dt.to_timestamp()
    times = pd.to_timedelta(pd.Index(data)) if data.dtype.kind == "m" else pd.DatetimeIndex(data)
    if isinstance(times, pd.DatetimeIndex):
        return as_days(pd.Series(times - pd.Timestamp(0, unit="s", tz=times.tz and "UTC")))
    return np.asarray(times / pd.Timedelta(days=1), float)


def as_numbers(value: Value, name: str) -> Any:
    """The data as numbers, in which a date counts in days. Missing rows hold anything."""
    data = value.data
    if is_number(data):
        return data
    if is_time(data := plain_times(data)):
        return as_days(data)
    if is_category(data) and data.cat.categories.dtype.kind in "fiub":
        return data.to_numpy(float, na_value=np.nan)
    if not isinstance(data, pd.Series):
        raise DataError(f"{name} must be a number, not {data!r}.")
    if is_category(data):
        refuse_value_labels(data.cat.categories.tolist(), name)
    try:
        labels = data.dropna().unique().tolist()
    except (TypeError, NotImplementedError) as error:
        raise DataError(f"{name} must hold one number in each row, but holds lists or other collections.") from error
    refuse_disguised(labels, name, data.name)
    raise DataError(
        f"{name} must hold numbers, but holds text{f' such as {labels[0]!r}' if labels else ''}. "
        "Replace each label by a number with .map(), or compare it with a label."
    )


def holds_long_integers(data: Array) -> bool:
    """Whether these are integers that doubles would round."""
    if data.dtype.kind not in "iu" or data.dtype.itemsize < 8:
        return False
    return bool(data.max(initial=0) >= EXACT_INTEGERS or int(data.min(initial=0)) <= -EXACT_INTEGERS)


def as_series(value: Value, index: pd.Index) -> Any:
    """The data as a function written for pandas expects it: wide dtypes, and NaN where it is missing."""
    data = value.data
    if isinstance(data, pd.Series) and len(data) == len(index):
        return data if data.index is index else data.set_axis(index)
    if not isinstance(data, np.ndarray) or data.shape != (len(index),):
        return data
    if holds_long_integers(data):
        return pd.Series(data if value.missing is None else pd.arrays.IntegerArray(data, value.missing), index)
    if value.missing is not None and data.dtype.kind != "b":
        data = np.where(value.missing, np.nan, data)
    widest = bool if data.dtype.kind == "b" else np.int64 if np.can_cast(data.dtype, np.int64) else float
    return pd.Series(data, index, widest)


def take(value: Value, positions: Array) -> Value:
    """The value at other rows. Position -1 gives a missing row."""
    data = value.data.iloc[positions] if isinstance(value.data, pd.Series) else value.data[positions]
    return Value(data, union(marked(positions < 0), None if value.missing is None else value.missing[positions]))
