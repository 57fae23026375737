"""The columns that solvers work with, which span the same space as the design's but are better conditioned."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.projection import Projection


@dataclass(frozen=True, eq=False)
class Basis:
    """The design's `kept` columns less their `shift`, with some `replaced` by combinations of the shifted columns.

    A year and its square become the year less 2005, and what of the square is not a line in the year.
    `combinations` has a row for each column of the design, and a column for each one replaced. Where columns are
    omitted, a row of the shifted design can be predicted only if its product with `null_vector` is 0, and each
    column of `aliases` is a combination of the shifted columns that is 0 in all the rows of the fit. Any
    absorbed effects add their `null_effects` to that product.
    """

    shift: Array
    kept: Positions
    replaced: Positions
    combinations: Array
    null_vector: Array | None = None
    aliases: Array | None = None
    null_effects: Projection | None = None

    @classmethod
    @lru_cache(maxsize=64)
    def unshifted(cls, width: int) -> "Basis":
        """The design's own columns."""
        return cls.shifted(np.zeros(width))

    @classmethod
    def shifted(cls, shift: Array) -> "Basis":
        """All the columns. Only a design with an intercept can be shifted."""
        return cls(shift, np.arange(len(shift)), np.arange(0), np.empty((len(shift), 0)))

    @property
    def is_plain(self) -> bool:
        """Whether the columns are only shifted."""
        return len(self.kept) == len(self.shift) and not len(self.replaced)

    @cached_property
    def mask(self) -> Mask:
        """Which columns of the design are kept."""
        mask = np.zeros(len(self.shift), bool)
        mask[self.kept] = True
        return mask

    @cached_property
    def slots(self) -> Positions:
        """The place of each replaced column among the kept ones."""
        return np.searchsorted(self.kept, self.replaced)

    @property
    def null_space(self) -> Array:
        """The `aliases`, with no columns if there are none."""
        return np.empty((len(self.shift), 0)) if self.aliases is None else self.aliases

    def narrowed(self, slots: Positions) -> "Basis":
        """The basis with only some of its working columns."""
        kept = self.kept[slots]
        still = np.isin(self.replaced, kept)
        return replace(self, kept=kept, replaced=self.replaced[still], combinations=self.combinations[:, still])

    def expand(self, theta: Array) -> Array:
        """The design's own coefficients from working ones, for a vector or for each column of a matrix."""
        beta = np.zeros((len(self.shift), *theta.shape[1:]))
        beta[self.kept] = theta
        if len(self.replaced):
            beta[self.replaced] = 0.0
            beta += self.combinations @ theta[self.slots]
        beta[:1] -= self.shift @ beta
        return beta

    def working(self, shifted: Array) -> Array:
        """The working coefficients that equal these coefficients of the shifted columns."""
        theta = shifted[self.kept]
        if len(self.replaced):
            own = np.linalg.solve(self.combinations[self.replaced], shifted[self.replaced])
            theta = theta - self.combinations[self.kept] @ own
            theta[self.slots] = own
        return theta
