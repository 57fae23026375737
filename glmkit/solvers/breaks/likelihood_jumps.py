"""Jumps that maximise a likelihood."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.solvers.breaks.algebra import eliminate, rounded
from glmkit.solvers.breaks.axis import Breaks
from glmkit.solvers.breaks.deviance import normal_equations, on_either_side
from glmkit.solvers.breaks.likelihoods import Candidate, Reweighted, stacked, with_break_at

# In units of a row's mean deviance.
_TRUSTED_GAIN = 20


@dataclass(frozen=True)
class LikelihoodJumps(Reweighted):
    """`curves` has the orthonormal columns of each segment, and `common` those that they share."""

    curves: Sequence[Array]
    common: Array
    _tables: dict[int, Array] = field(default_factory=dict, init=False)

    def designs(self, points: Array, free: Mask | None = None) -> Array:
        count, candidates = points.shape
        segments = (self.x > points[:, :, None]).sum(axis=0)[:, None]
        curves = [*self.curves[:count], self.curves[-1]] if count else self.curves[:1]
        return stacked([*(own * (segments == at) for at, own in enumerate(curves)), self.common], candidates)

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        free, fit, ends = replace(self, axis=self.axis.unrestricted), self.at(breaks.points), []
        for index, rise in enumerate(rises):
            places, totals = free.scan(fit, index)
            best, most = int(places.searchsorted(fit.points[index])), fit.deviance + rise
            sides = (slice(None, best), slice(None, best, -1))
            outermost = [self._outermost(fit, index, places[side], totals[side], most) for side in sides]
            ends.append(self.axis.hull(self.axis.cuts_at(np.array(outermost))))
        return np.array(ends)

    def _outermost(self, fit: Candidate, index: int, places: Array, totals: Array, most: float) -> float:
        """The first of some places, which run inwards to a break, whose deviance is no more than the `most`.

        The `totals` may be approximate. Only a place that they put below all those before it is tried, by bisection.
        """
        likely = places[(totals <= np.minimum.accumulate(totals)) & (totals <= most + (most - fit.deviance) / 2)]

        def is_accepted(place: float) -> bool:
            points = with_break_at(fit.points, index, np.array([place]))
            return bool(self.fitted(points, fit.eta)[0][0] <= most)

        return float([*likely, fit.points[index]][bisect_left(likely, True, key=is_accepted)])

    def scan(self, fit: Candidate, index: int) -> tuple[Array, Array]:
        cuts = self.axis.moved(self.axis.cuts_at(fit.points), index)[index]
        places = self.axis.values[cuts - 1]
        if self.can_try(self.axis.end):
            return places, self.deviances(with_break_at(fit.points, index, places), fit.eta)
        return places, self._after_one_step(fit, index, cuts)

    def starts(self, count: int) -> Array:
        if not len(self.common) and self.can_try(self.axis.end**2 // 4):
            return self.axis.values[self._partition(count) - 1][:, None]
        return super().starts(count)

    @np.errstate(all="ignore")
    def _after_one_step(self, fit: Candidate, index: int, cuts: Positions) -> Array:
        """The deviance that Newton's method predicts at each cut, with each row under its new segment's curve."""
        (theta,) = self.fitted(fit.points[:, None], fit.eta)[1]
        around = np.concatenate([[-np.inf], fit.points, [np.inf]])[[index + 2, index]]
        edges = np.concatenate([[0], self.axis.edges[cuts], [len(self.x)]])
        sides = self.designs(with_break_at(fit.points, index, around))
        sums = on_either_side(*(normal_equations(side, self.deviance.terms(theta @ side), edges) for side in sides))
        before = sums[-1, -1].copy()
        after = eliminate([sums[at, at:] for at in range(len(sums))], 1e-13 * sums.diagonal().T)
        # A step that promises much is not to be trusted, and the sum of squares about the fit takes its place.
        places, squares = self.about(fit).profile(self.breaks_of(fit), index)
        rises = np.interp(self.axis.values[cuts - 1], places, squares) - np.interp(fit.points[index], places, squares)
        trusted = before - after < _TRUSTED_GAIN * fit.deviance / len(self.x)
        return np.where(trusted, after, np.fmin(before, fit.deviance + rises))

    def _partition(self, count: int) -> Positions:
        """The best cuts, by dynamic programming over a fit of every segment."""
        best, links = self._segments(0)[0], list[Positions]()
        for segment in [*range(1, count), len(self.curves) - 1]:
            totals = rounded((best[:, None] + self._segments(segment)) / self.deviance.total) * self.deviance.total
            best, links = totals.min(axis=0), [totals.argmin(axis=0), *links]
        path = [self.axis.end]
        for link in links:
            path.append(link[path[-1]])
        return np.array(path[:0:-1])

    def _segments(self, segment: int) -> Array:
        """By its first and last cut, the deviance of a segment with this one's curve."""
        own, axis, rows = self.curves[segment], self.axis, np.arange(len(self.x))
        if id(own) not in self._tables:
            table = np.full((axis.end + 1, axis.end + 1), np.inf)
            for start in [0, *axis.between(0, axis.end)]:
                stops = np.arange(axis.after(start), axis.end + 1)
                inside = (rows >= axis.edges[start]) & (rows < axis.edges[stops, None])
                table[start, stops] = self.deviance.fit(own * inside[:, None], self.unbroken.eta, inside)[0]
            self._tables[id(own)] = table
        return self._tables[id(own)]
