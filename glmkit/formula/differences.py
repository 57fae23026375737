"""Numerical slopes of a function whose derivative is not known."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.arrays import Array

# A five-point difference errs by about the fourth power of the bend over its step, and by the rounding of the
# function over its change. These two limits keep both near 1e-10.
_MOST_BEND, _LEAST_CHANGE = 3e-3, 1e-6


def difference(function: Callable[[Array], Any], theta: Array, position: int, value: Any) -> Any:
    """The slope of a function in one of the parameters `theta`, at which it has the given value.

    The size of a parameter is only a first guess at the step: a peak at the year 2000 may be a month wide.
    """

    def rise(step: float) -> Any:
        moved = theta.copy()
        moved[position] += step
        return function(moved) - value

    step, shrunk, size = 1e-4 * (abs(theta[position]) or 1.0), False, _largest(value)
    for _ in range(10):
        up, down = rise(step), rise(-step)
        change, bend = _largest(up - down), _largest(up + down)
        outside = np.any(np.isfinite(value) & ~np.isfinite(up - down))
        if outside or bend > _MOST_BEND * change + 1e-14 * size:
            if not outside and shrunk and change < _LEAST_CHANGE * size:
                break
            step, shrunk = step / 10, True
        elif change < _LEAST_CHANGE * size and not shrunk:
            step = step * 30
        else:
            break
    else:
        up, down = rise(step), rise(-step)
    slope = (8 * (rise(step / 2) - rise(-step / 2)) - (up - down)) / (6 * step)
    # At the edge of the function's domain, only one side has values.
    return np.where(np.isfinite(slope), slope, np.where(np.isfinite(up), up, -down) / step)


def _largest(values: Any) -> float:
    return float(np.abs(values).max(where=np.isfinite(values), initial=0.0))
