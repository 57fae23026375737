"""Absorbed effects as columns that are never written out, and their values in each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array

EFFECT = "effect "
"""Starts the role of an absorbed effect's groups, and of each variable in which it has a slope."""


class Indicators(NamedTuple):
    """A column for each of the `size` codes of a `role`, from position `start` among those of all the effects.

    For a slope, each is multiplied by the variable in the role `slope`, less that level's entry in `centres`.
    """

    role: str
    start: int
    size: int
    slope: str | None = None
    centres: Array | None = None

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)

    def scaled(self, values: Array, auxiliary: Mapping[str, Array]) -> Array:
        """Per-row values times each row's entry in its own column."""
        if self.slope is None or self.centres is None:
            return values
        return np.asarray(values * (auxiliary[self.slope] - self.centres.take(auxiliary[self.role])))


@dataclass(frozen=True, eq=False)
class Projection:
    """Some variables' fits on the effects. `coefficients` has a row for each, and a column for each indicator.

    `sizes` and `spreads` are the variables' norms about 0 and about their means, beside which a residual may be noise.
    """

    indicators: tuple[Indicators, ...]
    coefficients: Array
    sizes: Array = field(default_factory=lambda: np.empty(0))
    spreads: Array = field(default_factory=lambda: np.empty(0))

    def leading(self, count: int) -> "Projection":
        """The fits of the first variables."""
        return Projection(self.indicators, self.coefficients[:count], self.sizes[:count], self.spreads[:count])

    def subtract(self, columns: Array, auxiliary: Mapping[str, Array], first: int = 0) -> None:
        """Take the fitted values from the columns in place, from the variable at `first` on."""
        for each in self.indicators:
            codes = auxiliary[each.role]
            for column, values in zip(columns[first:], self.coefficients[first:, each.span], strict=False):
                column -= each.scaled(values.take(codes), auxiliary)

    def fitted(self, auxiliary: Mapping[str, Array]) -> Array:
        """The fitted values, with shape (variables, rows)."""
        columns = np.zeros((len(self.coefficients), len(auxiliary[self.indicators[0].role])))
        self.subtract(columns, auxiliary)
        return np.negative(columns, out=columns)
