"""Ordered outcomes, where P(y <= j) = F(cut_j - xb).

Theta holds the slopes and then the cutpoints. The design keeps its intercept, so that it can be shifted and a constant
column is seen to be collinear, but the cutpoints take the place of its coefficient.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.families.links import Link
from glmkit.solvers.contract import Derivatives, Predictor

# Stands for infinity, and can be squared.
_FAR = 1e100


def logistic(z: Array) -> tuple[Array, Array, Array]:
    """For the logistic distribution: log F, 1 - F and the density, all from one exponential."""
    odds = np.exp(-np.abs(z))
    larger = 1 / (1 + odds)
    return np.minimum(z, 0) - np.log1p(odds), np.maximum(odds, z < 0) * larger, odds * larger * larger


def logistic_interval(bounds: Array, block: Block) -> Derivatives:
    """The objective of `ologit`. F(u) - F(l) is F(u) F(-l) (1 - exp(l - u)), in which nothing cancels."""
    upper, lower = bounds
    log_below, above, upper_density = logistic(upper)
    log_above, below, lower_density = logistic(-lower)
    gap = -np.expm1(np.maximum(lower - upper, -50.0))
    ratio = (1 - gap) / gap
    shared = ratio / gap
    curvature = np.array([[upper_density + shared, -shared], [-shared, lower_density + shared]])
    return Derivatives(log_below + log_above + np.log(gap), np.array([above + ratio, -below - ratio]), curvature)


def normal_interval(bounds: Array, block: Block) -> Derivatives:
    """The objective of `oprobit`. An interval in the upper tail is reflected into the lower, where logs are exact."""
    upper, lower = bounds
    log_near, log_far = special.log_ndtr(np.minimum(upper, -lower)), special.log_ndtr(np.minimum(lower, -upper))
    value = log_near + np.log(-np.expm1(log_far - log_near))
    over_upper, over_lower = np.exp(-0.5 * bounds * bounds - value) / math.sqrt(2 * math.pi)
    shared = -over_upper * over_lower
    curvature = np.array([[over_upper * (over_upper + upper), shared], [shared, over_lower * (over_lower - lower)]])
    return Derivatives(value, np.array([over_upper, -over_lower]), curvature)


@dataclass(frozen=True, eq=False)
class Ordered(Predictor):
    """The predictors of each outcome's probability: the working xb, the cutpoints, and what the shift took from xb.

    `origin` gives that last from the slopes.
    """

    link: Link
    origin: Array

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        size = len(theta)
        matrix = np.vstack([np.eye(size + 1, size, -1), np.append(self.origin, np.zeros(size - len(self.origin)))])
        whole = Stacked(block, 1, size - len(self.origin) + 1)
        return whole.dot(matrix @ theta), _Reparametrised(whole, matrix)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        bounds = eta[1:-1] - eta[0]
        count, ends = len(bounds), np.full((1, block.size), _FAR)
        upper, lower = np.vstack([bounds, ends]), np.vstack([-ends, bounds])
        with np.errstate(over="ignore"):
            shares = self.link.mean(np.minimum(upper, -lower)) - self.link.mean(np.minimum(lower, -upper))
        slopes, cuts = np.zeros((count + 1, *eta.shape)), np.arange(count)
        density = np.asarray(self.link.shape(bounds).slope)
        slopes[cuts, cuts + 1], slopes[cuts + 1, cuts + 1] = density, -density
        slopes[:, 0] = -slopes.sum(axis=1)
        return shares, slopes

    def links(self, eta: Array, block: Block) -> Array:
        return np.asarray(eta[0] + eta[-1])


@dataclass(slots=True)
class _Reparametrised:
    """A Jacobian whose own parameters are `matrix` times theta."""

    whole: Jacobian
    matrix: Array

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def tdot(self, r: Array) -> Array:
        return self.matrix.T @ self.whole.tdot(r)

    def gram(self, weights: Array | None = None) -> Array:
        return np.asarray(self.matrix.T @ self.whole.gram(weights) @ self.matrix)

    def quadratic(self, matrix: Array) -> Array:
        return self.whole.quadratic(self.matrix @ matrix @ self.matrix.T)

    def add_sums(self, sums: Array, r: Array, groups: Array) -> None:
        wide = np.zeros((self.whole.width, sums.shape[1]))
        self.whole.add_sums(wide, r, groups)
        sums += self.matrix.T @ wide


@dataclass(frozen=True)
class Bounds(Predictor):
    """What the likelihood needs: the cutpoints above and below each row's own outcome, less xb."""

    cuts: int

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        edges = np.concatenate([[-_FAR], theta[-self.cuts :], [_FAR]])
        bounds = np.array([edges[1:].take(block.y), edges.take(block.y)])
        bounds -= block.dot(np.append(0.0, theta[: -self.cuts]))
        return bounds, _BoundsJacobian(block, self.cuts)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        raise NotImplementedError("Ordered gives the means.")


@dataclass(slots=True)
class _BoundsJacobian:
    """A row has two cutpoints, so its cost hardly grows with their number."""

    block: Block
    cuts: int

    @property
    def width(self) -> int:
        return self.block.width - 1 + self.cuts

    def _by_outcome(self, values: Array) -> Array:
        return np.bincount(self.block.y, values, self.cuts + 1)

    def _by_cut(self, r: Array) -> Array:
        """Each row's two values, in the places of its two cutpoints."""
        size = self.block.size
        placed, lower = np.zeros((self.cuts + 2) * size), self.block.y * size + np.arange(size)
        placed[lower + size], placed[lower] = r
        return placed.reshape(-1, size)[1:-1]

    def tdot(self, r: Array) -> Array:
        return np.append(-self.block.tdot(r[0] + r[1])[1:], self._by_outcome(r[0])[:-1] + self._by_outcome(r[1])[1:])

    def gram(self, weights: Array | None = None) -> Array:
        assert weights is not None
        both, slopes = weights[0] + weights[1], self.block.width - 1
        gram = np.zeros((self.width, self.width))
        gram[:slopes, :slopes] = self.block.gram(both[0] + both[1])[1:, 1:]
        gram[:slopes, slopes:] = -self.block.tdot(self._by_cut(both))[1:]
        gram[slopes:, :slopes] = gram[:slopes, slopes:].T
        cuts = np.arange(slopes, self.width)
        gram[cuts, cuts] = self._by_outcome(weights[0, 0])[:-1] + self._by_outcome(weights[1, 1])[1:]
        gram[cuts[1:], cuts[:-1]] = gram[cuts[:-1], cuts[1:]] = self._by_outcome(weights[0, 1])[1:-1]
        return gram

    def quadratic(self, matrix: Array) -> Array:
        block, slopes = self.block, self.block.width - 1
        own = np.array([block.y + 1, block.y])
        across = np.take_along_axis(block.dot(np.pad(matrix[:slopes, slopes:], ((1, 0), (1, 1)))), own, 0)
        among = np.pad(matrix[slopes:, slopes:], 1)[own[:, None], own]
        return np.asarray(block.quadratic(np.pad(matrix[:slopes, :slopes], (1, 0))) - across - across[:, None] + among)

    def add_sums(self, sums: Array, r: Array, groups: Array) -> None:
        slopes = self.block.width - 1
        # The intercept's sums go to a row that is then discarded.
        wide = np.zeros((slopes + 1, sums.shape[1]))
        self.block.add_sums(wide, r[0] + r[1], groups)
        sums[:slopes] -= wide[1:]
        Block(self._by_cut(r)).add_sums(sums[slopes:], np.ones(self.block.size), groups)
