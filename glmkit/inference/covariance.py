"""Covariances of the estimates, from each row's score and curvature. Small-sample factors are Stata's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, DataError, GlmkitError
from glmkit.estimates import Errors
from glmkit.inference.bootstrap import bootstrap
from glmkit.inference.clusters import clustered_meat
from glmkit.options import Options
from glmkit.solvers.contract import Optimum
from glmkit.solvers.triangular import cholesky, inverse
from glmkit.threads import threaded_if_large


def covariance(
    sample: Sample, optimum: Optimum, options: Options, df: int | None, refit: Callable[[Rows], Array]
) -> tuple[Array, Errors]:
    """The covariance of theta that the options ask for. `df` is the residual df of a model that uses t."""
    kind, nobs = options.vce, sample.nobs
    if kind == "classical":
        return optimum.dispersion * optimum.bread, Errors(kind, df)
    if kind == "eim":
        return optimum.dispersion * with_expected_curvature(optimum).bread, Errors(kind, df)
    if kind == "bootstrap":
        return bootstrap(sample, optimum, refit, options.reps, options.seed)
    if nobs <= len(optimum.theta):
        raise DataError(f"vce={kind!r} needs more rows than coefficients. Use a smaller model.")
    factor = nobs / (nobs - optimum.lost_df)
    if kind == "cluster":
        meat, counts = clustered_meat(sample, optimum)
        factor *= (nobs - 1) / nobs
        errors = Errors(kind, df and min(counts) - 1, "Robust", _cluster_remark(sample, counts))
    elif kind == "hac":
        meat = _serial_meat(sample, optimum, options.lags)
        errors = Errors(kind, df, "Newey-West", f"(Maximum lag = {options.lags})")
    else:
        meat = _independent_meat(sample, optimum, {"hc2": 1, "hc3": 2}.get(kind, 0))
        factor = {"robust": factor, "hc1": nobs / (nobs - len(optimum.theta))}.get(kind, 1.0)
        errors = Errors(kind, df, "Robust" if kind == "robust" else f"Robust {kind.upper()}")
    return factor * _sandwich(optimum.bread, meat), errors


@threaded_if_large
def _sandwich(bread: Array, meat: Array) -> Array:
    return np.asarray(bread @ meat @ bread)


def _cluster_remark(sample: Sample, counts: list[int]) -> str:
    ways = (f"{count:,} clusters in {v.title}" for count, v in zip(counts, sample.clusters, strict=True))
    return f"(Std. err. adjusted for {' and '.join(ways)})"


def with_expected_curvature(optimum: Optimum) -> Optimum:
    """The optimum with the expected information in place of the observed."""
    if optimum.expected is None:
        return optimum
    expected = replace(optimum, objective=optimum.expected, expected=None)

    def information(block: Block) -> Array:
        derivatives, jacobian = expected.derivatives(block)
        return jacobian.gram(block.weigh(derivatives.curvature))

    lower = cholesky(optimum.rows.reduce(information))
    if lower is None:
        raise ConvergenceError("The expected information is singular at the estimates. Use the default vce.")
    return replace(expected, bread=inverse(lower))


def leverage(optimum: Optimum, block: Block, counts_weights: bool) -> Array:
    """The diagonal of the hat matrix; under frequency weights, that of each one of a row's repeats."""
    derivatives, jacobian = optimum.derivatives(block)
    hat = jacobian.quadratic(optimum.bread) * derivatives.curvature
    hat = hat if hat.ndim == 1 else hat.sum(axis=(0, 1))
    return hat if counts_weights else block.weigh(hat)


def _independent_meat(sample: Sample, optimum: Optimum, leverage_power: int) -> Array:
    hat = with_expected_curvature(optimum) if leverage_power else None
    return np.asarray(optimum.rows.reduce(partial(_outer_scores, optimum, hat, leverage_power, sample.counts_weights)))


def _outer_scores(optimum: Optimum, hat: Optimum | None, power: int, counts_weights: bool, block: Block) -> Array:
    derivatives, jacobian = optimum.derivatives(block)
    score = derivatives.score
    outer = block.weigh(score * score if score.ndim == 1 else score[:, None] * score)
    if not counts_weights:
        outer = block.weigh(outer)
    if hat:
        room = 1 - leverage(hat, block, counts_weights)
        # A row with leverage 1 has its own coefficient and a residual of 0. It adds nothing, as in Stata.
        outer = outer / np.where(room > 1e-10, room, np.inf) ** power
    return jacobian.gram(outer)


def _serial_meat(sample: Sample, optimum: Optimum, lags: int) -> Array:
    """Newey and West's: Bartlett weights on the scores of rows up to `lags` periods apart."""
    if lags >= optimum.rows.size:
        raise GlmkitError(f"lags={lags} must be less than the {optimum.rows.size:,} rows. Lower it.")
    scores = optimum.rows.collect(partial(row_scores, optimum), "vce='hac'")
    table = sample.tables.only("vce='hac'")
    timeline = table.timeline.take(optimum.rows.parts.only("vce='hac'").positions) if table.clock.variables else None
    earlier = 0.5 * scores
    for lag in range(1, lags + 1):
        weight = 1 - lag / (lags + 1)
        if timeline is None:
            earlier[:, lag:] += weight * scores[:, :-lag]
        else:
            positions = timeline.earlier(lag)
            earlier += scores.take(positions, axis=1) * (weight * (positions >= 0))
    half: Array = scores @ earlier.T
    return half + half.T


def row_scores(optimum: Optimum, block: Block) -> Array:
    """Each row's weighted score in each parameter, with shape (parameters, rows)."""
    derivatives, jacobian = optimum.derivatives(block)
    scores = np.zeros((jacobian.width, block.size))
    jacobian.add_sums(scores, block.weigh(derivatives.score), np.arange(block.size))
    return scores
