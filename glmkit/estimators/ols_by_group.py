"""Plain least squares in all the groups of a frame at once. Any group that needs more care is left to `ols` itself."""

import numpy as np

from glmkit.api.routes import GroupEstimates
from glmkit.arrays import Mask, Positions
from glmkit.core.call import ModelCall
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.formula.evaluation import is_numerical
from glmkit.formula.expression import Call, Lag, StatefulCall, walk
from glmkit.solvers.batched import solve_runs

_MOST_COLUMNS = 60


def ols_by_group(call: ModelCall, edges: Positions) -> GroupEstimates | None:
    """The estimates of the rows from each edge to the next, or None if the groups cannot share one design."""
    options = call.options
    if options.vce != "classical" or options.time is not None or options.panel is not None:
        return None
    try:
        if not _is_row_wise(call):
            return None
        sample = call.sample()
    except GlmkitError:
        # Each group then gives its own error, or has none.
        return None
    rows = sample.rows
    if not 0 < rows.width <= _MOST_COLUMNS:
        return None
    part = rows.parts.only("a fit by group")
    edges = edges if part.used is None else part.used.searchsorted(edges)
    weights = part.among_used(part.auxiliary["weights"]) if sample.counts_weights else None
    nobs = np.diff(edges if weights is None else np.append(0, weights.cumsum(dtype=float))[edges]).round()
    with np.errstate(all="ignore"):
        solved, params, std_errors = solve_runs(rows, edges, nobs)
    solved &= ~_may_end_in_total(sample, edges)
    return GroupEstimates(rows.info.names, solved, params, std_errors, nobs, nobs - rows.width)


def _is_row_wise(call: ModelCall) -> bool:
    """Whether each variable has the same value in a row, whichever group of rows it is computed on."""
    formula = call.parse(call.formula)
    variables = [call.variable(code) for code in (formula.response, *formula.variables)]
    if call.options.weights is not None:
        variables.append(call.column("weights", call.options.weights))
    nodes = (node for variable in variables for node in walk(variable.expression))
    return not any(
        isinstance(node, Lag | StatefulCall) or (isinstance(node, Call) and not is_numerical(node)) for node in nodes
    )


def _may_end_in_total(sample: Sample, edges: Positions) -> Mask:
    """The groups whose last response is the sum of the others, which a fit by itself examines."""
    part = sample.rows.parts.only("a fit by group")
    y = part.among_used(part.auxiliary["y"]).astype(float)
    totals = np.diff(np.append(0.0, y.cumsum())[edges])
    return np.asarray(np.isclose(totals, 2 * y[edges[1:] - 1], rtol=1e-4, atol=0))
