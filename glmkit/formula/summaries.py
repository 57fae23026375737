"""Summaries of a variable inside a formula, such as `x.mean()`: taken over the sample, then frozen."""

import operator

import numpy as np

from glmkit.arrays import Array
from glmkit.formula.expression import Call, Column, Constant, Function, Method, Node, StatefulCall, contains, walk
from glmkit.formula.operators import listed
from glmkit.formula.transforms import Observed, variance


def _quantile(x: Observed, q: Array | float = 0.5) -> Array | float:
    quantiles = x.quantiles(np.atleast_1d(q).tolist())
    return quantiles if np.ndim(q) else quantiles[0]


def sd(x: Array) -> object:
    """R's standard deviation, which divides by n - 1."""
    return np.std(x, ddof=1)


def var(x: Array) -> object:
    """R's variance, which divides by n - 1."""
    return np.var(x, ddof=1)


_SHARED: dict[str, Function] = {
    "mean": lambda x: x.mean(),
    "sum": lambda x: x.reduce(np.sum),
    "min": lambda x: x.extreme(min),
    "max": lambda x: x.extreme(max),
    "median": lambda x: _quantile(x),
    "quantile": _quantile,
}

# pandas divides a variance by n - 1, and numpy by n.
_PANDAS: dict[str, Function] = _SHARED | {
    "var": lambda x, ddof=1: variance(x, ddof),
    "std": lambda x, ddof=1: np.sqrt(variance(x, ddof)),
}
_NUMPY: dict[str, Function] = _SHARED | {
    "var": lambda x, *, ddof=0: variance(x, ddof),
    "std": lambda x, *, ddof=0: np.sqrt(variance(x, ddof)),
    "percentile": lambda x, q: _quantile(x, np.divide(q, 100)),
}
_BY_FUNCTION: dict[object, Function] = {
    **{getattr(np, prefix + name): learn for name, learn in _NUMPY.items() for prefix in ("", "nan")},
    **{builtin: _SHARED[builtin.__name__] for builtin in (min, max, sum)},
    sd: _PANDAS["std"],
    var: _PANDAS["var"],
}
# After one of these, the operand is no longer one whole variable.
_SELECTIONS = (*map(Method, ("groupby", "rolling", "expanding", "ewm")), operator.getitem, listed)


def as_summary(node: Node) -> Node:
    """The call as a summary to freeze if it is the plain summary of one whole variable, and otherwise as it is."""
    if not isinstance(node, Call) or set(node.keywords) - {"ddof", "q"}:
        return node
    learn = next((learn for function, learn in _BY_FUNCTION.items() if function is node.function), None)
    if isinstance(node.function, Method):
        learn = _PANDAS.get(node.function.name)
    variable, *options = node.operands
    if learn is None or not contains(variable, Column) or not all(isinstance(option, Constant) for option in options):
        return node
    if any(isinstance(step, Call) and step.function in _SELECTIONS for step in walk(variable)):
        return node
    return StatefulCall(learn, node.operands, node.keywords, summary=True)
