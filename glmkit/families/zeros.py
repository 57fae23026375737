"""Counts whose zeros have a logit of their own: in a mixture, or as a hurdle."""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.families.links import Log
from glmkit.families.ordinal import logistic
from glmkit.families.overdispersion import JointLikelihood
from glmkit.solvers.contract import Derivatives, Predictor, fixed_part

# The count's own predictors, among all three.
_COUNT = slice(None, None, 2)
_NEGATIVE_BINOMIAL = JointLikelihood(Log())
# An alpha that underflowed would give a false value.
_LOWEST = np.array([[-np.inf], [-200.0]])


@dataclass(frozen=True)
class WithZeros(Predictor):
    """The predictors are the count's log mean, the logit of the design "zero" and, if `dispersed`, log(alpha).

    The logit is that of a positive count under a `hurdle`, and otherwise that of an excess zero. If there are no
    excess zeros, it is not `inflated` and has no coefficients. When called, this is the objective, without log(y!).
    """

    hurdle: bool
    dispersed: bool
    inflated: bool = True

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        zero = block.designs["zero"] if self.inflated else Block(np.empty((0, block.size)))
        eta = np.empty((2 + self.dispersed, block.size))
        eta[0] = block.dot(theta[: block.width]) + fixed_part(block)
        eta[1] = zero.dot(theta[block.width : block.width + zero.width])
        if self.dispersed:
            eta[2] = theta[-1]
        return eta, Stacked(block, 1, int(self.dispersed), (zero,))

    def links(self, eta: Array, block: Block) -> Array:
        return eta[:2] if self.inflated else eta[:2] * [[1.0], [np.nan]]

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        # The slopes are at first those of the log of the mean.
        log_mean, slopes = eta[0], np.zeros(eta.shape)
        slopes[0] = 1.0
        if self.inflated:
            sign = 1.0 if self.hurdle else -1.0
            log_share, rest, _ = logistic(sign * eta[1])
            log_mean, slopes[1] = log_mean + log_share, sign * rest
        if self.hurdle:
            zero = self._of_zero(eta, block)
            log_mean = log_mean - np.log(-np.expm1(zero.value))
            slopes[_COUNT] += zero.score / np.expm1(-zero.value)
        # With no exposure, nothing can happen.
        possible = eta[0] != -np.inf
        mean = np.where(possible, np.exp(log_mean), 0.0)
        return mean, np.where(possible, mean * slopes, 0.0)

    def _of_counts(self, eta: Array, block: Block) -> Derivatives:
        if self.dispersed:
            return _NEGATIVE_BINOMIAL(np.maximum(eta[_COUNT], _LOWEST), block)
        mean = np.exp(eta[0])
        return Derivatives(block.y * eta[0] - mean, (block.y - mean)[None], mean[None, None])

    def _of_zero(self, eta: Array, block: Block) -> Derivatives:
        return self._of_counts(eta, Block(block.dense, auxiliary={"y": np.zeros(block.size)}))

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        value, own_score, own_curvature = self._of_counts(eta, block)
        score, curvature = np.zeros(eta.shape), np.zeros((len(eta), *eta.shape))
        if not self.inflated:
            score[_COUNT], curvature[_COUNT, _COUNT] = own_score, own_curvature
            return Derivatives(value, score, curvature)
        is_zero = block.y == 0
        if self.hurdle:
            sign, positive = 1.0 - 2 * is_zero, ~is_zero
            log_share, rest, curvature[1, 1] = logistic(sign * eta[1])
            zero = self._of_zero(eta, block)
            # The count is given that it is positive. `odds` are those of a zero.
            log_positive = np.log(-np.expm1(zero.value))
            odds = np.exp(zero.value - log_positive)
            shift = odds * zero.score
            own_curvature = own_curvature + odds * zero.curvature - shift[:, None] * (zero.score + shift)
            score[1], score[_COUNT] = sign * rest, np.where(positive, own_score + shift, 0.0)
            curvature[_COUNT, _COUNT] = np.where(positive, own_curvature, 0.0)
            return Derivatives(log_share + np.where(positive, value - log_positive, 0.0), score, curvature)
        log_share, prior, prior_variance = logistic(-eta[1])
        # The odds that a row is an excess zero, given its count.
        log_odds = eta[1] - value
        odds = np.exp(-np.abs(log_odds)) * is_zero
        is_likelier, larger = is_zero & (log_odds > 0), 1 / (1 + odds)
        excess, counted = np.maximum(odds, is_likelier) * larger, np.maximum(odds, ~is_likelier) * larger
        variance = excess * counted
        across = variance * own_score
        score[_COUNT], score[1] = counted * own_score, excess - prior
        curvature[_COUNT, _COUNT] = counted * own_curvature - across[:, None] * own_score
        curvature[1, _COUNT] = curvature[_COUNT, 1] = across
        curvature[1, 1] = prior_variance - variance
        return Derivatives(log_share + np.where(is_likelier, eta[1], value) + np.log1p(odds), score, curvature)
