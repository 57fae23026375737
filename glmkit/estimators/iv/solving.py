"""The three estimators. Each makes some combinations of the instruments orthogonal to the residual."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.errors import DataError, counted, listing
from glmkit.estimators.iv.system import System
from glmkit.solvers.cholesky import cholesky, solve_lower

# The instruments say nothing of a column if its partial correlation with them is below this.
_UNCORRELATED = 1e-9
# The covariance of the moments is singular if the others leave less than this share of one's variance.
_SINGULAR = 1e-11


class Solution(NamedTuple):
    """Theta, whose error is `bread` times the sum of the `scores` times the `residual`, both as coordinates.

    `kappa` is LIML's, and `criterion` is the least value of GMM's.
    """

    theta: Array
    bread: Array
    scores: Array
    residual: Array
    kappa: float | None = None
    criterion: float | None = None


def refuse_unidentified(system: System) -> None:
    """Raise unless the order condition and the rank condition hold."""
    columns = system.columns
    endogenous = columns.names(system.basis.kept[system.endogenous])
    if not endogenous:
        raise DataError(
            f"No endogenous column is left to instrument, since {listing(columns.names(columns.endogenous)) or 'it'} "
            "is constant, or collinear with the exogenous regressors or the effects. Leave out what it repeats."
        )
    given = listing(columns.names(columns.excluded))
    if system.surplus < 0:
        lost = listing(columns.names(np.setdiff1d(columns.excluded, system.factor.kept)))
        cause = f" Nothing is added by {lost}, given the exogenous regressors and other instruments." if lost else ""
        raise DataError(
            f"The model is not identified: it has {counted(len(endogenous), 'endogenous column')} "
            f"({listing(endogenous)}) and {counted(system.excluded_count, 'usable instrument')} "
            f"(of {given or 'those that are not also regressors'}).{cause} Give an instrument for each."
        )
    if least_correlation(system) < _UNCORRELATED:
        raise DataError(
            f"The model is not identified: the instruments ({given}) do not predict {listing(endogenous)} "
            f"{'separately ' if endogenous[1:] else ''}once the exogenous regressors are held. Give other instruments."
        )


def least_correlation(system: System) -> float:
    """The least canonical correlation of the endogenous columns with the instruments, net of the exogenous ones."""
    directions = np.linalg.qr(system.regressors[system.included :, system.endogenous])[0]
    return float(np.linalg.svd(directions[: system.excluded_count], compute_uv=False).min())


def two_stage(system: System) -> Solution:
    """Least squares on the regressors' projections on the instruments."""
    fitted = system.regressors.copy()
    fitted[system.instruments :] = 0.0
    directions, triangle = np.linalg.qr(fitted)
    if not triangle.diagonal().all():
        raise DataError("These rows do not identify every coefficient.")
    root = solve_lower(triangle.T, np.eye(len(triangle))).T
    theta = root @ (directions.T @ system.response)
    return Solution(theta, root @ root.T, fitted, _residual(system, theta))


def liml(system: System) -> Solution:
    """The k-class estimator whose kappa is the least ratio of sums of squares, without and with the instruments."""
    start = two_stage(system)
    if not system.surplus or not start.residual.any():
        return start._replace(kappa=1.0)
    outcomes = np.column_stack([system.regressors[:, system.endogenous], start.residual])
    directions = np.linalg.qr(outcomes[system.included :])[0]
    explained = np.linalg.svd(directions[: system.excluded_count], compute_uv=False).min() ** 2
    if explained > 1 - _SINGULAR:
        raise DataError("LIML has no estimate, since the instruments fit every column exactly. Use fewer instruments.")
    excess = explained / (1 - explained)
    left = system.regressors[system.instruments :]
    # From the bread of 2SLS, whose digits do not depend on how the columns are scaled.
    across = start.bread @ left.T
    bread = start.bread + excess * across @ np.linalg.solve(np.eye(len(left)) - excess * left @ across, across.T)
    theta = start.theta - excess * bread @ (left.T @ start.residual[system.instruments :])
    return Solution(theta, bread, start.scores, _residual(system, theta), kappa=float(1 + excess))


def gmm(system: System) -> Solution:
    """The second step weights the moments by the inverse of their uncentred covariance at the 2SLS estimates.

    Only the excluded instruments' part is inverted, so an exogenous indicator of one row does no harm.
    """
    start = two_stage(system)
    if not system.surplus or not start.residual.any():
        return start._replace(criterion=0.0)
    included, excluded = slice(system.included), system.excluded
    moments = system.moment_covariance(slice(system.instruments), start.residual)
    lower = cholesky(moments[excluded, excluded])
    too_few = any(len(cluster.levels or ()) <= system.excluded_count for cluster in system.sample.clusters)
    if too_few or lower is None or lower.diagonal().min() ** 2 < _SINGULAR * moments[excluded, excluded].max():
        raise DataError(
            "GMM and Hansen's J need more clusters than instruments, and a covariance of the moments that is not "
            "singular. Use fewer instruments, or a finer cluster=."
        )
    whitened = solve_lower(lower, system.identity[excluded])
    adjusted = system.identity[included] - solve_lower(lower, moments[excluded, included]).T @ whitened
    directions = np.linalg.qr(whitened @ system.regressors[:, system.endogenous])[0]
    instruments = np.vstack([adjusted, directions.T @ whitened])
    instruments /= np.linalg.norm(instruments, axis=1, keepdims=True)
    influence = np.linalg.solve(instruments @ system.regressors, instruments)
    theta = start.theta + influence @ start.residual
    residual = _residual(system, theta)
    criterion = float(np.sum((whitened @ residual) ** 2))
    return Solution(theta, np.eye(len(theta)), influence.T, residual, criterion=criterion)


def _residual(system: System, theta: Array) -> Array:
    """The residual of an exact fit is 0, and not its rounding error."""
    residual: Array = system.response - system.regressors @ theta
    is_exact = system.factor.kept[-1] != system.columns.joint.width
    is_exact &= residual @ residual < 1e-22 * (system.response @ system.response)
    return 0.0 * residual if is_exact else residual


METHODS: dict[str, Callable[[System], Solution]] = {"2sls": two_stage, "liml": liml, "gmm": gmm}
