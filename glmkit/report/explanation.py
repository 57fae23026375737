"""A fit in plain words: what each coefficient says on the model's own scale, and how sure and how close the fit is."""

import html
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.info import Factor, Subterm
from glmkit.design.spec import columns_used
from glmkit.errors import listing
from glmkit.inference.retransformation import log_unit
from glmkit.inference.scenarios import without_lags
from glmkit.report.captions import event_text, level_text
from glmkit.report.numbers import in_prose
from glmkit.report.text import printable

# Between these ratios, a change is said in percent.
_SMALLEST_SHARE, _LARGEST_MULTIPLE = 0.1, 2.0


class Explanation(str):
    """Text that shows itself without quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in self.splitlines() if line)
        return f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs}</div>'


class Regimes(NamedTuple):
    """For a model whose coefficients change along an axis, words for the parts of its design that say where.

    `indicators` are variables that mark a range, `changes` the columns that change a slope, and `before` the columns
    whose slope holds only up to the first change. `summaries` says what an equation predicts, such as "the median", if
    that is not the mean. `caution` says whether the coefficients can be read as causes.
    """

    indicators: Mapping[str, str]
    changes: Mapping[str, str]
    before: Mapping[str, str]
    summaries: Mapping[object, str] = {}
    caution: str = "These are associations: they do not show what changing a regressor would do."


def explanation(
    estimates: Estimates,
    p_values: Array,
    regimes: Regimes,
    level: float,
    scale_of: Callable[[Estimates, Hashable], "Scale"],
) -> Explanation:
    """A line for each coefficient, after the cautions that they share and before the quality of the fit."""
    meanings = dict(_Interpreter(estimates, regimes).meanings())
    named = {
        name: dict(_Interpreter(replace(estimates, design=estimates.design.of_equation(name)), regimes).meanings())
        for name in estimates.equations
        if name in estimates.design.designs
    }
    lines = []
    for coefficient, value, p_value in zip(estimates.coefficients, estimates.params, p_values, strict=True):
        meaning = named.get(coefficient.equation, meanings).get(
            coefficient.term, _Meaning("", "a parameter of the curve")
        )
        scale = scale_of(estimates, coefficient.equation)
        if summary := regimes.summaries.get(coefficient.equation):
            response = estimates.design.response.title
            scale = scale._replace(subject=f"{summary} of {response if scale.unit is None else _logged(response)}")
        lines.append(f"{coefficient.label}: {meaning.said(scale, float(value))}")
        if not math.isnan(p_value):
            lines[-1] += (
                f" This is {_verdict(p_value, 1 - level)} at the {100 * (1 - level):.4g}% level ({_p(p_value)})."
            )
    alike = (
        "Each coefficient compares observations that are alike in the other regressors. " if len(meanings) > 2 else ""
    )
    if estimates.absorbed:
        alike += f"Each is net of the effects of {listing(each.name for each in estimates.absorbed)}. "
    opening = [
        f"{estimates.spec.title}: {estimates.design.response.title}, on {estimates.statistics.nobs:,} observations.",
        f"{alike}{regimes.caution}",
    ]
    return Explanation("\n".join(map(printable, [*opening, "", *lines, "", *_quality(estimates, 1 - level)])).strip())


class Scale(NamedTuple):
    """What the linear predictor measures. If it is a logarithm, `unit` is one of its units in natural logs."""

    subject: str
    unit: float | None = None

    def value(self, eta: float) -> str:
        return in_prose(eta if self.unit is None else _exp(self.unit * eta))

    def difference(self, change: float) -> str:
        direction = "lower" if change < 0 else "higher"
        if self.unit is None:
            size = in_prose(abs(change))
            return f"{size} {'unit' if size == '1' else 'units'} {direction}"
        ratio = _exp(self.unit * change)
        if not _SMALLEST_SHARE < ratio < _LARGEST_MULTIPLE:
            return f"{in_prose(_exp(abs(self.unit * change)), 3)} times {direction}"
        percent = f"{in_prose(100 * abs(math.expm1(self.unit * change)))}% {direction}"
        return percent if in_prose(ratio) == "1" else f"{percent} (a ratio of {in_prose(ratio)})"

    def multiple(self, change: float) -> str | None:
        """Such as "106 times the odds of y", for a change that is too large to say in percent."""
        if self.unit is None or _SMALLEST_SHARE < (ratio := _exp(self.unit * change)) < _LARGEST_MULTIPLE:
            return None
        return f"{in_prose(ratio, 3)} times {self.subject}"


def _exp(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(value))


def usual_scale(estimates: Estimates, equation: object) -> Scale:
    """The scale that the link and the kind of response imply."""
    response, spec = estimates.design.response, estimates.spec
    y, link = response.title, spec.link
    if equation is not None and spec.response == "categories":
        return Scale(f"the odds of {y} = {level_text(equation)} against the base outcome", 1.0)
    event = event_text(y, spec.event)
    mean = f"the probability of {event}" if spec.response == "binomial" else f"the expected {y}"
    if link == "identity" and (unit := log_unit(response.expression)):
        return Scale(f"the geometric mean of {_logged(y)}", unit)
    rate = f"{mean} per unit of exposure" if spec.response == "count" and estimates.design.units else mean
    scales = {
        "identity": Scale(mean),
        "log": Scale(rate, 1.0),
        "logit": Scale(f"the odds of {event}", 1.0),
        "cloglog": Scale(f"the hazard of {event}", 1.0),
        None: Scale("the linear predictor"),
    }
    return scales.get(link, Scale(f"the {link} index of {mean}"))


def _logged(name: str) -> str:
    """What is inside the brackets of a logarithm."""
    inside = name.partition("(")[2].removesuffix(")")
    return f"1 + {inside}" if "log1p(" in name.partition(inside)[0] else inside


class _Meaning(NamedTuple):
    """A coefficient is a "baseline", a "difference", an "interaction" or else just `text`. `step` scales it."""

    kind: str
    text: str
    step: float = 1.0

    def said(self, scale: Scale, value: float) -> str:
        if math.isnan(value):
            return "omitted, so it has no estimate."
        verb = "are" if scale.subject.startswith("the odds") else "is"
        if self.kind == "baseline":
            return f"{scale.subject} {verb} {scale.value(value)} where {self.text}."
        if self.kind == "difference" and (multiple := scale.multiple(self.step * value)):
            return f"an observation has {multiple} where {self.text}."
        if self.kind == "difference":
            return f"{scale.subject} {verb} {scale.difference(self.step * value)} where {self.text}."
        if self.kind == "interaction":
            measure = "difference" if scale.unit is None else "ratio"
            return f"the {measure} in {scale.subject} is itself {scale.difference(self.step * value)} {self.text}."
        return f"estimated at {in_prose(value)}, {self.text}."


@dataclass(frozen=True)
class _Interpreter:
    """Reads each column of the design as a comparison, where it is one."""

    estimates: Estimates
    regimes: Regimes

    def meanings(self) -> Iterator[tuple[str, _Meaning]]:
        info = self.estimates.design.info
        for subterm in info.subterms:
            positions = itertools.product(*(range(factor.width) for factor in subterm.factors))
            for column, position in zip(subterm.grid().ravel(), positions, strict=True):
                yield info.names[column], self._meaning(subterm, position, info.names[column])

    @cached_property
    def _columns(self) -> dict[str, set[str]]:
        """The columns behind each variable of the design. Segments and knots have none: they say where."""
        variables = without_lags(self.estimates.design)[0].explanatory
        used = {factor.name for subterm in self.estimates.design.info.subterms for factor in subterm.factors}
        own = used - {*self.regimes.indicators, *self.regimes.changes}
        return {name: set(columns_used([variables[name]])) if name in own else set() for name in used}

    def _meaning(self, subterm: Subterm, position: tuple[int, ...], name: str) -> _Meaning:
        if name in self.regimes.changes:
            return _Meaning("", self.regimes.changes[name])
        places, changes = list[str](), list[str]()
        step = 1.0
        for factor, i in zip(subterm.factors, position, strict=True):
            variable = self.estimates.design.regressors[factor.name]
            if factor.name in self.regimes.indicators:
                places.append(self.regimes.indicators[factor.name])
            elif variable.levels and factor.indicated is not None:
                said = f"{variable.title} is {level_text(variable.levels[factor.indicated[i]])}"
                bases = [level_text(level) for level in np.delete(np.array(variable.levels, object), factor.indicated)]
                (changes if bases else places).append(said + "".join(f" rather than {base}" for base in bases))
            elif variable.levels:
                return _Meaning("", f"one of the contrasts of {variable.title}; means() gives each of its levels")
            elif self._is_part_of_curve(factor):
                columns = listing(sorted(self._columns[factor.name]))
                return _Meaning("", f"one part of how the fit varies with {columns}; margins() gives the whole slope")
            elif unit := log_unit(variable.expression):
                changes.append(f"{_logged(variable.name)} is 1% higher")
                step *= math.log(1.01) / unit
            else:
                changes.append(f"{variable.name} is 1 unit higher")
        if name in self.regimes.before:
            places.append(self.regimes.before[name])
        if not changes:
            return _Meaning("baseline", " and ".join([*places, "every other column is 0 or at its base level"]))
        where = "".join(f", given that {place}" for place in [*places, *self._partners(subterm)])
        if len(changes) == 1:
            return _Meaning("difference", changes[0] + where, step)
        if len(changes) == 2:
            return _Meaning("interaction", f"where {changes[1]}, for the comparison in which {changes[0]}{where}", step)
        return _Meaning("", "an interaction of several variables; margins(at=...) shows what it amounts to")

    def _is_part_of_curve(self, factor: Factor) -> bool:
        own = self._columns[factor.name]
        return factor.width > 1 or any(own & columns for name, columns in self._columns.items() if name != factor.name)

    def _partners(self, subterm: Subterm) -> list[str]:
        """Where the variables that interact with a subterm must be, for its coefficient to be the whole difference."""
        design, own = self.estimates.design, {factor.name for factor in subterm.factors}
        larger = [other.factors for other in design.info.subterms if own < {factor.name for factor in other.factors}]
        partners = {factor.name: factor for factors in larger for factor in factors if factor.name not in own}
        return [f"{design.regressors[name].title} is {_origin(factor)}" for name, factor in partners.items()]


def _origin(factor: Factor) -> str:
    if not factor.levels:
        return "0"
    return "at the origin of its contrasts" if factor.indicated is None else "at its base level"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _verdict(p_value: float, alpha: float) -> str:
    return "significant" if p_value < alpha else "not significant"


def _quality(estimates: Estimates, alpha: float) -> list[str]:
    statistics = estimates.statistics
    y = estimates.design.response.title
    lines = []
    if statistics.rsquared is not None and statistics.rsquared < 0:
        lines.append(f"The model's typical error is {in_prose(statistics.rmse or 0.0)}, and R-squared is below 0.")
    elif statistics.rsquared is not None:
        # R-squared is about 0 where the F test compares the model with no model at all.
        is_centred = estimates.design.info.has_intercept or estimates.absorbed or statistics.f_pvalue is None
        variation = f"variation in {y}" if is_centred else f"variation in {y} about 0"
        scale = " on the log scale" if estimates.spec.logs_response else ""
        lines.append(
            f"The model accounts for {statistics.rsquared:.2%} of the {variation}{scale} (R-squared), "
            f"and its typical error is {in_prose(statistics.rmse or 0.0)}."
        )
    elif statistics.prsquared is not None and estimates.spec.criterion == "loss":
        lines.append(f"The loss is {statistics.prsquared:.1%} less than with no regressors (pseudo R-squared).")
    elif statistics.prsquared is not None and math.isfinite(statistics.prsquared):
        lines.append(
            f"The log likelihood is {statistics.prsquared:.1%} nearer 0 than with no regressors (pseudo R-squared)."
        )
    elif statistics.deviance is not None and (null := statistics.null_deviance or 0) > 0:
        lines.append(f"The model accounts for {1 - statistics.deviance / null:.1%} of the deviance.")
    overall = statistics.f_pvalue
    if overall is None and estimates.errors.model_based:
        overall = statistics.llr_pvalue
    if overall is not None and not math.isnan(overall):
        tested = "the regressors whose coefficients are not fixed" if estimates.spec.constraints else "the regressors"
        lines.append(f"Together, {tested} are {_verdict(overall, alpha)} ({_p(overall)}).")
    if estimates.spec.link != "identity" and not estimates.spec.outcomes:
        lines.append(f"For differences in the units of {y}, use margins().")
    if not estimates.has_covariance:
        lines.append("The coefficients are shrunk by design, so they have no tests of significance.")
    return lines
