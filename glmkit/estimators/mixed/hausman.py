"""Hausman's test of random effects against fixed effects."""

from collections.abc import Hashable

import numpy as np
from scipy.linalg import block_diag

from glmkit.core.estimates import Estimates
from glmkit.errors import GlmkitError, flag
from glmkit.estimators.mixed.details import MixedDetails
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Grid, Notes, Row
from glmkit.report.numbers import general
from glmkit.report.outputs import Test
from glmkit.results.fit import Fit

# A combination that the efficient fit estimates better by less than this share of its variance is not compared.
_NO_GAIN = 1e-9


def hausman(fixed: Fit, random: Fit, *, sigmamore: bool = False) -> Test:
    """Test that the random effects are unrelated to the regressors, from the slopes that two fits share.

    As in Stata's `hausman`, `fixed` is consistent either way, and `random` is efficient if the hypothesis holds.
    `sigmamore` takes both covariances from the residual variance of `random`, so the statistic cannot be negative.

    >>> import glmkit as gk, numpy as np, pandas as pd
    >>> x, error = np.random.default_rng(0).normal(size=(2, 200))
    >>> df = pd.DataFrame({"x": x, "g": np.arange(200) % 20}).eval("y = x + g % 3 + @error")
    >>> gk.hausman(df.regress("y ~ x | g"), df.regress("y ~ x + (1 | g)")).df
    1
    """
    flag("sigmamore", sigmamore)
    fixed, random = sorted(map(_checked, (fixed, random)), key=lambda fit: isinstance(fit.details, MixedDetails))
    if isinstance(fixed.details, MixedDetails) == isinstance(random.details, MixedDetails):
        raise GlmkitError(
            "hausman compares a fit of fixed effects with one of random: 'y ~ x | g' and 'y ~ x + (1 | g)'."
        )
    if fixed.response_title != random.response_title:
        raise GlmkitError(f"The fits explain {fixed.response_title} and {random.response_title}. Fit one response.")
    fits = fixed.estimates, random.estimates
    ours, theirs = map(_slopes, fits)
    if not (names := [name for name in ours if name in theirs]):
        raise GlmkitError("The fits share no slope to compare. Give both a regressor that varies within the groups.")
    places = [[slopes[name] for name in names] for slopes in (ours, theirs)]
    consistent, efficient = (each.params[own] for each, own in zip(fits, places, strict=True))
    larger, smaller = (each.reported_covariance[np.ix_(own, own)] for each, own in zip(fits, places, strict=True))
    if sigmamore:
        larger = larger * (fits[1].statistics.scale or np.nan) / (fits[0].statistics.scale or np.nan)
    # In these coordinates the first covariance is the identity, so the rank does not depend on the units.
    whitening = np.linalg.inv(np.linalg.cholesky(larger))
    gains, axes = np.linalg.eigh(whitening @ (larger - smaller) @ whitening.T)
    kept = np.abs(gains) > _NO_GAIN
    chi2 = float(((axes.T @ whitening @ (consistent - efficient))[kept] ** 2 / gains[kept]).sum())
    notes = _row_notes(*fits)
    if gains.min() < -_NO_GAIN:
        notes.append("Note: the difference of the covariances is not positive definite. Pass sigmamore=True.")
    heading = ["Hausman test", "H0: Difference in coefficients not systematic"]
    test = Test.of(Statistic(chi2, int(kept.sum())), heading)
    gaps = (larger - smaller).diagonal()
    figures = np.array([consistent, efficient, consistent - efficient, np.sqrt(np.where(gaps < 0, np.nan, gaps))]).T
    rows = [Row(str(name), list(map(general, own))) for name, own in zip(names, figures, strict=True)]
    grid = Grid((13, 13, 13, 13), [Row("", ["Fixed", "Random", "Difference", "Std. err."])], [rows])
    return Test([grid, *test.elements, Notes(notes)], chi2, test.df, None, test.p_value)


def _checked(given: object) -> Fit:
    # A fit that was made through smf holds one of ours.
    if not isinstance(fit := getattr(given, "result", given), Fit):
        raise GlmkitError(f"hausman compares two fitted models, not a {type(given).__name__}.")
    if hasattr(fit.details, "endogeneity"):
        raise GlmkitError("To compare instrumental variables with least squares, call endogeneity() on the iv fit.")
    estimates = fit.estimates
    if estimates.spec.distribution != "gaussian" or estimates.spec.link != "identity" or not estimates.statistics.scale:
        raise GlmkitError(
            f"hausman compares linear models that are not exact, and this {estimates.model} fit is not one."
        )
    if not estimates.errors.model_based:
        raise GlmkitError(
            f"The fit of {estimates.formula!r} has robust errors, under which neither fit is efficient. Use the "
            "default vce, or add the regressors' means by group to the mixed model, and test() them under cluster=."
        )
    return fit


def _slopes(estimates: Estimates) -> dict[Hashable, int]:
    """The position of each slope whose value does not depend on which collinear column was omitted."""
    aliases = block_diag(*(basis.null_space for basis in estimates.bases))
    return {
        each.name: i
        for i, each in enumerate(estimates.coefficients)
        if each.term != "Intercept" and not np.isnan(estimates.params[i]) and not aliases[i].any()
    }


def _row_notes(fixed: Estimates, random: Estimates) -> list[str]:
    ours, theirs = fixed.statistics.nobs, random.statistics.nobs
    if ours > theirs:
        raise GlmkitError(
            f"The fits use different rows: {ours:,} and {theirs:,}. Fit the fixed effects with subset=random.sample."
        )
    if ours == theirs:
        return []
    return [f"Note: the fits use {ours:,} and {theirs:,} rows. They should differ only by groups of one row."]
