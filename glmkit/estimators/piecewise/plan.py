"""What a piecewise call asks for: the curves, the variable that they break in, and the sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.data.tables import Table, Variable
from glmkit.design.info import DesignInfo, Subterm
from glmkit.design.sample import Sample
from glmkit.design.spec import columns_used
from glmkit.errors import DataError, FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula.expression import Column, Lag, Node, columns_of, contains
from glmkit.formula.terms import Formula, parse
from glmkit.formula.text import backticked, has_dot, quote, unquote
from glmkit.formula.values import is_time
from glmkit.solvers.breaks.curves import Nonlinear

PURPOSE = "piecewise regression"
NO_COLUMNS = DesignInfo((), ())


@dataclass(frozen=True, eq=False)
class Plan:
    """`curves` holds one design info for all segments, or one for each. A broken line has only `common` columns."""

    curves: tuple[DesignInfo, ...]
    common: DesignInfo
    bending: str | None = None  # the column whose slope changes, in a broken line
    nonlinear: tuple[Nonlinear, ...] = ()  # one for each of `curves`, which then only name the parameters
    transform: Node | None = None  # that gives `bending` from the break variable, unless they are the same
    # These follow the number in the names that the model makes, where a name of the user's would be the same.
    indicator_suffix: str = ""
    coefficient_suffix: str = ""
    joined: bool = False  # whether the curves meet at each break

    @property
    def coefficients(self) -> int:
        """The most that a segment has of its own."""
        return 2 if self.bending else max(curve.width for curve in self.curves)

    @property
    def continuous(self) -> bool:
        return bool(self.bending) or self.joined

    @property
    def separable(self) -> bool:
        """Whether the segments are linear and share nothing, so that dynamic programming can place the breaks."""
        return not self.common.width and not self.nonlinear and not self.joined

    @property
    def most_breaks(self) -> int:
        """The limit on a search."""
        return limits.BREAKS if self.separable else limits.JOINT_BREAKS

    @property
    def nested(self) -> bool:
        """Whether the first curve, holding throughout, is a linear restriction of the model."""
        is_within = all(set(self.curves[0].names) <= set(curve.names) for curve in self.curves)
        return is_within and not self.nonlinear and not self.joined

    def curve(self, segment: int) -> DesignInfo:
        return self.curves[segment % len(self.curves)]

    def transformed(self, points: Array) -> Array:
        """The values of the bending column at these values of the break variable."""
        if self.transform is None or not len(points):
            return points
        (column,) = columns_of(self.transform)
        table = Table(pd.RangeIndex(len(points)), {column: pd.Series(points)})
        return np.asarray(Variable(str(self.bending), self.transform, "number").read(table).data, float)

    def indicator(self, segment: int) -> str:
        """The name of the variable that marks a segment's rows. Users count segments from 1."""
        return f"segment{segment + 1}{self.indicator_suffix}"

    def coefficient(self, segment: int, column: str) -> str:
        """The name of one of a segment's own coefficients, or terms."""
        return f"segment{segment + 1}{self.coefficient_suffix}:{column}"

    def change(self, knot: int) -> str:
        """The name of the change of slope at a knot, and of its variable."""
        return f"{self.bending}:change{knot + 1}{self.coefficient_suffix}"

    def indicators(self, breaks: int) -> list[str]:
        """The variables that mark the segments between so many jumps."""
        is_marked = breaks and not self.bending and not self.nonlinear
        return [self.indicator(segment) for segment in range(breaks + 1)] if is_marked else []

    def changes(self, breaks: int) -> list[str]:
        """The changes of slope at so many knots."""
        return [self.change(knot) for knot in range(breaks)] if self.bending else []


def joined(subterms: Iterable[tuple[Subterm, Sequence[str]]]) -> DesignInfo:
    """The design info of some subterms in this order, each with the names of its columns."""
    names, placed = list[str](), []
    for subterm, own in subterms:
        placed.append(replace(subterm, start=len(names)))
        names += own
    return DesignInfo(tuple(names), tuple(placed))


def named_subterms(info: DesignInfo) -> list[tuple[Subterm, Sequence[str]]]:
    return [(subterm, info.names[subterm.start : subterm.start + subterm.width]) for subterm in info.subterms]


