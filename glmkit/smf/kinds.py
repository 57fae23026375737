"""What differs between statsmodels' results of a regression, a GLM, a discrete model and a multinomial logit."""

import copy
import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg

from glmkit.core.estimates import Coefficient, Estimates
from glmkit.design.basis import Basis
from glmkit.errors import GlmkitError, NotOffered, choose
from glmkit.inference.distributions import chi2_tail, f_tail
from glmkit.results.lrtest import lrtest
from glmkit.results.predictions import ByRow
from glmkit.smf.families import Family
from glmkit.smf.outputs import LinearPrediction, MeanPrediction, Prediction
from glmkit.smf.results import Data, Results, Vector


class RegressionResults(Results):
    """The result of `ols` or `wls`."""

    mse_resid = property(lambda self: self.scale)
    mse_model = property(lambda self: self.ess / self.df_model if self.df_model else math.nan)
    mse_total = property(lambda self: self.tss / (self.df_model + self.df_resid))
    centered_tss = property(lambda self: self.model.total_squares(centred=True))
    uncentered_tss = property(lambda self: self.model.total_squares(centred=False))
    wresid = property(lambda self: self.resid * np.sqrt(self.model.vector("weights", 1.0)))
    resid_pearson = property(lambda self: self.wresid.to_numpy() / math.sqrt(self.scale))

    def compare_lr_test(self, restricted: Results) -> tuple[float, float, int]:
        """The statistic, its p-value and its degrees of freedom."""
        if restricted.df_resid <= self.df_resid:
            raise GlmkitError("The restricted fit must have fewer coefficients. Call this on the larger fit.")
        test = lrtest(restricted.result, self.result)
        return test.statistic, test.p_value, test.df

    def compare_f_test(self, restricted: Results) -> tuple[float, float, int]:
        """The same for the F test."""
        df = self.compare_lr_test(restricted)[2]
        statistic = (restricted.ssr - self.ssr) / df / self.mse_resid
        return statistic, f_tail(statistic, df, self.df_resid), df

    def get_prediction(self, exog: Data | None = None, *, weights: Vector = None) -> LinearPrediction:
        """Predictions with intervals. Unless `weights` are given, a new row has weight 1."""
        predictions = self._linear_predictions(exog, None, None)
        if weights is None:
            weights = self.model.vector("weights", 1.0) if exog is None else 1.0
        if np.shape(weights) not in ((), predictions[1].shape):
            raise GlmkitError(f"weights= needs one number, or one for each of the {len(predictions[1]):,} rows.")
        return LinearPrediction(*predictions, self.scale / np.asarray(weights, float))


class LikelihoodResults(Results):
    """statsmodels takes one column for the constant, whether or not there is one."""

    df_model = property(lambda self: len(self.result.estimates.coefficients) - 1)
    resid_response = property(lambda self: self._used(self.result.resid_response))
    converged = True

    def _residuals(self, name: str) -> ByRow:
        """statsmodels' residual is that of one of the rows that a frequency counts."""
        counts = self.model.vector("weights", 1.0) if self.model.counts_rows else 1.0
        return pd.Series(self._used(getattr(self.result, name))).div(np.sqrt(counts))

    resid_pearson = property(lambda self: self._residuals("resid_pearson"))


class GLMResults(LikelihoodResults):
    """The result of `glm`. Its likelihoods are those of the family that was given."""

    nobs = property(lambda self: self.model.rows_counted)
    mu = property(lambda self: self.predict())
    resid_deviance = property(lambda self: self._residuals("resid_deviance"))
    aic = property(lambda self: 2 * (self.df_model + 1) - 2 * self.llf)
    bic = bic_llf = property(lambda self: math.log(self.result.nobs) * (self.df_model + 1) - 2 * self.llf)
    bic_deviance = property(lambda self: self.deviance - self.df_resid * math.log(self.result.nobs))

    @property
    def family(self) -> Family:
        if not isinstance(self.model.given_family, Family):
            raise AttributeError("family")
        return self.model.given_family

    @property
    def null_deviance(self) -> float:
        has_intercept = self.result.estimates.design.info.has_intercept
        return float(self.result.null_deviance if has_intercept else self.model.null_fit.deviance)

    @cached_property
    def llf(self) -> float:
        if not hasattr(self, "family"):
            return float(self.result.llf)
        # Only for linear regression does statsmodels take the dispersion that maximises the likelihood.
        is_linear = (self.result.family, self.result.link) == ("gaussian", "identity")
        means = self.result.fittedvalues.loc[self.result.sample.to_numpy(bool)]
        return self._log_likelihood(means, self.deviance / self.result.nobs if is_linear else self.scale)

    @cached_property
    def llnull(self) -> float:
        if not hasattr(self, "family"):
            raise GlmkitError("llnull needs one of statsmodels' families, such as family=sm.families.Gaussian().")
        return self._log_likelihood(self.model.null_fit.fittedvalues, self.scale)

    def _log_likelihood(self, means: ByRow, scale: float) -> float:
        family = copy.copy(self.family)
        endog, trials = self.model.response(), self.model.vector("trials", 1.0)
        weights = {"freq_weights" if self.model.counts_rows else "var_weights": self.model.vector("weights", 1.0)}
        # The binomial family learns its trials there.
        if hasattr(family, "initialize"):
            endog, _ = family.initialize(np.column_stack([endog, trials - endog]), 1.0)
        return float(family.loglike(endog, means.to_numpy() / trials, scale=scale, **weights))

    def pseudo_rsquared(self, kind: str = "cs") -> float:
        """Cox and Snell's, or McFadden's for "mcf"."""
        if choose("kind", kind, ("cs", "mcf")) == "mcf":
            return 1 - self.llf / self.llnull
        return -math.expm1(2 * (self.llnull - self.llf) / self.nobs)

    def get_prediction(
        self, exog: Data | None = None, exposure: Vector = None, offset: Vector = None
    ) -> MeanPrediction:
        """The means of one trial, with their intervals."""
        return MeanPrediction(*self._linear_predictions(exog, offset, exposure))


