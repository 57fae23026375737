"""Once its breaks are placed, a piecewise model is a linear regression on a wider design.

A jump multiplies each segment's columns by its indicator, and a knot adds a hinge. Both are variables like any other,
so prediction, margins and saving need know nothing of breaks.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.data.tables import Variable
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block, Jacobian
from glmkit.design.info import DesignInfo, Factor, Subterm
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.estimators.piecewise.meeting import gap_gradients
from glmkit.estimators.piecewise.nonlinear import refined_optimum, whole_curve
from glmkit.estimators.piecewise.plan import PURPOSE, Plan, joined, named_subterms
from glmkit.families.links import Linked
from glmkit.formula.expression import Call, Constant, Node
from glmkit.results.building import omissions
from glmkit.solvers.breaks.axis import Breaks
from glmkit.solvers.cholesky import cholesky, inverse
from glmkit.solvers.conditioning import condition
from glmkit.solvers.constraints import constrain
from glmkit.solvers.contract import Linear, Optimum, Predictor, squared_error
from glmkit.solvers.least_squares import least_squares
from glmkit.solvers.newton import SummedCriterion
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.working_basis import RebasedCurve, in_working_basis


class Solved(NamedTuple):
    """A fit at given breaks. `params` are its reported coefficients, which `basis` gives from theta."""

    sample: Sample
    optimum: Optimum
    ssr: float
    names: tuple[str, ...]
    basis: Basis
    params: Array
    notes: list[str]
    gaps: Array | None = None  # where curves meet, the derivatives in theta of their difference at each break


def solve(sample: Sample, plan: Plan, breaks: Breaks) -> Solved:
    """The least squares fit with the breaks held where they are."""
    solved = _solve_apart(sample, plan, breaks)
    return made_to_meet(solved, plan, breaks.points)[0] if plan.joined and len(breaks.points) else solved


def made_to_meet(solved: Solved, plan: Plan, points: Array) -> tuple[Solved, float]:
    """The fit whose curves meet at these points, and what the objective loses by that.

    A point that is estimated takes up its constraint, so the bread is that of curves which need not meet.
    """
    optimum = solved.optimum
    gaps = gap_gradients(solved.sample.design, plan, points, solved.params)
    gaps = gaps @ solved.basis.expand(np.eye(len(optimum.theta))[: len(solved.basis.kept)])
    if plan.nonlinear:
        return solved._replace(gaps=gaps), 0.0
    met, loss = constrain(optimum, gaps, np.zeros(len(points)))
    curvature = SummedCriterion(met.rows, met.predictor, met.objective)(met.theta, True).curvature
    lower = None if curvature is None else cholesky(curvature)
    met = replace(met, bread=optimum.bread if lower is None else inverse(lower), free=None)
    params = solved.basis.expand(met.theta[: len(solved.basis.kept)])
    return solved._replace(optimum=met, ssr=solved.ssr + 2 * max(loss, 0.0), params=params, gaps=gaps), loss


def _solve_apart(sample: Sample, plan: Plan, breaks: Breaks) -> Solved:
    if plan.nonlinear:
        assert breaks.theta is not None
        curve, point = refined_optimum(sample, plan, breaks.points, breaks.theta)
        predictor, theta, bread, basis = in_working_basis(curve, point)
        optimum = Optimum(sample.rows, predictor, squared_error, theta, bread)
        return Solved(sample, optimum, point.ssr, curve.names, basis, point.theta, [])
    unbroken, sample = sample, broken(sample, plan, breaks.points)
    solution = least_squares(sample.rows, sample.precision)
    if solution.rows.width < solution.rows.info.width:
        # Within a segment, a column that lies far from zero, such as a time in seconds, can seem constant.
        whole = condition(unbroken.rows.under(unbroken.rows.info))
        shares = np.sqrt(whole.gram.diagonal()[whole.kept]) / whole.sizes[whole.kept]
        solution = least_squares(sample.rows, sample.precision, shares.min(initial=1.0))
    rows = solution.rows
    optimum = Optimum(rows, Linear(), squared_error, solution.theta, solution.bread)
    notes, _ = omissions(rows, solution.gram.diagonal())
    return Solved(sample, optimum, solution.ssr, rows.info.names, rows.basis, solution.coefficients, notes)


def with_breaks_moved(sample: Sample, plan: Plan, optimum: Optimum, points: Array) -> Optimum:
    """The same coefficients in the same basis, with the breaks elsewhere."""
    if plan.nonlinear:
        return replace(optimum, predictor=_curve_at(optimum.predictor, plan, points))
    moved = broken(replace(sample, rows=optimum.rows), plan, points)
    return replace(optimum, rows=moved.rows.rebase(optimum.rows.basis))


def with_jumps_moved(estimates: Estimates, plan: Plan, points: Array) -> Estimates:
    """The same estimates, predicting with the jumps elsewhere."""
    if plan.nonlinear:
        return replace(estimates, predictor=_curve_at(estimates.predictor, plan, points))
    design = estimates.design
    indicators = _variables(plan, design.auxiliary["by"].expression, points.tolist())
    return replace(estimates, design=replace(design, regressors={**design.regressors, **indicators}))


def _curve_at(predictor: Predictor, plan: Plan, points: Array) -> Curve:
    assert isinstance(predictor, Curve)
    return replace(predictor, tree=whole_curve(plan, points).tree)


def in_basis_of(predictor: Predictor, other: Solved) -> tuple[Array, Array]:
    """The theta and the bread of another fit of the same nonlinear curves, in this predictor's working basis."""
    theta, change = other.params, other.basis.expand(np.eye(len(other.params)))
    if isinstance(predictor, RebasedCurve):
        theta, change = predictor.working(theta), predictor.inverse @ change
    return theta, change @ other.optimum.bread @ change.T


