"""Average predictions and average marginal effects, with their gradients for the delta method.

A margin is the total of the predictions in a scenario, the effect of a level is the difference of two totals, and a
slope is the derivative of one in the data's column.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.data.labels import in_order
from glmkit.data.parts import Parts
from glmkit.design.blocks import Block
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError
from glmkit.formula.contrasts import Treatment
from glmkit.formula.expression import Column
from glmkit.formula.values import is_time, typed
from glmkit.inference import prediction
from glmkit.inference.scenarios import Scenario, readers
from glmkit.inference.step_sizes import Expression
from glmkit.inference.totals import LogOfMean, prediction_total, slope_totals


class Effect(NamedTuple):
    """The slope in a column, or the changes from the `base` of its `levels`, under the name that labels them.

    A factor that is computed from columns, such as I(x > 5), has no `column`, and is set by itself.
    """

    name: str
    column: str | None
    levels: Sequence[Any] = ()
    base: int = 0

    @property
    def others(self) -> list[int]:
        return [code for code in range(len(self.levels)) if code != self.base]


def of_design(design: DesignSpec, scenarios: Parts[Scenario]) -> list[Effect]:
    """The effects that a model has, in the order written."""
    variables = design.explanatory
    effects: dict[str, Effect] = {}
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
            effects.setdefault(factors[key].column or key, factors[key])
            continue
        for column in columns_used([variable]):
            if column not in effects:
                is_labels = column not in by_column and not scenarios.first(partial(_is_continuous, column))
                levels = distinct(scenarios, column) if is_labels else ()
                effects[column] = by_column.get(column, Effect(column, column, levels))
    return list(effects.values())


def estimated_groups(estimates: Estimates) -> list[str]:
    """The columns of the groups that have parameters of their own, as those of a curve do, and so standard errors."""
    groups = estimates.design.groups.values() if isinstance(estimates.predictor, Expression) else ()
    return columns_used(variable for grouping in groups for variable in grouping.variables)


def of_groups(estimates: Estimates, scenarios: Parts[Scenario]) -> list[Effect]:
    """The changes between the levels of the `estimated_groups`. Those that are combined may lack some pairs."""
    alone = [each.variables[0] for each in estimates.design.groups.values() if len(each.variables) == 1]
    combined = columns_used(v for each in estimates.design.groups.values() if each.pairs for v in each.variables)
    plain = [name for name in estimated_groups(estimates) if Column(name) in [each.expression for each in alone]]
    taken = [*combined, *columns_used(estimates.design.explanatory.values())]
    return [Effect(name, name, distinct(scenarios, name)) for name in plain if name not in taken]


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
    values = scenarios.reduce(lambda each: set(each.table.columns[column].dropna().unique().tolist()), set.union)
    if len(values) > limits.LEVELS:
        raise GlmkitError(
            f"{column} has {len(values):,} values, and the limit is {limits.LEVELS:,}. Choose some with at=."
        )
    return in_order(list(values))


def column_means(design: DesignSpec, scenarios: Parts[Scenario]) -> dict[str, float]:
    """The mean of each column that has a slope, dates apart."""
    columns = [effect.name for effect in of_design(design, scenarios) if not effect.levels]
    dates = scenarios.first(lambda each: {name for name in columns if is_time(each.table.columns[name])})
    columns = [name for name in columns if name not in dates]

    def totals(scenario: Scenario) -> Array:
        # A column may be missing in a row of the sample, as under x.fillna(0).
        values = [scenario.table.columns[name].to_numpy(float, na_value=np.nan) for name in columns]
        return np.array([[np.nan_to_num(v) @ scenario.weights, ~np.isnan(v) @ scenario.weights] for v in values])

    sums = zip(columns, scenarios.reduce(totals), strict=True)
    return {name: float(total / weight) for name, (total, weight) in sums}


def average_prediction(estimates: Estimates, scenarios: Parts[Scenario], at: Mapping[str, object]) -> Array:
    """For each outcome, the average prediction followed by its gradient."""
    return _averaged(scenarios, lambda scenario: prediction_total(estimates, _set(scenario, at)))


def average_effects(
    estimates: Estimates, scenarios: Parts[Scenario], wanted: Sequence[Effect], at: Mapping[str, object], scale: str
) -> Array:
    """The same for each slope and each change of level, along a first axis, on a `scale` such as "dydx" or "eyex"."""
    if scale.startswith("ey"):
        estimates = replace(estimates, predictor=LogOfMean(estimates.predictor))
    return _averaged(scenarios, partial(_effect_totals, estimates, wanted, at, scale.endswith("ex")))


def is_positive(estimates: Estimates, scenarios: Parts[Scenario], at: Mapping[str, object]) -> bool:
    """Whether the prediction is above 0 in every row."""

    def faults(block: Block) -> int:
        return int((prediction.point(estimates, "mean", block) <= 0).sum())

    return not scenarios.reduce(lambda each: _set(each, at).rows.reduce(faults) if each.size else None)


def _averaged(scenarios: Parts[Scenario], total: Callable[[Scenario], Array]) -> Array:
    sums, weight = scenarios.reduce(lambda each: (total(each), each.weights.sum()) if each.size else None)
    return np.asarray(sums / weight)


def _set(scenario: Scenario, at: Mapping[str, object]) -> Scenario:
    at = dict(at)
    for name in list(at):
        # Setting a factor's codes is much quicker than reading a column of its label.
        (key, variable), *others = readers(scenario.design, [name]).items()
        is_factor = not others and key in scenario.part.values and variable.expression == Column(name)
        if is_factor and isinstance(at[name], str | int | float) and at[name] in (levels := variable.levels or []):
            scenario = scenario.at_level(key, levels.index(at.pop(name)))
    changed = scenario.setting({name: _like(scenario.table.columns[name], value) for name, value in at.items()})
    for key, variable in readers(scenario.design, at).items():
        values = changed.part.values.get(key, changed.part.auxiliary.get(key[1:], 0.0))
        if not np.isfinite(values).all():
            raise GlmkitError(f"{variable.name} is undefined at {dict(at)}. Choose other values.")
    return changed


def _like(column: pd.Series, value: object) -> object:
    """A date that was given as text, in the column's own type."""
    if not is_time(column) or not isinstance(value, str):
        return value
    try:
        return pd.Series([value]).astype(column.dtype).iloc[0]
    except ValueError:
        raise GlmkitError(f"{column.name} holds times, and {value!r} is not one. Write it as '2020-03-31'.") from None


@np.errstate(invalid="ignore")
def _effect_totals(
    estimates: Estimates, wanted: Sequence[Effect], at: Mapping[str, object], in_logs: bool, actual: Scenario
) -> Array:
    scenario = _set(actual, at)
    columns = {effect.name: actual.table.columns[effect.name] for effect in wanted if not effect.levels}
    totals, slopes = [], slope_totals(estimates, scenario, columns, in_logs)
    for effect in wanted:
        if effect.levels:
            base = prediction_total(estimates, _at_level(scenario, effect, effect.base))
            totals += [prediction_total(estimates, _at_level(scenario, effect, code)) - base for code in effect.others]
        else:
            totals.append(slopes[effect.name])
    return np.array(totals)


def _at_level(scenario: Scenario, effect: Effect, code: int) -> Scenario:
    if effect.column is not None:
        variables = readers(scenario.design, [effect.column])
        if list(variables) != [effect.name] or variables[effect.name].levels is None:
            return scenario.setting({effect.column: effect.levels[code]})
    return scenario.at_level(effect.name, code)
