"""From a generalised linear model's sample to its result."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import Boundary, ModelSpec, Ratio, Response
from glmkit.core.statistics import Statistics
from glmkit.errors import counted
from glmkit.estimators.convergence import separation_note
from glmkit.estimators.glm.alpha import with_alpha
from glmkit.estimators.glm.choices import FAMILIES
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.measures import Measures, log_likelihood, measure, null_kernel, null_solution
from glmkit.estimators.glm.sampling import Drawn
from glmkit.estimators.glm.solving import Solution, solve
from glmkit.families.distributions import Binomial, Likelihood, NegativeBinomial, PowerVariance
from glmkit.inference.distributions import chi2_tail
from glmkit.results.building import (
    build_estimates,
    last_as_ancillary,
    omissions,
    with_null_model,
)
from glmkit.results.result import Result

_RATIOS = {
    ("binomial", "logit"): Ratio("Odds ratio", "odds"),
    ("binomial", "log"): Ratio("Risk ratio", "risk"),
    ("count", "log"): Ratio("IRR", "incidence rate"),
}


def fit_generalised(
    call: ModelCall, drawn: Drawn, likelihood: Likelihood, title: str, start: Any = None, firth: bool = False
) -> Result:
    finds_alpha = isinstance(likelihood.family, NegativeBinomial) and math.isnan(likelihood.family.alpha)
    plain = Likelihood(FAMILIES["poisson"], likelihood.link) if finds_alpha else likelihood
    first = solve(drawn.sample, plain, start, firth)
    solution = with_alpha(first) if finds_alpha else first
    setting, measures, no_alpha = solution.setting, measure(solution), finds_alpha and solution is first
    measures = measures._replace(constant=measures.constant + drawn.constant)
    null, (notes, empty) = null_kernel(setting), _notes(drawn, solution, no_alpha)
    statistics = _statistics(solution, measures, null)
    optimum = replace(solution.optimum, dispersion=statistics.scale or 0.0)
    estimates = build_estimates(
        call,
        setting.sample,
        optimum,
        _spec(title, likelihood, drawn.event, solution.firth, finds_alpha),
        statistics,
        refit=solution.refit,
        notes=notes,
        empty=empty,
        ancillary=last_as_ancillary(optimum.theta, ["alpha"], logged=["alpha"]) if solution is not first else (),
        uncounted=int(no_alpha),
    )
    if call.model == "glm" and estimates.errors.model_based:
        heading = "EIM" if estimates.errors.kind == "eim" else "OIM"
        estimates = replace(estimates, errors=estimates.errors._replace(heading=heading))
    details = _details(likelihood, drawn.event, solution.value + measures.constant if solution.firth else None)
    llnull = null + measures.constant
    if finds_alpha:
        details = _with_alpha(details, estimates, 2 * (solution.value - first.value))
    if call.model != "glm" and setting.rows.info.has_intercept:
        if finds_alpha:
            # The null model has its own alpha. Every one of these objectives leaves out the same sum of log(y!).
            llnull = with_alpha(null_solution(first.setting)).value + (
                measures.kernel + measures.constant - solution.value
            )
        estimates = with_null_model(estimates, llnull)
    return Result(estimates, details, setting.sample, optimum)


def _spec(title: str, likelihood: Likelihood, event: Hashable | None, firth: bool, finds_alpha: bool) -> ModelSpec:
    family, link = likelihood.family, likelihood.link.name
    is_count = family.name in ("poisson", "quasipoisson", "negative_binomial")
    response: Response = "binomial" if isinstance(family, Binomial) else "count" if is_count else "continuous"
    is_given = isinstance(family, NegativeBinomial) and not finds_alpha
    return ModelSpec(
        title,
        "penalised" if firth else "quasi-likelihood" if family.quasi else "likelihood",
        response,
        distribution=f"{family.name}({getattr(family, 'alpha', '')})" if is_given else family.name,
        link=link,
        normal_errors=(family.name, link) == ("gaussian", "identity"),
        event=event,
        ratio=_RATIOS.get((response, link)),
        boundary=Boundary("alpha", "poisson") if finds_alpha else None,
    )


def _statistics(solution: Solution, measures: Measures, null: float) -> Statistics:
    setting = solution.setting
    family, df_resid = setting.likelihood.family, setting.sample.nobs - setting.rows.width
    scale = 1.0 if not family.dispersed else measures.pearson / df_resid if df_resid > 0 else math.nan
    return Statistics(
        df_resid=df_resid,
        llf=log_likelihood(setting, measures),
        deviance=measures.deviance(measures.kernel),
        null_deviance=measures.deviance(null),
        pearson_chi2=measures.pearson,
        scale=scale,
        rmse=math.sqrt(scale) if (family.name, setting.likelihood.link.name) == ("gaussian", "identity") else None,
    )


def _details(likelihood: Likelihood, event: Hashable | None, penalised_llf: float | None) -> GLMDetails:
    family = likelihood.family
    return GLMDetails(
        family.name,
        likelihood.link.name,
        alpha=family.alpha if isinstance(family, NegativeBinomial) else None,
        var_power=family.power if isinstance(family, PowerVariance) and family.name == "tweedie" else None,
        event=event,
        firth=None if penalised_llf is None else True,
        penalised_llf=penalised_llf,
    )


def _notes(drawn: Drawn, solution: Solution, no_alpha: bool) -> tuple[list[str], tuple[str, ...]]:
    setting = solution.setting
    before, rows = setting.before.rows, setting.rows
    notes, empty = omissions(before, setting.before.squares)
    if drawn.event is not None:
        notes.insert(0, f"The event is {setting.sample.design.response.title} = {drawn.event}.")
    if rows.size < before.size:
        lost = [rows.info.names[j] for j in rows.info.written_order if before.basis.mask[j] > rows.basis.mask[j]]
        notes.append(separation_note(setting.sample, lost))
    if solution.on_boundary:
        notes.append(
            "The optimum is on the boundary: the fitted mean is at the end of its range in "
            f"{counted(solution.on_boundary, 'row')}. The standard errors take it to be fixed there."
        )
    if no_alpha:
        notes.append("alpha is on its boundary of 0: the counts are not overdispersed, so this is the Poisson fit.")
    if solution.firth:
        notes.append("The estimates maximise Firth's penalised likelihood; the log likelihood shown has no penalty.")
    return notes, empty


def _with_alpha(details: GLMDetails, estimates: Estimates, ratio: float) -> GLMDetails:
    """Add an estimated alpha, and its likelihood ratio test against the Poisson."""
    alpha, alpha_se = 0.0, math.nan
    if estimates.ancillary:
        alpha, alpha_se = estimates.ancillary[0].value, float(estimates.ancillary_errors[0])
    chibar2 = max(ratio, 0.0)
    # Under the null, half of all samples put alpha on its boundary.
    p_value = chi2_tail(chibar2, 1) / 2 if chibar2 else 1.0
    if estimates.statistics.weight_type == "probability":
        # A ratio of pseudolikelihoods has no known distribution, and grows with the scale of the weights.
        chibar2 = p_value = math.nan
    return replace(details, alpha=alpha, alpha_se=alpha_se, chibar2=chibar2, chibar2_pvalue=p_value)
