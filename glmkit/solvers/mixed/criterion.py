"""The deviance of a mixed model, with the coefficients and the residual variance profiled out.

Each set of correlated effects has the covariance T S S T' times the residual variance, where T are its fixed
`loadings` and the symmetric root S is the parameter. Any S is valid, so a variance of 0 and a correlation of 1 are
ordinary points, at which an eigenvalue of S is 0. Unlike a Cholesky factor, S stays identified there.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.solvers.cholesky import cholesky, inverse, solve_lower
from glmkit.solvers.mixed.elimination import Elimination, Orthogonalised

# An eigenvalue of a root that stands for 0, and can be divided by.
_TINY = 1e-30


class Correlated(NamedTuple):
    """Some correlated effects of a grouping. Their columns times the `loadings` have a mean square of 1."""

    grouping: int
    loadings: Array


class Root(NamedTuple):
    """A symmetric matrix, by its eigenvalues, none of which is negative, and its eigenvectors."""

    values: Array
    vectors: Array

    @classmethod
    def diagonal(cls, values: Array) -> "Root":
        return cls(values, np.eye(len(values)))

    @property
    def factor(self) -> Array:
        """A matrix that has the same product with its transpose."""
        return self.vectors * self.values

    def moved(self, change: Array) -> "Root":
        """The root after a change that is given in its eigenvectors."""
        if not change.any():
            return self
        values, vectors = np.linalg.eigh(np.diag(self.values) + change)
        return Root(np.abs(values), self.vectors @ vectors)


class Direction(NamedTuple):
    """One parameter: a symmetric change to the root of one of the `sets`, in its eigenvectors."""

    position: int
    change: Array


@dataclass(frozen=True)
class Criterion:
    """`log_weights` is the sum of the logs of the weights that are inverse variances."""

    data: Orthogonalised
    sets: tuple[Correlated, ...]
    nobs: int
    reml: bool
    log_weights: float

    @property
    def df(self) -> int:
        """What the residual sum of squares is divided by."""
        return self.nobs - (len(self.data.within) - 1 if self.reml else 0)

    @property
    def linear_deviance(self) -> float:
        """The deviance with no random effects."""
        return self.deviance(np.linalg.cholesky(self.data.products.gram).diagonal(), 0.0)

    def deviance(self, pivots: Array, log_determinant: float) -> float:
        """Minus twice the log likelihood, from the diagonal of the factor of Q' inv(V) Q and the determinant of V."""
        restriction = 2 * float(np.log(pivots[:-1]).sum()) if self.reml else 0.0
        residuals = self.df * (1 + math.log(2 * math.pi * pivots[-1] ** 2 / self.df))
        return log_determinant + restriction + residuals - self.log_weights

    @cached_property
    def noises(self) -> list[float]:
        """For each set, the root at which an average level's effect is as large as the error in its mean."""
        noises = []
        for grouping, loadings in self.sets:
            own = self.data.products.own[grouping]
            total = np.trace(loadings.T @ own.sum(axis=-1) @ loadings)
            noises.append(math.sqrt(own.shape[-1] * loadings.shape[1] / total))
        return noises

    @cached_property
    def collinearity(self) -> float:
        """The largest condition number of a grouping's standardised columns. It is 1 if they are all in one set."""
        numbers = [1.0]
        for i, own in enumerate(self.data.products.own):
            loadings = np.hstack([each.loadings for each in self.sets if each.grouping == i])
            squares = np.linalg.eigvalsh(loadings.T @ own.sum(axis=-1) @ loadings)
            # Columns that are exactly collinear, such as 1 and all the levels of a factor, hide no minimum.
            numbers.append(math.sqrt(squares[-1] / squares[squares > 1e-13 * squares[-1]].min()))
        return max(numbers)

    def multiple(self, size: float) -> list[Root]:
        """Roots that are all this multiple of the identity."""
        return [Root.diagonal(np.full(each.loadings.shape[1], size)) for each in self.sets]


