"""What an estimator supplies, and all that covariances, prediction and margins ask of it.

A `Predictor` turns parameters into K linear predictors in each row. An `Objective` says how well they suit the
response there. With K = 1, per-row arrays have shape (n,); otherwise vectors are (K, n) and curvatures (K, K, n).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block, Jacobian
from glmkit.design.rows import Rows


class Derivatives(NamedTuple):
    """Each row's term of the criterion to maximise, its slope in the predictors, and minus its second derivative.

    None is weighted. A curvature that is the same in every row may be one number.
    """

    value: Array
    score: Array
    curvature: Any


Objective = Callable[[Array, Block], Derivatives]


def squared_error(eta: Array, block: Block) -> Derivatives:
    """The objective of least squares."""
    residuals = block.y - eta
    return Derivatives(-0.5 * residuals * residuals, residuals, 1.0)


class Predictor(Protocol):
    """A frozen dataclass of plain values, so that a fitted model can be saved."""

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        """The predictors, and their derivatives in the parameters."""

    def mean(self, eta: Array, block: Block) -> tuple[Array, Any]:
        """The expected response, and its slope in the predictors. For M outcomes they are (M, n) and (M, K, n)."""

    def links(self, eta: Array, block: Block) -> Array:
        """The predictors that users see: one for each equation. Those of ancillary parameters come after them."""
        return eta

    def unit(self, eta: Array) -> Array | float:
        """Where there are several predictors, a change in an equation's over which the mean's slope changes much."""
        return 1.0


def fixed_part(block: Block) -> Any:
    """What each row's predictor has that no coefficient multiplies: any offset, and the log of any exposure."""
    offset = block.auxiliary.get("offset", 0.0)
    if "exposure" not in block.auxiliary:
        return offset
    with np.errstate(divide="ignore", invalid="ignore"):
        return offset + np.log(block.auxiliary["exposure"])


@dataclass(frozen=True)
class Linear(Predictor):
    """The predictor X theta, plus any offset, which is itself the mean."""

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        eta = block.dot(theta)
        if "offset" in block.auxiliary or "exposure" in block.auxiliary:
            eta += fixed_part(block)
        return eta, block

    def mean(self, eta: Array, block: Block) -> tuple[Array, Any]:
        return eta, 1.0


@dataclass(frozen=True)
class Optimum:
    """A solved model. `bread` is the inverse of the summed curvature, so `dispersion * bread` is the covariance.

    lost_df         robust errors are scaled by N / (N - `lost_df`). Stata takes the count of coefficients for least
                    squares, and 1 for a likelihood.
    expected        the objective with expected curvature, where that differs from the observed
    small_sample    whether robust and clustered errors have a small-sample factor at all
    score_jacobian  what multiplies the scores, if not the predictor's Jacobian: the fitted regressors of 2SLS
    units           the role of the groups that are independent, if the rows are not
    unit_scores     the weighted scores of those groups, as (parameters, groups), if they are not sums over rows
    no_curvature    why the rows have no curvature or leverage, if they have none, as a clause to follow "since"
    absorbed_leverage  what absorbed effects add to each row's x' `bread` x
    free            under linear constraints, the directions in which theta can move. The bread is 0 in the others.
    """

    rows: Rows
    predictor: Predictor
    objective: Objective
    theta: Array
    bread: Array
    dispersion: float = 1.0
    lost_df: int = 1
    expected: Objective | None = None
    small_sample: bool = True
    score_jacobian: Callable[[Block], Jacobian] | None = None
    units: str | None = None
    unit_scores: Callable[[Rows], Array] | None = None
    no_curvature: str | None = None
    absorbed_leverage: Callable[[Block], Array] | None = None
    free: Array | None = None

    @property
    def rank(self) -> int:
        """The number of parameters that are free."""
        return len(self.theta) if self.free is None else self.free.shape[1]

    def predictor_variance(self, jacobian: Jacobian, block: Block, bread: Array) -> Array:
        """That of each row's predictors at dispersion 1. Times its weighted curvature, it is the row's leverage."""
        variance = jacobian.quadratic(bread)
        return variance + self.absorbed_leverage(block) if self.absorbed_leverage else variance

    def derivatives(self, block: Block) -> tuple[Derivatives, Jacobian]:
        """The objective's derivatives in these rows, and the Jacobian that takes them to the parameters."""
        eta, jacobian = self.predictor.linearise(block, self.theta)
        return self.objective(eta, block), self.score_jacobian(block) if self.score_jacobian else jacobian
