"""The optimum under linear constraints, from the one without them.

Theta keeps all its entries and the bread becomes singular, so whatever is computed from the two needs no other form.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.errors import ConvergenceError
from glmkit.solvers.cholesky import cholesky, solve_lower
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, Evaluation, OptimizeResult, SummedCriterion, newton

_MOST_STAGES = 60
# A variance this many times that of the fit without constraints shows a likelihood that has become flat.
_FLAT = 1e12


@np.errstate(all="ignore")
def constrain(
    optimum: Optimum, matrix: Array, values: Array, criterion: Criterion | None = None
) -> tuple[Optimum, float]:
    """The optimum at which `matrix @ theta == values`, and what the objective loses by it. Its rows are independent.

    If Newton's method cannot start that far from the estimates, the values move there in stages.
    """
    across, free = _directions(optimum, matrix)
    summed = SummedCriterion(optimum.rows, optimum.predictor, optimum.objective)
    criterion, expected = criterion or summed, optimum.expected and replace(summed, objective=optimum.expected)
    unit = np.sqrt(optimum.dispersion) if optimum.dispersion > 0 else 1.0
    theta, share, best = optimum.theta, 1.0, criterion(optimum.theta, False).value
    for _ in range(_MOST_STAGES):
        start = theta + share * across @ (values - matrix @ theta)
        result = _along(criterion, expected, start, free, unit)
        if result.bread is None or result.bread.diagonal().max(initial=0.0) > _FLAT:
            share /= 4
            continue
        theta = start + free @ (result.theta + result.step)
        if share == 1:
            theta += across @ (values - matrix @ theta)
            return replace(optimum, theta=theta, bread=free @ result.bread @ free.T, free=free), best - result.value
        share = min(2 * share, 1.0)
    raise ConvergenceError("The model has no optimum that meets the constraints. Check their values, or drop one.")


def with_free_directions(optimum: Optimum, matrix: Array) -> Optimum:
    """An optimum that already meets these constraints, with the bread that allows for them."""
    _, free = _directions(optimum, matrix)
    return replace(optimum, bread=free @ free.T, free=free)


def _directions(optimum: Optimum, matrix: Array) -> tuple[Array, Array]:
    """The cheapest moves that change each constraint by 1; and those that change none, a standard error long."""
    root = cholesky(optimum.bread)
    if root is None:
        raise ConvergenceError("Constraints need a model whose coefficients are identified. Use fewer terms.")
    rotation, triangle = np.linalg.qr((matrix @ root).T, mode="complete")
    count = len(matrix)
    return root @ rotation[:, :count] @ solve_lower(triangle[:count].T, np.eye(count)), root @ rotation[:, count:]


def _along(criterion: Criterion, expected: Criterion | None, start: Array, free: Array, unit: float) -> OptimizeResult:
    origin = np.zeros(free.shape[1])
    if not len(origin):
        value = criterion(start, False).value
        return OptimizeResult(origin, value, np.empty((0, 0)) if np.isfinite(value) else None, origin)
    fallback = expected and partial(moved, expected, start, free)
    return newton(partial(moved, criterion, start, free), origin, origin + unit, steps=50, fallback=fallback)


def moved(criterion: Criterion, start: Array, free: Array, move: Array, curved: bool) -> Evaluation:
    """A criterion as a function of the move from `start` along the `free` directions."""
    value, slope, curvature = criterion(start + free @ move, curved)
    return Evaluation(value, slope @ free, None if curvature is None else free.T @ curvature @ free)
