"""Some rows of the design, offering the products that fitting needs without expanding its factors.

A factor of 200 levels is held as one code for each row. Its part of X'WX is a sum by code, which takes one pass over
the codes where a matrix of indicators would take 200. Products are formed over all the levels, and a `coding` matrix
then turns the small result into the design's own columns.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import NamedTuple, Protocol

import numpy as np

from glmkit.arrays import Array, Matrix, Positions

# From this many columns, a matrix times its own transpose saves more than the roots of the weights cost.
_SYMMETRIC = 12
# Runs of one code are looked for in the first rows of a block that is not small.
_FEW_ROWS = 2000
_FIRST_ROWS = 128
_SHORT_RUN = 8


class Jacobian(Protocol):
    """The derivatives of K linear predictors in some rows, with respect to the parameters.

    For one predictor, per-row arguments have shape (n,). For more, vectors are (K, n) and weights (K, K, n).
    """

    @property
    def width(self) -> int:
        """The number of parameters."""

    def tdot(self, r: Array) -> Array:
        """X'r."""

    def gram(self, weights: Array | None = None) -> Array:
        """X'WX."""

    def quadratic(self, matrix: Array) -> Array:
        """x'Mx for each row."""

    def add_sums(self, sums: Array, r: Array, groups: Array) -> None:
        """Add each row's x * r to its group's column of `sums`, which has a row for each parameter."""


class Coded(NamedTuple):
    """An indicator column for each of `size` cells, each multiplied by `values` if there are any."""

    codes: Array
    size: int
    values: Array | None

    def scaled(self, r: Array) -> Array:
        return r if self.values is None else r * self.values

    def sums(self, r: Array) -> Array:
        """The sum of r in each cell, with a column for each row of `r` if it has two axes."""
        sums = np.zeros((*r.shape[:-1], self.size))
        add_by_code(np.atleast_2d(sums), self.codes, np.atleast_2d(self.scaled(r)))
        return sums.T


def add_by_code(sums: Array, codes: Array, values: Array) -> None:
    """Add each row of `values` to that row of `sums`, at the codes."""
    # Sorted data, such as a panel, has runs of one code. Added one by one, each value would wait for the last.
    if len(codes) > _FEW_ROWS and np.count_nonzero(np.diff(codes[:_FIRST_ROWS])) < _FIRST_ROWS / _SHORT_RUN:
        starts = np.append(0, np.flatnonzero(codes[1:] != codes[:-1]) + 1)
        codes, values = codes[starts], np.add.reduceat(values, starts, axis=1)
    for target, row in zip(sums, values, strict=True):
        # Quicker than bincount, which first scans the codes for their range.
        np.add.at(target, codes, row)


