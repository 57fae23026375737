"""statsmodels' marginal effects, which move each column of the design alone and give every row the same weight."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo, Estimates
from glmkit.core.options import confidence_level
from glmkit.errors import GlmkitError, choose
from glmkit.families.links import Link
from glmkit.inference import hypotheses
from glmkit.inference.distributions import wald_columns
from glmkit.report.captions import Caption
from glmkit.report.outputs import Frame, estimates_grid
from glmkit.smf.refusals import Translated

_TITLES = {"dydx": "dy/dx", "eyex": "d(lny)/d(lnx)", "dyex": "dy/d(lnx)", "eydx": "d(lny)/dx"}


@dataclass(frozen=True, repr=False, eq=False)
class MarginalEffects(Translated):
    """What `get_margeff` returns."""

    title: str
    names: list[str]
    margeff: Array
    margeff_se: Array

    tvalues = property(lambda self: self._columns()["statistic"])
    pvalues = property(lambda self: self._columns()["p_value"])

    def _columns(self, alpha: float = 0.05) -> dict[str, Array]:
        return wald_columns(self.margeff, self.margeff_se, None, confidence_level(1 - alpha))

    def conf_int(self, alpha: float = 0.05) -> Array:
        return self.summary_frame(alpha).to_numpy()[:, -2:]

    def summary(self, alpha: float = 0.05) -> pd.DataFrame:
        """A frame that prints as Stata's table."""
        columns = self._columns(alpha)
        errors = CovarianceInfo("classical", None, "Delta-method")
        grid = estimates_grid(columns, list(map(Caption, self.names)), errors, 1 - alpha, "", self.title)
        return Frame(columns, pd.Index(self.names, name="term")).showing(grid)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        # The last name is misspelt as in statsmodels.
        names = [self.title, "Std. Err.", "z", "Pr(>|z|)", "Conf. Int. Low", "Cont. Int. Hi."]
        return pd.DataFrame(self._columns(alpha), self.names).set_axis(names, axis=1)


def marginal_effects(
    estimates: Estimates, link: Link, exog: Array, at: str, method: str, atexog: object, dummy: bool
) -> MarginalEffects:
    """The effect of each column that varies. In `method`, "ey" takes the log of the mean, and "ex" of the column."""
    at = choose("at", at, ("overall", "mean", "median", "zero"))
    method = choose("method", method, list(_TITLES))
    if dummy and (at in ("median", "zero") or method.endswith("ex")):
        raise GlmkitError("dummy=True needs at='overall' or 'mean', and method='dydx' or 'eydx'.")
    varies = np.ptp(exog, axis=0) > 0
    rows = _rows_at(exog, at, atexog, varies)
    params = estimates.params
    effects, gradients = [], []
    for column in np.flatnonzero(varies).tolist():
        is_step = dummy and np.isin(exog[:, column], (0, 1)).all()
        effect, gradient = (_step if is_step else _slope)(link, rows, params, column, method)
        effects.append(effect)
        gradients.append(gradient)
    working = hypotheses.in_working_basis(estimates, np.reshape(gradients, (-1, len(params))))
    names = [each.term for each, kept in zip(estimates.coefficients, varies, strict=True) if kept]
    return MarginalEffects(_TITLES[method], names, np.array(effects), estimates.delta_errors(working))


def _rows_at(exog: Array, at: str, atexog: object, varies: Array) -> Array:
    if atexog is not None:
        if not isinstance(atexog, Mapping) or not atexog.keys() <= set(range(exog.shape[1])):
            raise GlmkitError("atexog= takes values by the position of their column, as in atexog={1: 40}.")
        exog = exog.copy()
        exog[:, list(atexog)] = list(atexog.values())
    if at == "overall":
        return exog
    if at == "zero":
        return np.where(varies, 0.0, 1.0)[None]
    return np.atleast_2d(exog.mean(axis=0) if at == "mean" else np.median(exog, axis=0))


def _slope(link: Link, rows: Array, params: Array, column: int, method: str) -> tuple[float, Array]:
    """The average derivative, and its gradient in the coefficients."""
    mean, slope, curvature = link.shape(rows @ params)
    if method.startswith("ey"):
        slope = slope / mean
        curvature = curvature - slope
    weights = slope * (rows[:, column] if method.endswith("ex") else np.ones(len(rows))) / len(rows)
    gradient = params[column] * (weights * curvature) @ rows
    gradient[column] += weights.sum()
    return params[column] * weights.sum(), gradient


def _step(link: Link, rows: Array, params: Array, column: int, method: str) -> tuple[float, Array]:
    """The average change as the column goes from 0 to 1, and its gradient."""
    rows = rows.copy()
    averages = []
    for value in (0.0, 1.0):
        rows[:, column] = value
        mean, slope, _ = link.shape(rows @ params)
        if method.startswith("ey"):
            mean, slope = np.log(mean), slope / mean
        averages.append(np.append(mean.mean(), (rows.T * slope).mean(axis=1)))
    change = averages[1] - averages[0]
    return change[0], change[1:]
