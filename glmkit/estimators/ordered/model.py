"""Regression of an ordered outcome: Stata's `ologit` and `oprobit`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.api.registry import register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Ancillary, Estimates
from glmkit.core.spec import ModelSpec, Ratio
from glmkit.core.statistics import Statistics
from glmkit.data.model_frame import AUXILIARY
from glmkit.design.basis import Basis
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.estimators.divergence import Parameters, finite_maximum
from glmkit.estimators.ordered.brant import brant
from glmkit.families.links import LINKS
from glmkit.families.ordinal import Bounds, Ordered, logistic_interval, normal_interval
from glmkit.report.captions import level_text
from glmkit.report.equations import linear_sum
from glmkit.report.explanation import Scale
from glmkit.report.outputs import Test
from glmkit.results.building import build_estimates, omissions, unnamed_equation, with_null_model
from glmkit.results.constraints import likelihood_restated
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, has_rows, requires
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Objective
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import SummedCriterion

_REFUSALS = {"influence": "{name} needs a residual, and an ordered outcome has none. Use vce='robust' or 'hc3'."}
_SPEC = ModelSpec("", "likelihood", "categories", distribution="ordered", equation="outcome", refusals=_REFUSALS)


def _has_parallel_slopes(fit: Fit) -> str | None:
    if fit.estimates.spec.constraints:
        return "{name} takes every slope to be free. Fit the model without constraints=."
    if len(fit.estimates.ancillary) > 1 and fit.estimates.statistics.df_model:
        return None
    return "{name} compares the slopes at different cutpoints, so it needs a regressor and at least three outcomes."


@dataclass(frozen=True)
class OrderedDetails(Details):
    """The cutpoints, and the test that the slopes are the same at each."""

    @attribute()
    def cutpoints(self, fit: Fit) -> pd.Series:
        """The cutpoints in P(y <= j) = F(cut - xb), each labelled by the two outcomes that it divides."""
        return pd.Series([cut.value for cut in fit.estimates.ancillary], _cut_labels(fit), name="cutpoints")

    @attribute()
    def cutpoints_se(self, fit: Fit) -> pd.Series:
        """The standard errors of the `cutpoints`."""
        return pd.Series(fit.estimates.ancillary_errors, _cut_labels(fit), name="cutpoints_se", copy=True)

    @requires(_has_parallel_slopes, has_rows)
    def parallel_test(self, fit: Fit) -> Test:
        """Brant's test that a binary model at each cutpoint has the same slopes. It is robust if the errors are."""
        return Test.of(brant(fit), ["Brant test of parallel regressions", "H0: The same slopes at every cutpoint"])

    def equation(self, estimates: Estimates, digits: int) -> str:
        name, total = estimates.design.response.name, linear_sum(estimates.design, estimates.by_term, digits)
        return "\n".join(
            f"{estimates.spec.link}(Pr({name} <= {level_text(outcome)})) = {cut.value:.{digits}g} - ({total})"
            for outcome, cut in zip(estimates.spec.outcomes, estimates.ancillary, strict=False)
        )

    def scale_of(self, estimates: Estimates, equation: Hashable) -> Scale:
        name = estimates.design.response.title
        if estimates.spec.link == "logit":
            return Scale(f"the odds of a higher {name}", 1.0)
        return Scale(f"the probit index of a higher {name}")


def _cut_labels(fit: Fit) -> pd.Index:
    outcomes = [level_text(outcome) for outcome in fit.estimates.spec.outcomes]
    return pd.Index([f"{outcomes[j]}|{outcomes[j + 1]}" for j in range(len(outcomes) - 1)])


save_as("ordered details", OrderedDetails)
save_as("ordered predictor", Ordered, "link origin")


def _is_ordered(request: Request) -> bool:
    return request.labels is not None and request.labels.ordered


@register(
    route=Route(110, "the response has more labels, in order", _is_ordered),
    details=OrderedDetails,
    constrained=likelihood_restated,
)
def ologit(call: ModelCall) -> Result:
    """Ordered logistic regression of an ordered categorical, or of numbers in order of their values.

    P(y <= j) = F(cut - xb), so `params` has no intercept. `predict` gives a frame of probabilities.
    Besides what every result has: cutpoints, cutpoints_se, parallel_test(), llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> len(gk.ologit("ideology ~ age + party", gk.datasets.load("election")).cutpoints)
    6
    """
    spec = replace(_SPEC, title="Ordered logistic regression", link="logit", ratio=Ratio("Odds ratio", ""))
    return _fit(call, spec, logistic_interval)


