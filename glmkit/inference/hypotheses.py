"""Wald tests and the delta method, under the fit's own covariance and degrees of freedom.

Restrictions are carried into the working basis, where those on a year and its square lose no digits.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, null_space

from glmkit.arrays import Array, Positions
from glmkit.core.estimates import CANCELLED, Estimates, Form
from glmkit.errors import GlmkitError
from glmkit.inference.combinations import Combination
from glmkit.inference.covariance import Covariance
from glmkit.inference.distributions import chi2_tail, f_tail, wald_statistic
from glmkit.solvers.cholesky import cholesky, solve_lower, strong_columns


class Statistic(NamedTuple):
    """An F statistic, or a chi-squared one if `df_resid` is None."""

    value: float
    df: int
    df_resid: float | None = None

    @property
    def p_value(self) -> float:
        if self.df_resid is None:
            return chi2_tail(self.value, self.df)
        return f_tail(self.value, self.df, self.df_resid)


def in_working_basis(estimates: Estimates, gradients: Array) -> Array:
    """Gradients in the reported coefficients, one in each row, as gradients in theta."""
    used = np.flatnonzero(gradients.any(axis=0))
    return np.asarray(gradients[:, used] @ estimates.expansion[used])


def joint_chi2(estimates: Estimates | Covariance, values: Array, form: Form) -> float:
    """Wald's statistic that some values are all 0. `form` gives their covariance, as in `Estimates.variances`.

    It is NaN if a combination of them depends on a row of leverage 1. If any has a negative two-way variance, it is
    the smaller one-way statistic, which for a single value is that of the larger one-way variance.
    """
    if estimates.unit_leverage is not None and cholesky(-form(estimates.unit_leverage)) is None:
        return np.nan
    covariance, ways = form(estimates.covariance), [form(way) for way in estimates.one_way_covariances]
    if any(cholesky(covariance - CANCELLED * way) is None for way in ways):
        return float(np.min([wald_statistic(values, way) for way in ways]))
    return wald_statistic(values, covariance)


def independent(estimates: Estimates, restrictions: Sequence[Combination], noun: str = "hypotheses") -> Positions:
    """The restrictions that the earlier ones, and any constraints of the fit, do not imply."""
    if constraints := estimates.spec.constraints:
        gradients = np.pad(constraints.matrix, [(0, 0), (0, len(estimates.ancillary))])
        imposed = [Combination("", 0.0, gradient, None) for gradient in gradients]
        free = replace(estimates, spec=replace(estimates.spec, constraints=None))
        return independent(free, [*imposed, *restrictions], "hypotheses and constraints")[len(imposed) :] - len(imposed)
    gradients = np.array([restriction.gradient for restriction in restrictions])
    values = np.array([restriction.value for restriction in restrictions])
    sizes = np.abs(gradients).max(axis=0)
    scaled = gradients[:, sizes > 0] / sizes[sizes > 0]
    norms = np.linalg.norm(scaled, axis=1, keepdims=True)
    norms[norms == 0] = 1.0
    scaled, values = scaled / norms, values / norms[:, 0]
    kept, _ = strong_columns(scaled @ scaled.T, 1e-13)
    if len(kept) < len(restrictions):
        implied = np.linalg.lstsq(scaled[kept].T, scaled.T)[0].T @ values[kept]
        magnitude = np.abs(gradients) @ np.abs(np.nan_to_num(estimates.values)) / norms[:, 0]
        if (np.abs(implied - values) > 1e-9 * (magnitude + np.abs(values))).any():
            raise GlmkitError(f"The {noun} contradict each other, so they cannot all hold. Drop one.")
    return kept


def wald_chi2(estimates: Estimates, restrictions: Sequence[Combination]) -> float:
    """The statistic that independent restrictions are all 0, or NaN if their covariance is singular."""
    if not restrictions:
        return 0.0
    gradients = in_working_basis(estimates, np.array([restriction.gradient for restriction in restrictions]))
    # Most hypotheses concern a few of many coefficients.
    used = np.flatnonzero(gradients.any(axis=0))
    gradients, theta = gradients[:, used], estimates.theta[used]
    spread = np.sqrt(np.abs(estimates.covariance.diagonal()[used]))
    if not (spread > 0).any() or len(used) < len(restrictions):
        return np.nan
    spread[spread == 0] = 1.0
    # Orthonormal restrictions say the same, and their covariance is as well conditioned as theta's.
    directions, triangle = np.linalg.qr((gradients * spread).T)
    directions /= spread[:, None]
    # A constant serves only where the restriction is linear in theta, which an ancillary parameter need not be.
    is_linear = [r.constant is not None and not r.gradient[len(estimates.params) :].any() for r in restrictions]
    targets = np.where(is_linear, [-(r.constant or 0.0) for r in restrictions], np.nan)
    targets = np.where(np.isnan(targets), gradients @ theta - [r.value for r in restrictions], targets)
    gaps = directions.T @ theta - solve_lower(triangle.T, targets)
    return joint_chi2(estimates, gaps, lambda matrix: directions.T @ matrix[np.ix_(used, used)] @ directions)


def joint_df(estimates: Estimates, gradients: Array) -> float | None:
    """The denominator degrees of freedom of an F test, from a row of derivatives in theta for each restriction.

    Satterthwaite's are those of the restrictions' principal components, combined as Fai and Cornelius (1996) do.
    """
    if not estimates.covariance_slopes or not len(gradients):
        return estimates.errors.df
    components = np.linalg.eigh(gradients @ estimates.covariance @ gradients.T)[1].T @ gradients
    df = np.asarray(estimates.delta_df(components))
    if np.ptp(df) < 1e-8:
        return float(df.mean())
    return 2.0 if df.min() <= 2 else float(2 + 1 / np.mean(1 / (df - 2)))


def scaled(estimates: Estimates, chi2: float, df: int, gradients: Array | None = None) -> Statistic:
    """A Wald statistic as the fit reports it: as F if it uses t. `gradients` are as in `joint_df`."""
    df_resid = estimates.errors.df if gradients is None else joint_df(estimates, gradients)
    return Statistic(chi2 if df_resid is None else chi2 / df, df, df_resid) if df else Statistic(np.nan, 0, df_resid)


def term_test(estimates: Estimates, own: Sequence[int], above: Sequence[int] = ()) -> Statistic:
    """The test that the model needs none of the columns at `own`, once those at `above` are left out."""
    given, both = estimable_gradients(estimates, above), estimable_gradients(estimates, [*above, *own])
    return nested_test(estimates, given, both, own, above)


def nested_test(
    estimates: Estimates, given: Array, both: Array, own: Sequence[int] = (), above: Sequence[int] = ()
) -> Statistic:
    """The test that the combinations in `both` are 0, where those `given` are. Each is a column of slopes in theta.

    `own` and `above` are the coefficients behind them, as in `term_test`, if they are plain coefficients.
    """
    df = both.shape[1] - given.shape[1]
    if not df:
        return scaled(estimates, np.nan, 0)
    used = np.flatnonzero(both.any(axis=1))
    among = np.ix_(used, used)
    spread = np.sqrt(np.abs(estimates.covariance.diagonal()[used, None]))
    spread[spread == 0] = 1.0
    given, directions = (np.linalg.qr(gradients[used] * spread)[0] / spread for gradients in (given, both))
    if given.size:
        # What is tested is the part that is uncorrelated with the terms above.
        rotation = np.linalg.qr(directions.T @ estimates.covariance[among] @ given, mode="complete")[0]
        directions = directions @ rotation[:, -df:]
    values = estimates.theta[used] @ directions
    chi2 = joint_chi2(estimates, values, lambda matrix: directions.T @ matrix[among] @ directions)
    if not estimates.covariance_slopes or not own:
        return scaled(estimates, chi2, df, both.T)
    # These degrees of freedom depend on how the hypothesis is written, so it is written in the term's coefficients.
    gradients = np.zeros((df, len(estimates.theta)))
    gradients[:, used] = directions.T
    weights = np.linalg.lstsq(estimates.expansion[[*own, *above]].T, gradients.T)[0][: len(own)]
    return scaled(estimates, chi2, df, np.linalg.pinv(np.linalg.qr(weights, "r")).T @ gradients)


def estimable_gradients(estimates: Estimates, positions: Sequence[int]) -> Array:
    """The combinations of these coefficients that do not depend on which collinear column was omitted.

    Each is a column of derivatives in theta.
    """
    chosen = np.array(positions, np.intp)
    aliases = block_diag(*(basis.null_space for basis in estimates.bases))[chosen]
    sizes = np.abs(aliases).max(axis=1, initial=0.0)
    free = estimates.expansion[chosen[(sizes == 0) & ~np.isnan(estimates.params[chosen])]].T
    if not (tied := sizes > 0).any():
        return np.asarray(free)
    aliases = aliases[np.ix_(tied, aliases.any(axis=0))] / sizes[tied, None]
    combinations = null_space((aliases / np.abs(aliases).max(axis=0)).T, rcond=1e-7) / sizes[tied, None]
    return np.hstack([free, estimates.expansion[chosen[tied]].T @ combinations])
