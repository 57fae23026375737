"""Average predictions and average marginal effects, with their gradients for the delta method.

All rests on one sum: the weighted total of the predictions in a scenario, beside its gradient in theta. A margin is
that total, and the effect of a level is the difference of two. A slope is its derivative in the data's column. That
is exact where the predictor is linear in the design; for a curve it is the difference of two totals a small step apart.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array
from glmkit.design.blocks import Block, Jacobian, Restricted, Stacked
from glmkit.design.labels import in_order
from glmkit.design.parts import Parts
from glmkit.design.recipe import Recipe, columns_used
from glmkit.errors import GlmkitError
from glmkit.estimates import Estimates
from glmkit.formula.contrasts import Treatment
from glmkit.formula.expression import Column
from glmkit.formula.values import is_time, typed
from glmkit.inference import prediction
from glmkit.inference.combinations import Coefficients
from glmkit.inference.scenarios import Scenario, explanatory, readers
from glmkit.inference.steps import moved, prediction_steps
from glmkit.inference.tangents import Tangent
from glmkit.solvers.contract import Linear


class Effect(NamedTuple):
    """The slope in a column, or the changes from the `base` of its `levels`, under the name that labels them.

    A factor that is worked out from columns, such as I(x > 5), has no `column`, and is set by itself.
    """

    name: str
    column: str | None
    levels: Sequence[Any] = ()
    base: int = 0

    @property
    def others(self) -> list[int]:
        return [code for code in range(len(self.levels)) if code != self.base]


def effects(recipe: Recipe, scenarios: Parts[Scenario]) -> list[Effect]:
    """The effects that a model has, in the order written."""
    variables, found = explanatory(recipe), dict[str, Effect]()
    factors = {}
    for key, variable in variables.items():
        if variable.levels is not None:
            column = variable.expression.name if isinstance(variable.expression, Column) else None
            coding = variable.declared.coding() if variable.declared else None
            base = coding.base(variable.levels) if isinstance(coding, Treatment) else 0
            factors[key] = Effect(variable.name, column, variable.levels, base)
    by_column = {effect.column: effect for effect in reversed(factors.values())}
    for key, variable in variables.items():
        if key in factors:
            found.setdefault(factors[key].column or key, factors[key])
            continue
        for column in columns_used([variable]):
            if column not in found:
                is_labels = column not in by_column and not scenarios.first(partial(_is_continuous, column))
                levels = distinct(scenarios, column) if is_labels else ()
                found[column] = by_column.get(column, Effect(column, column, levels))
    return list(found.values())


def _is_continuous(name: str, scenario: Scenario) -> bool | None:
    """Whether a column holds numbers or times. None if these rows have no value to show it."""
    column = scenario.table.columns[name]
    if column.dtype.kind in "fiu":
        return True
    if column.isna().all():
        return None
    values = typed(column).data
    return values.dtype.kind != "b" if isinstance(values, np.ndarray) else is_time(values)


def distinct(scenarios: Parts[Scenario], column: str) -> list[Any]:
    """The values that a column takes in the sample."""
    values = scenarios.reduce(
        lambda scenario: set(scenario.table.columns[column].dropna().unique().tolist()), set.union
    )
    if len(values) > limits.LEVELS:
        raise GlmkitError(
            f"{column} has {len(values):,} values, and the limit is {limits.LEVELS:,}. Choose some with at=."
        )
    return in_order(list(values))


def column_means(recipe: Recipe, scenarios: Parts[Scenario]) -> dict[str, float]:
    """The mean of each column that has a slope, dates apart."""
    columns = [effect.name for effect in effects(recipe, scenarios) if not effect.levels]
    dates = scenarios.first(lambda each: {name for name in columns if is_time(each.table.columns[name])})
    columns = [name for name in columns if name not in dates]

    def totals(scenario: Scenario) -> Array:
        # A column may be missing in a row of the sample, as under x.fillna(0).
        values = [scenario.table.columns[name].to_numpy(float, na_value=np.nan) for name in columns]
        return np.array([[np.nan_to_num(v) @ scenario.weights, ~np.isnan(v) @ scenario.weights] for v in values])

    return {
        name: float(total / weight) for name, (total, weight) in zip(columns, scenarios.reduce(totals), strict=True)
    }


def average_prediction(estimates: Estimates, scenarios: Parts[Scenario], at: Mapping[str, Any]) -> Array:
    """For each outcome, the average prediction followed by its gradient."""
    return _averaged(scenarios, lambda scenario: _total(estimates, _set(scenario, at)))


def average_effects(
    estimates: Estimates, scenarios: Parts[Scenario], wanted: Sequence[Effect], at: Mapping[str, Any]
) -> Array:
    """The same for each slope and each change of level, along a first axis."""
    return _averaged(scenarios, partial(_effect_totals, estimates, wanted, at))


def _averaged(scenarios: Parts[Scenario], total: Callable[[Scenario], Array]) -> Array:
    sums, weight = scenarios.reduce(lambda each: (total(each), each.weights.sum()) if each.size else None)
    return np.asarray(sums / weight)


def _set(scenario: Scenario, at: Mapping[str, Any]) -> Scenario:
    changed = scenario.setting({name: _like(scenario.table.columns[name], value) for name, value in at.items()})
    for key, variable in readers(scenario.recipe, at).items():
        values = changed.part.values.get(key, changed.part.sides.get(key[1:], 0.0))
        if not np.isfinite(values).all():
            raise GlmkitError(f"{variable.name} is undefined at {dict(at)}. Choose other values.")
    return changed


def _like(column: pd.Series, value: Any) -> Any:
    """A date that was given as text, in the column's own type."""
    if not is_time(column) or not isinstance(value, str):
        return value
    try:
        return pd.Series([value]).astype(column.dtype).iloc[0]
    except ValueError:
        raise GlmkitError(f"{column.name} holds times, and {value!r} is not one. Write it as '2020-03-31'.") from None


