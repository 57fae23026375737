"""Robust regression by M-estimation: R's `MASS::rlm`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.api.routes import Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, choose
from glmkit.report import headers
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.building import build_estimates, omissions, with_f_test
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, has_rows
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.cholesky import cholesky, inverse
from glmkit.solvers.contract import Linear, Optimum
from glmkit.solvers.least_squares import least_squares, reweighted_solution
from glmkit.solvers.m_estimation import Bisquare, Huber, Loss, ScaledLoss, m_estimate

_LOSSES: dict[str, Loss] = {"huber": Huber(), "bisquare": Bisquare()}
_SPEC = ModelSpec("Robust regression", "loss", curvature=False)
_EXACT = "At least half of the rows lie exactly on the fit, so the scale is 0 and there are no standard errors."
_NOT_CURVED = "Too few rows have small residuals to determine every coefficient, so there are no standard errors."


@dataclass(frozen=True)
class RobustDetails(Details):
    """The name of the `loss`."""

    loss: str

    by_row = ("robust_weights",)

    @attribute(has_rows)
    def robust_weights(self, fit: Fit) -> pd.Series:
        """How much each row counts, from 1 down to 0 for a gross outlier. Any `weights` multiply these."""
        optimum = fit.optimum
        return optimum.rows.map(lambda block: _loss(optimum).weight(standardised(optimum, block)), "robust_weights")

    def header(self, estimates: Estimates) -> list[Element]:
        statistics, df = estimates.statistics, estimates.errors.df
        test = headers.chi2_test("Wald", statistics.wald_chi2, statistics.df_model)
        if df is not None:
            test = [(f"F({statistics.df_model}, {df})", fixed(statistics.fvalue, 2))]
            test.append(("Prob > F", fixed(statistics.f_pvalue, 4)))
        facts = [("Number of obs", count(statistics.nobs)), *test, ("Scale", general(statistics.scale, 7))]
        return [Beside(Facts([estimates.spec.title, f"Loss: {self.loss.capitalize()}"]), Facts(facts, 18, 11))]


save_as("rlm details", RobustDetails, "loss")


@register(route=Route(6, "loss= is given", lambda request: request.has("loss")), details=RobustDetails)
def rlm(call: ModelCall, loss: str = "huber") -> Result:
    """Linear regression that resists outliers in the response, by M-estimation from the least squares fit.

    loss   "huber" (default), which limits the pull of a large residual, or "bisquare", which ignores a very large one

    Besides what every result has: loss, scale (the median absolute residual over 0.6745), robust_weights, fvalue and
    f_pvalue. The default errors are those of R's `summary.rlm`.

    >>> import glmkit as gk
    >>> fit = gk.rlm("food ~ income", gk.datasets.load("engel"), loss="bisquare")
    >>> float(fit.robust_weights.min())
    0.0
    """
    name = choose("loss", loss, list(_LOSSES), {"biweight": "bisquare", "tukey": "bisquare"})
    return fit_robust(call, call.sample(wants_gram=True), name, _LOSSES[name], 0.6745)


def fit_robust(call: ModelCall, sample: Sample, name: str, loss: Loss, normal_median: float) -> Result:
    """The scale is the median absolute residual over `normal_median`."""
    sample.refuse_surplus_columns()
    start = least_squares(sample.rows, sample.precision, cached_gram=sample.cached_gram)
    rows = start.rows
    if start.sums_of_squares()[-1] <= 0:
        raise sample.nothing_to_explain()
    if not rows.width:
        raise DataError("The model has no coefficient to estimate. Add a term that varies, or keep the intercept.")
    precisions = sample.weighting is not None and sample.weighting.kind in ("analytic", "importance")
    solve = partial(m_estimate, loss=loss, precisions=precisions, normal_median=normal_median)
    theta, objective, exact = solve(rows, start.theta)
    unknown = np.nan * start.bread
    optimum = Optimum(rows, Linear(), objective, theta, unknown, lost_df=rows.width)
    optimum = replace(optimum, no_curvature="a robust loss has none in the rows with large residuals")
    notes, empty = omissions(rows, start.gram.diagonal())
    if exact:
        notes.append(_EXACT)
    elif call.options.vce == "classical":
        optimum = replace(optimum, bread=start.bread, dispersion=_dispersion(optimum, sample.nobs))
    elif (lower := cholesky(rows.reduce(partial(_curvature, optimum)))) is not None:
        optimum = replace(optimum, bread=inverse(lower))
    elif call.options.vce != "bootstrap":
        notes.append(_NOT_CURVED)

    def refit(resampled: Rows) -> Array:
        if precisions:
            # The resample's weights are the precisions times the count of draws, and the two act differently.
            draws = resampled.bare.collect(_weights, "") / rows.bare.collect(_weights, "")
            resampled = rows.at(np.repeat(np.arange(rows.size), np.rint(draws).astype(int)), "")
        return solve(resampled, reweighted_solution(resampled)).theta

    statistics = Statistics(scale=0.0 if exact else objective.scale)
    estimates = build_estimates(call, sample, optimum, _SPEC, statistics, refit=refit, notes=notes, empty=empty)
    return Result(with_f_test(estimates), RobustDetails(name), sample, optimum)


def standardised(optimum: Optimum, block: Block) -> Array:
    """The residuals in units of the scale."""
    assert isinstance(optimum.objective, ScaledLoss)
    return optimum.objective.standardised(block.y - block.dot(optimum.theta), block)


def _loss(optimum: Optimum) -> Loss:
    assert isinstance(optimum.objective, ScaledLoss)
    return optimum.objective.loss


def _weights(block: Block) -> Array:
    return block.auxiliary["weights"]


def _curvature(optimum: Optimum, block: Block) -> Array:
    return block.gram(block.weigh(_loss(optimum).curvature(standardised(optimum, block))))


def _dispersion(optimum: Optimum, nobs: int) -> float:
    """What multiplies the inverse of X'X, with Huber's correction for a small sample."""
    objective, width = optimum.objective, len(optimum.theta)
    assert isinstance(objective, ScaledLoss)

    def sums(block: Block) -> Array:
        u = standardised(optimum, block)
        slopes = objective.loss.curvature(u)
        values = np.array([(u * objective.loss.weight(u)) ** 2, slopes, slopes**2])
        return np.asarray((values if objective.precisions else block.weigh(values)).sum(axis=1))

    squares, slopes, squared_slopes = optimum.rows.reduce(sums)
    mean, variance = slopes / nobs, (squared_slopes - slopes**2 / nobs) / (nobs - 1)
    correction = 1 + width * variance / (nobs * mean**2)
    return float(squares / (nobs - width) * (objective.scale * correction / mean) ** 2)
