"""Solves a generalised linear model: in the interior, on the boundary, or without any separated rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask
from glmkit.data.parts import InMemory
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, counted
from glmkit.estimators.convergence import FIRTH_ADVICE, Maximum, converged, maximise, nothing_left
from glmkit.estimators.glm.starting import MeanResponse, Start, given_start
from glmkit.families.distributions import Binomial, Likelihood
from glmkit.families.links import Linked
from glmkit.solvers.boundary import newton_within
from glmkit.solvers.cholesky import inverse
from glmkit.solvers.contract import Objective, Optimum, Predictor
from glmkit.solvers.firth import Penalised
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import OptimizeResult, SummedCriterion, newton, quick_newton
from glmkit.solvers.separation import Direction, find_direction

_MANY_ROWS, _MOST_COUNTS = 5000, 4000
_FIRTH = "The estimates maximise Firth's penalised likelihood; the log likelihood shown has no penalty."
_ON_BOUNDARY = (
    "The optimum is on the boundary: the fitted mean is at the end of its range in {}. "
    "The standard errors take it to be fixed there."
)


@dataclass(frozen=True)
class GLM:
    """A likelihood on the rows that it is fitted to. `original` is the design before separated rows were dropped."""

    sample: Sample
    likelihood: Likelihood
    conditioned: ConditionedDesign
    original: ConditionedDesign
    mean_response: MeanResponse

    @classmethod
    def of(cls, sample: Sample, likelihood: Likelihood, original: ConditionedDesign | None = None) -> "GLM":
        conditioned = ConditionedDesign.of(sample)
        return cls(sample, likelihood, conditioned, original or conditioned, MeanResponse.of(sample.rows, likelihood))

    @property
    def rows(self) -> Rows:
        return self.conditioned.rows

    @property
    def units(self) -> Array:
        return self.conditioned.units * self.mean_response.unit

    @property
    def predictor(self) -> Linked:
        link = self.likelihood.link
        return Linked(link, 0.0 if self.likelihood.bounds[0] >= 0 and link.name != "identity" else -math.inf)

    @cached_property
    def counts(self) -> Rows | None:
        """The response alone, as one weighted row for each value, if it is a small count in many rows."""

        def tally(block: Block) -> Array:
            counts = block.y.clip(0, _MOST_COUNTS).astype(np.intp)
            return np.bincount(np.where(counts == block.y, counts, _MOST_COUNTS), block.weights, _MOST_COUNTS + 1)

        if self.rows.size < _MANY_ROWS or (totals := self.rows.bare.reduce(tally))[_MOST_COUNTS]:
            return None
        (counts,) = totals.nonzero()
        part = Part(pd.RangeIndex(len(counts)), {}, {"y": counts, "weights": totals[counts]}, {})
        return Rows(InMemory(part), DesignInfo((), ()), Basis.unshifted(0), part.size)


@dataclass(frozen=True)
class Solver:
    """Maximises an objective whose first predictor must stay within the bounds of the `likelihood`."""

    likelihood: Likelihood
    predictor: Predictor
    objective: Objective
    expected: Objective
    units: Array

    def first_attempt(self, conditioned: ConditionedDesign, start: Array) -> OptimizeResult:
        return conditioned.first_attempt(self.predictor, self.objective, start, self.units, self.expected)

    def finish(self, conditioned: ConditionedDesign, start: Array, attempt: OptimizeResult, finite: bool) -> Maximum:
        """The maximum, for rows that are not separated."""
        rows, units, expected = conditioned.rows, self.units, self.expected
        criterion = SummedCriterion(rows, self.predictor, self.objective)

        def refit(theta: Array, other: Rows) -> Array:
            again = quick_newton(replace(criterion, rows=other), theta, units)
            return self.finish(conditioned.on(other), theta, again, finite=False).optimum.theta

        if attempt.bread is None and self.likelihood.is_bounded:
            attempt, constrained, active = newton_within(criterion, expected, self.likelihood.bounds, start, units)
            theta, bread = attempt.theta, converged(rows, attempt, units)[1]
            if active:
                expected = replace(constrained, objective=expected)
                optimum = Optimum(rows, self.predictor, constrained, theta, bread, expected=expected)
                note = _ON_BOUNDARY.format(counted(active, "row"))
                return Maximum(optimum, criterion(theta, False).value, partial(refit, theta), (note,))
        maximum = maximise(
            conditioned, self.predictor, self.objective, start, units, expected=expected, attempt=attempt, finite=finite
        )
        return maximum._replace(refit=partial(refit, maximum.optimum.theta)) if self.likelihood.is_bounded else maximum


def solve(
    sample: Sample, likelihood: Likelihood, start: Start | None = None, firth: bool = False
) -> tuple[GLM, Maximum]:
    """The model without any separated rows, and the maximum of its likelihood, or with `firth` of the penalised one."""
    model = GLM.of(sample, likelihood)
    remedy = f", or {FIRTH_ADVICE}" if isinstance(likelihood.family, Binomial) else ""
    separation = None
    # Each separating direction costs the design a column.
    for _ in range(model.rows.width + 1):
        if model.mean_response.degenerate and not firth:
            break
        rows, units = model.rows, model.units
        theta = model.mean_response.start(rows, likelihood, units) if start is None else given_start(rows, start)
        if firth:
            return model, _firth(model, theta)
        solver = Solver(likelihood, model.predictor, likelihood, likelihood.expected, units)
        attempt = solver.first_attempt(model.conditioned, theta)
        if not np.isfinite(attempt.value):
            raise ConvergenceError("At the start some means are out of range. Change start=, or check any offset=.")
        suspect = likelihood.separable and not model.conditioned.is_regular(attempt, units)
        if not suspect or not (direction := find_direction(rows, likelihood.signs, 1, units)):
            return model, solver.finish(model.conditioned, theta, attempt, finite=suspect)
        separation = separation or nothing_left(sample, rows, direction, remedy)
        if not (left := rows.where(partial(_unmoved, direction, likelihood))).size:
            break
        model, start = GLM.of(model.sample.separated(left), likelihood, model.original), None
    raise separation or sample.nothing_to_explain()


def penalised(rows: Rows, likelihood: Likelihood) -> Penalised:
    """Firth's criterion for a binomial likelihood."""

    def growth(eta: Array) -> Array:
        tails = likelihood.link.tails(eta)
        return np.asarray(2 * tails.bend - tails.over_p + tails.over_q)

    return Penalised(rows, likelihood, likelihood.expected, growth)


def _firth(model: GLM, start: Array) -> Maximum:
    rows, units, likelihood = model.rows, model.units, model.likelihood
    criterion = penalised(rows, likelihood)
    result = newton(criterion, start, units, steps=1000)
    theta = converged(rows, result, units)[0]
    lower = criterion.information(theta)
    assert lower is not None

    def refit(other: Rows) -> Array:
        return converged(other, newton(penalised(other, likelihood), theta, units), units)[0]

    optimum = Optimum(rows, model.predictor, likelihood.expected, theta, inverse(lower))
    return Maximum(optimum, result.value, refit, (_FIRTH,))


def _unmoved(direction: Direction, likelihood: Likelihood, block: Block) -> Mask:
    return np.asarray(direction.margins(likelihood.signs(block), block).max(axis=0) <= Direction.STRICT)
