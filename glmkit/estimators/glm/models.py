"""Generalised linear models. Stata's `logit`, `poisson` and the like are `glm` with a family and link filled in."""

from collections.abc import Hashable

from glmkit.api.registry import Estimator, register
from glmkit.api.routes import Request, Route
from glmkit.core.call import ModelCall
from glmkit.core.options import ColumnLike
from glmkit.errors import flag
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.constraints import glm_under_constraints
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.fitting import fit_generalised
from glmkit.estimators.glm.sampling import glm_sample
from glmkit.estimators.glm.starting import Start
from glmkit.results.result import Result


@register(
    route=Route(40, "family= is given", lambda request: request.has("family")),
    details=GLMDetails,
    constrained=glm_under_constraints,
)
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
               negative_binomial or tweedie
    link       identity, log, logit, probit, cloglog, loglog, cauchit, inverse, inverse_squared, sqrt, or a power
    alpha      the negative binomial's variance is mean + alpha * mean^2; it is estimated unless given
    var_power  the power of the mean in the variance of tweedie
    offset     a column that enters with a coefficient of 1
    exposure   a column whose log enters with a coefficient of 1
    trials     a column of binomial totals, of which the response is a count or a proportion
    event      the label of a binomial response that counts as a success
    start      starting values, by name or in order; none are needed

    Besides what every result has: family, link, deviance, null_deviance, pearson_chi2, scale, separated,
    resid_response, resid_pearson and resid_deviance.

    >>> import glmkit as gk
    >>> fit = gk.glm("food ~ log(income)", gk.datasets.load("engel"), family="gamma", link="log")
    >>> round(fit.deviance, 2)
    4.27
    """
    data = glm_sample(
        call,
        likelihood_named(family, link, alpha, var_power),
        offset,
        exposure,
        trials,
        event,
        fractions=True,
        absorbs=True,
    )
    return fit_generalised(call, data, "Generalized linear models", start, general=True)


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
        data = glm_sample(
            call, likelihood_named("binomial", name), offset, exposure, trials, event, penalised=firth, absorbs=True
        )
        return fit_generalised(call, data, title, start, firth)

    estimator.__doc__ = f"""{title} of a response that is 0 or 1, true or false, or one of two labels.

    event      the label that counts as a success, where it is not true, a word for yes or the last category
    firth      True for Firth's penalised likelihood, whose estimates are finite under separation
    trials     a column of totals, of which the response is a count or a proportion
    offset, exposure and start are as in `glm`

    Besides what `glm` gives, if there is an intercept: llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.{name}("I(visits > 0) ~ diseases", gk.datasets.load("visits")).df_model
    1
    """
    return register(estimator, name=name, details=GLMDetails, constrained=glm_under_constraints, route=route)


def _is_binary(request: Request) -> bool:
    return request.has("event") or (request.labels is not None and len(request.labels.levels) <= 2)


logit = _binary(
    "logit", "Logistic regression", route=Route(100, "event= is given, or the response has two labels", _is_binary)
)
probit = _binary("probit", "Probit regression")
cloglog = _binary("cloglog", "Complementary log-log regression")


@register(details=GLMDetails, constrained=glm_under_constraints)
def poisson(
    call: ModelCall, offset: ColumnLike | None = None, exposure: ColumnLike | None = None, start: Start | None = None
) -> Result:
    """Poisson regression of a count.

    exposure   the time or population at risk
    offset and start are as in `glm`

    Besides what `glm` gives, if there is an intercept: llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> round(gk.poisson("visits ~ diseases", gk.datasets.load("visits")).prsquared, 3)
    0.05
    """
    data = glm_sample(call, likelihood_named("poisson"), offset, exposure, absorbs=True)
    return fit_generalised(call, data, "Poisson regression", start)


@register(details=GLMDetails, constrained=glm_under_constraints)
def nbreg(
    call: ModelCall, offset: ColumnLike | None = None, exposure: ColumnLike | None = None, start: Start | None = None
) -> Result:
    """Negative binomial regression of a count whose variance is mean + alpha * mean^2.

    exposure, offset and start are as in `poisson`

    Besides what `poisson` gives: alpha, alpha_se, and the test of alpha = 0 as chibar2 and chibar2_pvalue.

    >>> import glmkit as gk
    >>> round(gk.nbreg("visits ~ diseases", gk.datasets.load("visits")).alpha, 3)
    1.28
    """
    data = glm_sample(call, likelihood_named("negative_binomial"), offset, exposure, absorbs=True)
    return fit_generalised(call, data, "Negative binomial regression", start)
