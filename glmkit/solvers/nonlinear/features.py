"""The waves and peaks of a curve, read from its tree. Their minima are too many and too narrow for random guesses."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from glmkit.arrays import Array
from glmkit.formula.derivatives import Tape, degree, is_elementwise, parameters_of
from glmkit.formula.expression import Call, Column, Constant, Node, Parameter, contains, rewrite, walk
from glmkit.solvers.nonlinear.curve import Curve

SUMS = (np.add, np.subtract)
_QUARTER_TURN = Constant(math.pi / 2)


@dataclass(frozen=True, eq=False)
class Peak:
    """An even function of `axis - name`, or of `axis - log(name)` if it is `logged`."""

    axis: Node
    name: str
    logged: bool = False

    def parameter(self, places: Array, _names: tuple[str, ...]) -> Array:
        """The values of the parameter that put the peak at these places on the axis."""
        return np.exp(places) if self.logged else places


@dataclass(frozen=True, eq=False)
class Angle:
    """A line in `axis`, whose intercept is set by `phase`: the argument of a sine, or of a cosine written as one.

    `tape` computes it, with the axis as one more parameter.
    """

    axis: Node
    phase: str | None
    tape: Tape

    def line(self, theta: Array) -> tuple[float, float]:
        """The angle's intercept, and its slope in radians for each unit of the axis."""
        slope = np.zeros(1)
        intercept = self.tape.differentiate(np.append(theta, 0.0), {}, slope)
        return float(intercept), float(slope[0])


@dataclass(frozen=True, eq=False)
class Wave(Angle):
    """An angle whose slope is set by the parameter `name`."""

    name: str

    def parameter(self, slopes: Array, names: tuple[str, ...]) -> Array:
        """The values of the parameter that give these slopes. It is a frequency, a period, or the log of either."""
        one, two, four = (abs(self.line(np.where(np.array(names) == self.name, v, 1.0))[1]) for v in (1.0, 2.0, 4.0))
        if math.isclose(two * two, one * four):
            return np.asarray((slopes / one) ** (1 / np.log2(np.divide(two, one))))
        return np.asarray(1 + np.log(slopes / one) / np.log(np.divide(two, one)))


Feature: TypeAlias = Peak | Wave


def angles(curve: Curve) -> list[Angle]:
    """The arguments of the sines and cosines, where they are lines with a parameter in them."""
    if not curve.functions & {np.sin, np.cos}:
        return []
    calls = [node for node in walk(curve.tree) if isinstance(node, Call) and _calls(node, np.sin, np.cos)]
    arguments = [c.operands[0] if c.function is np.sin else Call(np.add, (*c.operands, _QUARTER_TURN)) for c in calls]
    return [angle for argument in arguments if (angle := _angle(argument, curve.names))]


def waves(curve: Curve) -> list[Wave]:
    """The angles whose frequency is a parameter."""
    return [angle for angle in angles(curve) if isinstance(angle, Wave)]


def features(curve: Curve) -> list[Feature]:
    """The waves and peaks that can be taken out of the curve one at a time."""
    separate: list[Feature] = []
    rest: Node | None = curve.tree
    candidates: list[Feature] = [*waves(curve), *_peaks(curve.tree, decays=False)]
    for feature in candidates:
        if rest is not None and feature.name in parameters_of(rest):
            separate.append(feature)
            rest = without(rest, {feature.name})
    return separate


def exchanged(one: Feature, other: Feature, theta: Array, names: tuple[str, ...]) -> Array:
    """The parameters with two peaks in each other's place, or two waves at each other's frequency."""
    first, second, result = names.index(one.name), names.index(other.name), theta.copy()
    if isinstance(one, Wave) and isinstance(other, Wave):
        result[first] = one.parameter(np.abs(other.line(theta)[1]), names)
        result[second] = other.parameter(np.abs(one.line(theta)[1]), names)
    else:
        result[[first, second]] = theta[[second, first]]
    return result


