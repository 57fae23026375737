"""The multinomial logit: a linear predictor for each outcome but the base."""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.blocks import Block, Jacobian, Restricted, Stacked
from glmkit.solvers.contract import Derivatives, Predictor
from glmkit.solvers.separation import Direction


@dataclass(frozen=True, eq=False)
class Multinomial(Predictor):
    """The predictor, and when called the objective. A block's "y" is the position of its outcome among the `outcomes`.

    Under separation the coefficients are infinitely far along each of the `limits`, which rules some outcomes out in
    some rows. Theta then holds only the `free` coefficients.
    """

    outcomes: int
    base: int
    limits: tuple[Direction, ...] = ()
    free: Positions | None = None

    @property
    def others(self) -> Positions:
        return np.delete(np.arange(self.outcomes), self.base)

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        jacobian: Jacobian = Stacked(block, self.outcomes - 1)
        if self.free is not None:
            jacobian = Restricted(jacobian, self.free)
            theta = jacobian.widened(theta)
        return block.dot(theta.reshape(self.outcomes - 1, -1).T), jacobian

    def possible(self, block: Block) -> Mask:
        """Which outcomes each row can have."""
        possible = np.ones((self.outcomes, block.size), bool)
        for limit in self.limits:
            movement = np.where(possible, self._with_base(limit.movement(block)), -np.inf)
            possible = movement >= movement.max(axis=0) - Direction.STRICT
        return possible

    def _with_base(self, eta: Array) -> Array:
        every = np.zeros((self.outcomes, eta.shape[1]))
        every[self.others] = eta
        return every

    def _shares(self, eta: Array, block: Block) -> tuple[Array, Array, Array]:
        """The probabilities, and their logs as a term for each outcome less one for the row."""
        every = self._with_base(eta)
        if self.limits:
            every[~self.possible(block)] = -np.inf
        every -= every.max(axis=0)
        shares = np.exp(every)
        total = shares.sum(axis=0)
        return shares / total, every, np.log(total)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        p = self._shares(eta, block)[0]
        return p, p[:, None] * (np.eye(self.outcomes)[:, self.others, None] - p[self.others])

    def links(self, eta: Array, block: Block) -> Array:
        """Each outcome's log odds against the base, or NaN where either of the two is ruled out."""
        possible = self.possible(block)
        return np.where(possible[self.others] & possible[self.base], eta, np.nan)

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        p, logs, log_total = self._shares(eta, block)
        # The other outcomes are summed, since 1 - p loses its digits in a row with an extreme value.
        rest = (1 - np.eye(self.outcomes)[self.others]) @ p
        p = p[self.others]
        curvature = p[:, None] * -p
        curvature[np.diag_indices(len(p))] = p * rest
        value = np.take_along_axis(logs, block.y[None], 0)[0] - log_total
        return Derivatives(value, np.where(block.y == self.others[:, None], rest, -p), curvature)

    def signs(self, block: Block) -> Array:
        """The inequalities that `find_direction` takes: no possible outcome may rise against the observed one."""
        observed = block.y == self.others[:, None]
        other = np.eye(self.outcomes)[:, self.others, None]
        return np.asarray((observed - other) * self.possible(block)[:, None])
