"""The distributions of a generalised linear model, each known by how its variance grows with its mean.

A family's `derivatives` give the part of each row's log likelihood that depends on the mean, at dispersion 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.families.links import Link, Log, Logit, Power
from glmkit.solvers.contract import Derivatives


@dataclass(frozen=True)
class Family:
    """`dispersed` says whether a dispersion is estimated. A `quasi` family has no likelihood."""

    name: str
    dispersed: bool = False
    quasi: bool = False

    @property
    def means(self) -> tuple[float, float]:
        """The range of the mean."""
        return 0.0, math.inf

    @property
    def variance_formula(self) -> str:
        raise NotImplementedError

    @property
    def takes_zero(self) -> bool:
        return True

    @property
    def allows(self) -> str:
        """The responses that it takes, in words."""
        return "of at least 0" if self.takes_zero else "above 0"

    def impossible(self, block: Block) -> Mask:
        return block.y < self.means[0] if self.takes_zero else block.y <= 0

    def variance(self, mean: Array) -> Array | float:
        raise NotImplementedError

    def growth(self, mean: Array) -> Array | float:
        """The slope of the log of the variance."""
        raise NotImplementedError

    def kernel(self, y: Array, mean: Array) -> Array:
        raise NotImplementedError

    def saturated(self, block: Block) -> Array | float:
        """The kernel where the mean is the response."""
        return np.where(block.y == 0, 0.0, self.kernel(block.y, block.y))

    def constant(self, block: Block) -> Array | float:
        """What each row's log likelihood adds to the kernel, where the dispersion is fixed."""
        return 0.0

    def derivatives(self, link: Link, eta: Array, block: Block, observed: bool) -> Derivatives:
        mean, slope, bend = link.shape(eta)
        ratio = slope / self.variance(mean)
        score, information = (block.y - mean) * ratio, slope * ratio
        curvature = information + score * (slope * self.growth(mean) - bend) if observed else information
        return Derivatives(self.kernel(block.y, mean), score, np.broadcast_to(curvature, score.shape))


@dataclass(frozen=True)
class PowerVariance(Family):
    """The variance is the mean to a `power`: 0 for Gaussian, 1 for Poisson, 2 for gamma and 3 for inverse Gaussian."""

    power: float = 0.0

    @property
    def means(self) -> tuple[float, float]:
        return 0.0 if self.power else -math.inf, math.inf

    @property
    def variance_formula(self) -> str:
        return {0.0: "1", 1.0: "u"}.get(self.power, f"u^{self.power:g}")

    @property
    def takes_zero(self) -> bool:
        return self.power < 2

    def variance(self, mean: Array) -> Array | float:
        return mean**self.power if self.power else 1.0

    def growth(self, mean: Array) -> Array | float:
        return self.power / mean if self.power else 0.0

    def kernel(self, y: Array, mean: Array) -> Array:
        power = self.power
        if power == 0:
            return np.asarray((y - mean) ** 2 / -2)
        if power == 1:
            return np.asarray(_times_log(y, mean) - mean)
        if power == 2:
            return np.asarray(1 - (ratio := y / mean) + np.log(ratio))
        if power == 3:
            return np.asarray(-((y / mean - 1) ** 2) / (2 * y))
        return np.asarray(mean ** (1 - power) * (y / (1 - power) - mean / (2 - power)))

    def saturated(self, block: Block) -> Array | float:
        return 0.0 if self.power in (0, 2, 3) else super().saturated(block)

    def constant(self, block: Block) -> Array | float:
        if self.dispersed:
            return 0.0
        return -log_factorial(block.y) if self.power == 1 else -1 - np.log(block.y)

    def derivatives(self, link: Link, eta: Array, block: Block, observed: bool) -> Derivatives:
        # The two commonest models need one exponential, and no division that could overflow.
        if isinstance(link, Log) and self.power == 1:
            mean = np.exp(eta)
            return Derivatives(block.y * eta - mean, block.y - mean, mean)
        if isinstance(link, Log) and self.power == 2:
            ratio = block.y * np.exp(-eta)
            return Derivatives(np.log(ratio) - (score := ratio - 1), score, ratio if observed else np.ones_like(eta))
        return super().derivatives(link, eta, block, observed)


