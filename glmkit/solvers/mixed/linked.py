"""The effects that remain once the largest grouping is eliminated, in sets that are linked through shared levels.

Nested groupings leave many small sets, and crossed groupings one large set. Each set is inverted as a dense matrix.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.errors import DataError
from glmkit.solvers.mixed.products import CrossProducts

DenseOrSparse: TypeAlias = Any
"""An array of numpy's or a sparse one, for code that uses only what the two have in common."""

# Up to this many effects, one dense matrix is quicker than its blocks.
_FEW = 150


class TooManyLinkedError(DataError):
    """Its arguments are the number of effects in the largest set, and the number in all."""


@dataclass(frozen=True)
class LinkedSets:
    """`batches` has an array of shape (sets, size) for each size of set, or nothing if all are treated as one."""

    batches: tuple[Positions, ...]

    @classmethod
    def of(cls, products: CrossProducts) -> "LinkedSets":
        first, total = products.edges[1], products.edges[-1]
        if total - first <= _FEW:
            return cls(())
        # Two levels that meet have an entry for every pair of their columns, even if it is 0.
        links = sparse.coo_array((np.ones(len(products.between)), tuple(products.places)), shape=(total, total))
        labels = connected_components(links, directed=False)[1][first:]
        sizes = np.bincount(labels)
        if sizes.max() > limits.CROSSED_EFFECTS:
            raise TooManyLinkedError(int(sizes.max()), total - first)
        if sizes.max() > 0.7 * len(labels):
            return cls(())
        order = np.argsort(labels, kind="stable")
        return cls(tuple(order[sizes[labels[order]] == size].reshape(-1, size) for size in np.unique(sizes[sizes > 0])))

    def stored(self, matrix: DenseOrSparse) -> DenseOrSparse:
        """A matrix among these effects, in the form that suits them."""
        if self.batches:
            return sparse.csr_array(matrix)
        return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()

    def inverse_plus_identity(self, matrix: DenseOrSparse) -> tuple[DenseOrSparse, float]:
        """The inverse of the identity plus the matrix, which may be overwritten, and the sum's log determinant."""
        if not self.batches:
            matrix.flat[:: len(matrix) + 1] += 1
            # On one thread: BLAS's own wait for each other by spinning, which is very slow beside a busy process.
            lower, failed = lapack.dpotrf(matrix, lower=1)
            if failed:
                raise np.linalg.LinAlgError
            half = lapack.dpotri(lower, lower=1)[0]
            return half + np.tril(half, -1).T, 2 * float(np.log(lower.diagonal()).sum())
        values: list[Array] = []
        places: list[Positions] = []
        log_determinant = 0.0
        for batch in self.batches:
            size = batch.shape[1]
            places.append(np.array([np.repeat(batch, size), np.tile(batch, size).ravel()]))
            blocks = matrix[tuple(places[-1])].reshape(-1, size, size) + np.eye(size)
            log_determinant += 2 * np.log(np.linalg.cholesky(blocks).diagonal(axis1=1, axis2=2)).sum()
            values.append(np.linalg.inv(blocks).ravel())
        return sparse.csr_array((np.concatenate(values), tuple(np.hstack(places))), matrix.shape), log_determinant