class Iterate:
    """The criterion at some roots. It raises `LinAlgError` where rounding error leaves no residual."""

    def __init__(self, criterion: Criterion, roots: Sequence[Root]) -> None:
        self.criterion, self.roots = criterion, roots
        self.axes = [each.loadings @ root.vectors for each, root in zip(criterion.sets, roots, strict=True)]
        columns: list[list[Array]] = [[] for _ in criterion.data.products.own]
        for each, axes, root in zip(criterion.sets, self.axes, roots, strict=True):
            columns[each.grouping].append(axes * np.maximum(root.values, _TINY))
        self.elimination = Elimination(criterion.data, [np.hstack(each) for each in columns])
        if (lower := cholesky(self.elimination.gram)) is None:
            raise np.linalg.LinAlgError
        self._lower = lower[:-1, :-1]
        self.theta = solve_lower(self._lower, lower[-1, :-1], transposed=True)
        self.scale = float(lower[-1, -1] ** 2 / criterion.df)
        self.deviance = criterion.deviance(lower.diagonal(), self.elimination.log_determinant)

    @cached_property
    def bread(self) -> Array:
        """The covariance of theta over the residual variance."""
        return inverse(self._lower)

    @cached_property
    def scores(self) -> list[Array]:
        """For each grouping, Z' inv(V) times the residuals. G times them is the predicted effects."""
        weights = np.append(-self.theta, 1.0)
        return [(weights @ each.reshape(len(each), -1)).reshape(each.shape[1:]) for each in self.elimination.across]

    @cached_property
    def moments(self) -> list[tuple[Array, Array]]:
        """For each set along its axes, the expected and the observed squares of the scores.

        The first less the second is the derivative of the deviance in the square of the root.
        """
        expected = list(self.elimination.own)
        if self.criterion.reml and len(self.theta):
            for i, across in enumerate(self.elimination.across):
                solved = (self.bread @ across[:-1].reshape(len(self.theta), -1)).reshape(across[:-1].shape)
                expected[i] = expected[i] - (across[:-1] @ solved.swapaxes(1, 2)).sum(axis=0)
        observed = [scores @ scores.T / self.scale for scores in self.scores]
        return [
            (axes.T @ expected[grouping] @ axes, axes.T @ observed[grouping] @ axes)
            for (grouping, _), axes in zip(self.criterion.sets, self.axes, strict=True)
        ]

    @cached_property
    def directions(self) -> list[Direction]:
        """The parameters about this point, each scaled so that a step of 1 is a large change."""
        directions = []
        for position, (root, noise) in enumerate(zip(self.roots, self.criterion.noises, strict=True)):
            sizes = np.hypot(root.values, noise)
            for a, b in combinations_with_replacement(range(len(sizes)), 2):
                change = np.zeros((len(sizes), len(sizes)))
                change[a, b] = change[b, a] = 2 / (1 / sizes[a] + 1 / sizes[b])
                directions.append(Direction(position, change))
        return directions

    def _changes(self, step: Array) -> list[Array]:
        changes = [np.zeros_like(root.vectors) for root in self.roots]
        for length, (position, change) in zip(step, self.directions, strict=True):
            changes[position] += length * change
        return changes

    def moved(self, step: Array) -> list[Root]:
        """The roots after a step in the `directions`."""
        return [root.moved(change) for root, change in zip(self.roots, self._changes(step), strict=True)]

    def gradient_at(self, other: "Iterate", step: Array) -> Array:
        """The gradient in this point's `directions`, at the `other` point to which a step leads."""
        slopes = []
        for ours, theirs, change, (expected, observed) in zip(
            self.roots, other.roots, self._changes(step), other.moments, strict=True
        ):
            rotation = ours.vectors.T @ theirs.vectors
            slopes.append(2 * rotation @ (expected - observed) @ rotation.T @ (np.diag(ours.values) + change))
        return np.array([np.vdot(slopes[position], change) for position, change in self.directions])

    @cached_property
    def gradient(self) -> Array:
        return self.gradient_at(self, np.zeros(len(self.directions)))

    def average_information(self) -> Array:
        """The mean of the observed and the expected Hessian (Gilmour and others, 1995), which needs no traces."""
        count = len(self.directions)
        effects = [np.zeros((count, *scores.shape)) for scores in self.scores]
        bend = np.zeros((count, count))
        for k, (position, change) in enumerate(self.directions):
            grouping, axes = self.criterion.sets[position].grouping, self.axes[position]
            values, (expected, observed) = self.roots[position].values, self.moments[position]
            effects[grouping][k] = axes @ (change * (values + values[:, None])) @ axes.T @ self.scores[grouping]
            slope = 2 * (expected - observed) @ change
            bend[k] = [np.vdot(slope, other) if place == position else 0.0 for place, other in self.directions]
        with_columns = sum(
            across.reshape(len(across), -1) @ each.reshape(count, -1).T
            for across, each in zip(self.elimination.across, effects, strict=True)
        )
        with_design = solve_lower(self._lower, np.asarray(with_columns)[:-1])
        with_residuals = np.append(-self.theta, 1.0) @ with_columns
        form = self.elimination.quadratic(effects) - with_design.T @ with_design
        form -= np.outer(with_residuals, with_residuals) / (self.scale * self.criterion.df)
        return np.asarray(form / self.scale + bend)
