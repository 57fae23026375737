"""Counts with an equation for their zeros: Stata's `zip` and `zinb`, and pscl's `hurdle`."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from glmkit.api.registry import register
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Coefficient, Estimates
from glmkit.core.options import ColumnLike
from glmkit.core.spec import Boundary, ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import DataError, FormulaError, GlmkitError, choose, listing
from glmkit.estimators.glm.choices import FAMILIES
from glmkit.estimators.glm.details import alpha_sections
from glmkit.estimators.glm.sampling import checked_response
from glmkit.estimators.zeros.boundaries import highest_maximum
from glmkit.estimators.zeros.search import Search
from glmkit.families.distributions import log_factorial
from glmkit.families.zeros import WithZeros
from glmkit.formula.parts import sides_of_bar
from glmkit.inference.hypotheses import joint_chi2
from glmkit.report import headers
from glmkit.report.elements import Beside, Element, Facts, Row
from glmkit.report.explanation import Scale
from glmkit.report.numbers import count
from glmkit.results.building import build_estimates, last_as_ancillary, omissions, with_null_model
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Optimum
from glmkit.solvers.likelihood import ConditionedDesign

_NO_ALPHA = "alpha is on its boundary of 0: the counts are not overdispersed, so their distribution is Poisson."
_NO_INFLATION = "The chance of an excess zero is on its boundary of 0, so this is the fit of {}."
_INFINITE = (
    "The zero equation's probability is 0 or 1 in some rows, so there is no finite estimate for its {}. "
    "The other estimates and the predictions are those of that limit."
)
_NO_LEVERAGE = "{name} needs a positive curvature in every row, which a model of zeros lacks. Use vce='robust'."
_FAMILY_ALIASES = dict.fromkeys(["negbin", "nbreg", "nb", "nbinomial", "negative binomial"], "negative_binomial")


@dataclass(frozen=True)
class ZeroDetails(Details):
    """The number of observations that are 0, and a negative binomial's `alpha`, which may be 0."""

    n_zeros: int
    alpha: float | None = None
    hurdle: bool = field(default=False, repr=False)

    def header(self, estimates: Estimates) -> list[Element]:
        usual, nobs = headers.likelihood(estimates), estimates.statistics.nobs
        assert isinstance(usual.left, Facts) and isinstance(usual.right, Facts)
        (title, *below), (first, *tests) = usual.left.lines, usual.right.lines
        counts = [("Nonzero obs", count(nobs - self.n_zeros)), ("Zero obs", count(self.n_zeros))]
        logit = "Hurdle model: logit" if self.hurdle else "Inflation model: logit"
        return [Beside(Facts([title, logit, "", *below]), Facts([first, *counts, *tests], 14, 7))]

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        if self.alpha is None:
            return equations
        return [*equations, *alpha_sections(self.alpha, float(estimates.ancillary_errors.sum()), level)]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        if equation == "count":
            return "log(E(count))"
        return f"logit(Pr({estimates.design.response.name} > 0))" if self.hurdle else "logit(Pr(excess))"

    def equation(self, estimates: Estimates, digits: int) -> str:
        counts, zeros = super().equation(estimates, digits).splitlines()
        if not len(estimates.bases[1].kept):
            return f"{counts}\nPr(excess) = 0"
        if np.isnan(estimates.params[estimates.design.info.width :][estimates.bases[1].mask]).any():
            # The finite coefficients alone would not give the predictions.
            return counts
        return f"{counts}\n{zeros}"

    def scale_of(self, estimates: Estimates, equation: Hashable) -> Scale:
        name = estimates.design.response.title
        if equation == "zero":
            return Scale(f"the odds of {name} > 0" if self.hurdle else "the odds of an excess zero", 1.0)
        rate = " per unit of exposure" if estimates.design.units else ""
        return Scale(f"the expected {name}{rate}, {'before truncation' if self.hurdle else 'excess zeros aside'},", 1.0)


save_as("zero details", ZeroDetails, "n_zeros alpha hurdle")
save_as("predictor with zeros", WithZeros, "hurdle dispersed inflated")


