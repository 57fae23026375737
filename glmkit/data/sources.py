"""The user's data, of which only the columns that a model uses are ever touched."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, cast

import numpy as np
import pandas as pd

from glmkit.arrays import Mask
from glmkit.data.foreign import pandas_array
from glmkit.data.parts import InMemory, Parts
from glmkit.data.tables import Table, TimeSpec, fingerprints_of
from glmkit.errors import DataError, did_you_mean, where
from glmkit.formula.values import is_blank

_NAMES_IN_QUERY = re.compile(r"`([^`]*)`|(?<![@\w.])(\w+)")
_NO_HEADER = re.compile(r"Unnamed: \d+|_duplicated_\d+|\s*")  # as pandas and Polars name such a column


class Source:
    """A pandas frame, with any vectors given beside it. Named levels of the index count as columns."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.adopted: dict[str, object] = {}
        # Taking a column from a frame is a large part of the time of a small fit, so none is taken twice.
        self._taken: dict[str, pd.Series] = {}

    @cached_property
    def _keys(self) -> dict[str, Hashable]:
        return keys_by_name(self._column_keys())

    def _column_keys(self) -> list[Hashable]:
        return list(self.data.columns.tolist())

    def _index_names(self) -> list[Hashable]:
        return [*self.data.index.names, "index"]

    def names(self, besides: Collection[str] = ()) -> list[str]:
        """One name for each column, other than the columns with these names."""
        taken = [self._keys[name] for name in besides if name in self._keys]
        return list({key: name for name, key in self._keys.items() if key not in taken}.values())

    def empty_columns(self, names: Sequence[str]) -> list[str]:
        """Those of the columns that a spreadsheet added: they hold nothing, and come last or have no header."""
        if not names:
            return []
        trailing = set(takewhile(self._is_empty, reversed(names)))
        return [name for name in names if name in trailing or (_NO_HEADER.fullmatch(name) and self._is_empty(name))]

    def _is_empty(self, name: str) -> bool:
        return not self.tables([name], TimeSpec(), None, {}).first(
            lambda table: _has_value(table.columns[name]) or None
        )

    def has(self, name: str) -> bool:
        return name in self._keys or name in self._index_names()

    def holds_numbers(self, name: str) -> bool:
        """Whether the column is known to be numeric without reading it."""
        if name in self._keys and name not in self._taken:
            self._taken[name] = _column(self.data, self._keys[name])
        return name in self._keys and self._taken[name].dtype.kind in "fiu"

    def adopt(self, name: str, vector: object) -> str:
        """Take a vector from outside as a column, and return the name that it is given."""
        own = getattr(vector, "name", None)
        if isinstance(own, str) and own in self._keys and self._is_column(own, vector):
            return own
        while self.has(name) or self.adopted.get(name, vector) is not vector:
            name += "*"
        self.adopted[name] = vector
        return name

    def _is_column(self, name: str, vector: object) -> bool:
        return isinstance(vector, pd.Series) and vector.equals(self.data[self._keys[name]])

    def require(self, names: Iterable[str]) -> None:
        """Raise unless all of these are columns."""
        for name in names:
            if not self.has(name):
                raise DataError(f"The data needs a column called {name}.{did_you_mean(name, self._keys)}")

    def tables(
        self, names: Iterable[str], time_spec: TimeSpec, subset: object, scope: Mapping[str, object]
    ) -> Parts[Table]:
        """The named columns, and the rows that `subset` chooses."""
        keys = {name: self._keys.get(name, name) for name in names if name not in self.adopted}
        frame = self._frame([*keys.values(), *self._queried(subset)])
        return InMemory(table_of(keys, time_spec, subset, scope, self.adopted, self._taken, frame))

    def _queried(self, subset: object) -> list[Hashable]:
        return list(_keys_in_query(subset, self._keys).values()) if isinstance(subset, str) else []

    def _frame(self, keys: list[Hashable]) -> pd.DataFrame:
        """A pandas frame with at least these columns."""
        return cast(pd.DataFrame, self.data)


class Foreign(Source):
    """A dict, a Polars frame or an Arrow table."""

    def _column_keys(self) -> list[Hashable]:
        if isinstance(self.data, Mapping):
            return list(self.data)
        names = getattr(self.data, "column_names", None) or self.data.columns
        # Arrow and Parquet keep a pandas index as such a column, which `.` must not take for a regressor.
        return [name for name in names if not name.startswith("__index_level_")]

    def _index_names(self) -> list[Hashable]:
        return []

    def holds_numbers(self, name: str) -> bool:
        return False

    def _is_column(self, name: str, vector: object) -> bool:
        return False

    def _frame(self, keys: list[Hashable]) -> pd.DataFrame:
        keys = list(dict.fromkeys(keys)) or self._column_keys()[:1]
        if repeated := [key for key, count in Counter(self._column_keys()).items() if count > 1 and key in keys]:
            raise _repeated(repeated[0])
        columns = {key: pandas_array(self.data[key]) for key in keys}
        index = None if any(map(pd.api.types.is_list_like, columns.values())) else [0]
        try:
            # Copy-on-write does not guard the arrays that these columns may have been made from.
            return pd.DataFrame(columns, index, copy=True)
        except ValueError as error:
            raise DataError(f"The columns {keys} must be vectors of one length, or single values.") from error


