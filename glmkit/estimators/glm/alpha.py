"""Estimates a negative binomial's alpha together with the coefficients, setting out from the Poisson's."""

from dataclasses import replace

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.estimators.glm.solving import Ascent, Solution
from glmkit.families.distributions import Likelihood, NegativeBinomial
from glmkit.families.overdispersion import JointLikelihood, WithAlpha

# An alpha that adds less than this share to the variance is 0.
_NEGLIGIBLE = 1e-6
# The joint likelihood holds some thirty numbers for each row.
_BLOCK_ROWS = 8192


def with_alpha(poisson: Solution) -> Solution:
    """The joint solution, whose theta ends with log(alpha); or the Poisson's own, if alpha is best left at 0."""
    setting, theta, linked = poisson.setting, poisson.optimum.theta, poisson.setting.predictor

    def moments(block: Block) -> Array:
        mean = linked.mean(linked.linearise(block, theta)[0], block)[0]
        return np.array([block.total(term) for term in ((block.y - mean) ** 2 - block.y, mean * mean, mean)])

    # The excess is twice the likelihood's slope at alpha = 0.
    excess, squares, total = setting.rows.reduce(moments)
    if excess <= _NEGLIGIBLE * total:
        return poisson
    objective, units = JointLikelihood(linked.link), np.append(setting.units, 1.0)
    ascent = Ascent(WithAlpha(linked), objective, replace(objective, observed=False), setting.likelihood.bounds, units)
    start = np.append(theta, np.log(excess / squares))
    joint = ascent.solution(setting, start, ascent.first_try(setting.ground.in_blocks_of(_BLOCK_ROWS), start))
    family = NegativeBinomial("negative_binomial", alpha=float(np.exp(joint.optimum.theta[-1])))
    return replace(joint, setting=replace(setting, likelihood=Likelihood(family, linked.link)))
