"""Ridge regression, scaled as in R's `MASS::lm.ridge`."""

import math
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.errors import GlmkitError, choose
from glmkit.estimators.shrinkage import OPTIONS_OF_INFERENCE, Decomposition, ShrunkenResult
from glmkit.report.numbers import general
from glmkit.solvers.penalties import generalised_error, least, left_out_squares, lost_shares, penalty_grid

_RULES = {"gcv": "generalised cross-validation", "loo": "leave-one-out cross-validation"}


class RidgeResult(ShrunkenResult):
    """A fitted ridge regression."""

    @property
    def path(self) -> pd.DataFrame:
        """The coefficients on the data's scale, in a row for each of a range of penalties."""
        return pd.DataFrame(self.path_params, self.criteria.index, self._index)

    @property
    def standardised_path(self) -> pd.DataFrame:
        """The slopes of `path` in standard deviations, as a ridge trace draws them."""
        return pd.DataFrame(self.path * self.relative_spreads).dropna(axis="columns")

    @property
    def criteria(self) -> pd.DataFrame:
        """At each penalty of `path`: the slopes' effective `df`, `gcv` and, if it chose the penalty, `loo`."""
        return pd.DataFrame(self.path_criteria).set_index("penalty")

    def _facts(self) -> list[tuple[str, str]]:
        errors = [(f"{rule.upper()} error", general(getattr(self, rule))) for rule in _RULES if hasattr(self, rule)]
        return [("Penalty", general(self.penalty)), ("Effective df", general(self.df_model, 7)), *errors]


@register(refuses=OPTIONS_OF_INFERENCE)
def ridge(call: ModelCall, penalty: float | str = "gcv") -> RidgeResult:
    """Least squares plus `penalty` times the squared slopes of the regressors scaled to unit variance (divisor n).

    The intercept is not penalised. `penalty` is a number, or is chosen by "gcv" or by exact leave-one-out, "loo".
    Besides params on the data's scale: penalty, df_model (effective), gcv, beta, rsquared, rmse, path and criteria.

    >>> import glmkit as gk
    >>> round(gk.ridge("strength ~ stretch", gk.datasets.load("fibre"), penalty=6).df_model, 4)
    0.8
    """
    rule = _rule(penalty)
    found = Decomposition.of(call)
    spectrum, nobs = found.spectrum, found.sample.nobs
    criteria = {"gcv": partial(generalised_error, spectrum, nobs)}
    if rule == "loo":
        criteria["loo"] = partial(_left_out_error, found)
    grid = penalty_grid(spectrum, nobs)
    errors = {name: criterion(grid) for name, criterion in criteria.items()}
    chosen = least(criteria[rule], grid, errors[rule]) if rule else float(penalty)
    attained = {name: float(criterion(np.array([chosen]))[0]) for name, criterion in criteria.items()}
    penalties, order = np.unique(np.append(grid, chosen), return_index=True)
    lost = lost_shares(spectrum, penalties)
    path = {name: np.append(errors[name], attained[name])[order] for name in criteria}
    statistics = {
        "penalty": chosen,
        **attained,
        "path_params": found.params(lost).T,
        "path_criteria": {"penalty": penalties, "df": (1 - lost).sum(axis=1), **path},
    }
    notes = [_how_chosen(rule, chosen, grid)] if rule else []
    return RidgeResult(
        *found.build_estimates(lost[penalties.searchsorted(chosen)], "Ridge regression", statistics, notes)
    )


def _rule(penalty: Any) -> str | None:
    if isinstance(penalty, str):
        return choose("penalty", penalty, list(_RULES))
    if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 <= float(penalty) < math.inf:
        raise GlmkitError(f"penalty must be one number of at least 0, 'gcv' or 'loo', not {penalty!r}.")
    return None


def _left_out_error(found: Decomposition, penalties: Array) -> Array:
    sample = found.sample
    squares = left_out_squares(found.spectrum, found.rows, sample.total_weight, sample.counts_weights, penalties)
    return squares / sample.nobs


def _how_chosen(rule: str, chosen: float, grid: Array) -> str:
    ends = {grid[0]: ", which favours no shrinkage at all", grid[-1]: ", which finds no use for the regressors"}
    return f"The penalty was chosen by {_RULES[rule]}{ends.get(chosen, '')}."
