"""A fitted generalised linear model: its residuals, and the table of the command that was used."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.measures import pearson_squares
from glmkit.estimators.glm.solving import penalised
from glmkit.families.ancillary import WithAncillary
from glmkit.families.distributions import Likelihood
from glmkit.families.links import Linked
from glmkit.inference import prediction
from glmkit.inference.profile import likelihood_intervals
from glmkit.report import coefficients, headers
from glmkit.report.captions import event_text
from glmkit.report.elements import Beside, Element, Facts, Notes, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, has_rows
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Optimum


@dataclass(frozen=True, eq=False)
class GLMDetails(Details):
    """`chibar2` tests an estimated `alpha` against 0. `penalised_llf` is what `firth` maximised."""

    family: str
    link: str
    alpha: float | None = None
    var_power: float | None = None
    event: Hashable | None = None
    firth: bool | None = None
    penalised_llf: float | None = None
    alpha_se: float | None = None
    chibar2: float | None = None
    chibar2_pvalue: float | None = None

    by_row = ("resid_pearson", "resid_deviance")

    @attribute(has_rows)
    def resid_response(self, fit: Fit) -> pd.Series:
        """The same as `resid`."""
        return fit.optimum.rows.map(partial(prediction.residuals, fit.estimates), "resid")

    @attribute(has_rows)
    def resid_pearson(self, fit: Fit) -> pd.Series:
        """The residuals over their standard deviations at dispersion 1. Their squares add up to `pearson_chi2`."""
        return self._signed_roots(fit, pearson_squares, "resid_pearson")

    @attribute(has_rows)
    def resid_deviance(self, fit: Fit) -> pd.Series:
        """The signed roots of each row's share of the `deviance`."""
        return self._signed_roots(fit, _deviances, "resid_deviance")

    def _signed_roots(self, fit: Fit, squares: Callable[[Likelihood, Array, Block], Array], name: str) -> pd.Series:
        estimates, likelihood = fit.estimates, self.likelihood(fit.estimates)

        def roots(block: Block) -> Array:
            by_row = block.weigh(squares(likelihood, prediction.point(estimates, "link", block), block))
            return np.asarray(np.copysign(np.sqrt(np.maximum(by_row, 0.0)), prediction.residuals(estimates, block)))

        return fit.optimum.rows.map(roots, name)

    def likelihood(self, estimates: Estimates) -> Likelihood:
        """With any alpha fixed at its estimate."""
        predictor = estimates.predictor
        linked = predictor.linked if isinstance(predictor, WithAncillary) else predictor
        assert isinstance(linked, Linked)
        name = "poisson" if self.alpha == 0 else self.family
        return Likelihood(likelihood_named(name, "log", self.alpha or None, self.var_power).family, linked.link)

    def profile_intervals(self, estimates: Estimates, optimum: Optimum, level: float) -> Array:
        if not self.firth:
            return super().profile_intervals(estimates, optimum, level)
        return likelihood_intervals(estimates, optimum, penalised(optimum.rows, self.likelihood(estimates)), level)

    def header(self, estimates: Estimates) -> list[Element]:
        if estimates.model == "glm":
            return _glm_header(estimates, self.family, self.likelihood(estimates))
        return [headers.likelihood(estimates, [] if self.alpha is None else ["Dispersion: mean"])]

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        if self.alpha is None or self.alpha_se is None:
            return equations
        std_error = estimates.ancillary_errors[0] if estimates.ancillary else self.alpha_se
        return [*equations, *alpha_sections(self.alpha, std_error, level)]

    def footer(self, estimates: Estimates) -> list[Element]:
        if self.chibar2 is None or not estimates.errors.model_based:
            return []
        test = f"LR test of alpha=0: chibar2(01) = {fixed(self.chibar2, 2)}"
        return [Notes([f"{test:<54} Prob >= chibar2 = {fixed(self.chibar2_pvalue, 3)}"])]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        name, link = event_text(estimates.design.response.name, self.event), self.likelihood(estimates).link
        mean = f"Pr({name})" if estimates.spec.response == "binomial" else f"E({name})"
        return f"{link.name}({mean})" if link.dimensionless else link.formula.format(u=mean)


save_as(
    "glm details", GLMDetails, "family link alpha var_power event firth penalised_llf alpha_se chibar2 chibar2_pvalue"
)


def _deviances(likelihood: Likelihood, eta: Array, block: Block) -> Array:
    family = likelihood.family
    return np.asarray(2 * (family.saturated(block) - family.derivatives(likelihood.link, eta, block, False).value))


def _glm_header(estimates: Estimates, name: str, likelihood: Likelihood) -> list[Element]:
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
