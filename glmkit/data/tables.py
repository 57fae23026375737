"""One partition of the columns that a model uses, and the variables read from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from glmkit.arrays import Mask, Positions
from glmkit.data.labels import encode
from glmkit.data.timeline import Frequency, Timeline
from glmkit.errors import DataError, FormulaError, GlmkitError, listing
from glmkit.formula.contrasts import Declared
from glmkit.formula.evaluation import evaluate
from glmkit.formula.expression import Column, Node, columns_of
from glmkit.formula.text import as_typed
from glmkit.formula.values import Value, as_numbers, is_time, typed, typed_together

_MANY_ROWS = 100_000
_FLOATS = (np.dtype(float), np.dtype(np.float32))
_FINGERPRINT_ROWS = 4096

Kind = Literal["number", "label", "group", "any"]
"""A "group" is a label that is never a column of the design, so it has no order and no limit on its levels."""


@dataclass(frozen=True)
class Variable:
    """An expression, and how to take its values. The sample decides the kind "any", and fills in the levels."""

    name: str
    expression: Node
    kind: Kind = "any"
    declared: Declared | None = None
    levels: list[Any] | None = None

    @property
    def title(self) -> str:
        """The name without `C()` around it."""
        return self.declared.title if self.declared else self.name

    @property
    def typed_title(self) -> str:
        """The title as a formula must write it, with backticks around the columns that need them."""
        return as_typed(self.title, columns_of(self.expression))

    def read(self, table: "Table") -> Value:
        """The values, as an array of numbers or as `Labels`."""
        value = self.evaluate(table)
        data = value.data
        if self.declared and self.kind == "number":
            raise FormulaError(f"{self.name} is a factor, where a number is needed. Write {self.typed_title}.")
        if self.kind == "any" and not self.declared:
            numeric = data.dtype.kind != "b" or data.ndim > 1 if isinstance(data, np.ndarray) else is_time(data)
        else:
            numeric = self.kind == "number"
        if not numeric:
            try:
                return encode(value, verbatim=self.declared is not None)
            except (TypeError, NotImplementedError) as error:
                raise DataError(f"{self.name} holds neither numbers nor labels ({error}). Convert it.") from error
            except DataError as error:
                raise failure(self.name, error) from None
        return value if isinstance(data, np.ndarray) else Value(as_numbers(value, self.name), value.missing)

    def evaluate(self, table: "Table") -> Value:
        """The values as the expression gives them. Any failure names the variable."""
        try:
            value = evaluate(self.expression, table)
        except Exception as error:
            if isinstance(self.expression, Column) and isinstance(error, GlmkitError):
                raise
            raise failure(self.name, error) from error
        if isinstance(self.expression, Column):
            return value
        if not isinstance(value.data, np.ndarray | pd.Series) or not _fits(value.data.shape, len(table.index)):
            raise FormulaError(f"{self.name} must give one value for each row of the data.")
        return value._replace(data=value.data[:, 0]) if value.data.shape[1:] == (1,) else value


def _fits(shape: tuple[int, ...], rows: int) -> bool:
    return shape[:1] == (rows,) and len(shape) <= 2 and 0 not in shape[1:]


def failure(name: str, error: Exception) -> GlmkitError:
    """An error from inside a term, restated with the term's name."""
    if isinstance(error, GlmkitError):
        return type(error)(f"In {name}: {error}")
    kind = DataError if isinstance(error, ValueError | ArithmeticError) else FormulaError
    return kind(f"Cannot evaluate {name}: {type(error).__name__}: {error}")


@dataclass(frozen=True)
class TimeSpec:
    """What orders the rows for lags. With neither variable, it is their order in the frame."""

    time: Variable | None = None
    panel: Variable | None = None
    frequency: Frequency | None = None

    @property
    def variables(self) -> list[Variable]:
        return [variable for variable in (self.time, self.panel) if variable]


@dataclass(frozen=True)
class Table:
    """Columns as Series, which copy-on-write keeps as they were whatever happens to the user's frame."""

    index: pd.Index
    columns: Mapping[str, pd.Series]
    chosen: Mask | None = None  # by subset=
    time_spec: TimeSpec = TimeSpec()
    fingerprints: Mapping[str, bytes] = field(default_factory=dict)

    def refuse_changed(self) -> None:
        """Raise if a column was changed through an array that copy-on-write does not know of."""
        now = fingerprints_of(self.columns, len(self.index))
        if changed := [name for name, fingerprint in self.fingerprints.items() if now[name] != fingerprint]:
            raise DataError(
                f"The array behind {listing(changed)} has changed since the fit, as it can if a frame is made with "
                "copy=False. Fit the model again, to df.copy() if the array will change again."
            )

    def column(self, name: str) -> Value:
        """The column, with its missing rows found."""
        return (len(self.index) > _MANY_ROWS and self._interleaved.get(name)) or typed(self.columns[name])

    @cached_property
    def _interleaved(self) -> dict[str, Value]:
        """The columns that are views of a matrix stored row by row, as they are after `DataFrame.mask`."""
        floats = {name: column.to_numpy() for name, column in self.columns.items() if column.dtype in _FLOATS}
        views = {name: array for name, array in floats.items() if array.strides[0] > 2 * array.itemsize}
        return dict(zip(views, typed_together(list(views.values())), strict=True)) if views else {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def timeline(self) -> Timeline:
        time, panel = self.time_spec.time, self.time_spec.panel
        plain = Table(self.index, self.columns)
        return Timeline.of(
            self.index,
            panel.read(plain) if panel else None,
            time.evaluate(plain) if time else None,
            time.name if time else "",
            self.time_spec.frequency,
        )

    def earlier(self, steps: int) -> Positions:
        """For each row, the position of the row `steps` periods before it, or -1."""
        if self.time_spec.variables:
            return self.timeline.earlier(steps)
        positions = np.arange(len(self.index)) - steps
        return np.where((positions < 0) | (positions >= len(positions)), -1, positions)

    def frame(self) -> pd.DataFrame:
        """The columns as a frame of their own."""
        return pd.DataFrame(dict(self.columns), self.index)

    def take(self, positions: Positions | slice) -> "Table":
        """Some of the rows."""
        # `iloc` would make the index again for each column.
        index = self.index[positions]
        columns = {
            name: pd.Series(column.array[positions], index, column.dtype, column.name, copy=False)
            for name, column in self.columns.items()
        }
        return Table(index, columns, None, self.time_spec)

    def with_columns(self, changes: Mapping[str, Any]) -> "Table":
        """The table with some columns set to a value, or to an array of them."""
        changed = {name: pd.Series(values, self.index, copy=False) for name, values in changes.items()}
        return replace(self, columns={**self.columns, **changed})


def fingerprints_of(columns: Mapping[str, pd.Series], rows: int) -> dict[str, bytes]:
    """The bytes of each numpy column. Of a long one, evenly spaced rows, since reading all would slow the fit."""
    step = rows // _FINGERPRINT_ROWS + 1
    return {
        name: column.to_numpy()[::step].tobytes()
        for name, column in columns.items()
        if isinstance(dtype := column.dtype, np.dtype) and dtype.kind != "O"
    }
