"""Maximises a likelihood whose linear predictor must stay within bounds, as a probability's log must stay below 0.

A log barrier grows from 0, at some `width` inside each bound, to infinity on it. The width then shrinks. Rows that stay
within it are the active constraints; if there are none, the optimum is the ordinary one.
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
    """An objective with a barrier, whose slope is about `strength`, within `width` of each bound."""

    objective: Objective
    bounds: tuple[float, float]
    width: float
    strength: float

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        value, score, curvature = self.objective(eta, block)
        slack, inwards = _slack(eta, self.bounds)
        # A log barrier, less as much of a parabola as joins it smoothly to 0 at u = 1.
        u = np.minimum(slack / self.width, 1.0)
        first = np.ones(1) if eta.ndim == 1 else np.eye(len(eta), 1)
        return Derivatives(
            value + self.strength * self.width * (np.log(u) + (u - 1) * (u - 3) / 2),
            score + first * (self.strength * inwards * (1 - u) ** 2 / u),
            curvature
            + (first if eta.ndim == 1 else first * first[:, None]) * (self.strength / self.width * (u**-2 - 1)),
        )


def _slack(eta: Array, bounds: tuple[float, float]) -> tuple[Array, Array]:
    """How far each row is from the nearer bound, and the direction away from it."""
    below, above = np.atleast_2d(eta)[0] - bounds[0], bounds[1] - np.atleast_2d(eta)[0]
    return np.minimum(below, above), np.where(below < above, 1.0, -1.0)


def newton_within(
    criterion: SummedCriterion, expected: Objective, bounds: tuple[float, float], theta: Array, units: Array
) -> tuple[OptimizeResult, Constrained, int]:
    """The optimum, the objective with its last barrier, and the count of rows on the boundary."""
    rows, predictor, objective = criterion.rows, criterion.predictor, criterion.objective

    def scales(block: Block) -> Array:
        eta = predictor.linearise(block, theta)[0]
        scores = np.abs(np.atleast_2d(objective(eta, block).score)[0])
        return np.array([_slack(eta, bounds)[0].sum(), np.minimum(scores, np.median(scores) or np.inf).sum()])

    def nearer_than(limits: Array, theta: Array, block: Block) -> Array:
        return np.asarray((_slack(predictor.linearise(block, theta)[0], bounds)[0] < limits[:, None]).sum(axis=1))

    slack, strength = rows.reduce(scales) / rows.size
    previous = theta
    barrier = Constrained(objective, bounds, np.inf, strength * np.sqrt(rows.size))
    for width in _WIDTHS * slack:
        barrier = replace(barrier, width=width)
        constrained = replace(criterion, objective=barrier)
        fallback = replace(criterion, objective=replace(barrier, objective=expected))
        result = newton(constrained, theta, units, fallback=fallback, tolerance=1e-11)
        active, on_bound = rows.reduce(partial(nearer_than, np.array([width, _WIDTHS[-1] * slack]), result.theta))
        if active == on_bound and result.bread is not None:
            break
        # The optimum moves in proportion to the width, so its next value can be extrapolated.
        predicted = result.theta + (result.theta - previous) / 10
        previous = result.theta
        theta = predicted if np.isfinite(constrained(predicted, False).value) else result.theta
    return result, barrier, int(active)


def find_inside(rows: Rows, bounds: tuple[float, float], target: float, units: Array) -> Array | None:
    """Coefficients that put every row's predictor within the bounds and near the target, or None."""
    theta = np.zeros(rows.width)
    for weight, margin in [(1.0, 1.0), (1e-4, 0.3), (1e-8, 1e-2), (1e-12, 1e-4)]:
        low, high = (bound + margin * (target - bound) if np.isfinite(bound) else bound for bound in bounds)
        objective = partial(_distances, low, high, target, weight)
        theta = newton(SummedCriterion(rows, Linear(), objective), theta, units, steps=30, tolerance=1e-6).theta
        if not rows.reduce(partial(_outside, bounds, theta)):
            return theta
    return None


def _outside(bounds: tuple[float, float], theta: Array, block: Block) -> bool:
    return bool(_slack(Linear().linearise(block, theta)[0], bounds)[0].min() <= 0)


def _distances(low: float, high: float, target: float, weight: float, eta: Array, block: Block) -> Derivatives:
    """Least squares on each row's distance from an interval and, with less weight, from a target."""
    gap, error = eta.clip(low, high) - eta, target - eta
    return Derivatives(-(gap**2 + weight * error**2) / 2, gap + weight * error, (gap != 0) + weight)
