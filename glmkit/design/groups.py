"""Groups of rows, which blocks carry as integer codes, and sums by group."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Positions
from glmkit.data.model_frame import AUXILIARY, Part
from glmkit.data.tables import Variable
from glmkit.design.blocks import Block, add_by_code
from glmkit.design.rows import Rows

# Up to this many possible pairs for each row, a table of them all is quicker than hashing.
_PAIRS_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class Grouping:
    """A group for each combination of the variables' levels that occurs in the sample.

    The variables are combined one at a time, and `pairs` holds the sorted pairs of codes that each step met.
    If it `allows_new` groups, new data gives them the code -1. Otherwise they are an error.
    """

    variables: tuple[Variable, ...]
    pairs: tuple[Array, ...] = ()
    allows_new: bool = False

    @property
    def title(self) -> str:
        return ":".join(variable.title for variable in self.variables)

    @property
    def size(self) -> int:
        """The number of codes. Once rows are dropped from a sample, some codes may have no rows."""
        return len(self.pairs[-1]) if self.pairs else _level_count(self.variables[0])

    @cached_property
    def levels(self) -> pd.Index:
        """The label of each code, as a MultiIndex if there are several variables. It is not sorted."""
        levels: list[pd.Index] = [pd.Index(v.levels or [], name=v.title, tupleize_cols=False) for v in self.variables]
        if not self.pairs:
            return levels[0]
        codes = [np.arange(self.size)]
        for level, pairs in zip(levels[:0:-1], self.pairs[::-1], strict=True):
            codes[:1] = np.divmod(pairs[codes[0]], len(level))
        return pd.MultiIndex.from_arrays([level[code] for level, code in zip(levels, codes, strict=True)])

    def keyed(self, role: str) -> dict[str, Variable]:
        """The variables under their keys in a model frame."""
        return {AUXILIARY + own: variable for own, variable in zip(self._roles(role), self.variables, strict=True)}

    def _roles(self, role: str) -> list[str]:
        count = len(self.variables)
        return [role] if count == 1 else [f"{role}:{i}" for i in range(count)]

    def coded(self, role: str, part: Part) -> Part:
        """The part with the codes of the combinations, from those of the variables."""
        first, *others = self._roles(role)
        for other, variable, pairs in zip(others, self.variables[1:], self.pairs, strict=True):
            part = _with_pair_codes(role, first, other, _level_count(variable), pairs, part)
            first = role
        return part


def _level_count(variable: Variable) -> int:
    return len(variable.levels or ())


def with_grouping(rows: Rows, role: str, variables: Sequence[Variable]) -> tuple[Rows, Grouping]:
    """The rows with one code for each combination of the variables, which they hold under `Grouping.keyed`."""
    grouping = Grouping(tuple(variables))
    first, *others = grouping._roles(role)
    for other, variable in zip(others, variables[1:], strict=True):
        rows, pairs = with_pairs(rows, role, first, other, _level_count(variable))
        grouping = replace(grouping, pairs=(*grouping.pairs, pairs))
        first = role
    return rows, grouping


def with_pairs(rows: Rows, role: str, first: str, second: str, size: int) -> tuple[Rows, Positions]:
    """The rows with a code for each pair of two roles, and the pairs as `first * size + second`, sorted."""

    def distinct(part: Part) -> Positions:
        pairs = part.among_used(_pairs(part, first, second, size))
        is_dense = pairs.max(initial=0) < _PAIRS_PER_ROW * len(pairs)
        return np.flatnonzero(np.bincount(pairs)) if is_dense else np.sort(pd.unique(pairs))

    pairs = rows.parts.reduce(distinct, np.union1d)
    return replace(rows, parts=rows.parts.map(partial(_with_pair_codes, role, first, second, size, pairs))), pairs


def _pairs(part: Part, first: str, second: str, size: int) -> Positions:
    """One number for each row's two codes, which is negative if either is."""
    pairs = part.labels[first].astype(np.intp) * size + part.labels[second]
    pairs[part.labels[second] < 0] = -1
    return pairs


def _with_pair_codes(role: str, first: str, second: str, size: int, known: Positions, part: Part) -> Part:
    pairs = _pairs(part, first, second, size)
    if known[-1] < _PAIRS_PER_ROW * len(pairs):
        # Its last entry serves every pair that is out of range.
        table = np.full(known[-1] + 2, -1)
        table[known] = np.arange(len(known))
        codes = table[pairs.clip(-1, len(table) - 1)]
    else:
        codes = pd.Index(known).get_indexer(pd.Index(pairs))
    return replace(part, labels={**part.labels, role: codes})


def reduce_by_group(rows: Rows, shape: tuple[int, int], add: Callable[[Array, Block], None]) -> Array:
    """One pass, in which `add(sums, block)` adds each block in place to sums that have a column for each group."""

    def partition_sums(blocks: Iterator[Block]) -> Array:
        sums = np.zeros(shape)
        for block in blocks:
            add(sums, block)
        return sums

    return np.asarray(rows.fold(partition_sums))


def sum_by_group(rows: Rows, role: str, shape: tuple[int, int], values: Callable[[Block], Array]) -> Array:
    """The unweighted sums of k values in each row, by group. `values` gives (k, n), and `shape` is (k, groups)."""
    return reduce_by_group(
        rows, shape, lambda sums, block: add_by_code(sums, block.auxiliary[role], np.atleast_2d(values(block)))
    )


def group_sizes(rows: Rows, role: str, size: int) -> Positions:
    """The number of rows in each group."""
    return np.asarray(rows.parts.reduce(lambda part: np.bincount(part.among_used(part.labels[role]), minlength=size)))


def enclosing(rows: Rows, role: str, size: int, outer: str) -> Positions | None:
    """The `outer` code of each group, or -1 if it has no rows. None if a group is not nested in one."""

    def in_partition(part: Part) -> tuple[Positions, bool]:
        inner, codes = part.among_used(part.labels[role]), part.among_used(part.labels[outer])
        owners = np.full(size, -1)
        owners[inner] = codes
        return owners, np.array_equal(owners[inner], codes)

    def merged(ours: tuple[Positions, bool], theirs: tuple[Positions, bool]) -> tuple[Positions, bool]:
        agree = (ours[0] == theirs[0]) | (np.minimum(ours[0], theirs[0]) < 0)
        return np.maximum(ours[0], theirs[0]), ours[1] and theirs[1] and bool(agree.all())

    owners, is_nested = rows.parts.reduce(in_partition, merged)
    return owners if is_nested else None