@register(details=OrderedDetails, constrained=likelihood_restated)
def oprobit(call: ModelCall) -> Result:
    """Ordered probit regression. It is as `ologit`, with the normal distribution in place of the logistic.

    >>> import glmkit as gk
    >>> gk.oprobit("ideology ~ age", gk.datasets.load("election")).params.index.tolist()
    ['age']
    """
    return _fit(call, replace(_SPEC, title="Ordered probit regression", link="probit"), normal_interval)


def _fit(call: ModelCall, spec: ModelSpec, objective: Objective) -> Result:
    sample = call.sample(response="label", estimates_dispersion=False, likelihood=True)
    if not sample.rows.info.has_intercept:
        # The cutpoints are intercepts, whatever the formula says.
        sample = call.sample(f"{call.formula} + 1", response="label", estimates_dispersion=False, likelihood=True)
    outcomes, link = _outcomes(sample), LINKS[str(spec.link)]
    cuts = len(outcomes) - 1
    design = ConditionedDesign.of(sample).in_blocks_of(min(2**13, 2**18 // cuts))
    rows = design.rows
    totals = rows.bare.reduce(lambda block: np.bincount(block.y, block.weights, cuts + 1))
    start = np.append(np.zeros(rows.width - 1), [link.of(share) for share in totals.cumsum()[:-1] / totals.sum()])
    parameters = Parameters.of(sample.design.response.name, design).without_first().with_constants(*[""] * cuts)
    maximum = finite_maximum(design, SummedCriterion(rows, Bounds(cuts), objective), start, parameters)

    origin = -rows.basis.expand(np.eye(rows.width))[0, 1:]
    notes, empty = omissions(rows, design.squares)
    estimates = build_estimates(
        call,
        sample,
        maximum.optimum,
        replace(spec, outcomes=tuple(outcomes)),
        Statistics(llf=maximum.value),
        refit=maximum.refit,
        notes=notes,
        empty=empty,
        coefficients=unnamed_equation(rows.info.names[1:]),
        bases=[_of_slopes(rows.basis)],
        ancillary=_cutpoints(maximum.optimum.theta, origin),
    )
    estimates = with_null_model(estimates, float(totals @ np.log(totals / totals.sum())))
    return Result(replace(estimates, predictor=Ordered(link, origin)), OrderedDetails(), sample, maximum.optimum)


def _outcomes(sample: Sample) -> list[Hashable]:
    name, outcomes = sample.design.response.name, list(sample.design.response.levels or [])
    if len(outcomes) < 2:
        raise sample.nothing_to_explain()
    if len(outcomes) > limits.OUTCOMES:
        raise DataError(
            f"{name} has {len(outcomes):,} outcomes, and the limit is {limits.OUTCOMES}. Group them, or use ols."
        )
    observed = sample.summary.labels[AUXILIARY + "y"]
    are_numbers = all(isinstance(outcome, int | float | np.number | np.bool_) for outcome in outcomes)
    if not (observed.ranked or (are_numbers and observed.categories is None)):
        raise DataError(
            f"{name} has the labels {listing(map(repr, outcomes))}, which have no order. Make it an ordered "
            "categorical, with pd.Categorical(column, [lowest, ..., highest], ordered=True), or use mlogit."
        )
    return outcomes


def _of_slopes(basis: Basis) -> Basis:
    """The basis of all the columns but the intercept. A shift changes only the cutpoints."""
    aliases = None if basis.aliases is None else basis.aliases[1:]
    return Basis(0 * basis.shift[1:], basis.kept[1:] - 1, basis.replaced - 1, basis.combinations[1:], aliases=aliases)


def _cutpoints(theta: Array, origin: Array) -> list[Ancillary]:
    gradients = np.eye(len(theta))[len(origin) :]
    gradients[:, : len(origin)] = origin
    return [Ancillary(f"cut{j}", float(gradient @ theta), gradient) for j, gradient in enumerate(gradients, 1)]
