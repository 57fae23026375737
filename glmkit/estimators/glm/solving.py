"""Solves a generalised linear model: at a peak, on the boundary, or without the rows that are predicted perfectly."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, GlmkitError
from glmkit.estimators.convergence import FIRST_TRY, FIRTH_ADVICE, converged, is_sound, nothing_left
from glmkit.estimators.glm.starting import Centre, given_start, own_start
from glmkit.families.distributions import Binomial, Likelihood
from glmkit.families.links import Linked
from glmkit.solvers.boundary import newton_within
from glmkit.solvers.cholesky import inverse
from glmkit.solvers.contract import Objective, Optimum, Predictor
from glmkit.solvers.firth import Penalised
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import OptimizeResult, SummedCriterion, newton
from glmkit.solvers.separation import Direction, find_direction


@dataclass(frozen=True)
class Setting:
    """A likelihood on the rows that it is fitted to. `before` is the ground as it was with any separated rows."""

    sample: Sample
    likelihood: Likelihood
    conditioned: ConditionedDesign
    before: ConditionedDesign
    centre: Centre

    @classmethod
    def of(cls, sample: Sample, likelihood: Likelihood, before: ConditionedDesign | None = None) -> "Setting":
        conditioned = ConditionedDesign.of(sample)
        return cls(sample, likelihood, conditioned, before or conditioned, Centre.of(sample.rows, likelihood))

    @property
    def rows(self) -> Rows:
        return self.conditioned.rows

    @property
    def units(self) -> Array:
        return self.conditioned.units * self.centre.unit

    @property
    def predictor(self) -> Linked:
        link = self.likelihood.link
        return Linked(link, 0.0 if self.likelihood.bounds[0] >= 0 and link.name != "identity" else -math.inf)


@dataclass(frozen=True)
class Solution:
    """`value` is the maximum of the objective. `refit` gives theta for the same rows under other weights."""

    setting: Setting
    optimum: Optimum
    value: float
    refit: Callable[[Rows], Array]
    on_boundary: int = 0
    firth: bool = False


@dataclass(frozen=True)
class Solver:
    """A climb whose first predictor must stay within `bounds`."""

    predictor: Predictor
    objective: Objective
    expected: Objective
    bounds: tuple[float, float]
    units: Array

    def first_try(self, conditioned: ConditionedDesign, start: Array) -> OptimizeResult:
        return conditioned.maximise(self.predictor, self.objective, start, self.units, self.expected, **FIRST_TRY)

    def solution(self, setting: Setting, start: Array, result: OptimizeResult) -> Solution:
        """That of a problem which is not separated, from wherever the first try ended."""
        optimum, value, touching = self._finish(setting.rows, start, result)
        return Solution(setting, optimum, value, partial(self._refit, optimum.theta), touching)

    def _finish(self, rows: Rows, start: Array, result: OptimizeResult) -> tuple[Optimum, float, int]:
        criterion = SummedCriterion(rows, self.predictor, self.objective)
        if result.bread is None and any(map(math.isfinite, self.bounds)):
            result, constrained, touching = newton_within(criterion, self.expected, self.bounds, start, self.units)
            if touching:
                bread, expected = converged(rows, result, self.units)[1], replace(constrained, objective=self.expected)
                optimum = Optimum(rows, self.predictor, constrained, result.theta, bread, expected=expected)
                return optimum, criterion(result.theta, False).value, touching
        elif result.bread is None:
            result = newton(criterion, result.theta, self.units, fallback=replace(criterion, objective=self.expected))
        theta, bread = converged(rows, result, self.units)
        return Optimum(rows, self.predictor, self.objective, theta, bread, expected=self.expected), result.value, 0

    def _refit(self, theta: Array, rows: Rows) -> Array:
        result = newton(SummedCriterion(rows, self.predictor, self.objective), theta, self.units, **FIRST_TRY)
        if any(map(math.isfinite, self.bounds)):
            return self._finish(rows, theta, result)[0].theta
        return converged(rows, result, self.units)[0]


def solve(sample: Sample, likelihood: Likelihood, start: Any = None, firth: bool = False) -> Solution:
    """Maximise the likelihood, or with `firth` the penalised one."""
    setting, first = Setting.of(sample, likelihood), None
    # Each separating direction costs the design a column.
    for _ in range(setting.rows.width + 1):
        if setting.centre.stuck and not firth:
            break
        rows, units = setting.rows, setting.units
        theta = own_start(rows, likelihood, setting.centre, units) if start is None else given_start(rows, start)
        if firth:
            return _firth(setting, theta)
        solver = Solver(setting.predictor, likelihood, likelihood.expected, likelihood.bounds, units)
        result = solver.first_try(setting.conditioned, theta)
        if not np.isfinite(result.value):
            raise ConvergenceError("At the start some means are out of range. Change start=, or check any offset=.")
        suspect = likelihood.separable and not is_sound(result, units, sample)
        if not suspect or not (direction := find_direction(rows, likelihood.signs, 1, units)):
            return solver.solution(setting, theta, result)
        first, start = first or (rows, direction), None
        if not (left := rows.where(partial(_unmoved, direction, likelihood))).size:
            break
        setting = Setting.of(setting.sample.separated(left), likelihood, setting.before)
    raise _nothing_to_fit(sample, likelihood, first)


def penalised(rows: Rows, likelihood: Likelihood) -> Penalised:
    """Firth's surface for a binomial likelihood."""

    def growth(eta: Array) -> Array:
        tails = likelihood.link.tails(eta)
        return np.asarray(2 * tails.bend - tails.over_p + tails.over_q)

    return Penalised(rows, likelihood, likelihood.expected, growth)


def _firth(setting: Setting, start: Array) -> Solution:
    rows, units, likelihood = setting.rows, setting.units, setting.likelihood
    criterion = penalised(rows, likelihood)
    result = newton(criterion, start, units, steps=1000)
    theta = converged(rows, result, units)[0]
    lower = criterion.information(theta)
    assert lower is not None

    def refit(other: Rows) -> Array:
        return converged(other, newton(penalised(other, likelihood), theta, units), units)[0]

    optimum = Optimum(rows, setting.predictor, likelihood.expected, theta, inverse(lower))
    return Solution(setting, optimum, result.value, refit, firth=True)


def _unmoved(direction: Direction, likelihood: Likelihood, block: Block) -> Mask:
    return np.asarray(direction.margins(likelihood.signs(block), block).max(axis=0) <= Direction.STRICT)


def _nothing_to_fit(sample: Sample, likelihood: Likelihood, first: tuple[Rows, Direction] | None) -> GlmkitError:
    if first:
        binary = isinstance(likelihood.family, Binomial)
        return nothing_left(sample, *first, f", or {FIRTH_ADVICE}" if binary else "")
    return sample.nothing_to_explain()
