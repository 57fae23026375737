"""statsmodels' `quantreg` and `rlm`, whose standard errors are not those of `qreg` and `rlm` here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, choose, listing
from glmkit.estimators.qreg.errors import hall_sheather
from glmkit.estimators.rlm import fit_robust, standardised
from glmkit.inference.distributions import wald_statistic
from glmkit.results.building import with_f_test
from glmkit.results.result import Result
from glmkit.smf.models import Model
from glmkit.smf.results import Results
from glmkit.solvers.m_estimation import Bisquare, Huber, Loss
from glmkit.solvers.quantile.programme import check_loss

_PURPOSE = "statsmodels' call"
_KERNELS: dict[str, Callable[[Array], Array]] = {
    "epa": lambda u: 3 / 4 * np.maximum(1 - u**2, 0),
    "biw": lambda u: 15 / 16 * np.maximum(1 - u**2, 0) ** 2,
    "cos": lambda u: 1 + np.cos(2 * np.pi * np.minimum(u, 0.5)),
    "gau": lambda u: np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi),
    "par": lambda u: np.where(u <= 0.5, 4 / 3 - 8 * u**2 + 8 * u**3, 8 / 3 * np.maximum(1 - u, 0) ** 3),
}
_BANDWIDTHS: dict[str, Callable[[float, float], float]] = {
    "hsheather": hall_sheather,
    "bofinger": lambda q, n: _bofinger(float(special.ndtri(q)), n),
    "chamberlain": lambda q, n: special.ndtri(0.975) * np.sqrt(q * (1 - q) / n),
}


def _bofinger(z: float, nobs: float) -> float:
    """As in statsmodels, the normal density is taken at 2z."""
    return float((4.5 * np.exp(-8 * z**2) / (2 * np.pi * (2 * z**2 + 1)) ** 2 / nobs) ** 0.2)


@dataclass(frozen=True, repr=False, eq=False)
class QuantileResults(Results):
    """The result of `quantreg`."""

    q: float
    sparsity: float
    bandwidth: float

    df_model = property(lambda self: len(self.params) - self.k_constant)


@dataclass(frozen=True, repr=False, eq=False)
class RobustResults(Results):
    """The result of `rlm`. statsmodels takes one column for the constant, whether or not there is one."""

    df_model = property(lambda self: len(self.params) - 1)
    weights = property(lambda self: self._used(self.result.robust_weights))
    sresid = property(lambda self: self.resid / self.scale)
    bcov_scaled = property(lambda self: self.cov_params())


class QuantileModel(Model):
    """A quantile regression before its `fit()`."""

    def fit(  # type: ignore[override]
        self, q: float = 0.5, vcov: str = "robust", kernel: str = "epa", bandwidth: str = "hsheather", **search: object
    ) -> QuantileResults:
        """The estimates are exact, where statsmodels' approach them. The errors use its kernel density."""
        _refuse_others(search, {"max_iter", "p_tol"}, self.name)
        robust = choose("vcov", vcov, ("robust", "iid")) == "robust"
        density = _KERNELS[choose("kernel", kernel, list(_KERNELS))]
        rule = _BANDWIDTHS[choose("bandwidth", bandwidth, list(_BANDWIDTHS))]
        if np.ndim(q):
            raise GlmkitError("q= takes one quantile. For several, use gk.qreg(..., quantile=[...]).")
        fit, sample = self._fitted(quantile=q)
        rows, theta = fit.optimum.rows, fit.estimates.theta
        y, residuals = rows.collect(lambda block: np.array([block.y, block.y - block.dot(theta)]), _PURPOSE)
        h = rule(q, len(y))
        spread = min(y.std(), np.ptp(np.quantile(residuals, [0.25, 0.75])) / 1.34)
        width = float(spread * (special.ndtri(q + h) - special.ndtri(q - h)))
        sparsity = float(width / density(np.abs(residuals) / width).mean()) if width > 1e-12 * y.std() else np.nan
        # The rows that the fit passes through count as below it.
        above = residuals > 1e-12 * np.abs(y).max()
        variances = np.where(above, q**2, (1 - q) ** 2) if robust else np.full(len(y), q * (1 - q))
        meat = rows.with_vector("weights", variances, _PURPOSE).reduce(Block.weighted_gram)
        bread = np.linalg.inv(rows.reduce(Block.gram))
        fit = _with_covariance(fit, sparsity**2 * bread @ meat @ bread, fit.df_resid)
        prsquared = 1 - fit.objective / check_loss(y - np.quantile(y, q), np.ones(len(y)), q)
        fit = fit.revised(statistics=fit.estimates.statistics._replace(prsquared=prsquared), notes=sample.notes)
        model = replace(self, built_sample=sample)
        return QuantileResults(fit, model, "nonrobust", fit.df_resid, q, sparsity, width)


