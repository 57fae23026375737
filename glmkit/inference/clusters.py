"""The middle of the sandwich when rows are correlated within groups."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError
from glmkit.solvers.contract import Optimum

# Groups are summed a range at a time if their sums would have more entries than this.
_MOST_ENTRIES = 1 << 25


def clustered_meats(sample: Sample, optimum: Optimum) -> tuple[list[Array], list[int]]:
    """The meat of each way, scaled by G / (G - 1), and its count of clusters.

    With two ways a third meat follows, of the part that both count: the clusters that their pairs form.
    """
    meats, counts = [], []
    sizes = [len(cluster.levels or ()) for cluster in sample.clusters]
    for way, cluster in enumerate(sample.clusters):
        count = sizes[way] if optimum.rows.size == sample.summary.size else _occupied(optimum.rows, way, sizes[way])
        if count < 2:
            raise DataError(f"{cluster.name} has only one cluster in the sample. Cluster on something finer.")
        meats.append(_grouped(optimum, optimum.rows, f"cluster{way}", sizes[way]) * count / (count - 1))
        counts.append(count)
    if len(sizes) == 2:
        rows, count = _with_pairs(optimum.rows, sizes[1])
        meats.append(_grouped(optimum, rows, "pair", count) * count / (count - 1))
    return meats, counts


def _occupied(rows: Rows, way: int, size: int) -> int:
    def counts(part: Part) -> Array:
        return np.bincount(part.labels[f"cluster{way}"][part.positions], minlength=size)

    return int(np.count_nonzero(rows.parts.reduce(counts)))


def _with_pairs(rows: Rows, second: int) -> tuple[Rows, int]:
    def pairs(part: Part) -> Array:
        return np.asarray(part.labels["cluster0"].astype(np.int64) * second + part.labels["cluster1"])

    distinct = pd.Index(rows.parts.reduce(lambda part: pd.unique(pairs(part)[part.positions]), np.union1d))

    def paired(part: Part) -> Part:
        return replace(part, labels={**part.labels, "pair": distinct.get_indexer(pd.Index(pairs(part)))})

    return replace(rows, parts=rows.parts.map(paired)), len(distinct)


def _grouped(optimum: Optimum, rows: Rows, role: str, groups: int) -> Array:
    width = len(optimum.theta)
    step = max(_MOST_ENTRIES // max(width, 1), 1)
    meat = np.zeros((width, width))
    for start in range(0, groups, step):
        some = rows if groups <= step else rows.where(partial(_in_range, role, start, start + step))
        if some.size:
            sums = some.fold(partial(_group_sums, optimum, role, start, min(step, groups - start)))
            meat += sums @ sums.T
    return meat


def _in_range(role: str, start: int, stop: int, block: Block) -> Array:
    return (start <= block.auxiliary[role]) & (block.auxiliary[role] < stop)


def _group_sums(optimum: Optimum, role: str, start: int, count: int, blocks: Iterator[Block]) -> Array:
    sums = np.zeros((len(optimum.theta), count))
    for block in blocks:
        derivatives, jacobian = optimum.derivatives(block)
        jacobian.add_sums(sums, block.weigh(derivatives.score), block.auxiliary[role] - start)
    return sums
