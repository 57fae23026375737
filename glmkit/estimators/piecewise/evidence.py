"""Inference about the breaks, under the fit's own kind of standard errors: their number, intervals and test."""

from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Positions
from glmkit.core.estimates import CovarianceInfo, Estimates
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, DataError
from glmkit.estimators.piecewise.design import solve, with_breaks_moved
from glmkit.estimators.piecewise.plan import PURPOSE, Plan
from glmkit.estimators.piecewise.search import SortedSample
from glmkit.inference import breaks as theory
from glmkit.inference.distributions import critical_value
from glmkit.inference.hypotheses import Statistic, joint_chi2
from glmkit.solvers.breaks.algebra import orthonormal, residualise
from glmkit.solvers.breaks.axis import Breaks, Search
from glmkit.solvers.breaks.jumps import Jumps
from glmkit.solvers.cholesky import solve_lower
from glmkit.solvers.contract import Optimum

_MOST_CANDIDATES = 1000
_MOST_REPEATS = 10_000_000


def criteria(ordered: SortedSample, candidates: list[Breaks]) -> Array:
    """BIC for each number of breaks from none, in two rows: allowing for serial correlation, and not.

    The place of a jump counts as two parameters, since a search over it gains about as much as two would.
    """
    sample, plan = ordered.sample, ordered.plan
    roots = sample.rows.collect(_root_weights, PURPOSE)
    in_time = _time_order(sample) if sample.design.time_spec.variables else None
    scores = np.full((2, len(candidates)), np.inf)
    floor, penalty = float(np.finfo(float).tiny), 0.0
    for count, breaks in enumerate(candidates):
        try:
            fit = solve(sample, plan, breaks)
        except ConvergenceError:
            continue
        y = fit.optimum.rows.collect(lambda block: block.y, PURPOSE)
        residuals = y - _fitted(fit.optimum) if fit.ssr > 0 else np.zeros(len(y))
        pasts = [roots * _previous_means(ordered, residuals)]
        residuals *= roots
        if in_time is not None:
            pasts.append(np.full(len(residuals), np.nan))
            pasts[-1][in_time[1:]] = residuals[in_time[:-1]]
        size = len(fit.optimum.theta) + count * _cost_of_break(plan)
        floor = max(floor, 1e-20 * fit.ssr)
        if plan.bending and not count:
            penalty = theory.knot_penalty(residuals, pasts, sample.nobs)
        serial, plain = (theory.serial_bic(residuals, each, sample.nobs, size, floor) for each in (pasts, []))
        scores[:, count] = serial + count * penalty, plain
    return scores


def likelihood_criteria(ordered: SortedSample, fits: list[Estimates]) -> Array:
    """The same from the fit of each number of breaks. The largest gives any dispersion, and both rows are alike."""
    deviances = np.array([fit.statistics.deviance for fit in fits], float) / (fits[-1].statistics.scale or 1e-300)
    sizes = [len(fit.params) + count * _cost_of_break(ordered.plan) for count, fit in enumerate(fits)]
    return np.tile(deviances + np.log(ordered.sample.nobs) * np.array(sizes), (2, 1))


def _cost_of_break(plan: Plan) -> int:
    """The parameters that it counts as, besides the coefficients."""
    return 1 if plan.bending else 2


def _root_weights(block: Block) -> Array:
    return np.sqrt(block.weigh(np.ones(block.size)))


def _previous_means(ordered: SortedSample, residuals: Array) -> Array:
    """For each row, the mean residual at the previous value of the break variable. Tied rows have no order."""
    edges = ordered.axis.edges
    weights = np.ones(len(ordered.order)) if ordered.weights is None else ordered.weights
    means = np.add.reduceat(weights * residuals[ordered.order], edges[:-1]) / np.add.reduceat(weights, edges[:-1])
    previous = np.full(len(residuals), np.nan)
    previous[ordered.order] = np.append(np.nan, means[:-1]).repeat(np.diff(edges))
    return previous


