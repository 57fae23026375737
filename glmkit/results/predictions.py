"""Predictions for the rows of a fit, for new rows and for the periods after the sample."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.data.sources import source_of
from glmkit.data.tables import Table
from glmkit.design.rows import Rows
from glmkit.errors import FormulaError, GlmkitError, choose
from glmkit.formula.expression import Column, columns_of
from glmkit.inference import forecasting, noise, prediction, retransformation
from glmkit.inference.prediction import INTERVAL_COLUMNS
from glmkit.inference.retransformation import Smearing, can_undo
from glmkit.report.captions import level_text
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, check, has_covariance, has_one_mean, has_rows, requires

ByRow = pd.Series | pd.DataFrame
"""Values on the data's index. A model with several outcomes gives a frame, and a Dask frame gives Dask's own."""


@attribute(has_rows)
def fittedvalues(fit: Fit) -> ByRow:
    """The fitted means on the data's index, NaN where a row was not used."""
    return fit.once("fitted", lambda: _points(_predicting(fit), fit.optimum.rows, "mean")).copy(deep=False)


@attribute(has_rows)
def resid(fit: Fit) -> ByRow:
    """The response less the fitted mean. For several outcomes, the response is 1 for the one that happened."""
    estimates = _predicting(fit).estimates
    residuals, names = partial(prediction.residuals, estimates), estimates.spec.outcomes or "resid"
    return fit.once("resid", lambda: fit.optimum.rows.map(residuals, names)).copy(deep=False)


@requires(has_rows)
def augment(fit: Fit) -> pd.DataFrame:
    """The columns that the model used, with each row's `fitted` value and `resid`."""
    frame: pd.DataFrame = fit.estimation_sample.tables.assemble(Table.frame)
    fitted = fittedvalues.value(fit)
    if fit.estimates.spec.outcomes:
        added: dict[str, ByRow] = {f"fitted_{level_text(outcome)}": values for outcome, values in fitted.items()}
    else:
        added = {"fitted": fitted} | ({} if "resid" in fit.estimates.spec.refusals else {"resid": resid.value(fit)})
    for name, values in (added | {name: getattr(fit, name) for name in fit.details.by_row}).items():
        while name in frame.columns:
            name += "_"
        frame[name] = values
    return frame


@requires()
def predict(
    fit: Fit,
    new: object = None,
    kind: str = "mean",
    *,
    interval: str | None = None,
    level: float | None = None,
    weights: object = None,
    approximate: bool = False,
    random: bool = True,
) -> ByRow:
    """Predictions on the index of `new`, a frame or a dict; without it, for the rows of the fit.

    kind      "mean", "link", "class" for the likeliest outcome, or "original" to undo a logged response
    interval  "confidence" for the mean or "prediction" for a new observation, which gives a frame
    weights   after analytic or importance weights, those of the new observations, unless their columns give them
    approximate  True for the prediction interval that takes the coefficients as known: the estimate ± z times sigma
    random    whether to include the random effects of known levels, if the model has any

    A row is NaN if it lacks a value, or if its prediction would depend on an omitted column.
    """
    estimates = fit.estimates
    kind = choose("kind", kind, ["mean", "link", "original", *(["class"] if estimates.classes else [])])
    if kind == "original" and isinstance(estimates.design.response.expression, Column) and not can_undo(estimates):
        kind = "mean"
    if interval is not None:
        interval = choose("interval", interval, ("confidence", "prediction"))
        check(fit, "An interval", has_covariance)
    elif level is not None:
        raise GlmkitError("level= has no effect without interval='confidence' or 'prediction'.")
    if kind == "original":
        smearing(fit)  # refuses a fit that it does not suit
    fit = _predicting(fit, random, interval == "prediction")
    estimates = fit.estimates
    if approximate and interval != "prediction":
        raise GlmkitError("approximate=True is for interval='prediction'. Add that, or leave it out.")
    variance = noise.variance(estimates) if interval == "prediction" else 0.0
    with_noise = interval == "prediction" or (kind == "original" and can_undo(estimates))
    is_weighted = noise.needs_weights(estimates, weights, with_noise)

    def rows_of(each: Fit) -> Rows:
        return _weighted_rows(each, new, weights) if is_weighted else _rows(each, new)

    def band(each: Fit) -> pd.DataFrame:
        return _intervals(each, rows_of(each), kind, variance, fit.level_or_default(level))

    if interval is None:
        return _points(fit, rows_of(fit), kind)
    if approximate:
        known = estimates.with_covariance(np.zeros_like)
        known = replace(known, errors=known.errors._replace(df=None), covariance_slopes=())
        return band(replace(fit, estimates=known))
    return _widest(band(fit), [band(rival) for rival in fit.rivals()])


def _predicting(fit: Fit, random: bool = True, with_noise: bool = False) -> Fit:
    estimates = fit.details.predicting(fit.estimates, random, with_noise)
    return fit if estimates is fit.estimates else replace(fit, estimates=estimates)


