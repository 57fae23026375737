"""Stata's `margins`. Averages are over the rows of the fit, under its weights, with delta-method errors."""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Mask
from glmkit.data.parts import Parts
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, choose, did_you_mean, listing, names_in
from glmkit.formula.contrasts import Treatment
from glmkit.formula.values import is_time
from glmkit.inference import effects
from glmkit.inference.retransformation import log_unit
from glmkit.inference.scenarios import Scenario, column_named, observed, settings, without_lags
from glmkit.inference.subgroups import subgroups
from glmkit.report.captions import Caption, described, level_text
from glmkit.results.averages import Averages, Margins, Place, apart, within
from glmkit.results.fit import Fit
from glmkit.results.requirements import has_rows, requires

Over = str | pd.Series | Sequence[str | pd.Series] | None

_HEADINGS = {
    "dydx": "Average marginal effects",
    "eyex": "Average elasticities",
    "eydx": "Average semi-elasticities",
    "dyex": "Average semi-elasticities",
}


@requires(has_rows)
def margins(
    fit: Fit,
    at: Mapping[str, object] | str | None = None,
    *,
    variables: str | Sequence[str] | None = None,
    scale: str = "dydx",
    over: Over = None,
    level: float | None = None,
) -> Margins:
    """The average marginal effect of each variable, through all the terms that it enters.

    A factor has a row for the change from its base to each other level. `at` sets columns to a value, or to each
    of a list, which adds a level to the index. So does each outcome of a model that has several. at="means" sets
    every column of numbers to its mean, and leaves the factors as they are. `over` averages within the rows of each
    level of a column. In `scale`, "ey" takes the log of the prediction and "ex" that of the variable, so "eyex" is an
    elasticity; "eydx" and "dyex" are the others. The result has `test()` and `cov_params()`.

    >>> import glmkit as gk
    >>> fit = gk.ols("food ~ income + I(income ** 2)", gk.datasets.load("engel"))
    >>> fit.margins(at={"income": [500, 2000]})["estimate"].round(3).tolist()
    [0.644, 0.446]
    """
    scale = choose("scale", scale, list(_HEADINGS), {f"{name[:2]}/{name[2:]}": name for name in _HEADINGS})
    level, setting = fit.level_or_default(level), Setting(fit, "margins()", at, over)
    offered = effects.of_design(setting.design, setting.scenarios) + effects.of_groups(fit.estimates, setting.scenarios)
    wanted, notes = _chosen(offered, variables), list[str]()
    if scale.endswith("ex"):
        wanted, notes = _with_proportions(wanted, setting.scenarios, variables is not None)
    title = f"{scale[:2]}/{scale[2:]}"
    if any(effect.levels for effect in wanted):
        notes.append(f"{title} for factor levels is the discrete change from the base level.")
    if scale.startswith("ey"):
        notes += _cautions_on_logs(fit, setting, scale)
    terms = [label for effect in wanted for label in _labels(effect)]
    figures, labels = [], list[tuple[Place, Caption]]()
    for place, rows, point in setting.points():
        figures.append(effects.average_effects(fit.estimates, rows, wanted, point, scale))
        labels += [({**apart(place, ["term"], "at"), "term": term}, within(place, caption)) for term, caption in terms]
    averages = Averages.of(fit, labels, np.concatenate(figures))
    heading = [_HEADINGS[scale], *setting.facts]
    return averages.frame(fit, averages.columns(fit.estimates, level), heading, title, notes, level)


@requires(has_rows)
def means(
    fit: Fit,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, object] | str | None = None,
    *,
    over: Over = None,
    level: float | None = None,
) -> Margins:
    """The average prediction if every row had each level of `by`, or each value in `at`: predictive margins.

    `over` averages within the rows of each level of a column. The result has `test()` and `cov_params()`.
    """
    level, setting = fit.level_or_default(level), Setting(fit, "means()", at, over, names_in("by", by))
    averages, heading = setting.predictions(), ["Predictive margins", *setting.facts]
    absorbed = listing(grouping.title for grouping in setting.design.groups.values())
    notes = [f"the standard errors take the effects of {absorbed} as known."] if absorbed and over is not None else []
    is_overall = not setting.by and at is None and over is None
    if (has_no_error := _rest_on_nested_effects(fit, averages, is_overall)).any():
        figures = averages.figures.copy()
        figures[has_no_error, 1:] = np.nan
        averages = replace(averages, figures=figures)
        notes.append("a mean that is set by effects nested in the clusters has no standard error.")
    return averages.frame(fit, averages.columns(fit.estimates, level), heading, "Margin", notes, level)


def _rest_on_nested_effects(fit: Fit, averages: Averages, is_overall: bool) -> Mask:
    """Which means have only the constant's error. Nested effects make that 0, as each cluster's scores add up to 0."""
    estimates, gradients = fit.estimates, averages.figures[:, 1:]
    if estimates.errors.kind != "cluster" or not any(effect.is_nested for effect in estimates.absorbed):
        return np.zeros(len(gradients), bool)
    # The constant is last in theta.
    shares = gradients**2 * np.abs(fit.optimum.bread.diagonal())
    return np.asarray(is_overall | (shares[:, :-1].sum(axis=1) < 1e-12 * shares[:, -1]))


