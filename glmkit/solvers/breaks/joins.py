"""Breaks at which different curves meet.

With the breaks held, that is a fit under one constraint for each. The normal equations about one fit give the result
of a constrained step at every other place of a break: exactly for linear least squares, and otherwise nearly. The
profile is continuous, so each of its lowest minima is narrowed down, and then has a fit of its own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions, spread
from glmkit.errors import ConvergenceError
from glmkit.solvers.breaks.axis import Axis, Breaks
from glmkit.solvers.breaks.deviance import Deviance, normal_equations, on_either_side, solve_scaled
from glmkit.solvers.breaks.likelihoods import with_break_at
from glmkit.solvers.breaks.profiles import lowest_minima, outer_crossings
from glmkit.solvers.nonlinear.curve import Bounds

_GRID, _STARTS, _PLACES = 12, 3, 1000
_MOST_STEPS, _MOST_HALVINGS, _MOST_ROUNDS = 60, 30, 40


class Piece(NamedTuple):
    """A segment's curve. Each function takes its parameters, and gives its values and their derivatives."""

    bounds: Bounds
    in_rows: Callable[[Array, slice], tuple[Array, Array]]
    at_points: Callable[[Array, Array], tuple[Array, Array]]


class _Fit(NamedTuple):
    deviance: float
    points: Array
    theta: Array