class DiscreteResults(LikelihoodResults):
    """The result of `logit` or `probit`, and what the other discrete models share with them."""

    llr = property(lambda self: 2 * (self.llf - self.llnull))
    llr_pvalue = property(lambda self: chi2_tail(self.llr, self.df_model))
    prsquared = property(lambda self: 1 - self.llf / self.llnull)
    resid_dev = property(lambda self: self._residuals("resid_deviance"))

    @property
    def llnull(self) -> float:
        return float(self.result.llnull if self.result.estimates.design.info.has_intercept else self.model.null_fit.llf)

    @property
    def fittedvalues(self) -> ByRow:
        """The linear predictor without any offset."""
        fixed = self.model.vector("offset", 0.0) + np.log(self.model.vector("exposure", 1.0))
        linear = self._used(self._predicted(None, "link", None, None))
        return linear.sub(pd.Series(fixed, linear.index), axis=0)

    def get_prediction(self, exog: Data | None = None, *, offset: Vector = None, exposure: Vector = None) -> Prediction:
        """The means, with their intervals."""
        if self.result.estimates.spec.outcomes:
            raise NotOffered("get_prediction has no translation here. Use result.predict(new, interval='confidence').")
        return Prediction(*self._linear_predictions(exog, offset, exposure))


class CountResults(DiscreteResults):
    """The result of `poisson`."""

    resid_response = property(lambda self: self.resid.to_numpy())
    resid_pearson = property(lambda self: self._residuals("resid_pearson").to_numpy())


class NegativeBinomialResults(CountResults):
    """The result of `negativebinomial`, whose last parameter is alpha."""

    lnalpha = property(lambda self: math.log(self.alpha) if self.alpha else -math.inf)
    lnalpha_std_err = property(lambda self: self.alpha_se / self.alpha if self.alpha else math.nan)
    aic = property(lambda self: 2 * (self.df_model + self.k_constant + 1) - 2 * self.llf)
    bic = property(lambda self: math.log(self.nobs) * (self.df_model + self.k_constant + 1) - 2 * self.llf)

    @cached_property
    def _estimates(self) -> Estimates:
        """With alpha as the last coefficient, on its own scale."""
        estimates = self.result.estimates
        if estimates.ancillary:
            slopes = np.append(np.ones(len(estimates.theta) - 1), self.alpha)
            estimates = estimates.with_covariance(lambda matrix: matrix * slopes * slopes[:, None])
        else:
            estimates = estimates.with_covariance(lambda matrix: linalg.block_diag(matrix, [0.0]))
        return replace(
            estimates,
            coefficients=(*estimates.coefficients, Coefficient(None, "alpha")),
            params=np.append(estimates.params, self.alpha),
            theta=np.append(estimates.theta[: len(estimates.bases[0].kept)], self.alpha),
            bases=(*estimates.bases, Basis.unshifted(1)),
            ancillary=(),
        )

    # At its boundary of 0, alpha has no standard error.
    bse = property(lambda self: self._column("std_error").replace(0.0, np.nan))


class MultinomialResults(DiscreteResults):
    """The result of `mnlogit`. statsmodels numbers the outcomes, and gives the base a predictor of 0."""

    df_model = property(lambda self: len(self.result.estimates.coefficients) - len(self.result.estimates.bases))

    @property
    def _names(self) -> pd.Index:
        outcomes, terms = (self.result.params.index.get_level_values(level) for level in (0, 1))
        return pd.MultiIndex.from_arrays([outcomes.astype(str), terms], names=[self.model.endog_names, None])

    def _column(self, name: str) -> ByRow:
        terms = self._names.unique(1)
        return pd.DataFrame(self._columns()[name].reshape(-1, len(terms)).T, terms, copy=True)

    def _constraint_names(self) -> list[str]:
        return [f"y{outcome}_{term}" for outcome, term in self._names]

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        return super().conf_int(alpha).set_axis(["lower", "upper"], axis="columns")

    def _predicted(self, exog: Data | None, kind: str, offset: Vector, exposure: Vector) -> ByRow:
        predictions = pd.DataFrame(self.result.predict(self._new_rows(exog, offset, exposure), kind))
        outcomes = self.result.estimates.design.response.levels or []
        return predictions.reindex(columns=outcomes, fill_value=0.0).set_axis(range(len(outcomes)), axis="columns")


KINDS: dict[str, type[Results]] = {
    "ols": RegressionResults,
    "glm": GLMResults,
    "logit": DiscreteResults,
    "probit": DiscreteResults,
    "poisson": CountResults,
    "nbreg": NegativeBinomialResults,
    "mlogit": MultinomialResults,
}
