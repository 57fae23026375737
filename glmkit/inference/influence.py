"""How much the estimates owe to single rows, and how much of their variance to collinear columns."""

from collections.abc import Callable

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.inference.covariance import leverage, with_expected_curvature
from glmkit.solvers.contract import Optimum
from glmkit.solvers.least_squares import least_squares

COLUMNS = ["leverage", "rstandard", "rstudent", "cooks_d", "dffits"]


def variance_inflation(optimum: Optimum) -> dict[str, float]:
    """For each column, 1 / (1 - R²) from its regression on the others. It is uncentred if there is no intercept."""
    has_terms = optimum.rows.width > optimum.rows.layout.has_intercept
    solution = least_squares(optimum.rows) if has_terms else None
    if solution is None or solution.rows.width == solution.rows.layout.has_intercept:
        raise GlmkitError("vif() compares the columns of a formula's terms, and this model has none.")
    layout, basis = solution.rows.layout, solution.rows.basis
    factors = basis.expand(basis.expand(solution.bread).T).diagonal() * solution.sums_of_squares()[:-1]
    return {layout.names[j]: float(factors[j]) for j in basis.kept[layout.has_intercept :]}


def measures(sample: Sample, optimum: Optimum) -> Callable[[Block], Array]:
    """What gives the `COLUMNS`. Outside least squares they are one-step figures from Pearson residuals."""
    expected, width = with_expected_curvature(optimum), len(optimum.theta)
    df, counts_weights = sample.nobs - width, sample.counts_weights

    def of(block: Block) -> Array:
        derivatives, _ = expected.derivatives(block)
        hat = leverage(expected, block, counts_weights)
        # A row with leverage 1 is fitted exactly whatever its response, so its residual says nothing.
        room = np.where(hat < 1 - 1e-10, 1 - hat, np.nan)
        precision = (1.0 if counts_weights or block.weights is None else block.weights) / derivatives.curvature
        # A probability that rounds to its response has no curvature left, and no residual.
        standard = derivatives.score * np.sqrt(np.nan_to_num(precision)) / np.sqrt(optimum.dispersion * room)
        # Leaving a row out changes the dispersion only where that is estimated.
        student = standard if optimum.dispersion == 1 else standard * np.sqrt((df - 1) / (df - standard**2))
        odds = hat / room
        return np.array([hat, standard, student, standard**2 * odds / width, student * np.sqrt(odds)])

    return of
