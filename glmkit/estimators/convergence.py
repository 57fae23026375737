"""Maximises a model's likelihood, checks the optimum, and explains why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.estimates import expand
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, SeparationError, counted, listing
from glmkit.solvers.contract import Objective, Optimum, Predictor
from glmkit.solvers.likelihood import ConditionedDesign, with_ridge
from glmkit.solvers.newton import OptimizeResult, SummedCriterion, nearby_maximum, newton, quick_newton
from glmkit.solvers.separation import Direction, row_lengths, typical_units

FIRTH_ADVICE = "pass firth=True to logit, probit or cloglog"
_FLAT = (
    "Some rows are predicted so nearly perfectly that the likelihood is flat to within rounding error. "
    "The coefficients that it does not determine are omitted."
)
# A row is extreme if it is this many times as long as a typical one.
_EXTREME = 1e6


class Maximum(NamedTuple):
    """The `value` of the objective at the `optimum`. `refit` gives theta for the same rows under other weights."""

    optimum: Optimum
    value: float
    refit: Callable[[Rows], Array]
    notes: tuple[str, ...] = ()
    ridge: Array | None = None  # what was added to a singular curvature

    def params(self, bases: tuple[Basis, ...]) -> Array:
        """The reported coefficients. One whose variance depends on the ridge is not determined, and is NaN."""
        params = expand(bases, self.optimum.theta)
        if self.ridge is not None:
            spread = expand(bases, self.optimum.bread)
            params[spread**2 @ self.ridge > 1e-4 * expand(bases, spread.T).diagonal()] = np.nan
        return params


def maximise(
    conditioned: ConditionedDesign,
    predictor: Predictor,
    objective: Objective,
    start: Array,
    units: Array,
    *,
    expected: Objective | None = None,
    attempt: OptimizeResult | None = None,
    finite: bool = False,
) -> Maximum:
    """Maximise the sum of an objective over the rows, or raise a `ConvergenceError`.

    units     the change in each parameter that moves a typical row's predictor by about 1
    expected  the objective with the expected curvature, for where the observed one is not positive definite
    attempt   the `first_attempt`, if the caller has made and examined it. Otherwise a flat optimum is refused.
    finite    whether the caller has shown that the maximum is finite, by finding no separation
    """
    rows = conditioned.rows
    criterion = SummedCriterion(rows, predictor, objective)
    result = attempt or conditioned.first_attempt(predictor, objective, start, units, expected)
    if not np.isfinite(result.value):
        raise ConvergenceError("The likelihood is not finite at the starting values. Check any start= or offset=.")
    if result.bread is None:
        result = newton(criterion, result.theta, units, fallback=expected and replace(criterion, objective=expected))
    ridge = None
    if result.bread is None and finite:
        result, ridge = _despite_rounding(conditioned, criterion, start, result, units)
    theta, bread = converged(rows, result, units)
    if not attempt and not conditioned.is_regular(result, units):
        # One extreme value makes a column's unit so small that an ordinary variance looks large.
        typical = np.append(typical_units(rows, conditioned.units), units[rows.width :])
        if not conditioned.is_regular(result, typical[: len(units)]):
            raise ConvergenceError("The likelihood is flat at the last iterate. Check for perfectly predicted rows.")

    def refit(other: Rows) -> Array:
        if conditioned.pilot and (near := nearby_maximum(replace(criterion, rows=other), theta, units)) is not None:
            return near
        if attempt:
            return converged(other, quick_newton(replace(criterion, rows=other), theta, units), units)[0]
        return maximise(conditioned.on(other), predictor, objective, theta, units, expected=expected).optimum.theta

    optimum = Optimum(rows, predictor, objective, theta, bread, expected=expected)
    return Maximum(optimum, result.value, refit, () if ridge is None else (_FLAT,), ridge)


def _despite_rounding(
    conditioned: ConditionedDesign, criterion: SummedCriterion, start: Array, failed: OptimizeResult, units: Array
) -> tuple[OptimizeResult, Array | None]:
    """A finite maximum where rounding has made the curvature singular, and any ridge that its inverse needs."""
    rows, weight = criterion.rows, conditioned.mean_weight
    typical = typical_units(rows, conditioned.units)
    # Extreme rows hide the curvature of all the others, until a start from those others predicts them well.
    ordinary = rows.where(lambda block: row_lengths(block, typical) < _EXTREME)
    if 0 < ordinary.size < rows.size:
        result = newton(criterion, newton(replace(criterion, rows=ordinary), start, units).theta, units)
        if result.bread is not None and result.value >= failed.value:
            return result, None
    ridge = 1e-9 * weight / units**2
    result = newton(with_ridge(criterion, failed.theta, ridge), failed.theta, units, tolerance=1e-6)
    # Small steps prove nothing beside an extreme value, so the gradient must be 0 in typical units too.
    gradient = criterion(result.theta + result.step, False).gradient * units * (typical / conditioned.units).max()
    return (result, ridge) if np.abs(gradient).max() < 1e-6 * weight else (failed, None)


def converged(rows: Rows, result: OptimizeResult, units: Array) -> tuple[Array, Array]:
    """Theta and the bread, or an error that names the terms that were still moving."""
    if result.bread is not None:
        return result.theta + result.step, result.bread
    moving = np.nan_to_num(np.abs(result.step / units), nan=np.inf)
    moving = moving[: len(moving) // rows.width * rows.width].reshape(-1, rows.width).max(axis=0, initial=0.0)
    terms = _terms_of(rows, moving >= 0.1 * moving.max()) or ["the intercept"]
    raise ConvergenceError(
        f"The likelihood did not converge to a maximum in {listing(terms)}. Try fewer terms, or in glm another link; "
        f"for a binary response that is almost perfectly predicted, {FIRTH_ADVICE}."
    )


def _terms_of(rows: Rows, columns: Mask) -> list[str]:
    marked = np.zeros(rows.info.width, bool)
    marked[rows.basis.kept[columns]] = True
    return [term for term, own in rows.info.terms.items() if marked[own].any() and term != "Intercept"]


def nothing_left(sample: Sample, rows: Rows, direction: Direction, remedy: str = "") -> SeparationError:
    """The error for a sample whose every row is predicted perfectly."""
    terms = _terms_of(rows, direction.columns)
    return SeparationError(
        f"{listing(terms)} {'predicts' if len(terms) == 1 else 'predict'} {sample.design.response.name} perfectly, "
        f"so no finite estimates exist. Leave out or coarsen {'it' if len(terms) == 1 else 'some of them'}{remedy}."
    )


def separation_note(sample: Sample, omitted: Sequence[str], claim: str = "is predicted perfectly") -> str:
    """The note on a sample that has lost its separated rows."""
    dropped = (sample.unseparated or sample.rows).size - sample.rows.size
    results = [f"{listing(omitted)} omitted"] if omitted else []
    if dropped:
        results.append(f"{counted(dropped, 'row')} not used")
    return "; ".join([f"Separation: {sample.design.response.title} {claim} in some rows", *results]) + "."
