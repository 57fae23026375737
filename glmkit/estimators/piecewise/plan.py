"""What a piecewise call asks for: the curves, the variable that they break in, and the sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np

from glmkit.design.layout import Layout, Piece
from glmkit.design.recipe import columns_used
from glmkit.design.sample import Sample
from glmkit.design.tables import Variable
from glmkit.errors import DataError, FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula.expression import Column, Lag, Node, columns_of, contains
from glmkit.formula.terms import Formula, parse
from glmkit.formula.text import backticked, has_dot, quote, unquote
from glmkit.formula.values import is_time
from glmkit.problem import Problem
from glmkit.solvers.breaks.curves import Nonlinear

PURPOSE = "piecewise regression"
NO_COLUMNS = Layout((), ())


@dataclass(frozen=True, eq=False)
class Plan:
    """`curves` holds one layout for all segments, or one for each. A broken line has only `common` columns."""

    curves: tuple[Layout, ...]
    common: Layout
    bending: str | None = None  # the column whose slope changes, in a broken line
    nonlinear: tuple[Nonlinear, ...] = ()  # in step with `curves`, which then only name the parameters
    transform: Node | None = None  # that gives `bending` from the break variable, unless they are the same
    # These follow the number in the names that the model makes, where a name of the user's would be the same.
    indicator_suffix: str = ""
    coefficient_suffix: str = ""

    @property
    def coefficients(self) -> int:
        """The most that a segment has of its own."""
        return 2 if self.bending else max(curve.width for curve in self.curves)

    @property
    def separable(self) -> bool:
        """Whether the segments are linear and share nothing, so that dynamic programming can place the breaks."""
        return not self.common.width and not self.nonlinear

    @property
    def nested(self) -> bool:
        """Whether the first curve, holding throughout, is a linear restriction of the model."""
        return not self.nonlinear and all(set(self.curves[0].names) <= set(curve.names) for curve in self.curves)

    def curve(self, segment: int) -> Layout:
        return self.curves[segment % len(self.curves)]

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


def joined(pieces: Iterable[tuple[Piece, Sequence[str]]]) -> Layout:
    """The layout of some pieces in this order, each with the names of its columns."""
    names, placed = list[str](), []
    for piece, own in pieces:
        placed.append(replace(piece, start=len(names)))
        names += own
    return Layout(tuple(names), tuple(placed))


def named_pieces(layout: Layout) -> list[tuple[Piece, Sequence[str]]]:
    return [(piece, layout.names[piece.start : piece.start + piece.width]) for piece in layout.pieces]


def draw_sample(problem: Problem, texts: list[str], by: Any, continuous: bool) -> tuple[Sample, tuple[Layout, ...]]:
    """The rows that every formula can use, with the side "by"; and one layout, or one for each formula."""
    if len(set(texts)) == 1:
        sample = problem.sample(texts[0], sides={"by": by})
        layouts: tuple[Layout, ...] = (sample.recipe.layout,)
    else:
        formulas = _parse_several(texts, continuous)
        terms = dict.fromkeys(term for formula in formulas for term in formula.terms)
        sample = problem.sample(Formula(formulas[0].response, tuple(terms)), sides={"by": by})
        layouts = tuple(sample.with_terms(formula.named_terms).recipe.layout for formula in formulas)
    sample.tables.only(PURPOSE)
    return sample if by is not None else with_default_by(sample, continuous), layouts


def _parse_several(texts: Sequence[str], continuous: bool) -> list[Formula]:
    if continuous:
        raise GlmkitError("continuous=True bends one line, so it takes one formula. Leave it out for separate curves.")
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
    recipe = sample.recipe
    numeric = [variable for variable in recipe.predictors.values() if variable.levels is None]
    columns, lagged = columns_used(numeric), any(contains(variable.expression, Lag) for variable in numeric)
    single = len(numeric) == 1 and sample.census.widths.get(numeric[0].name, 1) == 1
    if single and (continuous or lagged or len(columns) != 1):
        by = replace(numeric[0], kind="number")
    elif len(columns) == 1 and not lagged:
        by = Variable(columns[0], Column(columns[0]), "number")
    elif not numeric and recipe.clock.time:
        by = recipe.clock.time
    else:
        example = f", as in by={columns[0]!r}" if columns else ""
        raise GlmkitError(f"Name the variable in which the breaks lie with by={example}. It need not be a regressor.")
    values = by.read(sample.tables.only(PURPOSE)).data
    rows = replace(sample.rows, parts=sample.rows.parts.map(lambda p: replace(p, sides={**p.sides, "by": values})))
    return replace(sample, rows=rows, recipe=replace(recipe, sides={**recipe.sides, "by": by}))


def make_plan(sample: Sample, layouts: tuple[Layout, ...], common: Any, continuous: bool) -> Plan:
    """Sort the columns into those that differ by segment and those that do not."""
    shared = _common_terms(common, layouts)
    if not continuous:
        return _separate_curves(layouts, shared)
    bending, transform = _bending_column(sample, layouts[0])
    if bending in shared:
        raise GlmkitError(f"The slope in {bending} is what changes, so take it out of common=.")
    return Plan((NO_COLUMNS,), layouts[0], bending, transform=transform)


def with_unused_names(plan: Plan, sample: Sample, breaks: int) -> Plan:
    """The plan with underscores in the names that it makes, until none is also a name of the user's."""
    variables = {*sample.recipe.regressors, *columns_used(sample.recipe.regressors.values())}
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


