"""Evaluates an expression on some rows, following what is missing through each step.

`x > 6` is missing where x is, though numpy says False; `L(x)` is missing a row later; `x.fillna(0)` never is.
A step with no value, such as the log of zero, is missing too. Overflow stays infinite, for the sample to refuse.
"""

from typing import Any, Protocol

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, Positions, union
from glmkit.errors import DataError
from glmkit.formula.expression import (
    Call,
    Column,
    Constant,
    Lag,
    Method,
    Node,
    StatefulCall,
    columns_of,
    contains,
    function_name,
)
from glmkit.formula.hygiene import folded, refuse_near_twins
from glmkit.formula.operators import AWARE, COMPARISONS, EXACT, INTEGRAL, ON_SERIES, WHOLE, listed
from glmkit.formula.transforms import ROW_WISE
from glmkit.formula.values import (
    Value,
    all_finite,
    as_numbers,
    as_series,
    holds_long_integers,
    is_category,
    is_number,
    is_time,
    marked,
    take,
    typed,
    with_gaps,
)


class Context(Protocol):
    """The rows on which an expression is evaluated."""

    @property
    def index(self) -> pd.Index: ...

    def column(self, name: str) -> Value:
        """The column, with its missing rows found."""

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
    if not is_numerical(node):
        return _call_with_series(node, operands, context.index)
    if node.function in COMPARISONS and any(map(_is_void, operands)):
        return Value(np.zeros(len(context.index), bool), np.ones(len(context.index), bool))
    if node.function in ON_SERIES and _needs_pandas(*operands):
        return _compare_or_combine(node, operands, context.index)
    return _calculate(node, operands)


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
    return union(*(absent(node.operands[i], context) for i in _contagious(node)))


def _contagious(call: Call) -> range:
    """The operands whose missing rows are missing in the result."""
    name = function_name(call.function)
    if name in ("where", "mask", "select"):
        condition = int(isinstance(call.function, Method))
        return range(condition, min(condition + 1, len(call.operands)))
    return range(0 if name in AWARE else len(call.operands))


def _inherited(call: Call, operands: list[Value]) -> Mask | None:
    return union(*(operands[i].missing for i in _contagious(call)))


def _needs_pandas(left: Value, right: Value) -> bool:
    numbers = is_number(left.data) or is_number(right.data)
    return not numbers or is_category(left.data) or is_category(right.data)


def _is_void(value: Value) -> bool:
    """Whether no row has a value. pandas takes such a column for numbers, whatever it would have held."""
    if not isinstance(value.data, np.ndarray):
        return False
    return not value.data.size if value.missing is None else bool(value.missing.all())


def _compare_or_combine(call: Call, operands: list[Value], index: pd.Index) -> Value:
    left, right = (as_series(operand, index) for operand in operands)
    for labels, label in [(left, right), (right, left)]:
        if isinstance(labels, pd.Series) and isinstance(label, str) and not is_time(labels):
            twins = [other for other in labels.dropna().unique() if folded(other) == folded(label)]
            refuse_near_twins([label, *twins], _described(call))
    result = typed(ON_SERIES[call.function](left, right))
    return Value(result.data, union(result.missing, _inherited(call, operands)))


def _described(node: Node) -> str:
    return " or ".join(columns_of(node)) or "an operand"


def _call_with_series(call: Call, operands: list[Value], index: pd.Index) -> Value:
    arguments, contagious = [], _contagious(call)
    for i, (node, operand) in enumerate(zip(call.operands, operands, strict=True)):
        data = operand.data if isinstance(node, Constant) else as_series(operand, index)
        arguments.append(data if i in contagious else with_gaps(data, operand.missing))
    if call.function is listed:
        return Value(arguments, _inherited(call, operands))
    try:
        with np.errstate(all="ignore", divide="call", call=(poles := _Poles())):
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
    if isinstance(value.data, np.ndarray) and value.data.shape[:1] != (len(index),):
        return Value(value.data)
    if is_number(value.data) and np.ndim(value.data) == 0:
        return Value(value.data)
    infinite = marked(np.isinf(value.data)) if poles.met and is_number(value.data) else None
    return Value(value.data, union(value.missing, infinite, _inherited(call, operands)))


