"""From whatever start is known to a minimum that identifies every parameter, or to an error that says why not."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.errors import ConvergenceError, GlmkitError, listing
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.descent import Point, Surface
from glmkit.solvers.nonlinear.search import SEARCHED_ROWS, search

# Larger data is first fitted on this many rows, which leaves about three passes to make over the whole.
_PILOT_ROWS = 8192


def minimise(surface: Surface, start: Array) -> Point:
    """The minimum that `start` leads to. If it has a NaN, or leads nowhere, the least minimum that a search finds."""
    pilot = replace(surface, rows=surface.rows.thin(_PILOT_ROWS))
    if not np.isnan(start).any():
        point = pilot.settle(start) if surface.rows.size <= _PILOT_ROWS else _reached(surface, _piloted(pilot, start))
        if is_solution(point, surface.curve):
            return point
    best, *others = search(pilot, start)[:3]
    if pilot.rows.size > SEARCHED_ROWS:
        # More rows may rank the minima otherwise. Of any that tie, the first is the one that a user would expect.
        best, *others = (_carried(pilot, found, _piloted) for found in [best, *others])
        best = min([best, *(p for p in others if p.length < best.length * (1 - 1e-6))], key=lambda p: p.length)
    point = pilot.settle(best.theta) if surface.rows.size <= _PILOT_ROWS else _reached(surface, best)
    if not is_solution(point, surface.curve):
        raise _failure(point, surface.curve)
    return point


def _piloted(pilot: Surface, theta: Array) -> Point:
    return pilot.descend(theta, tolerance=1e-6, most=200)


def _reached(surface: Surface, piloted: Point) -> Point:
    # The last step, which is free, adds some four digits to this tolerance.
    damping = 1e-12 if piloted.converged else 1e-4
    return _carried(surface, piloted, partial(Surface.settle, tolerance=1e-8, most=100, damping=damping))


def _carried(surface: Surface, point: Point, descend: Callable[[Surface, Array], Point]) -> Point:
    """Descend from a point found on fewer rows. It may leave some of these undefined, as c may in log(x - c)."""
    reached = descend(surface, point.theta)
    if math.isfinite(reached.length) or math.isinf(point.length):
        return reached
    outside = surface.rows.where(partial(surface.curve.undefined, point.theta))
    if outside.size:
        edge, moves = replace(surface, rows=outside.thin(_PILOT_ROWS)), np.diag(point.theta)
        for share, move in product(4.0 ** np.arange(-10, 3), [*moves, *-moves]):
            if math.isfinite(edge.at(point.theta + share * move).length):
                return descend(surface, point.theta + 2 * share * move)
    return reached


def is_solution(point: Point, curve: Curve) -> bool:
    """Whether the point is a minimum, and the only one in its neighbourhood."""
    return point.converged and point.spectrum()[0][-1] >= _least_singular_value(curve) and not _extreme(point).any()


def _extreme(point: Point) -> Mask:
    """The parameters so large or small that their variance could overflow or underflow."""
    return np.asarray((point.norms > 1e140) | ((point.norms < 1e-140) & (np.abs(point.theta) > 1e100)))


def _least_singular_value(curve: Curve) -> float:
    """Below this, a scaled singular value could be the error of the derivatives alone."""
    return 1e-11 if curve.exact else 1e-8


def _entangled(point: Point, least: float) -> Mask:
    """The parameters that can move, alone or together, with next to no effect on the curve."""
    singular, vectors = point.spectrum()
    return np.asarray((np.abs(vectors[singular < least]) > 1e-4).any(axis=0))


def _failure(point: Point, curve: Curve) -> GlmkitError:
    if math.isinf(point.length):
        return ConvergenceError(
            f"No values of {listing(curve.names)} were found at which the curve is finite"
            f"{' and positive' * curve.logged} in every row. Check the formula, or give start= or bounds=."
        )
    names = np.array(curve.names)
    reached = listing(f"{name} = {value:.4g}" for name, value in zip(names, point.theta, strict=True))
    if len(extreme := names[_extreme(point)]):
        return ConvergenceError(
            f"{listing(extreme)} ran to the limits of floating point, at the best fit found ({reached}). Measure the "
            "regressor from an origin near its values, as in exp({b} * (year - 2000)), or change its units."
        )
    if len(lost := names[_entangled(point, _least_singular_value(curve))]):
        fault, jump = "are not separately identified: a change in one can be undone by the rest", ""
        if not point.norms[np.isin(names, lost)].any():
            fault = f"{'are' if len(lost) > 1 else 'is'} not identified: the curve has no slope in {listing(lost)}"
            jump = " For a jump at an unknown point, use breaks=."
        return ConvergenceError(
            f"{listing(lost)} {fault}, at the best fit found ({reached}). Replace a parameter by a number, or use a "
            f"simpler curve.{jump}"
        )
    drifting = names[_entangled(point, point.spectrum()[0][-1] * 1.01)]
    return ConvergenceError(
        f"The fit did not converge: it stopped at {reached}, which is no minimum. The data may put no limit on "
        f"{listing(drifting)}. Use a simpler curve, or give bounds= or start=."
    )
