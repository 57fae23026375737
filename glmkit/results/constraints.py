"""`constraints=`: a fit under linear restrictions, made from the same fit without them.

A model takes the option by registering a `Restate`, which says what the restrictions change in its own statistics.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Ancillary, Estimates, expand
from glmkit.core.spec import Constraints
from glmkit.core.statistics import Statistics
from glmkit.design.rows import Rows
from glmkit.errors import FormulaError, GlmkitError
from glmkit.inference import hypotheses
from glmkit.inference.combinations import Coefficients, Combination
from glmkit.results.building import build_estimates, with_f_test
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.result import Result
from glmkit.solvers.constraints import constrain
from glmkit.solvers.contract import Optimum

Restate = Callable[[Fit, Optimum, float, int], tuple[Statistics, Details]]
"""From the fit without constraints, the optimum under them, the objective's loss and their count."""

NEED_FREE_COEFFICIENTS = (
    "anova",
    "linearity",
    "ovtest",
    "bgodfrey",
    "influence",
    "method='profile'",
    "method='wild'",
)
_NOT_FREE = "{name} takes every coefficient to be free. Use test(), or fit the model without constraints=."


def likelihood_restated(fit: Fit, optimum: Optimum, loss: float, count: int) -> tuple[Statistics, Details]:
    """The `Restate` of a log likelihood whose details hold no estimates but ancillary ones."""
    return Statistics(llf=fit.estimates.statistics.llf - loss), fit.details


def constrained(call: ModelCall, given: object, estimator: Callable[[ModelCall], Result], restate: Restate) -> Result:
    """The estimator's fit under the `given` equations."""
    fit = estimator(call.without_errors())
    free, sample = fit.estimates, fit.estimation_sample
    if free.spec.criterion not in ("least squares", "likelihood", "quasi-likelihood") or call.parts.effects:
        raise GlmkitError(
            "constraints= is for plain least squares and likelihoods, with no penalty and no absorbed effects. "
            "Leave those out, or write the effects as C(g)."
        )
    is_estimated = np.concatenate([basis.mask for basis in free.bases])
    if free.parameter_count != len(free.theta) or np.isnan(free.params[is_estimated]).any():
        raise GlmkitError(
            f"constraints= starts from the fit without them, and that is on a boundary. {' '.join(free.notes[-1:])} "
            "Impose them on the simpler model."
        )
    texts, equations = _read(free, given)
    gradients, values = (
        np.array([each.gradient for each in equations]),
        np.array([-(each.constant or 0) for each in equations]),
    )
    if sample.unseparated and _touches_aliases(free, gradients):
        raise GlmkitError("The constraints concern coefficients that predict some rows perfectly. Drop those terms.")
    matrix = hypotheses.in_working_basis(free, gradients)
    optimum, loss = constrain(fit.optimum, matrix, values, fit.details.criterion(fit.optimum))
    optimum = fit.details.moved(optimum)
    statistics, details = restate(fit, optimum, loss, len(values))
    lost_df = optimum.lost_df - len(values) if free.spec.uses_t else optimum.lost_df
    optimum = replace(optimum, dispersion=1.0 if statistics.scale is None else statistics.scale, lost_df=lost_df)
    gradients = gradients[:, : len(free.params)]
    fixed, params = _fixed(gradients), expand(free.bases, optimum.theta)
    # Rounding would leave a coefficient that is set to 0 at 1e-17.
    params[fixed] = _exactly(gradients, values)[fixed]
    refusals = {**dict.fromkeys(NEED_FREE_COEFFICIENTS, _NOT_FREE), **free.spec.refusals}
    constraints = Constraints(tuple(texts), gradients, values, fixed)

    def refit(rows: Rows) -> Array:
        start = replace(fit.optimum, rows=rows, theta=optimum.theta)
        return constrain(start, matrix, values, fit.details.criterion(start))[0].theta

    estimates = build_estimates(
        replace(call, notes=[]),
        replace(sample, notes=()),
        optimum,
        replace(free.spec, constraints=constraints, refusals=refusals),
        statistics._replace(wald_chi2=math.nan, llnull=None, llr=None, llr_pvalue=None, prsquared=None),
        refit=refit,
        # What is said of an exact fit no longer holds.
        notes=[*call.notes, *(sample.notes if free.statistics.ssr == 0 else free.notes)],
        empty=free.empty,
        coefficients=free.coefficients,
        bases=free.bases,
        params=params + 0.0 * free.params,
        ancillary=[_moved(each, optimum.theta - free.theta) for each in free.ancillary],
        uncounted=free.parameter_count - len(free.theta) - len(values),
        relative_spreads=free.relative_spreads,
    )
    estimates = _with_model_test(replace(estimates, design=free.design, predictor=free.predictor), free)
    copies = {each.name: each.value for each in estimates.ancillary if each.name in details.statistics()}
    return Result(estimates, replace(details, **copies), sample, optimum)


