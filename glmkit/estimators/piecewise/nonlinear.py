"""Segments with parameters in braces. Once the breaks are placed, they are one curve that branches there."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.data.tables import Variable
from glmkit.design.info import DesignInfo
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, FormulaError, GlmkitError, listing
from glmkit.estimators.nls.specification import NonlinearModel, by_name, defined_rows, read_model
from glmkit.estimators.piecewise.plan import NO_COLUMNS, PURPOSE, Plan, refuse_several_responses, with_default_by
from glmkit.formula.expression import Call, Column, Constant, Node, Parameter, rewrite
from glmkit.formula.syntax import syntax_of
from glmkit.formula.terms import Formula
from glmkit.formula.text import backticked, has_parameters
from glmkit.solvers.breaks.curves import Nonlinear
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.solution import is_solution, minimise


def read_curves(call: ModelCall, texts: list[str], by: object, start: object, bounds: object) -> tuple[Sample, Plan]:
    """The sample and the plan of formulas of which at least one is nonlinear."""
    start, bounds = by_name("start", start, "{'b': 0.5}"), by_name("bounds", bounds, "{'b': (0, None)}")
    models = [_model(call, text, start, bounds) for text in (texts if len(set(texts)) > 1 else texts[:1])]
    refuse_several_responses([model.response for model in models])
    names = dict.fromkeys(name for model in models for name in model.curve.names)
    if unknown := [name for name in start | bounds if name not in names]:
        raise GlmkitError(f"No curve has the parameter {listing(unknown)}. They have {listing(names)}.")
    inputs = dict[str, Variable]()
    for index, model in enumerate(models):
        roles = {role: f"{role} of curve {index}" for role in model.inputs}
        inputs |= {roles[role]: variable for role, variable in model.inputs.items()}
        models[index] = replace(model, curve=_renamed(model.curve, roles, {}))
    sample = call.sample(Formula(models[0].response, ()), auxiliary={**inputs, "by": by})
    sample.tables.only(PURPOSE)
    for model in models:
        sample = defined_rows(call, sample, model)
    curves = tuple(Nonlinear(model.curve, model.start, model.bounds, model.template) for model in models)
    plan = Plan(tuple(DesignInfo(each.curve.names, ()) for each in curves), NO_COLUMNS, nonlinear=curves)
    return sample if by is not None else with_default_by(sample, continuous=False), plan


def _model(call: ModelCall, text: str, start: Mapping[str, object], bounds: Mapping[str, object]) -> NonlinearModel:
    """One curve, with the starts and bounds of the names that it holds."""
    words = set(re.findall(r"\w+", text.partition("~")[2]))
    start, bounds = ({name: given[name] for name in given if name in words} for given in (start, bounds))
    if start or has_parameters(text):
        return read_model(call, text, start, bounds, "additive")
    formula, info = call.parse(text), call.sample(text).design.info
    if wide := [subterm.term for subterm in info.subterms if subterm.categorical or subterm.width > 1]:
        raise FormulaError(
            f"Beside a nonlinear curve, each term must be one column of numbers, and {wide[0]} is not. Write it out "
            "with parameters, as in {a} + {b} * x + {c} * x^2 or {a} + {b} * (g == 'north')."
        )
    # A linear formula becomes the sum of its terms, each with a parameter that is named for it.
    products = [" * ".join([f"{{b{at}}}", *map(_operand, term)]) for at, term in enumerate(formula.terms)]
    model = read_model(call, f"{backticked(formula.response)} ~ {' + '.join(products)}", None, None, "additive")
    names = {f"b{at}": ":".join(term) or "Intercept" for at, term in enumerate(formula.named_terms)}
    if bounded := [name for name in bounds if name in names.values()]:
        raise GlmkitError(f"bounds= names {bounded[0]}, a term of a linear formula. Give it a parameter in braces.")
    template = tuple(names[text] if at % 2 else text for at, text in enumerate(model.template))
    return replace(model, curve=_renamed(model.curve, {}, names), template=template)


def _operand(code: str) -> str:
    text = backticked(code)
    return text if isinstance(syntax_of(code), ast.Name | ast.Call) else f"({text})"


def refined_optimum(sample: Sample, plan: Plan, points: Array, theta: Array) -> tuple[Curve, Iterate]:
    """The curve with breaks at these points, and the optimum that `theta` leads to."""
    curve = whole_curve(plan, points)
    criterion = SumOfSquares.of(sample.rows, curve, whole_bounds(plan, points))
    # The search has already made joined curves meet, and a free descent would part them.
    point = criterion.at(theta) if plan.joined and len(points) else minimise(criterion, theta)
    if plan.joined and not is_solution(replace(point, converged=True), curve):
        raise ConvergenceError(
            "Where the curves meet best, their parameters are not identified, or grow without limit. "
            "Use a curve with fewer parameters, or give bounds=."
        )
    if not curve.exact and sample.rows.reduce(partial(curve.looks_across_rows, point.theta)):
        raise FormulaError("A curve's value in one row depends on other rows, so it cannot be split. Fit it by nls.")
    return curve, point


def _segments(plan: Plan, points: Array) -> list[Nonlinear]:
    return list(islice(cycle(plan.nonlinear), len(points) + 1))


def whole_bounds(plan: Plan, points: Array) -> Bounds:
    """The bounds on the parameters of all the segments."""
    return Bounds(*np.hstack([own.bounds for own in _segments(plan, points)]))


def whole_curve(plan: Plan, points: Array) -> Curve:
    """The curve that follows each segment's own, up to its point."""
    curves = [own.curve for own in _segments(plan, points)]
    if len(points):
        for segment, curve in enumerate(curves):
            curves[segment] = _renamed(curve, {}, {name: plan.coefficient(segment, name) for name in curve.names})
    tree = curves[-1].tree
    for curve, point in zip(curves[-2::-1], points[::-1].tolist(), strict=True):
        tree = Call(np.where, (Call(np.less_equal, (Column("by"), Constant(point))), curve.tree, tree))
    return Curve(tree, tuple(name for curve in curves for name in curve.names))


def _renamed(curve: Curve, columns: dict[str, str], parameters: dict[str, str]) -> Curve:
    def rename(node: Node) -> Node:
        if isinstance(node, Column):
            return Column(columns.get(node.name, node.name))
        return Parameter(parameters.get(node.name, node.name)) if isinstance(node, Parameter) else node

    return Curve(rewrite(curve.tree, rename), tuple(parameters.get(name, name) for name in curve.names))
