"""The figures of a fit, as pandas objects made when they are asked for."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.core.options import confidence_level
from glmkit.data.sources import Source, source_of
from glmkit.data.tables import Table
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec
from glmkit.errors import GlmkitError, choose, did_you_mean
from glmkit.inference import noise, prediction
from glmkit.inference.distributions import wald_columns
from glmkit.inference.retransformation import can_undo
from glmkit.solvers.contract import Optimum

# What other packages call the parts of a result.
_FOREIGN = {
    "coef coef_ coefs coefficients": "params",
    "residuals": "resid",
    "fitted": "fittedvalues",
    "r2 r_squared": "rsquared, or prsquared after a likelihood",
    "se std_err": "bse",
    "vcov": "cov_params()",
    "odds_ratios": "summary(eform=True)",
    "to_latex to_html to_markdown to_frame": "summary(), which has the exports",
    "fit": "it as it is, since it is already fitted",
}


@lru_cache(maxsize=64)
def _flat_index(names: tuple[Hashable, ...]) -> pd.Index:
    return pd.Index(names)


class Core:
    """Estimates, with the rows behind them unless the model was loaded from a file.

    Each of the model's statistics, such as `nobs`, `llf` or `rsquared`, is an attribute.
    """

    estimates: Estimates
    _fitted_to: tuple[Sample, Optimum] | None

    # The names of the two levels of `params.index`, for a model with several equations.
    _level_names = ("equation", "term")

    def __init__(self, estimates: Estimates, sample: Sample | None = None, optimum: Optimum | None = None) -> None:
        vars(self).update(estimates=estimates, _fitted_to=sample and optimum and (sample, optimum))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A result cannot be changed, so {name} cannot be set. Fit the model again.")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "estimates":
            raise AttributeError(name)
        if name not in self.estimates.statistics:
            advice = next((f" Use {ours}." for theirs, ours in _FOREIGN.items() if name in theirs.split()), "")
            public = [known for known in dir(self) if not known.startswith("_")]
            raise AttributeError(f"This {self.model} result has no {name}.{advice or did_you_mean(name, public)}")
        value = self.estimates.statistics[name]
        return value.copy() if isinstance(value, np.ndarray | list) else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.estimates.statistics]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.estimates, *(self._fitted_to or ()))

    def _data(self, purpose: str) -> tuple[Sample, Optimum]:
        if self._fitted_to is None:
            raise GlmkitError(f"{purpose} needs the rows of the fit, and a saved model has none. Fit it again.")
        return self._fitted_to

    def revised(self, **changes: Any) -> Self:
        """The same fit with some fields of its `estimates` replaced."""
        return type(self)(replace(self.estimates, **changes), *(self._fitted_to or ()))

    @property
    def steps(self) -> pd.DataFrame:
        """What `stepwise` did to arrive at this model."""
        return pd.DataFrame(self.__getattr__("steps")).rename_axis("step")

    @property
    def model(self) -> str:
        """The name of the model in the registry."""
        return self.estimates.model

    @property
    def passes(self) -> int:
        """How many times this fit, and what has been asked of it since, has read all of a Dask frame."""
        return self._data("passes")[0].tables.passes_made

    @property
    def formula(self) -> str:
        return self.estimates.formula

    @property
    def notes(self) -> list[str]:
        """What is printed under the table: rows dropped, columns omitted, and the like."""
        return list(self.estimates.notes)

    @property
    def _index(self) -> pd.Index:
        names = self.estimates.names
        if names and isinstance(names[0], tuple):
            return pd.MultiIndex.from_tuples(names, names=self._level_names)  # type: ignore[arg-type]
        return _flat_index(names).view()

    def _series(self, values: Array) -> pd.Series:
        return pd.Series(values.copy(), self._index, copy=False)

    def _columns(self, level: float | None = None) -> dict[str, Array]:
        found = self.estimates
        return wald_columns(found.params, found.std_errors, found.errors.df, self._level(level))

    def _level(self, level: float | None) -> float:
        return self.estimates.level if level is None else confidence_level(level)

    @property
    def params(self) -> pd.Series:
        """The coefficients, NaN where a column is omitted."""
        return self._series(self.estimates.params)

    @property
    def bse(self) -> pd.Series:
        """The standard errors."""
        return self._series(self.estimates.std_errors)

    @property
    def tvalues(self) -> pd.Series:
        """The t or z statistics."""
        return self._series(self._columns()["statistic"])

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values."""
        return self._series(self._columns()["p_value"])

    @property
    def omitted(self) -> list[Hashable]:
        """The columns that have no coefficient."""
        return [self.estimates.names[i] for i in np.flatnonzero(np.isnan(self.estimates.params))]

    def conf_int(self, *, level: float | None = None) -> pd.DataFrame:
        """Wald intervals, in the columns `lower` and `upper`."""
        return self.tidy(level=level)[["lower", "upper"]]

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the coefficients."""
        blank = 0.0 * self.estimates.params
        return pd.DataFrame(self.estimates.reported_covariance + blank + blank[:, None], self._index, self._index)

    def tidy(self, *, level: float | None = None) -> pd.DataFrame:
        """A row for each coefficient: its estimate, standard error, test and interval."""
        index = self._index
        return pd.DataFrame(self._columns(level), index.rename("term") if index.nlevels == 1 else index, copy=True)

    def glance(self) -> pd.DataFrame:
        """One row of the model's statistics."""
        return pd.DataFrame([{"model": self.model, **self.estimates.scalars}])

    def augment(self) -> Any:
        """The columns that the model used, with each row's `fitted` value and `resid`."""
        columns = self._data("augment()")[0].tables.assemble(Table.frame)
        for name, values in self._by_row().items():
            while name in columns.columns:
                name += "_"
            columns[name] = values
        return columns

    def _by_row(self) -> dict[str, Any]:
        return {"fitted": self.fittedvalues, "resid": self.resid}

    @property
    def sample(self) -> Any:
        """A mask on the data's index, true in the rows that were used."""
        return self._data("sample")[1].rows.mask("sample")

    @property
    def fittedvalues(self) -> Any:
        """The fitted means on the data's index, NaN where a row was not used."""
        return self._fitted.copy(deep=False)

    @cached_property
    def _fitted(self) -> Any:
        return self._points(self._data("fittedvalues")[1].rows, "mean")

    @property
    def resid(self) -> Any:
        """The response less the fitted mean, on the data's index."""
        return self._resid.copy(deep=False)

    @cached_property
    def _resid(self) -> Any:
        return self._data("resid")[1].rows.map(partial(_residuals, self.estimates), "resid")

    def predict(
        self,
        new: Any = None,
        kind: str = "mean",
        *,
        interval: str | None = None,
        level: float | None = None,
        weights: Any = None,
    ) -> Any:
        """Predictions on the index of `new`, a frame or a dict; without it, for the rows of the fit.

        `kind` is "mean" or "link". `interval` is "confidence" for the mean or "prediction" for a new observation,
        and gives a frame. A row is NaN if it lacks a value, or if its prediction would hang on an omitted column.
        After analytic or importance weights, a new observation's weight comes from its columns, or from `weights`.
        """
        kind = choose("kind", kind, self._kinds())
        if interval is not None:
            interval = choose("interval", interval, ("confidence", "prediction"))
        elif level is not None:
            raise GlmkitError("level= has no effect without interval='confidence' or 'prediction'.")
        variance = self._noise() if interval == "prediction" else 0.0
        with_noise = interval == "prediction" or (kind == "original" and can_undo(self.estimates))
        is_weighted = noise.needs_weights(self.estimates, weights, with_noise)
        rows = self._weighted_rows(new, weights) if is_weighted else self._rows(new)
        if interval is None:
            return self._points(rows, kind)
        return self._intervals(rows, kind, variance, self._level(level))

    @property
    def _sample(self) -> Sample | None:
        return self._fitted_to[0] if self._fitted_to else None

    def _weighted_rows(self, new: Any, given: Any) -> Rows:
        """The design of new data, or of the fit, with each row's weight."""
        if new is None and given is None:
            return noise.rows_of_fit(self.estimates, self._rows(None))
        data = self._data("predict() without new data")[0].tables.assemble(Table.frame) if new is None else new
        source = source_of(data)
        weights = noise.relative_weights(self.estimates, self._sample, source, given)
        if new is None or source.adopted or isinstance(weights, float):
            return noise.carrying(self._rows(new), noise.values_of(weights, source))
        return noise.carrying(self.revised(design=noise.with_weights(self.estimates.design, weights))._rows(new), None)

    def _kinds(self) -> tuple[str, ...]:
        return ("mean", "link")

    def _rows(self, new: Any) -> Rows:
        """The design of new data, or of the fit."""
        if new is None:
            return self._data("predict() without new data")[1].rows
        if self._fitted_to:
            self._fitted_to[0].refuse_cross_row_terms("on new data")
        design = self._recipe_for(source := source_of(new))
        return prediction.estimable(design.rows(design.tables(source)))

    def _recipe_for(self, source: Source) -> DesignSpec:
        return self.estimates.design

    def _points(self, rows: Rows, kind: str) -> Any:
        return rows.map(partial(prediction.point, self.estimates, kind), self.estimates.design.response.name)

    def _intervals(self, rows: Rows, kind: str, noise: float, level: float) -> Any:
        return rows.map(partial(prediction.interval, self.estimates, kind, noise, level), prediction.INTERVAL_COLUMNS)

    def _noise(self) -> float:
        return noise.variance(self.estimates)


def _residuals(estimates: Estimates, block: Block) -> Array:
    return block.y - prediction.point(estimates, "mean", block)
