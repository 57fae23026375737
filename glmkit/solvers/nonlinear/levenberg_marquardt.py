"""Levenberg and Marquardt's descent to the nearest minimum of the sum of squares.

A sum of squares is flat at its minimum, so it can place the parameters to only half their digits. Progress is
therefore judged by the *offset*: the length of the part of the residuals that a step could still explain, which
falls to zero in proportion to the error in the parameters.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.formula.derivatives import KINKS
from glmkit.formula.expression import Node
from glmkit.solvers.nonlinear.curve import Bounds, Curve

_EPSILON = float(np.finfo(float).eps)
# A descent that can go no further has still converged if its offset is this share of the residuals, as in R.
_ACCEPTED_OFFSET = 1e-5
_MOST_DAMPING = 1e16
_MOST_KINK_STEPS = 20
# Each step of a curve makes an array, and they should all stay in cache.
BLOCK_ROWS = 10_000
_FEW_ROWS = 2000
# Cross products at this condition keep 11 digits of the covariance. The estimates do not depend on it.
_MOST_CONDITION = 100


@dataclass
class Iterate:
    """Parameters, and R from the QR factorisation of the weighted [Jacobian, residuals] there."""

    theta: Array
    triangle: Array
    converged: bool = False
    edges: tuple[str, ...] = ()  # the parameters that lie on the edge of the curve's domain

    def __post_init__(self) -> None:
        lengths = np.hypot.reduce(self.triangle, axis=0)
        self.norms: Array = lengths[:-1]
        self.length = float(lengths[-1]) if math.isfinite(lengths.dot(lengths)) else math.inf
        # The length by which rounding alone, of the parameters or of the curve, can move the residuals.
        self.rounding = _EPSILON * (float(self.norms.dot(np.abs(self.theta))) + self.length)

    @property
    def ssr(self) -> float:
        return self.length * self.length

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are little more than rounding error."""
        return not self.length > 1e4 * self.rounding

    @property
    def predicted(self) -> float:
        """The length of the residuals after a full step, if the curve were linear."""
        return abs(float(self.triangle[-1, -1])) if math.isfinite(self.length) else math.inf

    def decomposed(self, columns: Positions | slice, scale: Array) -> tuple[Array, Array, Array]:
        """The singular values and right vectors of some scaled columns, and the residuals along the left ones."""
        left, singular, right, _ = lapack.dgesvd(self.triangle[:-1, :-1][:, columns] / scale, full_matrices=0)
        return singular, right, self.triangle[:-1, -1].dot(left)

    @property
    def score(self) -> Array:
        """J'We, which is half the gradient of the sum of squares, negated."""
        return np.asarray(self.triangle[:, -1] @ self.triangle[:, :-1])

    def spectrum(self) -> tuple[Array, Array]:
        """The singular values and right vectors of the Jacobian, whatever the units of the parameters."""
        return self.decomposed(slice(None), _positive(self.norms))[:2]

    def bread(self) -> Array:
        """The inverse of J'WJ."""
        half: Array = lapack.dtrtri(self.triangle[:-1, :-1])[0]
        return half @ half.T


def _positive(norms: Array) -> Array:
    return np.maximum(norms, 1e-300)


class _Steps(NamedTuple):
    """The steps from a point under any damping, in the parameters that are `free` to move."""

    point: Iterate
    free: Positions | slice
    scale: Array
    singular: Array
    right: Array
    along: Array
    offset: float

    @classmethod
    def of(cls, point: Iterate, free: Positions | slice, scale: Array) -> "_Steps":
        scale = scale[free]
        if not len(scale):
            return cls(point, free, scale, scale, np.empty((0, 0)), scale, 0.0)
        singular, right, along = point.decomposed(free, scale)
        return cls(point, free, scale, singular, right, along, math.hypot(*along.tolist()))

    def taken(self, damping: float) -> tuple[Array, float]:
        """The parameters after a step, and the fall in the sum of squares that the linearised curve predicts."""
        step = self.along * self.singular / (self.singular * self.singular + damping)
        explained = step * self.singular
        theta = self.point.theta.copy()
        theta[self.free] += step.dot(self.right) / self.scale
        return theta, float(explained.dot(2 * self.along - explained))

    def averaged(self, other: Iterate) -> "_Steps":
        """The steps for the shortest weighted mean of this point's gradient and another's."""
        gap = self.right.dot(other.score[self.free] / self.scale) / self.singular - self.along
        along = self.along + np.clip(-self.along.dot(gap) / gap.dot(gap), 0, 1) * gap
        return self._replace(along=along, offset=math.hypot(*along.tolist()))


