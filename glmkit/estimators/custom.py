"""What a user's own likelihood needs to become a model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.options import ColumnLike
from glmkit.core.spec import ModelSpec, Response
from glmkit.core.statistics import Statistics
from glmkit.design.blocks import Block
from glmkit.errors import ConvergenceError, GlmkitError, choose
from glmkit.estimators.convergence import maximise
from glmkit.families.ancillary import WithAncillary
from glmkit.families.links import Linked, link_named
from glmkit.results.building import build_estimates, last_as_ancillary, omissions
from glmkit.results.details import Details
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Derivatives, fixed_part
from glmkit.solvers.likelihood import ConditionedDesign

_ROLES = {"y", "weights", "offset", "exposure", "trials", "time", "panel", "cluster0", "cluster1"}

Likelihood = Callable[..., tuple[Array, Any, Any]]  # the derivatives are nested in lists under ancillary=


@dataclass(frozen=True)
class LikelihoodDetails(Details):
    """The link of a user's model."""

    link: str


save_as("likelihood details", LikelihoodDetails, "link")


@dataclass(frozen=True)
class _Objective:
    """A user's function, which takes the response, other columns and ancillary parameters where ours take a block."""

    function: Likelihood
    columns: tuple[str, ...]
    ancillary: Mapping[str, str]

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        columns = {name: block.auxiliary[name] for name in self.columns}
        if not self.ancillary:
            return Derivatives(*np.broadcast_arrays(*self.function(eta, block.y, **columns)))
        is_log = np.array([False, *(scale == "log" for scale in self.ancillary.values())])[:, None]
        values = np.where(is_log, np.exp(eta), eta)
        value, scores, curvatures = self.function(
            eta[0], block.y, **columns, **dict(zip(self.ancillary, values[1:], strict=True))
        )
        score = _by_row(scores, block.size)
        curvature = np.array([_by_row(row, block.size) for row in curvatures])
        # The chain rule, for a parameter that is estimated as its log.
        slopes = np.where(is_log, values, 1.0)
        curvature *= slopes * slopes[:, None]
        curvature[np.diag_indices(len(eta))] -= is_log * slopes * score
        return Derivatives(value, slopes * score, curvature)

    def fails(self, block: Block) -> Mask:
        """The rows that have no likelihood at the start."""
        eta = np.zeros((1 + len(self.ancillary), block.size))
        eta[0] = fixed_part(block)
        return np.asarray(~np.isfinite(self(eta if self.ancillary else eta[0], block).value))


def _by_row(entries: Iterable[ArrayLike], size: int) -> Array:
    return np.array([np.broadcast_to(entry, size) for entry in entries], float)


def maximum_likelihood(
    call: ModelCall,
    likelihood: Likelihood,
    *,
    title: str,
    link: str | float = "identity",
    columns: Mapping[str, ColumnLike] | None = None,
    offset: ColumnLike | None = None,
    ancillary: Mapping[str, str] | None = None,
) -> Result:
    """Fit a model whose rows depend on the coefficients through one linear predictor, eta. Call it under `register`.

    likelihood  a function of (eta, y, **columns, **ancillary) that gives each row's log likelihood, its derivative in
                eta, and minus its second derivative. With ancillary parameters, the second is a list and the third a
                list of lists, in eta and then in each parameter. It must be finite at eta = 0.
    link        what `predict` and `margins` undo to get from eta to a mean
    columns     other columns that the likelihood takes, by name, each in any form that an option takes
    ancillary   other parameters by name, each with the scale on which it is estimated: "identity", which starts at 0,
                or "log" for a positive one, which starts at 1
    """
    columns = dict(columns or {})
    scales = {name: choose("ancillary", scale, ("identity", "log")) for name, scale in (ancillary or {}).items()}
    if reserved := (columns.keys() | scales.keys()) & _ROLES or columns.keys() & scales.keys():
        raise GlmkitError(f"The name {min(reserved)!r} already has a role. Rename it in columns= or ancillary=.")
    sample = call.sample(auxiliary={**columns, "offset": offset}, estimates_dispersion=False, likelihood=True)
    # A prediction needs none of the likelihood's own columns.
    auxiliary = {role: variable for role, variable in sample.design.auxiliary.items() if role not in columns}
    sample = replace(sample, design=replace(sample.design, auxiliary=auxiliary))
    objective = _Objective(likelihood, tuple(columns), scales)
    linked = Linked(link_named(link))
    predictor = WithAncillary(linked, len(scales)) if scales else linked
    conditioned = ConditionedDesign.of(sample)
    units = np.append(conditioned.units, np.ones(len(scales)))
    try:
        maximum = maximise(conditioned, predictor, objective, np.zeros(len(units)), units)
    except ConvergenceError:
        fault = f"The likelihood of {sample.design.response.name} is not finite at the start"
        sample.refuse(objective.fails, fault, "Check that those rows are in the model's range.")
        raise
    notes, empty = omissions(conditioned.rows, conditioned.squares)
    logged = [name for name, scale in scales.items() if scale == "log"]
    response: Response = "binomial" if linked.link.top == 1 else "continuous"
    estimates = build_estimates(
        call,
        sample,
        maximum.optimum,
        ModelSpec(title, "likelihood", response, distribution=call.model, link=linked.link.name),
        Statistics(llf=maximum.value),
        refit=maximum.refit,
        notes=notes,
        empty=empty,
        ancillary=last_as_ancillary(maximum.optimum.theta, list(scales), logged),
    )
    return Result(estimates, LikelihoodDetails(linked.link.name), sample, maximum.optimum)
