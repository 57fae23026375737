"""The middle of the sandwich when rows are correlated within groups."""

from functools import partial

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.design.blocks import Block, add_by_code
from glmkit.design.groups import Grouping, enclosing, group_sizes, reduce_by_group, with_pairs
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError
from glmkit.solvers.contract import Optimum

# Groups are summed a range at a time if their sums would have more entries than this.
_MOST_ENTRIES = 1 << 25


def cluster_ways(sample: Sample, optimum: Optimum) -> dict[str, Grouping]:
    """The groupings whose groups are independent, by role: those of cluster=, or else the model's own units."""
    ways = {f"cluster{i}": Grouping((cluster,)) for i, cluster in enumerate(sample.clusters)}
    if optimum.units is None:
        return ways
    units = sample.groups[optimum.units]
    for role, way in ways.items():
        if enclosing(optimum.rows, optimum.units, units.size, role) is None:
            raise DataError(
                f"A group of {units.title} lies in more than one cluster of {way.title}. "
                f"Cluster on {units.title}, or on something that holds whole groups."
            )
    return ways or {optimum.units: units}


def clustered_meats(sample: Sample, optimum: Optimum, ways: dict[str, Grouping]) -> tuple[list[Array], list[int]]:
    """The meat of each way, and its count of clusters.

    With two ways a third follows, of the part that both count: the clusters that their pairs form.
    """
    rows, sizes = optimum.rows, {role: way.size for role, way in ways.items()}
    is_whole = rows.size == sample.summary.size
    counts = [
        size if is_whole else int(np.count_nonzero(group_sizes(rows, role, size))) for role, size in sizes.items()
    ]
    for way, count in zip(ways.values(), counts, strict=True):
        if count < 2:
            raise DataError(f"{way.title} has only one cluster in the sample. Cluster on something finer.")
    if len(ways) == 2:
        rows, pairs = with_pairs(rows, "pair", "cluster0", "cluster1", sizes["cluster1"])
        sizes["pair"] = len(pairs)
        counts.append(len(pairs))
    if optimum.units is None or optimum.unit_scores is None:
        return [_meat_of_rows(optimum, rows, role, size) for role, size in sizes.items()], counts
    scores, units = optimum.unit_scores(optimum.rows), optimum.units
    owners = {role: enclosing(rows, units, scores.shape[1], role) for role in sizes}
    return [_meat_of_units(scores, owners[role], size) for role, size in sizes.items()], counts


def _meat_of_units(scores: Array, owners: Positions | None, clusters: int) -> Array:
    assert owners is not None
    sums = np.zeros((len(scores), clusters))
    add_by_code(sums, owners[owners >= 0], scores[:, owners >= 0])
    return sums @ sums.T


def _meat_of_rows(optimum: Optimum, rows: Rows, role: str, clusters: int) -> Array:
    width = len(optimum.theta)
    step = max(_MOST_ENTRIES // max(width, 1), 1)
    meat = np.zeros((width, width))
    for start in range(0, clusters, step):
        some = rows if clusters <= step else rows.where(partial(_in_range, role, start, start + step))
        if some.size:
            shape = width, min(step, clusters - start)
            sums = reduce_by_group(some, shape, partial(_add_scores, optimum, role, start))
            meat += sums @ sums.T
    return meat


def _in_range(role: str, start: int, stop: int, block: Block) -> Array:
    return (start <= block.auxiliary[role]) & (block.auxiliary[role] < stop)


def _add_scores(optimum: Optimum, role: str, start: int, sums: Array, block: Block) -> None:
    derivatives, jacobian = optimum.derivatives(block)
    jacobian.add_sums(sums, block.weigh(derivatives.score), block.auxiliary[role] - start)
