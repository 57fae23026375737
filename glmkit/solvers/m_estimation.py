"""M-estimates of a regression, with the scale taken from the median absolute residual at every step.

Reweighted least squares leads from the least squares fit, which decides the root that a redescending loss reaches.
Near that root, Newton's method takes over for as long as it is quicker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from glmkit.arrays import Array
from glmkit.data.quantiles import order_statistics
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError
from glmkit.solvers.cholesky import cholesky, solve
from glmkit.solvers.contract import Derivatives

# Steps are measured by the root mean square change in the fit, in units of the scale.
_NEAR, _CONVERGED = 2e-2, 1e-10
# Beside the spread of the response, a change below this is rounding error, and so is a scale below the next.
_ROUNDING, _NO_SCALE = 1e-15, 1e-13
# The scale can alternate between two rows' residuals. Half steps then settle it.
_FULL_STEPS, _MOST_STEPS = 300, 5_000


class Loss(Protocol):
    """Functions of a residual in units of the scale."""

    def value(self, u: Array) -> Array:
        """The loss, rho."""

    def weight(self, u: Array) -> Array:
        """Its slope, psi, over the residual."""

    def curvature(self, u: Array) -> Array:
        """The slope of psi."""


@dataclass(frozen=True)
class Huber:
    """Squares up to `limit`, and absolute values beyond."""

    limit: float = 1.345

    def value(self, u: Array) -> Array:
        held = u.clip(-self.limit, self.limit)
        return np.asarray(held * (u - held / 2))

    def weight(self, u: Array) -> Array:
        return np.asarray(self.limit / np.maximum(np.abs(u), self.limit))

    def curvature(self, u: Array) -> Array:
        return np.asarray(np.abs(u) <= self.limit, float)


@dataclass(frozen=True)
class Bisquare:
    """Tukey's loss, which is constant beyond `limit`."""

    limit: float = 4.685

    def value(self, u: Array) -> Array:
        return np.asarray(self.limit**2 / 6 * (1 - self._room(u) ** 3))

    def weight(self, u: Array) -> Array:
        return self._room(u) ** 2

    def curvature(self, u: Array) -> Array:
        room = self._room(u)
        return np.asarray(room * (5 * room - 4))

    def _room(self, u: Array) -> Array:
        return np.asarray(np.maximum(1 - np.square(u / self.limit), 0.0))


@dataclass(frozen=True)
class ScaledLoss:
    """The objective at a `scale`. If the weights are `precisions`, a residual is first multiplied by its one's root."""

    loss: Loss
    scale: float
    precisions: bool

    def standardised(self, residuals: Array, block: Block) -> Array:
        roots = np.sqrt(block.auxiliary["weights"]) if self.precisions else 1.0
        return np.asarray(residuals * (roots / self.scale))

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        residuals = block.y - eta
        u = self.standardised(residuals, block)
        value = -self.loss.value(u) * self.scale**2 / (block.auxiliary["weights"] if self.precisions else 1.0)
        return Derivatives(value, residuals * self.loss.weight(u), self.loss.curvature(u))


class MEstimate(NamedTuple):
    """The fit is `exact` if most rows lie on it. The objective's scale then only separates those from the rest."""

    theta: Array
    objective: ScaledLoss
    exact: bool


def m_estimate(rows: Rows, start: Array, loss: Loss, precisions: bool, normal_median: float) -> MEstimate:
    """The scale is the median absolute residual over `normal_median`."""
    # With the response near 0, the residuals keep their digits.
    shift = float(np.median(rows.thin(101).bare.collect(lambda block: block.y, "")))
    origin = np.eye(1, rows.width)[0] * shift * rows.info.has_intercept
    theta = start - origin

    def residuals(block: Block) -> Array:
        return np.asarray(block.y - origin[0] - block.dot(theta))

    def median(values: Callable[[Block], Array]) -> float:
        unscaled = ScaledLoss(loss, 1.0, precisions)
        return _median(rows, lambda block: np.abs(unscaled.standardised(values(block), block)), precisions)

    size = median(lambda block: block.y - origin[0])
    size = size or rows.bare.reduce(lambda block: np.abs(block.y - origin[0]).sum()) / rows.size or 1.0
    newton, previous = True, np.inf
    for count in range(_MOST_STEPS):
        scale = median(residuals) / normal_median
        if scale <= _NO_SCALE * size + _ROUNDING * abs(shift):
            return MEstimate(theta + origin, ScaledLoss(loss, 1e-9 * size + 1e-14 * abs(shift), precisions), True)
        objective = ScaledLoss(loss, scale, precisions)
        curved = newton and previous < _NEAR
        gradient, curvature, total = rows.reduce(partial(_sums, objective, residuals, curved))
        lower = cholesky(curvature)
        if lower is not None and (lower.diagonal() ** 2 > 1e-12 * curvature.diagonal()).all():
            step = solve(lower, gradient)
        elif curved:
            newton = False
            continue
        else:
            step = _partial_step(curvature, gradient)
        length = np.sqrt(abs(step @ gradient) / total) / scale
        if curved and length > previous / 2:
            # Reweighting is slow here, and Newton's step might cross to another root.
            newton = False
            continue
        if length < _CONVERGED + _ROUNDING * size / scale:
            return MEstimate(theta + step + origin, objective, False)
        theta, previous = theta + (step if count < _FULL_STEPS else step / 2), length
    raise ConvergenceError("The robust fit and its scale did not settle. Use the other loss, fewer terms, or qreg.")


def _sums(
    objective: ScaledLoss, residuals: Callable[[Block], Array], curved: bool, block: Block
) -> tuple[Array, Array, float]:
    errors = residuals(block)
    u = objective.standardised(errors, block)
    weights = block.weigh(objective.loss.weight(u))
    curvature = block.weigh(objective.loss.curvature(u)) if curved else weights
    total = block.size if objective.precisions else block.total(1.0)
    return block.tdot(weights * errors), block.gram(curvature), total


def _partial_step(curvature: Array, gradient: Array) -> Array:
    """A coefficient whose rows all have weight 0 stays where it is."""
    norms = np.sqrt(curvature.diagonal())
    norms[norms == 0] = 1.0
    return np.asarray(np.linalg.lstsq(curvature / norms / norms[:, None], gradient / norms, 1e-12)[0] / norms)


def _median(rows: Rows, function: Callable[[Block], Array], precisions: bool) -> float:
    """Weights other than precisions count as repeats."""
    if not precisions and rows.parts.first(lambda part: "weights" in part.auxiliary):
        purpose = "a median under frequency or probability weights"
        values, weights = rows.collect(lambda block: np.array([function(block), block.weights]), purpose)
        order = values.argsort()
        totals = weights[order].cumsum()
        return float(values[order[totals.searchsorted(totals[-1] * (0.5 + np.array([-1e-13, 1e-13])))]].mean())
    ranks = np.array([(rows.size - 1) // 2, rows.size // 2])
    if rows.parts.in_memory:
        # Selecting one rank is several times quicker than selecting two.
        values = rows.collect(function, "a median")
        values.partition(ranks[1])
        return float(values[: ranks[0] + 1].max() + values[ranks[1]]) / 2
    parts = rows.with_auxiliary("size", function).parts.map(lambda part: part.among_used(part.auxiliary["size"]))
    return float(order_statistics(parts, ranks).mean())
