"""The negative binomial likelihood with log(alpha) as a second predictor, the same in every row."""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.families.distributions import Likelihood, NegativeBinomial, small_counts
from glmkit.families.links import Link, Log
from glmkit.solvers.contract import Derivatives


@dataclass(frozen=True)
class JointLikelihood:
    """It leaves out log(y!). In expectation the two predictors do not interact, which is what R's `glm.nb` assumes."""

    link: Link
    observed: bool = True

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        y, alpha = block.y, float(np.exp(eta[1, :1].sum()))
        family, mean = NegativeBinomial("negative_binomial", alpha=alpha or 1e-300), self.link.shape(eta[0]).mean
        log_excess, share = np.log1p(alpha * mean), 1 / (1 + alpha * mean)
        rest, spread = alpha * mean * share, log_excess / family.alpha
        pull = (mean + y * (alpha * mean)) * share
        score, curvature = np.empty((2, block.size)), np.empty((2, 2, block.size))
        if isinstance(self.link, Log):
            value, score[0] = y * (eta[0] - log_excess) - spread, y - pull
            curvature[0, 0] = (pull if self.observed else mean) * share
        else:
            value, score[0], curvature[0, 0] = Likelihood(family, self.link, self.observed)(eta[0], block)
        rising, first, second = family.rising(y)
        score[1] = first + spread - pull
        curvature[0, 1] = curvature[1, 0] = score[0] * rest * self.observed
        curvature[1, 1] = spread - second + share * (pull - 2 * mean)
        return Derivatives(value + rising, score, curvature)


def saturated_sums(alpha: float, block: Block) -> Array:
    """The joint likelihood where each mean is its response, and the part of it that depends on no mean."""
    family, y = NegativeBinomial("negative_binomial", alpha=alpha), block.y
    weights = np.ones(block.size) if block.weights is None else block.weights
    if (counts := small_counts(y)) is not None:
        weights = np.bincount(counts, block.weights)
        y = np.arange(len(weights), dtype=float)
    rising = family.rising(y)[0] @ weights
    return np.array([family.kernel(y, y) @ weights + rising, rising])
