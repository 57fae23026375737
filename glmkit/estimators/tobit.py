"""Regression of a censored response: Stata's `tobit`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.options import ColumnLike
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.data.parts import InMemory
from glmkit.data.tables import Variable
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError
from glmkit.estimators.divergence import Parameters
from glmkit.families.censored import Censored
from glmkit.formula.expression import Call, Constant
from glmkit.report import headers
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.explanation import Scale
from glmkit.report.numbers import count, general
from glmkit.results.building import build_estimates, last_as_ancillary, omissions, with_null_model
from glmkit.results.constraints import likelihood_restated
from glmkit.results.details import Details
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import SummedCriterion, newton

_SPEC = ModelSpec("Tobit regression", "likelihood", distribution="censored normal", link="latent")
# The fit is exact if sigma is below this share of the response's spread.
_EXACT = 1e-9
_NO_LIMIT = 1e100


@dataclass(frozen=True)
class TobitDetails(Details):
    """How many observations are between the limits, and at each."""

    n_uncensored: int
    n_left_censored: int
    n_right_censored: int

    def header(self, estimates: Estimates) -> list[Element]:
        columns, predictor = estimates.design.auxiliary, estimates.predictor
        lower, upper = (
            columns[side].title if side in columns else _limit_text(getattr(predictor, side))
            for side in ("lower", "upper")
        )
        usual = headers.likelihood(estimates)
        assert isinstance(usual.left, Facts) and isinstance(usual.right, Facts)
        (title, *below), (nobs, *tests) = usual.left.lines, usual.right.lines
        counts = [
            ("Uncensored", count(self.n_uncensored)),
            ("Left-censored", count(self.n_left_censored)),
            ("Right-censored", count(self.n_right_censored)),
        ]
        left = [title, "", f"Limits: Lower = {lower}", f"        Upper = {upper}", "", *below]
        return [Beside(Facts(left), Facts([nobs, *counts, "", *tests], 15, 7))]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        return f"latent({estimates.design.response.name})"

    def scale_of(self, estimates: Estimates, equation: Hashable) -> Scale:
        return Scale(f"the expected {estimates.design.response.title} before censoring")


def _limit_text(limit: float) -> str:
    return general(limit) if math.isfinite(limit) else f"{limit:+}"


save_as("tobit details", TobitDetails, "n_uncensored n_left_censored n_right_censored")
save_as("censored predictor", Censored, "lower upper")


@register(details=TobitDetails, constrained=likelihood_restated)
def tobit(call: ModelCall, lower: float | ColumnLike | None = None, upper: float | ColumnLike | None = None) -> Result:
    """Regression of a normal response that is seen only between limits. At or beyond a limit, it is censored there.

    lower, upper   the limits, each a number or a column. At least one is needed.

    `predict` and `margins` are of the observed response, and `predict(kind="link")` is of the latent one.
    Besides what every result has: sigma, sigma_se, n_uncensored, n_left_censored, n_right_censored and, given an
    intercept, llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.tobit("news ~ age", gk.datasets.load("election"), lower=0, upper=7).df_model
    1
    """
    if lower is None and upper is None:
        raise GlmkitError("tobit needs the limit at which the response is censored: lower=, upper= or both.")
    given: dict[str, object] = {"lower": lower, "upper": upper}
    numbers = {side: _number(side, limit) for side, limit in given.items() if isinstance(limit, Real | np.bool_)}
    model = Censored(**numbers)
    if not model.lower < model.upper:
        raise GlmkitError(f"lower={model.lower:g} must be less than upper={model.upper:g}.")
    columns = {side: _column(call, side, limit) for side, limit in given.items() if side not in numbers}
    sample = call.sample(auxiliary=columns, estimates_dispersion=False, likelihood=True)
    if len(sample.design.auxiliary) + len(numbers) == 2 and sample.design.auxiliary:
        fault = "lower= is not less than upper="
        sample.refuse(lambda block: np.greater_equal(*model.limits(block)), fault, "Correct those limits.")
    response = _Response.of(sample, model)
    design = ConditionedDesign.of(sample).in_blocks_of(2**13)
    rows = design.rows
    start = _least_squares(design, model, response)
    parameters = Parameters.of(sample.design.response.name, design, response.spread).with_constants("")
    criterion = SummedCriterion(rows, model, model)
    with np.errstate(all="ignore"):
        result = parameters.continued(criterion, design.first_attempt(model, model, start, parameters.units))
    if result.theta[-1] < math.log(_EXACT * response.spread):
        raise DataError(
            f"The regressors fit the uncensored values of {sample.design.response.name} exactly, so sigma is 0 and "
            "the likelihood has no maximum. Use fewer terms."
        )
    maximum = parameters.maximum(criterion, result)
    notes, empty = omissions(rows, design.squares)
    estimates = build_estimates(
        call,
        sample,
        maximum.optimum,
        _SPEC,
        Statistics(llf=maximum.value),
        refit=maximum.refit,
        notes=notes,
        empty=empty,
        ancillary=last_as_ancillary(maximum.optimum.theta, ["sigma"], logged=["sigma"]),
    )
    if rows.info.has_intercept:
        estimates = with_null_model(estimates, _null_likelihood(sample, model, response))
    left, between, right = map(round, response.counts)
    return Result(estimates, TobitDetails(between, left, right), sample, maximum.optimum)


def _number(side: str, limit: Real | np.bool_) -> float:
    if isinstance(limit, bool | np.bool_) or math.isnan(limit):
        raise GlmkitError(f"{side}= takes a number or a column, not {limit!r}.")
    return float(limit)


def _column(call: ModelCall, side: str, given: object) -> Variable | None:
    """A column of limits. It is infinite in a row that has no limit, which the sample would otherwise refuse."""
    if given is None:
        return None
    column = call.column(side, given)
    return replace(column, expression=Call(np.clip, (column.expression, Constant(-_NO_LIMIT), Constant(_NO_LIMIT))))


@dataclass(frozen=True)
class _Response:
    """The observed response on each side: at the lower limit, between the limits, and at the upper."""

    counts: Array
    weights: Array
    means: Array
    variances: Array

    @classmethod
    def of(cls, sample: Sample, model: Censored) -> "_Response":
        def masks(block: Block) -> tuple[Array, Array]:
            y, sides = model.observed(block)
            return y, sides == np.arange(-1, 2)[:, None]

        def totals(block: Block) -> Array:
            y, on_side = masks(block)
            weights = block.weigh(on_side.astype(float))
            return np.array([np.count_nonzero(on_side, axis=1), weights.sum(axis=1), weights @ y])

        def squares(block: Block) -> Array:
            y, on_side = masks(block)
            return np.asarray(block.weigh(on_side * (y - means[:, None]) ** 2).sum(axis=1))

        counts, weights, sums = sample.rows.bare.reduce(totals)
        if not counts[1]:
            raise DataError(
                f"Every value of {sample.design.response.name} is at or beyond a limit. Check lower= and upper=, "
                "or for a response with two values use probit."
            )
        divisors = np.where(counts > 0, weights, 1.0)
        means = sums / divisors
        variances = sample.rows.bare.reduce(squares) / divisors
        response = cls(weights if sample.counts_weights else counts, weights, means, variances)
        if response.spread <= 1e-14 * abs(response.mean):
            raise sample.nothing_to_explain()
        return response

    @property
    def mean(self) -> float:
        return float(np.average(self.means, weights=self.weights))

    @property
    def spread(self) -> float:
        return math.sqrt(np.average(self.variances + (self.means - self.mean) ** 2, weights=self.weights))


def _least_squares(design: ConditionedDesign, model: Censored, response: _Response) -> Array:
    """A start. Censoring shrinks the slopes of least squares by about the share of rows that are uncensored."""
    rows = design.pilot or design.rows
    centre = response.means[1] if rows.info.has_intercept else 0.0

    def sums(block: Block) -> tuple[Array, Array, float, float]:
        y = model.observed(block)[0] - centre
        return block.weighted_gram(), block.tdot(block.weigh(y)), block.total(y * y), block.total(1.0)

    gram, products, squares, weight = rows.reduce(sums)
    units = design.units
    beta = units * np.linalg.lstsq(gram * units * units[:, None], products * units)[0]
    sigma = math.sqrt(max((squares - beta @ products) / weight, 1e-6 * response.spread**2))
    factor = math.sqrt(response.weights.sum() / response.weights[1])
    beta *= factor
    beta[:1] += centre
    return np.append(beta, math.log(sigma * factor))


def _null_likelihood(sample: Sample, model: Censored, response: _Response) -> float:
    """With a constant alone. Under limits that are numbers, four weighted rows have the same likelihood as all."""
    info, parts, size = DesignInfo((), ()).with_intercept, sample.rows.parts, sample.rows.size
    if not sample.design.auxiliary:
        deviation = math.sqrt(response.variances[1])
        y = np.array([model.lower, response.means[1] - deviation, response.means[1] + deviation, model.upper])
        weights = response.weights[[0, 1, 1, 2]] * [1, 0.5, 0.5, 1]
        present = weights > 0
        columns = {"y": y[present], "weights": weights[present]}
        # Which rows are censored is given outright, since the two that stand for the others may be beyond a limit.
        columns["lower"] = np.array([model.lower, -np.inf, -np.inf, -np.inf])[present]
        columns["upper"] = np.array([np.inf, np.inf, np.inf, model.upper])[present]
        size = int(present.sum())
        parts = InMemory(Part(pd.RangeIndex(size), {}, columns, {}))
    criterion = SummedCriterion(Rows(parts, info, Basis.unshifted(1), size), model, model)
    start, units = np.array([response.mean, math.log(response.spread)]), np.array([response.spread, 1.0])
    return newton(criterion, start, units).value
