"""Principal components regression, as R's `pls::pcr` with `scale = TRUE`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.errors import DataError, choose, counted, whole_number
from glmkit.estimators.shrinkage import OPTIONS_OF_INFERENCE, Decomposition, header
from glmkit.estimators.validation import FoldOptions, Validation, refuse_unused
from glmkit.report.elements import Element
from glmkit.report.numbers import fixed, general
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.svd import Spectrum

_NOT_VALIDATED = "Nothing was cross-validated, since the count was given. Fit with components='cv'."


@dataclass(frozen=True, eq=False)
class ComponentsDetails(Details):
    """How many principal `components` were used."""

    components: int
    variance_shares: Array = field(repr=False)
    directions: Array = field(repr=False)
    cv_errors: Array | None = field(default=None, repr=False)

    @attribute()
    def explained_variance(self, fit: Fit) -> pd.Series:
        """The share of the standardised regressors' variance in each component that was used."""
        return _by_component(self.variance_shares[: self.components], "explained_variance")

    @attribute()
    def loadings(self, fit: Fit) -> pd.DataFrame:
        """Each component's weights on the standardised regressors, of unit length and with the largest positive."""
        regressors = fit.coefficient_index[int(fit.estimates.design.info.has_intercept) :]
        return pd.DataFrame(self.directions, regressors, pd.RangeIndex(1, self.components + 1, name="component"))

    @attribute(lambda fit: _NOT_VALIDATED if getattr(fit.details, "cv_errors", None) is None else None)
    def cv_rmse(self, fit: Fit) -> pd.Series:
        """The cross-validated root mean squared error with each count of components."""
        return _by_component(np.sqrt(np.asarray(self.cv_errors)), "cv_rmse")

    def header(self, estimates: Estimates) -> list[Element]:
        facts = [("Components", f"{self.components} of {len(self.variance_shares)}")]
        facts.append(("X variance kept", fixed(self.variance_shares[: self.components].sum(), 4)))
        if self.cv_errors is not None:
            facts.append(("CV root MSE", general(np.sqrt(self.cv_errors[self.components - 1]), 7)))
        return header(estimates, facts)


save_as("pcr details", ComponentsDetails, "components variance_shares directions cv_errors")


def _by_component(values: Array, name: str) -> pd.Series:
    return pd.Series(values, pd.RangeIndex(1, len(values) + 1, name="component"), name=name)


@register(refuses=OPTIONS_OF_INFERENCE, details=ComponentsDetails, by_terms=False)
def pcr(call: ModelCall, components: int | str = "cv", folds: int | None = None, seed: int | None = None) -> Result:
    """Least squares on the leading principal components of the standardised regressors.

    components  how many to use, or "cv" (default) for the count with the least cross-validated error
    folds       the number of folds under "cv", 10 by default
    seed        of the random split into folds, 0 by default

    The folds keep each cluster= together. Under time=, each predicts a stretch of time from the rows before it.

    `params` are on the data's scale. Statistics: components, explained_variance, loadings, cv_rmse (under "cv"), beta,
    rsquared, rmse, ssr, tss, nobs, df_model and df_resid.

    >>> import glmkit as gk
    >>> fit = gk.pcr("CS ~ GDP + L(GDP) + L(CS)", gk.datasets.load("consumption"), components=1)
    >>> bool(fit.explained_variance[1] > 0.99)
    True
    """
    count = _count(call, components, folds, seed)
    options = FoldOptions.of(folds, seed)
    decomposition = Decomposition.of(call)
    spectrum = decomposition.spectrum
    errors, notes = None, []
    if count is None:
        validation = decomposition.validation(options)
        errors = _validation_errors(decomposition, validation)
        count = 1 + int(np.where(_ties(spectrum)[: len(errors)], np.inf, errors).argmin())
        notes.append(f"The count of components was chosen by {validation.method}.")
    if count > spectrum.rank:
        available = counted(spectrum.rank, "component")
        raise DataError(f"components={count}, but the regressors have {available}. Use fewer.")
    if _ties(spectrum)[count - 1]:
        notes.append(f"Components {count} and {count + 1} have equal variance, so which was kept is arbitrary.")
    variances, used = spectrum.singular**2, spectrum.loadings[:, :count]
    details = ComponentsDetails(count, variances / variances.sum(), _signed(used), errors)
    lost = (np.arange(spectrum.rank) >= count).astype(int)
    return decomposition.result(lost, "Principal components regression", details, notes)


def _count(call: ModelCall, components: object, folds: int | None, seed: int | None) -> int | None:
    if isinstance(components, str):
        choose("components", components, ["cv"])
        return None
    refuse_unused(call, "components='cv'", folds, seed)
    return whole_number("components", components, least=1)


def _ties(spectrum: Spectrum) -> Mask:
    """Which components have the same variance as the next, as they do in a balanced design."""
    return np.append(spectrum.singular[1:] > (1 - 1e-9) * spectrum.singular[:-1], False)


def _signed(loadings: Array) -> Array:
    # Rounding makes the first of equal weights the largest, whatever their last digits.
    largest = np.abs(loadings).round(9).argmax(axis=0)
    return np.asarray(loadings * np.sign(loadings[largest, np.arange(len(largest))]))


def _validation_errors(decomposition: Decomposition, validation: Validation) -> Array:
    """The mean squared error with 1, 2, ... components."""
    squares = []
    for trained, predicted in decomposition.splits(validation):
        theta = trained.coefficients(np.tri(trained.rank + 1, trained.rank, -1))
        squares.append(((predicted[:, :-1] @ theta - predicted[:, -1:]) ** 2).sum(axis=0))
    # A fold that lacks some components, as one without a rare level does, uses all that it has.
    counts = np.arange(1, np.clip(max(map(len, squares)) - 1, 1, decomposition.spectrum.rank) + 1)
    return np.asarray(np.sum([fold.take(counts, mode="clip") for fold in squares], axis=0) / validation.predicted_rows)
