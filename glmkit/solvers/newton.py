"""Newton's method with a line search, on any criterion that gives its value, gradient and curvature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.cholesky import cholesky, inverse, solve
from glmkit.solvers.contract import Objective, Predictor

# Steps are measured in each parameter's own unit. Below `_ROUNDING`, a change in the value is rounding error.
TOLERANCE, _ROUNDING = 1e-9, 1e-6
# A curvature is reused until the parameters have moved this far from where it was taken.
_STALE = 0.02


class Evaluation(NamedTuple):
    """`curvature` is minus the Hessian, or None if not asked for. Out of the model's range, `value` is not finite."""

    value: float
    gradient: Array
    curvature: Array | None


Criterion = Callable[[Array, bool], Evaluation]
"""A function of theta, and of whether the curvature is wanted."""


@dataclass(frozen=True)
class SummedCriterion:
    """The sum of an objective over rows. Each evaluation takes one pass."""

    rows: Rows
    predictor: Predictor
    objective: Objective

    def __call__(self, theta: Array, curved: bool) -> Evaluation:
        predictor, objective = self.predictor, self.objective

        def sums(block: Block) -> tuple[float, Array, Array | float]:
            eta, jacobian = predictor.linearise(block, theta)
            value, score, curvature = objective(eta, block)
            gram = jacobian.gram(block.weigh(curvature)) if curved else 0.0
            return block.total(value), jacobian.tdot(block.weigh(score)), gram

        value, gradient, curvature = self.rows.reduce(sums)
        return Evaluation(float(value), gradient, curvature if curved else None)


class OptimizeResult(NamedTuple):
    """The last iterate. `bread`, the inverse of the curvature, is None unless it converged."""

    theta: Array
    value: float
    bread: Array | None
    step: Array  # the one that would come next


def newton(
    criterion: Criterion,
    theta: Array,
    units: Array,
    *,
    steps: int = 200,
    shortest: float = 1e-12,
    tolerance: float = TOLERANCE,
    rough_bread: Array | None = None,
    fallback: Criterion | None = None,
) -> OptimizeResult:
    """Iterate until no parameter would move by more than `tolerance` of its unit, plus as much of itself.

    It stops after `steps`, or when a step must be cut below `shortest` of its length. `rough_bread` is an inverse
    curvature for the first steps. It also says that curvatures are costly, so they are computed only when needed.
    `fallback` supplies the curvature where the criterion's own is not positive definite.
    """
    point = criterion(theta, rough_bread is None)
    last = stale = np.inf
    step, lower = np.zeros(len(theta)), None
    for _ in range(steps if np.isfinite(point.value) else 0):
        exact = False
        if point.curvature is not None:
            lower, stale = cholesky(point.curvature), 0.0
            if not (exact := lower is not None):
                lower = _definite(fallback(theta, True).curvature if fallback else point.curvature)
            if lower is None:
                break
        step = rough_bread @ point.gradient if lower is None else solve(lower, point.gradient)
        size = float((np.abs(step) / (units + np.abs(theta))).max(initial=0.0))
        if exact and lower is not None and (size <= tolerance or last <= size < _ROUNDING):
            return OptimizeResult(theta, point.value, inverse(lower), step)
        stale += size
        curved = rough_bread is None or stale > _STALE or size > last / 10 or size * stale < 2 * tolerance
        if (advanced := _line_search(criterion, theta, point, step, size, curved, shortest)) is None:
            break
        last = size if exact or point.curvature is None else np.inf
        theta, point = advanced
    return OptimizeResult(theta, point.value, None, step)


# A regular likelihood converges within these limits. Others are first examined for separation or a boundary.
quick_newton = partial(newton, steps=16, shortest=1e-3)


def nearby_maximum(criterion: Criterion, theta: Array, units: Array) -> Array | None:
    """A maximum so near that one curvature serves every step, as a large resample's is. None if it is not so near.

    The steps then shrink geometrically. They end when those still to come are a millionth of the first.
    """
    point = criterion(theta, True)
    if not np.isfinite(point.value) or point.curvature is None or (lower := cholesky(point.curvature)) is None:
        return None
    step = solve(lower, point.gradient)
    first = last = np.abs(step / units).max(initial=0.0)
    while np.isfinite((point := criterion(theta + step, False)).value):
        theta, step = theta + step, solve(lower, point.gradient)
        size = np.abs(step / units).max(initial=0.0)
        if not size < last / 10:
            break
        if size * size / last < 1e-6 * first:
            return np.asarray(theta + step)
        last = size
    return None


def _line_search(
    criterion: Criterion, theta: Array, point: Evaluation, step: Array, size: float, curved: bool, shortest: float
) -> tuple[Array, Evaluation] | None:
    """The first point along the step, from its far end, that is in range and no lower."""
    length, floor = 1.0, point.value - 1e-13 * abs(point.value)
    # A very long step comes from a nearly flat criterion, and gives only a direction.
    shortest *= min(1.0, 1 / size) if size else 1.0
    while length >= shortest:
        trial = criterion(theta + length * step, curved or length < 1)
        in_range = np.isfinite(trial.value + trial.gradient.sum())
        if in_range and (trial.value >= floor or size < _ROUNDING):
            return theta + length * step, trial
        length /= 2 if in_range else 4
    return None


def _definite(curvature: Array | None) -> Array | None:
    """The Cholesky factor of a curvature, with as little added to its diagonal as that takes."""
    assert curvature is not None
    diagonal = np.abs(curvature.diagonal())
    ridge = np.diag(diagonal + 1e-14 * diagonal.max())
    factors = (cholesky(curvature + amount * ridge) for amount in (0.0, 1e-10, 1e-6, 1e-3, 0.1, 2.0, 10.0, 1e3, 1e6))
    return next((lower for lower in factors if lower is not None), None)
