"""The test of a model against a larger one, as R's `anova` of two fits makes it."""

from dataclasses import replace

from glmkit.core.keywords import checks_arguments
from glmkit.errors import GlmkitError, listing
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Facts, Grid, Row
from glmkit.report.numbers import count, general
from glmkit.report.outputs import Test
from glmkit.results.fit import Fit
from glmkit.results.lrtest import lrtest


@checks_arguments
def anova(small: Fit, big: Fit) -> Test:
    """Test a model against a larger one that contains it, given in either order.

    After least squares this is the extra-sum-of-squares F test, and otherwise the likelihood ratio test.

    >>> import glmkit as gk
    >>> engel = gk.datasets.load("engel")
    >>> test = gk.anova(gk.ols("food ~ income", engel), gk.ols("food ~ income + I(income ** 2)", engel))
    >>> test.df, test.df_resid
    (1, 232)
    """
    # A fit that was made through smf holds one of ours.
    fits = [getattr(given, "result", given) for given in (small, big)]
    for fit in fits:
        if not isinstance(fit, Fit):
            raise GlmkitError(f"anova compares two fitted models, not a {type(fit).__name__}.")
    if any(fit.estimates.spec.criterion != "least squares" for fit in fits):
        return lrtest(small, big)
    for fit in fits:
        if not fit.estimates.errors.model_based:
            raise GlmkitError(
                f"The fit of {fit.estimates.formula!r} has vce={fit.estimates.errors.kind!r}, and the F test of sums "
                "of squares is not valid where that is needed. Use test() on the larger model."
            )
    # Both tests need the same rows, and one model inside the other.
    lrtest(small, big)
    inner, outer = sorted((fit.estimates for fit in fits), key=lambda estimates: -estimates.statistics.df_resid)
    df_inner, df_outer = inner.statistics.df_resid, outer.statistics.df_resid
    ssr_inner, ssr_outer = inner.statistics.ssr, outer.statistics.ssr
    assert ssr_inner is not None and ssr_outer is not None
    df, extra = int(df_inner - df_outer), max(ssr_inner - ssr_outer, 0.0)
    if not df_outer:
        raise GlmkitError("The larger model has as many parameters as rows, so there is no F test. Use more rows.")
    test = Test.of(Statistic(extra / df / (ssr_outer / df_outer), df, int(df_outer)), [])
    formulas = [f"{title}: {each.formula}" for title, each in [("Smaller", inner), ("Larger", outer)]]
    if inner.formula == outer.formula:
        added = [each.label for each in outer.coefficients if each not in inner.coefficients]
        formulas = [f"Model: {outer.formula}", *([f"Only in the larger: {listing(added)}"] if added else [])]
    heading = Facts(["Extra-sum-of-squares F test", *formulas, "Assumption: the smaller is nested within the larger"])
    rows = [("Smaller", ssr_inner, df_inner), ("Larger", ssr_outer, df_outer), ("Difference", extra, df)]
    body = [Row(title, [general(ssr, 11), count(int(degrees))]) for title, ssr, degrees in rows]
    grid = Grid((13, 10), [Row("Model", ["Residual SS", "df"])], [body[:2], body[2:]])
    return replace(test, elements=[heading, grid, test.elements[-1]])
