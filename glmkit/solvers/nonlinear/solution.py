"""From whatever start is known to a minimum that identifies every parameter, or to an error that says why not."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise, product

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.errors import ConvergenceError, GlmkitError, listing
from glmkit.formula.derivatives import KINKS
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.edges import along_edge
from glmkit.solvers.nonlinear.feature_search import FeatureSearch
from glmkit.solvers.nonlinear.features import features
from glmkit.solvers.nonlinear.grid import Grid, grid_search
from glmkit.solvers.nonlinear.guesses import guess
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.search import SEARCHED_ROWS, search
from glmkit.solvers.nonlinear.symmetry import canonical
from glmkit.solvers.nonlinear.trials import columns, gathered, in_order, residuals, sampled

# Larger data is first fitted on this many rows, which leaves about three passes to make over the whole.
_PILOT_ROWS = 8192


def solve(criterion: SumOfSquares, start: Array) -> tuple[Iterate, list[str]]:
    """The minimum, chosen by a fixed rule if other parameters give the same curve, and notes that say so."""
    started = _started(criterion, start)
    point = started or _least(criterion, start)
    theta, notes = canonical(criterion, point.theta, start, searched=started is None)
    if theta is point.theta:
        return point, notes
    equal = _reached(criterion, replace(point, theta=theta))
    return equal if is_solution(equal, criterion.curve) else point, notes


def minimise(criterion: SumOfSquares, start: Array, grid: Grid | None = None) -> Iterate:
    """The minimum that `start` leads to. If it has a NaN, or leads nowhere, the least minimum that a search finds."""
    return _started(criterion, start) or _least(criterion, start, grid)


def proposed(criterion: SumOfSquares, start: Array, grid: Grid | None) -> Array:
    """The best parameters that a search finds on some of the rows. They need not be a minimum, or the only one."""
    pilot = in_order(_pilot(criterion))
    if grid:
        return grid_search(grid, pilot, start)[0].theta
    waves_and_peaks = features(criterion.curve)
    point = FeatureSearch(pilot, waves_and_peaks, start).best() if waves_and_peaks else search(pilot, start)[0]
    return canonical(pilot, point.theta, start, searched=True)[0] if math.isfinite(point.length) else point.theta


def _started(criterion: SumOfSquares, start: Array) -> Iterate | None:
    if np.isnan(start).any():
        return None
    if _is_large(criterion):
        point = _reached(criterion, _piloted(_pilot(criterion), start))
        if is_solution(point, criterion.curve):
            return point
    # A pilot misleads if it has no row in a narrow peak.
    point = settled(criterion, start, tolerance=1e-8, most=50) if _is_large(criterion) else settled(criterion, start)
    return point if is_solution(point, criterion.curve) else None


def _least(criterion: SumOfSquares, start: Array, grid: Grid | None = None) -> Iterate:
    pilot = _pilot(criterion)
    if waves_and_peaks := features(criterion.curve):
        whole = gathered(criterion) if _is_large(criterion) else in_order(pilot)
        point = _reached(criterion, FeatureSearch(whole, waves_and_peaks, start).best())
    else:
        point = _searched(criterion, in_order(pilot), start, grid)
    is_thinned = criterion.rows.size > SEARCHED_ROWS and math.isfinite(point.length)
    is_solved = is_solution(point, criterion.curve)
    if is_thinned and (not is_solved or (not waves_and_peaks and _rests_on_few_rows(point, pilot))):
        again = _searched(criterion, _worst_fitted(gathered(criterion), point.theta), start, grid)
        point = again if again.length < point.length * (1 - 1e-9) else point
    if not is_solution(point, criterion.curve):
        raise _failure(point, pilot)
    return point


def settled(
    criterion: SumOfSquares, theta: Array, tolerance: float = 1e-12, most: int = 500, damping: float = 1e-4
) -> Iterate:
    """The minimum below `theta`, which may lie at a kink or on the edge of the curve's domain."""
    return along_edge(criterion, criterion.settle(theta, tolerance, most, damping))


def _pilot(criterion: SumOfSquares) -> SumOfSquares:
    return replace(criterion, rows=criterion.rows.thin(_PILOT_ROWS))


def _is_large(criterion: SumOfSquares) -> bool:
    return criterion.rows.size > _PILOT_ROWS


def _searched(criterion: SumOfSquares, pilot: SumOfSquares, start: Array, grid: Grid | None) -> Iterate:
    """The candidates that a search finds on some rows are ranked on the pilot's, and then on all."""
    candidates = (grid_search(grid, pilot, start) if grid else search(pilot, start))[:3]
    if criterion.rows.size <= SEARCHED_ROWS:
        if grid and not candidates[0].converged and not criterion.curve.functions & KINKS:
            # The search has already followed it for as long as it gained.
            return settled(criterion, candidates[0].theta, most=25, damping=1e-8)
        return _reached(criterion, candidates[0])
    candidates = sorted(
        (_carried(pilot, candidate, _piloted) for candidate in candidates), key=lambda point: point.length
    )
    best = _reached(criterion, candidates[0])
    for better, candidate in pairwise(candidates):
        distinct = candidate.length > better.length * (1 + 1e-6)
        is_usable = candidate.converged or not is_solution(best, criterion.curve)
        if _is_large(criterion) and distinct and is_usable and criterion.at(candidate.theta).predicted < best.length:
            best = min(best, _reached(criterion, candidate), key=lambda point: point.length)
    return best


