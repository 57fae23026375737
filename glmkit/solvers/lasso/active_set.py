"""The exact minimum of a quadratic plus an elastic net penalty, by an active set method.

Given which coefficients are not 0, and their signs, the minimum solves a linear system. Coefficients leave that set
where they would change sign, and join it where the slope of the quadratic exceeds the penalty.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from glmkit.arrays import Array, Positions
from glmkit.errors import ConvergenceError

# A slope must exceed the penalty by this share, so that the twin of a selected column stays out.
_MARGIN = 1e-9
# With this ridge a singular system gives a long step along its null direction, which ends where a coefficient leaves.
_RIDGE = 1e-14
_SMALL_PIVOT = 1e-5
_MOST_JOINING = 20


class Penalty(NamedTuple):
    """It is l1 |b| + l2 b^2 / 2 for each coefficient."""

    l1: float
    l2: float


@dataclass(frozen=True)
class Quadratic:
    """The Hessian is `matrix` or, if `is_root`, that times its transpose, which is the smaller form for wide data."""

    matrix: Array
    is_root: bool = False

    def times(self, b: Array) -> Array:
        return np.asarray(self.matrix @ (self.matrix.T @ b if self.is_root else b))

    def solve(self, active: Positions, ridge: float, right: Array) -> tuple[Array, bool]:
        """The solution of the system in the active coefficients, and whether it is nearly singular."""
        part = self.matrix.take(active, 0)
        if self.is_root and ridge > 1e-6 and len(active) > part.shape[1]:
            inner = part.T @ part + ridge * np.eye(part.shape[1])
            return (right - part @ np.linalg.solve(inner, part.T @ right)) / ridge, False
        part = part @ part.T if self.is_root else part.take(active, 1)
        diagonal = part.ravel()[:: len(part) + 1]
        diagonal += ridge
        lower, solution, failed = lapack.dposv(part.T, right, lower=1)
        if not failed:
            return solution, bool(lower.diagonal().min() < _SMALL_PIVOT)
        values, vectors = np.linalg.eigh(part)
        return vectors / np.maximum(values, _RIDGE * values[-1]) @ (vectors.T @ right), True


def minimise(quadratic: Quadratic, linear: Array, penalty: Penalty, start: Array) -> Array:
    """The b with the least b'Hb / 2 - linear'b + penalty. The nearer `start` is, the fewer systems are solved."""
    l1, l2 = penalty
    threshold = l1 * (1 + _MARGIN) + 1e-13 * np.abs(linear).max()
    b, signs = start.copy(), np.sign(start)
    joined = np.arange(0)
    for _ in range(200 + 20 * len(b)):
        active = signs.nonzero()[0]
        if len(active):
            own = signs[active]
            target, singular = quadratic.solve(active, l2, linear[active] - l1 * own)
            if singular and len(joined) > 1:
                signs[joined[1:]] = 0.0
                joined = joined[:1]
                continue
            if l1 and (crossing := (target * own <= 0).nonzero()[0]).size:
                now = b[active]
                shares = now[crossing] / (now[crossing] - target[crossing] + 1e-300 * own[crossing])
                leaving = active[crossing[shares == shares.min()]]
                b[active] = now + shares.min() * (target - now)
                b[leaving] = signs[leaving] = 0.0
                if not shares.min() and len(joined) and not signs[joined].any():
                    # In exact arithmetic one of them stays, so their slopes exceeded the penalty by rounding alone.
                    return b
                joined = joined[signs[joined] != 0] if not shares.min() else joined[:0]
                continue
            b[active] = target
        slopes = linear - quadratic.times(b)
        slopes[active] = 0.0
        joined = (np.abs(slopes) > threshold).nonzero()[0]
        if not len(joined):
            return b
        if len(joined) > 1:
            # Of equal slopes the first column leads, whatever their last digits.
            order = (-np.abs(slopes[joined] / np.abs(slopes).max())).round(10).argsort(kind="stable")
            joined = joined[order[: max(_MOST_JOINING, len(active)) if l1 else None]]
        signs[joined] = np.sign(slopes[joined])
    raise ConvergenceError("The set of selected columns did not settle. Use a larger penalty, or l1_ratio=0.9.")


def path(quadratic: Quadratic, linear: Array, l1: Array, l2: Array, proposed: Array | None = None) -> Array:
    """The minimum at each of some falling penalties, in a row for each. A `proposed` row is kept if it is that."""
    solutions, unsolved = np.zeros((len(l1), len(linear))), np.arange(len(l1))
    if proposed is not None:
        solutions = proposed.copy()
        slopes = linear - proposed @ quadratic.matrix - l2[:, None] * proposed
        excess = np.where(proposed, np.abs(slopes - l1[:, None] * np.sign(proposed)), np.abs(slopes) - l1[:, None])
        unsolved = np.flatnonzero(~(excess.max(axis=1) <= _MARGIN * l1))
    for i in unsolved:
        start = solutions[i - 1] if i else np.zeros(len(linear))
        solutions[i] = minimise(quadratic, linear, Penalty(l1[i], l2[i]), start)
    return solutions
