"""What a user's own likelihood needs to become a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError, GlmkitError
from glmkit.estimators.convergence import converged, is_sound
from glmkit.families.links import Linked, link_named
from glmkit.results.building import build_estimates, omissions
from glmkit.results.result import Result
from glmkit.solvers.contract import Derivatives, Optimum, fixed_part
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import SummedCriterion, newton
from glmkit.solvers.separation import typical_units

_ROLES = {"y", "weights", "offset", "exposure", "trials", "time", "panel", "cluster0", "cluster1"}


@dataclass(frozen=True)
class _Objective:
    """A user's function, which takes the response and other columns by name where ours take a block."""

    function: Callable[..., tuple[Array, Array, Array]]
    columns: tuple[str, ...]

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        derivatives = self.function(eta, block.y, **{name: block.auxiliary[name] for name in self.columns})
        return Derivatives(*np.broadcast_arrays(*derivatives))

    def fails(self, block: Block) -> Mask:
        """The rows that have no likelihood when every coefficient is 0."""
        return np.asarray(~np.isfinite(self(fixed_part(block) + np.zeros(block.size), block).value))


def maximum_likelihood(
    call: ModelCall,
    likelihood: Callable[..., tuple[Array, Array, Array]],
    *,
    title: str,
    link: str | float = "identity",
    columns: Mapping[str, Any] | None = None,
    offset: Any = None,
) -> Result:
    """Fit a model whose rows depend on the coefficients through one linear predictor, eta. Call it under `register`.

    likelihood  a function of (eta, y, **columns) that gives three arrays: each row's log likelihood, its derivative
                in eta, and minus its second derivative. It must be finite at eta = 0.
    link        what `predict` and `margins` undo to get from eta to a mean
    columns     other columns that the likelihood takes, by name, each in any form that an option takes
    """
    columns = dict(columns or {})
    if reserved := columns.keys() & _ROLES:
        raise GlmkitError(f"columns= cannot use the name {min(reserved)!r}, which has a role of its own. Rename it.")
    sample = call.sample(auxiliary={**columns, "offset": offset}, estimates_dispersion=False, likelihood=True)
    # A prediction needs none of the likelihood's own columns.
    auxiliary = {role: side for role, side in sample.design.auxiliary.items() if role not in columns}
    sample = replace(sample, design=replace(sample.design, auxiliary=auxiliary))
    objective, predictor = _Objective(likelihood, tuple(columns)), Linked(link_named(link))
    conditioned = ConditionedDesign.of(sample)
    rows, units, start = conditioned.rows, conditioned.units, np.zeros(conditioned.rows.width)
    result = conditioned.maximise(predictor, objective, start, units)
    if not np.isfinite(result.value):
        fault = f"The likelihood of {sample.design.response.name} is not finite at the start"
        sample.refuse(objective.fails, fault, "Check that those rows are in the model's range.")
    theta, bread = converged(rows, result, units)
    if not is_sound(result, units, sample) and not is_sound(result, typical_units(rows, units), sample):
        raise ConvergenceError("The likelihood is flat where the climb ended. Check for perfectly predicted rows.")

    def refit(other: Rows) -> Array:
        return converged(other, newton(SummedCriterion(other, predictor, objective), theta, units), units)[0]

    optimum, (notes, empty) = Optimum(rows, predictor, objective, theta, bread), omissions(rows, conditioned.squares)
    statistics = {"link": predictor.link.name, "empty": empty}
    estimates = build_estimates(
        call, sample, optimum, title=title, refit=refit, llf=result.value, statistics=statistics, notes=notes
    )
    return Result(estimates, sample, optimum)
