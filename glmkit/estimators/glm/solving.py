"""Solves a generalised linear model: at a peak, on the boundary, or without the rows that are predicted perfectly."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, DataError, GlmkitError
from glmkit.estimators.climbing import FIRST_TRY, is_sound, nothing_left, peak
from glmkit.estimators.glm.starting import Centre, given_start, own_start
from glmkit.families.distributions import Binomial, Likelihood
from glmkit.families.links import Linked
from glmkit.solvers.boundary import climb_within
from glmkit.solvers.contract import Linear, Objective, Optimum
from glmkit.solvers.firth import Penalised
from glmkit.solvers.likelihood import Ground
from glmkit.solvers.newton import Summed, Summit, climb
from glmkit.solvers.separation import Direction, find_direction
from glmkit.solvers.triangular import inverse


@dataclass(frozen=True)
class Setting:
    """A likelihood on the rows that it is fitted to. `before` is the ground as it was with any separated rows."""

    sample: Sample
    likelihood: Likelihood
    ground: Ground
    before: Ground
    centre: Centre

    @classmethod
    def of(cls, sample: Sample, likelihood: Likelihood, before: Ground | None = None) -> "Setting":
        ground = Ground.of(sample)
        return cls(sample, likelihood, ground, before or ground, Centre.of(sample.rows, likelihood))

    @property
    def rows(self) -> Rows:
        return self.ground.rows

    @property
    def units(self) -> Array:
        return self.ground.units * self.centre.unit

    def optimum(self, theta: Array, bread: Array, objective: Objective, expected: Objective | None) -> Optimum:
        link = self.likelihood.link
        floor = 0.0 if self.likelihood.bounds[0] >= 0 and link.name != "identity" else -math.inf
        return Optimum(self.rows, Linked(link, floor), objective, theta, bread, expected=expected)


@dataclass(frozen=True)
class Solution:
    """`value` is the maximum of the objective, and `units` are those of theta."""

    setting: Setting
    optimum: Optimum
    value: float
    units: Array
    on_boundary: int = 0
    firth: bool = False

    def refit(self, rows: Rows) -> Array:
        """Theta for the same rows under other weights."""
        optimum, likelihood = self.optimum, self.setting.likelihood
        if self.firth:
            summit = climb(penalised(rows, likelihood), optimum.theta, self.units)
        else:
            objective = likelihood if self.on_boundary else optimum.objective
            summit = climb(Summed(rows, optimum.predictor, objective), optimum.theta, self.units, **FIRST_TRY)
            if summit.bread is None and likelihood.is_bounded and isinstance(optimum.predictor, Linked):
                summit = _walled(rows, likelihood, optimum.theta, self.units)[0]
        return peak(rows, summit, self.units)[0]


def solve(sample: Sample, likelihood: Likelihood, start: Any = None, firth: bool = False) -> Solution:
    """Maximise the likelihood, or with `firth` the penalised one."""
    setting, first = Setting.of(sample, likelihood), None
    while not setting.centre.stuck or firth:
        rows, units = setting.rows, setting.units
        theta = own_start(rows, likelihood, setting.centre, units) if start is None else given_start(rows, start)
        if firth:
            return _firth(setting, theta)
        summit = setting.ground.maximise(Linear(), likelihood, theta, units, likelihood.expected, **FIRST_TRY)
        if not np.isfinite(summit.value):
            raise ConvergenceError("At the start some means are out of range. Change start=, or check any offset=.")
        suspect = likelihood.separable and not is_sound(summit, units, sample)
        if not suspect or not (direction := find_direction(rows, likelihood.signs, 1, units)):
            return _finished(setting, theta, summit)
        first, start = first or (rows, direction), None
        if not (left := rows.where(partial(_unmoved, direction, likelihood))).size:
            break
        setting = Setting.of(setting.sample.separated(left), likelihood, setting.before)
    raise _nothing_to_fit(sample, likelihood, first)


def _finished(setting: Setting, start: Array, summit: Summit) -> Solution:
    """The solution of a problem that has one, from wherever the first try ended."""
    rows, units, likelihood = setting.rows, setting.units, setting.likelihood
    surface = Summed(rows, Linear(), likelihood)
    if summit.bread is None and likelihood.is_bounded:
        summit, walled, touching = _walled(rows, likelihood, start, units)
        if touching:
            bread, expected = peak(rows, summit, units)[1], replace(walled, objective=likelihood.expected)
            optimum = setting.optimum(summit.theta, bread, walled, expected)
            return Solution(setting, optimum, surface(summit.theta, False).value, units, touching)
    elif summit.bread is None:
        summit = climb(surface, summit.theta, units, fallback=replace(surface, objective=likelihood.expected))
    optimum = setting.optimum(*peak(rows, summit, units), likelihood, likelihood.expected)
    return Solution(setting, optimum, summit.value, units)


def _walled(rows: Rows, likelihood: Likelihood, theta: Array, units: Array) -> tuple[Summit, Any, int]:
    return climb_within(rows, likelihood, likelihood.expected, likelihood.bounds, theta, units)


def penalised(rows: Rows, likelihood: Likelihood) -> Penalised:
    """Firth's surface for a binomial likelihood."""

    def growth(eta: Array) -> Array:
        tails = likelihood.link.tails(eta)
        return np.asarray(2 * tails.bend - tails.over_p + tails.over_q)

    return Penalised(rows, likelihood, likelihood.expected, growth)


def _firth(setting: Setting, theta: Array) -> Solution:
    surface, units = penalised(setting.rows, setting.likelihood), setting.units
    summit = climb(surface, theta, units, steps=1000)
    theta = peak(setting.rows, summit, units)[0]
    lower = surface.information(theta)
    assert lower is not None
    return Solution(
        setting, setting.optimum(theta, inverse(lower), surface.expected, None), summit.value, units, 0, True
    )


def _unmoved(direction: Direction, likelihood: Likelihood, block: Block) -> Mask:
    return np.asarray(direction.margins(likelihood.signs(block), block).max(axis=0) <= Direction.STRICT)


def _nothing_to_fit(sample: Sample, likelihood: Likelihood, first: tuple[Rows, Direction] | None) -> GlmkitError:
    if first:
        binary = isinstance(likelihood.family, Binomial)
        return nothing_left(sample, *first, ", or pass firth=True to logit, probit or cloglog" * binary)
    return DataError(f"{sample.recipe.response.name} does not vary in the sample, so there is nothing to explain.")
