"""Fits a linear mixed model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from glmkit import limits
from glmkit.api.registry import register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, flag, listing
from glmkit.estimators.mixed.components import Variances, boundary_notes
from glmkit.estimators.mixed.details import MixedDetails
from glmkit.estimators.mixed.effects import WithEffects, predicted_effects
from glmkit.estimators.mixed.resampling import independent_units, with_copies
from glmkit.estimators.mixed.terms import Varying, by_size, correlated_sets, mixed_sample, varying
from glmkit.inference.distributions import f_tail
from glmkit.inference.hypotheses import joint_df
from glmkit.results.building import build_estimates, omissions
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.least_squares import LeastSquares, least_squares, reweighted_solution
from glmkit.solvers.mixed.criterion import Criterion, Iterate
from glmkit.solvers.mixed.elimination import Orthogonalised
from glmkit.solvers.mixed.linked import TooManyLinkedError
from glmkit.solvers.mixed.products import cross_products
from glmkit.solvers.mixed.search import ExactFitError, Minimum, minimise

_NOT_BY_ROW = "the likelihood of a mixed model is not a sum over rows"
_DEPENDENT = "{name} takes the rows to be independent, and random effects join them. "
_REFUSALS = {
    "separated": "{name} is for a response that can be predicted perfectly, not for {model}.",
    "forecast": "{name} cannot carry the error in the random effects forward. Use predict() with interval=.",
    **dict.fromkeys(["inverse", "control"], "{name} would leave out the random effects. Use predict() on a grid."),
    **dict.fromkeys(
        ["hettest", "white", "ovtest", "dwatson", "bgodfrey", "normality", "influence", "diagnose"],
        _DEPENDENT + "Look at plot('caterpillar'), and at plot('residuals') on one set of axes.",
    ),
}


def _refuse_family(family: object, link: object) -> None:
    if str(family).lower() not in ("gaussian", "normal") or link not in (None, "identity"):
        named = f"family={family!r}" if link is None else f"family={family!r} and link={link!r}"
        raise GlmkitError(
            f"Random effects are fitted only with the normal family and the identity link, not with {named}. "
            "Leave out the random terms, and pass their grouping as cluster=."
        )


def _has_random_terms(request: Request) -> bool:
    """Another family is refused here, so that its own options, such as trials=, do not hide the reason."""
    if not request.call.parts.random:
        return False
    _refuse_family(request.options.get("family", "gaussian"), request.options.get("link"))
    if labels := request.labels:
        family = "binomial" if len(labels.levels) < 3 else "multinomial"
        raise GlmkitError(
            f"{labels.name} has the values {listing(labels.levels)}, which need a {family} model such as a logit, and "
            "random effects are fitted only with the normal family. Leave out the random terms, and pass their "
            "grouping as cluster=."
        )
    return True


@register(
    route=Route(8, "the formula has a random term, such as (1 | g)", _has_random_terms),
    details=MixedDetails,
    by_terms=False,
)
def mixed(call: ModelCall, reml: bool = True, family: str = "gaussian", link: str | None = None) -> Result:
    """A linear mixed model, with lme4's terms: (1 | g), (1 + x | g), (1 + x || g), (1 | a/b) and crossed ones.

    reml          maximise the restricted likelihood; with False, the likelihood
    family, link  only the normal family with the identity link is fitted

    Tests use Satterthwaite's degrees of freedom. Besides what every result has: scale, random_covariance,
    random_effects, n_groups, fvalue, f_pvalue, variance_components(), icc(), random_test() and plot("caterpillar").
    `fittedvalues` and `predict` include the effects of known levels, unless `predict` is given random=False.

    >>> import glmkit as gk, pandas as pd
    >>> df = pd.DataFrame({"y": [1, 3, 4, 6, 9, 11], "g": list("aabbcc")})
    >>> fit = gk.mixed("y ~ 1 + (1 | g)", df)
    >>> round(fit.scale, 4), fit.tidy()["df"].round(4).tolist()
    (2.0, [2.0])
    """
    flag("reml", reml)
    _refuse_family(family, link)
    if call.options.weight_type == "probability":
        raise GlmkitError(
            "A mixed model of a survey needs a weight for each level of sampling, so it takes no probability weights. "
            "Use ols with those weights and cluster=."
        )
    sample = mixed_sample(call)
    sample.refuse_surplus_columns()
    linear = least_squares(sample.rows, sample.precision)
    if linear.sums_of_squares()[-1] <= 0:
        raise sample.nothing_to_explain()
    rows, groupings = varying(call, sample, replace(linear.rows, designs=sample.rows.designs))
    units = independent_units(sample, groupings, call.options)
    minimum = _solve(sample, rows, linear, groupings, bool(reml))
    point, criterion = minimum.point, minimum.point.criterion
    predictor = WithEffects(tuple(each.design for each in by_size(groupings)), predicted_effects(point))
    theta = linear.theta + point.theta
    # With the predicted effects in the residuals, the rows' scores add up to those of any whole group.
    optimum = Optimum(
        rows, predictor, squared_error, theta, point.bread, point.scale, units=units, no_curvature=_NOT_BY_ROW
    )
    title = f"Mixed-effects {'REML' if reml else 'ML'} regression"
    notes, empty = omissions(rows, linear.gram.diagonal())
    estimates = build_estimates(
        call,
        sample,
        optimum,
        ModelSpec(title, "likelihood", distribution="gaussian", refusals=_REFUSALS),
        Statistics(llf=-point.deviance / 2, scale=point.scale, rmse=math.sqrt(point.scale)),
        refit=partial(_refit, sample, rows, predictor, point),
        notes=[*notes, *boundary_notes(minimum, groupings)],
        empty=empty,
        uncounted=len(minimum.hessian) + 1,
    )
    estimates, f_df = _with_degrees_of_freedom(estimates, minimum, sample, units)
    design = estimates.design
    details = MixedDetails(
        reml=bool(reml),
        groupings=groupings,
        variances=Variances.at(minimum, groupings),
        predictor=predictor,
        regressors=design.regressors,
        designs=design.designs,
        groups=design.groups,
        products=criterion.data.products,
        factors=tuple(point.elimination.factors),
        log_weights=criterion.log_weights,
        linear_llf=-criterion.linear_deviance / 2,
        f_df=f_df,
    )
    fixed = replace(estimates, design=design.without([*design.designs, *design.groups]), predictor=Linear())
    return Result(fixed, details, sample, optimum)


def _solve(sample: Sample, rows: Rows, linear: LeastSquares, groupings: Sequence[Varying], reml: bool) -> Minimum:
    ordered = by_size(groupings)
    exact = DataError(
        f"The model fits {sample.design.response.name} exactly within the levels of {ordered[0].name}, so the residual "
        "variance is 0 and the likelihood has no maximum. If it is constant in each level, fit one row of each by ols."
    )
    if linear.ssr <= 0:
        raise exact
    gram = np.zeros((rows.width + 1,) * 2)
    gram[:-1, :-1], gram[-1, -1] = np.linalg.inv(linear.bread), linear.ssr
    products = cross_products(rows, [each.design for each in ordered], gram, linear.theta)
    log_weights = sample.weighting.log_total if sample.weighting else 0.0
    try:
        return minimise(Criterion(Orthogonalised(products), correlated_sets(groupings), sample.nobs, reml, log_weights))
    except ExactFitError:
        raise exact from None
    except TooManyLinkedError as error:
        raise DataError(
            f"{listing(each.name for each in ordered[1:])} has {error.args[0]:,} random effects that are crossed with "
            f"those of {ordered[0].name}, and the limit is {limits.CROSSED_EFFECTS:,}. Use fewer levels or slopes, "
            "or absorb the groupings as fixed effects, as in 'y ~ x | a + b'."
        ) from None


def _refit(sample: Sample, rows: Rows, predictor: WithEffects, point: Iterate, resample: Rows) -> Array:
    """Theta for a resample of whole clusters."""
    rows, designs = with_copies(rows, resample, predictor.designs)
    theta = reweighted_solution(rows)

    def sums(block: Block) -> tuple[Array, float, float]:
        return block.weighted_gram(), block.total((block.y - block.dot(theta)) ** 2), block.total(1.0)

    gram = np.zeros((rows.width + 1,) * 2)
    gram[:-1, :-1], gram[-1, -1], total = rows.reduce(sums)
    data = Orthogonalised(cross_products(rows, designs, gram, theta))
    criterion = replace(point.criterion, data=data, nobs=round(total) if sample.counts_weights else rows.size)
    return theta + minimise(criterion).point.theta


def _with_degrees_of_freedom(
    estimates: Estimates, minimum: Minimum, sample: Sample, units: str
) -> tuple[Estimates, float | None]:
    """The estimates with t tests, and the F test of the slopes with its denominator's degrees of freedom."""
    errors, statistics = estimates.errors, estimates.statistics
    if errors.model_based:
        around = [(up.scale * up.bread, down.scale * down.bread) for up, down in minimum.neighbours]
        slopes = tuple(minimum.slopes(around, estimates.covariance))
        errors = errors._replace(df=statistics.nobs - len(estimates.theta))
        estimates = replace(estimates, errors=errors, covariance_slopes=slopes)
    else:
        note = "The standard errors of the variances are not robust: they assume that the model is right."
        estimates = replace(estimates, notes=(*estimates.notes, note))
        if errors.kind == "bootstrap":
            return estimates, None
        clusters = [len(cluster.levels or ()) for cluster in sample.clusters] or [sample.groups[units].size]
        estimates = replace(estimates, errors=errors._replace(df=min(clusters) - 1))
    tested = [term != "Intercept" and not math.isnan(value) for term, value in estimates.by_term.items()]
    f_df = joint_df(estimates, estimates.expansion[tested]) or math.nan
    fvalue = (statistics.wald_chi2 or math.nan) / (statistics.df_model or math.nan)
    statistics = statistics._replace(fvalue=fvalue, f_pvalue=f_tail(fvalue, statistics.df_model, f_df))
    return replace(estimates, statistics=statistics), f_df
