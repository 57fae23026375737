"""A request to fit a model: the formula, the data and the shared options, from which a model builds its sample."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, cast

from glmkit.core.options import Options
from glmkit.data.comparisons import check_comparisons
from glmkit.data.learning import learn
from glmkit.data.sources import Source
from glmkit.data.tables import Kind, TimeSpec, Variable
from glmkit.data.timeline import Frequency, infer_frequency
from glmkit.design.groups import Grouping
from glmkit.design.sample import Sample, Specification, build_sample
from glmkit.design.spec import columns_used
from glmkit.errors import DataError, FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula.binding import Binder
from glmkit.formula.expression import Column, Node
from glmkit.formula.groupings import groupings, several_columns
from glmkit.formula.hints import in_python, unbraced
from glmkit.formula.parts import FormulaParts, PartName, foreign_spelling, split
from glmkit.formula.scope import DEFAULTS, FUNCTIONS
from glmkit.formula.syntax import syntax_of
from glmkit.formula.terms import Formula, parse, sides_of
from glmkit.formula.text import backticked, has_dot, translate, unquote
from glmkit.formula.values import is_time
from glmkit.formula.widths import refuse_wide_bases

KINDS_OF_WEIGHT = (
    "weight_type='frequency' for counts of repeated rows, 'probability' for survey weights, "
    "'analytic' for means of groups, or 'importance' for R's prior weights"
)
_LONGEST_REWRITTEN = 2_000


@dataclass
class ModelCall:
    """What the user asked for, which is the first argument of every estimator.

    `model` is the estimator's registered name, and `routed` says that `regress` chose it. `notes` go under the table,
    before the model's own.
    """

    formula: Any
    source: Source
    scope: Mapping[str, object]
    options: Options
    model: str = ""
    routed: bool = False
    notes: list[str] = field(default_factory=list)
    labels: Mapping[str, str] = field(default_factory=dict)  # of the data's columns
    response: Variable | None = None  # read in the place of the formula's

    @property
    def parts(self) -> FormulaParts:
        """The parts of the formula. A list of formulas has none."""
        return split(self.formula) if isinstance(self.formula, str) else FormulaParts("")

    def without_errors(self) -> "ModelCall":
        """The call with the cheapest kind of errors and no notes, for a fit on the way to another. Clusters stay."""
        options = self.options
        vce = "robust" if options.weight_type == "probability" or options.clusters else None
        return replace(self, options=replace(options, vce=vce, lags=None, reps=None, seed=None), notes=[])

    def variable(self, code: str, kind: Kind = "any") -> Variable:
        """One variable of a formula, from its translated code."""
        if code.isidentifier() and self.source.has(name := unquote(code)):
            return _plain(name, kind)
        expression, declared = Binder(self.source, self.scope).variable(code)
        return Variable(unquote(code), expression, kind, declared)

    def expression(self, code: str, parameters: Collection[str]) -> Node:
        """The tree of translated code in which some names are unknowns."""
        return Binder(self.source, self.scope, parameters).bind(syntax_of(code))

    def column(self, option: str, given: object, kind: Kind = "number") -> Variable:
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

    def parse(self, text: object, taken: Collection[Variable] = (), takes: Collection[PartName] = ()) -> Formula:
        """The terms of the main formula. Any other part is refused, unless the model `takes` it.

        A `.` leaves out the columns of the response, of the other parts and of the `taken` variables.
        """
        code = self.response_code(text)
        parts = split(str(text))
        parts.refuse_others(takes, self.model or "This fit")
        if text is not self.formula:
            self.parts.refuse_others(takes, self.model or "This fit")
        used = columns_used([self.variable(code), *taken, *self._part_variables(code)]) if has_dot(parts.main) else []
        others = self._other_columns(used) if used else []
        try:
            return parse(parts.main, tuple(others), tuple(used))
        except FormulaError as error:
            raise self._advised(error, text) from None

    def _other_columns(self, used: list[str]) -> list[str]:
        """The columns that a `.` stands for."""
        others = self.source.names(besides=used)
        if empty := self.source.empty_columns(others):
            self._note(
                f"The . leaves out the empty {'columns' if empty[1:] else 'column'} {listing(map(repr, empty))}."
            )
        return [name for name in others if name not in empty]

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _part_variables(self, response: str) -> list[Variable]:
        """The variables of the parts beside the main formula."""
        parts = self.parts
        codes = [code for effect in parts.effects for code in (*effect.groups, *effect.slopes)]
        codes += [code for term in parts.random for code in term.groups]
        for side in filter(None, [parts.endogenous, parts.instruments, *(term.terms for term in parts.random)]):
            codes += parse(f"{backticked(response)} ~ {side}").variables
        return [self.variable(code) for code in codes]

    def response_code(self, text: object) -> str:
        """The code of a formula's response."""
        if not isinstance(text, str):
            raise FormulaError(f"{self.model} takes one formula as text, such as 'y ~ x', not {text!r}.")
        main = split(text).main
        try:
            return sides_of(main)[0]
        except FormulaError as error:
            raise self._advised(error, text) from None

    def _advised(self, error: FormulaError, text: object) -> FormulaError:
        """The error, with the formula rewritten if it is a curve without braces or is in another program's spelling."""
        if not isinstance(text, str) or len(text) > _LONGEST_REWRITTEN:
            return error
        if advice := foreign_spelling(text):
            return FormulaError(advice)
        main = split(text).main
        if (respelt := in_python(main)) != main:
            return FormulaError(f"The formula {main!r} is not in Python's spelling. Write {respelt!r}.")
        advice = unbraced(main, self.source.names(), self._is_value)
        return FormulaError(f"{error}{advice}") if advice else error

    def _is_value(self, name: str) -> bool:
        value = self.scope.get(name, DEFAULTS.get(name))
        return self.source.has(name) or name in FUNCTIONS or not (value is None or callable(value))

    def sample(
        self,
        formula: str | Formula | None = None,
        *,
        response: Kind = "number",
        auxiliary: Mapping[str, object] | None = None,
        estimates_dispersion: bool = True,
        likelihood: bool = False,
        wants_gram: bool = False,
        also_regressors: Collection[str] = (),
        takes: Collection[PartName] = (),
        designs: Mapping[str, str] | None = None,
        groups: Mapping[str, object] | None = None,
    ) -> Sample:
        """The estimation sample and its design.

        `auxiliary` gives the model's other columns by role, in any form that an option takes; None is ignored.
        Blocks carry them under those roles, and a prediction needs them in the new data. Where the dispersion is
        fixed, the kind of weight must be stated; under a `likelihood`, probability weights keep their scale.
        `wants_gram` asks for the cross products too, where that saves a pass. A `.` leaves out the auxiliary columns,
        unless their roles are `also_regressors`.

        The model `takes` some of the formula's other `parts`, and must itself make use of them. `designs` gives the
        right side of each named design. `groups` gives a column for each role, or a tuple of columns to combine.
        """
        options = self.options
        extras = {role: self.column(role, given) for role, given in (auxiliary or {}).items() if given is not None}
        weights = None if options.weights is None else self.column("weights", options.weights)
        clusters = self._clusters()
        time_spec = self._time_spec()
        grouped = {role: self._grouping(role, given) for role, given in (groups or {}).items()}
        taken = [variable for role, variable in extras.items() if role not in also_regressors]
        taken += [*clusters, *time_spec.variables, *filter(None, [weights])]
        taken += [variable for grouping in grouped.values() for variable in grouping.variables]
        if not isinstance(formula, Formula):
            formula = self.parse(self.formula if formula is None else formula, taken, takes)
        named = {name: self._design(name, text, formula, taken, takes) for name, text in (designs or {}).items()}
        whole = (
            Formula(formula.response, sum((each.terms for each in named.values()), formula.terms)) if named else formula
        )
        if (formula.response,) in whole.terms:
            raise FormulaError(f"{unquote(formula.response)} is on both sides of the formula. Did you mean its lag?")
        weight_type = self._weight_type(estimates_dispersion)
        specification = Specification(
            regressors=self._regressors(whole),
            response=self.response or self.variable(formula.response, response),
            terms=formula.named_terms,
            auxiliary=extras,
            time_spec=time_spec,
            clusters=clusters,
            weights=weights,
            weight_type=weight_type,
            rescale_weights=weight_type == "analytic" or (weight_type == "probability" and not likelihood),
            strict=options.missing == "raise",
            wants_gram=wants_gram,
            designs={name: each.named_terms for name, each in named.items()},
            groups=grouped,
        )
        variables = specification.variables.values()
        for note in check_comparisons(variables, options.subset, self.source, self.scope):
            self._note(note)
        names = columns_used(variables)
        return build_sample(specification, self.source.tables(names, time_spec, options.subset, self.scope))

    def _design(
        self, name: str, text: object, main: Formula, taken: list[Variable], takes: Collection[PartName]
    ) -> Formula:
        """A named design's terms, from a right side that may start with ~."""
        whole = f"{backticked(main.response)} ~ {str(text).strip().removeprefix('~')}"
        if not isinstance(text, str) or split(whole).main != whole:
            raise FormulaError(f"{name}= takes terms as text, such as 'x + z', not {text!r}.")
        return self.parse(whole, taken, takes)

    def _grouping(self, role: str, given: object) -> Grouping:
        columns = given if isinstance(given, tuple) else (given,)
        return Grouping(tuple(replace(self.group_column(role, each), kind="group") for each in columns))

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

    def _groupings(self, option: str, given: object) -> Sequence[object]:
        return groupings(option, given, self.source.has) if isinstance(given, str) else [given]

    def _clusters(self) -> list[Variable]:
        ways = [way for given in self.options.clusters for way in self._groupings("cluster", given)]
        clusters = [self.column("cluster", way, "group") for way in ways]
        if len(ways) > len(self.options.clusters):
            # The options check their count, and that the kind of errors allows two.
            replace(self.options, cluster=ways)
        return clusters

    def group_column(self, option: str, given: object) -> Variable:
        """The one grouping that an option gives. Several columns are refused, since their sum would merge groups."""
        ways = self._groupings(option, given)
        if isinstance(given, list | tuple) and 0 < len(given) < 5 and all(map(self.source.has, map(str, given))):
            ways = given
        columns = [self.column(option, way, "group") for way in ways]
        if len(columns) > 1:
            raise several_columns(option, cast(str, given), list(map(str, ways)))
        return columns[0]

    def _weight_type(self, estimates_dispersion: bool) -> str:
        if self.options.weights is not None and self.options.weight_type is None and not estimates_dispersion:
            raise GlmkitError(
                f"In this model the kind of weight changes the standard errors, so state it: {KINDS_OF_WEIGHT}."
            )
        return str(self.options.weight_type or "analytic")

    def _time_spec(self) -> TimeSpec:
        options = self.options
        panel = None if options.panel is None else self.group_column("panel", options.panel)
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
