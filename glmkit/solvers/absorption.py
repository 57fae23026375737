"""Least squares on the indicators of absorbed effects, from sums by level alone.

The effect with the most columns is eliminated exactly. Conjugate gradients solve for the others, in a few steps if the
levels are well mixed. If they are linked in a thin graph, such as a chain, that is slow but a sparse factor is cheap.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import accumulate, combinations_with_replacement, pairwise, product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Matrix
from glmkit.design.projection import Indicators
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError
from glmkit.solvers import crosstabs
from glmkit.solvers.crosstabs import Pair, as_sparse, joined

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TOLERANCE = 1e-12
"""Of the normal equations' residual, beside the norm of the variable."""
_FIRST_STEPS, _MOST_STEPS, _FACTORED_STEPS = 30, 3000, 100
# A step of conjugate gradients costs about this much, for each entry of a table, in the units of a factor's work.
_STEP_WORK = 20
# A column is spanned by others if they leave less than this share of its sum of squares.
_SPANNED = 1e-11
# The equations are singular, so the factor is of a matrix with this much more on its diagonal.
_RIDGE = 1e-12


class Learnt(NamedTuple):
    """What equations on the same rows with other weights can reuse. The `unmerged` tables gain little by merging."""

    is_thin: bool = False
    shares: Array | None = None
    unmerged: tuple[Pair, ...] = ()


