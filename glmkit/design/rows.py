"""The rows of a design, served in blocks that fit in cache. The n-by-p matrix is never built."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, overload

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, Positions, spread
from glmkit.data.model_frame import Part as Part
from glmkit.data.parts import InMemory, Parts, add
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.builder import BlockBuilder, NamedDesign
from glmkit.design.info import RESPONSE, DesignInfo
from glmkit.threads import in_threads, with_borrowed_threads

T = TypeVar("T")
Finish = Callable[[Array], Any]

_STRETCHES = 12
_WIDE = 64
# In a pass, a row that is out of range gives NaN or infinity for the caller to find, and no warning.
_quietly = np.errstate(all="ignore")
_NO_COLUMNS, _NO_BASIS = DesignInfo((), ()), Basis.unshifted(0)


@dataclass(frozen=True)
class Rows:
    """`size` rows of the columns that `info` names, in the working `basis`, and of any named `designs`."""

    parts: Parts[Part]
    info: DesignInfo
    basis: Basis
    size: int
    most_rows: int = 1 << 62  # in a block
    designs: Mapping[str, NamedDesign] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return len(self.basis.kept)

    @property
    def bare(self) -> "Rows":
        """The same rows for a pass that needs only their auxiliary columns. It may have no columns."""
        return self if self._step >= self.size else Rows(self.parts, _NO_COLUMNS, _NO_BASIS, self.size)

    @cached_property
    def _builder(self) -> BlockBuilder:
        return BlockBuilder.of(self.info, self.basis, self.size, self.designs)

    @cached_property
    def _step(self) -> int:
        return min(self._builder.block_size, self.most_rows)

    @property
    def _threaded(self) -> bool:
        """The calls on a narrow block are so short that threads would spend their time waiting for Python's lock."""
        return self.parts.in_memory and len(self._builder.shift) >= _WIDE

    @cached_property
    def _sole_block(self) -> Block | None:
        """All of a small sample, filled once however many passes are made."""
        if not self.parts.in_memory or not 0 < self.size <= self._step:
            return None
        return self._builder.block(self.parts.only("a block"), 0, self.size)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def fold(self, consume: Callable[[Iterator[Block]], object], merge: Callable[..., Any] = add) -> Any:
        """One pass, in which `consume` runs through each partition's blocks."""
        return self._pass(consume, merge, threaded=False)

    def reduce(self, summarise: Callable[[Block], object], merge: Callable[..., Any] = add) -> Any:
        """One pass, which adds up each block's summary: a number, an array or a tuple of them."""
        return self._pass(lambda blocks: functools.reduce(merge, map(summarise, blocks)), merge, self._threaded)

    def _pass(self, consume: Callable[[Iterator[Block]], T], merge: Callable[[T, T], T], threaded: bool) -> object:
        if (block := self._sole_block) is not None:
            return _on_one_block(lambda block: consume(iter([block])), block)
        builder, step = self._builder, self._step

        def summary(part: Part) -> T:
            starts = range(0, part.size, step)
            return _by_stretches(lambda stretch: consume(builder.blocks(part, stretch)), merge, starts, threaded)

        return self.parts.reduce(lambda part: summary(part) if part.size else None, merge)

    def _collector(self, function: Callable[[Block], Array]) -> Callable[[Part], Array]:
        builder, step, threaded = self._builder, self._step, self._threaded

        def collect(part: Part) -> Array:
            first = _on_one_block(function, builder.block(part, 0, step))
            # Filled in place: joining a list of results would touch twice the fresh memory.
            whole = np.empty((*first.shape[:-1], part.size), first.dtype)
            whole[..., :step] = first

            def fill(starts: range) -> None:
                for start, block in zip(starts, builder.blocks(part, starts), strict=True):
                    whole[..., start : start + step] = function(block)

            if part.size > step:
                _by_stretches(fill, lambda *_: None, range(step, part.size, step), threaded)
            return whole

        return collect

    def at(self, positions: Positions, purpose: str) -> "Rows":
        """Some of the rows, by their positions among these. In memory only."""
        part = self.parts.only(purpose)
        used = positions if part.used is None else part.used[positions]
        return replace(self, parts=InMemory(replace(part, used=used)), size=len(used))

    def collect(self, function: Callable[[Block], Array], purpose: str) -> Array:
        """A per-row result for all the rows, which run along its last axis. In memory only."""
        return self._collector(function)(self.parts.only(purpose))

    @overload
    def map(self, function: Callable[[Block], Array], names: str, finish: Finish = ...) -> pd.Series: ...
    @overload
    def map(self, function: Callable[[Block], Array], names: list[Any] | tuple[object, ...]) -> pd.DataFrame: ...
    def map(self, function: Callable[[Block], Array], names: Sequence[object], finish: Finish = np.asarray) -> object:
        """A per-row result on the data's own index, NaN in unused rows: a Series for one name, else a frame.

        A Series holds what `finish` makes of the numbers.
        """
        collect = self._collector(function)

        def labelled(part: Part) -> pd.Series | pd.DataFrame:
            values = _at_full_length(part, collect(part), np.nan)
            if isinstance(names, str):
                return pd.Series(finish(values), part.index, name=names, copy=False)
            return pd.DataFrame(values.T, part.index, pd.Index(list(names)), copy=False)

        return self.parts.assemble(labelled)

    def mask(self, name: str) -> pd.Series:
        """A Series on the data's own index, true in these rows."""

        def marked(part: Part) -> pd.Series:
            return pd.Series(_at_full_length(part, np.ones(part.size, bool), False), part.index, name=name)

        return self.parts.assemble(marked)

    def where(self, condition: Callable[[Block], Mask]) -> "Rows":
        """The rows that meet a condition."""
        collect = self._collector(condition)
        parts = self.parts.map(lambda part: replace(part, used=part.positions[collect(part)]))
        return replace(self, parts=parts, size=parts.reduce(lambda part: part.size))

    def with_auxiliary(self, role: str, function: Callable[[Block], Array]) -> "Rows":
        """The rows with one more auxiliary column, or with one replaced: other weights, say, or another "y"."""
        collect = self._collector(function)
        return replace(self, parts=self.parts.map(lambda part: _with_auxiliary(part, role, collect(part))))

    def with_vector(self, role: str, vector: Array, purpose: str) -> "Rows":
        """Like `with_auxiliary`, from a value for each of the rows. In memory only."""
        return replace(self, parts=InMemory(_with_auxiliary(self.parts.only(purpose), role, vector)))

    def thin(self, count: int) -> "Rows":
        """About `count` rows in memory, spread over the whole."""
        if self.size <= count and self.parts.in_memory:
            return self
        share = count / self.size
        part = self.parts.reduce(lambda p: p.compact(spread(p.size, math.ceil(share * p.size))), Part.joined)
        return replace(self, parts=InMemory(part), size=part.size)

    def rebase(self, basis: Basis) -> "Rows":
        """The same rows in another basis."""
        return Rows(self.parts, self.info, basis, self.size, self.most_rows, self.designs)

    def under(self, info: DesignInfo) -> "Rows":
        """The same rows with other columns, made from the same variables and shifted towards zero."""
        return Rows(self.parts, info, Basis.shifted(_centres(self.parts, info)), self.size, designs=self.designs)

    def design(self, name: str) -> "Rows":
        """The same rows with a named design as their only one."""
        return Rows(self.parts, *self.designs[name], self.size, self.most_rows)

    def with_design(self, name: str, rows: "Rows") -> "Rows":
        """These rows with the columns and the basis of the others as a named design."""
        return replace(self, designs={**self.designs, name: NamedDesign(rows.info, rows.basis)})

    def raw(self) -> "Rows":
        """The same rows with the design's own columns."""
        return self.rebase(Basis.unshifted(self.info.width))


