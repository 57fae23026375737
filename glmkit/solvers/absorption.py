"""Least squares on the indicators of absorbed effects, from sums by level alone.

The effect with the most columns is eliminated exactly. Conjugate gradients solve for the others, in a few steps if the
levels are well mixed. If they are linked in a thin graph, such as a chain, that is slow but a sparse factor is cheap.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

import numpy as np

from glmkit.arrays import Array, Mask, Matrix
from glmkit.data.model_frame import Part
from glmkit.design.projection import Indicators
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TOLERANCE = 1e-12
"""Of the normal equations' residual, beside the norm of the variable."""
_FIRST_STEPS, _MOST_STEPS, _FACTORED_STEPS = 30, 3000, 100
# A table of two effects is dense if it has at most this many cells for each row.
_CELLS_PER_ROW = 2
# A column is spanned by others if they leave less than this share of its sum of squares.
_SPANNED = 1e-11
# The equations are singular, so the factor is of a matrix with this much more on its diagonal.
_RIDGE = 1e-12


class EffectEquations:
    """D'WD for the `indicators` D, from one pass. `tables` holds a block for each pair: a diagonal within an effect."""

    def __init__(self, rows: Rows, indicators: Sequence[Indicators]) -> None:
        self.indicators = indicators = tuple(indicators)
        pairs = list(combinations_with_replacement(range(len(indicators)), 2))
        tables = rows.parts.reduce(partial(_tabulate, indicators, pairs, rows.size))
        self.tables: dict[tuple[int, int], Matrix] = dict(zip(pairs, tables, strict=True))
        self.tables |= {(j, i): table.T for (i, j), table in self.tables.items()}
        self.diagonal = np.concatenate([self.tables[i, i] for i in range(len(indicators))])
        roles = dict.fromkeys(each.role for each in indicators)
        effects = [[i for i, each in enumerate(indicators) if each.role == role] for role in roles]
        self.inverses = [_swept(np.array([[self.tables[i, j] for j in own] for i in own])) for own in effects]
        self.is_free: Mask = np.concatenate([inverse.diagonal().T.ravel() for inverse in self.inverses]) > 0
        largest = max(effects, key=lambda own: len(own) * indicators[own[0]].size)
        self.largest, self.inverse = largest, self.inverses[effects.index(largest)]
        self.others = [i for i in range(len(indicators)) if i not in largest]
        self.is_other = np.repeat([i in self.others for i in range(len(indicators))], [e.size for e in indicators])
        self.is_thin = False

    def times(self, down: Sequence[int], across: Sequence[int], vectors: Array) -> Array:
        """Some blocks of D'WD times vectors, which have a row for each column of the indicators `across`."""
        pieces = np.split(vectors, np.cumsum([self.indicators[j].size for j in across[:-1]], dtype=int))
        results = []
        for i in down:
            tables = [self.tables[i, j] for j in across]
            terms = (t[:, None] * v if t.ndim == 1 else t @ v for t, v in zip(tables, pieces, strict=True))
            total = next(terms)
            for term in terms:
                total += term
            results.append(total)
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _solve_largest(self, sums: Array) -> Array:
        if len(self.inverse) == 1:
            return np.asarray(self.inverse[0, 0][:, None] * sums)
        by_level = sums.reshape(len(self.inverse), -1, sums.shape[1])
        return np.asarray(np.einsum("ijl,jlk->ilk", self.inverse, by_level).reshape(sums.shape))

    def _reduced_times(self, vectors: Array) -> Array:
        """The product with the Schur complement, which is the matrix of the other effects net of the largest."""
        eliminated = self._solve_largest(self.times(self.largest, self.others, vectors))
        return np.asarray(
            self.times(self.others, self.others, vectors) - self.times(self.others, self.largest, eliminated)
        )

    def solve(self, sums: Array, norms: Array, start: Array | None = None, tolerance: float = TOLERANCE) -> Array:
        """The coefficients, from a row of D'Wx for each variable x, and the `norms` of the variables."""
        if not self.others:
            return np.ascontiguousarray(self._solve_largest(sums.T).T)
        own, others = (np.ascontiguousarray(sums.compress(mask, 1).T) for mask in (~self.is_other, self.is_other))
        target = others - self.times(self.others, self.largest, self._solve_largest(own))
        solution = np.zeros_like(target) if start is None else np.ascontiguousarray(start[:, self.is_other].T)
        limits = (tolerance * norms) ** 2
        iterate = partial(self._conjugate_gradients, target, solution, limits)
        self.is_thin = self.is_thin or not (iterate(_FIRST_STEPS) or iterate(self._steps_worth_a_factor()))
        if self.is_thin and not self._refine(target, solution, limits):
            raise ConvergenceError(
                "The absorbed effects did not converge, as can happen when weights differ by many orders of magnitude. "
                "Absorb fewer effects, or leave out the rows with extreme weights."
            )
        coefficients = np.empty(sums.shape)
        coefficients[:, self.is_other] = solution.T
        coefficients[:, ~self.is_other] = self._solve_largest(own - self.times(self.largest, self.others, solution)).T
        return coefficients

    def _conjugate_gradients(self, target: Array, solution: Array, limits: Array, steps: int) -> bool:
        """Improve every column of the solution in place, and say whether all have converged."""
        residual = target - self._reduced_times(solution) if solution.any() else target.copy()
        direction, previous = np.zeros_like(solution), np.ones(len(limits))
        for step in range(steps + 1):
            is_open = ~(self._reciprocals @ (residual * residual) <= limits)
            if not is_open.any() or step == steps:
                break
            gradient = self._scales[:, None] * residual
            size = np.einsum("ij,ij->j", residual, gradient)
            direction = gradient + direction * _ratio(size, previous, is_open)
            image = self._reduced_times(direction)
            length = _ratio(size, np.einsum("ij,ij->j", direction, image), is_open)
            solution += length * direction
            residual -= length * image
            previous = size
        return not is_open.any()

    def _refine(self, target: Array, solution: Array, limits: Array) -> bool:
        """The same with the factor. Its rounding in the null space would mislead conjugate gradients."""
        for _ in range(_FACTORED_STEPS):
            residual = target - self._reduced_times(solution)
            if (self._reciprocals @ (residual * residual) <= limits).all():
                return True
            solution += self._factor(residual)
        return False

    @cached_property
    def _reciprocals(self) -> Array:
        return _ratio(1.0, self.diagonal[self.is_other], self.is_free[self.is_other])

    @cached_property
    def _scales(self) -> Array:
        """One over the Schur complement's diagonal. For a firm, that counts only the workers who move."""
        shares = 1 - self._reciprocals * np.concatenate([self._explained(j) for j in self.others])
        return np.asarray(self._reciprocals / np.where(shares > 1e-6, shares, 1.0))

    def _explained(self, other: int) -> Array:
        tables = [self.tables[i, other] for i in self.largest]
        pairs = product(range(len(tables)), repeat=2)
        return np.asarray(sum(_column_products(tables[i], tables[j], self.inverse[i, j]) for i, j in pairs))

    def _steps_worth_a_factor(self) -> int:
        """How many more steps cost what a factor might, judged by the band of the two effects with most levels."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        widest = max(self.others, key=lambda i: self.indicators[i].size)
        table = _sparse(self.tables[self.largest[0], widest])
        order = reverse_cuthill_mckee(bipartite(table))
        order = order[order >= table.shape[0]] - table.shape[0]
        places, starts = np.argsort(order)[table.indices], table.indptr[:-1][np.diff(table.indptr) > 0]
        reach = np.arange(len(order))
        np.minimum.at(reach, np.maximum.reduceat(places, starts), np.minimum.reduceat(places, starts))
        widths = np.arange(len(order)) - np.minimum.accumulate(reach[::-1])[::-1]
        work = (widths.astype(float) ** 2).sum() + (np.diff(table.indptr).astype(float) ** 2).sum()
        return int(min(work / (20 * table.nnz), _MOST_STEPS))

    def blocks(self, down: Sequence[int], across: Sequence[int]) -> "csr_array":
        """Some blocks of D'WD as one sparse matrix."""
        return _joined([[self.tables[i, j] for j in across] for i in down])

    def reduced(self) -> "csr_array":
        """The Schur complement. Its dense blocks are multiplied as they are, which is far quicker."""
        blocks = {}
        for i, j in combinations_with_replacement(self.others, 2):
            block = _sparse(self.tables[i, j])
            for (a, first), (b, second) in product(enumerate(self.largest), repeat=2):
                block = block - _sparse(self.tables[i, first] @ (self.tables[second, j] * self.inverse[a, b][:, None]))
            blocks[j, i], blocks[i, j] = block.T, block
        return _joined([[blocks[i, j] for j in self.others] for i in self.others])

    @cached_property
    def _factor(self) -> Callable[[Array], Array]:
        from scipy.sparse.linalg import splu

        roots = np.sqrt(self._reciprocals)[:, None]
        matrix = self.reduced() * roots * roots.T + _sparse(np.full(len(roots), _RIDGE))
        # This ordering sets aside the dense columns of a small effect, such as the years.
        factor = splu(matrix.tocsc(), "COLAMD", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        return lambda residual: np.ascontiguousarray(roots * factor.solve(roots * residual))


def _tabulate(indicators: Sequence[Indicators], pairs: list[tuple[int, int]], rows: int, part: Part) -> object:
    if not part.size:
        return None
    columns = {each.role: part.among_used(part.labels[each.role]) for each in indicators}
    columns |= {each.slope: part.among_used(part.auxiliary[each.slope]) for each in indicators if each.slope}
    weights = part.among_used(part.auxiliary["weights"]) if "weights" in part.auxiliary else np.ones(part.size)
    weights = weights.astype(float, copy=False)

    def table(first: Indicators, second: Indicators) -> Matrix:
        values = first.scaled(second.scaled(weights, columns), columns)
        down, across, shape = columns[first.role], columns[second.role], (first.size, second.size)
        if first.role == second.role:
            return np.bincount(down, values, first.size)
        if first.size * second.size <= _CELLS_PER_ROW * rows:
            cells = np.multiply(down, second.size, dtype=np.intp)
            cells += across
            return np.bincount(cells, values, first.size * second.size).reshape(shape)
        from scipy.sparse import csr_array

        # Each row of the table is sorted, so it is built with the shorter rows.
        if first.size >= second.size:
            return csr_array((values, (down, across)), shape)
        return csr_array((values, (across, down)), shape[::-1]).T

    return tuple(table(indicators[i], indicators[j]) for i, j in pairs)


def _swept(grams: Array) -> Array:
    """A generalised inverse of the matrix at each place on the last axis, with zeros for its spanned columns."""
    inverse = np.zeros_like(grams)
    for j in range(len(grams)):
        residual = -np.einsum("ikl,kl->il", inverse, grams[:, j])
        residual[j] = 1.0
        pivot = np.einsum("il,il->l", residual, grams[:, j])
        inverse += residual[:, None] * residual * _ratio(1.0, pivot, pivot > _SPANNED * grams[j, j])
    return inverse


def _ratio(above: Array | float, below: Array, wanted: Mask) -> Array:
    return np.asarray(np.divide(above, below, out=np.zeros(below.shape), where=wanted & (below > 0)))


def _column_products(first: Matrix, second: Matrix, weights: Array) -> Array:
    if isinstance(first, np.ndarray):
        return np.asarray(np.einsum("ij,ij,i->j", first, second, weights))
    return np.asarray((first.power(2) if first is second else first * second).T @ weights)


def _sparse(table: Matrix) -> "csr_array":
    from scipy.sparse import csr_array, diags_array

    return csr_array(diags_array(table) if table.ndim == 1 else table)


def _joined(tables: list[list[Matrix]]) -> "csr_array":
    from scipy.sparse import hstack, vstack

    return vstack([hstack([_sparse(table) for table in row], format="csr") for row in tables], format="csr")


def bipartite(table: Matrix) -> "csr_array":
    """The graph with a node for each row of a table and then for each column, and an edge for each cell with rows."""
    from scipy.sparse import csr_array

    table = _sparse(table)
    height, width = table.shape
    starts = np.pad(table.indptr, (0, width), mode="edge")
    return csr_array((table.data, table.indices + height, starts), (height + width,) * 2)
