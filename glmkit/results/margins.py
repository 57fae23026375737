"""Stata's `margins`. Averages are over the rows of the fit, under its weights, with delta-method errors."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.data.parts import Parts
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, did_you_mean, listing, names_in
from glmkit.formula.contrasts import Treatment
from glmkit.inference import effects
from glmkit.inference.distributions import wald_columns
from glmkit.inference.scenarios import Scenario, column_named, observed, settings, without_lags
from glmkit.report import outputs
from glmkit.report.captions import Caption, described, level_text
from glmkit.report.elements import Beside, Facts, Notes
from glmkit.report.numbers import count
from glmkit.results.fit import Fit
from glmkit.results.requirements import has_rows, requires

# A row of the result: its labels by the name of each level of the index, and its caption in print.
_Label = tuple[Mapping[str, Hashable], Caption]


@requires(has_rows)
def margins(
    fit: Fit,
    at: Mapping[str, object] | str | None = None,
    *,
    variables: str | Sequence[str] | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """The average marginal effect of each variable, through all the terms that it enters.

    A factor has a row for the change from its base to each other level. `at` sets columns to a value, or to each
    of a list, which adds a level to the index. So does each outcome of a model that has several. at="means" sets
    every column of numbers to its mean, and leaves the factors as they are.

    >>> import glmkit as gk
    >>> fit = gk.ols("food ~ income + I(income ** 2)", gk.datasets.load("engel"))
    >>> fit.margins(at={"income": [500, 2000]})["estimate"].round(3).tolist()
    [0.644, 0.446]
    """
    design, scenarios = _scenarios(fit, "margins()")
    wanted = _chosen(effects.of_design(design, scenarios), variables)
    grid = _Grid(_settings(design, scenarios, at))
    averages = [effects.average_effects(fit.estimates, scenarios, wanted, point) for point in grid.points]
    terms = [label for effect in wanted for label in _labels(effect)]
    labels = [({**place, "term": term}, _within(place, caption)) for place in grid.places for term, caption in terms]
    has_factor = any(effect.levels for effect in wanted)
    notes = ["Note: dy/dx for factor levels is the discrete change from the base level."] if has_factor else []
    heading = ["Average marginal effects", *grid.fixed]
    return _table(fit, np.concatenate(averages), labels, heading, "dy/dx", notes, level)


@requires(has_rows)
def means(
    fit: Fit,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, object] | str | None = None,
    *,
    level: float | None = None,
) -> pd.DataFrame:
    """The average prediction if every row had each level of `by`, or each value in `at`: predictive margins."""
    design, scenarios = _scenarios(fit, "means()")
    columns = [column_named(design, name) for name in names_in("by", by)]
    levels = {effect.column: effect.levels for effect in effects.of_design(design, scenarios)} if columns else {}
    values = {name: levels.get(name) or effects.distinct(scenarios, name) for name in columns}
    grid = _Grid(values | _settings(design, scenarios, at, columns))
    averages = [effects.average_prediction(fit.estimates, scenarios, point) for point in grid.points]
    labels = [(place, _caption(place)) if place else ({"term": "overall"}, Caption("_cons")) for place in grid.places]
    return _table(fit, np.array(averages), labels, ["Predictive margins", *grid.fixed], "Margin", [], level)


def _scenarios(fit: Fit, purpose: str) -> tuple[DesignSpec, Parts[Scenario]]:
    design, sample = fit.estimates.design, fit.estimation_sample
    sample.refuse_cross_row_terms(f"in {purpose}")
    return without_lags(design)[0], observed(design, sample, fit.optimum.rows)


def _table(
    fit: Fit,
    averages: Array,
    labels: Sequence[_Label],
    heading: list[str],
    title: str,
    notes: list[str],
    level: float | None,
) -> pd.DataFrame:
    """The frame of some averages, given with their gradients in an array of shape (labels, outcomes, 1 + theta)."""
    estimates, level = fit.estimates, fit.level_or_default(level)
    if estimates.spec.outcomes:
        name = estimates.spec.equation if estimates.spec.outcomes == estimates.equations else "outcome"
        outcomes = [{name: outcome} for outcome in estimates.spec.outcomes]
        labels = [
            ({**outcome, **place}, _within(outcome, caption)) for outcome in outcomes for place, caption in labels
        ]
    averages = np.concatenate(averages.swapaxes(0, 1))
    columns = wald_columns(averages[:, 0], estimates.delta_errors(averages[:, 1:]), estimates.errors.df, level)
    errors = CovarianceInfo(estimates.errors.kind, estimates.errors.df, "Delta-method")
    grid = outputs.estimates_grid(columns, [caption for _, caption in labels], errors, level, "", title)
    if not estimates.has_covariance:
        notes.append(f"Note: this {estimates.model} fit is biased by design, so it has no standard errors.")
    if np.isnan(averages[:, 0]).any():
        notes.append("Note: what is not estimable depends on an omitted column, an empty cell or an infinite slope.")
    classical = "OLS" if estimates.spec.normal_errors else "OIM"
    vce = estimates.errors.heading or (classical if errors.kind == "classical" else errors.kind)
    facts = [heading[0], f"Model VCE: {vce}", f"Expression: predicted {estimates.design.response.name}", *heading[1:]]
    header = Beside(Facts(facts), Facts([("Number of obs", count(estimates.statistics.nobs))]))
    frame = outputs.Frame(columns, _index([place for place, _ in labels]))
    return frame.showing(header, grid, Notes(notes))


class _Grid:
    """All combinations of the values that columns are set to. `places` hold only those that were given as lists."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        lists = {name: list(values) for name, values in given.items() if pd.api.types.is_list_like(values)}
        single = {name: value for name, value in given.items() if name not in lists}
        if not 0 < math.prod(map(len, lists.values())) <= limits.LEVELS:
            raise GlmkitError(f"The values of {listing(lists)} must make from 1 to {limits.LEVELS:,} combinations.")
        self.places = [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]
        self.points = [single | place for place in self.places]
        self.fixed = [f"At: {described(single)}"] if single else []


def _index(places: Sequence[Mapping[str, Hashable]]) -> pd.Index:
    names, rows = list(places[0]), [tuple(place.values()) for place in places]
    return pd.MultiIndex.from_tuples(rows, names=names) if names[1:] else pd.Index([r[0] for r in rows], name=names[0])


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


def _within(place: Mapping[str, Hashable], caption: Caption) -> Caption:
    """The caption under a heading for some settings."""
    if not place:
        return caption
    if caption.group and " = " not in caption.group:
        caption = Caption(f"{caption.label}.{caption.group}")
    return Caption(caption.label, ", ".join(filter(None, [described(place), caption.group])))
