"""Cross-validation whose folds depend on the seed and the rows' own values, never on their order or partitions.

A row's key is a seeded mixture of its standardised values, modulo 1. Many distinct keys fall
evenly into equal intervals. A few would not, so then the rows are assigned in turn, in the order of their
keys. Equal rows cannot be told apart, so each takes an equal share of every fold that one of them was assigned to.
Clusters are assigned in turn likewise, by the sum of their rows' keys.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.blocks import Block
from glmkit.design.groups import sum_by_group
from glmkit.design.rows import Rows
from glmkit.solvers.qr import is_wide, root_of_gram, weighted_rows

_FEW_KEYS = 5_000
# Wrapping this often separates close neighbours, yet keeps a key's first nine digits free of rounding error.
_WRAPS = 1_000

Tally = tuple[Array, Array]
"""Distinct keys in order, and the count of rows that have each."""


class Folds(NamedTuple):
    """The rows in cells, and for each split, which cells are fitted and which are predicted.

    `place` gives each row's cell or, if there are `shares`, its column of those, which has its share in each cell.
    """

    place: Callable[[Block], Positions]
    training: Mask
    testing: Mask
    shares: Array | None = None

    @classmethod
    def each_left_out(cls, place: Callable[[Block], Positions], count: int, shares: Array | None = None) -> "Folds":
        return cls(place, ~np.eye(count, dtype=bool), np.eye(count, dtype=bool), shares)

    @classmethod
    def unsplit(cls) -> "Folds":
        """One cell, and no splits."""
        return cls(lambda block: np.zeros(block.size, np.intp), np.empty((0, 1), bool), np.empty((0, 1), bool))

    def weights(self, cells: Mask, places: Positions) -> Array:
        """Each row's share in some cells, with shape (splits, rows)."""
        return np.asarray(cells if self.shares is None else cells @ self.shares, float).take(places, axis=1)

    def parts(self, block: Block) -> Iterator[Block]:
        """The rows of each cell, with their weights in it."""
        if not len(self.training):
            yield block
            return
        places = self.place(block)
        for cell in range(self.training.shape[1]):
            shares = places == cell if self.shares is None else self.shares[cell, places]
            used = shares.nonzero()[0]
            is_whole = self.shares is None and block.weights is None
            yield replace(block.take(used), auxiliary={} if is_whole else {"weights": block.weigh(shares)[used]})


def random_folds(rows: Rows, direction: Array, repeats: bool, count: int) -> Folds:
    """Split the rows by their keys in this `direction`. `repeats` says that their weights count rows."""
    keys, counts = rows.fold(partial(_tally, direction, repeats), _merged)
    if len(keys) > _FEW_KEYS:
        return Folds.each_left_out(lambda block: (_keys(direction, block) * count).astype(np.intp), count)
    assigned = (np.append(0, counts.cumsum()) + np.arange(count)[:, None]) // count
    shares, edges = np.diff(assigned) / counts, (keys[1:] + keys[:-1]) / 2
    return Folds.each_left_out(lambda block: edges.searchsorted(_keys(direction, block)), count, shares)


def clustered_folds(rows: Rows, direction: Array, clusters: int, count: int) -> Folds:
    """Split the clusters, whose codes the blocks hold as "cluster0"."""
    keys = sum_by_group(rows, "cluster0", (1, clusters), partial(_keys, direction))[0]
    cells = np.empty(clusters, np.intp)
    cells[(keys.round(6) % 1).argsort(kind="stable")] = np.arange(clusters) % count
    return Folds.each_left_out(lambda block: cells[block.auxiliary["cluster0"]], count)


def forward_folds(count: int) -> Folds:
    """Each of the stretches of time 1 to `count`, which the blocks hold as "stretch", is predicted from the earlier."""
    training, testing = np.tri(count, count + 1, dtype=bool), np.eye(count, count + 1, 1, dtype=bool)
    return Folds(lambda block: block.auxiliary["stretch"].astype(np.intp), training, testing)


def crossed(first: Folds, second: Folds) -> Folds:
    """The splits in which a row is fitted only if it is in both of these, and likewise predicted."""
    cells = second.training.shape[1]
    training, testing = np.kron(first.training, second.training), np.kron(first.testing, second.testing)
    return Folds(lambda block: first.place(block) * cells + second.place(block), training, testing)


def key_direction(means: Array, spreads: Array, has_intercept: bool, seed: int) -> Array:
    """A mixture of the standardised columns and the response. The `means` and `spreads` leave out any intercept."""
    mixture = np.random.default_rng(seed).normal(scale=_WRAPS, size=len(spreads))
    slopes = mixture / np.where(spreads > 0, spreads, np.inf)
    return np.append(-means @ slopes, slopes) if has_intercept else slopes


def _keys(direction: Array, block: Block) -> Array:
    # The offset keeps a row at the means, whose mixture is rounding error about 0, from falling either side of a wrap.
    return np.asarray((block.dot(direction) + np.pi).round(8) % 1)


def _tally(direction: Array, repeats: bool, blocks: Iterator[Block]) -> Tally:
    tally = np.empty(0), np.empty(0)
    for block in blocks:
        counts = block.auxiliary["weights"] if repeats else np.ones(block.size)
        tally = _merged(tally, (_keys(direction, block), counts))
        if len(tally[0]) > _FEW_KEYS:
            break
    return tally


def _merged(left: Tally, right: Tally) -> Tally:
    keys, places = np.unique(np.append(left[0], right[0]), return_inverse=True)
    return keys[: _FEW_KEYS + 1], np.bincount(places, np.append(left[1], right[1]))[: _FEW_KEYS + 1]


def cell_summaries(rows: Rows, folds: Folds) -> list[Array]:
    """Each cell's cross products or, if the design is wide, its weighted rows. It takes one pass."""
    if is_wide(rows):
        return list(rows.reduce(lambda block: tuple(map(weighted_rows, folds.parts(block))), _stacked))
    return list(rows.reduce(lambda block: tuple(map(Block.weighted_gram, folds.parts(block)))))


def split_roots(rows: Rows, folds: Folds) -> Iterator[tuple[Array, Array]]:
    """Roots of the cross products of the rows that each split fits, and of those that it predicts."""
    roots = cell_summaries(rows, folds)
    roots = roots if is_wide(rows) else list(map(root_of_gram, roots))
    for training, testing in zip(folds.training, folds.testing, strict=True):
        yield np.vstack(list(compress(roots, training))), np.vstack(list(compress(roots, testing)))


def _stacked(upper: tuple[Array, ...], lower: tuple[Array, ...]) -> tuple[Array, ...]:
    return tuple(map(np.vstack, zip(upper, lower, strict=True)))