@dataclass
class CallWithBreaks(ModelCall):
    """A call whose sample has the rows that all its `texts` can use, and the auxiliary column "by" if it is given."""

    texts: Sequence[str] = ()
    by: object = None

    def sample(self, formula: str | Formula | None = None, **options: Any) -> Sample:
        formula = self.texts[0]
        if len(set(self.texts)) > 1:
            formulas = _parse_several(self.texts)
            formula = Formula(formulas[0].response, tuple(dict.fromkeys(t for each in formulas for t in each.terms)))
        auxiliary = {**options.pop("auxiliary", {}), "by": self.by}
        sample = super().sample(formula, auxiliary=auxiliary, also_regressors=["by"], **options)
        sample.tables.only(PURPOSE)
        return sample

    def infos(self, sample: Sample) -> list[DesignInfo]:
        """The design info of each formula, or one for all."""
        if len(set(self.texts)) == 1:
            return [sample.design.info]
        return [sample.with_terms(formula.named_terms).design.info for formula in _parse_several(self.texts)]


def _parse_several(texts: Sequence[str]) -> list[Formula]:
    if any(map(has_dot, texts)):
        raise FormulaError("A list of formulas cannot use the dot. Write out the terms of each.")
    formulas = [parse(text) for text in texts]
    refuse_several_responses([formula.response for formula in formulas])
    return formulas


def refuse_several_responses(responses: list[str]) -> None:
    if len(distinct := dict.fromkeys(responses)) > 1:
        raise FormulaError(f"The segments must share one response, not {listing(map(unquote, distinct))}.")


def with_default_by(sample: Sample, continuous: bool) -> Sample:
    """The sample broken in its only numeric regressor: `x` for `x + I(x**2)`, and the time if there is none."""
    design = sample.design
    numeric = [variable for variable in design.explanatory.values() if variable.levels is None]
    columns, lagged = columns_used(numeric), any(contains(variable.expression, Lag) for variable in numeric)
    single = len(numeric) == 1 and sample.summary.widths.get(numeric[0].name, 1) == 1
    if single and (continuous or lagged or len(columns) != 1):
        by = replace(numeric[0], kind="number")
    elif len(columns) == 1 and not lagged:
        by = Variable(columns[0], Column(columns[0]), "number")
    elif not numeric and design.time_spec.time:
        by = design.time_spec.time
    else:
        example = f", as in by={columns[0]!r}" if columns else ""
        raise GlmkitError(f"Name the variable in which the breaks lie with by={example}. It need not be a regressor.")
    values = by.read(sample.tables.only(PURPOSE)).data
    parts = sample.rows.parts.map(lambda part: replace(part, auxiliary={**part.auxiliary, "by": values}))
    rows = replace(sample.rows, parts=parts)
    return replace(sample, rows=rows, design=replace(design, auxiliary={**design.auxiliary, "by": by}))


def make_plan(sample: Sample, infos: list[DesignInfo], common: object, continuous: bool, several: bool) -> Plan:
    """Sort the columns into those that differ by segment and those that do not."""
    shared = _common_terms(common, infos)
    if not continuous:
        return _separate_curves(infos, shared)
    if several:
        return replace(_separate_curves(infos, [*shared, *_covariates(sample, infos, shared)]), joined=True)
    bending, transform = _bending_column(sample, infos[0])
    if bending in shared:
        raise GlmkitError(f"The slope in {bending} is what changes, so take it out of common=.")
    return Plan((NO_COLUMNS,), infos[0], bending, transform=transform)


def with_unused_names(plan: Plan, sample: Sample, breaks: int) -> Plan:
    """The plan with underscores in the names that it makes, until none is also a name of the user's."""
    variables = {*sample.design.regressors, *columns_used(sample.design.regressors.values())}
    taken = {*variables, *plan.common.names, *plan.common.terms}
    # Each name of the user's rules out one suffix at most.
    for _ in taken:
        columns = ((at, name) for at in range(breaks + 1) for name in (*plan.curve(at).names, *plan.curve(at).terms))
        if not variables.isdisjoint(plan.indicators(breaks)):
            plan = replace(plan, indicator_suffix=plan.indicator_suffix + "_")
        elif not taken.isdisjoint([*plan.changes(breaks), *starmap(plan.coefficient, columns)]):
            plan = replace(plan, coefficient_suffix=plan.coefficient_suffix + "_")
        else:
            break
    return plan


