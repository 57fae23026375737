"""What kind of model a fit is. Shared code learns that here, and never from a model's name or its statistics."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from glmkit.arrays import Array, Mask
from glmkit.data.tables import Variable

Criterion = Literal["least squares", "likelihood", "quasi-likelihood", "penalised", "loss"]
Response = Literal["continuous", "count", "binomial", "categories"]


class Ratio(NamedTuple):
    """What exp(b) is called, and what exp(_cons) is the baseline of."""

    title: str
    baseline: str


class Boundary(NamedTuple):
    """A `parameter` that cannot be below 0, and the `distribution` that the model has when it is 0."""

    parameter: str
    distribution: str


class Constraints(NamedTuple):
    """The coefficients are such that `matrix @ params == values`. That leaves some of them `fixed`."""

    texts: tuple[str, ...]
    matrix: Array
    values: Array
    fixed: Mask


@dataclass(frozen=True)
class ModelSpec:
    """The facts that decide what follows a fit.

    criterion      what was optimised
    response       what the mean is the mean of: "binomial" for the events among some trials, and "categories" for
                   the probability of each of the `outcomes`
    distribution   models can be nested only if they share this and the `link`
    normal_errors  whether the response is the predictor plus a normal error, whose variance is the `scale`
    logs_response  whether the model itself takes the log of the response
    event          the label of a binomial response that counts as a success
    outcomes       the labels of the means, if each row has several
    equation       what the first level of the index of `params` is called, if there are several equations
    breaks         how many breakpoints in the `axis` were searched for
    curvature      whether the criterion has second derivatives, which leverage and profiles need
    constraints    the linear restrictions that were imposed
    refusals       methods that do not suit the model although it meets their requirements, each with its reason
    """

    title: str
    criterion: Criterion
    response: Response = "continuous"
    distribution: str = ""
    link: str | None = "identity"
    normal_errors: bool = False
    logs_response: bool = False
    event: Hashable | None = None
    outcomes: tuple[Hashable, ...] = ()
    equation: str = "equation"
    ratio: Ratio | None = None
    boundary: Boundary | None = None
    axis: Variable | None = None
    breaks: int = 0
    curvature: bool = True
    constraints: Constraints | None = None
    refusals: Mapping[str, str] = field(default_factory=dict)

    @property
    def uses_t(self) -> bool:
        """Whether tests use t and F, where a likelihood's use z and chi-squared."""
        return self.criterion in ("least squares", "loss")

    def heading(self, eform: bool) -> str:
        """What a table calls the coefficients, or their exponentials."""
        if not eform:
            return "Coefficient"
        return self.ratio.title if self.ratio else "exp(b)"
