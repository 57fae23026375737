"""Inference that allows for the search for a jump.

The data seldom rules out every other place for a jump, and the coefficients move with it. So the covariance is the
mean squared distance from the estimates of the fits at all the places that are not rejected, and a band is the widest
of theirs. Where only one place is left, both are those of a known break.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.errors import ConvergenceError
from glmkit.estimators.piecewise.design import in_basis_of, solve, with_breaks_moved
from glmkit.estimators.piecewise.search import SortedSample
from glmkit.inference.breaks import jump_critical_value
from glmkit.solvers.breaks.axis import Breaks, Search
from glmkit.solvers.breaks.curves import Curves
from glmkit.solvers.contract import Optimum

# The places that count are fixed at this level, so that the standard errors do not depend on level=.
_LEVEL = 0.95
_RIVALS_ON_A_SIDE = 12
# With less than this share of its information left, a direction is not identified at the rival place.
_LEAST_INFORMATION = 1e-9


class Rival(NamedTuple):
    """The fit with its breaks known to be at other points, in the working basis of the best one.

    It represents the places nearby. The two rows of `ends` are the points with the moved jump at their first and last.
    """

    points: Array
    ends: Array
    theta: Array
    covariance: Array


class _Move(NamedTuple):
    """The fit with one jump elsewhere. `growth` is the square root of its whitened bread."""

    points: Array
    ends: Array
    weight: float
    theta: Array
    growth: Array

    def increase(self, whitened: Array) -> Array:
        """What the move adds to a covariance. Any kind is taken to grow as the classical one does."""
        return np.asarray(self.growth @ whitened @ self.growth - whitened)


@dataclass(frozen=True)
class _Whitening:
    """Coordinates in which the best fit's bread is the identity. `root` leads from them, and `inverse` to them."""

    root: Array
    inverse: Array

    @classmethod
    def of(cls, bread: Array) -> "_Whitening":
        scale = np.sqrt(np.where(bread.diagonal() > 0, bread.diagonal(), 1.0))
        sizes, directions = np.linalg.eigh(np.nan_to_num(bread / scale / scale[:, None]))
        real = sizes > 1e-15 * sizes.max()
        roots, directions = np.sqrt(sizes[real]), directions[:, real]
        return cls(scale[:, None] * directions * roots, (directions / roots).T / scale)

    def whitened(self, covariance: Array) -> Array:
        return np.asarray(self.inverse @ np.nan_to_num(covariance) @ self.inverse.T)

    def restored(self, whitened: Array) -> Array:
        return np.asarray(self.root @ whitened @ self.root.T)


