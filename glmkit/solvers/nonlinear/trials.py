"""The rows on which a search makes its trials."""

from dataclasses import replace

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.design.parts import InMemory
from glmkit.solvers.nonlinear.descent import Surface

_PURPOSE = "A search"
# Partitioned data gives no more rows than this to the memory of one process.
_MOST_GATHERED = 2_000_000
# Under a common seed such as 0, these draws could be the very numbers that made a simulated regressor.
_SEED = 7_304_918_265_447


def gathered(surface: Surface) -> Surface:
    """The surface over rows in memory."""
    return surface if surface.rows.parts.in_memory else replace(surface, rows=surface.rows.thin(_MOST_GATHERED))


def columns(surface: Surface) -> dict[str, Array]:
    """The curve's inputs, y and any weights, in all the rows of a surface in memory."""
    part = surface.rows.parts.only(_PURPOSE)
    roles = [role for role in (*surface.curve.inputs, "y", "weights") if role in part.sides]
    used = slice(None) if part.used is None else part.used
    return {role: np.asarray(part.sides[role][used], float) for role in roles}


def in_order(surface: Surface) -> Surface:
    """The rows sorted by their values, so that a search does the same however they were stored."""
    if not surface.curve.exact:
        # A function that we cannot see into may rely on their order, as a running sum does.
        return surface
    return _taken(surface, np.lexsort([*columns(surface).values()][::-1]))


def sampled(surface: Surface, chances: Array) -> Surface:
    """Each row with its own chance, weighted so that the sum of squares estimates that of all the rows."""
    chances = np.minimum(chances, 1.0)
    if chances.mean() > 0.5:
        return surface
    (positions,) = np.nonzero(np.random.default_rng(_SEED).random(len(chances)) < chances)
    some = _taken(surface, positions)
    weights = columns(some).get("weights", 1.0) / chances[positions]
    return replace(some, rows=some.rows.with_vector("weights", weights, _PURPOSE))


def residuals(surface: Surface, theta: Array) -> Array:
    """The residual in each row of a surface in memory."""
    return surface.rows.collect(lambda block: block.y - surface.curve.tape.value(theta, block.sides), _PURPOSE)


def _taken(surface: Surface, positions: Positions) -> Surface:
    part = surface.rows.parts.only(_PURPOSE).compact(positions)
    return replace(surface, rows=replace(surface.rows, parts=InMemory(part), size=part.size))
