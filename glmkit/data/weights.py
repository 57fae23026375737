"""The four kinds of weights, which agree on the coefficients and differ in the count of rows and the errors."""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array
from glmkit.data.model_frame import AUXILIARY, ModelFrame

KINDS = ("analytic", "frequency", "probability", "importance")


@dataclass(frozen=True)
class Weighting:
    """How a sample is weighted. `total` is the sum of the weights as given; blocks hold them times `scale`."""

    name: str
    kind: str
    total: float
    scale: float
    log_total: float  # the sum of the logs of the scaled weights, which a Gaussian likelihood needs

    @classmethod
    def of(cls, name: str, kind: str, sums: Array, rows: int, rescale: bool) -> "Weighting":
        scale = rows / sums[0] if rescale else 1.0
        log_total = 0.0 if kind == "frequency" else sums[1] + rows * np.log(scale)
        return cls(name, kind, float(sums[0]), float(scale), float(log_total))


def weight_sums(frame: ModelFrame, name: str, kind: str) -> Array:
    """The sum of a partition's weights and of their logs, once they are known to be valid."""
    weights = frame.data[AUXILIARY + "weights"]
    frame.refuse(weights < 0, f"The weight {name} is negative", "Correct those rows, or leave them out.")
    if kind == "frequency" and weights.dtype.kind == "f":
        remedy = "Round it, or choose another weight_type."
        frame.refuse(weights != np.rint(weights), f"The frequency weight {name} is not a whole number", remedy)
    used = np.asarray(frame.among_used(weights), float)
    return np.array([used.sum(), 0.0 if kind == "frequency" else np.log(used).sum()])
