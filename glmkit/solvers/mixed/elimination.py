"""Products with the inverse of V = I + ZGZ', the covariance of the rows over the residual variance.

G holds FF' for each level of each grouping. The first grouping, which is the largest, is eliminated level by level.
Its columns are orthogonalised beforehand, so that its part of each product is a sum of squares and not a difference.
Any later groupings are then eliminated together.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy import sparse

from glmkit.arrays import Array
from glmkit.solvers.mixed import batched
from glmkit.solvers.mixed.linked import DenseOrSparse, LinkedSets
from glmkit.solvers.mixed.products import CrossProducts

# Within a level, a column that leaves less than this share of its sum of squares is spanned by the earlier ones.
_SPANNED = 1e-13
# A product of sparse matrices takes about this many times as long for each multiplication, and so many to set up.
_SPARSE_COST, _SPARSE_OVERHEAD = 150, 5e6
_MOST_ENTRIES = 1 << 22


class Orthogonalised:
    """The cross products, split into what lies `within` the levels of the first grouping and what its columns span.

    At each level Z'Z is `lower` times its transpose, and Z'Q is `lower` times `spanned`.
    """

    def __init__(self, products: CrossProducts) -> None:
        self.products = products
        self.lower = batched.cholesky(products.own[0], _SPANNED)
        self.spanned = batched.solve_lower(self.lower, products.across[0])
        flat = _flat(self.spanned)
        self.within = products.gram - flat @ flat.T
        self.later = LaterProducts(products, self.lower, flat) if products.own[1:] else None


class LaterProducts:
    """The same split for the columns of the later groupings: among themselves, and `across` to Q."""

    def __init__(self, products: CrossProducts, lower: Array, spanned: Array) -> None:
        self.sets = LinkedSets.of(products)
        first = products.edges[1]
        self.spans = [slice(start - first, stop - first) for start, stop in pairwise(products.edges[1:])]
        upper = products.upper()
        self.spanned = batched.as_sparse(batched.inverse_lower(lower)) @ upper[:first, first:]
        sparse_work = _SPARSE_COST * (np.diff(self.spanned.indptr).astype(float) ** 2).sum() + _SPARSE_OVERHEAD
        if not self.sets.batches and first * self.spanned.shape[1] ** 2 < sparse_work:
            self.spanned = self.spanned.toarray()
        among = upper[first:, first:]
        among = among + among.T + sparse.block_diag([batched.as_sparse(own) for own in products.own[1:]])
        self.within = self.sets.stored(among) - self.sets.stored(self.spanned.T @ self.spanned)
        self.across = np.hstack([_flat(across) for across in products.across[1:]]) - spanned @ self.spanned


class Elimination:
    """The products for one factor F of each grouping. No factor may be singular, though a column may be tiny.

    gram             Q' inv(V) Q
    across           for each grouping, Q' inv(V) Z at each level
    own              for each grouping, Z' inv(V) Z summed over the levels
    log_determinant  that of V
    """

    def __init__(self, data: Orthogonalised, factors: Sequence[Array]) -> None:
        self.data, self.factors = data, factors
        lower = batched.cholesky(batched.plus_identity(_times(factors[0].T, data.lower)))
        self.log_determinant = 2 * float(np.log(lower.diagonal()).sum())
        self._columns = batched.solve_lower(lower, data.lower)
        whitened = batched.solve_lower(lower, data.spanned)
        self.gram = data.within + _flat(whitened) @ _flat(whitened).T
        self.across = [np.einsum("ban,pan->pbn", self._columns, whitened)]
        self.own = [_flat(self._columns) @ _flat(self._columns).T]
        if data.later:
            self._eliminate_later(data.later, lower, _flat(whitened))

    def _eliminate_later(self, later: LaterProducts, lower: Array, whitened: Array) -> None:
        spanned = batched.as_sparse(batched.inverse_lower(lower)) @ later.spanned
        # With the first grouping eliminated: the later columns' products among themselves, with its columns and with Q.
        self._among = later.within + later.sets.stored(spanned.T @ spanned)
        self._joint = batched.as_sparse(self._columns) @ spanned
        across = later.across + whitened @ spanned
        transposed = _repeated([factor.T for factor in self.factors[1:]], later.spans)
        scaled = (transposed @ self._among).T
        inverse, log_determinant = later.sets.inverse_plus_identity(transposed @ scaled)
        self.log_determinant += log_determinant
        self._covariance = transposed.T @ (transposed.T @ inverse).T
        spherical = inverse @ (transposed @ across.T)
        effects = transposed.T @ spherical
        self.gram -= across @ effects
        self.across[0] -= (self._joint @ effects).T.reshape(self.across[0].shape)
        joint = _split(self._joint, len(lower))
        for a, b in combinations_with_replacement(range(len(lower)), 2):
            self.own[0][a, b] -= (later.sets.stored(joint[a].T @ joint[b]) * self._covariance).sum()
            self.own[0][b, a] = self.own[0][a, b]
        for factor, span in zip(self.factors[1:], later.spans, strict=True):
            # F' Z' inv(V) is found with no subtraction, and F is then divided out.
            width, undo = len(factor), np.linalg.inv(factor)
            self.across.append(undo.T @ spherical[span].T.reshape(len(across), width, -1))
            ours, theirs = _split(scaled[span], width), _split(inverse[span], width)
            self.own.append(np.array([[(row * column).sum() for column in theirs] for row in ours]) @ undo)

    def quadratic(self, effects: Sequence[Array]) -> Array:
        """b' Z' inv(V) Z b among some vectors of effects b, given for each grouping as (vectors, q, levels)."""
        whitened = _flat(np.einsum("ban,kbn->kan", self._columns, effects[0]))
        form: Array = whitened @ whitened.T
        if not self.data.later:
            return form
        later = np.hstack([_flat(each) for each in effects[1:]])
        from_first = _flat(effects[0]) @ self._joint
        total = from_first + later @ self._among
        return np.asarray(form + total @ later.T + later @ from_first.T - total @ self._covariance @ total.T)

    @cached_property
    def _first_root(self) -> sparse.csr_array:
        """A root of the first grouping's covariance, given the data and the later effects."""
        factor = self.factors[0]
        lower = batched.cholesky(batched.plus_identity(_times(factor.T, self.data.lower).swapaxes(0, 1)))
        return batched.as_sparse(batched.solve_lower(lower, factor[:, :, None]))

    def conditional_variances(self, combinations: sparse.csr_array) -> Array:
        """The variance of each row's combination of the effects, given the data and the coefficients."""
        size = self.data.products.edges[1]
        first = combinations[:, :size]
        variances: Array = ((first @ self._first_root) ** 2).sum(axis=1)
        if not self.data.later:
            return variances
        first = first @ _repeated([self.factors[0] @ self.factors[0].T], [slice(0, size)])
        step = len(variances) if self.data.later.sets.batches else _MOST_ENTRIES // self._covariance.shape[0]
        for start in range(0, len(variances), max(step, 1)):
            rows = slice(start, start + step)
            later = combinations[rows, size:] - first[rows] @ self._joint
            variances[rows] += (later * (later @ self._covariance)).sum(axis=1)
        return variances


def _flat(array: Array) -> Array:
    return array.reshape(len(array), array[0].size)


def _times(matrix: Array, array: Array) -> Array:
    """The product along the first axis."""
    return (matrix @ _flat(array)).reshape(array.shape)


def _split(matrix: DenseOrSparse, count: int) -> list[DenseOrSparse]:
    """The rows in equal parts."""
    step = matrix.shape[0] // count
    return [matrix] if count == 1 else [matrix[i * step : (i + 1) * step] for i in range(count)]


def _repeated(matrices: Sequence[Array], spans: Sequence[slice]) -> sparse.csr_array:
    """Each grouping's matrix at each of its levels."""
    blocks = [
        batched.as_sparse(np.repeat(matrix[:, :, None], (span.stop - span.start) // len(matrix), axis=2))
        for matrix, span in zip(matrices, spans, strict=True)
    ]
    return sparse.block_diag(blocks, format="csr") if blocks[1:] else blocks[0]
