"""From a solved problem to its estimates: the steps that are the same for every model."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.estimates import Estimates, expand
from glmkit.inference.covariance import covariance
from glmkit.inference.distributions import chi2_tail, wald_statistic
from glmkit.problem import Problem
from glmkit.solvers.contract import Optimum


def conclude(
    problem: Problem,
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
    names, bases = tuple(rows.layout.names if names is None else names), tuple(bases or [rows.basis])
    kept = np.concatenate([basis.mask for basis in bases])
    if not len(theta) or not kept.any():
        raise DataError("The model has no coefficient to estimate. Add a term that varies, or keep the intercept.")
    if len(theta) >= nobs and len(names) > max(nobs, sample.census.size):
        raise DataError(f"{nobs:,} rows cannot fit {len(names):,} coefficients. Use fewer terms, or ridge or pcr.")
    size = len(theta) + searched
    df_resid = nobs - size
    matrix, errors = covariance(sample, optimum, problem.options, df_resid if uses_t else None, refit)
    notes = [*problem.notes, *sample.notes, *notes]
    if len(sample.clusters) == 2:
        matrix = _without_negative_variances(matrix, bases, notes)
    slopes = np.flatnonzero([_column(name) != "Intercept" for name, used in zip(names, kept, strict=True) if used])
    common: dict[str, Any] = {
        "nobs": nobs,
        "df_model": len(slopes),
        "df_resid": df_resid,
        "llf": llf,
        "aic": 2 * size - 2 * llf,
        "bic": math.log(nobs) * size - 2 * llf,
        "wald_chi2": wald_statistic(theta[slopes], matrix.take(slopes, 0).take(slopes, 1)),
    }
    if sample.weighting:
        common |= {"weight_type": sample.weighting.kind, "sum_of_weights": sample.weighting.total}
    return Estimates(
        model=problem.model,
        title=title,
        formula=problem.formula if isinstance(problem.formula, str) else "; ".join(problem.formula),
        recipe=replace(sample.recipe, layout=rows.layout, basis=rows.basis),
        predictor=optimum.predictor,
        theta=theta,
        covariance=matrix,
        bases=bases,
        names=names,
        params=np.where(kept, expand(bases, theta) if params is None else params, np.nan),
        errors=errors,
        level=problem.options.level,
        statistics={**common, **(statistics or {})},
        notes=tuple(notes),
    )


def against_null(estimates: Estimates, llnull: float) -> Estimates:
    """Add the likelihood ratio test against the model with intercepts alone, and McFadden's R-squared."""
    found = estimates.statistics
    llr = max(2 * (found["llf"] - llnull), 0.0) if found["df_model"] else 0.0
    prsquared = -llr / 2 / llnull if llnull else math.nan
    test = {"llnull": llnull, "llr": llr, "llr_pvalue": chi2_tail(llr, found["df_model"]), "prsquared": prsquared}
    return replace(estimates, statistics={**found, **test})


def _column(name: Hashable) -> Hashable:
    return name[-1] if isinstance(name, tuple) else name


def _without_negative_variances(matrix: Array, bases: tuple[Basis, ...], notes: list[str]) -> Array:
    """Two-way clustering subtracts a matrix, and can overshoot. The repair is Cameron, Gelbach and Miller's."""
    if (expand(bases, expand(bases, matrix).T).diagonal() >= 0).all():
        return matrix
    notes.append("Two-way clustering gave a negative variance, so negative eigenvalues were set to zero.")
    scale = np.sqrt(np.abs(matrix.diagonal())) + np.finfo(float).tiny
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    vectors *= scale[:, None]
    return np.asarray(vectors * np.maximum(values, 0.0) @ vectors.T)


def omissions(rows: Rows, sizes: Array) -> tuple[list[str], tuple[str, ...]]:
    """Notes on the columns that the basis omits, and the names of those that are cells with no rows."""
    if len(rows.basis.kept) == rows.layout.width:
        return [], ()
    layout = rows.layout
    lost = [j for j in layout.written_order if not rows.basis.mask[j]]
    empty = tuple(layout.names[j] for j in lost if layout.indicators[j] and sizes[j] == 0)
    collinear = [layout.names[j] for j in lost if not (layout.indicators[j] and sizes[j] == 0)]
    notes = [f"{listing(empty)} identif{'y' if empty[1:] else 'ies'} no observations in the sample."] * bool(empty)
    notes += [f"{listing(collinear)} omitted because of collinearity."] * bool(collinear)
    return notes + _standing_in(rows, sizes[: layout.width]), empty


def _standing_in(rows: Rows, sizes: Array) -> list[str]:
    """A note if a number was kept in place of a factor's level, as one that is constant within fixed effects is."""
    layout, basis = rows.layout, rows.basis
    if basis.blind_spot is None or not (layout.indicators & ~basis.mask & (sizes > 0)).any():
        return []
    shares = np.abs(basis.blind_spot) * np.sqrt(sizes)
    names = [layout.names[j] for j in np.flatnonzero(layout.numeric & basis.mask & (shares > 1e-6 * shares.max()))]
    note = f"The effect of {listing(names)} is not identified: it stands in for an omitted column. Leave it out."
    return [note] * bool(names)
