"""How much the estimates owe to single rows, and how much of their variance to collinear columns."""

from collections.abc import Callable
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.families.absorbed import WithEffects
from glmkit.inference.covariance import UNIT_LEVERAGE, with_expected_curvature
from glmkit.solvers.conditioning import condition
from glmkit.solvers.contract import Optimum, squared_error
from glmkit.solvers.least_squares import least_squares
from glmkit.solvers.projecting import net_of_effects

COLUMNS = ["leverage", "rstandard", "rstudent", "cooks_d", "dffits"]


def variance_inflation(estimates: Estimates, optimum: Optimum) -> dict[str, float]:
    """For each column, 1 / (1 - R²) from its regression on the others, under the weights that its variance has.

    R² is uncentred if the columns do not span a constant, and is net of any absorbed effects.
    """
    rows = optimum.rows
    has_one_predictor = len(estimates.bases) == 1 and not estimates.spec.outcomes
    if optimum.objective is not squared_error and has_one_predictor and estimates.spec.curvature:
        rows = rows.with_auxiliary("weights", partial(_information, with_expected_curvature(optimum)))
    if isinstance(optimum.predictor, WithEffects):
        rows = net_of_effects(rows, optimum.predictor.effects.indicators)
    elif not rows.info.has_intercept and spans_constant(rows):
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
    curvature = curvature[0, 0] if np.ndim(curvature) == 3 else curvature
    return block.weigh(np.maximum(curvature, np.zeros(block.size)))


def spans_constant(rows: Rows) -> bool:
    """Whether some combination of the columns is constant, as an intercept or a full set of indicators is."""
    if len(rows.info.constant) or not rows.width:
        return bool(rows.width)
    return len(condition(rows.under(rows.info.with_intercept)).kept) <= rows.width


def measures(estimates: Estimates, sample: Sample, optimum: Optimum) -> Callable[[Block], Array]:
    """What gives the `COLUMNS`. Outside least squares they are one-step figures from Pearson residuals.

    Ancillary parameters are held at their estimates, as in R. With several equations a residual has no sign.
    """
    expected, equations = with_expected_curvature(optimum), len(estimates.bases)
    width = len(optimum.theta) - len(estimates.ancillary)
    bread = _given_ancillary(expected.bread, width)
    width += (estimates.statistics.df_absorbed or 1) - 1
    df = sample.nobs - width
    is_fixed, dispersion = optimum.dispersion == 1, optimum.dispersion
    if is_fixed and sample.weighting and sample.weighting.kind == "probability":
        # Survey weights have no scale. An estimated dispersion absorbs theirs, and a fixed one must be given it.
        dispersion = sample.total_weight / sample.nobs
    own = 0 if equations == 1 else slice(equations)
    deletion = _deletion if equations == 1 else _joint_deletion

    def of_block(block: Block) -> Array:
        (_, score, curvature), jacobian = expected.derivatives(block)
        weights = 1.0 if sample.counts_weights or block.weights is None else block.weights
        variance = expected.predictor_variance(jacobian, block, bread)
        if score.ndim > 1:
            score, curvature, variance = score[own], curvature[own, own], variance[own, own]
        hat, residual, distance = deletion(weights * score, weights * curvature, variance)
        standard = residual / np.sqrt(dispersion)
        # Leaving a row out changes the dispersion only where that is estimated.
        factor = 1.0 if is_fixed else np.sqrt((df - 1) / (df - standard**2))
        dffits = np.copysign(np.sqrt(distance / dispersion), standard) * factor
        return np.array([hat, standard, standard * factor, distance / dispersion / width, dffits])

    return of_block


def _given_ancillary(bread: Array, count: int) -> Array:
    """The inverse information of the first `count` parameters when the others are known, with zeros for those."""
    across = bread[:, count:]
    return np.asarray(bread - across @ np.linalg.solve(across[count:], across.T))


def _deletion(score: Array, curvature: Array, variance: Array) -> tuple[Array, Array, Array]:
    """Each row's leverage, its standardised residual, and the squared distance that the estimates move without it."""
    hat = variance * curvature
    # A row with leverage 1 is fitted exactly whatever its response, so its residual says nothing.
    one_minus_leverage = np.where(hat > UNIT_LEVERAGE, np.nan, 1 - hat)
    # A probability that rounds to its response has no curvature left, and no residual.
    residual = score * np.sqrt(np.nan_to_num(1 / curvature)) / np.sqrt(one_minus_leverage)
    return hat, residual, residual**2 * hat / one_minus_leverage


def _joint_deletion(score: Array, curvature: Array, variance: Array) -> tuple[Array, Array, Array]:
    """The same for several predictors, from the directions in which a row's curvature and variance are diagonal."""
    score, curvature, variance = (np.moveaxis(each, -1, 0) for each in (score[:, None], curvature, variance))
    sizes, axes = np.linalg.eigh(variance)
    root = axes * np.sqrt(np.maximum(sizes, 0.0))[:, None]
    leverages, directions = np.linalg.eigh(root.mT @ curvature @ root)
    scores = (directions.mT @ root.mT @ score)[..., 0]
    scores[leverages <= 1e-14] = 0.0
    _, residuals, distances = _deletion(scores, np.maximum(leverages, 0.0), np.ones(1))
    return leverages.sum(axis=1), np.sqrt((residuals**2).sum(axis=1)), distances.sum(axis=1)
