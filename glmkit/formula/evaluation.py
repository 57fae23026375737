"""Evaluates an expression on some rows, following what is missing through each step.

`x > 6` is missing where x is, though numpy says False; `L(x)` is missing a row later; `x.fillna(0)` never is.
A step with no value, such as the log of zero, is missing too. Overflow stays infinite, for the sample to refuse.
"""

from typing import Protocol

import numpy as np
import pandas as pd

from glmkit.arrays import Mask, Positions, union
from glmkit.errors import DataError
from glmkit.formula.arithmetic import Poles, calculate, described
from glmkit.formula.expression import Call, Column, Constant, Lag, Node, StatefulCall, contains
from glmkit.formula.hygiene import folded, refuse_near_twins
from glmkit.formula.operators import COMPARISONS, ON_SERIES, listed, propagating
from glmkit.formula.transforms import ROW_WISE
from glmkit.formula.values import Value, as_series, is_category, is_number, is_time, marked, take, typed


class Context(Protocol):
    """The rows on which an expression is evaluated."""

    @property
    def index(self) -> pd.Index: ...

    def column(self, name: str) -> Value:
        """The column, with its missing rows marked."""

    def earlier(self, steps: int) -> Positions:
        """For each row, the position of the row `steps` periods before it, or -1."""


def evaluate(node: Node, context: Context) -> Value:
    """The value of an expression that has nothing left to learn."""
    if isinstance(node, Column):
        return context.column(node.name)
    if isinstance(node, Constant):
        return Value(node.value)
    if isinstance(node, Lag):
        return take(evaluate(node.operand, context), context.earlier(node.steps))
    assert isinstance(node, Call)
    operands = [evaluate(operand, context) for operand in node.operands]
    missing = union(*(operands[i].missing for i in propagating(node)))
    if not is_numerical(node):
        return _call_with_series(node, operands, missing, context.index)
    if node.function in COMPARISONS and any(map(_is_all_missing, operands)):
        return Value(np.zeros(len(context.index), bool), np.ones(len(context.index), bool))
    if node.function in ON_SERIES and _needs_pandas(*operands):
        return _compare_or_combine(node, operands, missing, context.index)
    return calculate(node, operands, missing)


def is_numerical(call: Call) -> bool:
    """Whether the call is known to work on arrays of numbers, row by row."""
    function = call.function
    if isinstance(function, np.ufunc):
        return function.nout == 1 and not function.signature and function is not np.isnat
    return function in ROW_WISE


def absent(node: Node, context: Context) -> Mask | None:
    """The rows where the expression will be missing whatever it learns."""
    if not contains(node, StatefulCall):
        return evaluate(node, context).missing
    if isinstance(node, Lag):
        nothing = np.zeros(len(context.index), bool)
        return take(Value(nothing, absent(node.operand, context)), context.earlier(node.steps)).missing
    assert isinstance(node, Call)
    if isinstance(node, StatefulCall) and node.summary:
        return None
    return union(*(absent(node.operands[i], context) for i in propagating(node)))


def _needs_pandas(left: Value, right: Value) -> bool:
    numbers = is_number(left.data) or is_number(right.data)
    return not numbers or is_category(left.data) or is_category(right.data)


def _is_all_missing(value: Value) -> bool:
    """Whether no row has a value. pandas gives such a column a numeric dtype, whatever it would have held."""
    if not isinstance(value.data, np.ndarray):
        return False
    return not value.data.size if value.missing is None else bool(value.missing.all())


def _compare_or_combine(call: Call, operands: list[Value], missing: Mask | None, index: pd.Index) -> Value:
    left, right = (as_series(operand, index) for operand in operands)
    for labels, label in [(left, right), (right, left)]:
        if isinstance(labels, pd.Series) and isinstance(label, str) and not is_time(labels):
            twins = [other for other in labels.dropna().unique() if folded(other) == folded(label)]
            refuse_near_twins([label, *twins], described(call))
    result = typed(ON_SERIES[call.function](left, right))
    return Value(result.data, union(result.missing, missing))


def _call_with_series(call: Call, operands: list[Value], missing: Mask | None, index: pd.Index) -> Value:
    arguments = []
    for i, (node, operand) in enumerate(zip(call.operands, operands, strict=True)):
        data = operand.data if isinstance(node, Constant) else as_series(operand, index)
        if operand.missing is not None and isinstance(data, pd.Series) and i not in propagating(call):
            # The function looks for the missing rows itself, so truths must become nullable.
            data = (data.astype("boolean") if data.dtype == bool else data).mask(operand.missing)
        arguments.append(data)
    if call.function is listed:
        return Value(arguments, missing)
    try:
        with np.errstate(all="ignore", divide="call", call=(poles := Poles())):
            result = call.apply(arguments)
    except Exception:
        if len(index):
            raise
        # A partition may have no rows, which functions such as np.vectorize do not take.
        return Value(np.empty(0))
    if isinstance(result, pd.Series) and not result.index.equals(index):
        if len(result) != len(index):
            return Value(result)
        if not index.is_unique or not result.index.isin(index).all():
            raise DataError("its result has another index than the data. Compute it as a column first.")
        result = result.reindex(index)
    value = typed(result)
    if (isinstance(value.data, np.ndarray) or is_number(value.data)) and np.shape(value.data)[:1] != (len(index),):
        return Value(value.data)
    infinite = marked(np.isinf(value.data)) if poles.met and is_number(value.data) else None
    return Value(value.data, union(value.missing, infinite, missing))
