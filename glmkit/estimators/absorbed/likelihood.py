"""Newton's method for a likelihood with absorbed effects. Each step is least squares on them with new weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask
from glmkit.data.parts import InMemory
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.projection import Indicators, Projection
from glmkit.design.rows import Part, Rows
from glmkit.errors import ConvergenceError
from glmkit.families.distributions import Likelihood, PowerVariance
from glmkit.families.links import Log
from glmkit.solvers.absorption import TOLERANCE, EffectEquations, Learnt
from glmkit.solvers.cholesky import cholesky, inverse
from glmkit.solvers.conditioning import Conditioned, condition
from glmkit.solvers.contract import Derivatives, fixed_part
from glmkit.solvers.projecting import project

PURPOSE = "a likelihood with absorbed effects"
_STEPS, _HALVINGS = 200, 60
# The method has converged when no row's predictor moves by this many units.
_CONVERGED = 1e-7
# An error in the effects has only its square in the coefficients, so early steps solve for them roughly.
_ROUGH, _FINE = 1e-3, 1e-10
# Proportional fitting follows a step that moves some row by more than this.
_PROPORTIONAL = 1e-4
_LEAST_WEIGHT = 1e-100
# Separation is looked for from this step on, at this interval.
_FIRST_SEARCH, _SEARCH_INTERVAL = 11, 4
# A row may be separated if a step moves it this far towards its response.
_MOVING = 1e-3
# A direction moves a row if by more than this share of the step that it came from.
_MOVED = 1e-6


class Regression(NamedTuple):
    """Weighted least squares of a vector on the columns and the effects.

    `columns` is the fit of the columns on the effects, and `theta` the coefficients on what that leaves, in `basis`.
    `effects` are the indicators' coefficients beside the design's own columns.
    """

    columns: Projection
    basis: Basis
    theta: Array
    bread: Array
    effects: Array
    fitted: Array
    squares: Array  # of the working columns, and last of the vector
    learnt: Learnt

    def next_tolerance(self, of_step: float) -> float:
        """How exactly to fit the columns beside a step. Their error is multiplied by the step, until the last one."""
        is_last = of_step <= _FINE
        if is_last and not self.basis.mask.all():
            # The omitted columns decide which rows can be predicted.
            return TOLERANCE
        within = np.sqrt(self.squares[1:-1]) / self.columns.spreads[self.basis.kept[1:]]
        return float(max(within.min(initial=1.0) * (1e-8 if is_last else np.sqrt(of_step)), TOLERANCE))


class Solution(NamedTuple):
    """The maximum: the `last` step's regression, the whole `theta` and `effects`, and each row's `eta` and weight."""

    last: Regression
    theta: Array
    effects: Array
    eta: Array
    weights: Array
    offset: Array | float


@dataclass(frozen=True)
class AbsorbedNewton:
    """`single` marks the columns that were stored in single precision."""

    rows: Rows
    indicators: tuple[Indicators, ...]
    likelihood: Likelihood
    single: Mask | None

    @cached_property
    def _compact(self) -> Rows:
        """The rows with nothing but what a regression reads, and with no gaps, since each step passes over them."""
        part = self.rows.parts.only(PURPOSE)
        values = {name: part.among_used(part.values[name]) for name in self.rows.info.variables}
        slopes = {each.slope: part.among_used(part.auxiliary[each.slope]) for each in self.indicators if each.slope}
        codes = {each.role: part.among_used(part.labels[each.role]).astype(np.int32) for each in self.indicators}
        compact = Part(pd.RangeIndex(part.size), values, slopes, codes)
        return Rows(InMemory(compact), self.rows.info, self.rows.basis, part.size)

    @cached_property
    def signs(self) -> Array:
        """The way in which each row's predictor could run to infinity as its likelihood rises, or 0."""
        return np.asarray(self.likelihood.signs(self.whole).sum(axis=0)[0], np.int8)

    @cached_property
    def whole(self) -> Block:
        """The response and the other numbers of all the rows."""
        part = self.rows.parts.only(PURPOSE)
        numbers = {role: part.among_used(column).astype(float, copy=False) for role, column in part.auxiliary.items()}
        return Block(np.empty((0, part.size)), auxiliary=numbers)

    @cached_property
    def _shifted(self) -> Rows:
        return self._compact.under(self.rows.info)

    def regress(
        self, vector: Array, weights: Array, previous: Regression | None = None, tolerance: float = TOLERANCE
    ) -> Regression | None:
        """None if it is singular. The first regression chooses the basis, and the later ones start from the last."""
        shift, info = self._shifted.basis.shift, self.rows.info
        weighted = self._compact.with_vector("weights", weights, PURPOSE).with_vector("y", vector, PURPOSE)
        equations = EffectEquations(weighted, self.indicators, previous and previous.learnt)
        start = previous and np.pad(previous.columns.coefficients, ((0, 1), (0, 0)))
        both = Rows(weighted.parts, info.with_response, Basis.shifted(np.append(shift, 0.0)), weighted.size)
        of_columns = previous.next_tolerance(tolerance) if previous else max(tolerance**2, TOLERANCE)
        fits = project(both, equations, start, np.append(np.full(info.width, of_columns), tolerance))[0]
        columns, learnt = fits.leading(info.width), equations.learnt
        del equations
        if previous:
            basis = previous.basis
        else:
            factor = condition(replace(weighted, info=replace(info, projection=columns)).raw(), self.single)
            if of_columns > TOLERANCE and not _is_clearly_of_full_rank(factor, columns):
                return self.regress(vector, weights)
            basis = factor.basis(info.width)
        net = replace(both, info=replace(both.info, projection=fits), basis=_with_response(basis))
        gram = net.reduce(Block.weighted_gram)
        if (lower := cholesky(gram[:-1, :-1])) is None:
            return None
        bread = inverse(lower)
        theta = bread @ gram[:-1, -1]
        slopes = basis.expand(theta)
        effects = fits.coefficients[-1] - slopes @ columns.coefficients
        shifted = Projection(self.indicators, effects[None].copy())
        shifted.coefficients[0, self.indicators[0].span] += slopes @ shift
        fitted = self._shifted.collect(lambda block: block.dot(slopes) + shifted.fitted(block.auxiliary)[0], PURPOSE)
        squares = np.append(gram.diagonal()[:-1], fits.sizes[-1] ** 2)
        return Regression(columns, basis, theta, bread, effects, fitted, squares, learnt)

    def _step(
        self, eta: Array, at: Derivatives, previous: Regression | None, tolerance: float, gap: Array | float = 0.0
    ) -> tuple[Regression, Array]:
        """The step and its weights. Where the observed curvature is negative, the expected serves until the end."""
        is_concave = at.curvature.min() >= 0
        curvatures = [at.curvature] if is_concave or tolerance <= _FINE else []
        if not is_concave:
            curvatures.append(self.likelihood.expected(eta, self.whole).curvature)
        for curvature in curvatures:
            curvature = np.where(np.abs(curvature) > _LEAST_WEIGHT, curvature, _LEAST_WEIGHT)
            weights = self.whole.weigh(curvature)
            if step := self.regress(at.score / curvature + gap, weights, previous, tolerance):
                return step, weights
        raise _not_converged()

    def _start(self, level: float) -> tuple[Regression, Array]:
        """A first fit: to the log of the response under a log link, and otherwise a constant `level`."""
        whole, offset = self.whole, fixed_part(self.whole)
        if isinstance(self.likelihood.link, Log) and not self.likelihood.is_bounded:
            mean = np.exp(level)
            eta = np.log(np.maximum(whole.y, 0.0) + 0.1 * min(mean, 1.0))
            at = self.likelihood.expected(eta, whole)
            return self._step(eta, at, None, _ROUGH, eta - offset)
        weights = whole.weigh(np.ones(whole.size))
        first = self.regress(np.full(whole.size, level - np.mean(offset)), weights)
        if first is None:
            raise _not_converged()
        return first, weights

    @cached_property
    def _level_totals(self) -> list[tuple[slice, Array, Array]]:
        """Each effect's columns, codes and totals of the response, if the likelihood is Poisson's under a log link."""
        family = self.likelihood.family
        if not (isinstance(self.likelihood.link, Log) and isinstance(family, PowerVariance) and family.power == 1):
            return []
        codes, y = self._compact.parts.only(PURPOSE).labels, self.whole.weigh(self.whole.y)
        effects = [each for each in self.indicators if each.slope is None]
        return [(each.span, codes[each.role], np.bincount(codes[each.role], y, each.size)) for each in effects]

    def _fit_proportionally(self, eta: Array, effects: Array) -> None:
        """Move each effect in turn, in place, to its maximum given the rest, where its means total its responses.

        Newton's method takes many steps to do so for levels with small totals.
        """
        for span, codes, totals in self._level_totals:
            change = np.log(totals / np.bincount(codes, self.whole.weigh(np.exp(eta)), len(totals)))
            change[~np.isfinite(change)] = 0.0
            effects[span] += change
            eta += change.take(codes)

    @np.errstate(all="ignore")
    def maximise(self, level: float, unit: float) -> Solution | Mask:
        """The maximum or, if it does not exist, some rows that are separated. `level` is eta at the mean response."""
        whole, likelihood, offset = self.whole, self.likelihood, fixed_part(self.whole)
        step, weights = self._start(level)
        theta, effects, eta = step.theta, step.effects.copy(), step.fitted + offset
        self._fit_proportionally(eta, effects)
        at, tolerance = likelihood(eta, whole), _ROUGH
        value = whole.total(at.value)
        for count in range(1, _STEPS if np.isfinite(value) else 0):
            step, weights = self._step(eta, at, step, tolerance)
            largest = np.abs(step.fitted).max() / unit
            if largest < _CONVERGED and tolerance <= _FINE:
                return Solution(step, theta + step.theta, effects + step.effects, eta + step.fitted, weights, offset)
            is_due = count >= _FIRST_SEARCH and (count - _FIRST_SEARCH) % _SEARCH_INTERVAL == 0
            if is_due and likelihood.separable and (separated := self._separated(step.fitted)).any():
                return separated
            share = abs(weights @ step.fitted**2) / (step.squares[-1] or 1.0)
            tolerance = float(np.clip(min(share, largest) ** 2, TOLERANCE, _ROUGH))
            rounding = 1e-12 * whole.total(np.abs(at.value))
            for length in 0.5 ** np.arange(_HALVINGS):
                at = likelihood(moved := eta + length * step.fitted, whole)
                if (reached := whole.total(at.value)) >= value - rounding and np.isfinite(at.curvature).all():
                    break
            else:
                break
            theta, effects, eta, value = theta + length * step.theta, effects + length * step.effects, moved, reached
            if self._level_totals and largest > _PROPORTIONAL:
                self._fit_proportionally(eta, effects)
                at = likelihood(eta, whole)
                value = whole.total(at.value)
        raise _not_converged()

    def with_expected_information(self, solution: Solution) -> Solution:
        """The same maximum, with the columns fitted under the expected curvature."""
        at = self.likelihood.expected(solution.eta, self.whole)
        last, weights = self._step(solution.eta, at, solution.last, TOLERANCE)
        return solution._replace(last=last, weights=weights)

    def _separated(self, step: Array) -> Mask:
        """Rows that some direction moves towards their responses, while it leaves every other row where it is.

        The step proposes them. Less its own fit on the other rows, it is exactly 0 there, so it proves the separation
        if it still moves the proposed rows the right way.
        """
        signs = self.signs
        proposed, least = signs * step > _MOVING, _MOVED * np.abs(step).max()
        # Each round takes back the rows that moved the wrong way.
        for _ in range(10):
            if not proposed.any() or proposed.all():
                return np.asarray(proposed)
            if (fit := self.regress(step * ~proposed, np.asarray(~proposed, float))) is None:
                break
            moves = signs * (step - fit.fitted)
            if not (wrong := proposed & (moves < -least / 100)).any():
                return np.asarray(proposed & (moves > least))
            proposed &= ~wrong
        return np.zeros(len(step), bool)


def _is_clearly_of_full_rank(factor: Conditioned, columns: Projection) -> bool:
    """Whether each column has far more of its own than the error in a rough fit on the effects could give it."""
    own = factor.lower.diagonal() * factor.norms
    return len(own) == len(columns.spreads) and bool((own > 0.02 * columns.spreads[factor.kept]).all())


def _with_response(basis: Basis) -> Basis:
    """The unshifted basis with one more column."""
    width, combinations = len(basis.shift), np.pad(basis.combinations, ((0, 1), (0, 0)))
    return Basis(np.zeros(width + 1), np.append(basis.kept, width), basis.replaced, combinations)


def _not_converged() -> ConvergenceError:
    return ConvergenceError(
        "The likelihood with absorbed effects did not converge. Its maximum may be at the end of the mean's range: "
        "try a log or logit link, or fewer effects."
    )
