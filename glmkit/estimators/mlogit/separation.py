"""Which coefficients of a multinomial logit are left once separation has ruled some outcomes out in some rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block, Stacked
from glmkit.design.rows import Rows
from glmkit.families.multinomial import Multinomial
from glmkit.solvers.cholesky import strong_columns

# A column is collinear if the others leave so little of its information. So small a part in a dependency is noise.
_COLLINEAR, _NOISE = 1e-10, 1e-7


class Identified(NamedTuple):
    """The `free` working coefficients, the basis that reports each equation's, and the reported ones that are `shown`.

    Where the base cannot occur, the rows compare the other outcomes only with each other. The probabilities there
    may need a free coefficient that is no comparison with the base, and so is not shown.
    """

    free: Positions
    bases: tuple[Basis, ...]
    shown: Mask


def identify(rows: Rows, model: Multinomial) -> Identified:
    """Of coefficients that the possible outcomes do not tell apart, those of the columns written later are lost."""
    equations, width = model.outcomes - 1, rows.width
    whole = replace(model, free=None)

    def information(block: Block) -> Array:
        return Stacked(block, equations).gram(whole(np.zeros((equations, block.size)), block).curvature)

    gram, squares = rows.reduce(information), np.tile(rows.reduce(Block.gram).diagonal(), equations)
    informed = gram.diagonal() > 1e-12 * squares
    gram *= informed & informed[:, None]
    norms = np.sqrt(np.where(informed, gram.diagonal(), squares + (squares == 0)))
    gram /= norms * norms[:, None]
    written = np.argsort(np.argsort(rows.info.precedence)[rows.basis.kept])
    free = _independent(gram, (written[:, None] + width * np.arange(equations)).ravel())
    is_free = np.isin(np.arange(len(gram)), free)
    # Each column of `null` is a change in the coefficients that alters no probability.
    null = np.eye(len(gram))[:, ~is_free]
    null[free] = -np.linalg.solve(gram[np.ix_(free, free)], gram[free][:, ~is_free])
    null[np.abs(null) < _NOISE] = 0.0
    bases, shown = [], []
    for first in range(0, len(gram), width):
        own = slice(first, first + width)
        lost = _independent(null[own] @ null[own].T, written[::-1])
        changes = null[own] @ np.linalg.pinv(null[own][lost]) / norms[own, None]
        bases.append(_absorbing(rows.basis, lost, changes, is_free[own]))
        shown.append(rows.basis.narrowed(np.delete(np.arange(width), lost)).mask)
    return Identified(free, tuple(bases), np.concatenate(shown))


def _independent(gram: Array, order: Positions) -> Positions:
    """The columns that are not collinear with those before them in this order."""
    order = order[gram.diagonal()[order] > 0]
    if not len(order):
        return order
    norms = np.sqrt(gram.diagonal()[order])
    return np.sort(order[strong_columns(gram[np.ix_(order, order)] / norms / norms[:, None], _COLLINEAR)[0]])


def _absorbing(basis: Basis, lost: Positions, changes: Array, is_free: Mask) -> Basis:
    """A basis of the free coefficients that reports them after the null `changes` that make each `lost` one 0."""
    unshifted, columns = replace(basis, shift=np.zeros_like(basis.shift)), basis.kept[lost]
    slots = np.union1d(basis.slots, lost)
    slots = slots[is_free[slots]]
    combinations, changes = unshifted.expand(np.eye(len(is_free))[:, slots]), unshifted.expand(changes)
    combinations -= changes @ np.linalg.solve(changes[columns], combinations[columns])
    return replace(basis, kept=basis.kept[is_free], replaced=basis.kept[slots], combinations=combinations)
