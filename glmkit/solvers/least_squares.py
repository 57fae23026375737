"""Linear least squares: the response is conditioned as one more column, and what is left of it is the residual."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.basis import Basis
from glmkit.design.cached_gram import CachedGram
from glmkit.design.rows import Rows
from glmkit.errors import DataError
from glmkit.solvers import compensated
from glmkit.solvers.cholesky import cholesky, inverse, solve, solve_lower
from glmkit.solvers.conditioning import Conditioned, centred_squares, condition

# Designs up to this many entries are refined in extra precision if a pivot is below the other figure. Larger ones
# keep the accuracy of a QR factorisation, which is as much as the rounding of their data allows.
_REFINED_ENTRIES, _REFINED_PIVOT = 20_000, 1e-2


@dataclass(frozen=True)
class LeastSquares:
    """The solution: `theta` and `bread`, the inverse of X'WX, in the working basis of `rows`.

    `coefficients` are those of the design's own columns, 0 where omitted. `gram` holds the cross products of the
    columns and the response, each less its `shift`.
    """

    rows: Rows
    theta: Array
    bread: Array
    coefficients: Array
    ssr: float
    gram: Array
    shift: Array

    def sums_of_squares(self) -> Array:
        """Those of each column and of the response: about their means if there is an intercept."""
        return self.centred_squares if self.rows.info.has_intercept else self.gram.diagonal()

    @cached_property
    def centred_squares(self) -> Array:
        """The same about their means if the design has a constant, be it a full set of indicators."""
        return centred_squares(self.gram, self.rows.info.constant)


def least_squares(
    rows: Rows, single: Mask | None = None, spread_share: float = 1.0, cached_gram: CachedGram | None = None
) -> LeastSquares:
    """Minimise the weighted sum of squared residuals. Of collinear columns, the later is omitted."""
    width, info = rows.info.width, rows.info.with_response
    both = Rows(rows.parts, info, Basis.shifted(cached_gram.shift), rows.size) if cached_gram else rows.under(info)
    found = condition(both, single, spread_share, cached_gram.gram if cached_gram else None)
    basis = found.basis(width)
    rank = len(basis.kept)
    lower, norms, order = found.lower[:rank, :rank], found.norms[:rank], found.kept[:rank].argsort()
    bread = (inverse(lower) / norms / norms[:, None]).take(order, 0).take(order, 1)
    theta, ssr = np.zeros(rank), 0.0
    if len(found.kept) > rank:
        theta = (solve_lower(lower, found.lower[rank, :rank], transposed=True) * found.norms[rank] / norms)[order]
        ssr = (found.lower[rank, rank] * found.norms[rank]) ** 2
    if width in found.combinations:
        theta -= basis.working(found.combinations[width][:width])
    if rows.info.has_intercept:
        theta[0] += found.shift[width]
    solution = LeastSquares(rows.rebase(basis), theta, bread, basis.expand(theta), float(ssr), found.gram, found.shift)
    return _refined(solution) if _worth_refining(rows, found) else solution


def _worth_refining(rows: Rows, found: Conditioned) -> bool:
    if not 0 < rows.size * rows.width <= _REFINED_ENTRIES or not rows.parts.in_memory:
        return False
    return bool(found.combinations) or found.lower.diagonal().min(initial=1.0) ** 2 < _REFINED_PIVOT


def _refined(solution: LeastSquares) -> LeastSquares:
    """One Newton step whose residuals and gradient lose nothing to cancellation."""
    rows, coefficients = solution.rows, solution.coefficients
    (block,) = rows.raw().fold(list)
    columns = block.matrix()
    leading, remainder = compensated.dot(np.vstack([columns, block.y]), np.append(-coefficients, 1.0)[:, None], 0)
    residuals = leading + remainder
    rounding = block.weigh((leading - residuals) + remainder)
    leading, remainder = compensated.dot(columns, block.weigh(residuals), 1)
    gradient = rows.basis.expand(np.eye(rows.width)).T @ (leading + (remainder + columns @ rounding))
    step = solution.bread @ gradient
    ssr = max(float(block.weigh(residuals) @ residuals - gradient @ step), 0.0)
    coefficients = coefficients + rows.basis.expand(step)
    # An exact fit stays exact: what is left of it is the rounding of the data.
    return replace(solution, coefficients=coefficients, ssr=ssr if solution.ssr else 0.0)


def reweighted_solution(rows: Rows) -> Array:
    """Theta for rows whose basis is already well conditioned, as it is for a resample of the rows of a fit."""
    gram, moments = rows.reduce(lambda block: (block.weighted_gram(), block.tdot(block.weigh(block.y))))
    lower = cholesky(gram)
    if lower is None or (lower.diagonal() ** 2 < 1e-10 * gram.diagonal()).any():
        raise DataError("These rows do not identify every coefficient.")
    return solve(lower, moments)
