"""Anderson and Rubin's confidence set: the values b at which the instruments do not explain y - b * d.

The coefficients of that regression are linear in b, and every kind of covariance is quadratic in it. The values at
which F equals its critical value are therefore eigenvalues, and no grid is searched.
"""

from itertools import pairwise

import numpy as np
from scipy import linalg, special

from glmkit.arrays import Array
from glmkit.errors import GlmkitError
from glmkit.estimators.iv.hypotheses import f_test, on_instruments
from glmkit.estimators.iv.solving import two_stage
from glmkit.estimators.iv.system import System
from glmkit.inference.covariance import Covariance

# A root beyond this many times the ratio of the spreads of the residual and the column is infinite.
_FAR = 1e12


def confidence_set(system: System, level: float) -> list[tuple[float, float]]:
    """The disjoint intervals, in order, of which the set consists. There are none if every value is rejected."""
    (slot,) = system.endogenous
    solution = two_stage(system)
    residual, column = solution.residual, system.regressors[:, slot]
    unit = np.linalg.norm(residual) / np.linalg.norm(column[system.included :])
    # With b = estimate + unit * t, the response is residual - t * column.
    column = unit * column
    (values, at_zero), (slopes, of_column) = (on_instruments(system, each) for each in (residual, column))
    at_one = on_instruments(system, residual - column)[1]
    ways = zip(*((each.covariance, *each.one_way_covariances) for each in (at_zero, at_one, of_column)), strict=True)
    quadratics = [np.array([zero, one - zero - square, square]) for zero, one, square in ways]

    def statistic(t: float) -> float:
        first, *others = (np.tensordot([1, t, t * t], each, 1) for each in quadratics)
        sampling = Covariance(first, at_zero.errors, tuple(others), at_zero.unit_leverage)
        return f_test(system, system.instruments, values - t * slopes, sampling).value

    if np.isnan(statistic(0.0)):
        raise GlmkitError(
            "The instruments have no F test to invert, as when they outnumber the clusters. Use fewer instruments."
        )
    df_resid = at_zero.errors.df or system.df_resid(system.instruments)
    critical = float(special.fdtri(len(values), df_resid, level))
    across = np.outer(values, slopes)
    products = np.array([np.outer(values, values), -across - across.T, np.outer(slopes, slopes)])
    roots = [_roots(critical * len(values) * each - products) for each in quadratics]
    if quadratics[1:]:
        # Where a two-way covariance stops being positive, the test changes to the one-way ones.
        roots.append(_roots(quadratics[0]))
    pieces: list[tuple[float, float]] = []
    for low, high in pairwise([-np.inf, *np.unique(np.concatenate(roots)), np.inf]):
        if statistic(np.tan((np.arctan(low) + np.arctan(high)) / 2)) <= critical:
            pieces.append((pieces.pop()[0] if pieces and pieces[-1][1] == low else low, high))
    estimate = solution.theta[slot]
    return [(float(estimate + unit * low), float(estimate + unit * high)) for low, high in pieces]


def _roots(quadratic: Array) -> Array:
    """The real t at which A + t B + t² C is singular."""
    constant, linear, square = quadratic / np.abs(quadratic).max()
    zero, one = np.zeros_like(constant), np.eye(len(constant))
    roots = linalg.eigvals(np.block([[zero, one], [-constant, -linear]]), np.block([[one, zero], [zero, square]]))
    return np.asarray(roots.real[(roots.imag == 0) & (np.abs(roots) < _FAR)])
