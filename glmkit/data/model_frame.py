"""Reads a partition's variables, and finds which of its rows can be used and why the others cannot."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, Positions, union
from glmkit.data.labels import Labels, stripped
from glmkit.data.tables import Table, Variable
from glmkit.errors import DataError, where
from glmkit.formula.expression import Column, Lag, Node, children, columns_of, contains
from glmkit.formula.values import Value, marked, typed

AUXILIARY = "`"
"""Starts the key of a variable that is in no design, before its role. A regressor's key is its name."""
RESPONSE = "`"
"""The name under which the response can be one more column of the design. No name in a formula has a backtick."""


class Cause(NamedTuple):
    """Why rows were left out: "subset", "missing", "undefined", "lag", "lead" or "zero", and the variable concerned."""

    kind: str
    name: str = ""


class _Partition:
    """Columns at their full length, and which rows are `used` (None for all)."""

    index: pd.Index
    used: Positions | None

    @property
    def size(self) -> int:
        return len(self.index if self.used is None else self.used)

    @property
    def positions(self) -> Positions:
        return np.arange(len(self.index)) if self.used is None else self.used

    def among_used(self, values: Array) -> Array:
        return values if self.used is None else values[self.used]


@dataclass(frozen=True)
class Part(_Partition):
    """One partition, ready to fill blocks from.

    `values` are the variables of the designs, as numbers or codes. `auxiliary` are other numbers and `labels` other
    codes, by role. Blocks get both as their auxiliary columns.
    """

    index: pd.Index
    values: Mapping[str, Array]
    auxiliary: Mapping[str, Array]
    labels: Mapping[str, Array]
    used: Positions | None = None

    def compact(self, rows: Positions) -> "Part":
        """A copy of some of the used rows."""
        rows = rows if self.used is None else self.used[rows]
        values, auxiliary, labels = ({key: column[rows] for key, column in each.items()} for each in self._columns)
        return Part(pd.RangeIndex(len(rows)), values, auxiliary, labels)

    def joined(self, other: "Part") -> "Part":
        """The rows of two compact parts."""
        values, auxiliary, labels = (
            {key: np.concatenate([ours[key], theirs[key]]) for key in ours}
            for ours, theirs in zip(self._columns, other._columns, strict=True)
        )
        return Part(pd.RangeIndex(self.size + other.size), values, auxiliary, labels)

    @property
    def _columns(self) -> tuple[Mapping[str, Array], ...]:
        return self.values, self.auxiliary, self.labels


@dataclass(frozen=True)
class ModelFrame(_Partition):
    """The numbers or `Labels` of each variable under its key, and the rows in which all are present."""

    index: pd.Index
    data: Mapping[str, Any]
    used: Positions | None
    dropped: Counter[Cause]
    columns: Mapping[str, pd.Series] = field(default_factory=dict)

    def refuse(self, bad: Mask, fault: str, remedy: str) -> None:
        """Raise if any used row is marked."""
        if (bad := self.among_used(bad)).any():
            index = self.index if self.used is None else self.index[self.used]
            raise DataError(f"{fault} {where(index, bad)}. {remedy}")

    def part(self, variables: Mapping[str, Variable]) -> Part:
        """The frame as a part, with codes that refer to the variables' levels."""
        values, auxiliary, labels = dict[str, Array](), dict[str, Array](), dict[str, Array]()
        for key, variable in variables.items():
            data = self.data[key]
            if coded := isinstance(data, Labels):
                verbatim = variable.declared or variable.kind == "group"
                data = data if verbatim else Labels(data.codes, stripped(data.levels))
                data = data.recode(variable.levels or []).codes
            if not key.startswith(AUXILIARY):
                values[key] = data
            else:
                (labels if coded else auxiliary)[key.removeprefix(AUXILIARY)] = data
        if (response := auxiliary.get("y", labels.get("y"))) is not None:
            values[RESPONSE] = response
        return Part(self.index, values, auxiliary, labels, self.used)


def read(variables: Mapping[str, Variable], table: Table, strict: bool = False) -> ModelFrame:
    """Read the variables. If `strict`, a missing value is an error."""
    data, dropped = {}, Counter[Cause]()
    excluded: Mask | None = None
    infinite = []

    def drop(cause: Cause, rows: Mask | None) -> None:
        nonlocal excluded
        if rows is None:
            return
        fresh = rows if excluded is None else rows > excluded
        if count := np.count_nonzero(fresh):
            if strict and cause.kind in ("missing", "undefined"):
                raise DataError(
                    f"{cause.name} is {cause.kind} {where(table.index, fresh)}. "
                    "Fill those rows, or use missing='drop' to leave them out."
                )
            dropped[cause] += int(count)
            excluded = union(excluded, rows)

    drop(Cause("subset"), None if table.chosen is None else ~table.chosen)
    groups: dict[Node, Value] = {}
    for key, variable in variables.items():
        if variable.kind == "group" and not variable.declared and isinstance(variable.expression, Column):
            # An id is often both an effect and the cluster, and is slow to encode.
            value = groups[variable.expression] = groups.get(variable.expression) or variable.read(table)
        else:
            value = variable.read(table)
        data[key] = value.data
        if value.missing is not None:
            for cause, rows in _causes(variable, value.missing, table):
                drop(cause, rows)
        if not isinstance(value.data, Labels) and (overflows := _infinite(value)) is not None:
            infinite.append((variable, overflows))
    if AUXILIARY + "weights" in data:
        drop(Cause("zero", variables[AUXILIARY + "weights"].name), marked(data[AUXILIARY + "weights"] == 0))
    used = None if excluded is None else np.flatnonzero(~excluded)
    frame = ModelFrame(table.index, data, used, dropped, table.columns)
    for variable, rows in infinite:
        columns = [
            name for name in columns_of(variable.expression) if table.columns[name].isin([np.inf, -np.inf]).any()
        ]
        if columns:
            frame.refuse(rows, f"{variable.name} is infinite", f"Make the infinities in {columns[0]} missing.")
        frame.refuse(rows, f"{variable.name} is infinite (it overflows)", "Rescale its variable.")
    return frame


def _infinite(value: Value) -> Mask | None:
    if value.finite or value.data.dtype.kind != "f":
        return None
    return marked(np.isinf(value.data))


def _causes(variable: Variable, missing: Mask, table: Table) -> list[tuple[Cause, Mask]]:
    """Why the variable has no value in these rows. A row counts under the first cause that marks it."""
    node = variable.expression
    if isinstance(node, Column):
        return [(Cause("missing", node.name), missing)]
    shifts = _lags(node) - {0}
    causes = [(Cause("lag" if steps > 0 else "lead", variable.name), table.earlier(steps) < 0) for steps in shifts]
    for name in columns_of(node):
        if (absent := typed(table.columns[name]).missing) is not None:
            reached = [absent[table.earlier(steps)] if steps else absent for steps in _lags(node)]
            causes.append((Cause("missing", name), np.any(reached, axis=0)))
    return [*((cause, rows & missing) for cause, rows in causes), (Cause("undefined", variable.name), missing)]


def _lags(node: Node) -> set[int]:
    """How many periods back the expression reads its columns."""
    if not contains(node, Lag):
        return {0} if contains(node, Column) else set()
    own = node.steps if isinstance(node, Lag) else 0
    return {own + steps for child in children(node) for steps in _lags(child)}