@np.errstate(invalid="ignore")
def _effect_totals(estimates: Estimates, wanted: Sequence[Effect], at: Mapping[str, Any], actual: Scenario) -> Array:
    scenario = _set(actual, at)
    columns = {effect.name: actual.table.columns[effect.name] for effect in wanted if not effect.levels}
    totals, slopes = [], slope_totals(estimates, scenario, columns)
    for effect in wanted:
        if effect.levels:
            base = _total(estimates, _at_level(scenario, effect, effect.base))
            totals += [_total(estimates, _at_level(scenario, effect, code)) - base for code in effect.others]
        else:
            totals.append(slopes[effect.name])
    return np.array(totals)


def _at_level(scenario: Scenario, effect: Effect, code: int) -> Scenario:
    if effect.column is None or (
        list(readers(scenario.recipe, [effect.column])) == [effect.name] and _is_factor(scenario, effect)
    ):
        return scenario.at_level(effect.name, code)
    return scenario.setting({effect.column: effect.levels[code]})


def _is_factor(scenario: Scenario, effect: Effect) -> bool:
    return scenario.recipe.regressors[effect.name].levels is not None


def _total(estimates: Estimates, scenario: Scenario, weights: Array | None = None) -> Array:
    """NaN if the prediction in any row hangs on an omitted column, as it does in an empty cell."""
    rows = scenario.rows if weights is None else scenario.rows.with_vector("weights", weights, "margins")
    total: Array = rows.reduce(partial(_block_total, estimates))
    return total if weights is not None or prediction.estimable(rows).size == rows.size else total * np.nan


def _block_total(estimates: Estimates, block: Block) -> Array:
    eta, jacobian = estimates.predictor.linearise(block, estimates.theta)
    means, slopes = _by_outcome(estimates, eta, block)
    return _with_gradients(means, slopes, jacobian, block)


def _by_outcome(estimates: Estimates, eta: Array, block: Block) -> tuple[Array, Array]:
    """The means with shape (M, n), and their slopes with shape (M, *eta.shape)."""
    mean, slope = estimates.predictor.mean(eta, block)
    means = np.atleast_2d(mean)
    return means, np.broadcast_to(slope, (len(means), *eta.shape))


def _with_gradients(values: Array, slopes: Array, jacobian: Jacobian, block: Block) -> Array:
    """The weighted sum of each row of `values`, followed by its gradient in theta."""
    gradients = [jacobian.tdot(np.ascontiguousarray(block.weigh(slope))) for slope in slopes]
    return np.column_stack([block.weigh(values).sum(axis=1), gradients])


def slope_totals(estimates: Estimates, scenario: Scenario, columns: Mapping[str, pd.Series]) -> dict[str, Array]:
    """For each column and outcome, the total slope followed by its gradient. A column's values give its scale."""
    if not columns:
        return {}
    is_design = _is_linear(estimates, scenario)
    totals = _plain_slopes(estimates, scenario, list(columns)) if is_design else {}
    for column, actual in columns.items():
        if column in totals:
            continue
        is_affine = is_design or isinstance(estimates.predictor, Linear)
        if is_affine and (tangent := Tangent.of(scenario, column, actual)):
            rows = scenario.rows.with_vector("position", np.arange(scenario.size, dtype=float), "margins")
            total = rows.reduce(partial(_exact_slope, estimates, tangent))
        else:
            total = _numerical_slope(estimates, scenario, column, actual)
        totals[column] = total * np.nan if _is_omitted(scenario.recipe, column) else total
    return totals


