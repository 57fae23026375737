"""What ridge and principal components regression share: their first and last steps, and a result that claims less."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import CovarianceInfo, Estimates
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, listing
from glmkit.inference.distributions import wald_columns
from glmkit.report import coefficients
from glmkit.report.elements import Beside, Cell, Facts, Grid, Notes, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.report import Report
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.qr import root
from glmkit.solvers.svd import Spectrum

OPTIONS_OF_INFERENCE = ("vce", "cluster", "lags", "reps", "seed", "level")


def _refusal(what: str) -> Callable[..., NoReturn]:
    def refuse(self: Result, *_arguments: Any, **_options: Any) -> NoReturn:
        raise GlmkitError(
            f"A {self.model} fit has no {what}: its coefficients are biased by an unknown amount, which standard "
            "errors, tests and intervals would leave out. Use params and predict(), or fit ols for inference."
        )

    return refuse


class ShrunkenResult(Result):
    """A linear fit that accepts some bias for less variance. It gives estimates and predictions, and no inference."""

    bse = property(_refusal("standard errors"))
    tvalues = pvalues = property(_refusal("tests"))
    cov_params = _refusal("covariance")
    conf_int = _intervals = _noise = _refusal("intervals")

    @property
    def beta(self) -> pd.Series:
        """The coefficients in standard deviations of the response, for one standard deviation of their column."""
        return self._series(self.estimates.params * self.estimates.statistics["relative_spreads"])

    def _columns(self, level: float | None = None) -> dict[str, Array]:
        if level is not None:
            self.conf_int()
        params = self.estimates.params
        return wald_columns(params, np.full(len(params), np.nan), None, self.estimates.level)

    def summary(self, beta: bool = False, eform: bool = False, *, level: float | None = None) -> Report:
        """The coefficients on the data's scale and, whether or not `beta` asks, standardised."""
        found, values = self.estimates, self._columns(level)["estimate"]
        cells: list[Sequence[Cell | str]] = [
            coefficients.remarked(str(int(eform)), "omitted")
            if np.isnan(value)
            else [general(np.exp(value) if eform else value), general(standardised)]
            for value, standardised in zip(values, self.beta, strict=True)
        ]
        head = Row(found.design.response.title, [self._eform_title() if eform else "Coefficient", "Beta"])
        grid = Grid((12, 12), [head], coefficients.sections(found.names, cells, self._captions()))
        facts = [("Number of obs", count(self.nobs)), *self._facts(), ("R-squared", fixed(self.rsquared, 4))]
        header = Beside(Facts([found.title]), Facts([*facts, ("Root MSE", general(self.rmse, 7))], 16, 10))
        return Report([header, grid, Notes([f"Note: {note}" for note in found.notes])])

    def _facts(self) -> list[tuple[str, str]]:
        """The lines of the header that say how much was shrunk."""
        return []


@dataclass(frozen=True)
class Decomposition:
    """A problem's sample, its `rows` with the response as their last column, and their spectrum."""

    call: ModelCall
    sample: Sample
    rows: Rows
    spectrum: Spectrum

    @classmethod
    def of(cls, call: ModelCall) -> "Decomposition":
        sample = call.sample()
        rows = sample.rows.under(sample.rows.info.with_response)
        spectrum = Spectrum.of(root(rows, sample.precision), rows, sample.total_weight)
        if not spectrum.spreads[-1]:
            raise sample.nothing_to_explain()
        if not spectrum.rank:
            raise DataError(f"{call.model} needs a regressor that varies in the sample. Add one, or use ols.")
        return cls(call, sample, rows, spectrum)

    @property
    def basis(self) -> Basis:
        """The shifted columns of the design that vary."""
        return replace(Basis.shifted(self.rows.basis.shift[:-1]), kept=np.flatnonzero(self.spectrum.varying))

    def theta(self, lost: Array) -> Array:
        """The working coefficients, a column for each row of shares that the components lose."""
        theta = self.spectrum.coefficients(1 - lost)
        theta[0] += self.rows.basis.shift[-1]
        return theta[self.spectrum.varying]

    def params(self, lost: Array) -> Array:
        """Like `theta`, on the data's scale, and NaN for a column that does not vary."""
        return np.where(self.spectrum.varying[:, None], self.basis.expand(self.theta(lost)), np.nan)

    def build_estimates(
        self, lost: Array, title: str, statistics: Mapping[str, Any], notes: Sequence[str]
    ) -> tuple[Estimates, Sample, Optimum]:
        """All that a result is made from, when each component loses this share."""
        call, sample, rows = self.call, self.sample, self.sample.rows.rebase(self.basis)
        theta, no_covariance = self.theta(lost[None])[:, 0], np.empty((0, 0))
        if constant := [rows.info.names[j] for j in np.flatnonzero(~self.spectrum.varying)]:
            notes = [f"{listing(constant)} omitted for not varying in the sample.", *notes]
        caution = "The coefficients are biased by design, so they have no standard errors or tests."
        if not lost.any():
            caution = "Nothing was shrunk, so this is the least squares fit. For standard errors, use ols."
        estimates = Estimates(
            model=call.model,
            title=title,
            formula=call.formula,
            design=replace(sample.design, basis=rows.basis),
            predictor=Linear(),
            theta=theta,
            covariance=no_covariance,
            bases=(rows.basis,),
            names=rows.info.names,
            params=self.params(lost[None])[:, 0],
            errors=CovarianceInfo("none", None),
            level=call.options.level,
            statistics={**self._statistics(lost), **statistics},
            notes=(*call.notes, *sample.notes, *notes, caution),
        )
        return estimates, sample, Optimum(rows, Linear(), squared_error, theta, no_covariance)

    def _statistics(self, lost: Array) -> dict[str, Any]:
        spectrum, nobs = self.spectrum, self.sample.nobs
        ssr = float(spectrum.residual_squares(lost))
        df_resid = (nobs - spectrum.has_intercept - spectrum.rank + lost.sum()).item()
        return {
            "nobs": nobs,
            "df_model": (1 - lost).sum().item(),
            "df_resid": df_resid,
            # No likelihood is maximised.
            **dict.fromkeys(("llf", "aic", "bic"), math.nan),
            "rsquared": 1 - ssr / spectrum.tss,
            "rmse": math.sqrt(ssr / df_resid) if df_resid > 0 else math.nan,
            "ssr": ssr,
            "tss": spectrum.tss,
            "relative_spreads": np.append([np.nan] * spectrum.has_intercept, spectrum.spreads[:-1])
            / spectrum.spreads[-1],
        }
