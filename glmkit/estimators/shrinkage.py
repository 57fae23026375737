"""What the shrunken fits share: the header, the path of penalties, and the decomposition of ridge and PCR."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.estimators.validation import FoldOptions, Validation
from glmkit.progress import progress
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.building import build_estimates
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.folds import split_roots
from glmkit.solvers.qr import root
from glmkit.solvers.svd import Spectrum

OPTIONS_OF_INFERENCE = ("vce", "lags", "reps", "seed", "level")
BIASED = "The coefficients are biased by design, so they have no standard errors or tests."


def header(estimates: Estimates, facts: list[tuple[str, str]]) -> list[Element]:
    """The header of a shrunken fit, around the `facts` that say how much was shrunk."""
    statistics = estimates.statistics
    facts = [("Number of obs", count(statistics.nobs)), *facts, ("R-squared", fixed(statistics.rsquared, 4))]
    return [Beside(Facts([estimates.spec.title]), Facts([*facts, ("Root MSE", general(statistics.rmse, 7))], 16, 10))]


@dataclass(frozen=True, eq=False)
class PathDetails(Details):
    """The `penalty`, and the coefficients and the criteria at a range of others."""

    penalty: float
    path_params: Array = field(repr=False)
    path_criteria: Mapping[str, Array] = field(repr=False)

    @attribute()
    def path(self, fit: Fit) -> pd.DataFrame:
        """The coefficients on the data's scale, in a row for each of a range of penalties."""
        penalties = pd.Index(self.path_criteria["penalty"], name="penalty")
        return pd.DataFrame(self.path_params, penalties, fit.coefficient_index)

    @attribute()
    def standardised_path(self, fit: Fit) -> pd.DataFrame:
        """The slopes of `path` in standard deviations, as the trace draws them."""
        return PathDetails.path.value(self, fit).mul(np.asarray(fit.estimates.relative_spreads)).dropna(axis="columns")

    @attribute()
    def criteria(self, fit: Fit) -> pd.DataFrame:
        """At each penalty of `path`: the slopes' effective `df`, and the estimates of the prediction error."""
        return pd.DataFrame(dict(self.path_criteria)).set_index("penalty")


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

    def validation(self, options: FoldOptions) -> Validation:
        return options.split(self.sample, self.rows, self.spectrum.means, self.spectrum.spreads)

    def splits(self, validation: Validation) -> Iterator[tuple[Spectrum, Array]]:
        """The spectrum of the rows that each split fits, and a root of those that it predicts.

        Each is standardised again, to the whole sample's weight, so that a penalty shrinks as much in it.
        """
        roots = split_roots(validation.rows, validation.folds)
        for _ in progress(range(len(validation.folds.training)), "Cross-validation"):
            fitted, predicted = next(roots)
            yield Spectrum.of(fitted, self.rows, self.sample.total_weight), predicted

    def result(self, lost: Array, title: str, details: Details, notes: Sequence[str]) -> Result:
        """The fit in which each component loses this share."""
        rows, spectrum = self.sample.rows.rebase(self.basis), self.spectrum
        optimum = Optimum(rows, Linear(), squared_error, self.theta(lost[None])[:, 0], np.empty((0, 0)))
        if constant := [rows.info.names[j] for j in np.flatnonzero(~spectrum.varying)]:
            notes = [f"{listing(constant)} omitted for not varying in the sample.", *notes]
        caution = BIASED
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
