"""Ridge regression, scaled as in R's `MASS::lm.ridge`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.errors import GlmkitError, choose
from glmkit.estimators.shrinkage import OPTIONS_OF_INFERENCE, Decomposition, header
from glmkit.report.elements import Element
from glmkit.report.numbers import general
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.penalties import generalised_error, least, left_out_squares, lost_shares, penalty_grid

_RULES = {"gcv": "generalised cross-validation", "loo": "leave-one-out cross-validation"}


@dataclass(frozen=True, eq=False)
class RidgeDetails(Details):
    """The `penalty`, and the errors of generalised and of leave-one-out cross-validation there."""

    penalty: float
    gcv: float
    path_params: Array = field(repr=False)
    path_criteria: Mapping[str, Array] = field(repr=False)
    loo: float | None = None

    @attribute()
    def path(self, fit: Fit) -> pd.DataFrame:
        """The coefficients on the data's scale, in a row for each of a range of penalties."""
        penalties = pd.Index(self.path_criteria["penalty"], name="penalty")
        return pd.DataFrame(self.path_params, penalties, fit.coefficient_index)

    @attribute()
    def standardised_path(self, fit: Fit) -> pd.DataFrame:
        """The slopes of `path` in standard deviations, as a ridge trace draws them."""
        return RidgeDetails.path.value(self, fit).mul(np.asarray(fit.estimates.relative_spreads)).dropna(axis="columns")

    @attribute()
    def criteria(self, fit: Fit) -> pd.DataFrame:
        """At each penalty of `path`: the slopes' effective `df`, `gcv` and, if it chose the penalty, `loo`."""
        return pd.DataFrame(dict(self.path_criteria)).set_index("penalty")

    def header(self, estimates: Estimates) -> list[Element]:
        facts = [("Penalty", general(self.penalty)), ("Effective df", general(estimates.statistics.df_model, 7))]
        errors = {"GCV error": self.gcv, "LOO error": self.loo}
        facts += [(name, general(error)) for name, error in errors.items() if error is not None]
        return header(estimates, facts)


save_as("ridge details", RidgeDetails, "penalty gcv loo path_params path_criteria")


@register(refuses=OPTIONS_OF_INFERENCE, details=RidgeDetails, by_terms=False)
def ridge(call: ModelCall, penalty: float | str = "gcv") -> Result:
    """Least squares plus `penalty` times the squared slopes of the regressors scaled to unit variance (divisor n).

    penalty  a number, or the rule that chooses it: "gcv" (default) or exact leave-one-out, "loo"

    The intercept is not penalised, and `params` are on the data's scale. Statistics: penalty, gcv, loo (if it chose the
    penalty), path, standardised_path, criteria, beta, rsquared, rmse, ssr, tss, nobs, df_model (effective), df_resid.

    >>> import glmkit as gk
    >>> round(gk.ridge("strength ~ stretch", gk.datasets.load("fibre"), penalty=6).df_model, 4)
    0.8
    """
    rule = _rule(penalty)
    decomposition = Decomposition.of(call)
    spectrum, nobs = decomposition.spectrum, decomposition.sample.nobs
    criteria = {"gcv": partial(generalised_error, spectrum, nobs)}
    if rule == "loo":
        criteria["loo"] = partial(_left_out_error, decomposition)
    grid = penalty_grid(spectrum, nobs)
    errors = {name: criterion(grid) for name, criterion in criteria.items()}
    chosen = least(criteria[rule], grid, errors[rule]) if rule else float(penalty)
    attained = {name: float(criterion(np.array([chosen]))[0]) for name, criterion in criteria.items()}
    penalties, order = np.unique(np.append(grid, chosen), return_index=True)
    lost = lost_shares(spectrum, penalties)
    path = {name: np.append(errors[name], attained[name])[order] for name in criteria}
    by_penalty = {"penalty": penalties, "df": (1 - lost).sum(axis=1), **path}
    details = RidgeDetails(chosen, attained["gcv"], decomposition.params(lost).T, by_penalty, attained.get("loo"))
    notes = [_how_chosen(rule, chosen, grid)] if rule else []
    return decomposition.result(lost[penalties.searchsorted(chosen)], "Ridge regression", details, notes)


def _rule(penalty: object) -> str | None:
    if isinstance(penalty, str):
        return choose("penalty", penalty, list(_RULES))
    if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 <= float(penalty) < math.inf:
        raise GlmkitError(f"penalty must be one number of at least 0, 'gcv' or 'loo', not {penalty!r}.")
    return None


def _left_out_error(decomposition: Decomposition, penalties: Array) -> Array:
    sample = decomposition.sample
    spectrum, rows = decomposition.spectrum, decomposition.rows
    return left_out_squares(spectrum, rows, sample.total_weight, sample.counts_weights, penalties) / sample.nobs


def _how_chosen(rule: str, chosen: float, grid: Array) -> str:
    ends = {grid[0]: ", which favours no shrinkage at all", grid[-1]: ", which finds no use for the regressors"}
    return f"The penalty was chosen by {_RULES[rule]}{ends.get(chosen, '')}."
