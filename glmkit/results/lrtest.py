"""The likelihood ratio test of two fits, and the checks that the two are nested."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.core.keywords import checks_arguments
from glmkit.design.rows import Part, Rows
from glmkit.errors import GlmkitError
from glmkit.families.absorbed import WithEffects
from glmkit.inference import prediction
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Facts
from glmkit.report.numbers import fixed
from glmkit.report.outputs import Test, aligned
from glmkit.results.fit import Fit
from glmkit.solvers.least_squares import least_squares
from glmkit.solvers.projecting import net_of_effects


@checks_arguments
def lrtest(small: Fit, big: Fit) -> Test:
    """Test a model against a larger one that contains it, given in either order: Stata's `lrtest`.

    Both must be fitted by maximum likelihood to the same rows. Poisson against nbreg tests alpha = 0, on its boundary.
    Fits by REML are made again by ML, unless their fixed parts are the same.

    >>> import glmkit as gk
    >>> engel = gk.datasets.load("engel")
    >>> gk.lrtest(gk.ols("food ~ income", engel), gk.ols("food ~ income + I(income ** 2)", engel)).df
    1
    """
    small, big = _fit_of(small), _fit_of(big)
    for fit in (small, big):
        _refuse_without_likelihood(fit)
    _refuse_other_rows(*sorted((small, big), key=lambda fit: fit.estimates.parameter_count))
    (small, notes), (big, others) = _comparable(small, big), _comparable(big, small)
    small, big = sorted((small, big), key=lambda fit: fit.estimates.parameter_count)
    inner, outer = small.estimates, big.estimates
    if inner.spec.breaks != outer.spec.breaks:
        raise GlmkitError(
            f"The fits have different numbers of estimated breaks, {inner.spec.breaks} and {outer.spec.breaks}, and "
            "then the likelihood ratio is not chi-squared. Use break_test(), or breaks='auto'."
        )
    boundary = outer.spec.boundary
    if boundary and boundary.distribution != inner.spec.distribution:
        boundary = None
    is_alike = inner.spec.link == outer.spec.link and (boundary or inner.spec.distribution == outer.spec.distribution)
    ratio, df = 2 * (outer.statistics.llf - inner.statistics.llf), outer.parameter_count - inner.parameter_count
    if not is_alike or not df or ratio < -1e-8 * (1 + abs(outer.statistics.llf)) or _is_outside_span(small, big):
        raise GlmkitError(
            f"Neither of {inner.model} {inner.formula!r} and {outer.model} {outer.formula!r} is the other with fewer "
            "coefficients, so they are not nested. Compare their aic or bic."
        )
    first, second = (each.model if inner.formula == outer.formula else each.formula for each in (inner, outer))
    heading = ["Likelihood-ratio test", f"Assumption: {first} nested within {second}"]
    heading += [f"Note: {note}" for note in dict.fromkeys([*notes, *others])]
    statistic = Statistic(max(ratio, 0.0), df)
    if boundary:
        return _on_boundary(statistic, [*heading, f"{boundary.parameter} = 0 is on the boundary"])
    return Test.of(statistic, heading, "LR ")


def _comparable(fit: Fit, other: Fit) -> tuple[Fit, list[str]]:
    estimates, notes = fit.details.comparable(fit.estimates, other.estimates, other.details)
    return replace(fit, estimates=estimates), notes


def _on_boundary(statistic: Statistic, heading: list[str]) -> Test:
    """Under the null, half of all samples put the parameter at 0, which gives an even mixture of two chi-squareds."""
    value, df, _ = statistic
    with_one_fewer = Statistic(value, df - 1).p_value if df > 1 else float(value == 0)
    p_value = (statistic.p_value + with_one_fewer) / 2
    name = "chibar2(01)" if df == 1 else f"chibar2({df - 1}, {df})"
    facts = aligned([(f"LR {name}", fixed(value, 2)), ("Prob >= chibar2", fixed(p_value, 4))])
    return Test([Facts(heading), facts], *statistic, p_value)


def _fit_of(given: object) -> Fit:
    # A fit that was made through smf holds one of ours.
    if not isinstance(fit := getattr(given, "result", given), Fit):
        raise GlmkitError(f"lrtest compares two fitted models, not a {type(given).__name__}.")
    return fit


def _refuse_without_likelihood(fit: Fit) -> None:
    estimates = fit.estimates
    if not math.isfinite(estimates.statistics.llf) or estimates.spec.criterion == "penalised":
        raise GlmkitError(
            f"The {estimates.model} fit of {estimates.formula!r} maximises no plain likelihood: it is a quasi, "
            "penalised or exact fit. Use test() on the larger model."
        )
    if not estimates.errors.model_based:
        raise GlmkitError(
            f"The fit of {estimates.formula!r} has robust errors (vce={estimates.errors.kind!r}), and the "
            "likelihood ratio is not valid where they are needed. Use test() on the larger model."
        )


def _refuse_other_rows(small: Fit, big: Fit) -> None:
    remedy = "Fit the smaller model with subset=big.sample, and the same response and weights."
    sizes = [fit.estimates.statistics.nobs for fit in (small, big)]
    if sizes[0] != sizes[1]:
        raise GlmkitError(f"The fits use different rows: {sizes[0]:,} and {sizes[1]:,}. {remedy}")
    if not have_same_rows(small, big):
        raise GlmkitError(f"The fits use different rows, responses or weights. {remedy}")


def have_same_rows(first: Fit, second: Fit) -> bool:
    """Whether two fits share their rows, response and weights, as far as a saved model can tell."""
    if first.estimates.statistics.nobs != second.estimates.statistics.nobs:
        return False
    if not (first.known_sample and second.known_sample):
        return first.response_title == second.response_title
    ours, theirs = (fit.optimum.rows.parts.reduce(_fingerprint) for fit in (first, second))
    # Labels tell rows apart only within one frame.
    return bool(ours[0] == theirs[0] and (ours[1] != theirs[1] or ours[2] == theirs[2]))


def _fingerprint(part: Part) -> Array:
    """Hashes, in which order does not count, of the used responses and weights, all the labels, and the used labels."""
    auxiliary = {**part.auxiliary, **part.labels}
    roles = [role for role in ("y", "weights", "trials") if role in auxiliary]
    values = pd.DataFrame({role: auxiliary[role][part.positions] for role in roles})
    labels = pd.util.hash_pandas_object(part.index).to_numpy()
    hashes = pd.util.hash_pandas_object(values.astype(float), index=False).to_numpy(), labels, labels[part.positions]
    return np.array([each.sum() for each in hashes])


def _breaks_constraints(inner: Estimates, outer: Estimates) -> bool:
    """Whether the smaller model's coefficients fail a constraint of the larger one."""
    if not (constraints := outer.spec.constraints):
        return False
    known = dict(zip(inner.coefficients, np.nan_to_num(inner.params), strict=True))
    terms = constraints.matrix * [known.get(coefficient, 0.0) for coefficient in outer.coefficients]
    return bool((np.abs(terms.sum(axis=1) - constraints.values) > 1e-8 * np.abs(terms).sum(axis=1)).any())


