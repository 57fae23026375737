"""The sample as it would be if some of its columns had other values."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from glmkit.arrays import Array, Positions
from glmkit.data.column_types import conformed
from glmkit.data.labels import Labels, refuse_unknown, stripped
from glmkit.data.model_frame import ModelFrame
from glmkit.data.parts import InMemory, Parts
from glmkit.data.tables import Table, Variable
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, did_you_mean, listing
from glmkit.formula.expression import Call, Column, Lag, Node, columns_of


def without_lags(design: DesignSpec) -> tuple[DesignSpec, dict[str, tuple[str, int]]]:
    """The design spec with each lag of a column as a column of its own, and the column and steps behind each such name.

    Every variable then depends on its own row alone, and x can change while L(x) does not.
    """
    lags: dict[str, tuple[str, int]] = {}

    def lowered(node: Node, steps: int) -> Node:
        if isinstance(node, Lag):
            return lowered(node.operand, steps + node.steps)
        if isinstance(node, Call):
            return replace(node, operands=tuple(lowered(operand, steps) for operand in node.operands))
        if isinstance(node, Column) and steps:
            name = f"L({node.name})" if steps == 1 else f"L({node.name}, {steps})"
            lags[name] = node.name, steps
            return Column(name)
        return node

    def plain(variable: Variable) -> Variable:
        return replace(variable, expression=lowered(variable.expression, 0))

    regressors = {key: plain(variable) for key, variable in design.regressors.items()}
    auxiliary = {key: plain(variable) for key, variable in design.auxiliary.items()}
    return replace(design, response=plain(design.response), regressors=regressors, auxiliary=auxiliary), lags


def lags_response(design: DesignSpec) -> bool:
    """Whether a regressor is made from earlier values of the response's column."""
    plain, lags = without_lags(design)
    lagged = {lags[name][0] for name in columns_used(plain.predictors.values()) if name in lags}
    return not lagged.isdisjoint(columns_used([plain.response]))


def shifted(column: pd.Series, positions: Positions) -> ExtensionArray:
    """The column's values at other rows. Position -1 gives a missing value."""
    # Beside a NaN, integers would become doubles, which round a 64-bit id.
    exact: ExtensionArray = (column.convert_dtypes() if column.dtype.kind in "iu" else column).array
    return exact.take(positions, allow_fill=True)


def readers(design: DesignSpec, columns: Iterable[str]) -> dict[str, Variable]:
    """The variables that read any of these columns, under their keys."""
    wanted = set(columns)
    return {key: v for key, v in design.predictors.items() if wanted.intersection(columns_of(v.expression))}


def column_named(design: DesignSpec, name: str) -> str:
    """The column that a user means by a name, which may be that of its factor."""
    if not isinstance(name, str):
        raise GlmkitError(f"A column is named by text, not by {name!r}.")
    variable, columns = design.regressors.get(name), columns_used(design.predictors.values())
    if variable and isinstance(variable.expression, Column):
        return variable.expression.name
    if name not in columns:
        hint = did_you_mean(name, columns) or f" They are {listing(columns) or 'none'}."
        raise GlmkitError(f"{name} is not among the columns that the model predicts from.{hint}")
    return name


def settings(design: DesignSpec, at: Mapping[str, object] | None) -> dict[str, object]:
    """The option `at`, by column."""
    if not isinstance(at, Mapping | None):
        raise GlmkitError(f"at= takes values by column, as in at={{'age': 40}}, not {at!r}.")
    given = {column_named(design, name): value for name, value in (at or {}).items()}
    return {name: _setting(design, name, value) for name, value in given.items()}


def _setting(design: DesignSpec, name: str, given: Any) -> object:
    """A value or a list of them, read as new data would be."""
    is_list = pd.api.types.is_list_like(given)
    values = list(given) if is_list else [given]
    if isinstance(given, Mapping) or any(map(pd.api.types.is_list_like, values)):
        raise GlmkitError(f"at= takes one value for {name}, or a plain list of values, not {given!r}.")
    column = pd.Series(values)
    read = conformed(design.types, Table(column.index, {name: column})).columns[name]
    values = values if read is column else read.tolist()
    return values if is_list else values[0]


@dataclass(frozen=True)
class Scenario:
    """Some rows, all of them in use: their columns, and the variables that a design spec without lags makes of them."""

    design: DesignSpec
    table: Table
    part: Part

    @classmethod
    def of(cls, design: DesignSpec, columns: Mapping[str, object], size: int) -> "Scenario":
        """Rows made up from a value, or an array of them, for each column."""
        index = pd.RangeIndex(size)
        return cls(design, Table(index, {}), Part(index, {}, {}, {})).setting(columns)

    @property
    def size(self) -> int:
        return self.part.size

    @property
    def rows(self) -> Rows:
        return self.design.rows_of(InMemory(self.part), self.size)

    @property
    def weights(self) -> Array:
        weights = self.part.auxiliary.get("weights")
        return np.ones(self.size) if weights is None else np.asarray(weights, float)

    def take(self, positions: Positions) -> "Scenario":
        """Some of the rows."""
        return Scenario(self.design, self.table.take(positions), self.part.compact(positions))

    def setting(self, changes: Mapping[str, object], hold_factors: bool = False) -> "Scenario":
        """The rows with some columns changed. A variable is NaN where that leaves it undefined."""
        table, variables = self.table.with_columns(changes), readers(self.design, changes)
        if hold_factors:
            variables = {key: variable for key, variable in variables.items() if variable.levels is None}
        data = {key: _read(variable, table) for key, variable in variables.items()}
        new, old = ModelFrame(table.index, data, None, Counter()).part(variables), self.part
        groups = {**old.values, **new.values}, {**old.auxiliary, **new.auxiliary}, {**old.labels, **new.labels}
        return Scenario(self.design, table, Part(old.index, *groups))

    def at_level(self, factor: str, code: int) -> "Scenario":
        """The rows with a factor at one of its levels, and the columns behind it as they were."""
        return replace(self, part=replace(self.part, values={**self.part.values, factor: np.full(self.size, code)}))


def _read(variable: Variable, table: Table) -> Any:
    data, missing, _ = variable.read(table)
    if not isinstance(data, Labels):
        return data if missing is None else np.where(missing, np.nan, data.T).T
    if missing is not None:
        raise GlmkitError(f"{variable.name} has no level at the values given. Choose others.")
    present = data.present(None)
    is_verbatim = variable.declared or variable.kind == "group"
    refuse_unknown(present if is_verbatim else stripped(present), variable.levels or [], variable.name)
    return data


def observed(design: DesignSpec, sample: Sample, rows: Rows) -> Parts[Scenario]:
    """The rows of a fit as they were, in each partition."""
    return sample.tables.zip(rows.parts).map(partial(_observed, *without_lags(design)))


def _observed(design: DesignSpec, lags: Mapping[str, tuple[str, int]], pair: tuple[Table, Part]) -> Scenario:
    table, part = pair
    table = table.with_columns({name: shifted(table.columns[x], table.earlier(k)) for name, (x, k) in lags.items()})
    index = pd.RangeIndex(len(table.index))
    # A plain index, so that no step aligns on the user's.
    columns = {name: table.columns[name].set_axis(index) for name in columns_used(design.predictors.values())}
    scenario = Scenario(design, Table(index, columns), replace(part, used=None))
    return scenario if part.used is None else scenario.take(part.used)
