"""What ridge and principal components regression share: the decomposition of the sample, and the header."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.building import build_estimates
from glmkit.results.details import Details
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.qr import root
from glmkit.solvers.svd import Spectrum

OPTIONS_OF_INFERENCE = ("vce", "cluster", "lags", "reps", "seed", "level")


def header(estimates: Estimates, facts: list[tuple[str, str]]) -> list[Element]:
    """The header of a shrunken fit, around the `facts` that say how much was shrunk."""
    statistics = estimates.statistics
    facts = [("Number of obs", count(statistics.nobs)), *facts, ("R-squared", fixed(statistics.rsquared, 4))]
    return [Beside(Facts([estimates.spec.title]), Facts([*facts, ("Root MSE", general(statistics.rmse, 7))], 16, 10))]


@dataclass(frozen=True)
class Decomposition:
    """A model call's sample, its `rows` with the response as their last column, and their spectrum."""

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

    def result(self, lost: Array, title: str, details: Details, notes: Sequence[str]) -> Result:
        """The fit in which each component loses this share."""
        rows, spectrum = self.sample.rows.rebase(self.basis), self.spectrum
        optimum = Optimum(rows, Linear(), squared_error, self.theta(lost[None])[:, 0], np.empty((0, 0)))
        if constant := [rows.info.names[j] for j in np.flatnonzero(~spectrum.varying)]:
            notes = [f"{listing(constant)} omitted for not varying in the sample.", *notes]
        caution = "The coefficients are biased by design, so they have no standard errors or tests."
        if not lost.any():
            caution = "Nothing was shrunk, so this is the least squares fit. For standard errors, use ols."
        spreads = np.append([np.nan] if spectrum.has_intercept else [], spectrum.spreads[:-1])
        estimates = build_estimates(
            self.call,
            self.sample,
            optimum,
            ModelSpec(title, "penalised", distribution="gaussian", normal_errors=True),
            self._statistics(lost),
            refit=None,
            notes=[*notes, caution],
            relative_spreads=spreads / spectrum.spreads[-1],
        )
        return Result(estimates, details, self.sample, optimum)

    def _statistics(self, lost: Array) -> Statistics:
        spectrum = self.spectrum
        ssr = float(spectrum.residual_squares(lost))
        df_resid = (self.sample.nobs - spectrum.has_intercept - spectrum.rank + lost.sum()).item()
        return Statistics(
            df_model=(1 - lost).sum().item(),
            df_resid=df_resid,
            rsquared=1 - ssr / spectrum.tss,
            rmse=math.sqrt(ssr / df_resid) if df_resid > 0 else math.nan,
            ssr=ssr,
            tss=spectrum.tss,
        )
