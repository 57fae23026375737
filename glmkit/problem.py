"""A request to fit a model: the formula, the data and the shared options, from which a model draws its sample."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from glmkit.design.learning import learn
from glmkit.design.recipe import columns_used
from glmkit.design.sample import Sample, Specification, draw
from glmkit.design.sources import Source
from glmkit.design.tables import Clock, Kind, Variable
from glmkit.design.timeline import Frequency, infer_frequency
from glmkit.errors import DataError, FormulaError, GlmkitError, did_you_mean
from glmkit.formula.binding import Binder
from glmkit.formula.expression import Column, Node
from glmkit.formula.syntax import syntax_of
from glmkit.formula.terms import Formula, parse
from glmkit.formula.text import has_dot, translate, unquote
from glmkit.options import Options


@dataclass
class Problem:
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
        if set(given).isdisjoint("(*/+"):
            hint = did_you_mean(given, self.source.names())
            raise DataError(f"{option}={given!r} is not a column of the data.{hint}")
        return self.variable(translate(given), kind)

    def parse(self, text: Any, taken: Collection[Variable] = ()) -> Formula:
        """A formula's terms. Its `.` leaves out the columns of the response and of the `taken` variables."""
        code = self.response_code(text)
        if not has_dot(text):
            return parse(text)
        used = set(columns_used([self.variable(code), *taken]))
        return parse(text, tuple(name for name in self.source.names() if name not in used))

    def response_code(self, text: Any) -> str:
        """The code of a formula's response."""
        if not isinstance(text, str):
            raise FormulaError(f"{self.model} takes one formula as text, such as 'y ~ x', not {text!r}.")
        return (parse(text, ("_", "__")) if has_dot(text) else parse(text)).response

    def sample(
        self,
        formula: str | Formula | None = None,
        *,
        response: Kind = "number",
        sides: Mapping[str, Any] | None = None,
        estimates_dispersion: bool = True,
        likelihood: bool = False,
        wants_gram: bool = False,
    ) -> Sample:
        """The estimation sample and its design.

        `sides` gives the model's other columns by role, in any form that an option takes; None is passed over.
        Blocks carry them under those roles, and a prediction needs them in the new data. Where the dispersion is
        fixed, the kind of weight must be stated; under a `likelihood`, probability weights keep their scale.
        `wants_gram` asks for the cross products too, where that saves a pass.
        """
        options = self.options
        extras = {role: self.column(role, given) for role, given in (sides or {}).items() if given is not None}
        weights = None if options.weights is None else self.column("weights", options.weights)
        clusters = [self.column("cluster", given, "group") for given in options.cluster]
        clock = self._clock()
        if not isinstance(formula, Formula):
            # A model's `by` is a regressor as a rule, where an offset or a count of trials is not.
            taken = [*(v for role, v in extras.items() if role != "by"), *clusters, *clock.variables]
            formula = self.parse(self.formula if formula is None else formula, [*taken, *filter(None, [weights])])
        if (formula.response,) in formula.terms:
            raise FormulaError(f"{unquote(formula.response)} is on both sides of the formula. Did you mean its lag?")
        weight_type = self._weight_type(estimates_dispersion)
        regressors = {variable.name: variable for variable in map(self.variable, formula.variables)}
        specification = Specification(
            response=self.variable(formula.response, response),
            regressors=regressors,
            terms=formula.named_terms,
            sides=extras,
            clock=clock,
            clusters=clusters,
            weights=weights,
            weight_type=weight_type,
            rescale_weights=weight_type == "analytic" or (weight_type == "probability" and not likelihood),
            strict=options.missing == "raise",
            wants_gram=wants_gram,
        )
        names = columns_used(specification.variables.values())
        return draw(specification, self.source.tables(names, clock, options.subset, self.scope))

    def _weight_type(self, estimates_dispersion: bool) -> str:
        if self.options.weights is not None and self.options.weight_type is None and not estimates_dispersion:
            raise GlmkitError(
                "In this model the kind of weight changes the standard errors, so state it: "
                "weight_type='frequency' for counts of repeated rows, 'probability' for survey weights, "
                "'analytic' for means of groups, or 'importance' for R's prior weights."
            )
        return str(self.options.weight_type or "analytic")

    def _clock(self) -> Clock:
        options = self.options
        panel = None if options.panel is None else self.column("panel", options.panel, "group")
        if options.time is None:
            return Clock(None, panel)
        time = self.column("time", options.time)
        tables = self.source.tables(columns_used([time]), Clock(), None, self.scope)
        (time,) = learn([time], tables, None)
        table = tables.only("time=")
        stated = None if options.freq is None else Frequency.named(options.freq)
        return Clock(time, panel, stated or infer_frequency(time.evaluate(table), time.name))


@lru_cache(maxsize=1024)
def _plain(name: str, kind: Kind) -> Variable:
    """A column as it is. Most variables are one, and on small data making them is a good part of the fit."""
    return Variable(name, Column(name), kind)
