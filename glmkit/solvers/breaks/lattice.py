"""A deterministic search over increasing whole numbers, for breaks that cannot be placed segment by segment.

Every combination on a grid is tried, and where the grid is the whole lattice that is the answer. Otherwise
the best few that lie far apart descend, in steps that shrink to one, and each of their breaks is offered
every other place on the grid, until nothing improves.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from glmkit.arrays import Array, Positions

# Every round and every move lowers the cost. At these limits, the search continues from its best candidate.
_MOST_ROUNDS, _MOST_MOVES = 100, 2000


@dataclass(frozen=True)
class Effort:
    exhaustive: int  # try every combination, if there are no more than this
    grid: int  # otherwise start from this many
    beam: int  # and follow this many at once
    places: int  # to which a break may jump


@dataclass(frozen=True)
class Lattice:
    """The positions `low` to `high`, and the cost of a batch of candidates: infinite if inadmissible."""

    cost: Callable[[Positions], Array]
    low: int
    high: int
    effort: Effort
    # All but the last steps keep to every `stride`-th position, from `low + phase`.
    stride: int = 1
    phase: int = 0

    def search(self, start: Positions) -> Positions:
        """The best candidate found, with as many breaks as the admissible `start`."""
        count, size = len(start), int(self.high - self.low + 1)
        if math.comb(size, count) <= self.effort.exhaustive:
            everything = self.low + _combinations(size, count)
            return everything[:, self.cost(everything).argmin()]
        points = max(p for p in range(count, 2000) if math.comb(p, count) <= self.effort.grid)
        grid = self._spaced(points)
        pool = np.column_stack([start, grid[_combinations(len(grid), count)]])
        step, least = max(size // (2 * points * self.stride), 1), np.inf
        for _ in range(_MOST_ROUNDS):
            beam, costs = self._descend(*self._best(pool, step * self.stride), step)
            if costs[0] >= least:
                break
            least, pool = costs[0], self._jumps(beam, start)
            step = max(size // (2 * self.effort.places * self.stride), 1)
        return beam[:, 0]

    def _spaced(self, count: int) -> Positions:
        steps = np.linspace(0, (self.high - self.low) // self.stride, count)
        return self.low + self.phase + self.stride * np.unique(steps.round().astype(np.intp))

    def _costs(self, batch: Positions) -> Array:
        return self.cost(batch.clip(self.low, self.high, out=batch))

    def _best(self, pool: Positions, apart: int) -> tuple[Positions, Array]:
        """The cheapest candidates that are more than `apart` from any cheaper one that was taken."""
        costs = self._costs(pool)
        order = np.argsort(costs, kind="stable")[: min(np.isfinite(costs).sum(), 100 * self.effort.beam)]
        taken: list[int] = []
        while len(order) and len(taken) < self.effort.beam:
            taken.append(order[0])
            order = order[np.abs(pool[:, order] - pool[:, order[:1]]).max(axis=0) > apart]
        return pool[:, taken], costs[taken]

    def _descend(self, beam: Positions, costs: Array, step: int) -> tuple[Positions, Array]:
        """Move each candidate to its best neighbour until it has none, then again with a shorter step."""
        for _ in range(step.bit_length() + 1):
            moves = _moves(len(beam), 1) * step * self.stride if step else _moves(len(beam), self.stride)
            active = np.arange(len(costs))
            for _ in range(_MOST_MOVES):
                if not len(active):
                    break
                near = beam[:, active, None] + moves[:, None, :]
                tried = self._costs(near.reshape(len(beam), -1)).reshape(len(active), -1)
                better = tried.min(axis=1) < costs[active]
                active, choice = active[better], tried.argmin(axis=1)[better]
                beam[:, active], costs[active] = near[:, better, choice], tried[better, choice]
            costs, first = np.unique(costs, return_index=True)
            beam = beam[:, first]
            step //= 2
        return beam, costs

    def _jumps(self, beam: Positions, packed: Positions) -> Positions:
        """The candidates, and each with one break moved anywhere, or two or three moved there side by side.

        Knots side by side make a step or a spike, which is of no use until all of them are in place.
        """
        places, pool = self._spaced(self.effort.places), [beam]
        for size in range(1, min(len(beam), 3) + 1):
            sources = beam[:, : max(self.effort.beam // size**2, 1)]
            cluster = np.tile(places, sources.shape[1]) + (packed[:size] - packed[0])[:, None]
            for first in range(len(beam) - size + 1):
                moved = np.repeat(sources, len(places), axis=1)
                moved[first : first + size] = cluster
                pool.append(np.sort(moved, axis=0))
        return np.concatenate(pool, axis=1)


def _combinations(size: int, count: int) -> Positions:
    """Every increasing choice of `count` out of `range(size)`, as a batch in lexical order."""
    batch = np.arange(size - count + 1)[None]
    for done in range(1, count):
        choices = size - count + done - batch[-1]
        ranks = np.arange(choices.sum()) - np.repeat(choices.cumsum() - choices, choices)
        batch = np.repeat(batch, choices, axis=1)
        batch = np.vstack([batch, batch[-1] + 1 + ranks])
    return batch


@cache
def _moves(count: int, reach: int) -> Positions:
    """Every shift of three neighbouring breaks by up to `reach` each."""
    width = min(count, 3)
    shifts = list(product(range(-reach, reach + 1), repeat=width))
    moves = {(0,) * at + shift + (0,) * (count - width - at) for at in range(count - width + 1) for shift in shifts}
    return np.array(sorted(moves)).T
