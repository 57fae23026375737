"""How much the estimates owe to single rows, and how much of their variance to collinear columns."""

from collections.abc import Callable
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.inference.covariance import UNIT_LEVERAGE, leverage, with_expected_curvature
from glmkit.solvers.conditioning import condition
from glmkit.solvers.contract import Optimum, squared_error
from glmkit.solvers.least_squares import least_squares

COLUMNS = ["leverage", "rstandard", "rstudent", "cooks_d", "dffits"]


def variance_inflation(optimum: Optimum) -> dict[str, float]:
    """For each column, 1 / (1 - R²) from its regression on the others, under the weights that its variance has.

    R² is uncentred if the columns do not span a constant.
    """
    rows = optimum.rows
    if optimum.objective is not squared_error and rows.width == len(optimum.theta):
        rows = rows.with_auxiliary("weights", partial(_information, with_expected_curvature(optimum)))
    if not rows.info.has_intercept and spans_constant(rows):
        rows = rows.under(rows.info.with_intercept)
    first = int(rows.info.has_intercept)
    solution = least_squares(rows) if rows.width > first else None
    if solution is None or solution.rows.width == first:
        raise GlmkitError("vif() compares the columns of a formula's terms, and this model has none.")
    basis = solution.rows.basis
    factors = basis.expand(basis.expand(solution.bread).T).diagonal() * solution.sums_of_squares()[:-1]
    return {rows.info.names[j]: float(factors[j]) for j in basis.kept[first:]}


def _information(optimum: Optimum, block: Block) -> Array:
    curvature = optimum.derivatives(block)[0].curvature
    return block.weigh(np.maximum(curvature, np.zeros(block.size)))


def spans_constant(rows: Rows) -> bool:
    """Whether some combination of the columns is constant, as an intercept or a full set of indicators is."""
    if len(rows.info.constant) or not rows.width:
        return bool(rows.width)
    return len(condition(rows.under(rows.info.with_intercept)).kept) <= rows.width


def measures(sample: Sample, optimum: Optimum) -> Callable[[Block], Array]:
    """What gives the `COLUMNS`. Outside least squares they are one-step figures from Pearson residuals."""
    expected, width = with_expected_curvature(optimum), len(optimum.theta)
    df, counts_weights = sample.nobs - width, sample.counts_weights
    is_fixed, dispersion = optimum.dispersion == 1, optimum.dispersion
    if is_fixed and sample.weighting and sample.weighting.kind == "probability":
        # Survey weights have no scale. An estimated dispersion takes theirs up, and a fixed one must be given it.
        dispersion = sample.total_weight / sample.nobs

    def of(block: Block) -> Array:
        derivatives, _ = expected.derivatives(block)
        hat = leverage(expected, block, counts_weights)
        # A row with leverage 1 is fitted exactly whatever its response, so its residual says nothing.
        room = np.where(hat > UNIT_LEVERAGE, np.nan, 1 - hat)
        precision = (1.0 if counts_weights or block.weights is None else block.weights) / derivatives.curvature
        # A probability that rounds to its response has no curvature left, and no residual.
        standard = derivatives.score * np.sqrt(np.nan_to_num(precision)) / np.sqrt(dispersion * room)
        # Leaving a row out changes the dispersion only where that is estimated.
        student = standard if is_fixed else standard * np.sqrt((df - 1) / (df - standard**2))
        odds = hat / room
        return np.array([hat, standard, student, standard**2 * odds / width, student * np.sqrt(odds)])

    return of
