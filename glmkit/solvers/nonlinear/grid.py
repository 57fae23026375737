"""A short search, for a curve whose plausible parameters are known from its form."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from glmkit.arrays import Array
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.search import SEARCHED_ROWS, best_guess, search
from glmkit.solvers.nonlinear.trials import columns

Grid = Callable[[Mapping[str, Array]], Array]
"""Gives guesses with shape (regions, guesses, parameters) from a curve's inputs. Linear parameters may be anything."""

# A descent is continued if its residuals are within this multiple of the best.
_CLOSE = 1.5
_MOST_STRETCHES = 20


def grid_search(grid: Grid, criterion: SumOfSquares, start: Array) -> list[Iterate]:
    """The points that descents reach from the best guess of each region, best first."""
    some = replace(criterion, rows=criterion.rows.thin(SEARCHED_ROWS))
    with np.errstate(all="ignore"):
        regions = list(grid(columns(some)))
        if not np.isnan(start).all():
            regions += [np.where(np.isnan(start), guesses, start) for guesses in regions]
        points = [some.descend(best_guess(some, guesses), tolerance=1e-5, most=30) for guesses in regions]
        points.sort(key=lambda point: point.length)
        if math.isinf(points[0].length):
            return search(criterion, start)
        close = [point for point in points if point.length <= _CLOSE * points[0].length]
        return sorted((_followed(some, point) for point in close[:3]), key=lambda point: point.length)


def _followed(criterion: SumOfSquares, point: Iterate) -> Iterate:
    """The end of a descent. It is given up if it gains almost nothing, as when the parameters grow without limit."""
    for _ in range(_MOST_STRETCHES):
        if point.converged:
            break
        before, point = point, criterion.descend(point.theta, tolerance=1e-5, most=25, damping=1e-8)
        if point.length > before.length * (1 - 1e-6):
            break
    return point
