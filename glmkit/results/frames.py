"""The figures of a fit, as pandas objects that are made when they are asked for."""

from collections.abc import Hashable
from itertools import compress

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError, choose
from glmkit.report.coefficients import exponentiated
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, check, has_covariance, has_curvature, has_rows, requires


def is_linear_regression(fit: Fit) -> str | None:
    if fit.estimates.relative_spreads is not None:
        return None
    return "{name} is for linear regression with an intercept, which this {model} fit is not. Use margins() instead."


def _can_be_separated(fit: Fit) -> str | None:
    is_likelihood = fit.estimates.has_covariance and not fit.estimates.spec.uses_t
    return None if is_likelihood else "{name} is for a likelihood, not for {model}."


def _was_selected(fit: Fit) -> str | None:
    return None if fit.estimates.steps else "This {model} result has no {name}, since gk.stepwise did not choose it."


@attribute()
def model(fit: Fit) -> str:
    """The name of the model in the registry."""
    return fit.estimates.model


@attribute()
def formula(fit: Fit) -> str:
    """The formula as it was written."""
    return fit.estimates.formula


@attribute()
def notes(fit: Fit) -> list[str]:
    """What is printed under the table: rows dropped, columns omitted, and the like."""
    return list(fit.estimates.notes)


@attribute()
def params(fit: Fit) -> pd.Series:
    """The coefficients, NaN where a column is omitted."""
    return fit.by_coefficient(fit.estimates.params)


@attribute(has_covariance)
def bse(fit: Fit) -> pd.Series:
    """The standard errors."""
    return fit.by_coefficient(fit.estimates.std_errors)


@attribute(has_covariance)
def tvalues(fit: Fit) -> pd.Series:
    """The t or z statistics."""
    return fit.by_coefficient(fit.wald_columns()["statistic"])


@attribute(has_covariance)
def pvalues(fit: Fit) -> pd.Series:
    """The two-sided p-values."""
    return fit.by_coefficient(fit.wald_columns()["p_value"])


@attribute(is_linear_regression)
def beta(fit: Fit) -> pd.Series:
    """The coefficients in standard deviations of the response, for one standard deviation of their column."""
    return fit.by_coefficient(fit.estimates.standardised)


@attribute()
def omitted(fit: Fit) -> list[Hashable]:
    """The columns that have no coefficient."""
    return [each.name for each in compress(fit.estimates.coefficients, np.isnan(fit.estimates.params))]


@attribute(has_rows)
def sample(fit: Fit) -> pd.Series:
    """A mask on the data's index, true in the rows that were used."""
    return fit.optimum.rows.mask("sample")


@attribute(_can_be_separated, has_rows)
def separated(fit: Fit) -> pd.Series:
    """A mask on the data's index, true in the rows that were dropped because they are predicted perfectly."""
    kept, before = fit.estimation_sample.rows, fit.estimation_sample.unseparated
    return (before or kept).mask("separated") & ~kept.mask("separated")


@attribute(_was_selected)
def steps(fit: Fit) -> pd.DataFrame:
    """What `stepwise` did to arrive at this model."""
    return pd.DataFrame(dict(fit.estimates.steps)).rename_axis("step")


@attribute(has_rows)
def passes(fit: Fit) -> int:
    """How many times this fit, and what has been asked of it since, has read all of a Dask frame."""
    return fit.estimation_sample.tables.passes_made


@requires(has_covariance)
def conf_int(fit: Fit, *, level: float | None = None, method: str = "wald", eform: bool = False) -> pd.DataFrame:
    """Intervals, in the columns `lower` and `upper`: "wald", or "profile" to invert the likelihood ratio test.

    A model may have a method of its own, which its help names. `eform` exponentiates the ends.
    """
    ends = _intervals(fit, level, method)
    with np.errstate(over="ignore"):
        return ends.transform(np.exp) if eform else ends


def _intervals(fit: Fit, level: float | None, method: str) -> pd.DataFrame:
    wald = tidy(fit, level=level)[["lower", "upper"]]
    method = choose("method", method, ("wald", "profile", *fit.details.interval_methods))
    if method == "wald":
        return wald
    if method != "profile":
        return fit.details.intervals(fit, method, fit.level_or_default(level))
    check(fit, "method='profile'")
    if not fit.estimates.errors.model_based:
        raise GlmkitError(
            "A profile interval assumes that the likelihood is right, and robust errors do not. "
            "Use method='wald', or fit with the default vce."
        )
    if fit.estimates.spec.breaks:
        raise GlmkitError("A profile would have to search for the breaks again at each step. Use method='wald'.")
    check(fit, "method='profile'", has_rows, has_curvature)
    ends = fit.details.profile_intervals(fit.estimates, fit.optimum, fit.level_or_default(level))
    return pd.DataFrame(ends, wald.index, wald.columns)


@requires(has_covariance)
def cov_params(fit: Fit) -> pd.DataFrame:
    """The covariance of the coefficients."""
    blank = 0.0 * fit.estimates.params
    matrix = fit.estimates.reported_covariance + blank + blank[:, None]
    return pd.DataFrame(matrix, fit.coefficient_index, fit.coefficient_index)


@requires()
def tidy(fit: Fit, *, level: float | None = None, eform: bool = False) -> pd.DataFrame:
    """A row for each coefficient: its estimate, standard error, test and interval.

    `eform` gives exp(b), such as an odds ratio, with its interval and its delta-method error. The test stays that of b.
    """
    if level is not None:
        check(fit, "level=", has_covariance)
    index = fit.coefficient_index
    columns = exponentiated(fit.wald_columns(level)) if eform else fit.wald_columns(level)
    return pd.DataFrame(columns, index.rename("term") if index.nlevels == 1 else index, copy=True)


@requires()
def glance(fit: Fit) -> pd.DataFrame:
    """One row of the model's statistics."""
    return pd.DataFrame([{"model": fit.estimates.model, **fit.scalars}])
