"""A nonlinear expression as a predictor, and the limits on its parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.blocks import Block
from glmkit.formula.derivatives import KINKS, SLOPES, Tape, degree
from glmkit.formula.expression import Call, Column, Constant, Node, Parameter, columns_of, contains, walk
from glmkit.formula.tracing import traced
from glmkit.formula.values import all_finite
from glmkit.solvers.contract import Predictor


class Bounds(NamedTuple):
    """The least and greatest value of each parameter. Where the two are equal, the parameter is held there."""

    lower: Array
    upper: Array

    def clip(self, theta: Array) -> Array:
        """The nearest values within the bounds. The parameters run along the last axis."""
        return np.asarray(np.minimum(np.maximum(theta, self.lower), self.upper))

    def holding(self, held: Mask, values: Array | float) -> "Bounds":
        """The same bounds, with some parameters held at these values."""
        return Bounds(np.where(held, values, self.lower), np.where(held, values, self.upper))


@dataclass(frozen=True, eq=False)
class Curve(Predictor):
    """A tree whose columns are the auxiliary columns of a block. If it is `logged`, the predictor is its log."""

    tree: Node
    names: tuple[str, ...]
    logged: bool = False

    def __getstate__(self) -> dict[str, object]:
        # The cached tape holds lambdas, which cannot be pickled.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def predictor_tree(self) -> Node:
        return Call(np.log, (self.tree,)) if self.logged else self.tree

    @cached_property
    def tape(self) -> Tape:
        """Gives the predictor, and its derivatives in all the parameters."""
        return Tape(self.predictor_tree, self.names, self.names)

    @cached_property
    def linear(self) -> Positions:
        """Some parameters in which the tree is linear once the others are fixed, such as a and c in a e^(bx) + c."""
        linear: list[str] = []
        for name in self.names:
            if degree(self.tree, {*linear, name}) == 1:
                linear.append(name)
        return np.array([self.names.index(name) for name in linear], np.intp)

    @cached_property
    def inputs(self) -> list[str]:
        """The roles of the auxiliary columns that the tree reads."""
        return columns_of(self.tree)

    @cached_property
    def radicands(self) -> list[Node]:
        """The arguments of roots and fractional powers that hold a parameter. The domain ends where one is zero."""
        roots = [node for node in walk(self.tree) if isinstance(node, Call) and _is_root(node)]
        return [root.operands[0] for root in roots if contains(root.operands[0], Parameter)]

    @cached_property
    def functions(self) -> set[object]:
        """The functions that are applied to parameters."""
        return {node.function for node in walk(self.tree) if isinstance(node, Call) and contains(node, Parameter)}

    @property
    def exact(self) -> bool:
        """Whether no derivative is numerical."""
        return self.tape.exact

    @np.errstate(all="ignore")
    def value(self, theta: Array, block: Block) -> Array:
        """The predictor in each row."""
        return np.asarray(self.tape.value(theta, block.auxiliary) + np.zeros(block.size))

    def undefined(self, theta: Array, block: Block) -> Mask:
        """The rows in which the predictor is not finite."""
        return ~np.isfinite(self.value(theta, block))

    @np.errstate(all="ignore")
    def looks_across_rows(self, theta: Array, block: Block) -> bool:
        """Whether a function that is not traced gives some of the rows other values when the rest are absent."""
        whole, middle = self.value(theta, block), np.zeros(block.size, bool)
        middle[block.size // 4 : 3 * block.size // 4 : 2] = True

        def differs(some: Mask) -> bool:
            part = self.tape.value(theta, {role: column[some] for role, column in block.auxiliary.items()})
            # The margin is for an adaptive integrator, whose steps depend on the span that it is asked for.
            return not np.allclose(part, whole[some], rtol=1e-6, atol=1e-4 * np.ptp(whole))

        try:
            return block.size > 1 and (differs(middle) or differs(~middle))
        except ValueError:
            return True

    def differentiate(self, theta: Array, block: Block, jacobian: Array) -> Array | float:
        """Fill in the Jacobian and return the predictor. A row on the edge of the domain has no slope to count."""
        value: Array | float = self.tape.differentiate(theta, block.auxiliary, jacobian)
        if self.radicands and not all_finite(jacobian.ravel()):
            jacobian[np.isinf(jacobian)] = 0.0
        return value

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Block]:
        eta, jacobian = np.empty(block.size), np.zeros((len(theta), block.size))
        with np.errstate(all="ignore"):
            eta[:] = self.differentiate(theta, block, jacobian)
        # A new row may lie where the curve has no value. Its prediction is missing.
        eta[np.isinf(eta)] = np.nan
        return eta, Block(jacobian)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array | float]:
        if not self.logged:
            return eta, 1.0
        value = np.exp(eta)
        return value, value

    def working(self, params: Array) -> Array:
        """The theta at which `linearise` gives the curve with these parameters."""
        return params

    def term_sizes(self, block: Block, params: Array) -> Array:
        """How large the terms of the mean are in each row. Where they nearly cancel, this sets its rounding error."""
        eta, jacobian = Curve.linearise(self, block, params)
        return np.asarray(self.mean(eta, block)[1] * (np.abs(params) @ np.abs(jacobian.dense)))

    def slope(self, tangents: Mapping[str, str]) -> "Curve | None":
        """The derivative of the mean in a column, or None if the curve is not known to be smooth in it.

        `tangents` maps the role of each input that moves with the column to the role that holds its derivative.
        """
        calls = [node for node in walk(self.tree) if isinstance(node, Call) and _reads(node, tangents)]
        if all(call.function in SLOPES and call.function not in KINKS for call in calls) and _reads(
            self.tree, tangents
        ):
            return replace(self, tree=_derivative(self.tree, tangents), logged=False)
        return None


def _reads(node: Node, roles: Mapping[str, str]) -> bool:
    return not roles.keys().isdisjoint(columns_of(node))


def _derivative(node: Node, tangents: Mapping[str, str]) -> Node:
    """The chain rule, as a tree that has exact derivatives in the parameters in its turn."""
    if isinstance(node, Column):
        return Column(tangents[node.name])
    assert isinstance(node, Call)
    terms = []
    for operand, rule in zip(node.operands, SLOPES[node.function], strict=True):
        if _reads(operand, tangents):
            inner = _derivative(operand, tangents)
            terms.append(traced(Call(partial(_chained, rule), (inner, node, *node.operands))) if rule else inner)
    return reduce(lambda left, right: Call(np.add, (left, right)), terms)


def _chained(rule: Callable[..., Array | float], inner: Array, *arguments: Array) -> Array:
    return inner * rule(*arguments)


def _is_root(call: Call) -> bool:
    if call.function is np.power:
        return not isinstance(exponent := call.operands[1], Constant) or bool(exponent.value % 1)
    return call.function is np.sqrt
