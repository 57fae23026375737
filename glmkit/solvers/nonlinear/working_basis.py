"""A basis in which the covariance of a curve loses no digits, even if its parameters nearly cancel."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.formula.expression import Call, Node, Parameter
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate

# Up to this variance inflation factor, a variance in the curve's own parameters keeps 12 digits.
_MOST_INFLATION = 1e4


@dataclass(frozen=True, eq=False, kw_only=True)
class RebasedCurve(Curve):
    """A curve whose theta moves its parameters along `directions`, in which its Jacobian is orthogonal.

    Moves count from the estimates, which are `params` and `theta` in the two bases, so that these are not rounded.
    """

    directions: Array
    inverse: Array  # of `directions`
    params: Array
    theta: Array

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Block]:
        eta, jacobian = super().linearise(block, self.params + self.directions @ (theta - self.theta))
        return eta, Block(self.directions.T @ jacobian.dense)

    def working(self, params: Array) -> Array:
        return np.asarray(self.theta + self.inverse @ (params - self.params))


def in_working_basis(curve: Curve, point: Iterate) -> tuple[Curve, Array, Array, Basis]:
    """The predictor, its theta and the inverse of J'WJ at a minimum, and what expands them to the parameters."""
    bread, count = point.bread(), len(point.theta)
    if (bread.diagonal() * point.norms**2).max() <= _MOST_INFLATION:
        return curve, point.theta, bread, Basis.unshifted(count)
    # With the constant first, the other columns are centred, as those of a linear model are.
    constants = _added_parameters(curve.tree)
    order = np.argsort([name not in constants for name in curve.names], kind="stable")
    triangle = qr(point.triangle[:-1, order], mode="r")[0]
    lengths, places = triangle.diagonal(), np.argsort(order)
    unit = triangle / lengths[:, None]
    directions, inverse = lapack.dtrtri(unit)[0][places], unit[:, places]
    theta = inverse @ point.theta
    rebased = RebasedCurve(
        curve.tree, curve.names, curve.logged, directions=directions, inverse=inverse, params=point.theta, theta=theta
    )
    basis = Basis(np.zeros(count), np.arange(count), np.arange(count), directions)
    return rebased, theta, np.diag(lengths**-2.0), basis


def _added_parameters(node: Node) -> set[str]:
    """The parameters that are terms by themselves."""
    if isinstance(node, Call) and node.function in (np.add, np.subtract):
        return {name for operand in node.operands for name in _added_parameters(operand)}
    return {node.name} if isinstance(node, Parameter) else set()
