"""The lasso and the elastic net, scaled as in R's glmnet."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.api.routes import Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.options import ColumnLike
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, choose, listing
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.sampling import glm_sample
from glmkit.estimators.lasso.paths import Path, likelihood_path, linear_path
from glmkit.estimators.shrinkage import BIASED, OPTIONS_OF_INFERENCE, PathDetails, header
from glmkit.estimators.validation import FoldOptions, refuse_unused
from glmkit.families.distributions import Likelihood
from glmkit.families.links import Linked, is_number
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.building import build_estimates
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Linear, Optimum, fixed_part, squared_error
from glmkit.solvers.folds import Folds
from glmkit.solvers.lasso.scaling import Cells, Scaling, column_sums

_TITLES = {"gaussian": "linear", "binomial": "logit", "poisson": "Poisson"}


@dataclass(frozen=True, eq=False)
class LassoDetails(PathDetails):
    """`cv` is the cross-validated mean deviance at the penalty, which for least squares is the mean squared error."""

    l1_ratio: float
    family: str
    spreads: Array = field(repr=False)
    cv: float | None = None

    @attribute()
    def selected(self, fit: Fit) -> list[str]:
        """The columns whose coefficients are not 0, besides the intercept."""
        return [name for name, value in fit.estimates.by_term.items() if name != "Intercept" and abs(value) > 0]

    @attribute()
    def standardised_path(self, fit: Fit) -> pd.DataFrame:
        """The slopes of `path` for one standard deviation of their column; under least squares, in the response's."""
        return PathDetails.path.value(self, fit).mul(self.spreads).dropna(axis="columns")

    def header(self, estimates: Estimates) -> list[Element]:
        statistics, slopes = estimates.statistics, estimates.params[~np.isnan(self.spreads)]
        facts = [("Penalty", general(self.penalty))]
        facts += [("L1 ratio", general(self.l1_ratio))] if self.l1_ratio < 1 else []
        facts.append(("Selected", f"{np.count_nonzero(slopes):,} of {len(slopes):,}"))
        if self.cv is not None:
            facts.append(("CV error" if self.family == "gaussian" else "CV deviance", general(self.cv)))
        if statistics.deviance is None or not statistics.null_deviance:
            return header(estimates, facts)
        explained = ("Deviance ratio", fixed(1 - statistics.deviance / statistics.null_deviance, 4))
        facts = [("Number of obs", count(statistics.nobs)), *facts, explained]
        return [Beside(Facts([estimates.spec.title]), Facts(facts, 16, 10))]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        if self.family == "gaussian":
            return super().left_side(estimates, equation)
        return GLMDetails(self.family, str(estimates.spec.link), event=estimates.spec.event).left_side(estimates, None)


save_as("lasso details", LassoDetails, "penalty path_params path_criteria l1_ratio family spreads cv")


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
    standardised_path, criteria, df_model and df_resid. Least squares has beta, rsquared, rmse, ssr and tss, and the
    other families deviance and null_deviance.

    >>> import glmkit as gk
    >>> gk.lasso("ideology ~ age + income + news + party", gk.datasets.load("election"), penalty=0.3).selected
    ['party[T.Republican]']
    """
    given = _given_penalty(call, penalty, folds, seed)
    if not is_number(l1_ratio) or not 0 <= l1_ratio <= 1:
        raise GlmkitError(f"l1_ratio must be one number from 0 to 1, not {l1_ratio!r}.")
    options, likelihood = FoldOptions.of(folds, seed), _likelihood(family)
    sample, event = _sample(call, likelihood, offset, exposure, event)
    both = _with_response(sample.rows, likelihood)
    validation = None
    if given is None:
        _, means, spreads = Scaling.of(both, *both.reduce(column_sums))
        validation = options.split(sample, both, means, spreads)
    splits = validation.folds if validation else Folds.unsplit()
    cells = Cells.of(validation.rows if validation else both, splits)
    scaling = cells.scaling(cells.everything)
    _refuse_constants(sample, scaling, likelihood)
    rows = sample.rows.rebase(Basis.shifted(both.basis.shift[:-1]))
    if likelihood.is_normal:
        path = linear_path(cells, splits, l1_ratio)
    else:
        path = likelihood_path(rows, likelihood, cells, splits, l1_ratio)
    # Of errors that are equal but for rounding, the largest penalty's is taken.
    errors = path.predicted_deviance
    chosen = float(path.penalties[(errors <= errors.min() * (1 + 1e-12)).argmax()]) if given is None else given
    near = int(np.abs(path.penalties - chosen).argmin())
    theta, deviance = path.solve(chosen, near)

    spreads = np.append([np.nan] * rows.info.has_intercept, scaling.spreads[:-1])
    varying = spreads != 0
    spreads = np.where(varying, spreads, np.nan) / (scaling.spreads[-1] if likelihood.is_normal else 1.0)
    penalties, order = np.unique(np.append(chosen, path.penalties), return_index=True)
    params = np.where(varying, rows.basis.expand(np.vstack([theta, path.theta])[order].T).T, np.nan)
    criteria = {"penalty": penalties, "df": (np.abs(params * spreads) > 0).sum(axis=1)}
    notes = [BIASED]
    if validation:
        criteria["cv"] = np.append(errors[near], errors)[order] / validation.predicted_rows
        notes.insert(0, _how_chosen(validation.method, near, path))
    if not varying.all():
        constant = listing(rows.info.names[j] for j in np.flatnonzero(~varying))
        notes.insert(0, f"{constant} omitted for not varying in the sample.")
    if event is not None:
        notes.insert(0, f"The event is {sample.design.response.title} = {event}.")
    position = penalties.searchsorted(chosen)
    cv = float(criteria["cv"][position]) if validation else None
    details = LassoDetails(chosen, params, criteria, float(l1_ratio), likelihood.family.name, spreads, cv)
    rows = rows.rebase(replace(rows.basis, kept=np.flatnonzero(varying)))
    predictor, objective = (Linear(), squared_error) if likelihood.is_normal else (Linked(likelihood.link), likelihood)
    optimum = Optimum(rows, predictor, objective, theta[varying], np.empty((0, 0)))
    estimates = build_estimates(
        call,
        sample,
        optimum,
        _spec(likelihood, l1_ratio, event),
        _statistics(sample, likelihood, int(criteria["df"][position]), deviance, path.null_deviance),
        refit=None,
        notes=notes,
        relative_spreads=spreads if likelihood.is_normal else None,
    )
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


def _with_response(rows: Rows, likelihood: Likelihood) -> Rows:
    """The rows with the response as their last column. In least squares it is net of any offset."""
    if likelihood.is_normal and rows.parts.first(lambda part: "offset" in part.auxiliary):
        rows = replace(rows, parts=rows.bare.with_auxiliary("y", lambda block: block.y - fixed_part(block)).parts)
    return rows.under(rows.info.with_response)


def _refuse_constants(sample: Sample, scaling: Scaling, likelihood: Likelihood) -> None:
    if not scaling.spreads[-1]:
        varies_by_size = likelihood.family.name == "poisson" and sample.design.auxiliary
        if not (varies_by_size and sample.rows.bare.reduce(lambda block: block.y.sum())):
            raise sample.nothing_to_explain()
    if not scaling.spreads[:-1].any():
        raise DataError("lasso needs a regressor that varies in the sample. Add one, or use ols or glm.")


def _how_chosen(method: str, position: int, path: Path) -> str:
    ends = {0: ", which finds no use for the regressors", len(path.penalties) - 1: ", and is the least that was tried"}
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
