"""The functions behind Python's operators, and what evaluation must know about particular functions."""

import ast
import operator

import numpy as np

from glmkit.formula.expression import Call, Function, Method, function_name

OPERATORS: dict[type, Function] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.remainder,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.In: Method("isin"),
    ast.NotIn: Method("isin"),
    **dict.fromkeys([ast.BitAnd, ast.And], np.logical_and),
    **dict.fromkeys([ast.BitOr, ast.Or], np.logical_or),
    **dict.fromkeys([ast.Invert, ast.Not], np.logical_not),
}

# With a whole number on one side, as in `flags & 4`, these work on bits and not on truths.
BITWISE: dict[type, Function] = {ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or}

# What pandas can do between two dates or two texts, where numbers would not serve.
ON_SERIES: dict[Function, Function] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
}
COMPARISONS = frozenset(ON_SERIES) - {np.add, np.subtract}
TESTS: set[Function] = {*COMPARISONS, np.logical_and, np.logical_or, np.logical_not}

# These deal with missing values themselves, or move them to other rows: only their result says what is missing.
_HANDLE_MISSING = frozenset(
    """isna isnull notna notnull isnan isfinite fillna nan_to_num fmin fmax combine_first replace ffill bfill
    interpolate shift diff pct_change rolling expanding ewm groupby""".split()  # noqa: SIM905
)


def listed(*items: object) -> list[object]:
    """A list written in a formula."""
    return list(items)


def propagating(call: Call) -> range:
    """The operands whose missing rows are missing in the result."""
    name = function_name(call.function)
    if name in ("where", "mask", "select"):
        condition = int(isinstance(call.function, Method))
        return range(condition, min(condition + 1, len(call.operands)))
    return range(0 if name in _HANDLE_MISSING else len(call.operands))
