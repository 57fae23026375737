"""Fills blocks with the columns of a design, from the values of its variables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Matrix, Positions, entries_of, matrix_of
from glmkit.data.model_frame import Part
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block, Coded
from glmkit.design.info import DesignInfo, Factor, Subterm
from glmkit.design.projection import Projection

_CACHE_BYTES, _CACHE_ROWS = 1 << 21, 1 << 14
_MOST_BYTES = 1 << 27
# Below either size, indicator columns are quicker than sums by code.
_FEW_CELLS, _FEW_ENTRIES = 4, 30_000
_FEW_COLUMNS = 8

Selection = slice | Positions


class _Plan(NamedTuple):
    """Which subterms are written out and which stay as codes, and how to get from those to the design's columns."""

    dense: list[Subterm]
    coded: list[Subterm]
    columns: Positions  # of the dense subterms
    coding: Matrix | None


def _cells(subterm: Subterm) -> int:
    return math.prod(factor.levels for factor in subterm.factors if factor.levels)


def _stays_coded(subterm: Subterm) -> bool:
    """A crossing of several small factors has far more cells than columns, and is quicker written out."""
    cells, columns = _cells(subterm), math.prod(factor.width for factor in subterm.factors if factor.levels)
    return cells > _FEW_CELLS and (cells <= 2 * columns or columns > _FEW_COLUMNS)


@lru_cache(maxsize=64)
def _cached_plan(info: DesignInfo, use_codes: bool) -> _Plan:
    return _plan(info, use_codes)


def _plan(info: DesignInfo, use_codes: bool) -> _Plan:
    subterms = sorted(info.subterms, key=lambda subterm: subterm.start)
    coded = [subterm for subterm in subterms if use_codes and _stays_coded(subterm)]
    written = [subterm for subterm in subterms if not (use_codes and _stays_coded(subterm))]
    columns = np.flatnonzero(info.marks(written))
    if not coded:
        return _Plan(written, coded, columns, None)
    height = len(columns)
    entries = [(np.arange(height), columns, np.ones(height))]
    for subterm in coded:
        cells, contrasts, values = _cell_contrasts(subterm)
        numeric = [axis for axis, factor in enumerate(subterm.factors) if not factor.levels]
        grid = np.moveaxis(subterm.grid(), numeric, range(len(numeric)))
        for targets in grid.reshape(math.prod(grid.shape[: len(numeric)]), -1):
            entries.append((height + cells, targets[contrasts], values))
            height += _cells(subterm)
    coding = matrix_of((height, info.width), *map(np.concatenate, zip(*entries, strict=True)))
    return _Plan(written, coded, columns, coding)


def _cell_contrasts(subterm: Subterm) -> tuple[Array, Array, Array]:
    """The entries of the Kronecker product of the subterm's contrasts."""
    cells, contrasts, values = np.zeros(1, np.intp), np.zeros(1, np.intp), np.ones(1)
    for factor in subterm.factors:
        if factor.levels:
            levels, columns, entries = entries_of(factor.matrix())
            cells = np.add.outer(cells * factor.levels, levels).ravel()
            contrasts = np.add.outer(contrasts * factor.width, columns).ravel()
            values = np.outer(values, entries).ravel()
    return cells, contrasts, values


class NamedDesign(NamedTuple):
    """The columns of a design beside the main one, and its working basis."""

    info: DesignInfo
    basis: Basis