@dataclass(frozen=True)
class SumOfSquares:
    """The sum of squares of a curve over some rows, whose "y" is on the scale of the predictor."""

    rows: Rows
    curve: Curve
    bounds: Bounds

    @classmethod
    def of(cls, rows: Rows, curve: Curve, bounds: Bounds) -> "SumOfSquares":
        """The criterion over rows that hold the response as it was observed."""
        rows = replace(rows, most_rows=BLOCK_ROWS) if rows.size > BLOCK_ROWS else rows
        return cls(rows.with_auxiliary("y", lambda block: np.log(block.y)) if curve.logged else rows, curve, bounds)

    def over(self, tree: Node, kept: Mask) -> "SumOfSquares":
        """The criterion of another tree, which has only some of the parameters."""
        curve = Curve(tree, tuple(compress(self.curve.names, kept)), self.curve.logged)
        return SumOfSquares(self.rows, curve, Bounds(self.bounds.lower[kept], self.bounds.upper[kept]))

    @cached_property
    def _bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def at(self, theta: Array) -> Iterate:
        """The nearest point within the bounds, at the cost of one pass over the rows."""
        theta = self.bounds.clip(theta) if self._bounded else theta
        return Iterate(theta, self.rows.reduce(partial(_triangle, self.curve, theta), _stacked))

    def descend(self, theta: Array, tolerance: float = 1e-12, most: int = 500, damping: float = 1e-4) -> Iterate:
        """Iterate until the offset is `tolerance` of the residuals, for at most `most` trial steps."""
        with np.errstate(all="ignore"):
            point = self.at(theta)
            if math.isinf(point.length):
                return point
            scale, growth, rate = _positive(point.norms), 4.0, 1.0
            steps = _Steps.of(point, self._free(point), scale)
            for _ in range(most):
                # The last step is free, and will shrink the offset at the rate that the one before it did.
                if steps.offset <= max(tolerance, min(tolerance / rate, 1e-9)) * point.length + point.rounding:
                    return self._finished(steps)
                if damping > _MOST_DAMPING:
                    break
                if better := self._tried(steps, damping, scale):
                    rate = better[0].offset / steps.offset + _EPSILON
                    steps, gain = better
                    point = steps.point
                    damping, growth = damping * (0.03 if gain > 0.9 else 0.3 if gain > 0.5 else 2.0), 4.0
                    # A parameter keeps the greatest scale it has had, so it cannot diverge on a plateau (Moré).
                    scale = np.maximum(scale, point.norms)
                else:
                    damping, growth = max(damping * growth, 0.1 * steps.singular[-1] ** 2, 1e-30), growth * 2
        point.converged = steps.offset <= _ACCEPTED_OFFSET * point.length + 100 * point.rounding
        return point

    def settle(self, theta: Array, tolerance: float = 1e-12, most: int = 500, damping: float = 1e-4) -> Iterate:
        """Descend, and continue where a kink in the curve lies on a row, so that the criterion has no gradient.

        A descent stalls there, since the step from each side crosses to the other. The shortest weighted mean of the
        two gradients runs along the kink, and vanishes at a minimum.
        """
        point = self.descend(theta, tolerance, most, damping)
        if point.converged or math.isinf(point.length) or not self.curve.functions & KINKS:
            return point
        with np.errstate(all="ignore"):
            for _ in range(_MOST_KINK_STEPS):
                steps = _Steps.of(point, self._free(point), _positive(point.norms))
                across = self.at(point.theta + 1e-7 * (steps.taken(1e-30)[0] - point.theta))
                steps = steps.averaged(across)
                point.converged = steps.offset <= _ACCEPTED_OFFSET * point.length
                onward = self.descend(steps.taken(1e-30)[0], tolerance, most, damping)
                if not onward.length < point.length - point.rounding:
                    break
                if (point := onward).converged:
                    break
        return point

    def _free(self, point: Iterate) -> Positions | slice:
        """The parameters that no bound holds back."""
        if not self._bounded:
            return slice(None)
        lower, upper = self.bounds
        return np.flatnonzero(np.where(point.score > 0, point.theta < upper, point.theta > lower))

    def _tried(self, steps: _Steps, damping: float, scale: Array) -> tuple[_Steps, float] | None:
        """If a step is an improvement, the steps from its end and the ratio of its actual to its predicted gain."""
        point, (theta, expected) = steps.point, steps.taken(damping)
        trial, noise = self.at(theta), 8 * point.rounding * point.length
        if point.ssr - trial.ssr < 0.5 * expected and expected > noise:
            # Solving the linear parameters could make even a wild step look good, and so lead to a mirror image.
            if np.delete(np.abs(theta - point.theta) > np.abs(point.theta), self.curve.linear).any():
                return None
            trial = self._projected(trial)
        fall = point.ssr - trial.ssr
        if fall < -noise:
            return None
        onward = _Steps.of(trial, self._free(trial), np.maximum(scale, trial.norms))
        if fall > noise:
            return onward, fall / expected if expected else 1.0
        return (onward, 1.0) if onward.offset < steps.offset else None

    def _projected(self, trial: Iterate) -> Iterate:
        """The trial with its linear parameters solved afresh, which is variable projection."""
        free = np.arange(len(trial.theta))[self._free(trial)]
        linear = np.array([j for j in self.curve.linear if j in free], np.intp)
        if math.isinf(trial.length) or not len(linear):
            return trial
        solved = self.at(_Steps.of(trial, linear, _positive(trial.norms)).taken(1e-20)[0])
        return solved if solved.length < trial.length else trial

    def _finished(self, steps: _Steps) -> Iterate:
        """The last step is too short to change the Jacobian, so it needs no pass over the rows."""
        point, theta = steps.point, self.bounds.clip(steps.taken(1e-30)[0])
        if (np.abs(theta - point.theta) <= 1e-7 * np.abs(theta)).all():
            point.theta = theta
        point.converged = True
        return point


