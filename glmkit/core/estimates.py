"""What a fit leaves behind when its rows are gone: all that is printed, tested, predicted from and saved."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.basis import Basis
from glmkit.design.spec import DesignSpec
from glmkit.solvers.contract import Predictor

# A two-way variance below this share of a one-way variance is rounding error about 0, whose sign means nothing.
CANCELLED = 1e-9

Form = Callable[[Array], Array]
"""What makes the variances or the covariance of some estimates from a covariance of theta, such as V -> g'Vg."""


class CovarianceInfo(NamedTuple):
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

    Take variances through `variances`, since `covariance` is not always the whole answer. Under two-way clustering
    `one_way_covariances` holds that of each way alone. Under hc2 and hc3, g' `unit_leverage` g is positive if the
    estimate with gradient g rests on a row of leverage 1.
    """

    model: str
    title: str
    formula: str
    design: DesignSpec
    predictor: Predictor
    theta: Array
    covariance: Array
    bases: tuple[Basis, ...]
    names: tuple[Hashable, ...]
    params: Array
    errors: CovarianceInfo
    level: float
    statistics: Mapping[str, Any]
    notes: tuple[str, ...]
    one_way_covariances: tuple[Array, ...] = ()
    unit_leverage: Array | None = None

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

    def variances(self, form: Form) -> Array:
        """The variances of some estimates, NaN where they rest on a row of leverage 1.

        Two-way clustering subtracts a matrix. A variance that this leaves negative takes the larger one-way variance.
        """
        variances = form(self.covariance)
        if self.one_way_covariances:
            larger = np.maximum(*map(form, self.one_way_covariances))
            variances = np.where(variances > CANCELLED * larger, variances, larger)
        if self.unit_leverage is not None:
            variances = np.where(form(self.unit_leverage) > 0, np.nan, variances)
        return np.asarray(np.maximum(variances, 0.0))

    def with_covariance(self, change: Form) -> "Estimates":
        """The estimates with every covariance of theta scaled, or cut down to fewer parameters."""
        return replace(
            self,
            covariance=change(self.covariance),
            one_way_covariances=tuple(map(change, self.one_way_covariances)),
            unit_leverage=None if self.unit_leverage is None else change(self.unit_leverage),
        )

    def reported(self, covariance: Array) -> Array:
        """A covariance of theta as one of `params`, with zeros where they are omitted."""
        return self.expand(self.expand(covariance).T)

    @cached_property
    def _reported_variances(self) -> Array:
        return self.variances(lambda covariance: self.reported(covariance).diagonal())

    @cached_property
    def reported_covariance(self) -> Array:
        """The covariance of `params`, with their `variances` on its diagonal."""
        blank = 0.0 * self._reported_variances
        matrix: Array = self.reported(self.covariance) + blank + blank[:, None]
        np.fill_diagonal(matrix, self._reported_variances)
        return matrix

    @cached_property
    def std_errors(self) -> Array:
        """NaN for a coefficient that is omitted."""
        return np.asarray(np.sqrt(self._reported_variances) + 0.0 * self.params)

    @property
    def takes_one_way(self) -> Mask:
        """Which coefficients have a one-way variance in place of the two-way one."""
        return np.asarray(self._reported_variances > np.maximum(self.reported(self.covariance).diagonal(), 0.0))


def expand(bases: tuple[Basis, ...], working: Array) -> Array:
    """Apply each basis to its equation's coefficients. Any that follow, such as ancillary ones, are left out."""
    start, equations = 0, []
    for basis in bases:
        equations.append(basis.expand(working[start : start + len(basis.kept)]))
        start += len(basis.kept)
    return equations[0] if len(equations) == 1 else np.concatenate(equations)
