"""`test(method="wild")`: which fits it suits, and how it prints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmkit.design.groups import group_sizes
from glmkit.errors import GlmkitError, choose, whole_number
from glmkit.families.absorbed import WithEffects
from glmkit.inference.combinations import Combination
from glmkit.inference.hypotheses import Statistic, in_working_basis
from glmkit.inference.wild import WEIGHTS, Draws, WildBootstrap
from glmkit.report.elements import Facts, Notes
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test, aligned
from glmkit.results.fit import Fit
from glmkit.results.requirements import check, has_rows
from glmkit.solvers.contract import Linear, squared_error

_REPS = 9999
_MOST_REPS = 10_000_000
# Below this many clusters, signs give few different p-values.
_FEW_CLUSTERS = 10


@dataclass(frozen=True, repr=False)
class WildTest(Test):
    """The Wald statistic, with a p-value from `reps` replications.

    For one restriction after least squares, `lower` and `upper` bound the values of its left side less its right
    that are not rejected.
    """

    reps: int
    lower: float
    upper: float


def _is_least_squares(fit: Fit) -> str | None:
    optimum, spec = fit.optimum, fit.estimates.spec
    is_linear = type(optimum.predictor) in (Linear, WithEffects) and optimum.objective is squared_error
    if is_linear and spec.criterion == "least squares" and not spec.breaks:
        return None
    return (
        "{name} changes the signs of the residuals of linear least squares, which this {model} fit is not. "
        "Use method='wald', or fit with vce='bootstrap' and cluster=."
    )


def _has_one_clustering(fit: Fit) -> str | None:
    estimates = fit.estimates
    if estimates.errors.kind != "cluster":
        return "{name} draws a weight for each cluster, so it needs clustered errors. Fit with cluster= and no vce=."
    if estimates.one_way_covariances:
        return "{name} draws a weight for each cluster of one column, and this fit has two. Cluster on one of them."
    return None


def wild_test(
    fit: Fit,
    restrictions: Sequence[Combination],
    wald: Statistic,
    heading: Sequence[str],
    reps: int | None,
    seed: int | None,
    weights: str | None,
) -> WildTest:
    """The test of independent linear restrictions, whose Wald statistic is known."""
    check(fit, "method='wild'", has_rows, _is_least_squares, _has_one_clustering)
    if any(restriction.constant is None for restriction in restrictions):
        raise GlmkitError("method='wild' imposes the hypothesis on the fit, so it must be linear. Use method='wald'.")
    reps = whole_number("reps", _REPS if reps is None else reps, least=1)
    if reps > _MOST_REPS:
        raise GlmkitError(f"reps={reps:,} is above the limit of {_MOST_REPS:,}. Lower it.")
    weights = choose("weights", "rademacher" if weights is None else weights, list(WEIGHTS))
    seed = whole_number("seed", 0 if seed is None else seed, least=0)
    estimates, (cluster,) = fit.estimates, fit.estimation_sample.clusters
    predictor = estimates.predictor
    indicators = predictor.effects.indicators if isinstance(predictor, WithEffects) else ()
    # Within one cluster, an effect's residuals sum to 0 whatever the weight.
    is_nested = all(effect.is_nested for effect in estimates.absorbed)
    indicators = () if is_nested else indicators
    draws = Draws(group_sizes(fit.optimum.rows, "cluster0", len(cluster.levels or ())) > 0, reps, seed, weights)
    p_value, lower, upper = fit.details.wild_p_value(fit, restrictions, indicators, draws), math.nan, math.nan
    if p_value is None:
        gradients = in_working_basis(estimates, np.array([each.gradient for each in restrictions]))
        values = np.array([each.value for each in restrictions])
        bootstrap = WildBootstrap(fit.optimum, draws, gradients, values, indicators)
        if len(restrictions) == 1:
            p_value, lower, upper = bootstrap.inverted(estimates.level)
        else:
            p_value = bootstrap.p_value()
    pairs = [(f"F({wald.df}, {wald.df_resid})", fixed(wald.value, 2)), ("Bootstrap Prob > F", fixed(p_value, 4))]
    if not math.isnan(lower):
        pairs.append((f"{100 * estimates.level:.10g}% conf. interval", f"[{general(lower)}, {general(upper)}]"))
    elements = [Facts(["Wild cluster bootstrap, null imposed"]), Facts(heading), aligned(pairs, 20, 10)]
    notes = Notes(_remarks(draws, cluster.title))
    return WildTest([*elements, notes], float(wald.value), wald.df, wald.df_resid, p_value, draws.count, lower, upper)


def _remarks(draws: Draws, title: str) -> list[str]:
    clusters = f"{count(draws.clusters)} clusters in {title}"
    if not draws.is_complete:
        return [f"{count(draws.count)} replications, with {draws.weights.title()} weights for {clusters}."]
    remarks = [f"All {count(draws.count)} sets of signs for {clusters}."]
    if draws.clusters < _FEW_CLUSTERS:
        remarks.append(f"Two tie with the statistic, and if counted would add {2 / draws.count:.3g} to the p-value.")
        remarks.append("For a finer p-value, pass weights='webb'.")
    return remarks