@dataclass(slots=True)
class Block:
    """Rows of the design, columns first: `dense` has shape (columns, rows). Treat it as read-only.

    `auxiliary` are the other per-row vectors, by role: "y", "weights", "offset" and whatever a model asked for.
    `designs` are the same rows of the model's named designs.
    """

    dense: Array
    coded: tuple[Coded, ...] = ()
    coding: Matrix | None = None
    auxiliary: Mapping[str, Array] = field(default_factory=dict)
    designs: Mapping[str, "Block"] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return int(self.dense.shape[1])

    @property
    def width(self) -> int:
        return len(self.dense) if self.coding is None else int(self.coding.shape[1])

    @property
    def y(self) -> Array:
        return self.auxiliary["y"]

    @property
    def weights(self) -> Array | None:
        return self.auxiliary.get("weights")

    def weigh(self, values: Array) -> Array:
        """Per-row values times the weights, if there are any."""
        weights = self.weights
        return values if weights is None else values * weights

    def total(self, values: Array | float) -> float:
        """The weighted sum of per-row values, or of one value that all rows share."""
        weights = self.weights
        array = np.asarray(values)
        if array.size == 1:
            return float(array.sum() * (self.size if weights is None else weights.sum()))
        return float(array.sum() if weights is None else np.dot(array, weights))

    def _spans(self) -> Iterator[tuple[Coded, slice]]:
        start = len(self.dense)
        for coded in self.coded:
            yield coded, slice(start, start + coded.size)
            start += coded.size

    def dot(self, b: Array) -> Array:
        """Xb, with shape (n,), or (K, n) if `b` has K columns."""
        b = b if self.coding is None else self.coding @ b
        result: Array = b[: len(self.dense)].T @ self.dense
        for coded, span in self._spans():
            result += coded.scaled(b[span].T.take(coded.codes, axis=-1))
        return result

    def tdot(self, r: Array) -> Array:
        """X'r, with a column for each row of `r` if it has two axes."""
        result: Array = self.dense @ r.T
        if self.coded:
            result = np.concatenate([result, *(coded.sums(r) for coded in self.coded)])
        return result if self.coding is None else self.coding.T @ result

    def gram(self, weights: Array | None = None) -> Array:
        """X'WX. The weights may be negative."""
        result: Array
        if weights is not None and not self.coded and len(self.dense) >= _SYMMETRIC and np.min(weights, initial=0) >= 0:
            rooted = self.dense * np.sqrt(weights)
            result = rooted @ rooted.T
        else:
            weighted = self.dense if weights is None else self.dense * weights
            result = weighted @ self.dense.T
            result = self._bordered(result, weighted, weights) if self.coded else result
        return result if self.coding is None else self.coding.T @ (self.coding.T @ result).T

    def cross(self, other: "Block", weights: Array | None = None) -> Array:
        """X'WZ, where Z is another design on the same rows. The narrower one is written out."""
        if other is self:
            return self.gram(weights)
        if other.width > self.width:
            return other.cross(self, weights).T
        return self.tdot(other.matrix() if weights is None else other.matrix() * weights)

    def weighted_gram(self) -> Array:
        return self.gram(self.weights)

    def _bordered(self, corner: Array, weighted: Array, weights: Array | None) -> Array:
        """X'WX over all the cells, given its `corner` for the dense columns."""
        spans = list(self._spans())
        height = len(corner)
        gram = np.zeros((spans[-1][1].stop,) * 2)
        gram[:height, :height] = corner
        for i, (coded, span) in enumerate(spans):
            gram[span, :height] = coded.sums(weighted)
            gram[:height, span] = gram[span, :height].T
            own = coded.scaled(np.ones(self.size) if weights is None else weights)
            for other, across in spans[: i + 1]:
                if other.codes is coded.codes:
                    cells = np.arange(coded.size)
                    rows, columns = cells + span.start, cells + across.start
                    gram[rows, columns] = gram[columns, rows] = other.sums(own)
                else:
                    pairs = Coded(coded.codes * other.size + other.codes, coded.size * other.size, other.values)
                    gram[span, across] = pairs.sums(own).reshape(coded.size, other.size)
                    gram[across, span] = gram[span, across].T
        return gram

    def quadratic(self, matrix: Array) -> Array:
        """x'Mx for each row."""
        if self.coding is not None:
            matrix = (self.coding @ (self.coding @ matrix).T).T
        height = len(self.dense)
        inner = matrix[:height, :height] @ self.dense
        result = np.zeros(self.size)
        for coded, span in self._spans():
            border = matrix[:height, span] + matrix[span, :height].T
            inner += coded.scaled(border.take(coded.codes, axis=1))
            for other, across in self._spans():
                result += coded.scaled(other.scaled(matrix[span, across][coded.codes, other.codes]))
        result += np.einsum("ij,ij->j", inner, self.dense)
        return result

    def add_sums(self, sums: Array, r: Array, groups: Array) -> None:
        """Add each row's x * r to its group's column of `sums`."""
        if self.coding is None:
            add_by_code(sums, groups, self.dense * r)
            return
        # Only the groups in this block are summed, since there may be far more in all.
        seen = np.zeros(sums.shape[1], bool)
        seen[groups] = True
        local = (np.cumsum(seen) - 1)[groups]
        wide = np.zeros((self.coding.shape[0], seen.sum()))
        Block(self.dense).add_sums(wide[: len(self.dense)], r, local)
        for coded, span in self._spans():
            add_by_code(wide[span].reshape(1, -1), coded.codes * wide.shape[1] + local, coded.scaled(r)[None])
        sums[:, slice(None) if seen.all() else seen] += self.coding.T @ wide

    def take(self, rows: Positions) -> "Block":
        """Some of the rows, without their auxiliary columns or named designs."""
        coded = [Coded(c.codes[rows], c.size, None if c.values is None else c.values[rows]) for c in self.coded]
        return Block(self.dense.take(rows, axis=1), tuple(coded), self.coding)

    def magnitudes(self) -> "Block":
        """The same with every sign dropped."""
        coded = [c if c.values is None else c._replace(values=np.abs(c.values)) for c in self.coded]
        return Block(np.abs(self.dense), tuple(coded), None if self.coding is None else abs(self.coding))

    def matrix(self) -> Array:
        """The columns themselves, with shape (columns, rows)."""
        return self.dense if self.coding is None else self.dot(np.eye(self.width))


