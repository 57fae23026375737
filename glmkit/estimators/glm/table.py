"""The parts of Stata's tables that are particular to generalised linear models."""

import math

from glmkit.core.estimates import Estimates
from glmkit.families.distributions import Likelihood
from glmkit.report import coefficients, headers
from glmkit.report.elements import Beside, Element, Facts, Row
from glmkit.report.numbers import count, general


def glm_header(estimates: Estimates, name: str, likelihood: Likelihood) -> list[Element]:
    """AIC and BIC are the standard ones, not those of Stata's `glm`."""
    statistics, df = estimates.statistics, estimates.statistics.df_resid or math.nan
    family, link = likelihood.family, likelihood.link
    sums = [("Deviance", statistics.deviance or 0.0), ("Pearson", statistics.pearson_chi2 or 0.0)]
    left = [estimates.spec.title, f"Optimization     : {'IRLS' if family.quasi else 'ML'}", ""]
    right = [
        ("Number of obs", count(statistics.nobs)),
        ("Residual df", count(statistics.df_resid)),
        ("Scale parameter", general(statistics.scale)),
        *((f"(1/df) {name}", general(value / df)) for name, value in sums),
    ]
    counts = "trials" in estimates.design.auxiliary
    variance = family.variance_formula.replace("1-u", "1-u/n" if counts else "1-u")
    odds = counts and link.name == "logit"
    function = link.formula.format(u="u/n" if counts and not odds else "u", q="(n-u)" if odds else "(1-u)")
    functions = [
        f"{f'Variance function: V(u) = {variance}':<49} [{_titled(name)}]",
        f"{f'Link function    : g(u) = {function}':<49} [{_titled(link.name)}]",
    ]
    measures = Facts([*left, *((name, general(value, 12)) for name, value in sums)], 17, 13)
    elements: list[Element] = [Beside(measures, Facts(right, 16, 11)), Facts(functions)]
    if not family.quasi:
        criteria = Facts([("AIC", general(statistics.aic)), ("BIC", general(statistics.bic))], 16, 11)
        elements.append(Beside(Facts(["", headers.log_likelihood(estimates, 12)], 17, 13), criteria))
    return elements


def _titled(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("gaussian", "Gaussian")


def alpha_sections(alpha: float, std_error: float, level: float) -> list[list[Row]]:
    """Alpha, and its log, from which its interval comes."""
    if not alpha:
        return [[Row("alpha", coefficients.remarked("0", "boundary"))]]
    logged = coefficients.ancillary_row("/lnalpha", math.log(alpha), std_error / alpha, False, None, level)
    return [[logged], [coefficients.ancillary_row("alpha", alpha, std_error, True, None, level)]]
