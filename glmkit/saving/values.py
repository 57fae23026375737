"""The kinds of plain value that JSON lacks, each as parts that are simpler than itself."""

import datetime
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from types import UnionType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.arrays import Array

_DTYPES: dict[str, type] = {"float": float, "integer": np.int64, "bool": bool, "object": object}
_DTYPE_NAMES = {"f": "float", "i": "integer", "u": "integer", "b": "bool"}


class Kind(NamedTuple):
    """`split` gives the parts of a value of these `types`, which `join` takes as keyword arguments."""

    types: type | UnionType
    split: Callable[[Any], dict[str, object]]
    join: Callable[..., object]


def _split_array(array: Array) -> dict[str, object]:
    values = list(array.flat) if array.dtype.kind in "mM" else array.ravel().tolist()
    return {"dtype": _DTYPE_NAMES.get(array.dtype.kind, "object"), "shape": list(array.shape), "values": values}


def _join_array(dtype: str, shape: list[int], values: list[Hashable]) -> Array:
    return np.fromiter(values, _DTYPES[dtype]).reshape(shape)


def _split_index(index: pd.Index) -> dict[str, object]:
    return {"levels": [index.get_level_values(i).tolist() for i in range(index.nlevels)], "names": list(index.names)}


def _join_index(levels: list[list[Hashable]], names: list[Hashable]) -> pd.Index:
    return pd.MultiIndex.from_arrays(levels, names=names) if levels[1:] else pd.Index(levels[0], name=names[0])


def _split_frame(frame: pd.DataFrame) -> dict[str, object]:
    return {"values": [column.tolist() for _, column in frame.items()], "index": frame.index, "columns": frame.columns}


def _join_frame(values: list[list[Hashable]], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index).set_axis(columns, axis=1)


def _text(types: type | UnionType, parse: Callable[[str], object], write: Callable[[Any], str] = str) -> Kind:
    return Kind(types, lambda value: {"text": write(value)}, lambda text: parse(text))


def _collection(kind: type) -> Kind:
    def join(items: object) -> object:
        if not isinstance(items, list):
            raise TypeError("The items must be a list.")
        return kind(items)

    return Kind(kind, lambda items: {"items": list(items)}, join)


def _attributes(kind: type, *names: str) -> Kind:
    return Kind(
        kind,
        lambda value: {name: getattr(value, name) for name in names},
        lambda **parts: kind(*(parts[name] for name in names)),
    )


KINDS = {
    "float": _text(float, float),
    "decimal": _text(Decimal, Decimal),
    "bytes": _text(bytes, bytes.fromhex, bytes.hex),
    # A time zone is kept as its offset, which is all that comparing and printing need.
    "timestamp": _text(datetime.datetime | np.datetime64, pd.Timestamp, lambda time: pd.Timestamp(time).isoformat()),
    "date": _text(datetime.date, datetime.date.fromisoformat),
    "time": _text(datetime.time, datetime.time.fromisoformat),
    "duration": _text(datetime.timedelta | np.timedelta64, pd.Timedelta, lambda span: pd.Timedelta(span).isoformat()),
    "period": Kind(
        pd.Period,
        lambda period: {"ordinal": period.ordinal, "freq": period.freqstr},
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "interval": _attributes(pd.Interval, "left", "right", "closed"),
    "range": _attributes(range, "start", "stop", "step"),
    "slice": _attributes(slice, "start", "stop", "step"),
    "tuple": _collection(tuple),
    "set": _collection(set),
    "mapping": Kind(Mapping, lambda mapping: {"items": list(map(list, mapping.items()))}, lambda items: dict(items)),
    "array": Kind(np.ndarray, _split_array, _join_array),
    "index": Kind(pd.Index, _split_index, _join_index),
    "series": Kind(
        pd.Series,
        lambda series: {"values": series.tolist(), "index": series.index, "name": series.name},
        lambda values, index, name: pd.Series(values, index, name=name),
    ),
    "frame": Kind(pd.DataFrame, _split_frame, _join_frame),
}
"""The first kind that fits is taken, so a timestamp is never a mere date."""
