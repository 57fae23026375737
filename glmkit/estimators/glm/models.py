"""Generalised linear models. Stata's `logit`, `poisson` and the like are `glm` with a family and link filled in."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from glmkit.api.registry import Estimator, register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.options import ColumnLike
from glmkit.errors import flag
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.fitting import fit_generalised
from glmkit.estimators.glm.sampling import build_sample
from glmkit.results.result import Result

Start = Mapping[str, float] | Sequence[float] | pd.Series | Array


@register(route=Route(40, "family= is given", lambda request: request.has("family")), details=GLMDetails)
def glm(
    call: ModelCall,
    family: str = "gaussian",
    link: str | float | None = None,
    alpha: float | None = None,
    var_power: float | None = None,
    offset: ColumnLike | None = None,
    exposure: ColumnLike | None = None,
    trials: ColumnLike | None = None,
    event: Hashable | None = None,
    start: Start | None = None,
) -> Result:
    """A generalised linear model, by maximum likelihood.

    family     gaussian, binomial, poisson, gamma, exponential, inverse_gaussian, quasipoisson, quasibinomial,
               negative_binomial (alpha= is estimated unless given) or tweedie (with var_power=)
    link       identity, log, logit, probit, cloglog, loglog, cauchit, inverse, inverse_squared, sqrt, or a power
    offset     a column that enters with a coefficient of 1; exposure= enters so as its log
    trials     a column of binomial totals, of which the response is a count or a proportion
    event      the label of a binomial response that counts as a success
    start      starting values, by name or in order; none are needed

    Besides what every result has: deviance, null_deviance, pearson_chi2, scale, separated, resid_pearson and
    resid_deviance.
    """
    likelihood = likelihood_named(family, link, alpha, var_power)
    drawn = build_sample(call, likelihood, offset, exposure, trials, event, fractions=True)
    return fit_generalised(call, drawn, likelihood, "Generalized linear models", start)


def _binary(name: str, title: str, route: Route | None = None) -> Estimator:
    def estimator(
        call: ModelCall,
        event: Hashable | None = None,
        firth: bool = False,
        offset: ColumnLike | None = None,
        exposure: ColumnLike | None = None,
        trials: ColumnLike | None = None,
        start: Start | None = None,
    ) -> Result:
        firth = flag("firth", firth)
        likelihood = likelihood_named("binomial", name)
        drawn = build_sample(call, likelihood, offset, exposure, trials, event, penalised=firth)
        return fit_generalised(call, drawn, likelihood, title, start, firth)

    estimator.__doc__ = f"""{title} of a response that is 0 or 1, true or false, or one of two labels.

    event      the label that counts as a success, where it is not true, a word for yes or the last category
    firth      True for Firth's penalised likelihood, whose estimates are finite under separation
    trials     a column of totals, of which the response is a count or a proportion
    offset, exposure and start are as in `glm`

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.
    """
    return register(estimator, name=name, details=GLMDetails, route=route)


def _is_binary(request: Request) -> bool:
    return request.has("event") or (request.labels is not None and len(request.labels.levels) <= 2)


logit = _binary(
    "logit", "Logistic regression", route=Route(100, "event= is given, or the response has two labels", _is_binary)
)
probit = _binary("probit", "Probit regression")
cloglog = _binary("cloglog", "Complementary log-log regression")


@register(details=GLMDetails)
def poisson(
    call: ModelCall, offset: ColumnLike | None = None, exposure: ColumnLike | None = None, start: Start | None = None
) -> Result:
    """Poisson regression of a count. `exposure` is the time or population at risk.

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.
    """
    likelihood = likelihood_named("poisson")
    drawn = build_sample(call, likelihood, offset, exposure)
    return fit_generalised(call, drawn, likelihood, "Poisson regression", start)


@register(details=GLMDetails)
def nbreg(
    call: ModelCall, offset: ColumnLike | None = None, exposure: ColumnLike | None = None, start: Start | None = None
) -> Result:
    """Negative binomial regression of a count whose variance is mean + alpha * mean^2.

    Besides what `poisson` gives: alpha, alpha_se, and the test of alpha = 0 as chibar2 and chibar2_pvalue.
    """
    likelihood = likelihood_named("negative_binomial")
    drawn = build_sample(call, likelihood, offset, exposure)
    return fit_generalised(call, drawn, likelihood, "Negative binomial regression", start)
