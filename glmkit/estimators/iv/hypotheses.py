"""Tests of the instruments. Each but Hansen's J is an F test in a linear regression, under the fit's kind of errors."""

from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.errors import GlmkitError
from glmkit.estimators.iv.solving import gmm
from glmkit.estimators.iv.system import System
from glmkit.inference.covariance import Covariance
from glmkit.inference.hypotheses import Statistic, joint_chi2

# A column is explained exactly if less than this share of its length is left.
_EXACT = 1e-9


def partial_regression(system: System, held: Array, tested: Array, response: Array) -> tuple[Array, Covariance]:
    """The coefficients of the `tested` columns beside the `held` ones, and their covariance.

    All are given as coordinates, and the regressors must be orthonormal.
    """
    regressors = np.hstack([held, tested])
    count = regressors.shape[1]
    residual = response - regressors @ (regressors.T @ response)
    # The held columns do not change the tested ones' scores, but they add to the leverage.
    scores = regressors if system.options.vce in ("hc2", "hc3") else tested
    width, own = scores.shape[1], slice(-tested.shape[1], None)
    refit = partial(_refitted, system, np.column_stack([regressors, response]))
    sampling = system.sampling(scores, residual, np.eye(width), count, refit)
    unit_leverage = sampling.unit_leverage
    return tested.T @ response, sampling._replace(
        covariance=sampling.covariance[own, own],
        unit_leverage=None if unit_leverage is None else unit_leverage[own, own],
    )


def _refitted(system: System, columns: Array, resample: System) -> Array:
    """The coefficients of the last column on the others, in a resample."""
    columns = np.linalg.solve(resample.axes, system.axes @ columns)
    return np.linalg.lstsq(columns[:, :-1], columns[:, -1])[0]


def on_instruments(system: System, response: Array) -> tuple[Array, Covariance]:
    """The coefficients of the excluded axes in a regression on all the instruments, and their covariance."""
    axes = system.identity
    return partial_regression(system, axes[:, : system.included], axes[:, system.excluded], response)


def f_test(system: System, count: int, values: Array, sampling: Covariance) -> Statistic:
    """That the values are 0, in a regression with `count` coefficients."""
    chi2 = joint_chi2(sampling, values, lambda matrix: matrix)
    return Statistic(chi2 / len(values), len(values), sampling.errors.df or system.df_resid(count))


def first_stage_test(system: System, position: int) -> tuple[Statistic, float]:
    """The F test of the excluded instruments for one endogenous column, and their partial R-squared."""
    column = system.own_column(position)
    explained, left = (float(np.sum(column[axes] ** 2)) for axes in (system.excluded, slice(system.instruments, None)))
    if system.df_resid(system.instruments) <= 0:
        return Statistic(np.nan, system.excluded_count, 0), 1.0
    test = f_test(system, system.instruments, *on_instruments(system, column))
    if left <= _EXACT**2 * explained:
        test = test._replace(value=np.inf)
    return test, explained / (explained + left)


def wu_hausman(system: System) -> Statistic:
    """The F test of the first stages' residuals, when they are added to the regressors of least squares."""
    endogenous = np.linalg.qr(system.regressors[system.included :, system.endogenous])[0]
    directions, lengths, _ = np.linalg.svd(endogenous[system.excluded_count :], full_matrices=False)
    df = int((lengths > _EXACT).sum())
    if not df:
        raise GlmkitError("The instruments fit the endogenous columns exactly, so there is no endogeneity to test.")
    residuals = np.vstack([np.zeros((system.instruments, df)), directions[:, :df]])
    regressors = np.linalg.qr(np.hstack([system.regressors, residuals]))[0]
    values, sampling = partial_regression(system, regressors[:, :-df], regressors[:, -df:], system.response)
    return f_test(system, regressors.shape[1], values, sampling)


def sargan(system: System, residual: Array) -> Statistic:
    """N times the share of the residual's sum of squares that the instruments explain."""
    share = np.sum(residual[: system.instruments] ** 2) / (residual @ residual)
    return Statistic(system.sample.nobs * float(share), system.surplus)


def hansen(system: System) -> Statistic:
    """The least value of the two-step GMM criterion."""
    return Statistic(gmm(system).criterion or 0.0, system.surplus)
