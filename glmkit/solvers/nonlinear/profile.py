"""The least sum of squares with one parameter held, as that parameter moves away from its estimate."""

import math
from dataclasses import dataclass, field, replace

from glmkit.arrays import Array
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.solution import settled


@dataclass
class Profile:
    """Of the parameter at `position`, out to a `distance` of `critical`. `scale` is the residual variance."""

    criterion: SumOfSquares
    best: Iterate
    position: int
    scale: float
    critical: float
    _path: list[Array] = field(default_factory=list)

    def distance(self, value: float) -> float:
        """The root of the F statistic of a value, or of the bound if it lies beyond one."""
        return self._fitted(value)[0]

    def confirmed(self, end: float) -> float:
        """The end of an interval, or NaN if it is only where the fits began to stall and so overstate the distance."""
        if not math.isfinite(end):
            return end
        distance, converged = self._fitted(end)
        return end if converged and math.isclose(distance, self.critical, rel_tol=1e-3) else math.nan

    def _fitted(self, value: float) -> tuple[float, bool]:
        j, bounds = self.position, self.criterion.bounds
        value = min(max(value, bounds.lower[j]), bounds.upper[j])
        # Starting from the nearest fit inside the interval keeps to one valley.
        nearest = min([self.best.theta, *self._path], key=lambda theta: abs(theta[j] - value))
        point = settled(replace(self.criterion, bounds=bounds.holding(j, value)), nearest, tolerance=1e-7, most=100)
        distance = math.sqrt(max(point.ssr - self.best.ssr, 0.0) / self.scale)
        if distance < self.critical:
            self._path.append(point.theta)
        return distance, point.converged
