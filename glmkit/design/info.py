"""The columns of the design. patsy names them and picks their codings, from variables that have no rows."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import patsy
import patsy.builtins

from glmkit import limits
from glmkit.arrays import Array, Mask, Matrix, Positions, matrix_of
from glmkit.data.model_frame import RESPONSE as RESPONSE
from glmkit.design.projection import Projection
from glmkit.errors import FormulaError
from glmkit.formula.contrasts import Treatment

Terms = tuple[tuple[str, ...], ...]
"""Each term as the names of its variables. The intercept has none."""


@dataclass(frozen=True, eq=False)
class Factor:
    """How one variable enters a product: as its numbers, as indicators of some levels, or through a contrast."""

    name: str
    suffixes: tuple[str, ...]
    levels: int = 0
    indicated: Positions | None = None
    contrast: Array | None = None

    @property
    def width(self) -> int:
        return len(self.suffixes)

    def matrix(self) -> Matrix:
        """The value of each column at each level."""
        if self.indicated is None:
            return self.contrast
        return matrix_of((self.levels, self.width), self.indicated, np.arange(self.width), np.ones(self.width))


@dataclass(frozen=True, eq=False)
class Subterm:
    """Adjacent columns that are the row-wise products of some factors, the first varying fastest."""

    term: str
    factors: tuple[Factor, ...]
    start: int

    @cached_property
    def width(self) -> int:
        return math.prod(factor.width for factor in self.factors)

    @cached_property
    def categorical(self) -> bool:
        return any(factor.levels for factor in self.factors)

    @cached_property
    def numbers(self) -> frozenset[str]:
        """The names of its numeric variables, and of its truth values, which count as 0 and 1."""
        return frozenset(f.name for f in self.factors if not f.levels or f.suffixes == ("[T.True]",))

    @cached_property
    def plain(self) -> str | None:
        """The name of its variable, if it is one column of numbers as they are."""
        return self.factors[0].name if len(self.factors) == self.width == 1 and not self.categorical else None

    def grid(self) -> Positions:
        """The position of each column in the design, with an axis for each factor."""
        widths = [factor.width for factor in self.factors]
        return np.arange(self.start, self.start + self.width).reshape(widths[::-1]).T


@dataclass(frozen=True, eq=False)
class DesignInfo:
    """The names of the columns in patsy's order, and their subterms in the order that the terms were written.

    With a `projection`, its blocks hold the columns net of absorbed effects.
    """

    names: tuple[str, ...]
    subterms: tuple[Subterm, ...]
    projection: Projection | None = field(default=None, kw_only=True)

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def variables(self) -> set[str]:
        """The names of the variables that its columns are made from."""
        return {factor.name for subterm in self.subterms for factor in subterm.factors}

    @cached_property
    def has_intercept(self) -> bool:
        """If so, it is the first column."""
        return bool(self.subterms) and not self.subterms[0].factors

    @cached_property
    def written_order(self) -> Positions:
        """The columns as Stata takes them: by term as written, with the last factor's levels varying fastest."""
        return _columns_of(self.subterms)

    @cached_property
    def precedence(self) -> Positions:
        """The order in which collinear columns are kept: as written, but with numbers after the factors.

        A number that is constant within a factor's levels has no effect of its own, so it is the one to omit.
        In the same way x:w comes after x:g, where g is a factor.
        """
        subterms = sorted(self.subterms, key=lambda subterm: bool(subterm.numbers))
        slopes = [
            (i, subterm.numbers)
            for i, subterm in enumerate(subterms)
            if 0 < len(subterm.numbers) < len(subterm.factors)
        ]
        places = {
            subterm: max([i, *(j + 0.5 for j, numbers in slopes if numbers < subterm.numbers)])
            for i, subterm in enumerate(subterms)
        }
        return _columns_of(sorted(subterms, key=places.__getitem__))

    @cached_property
    def constant(self) -> Positions:
        """Columns that add up to 1 in every row: the intercept, a full set of indicators, or none."""
        for subterm in self.subterms:
            if all(factor.indicated is not None and factor.width == factor.levels for factor in subterm.factors):
                return subterm.grid().ravel()
        return np.arange(0)

    @cached_property
    def terms(self) -> dict[str, Positions]:
        """The columns of each term, in the order written."""
        columns: dict[str, Positions] = {}
        for subterm in self.subterms:
            columns[subterm.term] = np.append(columns.get(subterm.term, np.arange(0)), subterm.grid().ravel())
        return columns

    @cached_property
    def with_response(self) -> "DesignInfo":
        """The design with the response as its last column."""
        response = Subterm(RESPONSE, (Factor(RESPONSE, ("",)),), self.width)
        return DesignInfo((*self.names, RESPONSE), (*self.subterms, response), projection=self.projection)

    @cached_property
    def with_intercept(self) -> "DesignInfo":
        """The design with an intercept before its other columns."""
        moved = (replace(subterm, start=subterm.start + 1) for subterm in self.subterms)
        return DesignInfo(("Intercept", *self.names), (Subterm("Intercept", (), 0), *moved))

    def marks(self, subterms: Iterable[Subterm]) -> Mask:
        """A mask over the columns, true in these subterms."""
        mask = np.zeros(self.width, bool)
        for subterm in subterms:
            mask[subterm.start : subterm.start + subterm.width] = True
        return mask

    @cached_property
    def numeric(self) -> Array:
        """Which columns involve numbers alone."""
        return self.marks([subterm for subterm in self.subterms if subterm.factors and not subterm.categorical])

    @cached_property
    def indicators(self) -> Array:
        """Which columns involve factors alone."""
        return self.marks([subterm for subterm in self.subterms if all(factor.levels for factor in subterm.factors)])


