"""Covariances of the estimates, from each row's score and curvature. Small-sample factors are Stata's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.core.options import Options
from glmkit.data.timeline import Timeline
from glmkit.design.blocks import Block, Jacobian
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, DataError, GlmkitError
from glmkit.inference.bootstrap import bootstrap
from glmkit.inference.clusters import cluster_ways, clustered_meats
from glmkit.solvers.cholesky import cholesky, inverse
from glmkit.solvers.contract import Optimum
from glmkit.threads import threaded_if_large

# A leverage above this is 1 but for rounding error.
UNIT_LEVERAGE = 1 - 1e-9
# An estimate rests on some rows if more than this share of its model-based variance comes from them.
_LEAST_SHARE = 1e-9
# Newey and West's covariance holds about this many scores at once.
_MOST_SCORES = 1 << 20


class Covariance(NamedTuple):
    """The covariance of theta and how it was made. `Estimates` explains the last two fields."""

    covariance: Array
    errors: CovarianceInfo
    one_way_covariances: tuple[Array, ...] = ()
    unit_leverage: Array | None = None


def covariance(
    sample: Sample, optimum: Optimum, options: Options, df: int | None, refit: Callable[[Rows], Array] | None
) -> Covariance:
    """The covariance of theta that the options ask for. `df` is the residual df of a model that uses t.

    `refit` serves the bootstrap. A biased estimator passes None, and gets no covariance of any kind.
    """
    kind = str(options.vce)
    nobs = sample.nobs
    if refit is None:
        return Covariance(np.empty((0, 0)), CovarianceInfo("none", None))
    if kind == "classical":
        return Covariance(optimum.dispersion * optimum.bread, CovarianceInfo(kind, df))
    if optimum.no_curvature and kind in ("eim", "hc2", "hc3"):
        raise GlmkitError(f"vce={kind!r} is not available, since {optimum.no_curvature}. Use vce='robust'.")
    if optimum.units and kind in ("hc0", "hc1", "hc2", "hc3", "hac"):
        raise GlmkitError(
            f"vce={kind!r} works row by row, but this model's independent units are the groups of "
            f"{sample.groups[optimum.units].title}. Use vce='robust'."
        )
    if kind == "eim":
        return Covariance(optimum.dispersion * with_expected_curvature(optimum).bread, CovarianceInfo(kind, df))
    if kind == "bootstrap":
        return Covariance(*bootstrap(sample, optimum, refit, options.reps or 0, options.seed or 0))
    if nobs <= max(optimum.rank, optimum.lost_df):
        raise DataError(f"vce={kind!r} needs more rows than coefficients. Use a smaller model.")
    if kind == "cluster" or optimum.units:
        return _clustered(sample, optimum, df)
    errors = CovarianceInfo(kind, df, "Robust" if kind == "robust" else f"Robust {kind.upper()}")
    if kind in ("hc2", "hc3"):
        return _adjusted_for_leverage(sample, optimum, 1 if kind == "hc2" else 2, errors)
    if kind == "hac":
        meat = _serial_meat(sample, optimum, options.lags or 0)
        errors = CovarianceInfo(kind, df, "Newey-West", f"(Maximum lag = {options.lags})")
    else:
        meat = optimum.rows.reduce(partial(_independent_meat, optimum, sample.counts_weights))
    lost_df = {"hc0": 0, "hc1": max(optimum.rank, optimum.lost_df)}.get(kind, optimum.lost_df)
    factor = nobs / (nobs - lost_df) if optimum.small_sample or kind == "hc1" else 1.0
    return Covariance(factor * _sandwich(optimum.bread, meat), errors)


def _clustered(sample: Sample, optimum: Optimum, df: int | None) -> Covariance:
    ways = cluster_ways(sample, optimum)
    meats, counts = clustered_meats(sample, optimum, ways)
    parts = [_sandwich(optimum.bread, meat) for meat in meats]
    if optimum.small_sample:
        factor = (sample.nobs - 1) / (sample.nobs - optimum.lost_df)
        parts = [factor * count / (count - 1) * part for part, count in zip(parts, counts, strict=True)]
    clusters = tuple((way.title, int(count)) for count, way in zip(counts, ways.values(), strict=False))
    phrases = (f"{count:,} clusters in {title}" for title, count in clusters)
    remark = f"(Std. err. adjusted for {' and '.join(phrases)})"
    errors = CovarianceInfo("cluster", df and min(counts) - 1, "Robust", remark, clusters)
    if len(parts) == 1:
        return Covariance(parts[0], errors)
    first, second, overlap = parts
    return Covariance(first + second - overlap, errors, (first, second))


@threaded_if_large
def _sandwich(bread: Array, meat: Array) -> Array:
    return np.asarray(bread @ meat @ bread)


def with_expected_curvature(optimum: Optimum) -> Optimum:
    """The optimum with the expected information in place of the observed."""
    if optimum.expected is None:
        return optimum
    expected = replace(optimum, objective=optimum.expected, expected=None)

    def information(block: Block) -> Array:
        derivatives, jacobian = expected.derivatives(block)
        return jacobian.gram(block.weigh(derivatives.curvature))

    matrix, free = optimum.rows.reduce(information), optimum.free
    lower = cholesky(matrix if free is None else free.T @ matrix @ free)
    if lower is None:
        raise ConvergenceError("The expected information is singular at the estimates. Use the default vce.")
    return replace(expected, bread=inverse(lower) if free is None else free @ inverse(lower) @ free.T)


def leverage(optimum: Optimum, block: Block, counts_weights: bool) -> Array:
    """The diagonal of the hat matrix; under frequency weights, that of each one of a row's repeats."""
    hats = _leverages(optimum, block, counts_weights)
    return hats if hats.ndim == 1 else np.asarray(hats.sum(axis=0))


