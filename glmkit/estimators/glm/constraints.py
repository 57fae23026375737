"""What linear constraints change in the statistics of a generalised linear model."""

from dataclasses import replace

from glmkit.core.statistics import Statistics
from glmkit.errors import GlmkitError
from glmkit.estimators.convergence import Maximum
from glmkit.estimators.glm.alpha import likelihood_at
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.measures import log_likelihood, measure, null_kernel
from glmkit.estimators.glm.solving import GLM
from glmkit.families.distributions import Likelihood
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.solvers.contract import Optimum


def glm_under_constraints(fit: Fit, optimum: Optimum, loss: float, count: int) -> tuple[Statistics, Details]:
    """The statistics and details at the `optimum` of `count` constraints, which cost the objective this `loss`."""
    estimates, details, statistics = fit.estimates, fit.details, fit.estimates.statistics
    assert isinstance(details, GLMDetails)
    if not estimates.ancillary and not isinstance(optimum.objective, Likelihood):
        raise GlmkitError("Constraints need a fit whose means are not at the end of their range. Use another link.")
    model = GLM.of(fit.estimation_sample, details.likelihood(estimates))
    model = replace(model, conditioned=model.conditioned.on(optimum.rows))
    if estimates.ancillary:
        model = replace(model, likelihood=likelihood_at(model, optimum.theta[-1]))
        alpha = getattr(model.likelihood.family, "alpha", None)
        details = replace(details, alpha=alpha, chibar2=None, chibar2_pvalue=None)
    family, df_resid = model.likelihood.family, statistics.df_resid + count
    measures = measure(
        model, Maximum(replace(optimum, objective=model.likelihood.expected), 0.0, lambda rows: optimum.theta)
    )
    scale = measures.pearson / df_resid if family.dispersed else 1.0
    statistics = statistics._replace(
        df_resid=df_resid,
        llf=log_likelihood(model, measures) if family.dispersed else statistics.llf - loss,
        deviance=measures.deviance(measures.kernel),
        null_deviance=measures.deviance(null_kernel(model)),
        pearson_chi2=measures.pearson,
        scale=scale,
        rmse=scale**0.5 if model.likelihood.is_normal else None,
    )
    return statistics, details
