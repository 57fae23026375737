"""The negative binomial likelihood with log(alpha) as a second predictor, the same in every row."""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.families.distributions import Likelihood, NegativeBinomial
from glmkit.families.links import Link, Log
from glmkit.solvers.contract import Derivatives


@dataclass(frozen=True)
class JointLikelihood:
    """It leaves out log(y!). In expectation the two predictors do not interact, which is what R's `glm.nb` assumes."""

    link: Link
    observed: bool = True

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        y = block.y
        alpha = float(np.exp(eta[1, :1].sum()))
        family = NegativeBinomial(alpha=alpha or 1e-300)
        mean = self.link.shape(eta[0]).mean
        excess = alpha * mean
        log_excess, share = np.log1p(excess), 1 / (1 + excess)
        rest, spread = excess * share, log_excess / family.alpha
        # The expected rate of a row, given its count.
        posterior = (mean + y * excess) * share
        score, curvature = np.empty((2, block.size)), np.empty((2, 2, block.size))
        if isinstance(self.link, Log):
            value, score[0] = y * (eta[0] - log_excess) - spread, y - posterior
            curvature[0, 0] = (posterior if self.observed else mean) * share
        else:
            value, score[0], curvature[0, 0] = Likelihood(family, self.link, self.observed)(eta[0], block)
        rising, first, second = family.rising(y)
        score[1] = first + spread - posterior
        curvature[0, 1] = curvature[1, 0] = score[0] * rest if self.observed else 0.0
        curvature[1, 1] = spread - second + share * (posterior - 2 * mean)
        return Derivatives(value + rising, score, curvature)


def saturated_sums(alpha: float, block: Block) -> Array:
    """The joint likelihood where each mean is its response, and the part of it that depends on no mean."""
    family = NegativeBinomial(alpha=alpha)
    rising = block.total(family.rising(block.y)[0])
    return np.array([block.total(family.kernel(block.y, block.y)) + rising, rising])
