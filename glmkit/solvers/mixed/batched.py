"""Linear algebra on one small matrix for each level. The levels run along the last axis, so no loop is over them."""

import numpy as np
from scipy import sparse

from glmkit.arrays import Array


def cholesky(matrices: Array, least_share: float = 0.0) -> Array:
    """The lower factors. A column is 0 where its pivot is no more than this share of its diagonal entry."""
    lower = np.zeros_like(matrices)
    for j in range(len(matrices)):
        column = matrices[j:, j]
        if j:
            column = column - np.einsum("ikn,kn->in", lower[j:, :j], lower[j, :j])
        lower[j:, j] = column / np.sqrt(np.where(column[0] > least_share * matrices[j, j], column[0], np.inf))
    return lower


def solve_lower(lower: Array, vectors: Array) -> Array:
    """The solutions of Lx = b for some vectors of shape (count, q, levels). They are 0 at a pivot of 0."""
    solutions = np.empty((*vectors.shape[:2], lower.shape[-1]))
    for j in range(len(lower)):
        rest = vectors[:, j]
        if j:
            rest = rest - np.einsum("kn,ikn->in", lower[j, :j], solutions[:, :j])
        solutions[:, j] = rest / np.where(lower[j, j] == 0, np.inf, lower[j, j])
    return solutions


def inverse_lower(lower: Array) -> Array:
    """The inverses of lower factors."""
    return solve_lower(lower, np.eye(len(lower))[:, :, None]).swapaxes(0, 1)


def plus_identity(vectors: Array) -> Array:
    """The identity plus the outer products of some vectors of shape (count, q, levels)."""
    return np.asarray(np.einsum("kan,kbn->abn", vectors, vectors) + np.eye(vectors.shape[1])[:, :, None])


def as_sparse(matrices: Array) -> sparse.csr_array:
    """All of them as one matrix, whose rows and columns run through the levels for each of the q in turn."""
    q, _, levels = matrices.shape
    columns = np.tile(np.arange(q * levels, dtype=np.int32).reshape(q, levels).T.ravel(), q)
    starts = np.arange(0, len(columns) + 1, q, dtype=np.int32)
    return sparse.csr_array((matrices.transpose(0, 2, 1).ravel(), columns, starts), shape=(q * levels, q * levels))
