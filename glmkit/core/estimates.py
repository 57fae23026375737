"""What remains of a fit without its rows: all that is printed, tested, predicted from and saved."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics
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
    clusters: tuple[tuple[str, int], ...] = ()  # each way of clustering, with its count

    @property
    def n_clusters(self) -> int | None:
        """The count of clusters. Of two ways it is the smaller, which sets the degrees of freedom."""
        return min((count for _, count in self.clusters), default=None)

    @property
    def model_based(self) -> bool:
        """Whether the errors assume that the model's variance is right."""
        return self.kind in ("classical", "eim")


class Coefficient(NamedTuple):
    """The coefficient of a column of the design, in one `equation` if the model has several."""

    equation: Hashable | None
    term: str

    @property
    def name(self) -> Hashable:
        """Its label in `params`."""
        return self.term if self.equation is None else (self.equation, self.term)

    @property
    def label(self) -> str:
        """Its name in a test, spelt as in Stata."""
        return self.term if self.equation is None else f"[{self.equation}]{self.term}"


class Ancillary(NamedTuple):
    """A parameter that multiplies no column, such as a variance or a cutpoint, with its `gradient` in theta.

    It can be tested, but is no part of `params` or of the model's test. A `positive` one has the interval of its log.
    """

    name: str
    value: float
    gradient: Array
    positive: bool = False


class Absorbed(NamedTuple):
    """An absorbed effect or slope. The errors allow for its `levels` less the `redundant`, which are all if nested."""

    name: str
    levels: int
    redundant: int
    is_nested: bool = False


