"""The least sum of squares with one parameter held, as that parameter moves away from its estimate."""

import math
from dataclasses import dataclass, field, replace

from glmkit.arrays import Array
from glmkit.solvers.nonlinear.descent import Point, Surface


@dataclass
class Profile:
    """Of the parameter at `position`. Each fit starts from the nearest before it, so the valley is followed."""

    surface: Surface
    best: Point
    position: int
    _path: list[Array] = field(default_factory=list)

    def rise(self, value: float, enough: float) -> float:
        """How much the sum of squares rises at a value, or at the bound if it lies beyond one.

        A fit that stalls overstates the rise. That does no harm below `enough`, and above it the rise is NaN.
        """
        j, bounds = self.position, self.surface.bounds
        value = min(max(value, bounds.lower[j]), bounds.upper[j])
        nearest = min([self.best.theta, *self._path], key=lambda theta: abs(theta[j] - value))
        point = replace(self.surface, bounds=bounds.holding(j, value)).settle(nearest, tolerance=1e-7, most=100)
        rise = max(point.ssr - self.best.ssr, 0.0)
        # Outside the interval the valley may have been lost, so no later fit starts from there.
        if rise < enough:
            self._path.append(point.theta)
        return rise if point.converged or rise < enough else math.nan