@dataclass(frozen=True)
class BlockBuilder:
    """Makes blocks in a given basis. Replaced columns are written above the dense ones."""

    plan: _Plan
    basis: Basis
    shift: Array
    coding: Matrix | None
    others: Mapping[str, "BlockBuilder"]
    projection: Projection | None

    @classmethod
    def of(
        cls, info: DesignInfo, basis: Basis, rows: int, designs: Mapping[str, NamedDesign] | None = None
    ) -> "BlockBuilder":
        # A cache would keep the large arrays of a projection alive.
        plan = _plan(info, False) if info.projection else _cached_plan(info, rows * info.width > _FEW_ENTRIES)
        coding = plan.coding if basis.is_plain else _working_coding(plan, basis)
        others = {name: cls.of(*design, rows) for name, design in designs.items()} if designs else {}
        return cls(plan, basis, basis.shift[plan.columns], coding, others, info.projection)

    @property
    def block_size(self) -> int:
        """Rows that fit in cache, or enough to outweigh the work that a block does on the p-by-p result."""
        wide = len(self.shift) if self.coding is None else self.coding.shape[0]
        row = 8 * (len(self.shift) + len(self.basis.replaced) + 2 * len(self.plan.coded) + 2)
        worthwhile = min((32 if self.plan.coded else 128) * wide**2, _MOST_BYTES) // row
        own = max(min(_CACHE_BYTES // row, _CACHE_ROWS), worthwhile, 1)
        return min(own, *(other.block_size for other in self.others.values())) if self.others else own

    def block(self, part: Part, start: int, most: int) -> Block:
        """At most this many of the part's used rows."""
        size = min(most, part.size - start)
        rows = slice(start, start + size) if part.used is None else part.used[start : start + size]
        auxiliary = {role: pick(column, rows).astype(float, copy=False) for role, column in part.auxiliary.items()}
        auxiliary |= {role: pick(codes, rows).astype(np.intp) for role, codes in part.labels.items()}
        return self.fill(part.values, rows, size, auxiliary)

    def blocks(self, part: Part, starts: range) -> Iterator[Block]:
        return (self.block(part, start, starts.step) for start in starts)

    def fill(self, values: Mapping[str, Array], rows: Selection, size: int, auxiliary: Mapping[str, Array]) -> Block:
        spare = len(self.basis.replaced)
        dense = np.empty((spare + len(self.shift), size))
        own = dense[spare:]
        row = 0
        for subterm in self.plan.dense:
            if name := subterm.plain:
                np.subtract(pick(values[name], rows), self.shift[row], own[row])
            elif not subterm.factors:
                own[row] = 1.0
            else:
                span = slice(row, row + subterm.width)
                np.subtract(_products(subterm.factors, values, rows), self.shift[span, None], out=own[span])
            row += subterm.width
        if self.projection:
            self.projection.subtract(own, auxiliary, first=int(not self.plan.dense[0].factors))
        coded = tuple(part for subterm in self.plan.coded for part in _coded(subterm, values, rows))
        if spare:
            dense[:spare] = Block(own, coded, self.plan.coding).dot(self.basis.combinations)
        designs = {name: other.fill(values, rows, size, auxiliary) for name, other in self.others.items()}
        return Block(dense, coded, self.coding, auxiliary, designs)


def pick(values: Array, rows: Selection) -> Array:
    """Some rows of a vector. `take` would first copy one that is not contiguous."""
    return values[rows] if isinstance(rows, slice) or not values.flags.c_contiguous else values.take(rows, 0)


def _working_coding(plan: _Plan, basis: Basis) -> Matrix:
    width, spare = len(basis.shift), len(basis.replaced)
    every = np.arange(width)
    rows, columns, values = (every, every, np.ones(width)) if plan.coding is None else entries_of(plan.coding)
    slot = np.full(width, -1)
    slot[basis.kept] = np.arange(len(basis.kept))
    slot[basis.replaced] = -1
    plain = slot[columns] >= 0
    return matrix_of(
        (spare + (width if plan.coding is None else plan.coding.shape[0]), len(basis.kept)),
        np.append(np.arange(spare), spare + rows[plain]),
        np.append(basis.slots, slot[columns[plain]]),
        np.append(np.ones(spare), values[plain]),
    )


def _columns(factor: Factor, values: Array) -> Array:
    if factor.indicated is not None:
        return np.asarray(factor.indicated[:, None] == values, float)
    if factor.contrast is not None:
        return factor.contrast.T[:, values]
    return np.asarray(values.reshape(len(values), factor.width).T, float)


def _products(factors: Sequence[Factor], values: Mapping[str, Array], rows: Selection) -> Array:
    """The row-wise products of the factors' columns, the first factor varying fastest."""
    product, *others = (_columns(factor, pick(values[factor.name], rows)) for factor in factors)
    for columns in others:
        product = (columns[:, None] * product).reshape(len(columns) * len(product), -1)
    return product


def _coded(subterm: Subterm, values: Mapping[str, Array], rows: Selection) -> list[Coded]:
    first, *others = (factor for factor in subterm.factors if factor.levels)
    codes = pick(values[first.name], rows).astype(np.intp)
    for factor in others:
        codes = codes * factor.levels + pick(values[factor.name], rows)
    numeric = [factor for factor in reversed(subterm.factors) if not factor.levels]
    multipliers = list(_products(numeric, values, rows)) if numeric else [None]
    return [Coded(codes, _cells(subterm), multiplier) for multiplier in multipliers]