@dataclass(frozen=True)
class Binomial(Family):
    """The response counts the successes among a row's "trials", or is a proportion if there is no such column."""

    means = (0.0, 1.0)
    variance_formula = "u*(1-u)"
    allows = "from 0 to 1, or to the count in trials="

    def impossible(self, block: Block) -> Mask:
        return np.asarray((block.y < 0) | (block.y > trials(block)))

    def variance(self, mean: Array) -> Array | float:
        return np.asarray(mean * (1 - mean))

    def saturated(self, block: Block) -> Array | float:
        y, size = block.y, trials(block)
        if not (mixed := y * (size - y) > 0).any():
            return 0.0
        return np.asarray(mixed * (_times_log(y, y / size) + _times_log(size - y, 1 - y / size)))

    def constant(self, block: Block) -> Array | float:
        if "trials" not in block.auxiliary:
            return 0.0
        return log_choices(trials(block), block.y)

    def derivatives(self, link: Link, eta: Array, block: Block, observed: bool) -> Derivatives:
        y, size = block.y, block.auxiliary.get("trials")
        if isinstance(link, Logit):
            eta = eta if eta.min(initial=0) > -700 else eta.clip(-700, None)
            odds = np.exp(-eta)
            p = 1 / (1 + odds)
            if size is None:
                return Derivatives(np.log(p) + (y - 1) * eta, y - p, p * p * odds)
            return Derivatives(size * np.log(p) + (y - size) * eta, y - size * p, size * p * p * odds)
        failures = trials(block) - y
        log_p, log_q, over_p, over_q, bend = link.tails(eta)
        up, down = y * over_p, failures * over_q
        curvature = up * (over_p - bend) + down * (over_q + bend) if observed else trials(block) * over_p * over_q
        return Derivatives(y * log_p + failures * log_q, up - down, curvature)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """The variance is mean + alpha * mean^2."""

    name: str = "negative_binomial"
    alpha: float = 1.0

    @property
    def variance_formula(self) -> str:
        return f"u+({self.alpha:.4g})u^2"

    def variance(self, mean: Array) -> Array | float:
        return np.asarray(mean * (1 + self.alpha * mean))

    def growth(self, mean: Array) -> Array | float:
        return (1 + 2 * self.alpha * mean) / self.variance(mean)

    def kernel(self, y: Array, mean: Array) -> Array:
        return np.asarray(_times_log(y, mean) - (y + 1 / self.alpha) * np.log1p(self.alpha * mean))

    def constant(self, block: Block) -> Array | float:
        return np.asarray(self.rising(block.y)[0] - log_factorial(block.y))

    def derivatives(self, link: Link, eta: Array, block: Block, observed: bool) -> Derivatives:
        if not isinstance(link, Log):
            return super().derivatives(link, eta, block, observed)
        # The square of the mean is never taken, since it could overflow.
        y, mean = block.y, np.exp(eta)
        excess = self.alpha * mean
        share = 1 / (1 + excess)
        information = mean * share
        curvature = information * share * (1 + self.alpha * y) if observed else information
        return Derivatives(y * eta - (y + 1 / self.alpha) * np.log1p(excess), y * share - information, curvature)

    def rising(self, y: Array) -> Array:
        """The sum of log(1 + alpha * j) over j < y, and its first two derivatives in log(alpha)."""
        if (counts := small_counts(y)) is not None:
            # A table is quicker than the gamma function, and keeps its digits as alpha nears 0.
            terms = self.alpha * np.maximum(np.arange(-1.0, counts.max()), 0.0)
            factors = 1 + terms
            return np.array([np.log1p(terms), terms / factors, terms / factors**2]).cumsum(axis=1).take(counts, 1)
        if self.alpha < 1e-3:
            return _rising_by_stirling(y, self.alpha)
        size = 1 / self.alpha
        first = size * (special.digamma(y + size) - special.digamma(size))
        second = size**2 * (special.zeta(2, y + size) - special.zeta(2, size))
        return np.array(
            [special.gammaln(y + size) - special.gammaln(size) - y * np.log(size), y - first, first + second]
        )


