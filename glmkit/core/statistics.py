"""The statistics of a whole fit that several kinds of model report."""

import math
from typing import NamedTuple


class Statistics(NamedTuple):
    """Each is an attribute of the result, unless it is None. A model's own statistics are in its `Details`."""

    nobs: int = 0
    """The number of observations."""
    df_model: float = math.nan
    """The number of coefficients, less the intercepts."""
    df_resid: float = math.nan
    """The residual degrees of freedom."""
    llf: float = math.nan
    """The log likelihood."""
    aic: float = math.nan
    bic: float = math.nan
    wald_chi2: float | None = None
    """The Wald statistic that all the coefficients but the intercepts are 0."""
    weight_type: str | None = None
    sum_of_weights: float | None = None

    rsquared: float | None = None
    rsquared_adj: float | None = None
    rmse: float | None = None
    """The root of the mean squared error."""
    ssr: float | None = None
    """The residual sum of squares."""
    ess: float | None = None
    """The explained sum of squares."""
    tss: float | None = None
    """The total sum of squares."""
    deviance: float | None = None
    null_deviance: float | None = None
    pearson_chi2: float | None = None
    scale: float | None = None
    """The dispersion: after least squares, the variance of the errors."""

    fvalue: float | None = None
    f_pvalue: float | None = None
    r: float | None = None
    """The correlation of the response with the one regressor, or else with the fitted values."""
    llnull: float | None = None
    """The log likelihood of the model with intercepts alone."""
    llr: float | None = None
    """The likelihood ratio statistic against that model."""
    llr_pvalue: float | None = None
    prsquared: float | None = None
    """The pseudo R-squared."""
    df_absorbed: int | None = None
    """The levels of the absorbed effects, less the redundant ones."""
    rsquared_within: float | None = None
    """The R-squared net of the absorbed effects."""


def sums_of_squares(ssr: float, tss: float, nobs: int, rank: int, centred: bool) -> Statistics:
    """The statistics of any least squares fit that has `rank` coefficients."""
    scale = ssr / (nobs - rank) if nobs > rank else math.nan
    return Statistics(
        rsquared=float(1 - ssr / tss),
        rsquared_adj=float(1 - scale * (nobs - centred) / tss),
        rmse=math.sqrt(scale),
        ssr=ssr,
        ess=float(tss - ssr),
        tss=float(tss),
        scale=scale,
    )