def _covariates(sample: Sample, infos: list[DesignInfo], known: list[str]) -> list[str]:
    """The other terms that every formula has, and that do not read the break variable."""
    by, regressors = set(columns_of(sample.design.auxiliary["by"].expression)), sample.design.regressors
    return [
        term
        for term, factors in {subterm.term: subterm.factors for subterm in infos[0].subterms}.items()
        if factors and term not in known and all(term in info.terms for info in infos)
        if by.isdisjoint(columns_used(regressors[factor.name] for factor in factors))
    ]


def _separate_curves(infos: list[DesignInfo], shared: list[str]) -> Plan:
    if not shared:
        return Plan(tuple(infos), NO_COLUMNS)
    curves = tuple(joined(p for p in named_subterms(info) if p[0].term not in shared) for info in infos)
    if not any(curve.width for curve in curves):
        raise GlmkitError("common= names every term, so nothing is left to break. Take one out of it.")
    owners = {term: next(info for info in infos if term in info.terms) for term in shared}
    return Plan(curves, joined(p for term in shared for p in named_subterms(owners[term]) if p[0].term == term))


def _common_terms(common: object, infos: list[DesignInfo]) -> list[str]:
    """The terms that `common=` names, as the design infos spell them."""
    if common is None:
        return []
    given = [common] if isinstance(common, str) else common
    if not isinstance(given, list | tuple) or not all(isinstance(text, str) for text in given):
        raise GlmkitError(f"common= takes terms of the formula, as in common=['z', 'C(g)'], not {common!r}.")
    known = {frozenset(f.name for f in subterm.factors): subterm.term for info in infos for subterm in info.subterms}
    terms_named: dict[str, None] = {}
    for text in given:
        for term in [(text,)] if frozenset([text]) in known else parse(f"_ ~ 0 + {text}").named_terms:
            if (key := frozenset(term) - {"Intercept"}) not in known:
                hint = did_you_mean(":".join(term), known.values())
                terms = listing(known.values())
                raise FormulaError(f"common= names {':'.join(term)}, but the formula's terms are {terms}.{hint}")
            terms_named[known[key]] = None
    return list(terms_named)


def _bending_column(sample: Sample, info: DesignInfo) -> tuple[str, Node | None]:
    """The column that is the break variable; or else the only one that rises or falls with it, and its expression."""
    part, by = sample.rows.parts.only(PURPOSE), sample.design.auxiliary["by"]
    for name in info.names:
        is_same = name in part.values and np.array_equal(part.values[name], part.auxiliary["by"], equal_nan=True)
        if name == by.name or is_same:
            return name, None
    variables = [sample.design.regressors[name] for name in info.names if name in sample.design.regressors]
    transforms = [variable for variable in variables if _is_monotone_transform(sample, variable)]
    if len(transforms) == 1:
        return transforms[0].name, transforms[0].expression
    term = backticked(quote(by.name)) if isinstance(by.expression, Column) else f"I({by.name})"
    if transforms:
        choices = " or ".join(f"by={variable.name.replace(by.name, term)!r}" for variable in transforms)
        raise DataError(f"continuous=True changes the slope in one term, and several follow {by.name}. Use {choices}.")
    raise DataError(
        f"continuous=True changes the slope in {by.name}, so add {term} to the formula as a term of its own."
    )


def _is_monotone_transform(sample: Sample, variable: Variable) -> bool:
    by, table = sample.design.auxiliary["by"], sample.tables.only(PURPOSE)
    if not isinstance(by.expression, Column) or columns_of(variable.expression) != [by.expression.name]:
        return False
    if variable.levels is not None or contains(variable.expression, Lag) or is_time(by.evaluate(table).data):
        return False
    part = sample.rows.parts.only(PURPOSE)
    rows = part.positions[part.auxiliary["by"][part.positions].argsort()]
    steps, changes = np.sign(np.diff(np.array([part.auxiliary["by"][rows], part.values[variable.name][rows]], float)))
    return np.array_equal(changes, steps) or np.array_equal(changes, -steps)