def _is_outside_span(small: Fit, big: Fit) -> bool:
    """Whether the columns of the larger model are seen to be unable to make the smaller one's linear predictor."""
    if _breaks_constraints(small.estimates, big.estimates) or big.details.excludes(big.estimates, small.estimates):
        return True
    if not (small.known_sample and big.known_sample) or big.estimates.spec.breaks or big.estimates.absorbed:
        return False
    ours, theirs = small.optimum.rows, big.optimum.rows
    if not (theirs.width and ours.parts.in_memory and theirs.parts.in_memory and ours.mask("").equals(theirs.mask(""))):
        return False
    inner, outer = (_first_predictor(fit.estimates, rows) for fit, rows in [(small, ours), (big, theirs)])
    rows = theirs.with_vector("y", inner - outer, "lrtest")
    if isinstance(predictor := big.estimates.predictor, WithEffects):
        rows = net_of_effects(rows, predictor.effects.indicators)
    solution = least_squares(rows)
    return bool(solution.ssr > 1e-10 * solution.gram[-1, -1] + 1e-20 * (outer @ outer))


def _first_predictor(estimates: Estimates, rows: Rows) -> Array:
    return np.asarray(np.atleast_2d(rows.collect(partial(prediction.point, estimates, "link"), "lrtest"))[0])
