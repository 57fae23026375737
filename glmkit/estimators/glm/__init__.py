"""Generalised linear models. Stata's `logit`, `poisson` and the like are `glm` with a family and link filled in."""

from typing import Any

import pandas as pd

from glmkit.api.registry import Model, register
from glmkit.core.call import ModelCall
from glmkit.errors import GlmkitError
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.details import GeneralisedResult
from glmkit.estimators.glm.fitting import fit_generalised
from glmkit.estimators.glm.sampling import build_sample


@register
def glm(
    call: ModelCall,
    family: str = "gaussian",
    link: str | float | None = None,
    alpha: float | None = None,
    var_power: float | None = None,
    offset: Any = None,
    exposure: Any = None,
    trials: Any = None,
    event: Any = None,
    start: Any = None,
) -> GeneralisedResult:
    """A generalised linear model, by maximum likelihood.

    family     gaussian, binomial, poisson, gamma, exponential, inverse_gaussian, quasipoisson, quasibinomial,
               negative_binomial (alpha= is estimated unless given) or tweedie (with var_power=)
    link       identity, log, logit, probit, cloglog, loglog, cauchit, inverse, inverse_squared, sqrt, or a power
    offset     a column that enters with a coefficient of 1; exposure= enters so as its log
    trials     a column of binomial totals, of which the response is a count or a proportion
    event      the label of a binomial response that counts as a success
    start      coefficients to set out from, by name or in order; none are needed

    Besides what every result has: deviance, null_deviance, pearson_chi2, scale, separated, resid_pearson and
    resid_deviance.
    """
    likelihood = likelihood_named(family, link, alpha, var_power)
    drawn = build_sample(call, likelihood, offset, exposure, trials, event, fractions=True)
    return fit_generalised(call, drawn, likelihood, "Generalized linear models", start)


def _binary(name: str, title: str) -> Model[GeneralisedResult]:
    def estimator(
        call: ModelCall,
        event: Any = None,
        firth: bool = False,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
        start: Any = None,
    ) -> GeneralisedResult:
        if not pd.api.types.is_bool(firth):
            raise GlmkitError(f"firth= is True or False, not {firth!r}.")
        likelihood = likelihood_named("binomial", name)
        drawn = build_sample(call, likelihood, offset, exposure, trials, event, penalised=firth)
        return fit_generalised(call, drawn, likelihood, title, start, bool(firth))

    estimator.__doc__ = f"""{title} of a response that is 0 or 1, true or false, or one of two labels.

    event      the label that counts as a success, where it is not true, a word for yes or the last category
    firth      True for Firth's penalised likelihood, whose estimates are finite under separation
    trials     a column of totals, of which the response is a count or a proportion
    offset, exposure and start are as in `glm`

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.
    """
    return register(estimator, name=name)


logit = _binary("logit", "Logistic regression")
probit = _binary("probit", "Probit regression")
cloglog = _binary("cloglog", "Complementary log-log regression")


@register
def poisson(call: ModelCall, offset: Any = None, exposure: Any = None, start: Any = None) -> GeneralisedResult:
    """Poisson regression of a count. `exposure` is the time or population at risk.

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.
    """
    likelihood = likelihood_named("poisson")
    drawn = build_sample(call, likelihood, offset, exposure)
    return fit_generalised(call, drawn, likelihood, "Poisson regression", start)


@register
def nbreg(call: ModelCall, offset: Any = None, exposure: Any = None, start: Any = None) -> GeneralisedResult:
    """Negative binomial regression of a count whose variance is mean + alpha * mean^2.

    Besides what `poisson` gives: alpha, alpha_se, and the test of alpha = 0 as chibar2 and chibar2_pvalue.
    """
    likelihood = likelihood_named("negative_binomial")
    drawn = build_sample(call, likelihood, offset, exposure)
    return fit_generalised(call, drawn, likelihood, "Negative binomial regression", start)