def _widest(band: pd.DataFrame, others: list[pd.DataFrame]) -> pd.DataFrame:
    """The band that holds all the others. Its standard error counts the distance between their estimates."""

    def widened(wide: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        return wide.assign(
            std_error=np.fmax(wide["std_error"], np.hypot(other["std_error"], other["estimate"] - wide["estimate"])),
            lower=np.fmin(wide["lower"], other["lower"]),
            upper=np.fmax(wide["upper"], other["upper"]),
        )

    if not others:
        return band
    unknown = np.nan * band["estimate"]
    return reduce(widened, others, band.assign(std_error=unknown, lower=unknown, upper=unknown)).where(band.notnull())


def _rows(fit: Fit, new: object) -> Rows:
    """The design of new data, or of the fit."""
    if new is None:
        check(fit, "predict() without new data", has_rows)
        return fit.optimum.rows
    if reason := fit.estimates.spec.refusals.get("new data"):
        raise FormulaError(reason)
    if fit.known_sample:
        fit.known_sample.refuse_cross_row_terms("on new data")
    source = source_of(new)
    design = fit.estimates.design.suited_to(source)
    return prediction.estimable(design.rows(design.tables(source)))


def _weighted_rows(fit: Fit, new: object, given: object) -> Rows:
    """The design of new data or of the fit, with each row's weight."""
    estimates = fit.estimates
    if new is None and given is None:
        return noise.rows_of_fit(estimates, _rows(fit, None))
    source = source_of(fit.estimation_sample.tables.assemble(Table.frame) if new is None else new)
    weights = noise.relative_weights(estimates, fit.known_sample, source, given)
    if new is None or source.adopted or isinstance(weights, float):
        return noise.carrying(_rows(fit, new), noise.values_of(weights, source))
    return noise.carrying(_rows(fit.revised(design=noise.with_weights(estimates.design, weights)), new), None)


def _points(fit: Fit, rows: Rows, kind: str) -> ByRow:
    estimates, response = fit.estimates, fit.estimates.design.response
    if kind == "class":
        labelled = partial(_labelled, pd.Index(estimates.classes))
        return rows.map(partial(prediction.likeliest, estimates), response.name, labelled)
    if kind == "original":
        means = partial(retransformation.original_mean, estimates, smearing(fit))
        return rows.map(means, columns_of(response.expression)[0])
    names = _columns(fit, kind) or fit.details.predicted(estimates) or response.name
    return rows.map(partial(prediction.point, estimates, kind), names)


def _intervals(fit: Fit, rows: Rows, kind: str, variance: float, level: float) -> pd.DataFrame:
    if kind == "class":
        raise GlmkitError("A class has no interval. Use kind='mean' for that of its probability.")
    if kind == "original":
        interval = partial(retransformation.original_interval, fit.estimates, smearing(fit), variance, level)
        return rows.map(interval, INTERVAL_COLUMNS)
    names = [(column, each) for column in INTERVAL_COLUMNS for each in _columns(fit, kind)]
    return rows.map(partial(fit.details.interval, fit.estimates, kind, variance, level), names or INTERVAL_COLUMNS)


def _columns(fit: Fit, kind: str) -> tuple[object, ...]:
    """The labels of a row's predictions, if it has several."""
    return fit.estimates.equations if kind == "link" else fit.estimates.spec.outcomes


def _labelled(labels: pd.Index, positions: Array) -> object:
    """Numbers stay numbers, and other labels become categories."""
    codes = np.nan_to_num(positions, nan=-1).astype(np.intp)
    if labels.dtype.kind in "iuf":
        return np.where(codes < 0, np.nan, labels.to_numpy()[codes])
    return pd.Categorical.from_codes(codes, labels)


def smearing(fit: Fit) -> Smearing:
    """What takes a predicted log to the log of the mean."""
    estimates = fit.estimates
    if not can_undo(estimates):
        raise GlmkitError(
            "kind='original' undoes the log of one column in a least squares fit, and "
            f"{estimates.design.response.title} in this {estimates.model} model is not that. "
            "Use kind='mean', or glm with link='log' on the column itself."
        )
    if estimates.smearing:
        return Smearing(*estimates.smearing)
    return fit.once("smearing", lambda: retransformation.smearing(estimates, fit.optimum))


def includes_noise(fit: Fit, interval: str | None) -> bool:
    """Whether an interval is for a new observation, as it is by default where the errors are normal."""
    if interval is None:
        return fit.estimates.spec.normal_errors
    return choose("interval", interval, ("confidence", "prediction")) == "prediction"


@requires(has_rows, has_one_mean)
def forecast(
    fit: Fit, new: object, *, interval: str | None = None, level: float | None = None, weights: object = None
) -> pd.DataFrame:
    """Continue from the end of the sample over the rows of `new`, using each forecast as the lag of the next.

    `new` has the future of the other regressors or, if there are none, is a count of periods. The intervals allow
    for the error in the coefficients and, unless interval="confidence", for every shock since the sample ended.
    `weights` are those of the new rows, as in `predict`.

    >>> import glmkit as gk
    >>> fit = gk.ols("CS ~ L(CS) + GDP", gk.datasets.load("consumption"))
    >>> fit.forecast({"GDP": [13000, 13100]})["std_error"].is_monotonic_increasing
    True
    """
    estimates, sample = fit.estimates, fit.estimation_sample
    sample.refuse_cross_row_terms("in forecast()")
    source = source_of(forecasting.periods_ahead(int(new)) if isinstance(new, int | np.integer) else new)
    used = fit.optimum.rows.parts.only("forecast()").positions
    future = forecasting.Future.of(estimates.design, sample, used, source)
    if future.is_recursive and not estimates.spec.normal_errors:
        raise GlmkitError(
            f"In this {estimates.model} model, a predicted mean cannot replace the lagged response. "
            "Forecast only as far as the lags are known."
        )
    with_shocks = includes_noise(fit, interval) and estimates.has_covariance
    variances = np.full(len(future.index), noise.variance(estimates) if with_shocks else 0.0)
    if noise.needs_weights(estimates, weights, with_shocks):
        variances /= forecasting.shock_weights(estimates, sample, future, source, weights)
    level = fit.level_or_default(level)
    rivals = [
        forecasting.forecast(each, forecasting.Future.of(each.design, sample, used, source), variances, level)
        for each in (rival.estimates for rival in fit.rivals())
    ]
    values = prediction.widest(forecasting.forecast(estimates, future, variances, level), rivals)
    return pd.DataFrame(values.T, future.index, INTERVAL_COLUMNS)