def _separate_curves(layouts: tuple[Layout, ...], shared: list[str]) -> Plan:
    if not shared:
        return Plan(layouts, NO_COLUMNS)
    curves = tuple(joined(p for p in named_pieces(layout) if p[0].term not in shared) for layout in layouts)
    if not any(curve.width for curve in curves):
        raise GlmkitError("common= names every term, so nothing is left to break. Take one out of it.")
    owners = {term: next(layout for layout in layouts if term in layout.terms) for term in shared}
    return Plan(curves, joined(p for term in shared for p in named_pieces(owners[term]) if p[0].term == term))


def _common_terms(common: Any, layouts: tuple[Layout, ...]) -> list[str]:
    """The terms that `common=` names, as the layouts spell them."""
    if common is None:
        return []
    given = [common] if isinstance(common, str) else common
    if not isinstance(given, list | tuple) or not all(isinstance(text, str) for text in given):
        raise GlmkitError(f"common= takes terms of the formula, as in common=['z', 'C(g)'], not {common!r}.")
    known = {frozenset(f.name for f in piece.factors): piece.term for layout in layouts for piece in layout.pieces}
    found: dict[str, None] = {}
    for text in given:
        for term in [(text,)] if frozenset([text]) in known else parse(f"_ ~ 0 + {text}").named_terms:
            if (key := frozenset(term) - {"Intercept"}) not in known:
                hint = did_you_mean(":".join(term), known.values())
                terms = listing(known.values())
                raise FormulaError(f"common= names {':'.join(term)}, but the formula's terms are {terms}.{hint}")
            found[known[key]] = None
    return list(found)


def _bending_column(sample: Sample, layout: Layout) -> tuple[str, Node | None]:
    """The column that is the break variable; or else the only one that rises or falls with it, and its expression."""
    part, by = sample.rows.parts.only(PURPOSE), sample.recipe.sides["by"]
    for name in layout.names:
        is_same = name in part.values and np.array_equal(part.values[name], part.sides["by"], equal_nan=True)
        if name == by.name or is_same:
            return name, None
    variables = [sample.recipe.regressors[name] for name in layout.names if name in sample.recipe.regressors]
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
    by, table = sample.recipe.sides["by"], sample.tables.only(PURPOSE)
    if not isinstance(by.expression, Column) or columns_of(variable.expression) != [by.expression.name]:
        return False
    if variable.levels is not None or contains(variable.expression, Lag) or is_time(by.evaluate(table).data):
        return False
    part = sample.rows.parts.only(PURPOSE)
    rows = part.positions[part.sides["by"][part.positions].argsort()]
    steps, changes = (np.sign(np.diff(v[rows].astype(float))) for v in (part.sides["by"], part.values[variable.name]))
    return np.array_equal(changes, steps) or np.array_equal(changes, -steps)
