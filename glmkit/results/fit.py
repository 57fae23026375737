"""What every function that follows a fit is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Coefficient, Estimates
from glmkit.core.options import confidence_level
from glmkit.design.sample import Sample
from glmkit.errors import NotOffered
from glmkit.inference.distributions import wald_columns
from glmkit.report.captions import Caption
from glmkit.results.details import Details
from glmkit.solvers.contract import Optimum

T = TypeVar("T")

NO_ROWS = "{name} needs the rows of the fit, and a saved model has none. Fit it again."


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Estimates, with the rows behind them unless the model was loaded from a file."""

    estimates: Estimates
    details: Details
    known_sample: Sample | None = None
    _optimum: Optimum | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.estimates, self.details, self.known_sample, self._optimum)

    @property
    def estimation_sample(self) -> Sample:
        if self.known_sample is None:
            raise NotOffered(NO_ROWS.format(name="This"))
        self._refuse_changed_rows()
        return self.known_sample

    @property
    def optimum(self) -> Optimum:
        if self._optimum is None:
            raise NotOffered(NO_ROWS.format(name="This"))
        self._refuse_changed_rows()
        return self._optimum

    def _refuse_changed_rows(self) -> None:
        if self.known_sample and self.known_sample.tables.in_memory:
            self.known_sample.tables.only("a check").refuse_changed()

    def revised(self, **changes: object) -> Self:
        """The same fit with some fields of its `estimates` replaced."""
        return replace(self, estimates=replace(self.estimates, **changes))  # type: ignore[arg-type]

    def rivals(self) -> list["Fit"]:
        """Other fits that the data does not reject, whose bands a prediction interval must also cover."""
        others = self.details.rivals(self.estimates, self.known_sample, self._optimum)
        return [Fit(estimates, Details(), self.known_sample, optimum) for estimates, optimum in others]

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """What `compute` gives, kept for the next time, since it takes a pass over the rows."""
        kept: dict[str, T] = vars(self).setdefault("_kept", {})
        if name not in kept:
            kept[name] = compute()
        return kept[name]

    def level_or_default(self, level: float | None) -> float:
        return self.estimates.level if level is None else confidence_level(level)

    @property
    def response_title(self) -> str:
        return self.estimates.design.response.title

    @property
    def captions(self) -> Mapping[str, Caption]:
        return self.details.captions(self.estimates)

    @cached_property
    def reported(self) -> dict[str, object]:
        """Every statistic of the fit, by the name of its attribute."""
        estimates = self.estimates
        shared = {name: value for name, value in estimates.statistics._asdict().items() if value is not None}
        if estimates.errors.clusters:
            shared["n_clusters"] = estimates.errors.n_clusters
        ancillary: dict[str, object] = {}
        for parameter, std_error in zip(estimates.ancillary, estimates.ancillary_errors.tolist(), strict=True):
            ancillary |= {parameter.name: parameter.value, f"{parameter.name}_se": std_error}
        return shared | self.details.statistics() | ancillary | dict(estimates.extras)

    @property
    def scalars(self) -> dict[str, object]:
        """The statistics that fit in one cell of a table."""
        return {name: value for name, value in self.reported.items() if np.isscalar(value)}

    @property
    def coefficient_index(self) -> pd.Index:
        coefficients = self.estimates.coefficients
        if not coefficients or coefficients[0].equation is None:
            return _flat_index(coefficients).view()
        return _nested_index(coefficients, self.estimates.spec.equation, repr(coefficients)).view()

    def by_coefficient(self, values: Array) -> pd.Series:
        return pd.Series(values.copy(), self.coefficient_index, copy=False)

    def wald_columns(self, level: float | None = None) -> dict[str, Array]:
        """Each coefficient's estimate, standard error, test and interval."""
        estimates, level = self.estimates, self.level_or_default(level)
        return wald_columns(estimates.params, estimates.std_errors, estimates.coefficient_df, level)


@lru_cache(maxsize=64)
def _flat_index(coefficients: tuple[Coefficient, ...]) -> pd.Index:
    return pd.Index([coefficient.term for coefficient in coefficients])


@lru_cache(maxsize=64)
def _nested_index(coefficients: tuple[Coefficient, ...], equation: str, spelling: str) -> pd.Index:
    """The `spelling` keeps apart in the cache such labels as 1, 1.0 and True, which are equal."""
    return pd.MultiIndex.from_tuples(coefficients, names=[equation, "term"])