class EffectEquations:
    """D'WD for the `indicators` D, from one pass. `tables` holds a block for each pair of them.

    Vectors are the rows of an array, which has a column for each column of the indicators concerned.
    """

    def __init__(self, rows: Rows, indicators: Sequence[Indicators], learnt: Learnt | None = None) -> None:
        self.indicators = indicators = tuple(indicators)
        self.is_thin, self._shares, unmerged = learnt or Learnt()
        self._row_count = rows.size
        pairs = list(combinations_with_replacement(range(len(indicators)), 2))
        tables = rows.parts.reduce(partial(crosstabs.tabulate, indicators, pairs, unmerged, rows.size))
        self.tables: dict[Pair, Matrix] = dict(zip(pairs, tables, strict=True))
        self.tables |= {(j, i): table.T for (i, j), table in self.tables.items()}
        self.diagonal = np.concatenate([self.tables[i, i] for i in range(len(indicators))])

        roles = dict.fromkeys(each.role for each in indicators)
        effects = [[i for i, each in enumerate(indicators) if each.role == role] for role in roles]
        inverses = [_swept(np.array([[self.tables[i, j] for j in own] for i in own])) for own in effects]
        self.is_free: Mask = np.concatenate([inverse.diagonal().T.ravel() for inverse in inverses]) > 0
        self.largest = max(effects, key=lambda own: len(own) * indicators[own[0]].size)
        self.inverse = inverses[effects.index(self.largest)]
        self.others = [i for i in range(len(indicators)) if i not in self.largest]
        self._own = slice(indicators[self.largest[0]].start, indicators[self.largest[-1]].span.stop)
        self.is_other = np.ones(len(self.diagonal), bool)
        self.is_other[self._own] = False

    @property
    def learnt(self) -> Learnt:
        if self._shares is None or self.is_thin:
            return Learnt(self.is_thin, self._shares)
        unmerged = (pair for pair, table in self.tables.items() if 2 * getattr(table, "nnz", 0) > self._row_count)
        return Learnt(self.is_thin, self._shares, tuple(unmerged))

    def times(self, down: Sequence[int], across: Sequence[int], vectors: Array) -> Array:
        """Some blocks of D'WD times the vectors."""
        edges = pairwise(accumulate((self.indicators[j].size for j in across), initial=0))
        pieces = [vectors[:, start:stop] for start, stop in edges]
        results = []
        for i in down:
            terms = (crosstabs.times(self.tables[i, j], piece) for j, piece in zip(across, pieces, strict=True))
            total = next(terms)
            for term in terms:
                total += term
            results.append(total)
        return results[0] if len(results) == 1 else np.concatenate(results, axis=1)

    def _solve_largest(self, sums: Array) -> Array:
        if len(self.inverse) == 1:
            return np.asarray(sums * self.inverse[0, 0])
        by_level = sums.reshape(len(sums), len(self.inverse), -1)
        return np.asarray(np.einsum("ijl,kjl->kil", self.inverse, by_level).reshape(sums.shape))

    def _reduced_times(self, vectors: Array) -> Array:
        """The product with the Schur complement, which is the matrix of the other effects net of the largest."""
        eliminated = self._solve_largest(self.times(self.largest, self.others, vectors))
        through_largest = self.times(self.others, self.largest, eliminated)
        return np.asarray(self.times(self.others, self.others, vectors) - through_largest)

    def solve(
        self, sums: Array, norms: Array, start: Array | None = None, tolerance: Array | float = TOLERANCE
    ) -> Array:
        """The coefficients, from D'Wx for each variable x. The `tolerance` is relative to their `norms`."""
        if not self.others:
            return self._solve_largest(sums)
        own = sums[:, self._own]
        target = sums[:, self.is_other] - self.times(self.others, self.largest, self._solve_largest(own))
        solution = np.zeros(target.shape) if start is None else np.ascontiguousarray(start[:, self.is_other])
        limits = (tolerance * norms) ** 2
        iterate = partial(self._conjugate_gradients, target, solution, limits)
        self.is_thin = self.is_thin or not (iterate(_FIRST_STEPS) or iterate(self._steps_worth_a_factor()))
        if self.is_thin and not self._refine(target, solution, limits):
            raise ConvergenceError(
                "The absorbed effects did not converge, as can happen when weights differ by many orders of magnitude. "
                "Absorb fewer effects, or leave out the rows with extreme weights."
            )
        coefficients = np.empty(sums.shape)
        coefficients[:, self.is_other] = solution
        coefficients[:, self._own] = self._solve_largest(own - self.times(self.largest, self.others, solution))
        return coefficients

    def _conjugate_gradients(self, target: Array, solution: Array, limits: Array, steps: int) -> bool:
        """Improve the solutions in place, and say whether all have converged."""
        residual, is_started = target.copy(), solution.any(axis=1)
        if is_started.any():
            residual[is_started] -= self._reduced_times(solution[is_started])
        left, direction, previous = np.arange(len(limits)), np.zeros(target.shape), np.ones(len(limits))
        for step in range(steps + 1):
            if (is_done := (residual * residual) @ self.reciprocals <= limits[left]).any():
                left, residual, direction, previous = (each[~is_done] for each in (left, residual, direction, previous))
            if not len(left) or step == steps:
                break
            gradient = residual * self._scales
            size = np.vecdot(residual, gradient)
            direction = gradient + direction * _ratio(size, previous)[:, None]
            image = self._reduced_times(direction)
            length = _ratio(size, np.vecdot(direction, image))[:, None]
            solution[left] += length * direction
            residual -= length * image
            previous = size
        return not len(left)

    def _refine(self, target: Array, solution: Array, limits: Array) -> bool:
        """The same with the factor. Its rounding in the null space would mislead conjugate gradients."""
        for _ in range(_FACTORED_STEPS):
            residual = target - self._reduced_times(solution)
            if ((residual * residual) @ self.reciprocals <= limits).all():
                return True
            solution += self._factor(residual)
        return False

    @cached_property
    def reciprocals(self) -> Array:
        """One over the diagonal of the other effects, or 0 for a column that is spanned within its level."""
        return _ratio(1.0, (self.diagonal * self.is_free)[self.is_other])

    @cached_property
    def _scales(self) -> Array:
        """One over the Schur complement's diagonal. For a firm, that counts only the workers who move."""
        if self._shares is None:
            shares = 1 - self.reciprocals * np.concatenate([self._explained(j) for j in self.others])
            self._shares = np.where(shares > 1e-6, shares, 1.0)
        return np.asarray(self.reciprocals / self._shares)

    def _explained(self, other: int) -> Array:
        tables = [self.tables[i, other] for i in self.largest]
        pairs = product(range(len(tables)), repeat=2)
        return np.asarray(sum(crosstabs.column_products(tables[i], tables[j], self.inverse[i, j]) for i, j in pairs))

    def _steps_worth_a_factor(self) -> int:
        """How many more steps cost what a factor might, judged by the two effects with the most levels."""
        widest = max(self.others, key=lambda i: self.indicators[i].size)
        return int(min(crosstabs.factor_work(self.tables[self.largest[0], widest]) / _STEP_WORK, _MOST_STEPS))

    @cached_property
    def crossing(self) -> "csr_array":
        """The block of D'WD with a row for each column of the largest effect, and a column for each of the others'."""
        return joined([[self.tables[i, j] for j in self.others] for i in self.largest])

    def reduced(self) -> "csr_array":
        """The Schur complement. Its dense blocks are multiplied as they are, which is far quicker."""
        blocks: dict[Pair, Matrix] = {}
        for i, j in combinations_with_replacement(self.others, 2):
            block: Matrix = as_sparse(self.tables[i, j])
            for (a, first), (b, second) in product(enumerate(self.largest), repeat=2):
                block -= as_sparse(self.tables[i, first] @ (self.tables[second, j] * self.inverse[a, b][:, None]))
            blocks[j, i], blocks[i, j] = block.T, block
        return joined([[blocks[i, j] for j in self.others] for i in self.others])

    @cached_property
    def _factor(self) -> Callable[[Array], Array]:
        from scipy.sparse.linalg import splu

        roots = np.sqrt(self.reciprocals)
        matrix = self.reduced() * roots[:, None] * roots + as_sparse(np.full(len(roots), _RIDGE))
        # This ordering sets aside the dense columns of a small effect, such as the years.
        factor = splu(matrix.tocsc(), "COLAMD", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        return lambda residual: roots * factor.solve((roots * residual).T).T

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}


def _swept(grams: Array) -> Array:
    """A generalised inverse of the matrix at each place on the last axis, with zeros for its spanned columns."""
    if len(grams) == 1:
        return _ratio(1.0, grams)
    inverse = np.zeros_like(grams)
    for j in range(len(grams)):
        residual = -np.einsum("ikl,kl->il", inverse, grams[:, j])
        residual[j] = 1.0
        pivot = np.einsum("il,il->l", residual, grams[:, j])
        inverse += residual[:, None] * residual * _ratio(1.0, pivot * (pivot > _SPANNED * grams[j, j]))
    return inverse


def _ratio(above: Array | float, below: Array) -> Array:
    """0 where the divisor is not positive."""
    return np.asarray(np.divide(above, below, out=np.zeros(below.shape), where=below > 0))
