"""A fit restated in statsmodels' conventions: its dispersion, small-sample factor, distribution and constant."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.inference.distributions import f_tail, wald_statistic
from glmkit.results.result import Result
from glmkit.smf.covariances import Covariance


def restated(fit: Result, sample: Sample, covariance: Covariance, scale: Any, uses_t: bool) -> Result:
    """The fit with statsmodels' standard errors."""
    estimates, statistics = fit.estimates, fit.estimates.statistics
    factor, df = covariance.factor(fit, sample), covariance.degrees_of_freedom(fit, sample)
    if scale is not None:
        statistics = statistics._replace(scale=_dispersion(fit, scale))
        factor *= statistics.scale / fit.scale if covariance.kind == "nonrobust" else 1.0
    statistics = statistics._replace(wald_chi2=fit.wald_chi2 / factor)
    if statistics.fvalue is not None:
        fvalue = statistics.fvalue / factor
        statistics = statistics._replace(fvalue=fvalue, f_pvalue=f_tail(fvalue, statistics.df_model, df))
    scaled = estimates.with_covariance(lambda matrix: matrix * factor)
    errors = estimates.errors._replace(df=df if uses_t else None)
    return replace(fit, estimates=replace(scaled, errors=errors, statistics=statistics))


def _dispersion(fit: Result, scale: Any) -> float:
    if str(scale).lower() in ("x2", "dev"):
        return float((fit.pearson_chi2 if scale.lower() == "x2" else fit.deviance) / fit.df_resid)
    if not isinstance(scale, int | float) or not scale > 0:
        raise GlmkitError(f"scale must be 'X2', 'dev' or a positive number, not {scale!r}.")
    return float(scale)


def about_the_mean(fit: Result, sample: Sample, tss: float, df: int) -> Result:
    """A regression with no intercept whose columns span the constant, as statsmodels takes it: like one that has."""
    df_model, ess = fit.df_model - 1, tss - fit.ssr
    chi2 = ess / fit.scale if fit.estimates.errors.model_based else _robust_chi2(fit, sample)
    fvalue = chi2 / df_model if df_model else math.nan
    statistics = fit.estimates.statistics._replace(
        df_model=df_model,
        tss=tss,
        ess=ess,
        rsquared=ess / tss,
        rsquared_adj=1 - fit.scale * (fit.nobs - 1) / tss,
        r=math.sqrt(max(ess, 0.0) / tss),
        wald_chi2=chi2,
        fvalue=fvalue,
        f_pvalue=f_tail(fvalue, df_model, df),
    )
    return fit.revised(statistics=statistics)


def _robust_chi2(fit: Result, sample: Sample) -> float:
    """statsmodels has a robust test of the model only if one column is the constant."""

    def spread(block: Block) -> Array:
        columns = block.matrix()
        return np.array([columns.max(axis=1), (-columns).max(axis=1)])

    varies = sample.rows.raw().reduce(spread, np.maximum).sum(axis=0) > 0
    if varies.all():
        return math.nan
    return wald_statistic(fit.estimates.params[varies], fit.estimates.reported_covariance[np.ix_(varies, varies)])