def variances(
    ordered: SortedSample, optimum: Optimum, estimates: Estimates, points: Array, lags: int | None, gaps: Array | None
) -> Array:
    """For each break, the variance of the errors that applies to its estimate.

    That is the residual variance, times what the fit's covariance makes of the classical one in the direction that
    locates the break: the knot itself, or the gap between two curves on whichever side of the jump is worse.
    """
    sample, plan = ordered.sample, ordered.plan
    if estimates.errors.model_based or not optimum.dispersion:
        return np.full(len(points), optimum.dispersion)

    def along(direction: Array) -> float:
        def form(covariance: Array) -> Array:
            return np.asarray(direction @ covariance @ direction)

        # A row of leverage 1 leaves the variance unknown, and then the other rows give it.
        variance = float(np.fmax(estimates.variances(form), form(estimates.covariance)))
        if lags:
            # Few rows place a break, and on few rows Newey and West's variance is much too small.
            series = optimum.rows.collect(partial(_influence, optimum, direction), PURPOSE)
            loadings, residuals = series[:, _time_order(sample)]
            variance = max(variance, theory.serial_variance(loadings, residuals, len(direction)))
        return float(variance / classical if (classical := form(optimum.bread)) > 0 else optimum.dispersion)

    if gaps is not None:
        return np.array([along(direction) for direction in gaps])
    if plan.bending:
        return np.array([along(direction) for direction in np.eye(len(optimum.theta))[-len(points) :]])

    def gap(index: int, neighbour: float) -> Array:
        moved = np.where(np.arange(len(points)) == index, neighbour, points)
        difference = np.nan_to_num(_fitted(with_breaks_moved(sample, plan, optimum, moved)) - fitted)
        rows = optimum.rows.with_vector("gap", difference, PURPOSE)
        return np.asarray(rows.reduce(projected))

    def projected(block: Block) -> Array:
        derivatives, jacobian = optimum.derivatives(block)
        return jacobian.tdot(block.weigh(derivatives.curvature * block.auxiliary["gap"]))

    fitted, ends = _fitted(optimum), np.concatenate([[-np.inf], points, [np.inf]])
    return np.array([max(along(gap(at, ends[at + side])) for side in (0, 2)) for at in range(len(points))])


def _influence(optimum: Optimum, direction: Array, block: Block) -> Array:
    """Each row's effect on the estimates in this direction, and its residual, both with root weights."""
    derivatives, jacobian = optimum.derivatives(block)
    effects = cast(Block, jacobian).dot(optimum.bread @ direction)
    return np.asarray([effects, derivatives.score] * _root_weights(block))


def intervals(search: Search, breaks: Breaks, plan: Plan, df: int | None, variances: Array, level: float) -> Array:
    """Those that invert the test of each place: by F for a knot, and by Hansen's likelihood ratio for a jump."""
    critical = critical_value(level, df) ** 2
    if not plan.continuous:
        critical *= theory.jump_critical_value(level) / critical_value(level, None) ** 2
    # A fit with no residual degrees of freedom rejects no place.
    return search.intervals(breaks, np.nan_to_num(critical * variances.clip(0), nan=np.finfo(float).max))


def _unbroken_columns(ordered: SortedSample) -> Array:
    return np.concatenate([ordered.columns(ordered.plan.curves[0]), ordered.columns(ordered.plan.common)])


def _unbroken(ordered: SortedSample) -> tuple[Array, Array, Array | None]:
    """The columns, response and weights if the first curve holds throughout.

    Of a nonlinear curve they are its tangent and residuals, and of a likelihood the working response and weights.
    """
    plan = ordered.plan
    if ordered.likelihood:
        columns = _unbroken_columns(ordered)
        basis, deviance = orthonormal(columns), ordered.deviance
        (theta,) = deviance.fit(basis[None], np.full(len(ordered.x), deviance.level))[1]
        return columns, *deviance.linearised(theta @ basis)
    if not plan.nonlinear:
        return _unbroken_columns(ordered), ordered.y, ordered.weights
    optimum = solve(ordered.sample, plan, ordered.breaks_at(np.empty(0))).optimum
    tangent = optimum.rows.collect(lambda block: cast(Block, optimum.derivatives(block)[1]).matrix(), PURPOSE)
    return tangent[:, ordered.order], ordered.y - _fitted(optimum)[ordered.order], ordered.weights


def chow(ordered: SortedSample, optimum: Optimum, estimates: Estimates) -> Statistic:
    """Wald's test that known breaks add nothing to the model without them."""
    unbroken = residualise(_unbroken_columns(ordered), ordered.y, ordered.weights)[0][:-1]
    design = optimum.rows.collect(lambda block: block.weigh(block.matrix()), PURPOSE).take(ordered.order, axis=1)
    # In coordinates where the design is orthonormal, the hypothesis is that theta lies in the unbroken model's span.
    bread = np.linalg.inv(optimum.rows.reduce(Block.weighted_gram)) if ordered.likelihood else optimum.bread
    lower = np.linalg.cholesky(bread)
    beyond = np.linalg.svd(lower.T @ design @ unbroken.T)[0][:, len(unbroken) :]
    restrictions = solve_lower(lower, beyond, transposed=True).T
    chi2 = joint_chi2(estimates, restrictions @ optimum.theta, lambda each: restrictions @ each @ restrictions.T)
    df, df_resid = len(restrictions), estimates.errors.df
    return Statistic(chi2 / df if df and df_resid is not None else chi2, df, df_resid)


