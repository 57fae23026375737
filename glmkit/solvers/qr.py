"""A small matrix that replaces the rows: a *root* A of their cross products, with A'A = [X y]'W[X y].

Least squares on any of the columns, with any penalty, gives the same answer on the root as on the rows.
"""

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import DataError
from glmkit.solvers.conditioning import condition


def root(rows: Rows, single: Mask | None = None) -> Array:
    """A root as accurate as the R of a QR factorisation. `single` marks columns that were stored as float32."""
    if is_wide(rows):
        return _gathered(rows)
    conditioned = condition(rows, single)
    working = np.zeros((len(conditioned.kept), rows.width))
    working[:, conditioned.kept] = conditioned.lower.T * conditioned.norms
    if not conditioned.combinations:
        return working
    # The working columns are the design's times this matrix; an omitted column's is zero.
    mixing = np.eye(rows.width)
    mixing[:, list(conditioned.combinations)] = np.transpose(list(conditioned.combinations.values()))
    return np.linalg.solve(mixing.T, working.T).T


def is_wide(rows: Rows) -> bool:
    """Whether the rows are a smaller summary than their cross products."""
    return rows.size < rows.width


def weighted_rows(block: Block) -> Array:
    """The root that a block is itself."""
    return (block.matrix() if block.weights is None else block.matrix() * np.sqrt(block.weights)).T


def _gathered(rows: Rows) -> Array:
    matrix: Array = rows.reduce(weighted_rows, lambda upper, lower: np.vstack([upper, lower]))
    if (large := np.abs(matrix).max(axis=0) > 1e150).any():
        raise DataError(f"{rows.info.names[large.argmax()]} is too large to square. Rescale it.")
    return matrix


def root_of_gram(gram: Array) -> Array:
    """A root from cross products alone, which cannot tell the directions below 1 part in a million from zero."""
    norms = np.sqrt(gram.diagonal())
    divisors = np.where(norms > 0, norms, 1.0)
    values, vectors = np.linalg.eigh(gram / divisors / divisors[:, None])
    real = values > 1e-13 * values[-1]
    return np.asarray((vectors[:, real] * np.sqrt(values[real])).T * norms)


def centred(matrix: Array) -> tuple[Array, Array]:
    """The means of the columns after the first, which is the intercept's, and a root of what is left about them."""
    ones, others = matrix[:, 0], matrix[:, 1:]
    means = ones @ others / (ones @ ones)
    # A Householder reflection turns the intercept into the first row alone, so that the root loses a row with its rank.
    reflector = ones.copy()
    reflector[0] += np.copysign(np.linalg.norm(ones), ones[0])
    return means, others[1:] - np.outer(reflector[1:], reflector @ others * (2 / (reflector @ reflector)))
