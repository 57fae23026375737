"""A seeded search for the least of a curve's minima.

Each round makes several groups of guesses, solves the linear parameters of each guess exactly, and descends from
the best of each group. After the first round, half the groups keep some parameters of the best point so far and
guess the others again, which finds the second peak of a curve once the first is in place. The search ends when
rounds bring no gain.
"""

import math
from dataclasses import replace

import numpy as np

from glmkit.arrays import Array, spread
from glmkit.design.blocks import Block
from glmkit.formula.derivatives import KINKS, Tape
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.edges import along_edge
from glmkit.solvers.nonlinear.guesses import PERIODIC, guess
from glmkit.solvers.nonlinear.levenberg_marquardt import BLOCK_ROWS, Iterate, SumOfSquares
from glmkit.solvers.nonlinear.trials import columns

_GROUPS, _GUESSES_IN_A_GROUP, _MOST_ROUNDS = 6, 48, 40
_MANY_UNKNOWNS = 8
_SCREENED_ROWS, _ORDINARY_ROWS = 250, 23
SEARCHED_ROWS = 1000


def search(criterion: SumOfSquares, start: Array, known: Array | None = None, placed: int = 0) -> list[Iterate]:
    """The distinct points that descents reached on a subsample, best first. `start` is NaN where nothing is given.

    `known` is a good point found by other means, which has `placed` the waves and peaks and so shortens the search.
    """
    criterion = replace(criterion, rows=criterion.rows.thin(max(SEARCHED_ROWS, 20 * len(start))))
    curve, random = criterion.curve, np.random.default_rng(0)
    unknowns = len(start) - len(curve.linear)
    if not unknowns and not curve.logged:
        return [criterion.descend(np.zeros(len(start)), tolerance=1e-5, damping=1e-12)]
    screen = replace(criterion, rows=criterion.rows.thin(max(_SCREENED_ROWS, 10 * len(start))))
    (block,) = screen.rows.fold(list)
    ends = _with_extremes(criterion, block)
    # The minima of a wave are many and narrow.
    unplaced_wave = known is None and bool(curve.functions & PERIODIC)
    guesses = _GUESSES_IN_A_GROUP * (8 if unplaced_wave else 1)
    patience = max(min(unknowns, _MANY_UNKNOWNS) - placed, 0)
    patience += 2 if unplaced_wave or curve.functions & KINKS or not curve.exact else 0
    if known is None and unknowns > _MANY_UNKNOWNS:
        # Random guesses at a long index, as in exp(b1 x1 + b2 x2 + ...), add up to an overflow.
        known = np.nan_to_num(start)
    points = [] if known is None else [criterion.descend(known, tolerance=1e-5, most=30)]
    last_gain = -len(points)
    with np.errstate(all="ignore"):
        for round_number in range(_MOST_ROUNDS):
            best = points[0] if points else None
            held = np.repeat(_held(start, best, round_number, random), guesses, axis=0)
            # The guesses at a frequency depend on the number of rows, so a wave needs them all.
            auxiliary, judged_on = (
                (ends, criterion) if round_number == 1 and not unplaced_wave else (block.auxiliary, screen)
            )
            groups = np.split(guess(curve, auxiliary, criterion.bounds, held, random), _GROUPS)
            points += [criterion.descend(best_guess(judged_on, group), tolerance=1e-5, most=30) for group in groups]
            points.sort(key=lambda point: point.length)
            if best is None or math.isinf(best.length) or not _ties(best, points[0]):
                last_gain = round_number
            # Guesses for a function that is not traced are poor, so the search waits longer for a minimum.
            wait = patience if curve.exact or points[0].converged else 3 * patience
            if round_number - last_gain >= wait and math.isfinite(points[0].length):
                break
        return _distinct_minima(criterion, points)


def _with_extremes(criterion: SumOfSquares, block: Block) -> dict[str, Array]:
    """A few rows, among them the farthest from zero in each input. One extreme value can set the size of a rate."""
    whole = columns(criterion)
    farthest = [np.abs(whole[role]).argmax() for role in criterion.curve.inputs]
    some = spread(block.size, _ORDINARY_ROWS)
    return {role: np.append(block.auxiliary[role][some], values[farthest]) for role, values in whole.items()}


def _held(start: Array, best: Iterate | None, round_number: int, random: np.random.Generator) -> Array:
    """For each group, the parameters that it keeps, and NaN for those that it guesses."""
    held = np.full((_GROUPS, len(start)), np.nan)
    if round_number == 0:
        held[1::2] = start
    if best is not None and math.isfinite(best.length):
        # Parameters that are written together, such as a peak's place and width, tend to go wrong together.
        for group in held[::2]:
            group[:] = best.theta
            group[(random.integers(len(start)) + np.arange(random.integers(2, 5))) % len(start)] = np.nan
    return held


def best_guess(criterion: SumOfSquares, guesses: Array) -> Array:
    """The best of some guesses, once their linear parameters are solved."""
    curve, block = criterion.curve, criterion.rows.thin(BLOCK_ROWS).fold(list)[0]
    guesses = criterion.bounds.clip(with_linear_solved(curve, block, guesses))
    if curve.logged:
        guesses = np.vstack([guesses, np.abs(guesses)])
    residuals = block.y - curve.tape.value(guesses.T[:, :, None], block.auxiliary)
    sums = np.einsum("ij,ij->i", block.weigh(residuals), residuals)
    return np.asarray(guesses[np.where(np.isnan(sums), np.inf, sums).argmin()])


def with_linear_solved(curve: Curve, block: Block, guesses: Array) -> Array:
    """Each row of parameters, with the linear ones replaced by their least squares values."""
    linear, guesses = curve.linear, guesses.copy()
    if not len(linear):
        return guesses
    guesses[:, linear] = 0.0
    columns = np.zeros((len(linear), len(guesses), block.size))
    tape = Tape(curve.tree, curve.names, [curve.names[j] for j in linear])
    rest = tape.differentiate(guesses.T[:, :, None], block.auxiliary, columns)
    # To first order, an error in log y is an error in y over y.
    y = np.exp(block.y) if curve.logged else block.y
    columns = columns.transpose(1, 0, 2)
    weighted = block.weigh(columns / y / y if curve.logged else columns)
    gram, moments = weighted @ columns.mT, weighted @ (y - rest)[..., None]
    norms = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))[..., None] + 1e-300
    gram = np.nan_to_num(gram / norms / norms.mT, posinf=0.0, neginf=0.0) + 1e-12 * np.eye(len(linear))
    guesses[:, linear] = (np.linalg.solve(gram, moments / norms) / norms)[..., 0]
    return guesses


def _ties(point: Iterate, best: Iterate) -> bool:
    return point.length <= best.length * (1 + 1e-4) + 100 * best.rounding


def _distinct_minima(criterion: SumOfSquares, points: list[Iterate]) -> list[Iterate]:
    """The distinct minima, with the best few followed to their ends."""
    ends = [p if p.converged else along_edge(criterion, criterion.descend(p.theta, 1e-5, 200)) for p in points[:3]]
    best, *others = sorted(ends + points[3:], key=lambda point: point.length)
    distinct = [best]
    for point in others:
        if math.isfinite(point.length) and not _ties(point, distinct[-1]):
            distinct.append(point)
    return distinct
