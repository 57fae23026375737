"""The deviance of many candidate designs at once, each by iteratively reweighted least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask

# A fit ends when a step would gain less than this share of a row's mean deviance.
_TOLERANCE = 1e-9
_MOST_STEPS = 100
# What is added to a diagonal of ones, so that collinear columns share their coefficient.
_RIDGE = 1e-13


class Terms(NamedTuple):
    """Each row's deviance, and the weighted slope and curvature of minus half of it in the linear predictor."""

    deviance: Array
    score: Array
    curvature: Array


@dataclass(frozen=True)
class Deviance:
    """`terms` takes linear predictors without any offset, with the rows along the last axis.

    The predictor that is `level` in every row is in range, and `total` is its deviance.
    """

    terms: Callable[[Array], Terms]
    level: float
    total: float

    def linearised(self, eta: Array) -> tuple[Array, Array]:
        """The working response and weights, whose sum of squares has the deviance's first two derivatives here."""
        _, score, curvature = self.terms(eta)
        # A row that is predicted almost perfectly has no curvature to divide by.
        weights = np.maximum(curvature, 1e-9 * curvature.mean())
        return eta + score / weights, weights

    @np.errstate(all="ignore")
    def fit(self, designs: Array, start: Array, used: Mask | None = None) -> tuple[Array, Array]:
        """The least deviance and its coefficients, for designs of shape (candidates, columns, rows).

        The first step is from the predictor `start`. Under separation the deviance is the limit that it approaches.
        `used` marks the rows of each candidate, if it has not all of them.
        """
        working, weights = self.linearised(start)
        first = solve_scaled((designs * weights) @ designs.mT, designs @ np.array([working * weights, weights]).T)
        trial, theta = first[..., 0], first[..., 1] * self.level
        least, active = np.full(len(designs), np.inf), np.arange(len(designs))
        tolerance = _TOLERANCE * self.total / len(start)
        for _ in range(_MOST_STEPS):
            eta = (trial[:, None] @ designs)[:, 0]
            deviance, score, curvature = self.terms(eta if used is None else np.where(used[active], eta, self.level))
            gradient = designs @ score[..., None]
            gram = (designs * curvature[:, None]) @ designs.mT
            totals = deviance.sum(axis=1, where=True if used is None else used[active])
            better = np.isfinite(totals + gram.sum(axis=(1, 2))) & (totals <= least[active] + 1e-12 * self.total)
            step = (theta[active] - trial) / 2
            step[better] = solve_scaled(gram[better], gradient[better])[..., 0]
            gain = (step * gradient[..., 0]).sum(axis=1)
            ended = np.abs(gain) <= tolerance
            trial, reached = trial + step, trial
            theta[active[better]] = np.where(ended[:, None], trial, reached)[better]
            least[active[better]] = totals[better]
            if ended.all():
                break
            if ended.any():
                designs, trial, active = designs[~ended], trial[~ended], active[~ended]
        return least, theta


def solve_scaled(gram: Array, sides: Array) -> Array:
    """The solutions of a stack of normal equations, whatever the units of their columns."""
    squares = np.diagonal(gram, axis1=-2, axis2=-1)[..., None]
    scale = np.sqrt(np.where(squares > 0, squares, 1.0))
    return np.asarray(np.linalg.solve(gram / scale / scale.mT + _RIDGE * np.eye(gram.shape[-1]), sides / scale) / scale)


def normal_equations(columns: Array, terms: Terms, edges: Array) -> Array:
    """Between each two edges, the cross products of the columns, bordered by the gradient and the deviance."""
    width = len(columns)
    sums, filled = np.zeros((width + 1, width + 1, len(edges) - 1)), np.flatnonzero(np.diff(edges))

    def add(row: int, column: int, values: Array) -> None:
        totals = values[edges[0] : edges[-1]]
        totals = totals if len(filled) == len(totals) else np.add.reduceat(totals, edges[filled] - edges[0])
        sums[row, column, slice(None) if len(filled) == sums.shape[-1] else filled] = totals
        sums[column, row] = sums[row, column]

    used = np.flatnonzero(columns.any(axis=1))
    for row in used.tolist():
        weighted = columns[row] * terms.curvature
        for column in used[used >= row]:
            add(row, column, weighted * columns[column])
        add(row, width, columns[row] * terms.score)
    add(width, width, terms.deviance)
    return sums


def on_either_side(left: Array, right: Array) -> Array:
    """At each inner edge, the `left` sums of the stretches before it and the `right` sums of those after it."""
    return np.asarray(left.cumsum(axis=-1)[..., :-1] + right[..., ::-1].cumsum(axis=-1)[..., -2::-1])