@dataclass(frozen=True, repr=False, eq=False)
class RobustModel(Model):
    """A robust regression before its `fit()`. `M` is statsmodels' norm."""

    M: object = None

    def fit(self, *, cov: str = "H1", scale_est: object = "mad", **search: object) -> RobustResults:  # type: ignore[override]
        """It converges fully, so options that only stop statsmodels' iterations are not needed."""
        if search.get("update_scale") is True:
            del search["update_scale"]
        _refuse_others(search | ({} if scale_est == "mad" else {"scale_est": 0}), {"maxiter", "tol", "conv"}, self.name)
        cov = choose("cov", str(cov).lower(), ("h1", "h2", "h3"))
        name, loss = loss_of(self.M)
        call = self._call(self.options)
        call.model = self.name
        sample: Sample = call.sample()
        fit = fit_robust(call, sample, name, loss, special.ndtri(0.75))
        if fit.omitted:
            raise DataError(
                f"{listing(fit.omitted)} cannot be estimated, being collinear, so statsmodels' figures would be "
                "arbitrary. Leave it out, or use gk.rlm, which omits it and says why."
            )
        fit = _with_covariance(fit, _huber_covariance(fit, loss, cov) if fit.scale else fit.estimates.covariance, None)
        return RobustResults(fit, replace(self, built_sample=sample), "nonrobust", fit.df_resid)


def loss_of(norm: object) -> tuple[str, Loss]:
    """The name and the loss of one of statsmodels' norms."""
    kind = type(norm).__name__
    if norm is None or kind == "HuberT":
        return "huber", Huber(getattr(norm, "t", Huber.limit))
    if kind == "TukeyBiweight":
        return "bisquare", Bisquare(getattr(norm, "c", Bisquare.limit))
    raise GlmkitError(f"M={kind} has no translation. Use sm.robust.norms.HuberT() or TukeyBiweight().")


def _huber_covariance(fit: Result, loss: Loss, kind: str) -> Array:
    """Huber's three estimates, which differ in how much of X'X they replace with the summed curvature."""
    optimum = fit.optimum
    u = optimum.rows.collect(lambda block: standardised(optimum, block), _PURPOSE)
    slopes = loss.curvature(u)
    correction = 1 + len(optimum.theta) / len(u) * slopes.var() / slopes.mean() ** 2
    variance = fit.scale**2 * np.sum((u * loss.weight(u)) ** 2) / fit.df_resid
    if kind == "h1":
        return np.asarray(variance * (correction / slopes.mean()) ** 2 * optimum.bread)
    bread = np.linalg.inv(optimum.rows.with_vector("weights", slopes, _PURPOSE).reduce(Block.weighted_gram))
    if kind == "h2":
        return np.asarray(variance * correction / slopes.mean() * bread)
    return np.asarray(variance / correction * bread @ optimum.rows.reduce(Block.gram) @ bread)


def _with_covariance(fit: Result, covariance: Array, df: int | None) -> Result:
    estimates = fit.estimates
    first = int(estimates.design.info.has_intercept)
    chi2 = wald_statistic(estimates.theta[first:], covariance[first:, first:])
    statistics = estimates.statistics._replace(wald_chi2=chi2)
    estimates = replace(estimates, covariance=covariance, errors=CovarianceInfo("classical", df), statistics=statistics)
    return replace(fit, estimates=estimates if statistics.fvalue is None else with_f_test(estimates))


def _refuse_others(given: Mapping[str, object], ignored: set[str], name: str) -> None:
    if others := given.keys() - ignored:
        raise GlmkitError(f"fit({listing(sorted(others))}=) has no translation. See help(gk.{name}).")
