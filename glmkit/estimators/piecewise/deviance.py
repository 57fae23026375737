"""The deviance of a sorted sample as a function of its linear predictor, for the searches."""

from collections.abc import Callable

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.starting import MeanResponse
from glmkit.estimators.piecewise.plan import PURPOSE
from glmkit.families.distributions import Likelihood
from glmkit.solvers.breaks.deviance import Deviance, Terms
from glmkit.solvers.contract import fixed_part

_ROLES = ("y", "weights", "trials", "offset", "exposure")


@np.errstate(all="ignore")
def deviance_of(sample: Sample, given: Likelihood | None, sorted_column: Callable[[str], Array]) -> Deviance:
    """Without a likelihood, it is the sum of squares."""
    likelihood, part = given or likelihood_named("gaussian"), sample.rows.parts.only(PURPOSE)
    roles = [role for role in _ROLES if role in part.auxiliary or role in part.labels]
    columns = {role: sorted_column(role).astype(float, copy=False) for role in roles}
    block = Block(np.empty((0, len(columns["y"]))), auxiliary=columns)
    family, link, (low, high) = likelihood.family, likelihood.link, likelihood.bounds
    offset, saturated = fixed_part(block), family.saturated(block)

    @np.errstate(all="ignore")
    def terms(linear: Array) -> Terms:
        eta = linear + offset if np.ndim(offset) else linear
        value, score, curvature = family.derivatives(link, eta, block, True)
        if not (curvature >= 0).all():
            curvature = family.derivatives(link, eta, block, False).curvature
        if likelihood.is_bounded:
            value = np.where((low < eta) & (eta < high), value, -np.inf)
        return Terms(*map(block.weigh, (2 * (saturated - value), score, curvature)))

    mean = MeanResponse.of(sample.rows, likelihood)
    if mean.degenerate:
        raise sample.nothing_to_explain()
    level = mean.eta - mean.offset
    if not np.isfinite(total := terms(np.full(block.size, level)).deviance.sum()):
        raise ConvergenceError("With this offset=, a constant leaves some means out of range. Use another link.")
    return Deviance(terms, level, float(total))