def _restated(fit: Fit, optimum: Optimum, loss: float, count: int) -> tuple[Statistics, Details]:
    """What constraints change. They could move a parameter off its boundary, so none may be on one."""
    details = fit.details
    assert isinstance(details, ZeroDetails)
    if fit.estimates.parameter_count > len(optimum.theta):
        raise GlmkitError(
            "alpha or the inflation is 0 in the fit without constraints. Impose them on the model that lacks it."
        )
    alpha = details.alpha and math.exp(optimum.theta[-1])
    return Statistics(llf=fit.estimates.statistics.llf - loss), replace(details, alpha=alpha)


@register(name="zip", details=ZeroDetails, constrained=_restated)
def zip_(
    call: ModelCall, zero: str = "1", offset: ColumnLike | None = None, exposure: ColumnLike | None = None
) -> Result:
    """Zero-inflated Poisson regression: each row is an excess zero, or else a Poisson count.

    zero       the terms of the logit for an excess zero, such as "x + z"
    offset     a column that is added to the count's linear predictor
    exposure   a column whose log is added to it

    `params` is indexed by ("count" or "zero", term). `predict` and `margins` are of the overall mean. As in Stata,
    the model's test is of the count equation's slopes.
    Besides what every result has: n_zeros and, given an intercept, llnull, llr and llr_pvalue.

    >>> import glmkit as gk
    >>> gk.zip("visits ~ diseases", gk.datasets.load("visits")).params["zero"].index.tolist()
    ['Intercept']
    """
    model = WithZeros(hurdle=False, dispersed=False)
    return _fit(call, "Zero-inflated Poisson regression", model, zero, {"offset": offset, "exposure": exposure})


@register(details=ZeroDetails, constrained=_restated)
def zinb(
    call: ModelCall, zero: str = "1", offset: ColumnLike | None = None, exposure: ColumnLike | None = None
) -> Result:
    """Zero-inflated negative binomial regression. Its statistics are those of `zip`, with alpha.

    zero       the terms of the logit for an excess zero, such as "x + z"
    offset     a column that is added to the count's linear predictor
    exposure   a column whose log is added to it

    If alpha is best at 0, this is the fit of `zip`. If the chance of an excess zero is, it is that of `nbreg`.

    >>> import glmkit as gk
    >>> gk.zinb("visits ~ diseases", gk.datasets.load("visits"), zero="diseases").alpha > 0
    True
    """
    title, model = "Zero-inflated negative binomial regression", WithZeros(hurdle=False, dispersed=True)
    return _fit(call, title, model, zero, {"offset": offset, "exposure": exposure})


@register(details=ZeroDetails, constrained=_restated)
def hurdle(
    call: ModelCall,
    zero: str = "1",
    family: str = "poisson",
    offset: ColumnLike | None = None,
    exposure: ColumnLike | None = None,
) -> Result:
    """A logit for whether a count is positive, and a count truncated at 0 for those that are.

    zero       the terms of the logit for a positive count
    family     "poisson", or "negative_binomial", which estimates alpha
    offset     a column that is added to the count's linear predictor
    exposure   a column whose log is added to it

    Its statistics are those of `zip`.

    >>> import glmkit as gk
    >>> gk.hurdle("visits ~ diseases", gk.datasets.load("visits"), zero="diseases").df_model
    1
    """
    dispersed = choose("family", family, ("poisson", "negative_binomial"), _FAMILY_ALIASES) != "poisson"
    title = f"{'Negative binomial' if dispersed else 'Poisson'} hurdle regression"
    model = WithZeros(hurdle=True, dispersed=dispersed)
    return _fit(call, title, model, zero, {"offset": offset, "exposure": exposure})


