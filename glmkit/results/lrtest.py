"""The likelihood ratio test of two fits, and the many ways in which two fits are not fit for one."""

import math
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.rows import Part, Rows
from glmkit.errors import GlmkitError
from glmkit.inference import prediction
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Facts
from glmkit.report.numbers import fixed
from glmkit.report.outputs import Test, aligned
from glmkit.results.hypotheses import Hypotheses
from glmkit.solvers.least_squares import least_squares


def lrtest(small: Hypotheses, big: Hypotheses) -> Test:
    """Test a model against a larger one that contains it, given in either order: Stata's `lrtest`.

    Both must be fitted by maximum likelihood to the same rows. Poisson against nbreg tests alpha = 0, on its boundary.

    >>> import glmkit as gk
    >>> engel = gk.datasets.load("engel")
    >>> gk.lrtest(gk.ols("food ~ income", engel), gk.ols("food ~ income + I(income ** 2)", engel)).df
    1
    """
    # A fit made through smf holds ours.
    small, big = (getattr(fit, "result", fit) for fit in (small, big))
    for fit in (small, big):
        _refuse_without_likelihood(fit)
    small, big = sorted((small, big), key=_size)
    _refuse_other_rows(small, big)
    if len(counts := {fit.estimates.statistics.get("breaks", 0) for fit in (small, big)}) > 1:
        raise GlmkitError(
            f"The fits have different numbers of estimated breaks, {min(counts)} and {max(counts)}, and then the "
            "likelihood ratio is not chi-squared. Use break_test(), or breaks='auto'."
        )
    on_boundary = (_kind(small), _kind(big)) == (("poisson", "log"), ("negative_binomial", "log"))
    found = Statistic(2 * (big.llf - small.llf), _size(big) - _size(small))
    same_kind = on_boundary or _kind(small) == _kind(big)
    if not same_kind or not found.df or found.value < -1e-8 * (1 + abs(big.llf)) or _sticks_out(small, big):
        raise GlmkitError(
            f"Neither of {small.model} {small.formula!r} and {big.model} {big.formula!r} is the other with fewer "
            "coefficients, so they are not nested. Compare their aic or bic."
        )
    found = found._replace(value=max(found.value, 0.0))
    inner, outer = (fit.model if small.formula == big.formula else fit.formula for fit in (small, big))
    heading = ["Likelihood-ratio test", f"Assumption: {inner} nested within {outer}"]
    if not on_boundary:
        return Test.of(found, heading, "LR ")
    # Half of all Poisson samples put alpha at 0, which leaves an even mixture of two chi-squared distributions.
    fewer = found._replace(df=found.df - 1).p_value if found.df > 1 else float(found.value == 0)
    p_value, name = (
        (found.p_value + fewer) / 2,
        "chibar2(01)" if found.df == 1 else f"chibar2({found.df - 1}, {found.df})",
    )
    facts = aligned([(f"LR {name}", fixed(found.value, 2)), ("Prob >= chibar2", fixed(p_value, 4))])
    return Test([Facts([*heading, "alpha = 0 is on the boundary"]), facts], *found, p_value)


def _size(fit: Hypotheses) -> int:
    """The count of parameters, which the AIC holds whatever they are."""
    return round(float(fit.aic / 2 + fit.llf))


def _kind(fit: Hypotheses) -> tuple[object, object]:
    """The distribution and the link, which nested models share."""
    found = fit.estimates.statistics
    if "family" in found:
        given = "alpha" in found and "alpha_se" not in found
        return (found["family"], found["alpha"]) if given else found["family"], found.get("link")
    if "rmse" in found:
        return "lognormal" if found.get("error") == "multiplicative" else "gaussian", "identity"
    return fit.model, None


def _refuse_without_likelihood(fit: Hypotheses) -> None:
    if not hasattr(fit, "estimates"):
        raise GlmkitError(f"lrtest compares two fitted models, not a {type(fit).__name__}.")
    if not math.isfinite(fit.llf) or fit.estimates.statistics.get("firth"):
        raise GlmkitError(
            f"The {fit.model} fit of {fit.formula!r} maximises no plain likelihood: it is a quasi, penalised or exact "
            "fit. Use test() on the larger model."
        )
    if not fit.estimates.errors.model_based:
        raise GlmkitError(
            f"The fit of {fit.formula!r} has robust errors (vce={fit.estimates.errors.kind!r}), and the likelihood "
            "ratio is not valid where they are needed. Use test() on the larger model."
        )


def _refuse_other_rows(small: Hypotheses, big: Hypotheses) -> None:
    remedy = "Fit the smaller model with subset=big.sample, and the same response and weights."
    if small.nobs != big.nobs:
        raise GlmkitError(f"The fits use different rows: {small.nobs:,} and {big.nobs:,}. {remedy}")
    if small._fitted_to and big._fitted_to:
        ours, theirs = (fitted[1].rows.parts.reduce(_fingerprint) for fitted in (small._fitted_to, big._fitted_to))
        # Labels tell rows apart only within one frame.
        differ = ours[0] != theirs[0] or (ours[1] == theirs[1] and ours[2] != theirs[2])
    else:
        differ = small._response != big._response
    if differ:
        raise GlmkitError(f"The fits use different rows, responses or weights. {remedy}")


def _fingerprint(part: Part) -> Array:
    """Hashes, in which order does not count, of the used responses and weights, all the labels, and the used labels."""
    auxiliary = {**part.auxiliary, **part.labels}
    values = pd.DataFrame(
        {role: auxiliary[role][part.positions] for role in ("y", "weights", "trials") if role in auxiliary}
    )
    labels = pd.util.hash_pandas_object(part.index).to_numpy()
    hashes = pd.util.hash_pandas_object(values.astype(float), index=False).to_numpy(), labels, labels[part.positions]
    return np.array([each.sum() for each in hashes])


def _sticks_out(small: Hypotheses, big: Hypotheses) -> bool:
    """Whether the columns of the larger model are seen to be unable to make the smaller one's linear predictor."""
    if not (small._fitted_to and big._fitted_to) or big.estimates.statistics.get("breaks"):
        return False
    ours, theirs = small._fitted_to[1].rows, big._fitted_to[1].rows
    if not (theirs.width and ours.parts.in_memory and theirs.parts.in_memory and small.sample.equals(big.sample)):
        return False
    inner, outer = (_first_predictor(fit.estimates, rows) for fit, rows in [(small, ours), (big, theirs)])
    left = least_squares(theirs.with_vector("y", inner - outer, "lrtest"))
    return bool(left.ssr > 1e-10 * left.gram[-1, -1] + 1e-20 * (outer @ outer))


def _first_predictor(estimates: Estimates, rows: Rows) -> Array:
    return np.asarray(np.atleast_2d(rows.collect(partial(prediction.point, estimates, "link"), "lrtest"))[0])
