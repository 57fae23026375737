"""The sums over rows on which a mixed model's likelihood depends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glmkit.arrays import Array, Positions
from glmkit.design.blocks import Block, add_by_code
from glmkit.design.groups import reduce_by_group, sum_by_group, with_pairs
from glmkit.design.rows import Rows


class RandomDesign(NamedTuple):
    """The `width` columns of some named `designs`, which have an effect at each level of the groups in a `role`."""

    role: str
    designs: tuple[str, ...]
    width: int
    levels: int

    @property
    def size(self) -> int:
        """The number of effects. They are numbered through the levels, for each column in turn."""
        return self.width * self.levels

    def columns(self, block: Block) -> Array:
        return np.concatenate([block.designs[name].matrix() for name in self.designs])


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """The weighted cross products of the random effects' columns Z and of Q, which is the design and the response.

    gram     Q'Q
    own      for each grouping, Z'Z at each level: (q, q, levels)
    across   for each grouping, Q'Z at each level: (columns of Q, q, levels)
    between  the entries of Z'Z that join an effect to one of a later grouping, at the `places` (2, entries)
    """

    gram: Array
    own: tuple[Array, ...]
    across: tuple[Array, ...]
    between: Array
    places: Positions

    @property
    def edges(self) -> list[int]:
        """Where each grouping's effects start among them all, and where the last end."""
        return list(accumulate((own[0].size for own in self.own), initial=0))

    def upper(self) -> sparse.csr_array:
        """The `between` entries as a matrix."""
        return sparse.csr_array((self.between, tuple(self.places)), shape=(self.edges[-1],) * 2)


def cross_products(rows: Rows, designs: Sequence[RandomDesign], gram: Array, theta: Array) -> CrossProducts:
    """The sums, in which the response is the residual about `theta`. `gram` is the Q'Q of that."""
    own, across = [], []
    for design in designs:
        height = design.width + rows.width + 1
        sums = reduce_by_group(rows, (design.width * height, design.levels), partial(_add_products, design, theta))
        sums = sums.reshape(design.width, height, design.levels).swapaxes(0, 1)
        own.append(sums[: design.width].copy())
        across.append(sums[design.width :].copy())
    starts = np.cumsum([0, *(design.size for design in designs)])
    between, places = [np.empty(0)], [np.empty((2, 0), np.int32)]
    for i, j in combinations(range(len(designs)), 2):
        values, where = _between(rows, designs[i], designs[j])
        between.append(values)
        places.append((where + starts[[i, j], None]).astype(np.int32))
    return CrossProducts(gram, tuple(own), tuple(across), np.concatenate(between), np.hstack(places))


def _add_products(design: RandomDesign, theta: Array, sums: Array, block: Block) -> None:
    columns, codes = design.columns(block), block.auxiliary[design.role]
    residuals = block.y - block.dot(theta)
    for own, column in zip(np.split(sums, design.width), block.weigh(columns), strict=True):
        add_by_code(own[: design.width], codes, columns * column)
        block.add_sums(own[design.width : -1], column, codes)
        add_by_code(own[-1:], codes, (residuals * column)[None])


def _between(rows: Rows, first: RandomDesign, second: RandomDesign) -> tuple[Array, Positions]:
    """The products of two groupings' columns in each pair of levels that occurs, and the effects that they join."""

    def products(block: Block) -> Array:
        return (block.weigh(first.columns(block))[:, None] * second.columns(block)).reshape(-1, block.size)

    rows, pairs = with_pairs(rows, "pair", first.role, second.role, second.levels)
    sums = sum_by_group(rows, "pair", (first.width * second.width, len(pairs)), products)
    starts = np.indices((first.width, second.width)).reshape(2, -1) * [[first.levels], [second.levels]]
    places = starts[:, :, None] + np.array(np.divmod(pairs, second.levels))[:, None]
    return sums.ravel(), places.reshape(2, -1)