@dataclass(frozen=True)
class Joins:
    """A search for one break fewer than there are `pieces`. Theta has their parameters, then those of `common`.

    `start` gives a theta for some cuts, at which the curves need not meet.
    """

    axis: Axis
    pieces: Sequence[Piece]
    common: Array
    deviance: Deviance
    start: Callable[[Positions], Array]
    _fits: list[_Fit] = field(default_factory=list, init=False)

    def best(self, counts: range) -> list[Breaks]:
        fits = sorted((self._fit(points, self.start(cuts)) for cuts, points in self._grid()), key=_deviance)
        return [self._as_breaks(min(map(self._descended, fits[:_STARTS]), key=_deviance))]

    def at(self, points: Array) -> Breaks:
        """These breaks, with the parameters of all their segments."""
        return self._as_breaks(self._fit(points, self.start(self.axis.cuts_at(points))))

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        fit = self._known(breaks)
        places = self._places(self.axis, fit, index)
        places = np.union1d(places[spread(len(places), 100)], fit.points[index])
        return places, self._refitted(fit, index, None, places)

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        """The other breaks follow each one, which is the same as letting their curves part."""
        fit, ends = self._known(breaks), []
        for index, rise in enumerate(rises):
            joined = np.arange(len(rises)) == index
            places = np.union1d(self._places(self.axis.unrestricted, fit, index), fit.points[index])
            likely = places[self._stepped(fit, index, joined)(places) <= fit.deviance + rise]
            rivals = [other.points[index] for other in self._fits if other.deviance <= fit.deviance + rise]
            tried = np.concatenate([likely[:1], likely[-1:], rivals])
            profile = partial(self._refitted, fit, index, joined)
            ends.append(
                outer_crossings(
                    profile, fit.points[index], tried[[tried.argmin(), tried.argmax()]], places[[0, -1]], rise, 1e-5
                )
            )
        return np.array(ends)

    @cached_property
    def _spans(self) -> list[slice]:
        widths = (len(piece.bounds.lower) for piece in self.pieces)
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(
            *np.hstack([*(piece.bounds for piece in self.pieces), np.outer([-1, 1], [np.inf] * len(self.common))])
        )

    def _known(self, breaks: Breaks) -> _Fit:
        self._fits.append(self._fit(breaks.points, self.start(breaks.cuts) if breaks.theta is None else breaks.theta))
        return self._fits[-1]

    def _as_breaks(self, fit: _Fit) -> Breaks:
        if not np.isfinite(fit.deviance):
            raise ConvergenceError("The curves cannot be made to meet. Check their forms, or leave out continuous=.")
        return Breaks(self.axis.cuts_at(fit.points), fit.points, fit.theta)

    def _grid(self) -> list[tuple[Positions, Array]]:
        count, cuts = len(self.pieces) - 1, self.axis.between(0, self.axis.end)
        size = max(size for size in range(count, _GRID + count) if math.comb(size, count) <= 5 * _GRID)
        places = np.unique(cuts[np.linspace(0, len(cuts) - 1, size).round().astype(np.intp)])
        grid = np.unique([self.axis.packed(count), *combinations(places, count)], axis=0)
        return [(each, self.axis.values[each - 1]) for each in grid[self.axis.admits(grid.T)]]

    def _places(self, axis: Axis, fit: _Fit, index: int) -> Array:
        """Where one break may be: at the values of the data and between them."""
        gaps = axis.moved(axis.cuts_at(fit.points), index)[index]
        values = np.append(axis.values[gaps - 1], np.nextafter(axis.values[gaps[-1]], -np.inf))
        ranks = np.linspace(0, len(gaps), _PLACES)
        near_ends = np.geomspace(1, len(gaps), _PLACES // 4).round()
        ranks = np.concatenate([ranks, ranks.round(), near_ends, len(gaps) - near_ends])
        return np.unique(np.interp(ranks, np.arange(len(values)), values).clip(values[0], values[-1]))

    def _descended(self, fit: _Fit) -> _Fit:
        for _ in range(_MOST_ROUNDS if np.isfinite(fit.deviance) else 0):
            before = fit.deviance
            for index in range(len(fit.points)):
                places = np.union1d(self._places(self.axis, fit, index), fit.points[index])
                minima = lowest_minima(self._stepped(fit, index, None), places, self.axis.values)
                rivals = [self._fit(points, fit.theta) for points in with_break_at(fit.points, index, minima).T]
                self._fits.extend(rivals)
                fit = min([fit, *rivals], key=_deviance)
            fit = min([fit, self._crossing(fit)], key=_deviance)
            if not fit.deviance < before - 1e-11 * before - 1e-25 * self.deviance.total:
                break
        return fit

    @np.errstate(all="ignore")
    def _crossing(self, fit: _Fit) -> _Fit:
        """The fit at the points where the separate curves of these segments cross, found by the secant method."""
        theta = self._fit(fit.points, fit.theta, np.zeros(len(fit.points), bool)).theta
        cuts = self.axis.cuts_at(fit.points)
        trials = self.axis.values[[cuts - 1, cuts]].T
        for _ in range(8):
            gaps = self._gaps(trials, theta)[0].T
            step = np.nan_to_num(gaps[:, 1] * np.diff(trials)[:, 0] / np.diff(gaps)[:, 0], posinf=0.0, neginf=0.0)
            trials = np.column_stack([trials[:, 1], (trials[:, 1] - step).clip(*self.axis.values[[0, -1]])])
        return self._fit(trials[:, 1], theta) if self.axis.admits(self.axis.cuts_at(trials[:, 1])) else fit

    def _refitted(self, fit: _Fit, index: int, joined: Mask | None, places: Array) -> Array:
        """The deviance with one break at each place. Each fit starts from that of the nearest place so far."""
        fits, totals = [fit], np.empty(len(places))
        for at in np.abs(places - fit.points[index]).argsort():
            nearest = min(fits, key=lambda other: abs(other.points[index] - places[at]))
            moved = self._fit(with_break_at(fit.points, index, places[[at]])[:, 0], nearest.theta, joined)
            fits += [moved] if np.isfinite(moved.deviance) else []
            totals[at] = moved.deviance
        return totals

    def _linearised(self, cuts: Positions, theta: Array) -> tuple[Array, Array]:
        """The predictor in each row, and its derivatives."""
        own = self._spans[-1].stop
        eta, columns = theta[own:] @ self.common, np.zeros((len(theta), self.common.shape[1]))
        columns[own:] = self.common
        for piece, span, rows in zip(self.pieces, self._spans, self.axis.segments(cuts), strict=True):
            values, columns[span, rows] = piece.in_rows(theta[span], rows)
            eta[rows] += values
        return eta, columns

    def _gaps(self, points: Array, theta: Array) -> tuple[Array, Array]:
        """For each candidate of a batch and each break, the left curve less the right, and its derivatives."""
        gaps, slopes = np.zeros(points.T.shape), np.zeros((*points.T.shape, len(theta)))
        for index, places in enumerate(points):
            for sign, at in ((1, index), (-1, index + 1)):
                values, columns = self.pieces[at].at_points(theta[self._spans[at]], places)
                gaps[:, index] += sign * values
                slopes[:, index, self._spans[at]] = sign * columns.T
        return gaps, slopes

    @np.errstate(all="ignore")
    def _stepped(self, fit: _Fit, index: int, joined: Mask | None) -> Callable[[Array], Array]:
        """The deviance after one step from a fit, as a function of the places of one break."""
        cuts = self.axis.cuts_at(fit.points)
        ends = self.axis.moved(cuts, index, self.axis.bounded(cuts)[[index + 2, index]])
        linearised = [self._linearised(each, fit.theta) for each in ends.T]
        sides = [(columns, self.deviance.terms(eta)) for eta, columns in linearised]
        held = (fit.theta <= self._bounds.lower) | (fit.theta >= self._bounds.upper)
        chosen = slice(None) if joined is None else joined

        @np.errstate(all="ignore")
        def deviances(places: Array) -> Array:
            edges = self.axis.edges[self.axis.bounded(self.axis.cuts_at(places))]
            sums = on_either_side(*(normal_equations(*side, edges) for side in sides)).transpose(2, 0, 1)
            gaps, slopes = self._gaps(with_break_at(fit.points, index, places), fit.theta)
            steps = _constrained_steps(sums, gaps[:, chosen], slopes[:, chosen], held)[0]
            bordered = np.column_stack([steps, -np.ones(len(steps))])
            totals = np.einsum("ti,tij,tj->t", bordered, sums, bordered)
            return np.where(np.isfinite(totals), totals, np.inf)

        return deviances

    @np.errstate(all="ignore")
    def _fit(self, points: Array, theta: Array, joined: Mask | None = None) -> _Fit:
        """Gauss and Newton's method under the constraints. A step must lower the deviance plus a penalty on them."""
        cuts, chosen, bounds = self.axis.cuts_at(points), slice(None) if joined is None else joined, self._bounds

        def state(theta: Array) -> tuple[Array, Array, Array]:
            eta, columns = self._linearised(cuts, theta)
            sums = normal_equations(columns, self.deviance.terms(eta), np.array([0, len(eta)])).transpose(2, 0, 1)
            gaps, slopes = self._gaps(points[:, None], theta)
            return sums, gaps[:, chosen], slopes[:, chosen]

        now, penalty, floor = state(theta), 0.0, 1e-26 * self.deviance.total
        for _ in range(_MOST_STEPS):
            (step,), prices = _constrained_steps(*now, np.zeros(len(theta), bool))
            if (held := (bounds.clip(theta + step) == theta) & (theta + step != theta)).any():
                (step,), prices = _constrained_steps(*now, held)
            deviance, length = now[0][0, -1, -1], step @ now[0][0, :-1, :-1] @ step
            if not np.isfinite(length + deviance):
                break
            if length <= 1e-12 * deviance + floor:
                return _Fit(float(max(deviance - 2 * step @ now[0][0, :-1, -1], 0)), points, bounds.clip(theta + step))
            penalty = np.maximum(4 * np.abs(prices), penalty / 2)
            merit = deviance + np.sum(penalty * np.abs(now[1]))
            for halving in range(_MOST_HALVINGS):
                now = state(trial := bounds.clip(theta + step / 2**halving))
                if now[0][0, -1, -1] + np.sum(penalty * np.abs(now[1])) <= merit * (1 + 1e-13) + floor:
                    break
            else:
                break
            theta = trial
        # A fit that has not converged still counts if its curves meet.
        sums, gaps, _ = state(theta)
        meets = np.square(gaps).sum() * sums[0, :-1, :-1].size <= 1e-12 * sums[0, -1, -1] / len(self.common.T)
        return _Fit(float(sums[0, -1, -1]) if meets else math.inf, points, theta)


def _deviance(fit: _Fit) -> float:
    return fit.deviance


def _constrained_steps(sums: Array, gaps: Array, slopes: Array, held: Mask) -> tuple[Array, Array]:
    """For a stack of normal equations, the best steps that close the gaps, and Lagrange's multipliers."""
    size, count = len(held), gaps.shape[1]
    gram, slopes = sums[:, :-1, :-1] * np.outer(~held, ~held), slopes * ~held
    squares = gram.diagonal(axis1=1, axis2=2)
    norms = np.sqrt((slopes**2 / np.where(squares > 0, squares, np.inf)[:, None]).sum(axis=2))
    norms[norms == 0] = 1.0
    slopes = slopes / norms[..., None]
    system = np.block([[gram, slopes.mT], [slopes, np.zeros((len(sums), count, count))]])
    sides = np.concatenate([sums[:, :-1, -1] * ~held, -gaps / norms], axis=1)
    solution, known = np.full(sides.shape, np.nan), np.isfinite(system.sum(axis=(1, 2)) + sides.sum(axis=1))
    solution[known] = solve_scaled(system[known], sides[known, :, None])[..., 0]
    return solution[:, :size], solution[:, size:] / norms