def sup_f(
    ordered: SortedSample, cuts: Positions, errors: CovarianceInfo, lags: int | None
) -> tuple[float, tuple[int, int], float]:
    """The largest F for one break over these cuts, its degrees of freedom and its p-value."""
    sample, plan = ordered.sample, ordered.plan
    if sample.nobs > max(_MOST_REPEATS, len(ordered.order)):
        raise DataError(f"break_test() takes frequency weights that sum to {_MOST_REPEATS:,} at most. Use fewer.")
    weights = np.ones(len(ordered.order)) if ordered.weights is None else ordered.weights
    axis, x = ordered.axis, ordered.bending_x
    columns, y, working = _unbroken(ordered)
    best, places = _best_share(ordered, cuts, columns, y, working), len(cuts)
    # Tied rows are sorted by their values, so that the draws do not depend on their order in the data.
    rows = np.lexsort([weights, *columns, ordered.y, x]) if axis.end < len(x) else np.arange(len(x))
    rows = rows.repeat(weights[rows].astype(np.intp) if sample.counts_weights else 1)
    roots = np.sqrt((weights if working is None else working) / (weights if sample.counts_weights else 1))[rows]
    columns, y = columns[:, rows] * roots, y[rows] * roots
    basis, _ = residualise(columns, y, None)
    if plan.bending:
        # Knots between the data points count too, which matters where those are few.
        tried = _denser_at_ends(cuts[0] - 1, cuts[-1], 8 * len(cuts) + 1, axis.end - 1)
        knots = np.interp(tried, np.arange(axis.end), x[axis.edges[:-1]] - x.mean())
        cuts = np.minimum(tried.astype(np.intp) + 1, cuts[-1])
        changing = np.array([roots, (x[rows] - x.mean()) * roots])
        mixes = np.column_stack([-knots, np.ones(len(knots))])[:, None]
    else:
        changing = residualise(columns[: plan.curves[0].width], roots, None)[0][:-1]
        if len(cuts) > _MOST_CANDIDATES:
            cuts = np.unique(_denser_at_ends(cuts[0], cuts[-1], len(cuts), axis.end).round().astype(np.intp))
        mixes = np.eye(len(changing))[None]
    scores = theory.BreakScores.of(basis[:-1], changing, axis.sizes[cuts].astype(np.intp), mixes)
    return scores.test(basis[-1], best, places, _null_errors(ordered, rows, errors, lags))


def _best_share(ordered: SortedSample, cuts: Positions, columns: Array, y: Array, weights: Array | None) -> float:
    """The most that one break at any of these cuts explains of what the columns leave."""
    if ordered.plan.bending:
        return 1 - ordered.hinges(ordered.axis, y, weights).least_share(cuts)
    own, common = np.split(columns, [ordered.plan.curves[0].width])
    jumps = Jumps.of(ordered.axis, [own, own], common, y, weights)
    return float(1 - jumps.ssr(cuts[None]).min() / jumps.unit) if residualise(columns, y, weights)[1] else 0.0


def _denser_at_ends(first: int, last: int, count: int, end: int) -> Array:
    """So many places at even steps. If that is too many, fewer at even steps of the log odds, as F varies."""
    if count <= _MOST_CANDIDATES:
        return np.linspace(first, last, count)
    odds = np.geomspace(first / (end - first), last / (end - last), _MOST_CANDIDATES)
    return np.asarray(end * odds / (1 + odds)).clip(first, last)


def _null_errors(
    ordered: SortedSample, rows: Positions, errors: CovarianceInfo, lags: int | None
) -> list[theory.ErrorSampler]:
    if ordered.sample.clusters:
        groups = (ordered.auxiliary(f"cluster{way}")[rows] for way in range(len(ordered.sample.clusters)))
        return [theory.wild_errors(pd.factorize(codes)[0]) for codes in groups]
    if lags is not None:
        return [theory.serial_errors(ordered.order[rows].argsort()[_time_order(ordered.sample)], lags)]
    return [theory.shuffled_errors if errors.model_based else theory.wild_errors(np.arange(len(rows)))]


def _time_order(sample: Sample) -> Positions:
    """The rows of the fit, panel by panel and in time; without a time spec, in their own order."""
    timeline = sample.tables.only(PURPOSE).timeline.take(sample.rows.parts.only(PURPOSE).positions)
    return np.lexsort([timeline.periods, timeline.panels])


def _fitted(optimum: Optimum) -> Array:
    return optimum.rows.collect(lambda block: optimum.predictor.linearise(block, optimum.theta)[0], PURPOSE)
