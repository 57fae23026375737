"""The rows on which a search makes its trials."""

from dataclasses import replace

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.data.parts import InMemory
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares

_PURPOSE = "A search"
# Partitioned data gives no more rows than this to the memory of one process.
_MOST_GATHERED = 2_000_000
# Under a common seed such as 0, these random numbers could be those that made a simulated regressor.
_SEED = 7_304_918_265_447


def gathered(criterion: SumOfSquares) -> SumOfSquares:
    """The criterion over rows in memory."""
    return criterion if criterion.rows.parts.in_memory else replace(criterion, rows=criterion.rows.thin(_MOST_GATHERED))


def columns(criterion: SumOfSquares) -> dict[str, Array]:
    """The curve's inputs, y and any weights, in all the rows of a criterion in memory."""
    part = criterion.rows.parts.only(_PURPOSE)
    roles = [role for role in (*criterion.curve.inputs, "y", "weights") if role in part.auxiliary]
    used = slice(None) if part.used is None else part.used
    return {role: np.asarray(part.auxiliary[role][used], float) for role in roles}


def in_order(criterion: SumOfSquares) -> SumOfSquares:
    """The rows sorted by their values, so that a search does the same however they were stored."""
    if not criterion.curve.exact:
        # A function that is not traced may rely on their order, as a running sum does.
        return criterion
    return taken(criterion, np.lexsort([*columns(criterion).values()][::-1]))


def sampled(criterion: SumOfSquares, chances: Array) -> SumOfSquares:
    """Each row with its own chance, weighted so that the sum of squares estimates that of all the rows."""
    chances = np.minimum(chances, 1.0)
    if chances.mean() > 0.5:
        return criterion
    (positions,) = np.nonzero(np.random.default_rng(_SEED).random(len(chances)) < chances)
    some = taken(criterion, positions)
    weights = columns(some).get("weights", 1.0) / chances[positions]
    return replace(some, rows=some.rows.with_vector("weights", weights, _PURPOSE))


def residuals(criterion: SumOfSquares, theta: Array) -> Array:
    """The residual in each row of a criterion in memory."""
    return criterion.rows.collect(lambda block: block.y - criterion.curve.tape.value(theta, block.auxiliary), _PURPOSE)


def taken(criterion: SumOfSquares, positions: Positions) -> SumOfSquares:
    """The criterion over some of its rows, in this order."""
    part = criterion.rows.parts.only(_PURPOSE).compact(positions)
    return replace(criterion, rows=replace(criterion.rows, parts=InMemory(part), size=part.size))
