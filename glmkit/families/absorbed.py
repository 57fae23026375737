"""The predictor of a model with absorbed effects."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.design.blocks import Block, Jacobian
from glmkit.design.projection import Projection
from glmkit.families.links import Linked
from glmkit.solvers.contract import fixed_part


class Connection(NamedTuple):
    """The connected group of each level of a `later` effect and of an `earlier` one, which are given by role.

    A constant can move from one effect to the other within each group.
    """

    earlier: str
    later: str
    earlier_groups: Positions
    later_groups: Positions


@dataclass(frozen=True, eq=False)
class WithEffects(Linked):
    """Theta holds the coefficients of the working columns net of the effects, and last a constant.

    `effects` has the fit of each working column on the effects, and then the predictor's own. Those are held fixed, so
    the Jacobian is the columns net of the effects, as the sandwich needs.
    """

    effects: Projection = field(kw_only=True)
    connections: tuple[Connection, ...] = ()

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        columns = np.vstack([block.matrix(), np.zeros(block.size)])
        self.effects.subtract(columns, block.auxiliary)
        level = fixed_part(block) - columns[-1]
        columns[-1] = 1.0
        return theta @ columns + level, Block(columns, auxiliary=block.auxiliary)

    def coefficients(self, theta: Array) -> Array:
        """Those of the indicators beside the design's own columns. The first effect takes the constant."""
        values: Array = self.effects.coefficients[-1] - theta[:-1] @ self.effects.coefficients[:-1]
        values[self.effects.indicators[0].span] += theta[-1]
        return values
