"""The lasso and the elastic net, scaled as in R's glmnet."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from glmkit.api.registry import register
from glmkit.api.routes import Route
from glmkit.core.call import ModelCall
from glmkit.core.options import ColumnLike
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.basis import Basis
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, choose, listing
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.sampling import glm_sample
from glmkit.estimators.lasso.details import LassoDetails
from glmkit.estimators.lasso.paths import Path, likelihood_path, linear_path
from glmkit.estimators.shrinkage import BIASED, OPTIONS_OF_INFERENCE
from glmkit.estimators.validation import FoldOptions, Validation, refuse_unused
from glmkit.families.distributions import Likelihood
from glmkit.families.links import Linked, is_number
from glmkit.results.building import build_estimates
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum, fixed_part, squared_error
from glmkit.solvers.folds import Folds
from glmkit.solvers.lasso.scaling import Cells, Scaling, column_sums

_TITLES = {"gaussian": "linear", "binomial": "logit", "poisson": "Poisson"}


@register(
    route=Route(7, "l1_ratio= is given", lambda request: request.has("l1_ratio")),
    refuses=OPTIONS_OF_INFERENCE,
    details=LassoDetails,
    by_terms=False,
)
def lasso(
    call: ModelCall,
    penalty: float | str = "cv",
    l1_ratio: float = 1.0,
    family: str = "gaussian",
    folds: int | None = None,
    seed: int | None = None,
    offset: ColumnLike | None = None,
    exposure: ColumnLike | None = None,
    event: Hashable | None = None,
) -> Result:
    """The lasso and the elastic net, which shrink the slopes of the standardised regressors and set some to exactly 0.

    penalty    glmnet's lambda, or "cv" (default) for the one with the least cross-validated deviance
    l1_ratio   glmnet's alpha: 1 (default) for the lasso, and down to 0 for more and more of ridge's penalty
    family     "gaussian" (default), "binomial" or "poisson"
    folds      the number of folds under "cv", 10 by default
    seed       of the random split into folds, 0 by default
    offset     a column that enters with a coefficient of 1
    exposure   a column whose log enters with a coefficient of 1
    event      the label of a binomial response that counts as a success

    The folds keep each cluster= together. Under time=, each predicts a stretch of time from the rows before it.

    The intercept is not penalised, and `params` are on the data's scale. Statistics: selected, penalty, cv, path,
    standardised_path, criteria, beta, df_model and df_resid. Least squares has rsquared, rmse, ssr and tss. The other
    families have deviance and null_deviance, and their beta standardises the regressors only.

    >>> import glmkit as gk
    >>> gk.lasso("ideology ~ age + income + news + party", gk.datasets.load("election"), penalty=0.3).selected
    ['party[T.Republican]']
    """
    given = _given_penalty(call, penalty, folds, seed)
    if not is_number(l1_ratio) or not 0 <= l1_ratio <= 1:
        raise GlmkitError(f"l1_ratio must be one number from 0 to 1, not {l1_ratio!r}.")
    options, likelihood = FoldOptions.of(folds, seed), _likelihood(family)
    sample, event = _sample(call, likelihood, offset, exposure, event)
    cells, validation = _cells(sample, likelihood, options if given is None else None)
    scaling = cells.scaling(cells.everything)
    _refuse_constants(sample, scaling, likelihood)
    rows = sample.rows.rebase(Basis.shifted(cells.rows.basis.shift[:-1]))
    splits = validation.folds if validation else Folds.unsplit()
    if likelihood.is_normal:
        path = linear_path(cells, splits, l1_ratio)
    else:
        path = likelihood_path(rows, likelihood, cells, splits, l1_ratio)
    chosen = path.best_penalty if given is None else given
    path, position, deviance = path.through(chosen)

    spreads = np.append([np.nan] if rows.info.has_intercept else [], scaling.spreads[:-1])
    varying = spreads != 0
    spreads = np.where(varying, spreads, np.nan) / (scaling.spreads[-1] if likelihood.is_normal else 1.0)
    params = np.where(varying, rows.basis.expand(path.theta.T).T, np.nan)
    criteria = {"penalty": path.penalties, "df": (np.abs(params * spreads) > 0).sum(axis=1)}
    notes = [] if event is None else [f"The event is {sample.design.response.title} = {event}."]
    if constant := [rows.info.names[j] for j in np.flatnonzero(~varying)]:
        notes.append(f"{listing(constant)} omitted for not varying in the sample.")
    if validation:
        criteria["cv"] = path.predicted_deviance / validation.predicted_rows
        notes.append(_how_chosen(validation.method, position, path))
    cv = float(criteria["cv"][position]) if validation else None
    rows = rows.rebase(replace(rows.basis, kept=np.flatnonzero(varying)))
    predictor, objective = (Linear(), squared_error) if likelihood.is_normal else (Linked(likelihood.link), likelihood)
    optimum = Optimum(rows, predictor, objective, path.theta[position, varying], np.empty((0, 0)))
    estimates = build_estimates(
        call,
        sample,
        optimum,
        _spec(likelihood, l1_ratio, event),
        _statistics(sample, likelihood, int(criteria["df"][position]), deviance, path.null_deviance),
        refit=None,
        notes=[*notes, BIASED],
        relative_spreads=spreads,
    )
    details = LassoDetails(chosen, params, criteria, float(l1_ratio), likelihood.family.name, cv)
    return Result(estimates, details, sample, optimum)


def _given_penalty(call: ModelCall, penalty: object, folds: int | None, seed: int | None) -> float | None:
    if isinstance(penalty, str):
        choose("penalty", penalty, ["cv"])
        return None
    if not is_number(penalty) or penalty < 0:
        raise GlmkitError(f"penalty must be one number of at least 0, or 'cv', not {penalty!r}. fit.path has a range.")
    refuse_unused(call, "penalty='cv'", folds, seed)
    return float(penalty)


def _likelihood(family: str) -> Likelihood:
    return likelihood_named(choose("family", family, list(_TITLES), {"normal": "gaussian", "logit": "binomial"}))


def _sample(
    call: ModelCall, likelihood: Likelihood, offset: ColumnLike | None, exposure: ColumnLike | None, event: Hashable
) -> tuple[Sample, Hashable]:
    if exposure is not None and likelihood.family.name != "poisson":
        raise GlmkitError("exposure= is for family='poisson'. Use that, or offset=.")
    if likelihood.is_normal and event is None:
        return call.sample(auxiliary={"offset": offset}), None
    if call.options.weights is not None and call.options.weight_type is None:
        # There are no standard errors for the kind of weight to change.
        call = replace(call, options=replace(call.options, weight_type="analytic"))
    data = glm_sample(call, likelihood, offset, exposure, event=event, penalised=True)
    return data.sample, data.event


def _cells(sample: Sample, likelihood: Likelihood, options: FoldOptions | None) -> tuple[Cells, Validation | None]:
    """The sums of each fold, with the response as the last column. In least squares it is net of any offset."""
    rows = sample.rows
    if likelihood.is_normal and sample.design.auxiliary:
        rows = replace(rows, parts=rows.bare.with_auxiliary("y", lambda block: block.y - fixed_part(block)).parts)
    rows = rows.under(rows.info.with_response)
    if options is None:
        return Cells.of(rows, Folds.unsplit()), None
    _, means, spreads = Scaling.of(rows, *rows.reduce(column_sums))
    validation = options.split(sample, rows, means, spreads)
    return Cells.of(validation.rows, validation.folds), validation


def _refuse_constants(sample: Sample, scaling: Scaling, likelihood: Likelihood) -> None:
    if not scaling.spreads[-1]:
        varies_by_size = likelihood.family.name == "poisson" and sample.design.auxiliary
        if not (varies_by_size and sample.rows.bare.reduce(lambda block: block.y.sum())):
            raise sample.nothing_to_explain()
    if not scaling.spreads[:-1].any():
        raise DataError("lasso needs a regressor that varies in the sample. Add one, or use ols or glm.")


def _how_chosen(method: str, position: int, path: Path) -> str:
    ends = {0: ", and is the least that was tried", len(path.penalties) - 1: ", which finds no use for the regressors"}
    return f"The penalty was chosen by {method}{ends.get(position, '')}."


def _spec(likelihood: Likelihood, l1_ratio: float, event: Hashable) -> ModelSpec:
    name = likelihood.family.name
    return ModelSpec(
        f"{'Lasso' if l1_ratio == 1 else 'Elastic net'} {_TITLES[name]} model",
        "penalised",
        "continuous" if name == "gaussian" else "count" if name == "poisson" else "binomial",
        distribution=name,
        link=likelihood.link.name,
        normal_errors=likelihood.is_normal,
        event=event,
    )


def _statistics(sample: Sample, likelihood: Likelihood, selected: int, deviance: float, null: float) -> Statistics:
    df_resid = sample.nobs - selected - sample.rows.info.has_intercept
    statistics = Statistics(df_model=selected, df_resid=df_resid)
    if not likelihood.is_normal:
        return statistics._replace(deviance=float(deviance), null_deviance=float(null))
    rmse = math.sqrt(deviance / df_resid) if df_resid > 0 else math.nan
    return statistics._replace(rsquared=1 - deviance / null, rmse=rmse, ssr=deviance, tss=null)
