"""Cholesky factors, directly from LAPACK: on a small fit, scipy's wrappers cost more than the arithmetic."""

import numpy as np
from scipy.linalg import lapack

from glmkit.arrays import Array, Positions
from glmkit.threads import threaded_if_large


@threaded_if_large
def cholesky(matrix: Array) -> Array | None:
    """The lower factor, or None if the matrix is not positive definite."""
    if not len(matrix):
        return matrix
    lower, failed = lapack.dpotrf(matrix, lower=1)
    return None if failed or np.isnan(lower[-1, -1]) else lower


def solve_lower(lower: Array, b: Array, transposed: bool = False) -> Array:
    """The solution of Lx = b, or of L'x = b."""
    return lapack.dtrtrs(lower, b, lower=1, trans=int(transposed))[0] if b.size else b


def solve(lower: Array, b: Array) -> Array:
    """The solution of LL'x = b."""
    return lapack.dpotrs(lower, b, lower=1)[0] if b.size else b


@threaded_if_large
def inverse(lower: Array) -> Array:
    """The inverse of LL'."""
    if not len(lower):
        return lower
    half = lapack.dpotri(lower, lower=1)[0]
    whole: Array = half + half.T
    whole.flat[:: len(whole) + 1] = half.diagonal()
    return whole


def inverse_norm(lower: Array) -> float:
    """A quick estimate of the 1-norm of the inverse of LL'."""
    reciprocal = lapack.dpocon(lower, 1.0, uplo="L")[0] if len(lower) else 1.0
    return float(1 / reciprocal) if reciprocal else np.inf


def strong_columns(correlations: Array, least_pivot: float) -> tuple[Positions, Array]:
    """Factor a matrix in its own order, skipping each column whose pivot is too small.

    Returns the other columns and their factor. Halving keeps the work in LAPACK however many are skipped.
    """
    lower = cholesky(correlations)
    if lower is not None and lower.diagonal().min(initial=1.0) ** 2 > least_pivot:
        return np.arange(len(lower)), lower
    if len(correlations) == 1:
        return np.arange(0), np.empty((0, 0))
    half = len(correlations) // 2
    first, upper_left = strong_columns(correlations[:half, :half], least_pivot)
    border = solve_lower(upper_left, correlations[first, half:])
    second, lower_right = strong_columns(correlations[half:, half:] - border.T @ border, least_pivot)
    lower = np.zeros((len(first) + len(second),) * 2, order="F")
    lower[: len(first), : len(first)] = upper_left
    lower[len(first) :, : len(first)] = border[:, second].T
    lower[len(first) :, len(first) :] = lower_right
    return np.concatenate([first, half + second]), lower
