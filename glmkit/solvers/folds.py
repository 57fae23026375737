"""Cross-validation whose folds depend on the seed and the rows' own values, never on their order or partitions.

A row's key is a seeded mixture of its standardised values, modulo 1. Many distinct keys fall
evenly into equal intervals. A few would not, so then the rows are assigned in turn, in the order of their
keys. Equal rows cannot be told apart, so each takes an equal share of every fold that one of them was assigned to.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.solvers.qr import is_wide, root_of_gram, weighted_rows
from glmkit.solvers.svd import Spectrum

_FEW_KEYS = 5_000
# Wrapping this often separates close neighbours, yet keeps a key's first nine digits free of rounding error.
_WRAPS = 1_000

Shares = Callable[[Block], Array]
"""Each row's share in each fold, with shape (folds, rows)."""
Tally = tuple[Array, Array]
"""Distinct keys in order, and the count of rows that have each."""


def fold_shares(rows: Rows, spectrum: Spectrum, repeats: bool, folds: int, seed: int) -> Shares:
    """Split the rows, whose last column is the response. `repeats` says that their weights count rows."""
    mixture = np.random.default_rng(seed).normal(scale=_WRAPS, size=len(spectrum.spreads))
    direction = np.append(spectrum.combination(mixture[:-1, None]), mixture[-1] / spectrum.spreads[-1])
    direction[0] -= direction[-1] * spectrum.means[-1]
    keys, counts = rows.fold(partial(_tally, direction, repeats), _merged)
    if len(keys) > _FEW_KEYS:
        return lambda block: (_keys(direction, block) * folds).astype(int) == np.arange(folds)[:, None]
    assigned = (np.append(0, counts.cumsum()) + np.arange(folds)[:, None]) // folds
    shares, edges = np.diff(assigned) / counts, (keys[1:] + keys[:-1]) / 2
    return lambda block: shares[:, edges.searchsorted(_keys(direction, block))]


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


def fold_roots(rows: Rows, shares: Shares) -> list[Array]:
    """A root of each fold's cross products, in one pass."""
    if is_wide(rows):
        return list(rows.reduce(partial(_each_fold, weighted_rows, shares), _stacked))
    grams = rows.reduce(partial(_each_fold, Block.weighted_gram, shares))
    return [root_of_gram(gram) for gram in grams]


def _stacked(upper: tuple[Array, ...], lower: tuple[Array, ...]) -> tuple[Array, ...]:
    return tuple(map(np.vstack, zip(upper, lower, strict=True)))


def _each_fold(summarise: Callable[[Block], Array], shares: Shares, block: Block) -> tuple[Array, ...]:
    return tuple(summarise(_weighted_part(block, block.weigh(share))) for share in shares(block))


def _weighted_part(block: Block, weights: Array) -> Block:
    used = np.flatnonzero(weights)
    return replace(block.take(used), auxiliary={"weights": weights[used].astype(float)})
