"""Breaks between separate curves that are linear in their parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.progress import progress
from glmkit.solvers.breaks.algebra import eliminate, in_batches, orthonormalise, rounded
from glmkit.solvers.breaks.axis import Axis, Breaks
from glmkit.solvers.breaks.lattice import Effort, Lattice
from glmkit.solvers.breaks.partition import best_partitions
from glmkit.solvers.breaks.sums import RunningSums, joint_shares

_EFFORT = Effort(exhaustive=500_000, grid=20_000, beam=12, places=400)


@dataclass(frozen=True)
class Jumps:
    """A search for one break fewer than there are curves. Segments with the same curve hold the same array."""

    axis: Axis
    curves: Sequence[Array]
    shared: Array  # orthonormal
    y: Array
    weights: Array | None
    references: Positions
    unit: float
    _scans: dict[tuple[int, ...], tuple[Positions, Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, axis: Axis, curves: Sequence[Array], common: Array, y: Array, weights: Array | None) -> "Jumps":
        """The search where the segments have their own `curves`, and one coefficient for each of `common`."""
        everywhere = [a for a in curves[0] if all(own is curves[0] or (own == a).all(axis=1).any() for own in curves)]
        basis, squares, _ = orthonormalise([*everywhere, *common, y], weights)
        shared = basis[len(everywhere) : -1][squares[len(everywhere) : -1] > 0]
        if len(shared):
            y = basis[-1] * np.sqrt(squares[-1])
        return cls(axis, curves, shared, y, weights, np.zeros(0, dtype=np.intp), squares[-1] or 1.0)

    @cached_property
    def sums(self) -> list[RunningSums]:
        distinct = {id(own): own for own in self.curves}
        sums = {
            key: RunningSums.of(self.axis, own, self.shared, self.y, self.weights, self.references, self.unit)
            for key, own in distinct.items()
        }
        return [sums[id(own)] for own in self.curves]

    def ssr(self, cuts: Positions) -> Array:
        """The residual sum of squares of each candidate in a batch: infinite if it is not admissible."""
        admitted, totals = self.axis.admits(cuts), np.full(cuts.shape[1], np.inf)
        totals[admitted] = self._totals(cuts[:, admitted])
        return totals

    def _totals(self, cuts: Positions) -> Array:
        sums, bounds = [*self.sums[: len(cuts)], self.sums[-1]], self.axis.bounded(cuts)
        if len(self.shared):
            width = sum(len(curve.table) for curve in sums)
            shares = in_batches(lambda batch: joint_shares(sums, batch), width, bounds)
        else:
            shares = np.sum([*map(RunningSums.shares, sums, bounds[:-1], bounds[1:])], axis=0)
        return rounded(shares) * self.unit

    def best(self, counts: range) -> list[Breaks]:
        jumps, best = self, self._partitions(counts)
        # Each round gains six digits or more, and a double has sixteen.
        for _ in range(3):
            if (finer := jumps._recentred(best[-1])) is jumps:
                break
            jumps, best = finer, finer._partitions(counts)
        return [self.axis.jumps_at(cuts) for cuts in best]

    def profile(self, breaks: Breaks, index: int) -> tuple[Array, Array]:
        places, totals = self._scan(breaks.cuts, index)
        start, stop = self.axis.bounded(breaks.cuts)[[index, index + 2]]
        admitted = slice(self.axis.after(start) - places[0], self.axis.before(stop) - places[0] + 1)
        return self.axis.jumps_at(places[admitted]).points, totals[admitted]

    def intervals(self, breaks: Breaks, rises: Array) -> Array:
        ends = []
        for index, (cut, rise) in enumerate(zip(breaks.cuts, rises, strict=True)):
            places, totals = self._scan(breaks.cuts, index)
            ends.append(self.axis.hull(places[totals <= totals[cut - places[0]] + rise]))
        return np.array(ends)

    def _scan(self, cuts: Positions, index: int) -> tuple[Positions, Array]:
        """Every place for one break between its neighbours, and the sum of squares with it there."""
        if (key := (index, *cuts.tolist())) not in self._scans:
            batch = self.axis.unrestricted.moved(cuts, index)
            self._scans[key] = batch[index].copy(), self._recentred(cuts)._totals(batch)
        return self._scans[key]

    def _partitions(self, counts: range) -> list[Positions]:
        if not len(self.shared):
            partitions = progress(best_partitions(self.axis, self.sums), "Breaks", len(self.curves) - 1)
            return [cuts for cuts in partitions if len(cuts) in counts]
        cuts = self.axis.between(0, self.axis.end)
        effort = replace(_EFFORT, exhaustive=max(_EFFORT.exhaustive, len(cuts)))
        lattice = Lattice(self.ssr, int(cuts[0]), int(cuts[-1]), effort)
        return [lattice.search(np.array(self.axis.packed(count))) for count in progress(counts, "Breaks")]

    def _recentred(self, cuts: Positions) -> "Jumps":
        """The search with these segments as references, if the present sums are too coarse for them."""
        total, lost = 0.0, False
        bounds = self.axis.bounded(cuts)[:, None]
        for index, rows in enumerate(self.axis.segments(cuts)):
            weights = None if self.weights is None else self.weights[rows]
            squares = orthonormalise([*self.curves[index][:, rows], self.y[rows]], weights).squares
            triangle, noise = self.sums[index].segments(bounds[index], bounds[index + 1])
            eliminate(triangle, 1e3 * noise)
            lost |= any(np.isinf(row[0, 0]) and real for row, real in zip(triangle[:-1], squares, strict=False))
            total += squares[-1]
        coarse = total and (lost or total < 1e-6 * self.unit) and not np.array_equal(cuts, self.references)
        return replace(self, references=cuts, unit=total) if coarse else self
