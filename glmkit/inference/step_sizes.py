"""How far to move a column in each row, so that a difference is a derivative, where no rule gives the exact one.

No one step suits all rows: log(1 + income) bends a million times faster at 0 than at the mean, and a threshold or a
breakpoint may lie exactly on a row. So the step shrinks wherever the slopes on the two sides disagree, and where they
never agree, one side is used: the lower, unless it has the jump.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.formula.values import as_numbers, is_time, typed
from glmkit.inference import prediction
from glmkit.inference.scenarios import Scenario
from glmkit.solvers.contract import Predictor

Measure = Callable[[Scenario], Array]
"""One or more values for each row, with the rows along the last axis."""

# Steps are powers of two, which add to a number without rounding. The first is about 3e-5 standard deviations.
_FIRST, _SHRINK, _ROUNDS = -15, 32, 4
# Slopes that agree this well on the two sides leave an error of about 1e-8 in their mean.
_AGREEMENT = 1e-4


@runtime_checkable
class Expression(Protocol):
    """A predictor that is a formula in the auxiliary columns, and not linear in a design."""

    def slope(self, tangents: Mapping[str, str]) -> Predictor | None:
        """A predictor of the mean's derivative, given the role that holds the derivative of each role that moves."""

    def term_sizes(self, block: Block, params: Array) -> Array:
        """How large the terms of the mean are in each row."""


class Steps(NamedTuple):
    """The steps in each row, and the slopes of the measured values over them. All are NaN where a slope is infinite."""

    up: Array
    down: Array
    slopes: Array


class _Slopes(NamedTuple):
    """The slopes of each measured value on either side of each row, and the rounding error in them."""

    forward: Array
    backward: Array
    noise: Array

    @property
    def rough(self) -> Array:
        """The positions of the rows where the sides disagree, or one is undefined."""
        allowed = _AGREEMENT * np.abs(self.forward + self.backward).max(axis=0) + self.noise
        return np.flatnonzero(~(np.abs(self.forward - self.backward).max(axis=0) <= allowed))

    @property
    def sizes(self) -> Array:
        """How steep each side is, with shape (2, rows)."""
        steepest: Array = np.abs([self.forward, self.backward]).max(axis=1)
        return np.nan_to_num(steepest, nan=np.inf)


def numbers(column: pd.Series) -> Array:
    """The column as doubles, in which a date counts in days, and a missing value is NaN."""
    value = typed(column)
    doubles = np.asarray(as_numbers(value, str(column.name)), float)
    return doubles if value.missing is None else np.where(value.missing, np.nan, doubles)


def moved(scenario: Scenario, name: str, step: Array) -> Scenario:
    """The rows with a column moved a little. Factors that are made from it stay as they are."""
    column = scenario.table.columns[name]
    if not is_time(column):
        return scenario.setting({name: numbers(column) + step}, hold_factors=True)
    times = column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column
    return scenario.setting({name: (times + pd.to_timedelta(step, unit="D")).array}, hold_factors=True)


def steps(
    measure: Measure, at_edges: Measure, scenario: Scenario, name: str, actual: pd.Series, terms: float = 0.0
) -> Steps:
    """The steps that suit each row. `actual` gives the column's scale, and `terms` the size of any that cancel.

    Where the two sides of the `measure` never agree, `at_edges` shows which of them has a jump. It gives the same
    values, and may add others after them.
    """
    values = numbers(actual)
    first = 2.0 ** (np.round(np.log2(np.nanstd(values) or np.nanmax(np.abs(values)) or 1.0)) + _FIRST)
    least = 4 * np.abs(np.spacing(numbers(scenario.table.columns[name])))
    up = np.maximum(first, least)
    some, rough = scenario, np.arange(scenario.size)
    sides = _slopes(measure, scenario, name, up, terms)
    slopes, still = (sides.forward + sides.backward) / 2, sides.rough
    for _ in range(_ROUNDS):
        if not len(still):
            break
        some, rough = some.take(still), rough[still]
        # The allowance for terms that cancel does not grow as the step shrinks, or it would hide a kink.
        up[rough] = np.maximum(up[rough] / _SHRINK, least[rough])
        sides = _slopes(measure, some, name, up[rough], terms * up[rough] / first)
        slopes[:, rough], still = (sides.forward + sides.backward) / 2, sides.rough
    if not len(still):
        return Steps(up, up, slopes)
    some, rough = some.take(still), rough[still]
    step = np.maximum(first / _SHRINK, least[rough])
    fine, coarse = (_slopes(at_edges, some, name, h, terms) for h in (step, step * _SHRINK))
    # A slope that grows as the step shrinks has no limit: there is a jump on that side, or a root at 0.
    forward, backward = np.isfinite(fine.sizes) & (fine.sizes <= 1.1 * coarse.sizes + fine.noise)
    step[~forward & ~backward] = np.nan
    down = up.copy()
    up[rough], down[rough] = step * ~backward, step * backward
    slopes[:, rough] = (np.where(backward, fine.backward, fine.forward) + 0 * step)[: len(slopes)]
    return Steps(up, down, slopes)


def prediction_steps(estimates: Estimates, scenario: Scenario, name: str, actual: pd.Series) -> Steps:
    """The `steps` that suit the predicted mean."""

    def by_row(function: Callable[[Block], Array]) -> Measure:
        return lambda each: each.rows.collect(function, "margins")

    means, with_spread = partial(prediction.point, estimates, "mean"), partial(_with_spread, estimates)
    terms = 0.0
    if isinstance(estimates.predictor, Expression):
        sizes = by_row(partial(estimates.predictor.term_sizes, params=estimates.params))(scenario)
        terms = float(np.median(np.nan_to_num(sizes)))
    return steps(by_row(means), by_row(with_spread), scenario, name, actual, terms)


def _with_spread(estimates: Estimates, block: Block) -> Array:
    """The means, and the predictor's standard error, which jumps at a knot that was estimated."""
    means = prediction.point(estimates, "mean", block)
    if means.ndim > 1 or not estimates.has_covariance:
        return means
    _, jacobian = estimates.predictor.linearise(block, estimates.theta)
    return np.vstack([means, np.sqrt(np.abs(jacobian.quadratic(estimates.covariance))).reshape(-1, block.size)])


def _slopes(measure: Measure, scenario: Scenario, name: str, step: Array, terms: Array | float) -> _Slopes:
    with np.errstate(all="ignore"):
        middle = np.atleast_2d(measure(scenario))
        above, below = (np.atleast_2d(measure(moved(scenario, name, change))) for change in (step, -step))
        size = np.abs(middle).max(axis=0)
        noise = 1e-14 * (size + np.median(size) + terms)
        return _Slopes((above - middle) / step, (middle - below) / step, noise / step)