@dataclass(frozen=True, eq=False)
class Estimates:
    """`params` are the values of the `coefficients`, NaN where omitted. `empty` names the cells that have no rows.

    `theta` and `covariance` are in the working basis, where predictions and tests lose no digits. It has one of
    `bases` for each equation, which `expand` applies. Any `ancillary` parameters come last in theta.
    `parameter_count` is what the information criteria count.

    Take variances through `variances`, since `covariance` is not always the whole answer. Under two-way clustering
    `one_way_covariances` holds that of each way alone. Under hc2 and hc3, g' `unit_leverage` g is positive if the
    estimate with gradient g depends on a row of leverage 1.

    Take degrees of freedom through `degrees_of_freedom`. They differ among estimates if there are `covariance_slopes`:
    the derivatives of `covariance` in estimated variance parameters that are uncorrelated and have a variance of 1.
    """

    model: str
    spec: ModelSpec
    formula: str
    design: DesignSpec
    predictor: Predictor
    theta: Array
    covariance: Array
    bases: tuple[Basis, ...]
    coefficients: tuple[Coefficient, ...]
    params: Array
    errors: CovarianceInfo
    level: float
    statistics: Statistics
    parameter_count: int
    notes: tuple[str, ...]
    one_way_covariances: tuple[Array, ...] = ()
    unit_leverage: Array | None = None
    covariance_slopes: tuple[Array, ...] = ()
    ancillary: tuple[Ancillary, ...] = ()
    empty: tuple[str, ...] = ()
    absorbed: tuple[Absorbed, ...] = ()
    relative_spreads: Array | None = None  # the standard deviation of each column, over that of the response
    smearing: tuple[object, ...] = ()  # kept for a logged response when the rows are not
    spans: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # the range of each column, likewise
    steps: Mapping[str, Sequence[object]] = field(default_factory=dict)  # of a stepwise selection
    extras: Mapping[str, object] = field(default_factory=dict)  # further statistics of a user's own model
    labels: Mapping[str, str] = field(default_factory=dict)  # what tables and plots call the columns

    @property
    def has_covariance(self) -> bool:
        return self.errors.kind != "none"

    @cached_property
    def equations(self) -> tuple[Hashable, ...]:
        """The labels of the equations, if the coefficients are grouped in any."""
        return tuple(dict.fromkeys(each.equation for each in self.coefficients if each.equation is not None))

    @property
    def classes(self) -> Sequence[object]:
        """The labels of a response that is one of several outcomes. Of two, the event is the last."""
        if self.spec.response != "binomial":
            return self.spec.outcomes if self.spec.response == "categories" else ()
        event = 1 if self.spec.event is None else self.spec.event
        return sorted(self.design.response.levels or [0, 1], key=lambda level: bool(level == event))

    @property
    def by_term(self) -> dict[str, float]:
        """The coefficients of a model that has one equation."""
        return {each.term: value for each, value in zip(self.coefficients, self.params.tolist(), strict=True)}

    @cached_property
    def standardised(self) -> Array:
        """The coefficients in standard deviations."""
        return self.params * (np.nan if self.relative_spreads is None else self.relative_spreads)

    @cached_property
    def values(self) -> Array:
        """`params`, followed by the ancillary parameters. `expansion` has a row for each."""
        return np.append(self.params, [parameter.value for parameter in self.ancillary])

    @cached_property
    def ancillary_errors(self) -> Array:
        gradients = np.reshape([parameter.gradient for parameter in self.ancillary], (-1, len(self.theta)))
        return self.delta_errors(gradients) if self.ancillary else np.empty(0)

    def delta_errors(self, gradients: Array) -> Array:
        """The delta method's standard errors, from a row of derivatives in theta for each estimate."""
        if not self.has_covariance:
            return np.full(gradients.shape[:-1], np.nan)
        return np.sqrt(self.variances(_quadratic(gradients)))

    def delta_df(self, gradients: Array) -> Array | int | None:
        """The degrees of freedom that go with `delta_errors`."""
        return self.degrees_of_freedom(_quadratic(gradients))

    def degrees_of_freedom(self, form: Form) -> Array | int | None:
        """Those of the t tests of some estimates: Satterthwaite's for each, one count for all, or None for z."""
        if not self.covariance_slopes:
            return self.errors.df
        with np.errstate(divide="ignore", invalid="ignore"):
            variances = form(self.covariance)
            df = 2 / sum((form(slope) / variances) ** 2 for slope in self.covariance_slopes)
        return np.where(variances == 0, self.errors.df or np.inf, df)

    @cached_property
    def coefficient_df(self) -> Array | int | None:
        """The degrees of freedom of `params`."""
        df = self.degrees_of_freedom(lambda matrix: self.reported(matrix).diagonal())
        return df + 0.0 * self.params if isinstance(df, np.ndarray) else df

    def expand(self, working: Array) -> Array:
        """Working coefficients as reported ones, for a vector or for each column of a matrix."""
        return expand(self.bases, working)

    @cached_property
    def expansion(self) -> Array:
        """The derivatives of the reported coefficients in theta, and then of the ancillary parameters."""
        return np.vstack([self.expand(np.eye(len(self.theta))), *(each.gradient for each in self.ancillary)])

    def variances(self, form: Form) -> Array:
        """The variances of some estimates, NaN where they depend on a row of leverage 1.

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
        """The estimates with every covariance of theta scaled, or reduced to fewer parameters."""
        return replace(
            self,
            covariance=change(self.covariance),
            one_way_covariances=tuple(map(change, self.one_way_covariances)),
            unit_leverage=None if self.unit_leverage is None else change(self.unit_leverage),
            covariance_slopes=tuple(map(change, self.covariance_slopes)),
        )

    def reported(self, covariance: Array) -> Array:
        """A covariance of theta as one of `params`, with zeros where they are omitted."""
        matrix = self.expand(self.expand(covariance).T)
        if constraints := self.spec.constraints:
            matrix[constraints.fixed] = matrix[:, constraints.fixed] = 0.0
        return matrix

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
        if not self.has_covariance:
            return np.nan * self.params
        return np.asarray(np.sqrt(self._reported_variances) + 0.0 * self.params)

    @property
    def takes_one_way(self) -> Mask:
        """Which coefficients have a one-way variance in place of the two-way one."""
        return np.asarray(self._reported_variances > np.maximum(self.reported(self.covariance).diagonal(), 0.0))


def _quadratic(gradients: Array) -> Form:
    return lambda matrix: ((gradients @ matrix) * gradients).sum(axis=-1)


def expand(bases: tuple[Basis, ...], working: Array) -> Array:
    """Apply each basis to its equation's coefficients. Any that follow, such as ancillary ones, are left out."""
    if len(bases) == 1:
        return bases[0].expand(working[: len(bases[0].kept)])
    start = 0
    equations = []
    for basis in bases:
        equations.append(basis.expand(working[start : start + len(basis.kept)]))
        start += len(basis.kept)
    return np.concatenate(equations)
