"""The derivative of an expression in one column of the data, by the chain rule from the leaves up.

A row that lies on a kink takes the slope on its left, and a jump is no part of a slope.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import mul

import numpy as np

from glmkit.arrays import Array
from glmkit.formula import transforms
from glmkit.formula.derivatives import SLOPES, STEPS, Numbers
from glmkit.formula.evaluation import Context, evaluate
from glmkit.formula.expression import Call, Column, Function, Method, Node, columns_of, walk
from glmkit.formula.values import as_numbers, is_number

_THRESHOLDS = (np.less, np.less_equal, np.greater, np.greater_equal)


@dataclass(frozen=True)
class Slopes:
    """Derivatives in `column`, on the rows of `context`. `numerical` gives that of a call which has no rule."""

    context: Context
    column: str
    numerical: Callable[[Node], Array]

    @np.errstate(all="ignore")
    def of(self, node: Node) -> Numbers | None:
        """The slope in each row, one number that all rows share, or None if the expression is flat."""
        slope = self._chain(node)
        # Only the whole expression shows whether a threshold makes a jump, as in x * (x >= 3), or a kink.
        return self.numerical(node) if slope is not None and any(map(self._is_tied, walk(node))) else slope

    def _is_tied(self, node: Node) -> bool:
        if not isinstance(node, Call) or node.function not in _THRESHOLDS or self.column not in columns_of(node):
            return False
        left, right = (evaluate(operand, self.context).data for operand in node.operands)
        return is_number(left) and is_number(right) and bool(np.any(np.transpose(left) == np.transpose(right)))

    def _numbers(self, node: Node) -> Array:
        return np.asarray(as_numbers(evaluate(node, self.context), self.column), float)

    def _chain(self, node: Node) -> Numbers | None:
        if not isinstance(node, Call):
            return 1.0 if node == Column(self.column) else None
        if self.column not in columns_of(node):
            return None
        function: Function = np.power if node.function in (Method("pow"), pow) else node.function
        if isinstance(function, np.ufunc) and function in STEPS:
            return None
        if function in transforms.ROW_WISE:
            return self._through_transform(node)
        if (isinstance(function, np.ufunc) or function is np.where) and function in SLOPES and not node.keywords:
            return self._through_function(node, function)
        return self.numerical(node)

    def _through_function(self, call: Call, function: Function) -> Numbers | None:
        inner = [self._chain(operand) for operand in call.operands]
        if all(slope is None for slope in inner):
            return None
        slopes: Sequence[Numbers] = [0.0 if slope is None else slope for slope in inner]
        if function in (np.add, np.subtract):
            left, right = _aligned(slopes)
            return left + right if function is np.add else left - right
        result, *operands = _aligned([self._numbers(node) for node in (call, *call.operands)])
        slopes = _aligned([result, *slopes])[1:]
        if function in _KINKS:
            return _KINKS[function](*operands, *slopes)
        terms = [
            # Where the operand is flat, so is the whole, even at a point such as the root of 0.
            np.where(slope == 0, 0.0, slope * (1.0 if rule is None else rule(result, *operands)))
            for rule, slope, given in zip(SLOPES[function], slopes, inner, strict=True)
            if given is not None
        ]
        return sum(terms[1:], terms[0])

    def _through_transform(self, call: Call) -> Numbers | None:
        count = len(call.operands) - len(call.keywords)
        inner = [self._chain(operand) for operand in call.operands[:count]]
        state = {k: evaluate(v, self.context).data for k, v in zip(call.keywords, call.operands[count:], strict=True)}
        values = [self._numbers(operand) for operand in call.operands[:count]]
        terms: list[Array] = []
        for i, slope in enumerate(inner):
            if slope is None:
                continue
            slope = np.broadcast_to(np.transpose(slope), values[i].T.shape).T
            if call.function is transforms.tensor_product:
                terms.append(call.function(*values[:i], slope, *values[i + 1 :], **state))
            else:
                terms.append(mul(*_aligned([slope, _TRANSFORMS[call.function](values[i], **state)])))
        return sum(terms[1:], terms[0]) if terms else None


def _aligned(arrays: Sequence[Numbers]) -> Sequence[Numbers]:
    """Vectors as columns, if any of the arrays has several columns."""
    if all(np.ndim(array) < 2 for array in arrays):
        return arrays
    return [np.expand_dims(array, 1) if np.ndim(array) == 1 else array for array in arrays]


def _orthogonal_polynomials(x: Array, centres: Sequence[float], norms: Sequence[float]) -> Array:
    slopes = [0 * x, 0 * x]
    values = transforms.recurrence(x, centres, norms)
    for value, centre, before, norm in zip(values, centres, norms, norms[1:], strict=False):
        slopes.append((value + (x - centre) * slopes[-1] - before * slopes[-2]) / norm)
    return np.array(slopes[2:]).T


def _b_splines(x: Array, knots: Sequence[float], degree: int, first: int) -> Array:
    # On a knot, scipy takes the piece to the right.
    left = np.where(np.isin(x, knots), np.nextafter(x, -np.inf), x)
    return transforms.b_splines(left, knots, degree, first, derivative=1)


def _cubic_splines(x: Array, knots: Sequence[float], cyclic: bool, constraints: Array | None) -> Array:
    """Each column is the natural or periodic spline through its values at the knots. The first is straight outside."""
    from scipy.interpolate import CubicSpline

    heights = transforms.cubic_splines(np.array(knots), knots, cyclic, constraints)
    if cyclic:
        return CubicSpline(knots, np.vstack([heights[:-1], heights[0]]), bc_type="periodic")(x, 1)
    return CubicSpline(knots, heights, bc_type="natural")(np.clip(x, knots[0], knots[-1]), 1)


_TRANSFORMS: dict[Function, Callable[..., Array]] = {
    transforms.rescaled: lambda x, origin, unit: np.ones_like(x) / unit,
    transforms.powers: lambda x, degree: np.array([power * x ** (power - 1) for power in range(1, degree + 1)]).T,
    transforms.orthogonal_polynomials: _orthogonal_polynomials,
    transforms.b_splines: _b_splines,
    transforms.natural_splines: lambda x, knots, first: transforms.natural_splines(x, knots, first, derivative=1),
    transforms.cubic_splines: _cubic_splines,
}
# From the operands and then their slopes.
_KINKS: dict[Function, Callable[..., Array]] = {
    np.maximum: lambda u, v, du, dv: np.where(u == v, np.minimum(du, dv), np.where(u > v, du, dv)),
    np.minimum: lambda u, v, du, dv: np.where(u == v, np.maximum(du, dv), np.where(u < v, du, dv)),
    np.where: lambda test, u, v, _, du, dv: np.asarray(np.where(test != 0, du, dv)),
    **dict.fromkeys([np.absolute, np.fabs], lambda u, du: np.where(u == 0, -np.abs(du), np.sign(u) * du)),
}
