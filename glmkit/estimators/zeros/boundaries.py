"""The maximum of a zero model whose highest candidate is not regular."""

import math
from dataclasses import replace

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError
from glmkit.estimators.convergence import Maximum
from glmkit.estimators.divergence import Parameters
from glmkit.estimators.zeros.search import Candidate, Search
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, Evaluation, newton

# A coefficient takes part in a flat direction if it has more than this share of it.
_PART = 1e-5
_LARGEST_ALPHA = 1e4


def maximum_of(search: Search, best: Candidate) -> tuple[Maximum, Mask]:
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
    result = newton(_along(criterion, theta, free), 0 * ones, ones, steps=30)
    if result.bread is None or not remaining.is_regular(result):
        raise parameters.failure(criterion, best.result)
    limit = theta + free @ (result.theta + result.step)

    def refit(other: Rows) -> Array:
        return np.asarray(
            limit + free @ remaining.refitted(_along(replace(criterion, rows=other), limit, free), 0 * ones)
        )

    gradients = basis.expand(np.diag(units[own]))
    infinite = np.linalg.norm(gradients @ flat[own], axis=1) > _PART * np.linalg.norm(gradients, axis=1)
    optimum = Optimum(criterion.rows, best.model, best.model, limit, free @ result.bread @ free.T)
    return Maximum(optimum, result.value, refit), infinite


def _along(criterion: Criterion, origin: Array, directions: Array) -> Criterion:
    """The criterion as a function of the distances from the origin in these directions."""

    def restricted(distances: Array, curved: bool) -> Evaluation:
        value, gradient, curvature = criterion(origin + directions @ distances, curved)
        curvature = None if curvature is None else directions.T @ curvature @ directions
        return Evaluation(value, gradient @ directions, curvature)

    return restricted