def _by_stretches(work: Callable[[range], T], merge: Callable[[T, T], T], starts: range, threaded: bool) -> T:
    """The merged `work` on each run of blocks. The runs do not depend on the cores, so neither does the rounding."""
    count = min(_STRETCHES, len(starts)) if threaded else 1
    edges = [len(starts) * i // count for i in range(count + 1)]
    return in_threads(_quietly(work), merge, [starts[first:last] for first, last in itertools.pairwise(edges)])


@_quietly
def _on_one_block(function: Callable[[Block], T], block: Block) -> T:
    return with_borrowed_threads(lambda: function(block))


def _at_full_length(part: Part, values: Array, filling: float) -> Array:
    """The values of the used rows, which run along the last axis, with the `filling` in the other rows."""
    if part.used is None:
        return values
    whole = np.full((*values.shape[:-1], len(part.index)), filling, np.result_type(values, filling))
    whole[..., part.used] = values
    return whole


def _with_auxiliary(part: Part, role: str, vector: Array) -> Part:
    vector = _at_full_length(part, vector, False)
    values = {**part.values, RESPONSE: vector} if role == "y" else part.values
    labels = {name: codes for name, codes in part.labels.items() if name != role}
    return replace(part, values=values, auxiliary={**part.auxiliary, role: vector}, labels=labels)


def _centres(parts: Parts[Part], info: DesignInfo) -> Array:
    """A central value of each numeric column. It is one of the data's own, so a constant shifts to exactly 0."""
    if not info.has_intercept:
        return np.zeros(info.width)
    if info.projection:
        # Net of absorbed effects, a column has a mean of 0.
        centres = _centres(parts, replace(info, projection=None))
        centres[: len(info.projection.coefficients)] = 0.0
        return centres
    builder = BlockBuilder.of(info, Basis.unshifted(info.width), 0)

    def medians(part: Part) -> Array | None:
        if not part.size:
            return None
        step = max(part.size // 7, 1)
        span = slice(step // 2, None, step)
        rows = span if part.used is None else part.used[span]
        some = builder.fill(part.values, rows, len(range(part.size)[span]), {}).dense
        some.sort()
        return np.where(info.numeric, some[:, some.shape[1] // 2], 0.0)

    return np.asarray(parts.first(medians))