def _triangle(curve: Curve, theta: Array, block: Block) -> Array:
    # Rows of zeros make the factor square however few rows the block has.
    columns = np.zeros((len(theta) + 1, max(block.size, len(theta) + 1)))
    filled = columns[:, : block.size]
    np.subtract(block.y, curve.differentiate(theta, block, filled), out=filled[-1])
    if block.weights is not None:
        filled *= np.sqrt(block.weights)
    return _tall_factor(columns) if block.size > _FEW_ROWS else _factor(columns.T)


def _tall_factor(columns: Array) -> Array:
    """Cross products are several times quicker than reflections, but square the condition, so it must be small."""
    gram = columns @ columns.T
    norms = np.sqrt(gram.diagonal())
    factor, failed = lapack.dpotrf(gram / norms / norms[:, None])
    if failed or not (norms.min() > 1e-100 and np.abs(lapack.dtrtri(factor)[0]).max() < _MOST_CONDITION):
        return _factor(columns.T)
    return np.asarray(factor * norms)


def _stacked(upper: Array, lower: Array) -> Array:
    return _factor(np.vstack([upper, lower]))


def _factor(matrix: Array) -> Array:
    width = matrix.shape[1]
    return np.where(_upper(width), lapack.dgeqrf(matrix, overwrite_a=1)[0][:width], 0.0)


@lru_cache
def _upper(width: int) -> Array:
    return ~np.tri(width, k=-1, dtype=bool)
