"""Firth's penalised likelihood adds half the log determinant of the information. Its maximum is always finite."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.cholesky import cholesky, inverse
from glmkit.solvers.contract import Derivatives, Linear, Objective
from glmkit.solvers.newton import Evaluation, SummedCriterion

# Up to this many columns the penalty's own curvature is exact, at a cost in their cube. It matters where rows are few.
_EXACT_COLUMNS, _EXACT_ROWS = 60, 20_000


@dataclass(frozen=True)
class Penalised:
    """A criterion. `expected` has the rows' information as its curvature, and `growth` gives the slope of its log."""

    rows: Rows
    objective: Objective
    expected: Objective
    growth: Callable[[Array], Array]

    def information(self, theta: Array) -> Array | None:
        """The Cholesky factor of the information."""
        curvature = SummedCriterion(self.rows, Linear(), self.expected)(theta, True).curvature
        return None if curvature is None else cholesky(curvature)

    def __call__(self, theta: Array, curved: bool) -> Evaluation:
        if (lower := self.information(theta)) is None:
            return Evaluation(-np.inf, theta * np.nan, None)
        bread = inverse(lower)
        objective, expected, growth = self.objective, self.expected, self.growth

        def adjusted(eta: Array, block: Block) -> Derivatives:
            value, score, curvature = objective(eta, block)
            half_hat = block.quadratic(bread) * expected(eta, block).curvature / 2
            rate = growth(eta)
            rate_slope = (growth(eta + 1e-5) - growth(eta - 1e-5)) / 2e-5
            second = rate_slope + rate**2 if exact else rate_slope
            return Derivatives(value, score + half_hat * rate, curvature - half_hat * second)

        exact = self.rows.width <= _EXACT_COLUMNS and self.rows.size <= _EXACT_ROWS
        value, gradient, curvature = SummedCriterion(self.rows, Linear(), adjusted)(theta, curved)
        if curvature is not None and exact:
            curvature = curvature + self._cross_terms(theta, bread)
        return Evaluation(value + float(np.log(lower.diagonal()).sum()), gradient, curvature)

    def _cross_terms(self, theta: Array, bread: Array) -> Array:
        """The curvature that comes from the effect of each coefficient on the inverse of the information."""
        expected, growth = self.expected, self.growth

        def slopes(block: Block) -> Array:
            eta = Linear().linearise(block, theta)[0]
            change = block.weigh(expected(eta, block).curvature) * growth(eta)
            return np.array([block.gram(change * column) for column in block.matrix()])

        relative = bread @ self.rows.reduce(slopes)
        return np.asarray(np.tensordot(relative, relative, ([1, 2], [2, 1])) / 2)