@dataclass(slots=True)
class Stacked:
    """The Jacobian of several predictors, each with its own parameters.

    The first `equations` have the design `block`, the next have one of the `others` each, and the last are `constants`.
    """

    block: Block
    equations: int = 1
    constants: int = 0
    others: tuple[Block, ...] = ()

    @property
    def width(self) -> int:
        return self.equations * self.block.width + sum(other.width for other in self.others) + self.constants

    def _designs(self) -> list[tuple[Block, slice]]:
        designs = [self.block] * self.equations + list(self.others)
        if self.constants:
            designs += [Block(np.ones((1, self.block.size)))] * self.constants
        spanned, start = [], 0
        for design in designs:
            stop = start + design.width
            spanned.append((design, slice(start, stop)))
            start = stop
        return spanned

    def dot(self, theta: Array) -> Array:
        """The predictors, with shape (K, n)."""
        return np.array([design.dot(theta[span]) for design, span in self._designs()])

    def tdot(self, r: Array) -> Array:
        own = (other.tdot(row) for other, row in zip(self.others, r[self.equations :], strict=False))
        constants = r[self.equations + len(self.others) :].sum(axis=1)
        return np.concatenate([self.block.tdot(r[: self.equations]).T.ravel(), *own, constants])

    def gram(self, weights: Array | None = None) -> Array:
        assert weights is not None
        designs, gram = self._designs(), np.empty((self.width,) * 2)
        for (j, (other, across)), (k, (design, span)) in combinations_with_replacement(enumerate(designs), 2):
            part = design.cross(other, weights[k, j])
            gram[across, span] = part.T
            if j != k:
                gram[span, across] = part
        return gram

    def quadratic(self, matrix: Array) -> Array:
        designs = self._designs()
        result = np.empty((len(designs), len(designs), self.block.size))
        for (j, (other, across)), (k, (design, span)) in combinations_with_replacement(enumerate(designs), 2):
            part = matrix[span, across]
            products = design.quadratic(part) if other is design else (design.matrix() * other.dot(part.T)).sum(axis=0)
            result[k, j] = result[j, k] = products
        return result

    def add_sums(self, sums: Array, r: Array, groups: Array) -> None:
        for (design, span), row in zip(self._designs(), r, strict=True):
            design.add_sums(sums[span], row, groups)


@dataclass(slots=True)
class Restricted:
    """A Jacobian in which only the parameters at `free` are left to vary."""

    whole: Jacobian
    free: Positions

    @property
    def width(self) -> int:
        return len(self.free)

    def widened(self, values: Array) -> Array:
        """A row for each parameter of the whole, 0 for those that are not free."""
        wide = np.zeros((self.whole.width, *values.shape[1:]))
        wide[self.free] = values
        return wide

    def tdot(self, r: Array) -> Array:
        return self.whole.tdot(r)[self.free]

    def gram(self, weights: Array | None = None) -> Array:
        return self.whole.gram(weights)[np.ix_(self.free, self.free)]

    def quadratic(self, matrix: Array) -> Array:
        return self.whole.quadratic(self.widened(self.widened(matrix.T).T))

    def add_sums(self, sums: Array, r: Array, groups: Array) -> None:
        wide = self.widened(sums)
        self.whole.add_sums(wide, r, groups)
        sums[:] = wide[self.free]
