"""Finds the highest of a zero model's maxima, which may have alpha or the inflation at 0.

A mixture can explain the same zeros by a low mean, by overdispersion or by inflation, and can have a maximum for each.
So several starts are followed under a slight ridge, which keeps them finite. On large data that is done on the pilot.
Every distinct end that could be the highest is then continued on all the rows, without the ridge.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo
from glmkit.design.rows import Rows
from glmkit.estimators.divergence import Parameters
from glmkit.estimators.glm.choices import FAMILIES
from glmkit.families.distributions import Likelihood
from glmkit.families.links import Log
from glmkit.families.ordinal import logistic
from glmkit.families.zeros import WithZeros
from glmkit.solvers.contract import Derivatives, Linear, fixed_part
from glmkit.solvers.likelihood import ConditionedDesign, with_ridge
from glmkit.solvers.newton import Criterion, OptimizeResult, SummedCriterion, newton, quick_newton

# The ridge, as a share of the information of one row.
_RIDGE = 0.01
# A lead of this much in the rough log likelihood is decisive.
_DECISIVE = 25.0
# A gain below this does not justify leaving a boundary.
_NEGLIGIBLE = 1e-7
# The most columns of the zero equation that get starts of their own.
_MOST_COLUMNS = 8
# The intercept and the standardised slope of those starts.
_REMOTE_LOGIT, _REMOTE_SLOPE = -8.0, 4.5


class Candidate(NamedTuple):
    """Where the iterations ended for one variety of the model, and whether they began at a `remote` start."""

    model: WithZeros
    result: OptimizeResult
    remote: bool = False


@dataclass(frozen=True)
class Search:
    """The designs of the two equations. The rows of `count` carry those of `zero` as a named design."""

    response: str
    count: ConditionedDesign
    zero: ConditionedDesign

    @classmethod
    def of(cls, response: str, count: ConditionedDesign, zero: ConditionedDesign) -> "Search":
        rows, pilot = (each and each.with_design("zero", zero.rows) for each in (count.rows, count.pilot))
        return cls(response, replace(count, rows=rows or count.rows, pilot=pilot).in_blocks_of(2**13), zero)

    @cached_property
    def _coefficients(self) -> tuple[Parameters, Parameters]:
        """Those of the count equation, and those of both."""
        count = Parameters.of(self.response, self.count, where=" in the count equation")
        return count, count.joined(Parameters.of(self.response, self.zero, where=" in the zero equation"))

    def parameters(self, model: WithZeros) -> Parameters:
        parameters = self._coefficients[model.inflated]
        return parameters.with_constants("alpha") if model.dispersed else parameters

    def criterion(self, model: WithZeros) -> SummedCriterion:
        return SummedCriterion(self.count.rows, model, model)

    def candidates(self, model: WithZeros, thorough: bool = True) -> list[Candidate]:
        """The ends on all the rows. The highest is not a regular maximum if the likelihood is highest at infinity."""
        rough = self._proposals(model, thorough)
        floor = max(each.result.value for each in rough if not each.remote) - _DECISIVE * self.count.mean_weight
        ends = [end for each in rough if each.result.value > floor for end in self._finished(each)]
        if ends and self.parameters((best := self.highest(ends)).model).is_regular(best.result):
            return ends
        return ends + [end for each in rough if not each.result.value > floor for end in self._finished(each)]

    def null_value(self, model: WithZeros, full: Candidate) -> float:
        """The maximum when the count equation has an intercept alone. The `full` fit mostly gives a start near it."""
        info, basis, count = DesignInfo((), ()).with_intercept, Basis.unshifted(1), self.count
        rows, pilot = (each and replace(each, info=info, basis=basis) for each in (count.rows, count.pilot))
        null = replace(self, count=replace(count, rows=rows or count.rows, pilot=pilot, units=np.ones(1)))
        if full.model == model:
            start = np.append(self._log_rate(positive=True), full.result.theta[count.rows.width :])
            parameters = null.parameters(model)
            if null.count.pilot:
                result = null.count.first_attempt(model, model, start, parameters.units)
            else:
                result = quick_newton(null.criterion(model), start, parameters.units, tolerance=1e-6)
            if parameters.is_regular(result):
                return result.value
        return null.highest(null.candidates(model, thorough=False)).result.value

    def highest(self, candidates: list[Candidate]) -> Candidate:
        """Of those that tie, the one with fewest parameters, and then one that converged."""
        values = np.nan_to_num([each.result.value for each in candidates], nan=-np.inf, neginf=-np.inf)
        floor = values.max() - _NEGLIGIBLE * self.count.mean_weight - 1e-13 * abs(values.max())
        tied = [each for each, value in zip(candidates, values, strict=True) if value >= floor]
        return min(tied, key=lambda each: (len(each.result.theta), each.result.bread is None, each.remote))

    @property
    def _few_rows(self) -> Rows:
        return self.count.pilot or self.count.rows

    def _proposals(self, model: WithZeros, thorough: bool) -> list[Candidate]:
        beta, gamma = self._poisson.result.theta, self._logit
        alphas = [np.zeros(1), np.full(1, -3.0)] if model.dispersed else [np.empty(0)]
        if model.hurdle:
            return [self._rough(model, np.concatenate([beta, -gamma, alphas[0]]))]
        plain = replace(model, inflated=False)
        uninflated = self._rough(plain, np.append(beta, 0.0)) if model.dispersed else self._poisson
        starts = [np.concatenate([beta, gamma, alphas[-1]])]
        if thorough:
            starts.append(np.concatenate([beta, self._constant(-2.0), alphas[0]]))
        ends = [self._rough(model, start) for start in starts]
        lead = max(each.result.value for each in ends) - uninflated.result.value
        if thorough and (lead < _DECISIVE * self.count.mean_weight or len(self._distinct(ends)) > 1):
            beta, alpha = np.split(uninflated.result.theta, [len(beta)])
            others = (np.concatenate([beta, other, alpha]) for other in self._other_logits())
            ends += [self._rough(model, start)._replace(remote=True) for start in others]
        return [uninflated, *self._distinct(ends)]

    def _other_logits(self) -> Iterator[Array]:
        """Zero equations that put the excess zeros at one end of a regressor."""
        units = self.zero.units
        slopes = np.arange(self.zero.rows.info.has_intercept, len(units))
        for column in slopes[np.argsort(-np.abs(self._logit / units)[slopes])][:_MOST_COLUMNS]:
            for sign in (-1, 1):
                gamma = self._constant(_REMOTE_LOGIT)
                gamma[column] += sign * _REMOTE_SLOPE * units[column]
                yield gamma

    def _constant(self, logit: float) -> Array:
        """The zero equation that is the same in every row, as far as its columns allow."""
        return logit * _ones(self.zero.rows)

    def _log_rate(self, positive: bool) -> float:
        """The log of the count for each unit of exposure, in all the rows or in those where it is `positive`."""

        def sums(block: Block) -> Array:
            exposure = np.exp(fixed_part(block))
            return np.array([block.total(block.y), block.total(exposure * (block.y > 0) if positive else exposure)])

        events, exposure = self._few_rows.bare.reduce(sums)
        return math.log(events / exposure) if events else 0.0

    @cached_property
    def _poisson(self) -> Candidate:
        rows, model = self._few_rows, WithZeros(hurdle=False, dispersed=False, inflated=False)
        start, units = self._log_rate(positive=False) * _ones(rows), self.count.units
        criterion = SummedCriterion(rows, Linear(), Likelihood(FAMILIES["poisson"], Log()))
        return Candidate(model, _roughly(with_ridge(criterion, start, self._ridge(units)), start, units))

    @cached_property
    def _logit(self) -> Array:
        """The coefficients of a logit for a count of 0."""

        def objective(eta: Array, block: Block) -> Derivatives:
            sign = 2.0 * (block.y == 0) - 1
            value, rest, curvature = logistic(sign * (eta - fixed_part(block)))
            return Derivatives(value, sign * rest, curvature)

        start, units = self._constant(0.0), self.zero.units
        criterion = SummedCriterion(self._few_rows.design("zero"), Linear(), objective)
        return newton(with_ridge(criterion, start, self._ridge(units)), start, units, steps=8, tolerance=0.1).theta

    def _ridge(self, units: Array) -> Array:
        return np.asarray(_RIDGE * self.count.mean_weight / units**2)

    def _rough(self, model: WithZeros, start: Array) -> Candidate:
        """The ridge pulls every start of a model towards the same point, so that their ends can be compared."""
        units, centre = self.parameters(model).units, start
        if model.inflated:
            centre = np.concatenate([self._poisson.result.theta, self._constant(-3.0), np.zeros(int(model.dispersed))])
        criterion = with_ridge(SummedCriterion(self._few_rows, model, model), centre, self._ridge(units))
        return Candidate(model, _roughly(criterion, start, units))

    def _distinct(self, candidates: list[Candidate]) -> list[Candidate]:
        kept: list[Candidate] = []
        for candidate in candidates:
            theta, units = candidate.result.theta, self.parameters(candidate.model).units
            if not any((np.abs(theta - other.result.theta) < 0.06 * (units + np.abs(theta))).all() for other in kept):
                kept.append(candidate)
        return kept

    def _finished(self, rough: Candidate) -> list[Candidate]:
        """The candidate on all the rows and, if its alpha is small or does not converge, the same without alpha."""
        model, (theta, _, bread, step), remote = rough
        parameters, criterion = self.parameters(model), self.criterion(model)
        rough_bread = None
        if bread is not None:
            theta = theta + step
            rough_bread = bread * (self.count.pilot.size / self.count.rows.size) if self.count.pilot else None
        result = quick_newton(criterion, theta, parameters.units, rough_bread=rough_bread)
        result = parameters.continued(criterion, result)
        if not model.dispersed or (parameters.is_regular(result) and result.theta[-1] > math.log(1e-4)):
            return [Candidate(model, result, remote)]
        poisson = Candidate(
            replace(model, dispersed=False), OptimizeResult(theta[:-1], math.nan, None, step[:-1]), remote
        )
        return [Candidate(model, result, remote), *self._finished(poisson)]


def _roughly(criterion: Criterion, start: Array, units: Array) -> OptimizeResult:
    return newton(criterion, start, units, steps=30, shortest=1e-4, tolerance=2e-2)


def _ones(rows: Rows) -> Array:
    """The coefficients that give 1 in every row, or zeros if no columns add up to 1."""
    marked = np.zeros(rows.info.width)
    marked[rows.info.constant] = 1.0
    return marked[rows.basis.kept]
