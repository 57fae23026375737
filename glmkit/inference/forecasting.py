"""Forecasts that continue the sample, feeding each prediction back in as the lag of the next.

A forecast errs by the error in the coefficients and by each shock since the sample ended. The *loadings* on those
sources are carried forward beside the forecasts themselves, and their squares add up to a variance that widens.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.core.estimates import Estimates
from glmkit.data.column_types import conformed
from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec
from glmkit.data.timeline import Timeline
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import DataError, GlmkitError, where
from glmkit.formula.evaluation import evaluate
from glmkit.inference import prediction
from glmkit.inference.noise import relative_weights, values_of
from glmkit.inference.retransformation import undone
from glmkit.inference.scenarios import Scenario, shifted, without_lags
from glmkit.inference.step_sizes import numbers


@dataclass(frozen=True)
class Future:
    """The rows to forecast, with each lag as a column. `target` is the column that the model explains.

    `feeds` gives, for each lag of the target, the row whose forecast it is, or -1 where the sample has its value.
    """

    design: DesignSpec
    index: pd.Index
    columns: Mapping[str, pd.Series]
    target: str
    feeds: Mapping[str, Positions]
    horizons: Array

    @property
    def is_recursive(self) -> bool:
        """Whether any row's lag is itself a forecast."""
        return any((feed >= 0).any() for feed in self.feeds.values())

    @classmethod
    def of(cls, design: DesignSpec, sample: Sample, used: Positions, source: Source) -> "Future":
        """Place new rows after the `used` rows of the sample."""
        plain, lags = without_lags(design)
        target = next((name for name in columns_used([plain.response]) if name not in lags), "")
        past, time_spec = sample.tables.only("forecast()"), design.time_spec
        if time_spec.time and not all(map(source.has, columns_used([time_spec.time]))):
            time_spec = replace(time_spec, time=None)
        needed = [name for name in columns_used([*design.predictors.values(), design.response]) if name != target]
        source.require(names := list(dict.fromkeys([*needed, *columns_used(time_spec.variables)])))
        new = conformed(design.types, source.tables(names, time_spec, None, {}).only("forecast()"))
        if not len(new.index):
            raise DataError("The new data has no rows. Give one for each period to forecast.")
        known, timeline, horizons = _joined(past, used, new)
        columns, feeds = {name: new.columns[name].reset_index(drop=True) for name in needed}, {}
        for name, (column, steps) in lags.items():
            earlier = timeline.earlier(steps)[len(known) :]
            ahead = pd.Series(np.full(len(new.index), np.nan)) if column == target else new.columns[column]
            whole = pd.concat([past.columns[column].iloc[known], ahead], ignore_index=True)
            columns[name] = pd.Series(shifted(whole, earlier))
            if column == target:
                feeds[name] = np.maximum(earlier - len(known), -1)
        return cls(plain, new.index, columns, target, feeds, horizons)


def _joined(past: Table, used: Positions, new: Table) -> tuple[Positions, Timeline, Array]:
    """The past rows up to each panel's last used one, their timeline with the new rows, and how far ahead those are."""
    time_spec, size, before = past.time_spec, len(past.index), past.timeline
    panels = np.zeros(size + len(new.index), np.int64)
    if time_spec.panel:
        names = columns_used([time_spec.panel])
        both = {name: pd.concat([past.columns[name], new.columns[name]], ignore_index=True) for name in names}
        panels = Table(pd.RangeIndex(len(panels)), both, None, TimeSpec(None, time_spec.panel)).timeline.panels
    ends = pd.Series(before.periods[used]).groupby(panels[used]).max().reindex(panels).to_numpy(float)
    if (unknown := np.isnan(ends[size:])).any():
        raise DataError(f"The new data has a panel that the sample lacks {where(new.index, unknown)}. Leave it out.")
    horizons = new.timeline.periods - ends[size:].astype(np.int64) if new.time_spec.time else new.timeline.periods + 1
    if (early := horizons < 1).any():
        raise DataError(f"The new data is not after the end of the sample {where(new.index, early)}. Use predict().")
    if horizons.max(initial=0) > limits.FORECAST_PERIODS:
        raise GlmkitError(f"forecast() looks at most {limits.FORECAST_PERIODS:,} periods ahead. Give it fewer rows.")
    known = np.flatnonzero((before.periods <= ends[:size]) & (True if before.missing is None else ~before.missing))
    periods = np.append(before.periods[known], ends[size:].astype(np.int64) + horizons)
    return known, Timeline(np.append(panels[known], panels[size:]), periods), horizons


def periods_ahead(count: int) -> pd.DataFrame:
    """New data with no columns, for a model that needs none."""
    if not 0 < count <= limits.FORECAST_PERIODS:
        raise GlmkitError(f"forecast() looks from 1 to {limits.FORECAST_PERIODS:,} periods ahead, not {count:,}.")
    return pd.DataFrame(index=pd.RangeIndex(1, count + 1, name="horizon"))


def shock_weights(estimates: Estimates, sample: Sample, future: Future, source: Source, given: object) -> Array:
    """The relative weight of each row. Every one is needed, since a shock carries over to the later rows."""
    weights = np.broadcast_to(values_of(relative_weights(estimates, sample, source, given), source), len(future.index))
    if (lacking := ~(weights > 0)).any():
        raise DataError(f"The weight is missing or not positive {where(future.index, lacking)}. Give it in weights=.")
    return weights


