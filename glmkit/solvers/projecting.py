"""Takes absorbed effects out of the columns of a design, and gives their part of each row's leverage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from glmkit.arrays import Array, Matrix
from glmkit.design.blocks import Block, add_by_code
from glmkit.design.info import RESPONSE
from glmkit.design.projection import Indicators, Projection
from glmkit.design.rows import Rows
from glmkit.errors import DataError
from glmkit.solvers.absorption import TOLERANCE, EffectEquations

_MOST_ENTRIES = 1 << 20


def project(
    rows: Rows, equations: EffectEquations, start: Array | None = None, tolerance: Array | float = TOLERANCE
) -> tuple[Projection, Array]:
    """The fit on the effects of each column of rows that are only shifted, and their means. An intercept's is 0."""
    indicators, shift, first = equations.indicators, rows.basis.shift, int(rows.info.has_intercept)

    def totals(blocks: Iterator[Block]) -> tuple[Array, Array]:
        sums, squares = np.zeros((rows.width - first, len(equations.diagonal))), np.zeros(rows.width - first)
        for block in blocks:
            squares += _add_by_level(indicators, sums, block.matrix()[first:], block)
        return sums, squares

    sums, squares = rows.fold(totals)
    if not np.isfinite(squares).all():
        name = rows.info.names[first + np.isfinite(squares).argmin()].replace(RESPONSE, "The response")
        raise DataError(f"{name} is too large to square. Rescale it.")
    constant = indicators[0].span
    weight = equations.diagonal[constant].sum()
    means = sums[:, constant].sum(axis=1) / weight
    coefficients = np.zeros((rows.width, sums.shape[1]))
    if start is not None:
        start = start[first:].copy()
        start[:, constant] -= shift[first:, None]
    if len(sums):
        coefficients[first:] = equations.solve(
            sums, np.sqrt(squares), start, np.broadcast_to(tolerance, rows.width)[first:]
        )
    coefficients[:, constant] += shift[:, None]
    spreads, means = np.pad(np.sqrt(np.abs(squares - weight * means**2)), (first, 0)), np.pad(means, (first, 0)) + shift
    sizes = np.maximum(np.hypot(spreads, np.sqrt(weight) * means), np.pad(np.sqrt(squares), (first, 0)))
    return Projection(indicators, coefficients, sizes, spreads), means


def _add_by_level(indicators: tuple[Indicators, ...], sums: Array, columns: Array, block: Block) -> Array:
    """Add the block's D'Wx to the sums, and return the columns' sums of squares."""
    weighted = block.weigh(columns)
    for each in indicators:
        add_by_code(sums[:, each.span], block.auxiliary[each.role], each.scaled(weighted, block.auxiliary))
    return np.asarray(np.abs(np.einsum("ij,ij->i", weighted, columns)))


def net_response(response: Projection, block: Block) -> Array:
    y = block.y.copy()
    response.subtract(y[None], block.auxiliary)
    return y


def net_of_effects(rows: Rows, indicators: tuple[Indicators, ...]) -> Rows:
    """The rows of a fitted model with an intercept again, and the effects removed from the others and the response."""
    info = rows.info.with_intercept
    both = project(rows.under(info.with_response), EffectEquations(rows, indicators))[0]
    rows = rows.bare.with_auxiliary("y", partial(net_response, Projection(indicators, both.coefficients[-1:])))
    return rows.under(replace(info, projection=both.leading(info.width)))


@dataclass(frozen=True)
class EffectLeverage:
    """Gives d'(D'WD)^-d for each row's indicators d, less the constant's part. `rows` hold the weights W."""

    rows: Rows
    indicators: tuple[Indicators, ...]

    @cached_property
    def _factors(self) -> tuple[EffectEquations, Array]:
        """The equations, and the generalised inverse of their Schur complement."""
        equations = EffectEquations(self.rows, self.indicators)
        if not equations.others:
            return equations, np.empty((0, 0))
        roots = np.sqrt(equations.reciprocals)
        values, vectors = np.linalg.eigh(equations.reduced().toarray() * roots * roots[:, None])
        half = roots[:, None] * vectors[:, values > 1e-11] / np.sqrt(values[values > 1e-11])
        return equations, half @ half.T

    def __call__(self, block: Block) -> Array:
        equations, inverse = self._factors
        own = [self.indicators[i] for i in equations.largest]
        entries = np.array([each.scaled(np.ones(block.size), block.auxiliary) for each in own])
        solved = np.einsum("ijn,jn->in", equations.inverse[:, :, block.auxiliary[own[0].role]], entries)
        leverage = (solved * entries).sum(axis=0) - 1 / equations.diagonal[self.indicators[0].span].sum()
        if equations.others:
            others = [self.indicators[i] for i in equations.others]
            theirs = [each.scaled(np.ones(block.size), block.auxiliary) for each in others]
            net = _sparse_rows(others, theirs, block) - _sparse_rows(own, list(solved), block) @ equations.crossing
            for start in range(0, block.size, step := _MOST_ENTRIES // len(inverse)):
                some = net[start : start + step]
                leverage[start : start + step] += (some * (some @ inverse)).sum(axis=1)
        return np.asarray(leverage)


def _sparse_rows(indicators: list[Indicators], entries: list[Array], block: Block) -> Matrix:
    """A matrix with these entries in each row's own column of each of the indicators."""
    from scipy.sparse import csr_array, hstack

    starts = np.arange(block.size + 1)
    pairs = zip(indicators, entries, strict=True)
    return hstack(
        [csr_array((values, block.auxiliary[each.role], starts), (block.size, each.size)) for each, values in pairs],
        format="csr",
    )
