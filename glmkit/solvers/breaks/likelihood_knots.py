"""Knots that maximise a likelihood.

As in least squares, the best knot in a gap of the data is at one of its ends, or where a fit of both the hinge and the
step puts it. That holds wherever the log likelihood is concave in the linear predictor.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.solvers.breaks.axis import Breaks
from glmkit.solvers.breaks.likelihoods import Candidate, Reweighted, stacked, with_break_at
from glmkit.solvers.breaks.profiles import outer_crossings

_PLACES_DRAWN = 200


@dataclass(frozen=True)
class LikelihoodKnots(Reweighted):
    """`columns` are orthonormal, and span x."""

    columns: Array

    @cached_property
    def _turn(self) -> float:
        """With a constant in the model, a hinge below this opens to the left, where it is further from x itself."""
        constant = np.ones(len(self.x))
        is_spanned = np.square(self.columns @ constant).sum() > (1 - 1e-12) * len(self.x)
        return float(self.x.mean()) if is_spanned else -np.inf

    def designs(self, points: Array, free: Mask | None = None) -> Array:
        """Each hinge is followed by its derivative in the knot, which is 0 unless that is `free`."""
        knots = points.T[:, :, None]
        sides = np.where(knots < self._turn, -1.0, 1.0)
        parts = [self.columns, np.maximum(sides * (self.x - knots), 0)]
        if free is not None:
            parts.append(-sides * free.T[:, :, None] * ((self.x > knots) == (sides > 0)))
        return stacked(parts, len(knots))

    def proposals(self, fit: Candidate, points: Array) -> Array:
        admitted = super().proposals(fit, points)
        settled = self._settled(admitted, np.ones(admitted.shape, bool), fit.eta)
        return np.unique(super().proposals(fit, np.hstack([points, settled])), axis=1)

    def scan(self, fit: Candidate, index: int) -> tuple[Array, Array]:
        if not self.can_try(self.axis.end):
            places, squares = self.about(fit).profile(self.breaks_of(fit), index)
            return places, squares - np.interp(fit.points[index], places, squares) + fit.deviance
        gaps = self.axis.moved(self.axis.cuts_at(fit.points), index)[index]
        lower = with_break_at(fit.points, index, self.axis.values[gaps - 1])
        inner = self._settled(lower, np.broadcast_to(self._only(fit, index), lower.shape), fit.eta)[index]
        places = np.union1d(np.append(lower[index], self._below(gaps[-1:])), inner)
        return places, self.deviances(with_break_at(fit.points, index, places), fit.eta)

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        fit = self.at(breaks.points)
        places, totals = self.scan(fit, index)
        if len(places) < _PLACES_DRAWN and self.can_try(_PLACES_DRAWN):
            places = np.union1d(places, np.linspace(places[0], places[-1], _PLACES_DRAWN))
            totals = self.deviances(with_break_at(fit.points, index, places), fit.eta)
        return places, totals

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        """The other knots follow each one, as far as their derivatives say."""
        fit, axis = self.at(breaks.points), self.axis.unrestricted
        guesses, ends = self.about(fit).intervals(breaks, rises), []
        for index, rise in enumerate(rises):
            first, last = axis.between(*axis.bounded(breaks.cuts)[[index, index + 2]])[[0, -1]]
            values = axis.values[first - 1 : last + 1]
            places = np.union1d(values, guesses[index]) if self.can_try(axis.end) else guesses[index]
            deviances = partial(self._with_others_free, fit, index)
            ends.append(outer_crossings(deviances, fit.points[index], places, values[[0, -1]], rise, self._precision))
        return np.array(ends)

    @property
    def _precision(self) -> float:
        return 1e-7 if self.can_try(self.axis.end) else 1e-3

    def _with_others_free(self, fit: Candidate, index: int, places: Array) -> Array:
        batch = with_break_at(fit.points, index, places)
        if len(batch) == 1:
            return self.deviances(batch, fit.eta)
        return self.fitted(batch, fit.eta, np.broadcast_to(~self._only(fit, index), batch.shape))[0]

    def _only(self, fit: Candidate, index: int) -> Mask:
        return np.asarray(np.arange(len(fit.points))[:, None] == index)

    def _below(self, cuts: Positions) -> Array:
        """The upper ends of these gaps, just short of the values that lie beyond them."""
        return np.asarray(np.nextafter(self.axis.values[cuts], -np.inf))

    def _settled(self, points: Array, free: Mask, start: Array) -> Array:
        """Each free knot at its best place in its gap. One that would leave stops at the end, and the others go on."""
        cuts, count = self.axis.cuts_at(points), len(points)
        lower, upper = self.axis.values[cuts - 1], self.axis.values[cuts]
        knots, free, pending = points.copy(), free.copy(), np.arange(points.shape[1])
        for _ in range(count):
            if not len(pending):
                break
            moving, low, high = free[:, pending], lower[:, pending], upper[:, pending]
            held = np.where(moving, low, knots[:, pending])
            theta = self.fitted(held, start, moving)[1].T
            bends, steps = theta[-2 * count : -count], theta[-count:]
            wanted = held + np.divide(steps, bends, out=np.zeros_like(steps), where=bends != 0)
            stopped = (wanted < low) | (wanted > high)
            knots[:, pending], free[:, pending] = wanted.clip(low, high), moving & ~stopped
            pending = pending[stopped.any(axis=0) & free[:, pending].any(axis=0)]
        # A knot on a value has that value on its left, unless the right needs it.
        admitted = self.axis.admits(self.axis.cuts_at(knots))
        return np.where(admitted, knots, np.minimum(knots, self._below(cuts)))
