"""From a generalised linear model's sample to its result."""

import math
from collections.abc import Hashable
from dataclasses import replace

from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import Boundary, ModelSpec, Ratio, Response
from glmkit.core.statistics import Statistics
from glmkit.estimators.absorbed import effect_sizes
from glmkit.estimators.convergence import separation_note
from glmkit.estimators.glm.absorbed import AbsorbedFit, refuse_unsuited
from glmkit.estimators.glm.alpha import likelihood_at, with_alpha
from glmkit.estimators.glm.choices import FAMILIES
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.events import event_notes
from glmkit.estimators.glm.measures import Measures, log_likelihood, measure, null_kernel, null_solution
from glmkit.estimators.glm.sampling import GLMSample
from glmkit.estimators.glm.small_groups import bias_notes, factor_sizes
from glmkit.estimators.glm.solving import GLM, solve
from glmkit.estimators.glm.starting import Start
from glmkit.families.distributions import Binomial, Likelihood, NegativeBinomial, PowerVariance
from glmkit.inference.distributions import chi2_tail
from glmkit.results.building import build_estimates, last_as_ancillary, omissions, with_null_model
from glmkit.results.result import Result

_RATIOS = {
    ("binomial", "logit"): Ratio("Odds ratio", "odds"),
    ("binomial", "log"): Ratio("Risk ratio", "risk"),
    ("count", "log"): Ratio("IRR", "incidence rate"),
}
_NO_ALPHA = "alpha is on its boundary of 0: the counts are not overdispersed, so this is the Poisson fit."


def fit_generalised(
    call: ModelCall, data: GLMSample, title: str, start: Start | None = None, firth: bool = False, general: bool = False
) -> Result:
    """Solve the model, measure its fit, and build its result.

    `general` reports as Stata's `glm` does: it names the information matrix, and tests no null model.
    """
    likelihood = data.likelihood
    if effect_sizes(data.sample):
        refuse_unsuited(call, likelihood, start is not None, firth)
        return _fit_absorbed(call, data, title, general)
    estimates_alpha = isinstance(likelihood.family, NegativeBinomial) and math.isnan(likelihood.family.alpha)
    # The search for alpha starts from the Poisson fit.
    initial = Likelihood(FAMILIES["poisson"], likelihood.link) if estimates_alpha else likelihood
    model, without_alpha = solve(data.sample, initial, start, firth)
    maximum = with_alpha(model, without_alpha) if estimates_alpha else without_alpha
    has_alpha = maximum is not without_alpha
    fitted = replace(model, likelihood=likelihood_at(model, maximum.optimum.theta[-1])) if has_alpha else model

    measures = measure(fitted, maximum)
    measures = measures._replace(constant=measures.constant + data.constant)
    null = null_kernel(fitted)
    statistics = _statistics(fitted, measures, null, fitted.rows.width)
    optimum = replace(maximum.optimum, dispersion=statistics.scale or 0.0)
    notes, empty = _notes(model, data.event)
    if isinstance(likelihood.family, Binomial) and not firth:
        notes += bias_notes(data.sample, factor_sizes(model.rows.info))
    alpha_is_zero = estimates_alpha and not has_alpha
    estimates = build_estimates(
        call,
        model.sample,
        optimum,
        _spec(title, likelihood, data.event, firth, estimates_alpha),
        statistics,
        refit=maximum.refit,
        notes=[*notes, *maximum.notes, *([_NO_ALPHA] if alpha_is_zero else [])],
        empty=empty,
        params=maximum.params((model.rows.basis,)),
        ancillary=last_as_ancillary(optimum.theta, ["alpha"], logged=["alpha"]) if has_alpha else (),
        uncounted=int(alpha_is_zero),
    )
    if general:
        estimates = _naming_information(estimates)
    if not general and model.rows.info.has_intercept:
        # With alpha, the null model has its own. Both of those maxima leave out the same sum of log(y!).
        gain = maximum.value - with_alpha(*null_solution(model)).value if estimates_alpha else measures.kernel - null
        estimates = with_null_model(estimates, statistics.llf - gain)
    details = _details(likelihood, data.event, maximum.value + measures.constant if firth else None)
    if estimates_alpha:
        details = _with_alpha(details, estimates, 2 * (maximum.value - without_alpha.value))
    return Result(estimates, details, model.sample, optimum)


