"""Starting values for a generalised linear model."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError, GlmkitError, did_you_mean
from glmkit.families.distributions import Likelihood, trials
from glmkit.solvers.boundary import find_inside
from glmkit.solvers.contract import fixed_part

Start = Mapping[str, float] | Sequence[float] | pd.Series | Array


class MeanResponse(NamedTuple):
    """The `eta` of the mean response, the mean `offset`, and a `unit` in which to measure changes in eta.

    It is `degenerate` if all of the response lies at one end of its range.
    """

    eta: float
    offset: float
    unit: float
    degenerate: bool = False

    @classmethod
    def of(cls, rows: Rows, likelihood: Likelihood) -> "MeanResponse":
        low, high = likelihood.family.means
        link = likelihood.link

        def sums(block: Block) -> Array:
            size = trials(block)
            terms = size, block.y, np.abs(block.y) if low < 0 else 0.0, fixed_part(block) * size
            return np.array([block.total(term) for term in terms])

        size, *totals = rows.bare.reduce(sums)
        mean, magnitude, offset = (float(total / size) for total in totals)
        if not low < mean < high or not (magnitude := magnitude or mean):
            return cls(0.0, 0.0, 1.0, degenerate=True)
        # A Gaussian response may have a mean that its link cannot give.
        if not (0 < mean < link.top or link.name == "identity" or (link.name == "inverse" and mean)):
            mean = min(magnitude, link.top / 2)
        return cls(link.of(mean), offset, 1.0 if link.dimensionless else link.of(magnitude))

    def start(self, rows: Rows, likelihood: Likelihood, units: Array) -> Array:
        """Coefficients that give every row about the mean response, and none a mean that is out of range."""
        if rows.info.has_intercept and not (self.offset and likelihood.is_bounded):
            return np.append(self.eta - self.offset, np.zeros(rows.width - 1))
        if (inside := find_inside(rows, likelihood.bounds, self.eta, units)) is None:
            raise ConvergenceError("No coefficients keep every mean in range. Add an intercept, or use another link.")
        return inside


def given_start(rows: Rows, start: Start) -> Array:
    """The working coefficients for a user's `start=`."""
    names = rows.info.names
    if isinstance(start, Mapping | pd.Series):
        for name in set(start.keys()) - set(names):
            raise GlmkitError(f"start= names {name!r}, which is not a coefficient.{did_you_mean(name, names)}")
        start = [start.get(name, 0.0) for name in names]
    values = np.ravel(start)
    if len(values) != len(names) or values.dtype.kind not in "iuf":
        raise GlmkitError(f"start= needs {len(names)} numbers, one for each coefficient, or a dict of them by name.")
    # An earlier fit's omitted coefficients are NaN.
    values = np.nan_to_num(values.astype(float), posinf=math.inf, neginf=-math.inf)
    values[:1] += rows.basis.shift @ values
    return rows.basis.working(values)
