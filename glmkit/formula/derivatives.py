"""The derivatives of an expression in its parameters, by the chain rule from the root down.

For `a * exp(b * x)`, one sweep up finds u = b x, v = exp(u) and a v. One sweep down then gives the slope of the
whole in each operand: v for a, a for v, a v for u, and a v x for b. Only the call of a function that is not in
`SLOPES` is differenced, in each of the parameters under it.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.errors import FormulaError
from glmkit.formula.expression import Call, Column, Constant, Function, Node, Parameter, function_name, walk
from glmkit.formula.operators import TESTS
from glmkit.formula.values import all_finite

Numbers = Array | float
Slope = Callable[..., Numbers] | None

# For each operand, the function's slope in it, given the result f and the operands. None stands for 1.
SLOPES: dict[Function, tuple[Slope, ...]] = {
    np.add: (None, None),
    np.subtract: (None, lambda f, u, v: -1.0),
    np.positive: (None,),
    np.negative: (lambda f, u: -1.0,),
    np.multiply: (lambda f, u, v: v, lambda f, u, v: u),
    np.divide: (lambda f, u, v: np.divide(1.0, v), lambda f, u, v: -f / v),
    np.power: (lambda f, u, v: v * np.power(u, v - 1.0), lambda f, u, v: f * np.log(u)),
    np.deg2rad: (lambda f, u: math.pi / 180,),
    np.reciprocal: (lambda f, u: -f * f,),
    np.square: (lambda f, u: 2 * u,),
    np.sqrt: (lambda f, u: 0.5 / f,),
    np.cbrt: (lambda f, u: 1 / (3 * f * f),),
    np.hypot: (lambda f, u, v: u / f, lambda f, u, v: v / f),
    np.exp: (lambda f, u: f,),
    np.exp2: (lambda f, u: f * math.log(2),),
    np.expm1: (lambda f, u: np.exp(u),),
    np.log: (lambda f, u: 1 / u,),
    np.log2: (lambda f, u: 1 / (u * math.log(2)),),
    np.log10: (lambda f, u: 1 / (u * math.log(10)),),
    np.log1p: (lambda f, u: 1 / (1 + u),),
    np.logaddexp: (lambda f, u, v: np.exp(u - f), lambda f, u, v: np.exp(v - f)),
    np.sin: (lambda f, u: np.cos(u),),
    np.cos: (lambda f, u: -np.sin(u),),
    np.tan: (lambda f, u: 1 + f * f,),
    np.arcsin: (lambda f, u: 1 / np.sqrt(1 - u * u),),
    np.arccos: (lambda f, u: -1 / np.sqrt(1 - u * u),),
    np.arctan: (lambda f, u: 1 / (1 + u * u),),
    np.arctan2: (lambda f, u, v: v / (u * u + v * v), lambda f, u, v: -u / (u * u + v * v)),
    np.sinh: (lambda f, u: np.cosh(u),),
    np.cosh: (lambda f, u: np.sinh(u),),
    np.tanh: (lambda f, u: np.cosh(u) ** -2,),
    np.arcsinh: (lambda f, u: 1 / np.hypot(u, 1),),
    np.arccosh: (lambda f, u: 1 / np.sinh(f),),
    np.arctanh: (lambda f, u: 1 / (1 - u * u),),
    np.absolute: (lambda f, u: np.sign(u),),
    np.maximum: (lambda f, u, v: 1.0 * (u >= v), lambda f, u, v: 1.0 * (u < v)),
    np.minimum: (lambda f, u, v: 1.0 * (u <= v), lambda f, u, v: 1.0 * (u > v)),
    np.where: (lambda f, c, u, v: 0.0, lambda f, c, u, v: 1.0 * (c != 0), lambda f, c, u, v: 1.0 * (c == 0)),
    special.expit: (lambda f, u: f * special.expit(-u),),
    special.logit: (lambda f, u: 1 / (u * (1 - u)),),
    special.erf: (lambda f, u: 2 / math.sqrt(math.pi) * np.exp(-u * u),),
    special.erfc: (lambda f, u: -2 / math.sqrt(math.pi) * np.exp(-u * u),),
    special.ndtr: (lambda f, u: np.exp(-u * u / 2) / math.sqrt(2 * math.pi),),
    special.erfcx: (lambda f, u: 2 * u * f - 2 / math.sqrt(math.pi),),
    special.erfinv: (lambda f, u: np.exp(f * f) * math.sqrt(math.pi) / 2,),
    special.log_ndtr: (lambda f, u: np.exp(-u * u / 2 - f) / math.sqrt(2 * math.pi),),
    special.log_expit: (lambda f, u: special.expit(-u),),
    special.xlogy: (lambda f, u, v: np.log(v), lambda f, u, v: u / v),
    special.ndtri: (lambda f, u: np.exp(f * f / 2) * math.sqrt(2 * math.pi),),
    special.gamma: (lambda f, u: f * special.digamma(u),),
    special.gammaln: (lambda f, u: special.digamma(u),),
    special.digamma: (lambda f, u: special.polygamma(1, u),),
    special.j1: (lambda f, u: (special.jv(0, u) - special.jv(2, u)) / 2,),
    special.j0: (lambda f, u: -special.j1(u),),
    special.i0: (lambda f, u: special.i1(u),),
}
SLOPES |= {np.float_power: SLOPES[np.power], np.fabs: SLOPES[np.absolute], np.radians: SLOPES[np.deg2rad]}

# Their slopes jump.
KINKS = {np.absolute, np.fabs, np.maximum, np.minimum, np.where}
# These are flat wherever they have a slope at all.
STEPS = {*TESTS, np.sign, np.floor, np.ceil, np.rint, np.floor_divide, np.heaviside}

# A five-point difference errs by about the fourth power of the curvature over its step, and by the rounding of the
# function over its change. These two limits keep both near 1e-10.
_MOST_CURVATURE, _LEAST_CHANGE = 3e-3, 1e-6


def is_elementwise(call: Call) -> bool:
    """Whether the function is known to take arrays of any shape, entry by entry."""
    return isinstance(call.function, np.ufunc) or call.function is np.where


def parameters_of(node: Node) -> set[str]:
    """The names of the parameters in a tree."""
    return {leaf.name for leaf in walk(node) if isinstance(leaf, Parameter)}


def degree(node: Node, names: Collection[str]) -> int:
    """0 if the tree is free of these parameters, 1 if it is linear in them jointly, and more otherwise."""
    if not isinstance(node, Call):
        return int(isinstance(node, Parameter) and node.name in names)
    degrees = [degree(operand, names) for operand in node.operands]
    if node.function in (np.add, np.subtract, np.negative, np.positive):
        return max(degrees)
    if node.function is np.multiply:
        return sum(degrees)
    if node.function is np.divide:
        return degrees[0] + 2 * degrees[1]
    if node.function is np.where:
        return max(degrees) + degrees[0]
    return 2 * any(degrees)


def applied(call: Call, *operands: Any) -> Array:
    """The call's value as numbers. Parameters of shape (trials, 1) give a row for each trial."""
    if is_elementwise(call):
        return np.asarray(call.function(*operands), float)
    batched = [
        i for i, node in enumerate(call.operands) if not isinstance(node, Constant) and np.ndim(operands[i]) == 2
    ]
    results = []
    for trial in range(max((len(operands[i]) for i in batched), default=0)):
        # A function that we do not know gets what its author expects: plain numbers for the parameters.
        values = list(operands)
        for i in batched:
            values[i] = operands[i][trial, 0] if operands[i].shape[1] == 1 else operands[i][trial]
        results.append(np.atleast_1d(_called(call, values)))
    return np.array(np.broadcast_arrays(*results)) if results else _called(call, operands)


