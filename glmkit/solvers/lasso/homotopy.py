"""A quick proposal for the lasso paths of several quadratics, by following their corners together.

Between the penalties at which a column joins or leaves, the coefficients are linear in the penalty. The sweep operator
updates those lines at each corner. Rounding error builds up in it, so what it proposes must be checked.
"""

import numpy as np
from scipy.linalg import blas

from glmkit.arrays import Array

# A column that the selected ones explain but for this share cannot join them.
_COLLINEAR = 1e-9


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def proposed_paths(hessians: Array, linear: Array, penalties: Array) -> Array:
    """The coefficients, with shape (quadratics, penalties, columns). The penalties fall."""
    count, width = linear.shape
    every, swept = np.arange(count), hessians.copy()
    # At a penalty t, levels + t * rates holds the selected columns' coefficients, and the slopes in the others.
    levels, signs, current = linear.copy(), np.zeros((count, width)), np.full(count, np.inf)
    corners, lines = [], []
    for _ in range(4 * width):
        rates, selected = (swept @ signs[:, :, None])[:, :, 0], signs != 0
        sides = np.sign(levels)
        events = levels / (sides * ~selected - rates)
        possible = np.where(selected, sides == -signs, np.einsum("kii->ki", swept) > _COLLINEAR)
        events = np.where(possible & (events > 0), events, 0.0)
        # Of twin columns the first joins, whatever the last digits.
        j = (events >= events.max(axis=1, keepdims=True) * (1 - 1e-11)).argmax(axis=1)
        current = np.minimum(events[every, j], current)
        corners.append(current)
        lines.append((levels * selected, rates * selected))
        for k in np.flatnonzero(current > penalties[-1]):
            _sweep(swept[k], levels[k], j[k], -1.0 if selected[k, j[k]] else 1.0)
            signs[k, j[k]] = 0.0 if selected[k, j[k]] else sides[k, j[k]]
        if current.max() <= penalties[-1]:
            break
    passed = np.minimum((np.array(corners)[:, :, None] > penalties).sum(axis=0), len(corners) - 1)
    chosen = np.array(lines)[passed, :, every[:, None]]
    return np.asarray(chosen[:, :, 0] + chosen[:, :, 1] * penalties[:, None])


def _sweep(matrix: Array, vector: Array, j: int, direction: float) -> None:
    """In place, bring column j into the solved set, or with a `direction` of -1 take it out."""
    column, value = matrix[j].copy(), vector[j]
    pivot = 1 / column[j]
    blas.dger(-pivot, column, column, a=matrix.T, overwrite_a=True)
    vector -= column * (value * pivot)
    matrix[j] = matrix[:, j] = column * (direction * pivot)
    matrix[j, j], vector[j] = -pivot, direction * value * pivot
