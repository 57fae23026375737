"""Random parameters of the sizes that the formula and the data call for, whatever their units.

The tree is walked from the root with a size to aim at. For `y ~ a * exp(-((x - m) / s) ** 2)`, the exponent should be
about 1. In it, x has a size of its own, so m is chosen among the values of x; s must then be about as large as x - m;
and a is left to bring the whole to the size of y. Every size is multiplied by a random factor.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, cast

import numpy as np

from glmkit.arrays import Array
from glmkit.formula.derivatives import applied, is_elementwise
from glmkit.formula.expression import Call, Column, Constant, Node, Parameter, contains
from glmkit.solvers.nonlinear.curve import Bounds, Curve

Numbers: TypeAlias = Array | float

PERIODIC = {np.sin, np.cos, np.tan}
_SUMS = (np.add, np.subtract, np.maximum, np.minimum, np.hypot, np.less, np.less_equal, np.greater, np.greater_equal)
_SCALED = (np.negative, np.positive, np.absolute)
# Sizes are judged on this many rows.
_ROWS = 24


def guess(
    curve: Curve, columns: Mapping[str, Array], bounds: Bounds, held: Array, random: np.random.Generator
) -> Array:
    """Fill in the NaN of `held`, which has a row of parameters for each guess. `columns` are the inputs and y."""
    size = len(columns["y"])
    some = {role: column[random.permutation(size)[:_ROWS]] for role, column in columns.items()}
    guesser = _Guesser(curve.names, some, bounds, held, random, size)
    guesser.aim(curve.tree, guesser.size_of(np.exp(some["y"]) if curve.logged else some["y"]))
    return np.hstack([guesser.guessed[name] for name in curve.names])


@dataclass
class _Guesser:
    """Values have the shape (guesses, rows), or one that broadcasts to it."""

    names: tuple[str, ...]
    columns: Mapping[str, Array]
    bounds: Bounds
    held: Array
    random: np.random.Generator
    rows: int
    guessed: dict[str, Array] = field(default_factory=dict)

    def aim(self, node: Node, size: Numbers) -> Numbers:
        """Guess the parameters of a node that have no value yet, so that it has about this size. Return its value."""
        if isinstance(node, Parameter):
            signs = np.where(self._uniform() < 0.6, 1.0, -1.0)
            return self._assign(node.name, signs * size * 10 ** self._normal(0.6))
        if isinstance(node, Constant):
            return cast(Numbers, node.value)
        if isinstance(node, Column):
            return self.columns[node.name]
        assert isinstance(node, Call)
        return np.asarray(applied(node, *self._operands(node, size)))

    def _operands(self, call: Call, size: Numbers) -> list[Numbers]:
        function, operands = call.function, call.operands
        if not contains(call, Parameter) or function in _SCALED or function is np.where:
            return [self.aim(operand, size) for operand in operands]
        if function in (*_SUMS, np.multiply, np.divide):
            return self._pair(call, size)
        if function is np.power:
            return self._power(operands[0], operands[1], size)
        if function in (np.sqrt, np.square):
            return [self.aim(operands[0], size ** (2 if function is np.sqrt else 0.5))]
        if function is np.exp:
            return [self._exponent(operands[0], size, 1.0)]
        if function in PERIODIC:
            # From part of a cycle over the data, to about a cycle in every few rows.
            return [self.aim(operands[0], (self.rows / 2) ** self._uniform())]
        if function in (np.log, np.log2, np.log10) and isinstance(operands[0], Parameter):
            return [self._assign(operands[0].name, np.abs(self._any_size()))]
        if is_elementwise(call):
            return [self.aim(operand, 1.0) for operand in operands]
        return [self._argument(operand) for operand in operands]

    def _pair(self, call: Call, size: Numbers) -> list[Numbers]:
        """The operand that has a size of its own goes first, and the other is made to suit it."""
        left, right = call.operands
        freedom = [(self._is_scalable(operand), not contains(operand, Column)) for operand in call.operands]
        swapped = freedom[0] > freedom[1]
        first, second = (right, left) if swapped else (left, right)
        known = self.aim(first, size if call.function in _SUMS else 1.0)
        if call.function is np.multiply:
            other = self.aim(second, size / self.size_of(known))
        elif call.function is np.divide:
            other = self.aim(second, self.size_of(known) * (size if swapped else 1 / size))
        elif isinstance(second, Parameter) and contains(first, Column):
            other = self._origin(second, -known if call.function is np.add else known)
        else:
            other = self.aim(second, self.size_of(known))
        return [other, known] if swapped else [known, other]

    def _power(self, base: Node, exponent: Node, size: Numbers) -> list[Numbers]:
        if contains(base, Column) or not (contains(exponent, Column) or isinstance(base, Constant)):
            power = self.aim(exponent, 1.0)
            fixed = isinstance(exponent, Constant) and exponent.value
            return [self.aim(base, size ** (1 / fixed) if fixed else 1.0), power]
        if isinstance(base, Parameter):
            # In r ** x, the log of r is a rate.
            power = self.aim(exponent, 1.0)
            rate = self._normal(2) / self.size_of(power)
            return [self._assign(base.name, np.exp(rate)), power]
        value = self.aim(base, 0.1)
        return [value, self._exponent(exponent, size, np.log(self.size_of(value)))]

    def _exponent(self, node: Node, size: Numbers, log_base: Numbers) -> Numbers:
        if isinstance(node, Parameter):
            return self._assign(node.name, (np.log(size) + self._normal(1.5)) / log_base)
        return self.aim(node, 1 / np.abs(log_base))

    def _origin(self, parameter: Parameter, values: Numbers) -> Array:
        """A parameter that is measured against some values: as a rule among them, or else of their size."""
        among = self._pick(values) + self._normal(0.2) * self._extent(values)[0]
        beyond = np.sign(self._uniform() - 0.5) * self.size_of(values) * 10 ** (3 * self._uniform() - 2)
        return self._assign(parameter.name, np.where(self._uniform() < 0.6, among, beyond))

    def _argument(self, node: Node) -> Numbers:
        """An operand of a function that is not traced, which may be a place, a width, a rate or a height."""
        if isinstance(node, Parameter):
            return self._assign(node.name, self._any_size() * np.where(self._uniform() < 0.75, 1, -1))
        return self.aim(node, 1.0)

    def _any_size(self) -> Array:
        factor = 10 ** self._normal(0.5)
        choices = [factor]
        for column in self.columns.values():
            choices += [self._pick(column), self.size_of(column) * factor, factor / self.size_of(column)]
        return self._pick(np.hstack(choices))

    def _is_scalable(self, node: Node) -> bool:
        """Whether a parameter that has no value yet can give the node any size."""
        if not isinstance(node, Call):
            return isinstance(node, Parameter) and node.name not in self.guessed
        if node.function in (np.multiply, np.divide):
            return any(map(self._is_scalable, node.operands))
        if node.function in (*_SUMS, *_SCALED, np.sqrt, np.square):
            return all(map(self._is_scalable, node.operands))
        if node.function is np.power and isinstance(node.operands[1], Constant):
            return self._is_scalable(node.operands[0])
        return (
            node.function in (np.exp, np.power) and not contains(node, Column) and self._is_scalable(node.operands[-1])
        )

    def _assign(self, name: str, values: Array) -> Array:
        """Give a parameter these values, moved within its bounds, unless it has some already."""
        if name not in self.guessed:
            position = self.names.index(name)
            lower, upper = self.bounds.lower[position], self.bounds.upper[position]
            inside = np.where(np.isfinite(lower), lower + np.abs(values), upper - np.abs(values))
            inside = np.where((lower <= inside) & (inside <= upper), inside, lower + (upper - lower) * self._uniform())
            values = np.where((lower <= values) & (values <= upper), values, inside)
            held = self.held[:, [position]]
            self.guessed[name] = np.where(np.isnan(held), values, held)
        return self.guessed[name]

    def size_of(self, values: Numbers) -> Array:
        """Something between the spread of the values and their magnitude, since either may be the one that counts."""
        spread, magnitude = self._extent(values)
        share = np.clip(3 * self._uniform() - 1, 0, 1)
        size = np.where(spread > 1e-12 * magnitude, spread**share * magnitude ** (1 - share), magnitude)
        return np.where((size > 0) & np.isfinite(size), size, 1.0)

    def _extent(self, values: Numbers) -> tuple[Array, Array]:
        """The mean absolute deviation and a typical magnitude of the finite values."""
        values = np.atleast_2d(np.where(np.isfinite(values), values, 0.0))
        spread = np.abs(values - values.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
        # One row's magnitude suits values that span many decades.
        single, mean = np.abs(self._pick(values)), np.abs(values).mean(axis=1, keepdims=True)
        return spread, np.where((single > 0) & (self._uniform() < 0.5), single, mean)

    def _pick(self, values: Numbers) -> Array:
        """For each guess, the value in a random row."""
        values = np.broadcast_to(values, (len(self.held), np.shape(values)[-1] if np.ndim(values) else 1))
        return np.take_along_axis(values, self.random.integers(values.shape[1], size=(len(values), 1)), axis=1)

    def _normal(self, deviation: float) -> Array:
        return self.random.normal(0, deviation, (len(self.held), 1))

    def _uniform(self) -> Array:
        return self.random.random((len(self.held), 1))