def _rising_by_stirling(y: Array, alpha: float) -> Array:
    """For a small alpha, where the gamma functions would cancel. The error is below alpha^3 / 360."""
    log_excess, ratio = np.log1p(alpha * y), alpha * y / (1 + alpha * y)
    spread, correction = log_excess / alpha, alpha * ratio / 12
    value = (y - 0.5) * log_excess + (spread - y) - correction
    first = y - spread - ratio / 2 - correction * (2 - ratio)
    second = spread - ratio / alpha - ratio * (1 - ratio) / 2 - correction * (2 - ratio + 2 * (1 - ratio) ** 2)
    return np.array([value, first, second])


def trials(block: Block) -> Any:
    return block.auxiliary.get("trials", 1.0)


def _times_log(y: Array, x: Array) -> Array:
    """y log(x), and 0 where y is. scipy's `xlogy` takes ten times as long."""
    return np.asarray(y * np.log(np.where(y == 0, 1.0, x)))


def log_factorial(y: Array) -> Array:
    counts = small_counts(y)
    return special.gammaln(y + 1) if counts is None else special.gammaln(np.arange(counts.max() + 1) + 1.0)[counts]


def log_choices(size: Array, successes: Array) -> Array:
    """The log of the binomial coefficient."""
    return np.asarray(log_factorial(size) - log_factorial(successes) - log_factorial(size - successes))


def small_counts(y: Array) -> Array | None:
    """The values as integers, if they are whole and a table up to the largest would be short."""
    if not len(y) or y.max() > max(len(y), 2000):
        return None
    counts = y.astype(np.intp)
    return counts if (counts == y).all() else None


@dataclass(frozen=True)
class Likelihood:
    """The objective that a family makes with a link."""

    family: Family
    link: Link
    observed: bool = True

    @cached_property
    def expected(self) -> "Likelihood":
        return Likelihood(self.family, self.link, observed=False)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The range of eta."""
        low, high = self.family.means
        if low < 0 and isinstance(self.link, Power) and abs(self.link.exponent) == 1:
            return low, high
        first, second = sorted([self.link.of(max(low, 0.0)), self.link.of(min(high, self.link.top))])
        return first, second

    @property
    def is_normal(self) -> bool:
        return (self.family.name, self.link.name) == ("gaussian", "identity")

    @property
    def is_bounded(self) -> bool:
        return any(map(math.isfinite, self.bounds))

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        derivatives = self.family.derivatives(self.link, eta, block, self.observed)
        low, high = self.bounds
        if (low > -math.inf and eta.min(initial=high) <= low) or (high < math.inf and eta.max(initial=low) >= high):
            return derivatives._replace(value=np.full(block.size, -math.inf))
        return derivatives

    @property
    def separable(self) -> bool:
        """Whether a response at the end of its range can send eta to infinity."""
        return any(self._infinite_sign(end) for end in self.family.means) and self.family.takes_zero

    def _infinite_sign(self, end: float) -> float:
        return float(np.sign(eta)) if math.isfinite(end) and math.isinf(eta := self.link.of(end)) else 0.0

    def signs(self, block: Block) -> Array:
        """The inequalities that `find_direction` takes. A row that may not move either way has two."""
        low, high = self.family.means
        sign = (block.y == low) * self._infinite_sign(low) + (block.y == high * trials(block)) * self._infinite_sign(
            high
        )
        return np.array([sign + (sign == 0), -1.0 * (sign == 0)])[:, None]