def _columns_of(subterms: Iterable[Subterm]) -> Positions:
    return np.concatenate([np.arange(0), *(subterm.grid().ravel() for subterm in subterms)])


class Categories(NamedTuple):
    """What the design needs to know of a factor. Of a numeric variable it needs only the number of columns."""

    levels: tuple[object, ...]
    contrast: object


def design_info(terms: Terms, shapes: Mapping[str, int | Categories]) -> DesignInfo:
    """The columns of these terms."""
    factors = [shape for shape in shapes.values() if isinstance(shape, Categories)]
    if all(isinstance(factor.contrast, Treatment) and len(factor.levels) < 1000 for factor in factors):
        # The levels 1, 1.0 and True are equal, but name their columns differently.
        return _cached(terms, tuple(shapes.items()), repr(factors))
    return _from_patsy(terms, shapes)


@lru_cache(maxsize=64)
def _cached(terms: Terms, shapes: tuple[tuple[str, int | Categories], ...], _spelling: str) -> DesignInfo:
    return _from_patsy(terms, dict(shapes))


def _from_patsy(terms: Terms, shapes: Mapping[str, int | Categories]) -> DesignInfo:
    _refuse_oversize(terms, shapes)
    if not terms:
        return DesignInfo((), ())
    if repeated := [name for name, count in Counter(":".join(t) or "Intercept" for t in terms).items() if count > 1]:
        raise FormulaError(f"Two terms would both be called {repeated[0]}. Rename the data's column.")
    variables = {name: _EmptyVariable(name, shape) for name, shape in shapes.items()}
    wanted = [patsy.Term([variables[name] for name in term]) for term in terms]
    try:
        (info,) = patsy.design_matrix_builders([wanted], lambda: iter([{}]), patsy.EvalEnvironment([]))
    except FormulaError:
        raise
    except (patsy.PatsyError, ValueError, TypeError, AttributeError, AssertionError) as error:
        raise FormulaError(f"Cannot code the terms: {error}. Check the contrasts and the column names.") from error
    subterms = []
    for term in wanted:
        start = info.term_slices[term].start
        for patsy_subterm in info.term_codings[term]:
            factors = tuple(
                factor.coded(patsy_subterm.contrast_matrices.get(factor)) for factor in patsy_subterm.factors
            )
            subterms.append(Subterm(term.name(), factors, start))
            start += patsy_subterm.num_columns
    _refuse_width(len(info.column_names), max(subterms, key=lambda subterm: subterm.width).term)
    return DesignInfo(tuple(info.column_names), tuple(subterm for subterm in subterms if subterm.width))


def _refuse_oversize(terms: Terms, shapes: Mapping[str, int | Categories]) -> None:
    """Bound the width before patsy names each column."""
    for name, shape in shapes.items():
        if isinstance(shape, Categories) and not isinstance(shape.contrast, Treatment):
            most = limits.BASIS_COLUMNS if isinstance(shape.contrast, patsy.Poly) else limits.CONTRAST_LEVELS
            if len(shape.levels) > most:
                raise FormulaError(
                    f"{name} has {len(shape.levels):,} levels, and the limit for its contrast is {most:,}. "
                    "Use the default contrast, which gives the same fit."
                )
    widths = {}
    for term in terms:
        used = [shapes[name] for name in term]
        if sum(isinstance(shape, Categories) for shape in used) > limits.FACTORS_IN_A_TERM:
            raise FormulaError(
                f"{':'.join(term)} crosses more than {limits.FACTORS_IN_A_TERM} factors, the limit. "
                "Combine some of them into one column."
            )
        full = math.prod(shape if isinstance(shape, int) else len(shape.levels) for shape in used)
        _refuse_width(full, ":".join(term))
        widths[":".join(term)] = math.prod(s if isinstance(s, int) else len(s.levels) - 1 for s in used)
    _refuse_width(sum(widths.values()), max(widths, key=widths.__getitem__, default=""))


def _refuse_width(width: int, widest: str) -> None:
    if width > limits.COLUMNS:
        raise FormulaError(
            f"The design would have {width:,} columns or more, and the limit is {limits.COLUMNS:,}. "
            f"Its widest term is {widest}: drop it, merge some of its levels, or absorb it after a |."
        )


class _EmptyVariable:
    """A variable with no rows, which follows patsy's protocol for factors."""

    origin = None

    def __init__(self, name: str, shape: int | Categories) -> None:
        self._name, self.shape = name, shape

    def name(self) -> str:
        return self._name

    __repr__ = name

    def memorize_passes_needed(self, state: object, environment: object) -> int:
        return 0

    def eval(self, state: object, data: object) -> object:
        if isinstance(self.shape, int):
            return np.empty((0, self.shape))
        return patsy.builtins.C([], self.shape.contrast, levels=list(self.shape.levels))

    def coded(self, coding: patsy.ContrastMatrix) -> Factor:
        """The factor that patsy's choice of coding makes of this variable."""
        if isinstance(self.shape, int):
            return Factor(self._name, tuple(f"[{i}]" for i in range(self.shape)) if self.shape > 1 else ("",))
        levels, suffixes = list(self.shape.levels), tuple(coding.column_suffixes)
        if not isinstance(self.shape.contrast, Treatment):
            return Factor(self._name, suffixes, len(levels), contrast=np.asarray(coding.matrix, float))
        indicated = np.arange(len(levels))
        if len(suffixes) < len(levels):
            indicated = np.delete(indicated, self.shape.contrast.base(levels))
        return Factor(self._name, suffixes, len(levels), indicated)
