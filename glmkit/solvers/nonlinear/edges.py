"""A minimum on the edge of a curve's domain, as where sqrt(c - x) is zero in the row with the greatest x.

The slope is infinite there, so a descent stalls. One parameter is then written in terms of the others, such that
the root stays at zero in that row, and the descent goes on in the rest.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.formula.derivatives import Tape, degree, parameters_of
from glmkit.formula.expression import Call, Column, Constant, Node, Parameter, rewrite
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares

# A root is at its edge if its argument is this share of its greatest.
_NEAR = 1e-4
_SECANTS = 3


def along_edge(criterion: SumOfSquares, point: Iterate) -> Iterate:
    """The minimum on the edge at which a descent stalled. If there is none, the point itself."""
    if point.converged or math.isinf(point.length):
        return point
    names = criterion.curve.names
    for argument in criterion.curve.radicands:
        least, row, most = criterion.rows.reduce(partial(_extremes, Tape(argument, names, ()), point.theta), _wider)
        movable = [n for n, low, high in zip(names, *criterion.bounds, strict=True) if low < high]
        movable = [name for name in movable if name in parameters_of(argument)]
        if movable and abs(least) <= _NEAR * most:
            name = min(movable, key=lambda name: degree(argument, [name]))
            with np.errstate(all="ignore"):
                edge = _on_edge(criterion, point.theta, argument, row, name)
            if edge.converged and edge.length <= point.length * (1 + 1e-7):
                return edge
    return point


class _Extremes(NamedTuple):
    """`row` is the one in which an argument is least."""

    least: float
    row: dict[str, float]
    most: float


def _wider(one: _Extremes, other: _Extremes) -> _Extremes:
    return (one if one.least <= other.least else other)._replace(most=max(one.most, other.most))


def _extremes(argument: Tape, theta: Array, block: Block) -> _Extremes:
    values = argument.value(theta, block.auxiliary) + np.zeros(block.size)
    least = values.argmin()
    return _Extremes(values[least], {role: x[least] for role, x in block.auxiliary.items()}, values.max())


def _on_edge(criterion: SumOfSquares, theta: Array, argument: Node, row: dict[str, float], name: str) -> Iterate:
    curve, theta = criterion.curve, theta.copy()
    position, rest = curve.names.index(name), np.array(curve.names) != name
    in_row = rewrite(argument, lambda node: Constant(row[node.name]) if isinstance(node, Column) else node)
    # Rounding may leave the argument just below zero.
    clipped = Call(np.maximum, (Constant(0.0), argument))
    tree = rewrite(curve.tree, lambda node: clipped if node == argument else node)
    converged = True
    edges: tuple[str, ...] = ()
    for _ in range(_SECANTS):
        root = _root(in_row, name, theta[position])
        if rest.any():
            reduced = criterion.over(_with(tree, name, root), rest)
            inner = along_edge(reduced, reduced.descend(theta[rest], tolerance=1e-10, most=100))
            theta[rest], converged, edges = inner.theta, inner.converged, inner.edges
        theta[position] = Tape(root, curve.names, ()).value(theta, {})
    slopes = np.zeros(len(theta))
    Tape(in_row, curve.names, curve.names).differentiate(theta, {}, slopes)
    inward = np.where(rest, 0.0, np.sign(slopes) * np.spacing(np.abs(theta)))
    for steps in (0, 1, 4, 64, 4096):
        if math.isfinite((point := criterion.at(theta + steps * inward)).length):
            break
    inside = criterion.at(point.theta + 1e5 * inward)
    converged = converged and inside.length >= point.length - point.rounding
    return replace(point, converged=converged, edges=(name, *edges))


def _root(argument: Node, name: str, value: float) -> Node:
    """The secant's estimate of where a parameter, now at `value`, makes the argument zero. It is exact for a line."""
    step = 1e-3 * (abs(value) or 1.0)
    here, there = (_with(argument, name, Constant(at)) for at in (value, value + step))
    share = Call(np.divide, (here, Call(np.subtract, (here, there))))
    return Call(np.add, (Constant(value), Call(np.multiply, (Constant(step), share))))


def _with(tree: Node, name: str, replacement: Node) -> Node:
    return rewrite(tree, lambda node: replacement if node == Parameter(name) else node)
