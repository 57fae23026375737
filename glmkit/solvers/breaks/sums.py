"""The sum of squares of any segment in constant time, from running sums of cross products.

A difference of running sums keeps only the digits that the larger of them has left. So the columns are
first made orthonormal over a reference stretch of rows, the response becomes its residual there, and the sums
run outwards from the middle of that stretch. A segment is worked out from the stretch it overlaps most.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.solvers.breaks.algebra import NOISE_IN_SUMS, Triangle, eliminate, in_batches, orthonormalise, rounded
from glmkit.solvers.breaks.axis import Axis


@dataclass(frozen=True)
class RunningSums:
    """Running sums of one curve's columns and the response: with each other, then with shared columns."""

    table: Array  # the cross products, then the noise level of each square; by reference stretch and cut
    rows: list[slice]  # of the table, for each column and the response
    bounds: Positions  # the cuts around the reference stretches

    @classmethod
    def of(
        cls, axis: Axis, own: Array, shared: Array, y: Array, weights: Array | None, references: Positions, unit: float
    ) -> "RunningSums":
        """The sums, as shares of `unit`, with a reference stretch between each two of the cuts given."""
        widths = range(len(own) + 1 + len(shared), len(shared), -1)
        rows = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        table = np.empty((rows[-1].stop + len(rows), len(references) + 1, axis.end + 1))
        for index, stretch in enumerate(axis.segments(references)):
            basis, squares, noise = orthonormalise([*own, y], weights, stretch)
            scales = np.where(squares > 0, squares, 1)
            basis[-1] *= np.sqrt(scales[-1] / unit)
            scales[-1] = unit
            columns, middle = np.concatenate([basis, shared]), (stretch.start + stretch.stop) // 2
            for at, row in enumerate(rows):
                terms = columns[at:] * (columns[at] if weights is None else columns[at] * weights)
                table[row, index] = axis.at_cuts(_outwards(terms, middle))
                floor = noise[at] / scales[at]
                table[rows[-1].stop + at, index] = NOISE_IN_SUMS * np.abs(table[row.start, index]) + floor
        return cls(table.reshape(len(table), -1), rows, axis.bounded(references))

    def at(self, start: Positions, stop: Positions, *cuts: Positions) -> list[Array]:
        """The sums up to each of `cuts`, in the form that suits segments from `start` to `stop`."""
        if len(self.bounds) > 2:
            overlaps = [np.minimum(stop, high) - np.maximum(start, low) for low, high in pairwise(self.bounds)]
            offsets = np.argmax(overlaps, axis=0) * (self.bounds[-1] + 1)
            cuts = tuple(each + offsets for each in cuts)
        return [self.table.take(each, axis=1) for each in cuts]

    def difference(self, low: Array, high: Array) -> tuple[Triangle, Array]:
        """The cross products between two sets of running sums, and the noise level of each square."""
        count = self.rows[-1].stop
        return [high[row] - low[row] for row in self.rows], high[count:] + low[count:]

    def segments(self, start: Positions, stop: Positions) -> tuple[Triangle, Array]:
        """The cross products between these cuts, and the noise level of each square."""
        return self.difference(*self.at(start, stop, start, stop))

    def shares(self, start: Positions, stop: Positions) -> Array:
        """The residual sum of squares of each segment, where no column is shared."""
        return in_batches(lambda *cuts: leftover(*self.segments(*cuts)), len(self.table), start, stop)


def leftover(triangle: Triangle, noise: Array) -> Array:
    """Residual sums of squares, less their rounding error: an exact fit leaves exactly zero."""
    return rounded(np.maximum(eliminate(triangle, noise) - noise[-1], 0))


def joint_shares(curves: list[RunningSums], bounds: Positions) -> Array:
    """The residual sums of squares of a batch of partitions whose segments share some orthonormal columns."""
    segments = [sums.segments(*ends) for sums, ends in zip(curves, pairwise(bounds), strict=True)]
    last = np.sum([rows[-1] for rows, _ in segments], axis=0)
    on_shared = np.array([row[-len(last) + 1 :] for rows, _ in segments for row in rows[:-1]] + [last[1:]])
    triangle: Triangle = []
    for rows, _ in segments:
        for index, row in enumerate(rows[:-1]):
            at, width = len(triangle), len(rows) - 1 - index
            # Columns of different segments meet only through what the shared ones take out of them.
            triangle.append(-np.einsum("qb,cqb->cb", on_shared[at], on_shared[at:]))
            triangle[-1][:width] += row[:width]
            triangle[-1][-1] += row[width]
    triangle.append(last[:1] - np.square(last[1:]).sum(axis=0))
    noise = [*(noise[:-1] for _, noise in segments), sum(noise[-1:] for _, noise in segments)]
    return leftover(triangle, np.concatenate(noise))


def _outwards(terms: Array, middle: int) -> Array:
    """Running sums that are zero at the place before row `middle`."""
    sums = np.zeros((len(terms), terms.shape[1] + 1))
    np.cumsum(terms[:, middle:], axis=1, out=sums[:, middle + 1 :])
    np.cumsum(-terms[:, :middle][:, ::-1], axis=1, out=sums[:, :middle][:, ::-1])
    return sums