def _exact_slope(estimates: Estimates, tangent: Tangent, block: Block) -> Array:
    """The slope of the mean is its slope in the predictors times theirs in the column. Both move with theta."""
    predictor, theta, first = estimates.predictor, estimates.theta, int(block.sides["position"][0])
    rows = slice(first, first + block.size)
    eta, jacobian = predictor.linearise(block, theta)
    # What a predictor has at a design of zeros, such as an offset, is no part of its slope in the design.
    zeros = Block(np.empty((0, block.size)), (), np.empty((0, block.width)), block.sides)
    (moving, own), (fixed, other) = (predictor.linearise(each, theta) for each in (tangent.block(rows, block), zeros))
    change = np.atleast_2d(moving - fixed + tangent.offset[rows])
    slopes = _by_outcome(estimates, eta, block)[1]
    values = (slopes.reshape(len(slopes), *change.shape) * change).sum(axis=1)
    bend = np.asarray(sum(each * along for each, along in zip(_bends(estimates, eta, block), change, strict=True)))
    through_design = _with_gradients(values, slopes, own, block) - _with_gradients(values, slopes, other, block)
    return _with_gradients(values, bend, jacobian, block) + through_design


def _numerical_slope(estimates: Estimates, scenario: Scenario, column: str, actual: pd.Series) -> Array:
    up, down = prediction_steps(estimates, scenario, column, actual)
    weights = scenario.weights / (up + down)
    above, below = (moved(scenario, column, np.nan_to_num(step)) for step in (up, -down))
    return _total(estimates, above, weights) - _total(estimates, below, weights)


def _is_omitted(recipe: Recipe, column: str) -> bool:
    """Whether a column is in the design, but only in columns that were left out."""
    names = readers(recipe, [column])
    marked = recipe.layout.marks([p for p in recipe.layout.pieces if any(f.name in names for f in p.factors)])
    return bool(marked.any() and not recipe.basis.mask[marked].any())


def _plain_slopes(estimates: Estimates, scenario: Scenario, columns: Sequence[str]) -> dict[str, Array]:
    """The slopes in the columns that are terms by themselves and in no other, all from one pass.

    Where the predictors are linear in the design, each is its coefficient times the slope of the mean.
    """
    recipe, coefficients = scenario.recipe, Coefficients(estimates)
    uses = [factor.name for piece in recipe.layout.pieces for factor in piece.factors]
    positions = {}
    for column in columns:
        (key, variable), *others = readers(recipe, [column]).items()
        if not others and variable.expression == Column(column) and uses.count(key) == 1 and key in coefficients.terms:
            positions[column] = coefficients.terms[key]
    if not positions:
        return {}
    slopes = scenario.rows.reduce(partial(_mean_slopes, estimates))
    found = {}
    for column, at in positions.items():
        found[column] = np.tensordot(estimates.params[at], slopes[: len(at)], 1)
        found[column][:, 1:] += slopes[: len(at), :, 0].T @ estimates.expansion[at]
    return found


def _is_linear(estimates: Estimates, scenario: Scenario) -> bool:
    """Whether the predictors' Jacobian is the design itself."""

    def linear(block: Block) -> bool:
        jacobian = estimates.predictor.linearise(block, estimates.theta)[1]
        jacobian = jacobian.whole if isinstance(jacobian, Restricted) else jacobian
        return (jacobian.block if isinstance(jacobian, Stacked) else jacobian) is block

    return bool(replace(scenario.rows, most_rows=1).fold(lambda blocks: linear(next(blocks))))


def _mean_slopes(estimates: Estimates, block: Block) -> Array:
    """For each predictor and outcome, the total slope of the mean in that predictor, followed by its gradient."""
    eta, jacobian = estimates.predictor.linearise(block, estimates.theta)
    slopes = _by_outcome(estimates, eta, block)[1]
    return np.array(
        [
            _with_gradients(slopes[:, k] if eta.ndim > 1 else slopes, bend, jacobian, block)
            for k, bend in enumerate(_bends(estimates, eta, block))
        ]
    )


def _bends(estimates: Estimates, eta: Array, block: Block) -> Iterator[Array]:
    """The derivatives of the means' slopes in each predictor in turn."""
    step = _link_step(eta)
    for unit in np.eye(len(np.atleast_2d(eta))):
        change = step * (unit[:, None] if eta.ndim > 1 else 1.0)
        above, below = (_by_outcome(estimates, eta + sign * change, block)[1] for sign in (1, -1))
        yield (above - below) / (2 * step)


def _link_step(eta: Array) -> Array:
    """A step small beside the predictor, since a link such as the inverse has no unit but the response's."""
    size = np.abs(eta) if eta.ndim == 1 else np.ones(eta.shape[1])
    return np.asarray(1e-5 * np.maximum(size, 1e-3 * size.mean() or 1.0))
