"""A line that bends in a transform of the break variable, such as log(x), with its knots reported in x itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmkit.arrays import Array
from glmkit.estimators.piecewise.plan import Plan
from glmkit.solvers.breaks.axis import Axis, Breaks, Search

_HALVINGS = 64


@dataclass(frozen=True)
class TransformedHinges:
    """A search in the transform, or in its negative if it falls, that takes and gives points on the original `axis`."""

    axis: Axis
    hinges: Search
    plan: Plan

    def best(self, counts: range) -> list[Breaks]:
        return [self._original_breaks(breaks) for breaks in self.hinges.best(counts)]

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        knots, totals = self.hinges.profile(self._searched_breaks(breaks), index)
        return self._original(knots), totals

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        return self._original(self.hinges.intervals(self._searched_breaks(breaks), rises).ravel()).reshape(-1, 2)

    @cached_property
    def _sign(self) -> float:
        first, last = self.plan.transformed(self.axis.values[[0, -1]])
        return 1.0 if last > first else -1.0

    def _searched_breaks(self, breaks: Breaks) -> Breaks:
        return breaks._replace(points=self._sign * self.plan.transformed(breaks.points))

    def _original_breaks(self, breaks: Breaks) -> Breaks:
        return breaks._replace(points=self._original(breaks.points))

    def _original(self, knots: Array) -> Array:
        """The inverse of the transform, by bisection in the gap of the data that holds each knot."""
        searched = self.hinges.axis.values
        gaps = (self.hinges.axis.cuts_at(knots) - 1).clip(0)
        points = self.axis.values[gaps]
        inside = (knots > searched[gaps]) & (gaps < len(searched) - 1)
        low, high = points[inside], self.axis.values[gaps[inside] + 1]
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if ((middle == low) | (middle == high)).all():
                break
            below = (self._sign * self.plan.transformed(middle) <= knots[inside]) & (middle < high)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        points[inside] = low
        return np.asarray(points)
