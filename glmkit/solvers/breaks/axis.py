"""The distinct values of the break variable, and where they may be cut.

Cut `c` has the first `c` distinct values on its left, so tied rows are never split. Cuts 0 and `end` are the
two ends of the data. A batch of candidates is an array with a row for each break and a column for each
candidate.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from glmkit.arrays import Array, Mask, Positions


class Breaks(NamedTuple):
    """Where the segments meet: a row is on the left of a break if it does not exceed the break's point."""

    cuts: Positions
    points: Array
    theta: Array | None = None  # of nonlinear curves, which would be slow to find again


class Search(Protocol):
    """What each kind of piecewise model can do with its rows."""

    @property
    def axis(self) -> "Axis": ...

    def best(self, counts: range) -> list[Breaks]:
        """The best breaks, for each of these numbers of them."""

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        """Other points for one break between its neighbours, and the sum of squares with it at each."""

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        """For each break, the first and last point at which the sum of squares rises by no more than this.

        Points that leave a segment less than `min_size` count too.
        """


@dataclass(frozen=True)
class Axis:
    """A segment needs `min_size` observations, at `min_values` distinct values."""

    values: Array
    edges: Positions  # the rows on the left of each cut
    sizes: Array  # the observations on the left of each cut: more than the rows under frequency weights
    min_size: int = 1
    min_values: int = 1

    @classmethod
    def of(cls, x: Array, frequencies: Array | None = None) -> "Axis":
        """The axis of a sorted variable."""
        edges = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1], [True]]))
        sizes = edges if frequencies is None else np.append(0, np.cumsum(frequencies))[edges]
        return cls(x[edges[:-1]] if len(edges) <= len(x) else x, edges, sizes)

    @property
    def end(self) -> int:
        return len(self.values)

    @property
    def unrestricted(self) -> "Axis":
        """The axis on which a break may be anywhere. `min_size` limits the estimate, and not the truth."""
        return replace(self, min_size=1, min_values=1)

    def after(self, cut: int) -> int:
        """The first cut that can follow this one; past `end` if there is none."""
        enough = self.sizes.searchsorted(self.sizes[min(cut, self.end)] + self.min_size)
        return max(int(enough), cut + self.min_values)

    def before(self, cut: int) -> int:
        """The last cut that can precede this one; negative if there is none."""
        enough = self.sizes.searchsorted(self.sizes[cut] - self.min_size, "right") - 1
        return min(int(enough), cut - self.min_values)

    def between(self, start: int, stop: int) -> Positions:
        """The cuts that divide a stretch into two admissible segments."""
        return np.arange(self.after(start), self.before(stop) + 1)

    def moved(self, cuts: Positions, index: int, places: Positions | None = None) -> Positions:
        """A batch with one break at each of some places: by default, all that its neighbours leave."""
        places = self.between(*self.bounded(cuts)[[index, index + 2]]) if places is None else places
        batch = cuts[:, None].repeat(len(places), axis=1)
        batch[index] = places
        return batch

    def cuts_at(self, points: Array) -> Positions:
        """The cuts that have these points on their left."""
        return self.values.searchsorted(points, "right")

    def jumps_at(self, cuts: Positions) -> Breaks:
        """Jumps at these cuts. Each could be anywhere in its gap, and is named by the last value on its left."""
        return Breaks(cuts, self.values[cuts - 1])

    def hull(self, accepted: Positions) -> Array:
        """The outer ends of the gaps at these cuts."""
        return self.values[[accepted.min() - 1, accepted.max()]]

    def packed(self, most: int) -> list[int]:
        """The earliest place of each break, for as many breaks as the data allows, up to `most`."""
        cuts, last = [0], self.before(self.end)
        while len(cuts) <= most and (cut := self.after(cuts[-1])) <= last:
            cuts.append(cut)
        return cuts[1:]

    def spans(self, start: Positions, stop: Positions) -> Mask:
        """Whether the segments between these cuts are large enough."""
        return (stop - start >= self.min_values) & (self.sizes[stop] - self.sizes[start] >= self.min_size)

    def admits(self, cuts: Positions) -> Mask:
        """Which candidates of a batch leave every segment large enough."""
        bounds = self.bounded(cuts)
        return np.asarray(self.spans(bounds[:-1], bounds[1:]).all(axis=0))

    def tight(self, cuts: Positions) -> list[int]:
        """The segments that could give up a value at a break, but for `min_size`."""
        bounds = self.bounded(cuts)
        spare = np.diff(bounds) > self.min_values
        from_left, from_right = self.spans(cuts + 1, bounds[2:]), self.spans(bounds[:-2], cuts - 1)
        return [int(at) for at in np.flatnonzero(spare & ~(np.append(True, from_left) & np.append(from_right, True)))]

    def bounded(self, cuts: Positions) -> Positions:
        """Cuts with the two ends of the data around them."""
        ends = np.zeros((1, *cuts.shape[1:]), dtype=np.intp)
        return np.concatenate([ends, cuts, ends + self.end])

    def segments(self, cuts: Positions) -> list[slice]:
        """The rows of each segment."""
        return [slice(*rows) for rows in pairwise(self.edges[self.bounded(cuts)].tolist())]

    def at_cuts(self, by_row: Array) -> Array:
        """Of figures for every place between two rows, those for the cuts."""
        return by_row.take(self.edges, axis=-1) if self.end < self.edges[-1] else by_row