def _leverages(optimum: Optimum, block: Block, counts_weights: bool) -> Array:
    """Each row's leverage in each of the predictors."""
    derivatives, jacobian = optimum.derivatives(block)
    hats = optimum.predictor_variance(jacobian, block, optimum.bread) * derivatives.curvature
    hats = hats if hats.ndim == 1 else hats.sum(axis=1)
    return hats if counts_weights else block.weigh(hats)


def _squared_scores(optimum: Optimum, counts_weights: bool, block: Block) -> tuple[Array, Jacobian]:
    derivatives, jacobian = optimum.derivatives(block)
    score = derivatives.score
    squares = block.weigh(score * score if score.ndim == 1 else score[:, None] * score)
    return squares if counts_weights else block.weigh(squares), jacobian


def _independent_meat(optimum: Optimum, counts_weights: bool, block: Block) -> Array:
    squares, jacobian = _squared_scores(optimum, counts_weights, block)
    return jacobian.gram(squares)


def _adjusted_for_leverage(sample: Sample, optimum: Optimum, power: int, errors: CovarianceInfo) -> Covariance:
    """hc2 and hc3. A row of leverage 1 has a residual of 0 whatever its variance, which is therefore unknown."""
    expected = with_expected_curvature(optimum)

    def summarise(block: Block) -> tuple[Array, Array | float]:
        squares, jacobian = _squared_scores(optimum, sample.counts_weights, block)
        hats = _leverages(expected, block, sample.counts_weights).reshape(-1, block.size)
        hat = hats.sum(axis=0)
        if max(hat.max(), hats.max()) <= UNIT_LEVERAGE:
            return jacobian.gram(squares / (1 - hat) ** power), 0.0
        exact = hats > UNIT_LEVERAGE
        # Leverages in several predictors can also reach 1 together, and then none can be adjusted.
        exact |= (hat > UNIT_LEVERAGE) & ~exact.any(axis=0)
        meat = jacobian.gram(squares / np.where(exact.any(axis=0), np.inf, 1 - hat) ** power)
        among = (exact[:, None] & exact).reshape(squares.shape)
        return meat, jacobian.gram(block.weigh(expected.derivatives(block)[0].curvature * among))

    meat, information = optimum.rows.reduce(summarise)
    matrix = _sandwich(optimum.bread, meat)
    if isinstance(information, float):
        return Covariance(matrix, errors)
    return Covariance(matrix, errors, (), _sandwich(optimum.bread, information) - _LEAST_SHARE * optimum.bread)


def _serial_meat(sample: Sample, optimum: Optimum, lags: int) -> Array:
    """Newey and West's: Bartlett weights on the scores of rows up to `lags` periods apart.

    The rows are taken a stretch at a time, in order of time, each stretch with the `lags` rows before it.
    """
    rows = optimum.rows
    purpose = "vce='hac'"
    width = len(optimum.theta)
    if lags >= rows.size:
        raise GlmkitError(f"lags={lags} must be less than the {rows.size:,} rows. Lower it.")
    table = sample.tables.only(purpose)
    timeline = table.timeline.take(rows.parts.only(purpose).positions) if table.time_spec.variables else None
    order = np.arange(rows.size) if timeline is None else np.lexsort((timeline.periods, timeline.panels))
    step = max(_MOST_SCORES // width, lags, 1)
    half = np.zeros((width, width))
    for start in range(0, rows.size, step):
        overlap = min(start, lags)
        stretch = order[start - overlap : start + step]
        scores = rows.at(stretch, purpose).collect(partial(row_scores, optimum), purpose)
        earlier = _weighted_lags(scores, None if timeline is None else timeline.take(stretch), lags)
        half += scores[:, overlap:] @ earlier[:, overlap:].T
    return half + half.T


def _weighted_lags(scores: Array, timeline: Timeline | None, lags: int) -> Array:
    """Half of each row's scores, plus those of the rows before it under Bartlett's weights."""
    earlier = 0.5 * scores
    for lag in range(1, lags + 1):
        weight = 1 - lag / (lags + 1)
        if timeline is None:
            earlier[:, lag:] += weight * scores[:, :-lag]
        else:
            positions = timeline.earlier(lag)
            earlier += scores.take(positions, axis=1) * (weight * (positions >= 0))
    return earlier


def row_scores(optimum: Optimum, block: Block) -> Array:
    """Each row's weighted score in each parameter, with shape (parameters, rows)."""
    derivatives, jacobian = optimum.derivatives(block)
    scores = np.zeros((jacobian.width, block.size))
    jacobian.add_sums(scores, block.weigh(derivatives.score), np.arange(block.size))
    return scores
