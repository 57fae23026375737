"""Estimates of ridge's prediction error at many penalties at once, and the search for the least.

Both are written in the shares that a penalty takes away, so that nothing cancels as the fit becomes exact.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.svd import Spectrum

_GRID_SIZE, _DEGREE = 60, 10


def lost_shares(spectrum: Spectrum, penalties: Array) -> Array:
    """The share of each component that each penalty takes away, with a row for each penalty."""
    return np.asarray(penalties[:, None] / (spectrum.singular**2 + penalties[:, None]))


def penalty_grid(spectrum: Spectrum, nobs: int) -> Array:
    """From a penalty too small to matter to one that leaves nothing."""
    # Each component is best served by the error variance over its squared coefficient, which is above this.
    least = np.clip(spectrum.ssr / spectrum.tss / nobs / 10, 1e-8, 1e-4) * spectrum.singular[-1] ** 2
    return np.geomspace(least, 1e4 * spectrum.singular[0] ** 2, _GRID_SIZE)


def generalised_error(spectrum: Spectrum, nobs: int, penalties: Array) -> Array:
    """GCV: n SSR / (n - df)^2, where df is the trace of the hat matrix, with the intercept."""
    lost = lost_shares(spectrum, penalties)
    df_resid = nobs - spectrum.has_intercept - spectrum.rank + lost.sum(axis=1)
    return np.asarray(nobs * spectrum.residual_squares(lost) / np.where(df_resid > 0, df_resid, np.nan) ** 2)


def left_out_squares(spectrum: Spectrum, rows: Rows, total_weight: float, repeats: bool, penalties: Array) -> Array:
    """The sum of each row's squared error when it is left out, in one pass. `repeats` says that weights count rows."""
    scores = spectrum.combination(spectrum.loadings / spectrum.singular)
    residual = np.append(-spectrum.coefficients(np.ones((1, spectrum.rank))), 1.0)
    rotation = np.column_stack([np.vstack([scores, np.zeros(spectrum.rank)]), residual])
    lost, base = lost_shares(spectrum, penalties), spectrum.has_intercept / total_weight
    return np.asarray(rows.reduce(partial(_left_out, rotation, lost * spectrum.effects, lost, base, repeats)))


def _left_out(rotation: Array, lost_effects: Array, lost: Array, base: float, repeats: bool, block: Block) -> Array:
    rotated = block.dot(rotation)
    scores, residuals = rotated[:-1], rotated[-1]
    weights = 1.0 if repeats or block.weights is None else block.weights
    errors = lost_effects @ scores
    scores *= scores * weights
    complement = 1 - base * weights - scores.sum(axis=0)
    # Least squares passes through a row with leverage 1, so its residual and 1 - leverage are rounding error.
    free = complement > 1e-8
    errors += residuals * free
    errors /= lost @ scores + complement * free
    return np.asarray(np.einsum("ij,ij->i", block.weigh(errors), errors))


def least(criterion: Callable[[Array], Array], grid: Array, values: Array) -> float:
    """The penalty at which a criterion is least, given its values on a grid.

    A polynomial through a few points beside the best takes one more pass, and finds the minimum to more digits
    than comparing values could where they are nearly equal.
    """
    best = int(values.argmin())
    if best in (0, len(grid) - 1):
        return float(grid[best])
    low, high = np.log(grid[[best - 1, best + 1]])
    curve = Chebyshev.interpolate(lambda logs: criterion(np.exp(logs)) - values[best], _DEGREE, [low, high])
    candidates = np.clip(np.append(curve.deriv().roots(), (low + high) / 2), low, high)
    candidates = candidates[candidates.imag == 0].real
    return float(np.exp(candidates[curve(candidates).argmin()]))
