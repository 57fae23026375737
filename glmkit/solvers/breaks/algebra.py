"""Least squares for thousands of candidates at once.

The cross products of a candidate's columns are held as the rows of their upper triangle, with the response
last and the candidates along the last axis, so that one numpy call does a step for all of them.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array

Triangle = list[Array]

# A column is rounding noise if this little of its sum of squares is left, when worked out from the rows ...
NOISE_IN_ROWS = 1e-26
# ... or from cross products, which keep half the digits.
NOISE_IN_SUMS = 1e-14

# Numbers in a batch: enough to hide the cost of a numpy call, and few enough to stay in cache.
_BATCH = 150_000


class Orthonormal(NamedTuple):
    columns: Array
    squares: Array  # what each column had beyond the earlier ones: zero if collinear, and then it is not scaled
    noise: Array  # the rounding error of each column's sum of squares, in its first units


def inner(columns: Array, column: Array) -> Array:
    """`columns @ column` in one thread, even outside a fit. On a busy machine BLAS would wait long for its others."""
    return np.asarray(np.einsum("...n,n->...", columns, column))


def orthonormalise(columns: Sequence[Array], weights: Array | None, rows: slice = slice(None)) -> Orthonormal:
    """Columns with the same span that are orthonormal over `rows`, by Gram-Schmidt.

    Subtracting multiples of whole columns is what makes the searches independent of units and origin.
    """
    basis = np.array(columns, dtype=float)
    part = basis[:, rows]
    duals, squares, noise = np.zeros(part.shape), np.zeros(len(basis)), np.zeros(len(basis))
    for index, column in enumerate(part):
        weighted = column if weights is None else column * weights[rows]
        before = left = inner(weighted, column)
        # A second pass removes what the first one's rounding left behind, if much has cancelled.
        for _ in range(2 if index else 0):
            basis[index] -= np.einsum("c,cn->n", inner(duals[:index], column), basis[:index])
            weighted = column if weights is None else column * weights[rows]
            left = inner(weighted, column)
            if left > 1e-2 * before:
                break
        noise[index] = NOISE_IN_ROWS * before
        if left > noise[index]:
            squares[index] = left
            np.multiply(weighted, left**-0.5, out=duals[index])
            basis[index] *= left**-0.5
    return Orthonormal(basis, squares, noise)


def orthonormal(columns: Array) -> Array:
    """An orthonormal basis of some columns, which may be collinear."""
    basis, squares, _ = orthonormalise(list(columns), None) if len(columns) else (columns, np.empty(0), None)
    return np.asarray(basis[squares > 0])


def residualise(X: Sequence[Array] | Array, y: Array, weights: Array | None) -> tuple[Array, float]:
    """An orthonormal basis of X, then the residuals of y at unit length; and their sum of squares.

    Residuals that are only rounding noise come back as zeros.
    """
    basis, squares, _ = orthonormalise([*X, y], weights)
    if not squares.all():
        basis[-1] *= squares[-1] > 0
        basis = basis[np.append(squares[:-1] > 0, True)]
    return basis, float(squares[-1])


def eliminate(triangle: Triangle, noise: Iterable[Array]) -> Array:
    """The residual sums of squares, by Gaussian elimination in place.

    A column whose pivot does not exceed its `noise` is collinear in that candidate, and is omitted.
    """
    for index, (row, floor) in enumerate(zip(triangle[:-1], noise, strict=False)):
        row[0] = np.where(row[0] > floor, row[0], np.inf)
        multiples = row[1:] / row[0]
        for offset, later in enumerate(triangle[index + 1 :]):
            later -= multiples[offset] * row[offset + 1 :]
    return np.asarray(triangle[-1][0])


def coefficients(triangle: Triangle) -> Array:
    """The coefficients of an eliminated triangle, zero for a column that was omitted."""
    solution = np.empty((len(triangle) - 1, triangle[0].shape[-1]))
    for index in reversed(range(len(solution))):
        row = triangle[index]
        solution[index] = (row[-1] - (row[1:-1] * solution[index + 1 :]).sum(axis=0)) / row[0]
    return solution


def in_batches(function: Callable[..., Array], width: int, *arguments: Array) -> Array:
    """A function over slices of its arguments' last axis, when it needs `width` numbers for each entry."""
    size, step = arguments[0].shape[-1], max(_BATCH // width, 256)
    batches = [function(*(each[..., at : at + step] for each in arguments)) for at in range(0, size or 1, step)]
    return batches[0] if len(batches) == 1 else np.concatenate(batches, axis=-1)


def rounded(shares: Array) -> Array:
    """Shares of a sum of squares without their rounding error, so that ties are broken alike in any units."""
    return np.round(shares, 13)