def _fit(call: ModelCall, title: str, model: WithZeros, zero: str, offsets: Mapping[str, object]) -> Result:
    if isinstance(call.formula, str) and (sides := sides_of_bar(call.formula)):
        raise FormulaError(
            f"{call.model} takes no absorbed effects, and the terms of its zero equation are an option. Write the "
            f"formula {sides[0]!r} with zero={sides[1]!r}. For fixed effects, add C(g) to the formula."
        )
    sample = call.sample(auxiliary=offsets, designs={"zero": zero}, estimates_dispersion=False, likelihood=True)
    sample, n_zeros, log_factorials = _checked(sample, model)
    zeros = ConditionedDesign.of(replace(sample, rows=own)) if (own := sample.rows.design("zero")).width else None
    if not zeros or not zeros.rows.width:
        raise GlmkitError(f"zero={zero!r} has no coefficient to estimate. Use zero='1' for a constant.")
    search = Search.of(sample.design.response.name, ConditionedDesign.of(sample), zeros)
    best, maximum, infinite = highest_maximum(search, model)
    fitted, rows = best.model, search.count.rows
    theta = maximum.optimum.theta

    notes, empty = omissions(rows, search.count.squares)
    notes += [f"In the zero equation, {note}" for note in omissions(zeros.rows, zeros.squares)[0]]
    if model.dispersed and not fitted.dispersed:
        notes.append(_NO_ALPHA)
    if not fitted.inflated:
        notes.append(_NO_INFLATION.format("nbreg" if fitted.dispersed else "poisson"))
    if infinite.any():
        notes.append(_INFINITE.format(listing(compress(zeros.rows.info.names, infinite))))
    bases = (rows.basis, zeros.rows.basis if fitted.inflated else zeros.rows.basis.narrowed(np.arange(0)))
    designs = {"count": rows.info, "zero": zeros.rows.info}
    slopes = np.arange(rows.info.has_intercept, rows.width)
    estimates = build_estimates(
        call,
        sample,
        maximum.optimum,
        _spec(title, model),
        Statistics(llf=maximum.value - log_factorials, df_model=len(slopes)),
        refit=maximum.refit,
        notes=[*notes, *maximum.notes],
        empty=empty,
        coefficients=[Coefficient(equation, term) for equation, info in designs.items() for term in info.names],
        bases=bases,
        params=np.where(np.append(np.zeros(rows.info.width), infinite), np.nan, maximum.params(bases)),
        ancillary=last_as_ancillary(theta, ["alpha"], logged=["alpha"]) if fitted.dispersed else (),
        uncounted=rows.width + zeros.rows.width + model.dispersed - len(theta),
    )
    if rows.info.has_intercept:
        estimates = with_null_model(
            estimates, (search.null_value(model, best) if len(slopes) else maximum.value) - log_factorials
        )
    chi2 = joint_chi2(estimates, theta[slopes], lambda matrix: matrix[np.ix_(slopes, slopes)])
    estimates = replace(estimates, statistics=estimates.statistics._replace(wald_chi2=chi2, prsquared=None))
    alpha = math.exp(theta[-1]) if fitted.dispersed else 0.0 if model.dispersed else None
    return Result(estimates, ZeroDetails(n_zeros, alpha, model.hurdle), sample, maximum.optimum)


def _spec(title: str, model: WithZeros) -> ModelSpec:
    kind = "hurdle" if model.hurdle else "zero-inflated"
    return ModelSpec(
        title,
        "likelihood",
        "count",
        distribution=f"{kind} {'negative_binomial' if model.dispersed else 'poisson'}",
        link="log",
        refusals={"influence": _NO_LEVERAGE},
        boundary=Boundary("alpha", f"{kind} poisson") if model.dispersed else None,
    )


def _checked(sample: Sample, model: WithZeros) -> tuple[Sample, int, float]:
    """The sample without rows of no exposure, its number of zeros, and its sum of log(y!)."""
    name = sample.design.response.name
    remedy = "A model of zeros needs counts. For other amounts use poisson with vce='robust', or tobit."
    sample.refuse(lambda block: block.y != np.rint(block.y), f"{name} is not a whole number", remedy)
    sample = checked_response(sample, FAMILIES["poisson"], whole=False, counted_exactly=True)

    def sums(block: Block) -> list[float]:
        is_zero = block.y == 0
        return [is_zero.sum(), block.total(is_zero), (block.y > 1).sum(), block.total(log_factorial(block.y))]

    zeros, weight, above_one, log_factorials = sample.rows.bare.reduce(lambda block: np.array(sums(block)))
    if zeros == sample.rows.size:
        raise sample.nothing_to_explain()
    if not above_one:
        raise DataError(f"{name} is never above 1, so its zeros and its counts cannot be told apart. Use logit.")
    if model.hurdle and not zeros:
        raise DataError(f"{name} is never 0, so the hurdle has no finite estimate. Use poisson or nbreg.")
    return sample, round(weight if sample.counts_weights else zeros), float(log_factorials)
