"""Maximises a likelihood whose linear predictor must stay within bounds, as a probability's log must stay below 0.

A wall rises from nothing at some `width` inside each bound to infinity on it. The width then shrinks. Rows that stay
on the wall as it does are on the boundary; if none is left on it, the optimum is the ordinary one.
"""

from dataclasses import dataclass, replace

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.contract import Derivatives, Linear, Objective
from glmkit.solvers.newton import Summed, Summit, climb

_WIDTHS = 10.0 ** -np.arange(1, 10)


@dataclass(frozen=True)
class Walled:
    """An objective that pushes a row back with about `force` once it is within `width` of a bound."""

    objective: Objective
    bounds: tuple[float, float]
    width: float
    force: float

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        value, score, curvature = self.objective(eta, block)
        u, inwards = self._depth(eta), np.where(eta - self.bounds[0] < self.bounds[1] - eta, 1.0, -1.0)
        # A log barrier, less as much of a parabola as joins it smoothly to 0 at u = 1.
        return Derivatives(
            value + self.force * self.width * (np.log(u) + (u - 1) * (u - 3) / 2),
            score + self.force * inwards * (1 - u) ** 2 / u,
            curvature + self.force / self.width * (1 / u**2 - 1),
        )

    def _depth(self, eta: Array) -> Array:
        return np.asarray(np.minimum(np.minimum(eta - self.bounds[0], self.bounds[1] - eta) / self.width, 1.0))

    def touching(self, theta: Array, block: Block) -> Mask:
        """Which rows are on the wall."""
        return self._depth(Linear().linearise(block, theta)[0]) < 1


def climb_within(
    rows: Rows, objective: Objective, expected: Objective, bounds: tuple[float, float], theta: Array, units: Array
) -> tuple[Summit, Walled, int]:
    """The summit, the walled objective that it maximises, and the count of rows on the boundary."""

    def scales(block: Block) -> Array:
        eta = Linear().linearise(block, theta)[0]
        room = np.minimum(eta - bounds[0], bounds[1] - eta)
        return np.array([block.size, room.sum(), np.abs(objective(eta, block).score).sum()])

    count, room, force = rows.reduce(scales)
    before, wall = theta, Walled(objective, bounds, np.inf, force / np.sqrt(count))
    for width in _WIDTHS * room / count:
        wall = replace(wall, width=width)
        surface, fallback = (Summed(rows, Linear(), replace(wall, objective=o)) for o in (objective, expected))
        summit = climb(surface, theta, units, fallback=fallback, tolerance=1e-11)
        touching = int(rows.reduce(lambda block: wall.touching(summit.theta, block).sum()))  # noqa: B023
        if not touching and summit.bread is not None:
            break
        # The optimum moves in step with the width, so its next place can be foreseen.
        foreseen, before = summit.theta + (summit.theta - before) / 10, summit.theta
        theta = foreseen if np.isfinite(surface(foreseen, False).value) else summit.theta
    return summit, wall, touching


def find_inside(rows: Rows, bounds: tuple[float, float], target: float, units: Array) -> Array | None:
    """Coefficients that put every row's predictor within the bounds and near the target, or None."""
    theta = np.zeros(rows.width)
    for pull, margin in [(1.0, 1.0), (1e-4, 0.3), (1e-8, 1e-2), (1e-12, 1e-4)]:
        low, high = (bound + margin * (target - bound) if np.isfinite(bound) else bound for bound in bounds)
        draw = _Drawn(low, high, target, pull)
        theta = climb(Summed(rows, Linear(), draw), theta, units, steps=30, tolerance=1e-6).theta
        if not rows.reduce(lambda block: _outside(Linear().linearise(block, theta)[0], bounds)):  # noqa: B023
            return theta
    return None


def _outside(eta: Array, bounds: tuple[float, float]) -> bool:
    return bool(eta.min() <= bounds[0] or eta.max() >= bounds[1])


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