def _fit_absorbed(call: ModelCall, data: GLMSample, title: str, general: bool) -> Result:
    """As in ppmlhdfe, the model's test is Wald's of the slopes, and the null model has no effects."""
    likelihood = data.likelihood
    fit = AbsorbedFit(call, data.sample, likelihood)
    sample, absorption = fit.sample, fit.absorption
    constant_only = GLM.of(sample.with_terms(((),)), likelihood)
    measures, null = fit.measures(), null_kernel(constant_only)
    measures = measures._replace(constant=measures.constant + data.constant)
    statistics = _statistics(constant_only, measures, null, len(fit.theta) + absorption.df_absorbed - 1)
    if not general:
        llnull = statistics.llf - measures.kernel + null
        statistics = statistics._replace(llnull=llnull, prsquared=1 - statistics.llf / llnull)
    optimum = fit.optimum(constant_only.predictor, statistics.scale or 0.0)
    notes, empty = fit.notes()
    if isinstance(likelihood.family, Binomial):
        notes += bias_notes(sample, factor_sizes(sample.rows.info) | absorption.level_counts)
    estimates = build_estimates(
        call,
        sample,
        optimum,
        _spec(title, likelihood, data.event, firth=False, estimates_alpha=False),
        statistics,
        refit=fit.refit,
        notes=[*event_notes(sample, data.event), *notes],
        empty=empty,
        uncounted=absorption.df_absorbed - 1,
    )
    estimates, optimum = fit.within.restored(estimates, replace(optimum, objective=fit.likelihood))
    estimates = _naming_information(estimates) if general else estimates
    return Result(estimates, _details(likelihood, data.event, None), sample, optimum)


def _naming_information(estimates: Estimates) -> Estimates:
    if not estimates.errors.model_based:
        return estimates
    heading = "EIM" if estimates.errors.kind == "eim" else "OIM"
    return replace(estimates, errors=estimates.errors._replace(heading=heading))


def _spec(title: str, likelihood: Likelihood, event: Hashable | None, firth: bool, estimates_alpha: bool) -> ModelSpec:
    family, link = likelihood.family, likelihood.link.name
    is_count = family.name in ("poisson", "quasipoisson", "negative_binomial")
    response: Response = "binomial" if isinstance(family, Binomial) else "count" if is_count else "continuous"
    given_alpha = f"({family.alpha})" if isinstance(family, NegativeBinomial) and not estimates_alpha else ""
    return ModelSpec(
        title,
        "penalised" if firth else "quasi-likelihood" if family.quasi else "likelihood",
        response,
        distribution=family.name + given_alpha,
        link=link,
        normal_errors=likelihood.is_normal,
        event=event,
        ratio=_RATIOS.get((response, link)),
        boundary=Boundary("alpha", "poisson") if estimates_alpha else None,
    )


def _statistics(model: GLM, measures: Measures, null: float, rank: int) -> Statistics:
    df_resid = model.sample.nobs - rank
    scale = 1.0 if not model.likelihood.family.dispersed else measures.pearson / df_resid if df_resid > 0 else math.nan
    return Statistics(
        df_resid=df_resid,
        llf=log_likelihood(model, measures),
        deviance=measures.deviance(measures.kernel),
        null_deviance=measures.deviance(null),
        pearson_chi2=measures.pearson,
        scale=scale,
        rmse=math.sqrt(scale) if model.likelihood.is_normal else None,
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


def _notes(model: GLM, event: Hashable | None) -> tuple[list[str], tuple[str, ...]]:
    before, rows = model.original.rows, model.rows
    notes, empty = omissions(before, model.original.squares)
    notes[:0] = event_notes(model.sample, event)
    if rows.size < before.size:
        lost = [rows.info.names[j] for j in rows.info.written_order if before.basis.mask[j] > rows.basis.mask[j]]
        notes.append(separation_note(model.sample, lost))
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
