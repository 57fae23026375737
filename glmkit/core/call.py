"""A request to fit a model: the formula, the data and the shared options, from which a model draws its sample."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from glmkit.core.options import Options
from glmkit.data.comparisons import check_comparisons
from glmkit.data.learning import learn
from glmkit.data.sources import Source
from glmkit.data.tables import Kind, TimeSpec, Variable
from glmkit.data.timeline import Frequency, infer_frequency
from glmkit.design.sample import Sample, Specification, build_sample
from glmkit.design.spec import columns_used
from glmkit.errors import DataError, FormulaError, GlmkitError, did_you_mean
from glmkit.formula.binding import Binder
from glmkit.formula.expression import Column, Node
from glmkit.formula.groupings import groupings, several_columns
from glmkit.formula.hints import in_python, unbraced
from glmkit.formula.scope import DEFAULTS, FUNCTIONS
from glmkit.formula.syntax import syntax_of
from glmkit.formula.terms import Formula, parse, sides_of
from glmkit.formula.text import has_dot, translate, unquote
from glmkit.formula.values import is_time
from glmkit.formula.widths import refuse_wide_bases

KINDS_OF_WEIGHT = (
    "weight_type='frequency' for counts of repeated rows, 'probability' for survey weights, "
    "'analytic' for means of groups, or 'importance' for R's prior weights"
)
_LONGEST_REWRITTEN = 2_000


@dataclass
class ModelCall:
    """`model` is the name that it was registered under. `notes` go under the table, before the model's own."""

    formula: Any
    source: Source
    scope: Mapping[str, Any]
    options: Options
    model: str = ""
    routed: bool = False
    notes: list[str] = field(default_factory=list)

    def variable(self, code: str, kind: Kind = "any") -> Variable:
        """One variable of a formula, from its translated code."""
        if code.isidentifier() and self.source.has(name := unquote(code)):
            return _plain(name, kind)
        expression, declared = Binder(self.source, self.scope).variable(code)
        return Variable(unquote(code), expression, kind, declared)

    def expression(self, code: str, parameters: Collection[str]) -> Node:
        """The tree of translated code in which some names are unknowns."""
        return Binder(self.source, self.scope, parameters).bind(syntax_of(code))

    def column(self, option: str, given: Any, kind: Kind = "number") -> Variable:
        """The variable that an option gives: by name, as an expression, or as a vector."""
        if isinstance(given, Variable):
            return given
        if isinstance(given, str | int) and self.source.has(str(given)):
            return _plain(str(given), kind)
        if not isinstance(given, str):
            return _plain(self.source.adopt(option, given), kind)
        # R's survey and sandwich packages name a column as ~w.
        text = given.strip().removeprefix("~").strip()
        if self.source.has(text):
            return _plain(text, kind)
        hint = did_you_mean(text, self.source.names())
        if stata := re.fullmatch(r"\[?([afpi]w)\w*\s*=\s*(.+?)\]?", text):
            hint = f" Write weights={stata[2]!r}, weight_type={stata[1]!r}."
        if stata or set(text).isdisjoint("(*/+" if hint else "(*/+-^`<>=%."):
            raise DataError(f"{option}={given!r} is not a column of the data.{hint}")
        return self.variable(translate(text), kind)

    def parse(self, text: Any, taken: Collection[Variable] = ()) -> Formula:
        """A formula's terms. Its `.` leaves out the columns of the response and of the `taken` variables."""
        code = self.response_code(text)
        used = columns_used([self.variable(code), *taken]) if has_dot(text) else []
        others = self.source.names(besides=used) if used else []
        try:
            return parse(text, tuple(others), tuple(used))
        except FormulaError as error:
            raise self._advised(error, text) from None

    def response_code(self, text: Any) -> str:
        """The code of a formula's response."""
        if not isinstance(text, str):
            raise FormulaError(f"{self.model} takes one formula as text, such as 'y ~ x', not {text!r}.")
        try:
            return sides_of(text)[0]
        except FormulaError as error:
            raise self._advised(error, text) from None

    def _advised(self, error: FormulaError, text: Any) -> FormulaError:
        """The error, with the whole formula rewritten if it is a curve without braces or has another's operators."""
        if not isinstance(text, str) or len(text) > _LONGEST_REWRITTEN:
            return error
        if (respelt := in_python(text)) != text:
            return FormulaError(f"The formula {text!r} is not in Python's spelling. Write {respelt!r}.")
        advice = unbraced(text, self.source.names(), self._is_value)
        return FormulaError(f"{error}{advice}") if advice else error

    def _is_value(self, name: str) -> bool:
        value = self.scope.get(name, DEFAULTS.get(name))
        return self.source.has(name) or name in FUNCTIONS or not (value is None or callable(value))

    def sample(
        self,
        formula: str | Formula | None = None,
        *,
        response: Kind = "number",
        auxiliary: Mapping[str, Any] | None = None,
        estimates_dispersion: bool = True,
        likelihood: bool = False,
        wants_gram: bool = False,
        also_regressors: Collection[str] = (),
    ) -> Sample:
        """The estimation sample and its design.

        `auxiliary` gives the model's other columns by role, in any form that an option takes; None is passed over.
        Blocks carry them under those roles, and a prediction needs them in the new data. Where the dispersion is
        fixed, the kind of weight must be stated; under a `likelihood`, probability weights keep their scale.
        `wants_gram` asks for the cross products too, where that saves a pass. A `.` leaves out the auxiliary columns,
        unless their roles are `also_regressors`.
        """
        options = self.options
        extras = {role: self.column(role, given) for role, given in (auxiliary or {}).items() if given is not None}
        weights = None if options.weights is None else self.column("weights", options.weights)
        clusters = self._clusters()
        time_spec = self._time_spec()
        if not isinstance(formula, Formula):
            taken = [*(v for role, v in extras.items() if role not in also_regressors), *clusters, *time_spec.variables]
            formula = self.parse(self.formula if formula is None else formula, [*taken, *filter(None, [weights])])
        if (formula.response,) in formula.terms:
            raise FormulaError(f"{unquote(formula.response)} is on both sides of the formula. Did you mean its lag?")
        weight_type = self._weight_type(estimates_dispersion)
        regressors = self._regressors(formula)
        specification = Specification(
            response=self.variable(formula.response, response),
            regressors=regressors,
            terms=formula.named_terms,
            auxiliary=extras,
            time_spec=time_spec,
            clusters=clusters,
            weights=weights,
            weight_type=weight_type,
            rescale_weights=weight_type == "analytic" or (weight_type == "probability" and not likelihood),
            strict=options.missing == "raise",
            wants_gram=wants_gram,
        )
        variables = specification.variables.values()
        for note in check_comparisons(variables, options.subset, self.source, self.scope):
            if note not in self.notes:
                self.notes.append(note)
        names = columns_used(variables)
        return build_sample(specification, self.source.tables(names, time_spec, options.subset, self.scope))

    def _regressors(self, formula: Formula) -> dict[str, Variable]:
        regressors: dict[str, Variable] = {}
        for code in formula.variables:
            try:
                variable = self.variable(code)
            except FormulaError as error:
                raise self._advised(error, self.formula) from error.__cause__
            if variable.name in regressors:
                name = variable.name
                raise FormulaError(f"Two variables would both be called {name}. For the column, write Q({name!r}).")
            regressors[variable.name] = variable
        refuse_wide_bases(formula.named_terms, {name: variable.expression for name, variable in regressors.items()})
        return regressors

    def _groupings(self, option: str, given: Any) -> list[Any]:
        return groupings(option, given, self.source.has) if isinstance(given, str) else [given]

    def _clusters(self) -> list[Variable]:
        ways = [way for given in self.options.clusters for way in self._groupings("cluster", given)]
        clusters = [self.column("cluster", way, "group") for way in ways]
        if len(ways) > len(self.options.clusters):
            # The options check their count, and that the kind of errors allows two.
            replace(self.options, cluster=ways)
        return clusters

    def _panel(self) -> Variable | None:
        if (given := self.options.panel) is None:
            return None
        listed = isinstance(given, list | tuple) and 0 < len(given) < 5 and all(map(self.source.has, map(str, given)))
        ways = list(given) if listed else self._groupings("panel", given)
        panels = [self.column("panel", way, "group") for way in ways]
        if len(panels) > 1:
            raise several_columns("panel", given, ways)
        return panels[0]

    def _weight_type(self, estimates_dispersion: bool) -> str:
        if self.options.weights is not None and self.options.weight_type is None and not estimates_dispersion:
            raise GlmkitError(
                f"In this model the kind of weight changes the standard errors, so state it: {KINDS_OF_WEIGHT}."
            )
        return str(self.options.weight_type or "analytic")

    def _time_spec(self) -> TimeSpec:
        options = self.options
        panel = self._panel()
        if options.time is None:
            return TimeSpec(None, panel)
        time = self.column("time", options.time)
        tables = self.source.tables(columns_used(filter(None, [time, panel])), TimeSpec(), None, self.scope)
        (time,) = learn([time], tables, None)
        table = tables.only("time=")
        if options.freq is not None:
            return TimeSpec(time, panel, Frequency.named(options.freq))
        times = time.evaluate(table)
        units = panel.read(table) if panel and is_time(times.data) else None
        return TimeSpec(time, panel, infer_frequency(times, time.name, units))


@lru_cache(maxsize=1024)
def _plain(name: str, kind: Kind) -> Variable:
    """A column as it is. Most variables are one, and on small data making them is a good part of the fit."""
    return Variable(name, Column(name), kind)
