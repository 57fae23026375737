"""Segments with parameters in braces. Once the breaks are placed, they are one curve that branches there."""

from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.layout import Layout
from glmkit.design.sample import Sample
from glmkit.design.tables import Variable
from glmkit.estimators.nls_model import NonlinearModel, read_model
from glmkit.estimators.piecewise.plan import (
    NO_COLUMNS,
    PURPOSE,
    Nonlinear,
    Plan,
    refuse_several_responses,
    segment_name,
    with_default_by,
)
from glmkit.formula.expression import Call, Column, Constant, Node, Parameter, rewrite
from glmkit.formula.terms import Formula
from glmkit.formula.text import has_parameters
from glmkit.problem import Problem
from glmkit.solvers.nonlinear.curve import Curve


def read_curves(problem: Problem, texts: list[str], by: Any) -> tuple[Sample, Plan]:
    """The sample and the plan of formulas of which at least one is nonlinear."""
    models = [_model(problem, text) for text in (texts if len(set(texts)) > 1 else texts[:1])]
    refuse_several_responses([model.response for model in models])
    inputs, curves = dict[str, Variable](), []
    for index, model in enumerate(models):
        roles = {role: f"{role} of curve {index}" for role in model.inputs}
        inputs |= {roles[role]: variable for role, variable in model.inputs.items()}
        curves.append(Nonlinear(_renamed(model.curve, roles, {}), model.start, model.template))
    sample = problem.sample(Formula(models[0].response, ()), sides={**inputs, "by": by})
    sample.tables.only(PURPOSE)
    plan = Plan(tuple(Layout(each.curve.names, ()) for each in curves), NO_COLUMNS, nonlinear=tuple(curves))
    return sample if by is not None else with_default_by(sample, continuous=False), plan


def _model(problem: Problem, text: str) -> NonlinearModel:
    """A linear formula becomes a sum of its terms, each with a parameter that is named for it."""
    if has_parameters(text):
        return read_model(problem, text, None, None, "additive")
    formula = problem.parse(text)
    products = [" * ".join([f"{{b{at}}}", *(f"({code})" for code in term)]) for at, term in enumerate(formula.terms)]
    model = read_model(problem, f"{text.partition('~')[0]} ~ {' + '.join(products)}", None, None, "additive")
    names = {f"b{at}": ":".join(term) or "Intercept" for at, term in enumerate(formula.named_terms)}
    template = tuple(names[piece] if at % 2 else piece for at, piece in enumerate(model.template))
    return replace(model, curve=_renamed(model.curve, {}, names), template=template)


def whole_curve(plan: Plan, points: Array) -> Curve:
    """The curve that follows each segment's own, up to its point."""
    curves = [plan.nonlinear[segment % len(plan.nonlinear)].curve for segment in range(len(points) + 1)]
    if len(points):
        curves = [_renamed(c, {}, {name: segment_name(at, name) for name in c.names}) for at, c in enumerate(curves)]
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
