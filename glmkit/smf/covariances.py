"""statsmodels' `cov_type` as one of glmkit's covariances, and a fit restated in statsmodels' conventions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, listing
from glmkit.inference.distributions import f_tail, wald_statistic
from glmkit.results.result import Result

_KEYWORDS = {
    **dict.fromkeys(("nonrobust", "hc0", "hc1", "hc2", "hc3"), ()),
    "hac": ("maxlags", "use_correction"),
    "cluster": ("groups", "use_correction", "df_correction"),
}
_REMEDY = "glmkit's own calls take vce=, with cluster=, or with lags=, time= and panel= for vce='hac'."


@dataclass(frozen=True)
class Covariance:
    """The `kind` in lower case, with its `cov_kwds`."""

    kind: str
    keywords: Mapping[str, Any]

    @classmethod
    def of(cls, cov_type: str, keywords: Mapping[str, object]) -> "Covariance":
        if (kind := str(cov_type).lower()) not in _KEYWORDS:
            raise GlmkitError(f"cov_type={cov_type!r} has no translation, as {listing(_KEYWORDS)} have. {_REMEDY}")
        keywords = {name: value for name, value in keywords.items() if (name, str(value)) != ("kernel", "bartlett")}
        if others := keywords.keys() - _KEYWORDS[kind]:
            raise GlmkitError(f"cov_kwds {listing(sorted(others))} has no translation under {cov_type}. {_REMEDY}")
        for name in _KEYWORDS[kind][:1]:
            if keywords.get(name) is None:
                raise GlmkitError(f"cov_type={cov_type!r} needs cov_kwds={{{name!r}: ...}}.")
        return cls(kind, keywords)

    def options(self, model: str, expected_information: bool) -> dict[str, object]:
        """glmkit's options, apart from the clusters."""
        if self.kind == "nonrobust":
            return {"vce": "eim"} if expected_information else {}
        if self.kind == "hac":
            return {"vce": "hac", "lags": self.keywords["maxlags"]}
        # Outside linear regression, statsmodels gives HC0 under all four names.
        return {"vce": self.kind if model == "ols" or self.kind == "cluster" else "hc0"}

    def groups(self) -> list[Array]:
        """A vector for each way of clustering."""
        given = self.keywords.get("groups", [])
        if isinstance(given, list | tuple) and (not given or np.ndim(given[0])):
            return [np.ravel(way) for way in given]
        return list(np.reshape(given, (len(given), -1)).T) if np.ndim(given) else [given]

    def factor(self, fit: Result, sample: Sample) -> float:
        """What turns Stata's small-sample factor into statsmodels'."""
        if self.kind not in ("hac", "cluster"):
            return 1.0
        nobs = int(fit.nobs)
        count = fit.estimates.parameter_count
        lost = count if fit.model == "ols" else 1
        if self.keywords.get("use_correction", self.kind == "cluster"):
            return (nobs - lost) / (nobs - count)
        if self.kind == "hac":
            return (nobs - lost) / nobs
        if len(self.groups()) > 1:
            raise GlmkitError("Two-way clustering always corrects each of its parts. Leave use_correction out.")
        return (nobs - lost) / (nobs - 1) * (1 - 1 / _clusters(sample))

    def degrees_of_freedom(self, fit: Result, sample: Sample) -> int:
        """Those of t, if it is used."""
        by_clusters = self.kind == "cluster" and self.keywords.get("df_correction") is not False
        return _clusters(sample) - 1 if by_clusters else int(fit.df_resid)


def _clusters(sample: Sample) -> int:
    return min(len(way.levels or ()) for way in sample.clusters)


def restated(fit: Result, sample: Sample, covariance: Covariance, scale: object, df: int, uses_t: bool) -> Result:
    """The fit with statsmodels' standard errors."""
    estimates, statistics = fit.estimates, fit.estimates.statistics
    factor = covariance.factor(fit, sample)
    if scale is not None:
        dispersion = _dispersion(fit, scale)
        statistics = statistics._replace(scale=dispersion)
        factor *= dispersion / fit.scale if covariance.kind == "nonrobust" else 1.0
    statistics = statistics._replace(wald_chi2=fit.wald_chi2 / factor)
    if statistics.fvalue is not None:
        fvalue = statistics.fvalue / factor
        statistics = statistics._replace(fvalue=fvalue, f_pvalue=f_tail(fvalue, statistics.df_model, df))
    scaled = estimates.with_covariance(lambda matrix: matrix * factor)
    errors = estimates.errors._replace(df=df if uses_t else None)
    return replace(fit, estimates=replace(scaled, errors=errors, statistics=statistics))


def _dispersion(fit: Result, scale: object) -> float:
    if str(scale).lower() in ("x2", "dev"):
        return float((fit.pearson_chi2 if str(scale).lower() == "x2" else fit.deviance) / fit.df_resid)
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
