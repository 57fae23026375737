"""The covariance of regression quantiles, which needs the density of the response at each.

The distance between the fits at q - h and q + h, over 2h, estimates the reciprocal of that density. The default errors
take its mean over the rows, as Stata does. Robust and clustered ones take each row's own, as Hendricks and Koenker do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.cholesky import cholesky, inverse
from glmkit.solvers.contract import Derivatives
from glmkit.solvers.quantile.programme import PURPOSE, Programme, Solution

# Two fits touch in a row if their gap is below this share of its mean, or is rounding error in the response.
_TOUCHING, _ROUNDING = 1e-8, 1e-12


def hall_sheather(quantile: float, nobs: float) -> float:
    """The bandwidth h that suits a 95% interval."""
    z = special.ndtri(quantile)
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return float((special.ndtri(0.975) ** 2 * 1.5 * density**2 / (2 * z * z + 1) / nobs) ** (1 / 3))


def bandwidth(quantile: float, nobs: float) -> float:
    """Hall and Sheather's, halved until q - h and q + h lie between 0 and 1, as in R's quantreg."""
    wanted, room = hall_sheather(quantile, nobs), min(quantile, 1 - quantile)
    return float(wanted if wanted < room else wanted / 2 ** (1 + np.floor(np.log2(wanted / room))))


def bread(programme: Programme, solution: Solution, nobs: int, by_row: bool) -> Array | None:
    """The inverse of X'WFX, where F holds the densities, or None if the two fits are too often equal to give it."""
    h = bandwidth(solution.quantile, nobs)
    low, high = (programme.solve(solution.quantile + step, solution) for step in (-h, h))
    weights = programme.weights
    mean_gap = programme.sums @ (high.theta - low.theta) / weights.sum()
    least = _TOUCHING * abs(mean_gap) + _ROUNDING * programme.typical
    if not by_row:
        unscaled = programme.whitening @ programme.whitening.T / weights.sum()
        return mean_gap / (2 * h) * unscaled if mean_gap > least else None
    gaps = programme.fitted(high.theta - low.theta)
    densities = 2 * h / np.where(gaps > least, gaps, np.inf)
    curvature = weighted_gram(programme.rows, weights * densities)
    lower = cholesky(curvature)
    if lower is None or (lower.diagonal() ** 2 < 1e-13 * curvature.diagonal()).any():
        return None
    return inverse(lower)


def weighted_gram(rows: Rows, weights: Array) -> Array:
    """X'WX for other weights."""
    return np.asarray(rows.with_vector("weights", weights, PURPOSE).reduce(Block.weighted_gram))


def independent_meat(programme: Programme, quantiles: Sequence[float], repeats: bool) -> Array:
    """The covariance of the scores at all the quantiles, if the rows are independent."""
    gram = weighted_gram(programme.rows, programme.weights if repeats else programme.weights**2)
    return np.kron(np.minimum.outer(quantiles, quantiles) - np.outer(quantiles, quantiles), gram)


@dataclass(frozen=True, eq=False)
class CheckLoss:
    """The objective, at one quantile or a column of them. A residual up to `rounding` counts as below the fit."""

    quantiles: Array | float
    rounding: float

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        residuals = block.y - eta
        score = self.quantiles - (residuals <= self.rounding + _ROUNDING * np.abs(block.y))
        return Derivatives(-score * residuals, score, 0.0)
