"""Quantile regression: Stata's `qreg`, and R's `quantreg::rq`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from glmkit import limits
from glmkit.api.registry import register
from glmkit.api.routes import Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Coefficient, CovarianceInfo
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, listing
from glmkit.estimators.qreg import errors
from glmkit.estimators.qreg.details import QuantileDetails, Quantiles, SeveralQuantilesDetails
from glmkit.families.links import is_number
from glmkit.inference.covariance import Covariance
from glmkit.results.building import build_estimates, omissions
from glmkit.results.details import Details
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum
from glmkit.solvers.least_squares import LeastSquares, least_squares, reweighted_solution
from glmkit.solvers.quantile.programme import PURPOSE, Programme, Solution, check_loss, weighted_quantile

_KINDS_OF_ERRORS = ("classical", "robust", "cluster", "hac", "bootstrap")
# The solver cannot tell a smaller quantile from 0.
_LEAST_QUANTILE = 1e-8


@register(route=Route(5, "quantile= is given", lambda request: request.has("quantile")), details=QuantileDetails)
def qreg(call: ModelCall, quantile: float | Sequence[float] = 0.5) -> Result:
    """Quantile regression, by the exact solution of its linear programme.

    quantile   a number between 0 and 1, or a list. With a list, `params` is indexed by (quantile, term), `predict`
               gives a frame, and tests can compare quantiles, as in test("[0.25]x = [0.75]x").

    The default errors are Stata's. vce="robust" lets the density differ by row, as se="nid" does in R's quantreg.
    Besides what every result has: quantile, objective (the least sum of check losses), null_objective and prsquared.

    >>> import glmkit as gk
    >>> round(gk.qreg("food ~ income", gk.datasets.load("engel"), quantile=0.9).objective, 2)
    3391.98
    """
    quantiles, several = _checked(quantile), np.ndim(quantile) > 0
    if call.options.vce not in _KINDS_OF_ERRORS:
        raise GlmkitError(
            f"vce={call.options.vce!r} is not available, since a quantile's loss has no curvature. Use vce='robust'."
        )
    sample = call.sample()
    start = _least_squares(sample, len(quantiles))
    rows = start.rows
    origin = start.shift[-1] * np.eye(1, rows.width)[0]
    programme = _programme(rows, start.bread, start.shift[-1])
    solutions = [programme.solve(each) for each in quantiles]
    details, statistics = _measures(programme, solutions, start.shift[-1], several)
    optimum = Optimum(
        rows,
        Quantiles(len(quantiles)) if several else Linear(),
        errors.CheckLoss(np.array(quantiles)[:, None] if several else quantiles[0], 1e-12 * programme.typical),
        np.concatenate([solution.theta + origin for solution in solutions]),
        np.empty((0, 0)),
        small_sample=False,
    )
    notes, empty = omissions(rows, start.gram.diagonal())
    if flat := [solution.quantile for solution in solutions if solution.flat]:
        notes.append(f"Other coefficients may have the same least loss at {_named(flat)}. This fit is the lowest.")
    sampling = None
    if call.options.vce != "bootstrap":
        optimum, sampling, remarks = _with_errors(call, sample, programme, solutions, optimum)
        notes += remarks
    estimates = build_estimates(
        call,
        sample,
        optimum,
        _spec(quantiles, several),
        statistics._replace(df_resid=sample.nobs - rows.width),
        refit=partial(_refit, quantiles, start.bread, start.shift[-1]),
        notes=notes,
        empty=empty,
        coefficients=[Coefficient(each, name) for each in quantiles for name in rows.info.names] if several else None,
        bases=[rows.basis] * len(quantiles),
        sampling=sampling,
    )
    if estimates.errors.kind == "hac":
        estimates = replace(estimates, errors=estimates.errors._replace(df=sample.nobs - rows.width))
    return Result(estimates, details, sample, optimum)


def _checked(quantile: object) -> list[float]:
    given = np.ravel(np.array(quantile, object)).tolist()
    if not given or not all(is_number(each) and _LEAST_QUANTILE <= each <= 1 - _LEAST_QUANTILE for each in given):
        raise GlmkitError(
            f"quantile must lie between 0 and 1, as in quantile=0.5 or quantile=[0.1, 0.9], not {quantile!r}."
        )
    # np.arange(0.1, 1, 0.1) holds 0.30000000000000004, which users look up as 0.3.
    quantiles = [float(f"{each:.15g}") for each in given]
    if len(set(quantiles)) < len(quantiles):
        raise GlmkitError(f"quantile={quantile!r} repeats a value. Give each once.")
    return quantiles


def _least_squares(sample: Sample, count: int) -> LeastSquares:
    """It finds the collinear columns, and their cross products."""
    sample.tables.only(PURPOSE)
    sample.refuse_surplus_columns()
    if count > limits.OUTCOMES or count * sample.rows.width > limits.COLUMNS:
        raise DataError(
            f"{count:,} quantiles of {sample.rows.width:,} coefficients are past the limits of {limits.OUTCOMES} "
            f"quantiles and {limits.COLUMNS:,} coefficients in all. Fit fewer at a time."
        )
    start = least_squares(sample.rows, sample.precision)
    if not start.rows.width:
        raise DataError("The model has no coefficient to estimate. Add a term that varies, or keep the intercept.")
    if np.ptp(sample.rows.bare.collect(lambda block: block.y, PURPOSE)) == 0:
        raise sample.nothing_to_explain()
    return start


def _programme(rows: Rows, bread: Array, shift: float) -> Programme:
    y, weights = rows.bare.collect(lambda b: np.array([b.y - shift, b.weigh(np.ones(b.size))]), PURPOSE)
    return Programme(rows, y, weights, np.linalg.cholesky(bread * weights.sum()))


def _refit(quantiles: list[float], bread: Array, shift: float, rows: Rows) -> Array:
    # This raises if the resample lacks a level.
    reweighted_solution(rows)
    programme = _programme(rows.where(lambda block: block.auxiliary["weights"] > 0), bread, shift)
    origin = shift * np.eye(1, rows.width)[0]
    return np.concatenate([programme.solve(quantile).theta + origin for quantile in quantiles])


def _measures(
    programme: Programme, solutions: list[Solution], shift: float, several: bool
) -> tuple[Details, Statistics]:
    y, weights = programme.y, programme.weights
    losses, null_losses = np.empty((2, len(solutions)))
    for i, (quantile, _, residuals, _) in enumerate(solutions):
        constant = weighted_quantile(y, weights, quantile)
        losses[i], null_losses[i] = (check_loss(each, weights, quantile) for each in (residuals, y - constant))
    if several:
        return SeveralQuantilesDetails(losses, null_losses), Statistics()
    details = QuantileDetails(quantile, losses.item(), null_losses.item(), float(constant + shift))
    return details, Statistics(prsquared=1 - details.objective / details.null_objective)


def _with_errors(
    call: ModelCall, sample: Sample, programme: Programme, solutions: list[Solution], optimum: Optimum
) -> tuple[Optimum, Covariance | None, list[str]]:
    """The optimum with its bread, the covariance unless it is a sandwich of the rows' own scores, and any notes."""
    kind, nobs, width = str(call.options.vce), sample.nobs, programme.rows.width
    quantiles = [solution.quantile for solution in solutions]
    breads = [errors.bread(programme, solution, nobs, by_row=kind != "classical") for solution in solutions]
    unknown = np.repeat([bread is None for bread in breads], width)
    bread = block_diag(*(np.zeros((width, width)) if each is None else each for each in breads))
    notes = []
    tied = [q for q, each in zip(quantiles, breads, strict=True) if each is None]
    if narrowed := [
        q for q in quantiles if q not in tied and errors.bandwidth(q, nobs) < errors.hall_sheather(q, nobs)
    ]:
        notes.append(f"Few rows lie beyond {_named(narrowed)}, so the standard errors there are rough.")
    if tied:
        notes.append(
            f"The fits just above and below {_named(tied)} meet, as happens with ties or few rows, so the density is "
            "unknown and there are no standard errors. Use vce='bootstrap'."
        )
    optimum = replace(optimum, bread=np.where(unknown[:, None], np.nan, bread))
    if kind in ("cluster", "hac"):
        return optimum, None, notes
    matrix = bread @ errors.independent_meat(programme, quantiles, sample.counts_weights) @ bread
    matrix[unknown], matrix[:, unknown] = np.nan, np.nan
    info = CovarianceInfo(kind, nobs - width, "Robust" if kind == "robust" else "")
    return optimum, Covariance(matrix, info), notes


def _named(quantiles: list[float]) -> str:
    return f"{'quantiles' if quantiles[1:] else 'quantile'} {listing(f'{each:g}' for each in quantiles)}"


def _spec(quantiles: list[float], several: bool) -> ModelSpec:
    if several:
        title = "Simultaneous quantile regression"
        return ModelSpec(title, "loss", outcomes=tuple(quantiles), equation="quantile", curvature=False)
    title = "Median" if quantiles[0] == 0.5 else f"{quantiles[0]:g} Quantile".removeprefix("0")
    return ModelSpec(f"{title} regression", "loss", curvature=False)
