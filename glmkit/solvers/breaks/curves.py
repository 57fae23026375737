"""Breaks between curves that are nonlinear in their parameters.

Each candidate segment takes a fit of its own. It descends from the fits of the most similar segments, and where
there is none yet, a search for starting values comes first. Few places can be fitted, so the tangents of the curves
are scanned over every place, to propose those that a grid would miss.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.progress import progress
from glmkit.solvers.breaks.axis import Axis, Breaks
from glmkit.solvers.breaks.jumps import Jumps
from glmkit.solvers.breaks.lattice import Effort, Lattice
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.search import search

_EFFORT = Effort(exhaustive=200, grid=60, beam=3, places=12)
# Segments are alike if their ends differ by less than this share of the longer one.
_ALIKE = 0.5
# Enough to rank the candidates. The best is fitted again in full.
_TOLERANCE, _STEPS = 1e-6, 40
_PROPOSALS, _MOST_ROUNDS = 5, 10


class Nonlinear(NamedTuple):
    """A curve, with starting values that are NaN where not given. `template` is its text, around the parameters."""

    curve: Curve
    start: Array
    bounds: Bounds
    template: tuple[str, ...]


@dataclass(frozen=True)
class Curves:
    """One curve for all segments or one for each."""

    axis: Axis
    rows: Callable[[slice], Rows]  # of a stretch of the sorted data
    curves: Sequence[Nonlinear]
    _fitted: dict[int, dict[tuple[int, int], Iterate]] = field(default_factory=dict)

    def best(self, counts: range) -> list[Breaks]:
        lattice = Lattice(self._ssr, self.axis.after(0), self.axis.before(self.axis.end), _EFFORT)
        return [self.at(self._refined(lattice.search(np.array(self.axis.packed(count))))) for count in counts]

    def at(self, cuts: Positions) -> Breaks:
        """These breaks, with the parameters of all their segments."""
        return self.axis.jumps_at(cuts)._replace(theta=np.concatenate([fit.theta for fit in self._segments(cuts)]))

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        batch = self._around(breaks, index)
        return self.axis.jumps_at(batch[index]).points, self._ssr(batch)

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        # A segment still needs a row more than its curve has parameters.
        free = replace(self, axis=replace(self.axis, min_size=min(self.axis.min_size, self.axis.min_values + 1)))
        return np.array([free._interval(breaks, index, rise) for index, rise in enumerate(rises)])

    def _interval(self, breaks: Breaks, index: int, rise: float) -> Array:
        """The places around the break and the tangents show where the ends are, and bisection finds them."""
        places, approximate = self._tangent_profile(breaks.cuts, index)
        likely = places[
            (approximate <= approximate[places == breaks.cuts[index]] + rise) | (places == breaks.cuts[index])
        ]
        places = np.union1d(self._around(breaks, index)[index], likely[[0, -1]])
        totals = self._ssr(self.axis.moved(breaks.cuts, index, places))
        most = totals[places.searchsorted(breaks.cuts[index])] + rise
        ends = []
        for at, side in zip(np.flatnonzero(totals <= most)[[0, -1]], (-1, 1), strict=True):
            inside, outside = places[at], places[np.clip(at + side, 0, len(places) - 1)]
            while abs(outside - inside) > 1:
                middle = (inside + outside) // 2
                (total,) = self._ssr(self.axis.moved(breaks.cuts, index, np.array([middle])))
                inside, outside = (middle, outside) if total <= most else (inside, middle)
            ends.append(inside)
        return self.axis.hull(np.array(ends))

    def _refined(self, cuts: Positions) -> Positions:
        """The cuts, each moved for as long as the tangents propose a better place."""
        for _ in range(_MOST_ROUNDS):
            before = cuts
            for index in range(len(cuts)):
                places, approximate = self._tangent_profile(cuts, index)
                proposed = np.append(cuts[index], places[approximate.argsort(kind="stable")[:_PROPOSALS]])
                batch = self.axis.moved(cuts, index, proposed)
                cuts = batch[:, self._ssr(batch).argmin()]
            if np.array_equal(cuts, before):
                break
        return cuts

    def _tangent_profile(self, cuts: Positions, index: int) -> tuple[Positions, Array]:
        """Every place for one break, and about the sum of squares of the two segments that meet there."""
        axis, (start, stop) = self.axis, self.axis.bounded(cuts)[[index, index + 2]]
        rows, fits = self.rows(slice(*axis.edges[[start, stop]])), self._segments(cuts)
        tangents = [
            rows.collect(partial(_tangent, self.curves[at % len(self.curves)].curve, fits[at].theta), "a search")
            for at in (index, index + 1)
        ]
        y, weights = rows.collect(lambda block: np.array([block.y, block.weigh(np.ones(block.size))]), "a search")
        edges = axis.edges[start : stop + 1] - axis.edges[start]
        places, stretch = axis.between(start, stop), Axis(axis.values[start:stop], edges, edges)
        with np.errstate(all="ignore"):
            return places, Jumps.of(stretch, tangents, np.empty((0, len(y))), y, weights).ssr(places[None] - start)

    def _around(self, breaks: Breaks, index: int) -> Positions:
        """One break at every place that is near, and ever fewer further off."""
        places, steps = self.axis.moved(breaks.cuts, index)[index], np.geomspace(1, self.axis.end, 60).astype(np.intp)
        wanted = breaks.cuts[index] + np.concatenate([[0], steps, -steps])
        return self.axis.moved(breaks.cuts, index, np.unique(wanted.clip(places[0], places[-1])))

    def _ssr(self, batch: Positions) -> Array:
        totals = np.full(batch.shape[1], np.inf)
        for column in progress(np.flatnonzero(self.axis.admits(batch)), "Breaks"):
            totals[column] = sum(fit.ssr for fit in self._segments(batch[:, column]))
        return totals

    def _segments(self, cuts: Positions) -> list[Iterate]:
        ends = pairwise(self.axis.bounded(cuts).tolist())
        return [self._fit(segment % len(self.curves), *pair) for segment, pair in enumerate(ends)]

    def _fit(self, which: int, start: int, stop: int) -> Iterate:
        fitted = self._fitted.setdefault(which, {})
        if (start, stop) not in fitted:
            own = self.curves[which]
            criterion = SumOfSquares.of(self.rows(slice(*self.axis.edges[[start, stop]])), own.curve, own.bounds)
            distances = {(i, j): (abs(i - start) + abs(j - stop)) / max(j - i, stop - start) for i, j in fitted}
            alike = [fitted[ends] for ends in sorted(distances, key=distances.__getitem__) if distances[ends] < _ALIKE]
            # A fit that diverged is a poor start, so the nearest that converged is tried too.
            guides = [fit for fit in alike if fit.converged][:1] + [fit for fit in alike[:1] if not fit.converged]
            descents = [criterion.descend(guide.theta, _TOLERANCE, _STEPS) for guide in guides]
            if not any(np.isfinite(fit.ssr) for fit in descents):
                descents = [criterion.descend(search(criterion, own.start)[0].theta, _TOLERANCE, _STEPS)]
            fitted[start, stop] = min(descents, key=lambda fit: fit.ssr)
        return fitted[start, stop]


def _tangent(curve: Curve, theta: Array, block: Block) -> Array:
    """The curve's derivatives and its value, with zeros where it is undefined."""
    value, jacobian = curve.linearise(block, theta)
    return np.asarray(np.nan_to_num(np.vstack([jacobian.matrix(), value]), posinf=0.0, neginf=0.0))
