"""What a fit leaves behind when its rows are gone: all that is printed, tested, predicted from and saved."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.recipe import Recipe
from glmkit.solvers.contract import Predictor


class Errors(NamedTuple):
    """How the standard errors were made. Tests use t and F with `df` degrees of freedom, or z and chi2 if None."""

    kind: str
    df: int | None
    heading: str = ""  # above "std. err." in the table
    remark: str = ""  # above the table

    @property
    def model_based(self) -> bool:
        """Whether the errors take the model's word for the variance."""
        return self.kind in ("classical", "eim")


@dataclass(frozen=True, eq=False)
class Estimates:
    """`params` are the coefficients under their `names`, NaN where omitted. A name may be (equation, column).

    `theta` and `covariance` are in the working basis, where predictions and tests lose no digits. It has one of
    `bases` for each equation, which `expand` applies.
    """

    model: str
    title: str
    formula: str
    recipe: Recipe
    predictor: Predictor
    theta: Array
    covariance: Array
    bases: tuple[Basis, ...]
    names: tuple[Hashable, ...]
    params: Array
    errors: Errors
    level: float
    statistics: Mapping[str, Any]
    notes: tuple[str, ...]

    def expand(self, working: Array) -> Array:
        """Working coefficients as reported ones, for a vector or for each column of a matrix."""
        return expand(self.bases, working)

    @property
    def scalars(self) -> dict[str, Any]:
        """The statistics that fit in one cell of a table."""
        return {name: value for name, value in self.statistics.items() if np.isscalar(value)}

    @cached_property
    def expansion(self) -> Array:
        """The derivatives of the reported coefficients in theta, with a row for each."""
        return self.expand(np.eye(len(self.theta)))

    @cached_property
    def reported_covariance(self) -> Array:
        """The covariance of `params`, with zeros where they are omitted."""
        return self.expand(self.expand(self.covariance).T)

    @cached_property
    def std_errors(self) -> Array:
        """NaN for a coefficient that is omitted."""
        return np.sqrt(np.maximum(self.reported_covariance.diagonal(), 0.0)) + 0.0 * self.params


def expand(bases: tuple[Basis, ...], working: Array) -> Array:
    """Apply each basis to its equation's coefficients. Any that follow, such as ancillary ones, are left out."""
    start, equations = 0, []
    for basis in bases:
        equations.append(basis.expand(working[start : start + len(basis.kept)]))
        start += len(basis.kept)
    return equations[0] if len(equations) == 1 else np.concatenate(equations)