def _called(call: Call, operands: Sequence[object]) -> Array:
    try:
        return np.asarray(call.apply(operands), float)
    except Exception as error:
        # This is how `math` says that a trial value lies outside a function's domain.
        if isinstance(error, ArithmeticError) or (isinstance(error, ValueError) and "math domain" in str(error)):
            return np.asarray(np.nan)
        raise FormulaError(
            f"Cannot evaluate {function_name(call.function) or 'a function'}: {type(error).__name__}: {error}. "
            "It must take arrays for the columns and numbers for the parameters, and give a number for each row."
        ) from error


class _Step(NamedTuple):
    """One call: where its value goes, where its operands are, and its slopes in those that matter."""

    slot: int
    function: Callable[..., Array]
    operands: list[int]
    slopes: list[tuple[int, Slope]]


class Tape:
    """A tree as a flat list of steps, which gives its value and its derivatives in the `wanted` parameters."""

    def __init__(self, tree: Node, names: Sequence[str], wanted: Sequence[str]) -> None:
        self._names, self._wanted = names, wanted
        self._constants: list[Any] = []
        self._columns: list[tuple[int, str]] = []
        self._parameters: list[tuple[int, int]] = []
        self._targets: list[tuple[int, int]] = []
        self._steps: list[_Step] = []
        self._differenced: list[tuple[int, Tape, str]] = []
        self._record(tree)

    def _record(self, node: Node) -> tuple[int, bool]:
        """The node's slot, and whether it moves with a wanted parameter."""
        operands = [self._record(operand) for operand in node.operands] if isinstance(node, Call) else []
        slot = len(self._constants)
        self._constants.append(node.value if isinstance(node, Constant) else None)
        if isinstance(node, Call):
            known = SLOPES.get(node.function)
            slopes = [(at, known[i]) for i, (at, moves) in enumerate(operands) if moves] if known else []
            function = node.function if known else partial(applied, node)
            self._steps.append(_Step(slot, function, [at for at, _ in operands], slopes))
            if known or node.function in STEPS or not (names := parameters_of(node).intersection(self._wanted)):
                return slot, bool(slopes)
            call = Tape(node, self._names, ())
            self._differenced += [(slot, call, name) for name in names]
            return slot, True
        if isinstance(node, Column):
            self._columns.append((slot, node.name))
        if isinstance(node, Parameter):
            self._parameters.append((slot, self._names.index(node.name)))
            if node.name in self._wanted:
                self._targets.append((slot, self._wanted.index(node.name)))
                return slot, True
        return slot, False

    @property
    def exact(self) -> bool:
        """Whether no derivative is numerical."""
        return not self._differenced

    def _sweep(self, theta: Array, columns: Mapping[str, Array]) -> list[Array]:
        values = self._constants.copy()
        for slot, name in self._columns:
            values[slot] = columns[name]
        for slot, position in self._parameters:
            values[slot] = theta[position]
        for slot, function, operands, _ in self._steps:
            values[slot] = function(*[values[operand] for operand in operands])
        return values

    def value(self, theta: Array, columns: Mapping[str, Array]) -> Array:
        """The value of the tree."""
        return self._sweep(theta, columns)[-1]

    def differentiate(self, theta: Array, columns: Mapping[str, Array], jacobian: Array) -> Array:
        """Add the derivatives to `jacobian`, whose first axis is the wanted parameters, and return the value."""
        values = self._sweep(theta, columns)
        adjoints: dict[int, Numbers] = {len(values) - 1: 1.0}
        for slot, _, operands, slopes in reversed(self._steps):
            if slopes and (outer := adjoints.pop(slot, None)) is not None:
                arguments = [values[operand] for operand in operands]
                for operand, slope in slopes:
                    adjoints[operand] = outer if slope is None else _times(outer, slope(values[slot], *arguments))
        for slot, position in self._targets:
            jacobian[position] += _limit(adjoints.get(slot, 0.0))
        for slot, call, name in self._differenced:
            if slot in adjoints:
                inner = _difference(partial(call.value, columns=columns), theta, self._names.index(name), values[slot])
                jacobian[self._wanted.index(name)] += _limit(adjoints[slot] * inner)
        return values[-1]


