"""Breaks that maximise a likelihood.

Each candidate takes a fit of its own, so every place is tried only where the rows are few. Otherwise a grid of fits
gives the starts. About any fit the deviance is nearly a weighted sum of squares, which the searches for least squares
can minimise over every place. They propose, and the deviance of all the rows decides.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.solvers.breaks.algebra import rounded
from glmkit.solvers.breaks.axis import Axis, Breaks, Search
from glmkit.solvers.breaks.deviance import Deviance

# Candidates times rows: for trying every place, for a grid, and in one batch.
EXHAUSTIVE, _GRID, _BATCH = 2_000_000, 600_000, 40_000
_LEAST_GRID, _STARTS, _MOST_ROUNDS = 6, 3, 30
# The places of a break are divided into so many stretches, and the best of each is a rival.
_STRETCHES = 16


class Candidate(NamedTuple):
    """A fit with its breaks at some `points`, and its linear predictor."""

    deviance: float
    points: Array
    eta: Array


@dataclass(frozen=True)
class Reweighted:
    """What the searches for jumps and for knots share. A batch of points has a row for each break.

    `least_squares` makes the same search on an axis, for a working response and its weights.
    """

    axis: Axis
    x: Array
    deviance: Deviance
    least_squares: Callable[[Axis, Array, Array], Search]
    _fits: dict[tuple[float, ...], Candidate] = field(default_factory=dict, init=False)
    _searches: dict[tuple[float, ...], Search] = field(default_factory=dict, init=False)

    def designs(self, points: Array, free: Mask | None = None) -> Array:
        """The columns of each candidate in a batch."""
        raise NotImplementedError

    def proposals(self, fit: Candidate, points: Array) -> Array:
        """The admissible candidates that a batch of points leads to."""
        return np.asarray(points[:, self.axis.admits(self.axis.cuts_at(points))])

    def scan(self, fit: Candidate, index: int) -> tuple[Array, Array]:
        """Every place for one break, and the deviance there: exactly if the rows are few, and otherwise nearly."""
        raise NotImplementedError

    def starts(self, count: int) -> Array:
        """A batch of candidates from which to descend: the best of a grid, and the best about the unbroken fit."""
        cuts = self.axis.between(0, self.axis.end)
        most = max((EXHAUSTIVE if count == 2 else _GRID) // len(self.x), _LEAST_GRID)
        size = max(size for size in range(count, 2000) if math.comb(size, count) <= min(most, 20_000))
        places = cuts[np.unique(np.linspace(0, len(cuts) - 1, size + 2)[1:-1].round().astype(np.intp))]
        grid = np.array(list(combinations(places, count)), np.intp).reshape(-1, count).T
        grid = np.column_stack([self.axis.packed(count), grid])
        grid = self.axis.values[grid[:, self.axis.admits(grid)] - 1]
        order = self.deviances(grid, self.unbroken.eta).argsort(kind="stable")
        starts = grid[:, order[: _STARTS if most > 100 else 1]]
        return np.column_stack([starts, self._proposed(self.unbroken, count)])

    def best(self, counts: range) -> list[Breaks]:
        return [self.breaks_of(self._best(count)) for count in counts]

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        return self.scan(self.at(breaks.points), index)

    def about(self, fit: Candidate) -> Search:
        """The search for the least squares that approximate the deviance near a fit. The last one is kept."""
        if (key := tuple(fit.points.tolist())) not in self._searches:
            self._searches.clear()
            self._searches[key] = self.least_squares(self.axis, *self.deviance.linearised(fit.eta))
        return self._searches[key]

    def breaks_of(self, fit: Candidate) -> Breaks:
        return Breaks(self.axis.cuts_at(fit.points), fit.points)

    @cached_property
    def unbroken(self) -> Candidate:
        return self.at(np.empty(0), np.full(len(self.x), self.deviance.level))

    def at(self, points: Array, start: Array | None = None) -> Candidate:
        """The fit with the breaks at these points."""
        if (key := tuple(points.tolist())) not in self._fits:
            design = self.designs(points[:, None])
            deviance, theta = self.deviance.fit(design, self.unbroken.eta if start is None else start)
            self._fits[key] = Candidate(float(deviance[0]), points, theta[0] @ design[0])
        return self._fits[key]

    def fitted(self, points: Array, start: Array, free: Mask | None = None) -> tuple[Array, Array]:
        """The deviance and the coefficients of each candidate in a batch that is not empty."""
        step = max(_BATCH // len(self.x), 1)
        spans = [slice(first, first + step) for first in range(0, points.shape[1], step)]
        designs = (self.designs(points[:, span], None if free is None else free[:, span]) for span in spans)
        deviances, thetas = zip(*(self.deviance.fit(design, start) for design in designs), strict=True)
        return np.concatenate(deviances), np.concatenate(thetas)

    def deviances(self, points: Array, start: Array) -> Array:
        if len(self.x) > _BATCH / 2:
            return np.array([self.at(each, start).deviance for each in points.T])
        return self.fitted(points, start)[0] if points.shape[1] else np.empty(0)

    def can_try(self, candidates: int) -> bool:
        """Whether so many candidates can each have a fit."""
        return candidates * len(self.x) <= EXHAUSTIVE

    def _best(self, count: int) -> Candidate:
        if count == 1 and self.can_try(self.axis.end):
            return self._better(self.at(self.axis.values[np.array(self.axis.packed(1)) - 1]), exhaustive=True)
        starts = np.unique(self.starts(count), axis=1).T
        fits = sorted(map(self.at, starts), key=lambda fit: fit.deviance)
        # On many rows a start costs much, and the rivals of the best one cover the others.
        return min(map(self._descended, fits if self.can_try(100) else fits[:1]), key=lambda fit: fit.deviance)

    def _descended(self, fit: Candidate) -> Candidate:
        for _ in range(_MOST_ROUNDS):
            moved = self._least(fit, self._proposed(fit, len(fit.points)))
            if moved is fit and (moved := self._better(fit, self.can_try(self.axis.end))) is fit:
                break
            fit = moved
        return fit

    def _proposed(self, fit: Candidate, count: int) -> Array:
        (breaks,) = self.about(fit).best(range(count, count + 1))
        return breaks.points[:, None]

    def _better(self, fit: Candidate, exhaustive: bool) -> Candidate:
        """The fit after each break in turn has moved to its best place."""
        for index in range(len(fit.points)):
            places, totals = self.scan(fit, index)
            chosen = [rounded(totals / self.deviance.total).argmin()] if exhaustive else self._rivals(fit, totals)
            fit = self._least(fit, with_break_at(fit.points, index, places[chosen]))
        return fit

    def _rivals(self, fit: Candidate, totals: Array) -> list[int]:
        """The best place of each stretch, where an approximate profile leaves it a chance."""
        shares = 1 / (1 + np.geomspace(len(totals), 1 / len(totals), _STRETCHES))
        stretches = [each for each in np.split(np.arange(len(totals)), (shares * len(totals)).astype(int)) if len(each)]
        bests = np.array([each[totals[each].argmin()] for each in stretches])
        around = np.minimum(totals[(bests - 1).clip(0)], totals[(bests + 1).clip(max=len(totals) - 1)])
        margin = (self.unbroken.deviance - fit.deviance) / 2 + 5 * fit.deviance / len(self.x)
        return [int(at) for at in bests[(totals[bests] <= around) & (totals[bests] <= fit.deviance + abs(margin))]]

    def _least(self, fit: Candidate, points: Array) -> Candidate:
        """The best of a fit and of what a batch of points leads to."""
        points = self.proposals(fit, points)
        deviances = self.deviances(points, fit.eta)
        if not len(deviances) or not deviances.min() < fit.deviance - 1e-13 * self.deviance.total:
            return fit
        best = self.at(points[:, deviances.argmin()], fit.eta)
        return best if best.deviance < fit.deviance else fit


def stacked(parts: Sequence[Array], candidates: int) -> Array:
    """Designs side by side, of which some are the same for every candidate."""
    return np.concatenate([np.broadcast_to(part, (candidates, *part.shape[-2:])) for part in parts], axis=1)


def with_break_at(points: Array, index: int, places: Array | Positions) -> Array:
    """A batch with one break at each of some places."""
    batch = points[:, None].repeat(len(places), axis=1)
    batch[index] = places
    return batch
