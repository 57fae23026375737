"""Estimates a negative binomial's alpha together with the coefficients, setting out from the Poisson's."""

from dataclasses import replace

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.estimators.climbing import peak
from glmkit.estimators.glm.solving import Solution
from glmkit.families.distributions import Likelihood, NegativeBinomial
from glmkit.families.links import Linked
from glmkit.families.overdispersion import JointLikelihood, WithAlpha
from glmkit.solvers.contract import Optimum

# An alpha that adds less than this share to the variance is 0.
_NEGLIGIBLE = 1e-6


def with_alpha(poisson: Solution) -> Solution:
    """The joint solution, whose theta ends with log(alpha); or the Poisson's own, if alpha is best left at 0."""
    setting, theta, linked = poisson.setting, poisson.optimum.theta, poisson.optimum.predictor
    assert isinstance(linked, Linked)

    def moments(block: Block) -> Array:
        mean = linked.mean(linked.linearise(block, theta)[0], block)[0]
        return np.array([block.total(term) for term in ((block.y - mean) ** 2 - block.y, mean * mean, mean)])

    # The excess is twice the likelihood's slope at alpha = 0.
    excess, squares, total = setting.rows.reduce(moments)
    if excess <= _NEGLIGIBLE * total:
        return poisson
    predictor, objective, units = WithAlpha(linked), JointLikelihood(linked.link), np.append(poisson.units, 1.0)
    expected = replace(objective, observed=False)
    summit = setting.ground.maximise(predictor, objective, np.append(theta, np.log(excess / squares)), units, expected)
    theta, bread = peak(setting.rows, summit, units)
    family = NegativeBinomial("negative_binomial", alpha=float(np.exp(theta[-1])))
    optimum = Optimum(setting.rows, predictor, objective, theta, bread, expected=expected)
    return Solution(replace(setting, likelihood=Likelihood(family, linked.link)), optimum, summit.value, units)