def keys_by_name(keys: Iterable[Hashable]) -> dict[str, Hashable]:
    """The key of each column under its name as text, since a column may be called 2020.

    A header with spaces around it also has the name without them, unless that would suit another column too.
    """
    exact = {str(key): key for key in keys}
    if all(name == name.strip() for name in exact):
        return exact
    counts = Counter(name.strip() for name in exact)
    return exact | {name.strip(): key for name, key in exact.items() if name.strip() and counts[name.strip()] == 1}


def _has_value(column: pd.Series) -> bool:
    # The first rows nearly always decide, which saves reading the rest.
    return any(not is_blank(value) for rows in (column.iloc[:10], column) for value in rows.dropna())


def _repeated(key: Hashable) -> DataError:
    return DataError(f"The data has more than one column called {key}. Rename or drop the others.")


def source_of(data: object) -> Source:
    """The source for any kind of data that glmkit takes."""
    if isinstance(data, pd.DataFrame):
        return Source(data)
    if isinstance(data, pd.Series):
        return Foreign(data.to_dict()) if data.index.inferred_type == "string" else Source(data.to_frame())
    if hasattr(data, "npartitions") and hasattr(data, "select_dtypes"):
        from glmkit.data.partitioned.source import DaskSource

        return DaskSource(data)
    if isinstance(data, Mapping) or (hasattr(data, "to_pandas") and hasattr(data, "select")):
        return Foreign(data)
    remedy = " Call its collect() first." if hasattr(data, "collect") else ""
    kinds = "a pandas, Polars or Dask frame, an Arrow table or a dict"
    raise DataError(f"The data must be {kinds}, not {type(data).__name__}.{remedy}")


def table_of(
    keys: Mapping[str, Hashable],
    time_spec: TimeSpec,
    subset: object,
    scope: Mapping[str, object],
    adopted: Mapping[str, object],
    taken: Mapping[str, pd.Series],
    frame: pd.DataFrame,
) -> Table:
    """The table of one pandas frame, some of whose columns are already `taken`."""
    index = frame.index
    columns = {name: taken[name] if name in taken else _column(frame, key) for name, key in keys.items()}
    columns |= {name: _aligned(vector, index, name) for name, vector in adopted.items()}
    chosen = None if subset is None else _chosen(frame, subset, scope)
    # A view, so that renaming the frame's index later does not rename ours.
    return Table(index.view(), columns, chosen, time_spec, fingerprints_of(columns, len(index)))


def _column(frame: pd.DataFrame, key: Hashable) -> pd.Series:
    try:
        column = frame[key]
    except KeyError:
        levels = frame.index.get_level_values(frame.index.names.index(key) if key in frame.index.names else 0)
        # With no name, so that no message takes it for a column of the frame.
        return pd.Series(levels.rename(None), frame.index)
    if not isinstance(column, pd.Series):
        raise _repeated(key)
    return column


def _aligned(vector: object, index: pd.Index, name: str) -> pd.Series:
    """A Series by label, and anything else by position."""
    if not isinstance(vector, pd.Series):
        if np.shape(values := pandas_array(vector)) != (len(index),):
            raise DataError(
                f"{name} is not a column, and has shape {np.shape(values)} where the data has {len(index):,} rows. "
                "Give a column's name, or one value for each row."
            )
        return pd.Series(values if hasattr(values, "dtype") else list(values), index, copy=True)
    if vector.index.equals(index):
        return vector.copy(deep=False)
    remedy = "Give it the data's index, or pass .to_numpy() to match by position."
    if not vector.index.is_unique:
        raise DataError(f"{name} has repeated index labels, so it cannot be aligned with the data. {remedy}")
    if (absent := ~index.isin(vector.index)).any():
        raise DataError(f"{name} lacks the data's index label {where(index, absent)}. {remedy}")
    return vector.reindex(index)


def _keys_in_query(query: str, keys: Mapping[str, Hashable]) -> dict[str, Hashable]:
    return {name: keys[name] for name in map("".join, _NAMES_IN_QUERY.findall(query)) if name in keys}


def query_variables(query: str, scope: Mapping[str, object]) -> dict[str, object]:
    """The caller's variables that a query names with @."""
    return {name: scope[name] for name in re.findall(r"@(\w+)", query) if name in scope}


def _chosen(frame: pd.DataFrame, subset: object, scope: Mapping[str, object]) -> Mask:
    if isinstance(subset, str):
        query = subset
        variables = query_variables(query, scope)
        try:
            keys = _keys_in_query(subset, keys_by_name(frame.columns))
            used = pd.DataFrame({name: _column(frame, key) for name, key in keys.items()}, frame.index, copy=False)
            subset = used.eval(subset, local_dict=variables, global_dict={})
        except Exception as error:
            unknown = re.search("name '(.*)' is not defined", str(error))
            hint = did_you_mean(unknown[1], frame.columns) if unknown else ""
            awkward = (str(key) for key in frame.columns if not str(key).isidentifier() and not str(key).isdigit())
            if bare := [name for name in awkward if name in query and f"`{name}`" not in query and name.strip()]:
                hint += f" Write such a name in backticks: `{max(bare, key=len)}`."
            raise DataError(f"Cannot evaluate subset={subset!r}: {error}.{hint}") from error
        if isinstance(subset, pd.DataFrame):
            raise DataError("subset= holds an assignment. To compare, write == in place of =.")
    mask = _aligned(subset, frame.index, "subset")
    if len(mask) and pd.api.types.infer_dtype(mask, skipna=True) != "boolean":
        raise DataError("subset= must be true or false in each row, as in subset='age > 30'.")
    return np.asarray(mask.to_numpy(bool, copy=True, na_value=False))
