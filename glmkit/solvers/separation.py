"""Finds a direction in which a likelihood rises without end, because it predicts some rows perfectly.

Each row says which changes in its linear predictors would not harm its fit: a failure's logit may fall but not rise,
and a positive count's log may do neither. These are linear inequalities, and a direction that meets all of them, some
strictly, separates the data (Albert and Anderson 1984). A linear programme finds one. It is given only the inequalities
that its earlier answers violated, so it stays small on any number of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from glmkit.arrays import Array, Mask, Matrix, spread
from glmkit.design.blocks import Block, Stacked
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError

Signs = Callable[[Block], Array]
"""The inequalities of each row, with shape (inequalities, predictors, rows): signs @ change in predictors >= 0."""

# A row's change counts as none below this share of its length.
_TOLERANCE = 1e-9
# Sizes are counted in so many powers of 2 above rounding noise, for so many columns at a time.
_EXPONENTS, _BATCH = 256, 32


@dataclass(frozen=True)
class Direction:
    """A change in the coefficients, with a row for each predictor. `units` put the columns on one scale."""

    change: Array
    units: Array

    STRICT: ClassVar[float] = 10 * _TOLERANCE

    def movement(self, block: Block) -> Array:
        """The change in each predictor in each row, relative to the row's length."""
        return np.asarray(block.dot(self.change.T) / row_lengths(block, self.units))

    def margins(self, signs: Array, block: Block) -> Array:
        """By how much it meets each inequality of each row."""
        return np.asarray(np.einsum("rkn,kn->rn", signs, self.movement(block)))

    @property
    def columns(self) -> Mask:
        """The working columns that contribute to it."""
        shares = np.abs(self.change / self.units).max(axis=0)
        return np.asarray(shares > 1e-3 * shares.max())


def find_direction(rows: Rows, signs: Signs, predictors: int, units: Array) -> Direction | None:
    """A separating direction, or None if there is none. It need not separate every row that some direction does."""
    try:
        return _search(rows, signs, predictors, typical_units(rows, units))
    except ConvergenceError:
        # In units of its median, a column can spread too widely for the linear programme's precision.
        return _search(rows, signs, predictors, units)


def _search(rows: Rows, signs: Signs, predictors: int, units: Array) -> Direction | None:
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    scale = np.tile(units, predictors)

    def total(block: Block) -> Array:
        return Stacked(block, predictors).tdot(signs(block).sum(axis=0) / row_lengths(block, units))

    gain = rows.reduce(total) * scale
    constraints: Matrix = csr_array((1, len(gain)))
    options: Any = {"primal_feasibility_tolerance": _TOLERANCE / 10}
    for _ in range(500):
        answer = linprog(-gain, -constraints, np.zeros(constraints.shape[0]), bounds=(-1, 1), options=options)
        if answer.x is None:
            break
        if not np.abs(answer.x).max() > _TOLERANCE:
            return None
        direction = Direction((answer.x * scale).reshape(predictors, -1), units)
        share = min(4 * len(gain) + 40, 4000) / rows.size
        violated, strict = rows.reduce(partial(_violated, direction, signs, share))
        if not violated:
            return direction if strict else None
        constraints = vstack([constraints, *violated], "csr")
    raise ConvergenceError(
        "The search for perfectly predicted rows failed. Rescale extreme values, or use fewer terms."
    )


def _violated(direction: Direction, signs: Signs, share: float, block: Block) -> tuple[list[Matrix], int]:
    """Some of the inequalities that a direction violates, as rows of the programme, and the count of strict ones."""
    from scipy.sparse import csr_array

    given = signs(block)
    margins = direction.margins(given, block)
    strict = int((margins > Direction.STRICT).sum())
    violated = np.flatnonzero(margins < -_TOLERANCE)
    if not len(violated):
        return [], strict
    count = max(int(share * block.size), min(len(direction.units), 200))
    which, where = np.divmod(np.append(violated[spread(len(violated), count)], margins.argmin()), block.size)
    some = block.take(where)
    units = np.tile(direction.units, len(direction.change))
    normals = np.zeros((len(units), some.size))
    weights = given[which, :, where].T / row_lengths(some, direction.units)
    Stacked(some, len(direction.change)).add_sums(normals, weights, np.arange(some.size))
    return [csr_array(normals.T * units)], strict


def row_lengths(block: Block, units: Array) -> Array:
    """Each row's sum of absolute values, in these units."""
    return np.maximum(block.magnitudes().dot(units), np.finfo(float).tiny)


def typical_units(rows: Rows, units: Array) -> Array:
    """Units from each numeric column's median size, since one extreme value would make all the others look like 0."""
    numeric = np.flatnonzero(~rows.info.indicators[rows.basis.kept])
    # A value is rounding noise only if it is tiny beside its column and tiny in itself.
    noise = 1e-13 * np.minimum(1 / units, 1 + np.abs(rows.basis.shift[rows.basis.kept]))

    def tally(block: Block) -> Array:
        """How often each column has each binary exponent. The first place is for 0 and noise."""
        counts = np.zeros((len(numeric), _EXPONENTS), np.intp)
        for first in range(0, len(numeric), _BATCH):
            batch = numeric[first : first + _BATCH]
            values = block.dot((np.arange(rows.width)[:, None] == batch) / noise[batch])
            places = np.frexp(values)[1].clip(0, _EXPONENTS - 1)
            counts[first : first + _BATCH] = [np.bincount(row, minlength=_EXPONENTS) for row in places]
        return counts

    running = rows.reduce(tally)[:, 1:].cumsum(axis=1)
    medians = noise[numeric] * 2.0 ** ((2 * running >= running[:, -1:]).argmax(axis=1) + 1)
    typical = units.copy()
    typical[numeric] = np.where(running[:, -1] > 0, 1 / medians, units[numeric])
    return typical
