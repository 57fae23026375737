"""The maximum of a zero model whose highest candidate is not regular."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError, SeparationError
from glmkit.estimators.convergence import Maximum
from glmkit.estimators.divergence import Parameters
from glmkit.estimators.zeros.search import Candidate, Search
from glmkit.families.zeros import WithZeros
from glmkit.solvers.constraints import moved
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import newton

# A coefficient takes part in a flat direction if it has more than this share of it.
_PART = 1e-5
_LARGEST_ALPHA = 1e4
_STEP = (
    "A zero equation that jumps at the edge of its regressors, to single out a few zeros, has a log likelihood that is "
    "{:.3g} higher. It was set aside, since its coefficients are infinite or nearly so."
)
# A logit that moves this much for each standard deviation is nearly a step, and must gain this much to be chosen.
_STEEP, _CONVINCING = 15.0, 4.0


def highest_maximum(search: Search, model: WithZeros) -> tuple[Candidate, Maximum, Mask]:
    """The chosen candidate, its maximum, and which of the zero equation's coefficients are infinite there.

    A few zeros at the edge of the regressors let a step function raise the likelihood in almost any sample. So an end
    that has no finite estimates is an error if the usual starts lead to it, and is set aside if only remote ones do.
    """
    candidates = search.candidates(model)
    top = search.highest(candidates).result.value
    usual = search.highest([each for each in candidates if not each.remote]).result.value
    least = usual + _CONVINCING * search.count.mean_weight
    candidates = [each for each in candidates if not _is_remote_step(search, each) or each.result.value > least]
    while True:  # each round discards a candidate
        best = search.highest(candidates)
        try:
            maximum, infinite = _maximum(search, best)
        except (ConvergenceError, SeparationError):
            candidates = [each for each in candidates if each is not best]
            if not best.remote or not candidates:
                raise
        else:
            gap = top - maximum.value
            notes = (_STEP.format(gap),) if gap > 1e-3 * search.count.mean_weight else ()
            return best, maximum._replace(notes=notes), infinite


def _is_remote_step(search: Search, candidate: Candidate) -> bool:
    if not candidate.remote:
        return False
    rows, units = search.zero.rows, search.zero.units
    slopes = candidate.result.theta[search.count.rows.width :][: rows.width] / units
    return bool((np.abs(slopes[~rows.info.indicators[rows.basis.kept]]) > _STEEP).any())


def _maximum(search: Search, best: Candidate) -> tuple[Maximum, Mask]:
    """The maximum, and which of the zero equation's coefficients are infinite there; or an error.

    The zero equation's probability may be 0 or 1 in some rows, as when one level of a factor has no excess zeros. The
    other coefficients then have finite limits, which are found with theta held far along the flat directions.
    """
    parameters, criterion = search.parameters(best.model), search.criterion(best.model)
    theta, basis = best.result.theta, search.zero.rows.basis
    if parameters.is_regular(best.result):
        return parameters.maximum(criterion, best.result), np.zeros(len(basis.shift), bool)
    if best.model.dispersed and theta[-1] > math.log(_LARGEST_ALPHA):
        raise ConvergenceError(
            f"The likelihood of {search.response} rises without end as alpha grows, so the counts are too dispersed "
            "for this model. Use nbreg, or a Poisson count with vce='robust'."
        )
    flat, others, units = parameters.directions(criterion, theta)
    own = slice(search.count.rows.width, len(theta) - best.model.dispersed)
    is_partial = 0 < flat.shape[1] < len(flat[own]) and np.abs(np.delete(flat, own, 0)).max() < _PART
    if not is_partial:
        raise parameters.failure(criterion, best.result)
    free = units[:, None] * others
    ones = np.ones(free.shape[1])
    remaining = Parameters(search.response, [""] * len(ones), ones, parameters.weight, lambda: ones)
    result = newton(partial(moved, criterion, theta, free), 0 * ones, ones, steps=30)
    if result.bread is None or not remaining.is_regular(result):
        raise parameters.failure(criterion, best.result)
    limit = theta + free @ (result.theta + result.step)

    def refit(other: Rows) -> Array:
        return np.asarray(
            limit + free @ remaining.refitted(partial(moved, replace(criterion, rows=other), limit, free), 0 * ones)
        )

    gradients = basis.expand(np.diag(units[own]))
    infinite = np.linalg.norm(gradients @ flat[own], axis=1) > _PART * np.linalg.norm(gradients, axis=1)
    optimum = Optimum(criterion.rows, best.model, best.model, limit, free @ result.bread @ free.T)
    return Maximum(optimum, result.value, refit), infinite
