"""Refuses an id column used as a factor from a few of its rows, since hashing millions of labels takes seconds."""

from collections.abc import Mapping

import numpy as np

from glmkit import limits
from glmkit.arrays import Positions, spread
from glmkit.data.learning import excluded_rows
from glmkit.data.model_frame import read
from glmkit.data.summary import SampleSummary
from glmkit.data.tables import Table, Variable
from glmkit.formula.expression import Column, columns_of
from glmkit.formula.values import is_category

# On fewer rows the full sample summary is quick enough.
_MANY_ROWS = 250_000
# This many draws from `limits.LEVELS` labels repeat 12 times on average, and more from fewer.
_DRAWS, _FEW_REPEATS = 500, 5


def refuse_identifiers(variables: Mapping[str, Variable], weights: Variable | None, table: Table) -> None:
    """Raise what the sample summary would, if some rows of the sample already give a factor too many levels."""
    if len(table.index) < _MANY_ROWS:
        return
    suspects = {key: variable for key, variable in variables.items() if _seldom_repeats(variable, table)}
    if not suspects:
        return
    excluded = excluded_rows([variable for key, variable in variables.items() if key not in suspects], weights, table)
    used = np.arange(len(table.index)) if excluded is None else np.flatnonzero(~excluded)
    names = [name for variable in suspects.values() for name in columns_of(variable.expression)]
    some = _excerpt(table, names, used[spread(len(used), 4 * limits.LEVELS)])
    summary = SampleSummary.of(read(suspects, some), None, "")
    for key, observed in summary.labels.items():
        if len(observed.levels) > limits.LEVELS:
            summary.settle(key, suspects[key])


def _excerpt(table: Table, names: list[str], rows: Positions) -> Table:
    columns = {name: table.columns[name].iloc[rows] for name in names}
    for name, column in columns.items():
        if is_category(column) and len(column.cat.categories) > len(rows):
            columns[name] = column.cat.remove_unused_categories()
    return Table(table.index[rows], columns)


def _seldom_repeats(variable: Variable, table: Table) -> bool:
    if not isinstance(variable.expression, Column) or variable.kind in ("number", "group"):
        return False
    name = variable.expression.name
    if not variable.declared and table.columns[name].dtype.kind not in "OU":
        return False
    labels, missing, _ = variable.read(_excerpt(table, [name], spread(len(table.index), _DRAWS)))
    if isinstance(labels, np.ndarray):
        return False
    codes = labels.codes if missing is None else labels.codes[~missing]
    return bool(len(codes) - len(np.unique(codes)) < _FEW_REPEATS)
