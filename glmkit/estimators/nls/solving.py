"""The minimum of one curve, or of a curve for each group, in the one shape from which a fit is built."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.groups import Grouping
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError
from glmkit.estimators.nls.named import NamedCurve
from glmkit.estimators.nls.vary import starting_values, value_names
from glmkit.solvers.nonlinear import solution, varying_search
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares
from glmkit.solvers.nonlinear.varying import VaryingCurve, VaryingSquares
from glmkit.solvers.nonlinear.working_basis import in_working_basis

_NO_MINIMUM = "The resample has no minimum near the estimates."


class Solved(NamedTuple):
    """`working` is the predictor, its theta, the bread and the basis. `one_curve` is the parameters of some group.

    `fitted_squares` is b'J'WJb, where that is a much quicker way to the Wald test than the covariance is.
    """

    names: tuple[str, ...]
    params: Array
    bounds: Bounds
    ssr: float
    working: tuple[Curve, Array, Array, Basis]
    refit: Callable[[Rows], Array]
    notes: Sequence[str]
    one_curve: Array
    edges: tuple[str, ...] = ()
    fitted_squares: float | None = None


def solve_one(criterion: SumOfSquares, start: Array, named: NamedCurve | None) -> Solved:
    """The minimum of a curve whose parameters are all shared."""
    curve, bounds = criterion.curve, criterion.bounds
    if named is None:
        point, notes = solution.solve(criterion, start)
    else:
        point, notes = solution.minimise(criterion, start, named.grid(curve.names)), []
        theta = named.ordered(curve.names, point.theta)
        if _is_other(theta, point.theta, bounds):
            point = solution.settled(criterion, theta, damping=1e-12)
    working = in_working_basis(curve, point)
    refit = partial(_refit_one, working[0], bounds, point.theta)
    return Solved(curve.names, point.theta, bounds, point.ssr, working, refit, notes, point.theta, point.edges)


def solve_by_group(
    pooled: SumOfSquares,
    curve: VaryingCurve,
    groups: Mapping[str, Grouping],
    start: Array,
    starts_by_group: Mapping[str, object],
    named: NamedCurve | None,
) -> Solved:
    """The minimum of a curve with varying parameters. A parameter's `start` and bounds serve all its groups."""
    names, bounds = value_names(curve, groups), Bounds(*(limits[curve.owners] for limits in pooled.bounds))
    criterion = VaryingSquares(pooled.rows, curve, bounds)
    start = starting_values(start[curve.owners], starts_by_group, names)
    grid, order = (named.grid(curve.names), partial(named.ordered, curve.names)) if named else (None, None)
    point, notes = varying_search.solve_varying(criterion, start, names, grid, order)
    if named:
        theta = named.ordered(curve.names, point.theta, curve.distinct_places(pooled.rows))
        if _is_other(theta, point.theta, bounds):
            point = criterion.settle(theta)
    theta, refit = point.theta, partial(_refit_by_group, curve, bounds, point.theta)
    working = curve, theta, point.bread, Basis.unshifted(len(theta))
    first, squares = theta[[own[0] for own in curve.positions]], float(theta @ (point.gram @ theta))
    return Solved(names, theta, bounds, point.ssr, working, refit, notes, first, fitted_squares=squares)


def _is_other(ordered: Array, theta: Array, bounds: Bounds) -> bool:
    return not np.array_equal(ordered, theta) and np.array_equal(bounds.clip(ordered), ordered)


def _refit_one(curve: Curve, bounds: Bounds, params: Array, rows: Rows) -> Array:
    point = solution.settled(SumOfSquares.of(rows, curve, bounds), params, tolerance=1e-8)
    if not solution.is_solution(point, curve):
        raise ConvergenceError(_NO_MINIMUM)
    return curve.working(point.theta)


def _refit_by_group(curve: VaryingCurve, bounds: Bounds, params: Array, rows: Rows) -> Array:
    point = VaryingSquares.of(rows, curve, bounds).settle(params, tolerance=1e-8, most=100)
    if not varying_search.is_solution(point):
        raise ConvergenceError(_NO_MINIMUM)
    return point.theta
