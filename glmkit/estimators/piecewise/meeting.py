"""Different curves that meet: their values at any point of the break variable, and the constraints that this makes."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.data.tables import Table, Variable
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.builder import BlockBuilder
from glmkit.design.info import DesignInfo
from glmkit.design.spec import DesignSpec
from glmkit.errors import FormulaError, GlmkitError
from glmkit.estimators.piecewise.plan import Plan
from glmkit.formula.expression import Column, Lag, columns_of, contains
from glmkit.solvers.breaks.joins import Piece
from glmkit.solvers.nonlinear.curve import Bounds, Curve


def refuse_curves_that_cannot_meet(design: DesignSpec, plan: Plan) -> None:
    """Raise unless all that differs between the segments is a function of the break variable alone."""
    by = design.auxiliary["by"]
    if not isinstance(by.expression, Column):
        raise GlmkitError(f"Curves meet at a value of a column, and {by.name} is not one. Name the column in by=.")
    are_flat = [not plan.curve(segment).variables for segment in range(max(len(plan.curves), 2))]
    if not plan.nonlinear and any(map(all, pairwise(are_flat))):
        raise FormulaError(f"Two constants that meet have no break between them. Add a term in {by.name} to one.")
    variables = [design.regressors[name] for curve in plan.curves for name in sorted(curve.variables)]
    variables += [design.auxiliary[role] for own in plan.nonlinear for role in own.curve.inputs]
    for variable in variables:
        is_curve = variable.levels is None and not contains(variable.expression, Lag)
        if not is_curve or columns_of(variable.expression) != [by.expression.name]:
            remedy = "Leave it out" if plan.nonlinear else "Name its term in common="
            raise FormulaError(
                f"Curves can meet only if they differ in numeric functions of {by.name} alone, and {variable.name} is "
                f"not one. {remedy}, or leave out continuous=."
            )


def _values_at(
    design: DesignSpec, variables: Mapping[str, Variable], names: Iterable[str], points: Array
) -> dict[str, Array]:
    (column,) = columns_of(design.auxiliary["by"].expression)
    table = Table(pd.RangeIndex(len(points)), {column: pd.Series(points)})
    return {name: np.asarray(variables[name].read(table).data, float) for name in names}


def columns_at(design: DesignSpec, info: DesignInfo, points: Array) -> Array:
    """A linear curve's columns at some values of the break variable."""
    values = _values_at(design, design.regressors, info.variables, points)
    return BlockBuilder.of(info, Basis.unshifted(info.width), 0).fill(values, slice(None), len(points), {}).matrix()


def curve_at(design: DesignSpec, curve: Curve, theta: Array, points: Array) -> tuple[Array, Array]:
    """A nonlinear curve's values at some values of the break variable, and their derivatives."""
    return _tangent(curve, _values_at(design, design.auxiliary, curve.inputs, points), len(points), theta)


def _tangent(curve: Curve, inputs: Mapping[str, Array], size: int, theta: Array) -> tuple[Array, Array]:
    values, jacobian = curve.linearise(Block(np.empty((0, size)), auxiliary=inputs), theta)
    return values, jacobian.dense


def linear_piece(design: DesignSpec, info: DesignInfo, columns: Array) -> Piece:
    """A linear curve, in columns that are orthonormal over the rows, so that its fit is the same in any units."""
    centres = columns.mean(axis=1, keepdims=True) * info.numeric[:, None] * info.has_intercept
    norms = np.linalg.norm(columns - centres, axis=1, keepdims=True).clip(1e-300)
    left, sizes, _ = np.linalg.svd((columns - centres) / norms, full_matrices=False)
    real = sizes > 1e-11 * sizes.max(initial=0.0)
    change = (left[:, real] / sizes[real] / norms).T
    working = change @ (columns - centres)

    def valued(theta: Array, some: Array) -> tuple[Array, Array]:
        return theta @ some, some

    return Piece(
        Bounds(*np.outer([-1, 1], np.full(len(working), np.inf))),
        lambda theta, rows: valued(theta, working[:, rows]),
        lambda theta, points: valued(theta, change @ (columns_at(design, info, points) - centres)),
    )


def nonlinear_piece(design: DesignSpec, curve: Curve, bounds: Bounds, sorted_column: Callable[[str], Array]) -> Piece:
    inputs = {role: sorted_column(role) for role in curve.inputs}

    def in_rows(theta: Array, rows: slice) -> tuple[Array, Array]:
        return _tangent(curve, {role: x[rows] for role, x in inputs.items()}, rows.stop - rows.start, theta)

    return Piece(bounds, in_rows, partial(curve_at, design, curve))


def gap_gradients(design: DesignSpec, plan: Plan, points: Array, params: Array) -> Array:
    """For each break, the derivatives in the reported coefficients of the left curve less the right one."""
    gradients, first = np.zeros((len(points), len(params))), 0
    for segment in range(len(points) + 1):
        own = slice(first, first := first + plan.curve(segment).width)
        for at, sign in ((segment - 1, -1), (segment, 1)):
            if not 0 <= at < len(points):
                continue
            if plan.nonlinear:
                curve = plan.nonlinear[segment % len(plan.nonlinear)].curve
                columns = curve_at(design, curve, params[own], points[[at]])[1]
            else:
                columns = columns_at(design, plan.curve(segment), points[[at]])
            gradients[at, own] = sign * columns[:, 0]
    return gradients
