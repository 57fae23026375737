"""Traces the user's own functions, so that they get exact derivatives and a search that knows their shape.

A function is called once on symbols. If it only does arithmetic on them, what it returns is its expression tree.
"""

from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from glmkit.formula.derivatives import is_elementwise
from glmkit.formula.expression import Call, Constant, Function, Node, Parameter, contains

# A function that loops can double its tree at each turn. Past this many nodes, it is quicker to difference it.
_MOST_NODES = 300


class _Symbol(NDArrayOperatorsMixin):
    """Records the elementwise steps that it goes through, and raises at any other."""

    def __init__(self, node: Node, size: int = 1) -> None:
        self.node, self.size = node, size

    # Python turns `total += term` into `total = total + term` when the first is declined.
    def _declined(self, other: object) -> object:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = _declined

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> object:
        if method != "__call__" or ufunc.nout != 1 or ufunc.signature or options:
            return NotImplemented
        return _joined(ufunc, operands)

    def __array_function__(self, function: Function, types: object, operands: Any, options: object) -> object:
        if function is np.where and len(operands) == 3:
            return _joined(np.where, operands)
        if function is np.clip and len(operands) == 3 and not options:
            value, least, most = operands
            value = value if least is None else np.maximum(value, least)
            return value if most is None else np.minimum(value, most)
        return NotImplemented

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("A symbol has no values.")

    def __bool__(self) -> bool:
        raise TypeError("A symbol is neither true nor false.")


def _joined(function: Function, operands: tuple[Any, ...]) -> _Symbol:
    symbols = [operand if isinstance(operand, _Symbol) else _Symbol(Constant(float(operand))) for operand in operands]
    size = 1 + sum(symbol.size for symbol in symbols)
    if size > _MOST_NODES:
        raise TypeError("The expression is too long to trace.")
    return _Symbol(Call(function, tuple(symbol.node for symbol in symbols)), size)


def traced(node: Node) -> Node:
    """The tree of what a call does with its parameters, or the node itself if that cannot be traced."""
    if type(node) is not Call or is_elementwise(node) or not contains(node, Parameter):
        return node
    try:
        result = node.apply([o.value if isinstance(o, Constant) else _Symbol(o) for o in node.operands])
    except Exception:
        return node
    return result.node if isinstance(result, _Symbol) else node
