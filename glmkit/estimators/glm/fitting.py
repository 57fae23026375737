"""From a generalised linear model's sample to its result."""

import math
from dataclasses import replace
from typing import Any

from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.errors import counted
from glmkit.estimators.convergence import separation_note
from glmkit.estimators.glm.alpha import with_alpha
from glmkit.estimators.glm.choices import FAMILIES
from glmkit.estimators.glm.details import GeneralisedResult
from glmkit.estimators.glm.measures import Measures, log_likelihood, measure, null_kernel, null_solution
from glmkit.estimators.glm.sampling import Drawn
from glmkit.estimators.glm.solving import Solution, solve
from glmkit.families.distributions import Likelihood, NegativeBinomial, PowerVariance
from glmkit.families.overdispersion import WithAlpha
from glmkit.inference.distributions import chi2_tail
from glmkit.results.building import against_null, build_estimates, omissions


def fit_generalised(
    call: ModelCall, drawn: Drawn, likelihood: Likelihood, title: str, start: Any = None, firth: bool = False
) -> GeneralisedResult:
    finds_alpha = isinstance(likelihood.family, NegativeBinomial) and math.isnan(likelihood.family.alpha)
    plain = Likelihood(FAMILIES["poisson"], likelihood.link) if finds_alpha else likelihood
    first = solve(drawn.sample, plain, start, firth)
    solution = with_alpha(first) if finds_alpha else first
    setting, measures, no_alpha = solution.setting, measure(solution), finds_alpha and solution is first
    measures = measures._replace(constant=measures.constant + drawn.constant)
    null, (notes, empty) = null_kernel(setting), _notes(drawn, solution, no_alpha)
    statistics = {**_statistics(likelihood, solution, measures, null), "empty": empty}
    if drawn.event is not None:
        statistics["event"] = drawn.event
    optimum = replace(solution.optimum, dispersion=statistics["scale"])
    estimates = build_estimates(
        call,
        setting.sample,
        optimum,
        title=title,
        refit=solution.refit,
        llf=log_likelihood(setting, measures),
        searched=int(no_alpha),
        statistics=statistics,
        notes=notes,
    )
    llnull = null + measures.constant
    if finds_alpha:
        estimates = _with_alpha_apart(estimates, first, solution)
    if call.model != "glm" and setting.rows.info.has_intercept:
        if finds_alpha:
            # The null model has its own alpha. Every one of these objectives leaves out the same sum of log(y!).
            llnull = with_alpha(null_solution(first.setting)).value + (
                measures.kernel + measures.constant - solution.value
            )
        estimates = against_null(estimates, llnull)
    return GeneralisedResult(estimates, setting.sample, optimum)


def _statistics(likelihood: Likelihood, solution: Solution, measures: Measures, null: float) -> dict[str, Any]:
    family, link, setting = likelihood.family, likelihood.link, solution.setting
    df_resid = setting.sample.nobs - setting.rows.width
    statistics: dict[str, Any] = {
        "family": family.name,
        "link": link.name,
        "deviance": measures.deviance(measures.kernel),
        "null_deviance": measures.deviance(null),
        "pearson_chi2": measures.pearson,
        "scale": 1.0 if not family.dispersed else measures.pearson / df_resid if df_resid > 0 else math.nan,
        "df_resid": df_resid,
    }
    if isinstance(family, NegativeBinomial):
        statistics["alpha"] = family.alpha
    if isinstance(family, PowerVariance) and family.name == "tweedie":
        statistics["var_power"] = family.power
    if (family.name, link.name) == ("gaussian", "identity"):
        statistics["rmse"] = math.sqrt(statistics["scale"])
    if solution.firth:
        statistics |= {"firth": True, "penalised_llf": solution.value + measures.constant}
    return statistics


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


def _with_alpha_apart(estimates: Estimates, poisson: Solution, joint: Solution) -> Estimates:
    """Alpha among the statistics, with its test. What is predicted and tested later concerns the coefficients alone."""
    alpha, alpha_se, chibar2 = 0.0, math.nan, 0.0
    if isinstance(predictor := estimates.predictor, WithAlpha):
        theta = estimates.theta
        alpha, chibar2 = math.exp(theta[-1]), max(2 * (joint.value - poisson.value), 0.0)
        alpha_se = alpha * math.sqrt(estimates.variances(lambda matrix: matrix[-1, -1]))
        # Those of alpha with the working coefficients.
        covariances = {"alpha_covariances": alpha * estimates.covariance[-1, :-1]}
        estimates = estimates.with_covariance(lambda matrix: matrix[:-1, :-1])
        estimates = replace(estimates, predictor=predictor.linked, theta=theta[:-1])
        estimates = replace(estimates, statistics={**estimates.statistics, **covariances})
    # Under the null, half of all samples put alpha on its boundary.
    test = {"chibar2": chibar2, "chibar2_pvalue": chi2_tail(chibar2, 1) / 2 if chibar2 else 1.0}
    if estimates.statistics.get("weight_type") == "probability":
        # A ratio of pseudolikelihoods has no known distribution, and grows with the scale of the weights.
        test = dict.fromkeys(test, math.nan)
    return replace(estimates, statistics={**estimates.statistics, "alpha": alpha, "alpha_se": alpha_se, **test})
