"""From whatever start is known to a minimum that identifies every parameter, or to an error that says why not."""

import math
from dataclasses import replace

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.errors import ConvergenceError, GlmkitError, listing
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.descent import Point, Surface
from glmkit.solvers.nonlinear.search import search

# Larger data is first fitted on this many rows, which leaves about three passes to make over the whole.
_PILOT_ROWS = 8192


def minimise(surface: Surface, start: Array) -> Point:
    """The minimum that `start` leads to. If it has a NaN, or leads nowhere, the least minimum that a search finds."""
    pilot = replace(surface, rows=surface.rows.thin(_PILOT_ROWS))
    if not np.isnan(start).any():
        point = _reached(surface, pilot, [start])
        if is_solution(point, surface.curve):
            return point
    point = _reached(surface, pilot, [found.theta for found in search(pilot, start)[:3]])
    if not is_solution(point, surface.curve):
        raise _failure(point, surface.curve)
    return point


def _reached(surface: Surface, pilot: Surface, starts: list[Array]) -> Point:
    """The end of a descent over all the rows, from whichever start does best on the pilot's."""
    if surface.rows.size <= _PILOT_ROWS and len(starts) == 1:
        return pilot.descend(starts[0])
    first, *others = (pilot.descend(start, tolerance=1e-6, most=200) for start in starts)
    best = min(
        [first, *(point for point in others if point.length < first.length * (1 - 1e-6))], key=lambda p: p.length
    )
    if surface.rows.size <= _PILOT_ROWS:
        return pilot.descend(best.theta)
    # The last step, which is free, adds some four digits to this tolerance.
    return surface.descend(best.theta, tolerance=1e-8, most=100, damping=1e-12 if best.converged else 1e-4)


def is_solution(point: Point, curve: Curve) -> bool:
    """Whether the point is a minimum, and the only one in its neighbourhood."""
    return point.converged and not _entangled(point, _least_singular_value(curve)).any()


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
    names, reached = (
        np.array(curve.names),
        listing(f"{n} = {v:.4g}" for n, v in zip(curve.names, point.theta, strict=True)),
    )
    if len(lost := names[_entangled(point, _least_singular_value(curve))]):
        fault = "are not separately identified: a change in one can be undone by the rest"
        if not point.norms[np.isin(names, lost)].any():
            fault = f"{'are' if len(lost) > 1 else 'is'} not identified: the curve has no slope in {listing(lost)}"
        return ConvergenceError(
            f"{listing(lost)} {fault}, at the best fit found ({reached}). Replace a parameter by a number, or use a "
            "simpler curve. For a jump at an unknown point, use breaks=."
        )
    drifting = names[_entangled(point, point.spectrum()[0][-1] * 1.01)]
    return ConvergenceError(
        f"The fit did not converge: it stopped at {reached}, which is no minimum. The data may put no limit on "
        f"{listing(drifting)}. Use a simpler curve, or give bounds= or start=."
    )
