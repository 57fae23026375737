"""Wald tests and the delta method, under the fit's own covariance and degrees of freedom.

Restrictions are carried into the working basis, where those on a year and its square lose no digits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.errors import GlmkitError
from glmkit.estimates import Estimates
from glmkit.inference.combinations import Coefficients, Combination
from glmkit.inference.distributions import chi2_tail, f_tail, wald_statistic
from glmkit.solvers.triangular import solve_lower, strong_columns


class Statistic(NamedTuple):
    """An F statistic, or a chi-squared one if `df_resid` is None."""

    value: float
    df: int
    df_resid: int | None = None

    @property
    def p_value(self) -> float:
        if self.df_resid is None:
            return chi2_tail(self.value, self.df)
        return f_tail(self.value, self.df, self.df_resid)


def in_working_basis(estimates: Estimates, gradients: Array) -> Array:
    """Gradients in the reported coefficients, one in each row, as gradients in theta."""
    used = gradients.any(axis=0)
    return np.asarray(gradients[:, used] @ estimates.expansion[used])


def std_errors(estimates: Estimates, gradients: Array) -> Array:
    """The delta method's standard errors, from a row of derivatives in theta for each estimate."""
    if not estimates.covariance.size:
        return np.full(gradients.shape[:-1], np.nan)
    variances = ((gradients @ estimates.covariance) * gradients).sum(axis=-1)
    return np.asarray(np.sqrt(variances.clip(0)))


def independent(estimates: Estimates, restrictions: Sequence[Combination]) -> Positions:
    """The restrictions that the earlier ones do not imply."""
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
        magnitude = np.abs(gradients) @ np.abs(np.nan_to_num(estimates.params)) / norms[:, 0]
        if (np.abs(implied - values) > 1e-9 * (magnitude + np.abs(values))).any():
            raise GlmkitError("The hypotheses contradict each other, so they cannot all hold. Drop one.")
    return kept


def wald_chi2(estimates: Estimates, restrictions: Sequence[Combination]) -> float:
    """The statistic that independent restrictions are all 0, or NaN if their covariance is singular."""
    if not restrictions:
        return 0.0
    gradients = in_working_basis(estimates, np.array([restriction.gradient for restriction in restrictions]))
    # Most hypotheses concern a few of many coefficients.
    used = np.flatnonzero(gradients.any(axis=0))
    gradients, theta, covariance = gradients[:, used], estimates.theta[used], estimates.covariance[np.ix_(used, used)]
    spread = np.sqrt(np.abs(covariance.diagonal()))
    if not (spread > 0).any() or len(used) < len(restrictions):
        return np.nan
    spread[spread == 0] = 1.0
    # Orthonormal restrictions say the same, and their covariance is as well conditioned as theta's.
    directions, triangle = np.linalg.qr((gradients * spread).T)
    directions /= spread[:, None]
    targets = np.array([-r.constant if r.constant is not None else np.nan for r in restrictions])
    targets = np.where(np.isnan(targets), gradients @ theta - [r.value for r in restrictions], targets)
    gaps = directions.T @ theta - solve_lower(triangle.T, targets)
    return wald_statistic(gaps, directions.T @ covariance @ directions)


def scaled(estimates: Estimates, chi2: float, df: int) -> Statistic:
    """A Wald statistic as the fit reports it: as F if it uses t."""
    df_resid = estimates.errors.df
    return Statistic(chi2 if df_resid is None else chi2 / df, df, df_resid) if df else Statistic(np.nan, 0, df_resid)


def term_tests(estimates: Estimates) -> dict[str, Statistic]:
    """Type II tests: each term after all others but those that contain it, as `car::Anova` makes them.

    That is the statistic of the term and those that contain it, less the statistic of those alone.
    """
    coefficients = Coefficients(estimates)
    variables: dict[str, set[str]] = {}
    for piece in estimates.recipe.layout.pieces:
        if piece.term.rpartition(":")[2] != "Intercept" and piece.term in coefficients.terms:
            variables.setdefault(piece.term, set()).update(factor.name for factor in piece.factors)
    tests = {}
    for term, used in variables.items():
        own = coefficients.each(coefficients.terms[term])
        above = coefficients.each(
            [i for other in variables if variables[other] > used for i in coefficients.terms[other]]
        )
        tests[term] = scaled(estimates, wald_chi2(estimates, above + own) - wald_chi2(estimates, above), len(own))
    return tests