def broken(sample: Sample, plan: Plan, points: Array) -> Sample:
    """The sample under the design that has breaks at these points."""
    info, table = _design_info(plan, len(points)), sample.tables.only(PURPOSE)
    added = _variables(plan, sample.design.auxiliary["by"].expression, points.tolist())
    values = {name: np.asarray(variable.read(table).data, float) for name, variable in added.items()}
    parts = sample.rows.parts.map(lambda part: replace(part, values={**part.values, **values}))
    rows = Rows(parts, info, Basis.unshifted(info.width), sample.rows.size)
    design = replace(sample.design, regressors={**sample.design.regressors, **added}, info=info, basis=rows.basis)
    return replace(sample, rows=rows, design=design)


def _design_info(plan: Plan, count: int) -> DesignInfo:
    common = named_subterms(plan.common)
    if plan.bending:
        names = plan.changes(count)
        return joined([*common, *((Subterm(name, (Factor(name, ("",)),), 0), [name]) for name in names)])
    if not count:
        return joined(sorted([*named_subterms(plan.curves[0]), *common], key=lambda named: bool(named[0].factors)))
    own = []
    for segment in range(count + 1):
        indicator = Factor(plan.indicator(segment), ("",))
        for subterm, columns in named_subterms(plan.curve(segment)):
            interaction = Subterm(plan.coefficient(segment, subterm.term), (indicator, *subterm.factors), 0)
            own.append((interaction, [plan.coefficient(segment, column) for column in columns]))
    return joined([*own, *common])


def _variables(plan: Plan, by: Node, points: list[float]) -> dict[str, Variable]:
    def applied(function: np.ufunc, point: float) -> Node:
        return Call(function, (by, Constant(point)))

    expressions: dict[str, Node] = {}
    if plan.transform is not None:
        for knot, (point, value) in enumerate(zip(points, plan.transformed(np.array(points)).tolist(), strict=True)):
            beyond = Call(np.subtract, (plan.transform, Constant(value)))
            expressions[plan.change(knot)] = Call(np.multiply, (applied(np.greater, point), beyond))
    elif plan.bending:
        for knot, point in enumerate(points):
            expressions[plan.change(knot)] = Call(np.maximum, (applied(np.subtract, point), Constant(0.0)))
    for segment, name in enumerate(plan.indicators(len(points))):
        limits = [applied(np.greater, point) for point in points[:segment][-1:]]
        limits += [applied(np.less_equal, point) for point in points[segment:][:1]]
        expressions[name] = reduce(lambda *both: Call(np.logical_and, both), limits)
    return {name: Variable(name, expression, "number") for name, expression in expressions.items()}


@dataclass(frozen=True)
class Knotted(Linear):
    """A broken line whose knots were estimated.

    A small move of a knot adds a multiple of the step there. Those multiples follow the coefficients in theta. They
    are 0 at the estimates, and their variances carry the uncertainty of the knots into everything else.
    """

    knots: tuple[float, ...]

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        eta, _ = Linear().linearise(block, theta[: block.width])
        return eta, Block(np.concatenate([block.matrix(), _steps(self.knots, block)]))


@dataclass(frozen=True, kw_only=True)
class KnottedLink(Linked):
    """The same in a generalised linear model."""

    knots: tuple[float, ...]

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        return Knotted(self.knots).linearise(block, theta)


def _steps(knots: tuple[float, ...], block: Block) -> Array:
    return np.asarray(block.auxiliary["by"] > np.array(knots)[:, None], float)


def with_knots(optimum: Optimum, points: Array) -> Optimum:
    """The optimum of a fit with known knots, as one in which they are parameters too."""
    knots, known = tuple(points.tolist()), optimum.predictor
    predictor = KnottedLink(known.link, known.floor, knots=knots) if isinstance(known, Linked) else Knotted(knots)

    def cross_products(block: Block) -> tuple[Array, Array]:
        steps = block.weigh(_steps(knots, block))
        if isinstance(known, Linked):
            steps = steps * optimum.derivatives(block)[0].curvature
        return block.tdot(steps), steps.sum(axis=1)

    across, beyond = optimum.rows.reduce(cross_products)
    among = beyond[np.maximum.outer(*[np.arange(len(knots))] * 2)]
    explained = optimum.bread @ across
    sizes, directions = np.linalg.eigh(among - across.T @ explained)
    # A step that the regressors already hold, such as a dummy for the same period, adds no variance.
    spread = np.concatenate([-explained @ directions, directions])
    bread = spread / np.where(sizes > 1e-12 * among.max(), sizes, np.inf) @ spread.T
    bread[: len(explained), : len(explained)] += optimum.bread
    return replace(optimum, predictor=predictor, theta=np.append(optimum.theta, np.zeros(len(points))), bread=bread)
