"""Tail areas and critical values. With `df` None they are normal and chi-squared; otherwise t and F."""

from typing import Any, overload

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.solvers.cholesky import cholesky, solve_lower

COLUMNS = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]


@overload
def critical_value(level: float, df: float | None) -> float: ...
@overload
def critical_value(level: float, df: Array) -> Array: ...
def critical_value(level: float, df: Array | float | None) -> Array | float:
    """The multiple of a standard error that gives a two-sided interval."""
    tail = (1 - level) / 2
    value = -(special.ndtri(tail) if df is None else special.stdtrit(df, tail))
    return np.asarray(value) if isinstance(df, np.ndarray) else float(value)


def two_sided(statistic: Any, df: Array | float | None) -> Any:
    """The p-value of a z or t statistic."""
    return 2 * (special.ndtr(-np.abs(statistic)) if df is None else special.stdtr(df, -np.abs(statistic)))


def chi2_tail(statistic: float, df: float) -> float:
    """The p-value of a chi-squared statistic. With no degrees of freedom there is no test."""
    return float(special.chdtrc(df, max(statistic, 0.0))) if df else np.nan


def f_tail(statistic: float, df: float, df_resid: float) -> float:
    """The p-value of an F statistic."""
    return float(special.fdtrc(df, df_resid, max(statistic, 0.0))) if df and df_resid else np.nan


def wald_columns(estimate: Array, std_error: Array, df: Array | float | None, level: float) -> dict[str, Array]:
    """The columns that every frame of estimates has, and `df` if each estimate has its own."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(std_error > 0, estimate / std_error, np.nan)
    margin = critical_value(level, df) * std_error
    values = [estimate, std_error, statistic, two_sided(statistic, df), estimate - margin, estimate + margin]
    columns = dict(zip(COLUMNS, values, strict=True))
    return columns | {"df": df} if isinstance(df, np.ndarray) else columns


def wald_statistic(estimate: Array, covariance: Array) -> float:
    """b' inv(V) b, or NaN where V is singular, as it is with fewer clusters than coefficients."""
    variances = covariance.diagonal()
    if not len(estimate) or not variances.min() > 0:
        return np.nan
    scale = np.sqrt(variances)
    lower = cholesky(covariance / scale / scale[:, None])
    if lower is None or lower.diagonal().min() < 1e-6:
        return np.nan
    whitened = solve_lower(lower, estimate / scale)
    return float(whitened @ whitened)
