"""From an optimum to its estimates: the last step of a fit, which is the same for every model."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Ancillary, Coefficient, Estimates, expand
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.inference.covariance import Covariance, covariance
from glmkit.inference.distributions import chi2_tail, f_tail
from glmkit.inference.hypotheses import joint_chi2
from glmkit.solvers.contract import Optimum


def build_estimates(
    call: ModelCall,
    sample: Sample,
    optimum: Optimum,
    spec: ModelSpec,
    statistics: Statistics,
    *,
    refit: Callable[[Rows], Array] | None,
    notes: Sequence[str] = (),
    empty: tuple[str, ...] = (),
    coefficients: Sequence[Coefficient] | None = None,
    bases: Sequence[Basis] | None = None,
    params: Array | None = None,
    ancillary: Sequence[Ancillary] = (),
    uncounted: int = 0,
    relative_spreads: Array | None = None,
    sampling: Covariance | None = None,
) -> Estimates:
    """Add the covariance, the counts, the information criteria and the Wald test of all but the intercepts.

    statistics    what the model has computed. Degrees of freedom and a Wald statistic that it gives are kept.
    refit         gives theta for the same rows with other weights, for the bootstrap; None for a biased estimator,
                  which then has no covariance
    coefficients  by default those of the design's columns. A model with others gives `bases` that expand theta to them.
    uncounted     how many parameters are estimated but have no place in theta, such as the point of a jump
    sampling      the covariance, if the model has already computed it. It then needs no `refit`.
    """
    rows, theta, nobs = optimum.rows, optimum.theta, sample.nobs
    coefficients = unnamed_equation(rows.info.names) if coefficients is None else tuple(coefficients)
    bases = tuple(bases or [rows.basis])
    kept = np.concatenate([basis.mask for basis in bases])
    if not kept.any() and not ancillary:
        raise DataError("The model has no coefficient to estimate. Add a term that varies, or keep the intercept.")
    # A row gives one number to each equation.
    if refit and len(theta) >= nobs * len(bases) and len(kept) > max(nobs, sample.summary.size) * len(bases):
        raise DataError(f"{nobs:,} rows cannot fit {len(kept):,} coefficients. Use fewer terms.")
    count = len(theta) + uncounted
    sampling = sampling or covariance(sample, optimum, call.options, nobs - count if spec.uses_t else None, refit)
    slopes = np.flatnonzero([each.term != "Intercept" for each in compress(coefficients, kept)])
    weighting = sample.weighting
    statistics = statistics._replace(
        nobs=nobs,
        df_model=len(slopes) if math.isnan(statistics.df_model) else statistics.df_model,
        df_resid=nobs - count + len(ancillary) if math.isnan(statistics.df_resid) else statistics.df_resid,
        aic=2 * count - 2 * statistics.llf,
        bic=math.log(nobs) * count - 2 * statistics.llf,
        weight_type=weighting.kind if weighting else None,
        sum_of_weights=weighting.total if weighting else None,
    )
    if sampling.errors.kind != "none" and statistics.wald_chi2 is None:
        chi2 = joint_chi2(sampling, theta[slopes], lambda matrix: matrix.take(slopes, 0).take(slopes, 1))
        statistics = statistics._replace(wald_chi2=chi2)
    estimates = Estimates(
        model=call.model,
        spec=spec,
        formula=call.formula if isinstance(call.formula, str) else "; ".join(call.formula),
        design=sample.design.fitted_to(rows),
        predictor=optimum.predictor,
        theta=theta,
        covariance=sampling.covariance,
        bases=bases,
        coefficients=coefficients,
        params=np.where(kept, expand(bases, theta) if params is None else params, np.nan),
        errors=sampling.errors,
        level=call.options.level,
        statistics=statistics,
        parameter_count=count,
        notes=(*call.notes, *sample.notes, *notes),
        one_way_covariances=sampling.one_way_covariances,
        unit_leverage=sampling.unit_leverage,
        ancillary=tuple(ancillary),
        empty=empty,
        relative_spreads=relative_spreads,
        labels={name: label for name, label in call.labels.items() if name in sample.design.types},
    )
    remarks = _remarks_on_errors(estimates)
    return replace(estimates, notes=(*estimates.notes, *remarks)) if remarks else estimates


@lru_cache(maxsize=64)
def unnamed_equation(terms: tuple[str, ...]) -> tuple[Coefficient, ...]:
    """The coefficients of a model that has one equation."""
    return tuple(Coefficient(None, term) for term in terms)


def last_as_ancillary(theta: Array, names: Sequence[str], logged: Collection[str] = ()) -> list[Ancillary]:
    """The parameters at the end of theta. It holds the logs of those that are `logged`."""
    ancillary = []
    for position, name in enumerate(names, len(theta) - len(names)):
        value = math.exp(theta[position]) if name in logged else float(theta[position])
        gradient = np.eye(1, len(theta), position)[0] * (value if name in logged else 1.0)
        ancillary.append(Ancillary(name, value, gradient, positive=name in logged))
    return ancillary


def with_null_model(estimates: Estimates, llnull: float) -> Estimates:
    """Add the likelihood ratio test against the model with intercepts alone, and McFadden's R-squared."""
    statistics = estimates.statistics
    llr = max(2 * (statistics.llf - llnull), 0.0) if statistics.df_model else 0.0
    prsquared = -llr / 2 / llnull if llnull else math.nan
    if statistics.weight_type == "probability":
        # The ratio grows with the scale of survey weights, and is not chi-squared.
        llr = math.nan
    p_value = chi2_tail(llr, statistics.df_model)
    statistics = statistics._replace(llnull=llnull, llr=llr, llr_pvalue=p_value, prsquared=prsquared)
    return replace(estimates, statistics=statistics)


def with_f_test(estimates: Estimates) -> Estimates:
    """Add the Wald test of the slopes as an F test."""
    statistics = estimates.statistics
    chi2, df = statistics.wald_chi2, statistics.df_model
    fvalue = chi2 / df if df and chi2 is not None else math.nan
    p_value = f_tail(fvalue, df, estimates.errors.df or statistics.df_resid)
    return replace(estimates, statistics=statistics._replace(fvalue=fvalue, f_pvalue=p_value))


def _remarks_on_errors(estimates: Estimates) -> list[str]:
    def named(marked: Mask) -> str:
        return listing(estimates.coefficients[j].term for j in np.flatnonzero(marked))

    if estimates.one_way_covariances and (names := named(estimates.takes_one_way)):
        return [f"Two-way clustering gives no positive variance for {names}, so the larger one-way variance is used."]
    if estimates.unit_leverage is None:
        return []
    names = named(np.isnan(estimates.std_errors) & ~np.isnan(estimates.params))
    reason = "A row of leverage 1 has no residual, so what depends on it has no standard error"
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