def _times(outer: Numbers, inner: Numbers) -> Numbers:
    return inner if type(outer) is float and outer == 1 else outer * inner


def _limit(slope: Numbers) -> Numbers:
    """A chain of slopes that holds both 0 and infinity counts as 0, as does that of x ** b in b where x is 0."""
    if isinstance(slope, float):
        return 0.0 if math.isnan(slope) else slope
    return slope if all_finite(slope) else np.where(np.isnan(slope), 0.0, slope)


def _difference(function: Callable[[Array], Array], theta: Array, position: int, value: Array) -> Array:
    """The slope of a function in one of the parameters `theta`, at which it has the given value.

    The size of a parameter is only a first guess at the step: a peak at the year 2000 may be a month wide.
    """

    def rise(step: float) -> Array:
        moved = theta.copy()
        moved[position] += step
        return function(moved) - value

    step = 1e-4 * (abs(theta[position]) or 1.0)
    size = _largest(value)
    shrunk = False
    for _ in range(10):
        up, down = rise(step), rise(-step)
        change, curvature = _largest(up - down), _largest(up + down)
        outside = np.any(np.isfinite(value) & ~np.isfinite(up - down))
        if outside or curvature > _MOST_CURVATURE * change + 1e-14 * size:
            if not outside and shrunk and change < _LEAST_CHANGE * size:
                break
            step /= 10
            shrunk = True
        elif change < _LEAST_CHANGE * size and not shrunk:
            step *= 30
        else:
            break
    else:
        up, down = rise(step), rise(-step)
    slope = (8 * (rise(step / 2) - rise(-step / 2)) - (up - down)) / (6 * step)
    # At the edge of the function's domain, only one side has values.
    return np.where(np.isfinite(slope), slope, np.where(np.isfinite(up), up, -down) / step)


def _largest(values: Array) -> float:
    return float(np.abs(values).max(where=np.isfinite(values), initial=0.0))