class _Poles:
    """Hears from numpy of a division by zero or the log of zero, which tells a pole from overflow."""

    met = False

    def __call__(self, *_: Any) -> None:
        self.met = True


def _calculate(call: Call, operands: list[Value]) -> Value:
    count = len(operands) - len(call.keywords)
    numbers = [as_numbers(operands[i], _described(call.operands[i])) for i in range(count)]
    if call.function in COMPARISONS and any(getattr(data, "dtype", None) == np.float32 for data in numbers):
        # The 0.1 in `x > 0.1` must be rounded as the column's own 0.1 was.
        with np.errstate(over="ignore"):
            numbers = [np.float32(data) if isinstance(data, float) else data for data in numbers]
    if call.function in EXACT and _are_long_integers(numbers):
        return _exactly(call, numbers, _inherited(call, operands))
    floats = [_floats(data, operand.missing) for data, operand in zip(numbers, operands, strict=False)]
    if call.function in INTEGRAL:
        return Value(call.apply(list(map(_integers, floats))), _inherited(call, operands))
    if any(array.ndim == 2 for array in floats) and isinstance(call.function, np.ufunc):
        floats = [array[:, None] if array.ndim == 1 else array for array in floats]
    with np.errstate(all="ignore", divide="call", call=(poles := _Poles())):
        result = call.apply([*floats, *(operand.data for operand in operands[count:])])
    if np.ndim(result) == 0:
        return Value(result)
    missing = _inherited(call, operands)
    if missing is not None and call.function in (np.logical_and, np.logical_or):
        # "False and unknown" is false, and "true or unknown" is true.
        decisive = call.function is np.logical_or
        for array in floats:
            missing = missing & (np.isnan(array) | ((array != 0) != decisive))
    if not all_finite(result):
        missing = union(missing, _undefined(result, floats, poles.met))
    if function_name(call.function) in WHOLE and all(np.asarray(data).dtype.kind in "iub" for data in numbers):
        known = np.nan_to_num(result, posinf=0.0, neginf=0.0)
        result = known.astype(np.int64) if np.abs(known).max(initial=0) < 2**53 else result
    return Value(result, missing)


def _are_long_integers(numbers: list[Any]) -> bool:
    columns = [data for data in numbers if np.ndim(data)]
    whole = all(data.ndim == 1 and data.dtype.kind in "iub" for data in columns)
    return whole and any(map(holds_long_integers, columns)) and all(np.ndim(n) or n % 1 == 0 for n in numbers)


def _exactly(call: Call, numbers: list[Any], missing: Mask | None) -> Value:
    left, right = np.broadcast_arrays(*(np.asarray(data if np.ndim(data) else int(data), object) for data in numbers))
    if call.function in (np.remainder, np.floor_divide):
        missing = union(missing, marked(right == 0))
        right = np.where(right == 0, 1, right)
    return Value(typed(pd.Series(call.function(left, right))).data, missing)


def _floats(numbers: Any, missing: Mask | None) -> Array:
    """Doubles, since small integers would wrap around, with NaN where they are missing."""
    floats = np.asarray(numbers, float)
    return floats if missing is None else np.where(missing, np.nan, floats.T).T


def _integers(floats: Array) -> Array:
    known = np.nan_to_num(floats)
    if (known % 1 != 0).any() or (np.abs(known) >= 2**53).any():
        raise DataError("it needs whole numbers below 2**53. To combine tests, bracket each, as in (x > 1) & (z < 2).")
    return np.asarray(known, np.int64)


def _undefined(result: Array, operands: list[Array], poles: bool) -> Mask | None:
    """The rows with no value. One that overflowed in an earlier step is set infinite again."""
    undefined = ~np.isfinite(result) if poles else np.isnan(result)
    for operand in operands:
        if operand.ndim and (overflowed := marked(np.isinf(operand))) is not None:
            result.T[undefined.T & overflowed] = np.inf
            undefined[overflowed] = False
    return marked(undefined)
