"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.intp]
# A numpy array, or a scipy sparse one where that would be large. Only `@`, `.T` and `.shape` are relied on.
Matrix: TypeAlias = Any

# Below this many entries, the overhead of a sparse call exceeds the arithmetic that it saves.
_SMALL_MATRIX = 10_000


def matrix_of(shape: tuple[int, int], rows: Array, columns: Array, values: Array) -> Matrix:
    """The matrix with these entries, summed where they repeat: dense if small, otherwise sparse."""
    if shape[0] * shape[1] <= _SMALL_MATRIX:
        matrix = np.zeros(shape)
        np.add.at(matrix, (rows, columns), values)
        return matrix
    from scipy.sparse import csr_array

    return csr_array((values, (rows, columns)), shape=shape)


def entries_of(matrix: Matrix) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the entries that are not zero."""
    if isinstance(matrix, np.ndarray):
        rows, columns = matrix.nonzero()
        return rows, columns, matrix[rows, columns]
    listed = matrix.tocoo()
    return listed.row.astype(np.intp), listed.col.astype(np.intp), listed.data


def union(*masks: Mask | None) -> Mask | None:
    """The rows marked in any of the masks. None means a mask that marks no row."""
    result = None
    for mask in masks:
        if mask is not None:
            result = mask if result is None else result | mask
    return result


def spread(size: int, count: int) -> Positions:
    """At most `count` positions out of `size`, one from each equal interval.

    Real data comes sorted or in cycles, so the place in each interval follows the golden ratio.
    """
    if size <= count:
        return np.arange(size)
    steps = np.arange(count + 1)
    edges = steps * size // count
    return np.asarray(edges[:-1] + (steps[1:] * 0.6180339887498949 % 1 * np.diff(edges)).astype(np.intp))
