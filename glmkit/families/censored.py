"""A normal response that is censored at a lower limit, an upper one, or both."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.solvers.contract import Derivatives, Predictor

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
# No double can show the probability beyond this many standard deviations.
_FAR = 40.0


@dataclass(frozen=True)
class Censored(Predictor):
    """The predictors are the latent mean and log(sigma). When called, it is the objective.

    A block's own "lower" and "upper" take the place of these limits.
    """

    lower: float = -math.inf
    upper: float = math.inf

    def limits(self, block: Block) -> tuple[Array | float, Array | float]:
        return block.auxiliary.get("lower", self.lower), block.auxiliary.get("upper", self.upper)

    def observed(self, block: Block) -> tuple[Array, Array]:
        """The response, moved to any limit that it is beyond, and its side: -1 at the lower, 1 at the upper, or 0."""
        lower, upper = self.limits(block)
        return block.y.clip(lower, upper), (block.y >= upper).view(np.int8) - (block.y <= lower).view(np.int8)

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        eta = np.empty((2, block.size))
        eta[0], eta[1] = block.dot(theta[:-1]), theta[-1]
        return eta, Stacked(block, 1, 1)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        """The mean of the observed response."""
        lower, upper = self.limits(block)
        sigma = np.exp(eta[1])
        ends = np.array([lower - eta[0], upper - eta[0]]).clip(-_FAR * sigma, _FAR * sigma) / sigma
        distances = np.abs(ends)
        densities, tails = np.exp(-0.5 * ends * ends - _LOG_ROOT_TWO_PI), special.ndtr(-distances)
        # The mean by which a standard normal passes each end, on the side away from 0.
        excesses = densities - distances * tails
        between = special.ndtr(np.minimum(ends[1], -ends[0])) - special.ndtr(np.minimum(ends[0], -ends[1]))
        mean = eta[0].clip(lower, upper) + sigma * (excesses[0] - excesses[1])
        return mean, np.array([between, sigma * (densities[0] - densities[1])])

    def links(self, eta: Array, block: Block) -> Array:
        return np.asarray(eta[0])

    def unit(self, eta: Array) -> Array:
        return np.asarray(np.exp(eta[1]))

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        y, sides = self.observed(block)
        log_sigma = eta[1, :1].sum()
        precision = np.exp(-log_sigma)
        z = (y - eta[0]) * precision
        # Each row's log likelihood, with minus its first two derivatives in z.
        value, first, second = -0.5 * z * z - (log_sigma + _LOG_ROOT_TWO_PI), z.copy(), np.ones(block.size)
        censored = np.flatnonzero(sides != 0)
        side = sides[censored]
        depth = -side * z[censored]
        value[censored] = log_tail = special.log_ndtr(depth)
        hazard = np.exp(-0.5 * depth * depth - _LOG_ROOT_TWO_PI - log_tail)
        first[censored], second[censored] = side * hazard, hazard * (hazard + depth)
        mixed = second * z + first
        score, curvature = np.empty((2, block.size)), np.empty((2, 2, block.size))
        score[0], score[1] = first * precision, first * z - (sides == 0)
        curvature[0, 0], curvature[1, 1] = second * precision**2, mixed * z
        curvature[0, 1] = curvature[1, 0] = mixed * precision
        return Derivatives(value, score, curvature)
