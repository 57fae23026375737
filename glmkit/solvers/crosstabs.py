"""Cross-tabulations of absorbed effects: a vector within one effect, and a dense or sparse table between two."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from glmkit.arrays import Array, Matrix, Positions
from glmkit.data.model_frame import Part
from glmkit.design.projection import Indicators

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Pair = tuple[int, int]

# A table is dense if it has at most this many cells for each row.
_CELLS_PER_ROW = 2
# From this many entries, a sparse table multiplies vectors more quickly one at a time.
_MANY_ENTRIES = 20_000


def tabulate(
    indicators: Sequence[Indicators], pairs: Sequence[Pair], unmerged: Collection[Pair], rows: int, part: Part
) -> tuple[Matrix, ...] | None:
    """One partition's D'WD for each pair of indicators. An `unmerged` table keeps an entry for each row."""
    if not part.size:
        return None
    columns = {each.role: part.among_used(part.labels[each.role]) for each in indicators}
    columns |= {each.slope: part.among_used(part.auxiliary[each.slope]) for each in indicators if each.slope}
    weights = np.broadcast_to(1.0, part.size)
    if "weights" in part.auxiliary:
        weights = part.among_used(part.auxiliary["weights"]).astype(float, copy=False)

    def table(pair: Pair) -> Matrix:
        first, second = (indicators[i] for i in pair)
        values = first.scaled(second.scaled(weights, columns), columns)
        down, across, shape = columns[first.role], columns[second.role], (first.size, second.size)
        if first.role == second.role:
            return np.bincount(down, values, first.size)
        if first.size * second.size <= _CELLS_PER_ROW * rows:
            cells, dense = np.multiply(down, second.size, dtype=np.intp), np.zeros(shape)
            cells += across
            np.add.at(dense.reshape(-1), cells, values)
            return dense
        from scipy.sparse import coo_array

        listed = coo_array((values, (down.astype(np.int32, copy=False), across.astype(np.int32, copy=False))), shape)
        if pair in unmerged:
            return listed
        # Merging sorts each row of a table, so the rows should be the shorter.
        return listed.tocsr() if first.size >= second.size else listed.tocsc()

    return tuple(map(table, pairs))


def times(table: Matrix, vectors: Array) -> Array:
    """The table times each row of `vectors`."""
    if isinstance(table, np.ndarray):
        return np.asarray(vectors * table if table.ndim == 1 else vectors @ table.T)
    if table.nnz < _MANY_ENTRIES:
        return np.asarray((table @ vectors.T).T)
    return np.array([table @ vector for vector in vectors])


def column_products(first: Matrix, second: Matrix, weights: Array) -> Array:
    """The weighted inner product of each column of one table with that of another."""
    if isinstance(first, np.ndarray):
        return np.asarray(np.einsum("ij,ij,i->j", first, second, weights))
    return np.asarray((first.power(2) if first is second else first * second).T @ weights)


def as_sparse(table: Matrix) -> "csr_array":
    from scipy.sparse import csr_array, diags_array

    return csr_array(diags_array(table) if table.ndim == 1 else table)


def joined(tables: list[list[Matrix]]) -> "csr_array":
    """Blocks as one sparse matrix."""
    from scipy.sparse import hstack, vstack

    return vstack([hstack([as_sparse(table) for table in row], format="csr") for row in tables], format="csr")


def _bipartite(table: "csr_array") -> "csr_array":
    """The graph with a node for each row of a table and then for each column, and an edge for each filled cell."""
    from scipy.sparse import csr_array

    height, width = table.shape
    starts = np.pad(table.indptr, (0, width), mode="edge")
    return csr_array((table.data, table.indices + height, starts), (height + width,) * 2)


def connected_groups(table: Matrix) -> tuple[Positions, Positions]:
    """The group of each row and of each column."""
    height, width = table.shape
    if isinstance(table, np.ndarray):
        # In most panels, one of the first units is seen in every period.
        units = table if height >= width else table.T
        if (units[:1000] > 0).all(axis=1).any():
            return np.zeros(height, np.intp), np.zeros(width, np.intp)
    from scipy.sparse.csgraph import connected_components

    groups = connected_components(_bipartite(as_sparse(table)), directed=False)[1].astype(np.intp)
    return groups[:height], groups[height:]


def factor_work(table: Matrix) -> float:
    """A bound on the work of factoring the table's cross product, from its band, for each of the table's entries."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    table = as_sparse(table)
    order, lengths = reverse_cuthill_mckee(_bipartite(table)), np.diff(table.indptr)
    order = order[order >= table.shape[0]] - table.shape[0]
    places, starts = np.argsort(order)[table.indices], table.indptr[:-1][lengths > 0]
    reach = np.arange(len(order))
    np.minimum.at(reach, np.maximum.reduceat(places, starts), np.minimum.reduceat(places, starts))
    widths = np.arange(len(order)) - np.minimum.accumulate(reach[::-1])[::-1]
    return float((np.square(widths, dtype=float).sum() + np.square(lengths, dtype=float).sum()) / table.nnz)