def _read(estimates: Estimates, given: object) -> tuple[list[str], list[Combination]]:
    """The equations that the earlier ones do not imply, each with its text."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise FormulaError(f"constraints= takes equations as text, such as 'x = 20, _cons = 0', not {given!r}.")
    stated = [each for text in texts for each in Coefficients(estimates).hypotheses(text)]
    for shown, equation in stated:
        if equation.constant is None or equation.gradient[len(estimates.params) :].any():
            raise FormulaError(f"The constraint {shown} is not linear in the coefficients. Write the model for nls.")
        if not equation.gradient.any():
            raise FormulaError(f"The constraint {shown} restricts no coefficient. Leave it out.")
    if not stated:
        raise FormulaError("constraints= has no equation. Write one such as 'x = 20', or leave it out.")
    kept = hypotheses.independent(estimates, [equation for _, equation in stated], "constraints")
    return [stated[at][0] for at in kept], [stated[at][1] for at in kept]


def _touches_aliases(estimates: Estimates, gradients: Array) -> bool:
    aliased = np.concatenate([basis.null_space.any(axis=1) for basis in estimates.bases])
    return bool(gradients[:, : len(aliased)][:, aliased].any())


def _scaled(gradients: Array) -> tuple[Array, Array]:
    sizes = np.abs(gradients).max(axis=0)
    sizes[sizes == 0] = 1.0
    return gradients / sizes, sizes


def _fixed(gradients: Array) -> Mask:
    """Which coefficients the constraints determine."""
    return np.asarray(np.square(np.linalg.qr(_scaled(gradients)[0].T)[0]).sum(axis=1) > 1 - 1e-12)


def _exactly(gradients: Array, values: Array) -> Array:
    """Coefficients that meet the constraints, by elimination, which keeps round numbers round."""
    chosen = qr(_scaled(gradients)[0], mode="r", pivoting=True)[1][: len(values)]
    solution = np.zeros(gradients.shape[1])
    solution[chosen] = np.linalg.solve(gradients[:, chosen], values)
    return solution + 0.0


def _moved(parameter: Ancillary, step: Array) -> Ancillary:
    """An ancillary parameter after a step in theta, which holds it, or its log if it is positive."""
    change = float(parameter.gradient @ step)
    if not parameter.positive:
        return parameter._replace(value=parameter.value + change)
    ratio = math.exp(change / parameter.value)
    return parameter._replace(value=parameter.value * ratio, gradient=parameter.gradient * ratio)


def _with_model_test(estimates: Estimates, free: Estimates) -> Estimates:
    """Wald's test that the slopes which are not fixed are all 0. It is NaN if the constraints rule that out."""
    assert estimates.spec.constraints is not None
    is_slope = np.array([each.term != "Intercept" for each in estimates.coefficients])
    # A model may test the slopes of its first equation alone.
    slopes = np.flatnonzero(is_slope & ~np.isnan(estimates.params))[: int(free.statistics.df_model)]
    slopes = slopes[~estimates.spec.constraints.fixed[slopes]]
    zeros = Coefficients(estimates).each(slopes.tolist())
    try:
        tested = [zeros[at] for at in hypotheses.independent(estimates, zeros)] if zeros else []
        chi2, df = hypotheses.wald_chi2(estimates, tested) if tested else math.nan, len(tested)
    except GlmkitError:
        chi2, df = math.nan, int(np.linalg.matrix_rank(estimates.spec.constraints.matrix[:, slopes]))
        df = len(slopes) - df
    estimates = replace(estimates, statistics=estimates.statistics._replace(wald_chi2=chi2, df_model=df))
    return with_f_test(estimates) if estimates.spec.uses_t else estimates
