"""Fits by maximum likelihood with restricted coefficients. They need the cross products, and not the rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import null_space

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.inference.distributions import critical_value
from glmkit.inference.profile import interval_ends
from glmkit.solvers.mixed.criterion import Criterion, Iterate
from glmkit.solvers.mixed.elimination import Orthogonalised
from glmkit.solvers.mixed.search import minimise
from glmkit.threads import with_borrowed_threads


def _minimum(criterion: Criterion) -> Iterate:
    return with_borrowed_threads(lambda: minimise(criterion).point)


@dataclass(frozen=True)
class Likelihood:
    """The unrestricted `criterion`, whose response is the residual about the theta at `origin`."""

    criterion: Criterion
    origin: Array

    @cached_property
    def best(self) -> Iterate:
        return _minimum(self.criterion)

    def deviance_lost(self, gradients: Array, values: Array | float = 0.0) -> float:
        """Twice the log likelihood that it costs to hold `theta @ gradients` at some values."""
        if not gradients.size:
            return 0.0
        bread, theta = self.best.bread, self.origin + self.best.theta
        multipliers = np.linalg.solve(gradients.T @ bread @ gradients, theta @ gradients - values)
        nearest = theta - bread @ gradients @ multipliers
        spread = np.sqrt(bread.diagonal())[:, None]
        free = spread * null_space(np.linalg.qr(gradients * spread)[0].T)
        # The design is cut down to the free directions, and the response becomes the residual about `nearest`.
        change = np.vstack([np.column_stack([free, self.origin - nearest]), np.eye(free.shape[1] + 1)[-1]])
        products = self.criterion.data.products
        across = tuple(np.tensordot(change.T, each, 1) for each in products.across)
        data = Orthogonalised(replace(products, gram=change.T @ products.gram @ change, across=across))
        return _minimum(replace(self.criterion, data=data)).deviance - self.best.deviance

    def intervals(self, estimates: Estimates, level: float) -> Array:
        """The two ends of each coefficient's profile interval."""

        def distance(gradient: Array, value: float) -> float:
            return math.sqrt(max(self.deviance_lost(gradient[:, None], value), 0.0))

        ends, critical = np.full((len(estimates.params), 2), np.nan), critical_value(level, None)
        for i in np.flatnonzero(estimates.std_errors > 0):
            gradient = estimates.expansion[i]
            centre = gradient @ (self.origin + self.best.theta)
            ends[i] = interval_ends(partial(distance, gradient), centre, estimates.std_errors[i], critical)
        return ends
