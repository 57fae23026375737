"""The parts of Stata's tables that are particular to generalised linear models."""

import math

import numpy as np

from glmkit.core.estimates import Estimates
from glmkit.families.distributions import Likelihood
from glmkit.inference.distributions import wald_columns
from glmkit.report import coefficients, headers
from glmkit.report.elements import Beside, Element, Facts, Notes, Row
from glmkit.report.numbers import count, fixed, general


def glm_header(estimates: Estimates, likelihood: Likelihood) -> list[Element]:
    """AIC and BIC are the standard ones, not those of Stata's `glm`."""
    statistics, df = estimates.statistics, estimates.statistics["df_resid"] or math.nan
    family, link = likelihood.family, likelihood.link
    sums = [("Deviance", statistics["deviance"]), ("Pearson", statistics["pearson_chi2"])]
    left = [estimates.title, f"Optimization     : {'IRLS' if family.quasi else 'ML'}", ""]
    right = [
        ("Number of obs", count(statistics["nobs"])),
        ("Residual df", count(statistics["df_resid"])),
        ("Scale parameter", general(statistics["scale"])),
        *((f"(1/df) {name}", general(value / df)) for name, value in sums),
    ]
    counts = "trials" in estimates.design.auxiliary
    variance = family.variance_formula.replace("1-u", "1-u/n" if counts else "1-u")
    odds = counts and link.name == "logit"
    function = link.formula.format(u="u/n" if counts and not odds else "u", q="(n-u)" if odds else "(1-u)")
    functions = [
        f"{f'Variance function: V(u) = {variance}':<49} [{_titled(statistics['family'])}]",
        f"{f'Link function    : g(u) = {function}':<49} [{_titled(link.name)}]",
    ]
    measures = Facts([*left, *((name, general(value, 12)) for name, value in sums)], 17, 13)
    elements: list[Element] = [Beside(measures, Facts(right, 16, 11)), Facts(functions)]
    if not family.quasi:
        criteria = Facts([("AIC", general(statistics["aic"])), ("BIC", general(statistics["bic"]))], 16, 11)
        elements.append(Beside(Facts(["", headers.log_likelihood(estimates, 12)], 17, 13), criteria))
    return elements


def _titled(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("gaussian", "Gaussian")


def fixed_rows(estimates: Estimates) -> list[Row]:
    """The terms whose coefficient is 1."""
    auxiliary = estimates.design.auxiliary
    captions = {"offset": "{}", "exposure": "ln({})"}
    return [
        Row(caption.format(auxiliary[role].name), coefficients.remarked("1", role))
        for role, caption in captions.items()
        if role in auxiliary
    ]


def alpha_sections(estimates: Estimates, level: float) -> list[list[Row]]:
    """Alpha, and its log, from which its interval comes. Neither has a z test."""
    alpha, error = estimates.statistics["alpha"], estimates.statistics["alpha_se"]
    if not alpha:
        return [[Row("alpha", coefficients.remarked("0", "boundary"))]]
    logged = wald_columns(np.log([alpha]), np.array([error / alpha]), None, level)
    sections = []
    for name, columns in [("/lnalpha", logged), ("alpha", coefficients.exponentiated(logged))]:
        cells = coefficients.figures(columns, 0)
        sections.append([Row(name, [*cells[:2], "", "", *cells[4:]])])
    return sections


def alpha_test(estimates: Estimates) -> Notes:
    statistic, p_value = estimates.statistics["chibar2"], estimates.statistics["chibar2_pvalue"]
    test = f"LR test of alpha=0: chibar2(01) = {fixed(statistic, 2)}"
    return Notes([f"{test:<54} Prob >= chibar2 = {fixed(p_value, 3)}"])
