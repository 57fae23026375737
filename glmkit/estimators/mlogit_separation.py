"""Which coefficients of a multinomial logit are left once separation has ruled some outcomes out in some rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block, Stacked
from glmkit.design.rows import Rows
from glmkit.estimates import expand
from glmkit.families.multinomial import Multinomial
from glmkit.solvers.triangular import strong_columns

# A column is collinear if the others leave so little of its information. So small a part in a dependency is noise.
_COLLINEAR, _NOISE = 1e-10, 1e-7


class Identified(NamedTuple):
    """The `free` working coefficients, each equation's basis, and the reported coefficients that are `comparable`.

    Where the base cannot occur, the rows compare the other outcomes only with each other. A coefficient that rests
    on such rows would be no comparison with the base, although the probabilities need it.
    """

    free: Positions
    bases: tuple[Basis, ...]
    comparable: Mask


def identify(rows: Rows, model: Multinomial) -> Identified:
    """Of coefficients that the possible outcomes do not tell apart, those of the columns written later are lost."""
    equations, width, whole = model.outcomes - 1, rows.width, replace(model, free=None)

    def information(block: Block) -> Array:
        return Stacked(block, equations).gram(whole(np.zeros((equations, block.size)), block).curvature)

    gram = rows.reduce(information)
    informed = gram.diagonal() > 1e-12 * np.tile(rows.reduce(Block.gram).diagonal(), equations)
    written = np.argsort(np.argsort(rows.layout.written_order)[rows.basis.kept])
    # First each equation alone, on the rows where its outcome can occur; then all together.
    own, bases = np.zeros(len(gram), bool), []
    for first in range(0, len(gram), width):
        kept, lost, dependencies = _dependencies(gram, first + written, informed)
        own[kept] = True
        bases.append(_without(rows.basis, lost - first, dependencies[first : first + width]))
    order = (written[:, None] + width * np.arange(equations)).ravel()
    free, _, dependencies = _dependencies(gram, order[own[order]], informed)
    expansion = expand(tuple(bases), np.eye(own.sum()))
    moved = np.abs(expansion @ dependencies[own]) > _NOISE * (np.abs(expansion) @ np.abs(dependencies[own]))
    slots = np.isin(np.arange(len(gram)), free).reshape(equations, width)
    narrowed = [b.narrowed(np.flatnonzero(s[o])) for b, s, o in zip(bases, slots, own.reshape(-1, width), strict=True)]
    return Identified(free, tuple(narrowed), ~moved.any(axis=1))


def _dependencies(gram: Array, order: Positions, informed: Mask) -> tuple[Positions, Positions, Array]:
    """The coefficients that are kept and those that are lost, with a change for each lost one that alters no row."""
    alive = order[informed[order]]
    norms = np.sqrt(np.where(informed, gram.diagonal(), 1.0))

    def correlations(first: Positions, second: Positions) -> Array:
        return np.asarray(gram[np.ix_(first, second)] / norms[first, None] / norms[second])

    kept = np.sort(alive[strong_columns(correlations(alive, alive), _COLLINEAR)[0]]) if len(alive) else alive
    lost = np.setdiff1d(order, kept)
    slopes = np.linalg.solve(correlations(kept, kept), correlations(kept, lost)) * informed[lost]
    changes = np.zeros((len(gram), len(lost)))
    changes[kept] = np.where(np.abs(slopes) > _NOISE, -slopes, 0.0) * norms[lost] / norms[kept, None]
    changes[lost, np.arange(len(lost))] = 1.0
    return kept, lost, changes


def _without(basis: Basis, lost: Positions, dependencies: Array) -> Basis:
    """The basis without some working columns. A replaced column that was built on one is built on its equal."""
    shifted = replace(basis, shift=np.zeros_like(basis.shift)).expand(dependencies)
    columns = basis.kept[lost]
    combinations = basis.combinations - shifted @ np.linalg.solve(shifted[columns], basis.combinations[columns])
    return replace(basis, combinations=combinations).narrowed(np.delete(np.arange(len(basis.kept)), lost))
