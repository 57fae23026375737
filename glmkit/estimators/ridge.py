"""Ridge regression, scaled as in R's `MASS::lm.ridge`."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import cast

import numpy as np

from glmkit.api.registry import register
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.design.groups import Grouping
from glmkit.errors import GlmkitError, choose
from glmkit.estimators.shrinkage import OPTIONS_OF_INFERENCE, Decomposition, PathDetails, header
from glmkit.estimators.validation import FoldOptions, Validation, refuse_unused
from glmkit.report.elements import Element
from glmkit.report.numbers import general
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.penalties import generalised_error, least, left_out_squares, lost_shares, penalty_grid
from glmkit.solvers.svd import Spectrum

_RULES = {"gcv": "generalised cross-validation", "loo": "leave-one-out cross-validation"}


@dataclass(frozen=True, eq=False)
class RidgeDetails(PathDetails):
    """The errors of generalised, leave-one-out and k-fold cross-validation at the penalty."""

    gcv: float
    loo: float | None = None
    cv: float | None = None

    def header(self, estimates: Estimates) -> list[Element]:
        facts = [("Penalty", general(self.penalty)), ("Effective df", general(estimates.statistics.df_model, 7))]
        errors = {"GCV error": self.gcv, "LOO error": self.loo, "CV error": self.cv}
        facts += [(name, general(error)) for name, error in errors.items() if error is not None]
        return header(estimates, facts)


save_as("ridge details", RidgeDetails, "penalty gcv loo cv path_params path_criteria")


@register(refuses=OPTIONS_OF_INFERENCE, details=RidgeDetails, by_terms=False)
def ridge(
    call: ModelCall, penalty: float | str | None = None, folds: int | None = None, seed: int | None = None
) -> Result:
    """Least squares plus `penalty` times the squared slopes of the regressors scaled to unit variance (divisor n).

    penalty  a number, or the rule that chooses it: "gcv", exact leave-one-out ("loo") or k-fold ("cv"). The default
             is "cv" if cluster=, time= or folds= is given, and otherwise "gcv".
    folds    the number of folds under "cv", 10 by default
    seed     of the random split into folds, 0 by default

    The folds keep each cluster= together, and "loo" leaves out one cluster at a time. Under time=, each fold predicts a
    stretch of time from the rows before it.

    The intercept is not penalised, and `params` are on the data's scale. Statistics: penalty, gcv, loo or cv (if it
    chose the penalty), path, standardised_path, criteria, beta, rsquared, rmse, ssr, tss, df_model and df_resid.

    >>> import glmkit as gk
    >>> round(gk.ridge("strength ~ stretch", gk.datasets.load("fibre"), penalty=6).df_model, 4)
    0.8
    """
    rule = _rule(call, penalty, folds, seed)
    options = FoldOptions.of(folds, seed)
    decomposition = Decomposition.of(call)
    spectrum, nobs = decomposition.spectrum, decomposition.sample.nobs
    criteria = {"gcv": partial(generalised_error, spectrum, nobs)}
    method, clusters = _RULES.get(rule or ""), decomposition.sample.clusters
    if rule == "cv" or (rule and clusters):
        if rule == "loo":
            options = FoldOptions(Grouping((clusters[0],)).size, 0)
        validation = decomposition.validation(options)
        criteria[rule] = partial(_validation_error, list(decomposition.splits(validation)), validation)
        method = validation.method
    elif rule == "loo":
        criteria["loo"] = partial(_left_out_error, decomposition)
    grid = penalty_grid(spectrum, nobs)
    errors = {name: criterion(grid) for name, criterion in criteria.items()}
    chosen = least(criteria[rule], grid, errors[rule]) if rule else float(cast(float, penalty))
    attained = {name: float(criterion(np.array([chosen]))[0]) for name, criterion in criteria.items()}
    penalties, order = np.unique(np.append(grid, chosen), return_index=True)
    lost = lost_shares(spectrum, penalties)
    path = {name: np.append(errors[name], attained[name])[order] for name in criteria}
    by_penalty = {"penalty": penalties, "df": (1 - lost).sum(axis=1), **path}
    details = RidgeDetails(chosen, decomposition.params(lost).T, by_penalty, **attained)
    notes = [_how_chosen(method, chosen, grid)] if method else []
    if rule in _RULES and not clusters and call.options.time is not None:
        notes.append("That rule lets later rows predict earlier ones. To respect time=, use penalty='cv'.")
    return decomposition.result(lost[penalties.searchsorted(chosen)], "Ridge regression", details, notes)


def _rule(call: ModelCall, penalty: object, folds: int | None, seed: int | None) -> str | None:
    if penalty is None:
        given = (call.options.cluster, call.options.time, folds)
        penalty = "gcv" if all(each is None for each in given) else "cv"
    rule = None
    if isinstance(penalty, str):
        rule = choose("penalty", penalty, [*_RULES, "cv"])
    elif isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 <= float(penalty) < math.inf:
        raise GlmkitError(f"penalty must be one number of at least 0, 'gcv', 'loo' or 'cv', not {penalty!r}.")
    if rule != "cv" and (rule != "loo" or folds is not None or seed is not None):
        refuse_unused(call, "penalty='cv'", folds, seed)
    return rule


def _validation_error(splits: list[tuple[Spectrum, Array]], validation: Validation, penalties: Array) -> Array:
    squares = np.zeros(len(penalties))
    for trained, predicted in splits:
        theta = trained.coefficients(1 - lost_shares(trained, penalties))
        squares += ((predicted[:, :-1] @ theta - predicted[:, -1:]) ** 2).sum(axis=0)
    return squares / validation.predicted_rows


def _left_out_error(decomposition: Decomposition, penalties: Array) -> Array:
    sample = decomposition.sample
    spectrum, rows = decomposition.spectrum, decomposition.rows
    return left_out_squares(spectrum, rows, sample.total_weight, sample.counts_weights, penalties) / sample.nobs


def _how_chosen(method: str, chosen: float, grid: Array) -> str:
    ends = {grid[0]: ", which favours no shrinkage at all", grid[-1]: ", which finds no use for the regressors"}
    return f"The penalty was chosen by {method}{ends.get(chosen, '')}."
