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
        """The same about their means if the design has a constant, which may be a full set of indicators."""
        return centred_squares(self.gram, self.rows.info.constant)


def least_squares(
    rows: Rows, single: Mask | None = None, spread_share: float = 1.0, cached_gram: CachedGram | None = None
) -> LeastSquares:
    """Minimise the weighted sum of squared residuals. Of collinear columns, the later is omitted."""
    width = rows.info.width
    info = rows.info.with_response
    both = Rows(rows.parts, info, Basis.shifted(cached_gram.shift), rows.size) if cached_gram else rows.under(info)
    factor = condition(both, single, spread_share, cached_gram.gram if cached_gram else None)
    basis = factor.basis(width)
    rank = len(basis.kept)
    lower, norms = factor.lower[:rank, :rank], factor.norms[:rank]
    order = factor.kept[:rank].argsort()
    bread = (inverse(lower) / norms / norms[:, None]).take(order, 0).take(order, 1)
    theta, ssr = np.zeros(rank), 0.0
    if len(factor.kept) > rank:
        theta = (solve_lower(lower, factor.lower[rank, :rank], transposed=True) * factor.norms[rank] / norms)[order]
        ssr = float(factor.lower[rank, rank] * factor.norms[rank]) ** 2
    if width in factor.combinations:
        theta -= basis.working(factor.combinations[width][:width])
    if rows.info.has_intercept:
        theta[0] += factor.shift[width]
    solution = LeastSquares(rows.rebase(basis), theta, bread, basis.expand(theta), ssr, factor.gram, factor.shift)
    return _refined(solution) if _worth_refining(rows, factor) else solution


def _worth_refining(rows: Rows, factor: Conditioned) -> bool:
    if not 0 < rows.size * rows.width <= _REFINED_ENTRIES or not rows.parts.in_memory:
        return False
    return bool(factor.combinations) or factor.lower.diagonal().min(initial=1.0) ** 2 < _REFINED_PIVOT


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