@dataclass(frozen=True)
class SearchedJumps:
    """A fit whose jumps were searched for. `variances` are those of the errors, one for each jump."""

    ordered: SortedSample
    search: Search
    breaks: Breaks
    optimum: Optimum
    variances: Array

    def allow_for_search(self, estimates: Estimates) -> tuple[Estimates, tuple[Rival, ...]]:
        """The estimates with a wider covariance, and the rival fits. Each jump moves with the others fixed."""
        theta, known = estimates.theta, estimates.covariance
        whitening = _Whitening.of(self.optimum.bread)
        moves = [list(self._moves(whitening, index)) for index in range(len(self.breaks.cuts))]
        points, whitened = self.breaks.points, whitening.whitened(known)
        rivals = [Rival(points, self._ends(at, cut), theta, known) for at, cut in enumerate(self.breaks.cuts[:, None])]
        for move in chain(*moves):
            increase = whitening.restored(move.increase(whitened))
            rivals.append(Rival(move.points, move.ends, move.theta, known + increase))

        def widened(covariance: Array) -> Array:
            whitened = whitening.whitened(covariance)
            for own in filter(None, moves):
                shifts = [whitening.inverse @ (move.theta - theta) for move in own]
                terms = (m.weight * (m.increase(whitened) + np.outer(d, d)) for m, d in zip(own, shifts, strict=True))
                # The search lowers no variance, so only the positive part is added.
                sizes, directions = np.linalg.eigh(sum(terms, np.zeros_like(whitened)))
                covariance = covariance + whitening.restored(directions * sizes.clip(0) @ directions.T)
            return covariance

        ways = tuple(map(widened, estimates.one_way_covariances))
        return replace(estimates, covariance=widened(known), one_way_covariances=ways), tuple(rivals)

    def _moves(self, whitening: _Whitening, index: int) -> Iterator[_Move]:
        fits = self._refits if self.ordered.plan.nonlinear else self._updates
        for places, weights in self._places(index):
            groups = np.split(np.arange(len(places)), _group_starts(len(places)))
            cuts = np.array([places[group[weights[group].argmax()]] for group in groups])
            for cut, group, fit in zip(cuts, groups, fits(whitening, index, cuts), strict=True):
                if fit is not None:
                    yield _Move(self._points(index, cut), self._ends(index, places[group]), weights[group].sum(), *fit)

    def _points(self, index: int, cut: int) -> Array:
        """The points with one jump at this cut."""
        points = self.breaks.points.copy()
        points[index] = self.search.axis.values[cut - 1]
        return points

    def _ends(self, index: int, cuts: Positions) -> Array:
        """The points with one jump as far down, and as far up, as it can be in the gaps at these cuts."""
        ends, (lower, upper) = np.tile(self.breaks.points, (2, 1)), self.search.axis.hull(cuts)
        ends[:, index] = lower, np.nextafter(upper, -np.inf)
        return ends

    def _places(self, index: int) -> Iterator[tuple[Positions, Array]]:
        """For each side of a jump, outwards: the cuts that are not rejected, and their weights.

        A place weighs the square root of its likelihood. The likelihood itself gives the best place too much, since
        it was chosen for its noise as well: tests at 5% then reject up to 9% of true hypotheses.
        """
        if not self.variances[index] > 0:
            return
        points, totals = self.search.profile(self.breaks, index)
        cuts, best = self.search.axis.cuts_at(points), self.breaks.cuts[index]
        rises = (totals - totals[cuts == best]) / self.variances[index]
        accepted = rises <= jump_critical_value(_LEVEL)
        # The profile of nonlinear curves skips places, and those that it has take their weight.
        widths = np.gradient(cuts) if len(cuts) > 1 else np.ones(1)
        cuts, weights = cuts[accepted], widths[accepted] * np.exp(-rises[accepted].clip(0) / 4)
        weights /= weights.sum()
        for side in (-1, 1):
            beyond = side * (cuts - best) > 0
            if beyond.any():
                yield cuts[beyond][::side], weights[beyond][::side]

    def _updates(self, whitening: _Whitening, index: int, cuts: Positions) -> Iterator[tuple[Array, Array] | None]:
        """Theta and the growth at each cut. Only the rows that change segment are read."""
        edges = self.search.axis.edges
        moved = with_breaks_moved(self.ordered.sample, self.ordered.plan, self.optimum, self._points(index, cuts[-1]))
        gram, gradient = np.eye(len(whitening.inverse)), np.zeros(len(whitening.inverse))
        for ends in pairwise([self.breaks.cuts[index], *cuts]):
            for sign, optimum in ((1, moved), (-1, self.optimum)):
                rows = self.ordered.stretch(optimum.rows, slice(*sorted(edges[[*ends]])))
                own_gram, own_gradient = rows.reduce(partial(_normal_equations, optimum, whitening))
                gram += sign * own_gram
                gradient += sign * own_gradient
            sizes, directions = np.linalg.eigh(gram)
            identified = sizes > _LEAST_INFORMATION
            growth = directions / np.sqrt(np.where(identified, sizes, 1.0)) @ directions.T
            yield self.optimum.theta + whitening.root @ (growth @ (growth @ gradient)), growth

    def _refits(self, whitening: _Whitening, index: int, cuts: Positions) -> Iterator[tuple[Array, Array] | None]:
        """The same for nonlinear curves, which are fitted again. None where they have no minimum."""
        assert isinstance(self.search, Curves)
        for placed in self.search.axis.moved(self.breaks.cuts, index, cuts).T:
            try:
                rival = solve(self.ordered.sample, self.ordered.plan, self.search.at(placed))
            except ConvergenceError:
                yield None
                continue
            theta, bread = in_basis_of(self.optimum.predictor, rival)
            sizes, directions = np.linalg.eigh(whitening.whitened(bread))
            yield theta, directions * np.sqrt(sizes.clip(0)) @ directions.T


def _normal_equations(optimum: Optimum, whitening: _Whitening, block: Block) -> tuple[Array, Array]:
    columns = whitening.root.T @ block.matrix()
    weighted = block.weigh(columns)
    return weighted @ columns.T, weighted @ (block.y - block.dot(optimum.theta))


def _group_starts(count: int) -> Positions:
    """Where so many places divide into groups, each of which gets one fit.

    The groups shrink towards the last place, where a segment is smallest and its fit changes fastest.
    """
    if count <= _RIVALS_ON_A_SIDE:
        return np.arange(1, count)
    shares = np.linspace(1, 0, _RIVALS_ON_A_SIDE)[1:] ** 2
    return np.unique(count - 1 - (shares * count).astype(np.intp))