def _rests_on_few_rows(point: Iterate, pilot: SumOfSquares) -> bool:
    """Whether the searched rows hold too little of what the data says of a parameter, as they may of a rare group."""
    searched = replace(pilot, rows=pilot.rows.thin(SEARCHED_ROWS)).at(point.theta)
    shares = np.append(searched.norms, searched.length) / (np.append(point.norms, point.length) + 1e-300)
    return bool(shares.min() < 0.3 * np.median(shares) and not point.is_exact)


def _worst_fitted(criterion: SumOfSquares, theta: Array) -> SumOfSquares:
    """Trial rows, half of them sampled in proportion to their squared residuals."""
    squares = residuals(criterion, theta) ** 2 * columns(criterion).get("weights", 1.0)
    return sampled(criterion, 0.45 * SEARCHED_ROWS * (1 / len(squares) + squares / (squares.sum() or 1.0)))


def _piloted(pilot: SumOfSquares, theta: Array) -> Iterate:
    return pilot.descend(theta, tolerance=1e-6, most=200)


def _reached(criterion: SumOfSquares, piloted: Iterate) -> Iterate:
    if not _is_large(criterion):
        return _carried(criterion, piloted, settled)
    # The last step, which is free, adds some four digits to this tolerance.
    damping = 1e-12 if piloted.converged else 1e-4
    return _carried(criterion, piloted, partial(settled, tolerance=1e-8, most=100, damping=damping))


def _carried(criterion: SumOfSquares, point: Iterate, descend: Callable[[SumOfSquares, Array], Iterate]) -> Iterate:
    """Descend from a point found on fewer rows. It may leave some of these undefined, as c may in log(x - c)."""
    reached = descend(criterion, point.theta)
    if math.isfinite(reached.length) or math.isinf(point.length):
        return reached
    outside = criterion.rows.where(partial(criterion.curve.undefined, point.theta))
    if outside.size:
        edge, moves = replace(criterion, rows=outside.thin(_PILOT_ROWS)), np.diag(point.theta)
        for share, move in product(4.0 ** np.arange(-10, 3), [*moves, *-moves]):
            if math.isfinite(edge.at(point.theta + share * move).length):
                return descend(criterion, point.theta + 2 * share * move)
    return reached


def is_solution(point: Iterate, curve: Curve) -> bool:
    """Whether the point is a minimum, and the only one in its neighbourhood."""
    return point.converged and point.spectrum()[0][-1] >= _least_singular_value(curve) and not _extreme(point).any()


def _extreme(point: Iterate) -> Mask:
    """The parameters so large or small that their variance could overflow or underflow."""
    return np.asarray((point.norms > 1e140) | ((point.norms < 1e-140) & (np.abs(point.theta) > 1e100)))


def _least_singular_value(curve: Curve) -> float:
    """Below this, a scaled singular value could be the error of the derivatives alone."""
    return 1e-11 if curve.exact else 1e-8


def _unidentified(point: Iterate, least: float) -> Mask:
    """The parameters that can move, alone or together, with next to no effect on the curve."""
    singular, vectors = point.spectrum()
    return np.asarray((np.abs(vectors[singular < least]) > 1e-4).any(axis=0))


def _failure(point: Iterate, pilot: SumOfSquares) -> GlmkitError:
    curve = pilot.curve
    if math.isinf(point.length):
        return ConvergenceError(
            f"No values of {listing(curve.names)} were found at which the curve is finite"
            f"{' and positive' if curve.logged else ''} in every row. Give start= or bounds=, or check the formula."
        )
    names, least = np.array(curve.names), _least_singular_value(curve)
    reached = listing(f"{name} = {value:.4g}" for name, value in zip(names, point.theta, strict=True))
    if len(extreme := names[_extreme(point)]) and (point.converged or np.exp in curve.functions):
        return ConvergenceError(
            f"{listing(extreme)} ran to the limits of floating point, at the best fit found ({reached}). Measure the "
            "regressor from an origin near its values, as in exp({b} * (year - 2000)), or change its units."
        )
    lost = _unidentified(point, least)
    if len(always := names[lost & _never_identified(pilot)]):
        if point.norms[np.isin(names, always)].any():
            fault, jump = "are not separately identified: a change in one can be undone by the rest", ""
        else:
            fault = f"{'are' if len(always) > 1 else 'is'} not identified: the curve has no slope in {listing(always)}"
            jump = " For a jump at an unknown point, use breaks=."
        return ConvergenceError(f"{listing(always)} {fault}. Replace a parameter by a number.{jump}")
    unsettled = names[lost if lost.any() else _unidentified(point, point.spectrum()[0][-1] * 1.01)]
    return ConvergenceError(
        f"The fit did not converge: the search found no minimum that fixes {listing(unsettled)}, and stopped at "
        f"{reached}. It may have missed one, so give start= if you know rough values. If the data sets no limit on "
        f"{listing(unsettled)}, give bounds= or use a simpler curve."
    )


def _never_identified(pilot: SumOfSquares) -> Mask:
    """The parameters that are unidentified at each of many random points. Only then is the formula at fault."""
    curve, random = pilot.curve, np.random.default_rng(0)
    unidentified = np.ones(len(curve.names), bool)
    with np.errstate(all="ignore"):
        for theta in guess(curve, columns(pilot), pilot.bounds, np.full((20, len(unidentified)), np.nan), random):
            if math.isfinite((point := pilot.at(theta)).length):
                unidentified &= _unidentified(point, _least_singular_value(curve))
    return unidentified
