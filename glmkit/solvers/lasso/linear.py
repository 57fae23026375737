"""The elastic net for least squares, which needs only the cross products of each fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.solvers.lasso.active_set import Penalty, Quadratic, minimise, path
from glmkit.solvers.lasso.homotopy import proposed_paths
from glmkit.solvers.lasso.scaling import Cells, Centred

# Problems are solved together for as long as their Hessians have no more entries than this.
_BATCH_ENTRIES = 500_000


@dataclass(frozen=True)
class LinearProblem:
    """Half the mean squared error in the standardised slopes, on some cells. `variance` is the response's."""

    cells: Cells
    factors: Array
    means: Array
    quadratic: Quadratic
    linear: Array
    variance: float

    @classmethod
    def of(cls, cells: Cells, used: Mask) -> "LinearProblem":
        scaling = cells.scaling(used)
        factors, has_intercept = scaling.factors, cells.rows.info.has_intercept
        _, means, both = Centred.of(cells.joined(used), cells.wide, has_intercept, scaling.total, np.append(factors, 1))
        last = both.matrix @ both.matrix[-1] if cells.wide else both.matrix[-1]
        matrix = both.matrix[:-1] if cells.wide else both.matrix[:-1, :-1].copy()
        return cls(cells, factors, means, Quadratic(matrix, cells.wide), last[:-1], max(float(last[-1]), 0.0))

    def path(self, penalties: Array, l1_ratio: float, proposed: Array | None = None) -> Array:
        """The standardised slopes, in a row for each penalty."""
        return path(self.quadratic, self.linear, l1_ratio * penalties, self._l2(l1_ratio) * penalties, proposed)

    def solve(self, penalty: float, l1_ratio: float, start: Array) -> Array:
        return minimise(self.quadratic, self.linear, Penalty(l1_ratio * penalty, self._l2(l1_ratio) * penalty), start)

    def theta(self, slopes: Array) -> Array:
        """The coefficients of the shifted response on the shifted design, for each row of standardised slopes."""
        theta = slopes * self.factors
        if not self.cells.rows.info.has_intercept:
            return theta
        return np.column_stack([self.means[-1] - theta @ self.means[:-1], theta])

    def _l2(self, l1_ratio: float) -> float:
        """glmnet standardises the response, which divides the ridge part of the penalty by its spread."""
        return (1 - l1_ratio) / (self.variance**0.5 or 1.0)


def paths(
    problems: Iterator[LinearProblem], penalties: Array, l1_ratio: float
) -> Iterator[tuple[LinearProblem, Array]]:
    """Each problem with its path."""
    for first in problems:
        if l1_ratio < 1 or first.cells.wide:
            yield first, first.path(penalties, l1_ratio)
            continue
        batch = [first, *islice(problems, _BATCH_ENTRIES // first.quadratic.matrix.size)]
        hessians, linear = zip(*((each.quadratic.matrix, each.linear) for each in batch), strict=True)
        for each, proposed in zip(batch, proposed_paths(np.array(hessians), np.array(linear), penalties), strict=True):
            yield each, each.path(penalties, l1_ratio, proposed)


def squared_errors(cells: Cells, used: Mask, theta: Array) -> Array:
    """Their sum in some cells, for each row of `theta`."""
    summary, combinations = cells.joined(used), np.column_stack([theta, -np.ones(len(theta))])
    if cells.wide:
        return np.asarray(((combinations @ summary.T) ** 2).sum(axis=1))
    return np.asarray(np.maximum(np.vecdot(combinations @ summary, combinations), 0.0))
