"""Maximises a likelihood whose linear predictor must stay within bounds, as a probability's log must stay below 0.

A wall rises from nothing at some `width` inside each bound to infinity on it. The width then shrinks. Rows that stay
on the wall as it does are on the boundary; if none is left on it, the optimum is the ordinary one.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.contract import Derivatives, Linear, Objective
from glmkit.solvers.newton import OptimizeResult, SummedCriterion, newton

_WIDTHS = 10.0 ** -np.arange(1, 10)


@dataclass(frozen=True)
class Constrained:
    """An objective that pushes a row back with about `force` once its first predictor is within `width` of a bound."""

    objective: Objective
    bounds: tuple[float, float]
    width: float
    force: float

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        value, score, curvature = self.objective(eta, block)
        room, inwards = _room(eta, self.bounds)
        # A log barrier, less as much of a parabola as joins it smoothly to 0 at u = 1.
        u, first = np.minimum(room / self.width, 1.0), np.ones(1) if eta.ndim == 1 else np.eye(len(eta), 1)
        return Derivatives(
            value + self.force * self.width * (np.log(u) + (u - 1) * (u - 3) / 2),
            score + first * (self.force * inwards * (1 - u) ** 2 / u),
            curvature + (first if eta.ndim == 1 else first * first[:, None]) * (self.force / self.width * (u**-2 - 1)),
        )


def _room(eta: Array, bounds: tuple[float, float]) -> tuple[Array, Array]:
    """How far each row is from the nearer bound, and the way that leads from it."""
    below, above = np.atleast_2d(eta)[0] - bounds[0], bounds[1] - np.atleast_2d(eta)[0]
    return np.minimum(below, above), np.where(below < above, 1.0, -1.0)


def newton_within(
    criterion: SummedCriterion, expected: Objective, bounds: tuple[float, float], theta: Array, units: Array
) -> tuple[OptimizeResult, Constrained, int]:
    """The summit, the walled objective that it maximises, and the count of rows on the boundary."""
    rows, predictor, objective = criterion.rows, criterion.predictor, criterion.objective

    def scales(block: Block) -> Array:
        eta = predictor.linearise(block, theta)[0]
        pushes = np.abs(np.atleast_2d(objective(eta, block).score)[0])
        return np.array([_room(eta, bounds)[0].sum(), np.minimum(pushes, np.median(pushes) or np.inf).sum()])

    def nearer_than(limits: Array, theta: Array, block: Block) -> Array:
        return np.asarray((_room(predictor.linearise(block, theta)[0], bounds)[0] < limits[:, None]).sum(axis=1))

    room, force = rows.reduce(scales) / rows.size
    before, wall = theta, Constrained(objective, bounds, np.inf, force * np.sqrt(rows.size))
    for width in _WIDTHS * room:
        wall = replace(wall, width=width)
        constrained, fallback = (
            SummedCriterion(rows, predictor, replace(wall, objective=o)) for o in (objective, expected)
        )
        result = newton(constrained, theta, units, fallback=fallback, tolerance=1e-11)
        touching, arrived = rows.reduce(partial(nearer_than, np.array([width, _WIDTHS[-1] * room]), result.theta))
        if touching == arrived and result.bread is not None:
            break
        # The optimum moves in step with the width, so its next place can be foreseen.
        foreseen, before = result.theta + (result.theta - before) / 10, result.theta
        theta = foreseen if np.isfinite(constrained(foreseen, False).value) else result.theta
    return result, wall, int(touching)


def find_inside(rows: Rows, bounds: tuple[float, float], target: float, units: Array) -> Array | None:
    """Coefficients that put every row's predictor within the bounds and near the target, or None."""
    theta = np.zeros(rows.width)
    for pull, margin in [(1.0, 1.0), (1e-4, 0.3), (1e-8, 1e-2), (1e-12, 1e-4)]:
        low, high = (bound + margin * (target - bound) if np.isfinite(bound) else bound for bound in bounds)
        draw = _Drawn(low, high, target, pull)
        theta = newton(SummedCriterion(rows, Linear(), draw), theta, units, steps=30, tolerance=1e-6).theta
        if not rows.reduce(partial(_outside, bounds, theta)):
            return theta
    return None


def _outside(bounds: tuple[float, float], theta: Array, block: Block) -> bool:
    return bool(_room(Linear().linearise(block, theta)[0], bounds)[0].min() <= 0)


@dataclass(frozen=True)
class _Drawn:
    """Least squares on how far each row is from an interval, and less so from a target."""

    low: float
    high: float
    target: float
    pull: float

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        gap, off = eta.clip(self.low, self.high) - eta, self.target - eta
        return Derivatives(-(gap**2 + self.pull * off**2) / 2, gap + self.pull * off, (gap != 0) + self.pull)
