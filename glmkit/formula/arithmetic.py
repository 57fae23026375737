"""Functions of numbers, row by row: in doubles, unless the values need whole numbers to stay exact."""

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, union
from glmkit.errors import DataError
from glmkit.formula.expression import Call, Node, columns_of, function_name
from glmkit.formula.operators import BITWISE, COMPARISONS
from glmkit.formula.values import EXACT_INTEGERS, Value, all_finite, as_numbers, holds_long_integers, marked, typed

# These have no form for doubles.
_INTEGRAL = frozenset([*BITWISE.values(), np.bitwise_xor, np.invert, np.left_shift, np.right_shift, np.gcd, np.lcm])
# On ids that doubles would round, these are computed in whole numbers.
_EXACT = {*COMPARISONS, np.add, np.subtract, np.remainder, np.floor_divide}
# These give whole numbers from whole numbers, so that the levels of `C(x // 10)` read 1 and not 1.0.
_WHOLE = {"add", "subtract", "multiply", "floor_divide", "remainder", "negative", "absolute", "minimum", "maximum"}
_WHOLE |= {"sign", "square"}


def described(node: Node) -> str:
    """The columns of an expression, for messages."""
    return " or ".join(columns_of(node)) or "an operand"


class Poles:
    """numpy's callback for a division by zero or the log of zero, which distinguishes a pole from overflow."""

    met = False

    def __call__(self, *_: object) -> None:
        self.met = True


def calculate(call: Call, operands: list[Value], missing: Mask | None) -> Value:
    """The value of a numerical call, which is `missing` in some rows because its operands are."""
    count = len(operands) - len(call.keywords)
    numbers = [as_numbers(operands[i], described(call.operands[i])) for i in range(count)]
    if call.function in COMPARISONS and any(getattr(data, "dtype", None) == np.float32 for data in numbers):
        # The 0.1 in `x > 0.1` must be rounded as the column's own 0.1 was.
        with np.errstate(over="ignore"):
            numbers = [np.float32(data) if isinstance(data, float) else data for data in numbers]
    if call.function in _EXACT and _are_long_integers(numbers):
        return _exactly(call, numbers, missing)
    floats = [_floats(data, operand.missing) for data, operand in zip(numbers, operands, strict=False)]
    if call.function in _INTEGRAL:
        return Value(call.apply(list(map(_integers, floats))), missing)
    if any(array.ndim == 2 for array in floats) and isinstance(call.function, np.ufunc):
        floats = [array[:, None] if array.ndim == 1 else array for array in floats]
    with np.errstate(all="ignore", divide="call", call=(poles := Poles())):
        result = call.apply([*floats, *(operand.data for operand in operands[count:])])
    if np.ndim(result) == 0:
        return Value(result)
    if missing is not None and call.function in (np.logical_and, np.logical_or):
        # "False and unknown" is false, and "true or unknown" is true.
        decisive = call.function is np.logical_or
        for array in floats:
            missing = missing & (np.isnan(array) | ((array != 0) != decisive))
    if not all_finite(result):
        missing = union(missing, _undefined(result, floats, poles.met))
    if function_name(call.function) in _WHOLE and all(np.asarray(data).dtype.kind in "iub" for data in numbers):
        known = np.nan_to_num(result, posinf=0.0, neginf=0.0)
        result = known.astype(np.int64) if np.abs(known).max(initial=0) < EXACT_INTEGERS else result
    return Value(result, missing)


def _are_long_integers(numbers: list[Array]) -> bool:
    columns = [data for data in numbers if np.ndim(data)]
    whole = all(data.ndim == 1 and data.dtype.kind in "iub" for data in columns)
    return whole and any(map(holds_long_integers, columns)) and all(np.ndim(n) or n % 1 == 0 for n in numbers)


def _exactly(call: Call, numbers: list[Array], missing: Mask | None) -> Value:
    left, right = np.broadcast_arrays(*(np.asarray(data if np.ndim(data) else int(data), object) for data in numbers))
    if call.function in (np.remainder, np.floor_divide):
        missing = union(missing, marked(right == 0))
        right = np.where(right == 0, 1, right)
    return Value(typed(pd.Series(call.function(left, right))).data, missing)


def _floats(numbers: Array, missing: Mask | None) -> Array:
    """Doubles, since small integers would wrap around, with NaN where they are missing."""
    floats = np.asarray(numbers, float)
    return floats if missing is None else np.where(missing, np.nan, floats.T).T


def _integers(floats: Array) -> Array:
    known = np.nan_to_num(floats)
    if (known % 1 != 0).any() or (np.abs(known) >= EXACT_INTEGERS).any():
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