def without(node: Node, names: Collection[str]) -> Node | None:
    """The tree less the terms that hold these parameters, or None if nothing is left."""
    if parameters_of(node).isdisjoint(names):
        return node
    if not isinstance(node, Call):
        return None
    scaled = node.function is np.divide and parameters_of(node.operands[1]).isdisjoint(names)
    if not scaled and node.function not in (*SUMS, np.multiply, np.negative):
        return None
    kept = [without(operand, names) for operand in node.operands]
    vanishes = not any(kept) if node.function in SUMS else not all(kept)
    return None if vanishes else replace(node, operands=tuple(operand or Constant(0.0) for operand in kept))


def shape(node: Node) -> Hashable:
    """Equal for two trees that differ only in the names of their parameters."""
    if isinstance(node, Call):
        return (id(node.function), *map(shape, node.operands))
    if isinstance(node, Constant):
        return repr(node.value)
    return None if isinstance(node, Parameter) else node


def values_of(axis: Node, columns: Mapping[str, Array]) -> Array:
    """The axis in each row."""
    return np.asarray(Tape(axis, (), ()).value(np.empty(0), columns))


def origin(node: Node) -> Peak | None:
    """The axis and the parameter of `x - m`, `m - x`, `log(x) - log(m)` or `log(x / m)`."""
    match node:
        case Call(np.log, (Call(np.divide, (axis, Parameter(name))),)) if _is_axis(axis):
            return Peak(Call(np.log, (axis,)), name, logged=True)
        case Call(np.add | np.subtract, (left, right)) if _is_axis(left) or _is_axis(right):
            axis, other = (left, right) if _is_axis(left) else (right, left)
            match other:
                case Parameter(name):
                    return Peak(Call(np.negative, (axis,)) if node.function is np.add else axis, name)
                case Call(np.log, (Parameter(name),)) if node.function is np.subtract:
                    return Peak(axis, name, logged=True)
    return None


def _calls(node: Node, *functions: object) -> bool:
    return isinstance(node, Call) and node.function in functions


def _is_axis(node: Node) -> bool:
    return contains(node, Column) and not contains(node, Parameter)


def _peaks(node: Node, decays: bool) -> Iterator[Peak]:
    """`decays` is whether the node is in an exponent, a denominator or a power. Elsewhere, a square is a parabola."""
    if not isinstance(node, Call):
        return
    if not is_elementwise(node):
        # A density takes its place after its variable, as in norm.pdf(x, m, s). For another function this only
        # proposes a poor start.
        if len(node.operands) > 2 and _is_axis(node.operands[0]) and isinstance(node.operands[1], Parameter):
            yield Peak(node.operands[0], node.operands[1].name)
        return
    squared = node.function is np.power and isinstance(node.operands[1], Constant) and node.operands[1].value in (2, 4)
    if decays and (squared or _calls(node, np.square, np.absolute, np.cosh)):
        yield from [peak for inner in walk(node.operands[0]) if (peak := origin(inner))][:1]
    for position, operand in enumerate(node.operands):
        below = node.function is np.divide and position == 1
        yield from _peaks(operand, decays or below or _calls(node, np.exp, np.power))


def _axes(node: Node) -> Iterator[Node]:
    """The largest parts that hold data and no parameter, less any constant factor such as 2 pi."""
    scaled = isinstance(node, Call) and node.function is np.multiply and not all(map(_is_axis, node.operands))
    if _is_axis(node) and not scaled:
        yield node
    elif isinstance(node, Call):
        for operand in node.operands:
            yield from _axes(operand)


def _angle(argument: Node, names: tuple[str, ...]) -> Angle | None:
    axes = list(_axes(argument))
    if len(axes) != 1:
        return None
    # No parameter of the user's has an empty name.
    line = rewrite(argument, lambda node: Parameter("") if node == axes[0] else node)
    if degree(line, [""]) != 1:
        return None
    angle = Angle(axes[0], None, Tape(line, (*names, ""), [""]))
    used, ones = [name for name in names if name in parameters_of(argument)], np.ones(len(names))
    with np.errstate(all="ignore"):
        rates = [name for name in used if angle.line(ones + (np.array(names) == name))[1] != angle.line(ones)[1]]
    phase = next((name for name in used if name not in rates and degree(line, [name]) == 1), None)
    if len(rates) == 1:
        return Wave(angle.axis, phase, angle.tape, rates[0])
    return replace(angle, phase=phase) if phase else None