class Setting:
    """The groups of rows that are averaged over, and the values that columns are set to in each."""

    def __init__(self, fit: Fit, purpose: str, at: object, over: Over, by: Sequence[str] = ()) -> None:
        sample = fit.estimation_sample
        sample.refuse_cross_row_terms(f"in {purpose}")
        self.fit = fit
        self.design = design = without_lags(fit.estimates.design)[0]
        self.scenarios = scenarios = observed(fit.estimates.design, sample, fit.optimum.rows)
        columns = [column_named(design, name) for name in by]
        levels = {effect.column: effect.levels for effect in effects.of_design(design, scenarios)} if columns else {}
        values = {name: levels.get(name) or effects.distinct(scenarios, name) for name in columns}
        self.groups = [
            (labels, rows, _Grid(values | _settings(design, rows, at, columns)))
            for labels, rows in subgroups(scenarios, sample, fit.optimum.rows, over)
        ]
        labels, _, grid = self.groups[0]
        self.by = {name: grid.lists.get(name, []) for name in columns}
        self.facts = [f"Over: {', '.join(labels)}"] if labels else []
        self.facts += ["At: the means of each group"] if labels and isinstance(at, str) else grid.fixed

    def points(self) -> Iterator[tuple[Place, Parts[Scenario], Mapping[str, object]]]:
        """The labels, the rows and the values of each average."""
        for labels, rows, grid in self.groups:
            for place, point in zip(grid.places, grid.points, strict=True):
                yield {**apart(labels, place, "over"), **place}, rows, point

    def predictions(self) -> Averages:
        figures, labels = [], list[tuple[Place, Caption]]()
        for place, rows, point in self.points():
            figures.append(effects.average_prediction(self.fit.estimates, rows, point))
            labels.append((place, _caption(place)) if place else ({"term": "overall"}, Caption("_cons")))
        keyed = [grouping.keyed(role) for role, grouping in self.design.groups.items()]
        groups = columns_used(variable for variables in keyed for variable in variables.values())
        estimated = effects.estimated_groups(self.fit.estimates)
        if compared := [name for name in groups if name in labels[0][0] and name not in estimated]:
            raise GlmkitError(
                f"The effects of {compared[0]} have no standard errors, so the means at its levels have none. "
                f"Write C({compared[0]}) among the terms instead, or use predict()."
            )
        return Averages.of(self.fit, labels, np.array(figures))


class _Grid:
    """All combinations of the values that columns are set to. `places` hold only those that were given as lists."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.lists = lists = {name: list(values) for name, values in given.items() if pd.api.types.is_list_like(values)}
        single = {name: value for name, value in given.items() if name not in lists}
        if not 0 < math.prod(map(len, lists.values())) <= limits.LEVELS:
            raise GlmkitError(f"The values of {listing(lists)} must make from 1 to {limits.LEVELS:,} combinations.")
        self.places = [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]
        self.points = [single | place for place in self.places]
        self.fixed = [f"At: {described(single)}"] if single else []


def _with_proportions(
    wanted: list[effects.Effect], scenarios: Parts[Scenario], are_named: bool
) -> tuple[list[effects.Effect], list[str]]:
    """The variables that can change by 1%, as a factor or a date cannot, and a note of the others."""
    others = scenarios.first(lambda rows: [e.name for e in wanted if e.levels or is_time(rows.table.columns[e.name])])
    reason = f"a factor or a date cannot change by 1%, so there is no elasticity in {listing(others)}."
    if others and (are_named or len(others) == len(wanted)):
        raise GlmkitError(f"A{reason[1:]} Use scale='eydx'.")
    return [effect for effect in wanted if effect.name not in others], [reason] if others else []


def _cautions_on_logs(fit: Fit, setting: Setting, scale: str) -> list[str]:
    estimates, notes = fit.estimates, []
    if log_unit(estimates.design.response.expression):
        notes.append(f"the response is already a log. For changes in what was logged, use scale='dy{scale[2:]}'.")
    may_be_negative = estimates.spec.link == "identity" or estimates.spec.response == "continuous"
    if may_be_negative and not all(effects.is_positive(estimates, rows, at) for _, rows, at in setting.points()):
        notes.append("some predictions are not positive, and a change in proportion to them may have no meaning.")
    return notes


def _settings(design: DesignSpec, scenarios: Parts[Scenario], at: Any, by: Sequence[str] = ()) -> dict[str, Any]:
    if not isinstance(at, str):
        return settings(design, at)
    if at not in ("mean", "means"):
        message = f"at= takes a value for each of some columns, or 'means', not {at!r}."
        if at in columns_used(design.predictors.values()):
            message += f" For one effect write margins(variables={at!r}),"
            message += f" and for the prediction at each level, means(by={at!r})."
        raise GlmkitError(message)
    return {name: mean for name, mean in effects.column_means(design, scenarios).items() if name not in by}


def _chosen(offered: list[effects.Effect], variables: str | Sequence[str] | None) -> list[effects.Effect]:
    offered = [effect for effect in offered if len(effect.levels) != 1]
    if not offered:
        raise GlmkitError("The model has no regressor, so it has no marginal effect. Use means().")
    named = {name: effect for effect in offered for name in (effect.column, effect.name) if name}
    names = names_in("variables", variables)
    for name in names:
        if name not in named:
            raise GlmkitError(f"{name} is not a variable of the model.{did_you_mean(name, named)}")
    return [named[name] for name in names] or offered


def _labels(effect: effects.Effect) -> list[tuple[str, Caption]]:
    if not effect.levels:
        return [(effect.name, Caption(effect.name))]
    levels = [effect.levels[code] for code in effect.others]
    suffixes = Treatment().code_without_intercept([effect.levels[effect.base], *levels]).column_suffixes
    group = effect.column or effect.name
    return [
        (effect.name + suffix, Caption(level_text(level), group))
        for level, suffix in zip(levels, suffixes, strict=True)
    ]


def _caption(place: Mapping[str, Hashable]) -> Caption:
    return Caption("#".join(map(level_text, place.values())), "#".join(place))
