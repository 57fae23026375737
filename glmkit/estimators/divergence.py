"""Refuses a likelihood that has no finite maximum, and names the parameters that are not determined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from glmkit.arrays import Array
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError, GlmkitError, SeparationError, listing
from glmkit.estimators.convergence import Maximum
from glmkit.solvers.contract import Optimum
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import Criterion, OptimizeResult, SummedCriterion, newton, quick_newton
from glmkit.solvers.separation import typical_units

# A direction is flat if it has less than this share of the information of one row.
_FLAT = 1e-7
_FURTHER_STEPS = 60


@dataclass(frozen=True)
class Parameters:
    """What each entry of theta is called, or "" if it cannot be a cause, and its unit. `weight` is a typical row's.

    `typical` gives the units from medians, since one extreme value makes an ordinary variance look large.
    """

    response: str
    names: Sequence[str]
    units: Array
    weight: float
    typical: Callable[[], Array]

    @classmethod
    def of(cls, response: str, design: ConditionedDesign, scale: float = 1.0, where: str = "") -> "Parameters":
        """The coefficients of a design, whose predictor is in units of `scale`."""
        rows = design.rows
        names = [rows.info.names[j] for j in rows.basis.kept]
        names = ["" if name == "Intercept" else name + where for name in names]
        units = design.units
        return cls(response, names, scale * units, design.mean_weight, lambda: scale * typical_units(rows, units))

    def joined(self, other: "Parameters") -> "Parameters":
        """These, followed by the others."""
        return replace(
            self,
            names=[*self.names, *other.names],
            units=np.append(self.units, other.units),
            typical=lambda: np.append(self.typical(), other.typical()),
        )

    def with_constants(self, *names: str) -> "Parameters":
        """These, followed by ancillary parameters whose unit is 1."""
        ones = np.ones(len(names))
        return self.joined(replace(self, names=names, units=ones, typical=lambda: ones))

    def without_first(self) -> "Parameters":
        return replace(self, names=self.names[1:], units=self.units[1:], typical=lambda: self.typical()[1:])

    def is_regular(self, result: OptimizeResult) -> bool:
        """Whether the result is a strict maximum. Under separation the steps can vanish, but the variances are huge."""
        if result.bread is None:
            return False
        least = result.bread.diagonal() * self.weight * _FLAT
        return bool((least < self.units**2).all() or (least < np.maximum(self.units, self.typical()) ** 2).all())

    def continued(self, criterion: Criterion, attempt: OptimizeResult) -> OptimizeResult:
        """A quick attempt, with more steps if it has not converged."""
        if attempt.bread is not None:
            return attempt
        return newton(criterion, attempt.theta, self.units, steps=_FURTHER_STEPS, shortest=1e-6)

    def solution(self, criterion: Criterion, result: OptimizeResult) -> tuple[Array, Array]:
        """Theta and the bread, or an error that names the parameters in which the likelihood is flat."""
        if result.bread is None or not self.is_regular(result):
            raise self.failure(criterion, result)
        return result.theta + result.step, result.bread

    def refitted(self, criterion: Criterion, theta: Array) -> Array:
        """The maximum of a criterion that differs little from the one whose maximum is theta."""
        return self.solution(criterion, self.continued(criterion, quick_newton(criterion, theta, self.units)))[0]

    def maximum(self, criterion: SummedCriterion, result: OptimizeResult) -> Maximum:
        """The maximum of a sum over rows."""
        theta, bread = self.solution(criterion, result)

        def refit(other: Rows) -> Array:
            return self.refitted(replace(criterion, rows=other), theta)

        optimum = Optimum(criterion.rows, criterion.predictor, criterion.objective, theta, bread)
        return Maximum(optimum, result.value, refit)

    def directions(self, criterion: Criterion, theta: Array) -> tuple[Array, Array, Array]:
        """The directions in which the criterion is flat at theta and the others, as columns; and their units."""
        curvature, units = criterion(theta, True).curvature, np.maximum(self.units, self.typical())
        assert curvature is not None
        scaled = curvature * units * units[:, None] / self.weight
        information, axes = np.linalg.eigh(scaled if np.isfinite(scaled).all() else np.eye(len(theta)))
        is_flat = np.abs(information) < max(100 * _FLAT, 1e-14 * information.max())
        return axes[:, is_flat], axes[:, ~is_flat], units

    def failure(self, criterion: Criterion, result: OptimizeResult) -> GlmkitError:
        """The error for a result that is not a strict maximum."""
        flat, _, units = self.directions(criterion, result.theta)
        # Under complete separation every direction is flat, and the cause is the one that theta has followed.
        drift = np.abs(flat @ (flat.T @ (result.theta / units)))
        shares = (drift if drift.max() > 3 else np.linalg.norm(flat, axis=1)) * [bool(name) for name in self.names]
        names = list(compress(self.names, shares > max(shares.max() / 20, 1e-3)))
        if not names:
            return ConvergenceError(
                f"The likelihood of {self.response} did not converge to a maximum. "
                "Check for extreme values, or use fewer terms."
            )
        return SeparationError(
            f"No finite estimate exists for {listing(names)}: {self.response} is predicted perfectly in some rows, or "
            f"no row has information on {'them' if names[1:] else 'it'}. Leave out or coarsen the terms concerned."
        )


def finite_maximum(
    design: ConditionedDesign, criterion: SummedCriterion, start: Array, parameters: Parameters
) -> Maximum:
    """The maximum of a likelihood that has at most one, or an error that says why it has none."""
    attempt = design.first_attempt(criterion.predictor, criterion.objective, start, parameters.units)
    return parameters.maximum(criterion, parameters.continued(criterion, attempt))
