"""The simplex method for the check loss, with the long steps of Barrodale and Roberts.

A vertex is a fit that passes through as many *basic* rows as it has coefficients. An edge releases one of them and
keeps the others. The loss along it is convex and piecewise linear, so one step goes to its least value, past any
number of rows. The last row that it meets becomes basic.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from glmkit.arrays import Array, Positions
from glmkit.errors import ConvergenceError

VACANT = -1
"""In place of a basic row: the fit is held at its start in that direction, and is free to leave it."""

# A slope below this share of the largest that an edge can have is rounding error.
_LEVEL = 1e-13
# An edge with a slope below this is flat but for the tilt that chooses among equal solutions.
_FLAT = 1e-9
_FIRST_CROSSINGS = 256
_STEPS_BETWEEN_INVERSIONS = 50


class Vertex(NamedTuple):
    """The `change` from the start, the `basic` rows, and whether the loss is `flat` along an edge."""

    change: Array
    basic: Positions
    flat: bool


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def simplex(
    columns: Array, residuals: Array, weights: Array, gradient: Array, total: float, basic: Positions | None = None
) -> Vertex | None:
    """Minimise sum(w max(x'b - r, 0)) - gradient'b, or return None if it has no lower bound.

    That is the check loss if `gradient` is q X'w. The `columns` are nearly orthonormal under weights that add up to
    `total`. No more rows than coefficients may lie on one fit. Any `basic` rows must have residuals of 0.
    """
    width = len(columns)
    basic = np.full(width, VACANT) if basic is None else basic.copy()
    held = np.where(basic[:, None] == VACANT, np.eye(width), columns[:, basic].T)
    bounds = np.where(basic == VACANT, 0.0, weights[basic])
    residuals, change = residuals.copy(), np.zeros(width)
    # No step reaches an infinite residual, so the basic rows need no mask.
    residuals[basic[basic != VACANT]] = np.inf
    below = np.signbit(residuals)
    gradient = gradient - columns @ (weights * below)
    for count in range(1_000 + 200 * width):
        if not count % _STEPS_BETWEEN_INVERSIONS:
            edges = np.asfortranarray(np.linalg.inv(held))
        duals = gradient @ edges
        lengths = total * np.sqrt(np.einsum("ij,ij->j", edges, edges))
        descents = np.maximum(duals - bounds, -duals) / lengths
        j = int(descents.argmax())
        if descents[j] <= _LEVEL:
            return Vertex(change, basic, bool(descents[j] > -_FLAT))
        direction = edges[:, j] * (1.0 if duals[j] > 0 else -1.0)
        moves = direction @ columns
        entering = _last_crossed(moves, residuals, weights, (descents[j] - _LEVEL / 2) * lengths[j])
        if entering is None:
            return None
        step = residuals[entering] / moves[entering]
        change += step * direction
        residuals = blas.daxpy(moves, residuals, a=-step)
        if basic[j] != VACANT:
            residuals[basic[j]] = -step if duals[j] > 0 else step
        residuals[entering] = np.inf
        was_below, below = below, np.signbit(residuals)
        crossed = (below != was_below).nonzero()[0]
        gradient += columns.take(crossed, axis=1) @ np.copysign(weights[crossed], residuals[crossed])
        basic[j], bounds[j], held[j] = entering, weights[entering], columns[:, entering]
        rates = held[j] @ edges
        pivot = edges[:, j] / rates[j]
        rates[j] -= 1.0
        edges = blas.dger(-1.0, pivot, rates, a=edges, overwrite_a=True)
    raise ConvergenceError("The simplex method did not reach the least loss. Rescale the columns, or use fewer terms.")


def _last_crossed(moves: Array, residuals: Array, weights: Array, descent: float) -> int | None:
    """The row at which the loss stops falling. Each row that the fit crosses adds its weighted move to the slope."""
    # The first rows to be crossed have the most negative keys, and those that never are have positive ones.
    keys = np.divide(moves, residuals)
    np.negative(keys, out=keys)
    count = _FIRST_CROSSINGS
    while True:
        limit = min(np.partition(keys, count)[count], 0.0) if 4 * count < len(keys) else 0.0
        first = (keys < limit).nonzero()[0]
        first = first[keys[first].argsort()]
        position = (np.abs(moves[first]) * weights[first]).cumsum().searchsorted(descent)
        if position < len(first):
            return int(first[position])
        if not limit < 0:
            return None
        count *= 8
