"""A short search, for a curve whose plausible parameters are known from its form."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from glmkit.arrays import Array
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.search import SEARCHED_ROWS, best_guess, distinct_minima, search
from glmkit.solvers.nonlinear.trials import columns

Grid = Callable[[Mapping[str, Array]], Array]
"""Gives guesses with shape (regions, guesses, parameters) from a curve's inputs. Linear parameters may be anything."""


def grid_search(grid: Grid, criterion: SumOfSquares, start: Array) -> list[Iterate]:
    """The distinct points that descents reach from the best guess of each region, best first."""
    some = replace(criterion, rows=criterion.rows.thin(SEARCHED_ROWS))
    with np.errstate(all="ignore"):
        regions = list(grid(columns(some)))
        if not np.isnan(start).all():
            regions += [np.where(np.isnan(start), guesses, start) for guesses in regions]
        points = [some.descend(best_guess(some, guesses), tolerance=1e-5, most=30) for guesses in regions]
        points.sort(key=lambda point: point.length)
        return distinct_minima(some, points) if math.isfinite(points[0].length) else search(criterion, start)
