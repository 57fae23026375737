"""Breaks at which a line bends without a jump.

A knot at `k` adds the hinge `max(x - k, 0)` to the model. While `k` stays between two neighbouring values of
`x`, the hinge is that of one of them plus a multiple of the step between them. So the best knot in a gap
is at one of its ends, or where a regression on both hinge and step puts it (Hudson, 1966). That makes three
positions to a gap, and trying them all is exact.

With a constant in the model a hinge may as well open to the left. Each opens towards the nearer end of the
data, and its sums run from that end: they stay small, and little cancels when other columns are taken out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.progress import progress
from glmkit.solvers.breaks import algebra
from glmkit.solvers.breaks.algebra import NOISE_IN_SUMS, Triangle, eliminate, in_batches, inner, residualise, rounded
from glmkit.solvers.breaks.axis import Axis, Breaks
from glmkit.solvers.breaks.lattice import Effort, Lattice

_EFFORT = Effort(exhaustive=60_000, grid=8_000, beam=24, places=200)
_GAPS_IN_A_RUN = 32
# Where a profile is tried on either side of its minimum, as shares of the range of x.
_STEPS = np.outer([-1, 1], np.geomspace(1e-7, 1, 100)).ravel()
_VALUES_TRIED, _STEPS_AT_AN_END = 1000, 32


@dataclass(frozen=True)
class Hinges:
    """For each cut, sums over the rows beyond it, with `t` a row's distance from that end of the data."""

    axis: Axis
    turn: int  # the first cut whose hinge opens to the right
    sums: Array  # of t squared; then of 1, the orthonormal regressors and the residual; then of those times t
    total: float  # the sum of squares without a knot
    weight: float  # of all the rows

    @classmethod
    def of(cls, axis: Axis, x: Array, X: Array, y: Array, weights: Array | None) -> "Hinges":
        """The sums for a regression of y on X, which must span x."""
        basis, total = residualise(X, y, weights)
        w = np.ones(len(x)) if weights is None else weights
        weight = float(w.sum())
        has_constant = np.square(inner(basis[:-1], w)).sum() > (1 - 1e-12) * weight
        turn = int(axis.values.searchsorted(inner(x, w) / weight)) if has_constant else 0
        row = axis.edges[turn]
        t = np.concatenate([x[:row] - x[0], x[-1] - x[row:]])
        # A row's terms go to the place on its inner side, so the two running sums need no second array.
        sums, size = np.zeros((2 * len(basis) + 3, len(x) + 1)), len(basis) + 1
        sums[1, :-1] = w
        np.multiply(basis, w, out=sums[2 : size + 1, :-1])
        np.multiply(sums[1 : size + 1, :-1], t, out=sums[size + 1 :, :-1])
        np.multiply(sums[size + 1, :-1], t, out=sums[0, :-1])
        if row:
            sums[:, 1:row], sums[:, 0] = sums[:, : row - 1].cumsum(axis=1), 0
        backwards = sums[:, row:][:, ::-1]
        np.cumsum(backwards, axis=1, out=backwards)
        return cls(axis, turn, axis.at_cuts(sums), total, weight)

    def best(self, counts: range) -> list[Breaks]:
        placed = (self._several(count) if count > 1 else self._single() for count in counts)
        return [self._as_breaks(*each) for each in progress(placed, "Breaks", len(counts))]

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        gaps = self.axis.moved(breaks.cuts, index)[index]
        evenly = np.linspace(self.axis.values[gaps[0] - 1], self.axis.values[gaps[-1]], 200)
        return self._profile(breaks, index, np.append(self.axis.values[gaps - 1], evenly), None)

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        free = replace(self, axis=self.axis.unrestricted)
        return np.array([free._interval(breaks, index, rise) for index, rise in enumerate(rises)])

    def least_share(self, gaps: Positions) -> float:
        """The least share of the sum of squares that a single knot leaves, in any of these gaps."""
        return float(self._batched(self._best_in_gaps, gaps[None])[0].min())

    def _interval(self, breaks: Breaks, index: int, rise: float) -> Array:
        """The other knots follow this one, as far as their derivatives say."""
        values, knot = self.axis.values, breaks.points[index]
        others = np.arange(len(breaks.cuts))[:, None] != index

        def crossings(trials: Array) -> tuple[Array, Array]:
            """The first and last accepted trial above the rejected ones next to them, and the excess of each."""
            points, totals = self._profile(breaks, index, trials, others if others.any() else None)
            excess = np.sqrt(np.maximum(totals - totals[points.searchsorted(knot)], 0)) - np.sqrt(rise)
            inside = np.flatnonzero(excess <= 0)[[0, -1]]
            pairs = np.array([inside, np.clip(inside + np.array([-1, 1]), 0, len(points) - 1)])
            return points[pairs], excess[pairs]

        # Near an end of the data few rows lie beyond a knot, and the profile changes fastest.
        ranks = np.geomspace(1, len(values), 100).astype(np.intp)
        tried = [values[:: len(values) // _VALUES_TRIED + 1], values[ranks - 1], values[-ranks]]
        brackets, _ = crossings(np.concatenate([*tried, knot + (values[-1] - values[0]) * _STEPS]))
        between = np.linspace(brackets[0], brackets[1], _STEPS_AT_AN_END)
        (inside, outside), (below, above) = crossings(between.ravel())
        # The root of the rise is nearly straight in the knot, so it can be interpolated.
        return np.asarray(inside + (outside - inside) * below / np.where(inside == outside, np.inf, below - above))

    def _profile(self, breaks: Breaks, index: int, trials: Array, free: Array | None) -> tuple[Array, Array]:
        axis, bounds = self.axis, self.axis.bounded(breaks.cuts)
        first, last = axis.after(bounds[index]), axis.before(bounds[index + 2])
        points = np.unique(np.append(trials.clip(axis.values[first - 1], axis.values[last]), breaks.points[index]))
        cuts = axis.moved(breaks.cuts, index, axis.cuts_at(points).clip(first, last))
        knots = breaks.points[:, None].repeat(len(points), axis=1)
        knots[index] = points
        shares = self._batched(lambda c, k: eliminate(*self._cross_products(c, k, free)), cuts, knots)
        return points, np.maximum(shares, 0) * self.total

    def _single(self) -> tuple[Positions, Array]:
        gaps = self.axis.between(0, self.axis.end)
        gaps = self._promising(gaps) if len(gaps) > 100 * _GAPS_IN_A_RUN else gaps
        shares, knots = self._batched(self._best_in_gaps, gaps[None])
        best = [rounded(shares).argmin()]
        return gaps[best], knots[best]

    def _promising(self, gaps: Positions) -> Positions:
        """The runs of gaps that may hold the best single knot.

        A knot explains the squared cosine between the residuals and what the regressors leave of its hinge. Moving it
        changes no row of the hinge by more than the distance, which bounds the angle by which the hinge can turn.
        """
        firsts, values = gaps[::_GAPS_IN_A_RUN], self.axis.values
        triangle, noise = self._cross_products(firsts[None], values[firsts - 1][None])
        squares, on_hinge = triangle[0]
        lengths = np.sqrt(np.where(squares > 1e4 * noise[0], squares, np.nan))
        cosines = np.abs(on_hinge) / lengths
        turns = np.diff(values[np.append(firsts - 1, gaps[-1])]) * np.sqrt(self.weight) / lengths
        beaten = 1.001 * (cosines + turns) < np.fmax.reduce(cosines)
        return gaps.compress(np.repeat(~beaten, _GAPS_IN_A_RUN)[: len(gaps)])

    def _several(self, count: int) -> tuple[Positions, Array]:
        def shares(positions: Positions) -> Array:
            return eliminate(*self._cross_products(positions // 3, self._knots_at(positions)))

        def cost(positions: Positions) -> Array:
            admitted, costs = self.axis.admits(positions // 3), np.full(positions.shape[1], np.inf)
            costs[admitted] = self._batched(shares, positions[:, admitted])
            return rounded(costs)

        first, last = self.axis.after(0), self.axis.before(self.axis.end)
        # Among many narrow gaps, their lower ends show the local minima as well as their insides, for less work.
        lattice = Lattice(cost, 3 * first, 3 * last + 2, _EFFORT, stride=3, phase=int(last - first < 2000))
        positions = lattice.search(3 * np.array(self.axis.packed(count)))
        return positions // 3, self._knots_at(positions[:, None])[:, 0]

    def _as_breaks(self, cuts: Positions, knots: Array) -> Breaks:
        """A knot on a data point has that point on its left, unless the right needs it: then it is just below."""
        values = self.axis.values
        for ends in (values[cuts - 1], values[cuts]):
            knots = np.where(np.abs(knots - ends) <= 1e-9 * (values[cuts] - values[cuts - 1]), ends, knots)
        if self.axis.admits(natural := self.axis.cuts_at(knots)):
            return Breaks(natural, knots)
        return Breaks(cuts, np.minimum(knots, np.nextafter(values[cuts], -np.inf)))

    def _batched(self, function: Callable[..., Array], cuts: Positions, *others: Array) -> Array:
        return in_batches(function, 2 * len(self.sums) * len(cuts), cuts, *others)

    def _best_in_gaps(self, cuts: Positions) -> Array:
        """For a single knot in each of these gaps: the least share that it leaves, and where."""
        lower, upper = self.axis.values[cuts[0] - 1], self.axis.values[cuts[0]]
        triangle, noise = self._cross_products(cuts, lower[None], np.ones((1, 1)))
        (hinge, both, on_hinge), (step, on_step), _ = triangle
        with np.errstate(divide="ignore", invalid="ignore"):
            free = (on_step * hinge - on_hinge * both) / (on_hinge * step - on_step * both)
        best = np.array([np.full(len(lower), np.inf), lower])
        for knots in (lower, upper, np.fmin(np.fmax(lower + free, lower), upper)):
            shift = knots - lower
            squares = hinge + shift * (2 * both + shift * step)
            left = 1 - (on_hinge + shift * on_step) ** 2 / np.where(squares > noise[0], squares, np.inf)
            # The ends come first, so that rounding alone does not move a knot off a data point.
            np.copyto(best, [left, knots], where=left < best[0] - 1e-15)
        return best

    def _knots_at(self, positions: Positions) -> Array:
        """The knots of a batch of positions: three to a gap, for its lower end, inside and upper end."""
        cuts, places = np.divmod(positions, 3)
        lower, upper = self.axis.values[cuts - 1], self.axis.values[cuts]
        knots, free = np.where(places < 2, lower, upper), places == 1
        pending = np.flatnonzero(free.any(axis=0))
        for _ in cuts:
            if not len(pending):
                break
            low, high, moving = lower[:, pending], upper[:, pending], free[:, pending]
            start = np.where(moving, low, knots[:, pending])
            triangle, noise = self._cross_products(cuts[:, pending], start, moving)
            eliminate(triangle, noise)
            solution = algebra.coefficients(triangle)
            bends, steps = solution[::2], solution[1::2]
            wanted = start + np.divide(steps, bends, out=np.zeros_like(steps), where=bends != 0)
            # A knot that would leave its gap stops at the end of it, and the others are placed again.
            stopped = (wanted < low) | (wanted > high)
            knots[:, pending], free[:, pending] = wanted.clip(low, high), moving & ~stopped
            pending = pending[stopped.any(axis=0) & free[:, pending].any(axis=0)]
        return knots

    def _cross_products(self, cuts: Positions, knots: Array, free: Array | None = None) -> tuple[Triangle, Array]:
        """Those of the hinges, each followed by its derivative in the knot where `free`, and the residual."""
        values, size = self.axis.values, len(self.sums) // 2
        left = cuts < self.turn
        sums = self.sums.take(cuts, axis=1)
        # Beyond its cut, a column is a - b * t.
        a, b = np.where(left, knots - values[0], values[-1] - knots)[:, None], np.ones((len(cuts), 1, 1))
        if free is not None:
            a, b = np.hstack([a, np.where(left, 1.0, -1.0)[:, None] * free[:, None]]), np.hstack([b, 0 * b])
        sums, left = sums[:, :, None], left[:, None]
        shape = len(a) * a.shape[1], a.shape[2]
        on_basis = (a * sums[1 : size + 1] - b * sums[size + 1 :]).reshape(size, *shape)
        on_one, on_t = on_basis[0], (a * sums[size + 1] - b * sums[0]).reshape(shape)
        a_left, b_left, a_right, b_right = ((z * side).reshape(shape) for side in (left, ~left) for z in (a, b))
        triangle, noise = [np.empty((shape[0] + 1 - at, shape[1])) for at in range(shape[0] + 1)], []
        for at, row in enumerate(triangle[:-1]):
            # Two columns overlap beyond the outer of their cuts, and not at all if they open apart.
            row[:-1] = on_one[at] * a_left[at:] - on_t[at] * b_left[at:]
            row[:-1] += a_right[at] * on_one[at:] - b_right[at] * on_t[at:]
            noise.append(NOISE_IN_SUMS * row[0])
            row[:-1] -= np.einsum("qb,qcb->cb", on_basis[1:-1, at], on_basis[1:-1, at:])
            row[-1] = on_basis[-1, at]
        triangle[-1][0] = 1
        return triangle, np.array(noise)
