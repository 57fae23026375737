"""Finds functions that we do not know, such as `rank`, which make one row's value depend on the others."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Positions, union
from glmkit.data.parts import Parts
from glmkit.data.tables import Table, Variable
from glmkit.formula.evaluation import is_numerical
from glmkit.formula.expression import Call, Lag, columns_of, rewrite, walk
from glmkit.formula.values import Value, take


class _Excerpt(NamedTuple):
    """Some rows of a partition, and the values that they have in the whole of it."""

    rows: pd.DataFrame
    value: Value


def cross_row_terms(variables: Iterable[Variable], tables: Parts[Table]) -> list[str]:
    """The names of the variables that have such a function. It takes a pass only if some function is unknown."""
    candidates = [
        replace(v, expression=rewrite(v.expression, lambda node: node.operand if isinstance(node, Lag) else node))
        for v in variables
        if any(isinstance(node, Call) and not is_numerical(node) for node in walk(v.expression))
    ]
    if not candidates:
        return []
    excerpts = tables.reduce(lambda table: tuple(_examine(variable, table) for variable in candidates))
    return [variable.name for variable, seen in zip(candidates, excerpts, strict=True) if not _agree(variable, seen)]


def _examine(variable: Variable, table: Table) -> list[_Excerpt | None]:
    """None if a row's value changes among other rows of the partition, and otherwise an excerpt, if it has one."""
    # If one row alone is too few for the function, the larger partitions will show why.
    whole = variable.evaluate(table) if len(table.index) > 1 else _attempt(variable, table)
    if whole is None:
        return []
    columns = [table.column(name) for name in columns_of(variable.expression)]
    # A row that lacks both an input and a value shows nothing.
    lacking = union(*(column.missing for column in columns))
    rows = np.arange(len(table.index))
    if lacking is not None and whole.missing is not None:
        rows = rows[~(lacking & whole.missing)]
    if not len(rows):
        return []
    if not all(_gives(variable, table.take(some), take(whole, some)) for some in _trials(rows, whole, columns)):
        return [None]
    return [_Excerpt(table.take(rows[:1]).frame(), take(whole, rows[:1]))]


def _trials(rows: Positions, whole: Value, columns: list[Value]) -> Iterator[Positions]:
    """Sets of rows in which every row has other neighbours, and a column has another mean, spread and counts."""
    yield from (rows[:1], rows[-1:], rows[::-1])
    for column in columns:
        low, high = np.array_split(rows[np.argsort(_ranks(column)[rows], kind="stable")], 2)
        # Alternate rows separate equal values, and the last two sets make an outlier of each extreme.
        yield from (low[::2], low[1::2], high[::2], high[1::2], low[:1], high[-1:])
        yield from (np.append(low[: len(low) // 2], high[-1:]), np.append(high[len(high) // 2 :], low[:1]))
    ranks = _ranks(whole)[rows]
    yield from (rows[[ranks.argmin()]], rows[[ranks.argmax()]])


def _ranks(value: Value) -> Array:
    """Numbers in the order of the values."""
    if isinstance(value.data, pd.Series):
        try:
            return np.asarray(value.data.factorize(sort=True)[0])
        except (TypeError, NotImplementedError):  # lists, or other values that have no order
            return np.arange(len(value.data))
    return np.asarray(value.data if value.data.ndim == 1 else value.data[:, 0])


def _agree(variable: Variable, excerpts: list[_Excerpt | None]) -> bool:
    """Whether rows of different partitions keep their values when they are put together."""
    present = [excerpt for excerpt in excerpts if excerpt is not None]
    if len(present) < len(excerpts):
        return False
    if len(present) < 2:
        return True
    frame = pd.concat([excerpt.rows for excerpt in present], ignore_index=True)
    together = _attempt(variable, Table(frame.index, {str(name): column for name, column in frame.items()}))
    return together is not None and all(
        _same(excerpt.value, take(together, np.array([i]))) for i, excerpt in enumerate(present)
    )


def _gives(variable: Variable, table: Table, expected: Value) -> bool:
    if not len(table.index):
        return True
    value = _attempt(variable, table)
    return value is not None and _same(expected, value)


def _attempt(variable: Variable, table: Table) -> Value | None:
    try:
        return variable.evaluate(table)
    except Exception:
        return None


def _same(one: Value, other: Value) -> bool:
    known, also_known = (np.ones(len(v.data), bool) if v.missing is None else ~v.missing for v in (one, other))
    if not np.array_equal(known, also_known):
        return False
    if not known.any():
        return True
    left, right = np.asarray(one.data)[known], np.asarray(other.data)[known]
    if left.shape != right.shape:
        return False
    if left.dtype.kind == "f" and right.dtype.kind in "fiub":
        # A product of matrices rounds by its size, which shows where its terms cancel.
        return np.allclose(left, right, rtol=1e-10, atol=1e-13 * np.nan_to_num(np.median(np.abs(left)), posinf=0))
    return np.array_equal(left, right)
