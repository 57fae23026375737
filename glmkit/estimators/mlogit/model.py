"""The multinomial logit: Stata's `mlogit`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmkit import limits
from glmkit.api.registry import lookup, register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Coefficient, Estimates
from glmkit.core.spec import ModelSpec, Ratio
from glmkit.core.statistics import Statistics
from glmkit.data.labels import level_named
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, SeparationError, listing
from glmkit.estimators.convergence import Maximum, maximise, nothing_left, separation_note
from glmkit.estimators.mlogit.separation import identify
from glmkit.families.multinomial import Multinomial
from glmkit.report.captions import level_text
from glmkit.report.elements import Cell, Row
from glmkit.results.building import build_estimates, omissions, with_null_model
from glmkit.results.constraints import likelihood_restated
from glmkit.results.details import Details
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.separation import Direction, find_direction

_SPEC = ModelSpec(
    "Multinomial logistic regression",
    "likelihood",
    "categories",
    distribution="mlogit",
    link="logit",
    equation="outcome",
    ratio=Ratio("RRR", "relative risk for each outcome"),
)


@dataclass(frozen=True)
class MultinomialDetails(Details):
    """The outcome that the others are compared with."""

    base: Hashable

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        position = estimates.spec.outcomes.index(self.base)
        base = Row(level_text(self.base), [Cell("(base outcome)", 2, -6)], "equation")
        return [*equations[:position], [base], *equations[position:]]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        return f"log(Pr({level_text(equation)}) / Pr({level_text(self.base)}))"


save_as("mlogit details", MultinomialDetails, "base")
save_as("multinomial predictor", Multinomial, "outcomes base limits free")
save_as("direction", Direction, "change units")


def _has_outcomes(request: Request) -> bool:
    return request.labels is not None


@register(
    route=Route(120, "the response has more labels", _has_outcomes),
    details=MultinomialDetails,
    constrained=likelihood_restated,
)
def mlogit(call: ModelCall, base: Hashable | None = None) -> Result:
    """Multinomial logistic regression of a response with several outcomes.

    base       the outcome that the others are compared with; by default the most frequent
               that separation does not rule out

    `params` is indexed by (outcome, term), and `predict` gives a frame of probabilities.
    Besides what every result has: llnull, llr, llr_pvalue and prsquared (given an intercept), base and separated.

    >>> import glmkit as gk
    >>> gk.mlogit("party ~ age", gk.datasets.load("election"), base="Democrat").base
    'Democrat'
    """
    sample = call.sample(response="label", estimates_dispersion=False, likelihood=True)
    name = sample.design.response.name
    outcomes = list(sample.design.response.levels or [])
    _refuse_unsuited(name, outcomes, sample.rows.width)
    totals = _totals(sample.rows, len(outcomes))
    position = _most_frequent(totals) if base is None else level_named("base", base, outcomes, name)
    model = Multinomial(len(outcomes), position)
    # A row's curvature has an entry for each pair of outcomes.
    conditioned = ConditionedDesign.of(sample).in_blocks_of(max(2**16 // model.outcomes**2, 256))
    start = np.zeros((model.outcomes - 1, conditioned.rows.width))
    if conditioned.rows.info.has_intercept:
        start[:, 0] = np.log(totals[model.others] / totals[model.base])
    sample, model, maximum = _solve(sample, conditioned, model, start.ravel())
    rows, theta = maximum.optimum.rows, maximum.optimum.theta
    if model.limits and not (everywhere := _always_possible(rows, model))[model.base]:
        # Where the base cannot occur, the coefficients would compare the others with some other outcome.
        if everywhere.any() and base is None:
            return lookup(mlogit).fit(call, {"base": outcomes[_most_frequent(totals * everywhere)]})
        if everywhere.any():
            choices = listing((f"base={outcomes[k]!r}" for k in np.flatnonzero(everywhere)), last="or")
            raise SeparationError(
                f"The regressors rule out {name} = {outcomes[model.base]!r} in some rows, so no finite estimates "
                f"compare the other outcomes with it. Use {choices}."
            )

    notes, empty = omissions(rows, conditioned.squares)
    names = [Coefficient(outcomes[k], column) for k in model.others for column in rows.info.names]
    bases, shown = (rows.basis,) * len(model.others), np.ones(len(names), bool)
    if model.limits:
        _, bases, shown = identify(rows, model)
        lost = np.tile(rows.basis.mask, len(bases)) & ~shown
        omitted = [f"{column} for {outcome}" for (outcome, column), gone in zip(names, lost, strict=True) if gone]
        notes.append(separation_note(sample, omitted, "cannot take some of its values"))
        if shown.sum() < len(theta):
            notes.append(
                "Every outcome is ruled out in some rows, so some coefficients have no finite comparison with the base."
            )
        totals = _totals(rows, len(outcomes))
    estimates = build_estimates(
        call,
        sample,
        maximum.optimum,
        replace(_SPEC, outcomes=tuple(outcomes)),
        Statistics(llf=maximum.value),
        refit=maximum.refit,
        empty=empty,
        notes=[*notes, *maximum.notes],
        coefficients=names,
        bases=bases,
        params=np.where(shown, maximum.params(bases), np.nan),
    )
    if rows.info.has_intercept:
        seen = totals[totals > 0]
        estimates = with_null_model(estimates, float(seen @ np.log(seen / seen.sum())))
    return Result(estimates, MultinomialDetails(outcomes[model.base]), sample, maximum.optimum)


def _refuse_unsuited(name: str, outcomes: list[Hashable], width: int) -> None:
    if len(outcomes) < 2:
        raise DataError(f"{name} is {outcomes[0]!r} in every row of the sample, so there is nothing to explain.")
    if len(outcomes) > limits.OUTCOMES or (len(outcomes) - 1) * width > limits.COLUMNS:
        raise DataError(
            f"{name} has {len(outcomes):,} outcomes, each with {width:,} coefficients. The limits are "
            f"{limits.OUTCOMES} outcomes and {limits.COLUMNS:,} coefficients in all. Group them, or use another model."
        )


def _totals(rows: Rows, outcomes: int) -> Array:
    return np.asarray(rows.bare.reduce(lambda block: np.bincount(block.y, block.weights, outcomes)), float)


def _most_frequent(totals: Array) -> int:
    """The first of those that tie. Sums of weights can differ by rounding alone."""
    return int((totals >= totals.max() * (1 - 1e-10)).argmax())


def _solve(
    sample: Sample, conditioned: ConditionedDesign, model: Multinomial, start: Array
) -> tuple[Sample, Multinomial, Maximum]:
    """Under separation, some outcomes are ruled out in some rows. A row that is left with one is dropped."""
    rows = conditioned.rows
    units = all_units = np.tile(conditioned.units, model.outcomes - 1)
    # Each separating direction costs the model a coefficient.
    for _ in range(len(all_units) + 1):
        attempt = conditioned.first_attempt(model, model, start, units)
        regular = conditioned.is_regular(attempt, units)
        if regular or not (direction := find_direction(rows, model.signs, model.outcomes - 1, conditioned.units)):
            return sample, model, maximise(conditioned, model, model, start, units, attempt=attempt, finite=True)
        model = replace(model, limits=(*model.limits, direction))
        if not (rows := rows.where(partial(_undecided, model))).size:
            break
        free = identify(rows, model).free
        model = replace(model, free=free)
        sample, conditioned = sample.separated(rows), conditioned.on(rows)
        start, units = np.zeros(len(free)), all_units[free]
    raise nothing_left(sample, rows, model.limits[0])


def _always_possible(rows: Rows, model: Multinomial) -> Mask:
    return np.asarray(rows.reduce(lambda block: model.possible(block).all(axis=1), np.logical_and))


def _undecided(model: Multinomial, block: Block) -> Array:
    return np.asarray(model.possible(block).sum(axis=0) > 1)
