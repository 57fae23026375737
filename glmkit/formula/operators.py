"""The functions behind Python's operators, and what evaluation must know about particular functions."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.formula.expression import Method

OPERATORS: dict[type, Callable[..., Any]] = {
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
BITWISE: dict[type, Callable[..., Any]] = {ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or}

# These have no form for doubles.
INTEGRAL = frozenset([*BITWISE.values(), np.bitwise_xor, np.invert, np.left_shift, np.right_shift, np.gcd, np.lcm])

COMPARISONS = frozenset([np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal])

# On ids that doubles would round, these are worked out in whole numbers.
EXACT = COMPARISONS | {np.add, np.subtract, np.remainder, np.floor_divide}

# What pandas can do between two dates or two texts, where numbers would not serve.
ON_SERIES: dict[Any, Callable[[Any, Any], Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
}

# These give whole numbers from whole numbers, so that the levels of `C(x // 10)` read 1 and not 1.0.
WHOLE = frozenset(
    "add subtract multiply floor_divide remainder negative absolute minimum maximum sign square".split()  # noqa: SIM905
)

# These deal with missing values themselves, or move them to other rows: only their result says what is missing.
AWARE = frozenset(
    """isna isnull notna notnull isnan isfinite fillna nan_to_num fmin fmax combine_first replace ffill bfill
    interpolate shift diff pct_change rolling expanding ewm groupby""".split()  # noqa: SIM905
)


def listed(*items: Any) -> list[Any]:
    """A list written in a formula."""
    return list(items)
