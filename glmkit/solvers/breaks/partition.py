"""The best partition into separate curves: dynamic programming, pruned by a bound that keeps it exact.

The best way to reach cut `j` with one more segment is the least of `before[i] + ssr(i, j)` over all `i`, which
is quadratic work. But take a block of `i` and a later block of `j`. All their segments hold the rows between
the blocks. Give half the weight of those rows to the left part of a segment and half to its right part, and
fit each alone: two fits cannot do worse than one, so

    ssr(i, j) >= ssr(left part of i) + ssr(right part of j).

That bounds a pair of blocks in the time it takes to go through each once, and it is close, since the rows in
between hold both fits near the true one. Pairs that cannot improve on what is known are dropped, and the rest
are split, down to single cuts.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.solvers.breaks.algebra import rounded
from glmkit.solvers.breaks.axis import Axis
from glmkit.solvers.breaks.sums import RunningSums, leftover

_SPLIT = 4
_CUTS_IN_A_BATCH = 8192
_BOUNDS_HELD = 16  # at once, for each cut: memory stays linear even if nothing can be dropped


def best_partitions(axis: Axis, curves: Sequence[RunningSums]) -> Iterator[Positions]:
    """The best cuts between the last curve and the first one, the first two, and so on to all of them."""
    cuts = axis.between(0, axis.end)
    best, after = np.full((2, axis.end + 1), np.inf)
    best[cuts] = curves[0].shares(np.zeros_like(cuts), cuts)
    after[cuts] = curves[-1].shares(cuts, np.full_like(cuts, axis.end))
    links: list[Positions] = []
    for count, curve in enumerate(curves[:-1], 1):
        if count > 1:
            stage = _Stage(axis, curve, best, after, final=count == len(curves) - 1)
            stage.run()
            best, links = stage.best, [stage.link, *links]
        path = [rounded(best + after).argmin()]
        for link in links:
            path.append(link[path[-1]])
        yield np.array(path[::-1])


@dataclass
class _Stage:
    """One more segment: finds the `best` sum of squares up to each cut, and the `link` to the cut before.

    In the `final` stage, only the cut that wins once the segment `after` it is added needs its true figure.
    """

    axis: Axis
    curve: RunningSums
    before: Array
    after: Array
    final: bool

    def __post_init__(self) -> None:
        self.best = np.full_like(self.before, np.inf)
        self.link = np.zeros(len(self.before), dtype=np.intp)

    def run(self) -> None:
        width = 1
        while width * _SPLIT <= self.axis.end:
            width *= _SPLIT
        pending = [(np.zeros((2, 1), dtype=np.intp), width)]
        while pending:
            parents, width = pending.pop()
            pairs = self._split(parents, width)
            if width == 1:
                self._offer(*pairs)
            elif pairs.size and (pairs := self._promising(pairs, width)).size:
                batches = math.ceil(pairs.shape[1] * _SPLIT / (_BOUNDS_HELD * self.axis.end // width))
                pending += [(batch, width // _SPLIT) for batch in np.array_split(pairs, batches, axis=1)]

    def _split(self, pairs: Positions, width: int) -> Positions:
        """The pairs of narrower blocks, by their first cuts, that hold an admissible segment."""
        offsets = np.indices((_SPLIT, _SPLIT)).reshape(2, 1, -1) * width
        narrower, end = (pairs[:, :, None] + offsets).reshape(2, -1), self.axis.end
        starts, stops = narrower
        return narrower[:, (stops <= end) & self.axis.spans(starts.clip(max=end), (stops + width - 1).clip(max=end))]

    def _promising(self, pairs: Positions, width: int) -> Positions:
        """The pairs of blocks that may hold something better than what is known."""
        starts, stops = (pairs[:, :, None] + np.arange(width)).clip(max=self.axis.end)
        step = max(_CUTS_IN_A_BATCH // width, 1)
        bounds = [self._bound(starts[at : at + step], stops[at : at + step]) for at in range(0, len(starts), step)]
        lowest, after = np.concatenate(bounds), self.after[stops]
        if self.final:
            may_improve = rounded(lowest + after) < rounded((self.best + self.after).min(keepdims=True))
        else:
            may_improve = (rounded(lowest) < rounded(self.best[stops])) & np.isfinite(after)
        # A block paired with itself has no rows in between, and so no bound.
        return pairs[:, may_improve.any(axis=1) | (pairs[0] == pairs[1])]

    def _bound(self, starts: Positions, stops: Positions) -> Array:
        """A lower bound on the sum of squares up to each stop, by way of any start in the same row."""
        low, high = self.curve.at(starts[:, :1], stops[:, -1:], starts, stops)
        halfway = ((low[..., -1:] + high[..., :1]) / 2).repeat(starts.shape[1], axis=-1)
        left = self.before[starts] + leftover(*self.curve.difference(low, halfway))
        right = leftover(*self.curve.difference(halfway, high))
        # The start with the lowest bound is likely to be good, and a good one lets others be dropped.
        likely = starts[:, 0] + left.argmin(axis=1)
        self._offer(likely.repeat(stops.shape[1]), stops.ravel())
        return np.asarray(left.min(axis=1, keepdims=True) + right)

    def _offer(self, starts: Positions, stops: Positions) -> None:
        """Keep those of these segments that improve on what is known."""
        admitted = self.axis.spans(starts, stops)
        starts, stops = starts[admitted], stops[admitted]
        totals = self.before[starts] + self.curve.shares(starts, stops)
        np.minimum.at(self.best, stops, totals)
        won = totals == self.best[stops]
        self.link[stops[won]] = starts[won]