def forecast(estimates: Estimates, future: Future, noise: Array, level: float) -> Array:
    """The `INTERVAL_COLUMNS` of the response in each row. `noise` is the variance of each row's shock."""
    scenario = _path(estimates, future)
    means = _means(estimates, scenario)
    if (lacking := np.isnan(means)).any():
        raise DataError(
            f"A regressor or a lag has no value {where(future.index, lacking)}. "
            "Give every period after the end of the sample, with nothing missing."
        )
    if not estimates.has_covariance:
        return np.vstack([means, np.full((3, scenario.size), np.nan)])
    rows = scenario.rows.with_vector("noise", _extra_variance(estimates, future, scenario, noise), "forecast()")

    def interval(block: Block) -> Array:
        return prediction.interval_with(estimates, "mean", block.auxiliary["noise"], level, block)

    return rows.collect(interval, "forecast()")


def _periods(future: Future) -> list[Positions]:
    """The rows of each period in turn."""
    order = np.argsort(future.horizons, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(future.horizons[order])) + 1)


def _path(estimates: Estimates, future: Future) -> Scenario:
    """The rows with the target and its lags filled in by forecasts."""
    size = len(future.index)
    given = {name: column.array for name, column in future.columns.items()}
    lagged = {name: numbers(future.columns[name]).copy() for name in future.feeds}
    target = np.full(size, np.nan)
    for rows in _periods(future) if lagged else []:
        for name, feed in future.feeds.items():
            lagged[name][rows] = np.where(feed[rows] < 0, lagged[name][rows], target[feed[rows]])
        now = Scenario.of(future.design, {name: values[rows] for name, values in (given | lagged).items()}, len(rows))
        target[rows] = _target(future, now, _means(estimates, now))
    return Scenario.of(future.design, {**given, **lagged}, size)


def _means(estimates: Estimates, scenario: Scenario) -> Array:
    return scenario.rows.collect(partial(prediction.point, estimates, "mean"), "forecast()")


def _target(future: Future, scenario: Scenario, response: Array) -> Array:
    node = future.design.response.expression
    return undone(node, future.target, response, lambda operand: evaluate(operand, scenario.table).data)


def _extra_variance(estimates: Estimates, future: Future, scenario: Scenario, noise: Array) -> Array:
    """The variance of each row's linear predictor and shock, beyond what it would be if its lags were known."""
    if not future.is_recursive:
        return noise
    width, periods = len(estimates.theta), _periods(future)
    own = scenario.rows.collect(partial(_gradients, estimates), "forecast()").T
    by_shock, by_lag = _sensitivities(estimates, future, scenario)
    # The spare last row stays 0, for the lags that the sample supplies.
    loadings, carried = np.zeros((2, scenario.size + 1, width + len(periods)))
    for period, rows in enumerate(periods):
        loadings[rows, :width], loadings[rows, width + period] = own[rows], np.sqrt(noise[rows])
        carried[rows] = by_shock[rows, None] * loadings[rows]
        for name, (on_predictor, on_target) in by_lag.items():
            fed = carried[future.feeds[name][rows]]
            loadings[rows] += on_predictor[rows, None] * fed
            carried[rows] += on_target[rows, None] * fed
    through, shocks = loadings[:-1, :width], loadings[:-1, width:]
    added = estimates.delta_errors(through) ** 2 - estimates.delta_errors(own) ** 2
    return np.asarray(added + (shocks**2).sum(axis=1))


def _gradients(estimates: Estimates, block: Block) -> Array:
    gradients = np.zeros((len(estimates.theta), block.size))
    _, jacobian = estimates.predictor.linearise(block, estimates.theta)
    jacobian.add_sums(gradients, np.ones(block.size), np.arange(block.size))
    return gradients


def _sensitivities(estimates: Estimates, future: Future, scenario: Scenario) -> tuple[Array, dict[str, Array]]:
    """The target's slope in the shock, and the slopes of the linear predictor and the target in each lag."""

    def outcomes(rows: Scenario, shock: float = 0.0) -> Array:
        def both(block: Block) -> Array:
            eta = prediction.point(estimates, "link", block) + shock
            return np.array([eta, estimates.predictor.mean(eta, block)[0]])

        eta, mean = rows.rows.collect(both, "forecast()")
        return np.array([eta, _target(future, rows, mean)])

    def in_lag(name: str) -> Array:
        values = numbers(scenario.table.columns[name])
        step = 1e-6 * np.maximum(np.abs(values), 1e-3 * np.abs(values).max() or 1.0)
        return _slope(lambda change: outcomes(scenario.setting({name: values + change}, hold_factors=True)), step)

    step = 1e-6 * (np.abs(outcomes(scenario)[0]).max() or 1.0)
    return _slope(partial(outcomes, scenario), step)[1], {name: in_lag(name) for name in future.feeds}


def _slope(function: Callable[..., Array], step: Array | float) -> Array:
    return np.asarray((function(step) - function(-step)) / (2 * step))
