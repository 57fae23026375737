"""Forecasts, and predictions on the scale that a logged response had."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.core.estimates import Estimates
from glmkit.data.sources import source_of
from glmkit.data.tables import Variable
from glmkit.design.rows import Rows
from glmkit.errors import GlmkitError
from glmkit.formula.expression import Column, columns_of
from glmkit.inference import forecast, noise, retransformation
from glmkit.inference.band import spans
from glmkit.inference.prediction import INTERVAL_COLUMNS
from glmkit.inference.retransformation import Smearing
from glmkit.results.hypotheses import Hypotheses
from glmkit.saving.codec import Encoder


class Predictions(Hypotheses):
    """Adds `forecast`, and the kind "original" to `predict`."""

    def forecast(
        self, new: Any, *, interval: str | None = None, level: float | None = None, weights: Any = None
    ) -> pd.DataFrame:
        """Continue from the end of the sample over the rows of `new`, feeding each forecast back as the next one's lag.

        `new` has the future of the other regressors or, if there are none, is a count of periods. The intervals allow
        for the error in the coefficients and, unless interval="confidence", for every shock since the sample ended.
        `weights` are those of the new rows, as in `predict`.

        >>> import glmkit as gk
        >>> fit = gk.ols("CS ~ L(CS) + GDP", gk.datasets.load("consumption"))
        >>> fit.forecast({"GDP": [13000, 13100]})["std_error"].is_monotonic_increasing
        True
        """
        found, (sample, optimum) = self.estimates, self._data("forecast()")
        sample.refuse_cross_row_terms("in forecast()")
        self._refuse_outcomes("forecast()", "Use predict().")
        if pd.api.types.is_integer(new):
            new = forecast.periods_ahead(int(new))
        source = source_of(new)
        future = forecast.Future.of(found.design, sample, optimum.rows.parts.only("forecast()").positions, source)
        if not self._is_least_squares and any((feed >= 0).any() for feed in future.feeds.values()):
            raise GlmkitError(
                f"In this {self.model} model, a predicted mean cannot stand in for the lagged response. "
                "Forecast only as far as the lags are known."
            )
        with_shocks = self._with_noise(interval) and self._has_covariance
        variances = np.full(len(future.index), self._noise() if with_shocks else 0.0)
        if noise.needs_weights(found, weights, with_shocks):
            variances /= forecast.shock_weights(found, sample, future, source, weights)
        values = forecast.forecast(found, future, variances, self._level(level))
        return pd.DataFrame(values.T, future.index, INTERVAL_COLUMNS)

    def _kinds(self) -> tuple[str, ...]:
        return (*super()._kinds(), "original")

    def _points(self, rows: Rows, kind: str) -> Any:
        if kind != "original" or self._is_untransformed:
            return super()._points(rows, "mean" if kind == "original" else kind)
        return rows.map(partial(retransformation.original_mean, self.estimates, self._smearing), self._original_name)

    def _intervals(self, rows: Rows, kind: str, noise: float, level: float) -> Any:
        if kind != "original" or self._is_untransformed:
            return super()._intervals(rows, "mean" if kind == "original" else kind, noise, level)
        interval = partial(retransformation.original_interval, self.estimates, self._smearing, noise, level)
        return rows.map(interval, INTERVAL_COLUMNS)

    @property
    def _original_name(self) -> str:
        return columns_of(self.estimates.design.response.expression)[0]

    @property
    def _is_untransformed(self) -> bool:
        plain = isinstance(self.estimates.design.response.expression, Column)
        return plain and not retransformation.can_undo(self.estimates)

    @cached_property
    def _smearing(self) -> Smearing:
        if not retransformation.can_undo(self.estimates):
            raise GlmkitError(
                f"kind='original' undoes the log of one column in a least squares fit, and {self._response} in this "
                f"{self.model} model is not that. Use kind='mean', or glm with link='log' on the column itself."
            )
        if "smearing" in self.estimates.statistics:
            return Smearing(*self.estimates.statistics["smearing"])
        return retransformation.smearing(self.estimates, self._data("kind='original'")[1])

    def _self_contained(self) -> Estimates:
        """The estimates, with all that a prediction takes from the rows."""
        weights = noise.own_weights(self.estimates, self._sample)
        design = replace(self.estimates.design, weights=weights if _can_be_saved(weights) else None)
        statistics = dict(self.estimates.statistics)
        if self._fitted_to:
            statistics["spans"] = spans(design, self._fitted_to[0], self._fitted_to[1].rows)
        if retransformation.can_undo(self.estimates):
            statistics["smearing"] = tuple(self._smearing)
        return replace(self.estimates, design=design, statistics=statistics)


def _can_be_saved(weights: Variable | None) -> bool:
    """Whether a file can hold the weights by itself. A model opens and predicts its mean without them."""
    encoder = Encoder({})
    try:
        encoder.encode(weights)
    except GlmkitError:
        return False
    return not encoder.own
