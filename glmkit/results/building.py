"""From a solved problem to its estimates: the steps that are the same for every model."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates, expand
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.inference.covariance import covariance
from glmkit.inference.distributions import chi2_tail
from glmkit.inference.hypotheses import joint_chi2
from glmkit.solvers.contract import Optimum


def build_estimates(
    call: ModelCall,
    sample: Sample,
    optimum: Optimum,
    *,
    title: str,
    refit: Callable[[Rows], Array],
    llf: float = math.nan,
    uses_t: bool = False,
    searched: int = 0,
    statistics: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
    names: Sequence[Hashable] | None = None,
    bases: Sequence[Basis] | None = None,
    params: Array | None = None,
) -> Estimates:
    """Add the covariance, the counts, the information criteria and the Wald test of all but the intercepts.

    `refit` gives theta for the same rows with other weights, for the bootstrap. By default the coefficients are
    those of the design's columns; a model with others gives their `names`, and `bases` that expand theta to them.
    `searched` counts parameters that are estimated but have no place in theta, such as the point of a jump.
    """
    rows, theta, nobs = optimum.rows, optimum.theta, sample.nobs
    names, bases = tuple(rows.info.names if names is None else names), tuple(bases or [rows.basis])
    kept = np.concatenate([basis.mask for basis in bases])
    if not len(theta) or not kept.any():
        raise DataError("The model has no coefficient to estimate. Add a term that varies, or keep the intercept.")
    # A row gives one number to each equation.
    if len(theta) >= nobs * len(bases) and len(names) > max(nobs, sample.summary.size) * len(bases):
        raise DataError(f"{nobs:,} rows cannot fit {len(names):,} coefficients. Use fewer terms.")
    size = len(theta) + searched
    df_resid = nobs - size
    spread = covariance(sample, optimum, call.options, df_resid if uses_t else None, refit)
    slopes = np.flatnonzero([_column(name) != "Intercept" for name, used in zip(names, kept, strict=True) if used])
    common: dict[str, Any] = {
        "nobs": nobs,
        "df_model": len(slopes),
        "df_resid": df_resid,
        "llf": llf,
        "aic": 2 * size - 2 * llf,
        "bic": math.log(nobs) * size - 2 * llf,
        "wald_chi2": math.nan,
    }
    if sample.weighting:
        common |= {"weight_type": sample.weighting.kind, "sum_of_weights": sample.weighting.total}
    estimates = Estimates(
        model=call.model,
        title=title,
        formula=call.formula if isinstance(call.formula, str) else "; ".join(call.formula),
        design=replace(sample.design, info=rows.info, basis=rows.basis),
        predictor=optimum.predictor,
        theta=theta,
        covariance=spread.matrix,
        bases=bases,
        names=names,
        params=np.where(kept, expand(bases, theta) if params is None else params, np.nan),
        errors=spread.errors,
        level=call.options.level,
        statistics=common,
        notes=(*call.notes, *sample.notes, *notes),
        one_way_covariances=spread.one_way,
        unit_leverage=spread.unit_leverage,
    )
    if "wald_chi2" not in (statistics or {}):
        common["wald_chi2"] = joint_chi2(estimates, theta[slopes], lambda full: full.take(slopes, 0).take(slopes, 1))
    common |= statistics or {}
    remarks = _remarks_on_errors(estimates)
    return replace(estimates, notes=(*estimates.notes, *remarks)) if remarks else estimates


def against_null(estimates: Estimates, llnull: float) -> Estimates:
    """Add the likelihood ratio test against the model with intercepts alone, and McFadden's R-squared."""
    statistics = estimates.statistics
    llr = max(2 * (statistics["llf"] - llnull), 0.0) if statistics["df_model"] else 0.0
    prsquared = -llr / 2 / llnull if llnull else math.nan
    if statistics.get("weight_type") == "probability":
        # The ratio grows with the scale of survey weights, and is not chi-squared.
        llr = math.nan
    test = {"llnull": llnull, "llr": llr, "llr_pvalue": chi2_tail(llr, statistics["df_model"]), "prsquared": prsquared}
    return replace(estimates, statistics={**statistics, **test})


def _column(name: Hashable) -> Hashable:
    return name[-1] if isinstance(name, tuple) else name


def _remarks_on_errors(estimates: Estimates) -> list[str]:
    def named(marked: Mask) -> str:
        return listing(str(_column(estimates.names[j])) for j in np.flatnonzero(marked))

    if estimates.one_way_covariances and (names := named(estimates.takes_one_way)):
        return [f"Two-way clustering gives no positive variance for {names}, so the larger one-way variance is used."]
    if estimates.unit_leverage is None:
        return []
    names = named(np.isnan(estimates.std_errors) & ~np.isnan(estimates.params))
    reason = "A row of leverage 1 has no residual, so what rests on it has no standard error"
    return [f"{reason}: {names}."] if names else []


def omissions(rows: Rows, sizes: Array) -> tuple[list[str], tuple[str, ...]]:
    """Notes on the columns that the basis omits, and the names of those that are cells with no rows."""
    if len(rows.basis.kept) == rows.info.width:
        return [], ()
    info = rows.info
    lost = [j for j in info.written_order if not rows.basis.mask[j]]
    empty = tuple(info.names[j] for j in lost if info.indicators[j] and sizes[j] == 0)
    collinear = [info.names[j] for j in lost if not (info.indicators[j] and sizes[j] == 0)]
    notes = []
    if empty:
        notes.append(f"{listing(empty)} {'identify' if empty[1:] else 'identifies'} no observations in the sample.")
    if collinear:
        notes.append(f"{listing(collinear)} omitted because of collinearity.")
    return notes, empty
