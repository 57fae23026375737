"""A seeded search for the least of a curve's minima.

Each round draws several groups of guesses, solves the linear parameters of each guess exactly, and descends from
the best of each group. After the first round, half the groups keep some parameters of the best point so far and
draw the others afresh, which finds the second peak of a curve once the first is in place. The search ends when
rounds stop paying.
"""

import math
from dataclasses import replace

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.formula.derivatives import KINKS, Tape
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.descent import Point, Surface
from glmkit.solvers.nonlinear.guesses import PERIODIC, guess

_GROUPS, _GUESSES_IN_A_GROUP, _MOST_ROUNDS = 6, 48, 40
_SCREENED_ROWS = 250
SEARCHED_ROWS = 1000


def search(surface: Surface, start: Array) -> list[Point]:
    """The points that descents reached on a subsample, best first. `start` is NaN where nothing is known."""
    surface = replace(surface, rows=surface.rows.thin(max(SEARCHED_ROWS, 20 * len(start))))
    curve, random = surface.curve, np.random.default_rng(0)
    (block,) = surface.rows.thin(max(_SCREENED_ROWS, 10 * len(start))).fold(list)
    unknowns = len(start) - len(curve.linear)
    # The minima of a wave are many and narrow.
    guesses = _GUESSES_IN_A_GROUP * (8 if curve.functions & PERIODIC else 1)
    patience = min(unknowns, 8) + (2 if curve.functions & (PERIODIC | KINKS) or not curve.exact else 0)
    found: list[Point] = []
    last_gain = 0
    with np.errstate(all="ignore"):
        for turn in range(_MOST_ROUNDS):
            best = found[0] if found else None
            held = np.repeat(_held(start, best, random), guesses, axis=0)
            groups = np.split(guess(curve, block.sides, surface.bounds, held, random), _GROUPS)
            leaders = [_leader(curve, block, surface.bounds, group) for group in groups]
            found += [surface.descend(theta, tolerance=1e-5, most=30) for theta in leaders]
            found.sort(key=lambda point: point.length)
            if best is None or math.isinf(best.length) or not _ties(best, found[0], 1e-4):
                last_gain = turn
            # Guesses for a function that we cannot see into are blind, so a poor best says little of what there is.
            wait = patience if curve.exact or found[0].converged else 3 * patience
            if turn - last_gain >= wait and math.isfinite(found[0].length):
                break
        return _finalists(surface, block, found, start)


def _held(start: Array, best: Point | None, random: np.random.Generator) -> Array:
    """For each group, the parameters that it keeps, and NaN for those that it draws."""
    held = np.full((_GROUPS, len(start)), np.nan)
    if best is None:
        held[::2] = start
    elif math.isfinite(best.length):
        # Parameters that are written together, such as a peak's place and width, tend to go wrong together.
        for group in held[::2]:
            group[:] = best.theta
            group[(random.integers(len(start)) + np.arange(random.integers(2, 5))) % len(start)] = np.nan
    return held


def _leader(curve: Curve, block: Block, bounds: Bounds, guesses: Array) -> Array:
    """The best of some guesses, once their linear parameters are solved."""
    guesses = bounds.clip(_with_linear_solved(curve, block, guesses))
    if curve.logged:
        guesses = np.vstack([guesses, np.abs(guesses)])
    return np.asarray(guesses[np.argmin(_sums_of_squares(curve, block, guesses))])


def _sums_of_squares(curve: Curve, block: Block, guesses: Array) -> Array:
    residuals = block.y - curve.tape.value(guesses.T[:, :, None], block.sides)
    sums = np.einsum("ij,ij->i", block.weigh(residuals), residuals)
    return np.where(np.isnan(sums), np.inf, sums)


def _with_linear_solved(curve: Curve, block: Block, guesses: Array) -> Array:
    linear, guesses = curve.linear, guesses.copy()
    if not len(linear):
        return guesses
    guesses[:, linear] = 0.0
    columns = np.zeros((len(linear), len(guesses), block.size))
    tape = Tape(curve.tree, curve.names, [curve.names[j] for j in linear])
    rest = tape.differentiate(guesses.T[:, :, None], block.sides, columns)
    # To first order, an error in log y is an error in y over y.
    y = np.exp(block.y) if curve.logged else block.y
    columns = columns.transpose(1, 0, 2)
    weighted = block.weigh(columns / y / y if curve.logged else columns)
    gram, moments = weighted @ columns.mT, weighted @ (y - rest)[..., None]
    norms = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))[..., None] + 1e-300
    gram = np.nan_to_num(gram / norms / norms.mT, posinf=0.0, neginf=0.0) + 1e-12 * np.eye(len(linear))
    guesses[:, linear] = (np.linalg.solve(gram, moments / norms) / norms)[..., 0]
    return guesses


def _ties(point: Point, best: Point, share: float) -> bool:
    return point.length <= best.length * (1 + share) + 100 * best.rounding


def _finalists(surface: Surface, block: Block, found: list[Point], start: Array) -> list[Point]:
    """The distinct minima, with the best few followed to their ends.

    A curve may be the same under a change of signs or a swap of terms. Of such equals, the first is the one nearest
    to the start, or else the most positive.
    """
    found = [point if point.converged else surface.descend(point.theta, 1e-5, 200) for point in found[:3]] + found[3:]
    found.sort(key=lambda point: point.length)
    best = found[0]
    if math.isinf(best.length):
        return [best]
    flips = np.vstack([np.eye(len(start), dtype=bool), best.theta < 0])
    mirrored = _with_linear_solved(surface.curve, block, np.where(flips, -best.theta, best.theta))
    mirrors = [
        surface.at(theta) for theta in [np.abs(best.theta), *np.where(flips, -best.theta, best.theta), *mirrored]
    ]
    equals = [point for point in found + mirrors if _ties(point, best, 1e-8)]
    distinct = [min(equals, key=lambda point: _strangeness(point.theta, start, surface.curve))]
    for point in found:
        if not _ties(point, distinct[-1], 1e-4):
            distinct.append(point)
    return distinct


def _strangeness(theta: Array, start: Array, curve: Curve) -> tuple[float, ...]:
    distance = np.nansum(np.abs(theta - start) / (np.abs(theta) + np.abs(start)))
    negative = theta < 0
    return round(distance, 3), np.delete(negative, curve.linear).sum(), negative.sum(), np.abs(theta).sum()
